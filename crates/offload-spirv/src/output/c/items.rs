//! The loops over a group's items.

use super::expression::type_name;
use super::names::{Names, Part};
use super::plan::{ItemLoop, Kind, Limit, Runs, Step, Wait};
use crate::ir::{Block, End, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// `number` tells this loop's labels from those of the function's other loops.
pub(super) fn write(out: &mut String, names: Names<'_>, items: &ItemLoop, number: usize) {
    let mut body = Body {
        names,
        items,
        number,
        labels: items.labels(),
        guards: FxHashMap::default(),
        places: FxHashMap::default(),
    };
    if items.waits.is_empty() {
        body.start_runs(out);
    } else {
        body.start_turns(out);
    }
    body.declare(out);
    items.steps.iter().for_each(|&step| body.step(out, step));
    if !items.waits.is_empty() {
        put!(out, "next{number}: turns.places[item] = ENDED;");
    } else {
        put!(out, "next{number}:;");
    }
    put!(out, "}}\n}}");
}

/// What one item does in a loop.
struct Body<'a> {
    names: Names<'a>,
    items: &'a ItemLoop,
    number: usize,
    labels: FxHashMap<Block, usize>,
    guards: FxHashMap<Block, bool>,
    /// The number of each wait's place. The entries have the numbers behind these.
    places: FxHashMap<Wait, usize>,
}

impl Body<'_> {
    /// Opens a loop over runs, and in it a loop over the items of a run.
    fn start_runs(&mut self, out: &mut String) {
        let (names, function) = (self.names, self.names.plan.function);
        let runs = Runs::new(names.plan, self.items);
        put!(
            out,
            "{} {{",
            if runs.values.is_empty() {
                "ONE_RUN"
            } else {
                "EACH_RUN"
            }
        );
        for &value in &runs.values {
            let ty = type_name(function[value].ty);
            put!(
                out,
                "const {ty} v{} = {};",
                value.0,
                names.expression(value)
            );
        }
        for &limit in &runs.limits {
            put!(
                out,
                "last = offload_c_min_u64(last, {});",
                room(names, limit)
            );
        }
        for (&block, &has_work) in &runs.guards {
            let condition = names.operand(function[block].end.args()[0]);
            put!(
                out,
                "if ({}{condition}) continue;",
                if has_work { "!" } else { "" }
            );
        }
        put!(out, "const u64 count = last + 1; u32 j = 0;");
        put!(
            out,
            "{}EACH_ITEM {{",
            if runs.is_parallel { "PARALLEL " } else { "" }
        );
        self.guards = runs.guards;
        self.names = names.within(match self.items.entries.is_empty() {
            true => Part::Run,
            false => Part::RunWithEntries,
        });
        for entry in &self.items.entries {
            put!(out, "if (entry == {}) goto from_{entry};", entry.0);
        }
    }

    /// Opens a loop over the turns of subgroups, and in it a loop over the lanes that go on.
    fn start_turns(&mut self, out: &mut String) {
        let ItemLoop { entries, waits, .. } = self.items;
        self.names = self.names.within(Part::Turn);
        self.places = waits.iter().copied().zip(0..).collect();
        for (entry, place) in entries.iter().zip(waits.len()..) {
            put!(out, "if (entry == {}) start = {place};", entry.0);
        }
        put!(
            out,
            "EACH_TURN {{\nEACH_LANE {{\nLOAD_ID switch (NUMBER(turns.places[item])) {{"
        );
        for (place, wait) in waits.iter().enumerate() {
            match wait {
                Wait::At(value) => put!(out, "case {place}: goto after{};", value.0),
                Wait::Repeat(header) | Wait::Poll(header) => {
                    put!(out, "case {place}: goto {header};")
                }
            }
        }
        for (entry, place) in entries.iter().zip(waits.len()..) {
            put!(out, "case {place}: goto from_{entry};");
        }
        put!(out, "default: __builtin_unreachable();\n}}");
    }

    /// Declares the item's variables, and reads those that earlier loops have left in arrays.
    fn declare(&self, out: &mut String) {
        let (names, steps) = (self.names, &self.items.steps);
        let (function, kinds) = (names.plan.function, &names.plan.kinds);
        let mut declared: FxHashSet<Value> = FxHashSet::default();
        for &value in steps.iter().flat_map(|step| step.results(function)) {
            if declared.insert(value) && names.has_variable(value) {
                put!(out, "{} v{};", type_name(function[value].ty), value.0);
            }
        }
        for value in steps.iter().flat_map(|step| step.operands(function, kinds)) {
            if kinds[value] == Kind::Item
                && names.has_variable(value)
                && declared.insert(value)
                && let Some(element) = names.element(value)
            {
                put!(
                    out,
                    "const {} v{} = {element};",
                    type_name(function[value].ty),
                    value.0
                );
            }
        }
    }

    fn step(&self, out: &mut String, step: Step) {
        let (names, function, item) = (self.names, self.names.plan.function, self.names.item());
        match step {
            Step::Entry(block) => put!(out, "from_{block}:;"),
            Step::Label(block) => {
                put!(out, "{block}:;");
                for &param in function[block]
                    .params
                    .iter()
                    .filter(|it| names.has_variable(**it))
                {
                    if let Some(element) = names.element(param) {
                        put!(out, "v{} = {element};", param.0);
                    }
                }
            }
            Step::Run(value) => put!(out, "{}", names.assign(value, &names.expression(value))),
            Step::Send(value) => {
                for (field, &arg) in ["values", "lanes"].iter().zip(&function[value].args) {
                    put!(out, "exchange.{field}[{item}] = {};", names.operand(arg));
                }
            }
            Step::Wait(value) => {
                let reason = match function[value].op {
                    Op::Barrier => "BARRIER",
                    Op::Ballot(_) => "BALLOT",
                    Op::Shuffle(_) => "SHUFFLE",
                    _ => "MEET",
                };
                put!(
                    out,
                    "WAIT({}, {reason}) after{}:;",
                    self.places[&Wait::At(value)],
                    value.0
                );
            }
            Step::Receive(value) => {
                put!(
                    out,
                    "{}",
                    names.assign(value, &format!("exchange.results[{item}]"))
                );
            }
            Step::End(block) => self.end(out, block),
        }
    }

    fn end(&self, out: &mut String, block: Block) {
        let (names, plan) = (self.names, self.names.plan);
        let go = |next: Block| match self.labels.contains_key(&next) {
            true => format!("goto {next};"),
            false => format!("goto next{};", self.number),
        };
        match plan.function[block].end {
            End::Jump(next, _) => {
                let passing = names.pass(Step::End(block).passed(plan.function, &plan.kinds));
                let repeats = plan.order.start(next) <= plan.order.start(block);
                let place = |wait: Wait| self.places.get(&wait).filter(|_| repeats);
                match (place(Wait::Repeat(next)), place(Wait::Poll(next))) {
                    (Some(place), _) => put!(out, "{passing}WAIT({place}, MEET)"),
                    (_, Some(place)) => put!(out, "{passing}WAIT({place}, POLL)"),
                    _ => put!(out, "{passing}{}", go(next)),
                }
            }
            End::Branch(condition, [yes, no]) => match self.guards.get(&block) {
                Some(&has_work) => put!(out, "{}", go(if has_work { yes } else { no })),
                None => put!(
                    out,
                    "if ({}) {} else {}",
                    names.operand(condition),
                    go(yes),
                    go(no)
                ),
            },
            _ => put!(out, "goto next{};", self.number),
        }
    }
}

/// How many items may follow the first of a run before `limit` is passed.
fn room(names: Names<'_>, limit: Limit) -> String {
    let Limit {
        add, mask, step, ..
    } = limit;
    let minus = limit.minus.map_or("0".into(), |it| names.operand(it));
    let number = format!("({} - {minus} + {add}ul)", names.operand(limit.value));
    let distance = if step > 0 { "~" } else { "" };
    format!(
        "({distance}{number} & {mask}ul) / {}ul",
        step.unsigned_abs()
    )
}
