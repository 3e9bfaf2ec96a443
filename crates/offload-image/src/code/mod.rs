//! The code inside containers, with one module that reads each [`Format`](crate::Format).

pub(crate) mod amdgpu;
pub(crate) mod bitcode;
pub(crate) mod cubin;
pub(crate) mod elf;
pub(crate) mod host;
pub(crate) mod ptx;
mod shared_blocks;
pub(crate) mod spirv;
pub(crate) mod zebin;

use crate::error::{Result, bail, ensure};
use crate::image::{Code, Identity};
use crate::target::cpu_name;
use crate::{Format, Metadata, Param, ParamKind};
use elf::Elf;

const LTO_IR_MAGIC: &[u8] = &[0xed, 0x43, 0x4e, 0x7f];

/// The format of a bare image, by its first bytes. A container has none.
///
/// Every shared object for a CPU counts as [`Format::Host`] here, whether or not it has kernels.
pub fn sniff(image: &[u8]) -> Option<Format> {
    match elf::machine(image) {
        Some(elf::EM_CUDA) => Some(Format::Cubin),
        Some(elf::EM_AMDGPU) => Some(Format::Amdgpu),
        Some(machine) => {
            let file_type = u16::from_le_bytes([image[16], image[17]]);
            match machine {
                elf::EM_INTELGT => zebin::is_native(file_type).then_some(Format::Zebin),
                _ => (file_type == elf::ET_DYN && cpu_name(machine).is_some())
                    .then_some(Format::Host),
            }
        }
        None if image.starts_with(spirv::MAGIC) => Some(Format::Spirv),
        None if bitcode::is_bitcode(image) => Some(Format::Bitcode),
        None if image.starts_with(LTO_IR_MAGIC) => Some(Format::LtoIr),
        None => ptx::is_ptx(image).then_some(Format::Ptx),
    }
}

/// What a bare image says about the devices it is for.
pub(crate) fn identify(format: Format, image: &[u8]) -> Result<Identity> {
    match format {
        Format::Cubin => cubin::identify(&Elf::read(image)?),
        Format::Ptx => ptx::identify(image),
        Format::Amdgpu => amdgpu::identify(&Elf::read(image)?),
        Format::Spirv => spirv::identify(image),
        Format::Zebin => zebin::identify(&Elf::read(image)?),
        Format::Bitcode => bitcode::identify(image),
        Format::LtoIr => Ok(Identity::new(Code::LtoIr, "", None)),
        Format::Host => {
            let machine = Elf::read(image)?.machine;
            match cpu_name(machine) {
                Some(name) => Ok(Identity::new(Code::Host, name, None)),
                None => bail!("ELF machine {machine} is no CPU or GPU that is known here"),
            }
        }
    }
}

/// The sorted symbols that a bare PTX or SPIR-V image needs, and that its driver does not supply.
/// Other formats give none.
///
/// # Errors
/// The image is damaged.
pub fn unresolved(image: &[u8]) -> Result<Vec<String>> {
    match sniff(image) {
        Some(Format::Ptx) => {
            ptx::unresolved(&image[ptx::bare_range(image)]).map_err(crate::Error::new)
        }
        Some(Format::Spirv) => spirv::imports(image),
        _ => Ok(Vec::new()),
    }
}

impl Metadata {
    /// Reads the kernels and variables of a bare image, and checks that all of it lies in bounds.
    ///
    /// Bitcode and LTO IR have neither until they are compiled.
    pub fn read(format: Format, image: &[u8]) -> Result<Self> {
        if let Some(found) = sniff(image) {
            ensure!(
                found == format,
                "expected an image of format {format}, found {found}"
            );
        }
        let metadata = match format {
            Format::Cubin => cubin::metadata(image),
            Format::Ptx => ptx::metadata(image),
            Format::Amdgpu => amdgpu::metadata(image),
            Format::Spirv => spirv::metadata(image),
            Format::Zebin => zebin::metadata(image),
            Format::Bitcode => bitcode::identify(image).map(|_| Self::default()),
            Format::LtoIr => Ok(Self::default()),
            Format::Host => host::metadata(image),
        };
        let mut metadata =
            metadata.map_err(|error| error.within(format_args!("{format} image")))?;
        crate::environment::attach(&mut metadata, image);
        shared_blocks::attach(&mut metadata);
        Ok(metadata)
    }
}

/// Adds a parameter where C would place it.
fn push_param(
    params: &mut Vec<Param>,
    size: u64,
    align: u64,
    kind: ParamKind,
) -> Result<&mut Param> {
    let place = || Param::after(params, size.try_into().ok()?, align.try_into().ok()?, kind);
    let Some(param) = place() else {
        bail!(
            "parameter {} has size {size} and alignment {align}, which no argument block can hold",
            params.len()
        );
    };
    Ok(params.push_mut(param))
}

/// Decodes MessagePack, in which AMD's tools write their metadata.
pub(crate) fn message_pack<'a, T: serde::Deserialize<'a>>(
    bytes: &'a [u8],
) -> Result<T, rmp_serde::decode::Error> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(bytes);
    decoder.set_max_depth(16);
    T::deserialize(&mut decoder)
}
