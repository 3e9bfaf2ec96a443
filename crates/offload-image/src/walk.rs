//! The state of one walk through a file: its findings, its place and its limits.

use crate::bytes::Budget;
use crate::error::{Error, Result, ensure, nested};
use crate::image::{Identity, Packing, Usage};
use crate::source::{Cache, Method, Packed, Region, Source, Span};
use crate::{Contents, Image, Progress, Vendor, limits};
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

/// Device code that could not be read, with the vendor whose it is if that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unread {
    /// The file cannot run without it.
    Needed(Option<Vendor>),
    /// It may be an alternative to the images that were read, or a part that is seldom used.
    Extra(Option<Vendor>),
}

/// An image without a container, whose host file has not been read to its end yet.
pub(crate) struct Plain<'a> {
    pub identity: Identity,
    pub span: Span<'a>,
    pub place: (Arc<str>, usize),
}

pub(crate) struct Walker<'a, 'p> {
    found: Contents<'a>,
    warnings_left_out: usize,
    place: Arc<str>,
    depth: usize,
    /// The group that new images join. Outside a container, each image is its own.
    group: Option<usize>,
    groups: usize,
    /// How the images that are found now are used.
    usage: Usage,
    plain: Vec<Plain<'a>>,
    work: Budget,
    unpacked_bytes_left: u64,
    packed_parts: usize,
    caches: Vec<Arc<Cache>>,
    progress: Progress,
    report: &'p mut dyn FnMut(Progress),
}

impl<'a, 'p> Walker<'a, 'p> {
    pub(crate) fn new(length: usize, report: &'p mut dyn FnMut(Progress)) -> Self {
        let total = length as u64;
        Self {
            found: Contents::default(),
            warnings_left_out: 0,
            place: Arc::default(),
            depth: 0,
            group: None,
            groups: 0,
            usage: Usage::Loose,
            plain: Vec::new(),
            work: Budget::for_bytes(length),
            unpacked_bytes_left: total
                .saturating_mul(limits::COMPRESSION_RATIO)
                .max(2 * limits::ANY_RATIO_BYTES),
            packed_parts: 0,
            caches: Vec::new(),
            progress: Progress {
                done: 0,
                total,
                images: 0,
            },
            report,
        }
    }

    pub(crate) fn finish(mut self) -> Contents<'a> {
        if self.warnings_left_out > 0 {
            self.found.warnings.push(Error::new(format!(
                "{} more parts are damaged",
                self.warnings_left_out
            )));
        }
        self.found
    }

    /// Reads an inner part. If it is damaged, that becomes a warning and the result is `None`.
    pub(crate) fn enter<T>(
        &mut self,
        part: impl Display,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let inner: Arc<str> = nested(&self.place, &part.to_string()).into();
        let outer = std::mem::replace(&mut self.place, inner);
        let outcome = self.attempt(read);
        self.place = outer;
        outcome
    }

    /// Like [`enter`](Self::enter), for a part with no name of its own.
    pub(crate) fn attempt<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        match read(self) {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.ends_reading() => Err(error),
            Err(error) => {
                self.warn(error);
                Ok(None)
            }
        }
    }

    /// Reads a container, whatever its kind, counting its depth and its bytes against the limits.
    pub(crate) fn descend<T>(
        &mut self,
        region: Region,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        ensure!(
            self.depth < limits::NESTING,
            "containers are nested more than {} deep, which is the limit",
            limits::NESTING
        );
        self.spend(region.bytes.len())?;
        self.passed(region);
        self.depth += 1;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Result<()> {
        self.work
            .spend(bytes)
            .map_err(|error| Error::past_limit(error.to_string()))
    }

    /// Puts the images that `read` finds into `group`, which it starts if need be.
    /// Inside an outer group, they join that one.
    pub(crate) fn grouped<T>(
        &mut self,
        group: &mut Option<usize>,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.group;
        self.group = outer.or_else(|| Some(*group.get_or_insert_with(|| self.next_group())));
        let outcome = read(self);
        self.group = outer;
        outcome
    }

    /// Gives `usage` to the images that `read` finds.
    pub(crate) fn used_as<T>(&mut self, usage: Usage, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.usage, usage);
        let outcome = read(self);
        self.usage = outer;
        outcome
    }

    /// The images that `read` passes to [`keep_plain`](Self::keep_plain).
    pub(crate) fn plain_images_of(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<Plain<'a>>> {
        let first = self.plain.len();
        let outcome = read(self);
        let found = self.plain.split_off(first);
        outcome.map(|()| found)
    }

    pub(crate) fn keep_plain(&mut self, identity: Identity, image: Region<'a, '_>) -> Result<()> {
        self.ensure_room()?;
        self.plain.push(Plain {
            identity,
            span: image.span(),
            place: (self.place.clone(), image.start),
        });
        Ok(())
    }

    fn ensure_room(&self) -> Result<()> {
        match self.count() + self.plain.len() {
            limits::IMAGES.. => Err(Error::past_limit(format!(
                "the file holds more than {} images, which is the limit",
                limits::IMAGES
            ))),
            _ => Ok(()),
        }
    }

    fn next_group(&mut self) -> usize {
        self.group.unwrap_or_else(|| {
            self.groups += 1;
            self.groups - 1
        })
    }

    /// Lists an image whose stored bytes start at `offset`.
    pub(crate) fn add(
        &mut self,
        identity: Identity,
        span: Span<'a>,
        offset: usize,
    ) -> Result<&mut Image<'a>> {
        let index = self.count();
        self.ensure_room()?;
        let group = self.next_group();
        self.found.images.push(Image {
            identity,
            span,
            place: (self.place.clone(), offset),
            group,
            is_obfuscated: false,
            may_be_split: false,
            is_optional: false,
            is_openmp: false,
            build_options: None,
            symbols: None,
            signatures: None,
            usage: self.usage,
            packing: Packing::Other,
            facts: OnceLock::new(),
        });
        Ok(&mut self.found.images[index])
    }

    pub(crate) fn count(&self) -> usize {
        self.found.images.len()
    }

    /// The images that were found after there were `count`.
    pub(crate) fn since(&mut self, count: usize) -> &mut [Image<'a>] {
        &mut self.found.images[count..]
    }

    fn record(&mut self, unread: Unread) {
        if !self.found.unread.contains(&unread) {
            self.found.unread.push(unread);
        }
    }

    pub(crate) fn warn(&mut self, error: Error) {
        // Other data may happen to start like a container.
        self.record(match self.usage {
            Usage::InData => Unread::Extra(None),
            _ => Unread::Needed(None),
        });
        if self.found.warnings.len() < limits::WARNINGS {
            self.found.warnings.push(error.within(&self.place));
        } else {
            self.warnings_left_out += 1;
        }
    }

    /// Records device code that is elsewhere or unreadable. A sentence is kept with its first place only.
    pub(crate) fn note(&mut self, unread: Unread, sentence: impl Display) {
        self.record(unread);
        let notes = &mut self.found.notes;
        let sentence = sentence.to_string();
        if notes.len() < limits::WARNINGS && !notes.iter().any(|note| note.ends_with(&sentence)) {
            notes.push(Error::new(sentence).within(&self.place).to_string());
        }
    }

    /// Reports that the walk has reached the start of `region`.
    pub(crate) fn passed(&mut self, region: Region) {
        if matches!(region.source, Source::File(_))
            && region.start as u64 >= self.progress.done + (1 << 20)
        {
            self.progress = Progress {
                done: region.start as u64,
                images: self.count(),
                ..self.progress
            };
            (self.report)(self.progress);
        }
    }

    fn packed(
        &mut self,
        stored: Region<'a, '_>,
        method: Method,
        size: u64,
    ) -> Result<Arc<Packed<'a>>> {
        method.check_claim(stored.bytes.len(), size)?;
        let depth = stored.source.depth();
        if self.caches.len() <= depth {
            self.caches.resize_with(depth + 1, Arc::default);
        }
        self.packed_parts += 1;
        let (number, cache) = (self.packed_parts, self.caches[depth].clone());
        let Some(left) = self.unpacked_bytes_left.checked_sub(size) else {
            let ratio = limits::COMPRESSION_RATIO;
            return Err(Error::past_limit(format!(
                "the file unpacks to more than {ratio} times its size, which is the limit"
            )));
        };
        self.unpacked_bytes_left = left;
        Ok(Arc::new(Packed {
            stored: stored.span(),
            method,
            size: size as usize,
            number,
            cache,
        }))
    }

    /// What `stored` unpacks to, without unpacking it.
    pub(crate) fn defer(
        &mut self,
        stored: Region<'a, '_>,
        method: Method,
        size: u64,
    ) -> Result<Span<'a>> {
        let packed = self.packed(stored, method, size)?;
        Ok(Span {
            range: 0..packed.size,
            source: Source::Packed(packed),
        })
    }

    /// Unpacks `stored` for `read` to look into.
    pub(crate) fn unpack<T>(
        &mut self,
        stored: Region<'a, '_>,
        (method, size): (Method, u64),
        read: impl FnOnce(&mut Self, Region<'a, '_>) -> Result<T>,
    ) -> Result<T> {
        let packed = self.packed(stored, method, size)?;
        let bytes = packed.cached()?;
        self.work.allow(bytes.len());
        read(
            self,
            Region {
                source: &Source::Packed(packed),
                start: 0,
                bytes: &bytes,
            },
        )
    }
}
