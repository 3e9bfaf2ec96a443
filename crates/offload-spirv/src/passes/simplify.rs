//! Folds constants and branches, and computes no pure value twice.

use super::compact::compact;
use super::replace::Replacements;
use super::rules::Emitter;
use crate::analysis::Graph;
use crate::ir::{Block, End, Function, Op, Value};

/// Each sweep finds the unchanged parameters of one more level of nested loops.
const MOST_SWEEPS: usize = 8;

/// Folds constants, removes what is repeated or unused, and numbers blocks and values as outputs expect them.
/// `function` has no calls.
pub(crate) fn simplify(function: &mut Function) {
    let graph = Graph::new(function);
    let mut replacements = Replacements::new(function);
    let mut is_taken = vec![true; function.blocks.len()];
    for _ in 0..MOST_SWEEPS {
        let merge =
            |&block: &Block| merge_params(function, block, &graph, &is_taken, &mut replacements);
        if graph.order.iter().map(merge).sum::<usize>() == 0 {
            break;
        }
    }

    let dominators = graph.dominators(function);
    let mut emitter = Emitter::new(&dominators, function);
    let mut is_done = vec![false; is_taken.len()];
    for &block in &graph.order {
        let leads_here = |it: &&Block| {
            is_taken[it.index()]
                && !dominators.dominates(block, **it)
                && emitter.function[**it].end.successors().contains(&block)
        };
        let mut entrances = graph.predecessors(block).iter().filter(leads_here);
        if dominators
            .parent(block)
            .is_some_and(|above| !is_taken[above.index()] || entrances.clone().next().is_none())
        {
            is_taken[block.index()] = false;
            continue;
        }
        // A loop with several entrances may now be entered only from later blocks, whose values are not yet final.
        if entrances.any(|it| is_done[it.index()]) {
            merge_params(
                emitter.function,
                block,
                &graph,
                &is_taken,
                &mut replacements,
            );
        }
        is_done[block.index()] = true;
        emitter.block = block;
        for value in std::mem::take(&mut emitter.function[block].body) {
            replacements.update(&mut emitter.function[value].args);
            replacements.set(value, emitter.keep_or_replace(value));
        }
        let mut end = std::mem::take(&mut emitter.function[block].end);
        replacements.update(end.args_mut());
        end.args_mut()
            .iter_mut()
            .for_each(|arg| *arg = emitter.canonical(*arg));
        emitter.function[block].end = fold_branch(emitter.function, end);
    }
    replacements.apply(function);
    *function = compact(function);
}

/// Replaces each parameter that only ever gets one other value by that value, and counts those.
fn merge_params(
    function: &Function,
    block: Block,
    graph: &Graph,
    is_taken: &[bool],
    replacements: &mut Replacements,
) -> usize {
    let mut merged = 0;
    for (index, &param) in function[block].params.iter().enumerate() {
        if replacements.get(param) != param {
            continue;
        }
        let earlier = graph
            .predecessors(block)
            .iter()
            .filter(|it| is_taken[it.index()]);
        let args = earlier.map(|&it| replacements.get(function[it].end.args()[index]));
        let mut others = args.filter(|&arg| arg != param);
        let is_same = |a: Value, b: Value| {
            a == b || function.constant(a).is_some() && function[a] == function[b]
        };
        if let Some(first) = others.next()
            && others.all(|arg| is_same(arg, first))
        {
            replacements.set(param, first);
            merged += 1;
        }
    }
    merged
}

fn fold_branch(function: &Function, end: End) -> End {
    let End::Branch(condition, [yes, no]) = end else {
        return end;
    };
    match (function[condition].op, &function[condition].args[..]) {
        (Op::Constant(bits), _) => End::Jump(if bits == 1 { yes } else { no }, Vec::new()),
        (Op::Xor, &[inner, right]) if function.constant(right) == Some(1) => {
            End::Branch(inner, [no, yes])
        }
        _ => end,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse::{assert_prints, parse};

    fn simplified(text: &str) -> Function {
        let mut function = parse(text);
        simplify(&mut function);
        assert_eq!(crate::analysis::validate(&function, &[]), Ok(()));
        function
    }

    #[test]
    fn a_constant_passes_through_a_chain_of_branches() {
        let function = simplified(
            "b0\n branch Bool:1 b1 b2
            b1\n jump b3 I32:7
            b2\n jump b3 I32:8
            b3 x:I32
            is_seven:Bool = Equal x I32:7
            branch is_seven b4 b5
            b4\n Store(4) Generic:64 x
            b5\n Barrier",
        );
        assert_prints(&function, "b0\n Store(4) Generic:64 I32:7\n exit");
    }

    #[test]
    fn a_value_is_reused_only_where_it_dominates() {
        let function = simplified(
            "b0\n x:I32 = Builtin(Lane)\n c:Bool = Equal x I32:0\n branch c b1 b2
            b1\n a:I32 = Add x I32:1\n b:I32 = Add I32:1 x\n Store(4) Generic:64 a\n Store(4) Generic:68 b
            b2\n d:I32 = Add x I32:1\n Store(4) Generic:64 d",
        );
        assert_prints(
            &function,
            "b0
              v0:I32 = Builtin(Lane)
              v2:Bool = Equal v0 I32:0
              branch v2 b1 b2
            b1
              v4:I32 = Add v0 I32:1
              Store(4) Generic:64 v4
              Store(4) Generic:68 v4
              exit
            b2
              v9:I32 = Add v0 I32:1
              Store(4) Generic:64 v9
              exit",
        );
    }

    #[test]
    fn a_loop_that_is_cut_off_goes_even_if_it_has_two_entrances() {
        let function = simplified(
            "b0\n x:I32 = Builtin(Lane)\n c:Bool = Equal x I32:0\n branch Bool:0 b1 b6
            b1\n branch c b2 b3
            b2\n jump b4 x
            b3\n jump b5 x
            b4 p:I32\n a:I32 = Xor p I32:1\n jump b5 a
            b5 q:I32\n b:I32 = Xor q I32:1\n Store(4) Generic:64 b\n jump b4 b
            b6\n Barrier",
        );
        assert_prints(&function, "b0\n Barrier\n exit");
    }
}
