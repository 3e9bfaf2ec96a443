//! Kernels with several pointers to dynamic shared memory, on devices that have only one such block.

use crate::{Metadata, ParamKind};
use std::collections::HashMap;

/// A variable with this before a kernel's name has one byte for each pointer of that kernel.
const PREFIX: &str = "__offload_shared_pointers_";

/// Marks the last parameter of each such kernel as the distance between its blocks.
pub(super) fn attach(metadata: &mut Metadata) {
    let counts: HashMap<&str, u64> = (metadata.globals.iter())
        .filter_map(|global| Some((global.name.strip_prefix(PREFIX)?, global.size)))
        .collect();
    if counts.is_empty() {
        return;
    }
    for kernel in &mut metadata.kernels {
        if let Some(&count @ 2..) = counts.get(&*kernel.name)
            && let Some(last) = kernel.params.last_mut().filter(|last| last.size == 4)
        {
            last.kind = ParamKind::SharedDistance;
            kernel.shared_blocks = count.try_into().unwrap_or(u32::MAX);
        }
    }
}
