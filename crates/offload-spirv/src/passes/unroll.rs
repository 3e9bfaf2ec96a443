//! Unrolls short loops that count, and steps their pointers instead of computing each from the counter.
//!
//! Compilers leave both to the device's back end, and NVIDIA's does them for few loops. Without them, a GPU
//! waits for each load in turn.
//!
//! The loop itself stays as it is. A new loop before it does several iterations in each *round*, for all the
//! rounds that surely come before the last iteration. So nothing behind the loop needs to change.

use crate::analysis::Graph;
use crate::ir::{Block, Builder, End, Function, Op, Sign, Type, Value};
use rustc_hash::FxHashMap;

/// The iterations in a round, and the most instructions that a loop may have to get such rounds. A very short
/// loop gets both kinds, one behind the other.
const ROUNDS: [(u64, usize); 2] = [(16, 16), (4, MOST_INSTRUCTIONS)];
const MOST_INSTRUCTIONS: usize = 48;
/// The loops behind this many stay as they are, which bounds the growth of a kernel.
const MOST_LOOPS: usize = 256;
/// The rounds are counted in 32 bits. The loop itself does any further ones.
const MOST_ROUNDS: u64 = 1 << 30;

/// Returns whether it has unrolled a loop. `function` is simplified, and must then be simplified again.
pub(super) fn unroll(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    let found = (function.all_blocks()).filter_map(|block| Loop::at(function, &graph, block));
    let loops: Vec<Loop> = found.take(MOST_LOOPS).collect();
    let mut code = Builder::new(std::mem::take(function));
    loops.iter().for_each(|it| it.unroll(&mut code));
    *function = code.function;
    !loops.is_empty()
}

/// A loop of one block, which goes on while `counter + step` has not reached `limit`.
struct Loop {
    /// The only block outside it that leads to it.
    before: Block,
    block: Block,
    params: Vec<Value>,
    body: Vec<Value>,
    /// The parameters' values for the next iteration.
    next: Vec<Value>,
    /// The index of the parameter that counts.
    counter: usize,
    step: i64,
    limit: Value,
    /// The loop also ends beyond the limit, in the order of such numbers.
    order: Option<Sign>,
}

/// What stands for each value of a loop. A value from outside stands for itself.
#[derive(Default)]
struct Copies(FxHashMap<Value, Value>);

impl Copies {
    fn of(params: &[Value], args: &[Value]) -> Self {
        Self(params.iter().copied().zip(args.iter().copied()).collect())
    }

    fn get(&self, value: Value) -> Value {
        *self.0.get(&value).unwrap_or(&value)
    }

    /// Appends a copy of the instruction `value`.
    fn add(&mut self, code: &mut Builder, value: Value) {
        let mut instruction = code.function[value].clone();
        (instruction.args.iter_mut()).for_each(|arg| *arg = self.get(*arg));
        let copy = code.function.add(instruction);
        code.function[code.block].body.push(copy);
        self.0.insert(value, copy);
    }
}

/// What is added to `param` to give `next`, if that is how `next` is computed.
fn increment(function: &Function, param: Value, next: Value) -> Option<Value> {
    match (function[next].op, &function[next].args[..]) {
        (Op::Add | Op::Offset, &[a, b] | &[b, a]) if a == param => Some(b),
        _ => None,
    }
}

impl Loop {
    fn at(function: &Function, graph: &Graph, block: Block) -> Option<Self> {
        let data = &function[block];
        let (End::Branch(test, both), &[a, b]) = (&data.end, graph.predecessors(block)) else {
            return None;
        };
        let (back, before) = if both.contains(&a) { (a, b) } else { (b, a) };
        let End::Jump(_, next) = &function[back].end else {
            return None;
        };
        // Items that meet must do so in the same copy of the body.
        let is_simple = both.contains(&back)
            && function[back].body.is_empty()
            && data.body.len() + data.params.len() <= MOST_INSTRUCTIONS
            && !data.body.iter().any(|&it| function[it].op.waits());
        let (true, &[left, right]) = (is_simple, &function[*test].args[..]) else {
            return None;
        };
        // The loop goes on while `low` differs from `high`, or is less than it.
        let (low, high, order) = match (function[*test].op, both[0] == back) {
            (Op::NotEqual, true) | (Op::Equal, false) => (left, right, None),
            (Op::Less(sign), true) => (left, right, Some(sign)),
            (Op::LessEqual(sign), false) => (right, left, Some(sign)),
            _ => return None,
        };
        let (counted, limit) = if next.contains(&low) {
            (low, high)
        } else {
            (high, low)
        };
        let counter = next.iter().position(|&it| it == counted)?;
        let step = function.constant(increment(function, data.params[counter], counted)?)?;
        let step = function[counted].ty.signed(step);
        let nears_limit = step != 0 && (order.is_none() || (step > 0) == (counted == low));
        let is_fixed = !data.params.contains(&limit) && !data.body.contains(&limit);
        (nears_limit && is_fixed).then(|| Self {
            before,
            block,
            params: data.params.clone(),
            body: data.body.clone(),
            next: next.clone(),
            counter,
            step,
            limit,
            order,
        })
    }

    fn unroll(&self, code: &mut Builder) {
        code.block = self.before;
        let mut start = code.function[self.before].end.args().to_vec();
        for (iterations, most_instructions) in ROUNDS {
            if self.params.len() + self.body.len() <= most_instructions {
                start = self.add_loop(code, start, iterations);
            }
        }
        code.end(End::Jump(self.block, start));
    }

    /// Appends a loop with `iterations` in each round, and gives the parameters' values behind it.
    fn add_loop(&self, code: &mut Builder, start: Vec<Value>, iterations: u64) -> Vec<Value> {
        let types = |code: &Builder, args: &[Value]| -> Vec<Type> {
            args.iter().map(|&arg| code.ty(arg)).collect()
        };
        let (behind, results) = code.block_with_params(&types(code, &start));
        let rounds = self.rounds(code, start[self.counter], iterations);
        let zero = code.constant(Type::I32, 0);
        let has_rounds = code.binary(Op::NotEqual, rounds, zero);
        let [enter, skip] = code.branch(has_rounds);
        code.function[skip].end = End::Jump(behind, start.clone());

        // The new loop has the parameters of the old one, then its pointers, and then the number of its round.
        code.block = enter;
        let mut first = Copies::of(&self.params, &start);
        let pointers = self.stepping_pointers(code, &mut first);
        let first_pointers = pointers.iter().map(|&(pointer, _)| first.get(pointer));
        let args: Vec<Value> = (start.into_iter().chain(first_pointers).chain([zero])).collect();
        let (head, mut state) = code.block_with_params(&types(code, &args));
        code.end(End::Jump(head, args));
        code.block = head;
        (0..iterations).for_each(|_| self.iterate(code, &pointers, &mut state));
        let last = state.len() - 1;
        state[last] = code.with_constant(Op::Add, state[last], 1);
        let goes_on = code.binary(Op::Less(Sign::Signed), state[last], rounds);
        let [again, done] = code.branch(goes_on);
        code.function[done].end = End::Jump(behind, state[..self.params.len()].to_vec());
        code.function[again].end = End::Jump(head, state);
        code.block = behind;
        results
    }

    /// The `I32` number of whole rounds after each of which the loop would go on.
    fn rounds(&self, code: &mut Builder, start: Value, iterations: u64) -> Value {
        let (low, high) = if self.step > 0 {
            (start, self.limit)
        } else {
            (self.limit, start)
        };
        let distance = code.binary(Op::Sub, high, low);
        let room = code.with_constant(Op::Sub, distance, 1);
        let room = code.resize(room, Type::I64, Sign::Unsigned);
        let steps = code.with_constant(Op::Div(Sign::Unsigned), room, self.step.unsigned_abs());
        let rounds = code.with_constant(Op::Div(Sign::Unsigned), steps, iterations);
        let rounds = code.with_constant(Op::Min(Sign::Unsigned), rounds, MOST_ROUNDS);
        let rounds = code.resize(rounds, Type::I32, Sign::Unsigned);
        let Some(sign) = self.order else {
            return rounds;
        };
        let (is_short, none) = (
            code.binary(Op::Less(sign), low, high),
            code.constant(Type::I32, 0),
        );
        code.select(is_short, rounds, none)
    }

    /// Finds the pointers that grow by the same number of bytes in each iteration, and computes those numbers.
    /// `first` has the parameters' values in the first iteration, and gets those of the pointers.
    fn stepping_pointers(&self, code: &mut Builder, first: &mut Copies) -> Vec<(Value, Value)> {
        let is_inside = |value: &Value| self.params.contains(value) || self.body.contains(value);
        let mut steps: FxHashMap<Value, Value> = FxHashMap::default();
        for (&param, &next) in self.params.iter().zip(&self.next) {
            let step = increment(&code.function, param, next).filter(|step| !is_inside(step));
            steps.extend(step.map(|step| (param, step)));
        }
        let mut pointers: Vec<(Value, Value)> = Vec::new();
        for &value in &self.body {
            let (op, args) = (code.function[value].op, code.function[value].args.clone());
            let is_known = |arg: &Value| steps.contains_key(arg) || !is_inside(arg);
            let (true, &[a, b]) = (args.iter().all(is_known), &args[..]) else {
                continue;
            };
            let step = match (op, steps.get(&a), steps.get(&b)) {
                (Op::Add | Op::Offset, Some(&a), Some(&b)) => code.binary(Op::Add, a, b),
                (Op::Add | Op::Offset | Op::Sub, Some(&step), None) => step,
                (Op::Add | Op::Offset, None, Some(&step)) => step,
                (Op::Mul | Op::ShiftLeft, Some(&step), None) => code.binary(op, step, b),
                (Op::Mul, None, Some(&step)) => code.binary(op, step, a),
                _ => continue,
            };
            steps.insert(value, step);
            first.add(code, value);
            // A constant offset from another pointer costs nothing.
            if op == Op::Offset && code.function.constant(b).is_none() {
                pointers.push((value, step));
            }
        }
        pointers
    }

    /// Appends one iteration, and brings `state` up to date.
    fn iterate(&self, code: &mut Builder, pointers: &[(Value, Value)], state: &mut [Value]) {
        let (params, addresses) = state.split_at_mut(self.params.len());
        let mut copies = Copies::of(&self.params, params);
        for (&(pointer, step), address) in pointers.iter().zip(addresses) {
            copies.0.insert(pointer, *address);
            *address = code.binary(Op::Offset, *address, step);
        }
        for &value in &self.body {
            if !copies.0.contains_key(&value) {
                copies.add(code, value);
            }
        }
        (params.iter_mut().zip(&self.next)).for_each(|(param, &next)| *param = copies.get(next));
    }
}

#[cfg(test)]
mod tests;
