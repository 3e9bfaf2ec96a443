//! Small kernels, assembled by `llvm-mc-22`, whose results are worked out by hand.

use rig_gfx942::{Dispatch, Fault, Launch, Platform, Processor, Progress, Region};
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

struct Memory(Vec<Cell<u32>>);

// SAFETY: the cells live as long as the value, and may be written through a shared reference.
unsafe impl Platform for Memory {
    fn region(&self, address: u64) -> Option<Region> {
        let (size, bytes) = (4 * self.0.len() as u64, self.0.as_ptr() as *mut u8);
        let region = Region {
            start: DESCRIPTOR,
            size,
            bytes,
            writable: true,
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

fn assemble(source: &str) -> Vec<u32> {
    let mut assembler = Command::new("sh");
    assembler.args(["-c", "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj | llvm-objcopy-22 -O binary -j .text - -"]);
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
fn run(items: u32, group: u32, body: &str) -> Result<Vec<u32>, Fault> {
    let mut words: Vec<u32> = vec![0; 2048];
    // The entry; two user registers and the group's ID; the arguments' address in those two.
    (words[4], words[13], words[14]) = (CODE as u32, 2 << 1 | 1 << 7, 1 << 3);
    let code = assemble(&format!(
        "{PROLOGUE}\n{}\n{EPILOGUE}\n",
        body.replace(';', "\n")
    ));
    words[CODE / 4..][..code.len()].copy_from_slice(&code);
    let memory = Memory(words.into_iter().map(Cell::new).collect());
    let launch = Launch {
        descriptor: DESCRIPTOR,
        arguments: DESCRIPTOR + OUTPUT as u64,
        grid: [items, 1, 1],
        group: [group, 1, 1],
        lds_size: 512,
        scratch_size: 16,
        ..Launch::default()
    };
    let mut dispatch = Dispatch::new(launch, &memory)?;
    let progress = dispatch.run(&mut Processor::new().unwrap(), &memory, 1_000_000)?;
    assert_eq!(progress, Progress::Finished);
    Ok(memory.0[OUTPUT / 4..][..items as usize]
        .iter()
        .map(Cell::get)
        .collect())
}

#[test]
fn arithmetic_gives_known_values() {
    let cases: [(&str, u32); 14] = [
        (
            "s_add_u32 s4, -1, 2; s_addc_u32 s4, 5, 0; v_mov_b32 v2, s4",
            6,
        ),
        (
            "s_movk_i32 s4, 0xfffe; s_mulk_i32 s4, 0x15; v_mov_b32 v2, s4",
            -42i32 as u32,
        ),
        (
            "s_mov_b32 s4, 0xf80; s_bfe_i32 s4, s4, 0x80004; v_mov_b32 v2, s4",
            -8i32 as u32,
        ),
        (
            "s_mov_b32 s4, -1; s_cmpk_lt_u32 s4, 0xffff; s_cselect_b32 s4, 1, 2; v_mov_b32 v2, s4",
            2,
        ),
        (
            "v_sub_co_u32 v2, vcc, 0, 1; v_subb_co_u32 v2, vcc, 9, 2, vcc",
            6,
        ),
        (
            "v_mad_u64_u32 v[4:5], s[4:5], -1, -1, 0; v_mov_b32 v2, v5",
            0xffff_fffe,
        ),
        ("v_sub_u32 v2, 1, 2 clamp", 0),
        (
            "v_mov_b32 v3, 0x80ff; v_add_u32_sdwa v2, sext(v3), v3 src0_sel:BYTE_1 src1_sel:BYTE_0",
            127,
        ),
        (
            "v_mov_b32 v3, 0x44332211; s_mov_b32 s4, 0x0c0d0003; v_perm_b32 v2, 0, v3, s4",
            0x00ff_1144,
        ),
        (
            "v_mov_b32 v3, -4.0; v_fma_f32 v2, -|v3|, 0.5, 1.0",
            (-1f32).to_bits(),
        ),
        (
            "v_cvt_f64_i32 v[4:5], 7; v_fmac_f64 v[4:5], 0x40080000, v[4:5]; v_cvt_u32_f64 v2, v[4:5]",
            28,
        ),
        (
            "v_mov_b32 v4, 1.0; v_mov_b32 v5, 4.0; v_pk_add_f32 v[2:3], v[4:5], v[4:5] op_sel:[1,0] neg_lo:[0,1]",
            3f32.to_bits(),
        ),
        (
            "v_mov_b32 v3, 0x7fc00000; v_cmp_nlt_f32 vcc, 1.0, v3; v_cndmask_b32 v2, 3, 4, vcc",
            4,
        ),
        (
            "v_mov_b32 v5, 8; s_set_gpr_idx_on 2, gpr_idx(SRC0); v_mov_b32 v2, v3; s_set_gpr_idx_off",
            8,
        ),
    ];
    for (body, expected) in cases {
        assert_eq!(run(1, 1, body), Ok(vec![expected]), "{body}");
    }
}

#[test]
fn inactive_lanes_keep_their_values() {
    let body = "v_mov_b32 v2, 9; v_cmp_lt_u32 vcc, 1, v0; s_and_saveexec_b64 s[4:5], vcc
        v_mbcnt_lo_u32_b32 v2, exec_lo, 0; s_mov_b64 exec, s[4:5]";
    assert_eq!(run(5, 5, body), Ok(vec![9, 9, 0, 1, 2]));
}

#[test]
fn a_barrier_orders_lds_across_waves() {
    let body = "ds_write_b32 v1, v0; s_barrier; v_sub_u32 v3, 508, v1; ds_read_b32 v2, v3";
    assert_eq!(run(128, 128, body), Ok((0..128).rev().collect()));
    assert_ne!(
        run(128, 128, &body.replace("s_barrier", "")),
        run(128, 128, body)
    );
}

#[test]
fn atomics_count_every_item_of_a_partial_grid() {
    let body = "v_mov_b32 v3, 0; v_add_u32 v4, s2, 1; global_atomic_add v3, v4, s[0:1]; s_endpgm";
    assert_eq!(run(250, 100, body).unwrap()[0], 100 + 2 * 100 + 3 * 50);
}

#[test]
fn one_lane_wins_a_compare_and_swap() {
    let global = "v_mov_b32 v3, 0; v_add_u32 v4, 7, v0; v_mov_b32 v5, 0; global_atomic_cmpswap v2, v3, v[4:5], s[0:1] sc0";
    let lds = "v_mov_b32 v3, 0; v_add_u32 v4, 7, v0; ds_write_b32 v3, v3; ds_cmpst_rtn_b32 v2, v3, v3, v4";
    for body in [global, lds] {
        assert_eq!(run(3, 3, body), Ok(vec![0, 7, 7]), "{body}");
    }
}

#[test]
fn a_callee_reads_each_lanes_scratch_through_a_flat_address() {
    let body = "scratch_store_dword off, v1, off offset:12
        s_getpc_b64 s[4:5]; here: s_add_u32 s4, s4, callee - here; s_swappc_b64 s[30:31], s[4:5]
        s_branch end
        callee: s_mov_b64 s[6:7], src_private_base; v_mov_b64 v[4:5], s[6:7]
        flat_load_dword v2, v[4:5] offset:12; s_setpc_b64 s[30:31]
        end:";
    assert_eq!(run(3, 3, body), Ok(vec![0, 4, 8]));
}

#[test]
fn faults_say_what_went_wrong() {
    let past = |segment, offset, size| Fault::OutOfBounds {
        segment,
        offset,
        size,
    };
    let cases: [(&str, Fault); 6] = [
        (
            "v_mov_b64 v[4:5], 8; flat_load_dword v2, v[4:5]",
            Fault::Unmapped(8),
        ),
        ("ds_read_b64 v[2:3], v1 offset:508", past("LDS", 508, 512)),
        (
            "scratch_load_dword v2, v1, off offset:16",
            past("scratch", 16, 16),
        ),
        ("s_trap 2", Fault::Trap),
        (
            ".long 0xffffffff",
            Fault::Illegal(DESCRIPTOR + CODE as u64 + 4),
        ),
        (
            "v_sad_u8 v2, v0, v0, v0",
            Fault::Unsupported("v_sad_u8 v2, v0, v0, v0".into()),
        ),
    ];
    for (body, fault) in cases {
        assert_eq!(run(1, 1, body), Err(fault), "{body}");
    }
}
