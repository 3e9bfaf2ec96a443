//! What the link between a GPU and the host's memory can carry.

use super::api::{Api, read};
use crate::system;
use hsa_sys::*;
use offload_support::call;
use plugin_core::Result;

/// Whether the atomics of `gpu` work on the fine-grained host memory of `pool`.
///
/// Older boards and many virtual machines have no PCIe atomics. Most GPUs then drop every such
/// operation. They still run those on coarse-grained host memory, in their own cache.
pub fn keeps_atomics(
    api: Api,
    gpu: hsa_agent_t,
    processor: &str,
    pool: hsa_amd_memory_pool_t,
) -> Result<bool> {
    if system::has_atomics_fallback(processor) {
        return Ok(true);
    }
    // SAFETY: the count of hops is a `u32`, and the list has room for that many, and at least one.
    let get = |attribute, value| unsafe {
        call!(
            api,
            hsa_amd_agent_memory_pool_get_info(gpu, pool, attribute, value)
        )
    };
    let count: u32 = read(|value| get(HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS, value))?;
    let mut hops = vec![hsa_amd_memory_pool_link_info_t::default(); count.max(1) as usize];
    get(
        HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO,
        hops.as_mut_ptr().cast(),
    )?;
    // ROCr describes the whole way in the first entry. An APU may have no link at all.
    Ok(count == 0 || (hops[0].atomic_support_32bit && hops[0].atomic_support_64bit))
}
