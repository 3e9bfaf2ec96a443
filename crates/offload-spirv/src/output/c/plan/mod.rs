//! Plans how one thread runs all items of a group. It knows nothing of C.
//!
//! The group follows the branches that all items take alike, and computes their common values once. All else
//! stands in loops over the items, and a barrier only ends such a loop. Where items may reach a barrier on
//! different paths, each runs to its next wait and is resumed there later. No block is ever copied.

mod arrays;
mod kinds;
mod linear;
mod order;
mod packs;
mod polls;
mod regions;
mod runs;
mod scattered;
mod stages;
#[cfg(test)]
mod tests;
mod waits;

pub(super) use kinds::{Kind, slot_stride};
pub(super) use linear::Limit;
pub(super) use packs::Pack;
pub(super) use runs::Runs;
pub(super) use waits::Wait;

use crate::analysis::{Among, Graph, Uniformity};
use crate::ir::{Block, End, Function, Op, Value};
use arrays::Arrays;
use kinds::Kinds;
use order::Order;
use packs::Packs;
use regions::Regions;
use rustc_hash::FxHashMap;
use stages::Cutter;

pub(super) struct Plan<'a> {
    pub function: &'a Function,
    pub order: Order,
    pub kinds: Kinds,
    pub stages: Vec<Stage>,
    pub arrays: Arrays,
    pub packs: Packs,
}

/// One thing that the group does.
#[derive(Debug)]
pub(super) enum Stage {
    Label(Block),
    /// An instruction that runs once.
    Run(Value),
    Items(ItemLoop),
    /// Works out the results of a `Ballot` or a `Shuffle` from what all items have sent.
    Exchange(Value),
    /// The end of a block, without the values that it passes for each item.
    End(Block),
    /// Goes from a block to the `Region` with this number.
    Enter(usize, Block),
    /// The label of a loop that has entries.
    Region(usize),
    /// Goes on at this block, or else ends the group.
    Leave(Option<Block>),
}

/// A loop over the items. An item's turn ends with the last step, or when it goes to a block that has no label here.
#[derive(Debug, Default)]
pub(super) struct ItemLoop {
    pub steps: Vec<Step>,
    /// The blocks from which the group may come. If there are none, each item starts at the first step.
    pub entries: Vec<Block>,
    /// A loop that has waits also has entries.
    pub waits: Vec<Wait>,
}

/// One thing that an item does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// The item starts here if the group has come from this block.
    Entry(Block),
    Label(Block),
    Run(Value),
    /// Hands in the operands of a `Ballot` or a `Shuffle`.
    Send(Value),
    Wait(Value),
    /// Takes the result of a `Ballot` or a `Shuffle`.
    Receive(Value),
    End(Block),
}

impl<'a> Plan<'a> {
    /// The plan for a group of any size.
    pub fn new(function: &'a Function) -> Self {
        let graph = Graph::new(function);
        let order = Order::new(function, &graph);
        let polling = polls::polling_loops(function, &order);
        let waits = function.instructions().any(|it| it.op.waits());
        let shares_slots = !waits && polling.is_empty();
        let divide = |parting: &[Block]| {
            let uniformity = Uniformity::with_parting(function, &graph, Among::Group, parting);
            // An item that polls may wait for what another does much later, so no two items can be kept in step.
            let regions = (waits && polling.is_empty())
                .then(|| Regions::divergent(function, &graph, &order, &uniformity))
                .flatten()
                .unwrap_or_else(|| Regions::whole(function, &graph, &order));
            let kinds = Kinds::new(function, &order, &uniformity, &regions, shares_slots);
            (regions, kinds)
        };
        let (mut regions, mut kinds) = divide(&[]);
        let parting = scattered::exits(function, &order, &regions, &kinds);
        if !parting.is_empty() {
            (regions, kinds) = divide(&parting);
        }
        Self::cut(function, &graph, order, &regions, kinds, &polling)
    }

    /// The plan for a group of one item, which has no loops over items. `function` must not wait.
    pub fn of_one_item(function: &'a Function) -> Self {
        let graph = Graph::new(function);
        let order = Order::new(function, &graph);
        let regions = Regions::none(function, &graph, &order);
        let kinds = Kinds::of_one_item(function);
        Self {
            packs: Packs::find(function, &graph),
            ..Self::cut(function, &graph, order, &regions, kinds, &[])
        }
    }

    /// Whether only some of a group's items may come to an operation of a subgroup, so that they must take turns.
    pub fn has_parted_subgroups(&self) -> bool {
        let loops = self.stages.iter().filter_map(Stage::item_loop);
        let mut waits = loops.flat_map(|items| &items.waits);
        waits.any(|wait| matches!(*wait, Wait::At(value) if self.function[value].op != Op::Barrier))
    }

    /// Whether a jump must do anything to give `param` the value of `arg`.
    pub fn needs_copy(&self, param: Value, arg: Value) -> bool {
        let array = self.arrays.of(param);
        param != arg && (array.is_none() || array != self.arrays.of(arg))
    }

    fn cut(
        function: &'a Function,
        graph: &Graph,
        order: Order,
        regions: &Regions,
        kinds: Kinds,
        polling: &[Block],
    ) -> Self {
        let dominators = graph.dominators(function);
        let cutter = Cutter {
            function,
            graph,
            dominators: &dominators,
            order: &order,
            regions,
            kinds: &kinds,
            polling,
        };
        let stages = cutter.stages();
        let loops: Vec<&ItemLoop> = stages.iter().filter_map(Stage::item_loop).collect();
        let arrays = Arrays::new(function, &order, &dominators, &kinds, &loops);
        Self {
            function,
            order,
            kinds,
            stages,
            arrays,
            packs: Packs::default(),
        }
    }
}

impl Stage {
    pub fn item_loop(&self) -> Option<&ItemLoop> {
        match self {
            Self::Items(items) => Some(items),
            _ => None,
        }
    }
}

impl ItemLoop {
    /// The index of each block's label among the steps.
    pub fn labels(&self) -> FxHashMap<Block, usize> {
        let label = |(at, step): (usize, &Step)| match step {
            Step::Label(block) => Some((*block, at)),
            _ => None,
        };
        self.steps.iter().enumerate().filter_map(label).collect()
    }
}

impl Step {
    /// The values that it defines.
    pub fn results<'a>(&'a self, function: &'a Function) -> &'a [Value] {
        match self {
            Self::Label(block) => &function[*block].params,
            Self::Run(value) | Self::Receive(value) => std::slice::from_ref(value),
            _ => &[],
        }
    }

    /// The parameters that a jump sets for each item, with their arguments.
    pub fn passed(
        self,
        function: &Function,
        kinds: &Kinds,
    ) -> impl Iterator<Item = (Value, Value)> {
        let (params, args): (&[Value], &[Value]) = match self {
            Self::End(block) => match &function[block].end {
                End::Jump(next, args) => (&function[*next].params, args),
                _ => (&[], &[]),
            },
            _ => (&[], &[]),
        };
        let pairs = params.iter().copied().zip(args.iter().copied());
        pairs.filter(|&(param, _)| kinds[param] == Kind::Item)
    }

    /// The values that it reads.
    pub fn operands(self, function: &Function, kinds: &Kinds) -> impl Iterator<Item = Value> {
        let own = match self {
            Self::Run(value) | Self::Send(value) => &function[value].args[..],
            Self::End(block) if matches!(function[block].end, End::Branch(..)) => {
                function[block].end.args()
            }
            _ => &[],
        };
        (own.iter().copied()).chain(self.passed(function, kinds).map(|(_, arg)| arg))
    }
}
