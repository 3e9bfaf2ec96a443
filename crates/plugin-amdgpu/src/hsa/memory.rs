//! Allocation from ROCr's pools.

use super::agents::Agent;
use super::api::Api;
use super::device::HsaDevice;
use hsa_sys::*;
use offload_support::call;
use plugin_core::backend::{Memory, MemoryKind};
use plugin_core::{Result, error};
use std::ffi::c_void;
use std::ptr;

/// Allocates from `pool`, and maps the memory for `users` as well as for the pool's owner.
pub fn allocate(
    api: Api,
    pool: hsa_amd_memory_pool_t,
    bytes: usize,
    users: &[hsa_agent_t],
) -> Result<*mut c_void> {
    let mut address: *mut c_void = ptr::null_mut();
    // SAFETY: the allocation is freed once, and only if it is not returned.
    unsafe {
        call!(
            api,
            hsa_amd_memory_pool_allocate(pool, bytes, 0, &mut address)
        )?;
        if !users.is_empty() {
            call!(
                api,
                hsa_amd_agents_allow_access(
                    users.len() as u32,
                    users.as_ptr(),
                    ptr::null(),
                    address
                )
            )
            .inspect_err(|_| _ = (api.hsa_amd_memory_pool_free)(address))?;
        }
    }
    Ok(address)
}

/// Whether ROCr is sure that `address` lies in the memory of this GPU, and not of the host.
pub fn is_on_gpu(agent: &Agent, address: usize) -> bool {
    let mut info = hsa_amd_pointer_info_t {
        size: size_of::<hsa_amd_pointer_info_t>() as u32,
        ..Default::default()
    };
    let (no_count, no_list) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: ROCr only looks the address up, and writes no more than the stated size.
    let status = unsafe {
        (agent.api.hsa_amd_pointer_info)(address as _, &mut info, None, no_count, no_list)
    };
    status == HSA_STATUS_SUCCESS && info.agentOwner == agent.handle
}

/// The GPUs for which a GPU's memory is mapped: itself and its peers. It is empty if there are no peers.
fn with_peers(agent: &Agent) -> Vec<hsa_agent_t> {
    let gpus = agent.gpus.iter().zip(&agent.is_peer);
    let mut users: Vec<hsa_agent_t> = gpus
        .filter_map(|(&gpu, &is_peer)| is_peer.then_some(gpu))
        .collect();
    if !users.is_empty() {
        users.push(agent.handle);
    }
    users
}

// SAFETY: pools give whole pages. Every launch ends with a fence at system scope, so the host sees
// finished writes even to coarse-grained memory.
unsafe impl Memory for HsaDevice {
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<usize> {
        self.gpu.check()?;
        let agent = &self.gpu.agent;
        let address = match (kind, agent.managed_pool) {
            (MemoryKind::Device, _) => self.gpu.allocate_beside_scratch(bytes, || {
                allocate(agent.api, agent.device_pool, bytes, &with_peers(agent))
            }),
            (MemoryKind::Pinned, _) => allocate(agent.api, agent.pinned_pool, bytes, &agent.gpus),
            (MemoryKind::Managed, Some(pool)) => allocate(agent.api, pool, bytes, &agent.gpus),
            _ => Err(error!(Unsupported, "HSA has no {kind:?} memory")),
        };
        Ok(address? as usize)
    }

    unsafe fn free(&self, kind: MemoryKind, address: usize, bytes: usize) -> Result<()> {
        // Nothing stops a copy engine, so one may still be using a lost GPU's memory.
        if self.gpu.health.is_lost() {
            return Ok(());
        }
        // SAFETY: the allocation is live and unused.
        unsafe { call!(self.gpu.agent.api, hsa_amd_memory_pool_free(address as _)) }?;
        if kind == MemoryKind::Device {
            self.gpu.scratch.note_free(bytes);
        }
        Ok(())
    }

    unsafe fn register(&self, address: usize, bytes: usize) -> Result<usize> {
        self.gpu.check()?;
        let (api, pool) = (self.gpu.agent.api, self.gpu.agent.pinned_pool);
        let (every_gpu, mut mapped) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the range stays valid until it is unlocked.
        unsafe {
            call!(
                api,
                hsa_amd_memory_lock_to_pool(
                    address as _,
                    bytes,
                    every_gpu,
                    0,
                    pool,
                    0,
                    &mut mapped
                )
            )
        }?;
        Ok(mapped as usize)
    }

    unsafe fn unregister(&self, address: usize, _: usize) -> Result<()> {
        // SAFETY: the range is locked and unused.
        unsafe { call!(self.gpu.agent.api, hsa_amd_memory_unlock(address as _)) }
    }

    fn reaches_peer(&self, peer: usize) -> bool {
        self.gpu.agent.is_peer.get(peer) == Some(&true)
    }
}
