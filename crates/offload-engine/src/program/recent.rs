//! The images that this process has compiled or taken from the cache lately. Reading a file and two
//! images' metadata takes longer than a driver takes to load the same code again.

use super::Selected;
use super::select::Code;
use crate::process::PerProcess;
use crate::sync::{Mutex, Rank};
use offload_image::Target;
use std::sync::Arc;

const MOST_IMAGES: usize = 16;
/// Of one image and its compiled code together.
const MOST_BYTES: usize = 1 << 20;

struct Compiled {
    target: Target,
    image: Code,
    result: Selected,
}

/// The oldest is first.
fn all() -> &'static Mutex<Vec<Arc<Compiled>>> {
    static ALL: PerProcess<Mutex<Vec<Arc<Compiled>>>> = PerProcess::new();
    ALL.get_or_init(|| Mutex::new(Rank::Leaf, Vec::new()))
}

/// What `image` has become for `target`.
pub(super) fn find(target: &Target, image: &[u8]) -> Option<Selected> {
    let is_same = |it: &&Arc<Compiled>| it.target == *target && it.image.bytes() == image;
    let found = all().lock().iter().find(is_same).cloned()?;
    Some(found.result.clone())
}

pub(super) fn add(target: &Target, image: Code, result: &Selected) {
    if image.bytes().len() + result.code.bytes().len() > MOST_BYTES {
        return;
    }
    let compiled = Arc::new(Compiled {
        target: target.clone(),
        image,
        result: result.clone(),
    });
    let mut all = all().lock();
    if all.len() == MOST_IMAGES {
        all.remove(0);
    }
    all.push(compiled);
}
