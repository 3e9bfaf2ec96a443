//! The fixed patterns in which DPP instructions and `ds_swizzle_b32` move values between lanes.

use crate::wave::{LANES, Lanes};
use std::array::from_fn;

/// For each lane, the lane that it reads, if there is one.
pub type Pattern = Lanes<Option<u8>>;

/// DPP works on rows of this many lanes.
pub const ROW: usize = 16;

fn pattern(source: impl Fn(usize) -> Option<usize>) -> Option<Pattern> {
    Some(from_fn(|lane| {
        source(lane)
            .filter(|source| *source < LANES)
            .map(|source| source as u8)
    }))
}

fn numbers(list: &str) -> Vec<usize> {
    let words = list.split(|c: char| !c.is_ascii_digit());
    words.filter_map(|word| word.parse().ok()).collect()
}

/// The pattern of a modifier such as `row_shr:1`.
pub fn of_dpp(name: &str, value: &str) -> Option<Pattern> {
    let in_row = |lane: usize, place: usize| (place < ROW).then(|| lane / ROW * ROW + place);
    match (name, &*numbers(value)) {
        ("quad_perm", &[a, b, c, d]) => pattern(|lane| Some(lane & !3 | [a, b, c, d][lane & 3])),
        ("row_shl", &[by]) => pattern(|lane| in_row(lane, lane % ROW + by)),
        ("row_shr", &[by]) => pattern(|lane| in_row(lane, (lane % ROW).checked_sub(by)?)),
        ("row_ror", &[by]) => pattern(|lane| in_row(lane, (lane + ROW - by) % ROW)),
        ("row_newbcast" | "row_share", &[place]) => pattern(|lane| in_row(lane, place)),
        ("row_xmask", &[mask]) => pattern(|lane| Some(lane ^ mask)),
        ("dpp8", places @ [_, _, _, _, _, _, _, _]) => {
            pattern(|lane| Some(lane & !7 | places[lane & 7]))
        }
        ("row_mirror", []) => pattern(|lane| Some(lane ^ 15)),
        ("row_half_mirror", []) => pattern(|lane| Some(lane ^ 7)),
        ("row_bcast", [15]) => pattern(|lane| (lane / ROW * ROW).checked_sub(1)),
        ("row_bcast", [31]) => pattern(|lane| (lane > 31).then_some(31)),
        ("wave_shl", [1]) => pattern(|lane| Some(lane + 1)),
        ("wave_shr", [1]) => pattern(|lane| lane.checked_sub(1)),
        ("wave_rol", [1]) => pattern(|lane| Some((lane + 1) % LANES)),
        ("wave_ror", [1]) => pattern(|lane| Some((lane + LANES - 1) % LANES)),
        _ => None,
    }
}

/// The pattern of an offset such as `swizzle(SWAP,4)`.
pub fn of_swizzle(text: &str) -> Option<Pattern> {
    let (mode, rest) = text.strip_prefix("swizzle(")?.split_once(',')?;
    match (mode, &*numbers(rest)) {
        ("QUAD_PERM", _) => of_dpp("quad_perm", rest),
        ("SWAP", &[size]) => pattern(|lane| Some(lane ^ size)),
        ("REVERSE", &[size]) => pattern(|lane| Some(lane ^ (size - 1))),
        ("BROADCAST", &[size, place]) => pattern(|lane| Some(lane / size * size + place)),
        // A letter for each bit of the lane's number, highest first: clear, set, preserve or invert.
        ("BITMASK_PERM", _) => pattern(|lane| {
            let letters = rest.trim_matches(['"', ')']).bytes().rev();
            Some(
                letters
                    .enumerate()
                    .fold(lane, |lane, (bit, letter)| match letter {
                        b'0' => lane & !(1 << bit),
                        b'1' => lane | 1 << bit,
                        b'i' => lane ^ 1 << bit,
                        _ => lane,
                    }),
            )
        }),
        _ => None,
    }
}

/// The lanes that a DPP instruction writes, from its masks of rows and of the banks of four lanes in a row.
pub fn enabled_lanes(rows: i32, banks: i32) -> u64 {
    let is_enabled = |lane: &usize| rows >> (lane / ROW) & banks >> (lane % ROW / 4) & 1 != 0;
    (0..LANES).filter(is_enabled).map(|lane| 1 << lane).sum()
}
