//! Choosing among a file's images for one target.

mod reason;
mod report;
mod rules;

pub use reason::Reason;
pub(crate) use rules::serves;

use crate::code::cubin;
use crate::{Contents, Format, Image, Target};
use rules::Rank;
use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// Whether a file fits a target: the images chosen, and why each other one lost.
///
/// It displays as a report that stays short for thousands of images.
#[derive(Clone, Debug)]
pub struct Verdict {
    target: Target,
    chosen: Vec<usize>,
    winners: Vec<Label>,
    losers: Vec<Loser>,
    /// How many groups have code for the target's vendor.
    groups: usize,
    /// Those of them that have no winner, in order.
    failed_groups: Vec<usize>,
    /// Some group has a winner, and those without one hold nothing.
    lacks_only_stubs: bool,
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
    pub(crate) fn new(contents: &Contents, target: &Target) -> Self {
        let images = contents.images();
        let mut reasons: Vec<Reason> = Vec::with_capacity(images.len());
        let mut groups: BTreeMap<usize, Vec<(Rank, usize)>> = BTreeMap::new();
        for (index, image) in images.iter().enumerate() {
            reasons.push(match rules::judge(image, target) {
                Ok(rank) => {
                    groups.entry(image.group).or_default().push((rank, index));
                    Reason::Outranked
                }
                Err(reason) => {
                    if !matches!(reason, Reason::Vendor(_)) && !image.is_optional {
                        groups.entry(image.group).or_default();
                    }
                    reason
                }
            });
        }
        let mut chosen: Vec<usize> = groups
            .values_mut()
            .flat_map(|fitting| choose(images, fitting))
            .collect();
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
        let has_failed = |image: &&Image| groups.get(&image.group).is_some_and(Vec::is_empty);
        let mut failed = images.iter().filter(has_failed).peekable();
        Self {
            lacks_only_stubs: !chosen.is_empty() && failed.peek().is_some() && failed.all(is_stub),
            target: target.clone(),
            winners: chosen.iter().map(|&index| label(&images[index])).collect(),
            losers: lost.map(loser).collect(),
            chosen,
            groups: groups.len(),
            failed_groups: groups
                .iter()
                .filter(|(_, fitting)| fitting.is_empty())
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
    /// A stub has about one kibibyte. Larger images are not worth unpacking.
    const MOST_BYTES: u64 = 64 << 10;
    image.format() == Format::Cubin
        && image.size() <= MOST_BYTES
        && image.bytes().is_ok_and(|bytes| cubin::is_empty(&bytes))
}

/// The winners among the images of one group that fit.
fn choose(images: &[Image], fitting: &mut [(Rank, usize)]) -> Vec<usize> {
    // Ties go by what the images are, so that their order in the file decides nothing.
    let key = |&(rank, index): &(Rank, usize)| {
        (Reverse(rank), images[index].target(), images[index].size())
    };
    let by_content =
        |a: usize, b: usize| -> Ordering { images[a].span.stored().cmp(&images[b].span.stored()) };
    fitting.sort_by(|a, b| key(a).cmp(&key(b)).then_with(|| by_content(a.1, b.1)));
    let ranked = fitting.iter().map(|&(_, index)| index);
    if !is_split(ranked.clone().map(|index| &images[index])) {
        return ranked.take(1).collect();
    }
    let best = &images[fitting[0].1];
    let mut covered: HashSet<String> = HashSet::new();
    let mut previous: Option<usize> = None;
    let mut adds_a_module = |&index: &usize| {
        let kernels = kernel_names(&images[index]);
        let is_wanted = match previous {
            None => true,
            Some(previous) if kernels.is_empty() => {
                images[index].identity == best.identity && by_content(previous, index).is_ne()
            }
            Some(_) => kernels.iter().any(|kernel| !covered.contains(kernel)),
        };
        previous = Some(index);
        covered.extend(kernels);
        is_wanted
    };
    ranked.filter(|index| adds_a_module(index)).collect()
}

/// Whether several images share a format and a target, as the modules of a split program do.
fn is_split<'a>(images: impl ExactSizeIterator<Item = &'a Image<'a>>) -> bool {
    let mut seen: HashSet<(Format, &str)> = HashSet::new();
    images.len() > 1
        && images
            .filter(|image| image.may_be_split)
            .any(|image| !seen.insert((image.format(), image.target())))
}

fn kernel_names(image: &Image) -> Vec<String> {
    match image.symbols() {
        Some(symbols) => symbols.to_vec(),
        None => image
            .metadata()
            .unwrap_or_default()
            .kernels
            .into_iter()
            .map(|kernel| kernel.name)
            .collect(),
    }
}
