//! Reductions, scans and broadcasts, over a subgroup or a whole group.

use super::barrier::{Meeting, wait};
use super::bits::range;
use super::call::{Call, Expansion, narrow, widen};
use super::operand::Number;
use super::subgroup::{self, active, lanes_below, last_lane, shuffle};
use crate::error::bail;
use crate::ir::Sign::{Signed, Unsigned};
use crate::ir::{Access, Builder, Builtin, Op, Type, Value};
use rspirv::spirv::{self, GroupOperation};

/// The subgroups whose totals pass through shared memory at once. A group with more takes several rounds.
const TOTALS: u64 = 32;

/// Expands `op` if it combines or spreads the values of many items.
pub(super) fn instruction(call: &mut Call, op: spirv::Op) -> Option<Expansion> {
    use spirv::Op::*;
    let combine = match op {
        GroupBroadcast => return Some(broadcast(call)),
        GroupAny => return Some(vote(call, Op::Or)),
        GroupAll => return Some(vote(call, Op::And)),
        GroupIAdd | GroupNonUniformIAdd => Op::Add,
        GroupFAdd | GroupNonUniformFAdd => Op::FloatAdd,
        GroupIMulKHR | GroupNonUniformIMul => Op::Mul,
        GroupFMulKHR | GroupNonUniformFMul => Op::FloatMul,
        GroupSMin | GroupNonUniformSMin => Op::Min(Signed),
        GroupUMin | GroupNonUniformUMin => Op::Min(Unsigned),
        GroupFMin | GroupNonUniformFMin => Op::FloatMin,
        GroupSMax | GroupNonUniformSMax => Op::Max(Signed),
        GroupUMax | GroupNonUniformUMax => Op::Max(Unsigned),
        GroupFMax | GroupNonUniformFMax => Op::FloatMax,
        GroupBitwiseAndKHR
        | GroupLogicalAndKHR
        | GroupNonUniformBitwiseAnd
        | GroupNonUniformLogicalAnd => Op::And,
        GroupBitwiseOrKHR
        | GroupLogicalOrKHR
        | GroupNonUniformBitwiseOr
        | GroupNonUniformLogicalOr => Op::Or,
        GroupBitwiseXorKHR
        | GroupLogicalXorKHR
        | GroupNonUniformBitwiseXor
        | GroupNonUniformLogicalXor => Op::Xor,
        _ => return None,
    };
    Some(Meeting::take(call).and_then(|meeting| {
        let fold = Fold {
            meeting,
            combine,
            operation: subgroup::take_operation(call)?,
            has_gaps: subgroup::is_non_uniform(op),
        };
        fold.expand(call)
    }))
}

fn vote(call: &mut Call, combine: Op) -> Expansion {
    match (Meeting::take(call)?, combine) {
        (Meeting::Subgroup, Op::Or) => call.each_lane(|code, [x]| subgroup::any(code, x)),
        (Meeting::Subgroup, _) => call.each_lane(|code, [x]| subgroup::all(code, x)),
        (meeting, _) => {
            let (operation, has_gaps) = (GroupOperation::Reduce, false);
            Fold {
                meeting,
                combine,
                operation,
                has_gaps,
            }
            .expand(call)
        }
    }
}

fn broadcast(call: &mut Call) -> Expansion {
    if Meeting::take(call)? == Meeting::Subgroup {
        return subgroup::broadcast(call);
    }
    let ([_, id], number) = (call.operands()?, call.result.number);
    let code = call.code();
    let mut is_source = code.constant(Type::Bool, 1);
    for (axis, &wanted) in (0..3).zip(&id.lanes) {
        // A single number counts the items of the whole group.
        let own = match id.lanes.len() {
            1 => code.local_index(),
            _ => code.builtin(Builtin::LocalId(axis)),
        };
        let wanted = code.resize(wanted, Type::I32, Unsigned);
        let is_wanted = code.binary(Op::Equal, own, wanted);
        is_source = code.binary(Op::And, is_source, is_wanted);
    }
    let place = call.context.shared_variable(8, 8);
    call.each_lane(|code, [value]| {
        in_storable_form(code, value, number, |code, value| {
            code.only_if(is_source, |code| {
                code.store(place, value, Access::aligned(8))
            });
            wait(code, Meeting::Group);
            let value = code.load(code.ty(value), place, Access::aligned(8));
            wait(code, Meeting::Group);
            value
        })
    })
}

/// Computes with an integer in the place of a `Bool`, and a float in that of a half.
fn in_storable_form(
    code: &mut Builder,
    value: Value,
    number: Number,
    compute: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let value = match number {
        Number::Bool => code.one_if(value, Type::I32),
        _ => widen(code, value, number),
    };
    let result = compute(code, value);
    match number {
        Number::Bool => code.with_constant(Op::NotEqual, result, 0),
        _ => narrow(code, result, number),
    }
}

/// A reduction or a scan.
#[derive(Clone, Copy)]
struct Fold {
    meeting: Meeting,
    combine: Op,
    operation: GroupOperation,
    /// Whether a lane may be missing below one that takes part.
    has_gaps: bool,
}

impl Fold {
    fn expand(self, call: &mut Call) -> Expansion {
        let is_clustered = self.operation == GroupOperation::ClusteredReduce;
        if self.meeting == Meeting::Group && (self.has_gaps || is_clustered) {
            bail!(
                Unsupported,
                "expected the scope Subgroup, and found Workgroup"
            );
        }
        let mut members = active(call.code());
        if is_clustered {
            let [_, size] = call.operands()?;
            members = cluster(call.code(), members, size.scalar()?);
        }
        let (number, steps) = (call.result.number, call.context.output().lanes().ilog2());
        let totals =
            (self.meeting == Meeting::Group).then(|| call.context.shared_variable(TOTALS * 8, 8));
        call.each_lane(|code, [value]| {
            in_storable_form(code, value, number, |code, value| {
                let lane = code.builtin(Builtin::Lane);
                let previous = (self.has_gaps || is_clustered).then(|| {
                    let below = lanes_below(code, members, lane);
                    last_lane(code, below)
                });
                let scanned = self.scan(code, value, previous, steps);
                let last = last_lane(code, members);
                let own = match self.operation {
                    GroupOperation::InclusiveScan => scanned,
                    GroupOperation::ExclusiveScan => {
                        let from = previous.unwrap_or_else(|| code.with_constant(Op::Sub, lane, 1));
                        let (earlier, is_first) =
                            (shuffle(code, scanned, from), code.has_sign(from));
                        let identity = self.identity(code, value);
                        code.select(is_first, identity, earlier)
                    }
                    _ if totals.is_some() => self.identity(code, value),
                    _ => shuffle(code, scanned, last),
                };
                let Some(totals) = totals else { return own };
                let is_last = code.binary(Op::Equal, lane, last);
                let others = self.of_subgroups(code, totals, scanned, is_last);
                code.binary(self.combine, others, own)
            })
        })
    }

    /// The value that changes nothing when it is combined with one like `value`.
    fn identity(self, code: &mut Builder, value: Value) -> Value {
        let ty = code.ty(value);
        match self.combine {
            Op::FloatMul => code.float(ty, 1.0),
            Op::FloatMin => code.float(ty, f64::INFINITY),
            Op::FloatMax => code.float(ty, f64::NEG_INFINITY),
            Op::Mul => code.constant(ty, 1),
            Op::And => code.constant(ty, u64::MAX),
            Op::Min(sign) => code.constant(ty, range(ty.bits(), sign).1 as u64),
            Op::Max(sign) => code.constant(ty, range(ty.bits(), sign).0 as u64),
            _ => code.constant(ty, 0),
        }
    }

    /// Combines each lane's value with those of all members below it. Each step reaches twice as far back.
    /// Where there are gaps, `previous` is the next member below, or negative, and the lanes pass it on too.
    fn scan(
        self,
        code: &mut Builder,
        mut value: Value,
        mut previous: Option<Value>,
        steps: u32,
    ) -> Value {
        let lane = code.builtin(Builtin::Lane);
        for step in 0..steps {
            let from = previous.unwrap_or_else(|| code.with_constant(Op::Sub, lane, 1 << step));
            let (earlier, is_done) = (shuffle(code, value, from), code.has_sign(from));
            let combined = code.binary(self.combine, earlier, value);
            value = code.select(is_done, value, combined);
            previous = previous.map(|from| {
                let further = shuffle(code, from, from);
                code.select(is_done, from, further)
            });
        }
        value
    }

    /// Combines the totals of all subgroups, or for a scan of those before this one. The last lane has the `total`.
    fn of_subgroups(
        self,
        code: &mut Builder,
        totals: Value,
        total: Value,
        is_last: Value,
    ) -> Value {
        let (ty, access) = (code.ty(total), Access::aligned(8));
        let place = |code: &mut Builder, subgroup| {
            let index = code.with_constant(Op::And, subgroup, TOTALS - 1);
            let index = code.resize(index, Type::I64, Unsigned);
            code.element(totals, index, 8)
        };
        let [own, size] = [Builtin::SubgroupId, Builtin::SubgroupSize].map(|one| code.builtin(one));
        let items = code.group_items();
        let last_item = code.with_constant(Op::Sub, items, 1);
        let last = code.binary(Op::Div(Unsigned), last_item, size);
        let count = code.with_constant(Op::Add, last, 1);
        let wanted = if self.operation == GroupOperation::Reduce {
            count
        } else {
            own
        };

        let round = |code: &mut Builder, [first, sum]: [Value; 2]| {
            let own_first = code.with_constant(Op::And, own, !(TOTALS - 1));
            let has_turn = code.binary(Op::Equal, own_first, first);
            let writes = code.binary(Op::And, has_turn, is_last);
            let own_place = place(code, own);
            code.only_if(writes, |code| code.store(own_place, total, access));
            wait(code, Meeting::Group);
            let next = code.with_constant(Op::Add, first, TOTALS);
            let end = code.binary(Op::Min(Unsigned), next, wanted);
            let [_, sum] = code.repeat_while(
                [first, sum],
                |code, [subgroup, _]| code.binary(Op::Less(Unsigned), subgroup, end),
                |code, [subgroup, sum]| {
                    let pointer = place(code, subgroup);
                    let total = code.load(ty, pointer, access);
                    [
                        code.with_constant(Op::Add, subgroup, 1),
                        code.binary(self.combine, sum, total),
                    ]
                },
            );
            wait(code, Meeting::Group);
            [next, sum]
        };
        let start = [code.constant(Type::I32, 0), self.identity(code, total)];
        code.repeat_while(
            start,
            |code, [first, _]| code.binary(Op::Less(Unsigned), first, count),
            round,
        )[1]
    }
}

/// The `members` that are in the same run of `size` lanes as this one. The size is a power of two.
fn cluster(code: &mut Builder, members: Value, size: Value) -> Value {
    let (lane, size) = (
        code.builtin(Builtin::Lane),
        code.resize(size, Type::I32, Unsigned),
    );
    let high_bits = code.negate(size);
    let first = code.binary(Op::And, lane, high_bits);
    let end = code.binary(Op::Add, first, size);
    let [before, until_end] = [first, end].map(|end| lanes_below(code, members, end));
    code.binary(Op::Xor, before, until_end)
}
