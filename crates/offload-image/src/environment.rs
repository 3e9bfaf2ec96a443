//! What OpenMP compilers record about a kernel, in a variable that is named after it.

use crate::error::{Result, bail, printable};
use crate::{GlobalInfo, KernelInfo, Metadata};
use std::collections::BTreeMap;
use std::fmt;

const SUFFIX: &str = "_kernel_environment";
const LEGACY_SUFFIX: &str = "_exec_mode";
/// How clang names target regions. Its bare ones have no environment, but take the same argument.
pub(crate) const REGION_PREFIX: &str = "__omp_offloading_";

const BYTES: u64 = 48;
/// After LLVM 22, the number of reduction records is left out.
const SHORT_BYTES: u64 = 40;

/// How the work-items of a kernel's group divide its work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExecutionMode {
    /// No OpenMP runtime takes part.
    #[default]
    Bare,
    /// One work-item runs the serial code, and wakes the others for parallel regions.
    Generic,
    /// All work-items run the kernel from its start.
    Spmd,
    /// Written as generic, and made SPMD by the optimiser.
    GenericSpmd,
    /// SPMD in which a work-item runs at most one iteration, so the grid must cover the loop.
    SpmdNoLoop,
}

impl ExecutionMode {
    /// `bare`, `generic`, `spmd`, `generic-spmd` or `spmd-no-loop`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bare => "bare",
            Self::Generic => "generic",
            Self::Spmd => "spmd",
            Self::GenericSpmd => "generic-spmd",
            Self::SpmdNoLoop => "spmd-no-loop",
        }
    }
}

impl fmt::Display for ExecutionMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The parameter through which an OpenMP kernel takes its launch environment from the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LaunchParam {
    /// The first, as in LLVM 18 to 22.
    First,
    /// The last, as in later versions.
    Last,
}

/// A kernel's OpenMP mode and limits. The default is that of a kernel that is not OpenMP's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelEnvironment {
    /// How it runs.
    pub mode: ExecutionMode,
    /// The fewest threads that a team should have.
    pub min_threads: Option<u32>,
    /// The most threads that a team may have.
    pub max_threads: Option<u32>,
    /// The most teams that its source asks for: 1 if it has no `teams` construct.
    pub max_teams: Option<u32>,
    /// The size of one record of its reduction across teams, or 0 if it has none.
    pub reduction_bytes: u32,
    /// The records in that reduction's buffer. `None` means one for each team.
    pub reduction_records: Option<u32>,
    /// Where it takes the launch environment, if it does.
    pub launch_param: Option<LaunchParam>,
}

/// What the image states. A fault in it concerns that kernel alone, so it is kept until asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Stated {
    #[default]
    Nothing,
    Valid(KernelEnvironment),
    Invalid(Box<str>),
}

impl KernelInfo {
    /// Its OpenMP mode and limits, or why the image's record of them is invalid.
    pub fn environment(&self) -> Result<KernelEnvironment> {
        match &self.environment {
            Stated::Nothing => Ok(KernelEnvironment {
                launch_param: self
                    .name
                    .starts_with(REGION_PREFIX)
                    .then_some(LaunchParam::First),
                ..KernelEnvironment::default()
            }),
            Stated::Valid(environment) => Ok(*environment),
            Stated::Invalid(cause) => bail!(
                "kernel `{}`: {cause}; rebuild it with clang 18 to 22",
                printable(&self.name)
            ),
        }
    }
}

/// Gives each kernel what the variables of `image` state about it.
pub(crate) fn attach(metadata: &mut Metadata, image: &[u8]) {
    let mut stated: BTreeMap<&str, Result<KernelEnvironment, String>> = BTreeMap::new();
    for global in &metadata.globals {
        if let Some(kernel) = global.name.strip_suffix(SUFFIX) {
            stated.insert(kernel, current(global, image));
        } else if let Some(kernel) = global.name.strip_suffix(LEGACY_SUFFIX) {
            stated.entry(kernel).or_insert(legacy(global, image));
        }
    }
    for kernel in &mut metadata.kernels {
        kernel.environment = match stated.remove(&*kernel.name) {
            None => Stated::Nothing,
            Some(Ok(environment)) => Stated::Valid(environment),
            Some(Err(cause)) => Stated::Invalid(cause.into()),
        };
    }
}

fn start_of<const N: usize>(global: &GlobalInfo, image: &[u8]) -> Result<[u8; N], String> {
    let mut bytes = [0; N];
    let read = global.read_initial(image, &mut bytes);
    read.ok_or("the image does not state the value of its environment")?;
    Ok(bytes)
}

fn current(global: &GlobalInfo, image: &[u8]) -> Result<KernelEnvironment, String> {
    let launch_param = match global.size {
        BYTES => LaunchParam::First,
        SHORT_BYTES => LaunchParam::Last,
        size => {
            return Err(format!(
                "its `{SUFFIX}` has {size} bytes, expected {BYTES} or {SHORT_BYTES}"
            ));
        }
    };
    let bytes: [u8; 28] = start_of(global, image)?;
    let field = |offset: usize| i32::from_le_bytes(bytes.as_chunks().0[offset / 4]);
    let positive = |offset: usize| u32::try_from(field(offset)).ok().filter(|it| *it > 0);
    // Clang marks a region that has no `teams` construct in this way.
    let has_no_teams = [field(12), field(16)] == [-1, -1];
    let mode = match bytes[2] {
        0 => ExecutionMode::Bare,
        1 => ExecutionMode::Generic,
        2 => ExecutionMode::Spmd,
        3 => ExecutionMode::GenericSpmd,
        6 => ExecutionMode::SpmdNoLoop,
        other => return Err(format!("its mode is {other}, expected 0, 1, 2, 3 or 6")),
    };
    Ok(KernelEnvironment {
        mode,
        min_threads: positive(4),
        max_threads: positive(8),
        max_teams: if has_no_teams { Some(1) } else { positive(16) },
        reduction_bytes: positive(20).unwrap_or(0),
        reduction_records: positive(24).filter(|_| global.size == BYTES),
        launch_param: Some(launch_param),
    })
}

fn legacy(global: &GlobalInfo, image: &[u8]) -> Result<KernelEnvironment, String> {
    if global.size != 1 {
        let size = global.size;
        return Err(format!(
            "its `{LEGACY_SUFFIX}` has {size} bytes, expected 1"
        ));
    }
    let mode = match start_of(global, image)? {
        [1] => ExecutionMode::Generic,
        // The oldest compilers wrote 0 for SPMD.
        [0 | 2] => ExecutionMode::Spmd,
        [3] => ExecutionMode::GenericSpmd,
        [other] => return Err(format!("its mode is {other}, expected 0 to 3")),
    };
    Ok(KernelEnvironment {
        mode,
        ..KernelEnvironment::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Format;

    /// The environment of kernel `k`, beside variables with these suffixes, sizes and first bytes.
    fn read(variables: &[(&str, u64, &str)]) -> Result<KernelEnvironment> {
        let mut text = String::from(".version 8.0\n.target sm_80\n.entry k() { ret; }\n");
        for (suffix, size, bytes) in variables {
            text += &format!(".weak .global .b8 k{suffix}[{size}] = {{{bytes}}};\n");
        }
        Metadata::read(Format::Ptx, text.as_bytes())?.kernels[0].environment()
    }

    fn mode(variables: &[(&str, u64, &str)]) -> &'static str {
        read(variables).unwrap().mode.name()
    }

    #[test]
    fn each_mode_has_its_name() {
        let modes = ["0,0,0", "1,1,1", "0,0,2", "0,0,3", "0,0,6"];
        assert_eq!(
            modes.map(|bytes| mode(&[(SUFFIX, 48, bytes)])),
            ["bare", "generic", "spmd", "generic-spmd", "spmd-no-loop"]
        );
        assert_eq!(
            ["0", "1", "2", "3"].map(|byte| mode(&[(LEGACY_SUFFIX, 1, byte)])),
            ["spmd", "generic", "spmd", "generic-spmd"]
        );
        assert_eq!(read(&[]).unwrap(), KernelEnvironment::default());
    }

    #[test]
    fn the_newer_record_counts_in_either_order() {
        let (new, old) = ((SUFFIX, 48, "0,0,2"), (LEGACY_SUFFIX, 1, "1"));
        assert_eq!([mode(&[new, old]), mode(&[old, new])], ["spmd"; 2]);
    }

    #[test]
    fn the_fields_follow_the_size() {
        let bytes = "0,0,2,0, 255,255,255,255, 0,1,0,0, 2,0,0,0, 7,0,0,0, 24,0,0,0, 0,4,0,0";
        let long = KernelEnvironment {
            mode: ExecutionMode::Spmd,
            min_threads: None,
            max_threads: Some(256),
            max_teams: Some(7),
            reduction_bytes: 24,
            reduction_records: Some(1024),
            launch_param: Some(LaunchParam::First),
        };
        let short = KernelEnvironment {
            reduction_records: None,
            launch_param: Some(LaunchParam::Last),
            ..long
        };
        assert_eq!(read(&[(SUFFIX, 48, bytes)]).unwrap(), long);
        assert_eq!(read(&[(SUFFIX, 40, bytes)]).unwrap(), short);
    }

    #[test]
    fn a_wrong_mode_or_size_names_the_kernel() {
        for (variable, cause) in [
            ((SUFFIX, 48, "0,0,5"), "its mode is 5"),
            ((SUFFIX, 24, "0,0,2"), "has 24 bytes"),
            ((LEGACY_SUFFIX, 1, "6"), "its mode is 6"),
            ((LEGACY_SUFFIX, 4, "1"), "has 4 bytes"),
        ] {
            let text = read(&[variable]).unwrap_err().to_string();
            assert!(
                text.contains("kernel `k`") && text.contains(cause),
                "{text}"
            );
        }
    }
}
