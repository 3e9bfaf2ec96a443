//! The table of handles. No handle is used twice, so a stale one is always caught.

use crate::control::misuse;
use crate::status::{INVALID_CONTEXT, INVALID_HANDLE, Result};
use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

pub type Handle = usize;

struct Entry {
    device: usize,
    /// A function or a node, which goes with the object of this handle.
    parent: Option<Handle>,
    object: Arc<dyn Any + Send + Sync>,
}

static TABLE: Mutex<BTreeMap<Handle, Entry>> = Mutex::new(BTreeMap::new());
static NEXT: AtomicUsize = AtomicUsize::new(0x10_0000);

pub fn add(device: usize, parent: Option<Handle>, object: impl Any + Send + Sync) -> Handle {
    let handle = NEXT.fetch_add(16, Ordering::Relaxed);
    let object = Arc::new(object);
    TABLE.lock().unwrap().insert(
        handle,
        Entry {
            device,
            parent,
            object,
        },
    );
    handle
}

/// The object and its device.
pub fn find<T: Any + Send + Sync>(handle: Handle) -> Result<(Arc<T>, usize)> {
    let found = TABLE
        .lock()
        .unwrap()
        .get(&handle)
        .and_then(|entry| Some((Arc::clone(&entry.object).downcast().ok()?, entry.device)));
    found.ok_or_else(|| {
        misuse(
            INVALID_HANDLE,
            format!("{handle:#x} is no live {}", type_name::<T>()),
        )
    })
}

/// An object of the current context, which has not been lost.
pub fn get<T: Any + Send + Sync>(handle: Handle) -> Result<Arc<T>> {
    let current = crate::devices::current()?;
    let (object, device) = find(handle)?;
    if device != current {
        let complaint = format!("the {} is of GPU {device}, not {current}", type_name::<T>());
        return Err(misuse(INVALID_CONTEXT, complaint));
    }
    Ok(object)
}

pub fn remove<T: Any + Send + Sync>(handle: Handle) -> Result<Arc<T>> {
    let object = get(handle)?;
    remove_where(|&key, entry| key == handle || entry.parent == Some(handle));
    Ok(object)
}

/// Removes all of a device's objects, and counts them.
pub fn clear(device: usize) -> usize {
    remove_where(|_, entry| entry.device == device)
}

fn remove_where(mut is_gone: impl FnMut(&Handle, &Entry) -> bool) -> usize {
    let mut table = TABLE.lock().unwrap();
    let gone: Vec<(Handle, Entry)> = table
        .extract_if(.., |key, entry| is_gone(key, entry))
        .collect();
    drop(table);
    gone.iter()
        .filter(|(_, entry)| entry.parent.is_none())
        .count()
}

pub fn all<T: Any + Send + Sync>(device: usize) -> Vec<Arc<T>> {
    let table = TABLE.lock().unwrap();
    let entries = table.values().filter(|entry| entry.device == device);
    entries
        .filter_map(|entry| Arc::clone(&entry.object).downcast().ok())
        .collect()
}

pub fn is_live(handle: Handle) -> bool {
    TABLE.lock().unwrap().contains_key(&handle)
}

pub fn live() -> usize {
    TABLE
        .lock()
        .unwrap()
        .values()
        .filter(|entry| entry.parent.is_none())
        .count()
}
