//! Finds the space that each generic pointer points into, so that memory is reached by that space's own instructions.
//!
//! A pointer whose space is proved gets a *twin* in that space, which loads, stores and atomics then use. The generic
//! one stays for comparisons and the like, since a shared or private twin cannot be null.

use super::replace::Replacements;
use crate::analysis::Graph;
use crate::ir::{End, Function, Instruction, Op, Space, Type, Value};
use smallvec::SmallVec;

/// All blocks of `function` can be reached.
pub(super) fn infer(function: &mut Function) {
    let spaces = solve(function);
    let space_of = |value: Value| spaces[value.index()].filter(|space| *space != Space::Generic);
    let mut twins: Vec<Option<Value>> = vec![None; function.values.len()];
    // Only a pointer that is always null has no twin where one is needed.
    let twin = |function: &mut Function, twins: &[Option<Value>], value: Value, ty: Type| {
        twins[value.index()].unwrap_or_else(|| function.add_constant(ty, 0))
    };
    let mut replacements = Replacements::new(function);
    for block in Graph::new(function).order {
        let mut body: Vec<Value> = Vec::new();
        // A global twin has the same bits, so nothing else needs the generic pointer.
        let mut adopt =
            |function: &mut Function, body: &mut Vec<Value>, value: Value, twin: Value| {
                if function[twin].ty == Type::Pointer(Space::Global) {
                    let generic =
                        function.add(Instruction::new(Op::CastSpace, Type::GENERIC, &[twin]));
                    body.push(generic);
                    replacements.set(value, generic);
                }
                Some(twin)
            };
        for param in function[block].params.clone() {
            if let Some(space) = space_of(param) {
                let new = function.add_param(block, Type::Pointer(space));
                twins[param.index()] = adopt(function, &mut body, param, new);
            }
        }
        let mut known: Vec<(Value, Value)> = Vec::new();
        for value in std::mem::take(&mut function[block].body) {
            body.push(value);
            let mut it = function[value].clone();
            let first_twin = it.args.first().and_then(|first| twins[first.index()]);
            match (it.op, space_of(value), first_twin) {
                (Op::CastSpace, Some(_), _) => twins[value.index()] = Some(it.args[0]),
                (_, Some(space), _) => {
                    it.ty = Type::Pointer(space);
                    for arg in it
                        .args
                        .iter_mut()
                        .filter(|arg| spaces[arg.index()] != Some(Space::Generic))
                    {
                        *arg = twin(function, &twins, *arg, it.ty);
                    }
                    let new = function.add(it);
                    body.push(new);
                    twins[value.index()] = adopt(function, &mut body, value, new);
                }
                (Op::CastSpace, _, Some(twin)) if function[twin].ty == it.ty => {
                    known.push((value, twin))
                }
                (Op::IsIn(asked), _, Some(twin)) => {
                    known.push((
                        value,
                        function.add_constant(
                            Type::Bool,
                            (function[twin].ty == Type::Pointer(asked)).into(),
                        ),
                    ));
                }
                (Op::Atomic(..), _, Some(twin))
                    if function[twin].ty == Type::Pointer(Space::Private) => {}
                (op, _, Some(twin)) if op.reaches_memory() => function[value].args[0] = twin,
                _ => {}
            }
        }
        known
            .into_iter()
            .for_each(|(old, new)| replacements.set(old, new));
        function[block].body = body;
    }
    for block in function.all_blocks() {
        if let End::Jump(next, mut args) = function[block].end.clone() {
            for index in 0..args.len() {
                if let Some(space) = space_of(function[next].params[index]) {
                    args.push(twin(function, &twins, args[index], Type::Pointer(space)));
                }
            }
            function[block].end = End::Jump(next, args);
        }
    }
    replacements.apply(function);
}

/// The space of each generic pointer, or `None` if it is always null. Every other value counts as `Generic`.
fn solve(function: &Function) -> Vec<Option<Space>> {
    let mut spaces: Vec<Option<Space>> = vec![None; function.values.len()];
    let mut users: Vec<SmallVec<[Value; 2]>> = vec![SmallVec::new(); function.values.len()];
    let mut pending: Vec<(Value, Space)> = Vec::new();
    for (value, it) in (0..).map(Value).zip(&function.values) {
        match it.op {
            _ if it.ty != Type::GENERIC => spaces[value.index()] = Some(Space::Generic),
            Op::CastSpace => {
                pending.extend(function[it.args[0]].ty.space().map(|space| (value, space)))
            }
            Op::Offset => users[it.args[0].index()].push(value),
            Op::Select => it.args[1..]
                .iter()
                .for_each(|arg| users[arg.index()].push(value)),
            Op::Constant(0) | Op::Param => {}
            _ => pending.push((value, Space::Generic)),
        }
    }
    for block in &function.blocks {
        if let End::Jump(next, args) = &block.end {
            (args.iter().zip(&function[*next].params))
                .for_each(|(arg, &param)| users[arg.index()].push(param));
        }
    }
    let spread = |spaces: &mut [Option<Space>], mut pending: Vec<(Value, Space)>| {
        while let Some((value, found)) = pending.pop() {
            let known = spaces[value.index()];
            let space = if known.is_none_or(|it| it == found) {
                found
            } else {
                Space::Generic
            };
            if spaces[value.index()].replace(space) != Some(space) {
                pending.extend(users[value.index()].iter().map(|&user| (user, space)));
            }
        }
    };
    spread(&mut spaces, pending);
    // An offset from null may be any address.
    let from_null = (0..)
        .map(Value)
        .zip(&function.values)
        .filter(|(value, it)| it.op == Op::Offset && spaces[value.index()].is_none());
    let pending = from_null
        .map(|(value, _)| (value, Space::Generic))
        .collect();
    spread(&mut spaces, pending);
    spaces
}
