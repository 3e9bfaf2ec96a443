//! Editing a code object's metadata, where HIP would act on it to our harm.
//!
//! The metadata is MessagePack, in which a short text is one byte for its length and then its
//! letters. An edit swaps a key's value for another of the same length, so nothing moves.

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, SectionKind};
use std::ops::Range;

/// A key with its value, and what to put in their place.
pub type Edit = [&'static [u8]; 2];

/// These make the kernels that run constructors and destructors ordinary ones, which the engine
/// launches. HIP 7 would run the destructors whenever its last command lets go of the module. That
/// can be after the unload, or on ROCr's event thread, which then waits for itself for ever.
pub const HIDE_CONSTRUCTORS: [Edit; 2] = [
    [b"\xa5.kind\xa4init", b"\xa5.kind\xa4none"],
    [b"\xa5.kind\xa4fini", b"\xa5.kind\xa4none"],
];

/// This makes HIP pass a null pointer for the hostcall buffer, since a grid's offset is always 0.
pub const HIDE_HOSTCALL: Edit = [
    b"\xab.value_kind\xb6hidden_hostcall_buffer",
    b"\xab.value_kind\xb6hidden_global_offset_x",
];

/// A copy of `image` with the `edits` made, or `None` if they change nothing.
/// The type of its elements gives it the alignment of the original.
pub fn edited<'a>(image: &[u8], edits: impl IntoIterator<Item = &'a Edit>) -> Option<Vec<u128>> {
    let (notes, mut copy) = (notes(image), None);
    for [old, new] in edits {
        for note in &notes {
            for offset in memchr::memmem::find_iter(&image[note.clone()], old) {
                let copy = copy.get_or_insert_with(|| bytemuck::pod_collect_to_vec(image));
                let bytes: &mut [u8] = bytemuck::cast_slice_mut(copy);
                bytes[note.start + offset..][..new.len()].copy_from_slice(new);
            }
        }
    }
    copy
}

/// Where the sections of notes lie. The rest of an image may hold the same bytes as data.
fn notes(image: &[u8]) -> Vec<Range<usize>> {
    let Ok(file) = ElfFile64::<LittleEndian>::parse(image) else {
        return Vec::new();
    };
    let notes = file.sections().filter(|it| it.kind() == SectionKind::Note);
    (notes.filter_map(|note| note.file_range()))
        .map(|(start, bytes)| start as usize..start.saturating_add(bytes) as usize)
        .filter(|range| range.end <= image.len())
        .collect()
}
