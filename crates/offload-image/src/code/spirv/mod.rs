//! SPIR-V modules. rspirv supplies the grammar, and instructions that it lacks are skipped.

pub mod framing;
mod linking;
mod module;
mod types;

use crate::bytes::Bytes;
use crate::error::Result;
use crate::image::{Code, Identity};
use crate::{Metadata, Version};
use rspirv::spirv::{AddressingModel, Capability, MemoryModel, Op};

pub(crate) use linking::{imports, unresolved};

pub(crate) const MAGIC: &[u8] = &[0x03, 0x02, 0x23, 0x07];

/// What AMD's compiler writes in place of its version.
const AMD_GENERATOR_VERSION: u16 = 0xffff;

/// What a SPIR-V module asks of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SpirvNeeds {
    pub version: Version,
    pub is_shader: bool,
    pub is_32_bit: bool,
    pub fp64: bool,
    pub has_kernels: bool,
    /// It is AMD's dialect (`amdgcnspirv`), which only HIP's own compiler takes.
    pub is_for_amd: bool,
}

impl SpirvNeeds {
    /// Whether it is of the kind that our own compiler reads.
    pub(crate) fn is_portable(self) -> bool {
        !(self.is_shader || self.is_32_bit || self.is_for_amd)
    }
}

pub(crate) fn identify(module: &[u8]) -> Result<Identity> {
    let version = framing::header(module)?.version;
    let mut needs = SpirvNeeds {
        version,
        is_shader: false,
        is_32_bit: false,
        fp64: false,
        has_kernels: false,
        is_for_amd: module.u16_at(8)? == AMD_GENERATOR_VERSION,
    };
    for instruction in framing::instructions(module) {
        let instruction = instruction?;
        match instruction.op() {
            Some(Op::Capability) => needs.fp64 |= instruction.word(0) == Capability::Float64 as u32,
            Some(Op::MemoryModel) => {
                needs.is_32_bit = instruction.word(0) == AddressingModel::Physical32 as u32;
                needs.is_shader = instruction.word(1) != MemoryModel::OpenCL as u32;
            }
            Some(Op::EntryPoint) => needs.has_kernels = true,
            Some(Op::Extension | Op::ExtInstImport) => {}
            // The sections come in a fixed order, and these are the first.
            _ => break,
        }
    }
    Ok(Identity::new(Code::Spirv(needs), "", Some(version)))
}

pub(crate) fn metadata(module: &[u8]) -> Result<Metadata> {
    framing::validate(module)?;
    module::Module::read(module)?.metadata()
}

/// Whether the magic at the start of `bytes` opens a module: a version, and then a capability.
pub(crate) fn is_plausible(bytes: &[u8]) -> bool {
    matches!(bytes.get(4..8), Some([0, _, 1, 0]))
        && matches!(bytes.get(16..24), Some([0, 0, 0, 0, 17, 0, 2, 0]))
}

/// The size of the module at the start of `bytes`, where padding or another image may follow it.
pub(crate) fn length(bytes: &[u8], starts_image: fn(&[u8]) -> bool) -> usize {
    let instructions = framing::instructions(bytes).map_while(Result::ok);
    let last = instructions
        .take_while(|instruction| !starts_image(&bytes[instruction.offset..]))
        .last();
    last.map_or(bytes.len(), |last| {
        last.offset + 4 + last.bytes_from(0).len()
    })
}
