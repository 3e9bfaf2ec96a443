//! AMDGPU code objects.

use super::elf::{self, Elf};
use crate::error::{Error, Result, bail, ensure, printable};
use crate::image::{Code, Identity};
use crate::target::amd::{self, Isa};
use crate::{HiddenParam, KernelInfo, Metadata, Param, ParamKind, Version};
use serde::Deserialize;

const OS_ABI_HSA: u8 = 64;
const METADATA_NOTE: u32 = 32;
const DESCRIPTOR_BYTES: usize = 64;

#[derive(Deserialize)]
struct Note<'a> {
    #[serde(rename = "amdhsa.target", default)]
    target: &'a str,
    #[serde(rename = "amdhsa.kernels", default, borrow)]
    kernels: Vec<Kernel<'a>>,
}

#[derive(Deserialize)]
struct Kernel<'a> {
    #[serde(rename = ".name")]
    name: &'a str,
    #[serde(rename = ".symbol")]
    symbol: &'a str,
    #[serde(rename = ".args", default, borrow)]
    args: Vec<Argument<'a>>,
    #[serde(rename = ".kernarg_segment_size")]
    argument_bytes: u32,
    #[serde(rename = ".group_segment_fixed_size", default)]
    shared_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size", default)]
    private_bytes: u32,
    #[serde(rename = ".uses_dynamic_stack", default)]
    has_dynamic_stack: bool,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_group_items: Option<u32>,
    #[serde(rename = ".reqd_workgroup_size")]
    required_group_size: Option<[u32; 3]>,
}

#[derive(Deserialize)]
struct Argument<'a> {
    #[serde(rename = ".offset")]
    offset: u32,
    #[serde(rename = ".size")]
    size: u32,
    #[serde(rename = ".value_kind")]
    kind: &'a str,
}

fn code_object_version(elf: &Elf) -> Result<u8> {
    ensure!(
        elf.machine == elf::EM_AMDGPU,
        "expected ELF machine 224, found {}",
        elf.machine
    );
    ensure!(
        elf.os_abi == OS_ABI_HSA,
        "the code object has OS ABI {}, expected 64 (HSA); build it for amdgcn-amd-amdhsa",
        elf.os_abi
    );
    Ok(elf.abi_version.saturating_add(2))
}

/// A linked object has one note for each part that was compiled apart.
fn notes<'a>(elf: &Elf<'a>) -> Result<Vec<Note<'a>>> {
    let notes = elf
        .notes()
        .filter(|note| note.owner == b"AMDGPU" && note.kind == METADATA_NOTE);
    let decode = |note: elf::Note<'a>| {
        super::message_pack(note.bytes).map_err(|error| {
            Error::new(format!(
                "the metadata note is damaged: {}",
                printable(error.to_string())
            ))
        })
    };
    notes.map(decode).collect()
}

pub(crate) fn identify(elf: &Elf) -> Result<Identity> {
    let version = code_object_version(elf)?;
    let machine = elf.flags as u8;
    let processor: String = match amd::processor_name(machine) {
        Some(name) => name.into(),
        // A processor that is newer than the table still names itself in the metadata.
        None => match notes(elf)?
            .first()
            .and_then(|note| Isa::parse(note.target).ok())
        {
            Some(isa) => isa.processor,
            None => format!("unknown-{machine:#04x}"),
        },
    };
    let setting = |shift: u32| match elf.flags >> shift & 3 {
        2 if version >= 4 => Some(false),
        3 if version >= 4 => Some(true),
        _ => None,
    };
    let isa = Isa::new(processor, setting(10), setting(8));
    let target = isa.to_string();
    let code = Code::Amdgpu {
        isa,
        version,
        is_linked: elf.file_type != elf::ET_REL,
    };
    Ok(Identity::new(
        code,
        target,
        Some(Version::new(version.into(), None)),
    ))
}

pub(crate) fn metadata(image: &[u8]) -> Result<Metadata> {
    let elf = Elf::read(image)?;
    let version = code_object_version(&elf)?;
    ensure!(
        version >= 3,
        "code object version {version} has no readable metadata; rebuild it with -mcode-object-version=5"
    );
    elf.check_links()?;
    let notes = notes(&elf)?;
    ensure!(!notes.is_empty(), "the code object has no metadata note");
    let symbols = elf.definitions()?;
    let mut metadata = Metadata {
        code_object_version: Some(version),
        ..Metadata::default()
    };
    for kernel in notes.iter().flat_map(|note| &note.kernels) {
        let found = symbols.binary_search_by(|symbol| symbol.name.cmp(kernel.symbol.as_bytes()));
        let descriptor = found.ok().and_then(|index| elf.range_of(&symbols[index]));
        if descriptor.is_none_or(|range| range.len() != DESCRIPTOR_BYTES) {
            bail!(
                "kernel `{}` has no descriptor `{}`",
                printable(kernel.name),
                printable(kernel.symbol)
            );
        }
        metadata.kernels.push(kernel_info(kernel)?);
    }
    let variables = symbols.iter().filter(|symbol| {
        symbol.is_variable() && !symbol.is_local() && !symbol.name.ends_with(b".kd")
    });
    metadata.globals = variables.map(|symbol| elf.global(symbol)).collect();
    Ok(metadata)
}

fn kernel_info(kernel: &Kernel) -> Result<KernelInfo> {
    let mut info = KernelInfo {
        // Runtimes find a kernel by its symbol, from which `.name` may differ.
        name: kernel
            .symbol
            .strip_suffix(".kd")
            .unwrap_or(kernel.name)
            .into(),
        static_shared_bytes: kernel.shared_bytes,
        private_bytes: kernel.private_bytes,
        has_dynamic_stack: kernel.has_dynamic_stack,
        max_group_items: kernel.max_group_items,
        required_group_size: kernel.required_group_size.filter(|size| !size.contains(&0)),
        ..KernelInfo::default()
    };
    for &Argument { offset, size, kind } in &kernel.args {
        ensure!(
            offset
                .checked_add(size)
                .is_some_and(|end| end <= kernel.argument_bytes),
            "kernel `{}` has an argument of {size} bytes at offset {offset}, outside its block of {}",
            printable(kernel.name),
            kernel.argument_bytes
        );
        if kind.starts_with("hidden_") {
            info.hidden_params.push(HiddenParam {
                kind: kind.into(),
                offset,
                size,
            });
            continue;
        }
        let kind = match kind {
            "global_buffer" => ParamKind::Pointer,
            "dynamic_shared_pointer" => ParamKind::SharedPointer,
            "by_value" => ParamKind::Value,
            _ if size == 8 => ParamKind::PointerOrValue,
            _ => ParamKind::Value,
        };
        info.params.push(Param::new(offset, size, kind));
    }
    Ok(info)
}
