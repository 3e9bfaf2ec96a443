//! Measures the runtime beside its peers. Every row checks its result. Run it with `cargo xtask bench`.

mod gpu;
mod measure;
mod sides;

use clap::Parser;

#[derive(Parser)]
enum Benchmark {
    /// Every row on an NVIDIA GPU, beside the raw driver, cudarc and liboffload.
    Gpu(gpu::table::Options),
    /// Copies of every size on an NVIDIA GPU, against the raw driver.
    Sweep(gpu::sweep::Options),
    /// One column of `gpu`, which runs each in a process of its own.
    #[command(hide = true)]
    Column(gpu::table::Column),
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Gpu(options) => gpu::table::run(&options),
        Benchmark::Sweep(options) => gpu::sweep::run(&options),
        Benchmark::Column(column) => column.run(),
    }
}
