//! Properties, selection, and what other libraries can share.

use crate::harness::{KERNELS, Subject, launch, load, refused, stall};
use offload::image::Target;
use offload::{Backend, ErrorKind, Grid, RawPointer, Result, Runtime};

cases![
    describes_itself,
    is_found_by_its_selectors,
    raw_pointers_go_out_and_in,
    native_streams_go_out_and_in,
    serves_a_second_runtime,
];

fn describes_itself(t: &Subject) -> Result<()> {
    let info = t.device.info();
    assert!(!info.name.is_empty() && !info.vendor.is_empty(), "{info:?}");
    assert!(
        info.memory_bytes >= 64 << 20 && info.compute_units >= 1,
        "{info:?}"
    );
    assert!(info.warp_size.is_power_of_two(), "{info:?}");
    assert!(
        info.limits.group_items >= 256 && info.limits.shared_bytes >= 16 << 10,
        "{info:?}"
    );

    // The name is exact: it can be handed to a compiler, or to `offload check`.
    let name = info.target.to_string();
    let parsed: Target = name.parse().expect("the target's name parses");
    assert_eq!(
        (parsed.to_string(), parsed.vendor()),
        (name.clone(), info.target.vendor())
    );
    match t.device.backend() {
        Backend::Cuda => assert!(name.starts_with("sm_"), "{name}"),
        Backend::Amdgpu => assert!(name.starts_with("gfx"), "{name}"),
        Backend::Host => assert_eq!(info.target, Target::host()),
        _ => {}
    }
    Ok(())
}

fn is_found_by_its_selectors(t: &Subject) -> Result<()> {
    let all = t.runtime.devices();
    let place = all
        .iter()
        .position(|device| *device == t.device)
        .expect("it is listed");
    let label = format!("{}:{}", t.device.backend(), t.device.index());
    for selector in [
        place.to_string(),
        label.to_uppercase(),
        format!(" {label}\r\n"),
    ] {
        assert_eq!(t.runtime.select(&selector)?, t.device);
    }
    let beyond = format!("{}:{}", t.device.backend(), all.len());
    refused(
        t.runtime.select(&beyond),
        ErrorKind::NotFound,
        &[&beyond, &label],
    );
    refused(
        t.runtime.select("abacus"),
        ErrorKind::InvalidArgument,
        &["abacus", "cuda"],
    );
    Ok(())
}

fn raw_pointers_go_out_and_in(t: &Subject) -> Result<()> {
    let buffer = t.queue.upload(&[1_u32, 2, 3, 4])?;
    let middle = buffer.slice(1..)?.device_address();
    assert_eq!(middle, buffer.device_address() + 4);
    t.launch("bump", Grid::new(1, 2), (RawPointer(middle),))?;
    assert_eq!(t.queue.download(&buffer)?, [1, 3, 4, 4]);

    // SAFETY: the range lies in `buffer`, which becomes its owner and has no work in flight.
    let mut adopted = unsafe { t.device.adopt_buffer::<u32>(middle, 3, buffer)? };
    t.launch("bump", Grid::new(1, 3), (&mut adopted,))?;
    assert_eq!(t.queue.download(&adopted)?, [4, 5, 5]);
    Ok(())
}

fn native_streams_go_out_and_in(t: &Subject) -> Result<()> {
    let stream = t.queue.native()?;
    let (bump, mut counter) = (t.kernel("bump")?, t.queue.upload(&[0_u32])?);
    let address = RawPointer(counter.device_address());
    // SAFETY: the stream is this device's, and its queue outlives the guest.
    let guest = unsafe { t.device.adopt_queue(stream)? };
    assert_eq!(guest.native()?, stream);
    stall(&t.queue)?;
    t.queue.with_native((&mut counter,), |_| {
        launch(&guest, &bump, Grid::new(1, 1), (address,))
    })??;
    assert_eq!(t.device.queue()?.download(&counter)?, [1]);
    guest.synchronize()?;
    drop(guest);
    t.assert_usable()
}

fn serves_a_second_runtime(t: &Subject) -> Result<()> {
    let runtime = Runtime::new();
    let device = runtime.select(&t.device.to_string())?;
    let (queue, bump) = (device.queue()?, load(&device, &KERNELS)?.kernel("bump")?);
    let mut counter = queue.upload(&[6_u32])?;
    drop((runtime, device));
    launch(&queue, &bump, Grid::new(1, 1), (&mut counter,))?;
    assert_eq!(queue.download(&counter)?, [7]);
    drop((queue, bump, counter));
    t.assert_usable()
}
