//! Where bytes come from: the file itself, or a part of it that is unpacked on demand.

use crate::bytes::Bytes;
use crate::error::{Error, Result, bail, ensure};
use crate::limits;
use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Method {
    Lz4Block,
    Zstd,
    Zlib,
    Deflate,
}

/// The part that was last unpacked at one depth, with its number. Its images are usually asked for
/// in a row, while keeping every part would hold a whole library in memory.
pub(crate) type Cache = Mutex<Option<(usize, Arc<Vec<u8>>)>>;

#[derive(Clone)]
pub(crate) enum Source<'a> {
    File(&'a [u8]),
    Packed(Arc<Packed<'a>>),
}

pub(crate) struct Packed<'a> {
    pub stored: Span<'a>,
    pub method: Method,
    pub size: usize,
    pub number: usize,
    pub cache: Arc<Cache>,
}

/// Some bytes of a source, which need not be in memory.
#[derive(Clone)]
pub(crate) struct Span<'a> {
    pub source: Source<'a>,
    pub range: Range<usize>,
}

/// Some bytes of a source that are in memory.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a, 'b> {
    pub source: &'b Source<'a>,
    pub start: usize,
    pub bytes: &'b [u8],
}

impl<'a> Region<'a, '_> {
    pub(crate) fn part(self, offset: u64, size: u64, what: impl Display) -> Result<Self> {
        let bytes = self.bytes.part(offset, size, what)?;
        Ok(Self {
            start: self.start + offset as usize,
            bytes,
            ..self
        })
    }

    /// What follows the first `count` bytes, if anything.
    pub(crate) fn after(self, count: usize) -> Self {
        let count = count.min(self.bytes.len());
        Self {
            start: self.start + count,
            bytes: &self.bytes[count..],
            ..self
        }
    }

    pub(crate) fn span(self) -> Span<'a> {
        Span {
            source: self.source.clone(),
            range: self.start..self.start + self.bytes.len(),
        }
    }
}

impl<'a> Source<'a> {
    /// How many unpackings lead to it.
    pub(crate) fn depth(&self) -> usize {
        match self {
            Self::File(_) => 0,
            Self::Packed(packed) => 1 + packed.stored.source.depth(),
        }
    }
}

impl<'a> Span<'a> {
    /// The file's bytes that hold it, and its place in them. Equal results mean equal contents.
    pub(crate) fn stored(&self) -> (&'a [u8], usize) {
        match &self.source {
            Source::File(file) => (&file[self.range.clone()], 0),
            Source::Packed(packed) => (packed.stored.stored().0, self.range.start),
        }
    }

    pub(crate) fn bytes(&self) -> Result<Cow<'a, [u8]>> {
        Ok(match &self.source {
            Source::File(file) => Cow::Borrowed(&file[self.range.clone()]),
            Source::Packed(packed) if self.range.len() == packed.size => Cow::Owned(packed.take()?),
            Source::Packed(packed) => {
                let whole = packed.cached()?;
                let mut part = room_for(self.range.len())?;
                part.extend_from_slice(&whole[self.range.clone()]);
                Cow::Owned(part)
            }
        })
    }
}

impl fmt::Debug for Span<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.range.fmt(f)
    }
}

impl Packed<'_> {
    pub(crate) fn cached(&self) -> Result<Arc<Vec<u8>>> {
        // Locks are taken from deeper parts to shallower ones only.
        let mut slot = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = slot.take().filter(|(number, _)| *number == self.number);
        let bytes = match kept {
            Some((_, bytes)) => bytes,
            None => Arc::new(self.unpack()?),
        };
        *slot = Some((self.number, bytes.clone()));
        Ok(bytes)
    }

    /// All of it, to keep. The cache is emptied first, so that one part is in memory at a time.
    fn take(&self) -> Result<Vec<u8>> {
        let cached = self
            .cache
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        let kept = cached.filter(|(number, _)| *number == self.number);
        kept.and_then(|(_, bytes)| Arc::into_inner(bytes))
            .map_or_else(|| self.unpack(), Ok)
    }

    fn unpack(&self) -> Result<Vec<u8>> {
        let range = self.stored.range.clone();
        match &self.stored.source {
            Source::File(file) => self.method.unpack(&file[range], self.size),
            Source::Packed(outer) => self.method.unpack(&outer.cached()?[range], self.size),
        }
    }
}

impl Method {
    /// Refuses a size that is past the limits, or that `stored` bytes cannot unpack to.
    pub(crate) fn check_claim(self, stored: usize, size: u64) -> Result<()> {
        let best_ratio: u64 = match self {
            Self::Lz4Block => 256,
            Self::Zlib | Self::Deflate => 1033,
            Self::Zstd => 1 << 16,
        };
        let allowed = (stored as u64)
            .saturating_mul(limits::COMPRESSION_RATIO)
            .clamp(limits::ANY_RATIO_BYTES, limits::UNPACKED_BYTES)
            .min((stored as u64).saturating_mul(best_ratio));
        ensure!(
            size <= allowed && usize::try_from(size).is_ok(),
            "{stored} compressed bytes claim to unpack to {size}; the limit for them is {allowed}"
        );
        Ok(())
    }

    fn unpack(self, stored: &[u8], size: usize) -> Result<Vec<u8>> {
        let mut bytes = room_for(size)?;
        let outcome: Result<(), String> = match self {
            Self::Lz4Block => {
                bytes.resize(size, 0);
                let length = lz4_flex::block::decompress_into(stored, &mut bytes);
                length
                    .map(|length| bytes.truncate(length))
                    .map_err(|error| error.to_string())
            }
            Self::Zstd => zstd_safe::decompress(&mut bytes, stored)
                .map(drop)
                .map_err(|code| zstd_safe::get_error_name(code).into()),
            Self::Zlib => inflate(flate2::bufread::ZlibDecoder::new(stored), &mut bytes, size),
            Self::Deflate => inflate(
                flate2::bufread::DeflateDecoder::new(stored),
                &mut bytes,
                size,
            ),
        };
        outcome.map_err(|cause| Error::new(format!("the {self} data is damaged: {cause}")))?;
        ensure!(
            bytes.len() == size,
            "the {self} data does not unpack to the {size} bytes that its header claims"
        );
        Ok(bytes)
    }
}

/// An empty buffer for `size` bytes and a spare one, which shows data that is longer than claimed.
fn room_for(size: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if bytes.try_reserve_exact(size + 1).is_err() {
        bail!("there is not enough memory to unpack {size} bytes");
    }
    Ok(bytes)
}

fn inflate(decoder: impl std::io::Read, bytes: &mut Vec<u8>, size: usize) -> Result<(), String> {
    use std::io::Read;
    decoder
        .take(size as u64 + 1)
        .read_to_end(bytes)
        .map(drop)
        .map_err(|error| error.to_string())
}

impl Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lz4Block => "LZ4",
            Self::Zstd => "zstd",
            Self::Zlib => "zlib",
            Self::Deflate => "deflate",
        })
    }
}

/// The zstd frame at the start of `region`.
pub(crate) fn zstd_frame<'a, 'b>(region: Region<'a, 'b>) -> Result<Region<'a, 'b>> {
    match zstd_safe::find_frame_compressed_size(region.bytes) {
        Ok(size) => region.part(0, size as u64, "the zstd frame"),
        Err(code) => bail!(
            "the zstd frame is cut off or damaged: {}",
            zstd_safe::get_error_name(code)
        ),
    }
}
