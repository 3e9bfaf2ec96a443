//! Moving bytes within host memory.

use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

/// # Safety
/// Both are valid host ranges of `bytes` that do not overlap.
pub(super) unsafe fn copy_bytes(to: usize, from: usize, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        with_exposed_provenance_mut::<u8>(to)
            .copy_from_nonoverlapping(with_exposed_provenance(from), bytes)
    };
}

/// Like [`copy_bytes`], but writes past the cache, which saves reading the destination first.
/// `memcpy` does that only for sizes far above one chunk of a copy.
///
/// # Safety
/// Both are valid host ranges of `bytes` that do not overlap.
pub(super) unsafe fn stream_bytes(to: usize, from: usize, bytes: usize) {
    let head = (to.next_multiple_of(LINE) - to).min(bytes);
    // SAFETY: the three parts make up the caller's ranges, and the second is aligned.
    unsafe {
        copy_bytes(to, from, head);
        let done = head + stream_lines(to + head, from + head, bytes - head);
        copy_bytes(to + done, from + done, bytes - done);
    }
}

const LINE: usize = 64;

/// Asks the processor to move a range from this core's own cache to the one that cores share.
pub(super) fn demote(address: usize, bytes: usize) {
    for line in (address..address + bytes).step_by(LINE) {
        cfg_select! {
            // SAFETY: it is a hint that changes no data and never faults. A processor that lacks it
            // reads it as an instruction that does nothing.
            target_arch = "x86_64" => unsafe {
                std::arch::asm!("cldemote [{}]", in(reg) line, options(nostack, preserves_flags));
            },
            _ => _ = line,
        }
    }
}

/// Copies as many whole cache lines as it can, and returns how many bytes that was.
///
/// # Safety
/// As for [`stream_bytes`], and `to` is aligned to a cache line.
#[cfg(target_arch = "x86_64")]
unsafe fn stream_lines(to: usize, from: usize, bytes: usize) -> usize {
    use std::arch::x86_64::{
        __m256i, _MM_HINT_T1, _mm_prefetch, _mm_sfence, _mm256_loadu_si256, _mm256_stream_si256,
    };

    /// The processor's own prefetching stops at each page's end, so the loop asks this far ahead.
    const PREFETCH_BYTES: usize = 2048;

    #[target_feature(enable = "avx")]
    unsafe fn with_avx(to: *mut __m256i, from: *const __m256i, bytes: usize) {
        for offset in (0..bytes).step_by(LINE) {
            // A prefetch never faults, so it may lie past the source's end.
            _mm_prefetch::<_MM_HINT_T1>(from.wrapping_byte_add(offset + PREFETCH_BYTES).cast());
            for offset in [offset, offset + size_of::<__m256i>()] {
                // SAFETY: the vector lies in both ranges, and is aligned in the destination.
                unsafe {
                    let vector = _mm256_loadu_si256(from.byte_add(offset));
                    _mm256_stream_si256(to.byte_add(offset), vector);
                }
            }
        }
        _mm_sfence();
    }

    if !is_x86_feature_detected!("avx") {
        return 0;
    }
    let whole = bytes - bytes % LINE;
    // SAFETY: the processor has AVX, and the rest is the caller's promise.
    unsafe {
        with_avx(
            with_exposed_provenance_mut(to),
            with_exposed_provenance(from),
            whole,
        )
    };
    whole
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream_lines(_to: usize, _from: usize, _bytes: usize) -> usize {
    0
}

#[cfg(test)]
mod tests {
    #[test]
    fn streaming_copies_exactly_the_range_at_any_alignment() {
        let source: Vec<u8> = (0..70_000_u32).map(|i| (i % 251) as u8 + 1).collect();
        for (to, from, bytes) in [
            (0, 0, 0),
            (3, 1, 20),
            (1, 7, 16_384),
            (63, 0, 65_599),
            (64, 5, 49_152),
        ] {
            let mut target = vec![0_u8; 70_000];
            let out = target.as_mut_ptr().expose_provenance();
            let input = source.as_ptr().expose_provenance();
            // SAFETY: both ranges lie in their vectors.
            unsafe { super::stream_bytes(out + to, input + from, bytes) };
            super::demote(out + to, bytes);
            let mut expected = vec![0_u8; 70_000];
            expected[to..to + bytes].copy_from_slice(&source[from..from + bytes]);
            assert!(target == expected, "{bytes} bytes from {from} to {to}");
        }
    }
}
