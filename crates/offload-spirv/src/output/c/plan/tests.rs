//! The plans for small functions. That they compute the right values is tested by running their C.

use super::{Kind, Plan, Runs, Stage, Step, Wait};
use crate::ir::parse::parse;
use crate::ir::{Block, Function, Op, Value};

/// The start of a function. `own` is the address of the item's word.
const START: &str = "b0
    memory:Global = Argument(0,0)
    n:I32 = Argument(1,0)
    id:I32 = Builtin(LocalId(0))
    wide:I64 = Extend(Unsigned) id
    bytes:I64 = Mul wide I64:4
    own:Global = Offset memory bytes";

fn function(rest: &str) -> Function {
    parse(&format!("{START}\n{rest}"))
}

/// The labels of the group, its accesses to memory, and those of each loop in brackets.
fn outline(plan: &Plan<'_>) -> String {
    let access = |value: Value| match plan.function[value].op {
        Op::Load(_) => Some("load"),
        Op::Store(_) => Some("store"),
        _ => None,
    };
    let step = |step: &Step| match *step {
        Step::Run(value) => access(value),
        Step::Wait(_) => Some("wait"),
        _ => None,
    };
    let stage = |stage: &Stage| match stage {
        Stage::Label(block) => Some(block.to_string()),
        Stage::Run(value) => access(*value).map(String::from),
        Stage::Exchange(_) => Some("exchange".into()),
        Stage::Items(items) => Some(format!(
            "[{}]",
            Vec::from_iter(items.steps.iter().filter_map(step)).join(" ")
        )),
        _ => None,
    };
    Vec::from_iter(plan.stages.iter().filter_map(stage)).join(" ")
}

fn runs(plan: &Plan<'_>) -> Vec<Runs> {
    let loops = plan.stages.iter().filter_map(Stage::item_loop);
    loops.map(|items| Runs::new(plan, items)).collect()
}

fn waits(plan: &Plan<'_>) -> Vec<Wait> {
    let loops = plan.stages.iter().filter_map(Stage::item_loop);
    loops.flat_map(|items| items.waits.clone()).collect()
}

#[test]
fn a_uniform_loop_holds_the_loops_over_items_and_keeps_a_sum_in_one_array() {
    let function = function(
        "jump b1 I32:0 I32:0
        b1 round:I32 sum:I32
          Store(4) own sum
          Barrier
          word:I32 = Load(4) own
          more:I32 = Add word id
          next:I32 = Add round I32:1
          again:Bool = Less(Unsigned) next n
          branch again b2 b3
        b2
          jump b1 next more
        b3
          Store(4) own more",
    );
    let plan = Plan::new(&function);
    assert_eq!(outline(&plan), "b0 [] b1 [store] [load] b2 [] b3 [store]");
    assert_eq!(plan.arrays.types.len(), 1);
}

#[test]
fn a_uniform_load_moves_ahead_of_loads_but_not_of_stores() {
    let function = function(
        "Barrier
        word:I32 = Load(4) own
        first:I32 = Load(4) memory
        Store(4) own first
        second:I32 = Load(4) memory
        sum:I32 = Add word second
        Store(4) own sum",
    );
    assert_eq!(
        outline(&Plan::new(&function)),
        "b0 load [load store] load [store]"
    );
}

#[test]
fn a_shuffle_of_all_items_ends_a_loop_and_dead_values_give_up_their_arrays() {
    let round = "word:I32 = Load(4) own
        other:I32 = Shuffle(Active) word I32:1
        sum:I32 = Add word other
        Store(4) own sum\n";
    let function = function(&round.repeat(2));
    let plan = Plan::new(&function);
    assert_eq!(
        outline(&plan),
        "b0 [load] exchange [store load] exchange [store]"
    );
    assert_eq!(plan.arrays.types.len(), 1);
}

#[test]
fn a_guard_gets_a_loop_of_its_own_that_skips_whole_runs() {
    let function = function(
        "Barrier
          Store(4) own n
          inside:Bool = Less(Unsigned) id n
          branch inside b1 b2
        b1
          Store(4) own id
          jump b3
        b2
          jump b3
        b3
          Store(4) own I32:7",
    );
    let plan = Plan::new(&function);
    assert_eq!(outline(&plan), "b0 [store] [store] [store]");
    let guarded = &runs(&plan)[1];
    assert_eq!(Vec::from_iter(&guarded.guards), [(&Block(0), &true)]);
    assert!(guarded.is_parallel);
}

#[test]
fn steps_pass_through_the_forms_in_which_compilers_write_indices() {
    let step_of = |text: &str| {
        let function = function(text);
        let last = *function[Block::ENTRY].body.last().unwrap();
        Plan::new(&function).kinds[last]
    };
    for (text, kind) in [
        ("", Kind::Linear(4)),
        (
            "a:I32 = Sub n id\n b:I64 = Extend(Signed) a",
            Kind::Linear(-1),
        ),
        (
            "a:I64 = ShiftLeft wide I64:32\n b:I64 = ShiftRight(Signed) a I64:30",
            Kind::Linear(4),
        ),
        ("a:I64 = And wide I64:4294967295", Kind::Linear(1)),
        ("a:I64 = Or bytes I64:1", Kind::Linear(4)),
        ("a:I32 = ShiftRight(Unsigned) id I32:5", Kind::Linear(0)),
        ("a:I32 = And id I32:1", Kind::Item),
        ("a:I32 = Mul id n", Kind::Item),
        ("a:I32 = Mul n n", Kind::Group),
    ] {
        assert_eq!(step_of(text), kind, "{text}");
    }
}

#[test]
fn items_that_share_a_slot_or_use_atomics_are_not_parallel() {
    let is_parallel = |text: &str| runs(&Plan::new(&function(text)))[0].is_parallel;
    assert!(is_parallel("Store(4) own id"));
    assert!(!is_parallel(
        "slot 4 4\n at:Private = Slot(0)\n Store(4) at id"
    ));
    assert!(!is_parallel("old:I32 = Atomic(Add,Device) memory id"));
    assert!(!is_parallel("Store(4,volatile) own id"));
}

#[test]
fn after_a_return_items_save_only_what_lives_across_the_barrier() {
    let function = function(
        "leaves:Bool = Less(Unsigned) n id
          branch leaves b1 b2
        b1
        b2
          word:I32 = Load(4) own
          kept:I32 = Mul word word
          Barrier
          Store(4) own kept",
    );
    let plan = Plan::new(&function);
    assert_eq!(outline(&plan), "b0 [load wait store]");
    let arrays = function[Block(2)].body.iter().map(|&it| plan.arrays.of(it));
    assert_eq!(Vec::from_iter(arrays), [None, Some(0), None, None]);
}

/// The loop's exit is the first way out of its header, which puts it first in reverse postorder.
#[test]
fn lanes_finish_a_round_and_then_their_loop_before_others_go_on() {
    let function = function(
        "jump b1 I32:0
        b1 round:I32
          done:Bool = Equal round id
          branch done b2 b3
        b2
          Barrier
        b3
          votes:I64 = Ballot(Active) done
          next:I32 = Add round I32:1
          jump b1 next",
    );
    let plan = Plan::new(&function);
    assert_eq!(plan.order.blocks, [0, 1, 3, 2].map(Block));
    assert_eq!(
        waits(&plan),
        [Wait::At(function[Block(3)].body[0]), Wait::Repeat(Block(1))]
    );
}

#[test]
fn only_a_loop_that_waits_for_memory_lets_other_items_run() {
    let waits_with = |access: &str| {
        let function = function(&format!(
            "jump b1
            b1
              found:I32 = {access}
              done:Bool = Equal found id
              branch done b2 b3
            b2
            b3
              jump b1"
        ));
        waits(&Plan::new(&function))
    };
    assert_eq!(
        waits_with("Load(4,volatile) memory"),
        [Wait::Poll(Block(1))]
    );
    assert_eq!(
        waits_with("Atomic(Add,Device) memory I32:0"),
        [Wait::Poll(Block(1))]
    );
    assert_eq!(waits_with("Atomic(Add,Device) memory I32:1"), []);
}

#[test]
fn each_item_runs_a_loop_through_memory_of_its_own_by_itself() {
    let outline_with = |row_bytes: u32| {
        let function = function(&format!(
            "Barrier
              start:I64 = Mul wide I64:{row_bytes}
              row:Global = Offset memory start
              jump b1 I64:0
            b1 done:I64
              at:Global = Offset row done
              Store(4) at id
              next:I64 = Add done I64:4
              again:Bool = Less(Unsigned) next I64:4096
              branch again b2 b3
            b2
              jump b1 next
            b3"
        ));
        outline(&Plan::new(&function))
    };
    assert_eq!(outline_with(4), "b0 b1 [store] b2 b3");
    assert_eq!(outline_with(4096), "b0 [store]");
}
