//! Atomic operations on LDS and on global memory.

use super::memory::{FLAT, GLOBAL, addresses};
use super::{Handler, Outcome};
use crate::context::Context;
use crate::instruction::Instruction;
use crate::operand::Value;
use crate::wave::{Lanes, active};
use crate::{Distance, Fault, LDS_APERTURE};
use rig_floats::{Format, NEAREST, greatest, least};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

/// Replaces a value in memory by `update(old, data, expected)`, atomically for the host too.
fn update<const SPACE: u64, T: Value>(
    context: &mut Context,
    instruction: &Instruction,
    reach: Distance,
    update: fn(T, T, T) -> T,
) -> Outcome {
    let operands = &instruction.operands;
    let returns = instruction.returns;
    let [vector, data, last] = [0, 1, 2].map(|index| &operands[index + usize::from(returns)]);
    let size = T::BITS as usize / 8;
    // Only a compare-and-swap looks at `expected`.
    let (data, expected) = match SPACE {
        LDS_APERTURE if instruction.swaps => (*last, *data),
        _ => (
            *data,
            data.step(if instruction.swaps { size / 4 } else { 0 }),
        ),
    };
    let addresses = addresses::<SPACE>(context.wave, vector, last, instruction.offsets[0]);
    let (mut values, expected): (Lanes<T>, Lanes<T>) =
        (context.wave.vector(&data), context.wave.vector(&expected));
    for lane in active(context.wave.exec()) {
        let bytes = context.locate(lane, addresses[lane], size, true)?;
        if !bytes.addr().is_multiple_of(size) {
            return Err(Fault::Misaligned(addresses[lane]));
        }
        if context.drops(reach, addresses[lane]) {
            values[lane] = T::default();
            continue;
        }
        let new = |old: u64| update(T::from_raw(old), values[lane], expected[lane]).raw();
        // SAFETY: `locate` vouches for the bytes, and they are aligned.
        values[lane] = T::from_raw(unsafe {
            match size {
                4 => AtomicU32::from_ptr(bytes.cast())
                    .update(SeqCst, SeqCst, |old| new(old.into()) as u32)
                    .into(),
                _ => AtomicU64::from_ptr(bytes.cast()).update(SeqCst, SeqCst, new),
            }
        });
    }
    if returns {
        context.wave.set_vector(&operands[0], &values, false);
    }
    Ok(())
}

/// The sums of the two 16-bit floats in each word.
fn add_pairs(format: Format, a: u32, b: u32) -> u32 {
    let sum = |shift: u32| format.decode((a >> shift).into()) + format.decode((b >> shift).into());
    (format.encode(sum(0), NEAREST) | format.encode(sum(16), NEAREST) << 16) as u32
}

/// The instructions of one `SPACE`, by their names in global memory and in LDS. Each line begins
/// with how far from the processor the operation can be carried out.
#[rustfmt::skip]
fn find_in<const SPACE: u64>(operation: &str) -> Option<Handler> {
    macro_rules! atomic {
        ($reach:ident, $type:ty, $update:expr) => { |context, instruction| update::<SPACE, $type>(context, instruction, Distance::$reach, $update) };
    }
    Some(match operation {
        "atomic_swap" | "wrxchg_b32" => atomic!(Host, u32, |_, new, _| new),
        "atomic_swap_x2" | "wrxchg_b64" => atomic!(Host, u64, |_, new, _| new),
        "atomic_cmpswap" | "cmpst_b32" => atomic!(Host, u32, |old, new, expected| if old == expected { new } else { old }),
        "atomic_cmpswap_x2" | "cmpst_b64" => atomic!(Host, u64, |old, new, expected| if old == expected { new } else { old }),
        "atomic_add" | "add_u32" => atomic!(Host, u32, |old, a, _| old.wrapping_add(a)),
        "atomic_add_x2" | "add_u64" => atomic!(Host, u64, |old, a, _| old.wrapping_add(a)),
        "atomic_sub" | "sub_u32" => atomic!(Fabric, u32, |old, a, _| old.wrapping_sub(a)),
        "atomic_sub_x2" | "sub_u64" => atomic!(Fabric, u64, |old, a, _| old.wrapping_sub(a)),
        "atomic_inc" | "inc_u32" => atomic!(Fabric, u32, |old, top, _| if old >= top { 0 } else { old + 1 }),
        "atomic_dec" | "dec_u32" => atomic!(Fabric, u32, |old, top, _| if old == 0 || old > top { top } else { old - 1 }),
        "atomic_inc_x2" | "inc_u64" => atomic!(Fabric, u64, |old, top, _| if old >= top { 0 } else { old + 1 }),
        "atomic_dec_x2" | "dec_u64" => atomic!(Fabric, u64, |old, top, _| if old == 0 || old > top { top } else { old - 1 }),
        "atomic_and" | "and_b32" => atomic!(Fabric, u32, |old, a, _| old & a),
        "atomic_and_x2" | "and_b64" => atomic!(Fabric, u64, |old, a, _| old & a),
        "atomic_or" | "or_b32" => atomic!(Fabric, u32, |old, a, _| old | a),
        "atomic_or_x2" | "or_b64" => atomic!(Fabric, u64, |old, a, _| old | a),
        "atomic_xor" | "xor_b32" => atomic!(Fabric, u32, |old, a, _| old ^ a),
        "atomic_xor_x2" | "xor_b64" => atomic!(Fabric, u64, |old, a, _| old ^ a),
        "atomic_umin" | "min_u32" => atomic!(Fabric, u32, |old, a, _| old.min(a)),
        "atomic_umin_x2" | "min_u64" => atomic!(Fabric, u64, |old, a, _| old.min(a)),
        "atomic_smin" | "min_i32" => atomic!(Fabric, i32, |old, a, _| old.min(a)),
        "atomic_smin_x2" | "min_i64" => atomic!(Fabric, i64, |old, a, _| old.min(a)),
        "atomic_umax" | "max_u32" => atomic!(Fabric, u32, |old, a, _| old.max(a)),
        "atomic_umax_x2" | "max_u64" => atomic!(Fabric, u64, |old, a, _| old.max(a)),
        "atomic_smax" | "max_i32" => atomic!(Fabric, i32, |old, a, _| old.max(a)),
        "atomic_smax_x2" | "max_i64" => atomic!(Fabric, i64, |old, a, _| old.max(a)),
        "atomic_add_f32" | "add_f32" => atomic!(Cache, f32, |old, a, _| old + a),
        "atomic_add_f64" | "add_f64" => atomic!(Cache, f64, |old, a, _| old + a),
        "atomic_pk_add_f16" | "pk_add_f16" => atomic!(Cache, u32, |old, a, _| add_pairs(Format::Half, old, a)),
        "atomic_pk_add_bf16" | "pk_add_bf16" => atomic!(Cache, u32, |old, a, _| add_pairs(Format::BFloat, old, a)),
        "min_f32" => atomic!(Cache, f32, |old, a, _| least(old.into(), a.into()) as f32),
        "max_f32" => atomic!(Cache, f32, |old, a, _| greatest(old.into(), a.into()) as f32),
        "atomic_min_f64" | "min_f64" => atomic!(Cache, f64, |old, a, _| least(old, a)),
        "atomic_max_f64" | "max_f64" => atomic!(Cache, f64, |old, a, _| greatest(old, a)),
        _ => return None,
    })
}

pub fn find(mnemonic: &str) -> Option<Handler> {
    match mnemonic.split_once('_')? {
        ("ds", operation) => find_in::<LDS_APERTURE>(&operation.replace("_rtn", "")),
        ("global", operation) => find_in::<GLOBAL>(operation),
        ("flat", operation) => find_in::<FLAT>(operation),
        _ => None,
    }
}
