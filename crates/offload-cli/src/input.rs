//! Files that a command reads.

use crate::mapping::Mapping;
use crate::progress::Progress;
use crate::{terminal, text};
use anyhow::{Context, Result, bail};
use offload_image::{Contents, Image, Translator};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

/// How much of a mapped file is passed before its pages are given back.
const RESIDENT_BYTES: u64 = 16 << 20;

/// The compiler of SPIR-V, as `offload run` has it.
pub const TRANSLATOR: Translator = cfg_select! {
    feature = "spirv" => Translator::Asked(offload_spirv::refusal),
    _ => Translator::Absent,
};

pub struct Input {
    /// Its path, fit for a terminal.
    pub name: String,
    storage: Storage,
}

enum Storage {
    Mapped(Mapping),
    Piped(Vec<u8>),
}

impl Storage {
    fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let kind = file.metadata()?.file_type();
        if kind.is_file() {
            return Ok(Self::Mapped(Mapping::new(&file, path)?));
        }
        if !kind.is_fifo() {
            let found = if kind.is_dir() { "folder" } else { "device" };
            bail!("it is a {found}; name a file");
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(Self::Piped(bytes))
    }
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let name = text::path(path);
        let storage = Storage::open(path).with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, storage })
    }

    /// Call `ensure_unchanged` before using anything that was computed from them, an error too.
    pub fn bytes(&self) -> &[u8] {
        match &self.storage {
            Storage::Mapped(map) => map.bytes(),
            Storage::Piped(bytes) => bytes,
        }
    }

    /// Fails if another program has shortened or edited the file since it was opened.
    pub fn ensure_unchanged(&self) -> Result<()> {
        match &self.storage {
            Storage::Mapped(map) => map.ensure_unchanged(),
            Storage::Piped(_) => Ok(()),
        }
    }

    /// Lists its device code, and warns of the damaged parts.
    pub fn contents(&self) -> Result<Contents<'_>> {
        let (progress, mut released) = (Progress::new("scanning"), 0);
        let contents = offload_image::read_with_progress(self.bytes(), |step| {
            progress.update(step.done, step.total);
            self.release_pages(step.done, &mut released);
        });
        drop(progress);
        self.ensure_unchanged()?;
        let mut contents = contents.with_context(|| self.name.clone())?;
        contents.set_translator(TRANSLATOR);
        for damage in contents.warnings() {
            self.warn(damage);
        }
        Ok(contents)
    }

    /// Calls `work`, which unpacks an image, on each of `images`.
    pub fn unpack_each<'a, T>(
        &self,
        images: impl IntoIterator<Item = &'a Image<'a>, IntoIter: Clone>,
        mut work: impl FnMut(&'a Image<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let images = images.into_iter();
        let total: u64 = images.clone().map(Image::size).sum();
        let (progress, mut done, mut released) = (Progress::new("unpacking"), 0, 0);
        let step = |image: &'a Image<'a>| {
            progress.update(done, total);
            self.release_pages(done, &mut released);
            done += image.size();
            let result = work(image);
            self.ensure_unchanged()?;
            result
        };
        images.map(step).collect()
    }

    pub fn warn(&self, problem: impl std::fmt::Display) {
        terminal::warning(format_args!("{}: {problem}", self.name));
    }

    /// Keeps the memory in use from growing with the file. `released` is what was `done` the last time.
    pub fn release_pages(&self, done: u64, released: &mut u64) {
        if let Storage::Mapped(map) = &self.storage
            && done >= *released + RESIDENT_BYTES
        {
            map.release_pages();
            *released = done;
        }
    }
}
