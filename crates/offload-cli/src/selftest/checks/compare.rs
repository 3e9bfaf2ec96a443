//! Test data, and comparing results.

use std::fmt::{Debug, Display};

/// What ends a check early.
pub enum Stop {
    Error(offload::Error),
    Wrong(String),
    Skip(String),
}

pub type Checked<T = ()> = Result<T, Stop>;

impl From<offload::Error> for Stop {
    fn from(error: offload::Error) -> Self {
        Self::Error(error)
    }
}

/// Fails unless `found` is `expected`, and then says where they differ.
pub fn same<T: PartialEq + Debug>(what: impl Display, found: &[T], expected: &[T]) -> Checked {
    if found == expected {
        return Ok(());
    }
    let (length, expected_length) = (found.len(), expected.len());
    let mut wrong = (0..length.min(expected_length)).filter(|&i| found[i] != expected[i]);
    Err(Stop::Wrong(match wrong.next() {
        Some(first) => format!(
            "{what}: value {first} is {:?}, expected {:?} ({} of {length} wrong)",
            found[first],
            expected[first],
            1 + wrong.count()
        ),
        None => format!("{what}: there are {length} values, expected {expected_length}"),
    }))
}

/// Words that differ from each other, and from those of another `seed`. So neither a misplaced word
/// nor one that is left over from an earlier check looks right.
pub fn words(length: usize, seed: u32) -> Vec<u32> {
    let mut word = seed.wrapping_mul(0x9e37_79b1);
    let next = |_| {
        word = word.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        word ^ word >> 15
    };
    (0..length).map(next).collect()
}

/// Like [`words`], in bytes.
pub fn bytes(length: usize, seed: u32) -> Vec<u8> {
    offload::bytemuck::cast_slice(&words(length.div_ceil(4), seed))[..length].to_vec()
}

/// What the kernel `advance` makes of `words`.
pub fn advanced(words: &[u32], addend: u32) -> Vec<u32> {
    let reversed = words.iter().rev();
    Vec::from_iter(reversed.map(|word| word.wrapping_mul(3).wrapping_add(addend)))
}
