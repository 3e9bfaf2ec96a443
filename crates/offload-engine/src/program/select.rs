//! Choosing the images of a file that a device runs. It starts no device.

use super::compiled::Translated;
use super::{Program, recent};
use crate::compile::{self, Compiler};
use crate::device::Device;
use offload_image::{Contents, Format, Image, Metadata, Signatures, Target, Verdict};
use plugin_core::{Error, Result, error};
use std::sync::Arc;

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
#[derive(Clone)]
pub(crate) struct Selected {
    pub(crate) image: ChosenImage,
    /// That of `code`, which differs from the image's once it is compiled.
    pub(crate) format: Option<Format>,
    pub(crate) code: Code,
    pub(crate) metadata: Metadata,
    pub(crate) options: String,
    pub(crate) signatures: Option<Signatures>,
    /// What it must go through before the device can load it.
    pub(super) compiler: Option<&'static dyn Compiler>,
    /// It is set once `code` is a translation of SPIR-V.
    pub(crate) translated: Option<Arc<Translated>>,
}

/// An image's bytes as drivers need them: aligned, and followed by a NUL.
#[derive(Clone)]
pub(crate) struct Code {
    words: Vec<u128>,
    length: usize,
}

impl Code {
    /// The code of a program that is a Rust function.
    pub(super) const NONE: Self = Self {
        words: Vec::new(),
        length: 0,
    };

    pub(crate) fn new(bytes: &[u8]) -> Self {
        let mut words: Vec<u128> = vec![0; bytes.len() / size_of::<u128>() + 1];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self {
            words,
            length: bytes.len(),
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.length]
    }
}

impl Selected {
    pub(crate) fn unpack(image: &Image<'_>, target: &Target) -> Result<Self> {
        let bytes = image.loadable_bytes().map_err(invalid)?;
        let chosen = ChosenImage {
            format: Some(image.format()),
            target: image.target().into(),
        };
        let (options, signatures) = (image.build_options().into(), image.signatures().cloned());
        let compiler = compile::compiler_for(image.format(), target);
        if let Some(compiled) = compiler.and_then(|_| recent::find(target, &bytes)) {
            return Ok(Self {
                image: chosen,
                options,
                signatures,
                ..compiled
            });
        }
        let code = Code::new(&bytes);
        Ok(Self {
            metadata: Metadata::read(image.format(), code.bytes()).map_err(invalid)?,
            image: chosen,
            format: Some(image.format()),
            code,
            options,
            signatures,
            compiler,
            translated: None,
        })
    }
}

impl Program {
    /// The images that loading `file` on `device` would take, or why it would fail.
    pub fn check(device: &Device, file: &[u8]) -> Result<Vec<ChosenImage>> {
        Ok(select_by(device, file, |contents, target| {
            contents.set_translator(compile::TRANSLATOR);
            contents.check(target)
        })?
        .into_iter()
        .map(|selected| selected.image)
        .collect())
    }
}

pub(crate) fn invalid(cause: offload_image::Error) -> Error {
    error!(InvalidImage, "{cause}")
}

/// What `file` holds, for a verdict that a load follows.
pub(crate) fn read_for_loading(file: &[u8]) -> Result<Contents<'_>> {
    let mut contents = offload_image::read(file).map_err(invalid)?;
    contents.set_translator(compile::FOR_LOADING);
    Ok(contents)
}

/// The images of `file` that fit `device` best.
pub(crate) fn select(device: &Device, file: &[u8]) -> Result<Vec<Selected>> {
    select_by(device, file, |contents, target| {
        contents.check_for_loading(target)
    })
}

fn select_by(
    device: &Device,
    file: &[u8],
    judge: fn(&mut Contents, &Target) -> Verdict,
) -> Result<Vec<Selected>> {
    if device.plugin().claims(file) {
        let format = offload_image::sniff(file);
        return Ok(vec![Selected {
            metadata: device.plugin().judge(device.info(), file)?,
            image: ChosenImage {
                format,
                target: String::new(),
            },
            format,
            code: Code::new(file),
            options: String::new(),
            signatures: None,
            compiler: None,
            translated: None,
        }]);
    }
    let mut contents = read_for_loading(file)?;
    let verdict = judge(&mut contents, &device.info().target);
    if !verdict.loads() {
        let label = device.label();
        let name = device.info().name.escape_debug();
        let damage: String = contents
            .warnings()
            .iter()
            .map(|warning| format!("\n{warning}"))
            .collect();
        return Err(error!(
            DoesNotFit,
            "the code does not fit {label} ({name}): {verdict}{damage}"
        )
        .with_verdict(verdict));
    }
    for warning in contents.warnings() {
        tracing::warn!(%warning, "a part of the file was passed over");
    }
    verdict
        .chosen()
        .iter()
        .map(|&index| Selected::unpack(&contents.images()[index], &device.info().target))
        .collect()
}
