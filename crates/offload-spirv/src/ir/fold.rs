//! The results of operations on constants.

use super::{Op, Sign, Type};

/// The bits of the result, where the operands have type `from` and the bits `args`. Arithmetic on floats is
/// left to the device, so that a NaN has the same bits whether or not its operands were known.
pub(crate) fn fold(op: Op, to: Type, from: Type, args: &[u64]) -> Option<u64> {
    let (a, b) = (*args.first()?, args.get(1).copied().unwrap_or(0));
    let number = |sign: Sign, bits: u64| match sign {
        Sign::Signed => i128::from(from.signed(bits)),
        Sign::Unsigned => i128::from(bits),
    };
    let count = (b % u64::from(from.bits().max(1))) as u32;
    let bits = match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::MulHigh(sign) => (number(sign, a).wrapping_mul(number(sign, b)) >> from.bits()) as u64,
        Op::Div(sign) => number(sign, a).checked_div(number(sign, b)).unwrap_or(0) as u64,
        Op::Rem(sign) => number(sign, a).checked_rem(number(sign, b)).unwrap_or(0) as u64,
        Op::Min(sign) => number(sign, a).min(number(sign, b)) as u64,
        Op::Max(sign) => number(sign, a).max(number(sign, b)) as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::ShiftLeft => a << count,
        Op::ShiftRight(sign) => (number(sign, a) >> count) as u64,
        Op::CountOnes => a.count_ones().into(),
        Op::LeadingZeros => (a.leading_zeros() - (64 - from.bits())).into(),
        Op::Equal => (a == b).into(),
        Op::NotEqual => (a != b).into(),
        Op::Less(sign) => (number(sign, a) < number(sign, b)).into(),
        Op::LessEqual(sign) => (number(sign, a) <= number(sign, b)).into(),
        Op::Extend(sign) => number(sign, a) as u64,
        Op::Truncate | Op::Bitcast => a,
        Op::FloatNegate => a ^ !(to.mask() >> 1),
        Op::FloatAbs => a & to.mask() >> 1,
        Op::ToFloat(sign) if to == Type::F32 => (number(sign, a) as f32).to_bits().into(),
        Op::ToFloat(sign) => (number(sign, a) as f64).to_bits(),
        _ => return None,
    };
    Some(bits & to.mask())
}

#[cfg(test)]
mod tests {
    use super::*;
    use Sign::{Signed, Unsigned};
    use Type::{Bool, F32, I8, I32, I64};

    #[test]
    fn operations_keep_to_their_width_and_sign() {
        let most = u64::MAX;
        for (op, to, from, args, expected) in [
            (Op::Add, I8, I8, [200, 100], 44),
            (Op::Div(Signed), I8, I8, [0xf9, 2], 0xfd),
            (Op::Div(Unsigned), I8, I8, [0xf9, 2], 0x7c),
            (Op::Rem(Signed), I64, I64, [1 << 63, most], 0),
            (Op::MulHigh(Unsigned), I64, I64, [most, most], most - 1),
            (Op::MulHigh(Signed), I32, I32, [0xffff_ffff, 5], 0xffff_ffff),
            (Op::ShiftRight(Signed), I8, I8, [0x80, 3], 0xf0),
            (Op::LeadingZeros, I32, I32, [0, 0], 32),
            (Op::Less(Signed), Bool, I8, [0x80, 1], 1),
            (Op::Less(Unsigned), Bool, I8, [0x80, 1], 0),
            (Op::Extend(Signed), I32, I8, [0x80, 0], 0xffff_ff80),
            (Op::ToFloat(Signed), F32, I32, [0xffff_ffff, 0], 0xbf80_0000),
            (Op::FloatNegate, F32, F32, [0, 0], 0x8000_0000),
        ] {
            assert_eq!(fold(op, to, from, &args), Some(expected), "{op}");
        }
    }
}
