//! Where memory lies and how much of it kernels get: alignment, prefetch, and stack and heap sizes.

use crate::harness::{Subject, affine, random_words, refused, stall};
use offload::ErrorKind::{InvalidArgument, OutOfMemory, Unsupported};
use offload::{Backend, Device, Grid, PrefetchTo, Result};

cases![
    allocations_have_the_chosen_alignment,
    a_prefetch_keeps_the_contents_and_the_memory,
    stack_and_heap_grow_or_the_device_says_why_not,
];

pub const CPU_CASES: &[crate::Case] = &[(
    "a_cpu_kernel_gets_a_larger_stack",
    a_cpu_kernel_gets_a_larger_stack,
)];

fn allocations_have_the_chosen_alignment(t: &Subject) -> Result<()> {
    let data = random_words(1, 333);
    for alignment in [1, 256, 512, 4096, 1 << 20] {
        let mut on_device = t.device.alloc_aligned::<u32>(data.len(), alignment)?;
        let mut pinned = t
            .device
            .alloc_pinned_aligned::<u32>(data.len(), alignment)?;
        let mut managed = t
            .device
            .alloc_managed_aligned::<u32>(data.len(), alignment)?;
        pinned.as_mut_slice()?.copy_from_slice(&data);
        t.queue.copy(&mut on_device, &pinned)?;
        t.queue.copy(&mut managed, &on_device)?;
        assert_eq!(managed.as_slice()?, data);
        let empty = t.device.alloc_aligned::<u32>(0, alignment)?;
        let addresses = [
            on_device.device_address(),
            pinned.device_address(),
            managed.device_address(),
            empty.device_address(),
        ];
        assert_eq!(
            addresses.map(|it| it % alignment.max(256) as u64),
            [0; 4],
            "{alignment}"
        );
    }
    for alignment in [0, 3, 768] {
        refused(
            t.device.alloc_aligned::<u8>(1, alignment),
            InvalidArgument,
            &["power of two"],
        );
    }
    refused(
        t.device.alloc_aligned::<u8>(1, 1 << 63),
        OutOfMemory,
        &["more than there is"],
    );
    Ok(())
}

fn a_prefetch_keeps_the_contents_and_the_memory(t: &Subject) -> Result<()> {
    let data = random_words(2, 3000);
    let (mut input, mut output) = (
        t.device.alloc_managed::<u32>(3000)?,
        t.device.alloc_managed::<u32>(3000)?,
    );
    input.as_mut_slice()?.copy_from_slice(&data);
    stall(&t.queue)?;
    t.queue.prefetch(&input, PrefetchTo::Device)?;
    affine(&t.queue, &t.kernel("affine")?, &mut output, &input, (1, 0))?;
    t.queue.prefetch(output.slice(5..2000)?, PrefetchTo::Host)?;
    t.queue.prefetch(output.slice(..0)?, PrefetchTo::Host)?;
    t.queue.prefetch(&input, PrefetchTo::Host)?;
    drop(input);
    t.queue
        .prefetch(&t.queue.zeros::<u8>(9)?, PrefetchTo::Host)?;
    assert_eq!(output.as_slice()?, data);
    Ok(())
}

fn stack_and_heap_grow_or_the_device_says_why_not(t: &Subject) -> Result<()> {
    type Setting = (
        &'static str,
        fn(&Device) -> Result<usize>,
        fn(&Device, usize) -> Result<()>,
    );
    let settings: [Setting; 2] = [
        ("stack", Device::stack_bytes, Device::set_stack_bytes),
        ("heap", Device::heap_bytes, Device::set_heap_bytes),
    ];
    for (name, get, set) in settings {
        for bytes in [0, usize::MAX] {
            refused(
                set(&t.device, bytes),
                InvalidArgument,
                &[name, "must be 1 to"],
            );
        }
        let Ok(before) = get(&t.device) else {
            assert!(!matches!(t.device.backend(), Backend::Cuda | Backend::Host));
            refused(set(&t.device, 4096), Unsupported, &[name]);
            continue;
        };
        let wanted = (before + 1000).min(t.device.info().memory_bytes as usize);
        // HIP before 6.4 gives a launch no more stack than it has by default.
        let is_hip = t.device.info().driver_version.starts_with("HIP");
        match set(&t.device, wanted) {
            Err(error) if is_hip && name == "stack" && error.kind() == Unsupported => continue,
            outcome => outcome?,
        }
        assert!(get(&t.device)? >= wanted, "{name}");
        set(&t.device, before)?;
        let is_lowered = name == "stack" && t.device.backend() == Backend::Amdgpu;
        let after = get(&t.device)?;
        assert!(after >= if is_lowered { before } else { wanted }, "{name}");
    }
    t.assert_usable()
}

fn a_cpu_kernel_gets_a_larger_stack(_: &Subject) -> Result<()> {
    const BYTES: usize = 12 << 20;
    // The size stays, so other cases get a device without it.
    let device = offload::Runtime::new().select("cpu")?;
    device.set_stack_bytes(3 * BYTES)?;
    let sum_on_stack = device.rust_kernel("sum", |group, (out,): (*mut u32,)| {
        let mut ones = [1_u8; BYTES];
        let sum = std::hint::black_box(&mut ones)
            .iter()
            .step_by(4096)
            .map(|one| u32::from(*one))
            .sum();
        // SAFETY: there is a word for each group.
        unsafe { *out.add(group.id[0] as usize) = sum };
    })?;
    let queue = device.queue()?;
    let mut sums = queue.zeros::<u32>(3)?;
    crate::harness::launch(&queue, &sum_on_stack, Grid::new(3, 1), (&mut sums,))?;
    assert_eq!(queue.download(&sums)?, [(BYTES / 4096) as u32; 3]);
    Ok(())
}
