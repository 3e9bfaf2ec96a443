//! The body of the function that runs one group.

use super::expression::type_name;
use super::frame::Frame;
use super::names::{Names, Part};
use super::plan::{Kind, Plan, Stage};
use super::{items, vectors};
use crate::ir::{Block, End, Interface, Op, Type, Value, Variable};

/// The CPU device launches no larger group.
const MOST_ITEMS: u32 = 1024;

pub(super) fn write(
    out: &mut String,
    plan: &Plan<'_>,
    interface: &Interface,
    variables: &[Variable],
) {
    let (function, part) = (plan.function, Part::Outside);
    let names = Names {
        plan,
        interface,
        part,
    };
    put!(out, "const group_t group = *described;");
    for axis in 0..3 {
        match interface.group_size {
            Some(size) => put!(out, "const u32 size{axis} = {}u;", size[axis]),
            None => put!(out, "const u32 size{axis} = group.size[{axis}];"),
        }
    }
    let required = interface
        .group_size
        .map(|it| it.into_iter().fold(1, u32::saturating_mul));
    let most_items = required.unwrap_or(MOST_ITEMS).min(MOST_ITEMS);
    put!(out, "const u32 items = size0 * size1 * size2;");
    put!(
        out,
        "if (size0 - 1 >= {most_items}u || items - 1 >= {most_items}u) return;"
    );
    let frame = Frame::new(plan, variables, most_items);
    *out += &frame.start();
    if !plan.kinds.shares_slots {
        put!(out, "exchange_t exchange; turns_t turns; u32 entry, start;");
    }
    for data in &function.blocks {
        for &value in data.params.iter().chain(&data.body) {
            if plan.kinds[value] == Kind::Group && function[value].ty != Type::Void {
                put!(out, "{} v{} = 0;", type_name(function[value].ty), value.0);
            }
        }
    }
    vectors::declare(out, names);
    for (number, stage) in plan.stages.iter().enumerate() {
        match *stage {
            Stage::Label(block) => {
                put!(out, "{block}:;");
                vectors::start_block(out, names, block);
            }
            Stage::Run(value) => {
                put!(out, "{}", names.assign(value, &names.expression(value)));
                vectors::follow(out, names, value);
            }
            Stage::Items(ref items) => items::write(out, names, items, number),
            Stage::Exchange(value) => match function[value].op {
                Op::Ballot(_) => put!(out, "offload_c_ballot(&exchange, items);"),
                _ => put!(out, "offload_c_shuffle(&exchange, items);"),
            },
            Stage::End(block) => end(out, names, block),
            Stage::Enter(region, from) => put!(out, "entry = {}; goto region{region};", from.0),
            Stage::Region(region) => put!(out, "region{region}:;"),
            Stage::Leave(Some(block)) => put!(out, "goto {block};"),
            Stage::Leave(None) => put!(out, "goto end;"),
        }
    }
    put!(out, "end: {}", frame.end());
}

fn end(out: &mut String, names: Names<'_>, block: Block) {
    let Plan {
        function, kinds, ..
    } = names.plan;
    match &function[block].end {
        End::Jump(next, args) => {
            let pairs = function[*next]
                .params
                .iter()
                .copied()
                .zip(args.iter().copied());
            let is_groups = |pair: &(Value, Value)| kinds[pair.0] == Kind::Group;
            let scalars = names.pass(pairs.filter(is_groups));
            put!(out, "{}goto {next};", vectors::pass(names, block, scalars));
        }
        End::Branch(condition, [yes, no]) => {
            put!(
                out,
                "if ({}) goto {yes}; else goto {no};",
                names.operand(*condition)
            );
        }
        _ => put!(out, "goto end;"),
    }
}
