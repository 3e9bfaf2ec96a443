//! Shared objects for the CPU device.

use super::elf::Elf;
use crate::{Error, Metadata};

pub(crate) fn metadata(image: &[u8]) -> Result<Metadata, Error> {
    let elf = Elf::read(image)?;
    elf.check_links()?;
    let exports = elf.exports()?;
    let variables = exports.iter().filter(|symbol| symbol.is_variable());
    Ok(Metadata {
        globals: variables.map(|symbol| elf.global(symbol)).collect(),
        ..Metadata::default()
    })
}
