//! Splits loads and stores that may not be aligned to their size, which a GPU cannot do in one piece.

use super::replace::replace;
use crate::ir::{Function, Op, Type};

pub(super) fn split(function: &mut Function) {
    replace(function, |code, it| match it.op {
        Op::Load(access) if access.align < it.ty.bytes() => {
            Some(code.join_pieces(it.ty, access.align, |code, ty, offset| {
                let at = code.offset(it.args[0], offset.into());
                code.load(ty, at, access)
            }))
        }
        Op::Store(access) if access.align < code.ty(it.args[1]).bytes() => {
            for offset in (0..code.ty(it.args[1]).bytes()).step_by(access.align as usize) {
                let piece = code.piece_of(it.args[1], offset, Type::integer(access.align.into()));
                let at = code.offset(it.args[0], offset.into());
                code.store(at, piece, access);
            }
            code.function[code.block].body.last().copied()
        }
        _ => None,
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse::{assert_prints, parse};

    #[test]
    fn a_float_at_an_even_address_moves_in_two_pieces() {
        let mut function = parse(
            "b0\n at:Global = Argument(0,0)\n x:F32 = Load(2) at\n Store(4) at x\n Store(2) at F32:65538",
        );
        split(&mut function);
        crate::passes::simplify(&mut function);
        assert_prints(
            &function,
            "b0
              v0:Global = Argument(0,0)
              v1:I16 = Load(2) v0
              v2:I32 = Extend(Unsigned) v1
              v4:Global = Offset v0 I64:2
              v5:I16 = Load(2) v4
              v6:I32 = Extend(Unsigned) v5
              v8:I32 = ShiftLeft v6 I32:16
              v9:I32 = Or v2 v8
              v10:F32 = Bitcast v9
              Store(4) v0 v10
              Store(2) v0 I16:2
              Store(2) v4 I16:1
              exit",
        );
    }
}
