//! What a loop over the items works out once for each run, before it visits the run's items.

use super::linear::Limit;
use super::{ItemLoop, Kind, Plan, Step};
use crate::ir::{Block, End, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many jumps are followed to find out that a path does nothing.
const MOST_JUMPS: usize = 8;
/// The C compiler takes too long to vectorise a loop with more steps.
const MOST_VECTOR_STEPS: usize = 1000;

pub(in super::super) struct Runs {
    /// The linear values that the loop needs, each behind its operands.
    pub values: Vec<Value>,
    pub limits: Vec<Limit>,
    /// The branches that start the loop's body, each with the value of its condition for which a run has work.
    pub guards: FxHashMap<Block, bool>,
    /// The items can run side by side in vectors, and it is worth asking for that.
    pub is_parallel: bool,
}

impl Runs {
    pub fn new(plan: &Plan<'_>, items: &ItemLoop) -> Self {
        let (function, kinds) = (plan.function, &plan.kinds);
        let operands = items
            .steps
            .iter()
            .flat_map(|it| it.operands(function, kinds));
        let mut pending: Vec<Value> = operands.collect();
        let (mut values, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(value) = pending.pop() {
            if matches!(kinds[value], Kind::Linear(_)) && seen.insert(value) {
                values.push(value);
                pending.extend(&function[value].args);
            }
        }
        values.sort_unstable_by_key(|&value| plan.order.position(value));
        let steps = values.iter().filter_map(|&it| kinds.step(function, it));
        let mut seen = FxHashSet::default();
        let limits = steps
            .flat_map(|it| it.1)
            .filter(|&it| seen.insert(it))
            .collect();
        let labels = items.labels();
        Self {
            values,
            limits,
            guards: guards(plan, &items.steps, &labels),
            is_parallel: is_parallel(plan, &items.steps, &labels),
        }
    }
}

fn guards(
    plan: &Plan<'_>,
    steps: &[Step],
    labels: &FxHashMap<Block, usize>,
) -> FxHashMap<Block, bool> {
    let function = plan.function;
    let first_step = |block: Block| steps.get(labels.get(&block)? + 1).copied();
    let does_nothing = |mut block: Block| {
        for _ in 0..MOST_JUMPS {
            let end = match first_step(block) {
                None => return true,
                Some(Step::End(block)) => &function[block].end,
                Some(_) => return false,
            };
            match end {
                End::Jump(next, args) if args.is_empty() => block = *next,
                _ => return *end == End::Exit,
            }
        }
        false
    };
    let (mut guards, mut step) = (FxHashMap::default(), steps.first().copied());
    while let Some(Step::End(block)) = step
        && let End::Branch(condition, both) = function[block].end
        && plan.kinds.is_constant_in_run(condition)
        && let Some(idle) = both.iter().position(|&it| does_nothing(it))
    {
        guards.insert(block, idle == 1);
        step = first_step(both[1 - idle]);
    }
    guards
}

/// Between two barriers, items depend on each other only through atomics and volatile memory, or through slots
/// that they share. The compiler must not be asked to vectorise a loop that holds another.
fn is_parallel(plan: &Plan<'_>, steps: &[Step], labels: &FxHashMap<Block, usize>) -> bool {
    let function = plan.function;
    let is_plain = |(at, step): (usize, &Step)| match *step {
        Step::Run(value) => match function[value].op {
            Op::Load(access) | Op::Store(access) => !access.is_volatile,
            op => op.is_pure(),
        },
        Step::End(block) => {
            let mut next = function[block].end.successors().iter();
            next.all(|it| labels.get(it).is_none_or(|&label| label > at))
        }
        _ => true,
    };
    (function.slots.is_empty() || !plan.kinds.shares_slots)
        && steps.len() <= MOST_VECTOR_STEPS
        && steps.iter().enumerate().all(is_plain)
}
