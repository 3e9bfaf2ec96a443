use super::*;
use crate::ir::parse::{assert_prints, parse};
use crate::passes::simplify;

fn promoted(mut function: Function) -> Function {
    simplify(&mut function);
    while promote(&mut function).unwrap() {
        simplify(&mut function);
    }
    copy_arguments(&mut function);
    simplify(&mut function);
    assert_eq!(crate::analysis::validate(&function, &[]), Ok(()));
    function
}

#[test]
fn a_counter_behind_a_stored_pointer_becomes_a_parameter() {
    let function = parse(
        "slot 4 4\n slot 8 8\n b0
        own:Private = Slot(0)
        counter:Generic = CastSpace own
        holder:Private = Slot(1)
        Store(8) holder counter
        Store(4) counter I32:3
        jump b1
        b1
        at:Generic = Load(8) holder
        old:I32 = Load(4) at
        new:I32 = Add old I32:1
        Store(4) at new
        is_done:Bool = Equal new I32:10
        branch is_done b2 b3
        b2
        last:I32 = Load(4) counter
        Store(4) Generic:64 last
        b3
        jump b1",
    );
    assert_prints(
        &promoted(function),
        "b0
          jump b1 I32:3
        b1 v1:I32
          v3:I32 = Add v1 I32:1
          v5:Bool = Equal v3 I32:10
          branch v5 b2 b3
        b2
          Store(4) Generic:64 v3
          exit
        b3
          jump b1 v3",
    );
}

#[test]
fn a_union_is_cut_where_its_members_end() {
    let function = parse(
        "slot 8 8\n b0
        start:Private = Slot(0)
        second:Private = Offset start I64:1
        upper:Private = Offset start I64:4
        Store(8) start I64:4575657221408423936
        Store(1) second I8:2
        float:F32 = Load(4) upper
        whole:I64 = Load(8) start
        Store(4) Generic:64 float
        Store(8) Generic:72 whole",
    );
    let (one, word) = (1f32.to_bits(), 0x3f80_0000_0000_0200_u64);
    let expected =
        format!("b0\n Store(4) Generic:64 F32:{one}\n Store(8) Generic:72 I64:{word}\n exit");
    assert_prints(&promoted(function), &expected);
}

#[test]
fn a_slot_stays_if_it_is_indexed_escapes_is_volatile_or_is_overrun() {
    for usage in [
        "index:I64 = Argument(0,0)\n at:Generic = Offset start index\n Store(4) at I32:1",
        "Store(8) Generic:64 start",
        "Store(4,volatile) start I32:1",
        "at:Generic = Offset start I64:6\n Store(2) at I32:1",
    ] {
        let function = parse(&format!(
            "slot 8 8\n b0\n own:Private = Slot(0)\n start:Generic = CastSpace own\n {usage}"
        ));
        assert_eq!(promoted(function).slots.len(), 1, "{usage}");
    }
}

#[test]
fn an_argument_is_read_in_place_or_else_copied() {
    let with_argument = |usage: &str| {
        let mut function = parse(&format!(
            "slot 8 4\n b0\n start:Private = Slot(0)\n {usage}"
        ));
        function.slots[0].argument = Some(2);
        promoted(function)
    };
    let field = with_argument(
        "at:Private = Offset start I64:4\n x:F32 = Load(4) at\n Store(4) Generic:64 x",
    );
    assert_prints(
        &field,
        "b0
          v0:F32 = Argument(2,4)
          Store(4) Generic:64 v0
          exit",
    );
    assert_prints(
        &with_argument("x:I32 = Load(4,volatile) start"),
        "slot 8 4
        b0
          v0:Private = Slot(0)
          v1:I32 = Argument(2,0)
          Store(4) v0 v1
          v3:I32 = Argument(2,4)
          v5:Private = Offset v0 I64:4
          Store(4) v5 v3
          v7:I32 = Load(4,volatile) v0
          exit",
    );
}
