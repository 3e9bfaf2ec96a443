//! Handles. None is used twice, so a stale one is always caught.

use crate::{Status, controls, object};
use level_zero_sys::ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
use parking_lot::RwLock;
use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

static OBJECTS: RwLock<BTreeMap<usize, Arc<dyn Any + Send + Sync>>> = RwLock::new(BTreeMap::new());
static NEXT: AtomicUsize = AtomicUsize::new(0x10_0000);

pub fn insert<T: Any + Send + Sync>(value: T) -> usize {
    let handle = NEXT.fetch_add(16, Ordering::Relaxed);
    OBJECTS.write().insert(handle, Arc::new(value));
    handle
}

pub fn get<T: Any + Send + Sync>(handle: usize) -> Status<Arc<T>> {
    let found = OBJECTS.read().get(&handle).cloned();
    found.and_then(|any| any.downcast().ok()).ok_or_else(|| {
        object(format_args!("{handle:#x} is no live {}", type_name::<T>()));
        ZE_RESULT_ERROR_INVALID_NULL_HANDLE
    })
}

pub fn remove<T: Any + Send + Sync>(handle: usize) -> Status<Arc<T>> {
    let value = get::<T>(handle)?;
    OBJECTS.write().remove(&handle);
    Ok(value)
}

/// Removes an object that others hold while they depend on it.
pub fn remove_unused<T: Any + Send + Sync>(handle: usize) -> Status {
    if Arc::strong_count(&remove::<T>(handle)?) > 1 && !controls::is_lost() {
        object(format_args!(
            "a {} was destroyed while in use",
            type_name::<T>()
        ));
    }
    Ok(())
}

pub fn count() -> usize {
    OBJECTS.read().len()
}
