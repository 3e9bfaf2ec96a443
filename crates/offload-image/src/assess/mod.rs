//! What happens when a library or program runs on a device under its vendor's own runtime.
//!
//! A [`Verdict`] says which groups have an image for the device. Shipped libraries hold many groups
//! that only other GPUs use, so this module decides which of the failed groups matter.

mod advice;
mod excuses;
mod groups;
mod judgement;

use crate::verdict::{Translator, translation};
use crate::{Contents, Requirement, Target, Vendor, Verdict};
use judgement::Judgement;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// Whether a library runs on a device. The variants go from the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// It has code for the device's vendor, but not for this device or its driver.
    No,
    /// Some kernels that should serve this device lack code for it.
    Partly,
    /// Its code is elsewhere or unreadable.
    Unknown,
    /// It has no code for the device's vendor.
    None,
    /// It runs.
    Fits,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::No => "no",
            Self::Partly => "partly",
            Self::Unknown => "unknown",
            Self::None => "none",
            Self::Fits => "fits",
        })
    }
}

/// Why a library runs although one of its groups has no image for the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Excuse {
    /// The library uses the group only on other GPUs.
    OtherGpus,
    /// The group has no kernel or variable, like the stub that nvcc's linker adds.
    Empty,
    /// The group is a module that needs `double`, which the library asks for only where it exists.
    NeedsFp64,
    /// The driver links the group again when it is loaded, from the inputs that the file keeps.
    LinkedAtLoad,
    /// The group is input for a linker, which is never loaded as it is.
    LinkerInput,
}

/// What happens when a library or program runs on one target, and what to do if it fails.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assessment {
    /// Whether it runs.
    pub outcome: Outcome,
    /// The images that the vendor's runtime takes, and why each other one loses.
    pub verdict: Verdict,
    /// The groups that the target needs and that have no image for it, in order.
    pub missing_groups: Vec<usize>,
    /// If it runs [partly](Outcome::Partly), the kernels that do not run, sorted by name.
    pub missing_kernels: Vec<String>,
    /// How many groups without an image for the target do no harm, for each reason.
    pub excused: BTreeMap<Excuse, usize>,
    /// The oldest driver or ROCm that runs it, unless the target states one that does.
    pub needs: Option<Requirement>,
    /// Why code that fits by the rules may fail all the same.
    pub caution: Option<String>,
    /// What makes it run, with the least work first. Each one is enough by itself.
    pub remedies: Vec<String>,
}

impl Assessment {
    pub(crate) fn new(contents: &Contents, target: &Target, is_strict: bool) -> Self {
        let judgement = Judgement::new(contents, target, is_strict);
        let needs = advice::needs(&judgement);
        Self {
            outcome: judgement.outcome,
            missing_kernels: judgement.missing_kernels(),
            caution: advice::caution(&judgement),
            remedies: advice::remedies(&judgement, needs.as_ref()),
            needs,
            missing_groups: judgement.missing,
            excused: judgement.excused,
            verdict: judgement.verdict,
        }
    }
}

/// The outcome on every known device of the vendors that `contents` has code for.
pub(crate) fn on_known_targets(contents: &Contents) -> Vec<(Target, Outcome)> {
    let images = contents.images();
    let mut vendors: BTreeSet<Vendor> = images.iter().map(|image| image.vendor()).collect();
    let has_offer = (images.iter()).any(|image| translation::is_offered(contents, image));
    vendors.extend(translation::VENDORS.into_iter().filter(|_| has_offer));
    let judged = |contents: &Contents, target: Target| {
        let outcome = Judgement::new(contents, &target, false).outcome;
        (target, outcome)
    };
    let known = vendors.into_iter().map(Target::known);
    if !has_offer {
        return known.flatten().map(|it| judged(contents, it)).collect();
    }
    let mut outcomes: Vec<(Target, Outcome)> = Vec::new();
    let mut told = contents.clone();
    for targets in known {
        let refusals = translation::refusals(contents, &targets);
        for (target, is_refused) in targets.into_iter().zip(refusals) {
            told.translator = if is_refused {
                Translator::Absent
            } else {
                Translator::Assumed
            };
            outcomes.push(judged(&told, target));
        }
    }
    outcomes
}
