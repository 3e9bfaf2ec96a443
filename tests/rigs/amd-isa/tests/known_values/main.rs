//! Small kernels, assembled by `llvm-mc-22`, whose results are worked out by hand.

mod gfx1100;
mod gfx942;

use rig_amd_isa::{Chip, Dispatch, Distance, Fault, Launch, Platform, Processor, Progress, Region};
use std::cell::Cell;
use std::io::Write;
use std::process::{Command, Stdio};

const DESCRIPTOR: u64 = 0x10_0000;
const CODE: usize = 256;
const OUTPUT: usize = 4096;

/// Keeps the work-item's ID in `v0`, and makes `v1` its offset in the output at `s[0:1]`.
const PROLOGUE: &str = "v_lshlrev_b32 v1, 2, v0";
/// Stores `v2`.
const EPILOGUE: &str = "global_store_dword v1, v2, s[0:1]\n s_endpgm";

/// A body, and what it gives each lane.
type Exchange = (&'static str, fn(u32) -> u32);

/// What a kernel is assembled for, and what it runs on.
#[derive(Clone, Copy)]
struct Bench {
    /// The processor that the assembler is told of.
    processor: &'static str,
    lanes: u32,
    chip: Chip,
    distance: Distance,
}

const GFX942: Bench = Bench {
    processor: "gfx942",
    lanes: 64,
    chip: Chip::Gfx942,
    distance: Distance::Cache,
};

struct Memory(Vec<Cell<u32>>, Bench);

// SAFETY: the cells live as long as the value, and may be written through a shared reference.
unsafe impl Platform for Memory {
    fn region(&self, address: u64) -> Option<Region> {
        let (size, bytes) = (4 * self.0.len() as u64, self.0.as_ptr() as *mut u8);
        let region = Region {
            start: DESCRIPTOR,
            size,
            bytes,
            writable: true,
            distance: self.1.distance,
        };
        (DESCRIPTOR..DESCRIPTOR + size)
            .contains(&address)
            .then_some(region)
    }
    fn interrupt(&self, _payload: u32) {}
    fn clock(&self) -> u64 {
        0
    }
}

impl Bench {
    fn assemble(self, source: &str) -> Vec<u32> {
        let mut assembler = Command::new("sh");
        let target = format!(
            "-triple=amdgcn-amd-amdhsa -mcpu={} -mattr=+wavefrontsize{}",
            self.processor, self.lanes
        );
        let script =
            format!("llvm-mc-22 {target} -filetype=obj | llvm-objcopy-22 -O binary -j .text - -");
        assembler.args(["-c", &script]);
        let mut child = assembler
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(source.as_bytes())
            .unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.success(),
            "LLVM 22 must be installed, and accept:\n{source}"
        );
        output
            .stdout
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect()
    }

    /// Runs `items` work-items in groups of `group`, with 512 bytes of LDS and 16 of scratch. The
    /// group's ID is in `s2`.
    fn run(self, items: u32, group: u32, body: &str) -> Result<Vec<u32>, Fault> {
        let mut words: Vec<u32> = vec![0; 2048];
        // The entry; two user registers and the group's ID; the arguments' address in those two.
        (words[4], words[13], words[14]) = (CODE as u32, 2 << 1 | 1 << 7, 1 << 3);
        words[14] |= u32::from(self.lanes == 32) << 10;
        let code = self.assemble(&format!(
            "{PROLOGUE}\n{}\n{EPILOGUE}\n",
            body.replace(';', "\n")
        ));
        words[CODE / 4..][..code.len()].copy_from_slice(&code);
        let memory = Memory(words.into_iter().map(Cell::new).collect(), self);
        let launch = Launch {
            descriptor: DESCRIPTOR,
            arguments: DESCRIPTOR + OUTPUT as u64,
            grid: [items, 1, 1],
            group: [group, 1, 1],
            lds_size: 512,
            scratch_size: 16,
            ..Launch::default()
        };
        let mut dispatch = Dispatch::new(launch, self.chip, &memory)?;
        let progress = dispatch.run(&mut Processor::new(self.chip).unwrap(), &memory, 1_000_000)?;
        assert_eq!(progress, Progress::Finished);
        Ok(memory.0[OUTPUT / 4..][..items as usize]
            .iter()
            .map(Cell::get)
            .collect())
    }
}
