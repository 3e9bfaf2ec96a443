//! The two places from which no driver may be called: a forked child, and a host callback.
//!
//! Two functions apply these rules for the whole engine. Every call that uses a device starts with
//! `Driver::check`, which turns both into errors. Every destructor starts with
//! `DeviceQueues::cleanup`, which skips clean-up in a child and moves it out of a callback.

mod context;
mod fork;
mod settings;

pub(crate) use context::{Context, RunningCallback, callback_error, longest_callback};
pub(crate) use fork::{FORKED, forked_error};
pub use fork::{PerProcess, Process};
pub use settings::{batching_from_environment, switch_from_environment};
pub(crate) use settings::{number_from_environment, text_from_environment};
