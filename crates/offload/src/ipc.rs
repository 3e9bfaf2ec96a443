//! Buffers that several processes of one machine use.

use crate::buffer::bytes_of;
use crate::{Buffer, Device, IpcHandle, Pod, Result};
use offload_engine::Memory;

impl Device {
    /// Like [`alloc`](Self::alloc), with a handle by which other processes of this user on this machine
    /// [open](Self::open_ipc) the buffer. It works on CUDA and on the CPU.
    ///
    /// The runtime does not order work between processes. Wait for the queue, and then tell the other
    /// process, through a pipe or a message, that it may go on.
    ///
    /// ```no_run
    /// # fn main() -> offload::Result<()> {
    /// # let device = offload::Device::open()?;
    /// # let queue = device.queue()?;
    /// let (mut buffer, handle) = device.alloc_ipc::<f32>(1000)?;
    /// queue.fill(&mut buffer, 1.0)?;
    /// queue.synchronize()?;
    /// let text = handle.to_string();
    ///
    /// // In the other process:
    /// // SAFETY: the first process keeps its buffer, and leaves it alone, until this one has ended.
    /// let same = unsafe { device.open_ipc::<f32>(&text.parse()?)? };
    /// assert_eq!(queue.download(&same)?, [1.0; 1000]);
    /// # Ok(()) }
    /// ```
    pub fn alloc_ipc<T: Pod>(&self, len: usize) -> Result<(Buffer<T>, IpcHandle)> {
        let (memory, handle) = Memory::allocate_ipc(&self.0, bytes_of::<T>(len)?)?;
        Ok((Buffer::new(memory), handle))
    }

    /// Opens the buffer that another process made with [`alloc_ipc`](Self::alloc_ipc), on the same
    /// device or on a GPU that reaches that one's memory.
    ///
    /// # Safety
    /// - The other process keeps its buffer until the result has been dropped and its work has finished.
    /// - While work on one buffer of this memory writes an element, no work on another uses that element.
    pub unsafe fn open_ipc<T: Pod>(&self, handle: &IpcHandle) -> Result<Buffer<T>> {
        // SAFETY: the caller's promise.
        let memory = unsafe { Memory::open_ipc(&self.0, handle) }?;
        Buffer::of_whole_elements(memory, "the other process's buffer")
    }
}
