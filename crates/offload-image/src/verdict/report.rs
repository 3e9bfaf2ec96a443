//! A verdict in words.

use super::{Label, Reason, Verdict};
use crate::Format;
use crate::error::printable;
use crate::target::Device;
use std::collections::HashMap;
use std::fmt;

const MOST_LINES: usize = 40;
const MOST_REMARKS: usize = 5;

impl Verdict {
    /// The losers that explain the verdict. If some groups failed, the others are beside the point.
    fn relevant_losers(&self) -> impl Iterator<Item = &super::Loser> {
        let failed = &self.failed_groups;
        self.losers.iter().filter(|loser| {
            failed.is_empty()
                || self.chosen.is_empty()
                || failed.binary_search(&loser.group).is_ok()
        })
    }

    /// How to get a file that fits, with the compiler's flag. `None` if this one loads.
    pub fn remedy(&self) -> Option<String> {
        if self.loads() {
            return None;
        }
        let reasons: Vec<&Reason> = self.relevant_losers().map(|loser| &loser.reason).collect();
        let rebuild = self.rebuild_advice(&reasons)?;
        let remedy = match reasons.iter().any(|reason| reason.is_too_new()) {
            true => format!("update the driver, or {rebuild}"),
            false => rebuild,
        };
        Some(match self.spirv_advice(&reasons) {
            Some(advice) => format!("{remedy}; or {advice}"),
            None => remedy,
        })
    }

    /// How to get a file that fits this device and all others, unless an image has a fault to mend first.
    pub(crate) fn spirv_advice(&self, reasons: &[&Reason]) -> Option<String> {
        let advice = "add the target spirv64 (offload build), which offload runs on every device";
        let has_fault = reasons.iter().any(|reason| reason.is_fault());
        (self.lacks_spirv && !has_fault).then(|| advice.into())
    }

    /// How to build images that do not lose for these `reasons`.
    pub(crate) fn rebuild_advice(&self, reasons: &[&Reason]) -> Option<String> {
        for reason in reasons {
            match reason {
                Reason::Invalid(_) => return Some("correct the PTX".into()),
                Reason::Undefined(name) => {
                    return Some(format!(
                        "link it with the device code that defines `{name}`, or build both as one source file"
                    ));
                }
                _ => {}
            }
        }
        let name = &self.target;
        let rebuild = match &self.target.device {
            Device::Nvidia { .. } | Device::Amd { .. } if self.is_openmp => {
                format!("rebuild with --offload-arch={name}")
            }
            Device::Cpu if self.is_openmp => {
                format!("rebuild with -fopenmp-targets={name}-unknown-linux-gnu")
            }
            Device::Nvidia { sm, .. } => {
                format!(
                    "rebuild with --offload-arch={name} (clang) or -gencode arch=compute_{sm},code={name} (nvcc)"
                )
            }
            Device::Amd { .. } => format!("rebuild with --offload-arch={name} (clang, hipcc)"),
            Device::Intel { ip: None, .. } => "rebuild with --target=spirv64 (clang)".into(),
            Device::Intel { .. } => {
                format!("rebuild with --target=spirv64 (clang) or -device {name} (ocloc)")
            }
            Device::Cpu => format!("rebuild with --target={name}-linux-gnu -shared -fPIC (clang)"),
            Device::Other => return None,
        };
        let detail = reasons.iter().find_map(|reason| match reason {
            Reason::CodeObjectVersion { newest, .. } => {
                Some(format!(" and -mcode-object-version={newest}"))
            }
            Reason::PtxVersion { .. } | Reason::Needs(_) => Some(format!(
                ", with a toolkit no newer than {}",
                name.software()?
            )),
            Reason::SpirvVersion { newest, .. } => Some(format!(
                ", naming the version as in --target=spirv64v{newest}"
            )),
            Reason::Fp64 => Some(
                ", using float in place of double (-cl-single-precision-constant helps)".into(),
            ),
            Reason::NotLinked => Some(", and link the device code".into()),
            _ => None,
        });
        Some(rebuild + &detail.unwrap_or_default())
    }

    fn write_headline(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (target, failed) = (printable(self.target.to_string()), self.failed_groups.len());
        match self.groups {
            _ if self.fits() => write!(f, "the file fits {target}"),
            _ if self.loads() => write!(
                f,
                "the file loads on {target}: only nvcc's empty link stub has no image for it"
            ),
            0 if self.losers.is_empty() && self.remarks.is_empty() => {
                write!(f, "no image fits {target}: the file holds no device code")
            }
            0 if self.remarks.is_empty() => write!(
                f,
                "no image fits {target}: the file holds no code for {}",
                self.target.vendor()
            ),
            groups if groups == failed => write!(f, "no image fits {target}"),
            groups => write!(
                f,
                "no image fits {target} in {failed} of the file's {groups} groups"
            ),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_headline(f)?;
        let winners = self
            .winners
            .iter()
            .filter(|_| self.fits())
            .map(|label| (label, None));
        let losers = self
            .relevant_losers()
            .map(|loser| (&loser.label, Some(&loser.reason)));
        let mut counts: HashMap<(&Label, Option<&Reason>), usize> = HashMap::new();
        winners
            .chain(losers)
            .for_each(|line| *counts.entry(line).or_default() += 1);
        let mut lines: Vec<_> = counts.into_iter().collect();
        // Winners and near misses come first, so that they are never cut. Shorter names hold smaller numbers.
        lines.sort_by_cached_key(|&(((format, target), reason), _)| {
            let distance: u8 = match reason {
                None => 0,
                Some(Reason::Vendor(_)) => 3,
                Some(Reason::Architecture(_)) => 2,
                Some(_) => 1,
            };
            let number_length = target.split(':').next().unwrap_or_default().len();
            (
                distance,
                *format,
                number_length,
                target,
                reason.map(Reason::to_string),
            )
        });
        for (((format, target), reason), count) in lines.iter().take(MOST_LINES) {
            write!(
                f,
                "\n  {format}{}{target}",
                if target.is_empty() { "" } else { " " }
            )?;
            if *count > 1 {
                write!(f, " ({count} images)")?;
            }
            match reason {
                Some(reason) => write!(f, ": {reason}")?,
                None if *format == Format::Spirv && !self.translated.is_empty() => {
                    f.write_str(": chosen; offload's own compiler translates it at load")?;
                }
                None => f.write_str(": chosen")?,
            }
        }
        let left_out: usize = lines.iter().skip(MOST_LINES).map(|(_, count)| count).sum();
        if left_out > 0 {
            write!(f, "\n  and {left_out} more images")?;
        }
        for remark in self.remarks.iter().take(MOST_REMARKS) {
            write!(f, "\n  not read: {remark}")?;
        }
        match self.remedy() {
            Some(remedy) => write!(f, "\nto mend it, {remedy}"),
            None => Ok(()),
        }
    }
}
