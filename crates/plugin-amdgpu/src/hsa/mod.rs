//! The HSA driver: our own queues over ROCr's rings, signals and copy engines.
//!
//! - A [`ring`] is a hardware queue, from which the GPU reads packets. A GPU has only a few, and
//!   all of our queues share them and its copy engines.
//! - A [`lane`] puts the operations of one queue on that hardware, each after the one before.
//! - A [`queue`] is a lane with a backlog, which keeps the operations that must wait for the host.
//!
//! Queues that share hardware cannot deadlock, because a ring or a copy engine only ever waits for
//! work that the hardware already has. An operation that must wait for the host stays in the
//! backlog until that wait is over.

mod agents;
mod api;
mod arguments;
mod backlog;
mod boxes;
mod copy_kernels;
mod device;
mod event;
mod gpu;
mod health;
mod host_link;
mod lane;
mod memory;
mod program;
mod queue;
mod ring;
mod scratch;
mod scratch_sizes;
mod services;
mod signal;

pub use agents::discover;
