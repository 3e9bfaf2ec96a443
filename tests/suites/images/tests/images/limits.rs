//! Files that claim a huge size, count or depth are refused before any memory is spent on the claim.

use crate::{assert_mentions, file, made, pack, patched, position, refusal};
use offload_image::{limits, read};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static REQUESTED: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged, and the counter allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        REQUESTED.set(REQUESTED.get() + layout.size());
        // SAFETY: the caller keeps `alloc`'s contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `pointer` came from `System`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The first complaint about a file, which must come with at most `mebibytes` ever requested.
#[track_caller]
fn complaint(bytes: &[u8], mebibytes: usize) -> String {
    REQUESTED.set(0);
    let complaint = read(bytes).and_then(|contents| match contents.warnings() {
        [first, ..] => Ok(first.clone()),
        [] => contents.images()[0]
            .metadata()
            .map(|_| panic!("the file was accepted")),
    });
    assert!(
        REQUESTED.get() <= mebibytes << 20,
        "{} bytes were requested",
        REQUESTED.get()
    );
    complaint.unwrap_or_else(|error| error).to_string()
}

#[test]
fn a_huge_unpacked_size_is_refused_at_once() {
    let wheel = file("sample.whl");
    let directory = position(&wheel, b"PK\x01\x02");
    for size in [900u32 << 20, u32::MAX - 1] {
        for (name, field) in [
            ("lz4.fatbin", 16 + 0x38),
            ("zstd.fatbin", 16 + 0x38),
            ("compressed-v2.bundle", 12),
            ("compressed-v3.bundle", 16),
            ("sample.whl", directory + 24),
        ] {
            let bytes = patched(file(name), field, &size.to_le_bytes());
            assert_mentions(
                complaint(&bytes, 4),
                &[&format!("claim to unpack to {size}"), "limit"],
            );
        }
    }
}

#[test]
fn a_huge_count_or_length_is_refused_at_once() {
    let huge = made::words(&[u64::MAX / 8]);
    let v2 = made::offload_binary_v2(&[(&file("sample.spv"), b"\xff\xff\xff\0")]);
    for (bytes, cause) in [
        (patched(file("plain.bundle"), 24, &huge), "entries needs"),
        (patched(file("plain.bundle"), 48, &huge), "ID needs"),
        (patched(file("sm_80.fatbin"), 8, &huge), "an entry needs"),
        (patched(file("sm_80.fatbin"), 24, &huge), "image needs"),
        (patched(pack(&["sample.spv"]), 8, &huge), "container needs"),
        (
            patched(pack(&["sample.spv"]), 48, &huge),
            "table of strings needs",
        ),
        (patched(v2.clone(), 24, &huge), "table of entries needs"),
        (v2, "table of symbols needs"),
        (
            patched(file("sample.spv"), 12, &[0xff; 4]),
            "SPIR-V's limit",
        ),
        (
            patched(file("sm_90.cubin"), 0x3c, &[0xfe; 2]),
            "section table needs",
        ),
        (
            made::ptx(
                "8.0",
                "sm_80",
                ".entry k(.param .b8 p[99999999999][99999999999]) {}",
            ),
            "no argument block",
        ),
    ] {
        assert_mentions(complaint(&bytes, 1), &[cause]);
    }
}

#[test]
fn a_huge_list_in_amd_metadata_is_refused_at_once() {
    let image = file("gfx90a.hsaco");
    let list = position(&image, b"amdhsa.kernels") + 14;
    assert_mentions(
        complaint(&patched(image, list, &[0xdd, 0xff, 0xff, 0xff, 0xff]), 2),
        &["metadata note"],
    );
}

#[test]
fn nesting_stops_at_its_limit() {
    let nest = |depth: usize| {
        (0..depth).fold(file("double.spv"), |inner, _| {
            made::bundle("hip-x", 1, &inner)
        })
    };
    assert_eq!(read(&nest(limits::NESTING - 1)).unwrap().images().len(), 1);
    assert_mentions(
        refusal(&nest(limits::NESTING)),
        &["nested more than 16 deep"],
    );
    assert_mentions(complaint(&nest(2000), 1), &["nested more than 16 deep"]);
}

#[test]
fn containers_that_multiply_one_payload_are_refused() {
    let bomb = (0..8).fold(file("double.spv"), |inner, _| {
        made::bundle("hip-x", 100, &inner)
    });
    assert_mentions(complaint(&bomb, 16), &["the same bytes over and over"]);
}

#[test]
fn the_count_of_images_stops_at_its_limit() {
    let bytes = made::fatbin(2, limits::IMAGES + 1, &[]);
    assert_mentions(complaint(&bytes, 512), &["more than 500000 images"]);
}

#[test]
fn warnings_past_their_limit_are_counted() {
    let bytes = [file("sm_80.fatbin"), made::bundle("hip-x", 150, b"junk")].concat();
    let contents = read(&bytes).unwrap();
    assert_eq!(contents.warnings().len(), limits::WARNINGS + 1);
    assert_mentions(&contents.warnings()[limits::WARNINGS], &["50 more parts"]);
}
