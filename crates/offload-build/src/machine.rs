//! What clang must be told for each family of devices.

use crate::{Error, ErrorKind};
use offload_image::{Target, Vendor};
use std::fmt;

/// A work-item's stack ends in one guard page. With stack clash protection a large frame touches each
/// of its pages in turn, so it faults there instead of writing to the next item's stack.
const CPU_FLAGS: &str = "-fPIC -shared -fstack-clash-protection";

/// With a version's digits behind it, this asks for that version of PTX.
pub(crate) const PTX_FLAG: &str = "--cuda-feature=+ptx";

/// One thing to compile for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Machine {
    /// An `sm_` name.
    Nvidia(String),
    /// A target ID, in which an omitted feature means either.
    Amd(String),
    Spirv,
    /// An architecture.
    Cpu(String),
}

impl Machine {
    /// The machine that a person means by `name`.
    pub(crate) fn parse(name: &str) -> Result<Self, Error> {
        let name = name.trim().to_ascii_lowercase();
        let target: Target = name.parse().map_err(|cause: offload_image::Error| {
            Error::new(ErrorKind::BadTarget, cause.to_string())
        })?;
        // A `Target` describes a device, so it drops the suffix of `sm_90a` and sets every AMD feature
        // on or off. An image needs both as they were written, so they are taken from `name`.
        match (Self::of(&target)?, name.split_once(':')) {
            (Self::Amd(processor), Some((id, features))) if id.ends_with(&processor) => {
                Ok(Self::Amd(format!("{processor}:{features}")))
            }
            (Self::Nvidia(sm), _) => Ok(Self::Nvidia(format!("{sm}{}", suffix(&name, &sm)))),
            (machine, _) => Ok(machine),
        }
    }

    pub(crate) fn of(target: &Target) -> Result<Self, Error> {
        match target.vendor() {
            Vendor::Nvidia => Ok(Self::Nvidia(target.to_string())),
            Vendor::Amd => Ok(Self::Amd(target.processor().into())),
            Vendor::Intel => Ok(Self::Spirv),
            Vendor::Cpu => Ok(Self::Cpu(target.processor().into())),
            _ => Err(Error::new(
                ErrorKind::BadTarget,
                format!(
                    "clang cannot compile for {target}; use a name such as sm_80, gfx942, spirv64 or host"
                ),
            )),
        }
    }

    /// The flags that compile C or IR for this machine.
    pub(crate) fn flags(&self) -> Vec<String> {
        let flags = match self {
            // Clang asks for PTX 4.2 by default. With that turned off, it writes the oldest version
            // that the SM allows, which the most drivers can load.
            Self::Nvidia(sm) => {
                format!("--target=nvptx64-nvidia-cuda -march={sm} --cuda-feature=-ptx42 -nogpulib")
            }
            Self::Amd(id) => format!(
                "--target=amdgcn-amd-amdhsa -mcpu={id} {} -nogpulib -nostdlib -Wl,--no-undefined",
                Self::code_object_flag(id)
            ),
            // Loop strength reduction makes integers of a few bits, which the back end widens without
            // a mask. The driver vectorises by itself, and refuses most of what clang's vectorisers make.
            // The step that combines vectors makes some of one element, which SPIR-V lacks.
            // The step that `-disable-cgp` leaves out would undo `passes::spirv::overflow`.
            // The back end looks up a `printf`'s format in the wrong function, and may then demand the last extension.
            // Jump threading, which clang leaves out for GPUs, would put barriers behind divergent branches.
            Self::Spirv => {
                "--target=spirv64-unknown-unknown -mllvm -disable-lsr -mllvm -disable-cgp \
                -mllvm -replexitval=never -fno-vectorize -fno-slp-vectorize \
                -mllvm -disable-vector-combine -mllvm -opt-disable=jump-threading -mllvm \
                --spirv-ext=+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,\
                +SPV_EXT_relaxed_printf_string_address_space"
                    .into()
            }
            Self::Cpu(_) if self.is_host() => {
                format!("{CPU_FLAGS} -Wl,--no-undefined,--no-as-needed -lm")
            }
            // This machine has no C library for another architecture, so calls into it are left for
            // the loader to resolve.
            Self::Cpu(arch) => {
                // By default, atomics on AArch64 may call functions that only a static library has.
                let atomics = match &**arch {
                    "aarch64" => " -mno-outline-atomics",
                    _ => "",
                };
                format!("--target={arch}-linux-gnu {CPU_FLAGS}{atomics} -nostdlib -fuse-ld=lld")
            }
        };
        flags.split(' ').map(String::from).collect()
    }

    /// The flag that stops clang at a loadable image, where that is not a linked one.
    pub(crate) fn output_flag(&self) -> Option<&'static str> {
        match self {
            Self::Nvidia(_) => Some("-S"),
            Self::Spirv => Some("-c"),
            Self::Amd(_) | Self::Cpu(_) => None,
        }
    }

    /// Version 5 loads on more releases of ROCm, but only version 6 has generic targets.
    pub(crate) fn code_object_flag(id: &str) -> &'static str {
        match id.contains("generic") {
            true => "-mcode-object-version=6",
            false => "-mcode-object-version=5",
        }
    }

    /// Whether this is the CPU that compiles, whose C library is at hand.
    pub(crate) fn is_host(&self) -> bool {
        matches!(self, Self::Cpu(arch) if arch == Target::host().processor())
    }

    /// The type in IR of a pointer that can point into any memory.
    pub(crate) fn generic_pointer(&self) -> &'static str {
        match self {
            Self::Spirv => "ptr addrspace(4)",
            _ => "ptr",
        }
    }

    /// The further flag for code that may use instructions that the oldest PTX
    /// lacks, such as those for warps. It asks for PTX 8.0, which every CUDA 12 driver loads. Later SMs get newer PTX anyway.
    pub(crate) fn recent_ptx_flag(&self) -> Option<&'static str> {
        (self.sm()? <= 90).then_some("--cuda-feature=+ptx80")
    }

    /// The compute capability of an NVIDIA GPU, such as 90.
    pub(crate) fn sm(&self) -> Option<u32> {
        let Self::Nvidia(name) = self else {
            return None;
        };
        name.trim_matches(|c: char| !c.is_ascii_digit())
            .parse()
            .ok()
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nvidia(name) | Self::Amd(name) | Self::Cpu(name) => f.write_str(name),
            Self::Spirv => f.write_str("spirv64"),
        }
    }
}

/// The flag that keeps PTX within what the driver of `target` loads, if that is older than CUDA 12.
#[doc(hidden)]
pub fn old_driver_flag(target: &Target) -> Option<String> {
    let newest = target.newest_ptx().filter(|newest| newest.major < 8)?;
    Some(format!(
        "{PTX_FLAG}{}{}",
        newest.major,
        newest.minor.unwrap_or(0)
    ))
}

/// The `a` or `f` in a name such as `sm_90a` or `9.0a+ptx`. It follows the number of `sm`, so a
/// product such as the RTX 6000 Ada has none.
fn suffix(name: &str, sm: &str) -> &'static str {
    let (name, number) = (name.replace('.', ""), sm.trim_start_matches("sm_"));
    let is_written = |suffix: &&str| {
        let ends = ["", "+ptx", "-real", "-virtual"];
        ends.iter()
            .any(|end| name.ends_with(&format!("{number}{suffix}{end}")))
    };
    ["a", "f"].into_iter().find(is_written).unwrap_or("")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_compilers_name_has_a_suffix_or_features() {
        let lspci = "03:00.0 Display controller: Advanced Micro Devices, Inc. [AMD/ATI] Navi 31";
        for (name, processor) in [
            ("SM_90A", "sm_90a"),
            ("9.0a+PTX", "sm_90a"),
            ("100f-real", "sm_100f"),
            ("RTX 6000 Ada", "sm_89"),
            ("RTX 3050 A", "sm_89"),
            ("amdgcn-amd-amdhsa--gfx90a:xnack+", "gfx90a:xnack+"),
            (lspci, "gfx1100"),
        ] {
            let (Machine::Nvidia(found) | Machine::Amd(found)) = Machine::parse(name).unwrap()
            else {
                panic!("{name} is no NVIDIA or AMD GPU");
            };
            assert_eq!(found, processor);
        }
    }
}
