//! The three faces of a cube of doubles, through `cuMemcpy3DAsync` and through us in turn.

use crate::measure::{median, once};
use crate::sides::{Driver, Ours, Side};
use anyhow::{Result, ensure};
use offload::{BoxLayout, Buffer, Queue};

const EDGE: usize = 256;
/// The layer that is copied, along each axis.
const LAYER: usize = 1;
const TURNS: usize = 31;
/// The copies in a row before each wait.
const IN_A_ROW: usize = 100;

/// The median time of one of `ours`, and its median ratio to `driver` in the same turn.
/// Each adds `count` copies and waits for them.
fn compare(count: usize, mut driver: impl FnMut(), mut ours: impl FnMut()) -> String {
    let rounds = IN_A_ROW / count;
    ours();
    let time = |copies: &mut dyn FnMut()| once(rounds, |_| copies()) / count as f64;
    let turns: Vec<[f64; 2]> = (0..TURNS)
        .map(|_| [time(&mut driver), time(&mut ours)])
        .collect();
    let of = |value: fn(&[f64; 2]) -> f64| median(turns.iter().map(value).collect());
    let (driver, ours, ratio) = (of(|it| it[0]), of(|it| it[1]), of(|it| it[1] / it[0]));
    format!(" {ours:.1} of {driver:.1}, {ratio:.2}x |")
}

struct Bench {
    driver: Driver,
    stream: usize,
    queue: Queue,
    cube: Buffer<f64>,
}

impl Bench {
    /// Compares the copies of `face` to packed memory, which the driver knows at `address`.
    fn row(
        &self,
        (origin, face): ([usize; 3], BoxLayout),
        address: usize,
        counts: &[usize],
        mut copy: impl FnMut() -> offload::Result<()>,
    ) -> String {
        let [x, y, z] = origin;
        let first = self.cube.device_address() as usize + 8 * (x + EDGE * (y + EDGE * z));
        let [width, rows, planes] = face.size();
        let (to, from) = ([address, 8 * width, rows], [first, 8 * EDGE, EDGE]);
        let cell = |&count: &usize| {
            let by_driver = || {
                (0..count).for_each(|_| {
                    self.driver
                        .copy_3d(self.stream, to, from, [8 * width, rows, planes])
                });
                self.driver.synchronize(self.stream);
            };
            let by_us = || {
                (0..count).for_each(|_| copy().unwrap());
                self.queue.synchronize().unwrap();
            };
            compare(count, by_driver, by_us)
        };
        counts.iter().map(cell).collect()
    }
}

pub fn run() -> Result<()> {
    let (driver, Ours(device)) = (Driver::start(), Ours::start());
    let (stream, queue) = (driver.queue(), device.queue()?);
    let values: Vec<f64> = (0..EDGE.pow(3)).map(|index| index as f64).collect();
    let cube = queue.upload(&values)?;
    let bench = Bench {
        driver,
        stream: Driver::raw(&stream),
        queue,
        cube,
    };
    let Bench { queue, cube, .. } = &bench;
    // The driver has its own destinations, so that ours show what we wrote.
    let on_device = || device.alloc::<f64>(EDGE * EDGE);
    let pinned = || device.alloc_pinned::<f64>(EDGE * EDGE);
    let (mut packed, their_packed) = (on_device()?, on_device()?);
    let (mut fetched, their_fetched) = (pinned()?, pinned()?);
    let (mut read, mut their_read) = (vec![0.0; EDGE * EDGE], vec![0.0; EDGE * EDGE]);
    println!(
        "Our time for one face of {EDGE}^3 doubles and that of cuMemcpy3DAsync, in us, and their ratio"
    );
    println!(
        "| Face | {IN_A_ROW} in a row | each with a wait | to pinned memory | to ordinary memory |\n|---|--:|--:|--:|--:|"
    );
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        let (mut origin, mut size) = ([0; 3], [EDGE; 3]);
        (origin[axis], size[axis]) = (LAYER, 1);
        let (face, flat) = (
            BoxLayout::new([EDGE; 3]).part(origin, size)?,
            BoxLayout::new(size),
        );
        let place = (origin, face);
        let mut row = bench.row(
            place,
            their_packed.device_address() as usize,
            &[IN_A_ROW, 1],
            || queue.copy_box(&mut packed, flat, cube, face),
        );
        row += &bench.row(place, their_fetched.device_address() as usize, &[1], || {
            queue.copy_box(&mut fetched, flat, cube, face)
        });
        row += &bench.row(
            place,
            their_read.as_mut_ptr().expose_provenance(),
            &[1],
            || queue.read_box(cube, face, &mut read, flat),
        );
        let in_face = |index: &usize| index / EDGE.pow(axis as u32) % EDGE == LAYER;
        let expected: Vec<f64> = (0..EDGE.pow(3))
            .filter(in_face)
            .map(|it| it as f64)
            .collect();
        let (packed, their_packed) = (queue.download(&packed)?, queue.download(&their_packed)?);
        let results = [
            &packed[..],
            &their_packed,
            fetched.as_slice()?,
            their_fetched.as_slice()?,
            &read,
            &their_read,
        ];
        ensure!(
            results.iter().all(|it| **it == expected),
            "the {name} face came out wrong"
        );
        println!("| {name} |{row}");
    }
    Ok(())
}
