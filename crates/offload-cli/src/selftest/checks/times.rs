//! How long launches and copies take, on the host's clock. Their results are checked too.

use super::compare::{Checked, advanced, same, words};
use super::subject::Subject;
use crate::selftest::protocol::Times;
use std::time::{Duration, Instant};

const COPY_BYTES: usize = 16 << 20;
const BURST: u32 = 200;
/// A measurement is repeated for about this long.
const EACH: Duration = Duration::from_millis(20);

/// The median seconds of at least three runs of `work`.
fn median(mut work: impl FnMut() -> offload::Result<()>) -> Checked<f64> {
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || began.elapsed() < EACH {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times[times.len() / 2].as_secs_f64().max(1e-9))
}

pub fn measure(subject: &Subject) -> Checked {
    let (queue, advance) = (&subject.queue, subject.advance()?);
    let (mut from, mut to) = (queue.upload(&[1_u32])?, queue.alloc(1)?);
    let mut launches = 0;
    let mut launch_and_wait = |count: u32| {
        for _ in 0..count {
            advance.launch(queue, &from, &mut to, 2)?;
            std::mem::swap(&mut from, &mut to);
        }
        launches += count;
        queue.synchronize()
    };
    let launch_and_wait_seconds = median(|| launch_and_wait(1))?;
    let launch_in_burst_seconds = median(|| launch_and_wait(BURST))? / f64::from(BURST);
    let expected = (0..launches).fold(vec![1], |word, _| advanced(&word, 2));
    same("the last launch's word", &queue.download(&from)?, &expected)?;

    let data = words(COPY_BYTES / 4 / 64, 16).repeat(64);
    let mut back = vec![0; data.len()];
    let mut on_device = queue.alloc(data.len())?;
    let mut pinned = subject.device.alloc_pinned(data.len())?;
    let rate = |seconds: f64| COPY_BYTES as f64 / seconds;
    let wait = |()| queue.synchronize();
    let times = Times {
        launch_and_wait_seconds,
        launch_in_burst_seconds,
        upload_bytes_per_second: rate(median(|| {
            queue.write(&mut on_device, &data).and_then(wait)
        })?),
        pinned_download_bytes_per_second: rate(median(|| {
            queue.copy(&mut pinned, &on_device).and_then(wait)
        })?),
        pinned_upload_bytes_per_second: rate(median(|| {
            queue.copy(&mut on_device, &pinned).and_then(wait)
        })?),
        download_bytes_per_second: rate(median(|| queue.read(&on_device, &mut back))?),
    };
    same("the words after all copies", &back, &data)?;
    subject.findings.borrow_mut().times = Some(times);
    Ok(())
}
