//! Whether one image fits one device, and how well.

mod intel;
mod nvidia;

use super::{Loader, Reason, translation};
use crate::code::spirv::SpirvNeeds;
use crate::image::Code;
use crate::target::Device;
use crate::target::amd::{self, Isa};
use crate::{Image, Target, Version};

/// From worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    /// Needs a compiler on this machine.
    Bitcode,
    /// Machine code that only the driver can judge.
    Unverified,
    /// The driver compiles it.
    Jit,
    Family,
    Exact,
}

/// The greater rank wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    tier: Tier,
    /// How closely it is made for the device, within its tier.
    closeness: u64,
    version: Option<Version>,
}

type Fit = Result<(Tier, u64), Reason>;

pub(super) fn judge(image: &Image, target: &Target, loader: Loader) -> Result<Rank, Reason> {
    if image.vendor() != target.vendor() || target.device == Device::Other {
        return Err(Reason::Vendor(image.vendor()));
    }
    let wrong_architecture = || Reason::Architecture(serves(image));
    let (tier, closeness) = match (&image.identity.code, &target.device) {
        (&Code::Cubin(arch), &Device::Nvidia { sm, .. }) => nvidia::cubin_fit(arch, sm)?,
        (&Code::Ptx(arch, _), &Device::Nvidia { sm, .. }) => nvidia::ptx_fit(arch, sm)?,
        // HIP compiles the SPIR-V of a bundle. Our runtime does not use HIP.
        (Code::Spirv(_), Device::Amd { .. })
            if loader == Loader::Driver && image.is_in_container() =>
        {
            (Tier::Jit, 0)
        }
        (
            Code::LtoIr
            | Code::Amdgpu {
                is_linked: false, ..
            },
            _,
        ) => return Err(Reason::NotLinked),
        (
            Code::Amdgpu { isa, version, .. },
            Device::Amd {
                isa: device,
                newest_code_object,
                takes_generic,
                ..
            },
        ) => {
            let fit = amd_fit(image, isa, device)?;
            if !(4..=*newest_code_object).contains(version) {
                return Err(Reason::CodeObjectVersion {
                    found: *version,
                    newest: *newest_code_object,
                });
            }
            if fit.0 == Tier::Family && !takes_generic {
                return Err(Reason::GenericTarget);
            }
            fit
        }
        (
            Code::Spirv(needs),
            &Device::Intel {
                fp64, newest_spirv, ..
            },
        ) => intel::spirv_fit(needs, fp64, newest_spirv)?,
        (
            &Code::Zebin(built_for),
            &Device::Intel {
                ip,
                takes_zebin: true,
                ..
            },
        ) => intel::zebin_fit(built_for, ip)?,
        (Code::Bitcode { architecture, .. }, Device::Cpu) if architecture != target.processor() => {
            return Err(wrong_architecture());
        }
        (Code::Bitcode { processor, .. }, _) => {
            let closeness = match processor.as_deref().or(image.target().split(':').next()) {
                Some(name) if name == target.processor() => 3,
                Some(name) if target.is_of_family(name) => 2,
                // Code for another processor may use what only that one has.
                _ => processor.is_none().into(),
            };
            (Tier::Bitcode, closeness)
        }
        (Code::Host, _) if image.target() == target.processor() => (Tier::Exact, 0),
        _ => return Err(wrong_architecture()),
    };
    Ok(Rank {
        tier,
        closeness,
        version: image.version(),
    })
}

/// Whether `image` is meant for the device, whatever its driver and its settings.
pub(crate) fn is_made_for(image: &Image, target: &Target) -> bool {
    let reason = judge(image, target, Loader::Driver).err();
    reason.is_none_or(|reason| !reason.is_for_others() && reason != Reason::NotLinked)
}

fn amd_fit(image: &Image, isa: &Isa, device: &Isa) -> Fit {
    let tier = if isa.processor == device.processor {
        Tier::Exact
    } else if amd::generic_family(&device.processor) == Some(&isa.processor) {
        Tier::Family
    } else {
        return Err(Reason::Architecture(serves(image)));
    };
    match (isa.xnack, isa.sramecc) {
        (Some(needs), _) if needs != device.xnack.unwrap_or(false) => Err(Reason::Xnack(needs)),
        (_, Some(needs)) if device.sramecc == Some(!needs) => Err(Reason::Sramecc(needs)),
        (xnack, sramecc) => {
            // Where the device's sramecc is open, code that runs either way is the safer choice.
            let sramecc_suits = sramecc.is_some() == device.sramecc.is_some();
            Ok((
                tier,
                2 * u64::from(xnack.is_some()) + u64::from(sramecc_suits),
            ))
        }
    }
}

/// The devices that can run `image`.
pub(crate) fn serves(image: &Image) -> String {
    match &image.identity.code {
        &Code::Cubin(arch) => nvidia::cubin_serves(arch),
        &Code::Ptx(arch, _) => nvidia::ptx_serves(arch),
        Code::LtoIr
        | Code::Amdgpu {
            is_linked: false, ..
        } => "no device until it is linked".into(),
        Code::Amdgpu { isa, .. } if isa.processor.ends_with("-generic") => {
            let members: Vec<&str> = amd::members(&isa.processor).collect();
            if members.is_empty() {
                format!("the members of {}", isa.processor)
            } else {
                members.join(", ")
            }
        }
        Code::Spirv(SpirvNeeds {
            is_for_amd: true, ..
        }) => "AMD GPUs under a HIP runtime that compiles it".into(),
        Code::Spirv(needs) if needs.is_portable() && translation::may_meet_compiler(image) => {
            let intel = intel::spirv_serves(needs);
            format!("{intel}, and other GPUs and CPUs through offload's compiler")
        }
        Code::Spirv(needs) => intel::spirv_serves(needs),
        Code::Zebin(built_for) => intel::zebin_serves(*built_for),
        Code::Bitcode { architecture, .. } => format!("{architecture} devices, once compiled"),
        Code::Amdgpu { .. } | Code::Host => format!("{} only", image.target()),
    }
}
