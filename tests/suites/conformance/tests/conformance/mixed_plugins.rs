//! A plugin in safe code may list devices of different drivers under one name.

#![forbid(unsafe_code)]

use crate::harness::{Subject, stall};
use offload::{Backend, DeviceInfo, Result, Runtime, Unavailable};
use plugin_core::backend::{Device, Plugin};
use std::sync::mpsc;

cases![devices_of_two_drivers_work_together_under_one_name];

const MIXED: Backend = Backend::Other("mixed");

/// Lists the first device of each of its plugins.
struct Mixed([Box<dyn Plugin>; 2]);

impl Plugin for Mixed {
    fn backend(&self) -> Backend {
        MIXED
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        let plugins = self.0.iter();
        plugins
            .map(|plugin| Ok(plugin.discover()?.remove(0)))
            .collect()
    }

    fn start(&self, index: usize) -> Result<Box<dyn Device>> {
        self.0[index].start(0)
    }
}

fn plugin_of(backend: Backend) -> Box<dyn Plugin> {
    match backend {
        Backend::Cuda => Box::<plugin_cuda::CudaPlugin>::default(),
        Backend::Amdgpu => Box::<plugin_amdgpu::AmdgpuPlugin>::default(),
        Backend::LevelZero => Box::<plugin_level_zero::LevelZeroPlugin>::default(),
        _ => Box::<plugin_host::HostPlugin>::default(),
    }
}

fn devices_of_two_drivers_work_together_under_one_name(t: &Subject) -> Result<()> {
    let mixed = Mixed([Backend::Host, t.device.backend()].map(plugin_of));
    let runtime = Runtime::builder().plugin(mixed).build();
    let devices = runtime.devices_of(MIXED).expect("both drivers are present");
    for (ahead, behind) in [(&devices[0], &devices[1]), (&devices[1], &devices[0])] {
        let (first, second) = (ahead.queue()?, behind.queue()?);
        let (early, steps) = mpsc::channel();
        let late = early.clone();
        stall(&first)?;
        first.call_host(move || _ = early.send("first"))?;
        let mut source = first.filled(4, 1_u32)?;
        second.wait_for(&first.record()?)?;
        second.call_host(move || _ = late.send("second"))?;
        assert_eq!(Vec::from_iter(steps), ["first", "second"]);

        let (mut target, mut pinned) = (behind.alloc::<u32>(4)?, behind.alloc_pinned::<u32>(4)?);
        for (value, copier) in [(2, &first), (3, &second)] {
            stall(&first)?;
            first.fill(&mut source, value)?;
            copier.copy(&mut target, &source)?;
            copier.copy(&mut pinned, &source)?;
            assert_eq!(second.download(&target)?, [value; 4]);
            assert_eq!(pinned.as_slice()?, [value; 4]);
        }
    }
    Ok(())
}
