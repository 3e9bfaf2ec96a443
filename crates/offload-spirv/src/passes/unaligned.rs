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
