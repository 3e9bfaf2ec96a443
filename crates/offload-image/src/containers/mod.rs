//! One module for each kind of file that holds images, and the choice among them.

mod bundle;
mod fatbin;
pub(crate) mod offload_binary;

use crate::error::{Result, bail};
use crate::formats::{self, sniff};
use crate::source::Region;
use crate::walk::Walker;
use crate::{Format, Metadata};
use std::sync::Arc;

pub(crate) fn read_file<'a>(walker: &mut Walker<'a, '_>, file: Region<'a, '_>) -> Result<()> {
    if let Some(format @ (Format::Ptx | Format::Spirv)) = sniff(file.bytes) {
        Metadata::read(format, file.bytes)?;
    }
    read_payload(walker, file)
}

pub(crate) fn read_payload<'a>(walker: &mut Walker<'a, '_>, region: Region<'a, '_>) -> Result<()> {
    walker.descend(region, |walker| {
        if let Some(format) = sniff(region.bytes) {
            walker.add(
                formats::identify(format, region.bytes)?,
                region.span(),
                region.start,
            )?;
            return Ok(());
        }
        walker.grouped(|walker| {
            let mut rest = region;
            while !rest.bytes.is_empty() {
                let size = match rest.bytes {
                    bytes if bytes.starts_with(offload_binary::MAGIC) => {
                        offload_binary::read(walker, rest)?
                    }
                    bytes if bytes.starts_with(fatbin::MAGIC) => fatbin::read(walker, rest)?,
                    bytes if bytes.starts_with(bundle::MAGIC) => bundle::read(walker, rest)?,
                    bytes if bytes.starts_with(bundle::COMPRESSED_MAGIC) => {
                        bundle::read_compressed(walker, rest)?
                    }
                    _ => bail!(
                        "the bytes at offset {:#x} are no known image or container",
                        rest.start
                    ),
                };
                rest = rest.after(size);
            }
            Ok(())
        })
    })
}

/// A container's compiler and linker options as one string, unless both are empty.
fn build_options(compile: &[u8], link: &[u8]) -> Option<Arc<str>> {
    let both = [compile.trim_ascii(), b" ", link.trim_ascii()].concat();
    Some(String::from_utf8_lossy(both.trim_ascii()).into())
        .filter(|options: &Arc<str>| !options.is_empty())
}
