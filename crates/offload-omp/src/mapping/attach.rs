//! Making a pointer on the device point to the device's copy of its pointee.
//!
//! Clang up to 21 and flang name the pointer in the pointee's own entry. Clang 22 gives it an
//! `attach` entry, which may also describe a whole Fortran descriptor.

use super::item::{Item, POINTER_BYTES, Role};
use super::table::{AttachedValue, Cause, ConstructId, Key, Table};
use crate::abi::MapType;
use std::ops::Range;
use std::sync::LazyLock;

static ATTACHES_ALWAYS: LazyLock<bool> = LazyLock::new(|| {
    offload_engine::switch_from_environment("LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS")
        .unwrap_or(false)
});

/// Attaches the pointer of `item` if the construct `id`, which has made the mappings `created`, is
/// to. It returns the pointer's mapping and host memory if that must be uploaded.
#[inline]
pub fn attach(
    table: &mut Table,
    id: ConstructId,
    item: &Item,
    created: &[Key],
) -> Option<(Key, Range<usize>)> {
    let pointer = item.pointer_range()?;
    let (holder, pointee) = match item.role {
        Role::Private => (item.mapping?, table.find(&item.range())),
        Role::Capture => {
            let is_lambda = |key: &&Key| {
                matches!(table[**key].cause, Cause::Private(_)) && table[**key].contains(&pointer)
            };
            let private = created.iter().find(is_lambda).copied();
            (
                private.or_else(|| table.containing(&pointer))?,
                item.mapping,
            )
        }
        Role::Storage | Role::Pointer | Role::Attachment => {
            (table.containing(&pointer)?, item.mapping)
        }
        Role::Address | Role::Literal => return None,
    };
    table[holder].found_by = id;
    let is_new = |key: Key| table[key].created_by == id;
    let Some(pointee) = pointee else {
        // The pointer is to have the host's value. A new copy of it does not have that yet, nor does
        // one that is still attached to an earlier pointee and that the device could follow.
        let (has_no_value, is_usable) = (is_new(holder), item.base == 0 || table.is_unified);
        let needs_value = item.role != Role::Attachment
            && (has_no_value || is_usable && table[holder].detach(&pointer));
        return needs_value.then_some((holder, pointer));
    };
    let is_forced = is_new(holder) || is_new(pointee) || item.kind.has(MapType::ALWAYS);
    if item.role == Role::Attachment && !is_forced && !*ATTACHES_ALWAYS {
        return None;
    }

    let mut value = AttachedValue::from_buf(table[pointee].translate(item.base).to_ne_bytes());
    // SAFETY: the entry names a descriptor of this size, whose first field is the pointer.
    value.extend_from_slice(unsafe {
        std::slice::from_raw_parts(
            (pointer.start + POINTER_BYTES) as *const u8,
            pointer.len() - POINTER_BYTES,
        )
    });
    table[pointee].found_by = id;
    let mapping = &mut table[holder];
    if !is_forced && mapping.attached.get(&pointer.end) == Some(&value) {
        return None;
    }
    mapping.detach(&pointer);
    mapping.attached.insert(pointer.end, value);
    Some((holder, pointer))
}
