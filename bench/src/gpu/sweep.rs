//! Copies of every size, each with its wait, through the driver and through us in turn.

use crate::measure::{median, once};
use crate::sides::{Driver, Ours, Side};
use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Options {
    /// The largest copy is 2 to this power.
    #[arg(long, default_value_t = 32)]
    largest: u32,
}

/// Pinning more takes seconds, and shows nothing new.
const LARGEST_PINNED: usize = 1 << 30;

/// Our time over the driver's. Each is given its round's call number.
fn ratio(bytes: usize, mut driver: impl FnMut(usize), mut ours: impl FnMut(usize)) -> String {
    let count = ((16 << 20) / bytes).clamp(1, 200);
    let rounds = if bytes > 256 << 20 { 3 } else { 9 };
    once(count.min(32), &mut ours);
    let times: (Vec<f64>, Vec<f64>) = (0..rounds)
        .map(|_| (once(count, &mut driver), once(count, &mut ours)))
        .unzip();
    let (driver, ours) = (median(times.0), median(times.1));
    format!(" {:>5.2} of {driver:>8.1} |", ours / driver)
}

pub fn run(options: &Options) -> Result<()> {
    let largest: usize = 1 << options.largest;
    let (driver, Ours(device)) = (Driver::start(), Ours::start());
    let (stream_handle, queue) = (driver.queue(), device.queue()?);
    let stream = Driver::raw(&stream_handle);
    let (mut buffer, mut other) = (device.alloc::<u8>(largest)?, device.alloc::<u8>(largest)?);
    let (address, other_address) = (
        buffer.device_address() as usize,
        other.device_address() as usize,
    );
    let mut pinned = device.alloc_pinned::<u8>(largest.min(LARGEST_PINNED))?;
    let (mut input, mut output) = (vec![0_u8; largest], vec![1_u8; largest]);
    fastrand::Rng::with_seed(1).fill(&mut input);

    println!(
        "Our time as a multiple of the driver's, and the driver's in us, on {} cores",
        std::thread::available_parallelism()?
    );
    println!(
        "| Bytes | upload | download | upload, pinned | download, pinned | within the device |\n|--:|--:|--:|--:|--:|--:|"
    );
    // Powers of two, and in the range where the methods change, the sizes just past and between them.
    let sizes = (0..=options.largest).flat_map(|power| match 1_usize << power {
        size if (14..23).contains(&power) => vec![size, size + 1, size + size / 2],
        size if power % 2 == 0 || power > 12 && power < 28 => vec![size],
        _ => vec![],
    });
    for bytes in sizes.filter(|bytes| *bytes <= largest) {
        let wait = |add: &dyn Fn()| {
            add();
            driver.synchronize(stream);
        };
        let finish = |added: offload::Result<()>| added.and_then(|()| queue.synchronize()).unwrap();
        let (from, to) = (&input[..bytes], &mut output[..bytes]);
        let mut row = ratio(
            bytes,
            |_| wait(&|| driver.upload(stream, other_address, from)),
            |_| finish(queue.write(buffer.slice_mut(..bytes).unwrap(), from)),
        );
        let to = std::cell::RefCell::new(to);
        row += &ratio(
            bytes,
            |_| wait(&|| driver.download(stream, other_address, &mut to.borrow_mut())),
            |_| finish(queue.read(buffer.slice(..bytes).unwrap(), &mut to.borrow_mut())),
        );
        let to = to.into_inner();
        to.fill(0);
        queue.read(buffer.slice(..bytes)?, to)?;
        ensure!(to == from, "a copy of {bytes} bytes came back changed");
        if bytes <= pinned.len() {
            let pinned = std::cell::RefCell::new(&mut pinned);
            row += &ratio(
                bytes,
                |_| {
                    wait(&|| {
                        driver.upload(
                            stream,
                            address,
                            &pinned.borrow().as_slice().unwrap()[..bytes],
                        )
                    })
                },
                |_| {
                    finish(queue.copy(
                        buffer.slice_mut(..bytes).unwrap(),
                        pinned.borrow().slice(..bytes).unwrap(),
                    ))
                },
            );
            row += &ratio(
                bytes,
                |_| {
                    wait(&|| {
                        driver.download(
                            stream,
                            address,
                            &mut pinned.borrow_mut().as_mut_slice().unwrap()[..bytes],
                        )
                    })
                },
                |_| {
                    finish(queue.copy(
                        pinned.borrow_mut().slice_mut(..bytes).unwrap(),
                        buffer.slice(..bytes).unwrap(),
                    ))
                },
            );
        } else {
            row += " | |";
        }
        row += &ratio(
            bytes,
            |_| wait(&|| driver.copy(stream, other_address, address, bytes)),
            |_| {
                finish(queue.copy(
                    other.slice_mut(..bytes).unwrap(),
                    buffer.slice(..bytes).unwrap(),
                ))
            },
        );
        println!("| {bytes:>10} |{row}");
    }
    Ok(())
}
