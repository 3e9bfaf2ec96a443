//! `offload build`.

use crate::output::Output;
use crate::terminal::{self, Stdout};
use crate::{output, pack, text};
use anyhow::{Result, ensure};
use offload_build::{Bindings, Build, Language};
use offload_image::Image;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

const HELP: &str = "\
A source's extension gives its language:
  .cpp .cc .cxx .c++ .hpp   C++ with <offload.h>
  .cu .cuh                  CUDA, whose host code is left out
  .hip                      HIP, likewise
  .cl                       OpenCL C
  .c, and any other         C with <offload.h>

Example:
  offload build kernels.cu helpers.cu --target sm_80,gfx1100,spirv64,host -o kernels.offload";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// The files to compile, which are linked into one image for each target
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// What to compile for, such as sm_80, gfx942, spirv64 or host, or a list with commas
    #[arg(short, long = "target", value_name = "TARGET", required = true)]
    targets: Vec<String>,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The language of every source, whatever its extension; a pipe has none
    #[arg(short = 'x', long, ignore_case = true)]
    language: Option<LanguageName>,
    /// Define a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    macros: Vec<String>,
    /// Search a folder for headers
    #[arg(short = 'I', long = "include", value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    folders: Vec<PathBuf>,
    /// On the CPU, run kernels with barriers on fibers instead of splitting them, which is slower
    #[arg(long)]
    keep_fibers: bool,
    /// Also say which kernels were split at their barriers for the CPU, and why the others were not
    #[arg(short, long)]
    verbose: bool,
    /// Also write a Rust module with a typed function for each kernel
    #[arg(long, value_name = "FILE")]
    bindings: Option<PathBuf>,
    /// In that module, use the crate `half` for floats of 2 bytes
    #[arg(long, requires = "bindings")]
    half_crate: bool,
    /// Further arguments for clang
    #[arg(last = true, value_name = "CLANG_FLAG")]
    flags: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LanguageName {
    C,
    #[value(name = "c++", alias = "cpp")]
    Cpp,
    #[value(alias = "cu")]
    Cuda,
    Hip,
    #[value(name = "opencl", alias = "cl")]
    OpenCl,
}

impl From<LanguageName> for Language {
    fn from(name: LanguageName) -> Self {
        match name {
            LanguageName::C => Self::C,
            LanguageName::Cpp => Self::Cpp,
            LanguageName::Cuda => Self::Cuda,
            LanguageName::Hip => Self::Hip,
            LanguageName::OpenCl => Self::OpenCl,
        }
    }
}

pub fn run(options: &Options, out: &mut Stdout) -> Result<()> {
    ensure_outputs_apart(options)?;
    let report = build(options).compile_with_report()?;
    for log in report.warnings {
        terminal::warning(format_args!("clang says:\n{log}"));
    }
    for kernel in report.group_kernels.iter().filter(|_| options.verbose) {
        terminal::note(kernel);
    }
    let binary = report.binary;
    let is_empty = |image: &Image| image.metadata().is_ok_and(|found| found.kernels.is_empty());
    if offload_image::read(&binary)?.images().iter().all(is_empty) {
        let names: Vec<String> = options.sources.iter().map(|it| text::path(it)).collect();
        terminal::warning(format_args!(
            "{} has no kernel; define one with OFFLOAD_KERNEL or __global__, and instantiate a template",
            names.join(" with ")
        ));
    }
    let Some(path) = options.bindings.as_deref() else {
        return pack::save(&options.output, &binary, out);
    };
    let bindings = Bindings::new(&options.output).half_crate(options.half_crate);
    let (module, warnings) = bindings.generate_for(&binary, path.parent().unwrap_or(path))?;
    warnings.into_iter().for_each(terminal::warning);
    let draft = Output::claim([path])?
        .remove(0)
        .draft(&[module.as_bytes()])?;
    pack::save(&options.output, &binary, out)?;
    draft.commit()
}

fn ensure_outputs_apart(options: &Options) -> Result<()> {
    let module: Option<&Path> = options.bindings.as_deref();
    for path in module.into_iter().chain([&*options.output]) {
        (options.sources.iter()).try_for_each(|source| output::ensure_apart(path, source))?;
    }
    if let Some(module) = module {
        ensure!(
            path::absolute(module)? != path::absolute(&options.output)?
                && output::ensure_apart(module, &options.output).is_ok(),
            "the module and the kernels would both be saved as {}; name another file",
            text::path(module)
        );
    }
    Ok(())
}

fn build(options: &Options) -> Build {
    let names = (options.targets.iter()).flat_map(|list| crate::targets::names(list));
    // Clap requires a source.
    let build = Build::new(&options.sources[0])
        .targets(names)
        .keep_fibers(options.keep_fibers);
    let build = options.sources[1..].iter().fold(build, Build::source);
    let build = (options.language.map(Language::from).into_iter()).fold(build, Build::language);
    let build = options.folders.iter().fold(build, Build::include);
    let macros = (options.macros.iter()).map(|text| OsString::from(format!("-D{text}")));
    (macros.chain(options.flags.iter().cloned())).fold(build, Build::flag)
}
