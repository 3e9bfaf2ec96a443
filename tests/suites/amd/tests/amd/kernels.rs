//! Implicit arguments, stacks, LDS, and the kernels that HSA cannot serve.

use crate::{code_object, code_object_name, gpu, load, one_item, restart_with};
use offload::{AmdgpuDriver, Device, ErrorKind, Grid, Result};
use offload_conformance::fixture_path;
use std::process::Command;

/// The groups, the group size, the dynamic LDS and the number of dimensions of each launch.
const SHAPES: [([u32; 3], [u32; 3], u32, u32); 7] = [
    ([1, 1, 1], [1, 1, 1], 0, 1),
    ([3, 1, 1], [100, 1, 1], 256, 1),
    ([2, 5, 1], [8, 3, 1], 4, 2),
    ([4, 1, 1], [1, 7, 1], 0, 2),
    ([2, 3, 4], [5, 6, 7], 4096, 3),
    ([1, 1, 2], [64, 1, 1], 60_000, 3),
    ([300, 1, 1], [2, 1, 1], 0, 1),
];
const TAG: u32 = 0xffff_ff00;
const REPORT_WORDS: usize = 12;

/// What `geometry` reports for each shape in turn.
pub fn reports(device: &Device, version: u8) -> Result<Vec<u64>> {
    let kernel = load(device, &format!("geometry-v{version}"))?.kernel("geometry")?;
    let queue = device.queue()?;
    let mut reports: Vec<u64> = Vec::new();
    for (groups, size, lds, _) in SHAPES {
        let mut out = queue.upload(&[u64::MAX; REPORT_WORDS])?;
        let grid = Grid::new(groups, size).shared_bytes(lds as usize);
        // SAFETY: the kernel writes one report.
        unsafe { queue.launch(&kernel, grid, (&mut out, TAG)) }?;
        reports.extend(queue.download(&out)?);
    }
    Ok(reports)
}

pub fn expected_reports(driver: AmdgpuDriver) -> Vec<u64> {
    let report = |&(groups, size, lds, dimensions): &([u32; 3], [u32; 3], u32, u32)| {
        // HIP launches every grid as one of three dimensions.
        let dimensions = if driver == AmdgpuDriver::Hip {
            3
        } else {
            dimensions
        };
        [
            groups,
            size,
            [0; 3],
            [lds, TAG + u32::from(lds > 0), dimensions],
        ]
        .concat()
    };
    SHAPES.iter().flat_map(report).map(u64::from).collect()
}

pub fn every_version_sees_its_grid(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    for version in [4, 5, 6, 4] {
        assert_eq!(
            reports(&device, version)?,
            expected_reports(driver),
            "v{version}"
        );
    }
    Ok(())
}

pub fn liboffload_agrees_on_v5_and_v6(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    for version in [5, 6] {
        let mut command = Command::new(fixture_path("amd/liboffload-geometry"));
        command.arg(fixture_path(&code_object_name(
            &device,
            &format!("geometry-v{version}"),
        )));
        for (groups, size, lds, _) in SHAPES {
            command.args(
                groups
                    .iter()
                    .chain(&size)
                    .chain(&[lds, TAG])
                    .map(u32::to_string),
            );
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let text = String::from_utf8_lossy(&output.stdout);
        let theirs: Vec<u64> = text.lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(reports(&device, version)?, theirs, "v{version}");
    }
    Ok(())
}

pub fn constructors_and_recursion_get_a_stack(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let queue = device.queue()?;
    for name in ["calls", "calls-unoptimised"] {
        let (kernel, mut out) = (
            load(&device, name)?.kernel("recurse")?,
            queue.zeros::<u32>(1)?,
        );
        // SAFETY: the kernel writes one word.
        unsafe { queue.launch(&kernel, one_item(), (&mut out, 60_u32)) }?;
        // A second run of the constructor would double this.
        let base: u32 = (1..=4).sum::<u32>() + 990;
        assert_eq!(
            queue.download(&out)?,
            [base + (1..=60).sum::<u32>()],
            "{name}"
        );
    }
    Ok(())
}

pub fn local_pointers_get_their_own_lds(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let (queue, program) = (device.queue()?, load(&device, "locals")?);
    let run = |name: &str, expected: u32| -> Result<()> {
        let (kernel, mut out) = (program.kernel(name)?, queue.zeros::<u32>(1)?);
        for bytes in [8, 12, 1000, kernel.max_shared_bytes()] {
            // SAFETY: the kernel writes one word, and stays within the LDS that it is told of.
            unsafe {
                queue.launch(
                    &kernel,
                    one_item().shared_bytes(bytes),
                    (&mut out, bytes as u32 / 4),
                )
            }?;
            assert_eq!(
                queue.download(&out)?,
                [expected],
                "{name} with {bytes} bytes"
            );
        }
        Ok(())
    };
    run("one_local", 123)?;
    match driver {
        AmdgpuDriver::Hip => assert_eq!(
            run("two_locals", 1234).unwrap_err().kind(),
            ErrorKind::Unsupported
        ),
        _ => run("two_locals", 1234)?,
    }
    Ok(())
}

fn run_service_kernel(device: &Device, name: &str) -> Result<u64> {
    let (queue, kernel) = (device.queue()?, load(device, "services")?.kernel(name)?);
    let mut out = queue.zeros::<u64>(1)?;
    // SAFETY: the kernel writes one word.
    unsafe { queue.launch(&kernel, Grid::new(3, 1), (&mut out,)) }?;
    Ok(queue.download(&out)?[0])
}

pub fn hsa_refuses_only_kernels_that_need_a_service(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    for (name, service) in [
        ("hostcall", "hostcall"),
        ("indirect_hostcall", "hostcall"),
        ("heap", "device heap"),
    ] {
        let error = run_service_kernel(&device, name).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        for word in [name, service, "OFFLOAD_AMDGPU_DRIVER=hip"] {
            assert!(
                error.to_string().contains(word),
                "{word:?} is missing from: {error}"
            );
        }
    }
    for name in ["printf", "printf-unoptimised"] {
        let error = load(&device, name)?.kernel("greet").unwrap_err();
        assert!(
            error.to_string().contains("needs hostcall"),
            "{name}: {error}"
        );
    }
    assert_eq!(run_service_kernel(&device, "no_service")?, 3);
    Ok(())
}

pub fn hip_serves_printf_and_malloc(driver: AmdgpuDriver) -> Result<()> {
    if let Some(printed) = restart_with(|child| child) {
        assert_eq!(printed, "twice 21 is 42\n");
        return Ok(());
    }
    let device = gpu(driver);
    let queue = device.queue()?;
    // SAFETY: the kernel uses only memory that it allocates.
    unsafe {
        queue.launch(
            &load(&device, "printf")?.kernel("greet")?,
            one_item(),
            (21,),
        )
    }?;
    queue.synchronize()
}

pub fn cut_off_images_never_reach_the_driver(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let image = code_object(&device, "geometry-v5");
    for length in (0..image.len()).step_by(61).chain([image.len() - 1]) {
        // SAFETY: the image has no constructors.
        let error = unsafe { device.load(&image[..length]) }.unwrap_err();
        assert_eq!(
            error.kind(),
            ErrorKind::InvalidImage,
            "at {length} bytes: {error}"
        );
    }
    assert_eq!(reports(&device, 5)?, expected_reports(driver));
    Ok(())
}
