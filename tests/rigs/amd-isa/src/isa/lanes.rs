//! Instructions that cross lanes or choose their registers as they run.

use super::{Handler, Outcome, effect, ones};
use crate::Fault;
use crate::context::Context;
use crate::instruction::Instruction;
use crate::operand::{EXEC, M0, Operand, Place, Value};
use crate::pattern::{Pattern, ROW};
use crate::wave::{LANES, Lanes, MOVED_SOURCE, Wave, active};
use std::array::from_fn;

/// Counts the bits below each lane's own, in the half of a mask that begins at `first_lane`.
fn count_below(wave: &mut Wave, [result, mask, base, ..]: &[Operand; 7], first_lane: u32) {
    let (mask, base): (Lanes<u32>, Lanes<u32>) = (wave.vector(mask), wave.vector(base));
    let count =
        |lane: usize| (u64::from(mask[lane]) << first_lane & ones(lane as u32)).count_ones();
    wave.set_vector(
        result,
        &from_fn(|lane| base[lane].wrapping_add(count(lane))),
        false,
    );
}

/// The lane that each lane names by its address in a permutation.
fn named_lanes(context: &Context, instruction: &Instruction) -> Lanes<usize> {
    let run = context.chip.permuted_lanes();
    let addresses: Lanes<i32> = context.wave.vector(&instruction.operands[1]);
    from_fn(|lane| {
        let named = addresses[lane].wrapping_add(instruction.offsets[0]) >> 2;
        lane & !(run - 1) | named as usize & (run - 1)
    })
}

/// Each lane fetches the value of the lane that it names, or zero from an inactive one.
fn gather(context: &mut Context, instruction: &Instruction) -> Outcome {
    let sources = named_lanes(context, instruction);
    let (wave, [result, _, data, ..]) = (&mut *context.wave, &instruction.operands);
    let sources = sources.map(|source| (wave.exec() >> source & 1 != 0).then_some(source as u8));
    wave.set_vector(result, &moved(wave, data, &sources), false);
    Ok(())
}

/// Each lane sends its value to the lane that it names. A lane that is sent none gets zero.
fn scatter(context: &mut Context, instruction: &Instruction) -> Outcome {
    let targets = named_lanes(context, instruction);
    let (wave, [result, _, data, ..]) = (&mut *context.wave, &instruction.operands);
    let data: Lanes<u32> = wave.vector(data);
    let mut results = [0; LANES];
    active(wave.exec()).for_each(|lane| results[targets[lane]] = data[lane]);
    wave.set_vector(result, &results, false);
    Ok(())
}

/// Each lane reads the lane that its four bits of two scalars name: in its own row if `ACROSS` is
/// 0, and in the neighbouring row if it is 16.
fn permute_rows<const ACROSS: usize>(context: &mut Context, instruction: &Instruction) -> Outcome {
    let (wave, [result, data, low, high, ..]) = (&mut *context.wave, &instruction.operands);
    // These two choices are written as `op_sel`.
    let [fetches_inactive, reads_zero] = [1, 2].map(|bit| instruction.halves[0] & bit != 0);
    let places = [low, high].map(|part| wave.scalar::<u32>(part));
    let (data, old): (Lanes<u32>, Lanes<u32>) = (wave.vector(data), wave.vector(result));
    let results = wave.each(|lane| {
        let place = places[lane % ROW / 8] >> (lane % 8 * 4) & 15;
        let source = ((lane / ROW * ROW) ^ ACROSS) + place as usize;
        match fetches_inactive || wave.exec() >> source & 1 != 0 {
            true => data[source],
            false if reads_zero => 0,
            false => old[lane],
        }
    });
    wave.set_vector(result, &results, false);
    Ok(())
}

/// Each half of a wave of 64 reads the other. In a wave of 32 nothing happens.
fn exchange_halves(wave: &mut Wave, [result, data, ..]: &[Operand; 7]) {
    if wave.lanes == LANES {
        let data: Lanes<u32> = wave.vector(data);
        wave.set_vector(result, &from_fn(|lane| data[lane ^ 32]), false);
    }
}

fn swap<T: Value>(wave: &mut Wave, [a, b, ..]: &[Operand; 7]) {
    let (first, second): (Lanes<T>, Lanes<T>) = (wave.vector(a), wave.vector(b));
    wave.set_vector(a, &second, true);
    wave.set_vector(b, &first, true);
}

/// A move between the registers that lie this many past its source and its destination.
fn move_indexed(
    wave: &mut Wave,
    instruction: &Instruction,
    [source, destination]: [usize; 2],
) -> Outcome {
    let [to, from, ..] = &instruction.operands;
    let values: Lanes<u32> = wave.vector(&from.step(source));
    wave.set_vector(&to.step(destination), &values, instruction.preserves);
    Ok(())
}

/// A move whose source, destination or both lie M0 registers further on.
fn move_relative<const SOURCE: usize, const DESTINATION: usize>(
    context: &mut Context,
    instruction: &Instruction,
) -> Outcome {
    let index = context.wave.scalars[M0] as usize;
    move_indexed(
        context.wave,
        instruction,
        [SOURCE * index, DESTINATION * index],
    )
}

/// For each lane, the lane that the instruction's pattern has it read, if it may.
fn sources(wave: &Wave, instruction: &Instruction) -> Result<Pattern, Fault> {
    let unknown = || Fault::Unsupported("this pattern of lanes".into());
    let pattern = instruction.pattern.as_ref().ok_or_else(unknown)?;
    let readable = if instruction.fetches_inactive {
        u64::MAX
    } else {
        wave.exec()
    };
    Ok(pattern.map(|source| source.filter(|source| readable >> source & 1 != 0)))
}

fn moved(wave: &Wave, data: &Operand, sources: &Pattern) -> Lanes<u32> {
    let data: Lanes<u32> = wave.vector(data);
    sources.map(|source| source.map_or(0, |source| data[usize::from(source)]))
}

fn swizzle(context: &mut Context, instruction: &Instruction) -> Outcome {
    let (wave, [result, data, ..]) = (&mut *context.wave, &instruction.operands);
    wave.set_vector(
        result,
        &moved(wave, data, &sources(wave, instruction)?),
        false,
    );
    Ok(())
}

/// Runs a DPP instruction: the plain one, on a moved source and in the lanes that it enables.
pub fn with_moved_source(context: &mut Context, instruction: &Instruction) -> Outcome {
    let dpp = instruction.dpp.as_ref().expect("only DPP has this handler");
    let (exec, sources) = (context.wave.exec(), sources(context.wave, instruction)?);
    for word in 0..usize::from(dpp.source.words) {
        context.wave.vectors[MOVED_SOURCE + word] =
            moved(context.wave, &dpp.source.step(word), &sources);
    }
    let written =
        active(exec & dpp.enabled).filter(|lane| dpp.reads_zero || sources[*lane].is_some());
    context
        .wave
        .set_mask(EXEC, written.map(|lane| 1 << lane).sum());
    let outcome = (dpp.run)(context, instruction);
    context.wave.set_mask(EXEC, exec);
    outcome
}

#[rustfmt::skip]
pub fn find(mnemonic: &str) -> Option<Handler> {
    Some(match mnemonic {
        "v_mov_b32" => |context, instruction| {
            let indexing = context.wave.indexing;
            move_indexed(context.wave, instruction, indexing)
        },
        "v_movrels_b32" => move_relative::<1, 0>,
        "v_movreld_b32" => move_relative::<0, 1>,
        "v_movrelsd_b32" => move_relative::<1, 1>,
        "s_set_gpr_idx_on" => |context, instruction| {
            let index: u8 = context.wave.scalar(&instruction.operands[0]);
            context.wave.indexing = instruction.offsets.map(|is_on| is_on as usize * usize::from(index));
            Ok(())
        },
        "s_set_gpr_idx_off" => effect!(|wave, _| wave.indexing = [0; 2]),
        "v_swap_b32" => effect!(|wave, operands| swap::<u32>(wave, operands)),
        "v_swap_b16" => effect!(|wave, operands| swap::<u16>(wave, operands)),
        "v_readfirstlane_b32" => effect!(|wave, [to, from, ..]| wave.set_scalar::<u32>(to, wave.lane(from, active(wave.exec()).next().unwrap_or(0)))),
        "v_readlane_b32" => effect!(|wave, [to, from, lane, ..]| wave.set_scalar::<u32>(to, wave.lane(from, wave.scalar::<u32>(lane) as usize % wave.lanes))),
        "v_writelane_b32" => effect!(|wave, [to, from, lane, ..]| if let Place::Vector(register) = to.place {
            let lane = wave.scalar::<u32>(lane) as usize % wave.lanes;
            wave.vectors[register][lane] = wave.scalar(from);
        }),
        "v_mbcnt_lo_u32_b32" => effect!(|wave, operands| count_below(wave, operands, 0)),
        "v_mbcnt_hi_u32_b32" => effect!(|wave, operands| count_below(wave, operands, 32)),
        "v_permlane16_b32" => permute_rows::<0>,
        "v_permlanex16_b32" => permute_rows::<ROW>,
        "v_permlane64_b32" => effect!(|wave, operands| exchange_halves(wave, operands)),
        "ds_bpermute_b32" => gather,
        "ds_permute_b32" => scatter,
        "ds_swizzle_b32" => swizzle,
        _ => return None,
    })
}
