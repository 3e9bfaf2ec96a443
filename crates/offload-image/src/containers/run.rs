//! Containers and images that follow each other with nothing but zeros between them.

use super::{Kind, archive, bundle, fatbin, kind_of, offload_binary, read_payload, scan, unknown};
use crate::Format;
use crate::bytes::until_nul;
use crate::code::{elf::Elf, spirv};
use crate::error::{Error, Result, bail};
use crate::source::{Method, Region, zstd_frame};
use crate::walk::Walker;

/// Reads all of `region`. After damage, it goes on with the next container that it can find.
pub(super) fn read<'a>(walker: &mut Walker<'a, '_>, region: Region<'a, '_>) -> Result<()> {
    let mut offload_binaries: Option<usize> = None;
    let mut rest = region;
    loop {
        rest = rest.after(rest.bytes.iter().take_while(|&&byte| byte == 0).count());
        if rest.bytes.is_empty() {
            return Ok(());
        }
        rest = match read_first(walker, rest, &mut offload_binaries)? {
            Some(size) => rest.after(size),
            None => scan::next_container(rest.after(1)),
        };
    }
}

/// Reads whatever `rest` starts with. Returns its size, unless it is damaged.
pub(super) fn read_first<'a>(
    walker: &mut Walker<'a, '_>,
    rest: Region<'a, '_>,
    offload_binaries: &mut Option<usize>,
) -> Result<Option<usize>> {
    type Reader<'a> = fn(&mut Walker<'a, '_>, Region<'a, '_>) -> Result<usize>;
    walker.passed(rest);

    let mut framed = |name: &str, read: Reader<'a>, group: &mut Option<usize>| {
        walker.enter(format_args!("{name} at {:#x}", rest.start), |walker| {
            walker.grouped(group, |walker| read(walker, rest))
        })
    };
    let size = match kind_of(rest.bytes) {
        Some(Kind::OffloadBinary) => {
            framed("OffloadBinary", offload_binary::read, offload_binaries)
        }
        Some(Kind::Fatbin) => framed("fat binary", fatbin::read, &mut None),
        Some(Kind::Bundle) => framed("bundle", bundle::read, &mut None),
        Some(Kind::CompressedBundle) => {
            framed("compressed bundle", bundle::read_compressed, &mut None)
        }
        Some(Kind::Zstd) => walker
            .enter(format_args!("zstd frame at {:#x}", rest.start), |walker| {
                read_zstd(walker, rest)
            }),
        _ => walker
            .attempt(|walker| read_unframed(walker, rest).map_err(|error| at_start(rest, error))),
    }?;
    // A failure may have looked at all that follows.
    walker.spend(size.unwrap_or(rest.bytes.len()))?;
    Ok(size.map(|size| size.max(1)))
}

fn read_zstd<'a>(walker: &mut Walker<'a, '_>, rest: Region<'a, '_>) -> Result<usize> {
    let frame = zstd_frame(rest)?;
    let Ok(Some(size)) = zstd_safe::get_frame_content_size(frame.bytes) else {
        bail!("the frame does not state its unpacked size; unpack it first");
    };
    walker.attempt(|walker| walker.unpack(frame, (Method::Zstd, size), read_payload))?;
    Ok(frame.bytes.len())
}

/// Reads something that has no container to state its size, as DPC++ and LLVM 22's SYCL store images.
fn read_unframed<'a>(walker: &mut Walker<'a, '_>, rest: Region<'a, '_>) -> Result<usize> {
    let size = match kind_of(rest.bytes) {
        Some(Kind::Image(Format::Spirv)) => spirv::length(rest.bytes, is_binary_start),
        Some(Kind::Image(Format::Ptx)) => until_nul(rest.bytes).len(),
        Some(Kind::Image(Format::Bitcode | Format::LtoIr)) => rest.bytes.len(),
        Some(Kind::Image(_) | Kind::IntelElf | Kind::HostElf) => Elf::read(rest.bytes)?.end,
        Some(Kind::Archive) => archive::length(rest.bytes)?,
        _ => return Err(unknown(rest.bytes)),
    };
    let whole = rest.part(0, size as u64, "the image")?;
    walker.attempt(|walker| read_payload(walker, whole).map_err(|error| at_start(rest, error)))?;
    Ok(size)
}

/// Only a few bytes are looked at, since the search for PTX's first directive has no bound.
fn is_binary_start(bytes: &[u8]) -> bool {
    kind_of(&bytes[..bytes.len().min(24)]).is_some()
}

fn at_start(region: Region, error: Error) -> Error {
    error.within(format_args!("offset {:#x}", region.start))
}
