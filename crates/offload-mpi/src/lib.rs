//! Sends, receives, exchanges, broadcasts and reduces the device memory of [`offload`] over MPI.
//!
//! ```no_run
//! use offload::Device;
//!
//! offload_mpi::run(|world| {
//!     let queue = Device::select("rank")?.queue()?; // this rank's GPU, or the CPU
//!     let (rank, size) = (world.rank(), world.size());
//!     let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
//!     let mine = queue.filled(1000, rank)?;
//!     let mut theirs = queue.zeros(1000)?;
//!     world.exchange(&queue, &mine, next, &mut theirs, previous, 0)?;
//!     assert_eq!(queue.download(&theirs)?, [previous; 1000]);
//!     Ok(())
//! });
//! ```
//!
//! # Order and lifetime
//! A transfer reads what its queue's earlier work has written, and the queue's later work sees what
//! it has received. The memory is a buffer, a slice or a box: see [`Source`] and [`Destination`].
//!
//! A call such as [`send`](Communicator::send) blocks, and borrows its memory until MPI is done with
//! it. A call such as [`start_send`](Communicator::start_send) does not block. Its request could be
//! leaked, so the transfer works on a buffer of its own: it queues a copy of what it sends, and
//! [`Incoming::wait_into`] queues a copy of what it has received. Your buffers may be used or dropped
//! at any time, and so may the request.
//!
//! The borrows keep another thread from touching the memory of a transfer that blocks:
//!
//! ```compile_fail,E0499
//! # fn example(world: &offload_mpi::Communicator, queue: &offload::Queue) -> offload::Result<()> {
//! let mut buffer = queue.zeros::<u32>(4)?;
//! std::thread::scope(|scope| {
//!     scope.spawn(|| world.receive(queue, &mut buffer, 1, 0));
//!     queue.fill(&mut buffer, 7)
//! })
//! # }
//! ```
//!
//! They also keep it from freeing that memory:
//!
//! ```compile_fail,E0505
//! # fn example(world: &offload_mpi::Communicator, queue: &offload::Queue) -> offload::Result<()> {
//! let buffer = queue.zeros::<u32>(4)?;
//! std::thread::scope(|scope| {
//!     scope.spawn(|| world.send(queue, &buffer, 1, 0));
//!     drop(buffer);
//! });
//! # Ok(()) }
//! ```

mod agreement;
mod channel;
mod closing;
mod collective;
mod communicator;
mod departures;
mod elements;
mod job;
mod message;
mod pieces;
mod progress;
mod raw;
mod request;
mod support;

pub use collective::{Number, Reduction};
pub use communicator::Communicator;
pub use elements::{Destination, Source};
pub use job::run;
pub use request::{Incoming, Request};
pub use support::takes_device_pointers;

pub use mpi::{self, Rank, Tag};
