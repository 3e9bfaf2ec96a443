//! Splits each `phi` of a value and a flag, which the optimiser makes of a loop around a compare-and-swap.
//!
//! The back end gives such a `phi` the type of the value alone, and so writes an invalid module.

use crate::ir::syntax::{inside, prefixed, split, words};
use crate::ir::{Function, Instruction, Operand};
use std::collections::HashMap;

pub(super) fn split_phis(function: &mut Function) {
    // This has the type of each such `phi`, and of each value that flows into one.
    let mut pairs: HashMap<String, String> = HashMap::new();
    for phi in function.body.iter().filter_map(|line| Phi::parse(line)) {
        let names = phi
            .incoming
            .iter()
            .map(|(value, _)| *value)
            .chain([phi.result]);
        pairs.extend(names.map(|name| (name.into(), phi.ty.into())));
    }
    if pairs.is_empty() {
        return;
    }
    function.replace_lines(|line| {
        if let Some(phi) = Phi::parse(line) {
            return Some(vec![phi.of_part(0)?, phi.of_part(1)?]);
        }
        let Instruction {
            result,
            opcode,
            parts,
        } = Instruction::parse(line);
        let result = result?;
        if let Some(ty) = pairs.get(result) {
            let extract = |index| {
                format!(
                    "  {} = extractvalue {ty} {result}, {index}",
                    part(result, index)
                )
            };
            return Some(vec![line.into(), extract(0), extract(1)]);
        }
        let ("extractvalue", [pair, index]) = (opcode, &parts[..]) else {
            return None;
        };
        let (pair, index) = (*words(pair).last()?, index.parse().ok()?);
        let ty = member(pairs.get(pair)?, index)?;
        Some(vec![format!(
            "  {result} = bitcast {ty} {} to {ty}",
            part(pair, index)
        )])
    });
}

struct Phi<'a> {
    result: &'a str,
    ty: &'a str,
    /// Each value, with the block from which it comes.
    incoming: Vec<(&'a str, &'a str)>,
}

impl<'a> Phi<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let instruction = Instruction::parse(line.contains(", i1 } [").then_some(line)?);
        let ty = *words(instruction.parts.first()?).first()?;
        let edge = |text: &&'a str| match split(inside(words(text).last()?), ',')[..] {
            [value, block] => Some((value, block)),
            _ => None,
        };
        let incoming = instruction.parts.iter().map(edge).collect::<Option<_>>()?;
        let result = instruction.result?;
        (instruction.opcode == "phi" && member(ty, 1) == Some("i1")).then_some(Self {
            result,
            ty,
            incoming,
        })
    }

    fn of_part(&self, index: usize) -> Option<String> {
        let edge = |(value, block): &(&str, &str)| format!("[ {}, {block} ]", part(value, index));
        let edges: Vec<String> = self.incoming.iter().map(edge).collect();
        let (name, ty) = (part(self.result, index), member(self.ty, index)?);
        Some(format!("  {name} = phi {ty} {}", edges.join(", ")))
    }
}

fn member(ty: &str, index: usize) -> Option<&str> {
    split(inside(ty), ',').get(index).copied()
}

/// The name or the value of a member of `pair`. A word such as `poison` stands for its members too.
fn part(pair: &str, index: usize) -> String {
    match pair.strip_prefix('%') {
        Some(name) => format!("%{}", prefixed(&format!("offload.part{index}."), name)),
        None if pair.starts_with('{') => Operand::parse(member(pair, index).unwrap_or(pair)).value,
        None => pair.into(),
    }
}

#[test]
fn a_constant_pair_is_split_too() {
    let mut function = Function::parse("define void @f() {").unwrap();
    function.body = vec!["  %p = phi { i8, i1 } [ %q, %a ], [ { i8 7, i1 true }, %b ]".into()];
    split_phis(&mut function);
    let expected = [
        "  %offload.part0.p = phi i8 [ %offload.part0.q, %a ], [ 7, %b ]",
        "  %offload.part1.p = phi i1 [ %offload.part1.q, %a ], [ true, %b ]",
    ];
    assert_eq!(function.body, expected);
}
