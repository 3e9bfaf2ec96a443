//! Finds the file that expands an instruction.

use super::call::{Call, Expansion};
use super::convert::{from_bfloat, to_bfloat};
use super::{
    atomic, barrier, collective, integer, math, memory, printf, relational, subgroup, vector,
};
use rspirv::spirv::{self, OpenclStd100Op};

pub(super) fn opencl(call: &mut Call, op: OpenclStd100Op) -> Option<Expansion> {
    if op == OpenclStd100Op::printf {
        return Some(printf::expand(call));
    }
    let topics = [
        math::opencl,
        integer::opencl,
        vector::opencl,
        relational::opencl,
        memory::opencl,
    ];
    topics.into_iter().find_map(|expand| expand(call, op))
}

pub(super) fn instruction(call: &mut Call, op: spirv::Op) -> Option<Expansion> {
    use spirv::Op::*;
    let number = call.result.number;
    Some(match op {
        // These only help an optimiser.
        LifetimeStart
        | LifetimeStop
        | AssumeTrueKHR
        | UntypedPrefetchKHR
        | SubgroupBlockPrefetchINTEL
        | LoopControlINTEL => Ok(Vec::new()),
        ExpectKHR | ArithmeticFenceEXT => call.each_lane(|_, [x]| x),
        FmaKHR => call.each_lane(|code, args| math::fused(code, number, args)),
        ConvertFToBF16INTEL => call.each_lane(|code, [x]| to_bfloat(code, x)),
        ConvertBF16ToFINTEL => call.each_lane(|code, [x]| from_bfloat(code, x)),
        GroupAsyncCopy => memory::group_copy(call),
        _ => {
            let topics = [
                barrier::instruction,
                atomic::instruction,
                integer::instruction,
                vector::instruction,
                relational::instruction,
                subgroup::instruction,
                collective::instruction,
            ];
            return topics.into_iter().find_map(|expand| expand(call, op));
        }
    })
}
