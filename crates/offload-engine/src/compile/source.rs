//! A kernel's source, which clang compiles for one device.

use super::Compiler;
use super::bitcode::Bitcode;
use super::cache::Cache;
use super::inputs::{Inputs, SEARCH_VARIABLES};
use super::output::{put, take};
use offload_build::{Build, Error, ErrorKind, Interrupt, Language, Report};
use offload_image::{Target, Vendor};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::SystemTime;
use std::{env, fs};

/// What messages call a source that is no file.
const TEXT_NAME: &str = "<source>";
/// The variables, besides those that list folders of headers, that change what clang makes.
const VARIABLES: [&str; 7] = [
    "CCC_OVERRIDE_OPTIONS",
    "CLANG_NO_DEFAULT_CONFIG",
    "COMPILER_PATH",
    "HIP_PATH",
    "LIBRARY_PATH",
    "ROCM_PATH",
    "SOURCE_DATE_EPOCH",
];
/// Generations of NVIDIA's GPUs that every clang that we accept knows, newest first.
const KNOWN_GENERATIONS: [u32; 4] = [120, 100, 90, 80];
/// What clang says of a GPU that it does not know.
const UNKNOWN_GPU: [&str; 3] = [
    "error: unknown target CPU",
    "gpu architecture: ",
    "error: invalid target ID",
];

/// Where a source is.
#[derive(Clone, Debug)]
pub enum Source {
    /// In memory. `#include "x.h"` searches the current folder.
    Text(Vec<u8>),
    /// In a file, beside which `#include "x.h"` searches.
    File(PathBuf),
}

/// A source, and how to compile it.
#[derive(Clone, Debug)]
pub struct SourceBuild {
    /// The source.
    pub source: Source,
    /// Without it, a file's extension decides, and text is C.
    pub language: Option<Language>,
    /// Further arguments for clang.
    pub flags: Vec<OsString>,
}

/// A compiled source.
#[derive(Debug)]
pub struct Built {
    /// A fat binary with one image, and its kernels' signatures.
    pub binary: Vec<u8>,
    /// Clang's warnings, which are kept in the cache too.
    pub warnings: String,
}

impl SourceBuild {
    /// Compiles it for `target`, unless the cache has the result. Then no process is started.
    pub fn compile(&self, target: &Target, interrupt: &Interrupt) -> Result<Built, Error> {
        let (cache, settings) = (Cache::of_user(), self.settings(target));
        let (text, file) = match &self.source {
            Source::Text(text) => (&text[..], None),
            Source::File(path) => (&[][..], Some(path.clone())),
        };
        let entry = cache.as_ref().map(|cache| cache.entry([&settings, text]));
        if let Some(built) = entry.as_ref().and_then(|entry| entry.read(Built::decode)) {
            return Ok(built);
        }
        let _span = tracing::debug_span!("compile", %target).entered();
        let start = SystemTime::now();
        let mut report = self.run_clang(target, interrupt)?;
        let built = Built {
            binary: report.binary,
            warnings: report.warnings.join("\n"),
        };
        report.inputs.extend(file);
        // A build that has lost a compiler to the interrupt may have gone on in a slower way.
        if let Some(entry) = entry.filter(|_| !interrupt.is_raised())
            && let Some(inputs) = Inputs::find(&report.inputs, text, &self.flags)
        {
            let value = built.encode(&inputs);
            if !inputs.have_changed_since(start) {
                entry.write(&value);
            }
        }
        Ok(built)
    }

    fn run_clang(&self, target: &Target, interrupt: &Interrupt) -> Result<Report, Error> {
        let build = match &self.source {
            Source::Text(text) => Build::of_text(TEXT_NAME, text),
            Source::File(path) => Build::new(path),
        };
        // With this flag, clang also lists the headers that it found in a system's folder.
        let build = build.flag("-Xclang").flag("-sys-header-deps");
        let build = self.language.into_iter().fold(build, Build::language);
        let build = (offload_build::old_driver_flag(target).into_iter()).fold(build, Build::flag);
        let build = self.flags.iter().fold(build, Build::flag);
        let attempt = |name: String| {
            let build = build.clone().interrupt(interrupt).target(name);
            build.compile_with_report()
        };
        let own = match target.vendor() {
            Vendor::Intel => "spirv64".into(),
            _ => target.to_string(),
        };
        attempt(own).or_else(|error| match substitute(target) {
            Some(name) if is_about_the_gpu(&error) => attempt(name),
            _ => Err(error),
        })
    }

    /// All that the result depends on, besides the source's text and the files that are read.
    fn settings(&self, target: &Target) -> Vec<u8> {
        let Self {
            source,
            language,
            flags,
        } = self;
        let mut settings = format!(
            "source {} {target} {language:?} {flags:?}",
            Bitcode.version(target),
        );
        #[cfg(feature = "spirv")]
        settings.push_str(offload_spirv::VERSION);
        for name in SEARCH_VARIABLES.iter().chain(&VARIABLES) {
            settings += &format!(" {:?}", env::var_os(name));
        }
        let flags = || flags.iter().map(|flag| flag.as_bytes());
        let file = match source {
            Source::File(path) => Some(path),
            Source::Text(_) => None,
        };
        // Paths may be relative to the current folder, and `__FILE__` is made so.
        if file.is_some() || flags().any(|flag| !flag.starts_with(b"-D")) {
            settings += &format!(" {file:?} {:?}", env::current_dir().ok());
        }
        // Machines with different processors may share a home folder.
        if flags().any(|flag| flag.ends_with(b"=native")) {
            let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
            let is_features =
                |line: &&str| line.starts_with("flags") || line.starts_with("Features");
            settings.extend(processors.lines().find(is_features));
        }
        settings.into_bytes()
    }
}

fn is_about_the_gpu(error: &Error) -> bool {
    let text = error.to_string();
    error.kind() == ErrorKind::BadTarget || UNKNOWN_GPU.iter().any(|words| text.contains(words))
}

/// What to compile for if clang does not know `target`. NVIDIA's driver compiles the PTX of an earlier
/// GPU, and ROCm's own compiler takes what we make of SPIR-V.
fn substitute(target: &Target) -> Option<String> {
    match target.vendor() {
        Vendor::Nvidia => {
            let own: u32 = target.processor().strip_prefix("sm_")?.parse().ok()?;
            let earlier = KNOWN_GENERATIONS.into_iter().find(|known| *known < own)?;
            Some(format!("sm_{earlier}"))
        }
        Vendor::Amd => Some("spirv64".into()),
        _ => None,
    }
}

impl Built {
    fn encode(&self, inputs: &Inputs) -> Vec<u8> {
        let mut bytes: Vec<u8> = Vec::new();
        for field in [&inputs.encode(), self.warnings.as_bytes(), &self.binary] {
            put(&mut bytes, field);
        }
        bytes
    }

    /// What `bytes` hold, unless a file has changed since.
    fn decode(mut bytes: &[u8]) -> Option<Self> {
        Inputs::are_unchanged(take(&mut bytes)?).then_some(())?;
        Some(Self {
            warnings: str::from_utf8(take(&mut bytes)?).ok()?.into(),
            binary: take(&mut bytes)?.into(),
        })
    }
}
