//! Cooperative launches and cluster sizes, which the driver takes as a launch's attributes.

use crate::sys::*;
use plugin_core::backend::Launch;

/// The attributes that `launch` needs, of which there are at most two.
pub fn attributes_of(launch: &Launch<'_>) -> impl Iterator<Item = CUlaunchAttribute> {
    let attribute = |id, [x, y, z]: [u32; 3]| {
        let mut value = CUlaunchAttributeValue { words: [0; 16] };
        value.words[..3].copy_from_slice(&[x, y, z]);
        let pad = [0; 4];
        CUlaunchAttribute { id, pad, value }
    };
    let cooperative =
        (launch.is_cooperative).then(|| attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, [1, 0, 0]));
    let clusters =
        (launch.cluster_size).map(|size| attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, size));
    cooperative.into_iter().chain(clusters)
}

/// Calls `submit` with the driver's description of `launch` on `stream`.
pub fn with_config<T>(
    launch: &Launch<'_>,
    stream: CUstream,
    submit: impl FnOnce(&CUlaunchConfig) -> T,
) -> T {
    // SAFETY: an attribute is plain numbers.
    let mut attributes: [CUlaunchAttribute; 2] = unsafe { std::mem::zeroed() };
    let places = attributes.iter_mut().zip(attributes_of(launch));
    let count = places.map(|(place, attribute)| *place = attribute).count();
    submit(&CUlaunchConfig {
        gridDimX: launch.groups[0],
        gridDimY: launch.groups[1],
        gridDimZ: launch.groups[2],
        blockDimX: launch.group_size[0],
        blockDimY: launch.group_size[1],
        blockDimZ: launch.group_size[2],
        sharedMemBytes: launch.shared_bytes,
        hStream: stream,
        attrs: attributes.as_mut_ptr(),
        numAttrs: count as u32,
    })
}
