//! What is particular to gfx1100.

use crate::{Bench, Exchange, GFX942};
use rig_amd_isa::{Chip, Distance, Fault};

const WAVE32: Bench = Bench {
    processor: "gfx1100",
    lanes: 32,
    chip: Chip::Gfx1100,
    ..GFX942
};
const WAVE64: Bench = Bench {
    lanes: 64,
    ..WAVE32
};

#[rustfmt::skip]
const VALUES: &[(&str, u32)] = &[
    // In all of these, `v2` starts as all ones, and `v3` as the halves 1 and, above it, 2.
    ("v_sub_co_u32 v2, vcc_lo, 0, 1; v_subrev_co_ci_u32 v2, null, 2, 9, vcc_lo", 6),
    ("v_sub_nc_u32 v2, 1, 2 clamp", 0),
    ("s_mov_b32 s5, 7; v_cmp_eq_u32 s4, 0, v0; v_mov_b32 v2, s5", 7),
    ("s_mov_b32 vcc_hi, 1; v_cmp_ne_u32 vcc_lo, 0, v0; s_cbranch_vccnz end; v_mov_b32 v2, 5; end:", 5),
    ("s_and_not1_b32 s4, 15, 5; s_clz_i32_u32 s4, s4; v_mov_b32 v2, s4", 28),
    ("v_cls_i32 v2, -16", 28),
    ("v_xor3_b32 v2, 1, 3, 6", 4),
    ("v_maxmin_i32 v2, -3, 5, 4", 4),
    ("v_minmax_u32 v2, -3, 5, 4", 5),
    ("v_maxmin_f32 v2, 1.0, 4.0, 2.0", 0x4000_0000),
    ("v_dot4_i32_iu8 v2, 0xff, 0xff, 1 neg_lo:[1,0,0]", -254_i32 as u32),
    ("v_add_f16 v2.h, v3.h, v3.l", 0x4200_ffff),
    ("v_fma_f16 v2.l, -v3.h, v3.h, 0.5", 0xffff_c300),
    ("v_mov_b32 v2, v3; v_fmac_f16_e64 v2.h, v3.h, v3.h", 0x4600_3c00),
    ("v_mad_u16 v2.h, 2, 3, v3.l", 0x3c06_ffff),
    ("v_cmp_gt_f16 s4, v3.h, v3.l; v_cndmask_b16 v2.l, 3, v3.h, s4", 0xffff_4000),
    ("v_swap_b16 v2.l, v3.h", 0xffff_4000),
    ("v_mov_b32 v5, 8; s_mov_b32 m0, 2; v_movrels_b32 v2, v3", 8),
    ("s_mov_b32 m0, 2; v_movreld_b32 v0, v3", 0x4000_3c00),
    ("v_dual_mov_b32 v3, v2 :: v_dual_mov_b32 v2, v3; v_sub_nc_u32 v2, v2, v3", 0x4000_3c01),
    ("v_mov_b32 v2, 1.0; v_mov_b32 v4, 4.0; v_dual_fmac_f32 v2, 0.5, v4 :: v_dual_mov_b32 v3, v2; v_add_f32 v2, v2, v3", 0x4080_0000),
    ("s_mov_b32 vcc_lo, 1; v_dual_mov_b32 v5, 0 :: v_dual_cndmask_b32 v2, 9, v3", 0x4000_3c00),
    ("global_store_d16_hi_b16 v1, v3, s[0:1]; global_load_d16_hi_b16 v2, v1, s[0:1]", 0x4000_ffff),
    ("scratch_store_b8 v1, v2, off; v_mov_b32 v2, 0; scratch_load_d16_i8 v2, v1, off", 0xffff),
    ("ds_store_2addr_stride64_b32 v1, v2, v3 offset1:1; ds_load_u16_d16 v2, v1 offset:258", 0xffff_4000),
    ("ds_store_b32 v1, v2; ds_cmpstore_b32 v1, v3, v2; ds_load_b32 v2, v1", 0x4000_3c00),
];

#[test]
fn instructions_give_known_values() {
    for (body, expected) in VALUES {
        let source = format!("v_mov_b32 v2, -1; v_mov_b32 v3, 0x40003c00; {body}");
        assert_eq!(WAVE32.run(1, 1, &source), Ok(vec![*expected]), "{body}");
    }
}

/// These give the same in two waves of 32 lanes as in one of 64.
#[rustfmt::skip]
const EXCHANGES: &[Exchange] = &[
    ("v_mov_b32_dpp v2, v0 row_xmask:5", |lane| lane ^ 5),
    ("v_add_nc_u32_e64_dpp v2, v0, v0 row_share:3", |lane| lane + (lane & 48) + 3),
    ("v_mov_b32_dpp v2, v0 dpp8:[7,6,5,4,3,2,1,0]", |lane| lane ^ 7),
    ("s_mov_b32 s4, 0x89abcdef; v_permlane16_b32 v2, v0, s4, 0x01234567", |lane| lane ^ 15),
    ("s_mov_b32 s4, 0x76543210; v_permlanex16_b32 v2, v0, s4, 0xfedcba98", |lane| lane ^ 16),
    ("ds_bpermute_b32 v2, v1, v0 offset:4", |lane| lane & 32 | (lane + 1) & 31),
    ("ds_permute_b32 v2, v1, v0 offset:4", |lane| lane & 32 | (lane + 31) & 31),
];

#[test]
fn lanes_exchange_known_values() {
    for (body, expected) in EXCHANGES {
        for bench in [WAVE32, WAVE64] {
            let found = bench.run(64, 64, body);
            assert_eq!(found, Ok((0..64).map(expected).collect()), "{body}");
        }
    }
}

#[test]
fn the_descriptor_chooses_the_size_of_a_wave() {
    let bodies: [Exchange; 3] = [
        (
            "v_mbcnt_lo_u32_b32 v2, -1, 0; v_mbcnt_hi_u32_b32 v2, -1, v2",
            |lanes| 33 % lanes,
        ),
        ("v_readlane_b32 s4, v0, 3; v_mov_b32 v2, s4", |lanes| {
            33 / lanes * lanes + 3
        }),
        ("v_mov_b32 v2, 99; v_permlane64_b32 v2, v0", |lanes| {
            if lanes == 64 { 1 } else { 99 }
        }),
    ];
    for (body, in_item_33) in bodies {
        for bench in [WAVE32, WAVE64] {
            let found = bench.run(64, 64, body).unwrap()[33];
            assert_eq!(found, in_item_33(bench.lanes), "{body}");
        }
    }
}

#[test]
fn an_inactive_lane_is_read_only_on_request() {
    for (body, expected) in [
        ("v_mov_b32_dpp v2, v0 row_xmask:1", 99),
        ("v_mov_b32_dpp v2, v0 row_xmask:1 bound_ctrl:1", 0),
        ("v_mov_b32_dpp v2, v0 row_xmask:1 fi:1", 1),
        ("v_mov_b32_dpp v2, v0 dpp8:[1,1,1,1,1,1,1,1]", 0),
        ("v_permlane16_b32 v2, v0, 1, 0", 99),
        ("v_permlane16_b32 v2, v0, 1, 0 op_sel:[0,1]", 0),
        ("v_permlane16_b32 v2, v0, 1, 0 op_sel:[1,0]", 1),
    ] {
        let source = format!("v_mov_b32 v2, 99; v_cmpx_eq_u32 0, v0; {body}; s_mov_b32 exec_lo, 3");
        assert_eq!(WAVE32.run(2, 2, &source), Ok(vec![expected, 99]), "{body}");
    }
}

#[test]
fn atomics_are_lost_where_they_cannot_reach() {
    // Each finds 12 in memory. The result is what it returns plus 100 times what it leaves.
    let run = |bench: Bench, atomic: &str, distance: Distance| {
        let body = format!(
            "v_mov_b32 v2, 12; global_store_dword v1, v2, s[0:1]; v_mov_b32 v4, 5; v_mov_b32 v5, 12
            global_atomic_{atomic}; global_load_dword v3, v1, s[0:1]
            s_mov_b32 s4, 100; v_mad_u32_u24 v2, v3, s4, v2"
        );
        Bench { distance, ..bench }.run(1, 1, &body).unwrap()[0]
    };
    use Distance::{Cache, Fabric, Host, OutOfReach};
    for (atomic, result, works_at, lost_at) in [
        ("add_u32 v2, v1, v4", 1712, Host, OutOfReach),
        ("swap_b32 v2, v1, v4", 512, Host, OutOfReach),
        ("cmpswap_b32 v2, v1, v[4:5]", 512, Host, OutOfReach),
        ("sub_u32 v2, v1, v4", 712, Fabric, Host),
        ("or_b32 v2, v1, v4", 1312, Fabric, Host),
        ("min_i32 v2, v1, v4", 512, Fabric, Host),
        ("add_f32 v2, v1, v4", 1712, Cache, Fabric),
        ("min_f32 v2, v1, v4", 512, Cache, Fabric),
    ] {
        let atomic = format!("{atomic}, s[0:1] glc");
        let found = [works_at, lost_at].map(|distance| run(WAVE32, &atomic, distance));
        assert_eq!(found, [result, 1200], "{atomic}");
    }
    assert_eq!(run(GFX942, "or v2, v1, v4, s[0:1] sc0", Host), 1312);
}

#[test]
fn bytes_that_are_no_instruction_of_the_processor_are_a_fault() {
    let load = "s_load_dword s4, s[0:1], 0";
    let dual = "v_dual_mov_b32 v3, v2 :: v_dual_mov_b32 v2, v3";
    let dual_as_words = ".long 0xca100102, 0x03020103";
    assert!(WAVE32.run(1, 1, dual_as_words).is_ok(), "this is {dual}");
    for (bench, body) in [
        (
            Bench {
                processor: "gfx90a",
                ..WAVE64
            },
            load,
        ),
        (
            Bench {
                chip: Chip::Gfx942,
                ..WAVE32
            },
            load,
        ),
        (WAVE64, dual_as_words),
        (WAVE32, ".long 0"),
        (WAVE32, "s_code_end"),
    ] {
        let found = bench.run(1, 1, body);
        assert!(matches!(found, Err(Fault::Illegal(_))), "{body}: {found:?}");
    }
}
