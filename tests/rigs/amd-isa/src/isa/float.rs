//! Vector arithmetic on floating-point numbers, always rounded to nearest and with subnormals.
//!
//! As on the GPU, the approximations of floats take subnormals for zero, and those of doubles have
//! only a float's digits.

use super::{Handler, packed, packed_sources, set_packed, vector, with_carry};
use rig_floats::{Format, Round, greatest, least};

unsafe extern "C" {
    safe fn ldexp(value: f64, exponent: i32) -> f64;
    safe fn frexp(value: f64, exponent: &mut i32) -> f64;
}

/// The mantissa and the exponent.
pub fn split(value: f64) -> (f64, i32) {
    let mut exponent = 0;
    (frexp(value, &mut exponent), exponent)
}

pub fn scale(value: f64, exponent: i32) -> f64 {
    ldexp(value, exponent)
}

pub fn median(a: f64, b: f64, c: f64) -> f64 {
    match a.is_nan() || b.is_nan() || c.is_nan() {
        true => least(least(a, b), c),
        false => greatest(least(a, b), least(greatest(a, b), c)),
    }
}

/// What lies above the next lower whole number. It is always less than 1.
pub fn fraction(format: Format, value: f64) -> f64 {
    let below_one = format.decode(format.encode(1f64.next_down(), Round::TowardZero));
    let fraction = value - value.floor();
    if fraction > below_one {
        below_one
    } else {
        fraction
    }
}

/// An angle in radians, from one in whole turns.
pub fn turns(value: f64) -> f64 {
    (value - value.round()) * std::f64::consts::TAU
}

fn approximate(function: impl Fn(f64) -> f64, value: f32) -> f32 {
    Format::Single.flush(function(Format::Single.flush(value.into()))) as f32
}

fn coarse(value: f64) -> f64 {
    const LOST_DIGITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    f64::from_bits(value.to_bits() >> LOST_DIGITS << LOST_DIGITS)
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
            let [low, high, _] = packed_sources::<u32>(instruction, 0).map(|source| context.wave.vector::<u32>(&source));
            set_packed(context.wave, &instruction.operands[0], &[low, high]);
            Ok(())
        },
        "v_min_f32" => vector!(|a: f32, b: f32| least(a.into(), b.into()) as f32),
        "v_min_f64" => vector!(|a: f64, b: f64| least(a, b)),
        "v_max_f32" => vector!(|a: f32, b: f32| greatest(a.into(), b.into()) as f32),
        "v_max_f64" => vector!(|a: f64, b: f64| greatest(a, b)),
        "v_min3_f32" => vector!(|a: f32, b: f32, c: f32| least(least(a.into(), b.into()), c.into()) as f32),
        "v_max3_f32" => vector!(|a: f32, b: f32, c: f32| greatest(greatest(a.into(), b.into()), c.into()) as f32),
        "v_maxmin_f32" => vector!(|a: f32, b: f32, c: f32| least(greatest(a.into(), b.into()), c.into()) as f32),
        "v_minmax_f32" => vector!(|a: f32, b: f32, c: f32| greatest(least(a.into(), b.into()), c.into()) as f32),
        "v_med3_f32" => vector!(|a: f32, b: f32, c: f32| median(a.into(), b.into(), c.into()) as f32),

        // A division's last step is given both operands, and divides. So nothing needs scaling.
        "v_div_scale_f32" => with_carry!(|a: f32| (a, false)),
        "v_div_scale_f64" => with_carry!(|a: f64| (a, false)),
        "v_div_fmas_f32" => return find("v_fma_f32"),
        "v_div_fmas_f64" => return find("v_fma_f64"),
        "v_div_fixup_f32" => vector!(|_estimate: f32, divisor: f32, dividend: f32| dividend / divisor),
        "v_div_fixup_f64" => vector!(|_estimate: f64, divisor: f64, dividend: f64| dividend / divisor),

        "v_rcp_f32" | "v_rcp_iflag_f32" => vector!(|a: f32| approximate(f64::recip, a)),
        "v_rcp_f64" => vector!(|a: f64| coarse(a.recip())),
        "v_sqrt_f32" => vector!(|a: f32| approximate(f64::sqrt, a)),
        "v_sqrt_f64" => vector!(|a: f64| coarse(a.sqrt())),
        "v_rsq_f32" => vector!(|a: f32| approximate(|a| a.sqrt().recip(), a)),
        "v_rsq_f64" => vector!(|a: f64| coarse(a.sqrt().recip())),
        "v_exp_f32" => vector!(|a: f32| approximate(f64::exp2, a)),
        "v_log_f32" => vector!(|a: f32| approximate(f64::log2, a)),
        "v_sin_f32" => vector!(|a: f32| turns(a.into()).sin() as f32),
        "v_cos_f32" => vector!(|a: f32| turns(a.into()).cos() as f32),
        "v_fract_f32" => vector!(|a: f32| fraction(Format::Single, a.into()) as f32),
        "v_fract_f64" => vector!(|a: f64| fraction(Format::Double, a)),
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
        "v_cvt_flr_i32_f32" => vector!(|a: f32| a.floor() as i32),
        "v_cvt_rpi_i32_f32" => vector!(|a: f32| (a + 0.5).floor() as i32),
        "v_cvt_i32_f64" => vector!(|a: f64| a as i32),
        "v_cvt_u32_f64" => vector!(|a: f64| a as u32),
        "v_cvt_f32_ubyte0" => vector!(|a: u32| f32::from(a as u8)),
        "v_cvt_f32_ubyte1" => vector!(|a: u32| f32::from((a >> 8) as u8)),
        "v_cvt_f32_ubyte2" => vector!(|a: u32| f32::from((a >> 16) as u8)),
        "v_cvt_f32_ubyte3" => vector!(|a: u32| f32::from((a >> 24) as u8)),
        _ => return None,
    })
}
