//! Copies and fills whose arguments have been checked, and which can run on any thread.

use super::{bad_range, device, not_null};
use crate::addresses::ADDRESSES;
use crate::device::Device;
use crate::shape::{FROM, Shape, TO};
use offload_engine::{Queue, Resolved};
use plugin_core::{Result, error};

/// One side of a transfer as a routine is given it.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: usize,
    pub offset: usize,
    pub device: i32,
}

/// One side of a transfer, from its first byte to its last.
struct Side {
    device: Option<&'static Device>,
    range: Resolved,
    start: usize,
}

impl Side {
    fn new(parameter: &str, place: Place, bytes: usize) -> Result<Self> {
        let device = device(place.device)?;
        let start = match bytes {
            0 => 0,
            _ => not_null(parameter, place.pointer)?.saturating_add(place.offset),
        };
        let range = ADDRESSES.resolve(start, bytes);
        let range = range.map_err(|why| bad_range(why, parameter, start, bytes))?;
        let range = match (device, range.device()) {
            // What we do not know is a mapping's memory, or another library's.
            (Some(device), _) => range.or_foreign(device.data.engine())?,
            (None, Some(owner)) if range.region()?.host_address().is_none() => {
                return Err(error!(
                    InvalidArgument,
                    "{parameter} is memory of {}, but device {} is the host; pass the number that it was allocated with",
                    owner.label(),
                    place.device
                ));
            }
            (None, _) => range,
        };
        Ok(Self {
            device,
            range,
            start,
        })
    }
}

pub struct Copying {
    to: Side,
    from: Side,
    shape: Shape,
}

impl Copying {
    pub fn new(to: Place, from: Place, shape: Shape) -> Result<Self> {
        Ok(Self {
            to: Side::new("dst", to, shape.span(TO))?,
            from: Side::new("src", from, shape.span(FROM))?,
            shape,
        })
    }

    /// If so, the copy goes through a buffer, and the destination gets what the source held before.
    fn may_overlap(&self) -> bool {
        let (to, from) = (self.to.start, self.from.start);
        to < from + self.shape.span(FROM) && from < to + self.shape.span(TO)
    }

    /// # Safety
    /// Memory that is not ours is valid on the device that was named with it.
    pub unsafe fn run(self) -> Result<()> {
        // SAFETY: the caller's promise, and the queue is waited for.
        unsafe {
            match self.to.device.or(self.from.device) {
                _ if self.shape.bytes() == 0 => {}
                Some(device) => device.data.with_queue(|queue| self.add_to(queue))?,
                None => self.run_on_host(),
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`run`](Self::run), until `queue` has finished.
    unsafe fn add_to(&self, queue: &Queue) -> Result<()> {
        let (to, from) = (self.to.range.region()?, self.from.range.region()?);
        // SAFETY: the caller's promise. The engine keeps the buffer while the queue uses it.
        unsafe {
            if !self.may_overlap() {
                return self.shape.copy(queue, to, from);
            }
            let buffer = queue.allocate(self.shape.bytes())?;
            self.shape.packed(TO).copy(queue, buffer.region(), from)?;
            self.shape.packed(FROM).copy(queue, to, buffer.region())
        }
    }

    /// # Safety
    /// Both sides are valid host memory.
    unsafe fn run_on_host(&self) {
        let copy = |shape: &Shape, to: usize, from: usize| {
            for offsets in shape.rows() {
                let (to, from) = (to + offsets[TO], from + offsets[FROM]);
                // SAFETY: the row lies within a side, or within the buffer.
                unsafe { std::ptr::copy(from as *const u8, to as *mut u8, shape.row_bytes()) };
            }
        };
        let (shape, to, from) = (&self.shape, self.to.start, self.from.start);
        if !self.may_overlap() || shape.bytes() == shape.row_bytes() {
            return copy(shape, to, from);
        }
        let mut buffer = Vec::<u8>::with_capacity(shape.bytes());
        let middle = buffer.as_mut_ptr().expose_provenance();
        copy(&shape.packed(TO), middle, from);
        copy(&shape.packed(FROM), to, middle);
    }
}

pub struct Filling {
    to: Side,
    value: u8,
}

impl Filling {
    /// Like `memset`, it takes the lowest byte of `value`.
    pub fn new(pointer: usize, value: i32, bytes: usize, device: i32) -> Result<Self> {
        let place = Place {
            pointer,
            offset: 0,
            device,
        };
        Ok(Self {
            to: Side::new("ptr", place, bytes)?,
            value: value as u8,
        })
    }

    /// # Safety
    /// As for [`Copying::run`].
    pub unsafe fn run(self) -> Result<()> {
        let to = self.to.range.region()?;
        // SAFETY: the caller's promise, and the queue is waited for.
        unsafe {
            match self.to.device {
                _ if to.bytes() == 0 => {}
                Some(device) => (device.data).with_queue(|queue| queue.fill(to, &[self.value]))?,
                None => (self.to.start as *mut u8).write_bytes(self.value, to.bytes()),
            }
        }
        Ok(())
    }
}
