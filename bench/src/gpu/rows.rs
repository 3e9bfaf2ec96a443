//! The rows of the table, for any side. Each prints its name and its value.

use super::launches::{self, Lane};
use crate::measure::{core_percent, microseconds, once, random_floats, report, resident_mib};
use crate::sides::Side;
use std::time::{Duration, Instant};

/// Floats in a MiB.
const MIB: usize = 1 << 18;

pub struct Images {
    pub rows: Vec<u8>,
    pub spin: Vec<u8>,
}

/// Runs every row, or only those up to the first result.
pub fn run<S: Side>(start: impl FnOnce() -> S, images: &Images, only_first: bool) -> S {
    let clock = Instant::now();
    let side = start();
    let mut lane = Lane::new(&side);
    let program = side.load(&images.rows);
    let bump = side.kernel(&program, "bump");
    lane.bump(&bump, 1);
    lane.check();
    report("first_result", clock.elapsed().as_secs_f64() * 1e6);
    report("resident_at_first_result_MiB", resident_mib());
    if !only_first {
        let spin_program = side.load(&images.spin);
        let spin = side.kernel(&spin_program, "spin");
        launches::alike(&mut lane, &bump);
        launches::mixed(
            &side,
            &["add", "fold"].map(|name| side.kernel(&program, name)),
        );
        launches::long(&mut lane, &spin);
        objects(&side, &lane.queue, &images.rows);
        bulk(&side, &lane.queue, &side.kernel(&program, "triad"));
        waits(&mut lane, &spin);
    }
    drop(lane);
    side
}

fn objects<S: Side>(side: &S, queue: &S::Queue, image: &[u8]) {
    report(
        "alloc_free_4KiB",
        microseconds(500, |_| drop(side.alloc(1024))),
    );
    report(
        "alloc_free_64MiB",
        microseconds(30, |_| drop(side.alloc(64 * MIB))),
    );
    report(
        "pinned_alloc_free_1MiB",
        microseconds(20, |_| drop(side.alloc_pinned(MIB))),
    );
    report(
        "event_wait",
        microseconds(2000, |_| side.event_round(queue)),
    );
    report("queue_create", microseconds(300, |_| drop(side.queue())));
    report(
        "program_load",
        microseconds(30, |_| drop(side.kernel(&side.load(image), "bump"))),
    );
}

fn bulk<S: Side>(side: &S, queue: &S::Queue, triad: &S::Kernel) {
    let len = 256 * MIB;
    let (input, mut output) = (random_floats(len), vec![-1.0_f32; len]);
    let (mut a, mut b, mut pinned) = (side.alloc(len), side.alloc(len), side.alloc_pinned(len));
    let row = |name: &str, count: usize, work: &mut dyn FnMut(usize)| {
        let finished = |index| {
            work(index);
            side.finish(queue);
        };
        report(name, microseconds(count, finished));
    };
    side.view(&mut pinned).copy_from_slice(&input);
    row("upload_pinned_256MiB", 1, &mut |_| {
        side.write_pinned(queue, &mut b, &pinned)
    });
    side.view(&mut pinned).fill(-1.0);
    row("download_pinned_256MiB", 1, &mut |_| {
        side.read_pinned(queue, &b, &mut pinned)
    });
    // Some pinned memory is write-combined and very slow to read, so only a sample is compared.
    let view = side.view(&mut pinned);
    assert!(
        (0..len)
            .step_by(1021)
            .all(|index| view[index] == input[index])
    );
    let first_upload = |_| {
        side.write(queue, &mut a, &input);
        side.finish(queue);
    };
    report("first_upload_pageable_256MiB", once(1, first_upload));
    row("upload_pageable_256MiB", 1, &mut |_| {
        side.write(queue, &mut a, &input)
    });
    row("download_pageable_256MiB", 1, &mut |_| {
        side.read(queue, &a, &mut output)
    });
    assert!(output == input);
    let mut small = side.alloc(4 * MIB);
    // A new source each time, as the processor's cache would hide the cost of reading one.
    row("upload_pageable_4MiB", 20, &mut |index| {
        side.write(queue, &mut small, &input[index * 8 * MIB..][..4 * MIB])
    });

    let pattern = [1.0, 2.0, 3.0, 4.0];
    if side.fill(queue, &mut a, [pattern[0]]) > 0 {
        let mut repeated = 0;
        row("fill_4B_256MiB", 1, &mut |_| {
            _ = side.fill(queue, &mut a, [pattern[0]])
        });
        row("fill_16B_256MiB", 1, &mut |_| {
            repeated = side.fill(queue, &mut a, pattern)
        });
        side.read(queue, &a, &mut output);
        side.finish(queue);
        assert!(
            output
                .chunks(repeated)
                .all(|chunk| chunk == &pattern[..repeated])
        );
    }
    drop((a, b));

    // A whole job as a newcomer writes it: allocate, upload, compute, download, free.
    row("job_256MiB", 1, &mut |_| {
        let [mut a, mut b, mut c] = [(); 3].map(|()| side.alloc(len));
        side.write(queue, &mut b, &input);
        side.write(queue, &mut c, &input);
        side.triad(queue, triad, &mut a, &b, &c);
        side.read(queue, &a, &mut output);
        side.finish(queue);
    });
    assert!(
        output
            .iter()
            .zip(&input)
            .all(|(output, input)| *output == 3.0 * input)
    );
}

fn waits<S: Side>(lane: &mut Lane<'_, S>, spin: &S::Kernel) {
    lane.bump(spin, 1_000_000);
    report("wait_1s_core_percent", core_percent(|| lane.finish()));
    lane.check();
    report(
        "idle_core_percent",
        core_percent(|| std::thread::sleep(Duration::from_millis(300))),
    );
}
