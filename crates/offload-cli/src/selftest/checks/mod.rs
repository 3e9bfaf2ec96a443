//! The checks. Each computes something on the device and compares it with what the host computes.
//!
//! Their grids are small, and none of their kernels waits for another or for the host.

mod atomics;
mod compare;
mod kernels;
mod memory;
mod order;
mod printing;
mod subject;
mod times;
mod waits;

pub use subject::Subject;

use super::protocol::{Problem, Verdict};
use Need::{Kernels, Support};
use atomics::Place::{Device, Managed, Pinned};
use compare::{Checked, Stop};
use offload::ErrorKind;

/// The check without which no kernel runs.
pub const LOAD: &str = "load";

#[derive(PartialEq)]
pub enum Need {
    /// It is skipped unless [`LOAD`] has passed.
    Kernels,
    /// It is skipped if the runtime says that the device or the machine cannot do it. In any other
    /// check that is a failure.
    Support,
}

pub struct Check {
    pub name: &'static str,
    pub needs: &'static [Need],
    body: fn(&Subject) -> Checked,
}

const fn check(name: &'static str, needs: &'static [Need], body: fn(&Subject) -> Checked) -> Check {
    Check { name, needs, body }
}

/// The simplest come first, and those that are most likely to harm a device come last.
#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    check("copies", &[], memory::copies),
    check("pinned-copies", &[], memory::pinned_copies),
    check("fills", &[], memory::fills),
    check(LOAD, &[Support], kernels::load),
    check("launch", &[Kernels], kernels::launch),
    check("shared-memory", &[Kernels], kernels::shared_memory),
    check("private-memory", &[Kernels], kernels::private_memory),
    check("subgroups", &[Kernels], kernels::subgroups),
    check("variables", &[Kernels], kernels::variables),
    check("events", &[Kernels], waits::events),
    check("callbacks", &[Kernels], waits::callbacks),
    check("burst", &[Kernels], order::burst),
    check("queue-order", &[Kernels], order::between_queues),
    check("copy-order", &[Kernels], order::between_kernels_and_copies),
    check("graph", &[Kernels], order::graph),
    check("times", &[Kernels], times::measure),
    check("boxes", &[], memory::boxes),
    check("pinned-memory", &[Kernels], order::pinned),
    check("managed-memory", &[Kernels, Support], order::managed),
    check("registered-memory", &[Kernels, Support], order::registered),
    check("printf", &[Kernels, Support], printing::printf),
    check("spirv", &[Support], kernels::spirv),
    check("peer-copy", &[], memory::peer_copy),
    check("atomics", &[Kernels], |subject| atomics::integers(subject, Device)),
    check("float-atomics", &[Kernels, Support], |subject| atomics::floats(subject, Device)),
    check("double-atomics", &[Kernels, Support], |subject| atomics::doubles(subject, Device)),
    check("managed-atomics", &[Kernels, Support], |subject| atomics::integers(subject, Managed)),
    check("managed-float-atomics", &[Kernels, Support], |subject| atomics::both_floats(subject, Managed)),
    check("pinned-atomics", &[Kernels, Support], |subject| atomics::integers(subject, Pinned)),
    check("pinned-float-atomics", &[Kernels, Support], |subject| atomics::both_floats(subject, Pinned)),
];

impl Check {
    pub fn run(&self, subject: &Subject) -> Verdict {
        let done = (self.body)(subject).and_then(|()| Ok(subject.device.synchronize()?));
        let is_lack = |kind| matches!(kind, ErrorKind::Unsupported | ErrorKind::DoesNotFit);
        match done {
            Ok(()) => Ok(subject.findings.take()),
            Err(Stop::Error(error)) if is_lack(error.kind()) && self.needs.contains(&Support) => {
                Err(Problem::Skipped(error.to_string()))
            }
            Err(Stop::Error(error)) => Err(Problem::Failed(error.to_string())),
            Err(Stop::Wrong(reason)) => Err(Problem::Failed(reason)),
            Err(Stop::Skip(reason)) => Err(Problem::Skipped(reason)),
        }
    }
}
