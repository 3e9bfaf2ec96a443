//! Choosing the winners among the images of one group that are made for a device.

use super::rules::Rank;
use super::{Loader, Reason, requirement, translation};
use crate::image::{Packing, Usage};
use crate::{Contents, Format, Image, Target};
use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet, HashSet};

pub(super) struct Chooser<'c, 'a> {
    pub images: &'c [Image<'a>],
    pub target: &'c Target,
    pub loader: Loader,
    /// Why each image loses if it does. The candidates that nothing speaks against are outranked.
    pub reasons: Vec<Reason>,
    /// The groups that hold a cubin.
    pub has_cubin: HashSet<usize>,
}

impl Chooser<'_, '_> {
    /// The winners among one group's `candidates`. It records why the driver would refuse others.
    pub(super) fn choose(&mut self, mut candidates: Vec<(Rank, usize)>) -> Vec<usize> {
        let images = self.images;
        // Ties go by what the images are, so that their order in the file decides nothing.
        let key = |&(rank, index): &(Rank, usize)| {
            (Reverse(rank), images[index].target(), images[index].size())
        };
        candidates.sort_by(|a, b| (key(a).cmp(&key(b))).then_with(|| by_content(images, a.1, b.1)));
        let mut ranked: Vec<usize> = candidates.into_iter().map(|(_, index)| index).collect();
        if is_split(ranked.iter().map(|&index| &images[index])) {
            // One module may define what another lacks, so their insides are not judged.
            ranked.retain(|&index| self.is_accepted(index, false));
            return modules(images, &ranked);
        }
        for (place, &index) in ranked.iter().enumerate() {
            let has_stand_in = place + 1 < ranked.len() && images[index].format() != Format::Cubin;
            if self.is_accepted(index, self.loader != Loader::OffloadNow || has_stand_in) {
                return vec![index];
            }
            if self.loader == Loader::Driver
                && matches!(images[index].packing, Packing::Fatbin { .. })
            {
                for &other in &ranked[place..] {
                    if self.reasons[other] == Reason::Outranked {
                        self.reasons[other] = Reason::NotTried;
                    }
                }
                break;
            }
        }
        Vec::new()
    }

    /// The SPIR-V modules that our compiler translates for the groups without any of the `winners`, in order.
    pub(super) fn choose_translated(
        &mut self,
        contents: &Contents,
        winners: &[usize],
    ) -> Vec<usize> {
        let images = self.images;
        let has_offer = (images.iter()).any(|image| translation::is_offered(contents, image));
        if !has_offer || !translation::VENDORS.contains(&self.target.vendor()) {
            return Vec::new();
        }
        let groups_with = |is_meant: fn(&Reason) -> bool| -> BTreeSet<usize> {
            let both = images.iter().zip(&self.reasons);
            let meant = both.filter(|(image, reason)| is_meant(reason) && !image.is_optional);
            meant.map(|(image, _)| image.group).collect()
        };
        let served: BTreeSet<usize> = winners.iter().map(|&index| images[index].group).collect();
        let for_vendor = groups_with(|reason| !matches!(reason, Reason::Vendor(_)));
        // A load leaves the faults of an image for the driver to report, so it never gets to the SPIR-V.
        let faulty = groups_with(Reason::is_fault);
        let mut offered: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, image) in images.iter().enumerate() {
            // Beside groups with code for this vendor, a group without any is meant for another vendor.
            let is_needed = for_vendor.is_empty() || for_vendor.contains(&image.group);
            if !is_needed || !translation::is_offered(contents, image) {
                continue;
            }
            self.reasons[index] = Reason::Outranked;
            if served.contains(&image.group) {
                continue;
            }
            match faulty.contains(&image.group) {
                true => self.reasons[index] = Reason::NotTried,
                false => offered.entry(image.group).or_default().push(index),
            }
        }
        let mut chosen: Vec<usize> = Vec::new();
        for mut ranked in offered.into_values() {
            let key = |index: usize| (Reverse(images[index].version()), images[index].size());
            ranked.sort_by(|&a, &b| key(a).cmp(&key(b)).then_with(|| by_content(images, a, b)));
            let wanted = match is_split(ranked.iter().map(|&index| &images[index])) {
                true => modules(images, &ranked),
                false => vec![ranked[0]],
            };
            let mut is_refused = false;
            for &index in &wanted {
                if let Some(refusal) = contents.translator.refusal(&images[index], self.target) {
                    (self.reasons[index], is_refused) = (refusal, true);
                }
            }
            chosen.extend(wanted.into_iter().filter(|_| !is_refused));
        }
        chosen.sort_unstable();
        chosen
    }

    fn is_accepted(&mut self, index: usize, looks_inside: bool) -> bool {
        let image = &self.images[index];
        if self.reasons[index] == Reason::Outranked
            && let Some(refusal) = requirement::unmet_by_toolkit(image, self.target)
                .or_else(|| looks_inside.then(|| self.fault_inside(image))?)
        {
            self.reasons[index] = refusal;
        }
        self.reasons[index] == Reason::Outranked
    }

    /// What is wrong inside an image. A library has thousands, so only those are unpacked that no
    /// tool has vouched for: its cubins went through the linker, and so did the PTX beside them.
    fn fault_inside(&self, image: &Image) -> Option<Reason> {
        let is_lone_ptx = image.format() == Format::Ptx && !self.has_cubin.contains(&image.group);
        let may_be_linked_later = match image.usage {
            Usage::Loose => false,
            Usage::Registered if is_lone_ptx => false,
            Usage::Plain if is_lone_ptx => true,
            _ => return None,
        };
        let refusals = image.refusals();
        let always = (refusals.always.clone())
            .filter(|reason| !(may_be_linked_later && matches!(reason, Reason::Undefined(_))));
        always.or_else(|| (refusals.as_stored.clone()).filter(|_| self.loader == Loader::Driver))
    }
}

fn by_content(images: &[Image], a: usize, b: usize) -> Ordering {
    images[a].span.stored().cmp(&images[b].span.stored())
}

/// The best image, and each later one of `ranked` that brings other kernels.
fn modules(images: &[Image], ranked: &[usize]) -> Vec<usize> {
    let mut covered: HashSet<&String> = HashSet::new();
    let mut previous: Option<usize> = None;
    let mut adds_a_module = |&index: &usize| {
        let kernels = kernel_names(&images[index]);
        let is_wanted = match previous {
            None => true,
            Some(previous) if kernels.is_empty() => {
                images[index].identity == images[ranked[0]].identity
                    && by_content(images, previous, index).is_ne()
            }
            Some(_) => kernels.iter().any(|kernel| !covered.contains(kernel)),
        };
        previous = Some(index);
        covered.extend(kernels);
        is_wanted
    };
    ranked
        .iter()
        .copied()
        .filter(|index| adds_a_module(index))
        .collect()
}

/// Whether several images share a format and a target, as the modules of a split program do.
fn is_split<'a>(images: impl ExactSizeIterator<Item = &'a Image<'a>>) -> bool {
    let mut seen: HashSet<(Format, &str)> = HashSet::new();
    images.len() > 1
        && images
            .filter(|image| image.may_be_split)
            .any(|image| !seen.insert((image.format(), image.target())))
}

fn kernel_names<'i>(image: &'i Image) -> &'i [String] {
    let read = || Some(&*image.read_symbols()?.kernels);
    image.symbols().or_else(read).unwrap_or_default()
}
