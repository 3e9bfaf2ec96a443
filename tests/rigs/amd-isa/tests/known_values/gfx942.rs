//! The instructions of gfx942, and what the two processors share.

use crate::{CODE, DESCRIPTOR, Exchange, GFX942};
use rig_amd_isa::Fault;

fn run(items: u32, group: u32, body: &str) -> Result<Vec<u32>, Fault> {
    GFX942.run(items, group, body)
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

#[rustfmt::skip]
const HALVES_AND_APPROXIMATIONS: &[(&str, u32)] = &[
    // In all of these, `v3` starts as the halves 1 and, above it, 2.
    ("v_mov_b32 v2, -1; v_add_f16 v2, 0.5, v3", 0x3e00),
    ("v_mov_b32 v2, -1; v_fma_f16 v2, v3, -v3, 0.5 op_sel:[1,0,0,0]", 0xffff_be00),
    ("v_mov_b32 v2, -1; v_max3_i16 v2, v3, 0, 1 op_sel:[0,0,0,1]", 0x3c00_ffff),
    ("v_pk_add_f16 v2, v3, 1.0 op_sel_hi:[1,0] neg_hi:[1,0]", 0xbc00_4000),
    ("v_pk_mul_f16 v2, v3, 0.5 op_sel:[1,0] clamp", 0x0000_3c00),
    ("v_pk_sub_u16 v2, v3, v3 op_sel:[1,0] op_sel_hi:[0,1] clamp", 0x0000_0400),
    ("v_pk_lshrrev_b16 v2, 8, v3 op_sel_hi:[0,1]", 0x0040_003c),
    ("v_fma_mix_f32 v2, -v3, 4.0, v3 op_sel:[1,0,0] op_sel_hi:[1,0,1]", 0xc0e0_0000),
    ("v_mov_b32 v2, -1; v_fma_mixhi_f16 v2, 2.0, 2.0, 0", 0x4400_ffff),
    ("v_cvt_f32_f16_sdwa v2, -v3 src0_sel:WORD_1", 0xc000_0000),
    ("v_cvt_f16_f32 v2, 0x477ff000", 0x7c00),
    ("v_mov_b32 v4, 0x477ff000; v_cvt_pkrtz_f16_f32 v2, v4, 1.0", 0x3c00_7bff),
    ("v_pack_b32_f16 v2, v3, -v3 op_sel:[1,0,0]", 0xbc00_4000),
    ("v_mov_b32 v2, 1.0; v_dot2c_f32_f16 v2, v3, v3", 0x40c0_0000),
    ("v_mov_b32 v4, 0x80; v_cmp_class_f16 vcc, 1, v4; v_cndmask_b32 v2, 3, 4, vcc", 4),
    ("ds_write_b32 v1, v3; ds_pk_add_f16 v1, v3; ds_read_b32 v2, v1", 0x4400_4000),
    ("v_add_f32 v2, 1.0, 1.0 clamp", 0x3f80_0000),
    ("v_bfrev_b32 v4, 1; v_min_f32 v2, 0, v4", 0x8000_0000),
    ("v_fract_f32 v2, 0x80000001", 0x3f7f_ffff),
    ("v_sin_f32 v2, 0x3fa00000", 0x3f80_0000),
    ("v_log_f32 v2, 1", 0xff80_0000),
    ("v_exp_f32 v2, 0xc3020000", 0),
    ("v_rcp_f64 v[2:3], 0x40080000", 0x4000_0000),
];

#[test]
fn halves_and_approximations_give_known_values() {
    for (body, expected) in HALVES_AND_APPROXIMATIONS {
        let found = run(1, 1, &format!("v_mov_b32 v3, 0x40003c00; {body}"));
        assert_eq!(found, Ok(vec![*expected]), "{body}");
    }
}

#[rustfmt::skip]
const EXCHANGES: &[Exchange] = &[
    ("v_mov_b32_dpp v2, v0 quad_perm:[1,0,3,2]", |lane| lane ^ 1),
    ("v_mov_b32_dpp v2, v0 row_ror:3 bank_mask:0x7", |lane| if lane % 16 < 12 { lane & 48 | (lane + 13) & 15 } else { 99 }),
    ("v_add_u32_dpp v2, v0, v0 row_shr:2", |lane| if lane % 16 < 2 { 99 } else { 2 * lane - 2 }),
    ("v_add_u32_dpp v2, v0, v0 row_shr:2 bound_ctrl:1", |lane| if lane % 16 < 2 { lane } else { 2 * lane - 2 }),
    ("v_mov_b32_dpp v2, v0 row_bcast:15 row_mask:0xa", |lane| if lane & 16 == 0 { 99 } else { (lane & 48) - 1 }),
    ("ds_swizzle_b32 v2, v0 offset:0x401f", |lane| lane ^ 16),
    ("ds_swizzle_b32 v2, v0 offset:0x0c9e", |lane| (lane & 62 | 4) ^ 3),
    ("ds_permute_b32 v2, v1, v0 offset:4", |lane| (lane + 63) % 64),
    ("ds_bpermute_b32 v2, v1, v0 offset:4", |lane| (lane + 1) % 64),
];

#[test]
fn lanes_exchange_known_values() {
    for (body, expected) in EXCHANGES {
        let found = run(64, 64, &format!("v_mov_b32 v2, 99; {body}"));
        assert_eq!(found, Ok((0..64).map(expected).collect()), "{body}");
    }
}

#[test]
fn groups_can_wait_for_later_ones() {
    for pause in ["s_sleep 1", "s_nop 0"] {
        let body = format!(
            "v_mov_b32 v3, 64; v_mov_b32 v4, 1; global_atomic_add v3, v4, s[0:1]
            spin: {pause}; global_load_dword v2, v3, s[0:1]; v_cmp_ne_u32 vcc, 3, v2; s_cbranch_vccnz spin
            v_lshlrev_b32 v1, 2, s2"
        );
        assert_eq!(run(3, 1, &body), Ok(vec![3; 3]), "{pause}");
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
            "v_lerp_u8 v2, v0, v0, v0",
            Fault::Unsupported("v_lerp_u8 v2, v0, v0, v0".into()),
        ),
    ];
    for (body, fault) in cases {
        assert_eq!(run(1, 1, body), Err(fault), "{body}");
    }
}

#[test]
fn a_load_into_half_a_register_keeps_the_other_half() {
    let start = "v_mov_b32 v3, 0x7fe1; ds_write_b32 v1, v3; global_store_dword v1, v3, s[0:1]
        v_mov_b32 v2, 0x12345678";
    for (load, expected) in [
        ("ds_read_u8_d16 v2, v1", 0x1234_00e1),
        ("ds_read_i8_d16_hi v2, v1", 0xffe1_5678),
        ("ds_read_u16_d16 v2, v1", 0x1234_7fe1),
        ("global_load_sbyte_d16 v2, v1, s[0:1]", 0x1234_ffe1),
        ("global_load_ubyte_d16_hi v2, v1, s[0:1]", 0x00e1_5678),
        ("global_load_short_d16_hi v2, v1, s[0:1]", 0x7fe1_5678),
    ] {
        assert_eq!(
            run(1, 1, &format!("{start}; {load}")),
            Ok(vec![expected]),
            "{load}"
        );
    }
}
