//! Scalar arithmetic.

use super::{Handler, effect, found, ones, signed_field};
use crate::operand::{EXEC, M0, Operand, Place, Value};

/// An instruction from a function that gives its result and the new SCC.
macro_rules! sets_scc {
    (|$($name:ident: $type:ty),*| $body:expr) => {
        effect!(|wave, [destination, $($name,)* ..]| {
            $(let $name: $type = wave.scalar($name);)*
            let (result, scc): (_, Option<bool>) = match $body { (result, scc) => (result, scc.into()) };
            wave.set_scalar(destination, result);
            wave.scc = scc.unwrap_or(wave.scc);
        })
    };
}

/// One that leaves SCC alone.
macro_rules! plain {
    (|$($name:ident: $type:ty),*| $body:expr) => { sets_scc!(|$($name: $type),*| ($body, None)) };
}

/// One whose SCC says that the result is not zero.
macro_rules! tested {
    (|$($name:ident: $type:ty),*| $body:expr) => { sets_scc!(|$($name: $type),*| nonzero($body)) };
}

/// One that saves EXEC and replaces it.
macro_rules! save_exec {
    (|$source:ident: $type:ty, $exec:ident| $body:expr) => {
        effect!(|wave, [destination, source, ..]| {
            let register = Operand::at(Place::Scalar(EXEC));
            let ($source, $exec): ($type, $type) = (wave.scalar(source), wave.scalar(&register));
            wave.set_scalar(destination, $exec);
            wave.set_scalar(&register, $body);
            wave.scc = $body != 0;
        })
    };
}

fn nonzero<T: Value>(result: T) -> (T, bool) {
    (result, result.raw() != 0)
}

fn shift_add(a: u32, shift: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << shift) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

#[rustfmt::skip]
pub fn find(mnemonic: &str) -> Option<Handler> {
    Some(match mnemonic {
        "s_mov_b32" => plain!(|a: u32| a),
        "s_mov_b64" => plain!(|a: u64| a),
        "s_movk_i32" | "s_sext_i32_i16" => plain!(|a: i16| i32::from(a)),
        "s_sext_i32_i8" => plain!(|a: i8| i32::from(a)),
        "s_cselect_b32" => plain!(|a: u32, b: u32, scc: bool| if scc { a } else { b }),
        "s_cselect_b64" => plain!(|a: u64, b: u64, scc: bool| if scc { a } else { b }),
        "s_cmov_b32" => plain!(|a: u32, scc: bool, old: u32| if scc { a } else { old }),
        "s_cmov_b64" => plain!(|a: u64, scc: bool, old: u64| if scc { a } else { old }),
        "s_movrels_b32" => effect!(|wave, [to, from, ..]| wave.set_scalar::<u32>(to, wave.scalar(&from.step(wave.scalars[M0] as usize)))),
        "s_movreld_b32" => effect!(|wave, [to, from, ..]| wave.set_scalar::<u32>(&to.step(wave.scalars[M0] as usize), wave.scalar(from))),

        "s_add_u32" => sets_scc!(|a: u32, b: u32| a.overflowing_add(b)),
        "s_add_i32" => sets_scc!(|a: i32, b: i32| a.overflowing_add(b)),
        "s_addc_u32" => sets_scc!(|a: u32, b: u32, scc: bool| a.carrying_add(b, scc)),
        "s_addk_i32" => sets_scc!(|a: i16, _scc: bool, old: i32| old.overflowing_add(a.into())),
        "s_sub_u32" => sets_scc!(|a: u32, b: u32| a.overflowing_sub(b)),
        "s_sub_i32" => sets_scc!(|a: i32, b: i32| a.overflowing_sub(b)),
        "s_subb_u32" => sets_scc!(|a: u32, b: u32, scc: bool| a.borrowing_sub(b, scc)),
        "s_lshl1_add_u32" => sets_scc!(|a: u32, b: u32| shift_add(a, 1, b)),
        "s_lshl2_add_u32" => sets_scc!(|a: u32, b: u32| shift_add(a, 2, b)),
        "s_lshl3_add_u32" => sets_scc!(|a: u32, b: u32| shift_add(a, 3, b)),
        "s_lshl4_add_u32" => sets_scc!(|a: u32, b: u32| shift_add(a, 4, b)),
        "s_mul_i32" => plain!(|a: i32, b: i32| a.wrapping_mul(b)),
        "s_mulk_i32" => plain!(|a: i16, _scc: bool, old: i32| old.wrapping_mul(a.into())),
        "s_mul_hi_u32" => plain!(|a: u32, b: u32| a.carrying_mul(b, 0).1),
        "s_mul_hi_i32" => plain!(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "s_min_u32" => sets_scc!(|a: u32, b: u32| (a.min(b), a < b)),
        "s_min_i32" => sets_scc!(|a: i32, b: i32| (a.min(b), a < b)),
        "s_max_u32" => sets_scc!(|a: u32, b: u32| (a.max(b), a > b)),
        "s_max_i32" => sets_scc!(|a: i32, b: i32| (a.max(b), a > b)),
        "s_absdiff_i32" => tested!(|a: i32, b: i32| a.wrapping_sub(b).wrapping_abs()),
        "s_abs_i32" => tested!(|a: i32| a.wrapping_abs()),

        "s_not_b32" => tested!(|a: u32| !a),
        "s_not_b64" => tested!(|a: u64| !a),
        "s_and_b32" => tested!(|a: u32, b: u32| a & b),
        "s_and_b64" => tested!(|a: u64, b: u64| a & b),
        "s_or_b32" => tested!(|a: u32, b: u32| a | b),
        "s_or_b64" => tested!(|a: u64, b: u64| a | b),
        "s_xor_b32" => tested!(|a: u32, b: u32| a ^ b),
        "s_xor_b64" => tested!(|a: u64, b: u64| a ^ b),
        "s_andn2_b32" => tested!(|a: u32, b: u32| a & !b),
        "s_andn2_b64" => tested!(|a: u64, b: u64| a & !b),
        "s_orn2_b32" => tested!(|a: u32, b: u32| a | !b),
        "s_orn2_b64" => tested!(|a: u64, b: u64| a | !b),
        "s_nand_b32" => tested!(|a: u32, b: u32| !(a & b)),
        "s_nand_b64" => tested!(|a: u64, b: u64| !(a & b)),
        "s_nor_b32" => tested!(|a: u32, b: u32| !(a | b)),
        "s_nor_b64" => tested!(|a: u64, b: u64| !(a | b)),
        "s_xnor_b32" => tested!(|a: u32, b: u32| !(a ^ b)),
        "s_xnor_b64" => tested!(|a: u64, b: u64| !(a ^ b)),
        "s_and_saveexec_b32" => save_exec!(|a: u32, exec| a & exec),
        "s_and_saveexec_b64" => save_exec!(|a: u64, exec| a & exec),
        "s_or_saveexec_b32" => save_exec!(|a: u32, exec| a | exec),
        "s_or_saveexec_b64" => save_exec!(|a: u64, exec| a | exec),
        "s_xor_saveexec_b32" => save_exec!(|a: u32, exec| a ^ exec),
        "s_xor_saveexec_b64" => save_exec!(|a: u64, exec| a ^ exec),
        "s_andn2_saveexec_b32" => save_exec!(|a: u32, exec| a & !exec),
        "s_andn2_saveexec_b64" => save_exec!(|a: u64, exec| a & !exec),
        "s_orn2_saveexec_b32" => save_exec!(|a: u32, exec| a | !exec),
        "s_orn2_saveexec_b64" => save_exec!(|a: u64, exec| a | !exec),

        "s_lshl_b32" => tested!(|a: u32, b: u32| a.wrapping_shl(b)),
        "s_lshl_b64" => tested!(|a: u64, b: u32| a.wrapping_shl(b)),
        "s_lshr_b32" => tested!(|a: u32, b: u32| a.wrapping_shr(b)),
        "s_lshr_b64" => tested!(|a: u64, b: u32| a.wrapping_shr(b)),
        "s_ashr_i32" => tested!(|a: i32, b: u32| a.wrapping_shr(b)),
        "s_ashr_i64" => tested!(|a: i64, b: u32| a.wrapping_shr(b)),
        "s_bfe_u32" => tested!(|a: u32, b: u32| a.wrapping_shr(b) & ones(b >> 16 & 127) as u32),
        "s_bfe_u64" => tested!(|a: u64, b: u32| a.wrapping_shr(b) & ones(b >> 16 & 127)),
        "s_bfe_i32" => tested!(|a: i32, b: u32| signed_field(a.into(), b & 31, b >> 16 & 127) as i32),
        "s_bfe_i64" => tested!(|a: i64, b: u32| signed_field(a, b & 63, b >> 16 & 127)),
        "s_bfm_b32" => plain!(|a: u32, b: u32| (ones(a & 31) as u32).wrapping_shl(b)),
        "s_bfm_b64" => plain!(|a: u32, b: u32| ones(a & 63).wrapping_shl(b)),
        "s_brev_b32" => plain!(|a: u32| a.reverse_bits()),
        "s_brev_b64" => plain!(|a: u64| a.reverse_bits()),
        "s_bcnt0_i32_b32" => tested!(|a: u32| a.count_zeros()),
        "s_bcnt0_i32_b64" => tested!(|a: u64| a.count_zeros()),
        "s_bcnt1_i32_b32" => tested!(|a: u32| a.count_ones()),
        "s_bcnt1_i32_b64" => tested!(|a: u64| a.count_ones()),
        "s_ff1_i32_b32" => plain!(|a: u32| found(a.trailing_zeros(), 32)),
        "s_ff1_i32_b64" => plain!(|a: u64| found(a.trailing_zeros(), 64)),
        "s_flbit_i32_b32" => plain!(|a: u32| found(a.leading_zeros(), 32)),
        "s_flbit_i32_b64" => plain!(|a: u64| found(a.leading_zeros(), 64)),
        "s_flbit_i32" => plain!(|a: i32| found((a ^ a >> 31).leading_zeros(), 32)),
        "s_flbit_i32_i64" => plain!(|a: i64| found((a ^ a >> 63).leading_zeros(), 64)),
        "s_bitset0_b32" => plain!(|a: u32, _scc: bool, old: u32| old & !1u32.wrapping_shl(a)),
        "s_bitset0_b64" => plain!(|a: u32, _scc: bool, old: u64| old & !1u64.wrapping_shl(a)),
        "s_bitset1_b32" => plain!(|a: u32, _scc: bool, old: u32| old | 1u32.wrapping_shl(a)),
        "s_bitset1_b64" => plain!(|a: u32, _scc: bool, old: u64| old | 1u64.wrapping_shl(a)),
        "s_bitcmp0_b32" => effect!(|wave, [a, b, ..]| wave.scc = wave.scalar::<u32>(a).wrapping_shr(wave.scalar(b)) & 1 == 0),
        "s_bitcmp0_b64" => effect!(|wave, [a, b, ..]| wave.scc = wave.scalar::<u64>(a).wrapping_shr(wave.scalar(b)) & 1 == 0),
        "s_bitcmp1_b32" => effect!(|wave, [a, b, ..]| wave.scc = wave.scalar::<u32>(a).wrapping_shr(wave.scalar(b)) & 1 == 1),
        "s_bitcmp1_b64" => effect!(|wave, [a, b, ..]| wave.scc = wave.scalar::<u64>(a).wrapping_shr(wave.scalar(b)) & 1 == 1),
        "s_pack_ll_b32_b16" => plain!(|a: u32, b: u32| a & 0xffff | b << 16),
        "s_pack_lh_b32_b16" => plain!(|a: u32, b: u32| a & 0xffff | b & 0xffff_0000),
        "s_pack_hl_b32_b16" => plain!(|a: u32, b: u32| a >> 16 | b << 16),
        "s_pack_hh_b32_b16" => plain!(|a: u32, b: u32| a >> 16 | b & 0xffff_0000),
        _ => return None,
    })
}
