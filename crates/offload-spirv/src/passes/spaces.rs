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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse::{assert_prints, parse};

    fn inferred(rest: &str) -> Function {
        let mut function = parse(&format!(
            "b0
            buffer:Global = Argument(0,0)
            global:Generic = CastSpace buffer
            tile:Shared = Variable(0)
            shared:Generic = CastSpace tile
            lane:I32 = Builtin(Lane)
            c:Bool = Equal lane I32:0
            {rest}"
        ));
        infer(&mut function);
        crate::passes::simplify(&mut function);
        assert_eq!(crate::analysis::validate(&function, &[]), Ok(()));
        function
    }

    fn stores_to(function: &Function) -> Vec<Type> {
        let stores = function
            .instructions()
            .filter(|it| matches!(it.op, Op::Store(_)));
        stores.map(|it| function[it.args[0]].ty).collect()
    }

    #[test]
    fn a_pointer_keeps_its_space_around_a_loop() {
        let function = inferred(
            "jump b1 shared
            b1 at:Generic
            Store(4) at lane
            next:Generic = Offset at I64:4
            jump b1 next",
        );
        assert_prints(
            &function,
            "b0
              v0:Shared = Variable(0)
              v1:I32 = Builtin(Lane)
              jump b1 v0
            b1 v2:Shared
              Store(4) v2 v1
              v5:Shared = Offset v2 I64:4
              jump b1 v5",
        );
    }

    #[test]
    fn only_a_pointer_with_one_origin_gets_a_space() {
        let function = inferred(
            "mixed:Generic = Select c global shared
            loaded:Generic = Load(8) global
            bytes:I64 = Argument(1,0)
            from_null:Generic = Offset Generic:0 bytes
            or_from_null:Generic = Select c global from_null
            or_null:Generic = Select c global Generic:0
            Store(4) mixed lane
            Store(4) loaded lane
            Store(4) or_from_null lane
            Store(4) or_null lane",
        );
        let global = Type::Pointer(Space::Global);
        assert_eq!(
            stores_to(&function),
            [Type::GENERIC, Type::GENERIC, Type::GENERIC, global]
        );
    }

    #[test]
    fn a_shared_pointer_that_may_be_null_is_compared_as_a_generic_one() {
        let function = inferred(
            "at:Generic = Select c shared Generic:0
            bits:I64 = Bitcast at
            Store(8) at bits",
        );
        assert_prints(
            &function,
            "b0
              v0:Shared = Variable(0)
              v1:Generic = CastSpace v0
              v2:I32 = Builtin(Lane)
              v4:Bool = Equal v2 I32:0
              v6:Generic = Select v4 v1 Generic:0
              v8:Shared = Select v4 v0 Shared:0
              v9:I64 = Bitcast v6
              Store(8) v8 v9
              exit",
        );
    }
}
