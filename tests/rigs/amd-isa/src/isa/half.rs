//! Vector arithmetic on 16-bit floats.

use super::float::{fraction, median, scale, split, turns};
use super::{Handler, packed, vector};
use crate::instruction::Instruction;
use crate::operand::{Half, Value};
use crate::wave::{Lanes, Wave};
use rig_floats::Arithmetic::MultiplyAdd;
use rig_floats::{Format, NEAREST, Round, greatest, least};
use std::array::from_fn;

/// An instruction from a function of doubles. A double has so many more digits that rounding the
/// function's result again changes nothing.
macro_rules! in_doubles {
    ($shape:ident, |$($name:ident),*| $body:expr) => {
        $shape!(|$($name: Half),*| {
            $(let $name = $name.get();)*
            Half::new($body)
        })
    };
}

fn fused(a: f64, b: f64, c: f64) -> f64 {
    Format::Half.compute(MultiplyAdd, [a, b, c], NEAREST)
}

fn dot(a: u32, b: u32, sum: f32) -> f32 {
    let product = |shift: u32| {
        Format::Half.decode((a >> shift).into()) * Format::Half.decode((b >> shift).into())
    };
    (product(0) + product(16) + f64::from(sum)) as f32
}

fn pack(low: u64, high: u64) -> u32 {
    (low | high << 16) as u32
}

/// A fused multiplication and addition of floats. `op_sel_hi` says which sources are halves instead.
fn mixed(wave: &Wave, instruction: &Instruction) -> Lanes<f32> {
    let [a, b, c]: [Lanes<f32>; 3] = from_fn(|source| {
        let [is_upper, is_half] = instruction.halves.map(|mask| mask >> source & 1 != 0);
        let operand = instruction.operands[1 + source];
        match is_half {
            true => wave
                .vector::<Half>(&operand.half(is_upper))
                .map(|half| half.get() as f32),
            false => wave.vector(&operand),
        }
    });
    wave.each(|lane| a[lane].mul_add(b[lane], c[lane]))
}

fn mix_into_half(wave: &mut Wave, instruction: &Instruction, is_upper: bool) {
    let results = mixed(wave, instruction).map(|value| Half::new(value.into()));
    wave.set_vector(&instruction.operands[0].half(is_upper), &results, true);
}

#[rustfmt::skip]
pub fn find(mnemonic: &str) -> Option<Handler> {
    Some(match mnemonic {
        "v_add_f16" => in_doubles!(vector, |a, b| a + b),
        "v_sub_f16" => in_doubles!(vector, |a, b| a - b),
        "v_subrev_f16" => in_doubles!(vector, |a, b| b - a),
        "v_mul_f16" => in_doubles!(vector, |a, b| a * b),
        "v_fma_f16" | "v_fma_legacy_f16" | "v_fmac_f16" | "v_fmaak_f16" | "v_fmamk_f16" => in_doubles!(vector, |a, b, c| fused(a, b, c)),
        "v_div_fixup_f16" => in_doubles!(vector, |_estimate, divisor, dividend| dividend / divisor),
        "v_min_f16" => in_doubles!(vector, |a, b| least(a, b)),
        "v_max_f16" => in_doubles!(vector, |a, b| greatest(a, b)),
        "v_min3_f16" => in_doubles!(vector, |a, b, c| least(least(a, b), c)),
        "v_max3_f16" => in_doubles!(vector, |a, b, c| greatest(greatest(a, b), c)),
        "v_maxmin_f16" => in_doubles!(vector, |a, b, c| least(greatest(a, b), c)),
        "v_minmax_f16" => in_doubles!(vector, |a, b, c| greatest(least(a, b), c)),
        "v_med3_f16" => in_doubles!(vector, |a, b, c| median(a, b, c)),
        "v_pk_add_f16" => in_doubles!(packed, |a, b| a + b),
        "v_pk_mul_f16" => in_doubles!(packed, |a, b| a * b),
        "v_pk_fma_f16" => in_doubles!(packed, |a, b, c| fused(a, b, c)),
        "v_pk_min_f16" => in_doubles!(packed, |a, b| least(a, b)),
        "v_pk_max_f16" => in_doubles!(packed, |a, b| greatest(a, b)),
        "v_dot2c_f32_f16" => vector!(|a: u32, b: u32, sum: f32| dot(a, b, sum)),
        "v_fma_mix_f32" => |context, instruction| {
            context.wave.set_vector(&instruction.operands[0], &mixed(context.wave, instruction), false);
            Ok(())
        },
        "v_fma_mixlo_f16" => |context, instruction| {
            mix_into_half(context.wave, instruction, false);
            Ok(())
        },
        "v_fma_mixhi_f16" => |context, instruction| {
            mix_into_half(context.wave, instruction, true);
            Ok(())
        },

        "v_rcp_f16" => in_doubles!(vector, |a| a.recip()),
        "v_sqrt_f16" => in_doubles!(vector, |a| a.sqrt()),
        "v_rsq_f16" => in_doubles!(vector, |a| a.sqrt().recip()),
        "v_exp_f16" => in_doubles!(vector, |a| a.exp2()),
        "v_log_f16" => in_doubles!(vector, |a| a.log2()),
        "v_sin_f16" => in_doubles!(vector, |a| turns(a).sin()),
        "v_cos_f16" => in_doubles!(vector, |a| turns(a).cos()),
        "v_trunc_f16" => in_doubles!(vector, |a| a.trunc()),
        "v_floor_f16" => in_doubles!(vector, |a| a.floor()),
        "v_ceil_f16" => in_doubles!(vector, |a| a.ceil()),
        "v_rndne_f16" => in_doubles!(vector, |a| a.round_ties_even()),
        "v_fract_f16" => in_doubles!(vector, |a| fraction(Format::Half, a)),
        "v_frexp_mant_f16" => in_doubles!(vector, |a| split(a).0),
        "v_frexp_exp_i16_f16" => vector!(|a: Half| split(a.get()).1 as i16),
        "v_ldexp_f16" => vector!(|a: Half, b: i16| Half::new(scale(a.get(), b.into()))),

        "v_cvt_f16_f32" => vector!(|a: f32| Half::new(a.into())),
        "v_cvt_f16_i16" => vector!(|a: i16| Half::new(a.into())),
        "v_cvt_f16_u16" => vector!(|a: u16| Half::new(a.into())),
        "v_cvt_f32_f16" => vector!(|a: Half| a.get() as f32),
        "v_cvt_i16_f16" => vector!(|a: Half| a.get() as i16),
        "v_cvt_u16_f16" => vector!(|a: Half| a.get() as u16),
        "v_pack_b32_f16" => vector!(|a: Half, b: Half| pack(a.raw(), b.raw())),
        "v_cvt_pkrtz_f16_f32" => vector!(|a: f32, b: f32| {
            let [low, high] = [a, b].map(|value| Format::Half.encode(value.into(), Round::TowardZero));
            pack(low, high)
        }),
        _ => return None,
    })
}
