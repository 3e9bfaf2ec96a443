//! A forked child has none of its parent's threads.

use crate::child::{alone, forked};
use crate::{cpu, gate};
use offload::{Device, ErrorKind, Result};

/// Large enough for the threads that share a copy.
const LEN: usize = 3 << 20;

fn compute(device: &Device) -> Result<()> {
    let queue = device.queue()?;
    let mut buffer = queue.upload(&vec![1_u8; LEN])?;
    queue.fill(buffer.slice_mut(1..)?, 2)?;
    let bytes = queue.download(&buffer)?;
    assert_eq!((bytes[0], bytes[1], bytes[LEN - 1]), (1, 2, 2));
    Ok(())
}

#[track_caller]
pub fn refused<T>(outcome: Result<T>) {
    let error = outcome.err().expect("the call fails");
    assert_eq!(error.kind(), ErrorKind::WrongContext);
    assert!(error.to_string().contains("forked"), "{error}");
}

#[test]
fn a_device_that_had_started_refuses_and_drops_safely() -> Result<()> {
    alone(|| {
        let device = cpu()?;
        let (queue, mut pinned) = (device.queue()?, device.alloc_pinned::<u32>(2)?);
        let (idle, held) = (device.alloc::<u32>(2)?, gate(&queue)?);
        queue.fill(&mut pinned, 5)?;
        let event = queue.record()?;
        let mut things = Some((device, queue, pinned, event));
        forked(|| {
            let (device, queue, mut pinned, event) = things.take().expect("a copy");
            refused(device.queue());
            refused(device.alloc::<u8>(1));
            refused(device.synchronize());
            refused(queue.fill(&mut pinned, 6));
            refused(queue.synchronize());
            refused(event.wait());
            refused(pinned.as_slice());
            let own = cpu()?;
            refused(own.queue()?.copy(&mut own.alloc(2)?, &idle));
            Ok(())
        });
        drop(held);
        let (_, _, pinned, _) = things.expect("the parent's");
        assert_eq!(pinned.as_slice()?, [5, 5]);
        Ok(())
    })
}

#[test]
fn the_cpu_starts_afresh_in_a_child() -> Result<()> {
    alone(|| {
        let (used, unused) = (cpu()?, cpu()?);
        compute(&used)?;
        forked(|| compute(&unused).and_then(|()| compute(&cpu()?)));
        compute(&used)
    })
}
