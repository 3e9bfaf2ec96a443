//! A launch's own cost. The driver's time differs more between processes than all that we add, so
//! here the sides take short turns on one thread, and each turn gives a ratio.

use super::launches::Lane;
use crate::measure::{median, once};
use crate::sides::{CLibrary, Driver, Ours, Side};
use std::path::PathBuf;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/rows.ptx"));

#[derive(clap::Args)]
pub struct Options {
    /// Our libLLVMOffload.so.22.1.
    #[arg(long)]
    ours_c: Option<PathBuf>,
    #[arg(long, default_value_t = 101)]
    turns: usize,
}

/// Times one turn, in which every so many launches are followed by a wait.
type Turn<'a> = Box<dyn FnMut(usize) -> f64 + 'a>;

fn turn<S: Side>(side: &S) -> Turn<'_> {
    const LAUNCHES: usize = 2000;
    let program = side.load(&[PTX.as_bytes(), b"\0"].concat());
    let (kernel, mut lane) = (side.kernel(&program, "bump"), Lane::new(side));
    Box::new(move |batch| {
        let _loaded = &program;
        let batch = batch.min(LAUNCHES);
        let time = once(LAUNCHES / batch, |_| lane.run(&kernel, batch)) / batch as f64;
        lane.check();
        time
    })
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let (driver, ours) = (Driver::start(), Ours::start());
    let c_library = options.ours_c.as_deref().map(CLibrary::start);
    let mut sides: Vec<(&str, Turn<'_>)> =
        vec![("driver", turn(&driver)), ("ours, Rust", turn(&ours))];
    sides.extend(c_library.as_ref().map(|library| ("ours, C", turn(library))));
    for (row, batch) in [("launch", usize::MAX), ("launch_wait", 1)] {
        let mut all_sides = |_| sides.iter_mut().map(|(_, turn)| turn(batch)).collect();
        let turns: Vec<Vec<f64>> = (0..options.turns).map(&mut all_sides).collect();
        print!("{row:<12}");
        for (column, (name, _)) in sides.iter().enumerate() {
            let time = median(turns.iter().map(|times| times[column]).collect());
            let ratio = median(turns.iter().map(|times| times[column] / times[0]).collect());
            print!("  {name} {time:.2} us ({ratio:.3}x)");
        }
        println!();
    }
    Ok(())
}
