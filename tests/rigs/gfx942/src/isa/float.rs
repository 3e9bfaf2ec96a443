//! Vector arithmetic on floating-point numbers, always rounded to nearest and with subnormals.

use super::{Handler, each_lane, vector, with_carry};
use crate::instruction::Instruction;
use crate::operand::Operand;
use crate::wave::Lanes;
use std::array::from_fn;

/// An instruction that does the same to both halves of register pairs.
macro_rules! packed {
    ($($function:tt)*) => {
        |context, instruction| {
            let results: [Lanes<f32>; 2] =
                from_fn(|half| each_lane!(context.wave, &packed_sources(instruction, half), $($function)*));
            for (half, results) in results.iter().enumerate() {
                context.wave.set_vector(&instruction.operands[0].step(half), results, false);
            }
            Ok(())
        }
    };
}

fn packed_sources(instruction: &Instruction, half: usize) -> [Operand; 3] {
    from_fn(|source| Operand {
        negate: instruction.negated[half] >> source & 1 != 0,
        ..instruction.operands[1 + source].step(usize::from(instruction.halves[half] >> source & 1))
    })
}

unsafe extern "C" {
    safe fn ldexp(value: f64, exponent: i32) -> f64;
    safe fn frexp(value: f64, exponent: &mut i32) -> f64;
}

/// The mantissa and the exponent.
fn split(value: f64) -> (f64, i32) {
    let mut exponent = 0;
    (frexp(value, &mut exponent), exponent)
}

#[rustfmt::skip]
pub fn find(mnemonic: &str) -> Option<Handler> {
    Some(match mnemonic {
        "v_add_f32" => vector!(|a: f32, b: f32| a + b),
        "v_add_f64" => vector!(|a: f64, b: f64| a + b),
        "v_sub_f32" => vector!(|a: f32, b: f32| a - b),
        "v_subrev_f32" => vector!(|a: f32, b: f32| b - a),
        "v_mul_f32" => vector!(|a: f32, b: f32| a * b),
        "v_mul_f64" => vector!(|a: f64, b: f64| a * b),
        "v_fma_f32" | "v_fmac_f32" | "v_fmaak_f32" | "v_fmamk_f32" => vector!(|a: f32, b: f32, c: f32| a.mul_add(b, c)),
        "v_fma_f64" | "v_fmac_f64" => vector!(|a: f64, b: f64, c: f64| a.mul_add(b, c)),
        "v_pk_add_f32" => packed!(|a: f32, b: f32| a + b),
        "v_pk_mul_f32" => packed!(|a: f32, b: f32| a * b),
        "v_pk_fma_f32" => packed!(|a: f32, b: f32, c: f32| a.mul_add(b, c)),
        "v_pk_mov_b32" => |context, instruction| {
            let [low, high, _] = packed_sources(instruction, 0).map(|source| context.wave.vector::<u32>(&source));
            context.wave.set_vector(&instruction.operands[0], &low, false);
            context.wave.set_vector(&instruction.operands[0].step(1), &high, false);
            Ok(())
        },
        "v_min_f32" => vector!(|a: f32, b: f32| a.min(b)),
        "v_min_f64" => vector!(|a: f64, b: f64| a.min(b)),
        "v_max_f32" => vector!(|a: f32, b: f32| a.max(b)),
        "v_max_f64" => vector!(|a: f64, b: f64| a.max(b)),
        "v_min3_f32" => vector!(|a: f32, b: f32, c: f32| a.min(b).min(c)),
        "v_max3_f32" => vector!(|a: f32, b: f32, c: f32| a.max(b).max(c)),
        "v_med3_f32" => vector!(|a: f32, b: f32, c: f32| a.min(b).max(a.max(b).min(c))),

        // A division's last step is given both operands, and divides. So nothing needs scaling.
        "v_div_scale_f32" => with_carry!(|a: f32| (a, false)),
        "v_div_scale_f64" => with_carry!(|a: f64| (a, false)),
        "v_div_fmas_f32" => return find("v_fma_f32"),
        "v_div_fmas_f64" => return find("v_fma_f64"),
        "v_div_fixup_f32" => vector!(|_estimate: f32, divisor: f32, dividend: f32| dividend / divisor),
        "v_div_fixup_f64" => vector!(|_estimate: f64, divisor: f64, dividend: f64| dividend / divisor),

        "v_rcp_f32" | "v_rcp_iflag_f32" => vector!(|a: f32| a.recip()),
        "v_rcp_f64" => vector!(|a: f64| a.recip()),
        "v_sqrt_f32" => vector!(|a: f32| a.sqrt()),
        "v_sqrt_f64" => vector!(|a: f64| a.sqrt()),
        "v_rsq_f32" => vector!(|a: f32| a.sqrt().recip()),
        "v_rsq_f64" => vector!(|a: f64| a.sqrt().recip()),
        "v_exp_f32" => vector!(|a: f32| a.exp2()),
        "v_log_f32" => vector!(|a: f32| a.log2()),
        "v_ldexp_f32" => vector!(|a: f32, b: i32| ldexp(a.into(), b) as f32),
        "v_ldexp_f64" => vector!(|a: f64, b: i32| ldexp(a, b)),
        "v_frexp_mant_f32" => vector!(|a: f32| split(a.into()).0 as f32),
        "v_frexp_mant_f64" => vector!(|a: f64| split(a).0),
        "v_frexp_exp_i32_f32" => vector!(|a: f32| split(a.into()).1),
        "v_frexp_exp_i32_f64" => vector!(|a: f64| split(a).1),
        "v_trunc_f32" => vector!(|a: f32| a.trunc()),
        "v_trunc_f64" => vector!(|a: f64| a.trunc()),
        "v_floor_f32" => vector!(|a: f32| a.floor()),
        "v_floor_f64" => vector!(|a: f64| a.floor()),
        "v_ceil_f32" => vector!(|a: f32| a.ceil()),
        "v_ceil_f64" => vector!(|a: f64| a.ceil()),
        "v_rndne_f32" => vector!(|a: f32| a.round_ties_even()),
        "v_rndne_f64" => vector!(|a: f64| a.round_ties_even()),

        "v_cvt_f32_i32" => vector!(|a: i32| a as f32),
        "v_cvt_f32_u32" => vector!(|a: u32| a as f32),
        "v_cvt_f32_f64" => vector!(|a: f64| a as f32),
        "v_cvt_f64_i32" => vector!(|a: i32| f64::from(a)),
        "v_cvt_f64_u32" => vector!(|a: u32| f64::from(a)),
        "v_cvt_f64_f32" => vector!(|a: f32| f64::from(a)),
        "v_cvt_i32_f32" => vector!(|a: f32| a as i32),
        "v_cvt_u32_f32" => vector!(|a: f32| a as u32),
        "v_cvt_i32_f64" => vector!(|a: f64| a as i32),
        "v_cvt_u32_f64" => vector!(|a: f64| a as u32),
        "v_cvt_f32_ubyte0" => vector!(|a: u32| f32::from(a as u8)),
        "v_cvt_f32_ubyte1" => vector!(|a: u32| f32::from((a >> 8) as u8)),
        "v_cvt_f32_ubyte2" => vector!(|a: u32| f32::from((a >> 16) as u8)),
        "v_cvt_f32_ubyte3" => vector!(|a: u32| f32::from((a >> 24) as u8)),
        _ => return None,
    })
}
