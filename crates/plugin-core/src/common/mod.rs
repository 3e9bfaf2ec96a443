//! What every back end would otherwise repeat, on untyped memory. The typed API and the C API sit
//! on it. It is for the project's own crates, and may change in any release.
//!
//! Locks are taken in this order: a pool or the staging slots, a timeline's submission lock, then
//! any one of the others. Whatever may run a destructor of ours is dropped with no lock held.

mod background;
mod brief_lock;
mod device;
mod driver;
mod event;
mod graph;
mod grid;
mod memory;
mod process;
mod program;
mod queue;
mod registry;
mod runtime;
mod suggest;
mod timeline;

pub use brief_lock::BriefLock;
pub use device::Device;
pub use event::{Completion, Event};
pub use graph::{Graph, GraphBuilder, Node};
pub use grid::{Extent, Grid};
pub use memory::{Memory, PoolStats, Region};
pub use program::{Argument, Arguments, ChosenImage, Kernel, Loop, Program};
pub use queue::Queue;
pub use registry::Registry;
pub use runtime::Runtime;
