//! The engine of the `offload` runtime: all that its back ends would otherwise repeat, on untyped
//! memory. The typed API and the C API are built on it. It may change in any release, so they
//! depend on one exact version. `docs/architecture.md` has a map and a glossary.
//!
//! Each module uses only those that are listed before it, and `tests/layers.rs` checks that.
//!
//! | Module | Job |
//! |---|---|
//! | `process` | What a forked child and a host callback may do. |
//! | `sync` | Locks, and the order in which they are taken. |
//! | `background` | The threads that run callbacks, wait for devices, send batches and clean up. |
//! | `profile` | The files of profiles, such as that of `OFFLOAD_PROFILE`. |
//! | `driver` | A started back-end device, and whether it may be called. |
//! | `timeline` | A queue's numbered operations: order, waits, failures and lifetimes. |
//! | `pool` | Freed blocks of memory, kept for reuse. |
//! | `device` | A listed device, which starts on first use. |
//! | `memory` | Allocations, ranges and boxes of them, and the map from addresses to them. |
//! | `messages` | What kernels leave for the host with `printf` and `assert`. |
//! | `event` | Points in a queue, and their futures. |
//! | `queue` | Queues. |
//! | `transfer` | Copies, fills and prefetches, of ranges and boxes. |
//! | `compile` | Compiling sources, and bitcode and SPIR-V at load; the cache of the results. |
//! | `program` | Choosing and loading images; their kernels and variables. |
//! | `launch` | Checking, laying out and adding a launch. |
//! | `graph` | Work that is recorded once and replayed. |
//! | `conventions` | What compilers expect of a runtime: constructors, OpenMP, messages. |
//! | `registry` | Kernels by name, from files that a program announces. |
//! | `runtime` | The list of plugins, and choosing a device. |

mod background;
mod compile;
mod conventions;
mod device;
mod driver;
mod event;
mod graph;
mod launch;
mod memory;
mod messages;
mod pool;
mod process;
mod profile;
mod program;
mod queue;
mod registry;
mod runtime;
mod sync;
#[cfg(test)]
mod tests;
mod timeline;
mod transfer;

pub use background::{remember_cores, wait_briefly};
#[cfg(feature = "spirv")]
pub use compile::specialize;
pub use compile::{Built, Source, SourceBuild};
pub use conventions::{IndirectEntry, OpenMpHost};
pub use device::Device;
pub use event::{Completion, Event};
pub use graph::{Graph, GraphBuilder, Node};
pub use launch::{Argument, Arguments};
pub use memory::{
    AddressMap, BadRange, BoxLayout, BoxRegion, IpcHandle, Mapped, Memory, Region, Resolved,
};
pub use pool::PoolStats;
pub use process::{PerProcess, Process, batching_from_environment, switch_from_environment};
pub use profile::Profile;
pub use program::{ChosenImage, Extent, Grid, Kernel, Loop, Program};
pub use queue::Queue;
pub use registry::Registry;
pub use runtime::{Candidates, Runtime, built_in_plugins};
pub use sync::{SetupGuard, SetupLock};
