//! Finds neighbouring loads, and neighbouring stores, that one instruction of up to 16 bytes can do.
//!
//! Such a *run* of loads is done where its first load stands, and a run of stores where its last store
//! stands. So the accesses of a run must have nothing between them that they cannot be moved past.

use crate::analysis::low_zeros;
use crate::ir::{Access, Function, Op, Space, Type, Value, Variable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

const RUN_BYTES: i64 = 16;
/// How many sets of accesses may be open at once, and how many accesses each may have. They bound the time.
const MOST_SETS: usize = 32;
const MOST_ACCESSES: usize = 256;
/// How far the computation of a pointer is followed back.
const DEPTH: u32 = 5;

/// The bytes that a load or a store reaches, counted from a pointer.
pub(super) struct Place {
    base: Value,
    pub offset: i64,
    bytes: i64,
}

impl Place {
    fn span(&self) -> Range<i64> {
        self.offset..self.offset + self.bytes
    }
}

/// The value that a load gives, or that a store takes.
pub(super) fn accessed(function: &Function, access: Value) -> Value {
    *function[access].args.get(1).unwrap_or(&access)
}

/// Takes a small constant off `pointer`, which an instruction can hold and which cannot wrap around.
pub(super) fn split(function: &Function, pointer: Value) -> (Value, i64) {
    match function.base_and_offset(pointer) {
        (base, offset) if offset.unsigned_abs() < 1 << 30 => (base, offset),
        _ => (pointer, 0),
    }
}

pub(super) fn place(function: &Function, access: Value) -> Place {
    let (base, offset) = split(function, function[access].args[0]);
    let bytes = function[accessed(function, access)].ty.bytes().into();
    Place {
        base,
        offset,
        bytes,
    }
}

/// The runs of a function.
#[derive(Default)]
pub(super) struct Runs(FxHashMap<Value, SmallVec<[Value; 4]>>);

/// Loads or stores from one pointer, of which any may be done together.
struct Set {
    base: Value,
    is_store: bool,
    is_constant: bool,
    members: Vec<Member>,
    /// For loads, what is stored through the same pointer behind the first of them.
    passed: Vec<Range<i64>>,
}

struct Member {
    access: Value,
    /// Its place in the block.
    position: usize,
    span: Range<i64>,
    align: u32,
}

impl Runs {
    pub fn find(function: &Function, variables: &[Variable]) -> Self {
        let mut runs = Self::default();
        for block in &function.blocks {
            let mut open: Vec<Set> = Vec::new();
            for (position, &value) in block.body.iter().enumerate() {
                match function[value].op {
                    Op::Load(access) | Op::Store(access) if !access.is_volatile => {
                        let known = alignment(function, variables, function[value].args[0]);
                        let align = access.align.max(known);
                        let access = Access { align, ..access };
                        runs.add(function, &mut open, value, position, access);
                    }
                    op if op.has_effect() || op.waits() => {
                        let ended = open.extract_if(.., |set| !set.is_constant);
                        ended.for_each(|set| runs.close(set));
                    }
                    _ => {}
                }
            }
            open.into_iter().for_each(|set| runs.close(set));
        }
        runs
    }

    /// The accesses that are done where `access` stands, in the order of their addresses.
    pub fn written_at<'a>(&'a self, access: &'a Value) -> &'a [Value] {
        (self.0.get(access)).map_or(std::slice::from_ref(access), |run| run)
    }

    fn add(
        &mut self,
        function: &Function,
        open: &mut Vec<Set>,
        value: Value,
        position: usize,
        access: Access,
    ) {
        let (place, is_store) = (place(function, value), function[value].ty == Type::Void);
        let is_constant = access.is_constant && !is_store;
        let is_own = |set: &Set| {
            (set.base, set.is_store, set.is_constant) == (place.base, is_store, is_constant)
        };
        let overlaps = |span: &Range<i64>| span.start < place.span().end && place.offset < span.end;
        let must_end = |set: &mut Set| {
            let has_member_there = || set.members.iter().any(|it| overlaps(&it.span));
            if set.members.len() + set.passed.len() >= MOST_ACCESSES {
                true
            } else if is_own(set) {
                // A load moves up past the stores that the set has passed.
                set.passed.iter().any(overlaps) || is_store && has_member_there()
            } else if is_constant || set.is_constant || !is_store && !set.is_store {
                false
            } else if set.base != place.base {
                may_overlap(function, set.base, place.base)
            } else if set.is_store {
                has_member_there()
            } else {
                set.passed.push(place.span());
                false
            }
        };
        open.extract_if(.., must_end)
            .for_each(|set| self.close(set));

        let member = Member {
            access: value,
            position,
            span: place.span(),
            align: access.align,
        };
        if let Some(set) = open.iter_mut().find(|set| is_own(set)) {
            return set.members.push(member);
        }
        if open.len() == MOST_SETS {
            self.close(open.remove(0));
        }
        // Earlier stores may still move down, behind the first of these loads.
        let stores = open
            .iter()
            .filter(|set| set.is_store && set.base == place.base);
        let passed = stores
            .flat_map(|set| &set.members)
            .map(|it| it.span.clone());
        let passed = passed.filter(|_| !is_constant).collect();
        open.push(Set {
            base: place.base,
            is_store,
            is_constant,
            members: vec![member],
            passed,
        });
    }

    /// Divides a set into the longest runs that are aligned to their size.
    fn close(&mut self, mut set: Set) {
        let Some(best) = set.members.iter().max_by_key(|member| member.align) else {
            return;
        };
        // The best aligned member tells how all the others are aligned.
        let (aligned_at, align) = (best.span.start, i64::from(best.align).min(RUN_BYTES));
        set.members.sort_by_key(|member| member.span.start);
        let mut rest = &set.members[..];
        while let Some(first) = rest.first() {
            let sizes = [16, 8, 4, 2].into_iter();
            let count = sizes
                .filter(|&bytes| bytes <= align && (first.span.start - aligned_at) % bytes == 0)
                .find_map(|bytes| count_that_fills(rest, bytes));
            let run;
            (run, rest) = rest.split_at(count.unwrap_or(1));
            let leader = match set.is_store {
                true => run.iter().max_by_key(|member| member.position),
                false => run.iter().min_by_key(|member| member.position),
            };
            if let Some(leader) = leader.filter(|_| run.len() > 1) {
                let accesses = run.iter().map(|member| member.access);
                self.0
                    .extend(accesses.clone().map(|it| (it, SmallVec::new())));
                self.0.insert(leader.access, accesses.collect());
            }
        }
    }
}

/// How many of the first `members` cover exactly `bytes` with no gap, if some do.
fn count_that_fills(members: &[Member], bytes: i64) -> Option<usize> {
    let start = members[0].span.start;
    let mut end = start;
    for (count, Member { span, .. }) in (1..).zip(members) {
        if span.start != end || (end - start) % (span.end - span.start) != 0 {
            break;
        }
        end = span.end;
        if end == start + bytes {
            return Some(count);
        }
    }
    None
}

/// Whether accesses from two different pointers may reach the same byte.
fn may_overlap(function: &Function, a: Value, b: Value) -> bool {
    let (a_type, b_type) = (function[a].ty, function[b].ty);
    if a_type != b_type {
        return [a_type, b_type].contains(&Type::Pointer(Space::Generic));
    }
    let origin = |pointer: Value| {
        let mut ops = steps_back(function, pointer).map(|at| function[at].op);
        ops.find(|op| matches!(op, Op::Variable(_) | Op::Slot(_) | Op::DynamicShared))
    };
    origin(a).zip(origin(b)).is_none_or(|(a, b)| a == b)
}

/// `pointer`, and the pointers from which it is an offset.
fn steps_back(function: &Function, pointer: Value) -> impl Iterator<Item = Value> {
    let earlier = |&at: &Value| (function[at].op == Op::Offset).then(|| function[at].args[0]);
    std::iter::successors(Some(pointer), earlier).take(DEPTH as usize)
}

/// The alignment that `pointer` has from its variable and its offsets. An access often states less.
fn alignment(function: &Function, variables: &[Variable], pointer: Value) -> u32 {
    let mut known = RUN_BYTES as u32;
    for step in steps_back(function, pointer).map(|at| &function[at]) {
        match step.op {
            Op::Offset => known = 1 << low_zeros(function, step.args[1], DEPTH).min(known.ilog2()),
            Op::Variable(index) => return known.min(variables[index as usize].align),
            Op::Slot(index) => return known.min(function.slots[index as usize].align),
            Op::DynamicShared => return known,
            _ => break,
        }
    }
    1
}

#[cfg(test)]
mod tests;
