//! Reading the members of packages in memory. Nothing is written to the disk.

use super::format::{self, Format, START_BYTES};
use super::limits::{Counted, Limits, Reservation};
use super::manifest;
use super::model::Owner;
use super::reader::Reader;
use crate::input::Input;
use crate::text;
use anyhow::{Context, Result, bail, ensure};
use object::read::archive::ArchiveFile;
use offload_image::limits::UNPACKED_BYTES;
use rawzip::{CompressionMethod, ZipArchive};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// Reads the package at `path`. `passed` is told how many of its bytes have been read.
pub fn read<T: Send>(
    reader: &mut Reader<T>,
    path: &Path,
    input: &Input,
    format: Format,
    passed: &(dyn Fn(u64) + Sync),
) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    reader.owner = Arc::new(Owner {
        name: name.into_owned(),
        version: None,
        path: path.into(),
        is_declared: true,
    });
    let offsets: Mutex<(u64, u64)> = Mutex::new((0, 0));
    let advance = |bytes: usize| {
        let (done, released) = &mut *offsets.lock().unwrap_or_else(PoisonError::into_inner);
        *done += bytes as u64;
        passed(*done);
        input.release_pages(*done, released);
        Ok(())
    };
    let limits = Limits::for_package(input.bytes().len());
    let unpacker = Unpacker {
        limits: &limits,
        advance: &advance,
        depth: 0,
        is_in_memory: false,
    };
    let outcome = match format {
        Format::Zip | Format::Debian => unpacker.indexed(reader, path, input.bytes(), format),
        _ => unpacker.stream(reader, path, &mut unpacker.tracked(input.bytes()), None),
    };
    limits.ensure_kept()?;
    outcome.context("the package is cut off or damaged")
}

/// A member of an archive that has an index, so that it can be read apart from the others.
struct Member<'a> {
    path: PathBuf,
    stored: &'a [u8],
    method: CompressionMethod,
    size: u64,
}

/// `name` below `archive`. It is only ever shown, or compared with a manifest's names.
fn member_path(archive: &Path, name: &[u8]) -> PathBuf {
    let parts = Path::new(OsStr::from_bytes(name)).components();
    archive.join(PathBuf::from_iter(
        parts.filter(|part| matches!(part, Component::Normal(_))),
    ))
}

fn zip_members<'a>(path: &Path, file: &'a [u8]) -> Result<Vec<Member<'a>>> {
    let archive = ZipArchive::from_slice(file)?;
    let mut members: Vec<Member> = Vec::new();
    for entry in archive.entries() {
        let entry = entry?;
        let (start, end) = archive
            .get_entry(entry.wayfinder())?
            .compressed_data_range();
        members.push(Member {
            path: member_path(path, entry.file_path().as_ref()),
            stored: (file.get(start as usize..end as usize))
                .context("a member lies past its end")?,
            method: entry.compression_method(),
            size: entry.uncompressed_size_hint(),
        });
    }
    Ok(members)
}

fn debian_members<'a>(path: &Path, file: &'a [u8]) -> Result<Vec<Member<'a>>> {
    let mut members: Vec<Member> = Vec::new();
    for member in ArchiveFile::parse(file)?.members() {
        let member = member?;
        members.push(Member {
            path: member_path(path, member.name()),
            stored: member.data(file)?,
            method: CompressionMethod::STORE,
            size: member.size(),
        });
    }
    Ok(members)
}

#[derive(Clone, Copy)]
struct Unpacker<'u> {
    limits: &'u Limits,
    /// It is told of the bytes that are read from the package's own file.
    advance: &'u (dyn Fn(usize) -> io::Result<()> + Sync),
    depth: usize,
    /// An archive around this place was unpacked whole, so this thread holds a [`Reservation`].
    is_in_memory: bool,
}

impl<'u> Unpacker<'u> {
    fn deeper(self) -> io::Result<Self> {
        let depth = self.depth + 1;
        self.limits
            .ensure_depth(depth)
            .map(|()| Self { depth, ..self })
    }

    fn tracked(self, stored: &[u8]) -> impl Read {
        let count = move |bytes: usize| match self.is_in_memory {
            true => Ok(()),
            false => (self.advance)(bytes),
        };
        Counted {
            inner: stored,
            count,
        }
    }

    /// Reads a zip file or a Debian package, of which the outermost is read on all cores.
    fn indexed<T: Send>(
        self,
        reader: &mut Reader<T>,
        path: &Path,
        file: &[u8],
        format: Format,
    ) -> Result<()> {
        let inner = self.deeper()?;
        let mut members = match format {
            Format::Debian => debian_members(path, file)?,
            _ => zip_members(path, file)?,
        };
        // Members may overlap, so even an archive without compression can be made to seem huge.
        members
            .iter()
            .try_for_each(|member| self.limits.spend(member.stored.len().max(512)))?;
        members.sort_by_key(|member| Reverse(member.stored.len()));
        let (judge, owner) = (reader.judge, &reader.owner);
        let read = |member: Member| {
            let mut own = Reader {
                is_named: false,
                judge,
                owner: owner.clone(),
                findings: Vec::new(),
            };
            if let Err(error) = inner.member(&mut own, &member) {
                own.unreadable(&member.path, error);
            }
            own.findings
        };
        let findings: Vec<_> = match self.is_in_memory {
            true => members.into_iter().flat_map(read).collect(),
            false => members
                .into_iter()
                .par_bridge()
                .flat_map_iter(read)
                .collect(),
        };
        reader.findings.extend(findings);
        Ok(())
    }

    fn member<T: Send>(self, reader: &mut Reader<T>, member: &Member) -> Result<()> {
        self.limits.ensure_kept()?;
        let mut stored = self.tracked(member.stored);
        let (path, size) = (&member.path, Some(member.size));
        let format = match member.method {
            CompressionMethod::STORE => return self.stream(reader, path, &mut stored, size),
            CompressionMethod::DEFLATE => None,
            CompressionMethod::BZIP2 => Some(Format::Bzip2),
            CompressionMethod::XZ => Some(Format::Xz),
            CompressionMethod::ZSTD => Some(Format::Zstd),
            other => bail!("the member is compressed with method {other}, which is not read"),
        };
        let mut unpacked = self.decompressed(format, &mut stored)?;
        self.stream(reader, path, &mut unpacked, size)
    }

    /// With no `format`, the stream is bare deflate data.
    fn decompressed<'r>(
        self,
        format: Option<Format>,
        stream: impl Read + 'r,
    ) -> io::Result<impl Read + 'r>
    where
        'u: 'r,
    {
        let inner: Box<dyn Read + 'r> = match format {
            Some(Format::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(stream)),
            Some(Format::Xz) => Box::new(liblzma::read::XzDecoder::new_multi_decoder(stream)),
            Some(Format::Bzip2) => Box::new(bzip2::read::MultiBzDecoder::new(stream)),
            Some(Format::Zstd) => Box::new(zstd::Decoder::new(stream)?),
            _ => Box::new(flate2::read::DeflateDecoder::new(stream)),
        };
        let limits: &'r Limits = self.limits;
        let count = move |bytes: usize| limits.spend(bytes);
        Ok(Counted { inner, count })
    }

    /// Reads any file from its start, as far as it is worth reading. Its archive may state its `size`.
    fn stream<T: Send>(
        self,
        reader: &mut Reader<T>,
        path: &Path,
        stream: &mut dyn Read,
        size: Option<u64>,
    ) -> Result<()> {
        let mut start: Vec<u8> = Vec::with_capacity(START_BYTES);
        stream.take(START_BYTES as u64).read_to_end(&mut start)?;
        let format = format::of_start(&start);
        let mut whole = start.as_slice().chain(stream);
        match format {
            Some(Format::Tar) => self.deeper()?.tar(reader, path, &mut whole),
            Some(Format::Gzip | Format::Xz | Format::Bzip2 | Format::Zstd) => {
                let mut unpacked = self.decompressed(format, whole)?;
                self.deeper()?.stream(reader, path, &mut unpacked, None)
            }
            None if !offload_image::may_hold_code(&start) && !manifest::is_manifest(path) => Ok(()),
            _ => {
                let _memory =
                    (!self.is_in_memory).then(|| Reservation::wait_for(size.unwrap_or(u64::MAX)));
                let bytes = self.in_memory(&mut whole, size)?;
                let inner = Self {
                    is_in_memory: true,
                    ..self
                };
                match format {
                    Some(format) => inner.indexed(reader, path, &bytes, format)?,
                    None => reader.read(path, &bytes, |_| {}),
                }
                Ok(())
            }
        }
    }

    fn in_memory(self, stream: &mut dyn Read, size: Option<u64>) -> Result<Vec<u8>> {
        let stated = size.unwrap_or(0);
        self.limits.ensure_member(stated)?;
        self.limits
            .ensure_room(stated.saturating_sub(START_BYTES as u64))?;
        let mut bytes: Vec<u8> = Vec::new();
        (bytes.try_reserve_exact(stated as usize))
            .with_context(|| format!("there is no memory for its {}", text::size(stated)))?;
        let found = stream
            .take(size.unwrap_or(UNPACKED_BYTES) + 1)
            .read_to_end(&mut bytes)? as u64;
        self.limits.ensure_member(found)?;
        ensure!(
            size.is_none_or(|size| size == found),
            "the member's size is not the {stated} bytes that its archive states"
        );
        Ok(bytes)
    }

    /// Links are passed over, so that each file counts once.
    fn tar<T: Send>(
        self,
        reader: &mut Reader<T>,
        path: &Path,
        stream: &mut dyn Read,
    ) -> Result<()> {
        for entry in tar::Archive::new(&mut *stream).entries()? {
            let mut entry = entry?;
            let kind = entry.header().entry_type();
            if !(kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse()) {
                continue;
            }
            let (path, size) = (member_path(path, &entry.path_bytes()), entry.size());
            self.limits
                .ensure_room(size.saturating_sub(START_BYTES as u64))?;
            // If the archive itself is damaged, the next entry fails too.
            if let Err(error) = self.stream(reader, &path, &mut entry, Some(size)) {
                reader.unreadable(&path, error);
            }
        }
        // A compressed stream shows at its very end whether it is whole.
        io::copy(stream, &mut io::sink())?;
        Ok(())
    }
}
