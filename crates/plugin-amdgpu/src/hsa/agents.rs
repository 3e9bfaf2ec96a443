//! Listing ROCr's GPUs and their memory pools.

use super::api::{self, Api, collect, read, read_if_known};
use super::copy_kernels::CopyEngines;
use super::device::HsaDevice;
use super::host_link;
use super::scratch_sizes::ScratchSizes;
use crate::{Listed, system};
use bytemuck::Pod;
use hsa_sys::*;
use offload_support::call;
use plugin_core::backend::{Detail, Device, DeviceInfo, PciAddress, Unavailable, UnavailableCause};
use plugin_core::{Result, error};

/// The version of AMD's extensions that came with code object v6, in ROCm 6.2.
const EXTENSIONS_WITH_VERSION_6: (u16, u16) = (1, 6);

/// One GPU and all that is fixed about it.
#[derive(Clone, Debug)]
pub struct Agent {
    pub api: Api,
    pub index: usize,
    pub handle: hsa_agent_t,
    /// The nearest CPU, which owns the two host pools.
    pub cpu: hsa_agent_t,
    /// Every GPU, in the plugin's order.
    pub gpus: Vec<hsa_agent_t>,
    /// Whether each of them and this one can map each other's memory.
    pub is_peer: Vec<bool>,
    pub device_pool: hsa_amd_memory_pool_t,
    pub pinned_pool: hsa_amd_memory_pool_t,
    /// Coarse-grained host memory, if pinned memory cannot stand in for managed because it lacks atomics.
    pub managed_pool: Option<hsa_amd_memory_pool_t>,
    pub kernarg_pool: hsa_amd_memory_pool_t,
    pub max_ring_packets: u32,
    pub copy_engines: CopyEngines,
    pub scratch: ScratchSizes,
    /// The rate of ROCr's timestamps, which is not that of the GPU's clock.
    pub system_hz: u64,
    has_pinned_atomics: bool,
    info: DeviceInfo,
}

impl Listed for Agent {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn detail(&self, detail: Detail) -> Option<u64> {
        let agent = Handle(self.api, self.handle);
        // SAFETY: each attribute has the type that it is read as.
        unsafe {
            let megahertz = |attribute: u32| agent.get::<u32>(attribute).ok().map(u64::from);
            match detail {
                Detail::ClockMhz => megahertz(HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY),
                Detail::MemoryClockMhz => megahertz(HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY),
                Detail::TimestampHz => agent.get(HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY).ok(),
                Detail::PinnedAtomics => Some(self.has_pinned_atomics.into()),
                _ => None,
            }
        }
    }

    fn start(&self) -> Result<Box<dyn Device>> {
        Ok(Box::new(HsaDevice::start(self.clone())?))
    }
}

pub fn discover() -> Result<Vec<Box<dyn Listed>>, Unavailable> {
    list(api::start()?)
        .map_err(|error| system::unavailable(UnavailableCause::DriverFailed, error.to_string()))
}

fn list(api: Api) -> Result<Vec<Box<dyn Listed>>> {
    let (mut cpus, mut gpus): (Vec<hsa_agent_t>, Vec<hsa_agent_t>) = Default::default();
    // SAFETY: `collect` supplies the callback and its data.
    for agent in collect(|visit, data| unsafe { call!(api, hsa_iterate_agents(visit, data)) })? {
        // SAFETY: the attribute is an enum.
        match unsafe { Handle(api, agent).get::<u32>(HSA_AGENT_INFO_DEVICE) }? {
            HSA_DEVICE_TYPE_CPU => cpus.push(agent),
            HSA_DEVICE_TYPE_GPU => gpus.push(agent),
            _ => {}
        }
    }
    // A processor that ROCr does not know has no ISA. It is left out, and the others still work.
    let mut usable: Vec<(Handle, Vec<String>, Pools)> = Vec::new();
    for gpu in gpus.into_iter().map(|gpu| Handle(api, gpu)) {
        let (isas, pools) = (gpu.isa_names()?, gpu.pools()?);
        if !isas.is_empty() && (pools.coarse.is_some() || pools.fine.is_some()) {
            usable.push((gpu, isas, pools));
        }
    }
    let mut agents: Vec<Box<dyn Listed>> = Vec::new();
    for (index, (gpu, isas, pools)) in usable.iter().enumerate() {
        let (cpu, pinned_pool, kernarg_pool) = gpu.host_pools(&cpus)?;
        let is_peer = usable.iter().map(|(other, _, others_pools)| {
            Ok(other.1 != gpu.1
                && gpu.can_map(others_pools.local().handle)?
                && other.can_map(pools.local().handle)?)
        });
        let info = gpu.info(isas, pools)?;
        let engines = gpu.count(HSA_AMD_AGENT_INFO_NUM_SDMA_ENG)?;
        let has_pinned_atomics =
            host_link::keeps_atomics(api, gpu.1, info.target.processor(), pinned_pool)?;
        let managed_pool = match has_pinned_atomics {
            true => None,
            false => Handle(api, cpu).pools()?.coarse.map(|pool| pool.handle),
        };
        agents.push(Box::new(Agent {
            api,
            index,
            handle: gpu.1,
            cpu,
            gpus: usable.iter().map(|(gpu, ..)| gpu.1).collect(),
            is_peer: is_peer.collect::<Result<_>>()?,
            device_pool: pools.local().handle,
            pinned_pool,
            managed_pool,
            has_pinned_atomics,
            kernarg_pool,
            // SAFETY: the attribute is a `u32`.
            max_ring_packets: unsafe { gpu.get(HSA_AGENT_INFO_QUEUE_MAX_SIZE) }?,
            // SAFETY: the attribute is a `u64`.
            system_hz: read(|value| unsafe {
                call!(
                    api,
                    hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, value)
                )
            })?,
            copy_engines: CopyEngines::new(info.target.processor(), engines),
            scratch: gpu.scratch_sizes(&info)?,
            info,
        }));
    }
    Ok(agents)
}

#[derive(Clone, Copy, Default)]
struct Pool {
    handle: hsa_amd_memory_pool_t,
    bytes: u64,
}

/// An agent's first pool of each kind.
#[derive(Default)]
struct Pools {
    coarse: Option<Pool>,
    fine: Option<Pool>,
    kernarg: Option<Pool>,
    group: Option<Pool>,
}

impl Pools {
    fn local(&self) -> Pool {
        self.coarse.or(self.fine).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
struct Handle(Api, hsa_agent_t);

impl Handle {
    /// # Safety
    /// `T` is at least as large as the attribute.
    unsafe fn get<T: Pod>(self, attribute: u32) -> Result<T> {
        // SAFETY: the caller vouches for the size.
        read(|value| unsafe { call!(self.0, hsa_agent_get_info(self.1, attribute, value)) })
    }

    /// An attribute that counts some part of the GPU, unless this ROCr is too old for it.
    fn count(self, attribute: u32) -> Result<Option<u32>> {
        // SAFETY: the attributes that this module passes are `u32`s.
        read_if_known(self.0, "hsa_agent_get_info", |value| unsafe {
            (self.0.hsa_agent_get_info)(self.1, attribute, value)
        })
    }

    fn scratch_sizes(self, info: &DeviceInfo) -> Result<ScratchSizes> {
        let processor = info.target.processor();
        Ok(ScratchSizes {
            memory_bytes: info.memory_bytes,
            wave_items: info.warp_size,
            compute_units: info.compute_units,
            shader_engines: (self.count(HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES)?).unwrap_or(1),
            chiplets: self.count(HSA_AMD_AGENT_INFO_NUM_XCC)?.unwrap_or(1),
            has_large_window: processor.starts_with("gfx1") && processor >= "gfx12",
        })
    }

    fn isa_names(self) -> Result<Vec<String>> {
        let Self(api, agent) = self;
        // SAFETY: the length is a `u32`, and the name's buffer has that length and room for a NUL.
        let name = |isa: hsa_isa_t| unsafe {
            let get = |attribute, value| call!(api, hsa_isa_get_info_alt(isa, attribute, value));
            let length: u32 = read(|value| get(HSA_ISA_INFO_NAME_LENGTH, value))?;
            let mut name: Vec<u8> = vec![0; length as usize + 1];
            get(HSA_ISA_INFO_NAME, name.as_mut_ptr().cast())?;
            Ok(offload_support::text::from_driver(&name))
        };
        // SAFETY: `collect` supplies the callback and its data.
        collect(|visit, data| unsafe { call!(api, hsa_agent_iterate_isas(agent, visit, data)) })?
            .into_iter()
            .map(name)
            .collect()
    }

    fn pools(self) -> Result<Pools> {
        let Self(api, agent) = self;
        // SAFETY: `collect` supplies the callback and its data.
        let handles = collect(|visit, data| unsafe {
            call!(api, hsa_amd_agent_iterate_memory_pools(agent, visit, data))
        })?;
        let mut pools = Pools::default();
        for handle in handles {
            // SAFETY: the size is a `size_t`, and the other two are 32 bits wide.
            let get = |attribute, value| unsafe {
                call!(api, hsa_amd_memory_pool_get_info(handle, attribute, value))
            };
            let slot = match read::<u32>(|value| get(HSA_AMD_MEMORY_POOL_INFO_SEGMENT, value))? {
                HSA_AMD_SEGMENT_GROUP => &mut pools.group,
                HSA_AMD_SEGMENT_GLOBAL => {
                    let flags: u32 =
                        read(|value| get(HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, value))?;
                    if flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT != 0 {
                        &mut pools.kernarg
                    } else if flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED != 0 {
                        &mut pools.fine
                    } else if flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED != 0 {
                        &mut pools.coarse
                    } else {
                        continue;
                    }
                }
                _ => continue,
            };
            let bytes: u64 = read(|value| get(HSA_AMD_MEMORY_POOL_INFO_SIZE, value))?;
            slot.get_or_insert(Pool { handle, bytes });
        }
        Ok(pools)
    }

    /// The nearest CPU that has memory, with its pools for pinned memory and for kernel arguments.
    fn host_pools(
        self,
        cpus: &[hsa_agent_t],
    ) -> Result<(hsa_agent_t, hsa_amd_memory_pool_t, hsa_amd_memory_pool_t)> {
        let Self(api, gpu) = self;
        // SAFETY: the attribute is an agent's handle.
        let nearest: Option<u64> = read_if_known(api, "hsa_agent_get_info", |value| unsafe {
            (api.hsa_agent_get_info)(gpu, HSA_AMD_AGENT_INFO_NEAREST_CPU, value)
        })?;
        let nearest = cpus.iter().filter(|cpu| Some(cpu.handle) == nearest);
        for &cpu in nearest.chain(cpus) {
            let pools = Self(api, cpu).pools()?;
            if let Some(kernarg) = pools.kernarg {
                return Ok((cpu, pools.fine.unwrap_or(kernarg).handle, kernarg.handle));
            }
        }
        Err(error!(
            Driver,
            "ROCr lists no host memory for kernel arguments"
        ))
    }

    fn can_map(self, pool: hsa_amd_memory_pool_t) -> Result<bool> {
        let attribute = HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS;
        // SAFETY: the attribute is an enum.
        let access: u32 = read(|value| unsafe {
            call!(
                self.0,
                hsa_amd_agent_memory_pool_get_info(self.1, pool, attribute, value)
            )
        })?;
        Ok(access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED)
    }

    fn info(self, isas: &[String], pools: &Pools) -> Result<DeviceInfo> {
        let version = |major: u32, minor: u32| -> Result<(u16, u16)> {
            let [major, minor] = [major, minor].map(|attribute| {
                // SAFETY: each part of a version is a `u16`.
                read_if_known::<u16>(self.0, "hsa_system_get_info", |value| unsafe {
                    (self.0.hsa_system_get_info)(attribute, value)
                })
            });
            Ok((major?.unwrap_or(0), minor?.unwrap_or(0)))
        };
        let (major, minor) = version(HSA_SYSTEM_INFO_VERSION_MAJOR, HSA_SYSTEM_INFO_VERSION_MINOR)?;
        let extensions = version(
            HSA_AMD_SYSTEM_INFO_EXT_VERSION_MAJOR,
            HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR,
        )?;
        let (generic, exact): (Vec<&String>, Vec<&String>) =
            isas.iter().partition(|name| name.contains("-generic"));
        let id: &str = exact.first().or(generic.first()).map_or("", |id| id);

        // SAFETY: each attribute is read as its type, and no text is longer than 64 bytes.
        unsafe {
            let text = |attribute| {
                self.get::<[u8; 64]>(attribute)
                    .map(|field| offload_support::text::from_driver(&field))
            };
            let mut info = system::describe(
                text(HSA_AMD_AGENT_INFO_PRODUCT_NAME)?,
                id,
                extensions >= EXTENSIONS_WITH_VERSION_6,
                !generic.is_empty(),
            )?;
            info.uid = text(HSA_AMD_AGENT_INFO_UUID)?;
            let [slot, bus, ..] = self.get::<u32>(HSA_AMD_AGENT_INFO_BDFID)?.to_le_bytes();
            let domain = self.get(HSA_AMD_AGENT_INFO_DOMAIN)?;
            info.pci_address = Some(PciAddress::new(domain, bus, slot >> 3, slot & 7));
            info.driver_version = format!("{major}.{minor}");
            info.memory_bytes = pools.local().bytes;
            info.compute_units = self.get(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)?;
            info.warp_size = self.get(HSA_AGENT_INFO_WAVEFRONT_SIZE)?;

            system::limit_grid(&mut info, self.get(HSA_AGENT_INFO_GRID_MAX_DIM)?);
            let limits = &mut info.limits;
            limits.group_size = self
                .get::<[u16; 3]>(HSA_AGENT_INFO_WORKGROUP_MAX_DIM)?
                .map(u32::from);
            limits.group_items = self.get(HSA_AGENT_INFO_WORKGROUP_MAX_SIZE)?;
            limits.shared_bytes = pools.group.map_or(0, |pool| pool.bytes as u32);
            let waves: u32 = self.get(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU)?;
            limits.items_per_unit = waves.saturating_mul(info.warp_size);
            Ok(info)
        }
    }
}
