//! What a back end implements.
//!
//! A back end translates and trusts. The engine checks every size, range and limit first, tracks
//! what has finished, pools memory, queues and events, and stages ordinary host memory.
//! A back end reports only surprises, with these kinds of error:
//!
//! - [`OutOfMemory`](crate::ErrorKind::OutOfMemory), so that the pools are emptied and the call retried;
//! - [`DeviceLost`](crate::ErrorKind::DeviceLost), only if no queued work will ever start again;
//! - any other kind for a failure that queued nothing and left the device usable.
//!
//! Every method may be called on any thread, and none may panic.
//!
//! # How these traits grow
//! A plugin that was written for one release works with every later one, because of three rules:
//!
//! - A new method has a default, which does the job with the older methods or says "unsupported".
//! - A new family of methods is no supertrait of [`Device`]. It is reached through a method that
//!   returns `None` by default.
//! - A new field of [`Launch`] or [`Allocation`], or a new kind of [`Command`], asks for something
//!   that an older plugin would ignore. The engine therefore uses it only on a device whose
//!   [`Abilities`] or [`Limits`] have opted in, which has said that it can run that command, or which
//!   has itself made the handle that the command names.

mod boxes;
mod command;
mod faults;
mod info;
mod memory;
mod pci;
mod plugin;
mod programs;
mod queues;

pub use boxes::{BoxCopy, BoxFill, Pitched};
pub use command::{Command, Launch, Refused};
pub use faults::{FaultSink, Position};
pub use info::{Abilities, Backend, Detail, DeviceInfo, Limits, NativeDevice};
pub use memory::{ALIGNMENT, Allocation, CopyKind, Memory, MemoryKind, PrefetchTo};
pub use pci::PciAddress;
pub use plugin::{Device, Plugin, Unavailable, UnavailableCause};
pub use programs::{
    GlobalHandler, GlobalLocation, HostFunction, KernelRecord, Kernels, LoadImage, Setting,
    WorkGroup,
};
pub use queues::{Callback, Events, Graphs, Queues};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub usize);
    )*};
}

handles! {
    /// A back end's name for one of its queues.
    QueueHandle;
    /// A back end's name for one of its events.
    EventHandle;
    /// A back end's name for one loaded image.
    ProgramHandle;
    /// A back end's name for one kernel. It dies with its program.
    KernelHandle;
    /// A back end's name for one graph that is ready to run.
    GraphHandle;
    /// A back end's name for work that another library added to a capturing stream.
    CaptureHandle;
}

fn unsupported<T>(what: &str) -> crate::Result<T> {
    Err(crate::error!(Unsupported, "this back end cannot {what}"))
}
