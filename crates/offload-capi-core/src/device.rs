//! Platforms and devices, described in the original's terms.

use crate::enums::{DeviceProperty, DeviceType, PlatformBackend, PlatformProperty};
use crate::failure::{Failure, Result, failure};
use crate::handles::{Handle, objects};
use crate::info::{Value, unknown};
use crate::structs::Dimensions;
use offload_engine as engine;
use plugin_core::backend::{Backend, Detail};

/// Every `OL_DEVICE_FP_CAPABILITY_FLAG` but `SOFT_FLOAT`.
const FULL_FLOATING_POINT: u32 = 0x7f;
/// The original gives the number of AMD's CPUs, not the 0x1002 of its GPUs, and programs test for it.
const AMD_VENDOR_ID: u32 = 0x1022;
/// What the CPU reports for a clock that the machine does not tell. Programs rely on a rate above 0.
const UNKNOWN_HOST_MEGAHERTZ: u64 = 1;

/// The release of LLVM whose ABI the library has.
#[derive(Clone, Copy, PartialEq)]
pub enum Release {
    Llvm22,
    Llvm23,
}

#[derive(Clone, Copy)]
pub struct Platform {
    pub backend: Backend,
    pub release: Release,
}

pub struct Device {
    pub inner: engine::Device,
    pub platform: Handle<Platform>,
}

objects!(Platform, Device);

impl Platform {
    pub fn identity(&self) -> (&'static str, PlatformBackend) {
        match self.backend {
            Backend::Cuda => ("CUDA", PlatformBackend::CUDA),
            Backend::Amdgpu => ("AMDGPU", PlatformBackend::AMDGPU),
            Backend::LevelZero => ("LEVEL_ZERO", PlatformBackend::LEVEL_ZERO),
            Backend::Host if self.release == Release::Llvm22 => ("Host", PlatformBackend::HOST),
            Backend::Host => (std::env::consts::ARCH, PlatformBackend::HOST),
            other => (other.name(), PlatformBackend::UNKNOWN),
        }
    }

    pub fn refuse_rpc(&self) -> Failure {
        failure!(
            UNSUPPORTED,
            "the platform {} has no RPC server, so a callback would never run; pass requests through memory instead",
            self.identity().0
        )
    }

    pub fn info(&self, property: PlatformProperty) -> Result<Value> {
        Ok(match property {
            PlatformProperty::NAME => self.identity().0.into(),
            PlatformProperty::VENDOR_NAME => "Unknown platform vendor".into(),
            PlatformProperty::VERSION => "v0.0.1".into(),
            PlatformProperty::BACKEND => self.identity().1.into(),
            _ => return Err(unknown("ol_platform_info_t", property.0)),
        })
    }
}

impl Device {
    pub fn is_host(&self) -> bool {
        self.inner.backend() == Backend::Host
    }

    pub fn info(&self, property: DeviceProperty) -> Result<Value> {
        use DeviceProperty as P;
        let (backend, info) = (self.inner.backend(), self.inner.info());
        let detail =
            |detail: Detail, otherwise: u64| self.inner.detail(detail).unwrap_or(otherwise);
        let megahertz = |clock: Detail| {
            let otherwise = if self.is_host() {
                UNKNOWN_HOST_MEGAHERTZ
            } else {
                0
            };
            Value::U32(saturate(detail(clock, otherwise)))
        };
        let unknown_property = || unknown("ol_device_info_t", property.0);
        let platform = *self.platform.get()?;
        Ok(match property {
            P::TYPE if self.is_host() => DeviceType::HOST.into(),
            P::TYPE => DeviceType::GPU.into(),
            P::PLATFORM => self.platform.into(),
            P::NAME if backend == Backend::Amdgpu => info.target.processor().into(),
            P::NAME | P::PRODUCT_NAME => Value::Text(info.name.clone()),
            P::UID => Value::Text(self.uid(platform)),
            P::VENDOR => Value::Text(info.vendor.clone()),
            P::DRIVER_VERSION => Value::Text(self.driver_version()),
            P::MAX_WORK_GROUP_SIZE => Value::U32(info.limits.group_items),
            P::MAX_WORK_GROUP_SIZE_PER_DIMENSION => {
                Value::Dimensions(Dimensions(info.limits.group_size))
            }
            P::MAX_WORK_SIZE => Value::U32(u32::MAX),
            // The original gives a limit on groups for CUDA, and one on work-items for AMD GPUs.
            // A limit on groups is one that either reading may rely on.
            P::MAX_WORK_SIZE_PER_DIMENSION => Value::Dimensions(Dimensions(info.limits.groups)),
            P::VENDOR_ID if backend == Backend::Amdgpu => Value::U32(AMD_VENDOR_ID),
            P::VENDOR_ID => Value::U32(info.vendor_id),
            P::NUM_COMPUTE_UNITS => Value::U32(info.compute_units),
            P::MAX_CLOCK_FREQUENCY => megahertz(Detail::ClockMhz),
            P::MEMORY_CLOCK_RATE => megahertz(Detail::MemoryClockMhz),
            P::ADDRESS_BITS => Value::U32(usize::BITS),
            P::MAX_MEM_ALLOC_SIZE => {
                Value::U64(detail(Detail::MaxAllocationBytes, info.memory_bytes))
            }
            P::GLOBAL_MEM_SIZE => Value::U64(info.memory_bytes),
            P::WORK_GROUP_LOCAL_MEM_SIZE => {
                let largest = info.limits.shared_bytes.into();
                Value::U64(detail(Detail::DefaultSharedBytes, largest))
            }
            P::DOUBLE_FP_CONFIG | P::NATIVE_VECTOR_WIDTH_DOUBLE if !info.has_fp64 => Value::U32(0),
            P::SINGLE_FP_CONFIG | P::DOUBLE_FP_CONFIG => Value::U32(FULL_FLOATING_POINT),
            P::HALF_FP_CONFIG | P::NATIVE_VECTOR_WIDTH_HALF => Value::U32(0),
            P::NATIVE_VECTOR_WIDTH_CHAR
            | P::NATIVE_VECTOR_WIDTH_SHORT
            | P::NATIVE_VECTOR_WIDTH_INT
            | P::NATIVE_VECTOR_WIDTH_LONG
            | P::NATIVE_VECTOR_WIDTH_FLOAT
            | P::NATIVE_VECTOR_WIDTH_DOUBLE => Value::U32(1),
            _ if platform.release == Release::Llvm22 => return Err(unknown_property()),
            P::SINGLE_FP_SUPPORT => Value::Bool(true),
            P::DOUBLE_FP_SUPPORT => Value::Bool(info.has_fp64),
            P::HALF_FP_SUPPORT => Value::Bool(false),
            P::COOPERATIVE_LAUNCH_SUPPORT => Value::Bool(info.limits.has_cooperative_launch),
            _ => return Err(unknown_property()),
        })
    }

    fn uid(&self, platform: Platform) -> String {
        let (backend, uid) = (self.inner.backend(), &self.inner.info().uid);
        let own = match backend {
            Backend::Host => return uid.clone(),
            Backend::Cuda => uid.trim_start_matches("GPU-").replace('-', ""),
            // What ROCr says of a GPU that has no identifier.
            Backend::Amdgpu if uid == "GPU-XX" => self.inner.index().to_string(),
            _ => uid.clone(),
        };
        format!("{}-{own}", platform.identity().0)
    }

    /// CUDA's is the driver's own number, such as 12040 for 12.4.
    fn driver_version(&self) -> String {
        let version = &self.inner.info().driver_version;
        let number = || {
            let (major, minor) = version.split_once('.')?;
            Some(major.parse::<u32>().ok()? * 1000 + minor.parse::<u32>().ok()? * 10)
        };
        match number().filter(|_| self.inner.backend() == Backend::Cuda) {
            Some(number) => number.to_string(),
            None => version.clone(),
        }
    }
}

fn saturate(value: u64) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}
