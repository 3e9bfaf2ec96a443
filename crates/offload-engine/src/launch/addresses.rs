//! Finding addresses among a launch's arguments that the runtime knows nothing of.

use super::Argument;
use plugin_core::backend;
use std::ops::Range;

/// Where drivers put memory. Smaller words are usually counts, and larger ones floats or random bits.
const ADDRESSES: Range<u64> = 1 << 32..1 << 57;
/// Asking the driver about more words than this would cost a good part of what batching saves.
const MOST_QUESTIONS: usize = 4;

/// Whether `arguments` may give a kernel memory of another library. An address counts wherever it
/// stands: as a pointer, as an integer or in a struct.
#[inline]
pub(super) fn may_name_foreign_memory(
    arguments: &[Argument<'_>],
    backend: &dyn backend::Device,
) -> bool {
    let mut questions = 0;
    let mut may_be_address = |word: &[u8; 8]| {
        let word = u64::from_ne_bytes(*word);
        ADDRESSES.contains(&word) && {
            questions += 1;
            questions > MOST_QUESTIONS || !backend.is_pageable(word as usize)
        }
    };
    arguments.iter().any(|argument| match argument {
        Argument::Value(bytes) => bytes.as_chunks().0.iter().any(&mut may_be_address),
        Argument::Pointer(address) => *address != 0,
        Argument::Read(_) | Argument::Write(_) => false,
    })
}
