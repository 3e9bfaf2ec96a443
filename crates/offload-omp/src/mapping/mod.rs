//! Which host memory is mapped on a device, and the copies that constructs cause.
//!
//! A construct first changes the [table](table) under its lock, and notes the [pieces] to copy.
//! It makes the [copies](transfers) after it has let go of the lock, so that those of different
//! threads overlap, and small ones travel together.
//!
//! # Several threads
//! While a mapping is being filled, having a pointer attached, or being copied back for the last
//! time, it is *busy*. A construct waits until none of its mappings is busy before it changes
//! anything, and so never waits for one mapping while it keeps another busy.
//!
//! A construct holds its counts until its work on the device has finished. So no memory is copied
//! back or reused under a running kernel.

mod attach;
mod construct;
mod context;
mod enter;
mod environment;
mod exit;
mod item;
mod pieces;
mod placement;
mod strided;
mod table;
mod transfers;
mod update;

pub use construct::Construct;
pub use environment::DataEnvironment;
pub use item::Entries;
pub use placement::Lifetime;
