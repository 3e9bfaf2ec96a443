//! LLVM bitcode, read as far as its target triple and the processor that its functions name.

use crate::bytes::Bytes;
use crate::error::{Result, bail, ensure, printable};
use crate::image::{Code, Identity};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = &[0xde, 0xc0, 0x17, 0x0b];

const ENTER_BLOCK: u64 = 1;
const PLAIN_RECORD: u64 = 3;
const MODULE_BLOCK: u64 = 8;
const ATTRIBUTE_GROUP_BLOCK: u64 = 10;
const STRING_TABLE_BLOCK: u64 = 23;
const TRIPLE_RECORD: u64 = 2;

pub(crate) fn is_bitcode(image: &[u8]) -> bool {
    image.starts_with(MAGIC) || image.starts_with(WRAPPER_MAGIC)
}

struct Bits<'a> {
    bytes: &'a [u8],
    position: u64,
}

struct BitstreamBlock<'a> {
    id: u64,
    code_width: u64,
    bytes: &'a [u8],
}

impl<'a> BitstreamBlock<'a> {
    fn bits(&self) -> Bits<'a> {
        Bits {
            bytes: self.bytes,
            position: 0,
        }
    }
}

impl<'a> Bits<'a> {
    fn fixed(&mut self, width: u64) -> Result<u64> {
        let mut value = 0;
        for bit in 0..width {
            let byte = self.bytes.part(self.position / 8, 1, "a bitcode record")?[0];
            value |= u64::from(byte >> (self.position % 8) & 1) << bit;
            self.position += 1;
        }
        Ok(value)
    }

    fn variable(&mut self, width: u64) -> Result<u64> {
        let more = 1 << (width - 1);
        let mut value = 0;
        for shift in (0..64).step_by(width as usize - 1) {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
        }
        bail!(
            "a bitcode number at offset {:#x} has no end",
            self.position / 8
        )
    }

    /// Reads the plain record whose opening code was just read: its code, and each operand's low byte.
    fn record(&mut self) -> Result<(u64, Vec<u8>)> {
        let (code, count) = (self.variable(6)?, self.variable(6)?);
        let operands = (0..count).map(|_| Ok(self.variable(6)? as u8));
        Ok((code, operands.collect::<Result<_>>()?))
    }

    /// Passes over the block whose opening code was just read.
    fn block(&mut self) -> Result<BitstreamBlock<'a>> {
        let (id, code_width) = (self.variable(8)?, self.variable(4)?);
        ensure!(
            (1..=32).contains(&code_width),
            "bitcode block {id} has codes of {code_width} bits"
        );
        self.position = self.position.next_multiple_of(32);
        let size = 4 * self.fixed(32)?;
        let bytes = self
            .bytes
            .part(self.position / 8, size, format_args!("bitcode block {id}"))?;
        self.position += 8 * size;
        Ok(BitstreamBlock {
            id,
            code_width,
            bytes,
        })
    }
}

/// The outermost block called `id`, after checking that all of them are whole.
fn top_block(mut image: &[u8], id: u64) -> Result<Option<BitstreamBlock<'_>>> {
    if image.starts_with(WRAPPER_MAGIC) {
        image = image.part(
            image.u32_at(8)?.into(),
            image.u32_at(12)?.into(),
            "the wrapped bitcode",
        )?;
    }
    ensure!(
        image.starts_with(MAGIC),
        "expected LLVM bitcode, which starts with 42 43 c0 de"
    );
    let mut bits = Bits {
        bytes: image,
        position: 32,
    };
    let mut found = None;
    while bits.position / 8 < image.len() as u64 && bits.fixed(2)? == ENTER_BLOCK {
        let block = bits.block()?;
        if block.id == id {
            found.get_or_insert(block);
        }
    }
    Ok(found)
}

/// The module's triple.
pub(crate) fn triple(image: &[u8]) -> Result<String> {
    Ok(triple_and_processor(image)?.0)
}

/// LLVM writes the functions' attributes and then the triple before any record that needs an abbreviation.
fn triple_and_processor(image: &[u8]) -> Result<(String, Option<String>)> {
    let Some(module) = top_block(image, MODULE_BLOCK)? else {
        bail!("the bitcode has no module; the file is cut off or damaged");
    };
    let (mut bits, mut processor) = (module.bits(), None);
    loop {
        match bits.fixed(module.code_width)? {
            ENTER_BLOCK => {
                let block = bits.block()?;
                if block.id == ATTRIBUTE_GROUP_BLOCK {
                    processor = first_processor(&block);
                }
            }
            PLAIN_RECORD => {
                if let (TRIPLE_RECORD, text) = bits.record()? {
                    return Ok((printable(text), processor));
                }
            }
            _ => return Ok((String::new(), processor)),
        }
    }
}

/// The first value of the attribute `target-cpu`. A zero ends both an attribute's name and its value.
fn first_processor(groups: &BitstreamBlock<'_>) -> Option<String> {
    const NAME: &[u8] = b"target-cpu\0";
    let mut bits = groups.bits();
    while bits.fixed(groups.code_width).ok()? == PLAIN_RECORD {
        let (_, text) = bits.record().ok()?;
        if let Some(start) = memchr::memmem::find(&text, NAME) {
            let mut values = text[start + NAME.len()..].split(|&byte| byte == 0);
            return values.next().map(printable);
        }
    }
    None
}

/// Whether this is a host's module that carries device code in one of its constants.
pub(crate) fn embeds_device_code(image: &[u8]) -> bool {
    let Ok(Some(names)) = top_block(image, STRING_TABLE_BLOCK) else {
        return false;
    };
    let holders: [&[u8]; 3] = [
        b"llvm.embedded.object",
        b"__cuda_fatbin_wrapper",
        b"__hip_fatbin_wrapper",
    ];
    holders
        .iter()
        .any(|name| memchr::memmem::find(names.bytes, name).is_some())
}

pub(crate) fn identify(image: &[u8]) -> Result<Identity> {
    let (triple, processor) = triple_and_processor(image)?;
    let architecture = match triple.split_once('-').unwrap_or((&triple, "")) {
        ("spirv64", "amd-amdhsa") => "amdgcnspirv",
        (architecture, _) => architecture,
    };
    Ok(Identity::new(
        Code::Bitcode {
            architecture: architecture.into(),
            processor,
        },
        architecture,
        None,
    ))
}
