//! HIP's versions, and how each behaves.

use crate::shim::rocm_folder;
use crate::{Case, cases, gpu};
use offload::{AmdgpuDriver, Result};
use std::path::Path;
use std::{env, fs};

pub(crate) const CASES: &[Case] = cases! {
    hip::the_rig_s_version_of_rocm_is_loaded: BOTH, Rig;
};

pub fn the_rig_s_version_of_rocm_is_loaded(driver: AmdgpuDriver) -> Result<()> {
    let major = env::var("OFFLOAD_TEST_ROCM").unwrap();
    let device = gpu(driver);
    if driver == AmdgpuDriver::Hip {
        let version: &str = &device.info().driver_version;
        assert!(version.starts_with(&format!("HIP {major}.")), "{version}");
    }

    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let is_rocm = |path: &&str| path.contains("/libhsa-") || path.contains("/libamd");
    let paths = (maps.lines()).filter_map(|line| line.find('/').map(|start| &line[start..]));
    let libraries: Vec<&str> = paths.filter(is_rocm).collect();
    let folder = rocm_folder().canonicalize().unwrap();
    for library in &libraries {
        assert!(Path::new(library).starts_with(&folder), "{library}");
    }
    // Only its file's name tells ROCr's version. That is 1.14 in ROCm 6.3, and 1.18 or more in ROCm 7.
    let rocr = (libraries.iter()).find_map(|path| path.split_once("/libhsa-runtime64.so.1."));
    let minor: u32 = rocr.unwrap().1.split('.').next().unwrap().parse().unwrap();
    assert_eq!(minor >= 18, major == "7", "ROCr is 1.{minor}");
    Ok(())
}
