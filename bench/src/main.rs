//! Measures the runtime beside its peers. Every row checks its result. Run it with `cargo xtask bench`.

#[macro_use]
mod call;
mod barriers;
mod cpu;
mod environment;
mod gpu;
mod listing;
mod loads;
mod maths;
mod measure;
mod openmp;
mod pocl;
mod process;
mod rivals;
mod samples;
mod sides;
mod spirv;
mod translate;

use clap::Parser;

#[derive(Parser)]
enum Benchmark {
    /// Every row on an NVIDIA GPU, beside the raw driver, cudarc and liboffload.
    Gpu(gpu::table::Options),
    /// Launches on an NVIDIA GPU, in turns with the raw driver in one process.
    Paired(gpu::paired::Options),
    /// Copies of every size on an NVIDIA GPU, against the raw driver.
    Sweep(gpu::sweep::Options),
    /// The faces of a cube on an NVIDIA GPU, against the raw driver.
    Faces,
    /// An OpenMP program on our libomptarget, beside LLVM's.
    Openmp(openmp::Options),
    /// The CPU device, beside rayon and PoCL.
    Cpu,
    /// Kernels with barriers on the CPU, beside PoCL.
    Barriers,
    /// Loading cached SPIR-V on each device, beside a native image.
    Loads,
    /// Loops of maths functions, against nvcc's.
    Maths(maths::Speed),
    /// The error of maths functions for every float.
    EveryFloat(maths::EveryFloat),
    /// Kernels from SPIR-V on an NVIDIA GPU, against clang's own PTX.
    Spirv(spirv::Options),
    /// Translating SPIR-V to PTX, LLVM IR and C.
    Translate(translate::Options),
    /// Listing a large library, beside cuobjdump.
    Listing(listing::Options),
    /// Checking a Python environment, beside a script.
    Environment(environment::Options),
    /// One column of `gpu`, which runs each in a process of its own.
    #[command(hide = true)]
    Column(gpu::table::Column),
    /// One sample of `loads`.
    #[command(hide = true)]
    OneLoad(loads::OneLoad),
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Gpu(options) => gpu::table::run(&options),
        Benchmark::Paired(options) => gpu::paired::run(&options),
        Benchmark::Sweep(options) => gpu::sweep::run(&options),
        Benchmark::Faces => gpu::faces::run(),
        Benchmark::Openmp(options) => openmp::run(&options),
        Benchmark::Cpu => cpu::run(),
        Benchmark::Barriers => barriers::run(),
        Benchmark::Loads => loads::run(),
        Benchmark::OneLoad(load) => load.run(),
        Benchmark::Maths(options) => maths::speed(&options),
        Benchmark::EveryFloat(options) => maths::every_float(&options),
        Benchmark::Spirv(options) => spirv::run(&options),
        Benchmark::Translate(options) => translate::run(&options),
        Benchmark::Listing(options) => listing::run(&options),
        Benchmark::Environment(options) => environment::run(&options),
        Benchmark::Column(column) => column.run(),
    }
}
