//! The HSA driver: our own queues over ROCr's rings, signals and copy engines.
//!
//! One rule keeps queues that share hardware from deadlocking: a ring or a copy engine only ever
//! waits for work that hardware already has. Whatever must wait for the host stays in its
//! [`queue`]'s backlog, and reaches the hardware through the queue's [`lane`] afterwards.

mod agents;
mod api;
mod arguments;
mod device;
mod event;
mod gpu;
mod health;
mod lane;
mod memory;
mod program;
mod queue;
mod ring;
mod services;
mod signal;

pub use agents::discover;
