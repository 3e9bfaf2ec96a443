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
        let done = head + stream_pages(to + head, from + head, bytes - head);
        copy_bytes(to + done, from + done, bytes - done);
    }
}

const LINE: usize = 64;

/// Copies as much as it can in whole blocks, and returns how much that was.
///
/// # Safety
/// As for [`stream_bytes`], and `to` is aligned to a cache line.
#[cfg(target_arch = "x86_64")]
unsafe fn stream_pages(to: usize, from: usize, bytes: usize) -> usize {
    use std::arch::x86_64::{_mm_sfence, _mm256_loadu_si256, _mm256_stream_si256};
    const PAGE: usize = 4096;

    #[target_feature(enable = "avx")]
    unsafe fn run(to: usize, from: usize, bytes: usize, pages: usize) -> usize {
        let whole = bytes - bytes % (pages * PAGE);
        // The processor prefetches within a page, so several pages at once keep more reads in flight.
        for block in (0..whole).step_by(pages * PAGE) {
            for line in (block..block + PAGE).step_by(LINE) {
                for at in (0..pages).map(|page| line + page * PAGE) {
                    // SAFETY: the line lies in both ranges, and is aligned in the destination.
                    unsafe {
                        let halves = [at, at + 32]
                            .map(|at| _mm256_loadu_si256(with_exposed_provenance(from + at)));
                        _mm256_stream_si256(with_exposed_provenance_mut(to + at), halves[0]);
                        _mm256_stream_si256(with_exposed_provenance_mut(to + at + 32), halves[1]);
                    }
                }
            }
        }
        _mm_sfence();
        whole
    }
    // SAFETY: the processor has AVX, and the rest is the caller's promise.
    if is_x86_feature_detected!("avx") {
        unsafe { run(to, from, bytes, 4) }
    } else {
        0
    }
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream_pages(_to: usize, _from: usize, _bytes: usize) -> usize {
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
            let (out, input) = (
                target.as_mut_ptr().expose_provenance(),
                source.as_ptr().expose_provenance(),
            );
            // SAFETY: both ranges lie in their vectors.
            unsafe { super::stream_bytes(out + to, input + from, bytes) };
            let mut expected = vec![0_u8; 70_000];
            expected[to..to + bytes].copy_from_slice(&source[from..from + bytes]);
            assert!(target == expected, "{bytes} bytes from {from} to {to}");
        }
    }
}
