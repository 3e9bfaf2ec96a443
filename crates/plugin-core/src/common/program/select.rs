//! Choosing the images of a file that a device runs. It starts no device.

use crate::common::Device;
use crate::{Error, Result, error};
use offload_image::{Format, Metadata};

/// The image that a device takes from one group of alternatives in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChosenImage {
    /// Its format, or `None` if only the device's plugin knows it.
    pub format: Option<Format>,
    /// What it was compiled for, such as `sm_80`.
    pub target: String,
}

/// A chosen image, unpacked and validated.
pub(super) struct Selected {
    pub(super) image: ChosenImage,
    /// That of `code`, which differs from the image's once bitcode is compiled.
    pub(super) format: Option<Format>,
    pub(super) code: Code,
    pub(super) metadata: Metadata,
    pub(super) options: String,
}

/// An image's bytes as drivers need them: aligned, and followed by a NUL.
pub(super) struct Code {
    words: Vec<u128>,
    length: usize,
}

impl Code {
    pub(super) fn new(bytes: &[u8]) -> Self {
        let mut words: Vec<u128> = vec![0; bytes.len() / size_of::<u128>() + 1];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self {
            words,
            length: bytes.len(),
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.length]
    }
}

pub(super) fn invalid(cause: offload_image::Error) -> Error {
    error!(InvalidImage, "{cause}")
}

impl Device {
    /// The images that [`load`](Self::load) would take from `file`, or the error that it would give.
    pub fn check(&self, file: &[u8]) -> Result<Vec<ChosenImage>> {
        Ok(self
            .select(file)?
            .into_iter()
            .map(|selected| selected.image)
            .collect())
    }

    pub(super) fn select(&self, file: &[u8]) -> Result<Vec<Selected>> {
        self.select_among(file, |_| true)
    }

    /// Chooses as if the file had only the images whose index is `wanted`.
    pub(super) fn select_among(
        &self,
        file: &[u8],
        wanted: impl Fn(usize) -> bool,
    ) -> Result<Vec<Selected>> {
        if self.plugin().claims(file) {
            return Ok(vec![Selected {
                metadata: self.plugin().judge(self.info(), file)?,
                image: ChosenImage {
                    format: offload_image::sniff(file),
                    target: String::new(),
                },
                format: offload_image::sniff(file),
                code: Code::new(file),
                options: String::new(),
            }]);
        }
        let mut contents = offload_image::read(file).map_err(invalid)?;
        contents.retain(wanted);
        let verdict = contents.check(&self.info().target);
        let damage = || {
            contents
                .warnings()
                .iter()
                .map(|warning| format!("\n{warning}"))
                .collect::<String>()
        };
        if !verdict.loads() {
            let (label, name) = (self.label(), self.info().name.escape_debug());
            return Err(error!(
                DoesNotFit,
                "the code does not fit {label} ({name}): {verdict}{}",
                damage()
            ));
        }
        for warning in contents.warnings() {
            tracing::warn!(%warning, "a part of the file was passed over");
        }
        let unpack = |&index: &usize| {
            let image = &contents.images()[index];
            let code = Code::new(&image.bytes().map_err(invalid)?);
            Ok(Selected {
                metadata: Metadata::read(image.format(), code.bytes()).map_err(invalid)?,
                image: ChosenImage {
                    format: Some(image.format()),
                    target: image.target().into(),
                },
                format: Some(image.format()),
                code,
                options: image.build_options().into(),
            })
        };
        verdict.chosen().iter().map(unpack).collect()
    }
}
