//! Choosing among a file's images for one target.

mod choice;
mod reason;
mod report;
mod requirement;
mod rules;
pub(crate) mod translation;

pub use reason::Reason;
pub use requirement::Requirement;
pub(crate) use rules::{is_made_for, serves};
pub use translation::Translator;

use crate::code::cubin;
use crate::facts::LARGEST_EMPTY_IMAGE;
use crate::{Contents, Format, Image, Target};
use choice::Chooser;
use rules::Rank;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Who hands a file's code to the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loader {
    /// Our runtime, which unpacks containers, chooses among images and mends PTX text itself.
    Offload,
    /// The same when it is about to load the file. It leaves the faults inside an image to the
    /// driver, whose log says more, unless another image could take that one's place.
    OffloadNow,
    /// The vendor's own runtime, which passes on the file's bytes as they are.
    Driver,
}

/// Whether a file fits a target: the images chosen, and why each other one lost.
///
/// It displays as a report that stays short for thousands of images.
#[derive(Clone, Debug)]
pub struct Verdict {
    target: Target,
    chosen: Vec<usize>,
    /// Those of `chosen` that our compiler must translate.
    translated: Vec<usize>,
    winners: Vec<Label>,
    losers: Vec<Loser>,
    /// How many groups have code for the target's vendor.
    groups: usize,
    /// Those of them that have no winner, in order.
    failed_groups: Vec<usize>,
    /// Some group has a winner, and those without one hold nothing.
    lacks_only_stubs: bool,
    /// The file has no SPIR-V, which our compiler would make fit.
    lacks_spirv: bool,
    /// An OpenMP compiler made all of the file's images.
    is_openmp: bool,
    /// The file's warnings and notes, either of which may hide an image that fits.
    remarks: Vec<String>,
}

type Label = (Format, Arc<str>);

fn label(image: &Image) -> Label {
    (image.format(), image.identity.target.clone())
}

/// An image that was not chosen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loser {
    /// Its index in [`Contents::images`].
    pub image: usize,
    /// Why it lost.
    pub reason: Reason,
    label: Label,
    group: usize,
}

impl Verdict {
    pub(crate) fn new(contents: &Contents, target: &Target, loader: Loader) -> Self {
        let images = contents.images();
        let mut reasons: Vec<Reason> = Vec::with_capacity(images.len());
        let mut candidates: BTreeMap<usize, Vec<(Rank, usize)>> = BTreeMap::new();
        for (index, image) in images.iter().enumerate() {
            reasons.push(match rules::judge(image, target, loader) {
                Ok(rank) => {
                    candidates
                        .entry(image.group)
                        .or_default()
                        .push((rank, index));
                    requirement::unmet_by_headers(image, target, loader)
                        .unwrap_or(Reason::Outranked)
                }
                Err(reason) => reason,
            });
        }
        let cubins = images
            .iter()
            .filter(|image| image.format() == Format::Cubin);
        let mut chooser = Chooser {
            images,
            target,
            loader,
            reasons,
            has_cubin: cubins.map(|image| image.group).collect(),
        };
        let mut chosen: Vec<usize> = (candidates.into_values())
            .flat_map(|candidates| chooser.choose(candidates))
            .collect();
        let translated = chooser.choose_translated(contents, &chosen);
        chosen.extend(&translated);
        let reasons = chooser.reasons;
        // Each group with code that the target needs, and whether it has a winner.
        let mut groups: BTreeMap<usize, bool> = (images.iter().zip(&reasons))
            .filter(|(image, reason)| !matches!(reason, Reason::Vendor(_)) && !image.is_optional)
            .map(|(image, _)| (image.group, false))
            .collect();
        groups.extend(chosen.iter().map(|&index| (images[index].group, true)));
        chosen.sort_unstable();
        let lost = reasons
            .into_iter()
            .enumerate()
            .filter(|(index, _)| chosen.binary_search(index).is_err());
        let loser = |(index, reason): (usize, Reason)| Loser {
            image: index,
            reason,
            label: label(&images[index]),
            group: images[index].group,
        };
        let has_failed = |image: &&Image| groups.get(&image.group) == Some(&false);
        let mut failed = images.iter().filter(has_failed).peekable();
        Self {
            lacks_only_stubs: !chosen.is_empty() && failed.peek().is_some() && failed.all(is_stub),
            lacks_spirv: translation::would_help(contents, target),
            is_openmp: !images.is_empty() && images.iter().all(|image| image.is_openmp),
            target: target.clone(),
            winners: chosen.iter().map(|&index| label(&images[index])).collect(),
            losers: lost.map(loser).collect(),
            chosen,
            translated,
            groups: groups.len(),
            failed_groups: groups
                .iter()
                .filter(|(_, has_winner)| !**has_winner)
                .map(|(group, _)| *group)
                .collect(),
            remarks: contents
                .warnings()
                .iter()
                .map(ToString::to_string)
                .chain(contents.notes().iter().cloned())
                .collect(),
        }
    }

    /// Whether the file has code for the target's vendor, and every group with such code has a winner.
    pub fn fits(&self) -> bool {
        self.groups > 0 && self.failed_groups.is_empty()
    }

    /// Whether the runtime loads the file: it fits, or only groups that hold nothing have no winner.
    ///
    /// nvcc adds such a group, its link stub, to every linked file, and puts no PTX in it.
    pub fn loads(&self) -> bool {
        self.fits() || self.lacks_only_stubs
    }

    /// The winners, as rising indices into [`Contents::images`].
    ///
    /// A group has one, unless it is split into modules with different kernels.
    pub fn chosen(&self) -> &[usize] {
        &self.chosen
    }

    /// The winners that fit only because this project's compiler translates their SPIR-V when they
    /// are loaded, as rising indices into [`Contents::images`].
    pub fn translated(&self) -> &[usize] {
        &self.translated
    }

    /// Every other image, in the file's order.
    pub fn losers(&self) -> &[Loser] {
        &self.losers
    }

    /// The groups that have code for the target's vendor, but none that fits.
    pub fn failed_groups(&self) -> &[usize] {
        &self.failed_groups
    }

    /// The target that was judged.
    pub fn target(&self) -> &Target {
        &self.target
    }
}

fn is_stub(image: &Image) -> bool {
    image.format() == Format::Cubin
        && image.size() <= LARGEST_EMPTY_IMAGE
        && image.bytes().is_ok_and(|bytes| cubin::is_empty(&bytes))
}
