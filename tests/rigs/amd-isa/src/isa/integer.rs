//! Vector arithmetic on integers.

use super::{Handler, Outcome, each_lane, found, ones, packed, signed_field, vector, with_carry};
use crate::context::Context;
use crate::instruction::Instruction;

fn product_u24(a: u32, b: u32) -> u64 {
    u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff)
}

fn product_i24(a: i32, b: i32) -> i64 {
    i64::from(a << 8 >> 8) * i64::from(b << 8 >> 8)
}

fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn permute(source: u64, selectors: u32) -> u32 {
    let bytes = source.to_le_bytes();
    u32::from_le_bytes(
        selectors
            .to_le_bytes()
            .map(|selector| match usize::from(selector) {
                index @ 0..8 => bytes[index],
                sign @ 8..12 => (bytes[2 * (sign - 8) + 1] as i8 >> 7) as u8,
                12 => 0,
                _ => 0xff,
            }),
    )
}

/// The sum of `term` over the four pairs of bytes.
fn over_bytes(a: u32, b: u32, sum: u32, term: impl Fn(u8, u8) -> u32) -> u32 {
    let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
    pairs.fold(sum, |sum, (a, b)| sum.wrapping_add(term(a, b)))
}

/// The dot product of four pairs of bytes. `neg_lo` says which sources have signed bytes.
fn dot_of_either_sign(context: &mut Context, instruction: &Instruction) -> Outcome {
    let [destination, sources @ ..] = &instruction.operands;
    let widen = |byte: u8, source: u8| match instruction.negated[0] >> source & 1 {
        0 => i32::from(byte),
        _ => i32::from(byte as i8),
    };
    let product = |a: u8, b: u8| (widen(a, 0) * widen(b, 1)) as u32;
    let results = each_lane!(context.wave, sources, |a: u32, b: u32, c: u32| over_bytes(
        a, b, c, product
    ));
    context.wave.set_vector(destination, &results, false);
    Ok(())
}

#[rustfmt::skip]
pub fn find(mnemonic: &str) -> Option<Handler> {
    Some(match mnemonic {
        "v_mov_b64" => vector!(|a: u64| a),
        "v_accvgpr_read_b32" | "v_accvgpr_write_b32" | "v_accvgpr_mov_b32" => vector!(|a: u32| a),
        "v_cndmask_b32" => vector!(|a: u32, b: u32, second: bool| if second { b } else { a }),

        "v_add_u32" | "v_add_i32" => vector!(|a: u32, b: u32| a.wrapping_add(b)),
        "v_sub_u32" | "v_sub_i32" => vector!(|a: u32, b: u32| a.wrapping_sub(b)),
        "v_subrev_u32" => vector!(|a: u32, b: u32| b.wrapping_sub(a)),
        "v_add_u32 clamp" => vector!(|a: u32, b: u32| a.saturating_add(b)),
        "v_sub_u32 clamp" => vector!(|a: u32, b: u32| a.saturating_sub(b)),
        "v_subrev_u32 clamp" => vector!(|a: u32, b: u32| b.saturating_sub(a)),
        "v_add_i32 clamp" => vector!(|a: i32, b: i32| a.saturating_add(b)),
        "v_sub_i32 clamp" => vector!(|a: i32, b: i32| a.saturating_sub(b)),
        "v_add3_u32" => vector!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "v_xad_u32" => vector!(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "v_add_co_u32" => with_carry!(|a: u32, b: u32| a.overflowing_add(b)),
        "v_sub_co_u32" => with_carry!(|a: u32, b: u32| a.overflowing_sub(b)),
        "v_subrev_co_u32" => with_carry!(|a: u32, b: u32| b.overflowing_sub(a)),
        "v_addc_co_u32" => with_carry!(|a: u32, b: u32, carry: bool| a.carrying_add(b, carry)),
        "v_subb_co_u32" => with_carry!(|a: u32, b: u32, borrow: bool| a.borrowing_sub(b, borrow)),
        "v_subbrev_co_u32" => with_carry!(|a: u32, b: u32, borrow: bool| b.borrowing_sub(a, borrow)),

        "v_mul_lo_u32" => vector!(|a: u32, b: u32| a.wrapping_mul(b)),
        "v_mul_hi_u32" => vector!(|a: u32, b: u32| a.carrying_mul(b, 0).1),
        "v_mul_hi_i32" => vector!(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "v_mul_u32_u24" => vector!(|a: u32, b: u32| product_u24(a, b) as u32),
        "v_mul_i32_i24" => vector!(|a: i32, b: i32| product_i24(a, b) as i32),
        "v_mul_hi_u32_u24" => vector!(|a: u32, b: u32| (product_u24(a, b) >> 32) as u32),
        "v_mul_hi_i32_i24" => vector!(|a: i32, b: i32| (product_i24(a, b) >> 32) as i32),
        "v_mad_u32_u24" => vector!(|a: u32, b: u32, c: u32| c.wrapping_add(product_u24(a, b) as u32)),
        "v_mad_i32_i24" => vector!(|a: i32, b: i32, c: i32| c.wrapping_add(product_i24(a, b) as i32)),
        "v_mad_u64_u32" => with_carry!(|a: u32, b: u32, c: u64| c.overflowing_add(u64::from(a) * u64::from(b))),
        "v_mad_i64_i32" => with_carry!(|a: i32, b: i32, c: i64| c.overflowing_add(i64::from(a) * i64::from(b))),
        "v_sad_u32" => vector!(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        "v_sad_u8" => vector!(|a: u32, b: u32, c: u32| over_bytes(a, b, c, |a, b| a.abs_diff(b).into())),
        "v_dot4_u32_u8" => vector!(|a: u32, b: u32, c: u32| over_bytes(a, b, c, |a, b| u32::from(a) * u32::from(b))),
        "v_dot4_i32_i8" | "v_dot4c_i32_i8" => vector!(|a: u32, b: u32, c: u32| over_bytes(a, b, c, |a, b| (i32::from(a as i8) * i32::from(b as i8)) as u32)),
        "v_dot4_i32_iu8" => dot_of_either_sign,

        "v_min_u32" => vector!(|a: u32, b: u32| a.min(b)),
        "v_min_i32" => vector!(|a: i32, b: i32| a.min(b)),
        "v_max_u32" => vector!(|a: u32, b: u32| a.max(b)),
        "v_max_i32" => vector!(|a: i32, b: i32| a.max(b)),
        "v_min3_u32" => vector!(|a: u32, b: u32, c: u32| a.min(b).min(c)),
        "v_min3_i32" => vector!(|a: i32, b: i32, c: i32| a.min(b).min(c)),
        "v_max3_u32" => vector!(|a: u32, b: u32, c: u32| a.max(b).max(c)),
        "v_max3_i32" => vector!(|a: i32, b: i32, c: i32| a.max(b).max(c)),
        "v_maxmin_u32" => vector!(|a: u32, b: u32, c: u32| a.max(b).min(c)),
        "v_minmax_u32" => vector!(|a: u32, b: u32, c: u32| a.min(b).max(c)),
        "v_maxmin_i32" => vector!(|a: i32, b: i32, c: i32| a.max(b).min(c)),
        "v_minmax_i32" => vector!(|a: i32, b: i32, c: i32| a.min(b).max(c)),
        "v_med3_u32" => vector!(|a: u32, b: u32, c: u32| median(a, b, c)),
        "v_med3_i32" => vector!(|a: i32, b: i32, c: i32| median(a, b, c)),

        "v_not_b32" => vector!(|a: u32| !a),
        "v_and_b32" => vector!(|a: u32, b: u32| a & b),
        "v_or_b32" => vector!(|a: u32, b: u32| a | b),
        "v_xor_b32" => vector!(|a: u32, b: u32| a ^ b),
        "v_xnor_b32" => vector!(|a: u32, b: u32| !(a ^ b)),
        "v_or3_b32" => vector!(|a: u32, b: u32, c: u32| a | b | c),
        "v_xor3_b32" => vector!(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "v_and_or_b32" => vector!(|a: u32, b: u32, c: u32| a & b | c),
        "v_bfi_b32" => vector!(|a: u32, b: u32, c: u32| a & b | !a & c),

        "v_lshlrev_b32" => vector!(|a: u32, b: u32| b.wrapping_shl(a)),
        "v_lshrrev_b32" => vector!(|a: u32, b: u32| b.wrapping_shr(a)),
        "v_ashrrev_i32" => vector!(|a: u32, b: i32| b.wrapping_shr(a)),
        "v_lshlrev_b64" => vector!(|a: u32, b: u64| b.wrapping_shl(a)),
        "v_lshrrev_b64" => vector!(|a: u32, b: u64| b.wrapping_shr(a)),
        "v_ashrrev_i64" => vector!(|a: u32, b: i64| b.wrapping_shr(a)),
        "v_lshl_or_b32" => vector!(|a: u32, b: u32, c: u32| a.wrapping_shl(b) | c),
        "v_lshl_add_u32" => vector!(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        "v_lshl_add_u64" => vector!(|a: u64, b: u32, c: u64| (a << (b & 7)).wrapping_add(c)),
        "v_add_lshl_u32" => vector!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        "v_alignbit_b32" => vector!(|a: u32, b: u32, c: u32| (join(a, b) >> (c & 31)) as u32),
        "v_alignbyte_b32" => vector!(|a: u32, b: u32, c: u32| (join(a, b) >> (8 * (c & 3))) as u32),
        "v_perm_b32" => vector!(|a: u32, b: u32, c: u32| permute(join(a, b), c)),
        "v_bfe_u32" => vector!(|a: u32, b: u32, c: u32| a.wrapping_shr(b) & ones(c & 31) as u32),
        "v_bfe_i32" => vector!(|a: i32, b: u32, c: u32| signed_field(a.into(), b & 31, c & 31) as i32),
        "v_bfm_b32" => vector!(|a: u32, b: u32| (ones(a & 31) as u32).wrapping_shl(b)),
        "v_bfrev_b32" => vector!(|a: u32| a.reverse_bits()),
        "v_bcnt_u32_b32" => vector!(|a: u32, b: u32| b.wrapping_add(a.count_ones())),
        "v_ffbl_b32" => vector!(|a: u32| found(a.trailing_zeros(), 32)),
        "v_ffbh_u32" => vector!(|a: u32| found(a.leading_zeros(), 32)),
        "v_ffbh_i32" => vector!(|a: i32| found((a ^ a >> 31).leading_zeros(), 32)),

        "v_mov_b16" => vector!(|a: u16| a),
        "v_cndmask_b16" => vector!(|a: u16, b: u16, second: bool| if second { b } else { a }),
        "v_not_b16" => vector!(|a: u16| !a),
        "v_and_b16" => vector!(|a: u16, b: u16| a & b),
        "v_or_b16" => vector!(|a: u16, b: u16| a | b),
        "v_xor_b16" => vector!(|a: u16, b: u16| a ^ b),
        "v_cvt_u32_u16" => vector!(|a: u16| u32::from(a)),
        "v_cvt_i32_i16" => vector!(|a: i16| i32::from(a)),
        "v_add_u16" | "v_add_i16" => vector!(|a: u16, b: u16| a.wrapping_add(b)),
        "v_sub_u16" | "v_sub_i16" => vector!(|a: u16, b: u16| a.wrapping_sub(b)),
        "v_subrev_u16" => vector!(|a: u16, b: u16| b.wrapping_sub(a)),
        "v_mul_lo_u16" => vector!(|a: u16, b: u16| a.wrapping_mul(b)),
        "v_mad_legacy_u16" | "v_mad_legacy_i16" | "v_mad_u16" | "v_mad_i16" => vector!(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c)),
        "v_min_u16" => vector!(|a: u16, b: u16| a.min(b)),
        "v_min_i16" => vector!(|a: i16, b: i16| a.min(b)),
        "v_max_u16" => vector!(|a: u16, b: u16| a.max(b)),
        "v_max_i16" => vector!(|a: i16, b: i16| a.max(b)),
        "v_lshlrev_b16" => vector!(|a: u32, b: u16| b.wrapping_shl(a)),
        "v_lshrrev_b16" => vector!(|a: u32, b: u16| b.wrapping_shr(a)),
        "v_ashrrev_i16" => vector!(|a: u32, b: i16| b.wrapping_shr(a)),
        "v_add_u16 clamp" => vector!(|a: u16, b: u16| a.saturating_add(b)),
        "v_sub_u16 clamp" => vector!(|a: u16, b: u16| a.saturating_sub(b)),
        "v_min3_u16" => vector!(|a: u16, b: u16, c: u16| a.min(b).min(c)),
        "v_max3_u16" => vector!(|a: u16, b: u16, c: u16| a.max(b).max(c)),
        "v_med3_u16" => vector!(|a: u16, b: u16, c: u16| median(a, b, c)),
        "v_mad_u32_u16" => vector!(|a: u16, b: u16, c: u32| c.wrapping_add(u32::from(a) * u32::from(b))),
        "v_add_i16 clamp" => vector!(|a: i16, b: i16| a.saturating_add(b)),
        "v_sub_i16 clamp" => vector!(|a: i16, b: i16| a.saturating_sub(b)),
        "v_min3_i16" => vector!(|a: i16, b: i16, c: i16| a.min(b).min(c)),
        "v_max3_i16" => vector!(|a: i16, b: i16, c: i16| a.max(b).max(c)),
        "v_med3_i16" => vector!(|a: i16, b: i16, c: i16| median(a, b, c)),
        "v_mad_i32_i16" => vector!(|a: i16, b: i16, c: i32| c.wrapping_add(i32::from(a) * i32::from(b))),
        "v_cvt_pk_i16_i32" => vector!(|a: i32, b: i32| a.clamp(-0x8000, 0x7fff) & 0xffff | b.clamp(-0x8000, 0x7fff) << 16),
        "v_cvt_pk_u16_u32" => vector!(|a: u32, b: u32| a.min(0xffff) | b.min(0xffff) << 16),

        "v_pk_add_u16" | "v_pk_add_i16" => packed!(|a: u16, b: u16| a.wrapping_add(b)),
        "v_pk_sub_u16" | "v_pk_sub_i16" => packed!(|a: u16, b: u16| a.wrapping_sub(b)),
        "v_pk_mul_lo_u16" => packed!(|a: u16, b: u16| a.wrapping_mul(b)),
        "v_pk_mad_u16" | "v_pk_mad_i16" => packed!(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c)),
        "v_pk_add_u16 clamp" => packed!(|a: u16, b: u16| a.saturating_add(b)),
        "v_pk_sub_u16 clamp" => packed!(|a: u16, b: u16| a.saturating_sub(b)),
        "v_pk_min_u16" => packed!(|a: u16, b: u16| a.min(b)),
        "v_pk_max_u16" => packed!(|a: u16, b: u16| a.max(b)),
        "v_pk_add_i16 clamp" => packed!(|a: i16, b: i16| a.saturating_add(b)),
        "v_pk_sub_i16 clamp" => packed!(|a: i16, b: i16| a.saturating_sub(b)),
        "v_pk_min_i16" => packed!(|a: i16, b: i16| a.min(b)),
        "v_pk_max_i16" => packed!(|a: i16, b: i16| a.max(b)),
        "v_pk_lshlrev_b16" => packed!(|a: u16, b: u16| b.wrapping_shl(a.into())),
        "v_pk_lshrrev_b16" => packed!(|a: u16, b: u16| b.wrapping_shr(a.into())),
        "v_pk_ashrrev_i16" => packed!(|a: u16, b: i16| b.wrapping_shr(a.into())),
        _ => return None,
    })
}
