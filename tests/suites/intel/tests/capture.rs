//! The back end on Intel's own GPU driver, under Debian's older loader. The driver compiles and
//! writes commands for a Tiger Lake GPU, but nothing executes them.

// Nothing that is launched here runs.
#![allow(clippy::undocumented_unsafe_blocks)]

use offload::{BoxLayout, Device, ErrorKind, Grid, PrefetchTo, RawPointer, Result};
use offload_suite_intel::{gpu, image, is_on, load, spawn_on};
use std::sync::{Mutex, PoisonError};

fn in_capture(test: impl FnOnce(Device) -> Result<()>) {
    // The driver writes its capture from one thread at a time.
    static TURN: Mutex<()> = Mutex::new(());
    if is_on("intel-capture") {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        test(gpu()).unwrap();
    }
}

#[test]
fn the_gpu_is_listed() {
    in_capture(|gpu| {
        let info = gpu.info();
        assert!(info.name.starts_with("Intel(R)"), "{info:?}");
        assert!(info.driver_version.starts_with("1.3.2"), "{info:?}");
        assert_eq!(
            (info.vendor_id, info.has_fp64, info.warp_size),
            (0x8086, false, 32)
        );
        assert_eq!(
            (info.limits.group_items, info.limits.shared_bytes),
            (512, 65536)
        );
        assert!(info.memory_bytes > 0 && info.compute_units > 1, "{info:?}");
        Ok(())
    });
}

#[test]
fn spirv_and_zebin_load_and_their_launches_are_accepted() {
    in_capture(|gpu| {
        let queue = gpu.queue()?;
        let (x, mut y) = (queue.upload(&[1.0_f32; 64])?, queue.zeros::<f32>(64)?);
        for name in ["basic.spv", "wrapped.elf", "basic.zebin"] {
            let program = load(&gpu, &image(name))?;
            let counter = program.global::<u32>("counter")?;
            assert!(
                counter.len() == 1 && counter.device_address() != 0,
                "{name}"
            );
            assert_eq!(
                program.global::<u32>("absent").unwrap_err().kind(),
                ErrorKind::NotFound
            );
            let (grid, kernel) = (Grid::cover(64, 64), |name| program.kernel(name));
            unsafe {
                queue.launch(&kernel("saxpy")?, grid, (3.0_f32, &x, &mut y, 64_u32))?;
                queue.launch(
                    &kernel("add_optional")?,
                    grid,
                    (&mut y, RawPointer(0), 1_u32),
                )?;
                queue.launch(&kernel("deliver")?, grid, ([y.device_address(), 0],))?;
                queue.launch(&kernel("rotate")?, grid.shared_bytes(256), (&mut y,))?;
                queue.launch(&kernel("rotate")?, grid, (&mut y,))?;
            }
            queue.synchronize()?;
        }
        Ok(())
    });
}

#[test]
fn every_conformance_kernel_builds() {
    in_capture(|gpu| {
        let program = load(&gpu, &offload_conformance::fixture("conformance.offload"))?;
        for name in program.kernel_names() {
            assert!(
                (64..=512).contains(&program.kernel(name)?.max_group_items()),
                "{name}"
            );
        }
        assert!(program.kernel("reduce")?.static_shared_bytes() >= 1024);
        assert_eq!(program.global::<u32>("table")?.len(), 4);
        Ok(())
    });
}

#[test]
fn printf_and_assert_build_without_double() {
    in_capture(|gpu| {
        let program = load(
            &gpu,
            &offload_conformance::fixture("language/messages.offload"),
        )?;
        ["formats", "copy_positive", "boxed"]
            .into_iter()
            .try_for_each(|name| program.kernel(name).map(drop))
    });
}

#[test]
fn copies_fills_events_and_callbacks_are_accepted() {
    in_capture(|gpu| {
        let (first, second) = (gpu.queue()?, gpu.queue()?);
        let start = first.record_timed()?;
        let mut managed = gpu.alloc_managed::<[u32; 4]>(100)?;
        let mut registered = gpu.register(vec![[0_u32; 4]; 100])?;
        first.fill(&mut managed, [1, 2, 3, 4])?;
        second.wait_for(&start)?;
        second.copy(&mut registered, &managed)?;
        let face = BoxLayout::new([5, 5, 4]).part([1, 1, 1], [1, 3, 2])?;
        second.copy_box(&mut registered, face, &managed, face)?;
        second.prefetch(&managed, PrefetchTo::Device)?;
        let (sender, called) = std::sync::mpsc::channel();
        second.call_host(move || sender.send(()).unwrap())?;
        called.recv().unwrap();
        second.record_timed()?.elapsed_since(&start)?;
        gpu.synchronize()
    });
}

#[test]
fn what_cannot_run_is_refused_with_the_reason() {
    in_capture(|gpu| {
        let error = load(&gpu, &image("double.spv")).unwrap_err();
        assert!(error.to_string().contains("double"), "{error}");
        let program = load(&gpu, &image("unlinked.spv"));
        let error = program
            .and_then(|program| program.kernel("stranded"))
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BuildFailed, "{error}");
        assert!(error.to_string().contains("defined_nowhere"), "{error}");
        Ok(())
    });
}

#[test]
fn an_a770_is_kept_from_atomics_on_host_memory() {
    // With no GPU to ask, the driver must be told the numbers of slices, cores and their units.
    let a770 = [
        ("ProductFamilyOverride", "dg2"),
        ("HardwareInfoOverride", "8x4x16"),
    ];
    spawn_on("intel-capture", &a770, || {
        let gpu = gpu();
        let (queue, grid) = (gpu.queue()?, Grid::cover(2, 2));
        let (mut own, mut managed) = (queue.zeros::<u32>(2)?, gpu.alloc_managed::<u32>(2)?);
        for name in ["atomics.spv", "atomics.zebin"] {
            let kernel = load(&gpu, &image(name))?.kernel("by_parameter")?;
            unsafe { queue.launch(&kernel, grid, (&managed, &mut own))? };
            let error = unsafe { queue.launch(&kernel, grid, (&own, &mut managed)) }.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported, "{name}: {error}");
        }
        // Without its SPIR-V, a zebin tells only which kernels have atomics.
        let program = load(&gpu, &image("atomics-alone.zebin"))?;
        unsafe { queue.launch(&program.kernel("without_any")?, grid, (&mut managed,))? };
        let (kernel, mut pinned) = (program.kernel("by_parameter")?, gpu.alloc_pinned::<u32>(2)?);
        let error = unsafe { queue.launch(&kernel, grid, (&own, &mut pinned)) }.unwrap_err();
        assert!(
            error
                .to_string()
                .contains("pinned, managed or registered memory at"),
            "{error}"
        );
        queue.synchronize()
    });
}
