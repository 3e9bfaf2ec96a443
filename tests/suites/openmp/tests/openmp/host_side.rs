//! What the engine offers to the host side of an OpenMP program.

use crate::{Case, Files, Needs, Subject, assert_refused, cases, set_variable};
use offload::{Backend, ErrorKind, Grid, Result};
use offload_engine::{
    Device, IndirectEntry, Memory, OpenMpHost, Program, Queue, Region, Runtime, built_in_plugins,
};
use plugin_core::backend::{MemoryKind, Setting};

const STATED: Files = Files {
    amd: &["stated.co"],
    nvidia: &["stated.ptx", "stated.cubin"],
};
const ON_RIGS: Files = Files {
    amd: &["stated.co"],
    nvidia: &["stated.ptx"],
};

pub const CASES: &[&[Case]] = &[
    &cases![STATED, Needs::Nothing;
        the_device_environment_has_the_hosts_numbers_and_functions,
        variables_set_the_stack_and_the_shared_memory,
        a_later_kernel_is_told_of_its_shared_memory,
    ],
    &cases![STATED, Needs::Faults; a_fault_names_the_kernel_by_its_label],
    &cases![ON_RIGS, Needs::Rig; unified_shared_memory_is_refused_with_the_reason],
    &cases![ON_RIGS, Needs::PageFaults; kernels_use_ordinary_memory_where_the_device_says_so],
];

fn device(subject: &Subject) -> Result<Device> {
    let runtime = Runtime::new(built_in_plugins());
    runtime.select(subject.backend.name()).cloned()
}

fn load(subject: &Subject, indirect: &[IndirectEntry<'_>]) -> Result<(Program, Queue)> {
    let (device, bytes) = (device(subject)?, subject.bytes());
    let host = OpenMpHost {
        device_number: 5,
        devices: 9,
        indirect,
    };
    // SAFETY: the fixtures are sound.
    let program = unsafe { Program::load_for_openmp(&device, &bytes, &host) }?;
    Ok((program, Queue::new(&device)?))
}

/// Runs one thread of `kernel`, which writes at `address`.
fn run(program: &Program, queue: &Queue, kernel: &str, address: usize) -> Result<()> {
    let (kernel, mut words) = (program.kernel(kernel)?, [address as u64]);
    // SAFETY: each caller gives the kernel enough room, or an address that faults.
    unsafe { queue.launch_region(&kernel, &Grid::new(1, 1), &mut words, None) }?;
    queue.synchronize()
}

fn download(queue: &Queue, from: &Memory) -> Result<Vec<u64>> {
    let mut words: Vec<u64> = vec![0; from.bytes() / size_of::<u64>()];
    let to = Region::ordinary(words.as_mut_ptr().expose_provenance(), from.bytes());
    // SAFETY: the vector has that size, and the copy is done with it when it returns.
    unsafe { queue.copy(to, from.region()) }.map(|()| words)
}

fn the_device_environment_has_the_hosts_numbers_and_functions(subject: &Subject) -> Result<()> {
    set_variable("LIBOMPTARGET_SHARED_MEMORY_SIZE", "256");
    let entry = |name: &'static str, host_address: usize, bytes: usize| IndirectEntry {
        name,
        host_address,
        bytes,
    };
    let entries = [
        entry("indirect_function", 0x900, 8),
        entry("of_another_image", 0x100, 8),
        entry("virtual_table", 0x200, 16),
    ];
    let (program, queue) = load(subject, &entries)?;
    let out = Memory::allocate(program.device(), MemoryKind::Device, 80)?;
    run(&program, &queue, "environment", out.address())?;
    let seen = download(&queue, &out)?;
    assert_eq!(seen[..4], [5, 9, 256, 3]);
    assert_eq!(seen[4..], [0x200, 0x7000, 0x208, 0x7008, 0x900, 0x5000]);
    Ok(())
}

fn variables_set_the_stack_and_the_shared_memory(subject: &Subject) -> Result<()> {
    set_variable("LIBOMPTARGET_STACK_SIZE", "16384");
    set_variable("LIBOMPTARGET_HEAP_SIZE", "100663296");
    set_variable("LIBOMPTARGET_SHARED_MEMORY_SIZE", "9000000");
    let (program, queue) = load(subject, &[])?;
    assert_eq!(program.device().setting(Setting::StackBytes)?, 16384);
    assert_eq!(program.device().setting(Setting::HeapBytes)?, 96 << 20);
    let launched = run(&program, &queue, "legacy", 0);
    assert_refused(launched, ErrorKind::InvalidArgument, &["9000000"]);
    Ok(())
}

fn a_later_kernel_is_told_of_its_shared_memory(subject: &Subject) -> Result<()> {
    set_variable("LIBOMPTARGET_SHARED_MEMORY_SIZE", "256");
    let (program, queue) = load(subject, &[])?;
    let kernel = program.kernel("later_shared")?;
    let out = Memory::allocate(program.device(), MemoryKind::Device, 8)?;
    for (asked, given) in [(64, 256), (1000, 1000)] {
        let (grid, mut words) = (
            Grid::new(1, 1).shared_bytes(asked),
            [out.address() as u64, 0],
        );
        // SAFETY: it writes one number, and its environment is kept until the download has waited.
        let _kept = unsafe { queue.launch_region(&kernel, &grid, &mut words, Some(1)) }?;
        assert_eq!(download(&queue, &out)?, [given]);
    }
    Ok(())
}

fn a_fault_names_the_kernel_by_its_label(subject: &Subject) -> Result<()> {
    let (program, queue) = load(subject, &[])?;
    for label in ["main at a.c:7", "too late"] {
        program.kernel("legacy")?.label_once(|| label.into());
    }
    let faulted = run(&program, &queue, "legacy", 0);
    assert_refused(faulted, ErrorKind::DeviceLost, &["`main at a.c:7`"]);
    Ok(())
}

fn unified_shared_memory_is_refused_with_the_reason(subject: &Subject) -> Result<()> {
    let device = device(subject)?;
    let advice = match subject.backend {
        Backend::Amdgpu if device.info().target.processor() == "gfx1100" => "does not offer",
        Backend::Amdgpu => "HSA_XNACK=1",
        _ => "pageable memory",
    };
    let checked = device.check_unified_shared_memory();
    assert_refused(checked, ErrorKind::Unsupported, &[device.label(), advice]);
    assert!(!device.has_started());
    Ok(())
}

fn kernels_use_ordinary_memory_where_the_device_says_so(subject: &Subject) -> Result<()> {
    set_variable("HSA_XNACK", "1");
    set_variable("CUDA_RIG_PAGEABLE", "1");
    let (program, queue) = load(subject, &[])?;
    program.device().check_unified_shared_memory()?;
    let mut out = [0_u64; 3];
    run(
        &program,
        &queue,
        "legacy",
        out.as_mut_ptr().expose_provenance(),
    )?;
    assert_eq!(out, [1, 1, 7]);
    Ok(())
}
