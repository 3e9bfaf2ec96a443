//! SPIR-V modules. rspirv supplies the grammar, and instructions that it lacks are skipped.

mod framing;
mod module;
mod types;

use crate::Metadata;
use crate::error::Result;
use crate::image::{Code, Identity, SpirvNeeds};
use rspirv::spirv::{AddressingModel, Capability, MemoryModel, Op};

pub(crate) const MAGIC: &[u8] = &[0x03, 0x02, 0x23, 0x07];

pub(crate) fn identify(module: &[u8]) -> Result<Identity> {
    let version = framing::header(module)?.version;
    let mut needs = SpirvNeeds {
        version,
        is_shader: false,
        is_32_bit: false,
        fp64: false,
    };
    for instruction in framing::instructions(module) {
        let instruction = instruction?;
        match instruction.op() {
            Some(Op::Capability) => needs.fp64 |= instruction.word(0) == Capability::Float64 as u32,
            Some(Op::MemoryModel) => {
                needs.is_32_bit = instruction.word(0) == AddressingModel::Physical32 as u32;
                needs.is_shader = instruction.word(1) != MemoryModel::OpenCL as u32;
                break;
            }
            _ => {}
        }
    }
    Ok(Identity::new(Code::Spirv(needs), "", Some(version)))
}

pub(crate) fn metadata(module: &[u8]) -> Result<Metadata> {
    framing::validate(module)?;
    module::Module::read(module)?.metadata()
}

/// The size of the module at the start of `bytes`, where padding or another module may follow it.
pub(crate) fn length(bytes: &[u8]) -> usize {
    let mut end = bytes.len().min(20);
    for instruction in framing::instructions(bytes).map_while(Result::ok) {
        if bytes[end..].starts_with(MAGIC) || bytes[end..].starts_with(crate::source::ZSTD_MAGIC) {
            break;
        }
        end += 4 + instruction.bytes_from(0).len();
    }
    end
}
