//! SPIR-V on devices other than Intel's, for which our own compiler translates it at load.

use super::Reason;
use crate::image::{Code, Usage};
use crate::{Contents, Image, Target, Vendor};

/// What a verdict knows of the compiler that translates SPIR-V.
#[derive(Clone, Copy, Debug, Default)]
pub enum Translator {
    /// There is one, which is taken to accept every module.
    #[default]
    Assumed,
    /// There is none.
    Absent,
    /// There is one, and this function tells why it refuses a module for a target.
    Asked(fn(&[u8], &Target) -> Option<String>),
}

/// The vendors whose devices our compiler writes code for.
pub(crate) const VENDORS: [Vendor; 3] = [Vendor::Nvidia, Vendor::Amd, Vendor::Cpu];

/// Whether our runtime may be the one that loads `image`. A library runs on its vendor's runtime, which
/// lacks our compiler, unless it has the signatures that only `offload-build` writes.
pub(super) fn may_meet_compiler(image: &Image) -> bool {
    image.usage == Usage::Loose || image.signatures.is_some()
}

/// The same within its file. A package is like a library.
fn meets_compiler(contents: &Contents, image: &Image) -> bool {
    may_meet_compiler(image)
        && (!contents.is_in_package || image.signatures.is_some())
        && !matches!(contents.translator, Translator::Absent)
}

/// Whether `image` is one that our compiler would be given.
pub(crate) fn is_offered(contents: &Contents, image: &Image) -> bool {
    matches!(image.identity.code, Code::Spirv(needs) if needs.is_portable())
        && meets_compiler(contents, image)
}

/// Whether the file has no SPIR-V for our compiler, and would fit `target` with it.
pub(super) fn would_help(contents: &Contents, target: &Target) -> bool {
    let mut images = contents.images().iter();
    VENDORS.contains(&target.vendor())
        && images.clone().any(|image| meets_compiler(contents, image))
        && !images.any(|image| is_offered(contents, image))
}

/// For each of one vendor's `targets`, from old to new, whether the compiler refuses a module of the file.
///
/// Asking takes milliseconds, so the devices between two with the same answer are taken to share it.
pub(crate) fn refusals(contents: &Contents, targets: &[Target]) -> Vec<bool> {
    let ask = |place: usize| {
        let mut offered = (contents.images().iter()).filter(|image| is_offered(contents, image));
        offered.any(|image| {
            contents
                .translator
                .refusal(image, &targets[place])
                .is_some()
        })
    };
    let mut answers: Vec<bool> = Vec::new();
    // The later places whose answers are known, with the nearest last.
    let mut ahead: Vec<(usize, bool)> = Vec::new();
    ahead.extend(targets.len().checked_sub(1).map(|last| (last, ask(last))));
    while let Some(&(place, answer)) = ahead.last() {
        if place == answers.len() || answers.last() == Some(&answer) {
            answers.resize(place + 1, answer);
            ahead.pop();
        } else {
            let next = if answers.is_empty() {
                0
            } else {
                answers.len().midpoint(place)
            };
            ahead.push((next, ask(next)));
        }
    }
    answers
}

impl Translator {
    /// Damage to the container is no refusal: it shows as an error when the image is used.
    pub(super) fn refusal(self, image: &Image, target: &Target) -> Option<Reason> {
        let Self::Asked(refusal) = self else {
            return None;
        };
        refusal(&image.bytes().ok()?, target).map(Reason::NotTranslated)
    }
}
