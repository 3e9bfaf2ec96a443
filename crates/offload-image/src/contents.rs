//! What one file holds.

use crate::error::{Error, Result};
use crate::source::{Region, Source};
use crate::verdict::{Loader, Translator};
use crate::walk::{Unread, Walker};
use crate::{Assessment, FileKind, Image, Outcome, Target, Verdict, assess, containers, kind};

/// The images of a file, and what could not be read.
#[derive(Clone, Debug, Default)]
pub struct Contents<'a> {
    pub(crate) images: Vec<Image<'a>>,
    pub(crate) warnings: Vec<Error>,
    pub(crate) notes: Vec<String>,
    /// The kinds of code that the warnings and notes stand for.
    pub(crate) unread: Vec<Unread>,
    /// The file is an object or a static library with host code.
    is_for_linker: bool,
    /// The file is a package such as a wheel, or a part of one.
    pub(crate) is_in_package: bool,
    pub(crate) translator: Translator,
}

/// How far the reading of a file has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The furthest offset reached in the file. The bytes before it are seldom needed again.
    pub done: u64,
    /// The file's size.
    pub total: u64,
    /// The images found so far.
    pub images: usize,
}

/// Lists the device code in an image, a container or a host file, unpacking as little as it can.
///
/// A host file with no device code has no images. A shared object is itself an image if it has
/// kernels for the CPU device.
///
/// # Errors
/// The file is of no known kind, passes a [limit](crate::limits), or is damaged with no intact image.
pub fn read(file: &[u8]) -> Result<Contents<'_>> {
    read_with_progress(file, |_| {})
}

/// Like [`read`], and calls `report` about once for each mebibyte that it passes.
pub fn read_with_progress(file: &[u8], mut report: impl FnMut(Progress)) -> Result<Contents<'_>> {
    walk(file, &mut report, containers::read_file)
}

/// Whether a longer file that begins with `start` is of a kind that [`read`] takes. A few kibibytes
/// are enough to pass over most other files without reading them.
pub fn may_hold_code(start: &[u8]) -> bool {
    containers::may_hold_code(start)
}

/// Reads the `images` that an OpenMP program registers, as one group of alternatives. Those that
/// are damaged become warnings.
#[doc(hidden)]
pub fn read_registered<'a>(images: impl IntoIterator<Item = &'a [u8]>) -> Contents<'a> {
    // Our compiler cannot supply OpenMP's device runtime to SPIR-V.
    let mut all = Contents {
        translator: Translator::Absent,
        ..Contents::default()
    };
    for image in images {
        match read_as_image(image) {
            Ok(contents) => {
                all.images.extend(contents.images);
                all.warnings.extend(contents.warnings);
            }
            Err(damage) => all.warnings.push(damage),
        }
    }
    for image in &mut all.images {
        (image.group, image.may_be_split, image.is_openmp) = (0, false, true);
    }
    all
}

/// Like [`read`], but takes any shared object for an image, as a container's entry would.
pub(crate) fn read_as_image(file: &[u8]) -> Result<Contents<'_>> {
    walk(file, &mut |_| {}, containers::read_payload)
}

fn walk<'a>(
    file: &'a [u8],
    report: &mut dyn FnMut(Progress),
    read: fn(&mut Walker<'a, '_>, Region<'a, '_>) -> Result<()>,
) -> Result<Contents<'a>> {
    let source = Source::File(file);
    let mut walker = Walker::new(file.len(), report);
    walker.attempt(|walker| {
        read(
            walker,
            Region {
                source: &source,
                start: 0,
                bytes: file,
            },
        )
    })?;
    let mut contents = walker.finish();
    if contents.images.is_empty() && !contents.warnings.is_empty() {
        return Err(contents.warnings.swap_remove(0));
    }
    contents.is_for_linker =
        contents.images.iter().any(Image::is_in_host_file) && kind::is_for_linker(file);
    contents.is_in_package = file.starts_with(b"PK");
    Ok(contents)
}

impl<'a> Contents<'a> {
    /// Every intact image, in the file's order.
    pub fn images(&self) -> &[Image<'a>] {
        &self.images
    }

    /// The damaged parts that were left out.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// Device code that is known to be elsewhere or unreadable, one sentence each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What the file is for. This unpacks a few small images.
    pub fn kind(&self) -> FileKind {
        kind::of(&self.images, self.is_for_linker)
    }

    /// Drops the images whose index is not `wanted`, so that a verdict is about the others alone.
    pub fn retain(&mut self, mut wanted: impl FnMut(usize) -> bool) {
        let mut indices = 0..;
        self.images
            .retain(|_| indices.next().is_some_and(&mut wanted));
    }

    /// Says what verdicts may assume of the compiler that translates SPIR-V.
    #[doc(hidden)]
    pub fn set_translator(&mut self, translator: Translator) {
        self.translator = translator;
    }

    /// Says that the file is a part of a package, so that its vendor's runtime loads it.
    #[doc(hidden)]
    pub fn set_in_package(&mut self) {
        self.is_in_package = true;
    }

    /// Picks the images that this project's runtime would load on `target`, and says why each other
    /// one lost.
    pub fn check(&self, target: &Target) -> Verdict {
        Verdict::new(self, target, Loader::Offload)
    }

    /// Like [`check`](Self::check), but leaves the faults inside an image for the driver to report.
    #[doc(hidden)]
    pub fn check_for_loading(&self, target: &Target) -> Verdict {
        Verdict::new(self, target, Loader::OffloadNow)
    }

    /// Says what happens when the file, which is one library or program, runs on `target` under the
    /// vendor's own runtime. Only SPIR-V in a file of device code alone, or from `offload-build`, is
    /// taken to meet this project's compiler.
    pub fn assess(&self, target: &Target) -> Assessment {
        Assessment::new(self, target, false)
    }

    /// Like [`assess`](Self::assess), but no group is excused: each needs an image for `target`.
    pub fn assess_strictly(&self, target: &Target) -> Assessment {
        Assessment::new(self, target, true)
    }

    /// The outcome of [`assess`](Self::assess) on each known device of the vendors that the file has
    /// code for, with a new enough driver. Each vendor's devices go from the oldest to the newest.
    pub fn outcomes(&self) -> Vec<(Target, Outcome)> {
        assess::on_known_targets(self)
    }
}
