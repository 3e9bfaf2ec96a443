//! The one description of a launch, a copy or a fill, which queues and graphs both take.

use super::{
    BoxCopy, BoxFill, CaptureHandle, CopyKind, KernelHandle, PrefetchTo, QueueHandle, Queues,
};
use crate::{Error, Result};

/// One checked launch. No extent is 0, and all are within the device's and the kernel's limits.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// What to run.
    pub kernel: KernelHandle,
    /// Groups along x, y and z.
    pub groups: [u32; 3],
    /// Work-items of a group along x, y and z.
    pub group_size: [u32; 3],
    /// Dynamic shared memory of a group, in bytes. Every `SharedPointer` parameter gets this much.
    pub shared_bytes: u32,
    /// Exactly `KernelInfo::param_bytes` bytes, at any alignment, laid out as its `params` say.
    /// The places of `SharedPointer` parameters are left for the back end to fill.
    pub arguments: &'a [u8],
    /// All groups must run at the same time, and the device holds that many. It is set only with
    /// [`Limits::has_cooperative_launch`](super::Limits::has_cooperative_launch).
    pub is_cooperative: bool,
    /// The groups of a cluster along x, y and z, which divide `groups`. It is set only with
    /// [`Limits::has_clusters`](super::Limits::has_clusters).
    pub cluster_size: Option<[u32; 3]>,
}

impl<'a> Launch<'a> {
    /// A launch with no dynamic shared memory.
    #[inline]
    pub fn new(
        kernel: KernelHandle,
        groups: [u32; 3],
        group_size: [u32; 3],
        arguments: &'a [u8],
    ) -> Self {
        Self {
            kernel,
            groups,
            group_size,
            shared_bytes: 0,
            arguments,
            is_cooperative: false,
            cluster_size: None,
        }
    }

    /// Whether its groups are independent: it is not cooperative, and names no cluster size.
    #[inline]
    pub fn is_plain(&self) -> bool {
        !self.is_cooperative & self.cluster_size.is_none()
    }

    /// The same launch with another argument block.
    #[inline]
    pub fn with_arguments(self, arguments: &[u8]) -> Launch<'_> {
        Launch { arguments, ..self }
    }
}

/// One operation of a queue or a graph. Its fields mean what they do in [`Queues`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Command<'a> {
    Launch(Launch<'a>),
    Copy {
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
    },
    Fill {
        address: usize,
        bytes: usize,
        pattern: &'a [u8],
    },
    /// What this device's [`Graphs::capture`](super::Graphs::capture) returned.
    Captured(CaptureHandle),
    CopyBox(BoxCopy),
    FillBox(BoxFill<'a>),
    Prefetch {
        address: usize,
        bytes: usize,
        to: PrefetchTo,
    },
}

impl<'a> Command<'a> {
    /// The bytes that it borrows: a launch's argument block, or a fill's pattern.
    #[inline]
    pub fn data(&self) -> &'a [u8] {
        match *self {
            Self::Launch(launch) => launch.arguments,
            Self::Fill { pattern, .. } | Self::FillBox(BoxFill { pattern, .. }) => pattern,
            Self::Copy { .. } | Self::CopyBox(_) | Self::Captured(_) | Self::Prefetch { .. } => &[],
        }
    }

    /// The same command with other [`data`](Self::data).
    #[inline]
    pub fn with_data(self, data: &[u8]) -> Command<'_> {
        match self {
            Self::Launch(launch) => Command::Launch(launch.with_arguments(data)),
            Self::Copy {
                to,
                from,
                bytes,
                kind,
            } => Command::Copy {
                to,
                from,
                bytes,
                kind,
            },
            Self::Fill { address, bytes, .. } => Command::Fill {
                address,
                bytes,
                pattern: data,
            },
            Self::Captured(capture) => Command::Captured(capture),
            Self::CopyBox(copy) => Command::CopyBox(copy),
            Self::FillBox(fill) => Command::FillBox(BoxFill::new(fill.to, fill.size, data)),
            Self::Prefetch { address, bytes, to } => Command::Prefetch { address, bytes, to },
        }
    }

    /// Calls the method of `device` that adds this kind of command to `queue`.
    ///
    /// # Safety
    /// The contract of that method.
    #[inline(always)]
    pub unsafe fn add_to(&self, device: &(impl Queues + ?Sized), queue: QueueHandle) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match *self {
                Self::Launch(ref launch) => device.launch(queue, launch),
                Self::Copy {
                    to,
                    from,
                    bytes,
                    kind,
                } => device.copy(queue, to, from, bytes, kind),
                Self::Fill {
                    address,
                    bytes,
                    pattern,
                } => device.fill(queue, address, bytes, pattern),
                Self::Captured(capture) => device.run_capture(queue, capture),
                Self::CopyBox(ref copy) => device.copy_box(queue, copy),
                Self::FillBox(ref fill) => device.fill_box(queue, fill),
                Self::Prefetch { address, bytes, to } => device.prefetch(queue, address, bytes, to),
            }
        }
    }
}

/// The command at which [`Queues::submit`] stopped. Those before it have been added.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refused {
    /// Its place in the run.
    pub index: usize,
    /// Why it was refused.
    pub error: Error,
}

impl Refused {
    /// The command at `index` failed with `error`.
    pub fn new(index: usize, error: Error) -> Self {
        Self { index, error }
    }
}
