//! Decoding machine code, once, into straight runs of instructions.

use crate::instruction::Instruction;
use crate::{Chip, Fault, Platform, isa, rdna};
use libloading::Library;
use std::collections::btree_map::{BTreeMap, Entry};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::RangeBounds;
use std::ptr::null;
use std::sync::Mutex;

type Create = unsafe extern "C" fn(
    *const c_char,
    *const c_char,
    *const c_char,
    *const c_void,
    c_int,
    *const c_void,
    *const c_void,
) -> *mut c_void;
type Disassemble =
    unsafe extern "C" fn(*mut c_void, *const u8, u64, u64, *mut c_char, usize) -> usize;

struct Disassembler {
    context: *mut c_void,
    disassemble: Disassemble,
}

// SAFETY: LLVM's context belongs to no thread, and is used only through `&mut self`.
unsafe impl Send for Disassembler {}

impl Disassembler {
    fn new(chip: Chip, lanes: usize) -> Result<Self, libloading::Error> {
        // LLVM's registry of targets has no lock of its own.
        static REGISTRY: Mutex<()> = Mutex::new(());
        let _registry = REGISTRY.lock().unwrap();
        // SAFETY: the types are those of `llvm-c/Disassembler.h`, and the library is never unloaded.
        unsafe {
            let llvm: &Library = Box::leak(Box::new(Library::new("libLLVM.so.22.1")?));
            for part in ["TargetInfo", "TargetMC", "Disassembler"] {
                let name = format!("LLVMInitializeAMDGPU{part}");
                llvm.get::<unsafe extern "C" fn()>(name.as_str())?();
            }
            let create = llvm.get::<Create>("LLVMCreateDisasmCPUFeatures")?;
            let (triple, processor) = (c"amdgcn-amd-amdhsa".as_ptr(), chip.c_name().as_ptr());
            let features = match lanes {
                32 => c"+wavefrontsize32",
                _ => c"+wavefrontsize64",
            };
            Ok(Self {
                context: create(
                    triple,
                    processor,
                    features.as_ptr(),
                    null(),
                    0,
                    null(),
                    null(),
                ),
                disassemble: *llvm.get::<Disassemble>("LLVMDisasmInstruction")?,
            })
        }
    }

    /// The text and the length of the instruction at `address`.
    fn text(&mut self, platform: &dyn Platform, address: u64) -> Result<(String, u64), Fault> {
        let (bytes, left) = platform.locate(address, false)?;
        let mut text = [0u8; 256];
        // SAFETY: `left` bytes are readable, and the text's buffer has the length given.
        let length = unsafe {
            (self.disassemble)(
                self.context,
                bytes,
                left,
                address,
                text.as_mut_ptr().cast(),
                text.len(),
            )
        };
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
        match text.to_string_lossy().trim() {
            text if length == 0 || is_illegal(text) => Err(Fault::Illegal(address)),
            text => Ok((text.into(), length as u64)),
        }
    }
}

/// Whether LLVM's `text` stands for bytes that no processor runs. It has names for zeros and for the
/// padding after a program, and marks an operand that cannot exist with a comment.
fn is_illegal(text: &str) -> bool {
    ["v_illegal", "s_code_end"].contains(&text) || text.contains("/*")
}

/// Instructions of which only the last may read or change the program counter, or stop the wave.
pub struct Block {
    pub instructions: Vec<Instruction>,
    /// The address after the last one.
    pub end: u64,
}

/// The instruction cache for waves of one size.
pub struct Code {
    chip: Chip,
    pub lanes: usize,
    disassembler: Disassembler,
    blocks: BTreeMap<u64, Block>,
}

impl Code {
    pub fn new(chip: Chip, lanes: usize) -> Result<Self, libloading::Error> {
        Ok(Self {
            chip,
            lanes,
            disassembler: Disassembler::new(chip, lanes)?,
            blocks: BTreeMap::new(),
        })
    }

    pub fn invalidate(&mut self, addresses: impl RangeBounds<u64>) {
        self.blocks
            .extract_if(addresses, |_, _| true)
            .for_each(drop);
    }

    pub fn block(&mut self, platform: &dyn Platform, start: u64) -> Result<&Block, Fault> {
        let entry = match self.blocks.entry(start) {
            Entry::Occupied(entry) => return Ok(entry.into_mut()),
            Entry::Vacant(entry) => entry,
        };
        let mut block = Block {
            instructions: Vec::new(),
            end: start,
        };
        loop {
            let (text, length) = self.disassembler.text(platform, block.end)?;
            let parts = match self.chip {
                Chip::Gfx942 => vec![text.clone()],
                Chip::Gfx1100 => rdna::rewrite(&text),
            };
            for part in parts {
                let instruction = Instruction::parse(&part);
                let unknown = || Fault::Unsupported(text.as_str().into());
                block.instructions.push(instruction.ok_or_else(unknown)?);
            }
            block.end += length;
            if isa::ends_block(&text) {
                return Ok(entry.insert(block));
            }
        }
    }
}
