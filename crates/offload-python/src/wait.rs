//! Waiting for a device, while other threads run and Ctrl-C works.

use crate::error::OrRaise;
use offload_engine::{Device, Event};
use offload_support::Backoff;
use plugin_core::backend::Backend;
use pyo3::prelude::*;
use std::time::Duration;

/// How often a wait lets Python handle signals.
pub const SIGNAL_PERIOD: Duration = Duration::from_millis(20);

/// Waits until `events` of `device` have finished. A failure of their work is left for the caller to
/// ask for.
pub fn until_finished(py: Python<'_>, device: &Device, events: &[Event]) -> PyResult<()> {
    let backoff = match device.backend() {
        // The CPU device does its work on the cores that polling would take.
        Backend::Host => Backoff::new(Duration::ZERO, Duration::from_micros(200)),
        _ => Backoff::new(Duration::from_micros(25), Duration::from_millis(10)),
    };
    let backoff = backoff.with_growing_gaps();
    if events.len() > 1 {
        // The first poll may add a marker, and the device should have them all at once.
        py.detach(|| events.iter().for_each(|event| _ = event.is_finished()));
    }
    for event in events {
        let poll_for_a_while = || {
            let end = backoff.waited() + SIGNAL_PERIOD;
            while !event.is_finished()? {
                if backoff.waited() >= end {
                    return Ok(false);
                }
                backoff.pause();
            }
            Ok(true)
        };
        while !py.detach(poll_for_a_while).or_raise()? {
            py.check_signals()?;
        }
    }
    Ok(())
}
