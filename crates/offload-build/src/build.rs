use crate::clang::{self, Clang};
use crate::compiler::{Compiled, Compiler, Input};
use crate::error::printable;
use crate::machine::Machine;
use crate::scratch::{Interrupt, Scratch};
use crate::source::Source;
use crate::{Error, ErrorKind, Language, Report, opencl, pipeline, write_header};
use offload_image::Packer;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, panic, thread};

/// The sources of one image, and how to compile them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    sources: Vec<PathBuf>,
    /// The text of the first source, if that is no file.
    text: Option<Vec<u8>>,
    language: Option<Language>,
    targets: Vec<String>,
    flags: Vec<OsString>,
    keeps_fibers: bool,
    interrupt: Interrupt,
}

impl Build {
    /// A build of the file `source`, with no target yet. Its extension gives its [`Language`].
    ///
    /// It may be a pipe, which each compilation reads once for all its targets. `#include "x.h"`
    /// searches beside a named pipe, and in the current folder for `/dev/stdin` or `/dev/fd/N`.
    pub fn new(source: impl Into<PathBuf>) -> Self {
        Self {
            sources: vec![source.into()],
            text: None,
            language: None,
            targets: Vec::new(),
            flags: Vec::new(),
            keeps_fibers: false,
            interrupt: Interrupt::default(),
        }
    }

    /// A build of `text`, which messages call `name`. `#include "x.h"` searches the current folder.
    #[doc(hidden)]
    pub fn of_text(name: &str, text: &[u8]) -> Self {
        Self {
            text: Some(text.into()),
            ..Self::new(name)
        }
    }

    /// Makes the build fail soon after `interrupt` is raised.
    #[doc(hidden)]
    pub fn interrupt(mut self, interrupt: &Interrupt) -> Self {
        self.interrupt = interrupt.clone();
        self
    }

    /// Adds a further source, which is linked with the others. It may be in another language, unless
    /// one of them is OpenCL C.
    pub fn source(mut self, source: impl Into<PathBuf>) -> Self {
        self.sources.push(source.into());
        self
    }

    /// Reads every source as `language`, whatever its extension.
    pub fn language(mut self, language: Language) -> Self {
        self.language = Some(language);
        self
    }

    /// Adds a target.
    ///
    /// | Name | Image |
    /// |---|---|
    /// | `sm_70`, `sm_90a` | PTX, which the driver compiles; without a suffix, for later GPUs too |
    /// | `gfx942`, `gfx90a:xnack+`, `gfx11-generic` | an AMDGPU code object |
    /// | `spirv64` | SPIR-V for Intel GPUs |
    /// | `host`, `x86_64`, `aarch64` | a shared object; `host` is the architecture that compiles |
    pub fn target(mut self, name: impl Into<String>) -> Self {
        self.targets.push(name.into());
        self
    }

    /// Adds several [targets](Self::target).
    pub fn targets(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        names.into_iter().fold(self, Self::target)
    }

    /// Defines a preprocessor macro.
    pub fn define(self, name: &str, value: impl std::fmt::Display) -> Self {
        self.flag(format!("-D{name}={value}"))
    }

    /// Adds a folder to search for headers.
    pub fn include(self, folder: impl AsRef<Path>) -> Self {
        self.flag("-I").flag(folder.as_ref())
    }

    /// Passes one argument to clang for every target, after the default ones.
    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Whether every kernel with barriers is to run on fibers on the CPU. By default such a kernel is split
    /// at its barriers into loops over the items, which is faster. OpenCL C is always split.
    pub fn keep_fibers(mut self, keeps_fibers: bool) -> Self {
        self.keeps_fibers = keeps_fibers;
        self
    }

    /// Compiles for every target, and returns the fat binary.
    pub fn compile(&self) -> Result<Vec<u8>, Error> {
        Ok(self.compile_with_warnings()?.0)
    }

    /// Like [`compile`](Self::compile), and also returns clang's warnings. A log that several
    /// targets share is returned once.
    pub fn compile_with_warnings(&self) -> Result<(Vec<u8>, Vec<String>), Error> {
        let report = self.compile_with_report()?;
        Ok((report.binary, report.warnings))
    }

    /// Like [`compile_with_warnings`](Self::compile_with_warnings), and also tells which kernels were split.
    pub fn compile_with_report(&self) -> Result<Report, Error> {
        let compiled = self.compile_each(&self.targets)?;
        Ok(Report {
            binary: self.pack(&compiled)?,
            warnings: warnings(&compiled),
            inputs: inputs(&compiled).into_iter().map(PathBuf::from).collect(),
            group_kernels: compiled
                .into_iter()
                .flat_map(|one| one.group_kernels)
                .collect(),
        })
    }

    /// Compiles for `target` alone, and returns the bare image.
    pub fn image(&self, target: &str) -> Result<Vec<u8>, Error> {
        Ok(self.compile_each(&[target.into()])?.swap_remove(0).image)
    }

    /// For a build script: writes the fat binary to `name` in `OUT_DIR`, shows clang's warnings, and
    /// has Cargo run the script again when the source or a header changes. Returns the file's path.
    ///
    /// Here `host` means the architecture that Cargo builds for.
    pub fn embed(&self, name: impl AsRef<Path>) -> Result<PathBuf, Error> {
        let Some(folder) = env::var_os("OUT_DIR") else {
            let message = "OUT_DIR is not set; outside a build script, use `compile`";
            return Err(Error::new(ErrorKind::Io, message));
        };
        let for_cargo = |target: &String| match env::var("CARGO_CFG_TARGET_ARCH") {
            Ok(arch) if target.eq_ignore_ascii_case("host") => arch,
            _ => target.clone(),
        };
        let targets: Vec<String> = self.targets.iter().map(for_cargo).collect();
        let compiled = self.compile_each(&targets)?;

        println!("cargo::rerun-if-env-changed={}", clang::VARIABLE);
        for input in inputs(&compiled) {
            println!("cargo::rerun-if-changed={input}");
        }
        for line in warnings(&compiled).iter().flat_map(|log| log.lines()) {
            println!("cargo::warning={line}");
        }
        let path = Path::new(&folder).join(name);
        fs::write(&path, self.pack(&compiled)?).map_err(Error::io("write", &path))?;
        Ok(path)
    }

    fn pack(&self, compiled: &[Compiled]) -> Result<Vec<u8>, Error> {
        let mut packer = Packer::new();
        for one in compiled {
            let added = packer.add_with_signatures(&one.image, one.signatures.as_ref());
            added.map_err(|cause| {
                let message = format!("clang's image of {}: {cause}", self.title());
                Error::new(ErrorKind::Refused, message)
            })?;
        }
        Ok(packer.finish())
    }

    /// The names of the sources.
    fn title(&self) -> String {
        let names = self.sources.iter().map(|path| path.display().to_string());
        names.collect::<Vec<_>>().join(", ")
    }

    fn compile_each(&self, targets: &[String]) -> Result<Vec<Compiled>, Error> {
        let mut machines: Vec<Machine> = Vec::new();
        for target in targets {
            let machine = Machine::parse(target)?;
            if !machines.contains(&machine) {
                machines.push(machine);
            }
        }
        if machines.is_empty() {
            let message = "there is no target; add one such as sm_80, gfx942, spirv64 or host";
            return Err(Error::new(ErrorKind::BadTarget, message));
        }
        let open = |(index, path): (usize, &PathBuf)| match (index, &self.text) {
            (0, Some(text)) => Ok(Source::of_text(path, text, ".".into())),
            _ => Source::open(path),
        };
        let sources = self.sources.iter().enumerate().map(open);
        let sources: Vec<Source> = sources.collect::<Result<_, _>>()?;
        let clang = Clang::find()?;
        let (mut scratch, inputs) = Scratch::new(|folder| {
            write_header(folder)?;
            let input = |(index, (source, path)): (usize, (&Source, &PathBuf))| {
                Ok(Input {
                    language: self.language.unwrap_or_else(|| Language::of(path)),
                    arguments: source.arguments(&folder.join(format!("source{index}")))?,
                })
            };
            let named = sources.iter().zip(&self.sources).enumerate();
            named.map(input).collect::<Result<Vec<Input>, Error>>()
        })?;
        scratch.obey(&self.interrupt);

        let title = self.title();
        let compiler = Compiler {
            clang: &clang,
            scratch: &scratch,
            machine: &Machine::Spirv,
            inputs: &inputs,
            flags: &self.flags,
            title: &title,
            keeps_fibers: self.keeps_fibers,
            prefix: "",
        };
        let spirv = match opencl::Reading::of(&compiler, self.language.is_some()) {
            opencl::Reading::OpenCl(spirv) => spirv?,
            opencl::Reading::Other { inputs, note } => {
                let compile = |machine| {
                    pipeline::run(&Compiler {
                        machine,
                        inputs: &inputs,
                        ..compiler
                    })
                };
                return in_parallel(&machines, compile).map_err(|error| error.followed_by(note));
            }
        };
        in_parallel(&machines, |machine| {
            opencl::retarget(
                &Compiler {
                    machine,
                    ..compiler
                },
                &spirv,
            )
        })
    }
}

/// Runs `compile` for each of the `machines`, on all cores.
fn in_parallel<'a>(
    machines: &'a [Machine],
    compile: impl Fn(&'a Machine) -> Result<Compiled, Error> + Sync,
) -> Result<Vec<Compiled>, Error> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let shares = machines.chunks(machines.len().div_ceil(cores));
        let threads: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().map(&compile).collect::<Result<Vec<_>, _>>()))
            .collect();
        let mut compiled = Vec::new();
        for thread in threads {
            compiled.extend(
                thread
                    .join()
                    .unwrap_or_else(|cause| panic::resume_unwind(cause))?,
            );
        }
        Ok(compiled)
    })
}

fn inputs(compiled: &[Compiled]) -> BTreeSet<&String> {
    compiled.iter().flat_map(|one| &one.inputs).collect()
}

fn warnings(compiled: &[Compiled]) -> Vec<String> {
    let logs: BTreeSet<&str> = compiled.iter().map(|one| &*one.warnings).collect();
    logs.into_iter()
        .filter(|log| !log.is_empty())
        .map(printable)
        .collect()
}
