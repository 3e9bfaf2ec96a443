//! The body of a kernel: its blocks, its inputs, and the operations in which items meet.

use super::masks::{ALL_LANES, Masks};
use super::merge::Runs;
use super::writer::{Class, Operand, Writer, emit, put, type_name};
use super::{Symbols, Target, arithmetic, atomics, memory, variables};
use crate::analysis::{Among, Graph, Uniformity};
use crate::error::{Result, bail};
use crate::ir::{Block, Builtin, End, Function, Lanes, Op, Sign, Value, Variable};
use rustc_hash::FxHashSet;

pub(super) fn write(
    text: &mut String,
    function: &Function,
    variables: &[Variable],
    symbols: &Symbols,
    target: Target,
) -> Result<()> {
    text.push_str("{\n");
    variables::write_inside_kernel(text, function, variables, symbols)?;
    let has_barrier = function.instructions().any(|it| it.op == Op::Barrier);
    let uniformity =
        has_barrier.then(|| Uniformity::new(function, &Graph::new(function), Among::Group));
    let runs = Runs::find(function, variables);
    let mut writer = Writer::new(function, target);
    let masks = Masks::new(&mut writer);
    for block in function.all_blocks() {
        put!(&mut writer.text, "${block}:\n");
        let is_divergent = uniformity.as_ref().is_some_and(|it| it.is_divergent(block));
        let active = masks.enter(&mut writer, block);
        for &value in &function[block].body {
            match function[value].op {
                Op::Load(_) | Op::Store(_) => memory::write(&mut writer, runs.written_at(&value)),
                // `bar` is quicker, but all items must run it together.
                Op::Barrier if is_divergent => emit!(writer, "barrier.sync 0"),
                Op::Barrier => emit!(writer, "bar.sync 0"),
                Op::Ballot(lanes) | Op::Shuffle(lanes) | Op::SubgroupBarrier(lanes) => {
                    let mask = match lanes {
                        Lanes::All => ALL_LANES,
                        Lanes::Active => active,
                    };
                    write_across_lanes(&mut writer, value, mask);
                }
                _ => write_instruction(&mut writer, value, symbols)?,
            }
        }
        masks.leave(&mut writer, block);
        write_end(&mut writer, block)?;
    }
    writer.finish(text);
    text.push_str("}\n");
    Ok(())
}

fn write_instruction(writer: &mut Writer, value: Value, symbols: &Symbols) -> Result<()> {
    let instruction = &writer.function[value];
    let (result, class) = (writer.bits(value), Class::of(instruction.ty));
    match instruction.op {
        Op::Variable(index) => {
            let symbol = &symbols.variables[index as usize];
            emit!(writer, "mov.{class} {result}, {symbol}");
        }
        Op::Slot(index) => emit!(writer, "mov.{class} {result}, $slot{index}"),
        Op::DynamicShared => emit!(writer, "mov.{class} {result}, $dynamic"),
        Op::Argument { index, offset } => {
            let ty = type_name(instruction.ty, Sign::Unsigned);
            emit!(writer, "ld.param.{ty} {result}, [$param{index}+{offset}]");
        }
        Op::Builtin(builtin) => {
            let (register, axis) = match builtin {
                Builtin::LocalId(axis) => ("%tid", Some(axis)),
                Builtin::GroupId(axis) => ("%ctaid", Some(axis)),
                Builtin::GroupSize(axis) => ("%ntid", Some(axis)),
                Builtin::GroupCount(axis) => ("%nctaid", Some(axis)),
                Builtin::Lane => ("%laneid", None),
                Builtin::SubgroupId | Builtin::SubgroupSize => {
                    bail!(Invalid, "the passes have left {builtin:?} in it")
                }
            };
            let axis = axis.map_or("", |axis| [".x", ".y", ".z"][usize::from(axis)]);
            emit!(writer, "mov.u32 {result}, {register}{axis}");
        }
        Op::Atomic(atomic, scope) => atomics::write(writer, value, atomic, scope),
        Op::Fence(scope, is_sequential) => atomics::write_fence(writer, scope, is_sequential),
        _ => arithmetic::write(writer, value)?,
    }
    Ok(())
}

fn write_across_lanes(writer: &mut Writer, value: Value, mask: Operand) {
    let (instruction, result) = (&writer.function[value], writer.bits(value));
    match (instruction.op, &instruction.args[..]) {
        (Op::Ballot(_), &[vote]) => {
            let (vote, votes) = (writer.bits(vote), writer.new_register(Class::Bits32));
            emit!(writer, "vote.sync.ballot.b32 {votes}, {vote}, {mask}");
            emit!(writer, "cvt.u64.u32 {result}, {votes}");
        }
        (Op::Shuffle(_), &[own, lane]) => {
            let (own, lane) = (writer.bits(own), writer.bits(lane));
            emit!(
                writer,
                "shfl.sync.idx.b32 {result}, {own}, {lane}, 31, {mask}"
            );
        }
        _ => emit!(writer, "bar.warp.sync {mask}"),
    }
}

fn write_end(writer: &mut Writer, block: Block) -> Result<()> {
    let function = writer.function;
    let following = Block(block.0 + 1);
    let next = match &function[block].end {
        End::Jump(next, args) => {
            copy_together(writer, &function[*next].params, args);
            *next
        }
        &End::Branch(condition, [yes, no]) => {
            let condition = writer.bits(condition);
            let (negation, taken, other) = match yes == following {
                true => ("!", no, yes),
                false => ("", yes, no),
            };
            emit!(writer, "@{negation}{condition} bra ${taken}");
            other
        }
        End::Exit => {
            emit!(writer, "ret");
            return Ok(());
        }
        End::Call { .. } | End::Return(_) => bail!(Invalid, "the passes have left a call in it"),
    };
    if next != following {
        emit!(writer, "bra ${next}");
    }
    Ok(())
}

/// Gives each of `params` its argument. An argument that is one of `params` is saved first.
fn copy_together(writer: &mut Writer, params: &[Value], args: &[Value]) {
    let overwritten: FxHashSet<&Value> = params.iter().collect();
    let mut copies: Vec<(Class, Operand, Operand)> = Vec::with_capacity(params.len());
    for (&param, &arg) in params.iter().zip(args).filter(|(param, arg)| param != arg) {
        let (class, mut source) = (Class::of(writer.function[param].ty), writer.bits(arg));
        if overwritten.contains(&arg) {
            let saved = writer.new_register(class);
            emit!(writer, "mov.{class} {saved}, {source}");
            source = saved;
        }
        copies.push((class, writer.bits(param), source));
    }
    for (class, param, source) in copies {
        emit!(writer, "mov.{class} {param}, {source}");
    }
}
