//! Loads and stores of vectors, and copies that a group makes together.

use super::call::{Call, Expansion};
use super::convert::resize_float;
use super::operand::{Number, Operand, Shape};
use crate::error::{Result, bail};
use crate::ir::{Access, Builder, Op, Rounding, Sign, Type, Value};
use rspirv::spirv::OpenclStd100Op as Std;

/// Expands `op` if it loads or stores.
pub(super) fn opencl(call: &mut Call, op: Std) -> Option<Expansion> {
    use Std::*;
    let is_aligned = matches!(op, vloada_halfn | vstorea_halfn | vstorea_halfn_r);
    let half = Some(Number::Half);
    Some(match op {
        vloadn => load(call, None, is_aligned),
        vload_half | vload_halfn | vloada_halfn => load(call, half, is_aligned),
        vstoren => store(call, None, is_aligned),
        vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn
        | vstorea_halfn_r => store(call, half, is_aligned),
        prefetch => Ok(Vec::new()),
        _ => return None,
    })
}

/// The bytes that a vector takes as a variable. One of three lanes takes as many as one of four.
fn padded_bytes(shape: Shape) -> u64 {
    u64::from(shape.number.ty().bytes()) * shape.lanes.next_power_of_two() as u64
}

/// Finds each lane of the vector with this index in an array. Unless they are aligned, vectors have no padding.
fn places(
    code: &mut Builder,
    [index, array]: [&Operand; 2],
    shape: Shape,
    is_aligned: bool,
) -> Result<Vec<(Value, Access)>> {
    let size = u64::from(shape.number.ty().bytes());
    let (stride, align) = match is_aligned {
        true => (padded_bytes(shape), padded_bytes(shape)),
        false => (size * shape.lanes as u64, size),
    };
    let index = code.resize(index.scalar()?, Type::I64, Sign::Unsigned);
    let start = code.element(array.scalar()?, index, stride);
    let access = Access::aligned(align as u32);
    let offsets = (0..shape.lanes as u64).map(|lane| lane * size);
    Ok(offsets
        .map(|offset| (code.offset(start, offset), access.at(offset)))
        .collect())
}

/// `stored` is the type of the lanes in memory, if they are converted.
fn load(call: &mut Call, stored: Option<Number>, is_aligned: bool) -> Expansion {
    let ([index, array], result) = (call.operands()?, call.result);
    let (code, number) = (call.code(), stored.unwrap_or(result.number));
    let places = places(code, [index, array], Shape { number, ..result }, is_aligned)?;
    let lane = |(pointer, access)| {
        let value = code.load(number.ty(), pointer, access);
        resize_float(code, value, number, result.number, Rounding::Nearest)
    };
    Ok(places.into_iter().map(lane).collect())
}

fn store(call: &mut Call, stored: Option<Number>, is_aligned: bool) -> Expansion {
    let [data, index, array] = call.operands()?;
    let mode = call.operands.get(3).map(Operand::scalar).transpose()?;
    let (code, number) = (call.code(), stored.unwrap_or(data.number));
    let rounding = match mode.map(|mode| code.function.constant(mode)) {
        None | Some(Some(0)) => Rounding::Nearest,
        Some(Some(1)) => Rounding::TowardsZero,
        Some(Some(2)) => Rounding::Up,
        Some(Some(3)) => Rounding::Down,
        Some(_) => bail!(
            Invalid,
            "expected a rounding mode from 0 to 3, and found another"
        ),
    };
    let lanes = data.lanes.len();
    let places = places(code, [index, array], Shape { number, lanes }, is_aligned)?;
    for (&lane, (pointer, access)) in data.lanes.iter().zip(places) {
        let value = resize_float(code, lane, data.number, number, rounding);
        code.store(pointer, value, access);
    }
    Ok(Vec::new())
}

/// Copies between shared and global memory at once, with the items of the group taking turns.
/// Waiting for its event is then a barrier.
pub(super) fn group_copy(call: &mut Call) -> Expansion {
    let [_, to, from, count, stride, event] = call.operands()?;
    let Some(element) = to.pointee.or(from.pointee) else {
        bail!(
            Invalid,
            "expected pointers to scalars or vectors, and found others"
        );
    };
    let (pointers, code) = ([to.scalar()?, from.scalar()?], call.code());
    let (first, items) = (code.local_index(), code.group_items());
    let [first, items, count, stride] = [first, items, count.scalar()?, stride.scalar()?]
        .map(|number| code.resize(number, Type::I64, Sign::Unsigned));
    let (ty, bytes) = (element.number.ty(), padded_bytes(element));
    let access = Access::aligned(bytes as u32);
    code.repeat_while(
        [first],
        |code, [index]| code.binary(Op::Less(Sign::Unsigned), index, count),
        |code, [index]| {
            // The stride is that of the side in global memory.
            let far = code.binary(Op::Mul, index, stride);
            let indices = if to.points_to_shared {
                [index, far]
            } else {
                [far, index]
            };
            let [to, from] = [0, 1].map(|side| code.element(pointers[side], indices[side], bytes));
            let offsets = (0..bytes).step_by(ty.bytes() as usize);
            let read = |offset| {
                let pointer = code.offset(from, offset);
                (offset, code.load(ty, pointer, access.at(offset)))
            };
            for (offset, value) in offsets.map(read).collect::<Vec<_>>() {
                let pointer = code.offset(to, offset);
                code.store(pointer, value, access.at(offset));
            }
            [code.binary(Op::Add, index, items)]
        },
    );
    Ok(event.lanes.clone())
}
