//! Clang's runs for one target: compiling, linking, optimising and generating the image.

use crate::chevrons::Mended;
use crate::clang::{self, Clang};
use crate::ir::Module;
use crate::machine::Machine;
use crate::passes::half_registers;
use crate::scratch::Scratch;
use crate::{Error, ErrorKind, GroupKernel, Language, front_end, passes, user_flags};
use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const AS_TEXT: &str = "-S -emit-llvm";
const AS_BITCODE: &str = "-c -emit-llvm";
const UNOPTIMISED: &str = "-Xclang -disable-llvm-passes";
/// Parameters' types and the lines for errors are read from the debug information. Clang's driver would
/// drop a plain `-g` for some targets.
const WITH_DEBUG_INFORMATION: &str = "-Xclang -debug-info-kind=standalone -Xclang -dwarf-version=5";

/// With a path behind them, these write the files that were read. The driver would drop `-MMD` for HIP.
const LISTING_INPUTS: &str = "-Xclang -MT -Xclang image -Xclang -dependency-file -Xclang";
/// Kernels rely on nvcc to unroll their loops over small arrays, which then live in registers. With clang's
/// own limits such arrays stay on the stack.
const UNROLL_LIKE_NVCC: &str = "-mllvm -unroll-threshold=2000";

/// One source, as clang's arguments name it.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) language: Language,
    pub(crate) arguments: Vec<OsString>,
}

/// What the compiler made for one target.
#[derive(Clone, Default)]
pub(crate) struct Compiled {
    pub(crate) image: Vec<u8>,
    pub(crate) signatures: Option<offload_image::Signatures>,
    pub(crate) warnings: String,
    /// The files that were read, apart from temporary ones.
    pub(crate) inputs: Vec<String>,
    pub(crate) group_kernels: Vec<GroupKernel>,
}

/// Clang, with all that one build for one target gives it.
#[derive(Clone, Copy)]
pub(crate) struct Compiler<'a> {
    pub(crate) clang: &'a Clang,
    /// It holds our headers, and takes the files between the steps.
    pub(crate) scratch: &'a Scratch,
    pub(crate) machine: &'a Machine,
    pub(crate) inputs: &'a [Input],
    /// The user's flags.
    pub(crate) flags: &'a [OsString],
    /// The names of the sources, for errors.
    pub(crate) title: &'a str,
    /// Whether no kernel for the CPU is to be split at its barriers.
    pub(crate) keeps_fibers: bool,
    /// It starts the names of the files between the steps, where two compilers have the same machine.
    pub(crate) prefix: &'a str,
}

impl Compiler<'_> {
    /// Compiles each source, and links them into one unoptimised module.
    pub(crate) fn compile_sources(&self, compiled: &mut Compiled) -> Result<Module, Error> {
        let mut linker = self.step(&format!("-w {UNOPTIMISED} {AS_TEXT}"));
        let mut first = Module::default();
        for (index, input) in self.inputs.iter().enumerate() {
            let [output, rule] = ["ir", "d"].map(|end| self.path(&format!("{index}.{end}")));
            let form = if index == 0 { AS_TEXT } else { AS_BITCODE };
            let mut mended = Mended::default();
            let source = input.arguments.last().map_or(Path::new(""), Path::new);
            let (ir, warnings) = loop {
                let mut command = self.front_end(input.language, self.flags, form);
                command.args(WITH_DEBUG_INFORMATION.split(' '));
                command.args(mended.flags(&self.path("mended"))?);
                command
                    .args(LISTING_INPUTS.split(' '))
                    .arg(&rule)
                    .args(&input.arguments);
                match self.run_clang(command, &output) {
                    Err(error) if mended.mend(&error.to_string(), source) => {}
                    ended => break ended?,
                }
            };
            append_log(&mut compiled.warnings, &warnings);
            let rule = fs::read(&rule).map_err(Error::io("read", &rule))?;
            let mut inputs = prerequisites(&String::from_utf8_lossy(&rule));
            inputs.retain(|input| !Path::new(input).starts_with(self.scratch.path()));
            compiled.inputs.extend(inputs);
            match index {
                0 => first = Module::parse(&String::from_utf8_lossy(&ir)),
                _ => link_in(&mut linker, "-mlink-bitcode-file", &output),
            }
        }
        match self.inputs.len() {
            1 => Ok(first),
            _ => self.read_back(&first, linker),
        }
    }

    /// Links in `entries`, which is C source, and what the module uses of the device library.
    pub(crate) fn link_support(
        &self,
        module: Module,
        entries: &str,
        needs_library: bool,
    ) -> Result<Module, Error> {
        let library = if needs_library {
            "#include <offload/library.h>\n"
        } else {
            ""
        };
        if library.is_empty() && entries.is_empty() {
            return Ok(module);
        }
        let flags = user_flags::for_processor(self.flags);
        let mut linker = self.step(&format!("-w {UNOPTIMISED} {AS_TEXT}"));
        // The second way of linking takes only what is used.
        for (name, text, linking) in [
            ("entries", entries, "-mlink-bitcode-file"),
            ("library", library, "-mlink-builtin-bitcode"),
        ] {
            if !text.is_empty() {
                let mut command = self.front_end(Language::C, &flags, AS_BITCODE);
                command.arg(self.write(&format!("{name}.c"), text)?);
                let output = self.path(&format!("{name}.bc"));
                self.run_clang(command, &output)?;
                link_in(&mut linker, linking, &output);
            }
        }
        self.read_back(&module, linker)
    }

    /// `level` is a flag such as `-O1`, which takes the place of the user's level.
    pub(crate) fn optimise(&self, module: &Module, level: Option<&str>) -> Result<Module, Error> {
        let mut command = self.step(&format!("-w {AS_TEXT}"));
        command.args(level);
        self.read_back(module, command)
    }

    /// Turns the optimised module into the image, and links `object` into it.
    pub(crate) fn generate(
        &self,
        module: &Module,
        object: Option<&Path>,
        warnings: &mut String,
    ) -> Result<Vec<u8>, Error> {
        let (mut module, mut features) = (Cow::Borrowed(module), Vec::new());
        let is_optimised = !user_flags::turn_optimisation_off(self.flags);
        if half_registers::are_unsafe(&module, self.machine, is_optimised) {
            half_registers::turn_off(module.to_mut());
            features.extend(half_registers::FLAGS);
        }
        let input = self.write("ll", &module.to_string())?;
        let attempt = |flag: Option<&str>| {
            let mut command = self.clang.command();
            command
                .args(self.machine.flags())
                .args(self.flags)
                .args(&features)
                .args(UNOPTIMISED.split(' '));
            command
                .args(self.machine.output_flag())
                .args(flag)
                .args(object)
                .args(["-x", "ir"])
                .arg(&input);
            self.run_clang(command, &self.path("image"))
        };
        // The oldest version of PTX loads on the most drivers, so it is tried first. But clang cannot
        // tell which version inline assembly needs.
        let mut lines = module.functions.iter().flat_map(|function| &function.body);
        let (image, log) = match self.machine.recent_ptx_flag() {
            None => attempt(None),
            _ if user_flags::name_ptx_version(self.flags) => attempt(None),
            recent if lines.any(|line| passes::assembly::text(line).is_some()) => attempt(recent),
            recent => attempt(None).or_else(|_| attempt(recent)),
        }?;
        append_log(warnings, &log);
        Ok(image)
    }

    /// Compiles C or IR that our SPIR-V compiler has written, in a file with the extension `end`.
    /// Returns the output, and the file that has it.
    #[cfg(feature = "spirv")]
    pub(crate) fn compile_translation(
        &self,
        end: &str,
        text: &str,
        flags: &[&str],
    ) -> Result<(Vec<u8>, PathBuf), Error> {
        let (mut command, output) = (self.clang.command(), self.path("translated.o"));
        command
            .args(self.machine.flags())
            .args(user_flags::for_processor(self.flags))
            .args(flags)
            .arg("-w")
            .arg(self.write(end, text)?);
        Ok((self.run_clang(command, &output)?.0, output))
    }

    /// Whether `input`, read as C, includes our header.
    pub(crate) fn includes_our_header(&self, input: &Input) -> bool {
        // These flags list the headers, and go on past any that are missing.
        let mut command = self.front_end(Language::C, self.flags, "-M -MG");
        command.args(&input.arguments);
        let listed = self.run_clang(command, &self.path("headers"));
        listed.is_ok_and(|(rule, _)| String::from_utf8_lossy(&rule).contains("/offload.h"))
    }

    /// The error for a source that we refuse ourselves. `place` is empty, or such as `k.c:7: `.
    pub(crate) fn refusal(&self, place: &str, reason: impl Display) -> Error {
        let Self { title, machine, .. } = self;
        let text = format!("cannot compile {title} for {machine}:\n{place}error: {reason}");
        Error::new(ErrorKind::Refused, text)
    }

    pub(crate) fn has_cuda_mode(&self) -> bool {
        self.inputs
            .iter()
            .any(|input| input.language.is_in_cuda_mode())
    }

    /// The command that compiles a source to unoptimised IR in the form `output`.
    fn front_end(&self, language: Language, flags: &[OsString], output: &str) -> Command {
        let mut command = self.clang.command();
        command.args(front_end::flags(
            language,
            self.machine,
            self.scratch.path(),
        ));
        command
            .args(user_flags::before_last_step(flags))
            .args(UNOPTIMISED.split(' '))
            .args(output.split(' '));
        let dialect = front_end::dialect(language, self.machine);
        // For HIP, clang searches its wrappers only if it finds ROCm.
        if let Some(wrappers) = (dialect == "hip").then(|| self.clang.wrappers()).flatten() {
            command.arg("-isystem").arg(wrappers);
        }
        command.args(["-x", dialect]);
        command
    }

    /// The command for a step that reads IR and writes IR.
    fn step(&self, flags: &str) -> Command {
        let mut command = self.clang.command();
        if self.has_cuda_mode() && matches!(self.machine, Machine::Nvidia(_) | Machine::Spirv) {
            command.args(UNROLL_LIKE_NVCC.split(' '));
        }
        command
            .args(self.machine.flags())
            .args(user_flags::before_last_step(self.flags))
            .args(flags.split(' '));
        command
    }

    /// Runs `command` on `module`, and reads the IR that it writes.
    fn read_back(&self, module: &Module, mut command: Command) -> Result<Module, Error> {
        command.arg("-fno-discard-value-names");
        command
            .args(["-x", "ir"])
            .arg(self.write("ll", &module.to_string())?);
        let (ir, _) = self.run_clang(command, &self.path("out.ll"))?;
        Ok(Module::parse(&String::from_utf8_lossy(&ir)))
    }

    fn run_clang(&self, command: Command, output: &Path) -> Result<(Vec<u8>, String), Error> {
        clang::run(
            command,
            self.scratch,
            output,
            &format!("{} for {}", self.title, self.machine),
        )
    }

    fn path(&self, end: &str) -> PathBuf {
        self.scratch
            .path()
            .join(format!("{}{}.{end}", self.prefix, self.machine))
    }

    fn write(&self, end: &str, text: &str) -> Result<PathBuf, Error> {
        let path = self.path(end);
        fs::write(&path, text).map_err(Error::io("write", &path))?;
        Ok(path)
    }
}

fn link_in(linker: &mut Command, how: &str, bitcode: &Path) {
    linker.args(["-Xclang", how, "-Xclang"]).arg(bitcode);
}

fn append_log(log: &mut String, more: &str) {
    if !log.is_empty() && !more.is_empty() {
        log.push('\n');
    }
    log.push_str(more);
}

/// The files after the colon of a Make rule.
fn prerequisites(rule: &str) -> Vec<String> {
    // No path holds a NUL, so one can stand for an escaped blank.
    let rule = rule.replace("\\\n", " ").replace("\\ ", "\0");
    let unescape = |word: &str| {
        word.replace('\0', " ")
            .replace("\\#", "#")
            .replace("$$", "$")
    };
    rule.split_ascii_whitespace()
        .skip(1)
        .map(unescape)
        .collect()
}

#[test]
fn prerequisites_are_unescaped() {
    let rule = "image: /my\\ kernels/k.c \\\n  /a\\#b/$$c.h\n";
    assert_eq!(prerequisites(rule), ["/my kernels/k.c", "/a#b/$c.h"]);
}
