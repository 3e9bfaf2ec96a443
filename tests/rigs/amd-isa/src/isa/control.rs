//! Branches, calls, barriers and messages.

use super::{Handler, effect};
use crate::Fault;
use crate::operand::{M0, Operand, VCC};
use crate::wave::{State, Wave};

/// Waits, cache controls and modes, which mean nothing where every access completes at once.
pub fn ignores_operands(mnemonic: &str) -> bool {
    let prefixes = [
        "s_waitcnt",
        "s_nop",
        "v_nop",
        "s_setprio",
        "s_setreg",
        "s_dcache",
        "s_icache",
        "buffer_wb",
        "buffer_inv",
        "buffer_gl",
        "s_gl1_inv",
        "s_clause",
        "s_delay_alu",
        "s_set_inst_prefetch",
        "s_denorm_mode",
    ];
    prefixes.iter().any(|prefix| mnemonic.starts_with(prefix))
}

/// Whether an instruction writes the bits of the mode register that choose how floats are rounded.
pub fn sets_rounding(text: &str) -> bool {
    let fields = ["MODE)", "MODE, 0,", "MODE, 1,", "MODE, 2,", "MODE, 3,"];
    text.starts_with("s_setreg") && fields.iter().any(|field| text.contains(field))
}

pub fn ends_block(text: &str) -> bool {
    let prefixes = [
        "s_branch",
        "s_cbranch",
        "s_getpc",
        "s_setpc",
        "s_swappc",
        "s_barrier",
        "s_sleep",
        "s_endpgm",
        "s_trap",
    ];
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

fn branch(wave: &mut Wave, distance: &Operand, is_taken: bool) {
    if is_taken {
        wave.pc = wave
            .pc
            .wrapping_add_signed(4 * i64::from(wave.scalar::<i16>(distance)));
    }
}

/// The trap that a debugger would stop at. With none attached, the wave goes on.
const DEBUG_TRAP: u32 = 3;

#[rustfmt::skip]
pub fn find(mnemonic: &str) -> Option<Handler> {
    Some(match mnemonic {
        _ if ignores_operands(mnemonic) => |_, _| Ok(()),
        "s_endpgm" => effect!(|wave, _| wave.state = State::Ended),
        "s_barrier" => effect!(|wave, _| wave.state = State::AtBarrier),
        "s_sleep" => effect!(|wave, _| wave.state = State::Sleeping),
        "s_branch" => effect!(|wave, [to, ..]| branch(wave, to, true)),
        "s_cbranch_scc0" => effect!(|wave, [to, ..]| branch(wave, to, !wave.scc)),
        "s_cbranch_scc1" => effect!(|wave, [to, ..]| branch(wave, to, wave.scc)),
        "s_cbranch_vccz" => effect!(|wave, [to, ..]| branch(wave, to, wave.mask(VCC) == 0)),
        "s_cbranch_vccnz" => effect!(|wave, [to, ..]| branch(wave, to, wave.mask(VCC) != 0)),
        "s_cbranch_execz" => effect!(|wave, [to, ..]| branch(wave, to, wave.exec() == 0)),
        "s_cbranch_execnz" => effect!(|wave, [to, ..]| branch(wave, to, wave.exec() != 0)),
        "s_getpc_b64" => effect!(|wave, [result, ..]| wave.set_scalar(result, wave.pc)),
        "s_setpc_b64" => effect!(|wave, [to, ..]| wave.pc = wave.scalar(to)),
        "s_swappc_b64" => effect!(|wave, [link, to, ..]| {
            let target: u64 = wave.scalar(to);
            wave.set_scalar(link, wave.pc);
            wave.pc = target;
        }),
        "s_trap" => |context, instruction| match context.wave.scalar(&instruction.operands[0]) {
            DEBUG_TRAP => Ok(()),
            _ => Err(Fault::Trap),
        },
        "s_sendmsg" => |context, _| {
            context.platform.interrupt(context.wave.scalars[M0]);
            Ok(())
        },
        "s_memtime" | "s_memrealtime" => |context, instruction| {
            context.wave.set_scalar(&instruction.operands[0], context.platform.clock());
            Ok(())
        },
        _ => return None,
    })
}
