//! What a library needs in order to run, and what to do if it does not.
//!
//! An update or a setting is advised only if the library was judged again with it, and fit.

use super::Outcome;
use super::groups::is_machine_code;
use super::judgement::Judgement;
use crate::target::{Device, amd, nvidia};
use crate::verdict::Loader;
use crate::{Format, Image, Reason, Requirement, Target, Vendor};

/// The oldest driver or ROCm under which the library fits, unless the target states one that will do.
pub(super) fn needs(judgement: &Judgement) -> Option<Requirement> {
    let target = judgement.verdict.target();
    match judgement.outcome {
        Outcome::Fits if target.software().is_none() => lowest_that_fits(judgement),
        Outcome::No | Outcome::Partly if reasons(judgement).any(Reason::is_too_new) => {
            let newest = judgement.on(&target.clone().with_software(None));
            (newest.outcome == Outcome::Fits).then(|| lowest_that_fits(&newest))?
        }
        _ => None,
    }
}

fn lowest_that_fits(fitting: &Judgement) -> Option<Requirement> {
    let target = fitting.verdict.target();
    let of_headers = |image: &Image| Requirement::of_headers(image, Loader::Driver);
    let highest = |is_wanted: fn(&Image) -> bool| {
        fitting
            .winners()
            .filter(|image| is_wanted(image))
            .filter_map(of_headers)
            .max()
    };
    // One toolkit builds a library, so its first cubin stands for the others.
    let cubin = fitting
        .winners()
        .find(|image| image.format() == Format::Cubin && image.is_readable());
    let of_machine_code = highest(is_machine_code).max(cubin.and_then(Requirement::of_toolkit));
    let of_gpu = Requirement::of_gpu(target);
    let (lower, all) = (of_machine_code.clone().max(of_gpu), highest(|_| true));
    if all <= lower {
        return lower;
    }
    // The PTX that wins may be that of groups which the library uses only on older GPUs.
    let is_enough = |lower: &Requirement| {
        let older = target.clone().with_software(Some(lower.version));
        of_machine_code.is_some() && fitting.on(&older).outcome == Outcome::Fits
    };
    lower.filter(is_enough).or(all)
}

/// Why the images of the missing groups lost.
fn reasons<'j>(judgement: &'j Judgement) -> impl Iterator<Item = &'j Reason> {
    let images = judgement.contents.images();
    (judgement.verdict.losers().iter())
        .filter(|loser| judgement.is_missing(images[loser.image].group))
        .map(|loser| &loser.reason)
}

pub(super) fn caution(judgement: &Judgement) -> Option<String> {
    let target = judgement.verdict.target();
    let is_tegra = matches!(target.device, Device::Nvidia { sm, .. } if nvidia::is_tegra(sm));
    let is_borrowed = |image: &Image| {
        image.format() == Format::Cubin && !image.target().starts_with(target.processor())
    };
    (is_tegra && judgement.outcome == Outcome::Fits && judgement.winners().any(is_borrowed)).then(
        || {
            format!(
                "{target} is a Jetson or other Tegra GPU, and NVIDIA does not promise that it runs \
             cubins for other GPUs; a build for {target} is safe"
            )
        },
    )
}

pub(super) fn remedies(judgement: &Judgement, needs: Option<&Requirement>) -> Vec<String> {
    let target = judgement.verdict.target();
    match judgement.outcome {
        Outcome::Fits | Outcome::Unknown => return Vec::new(),
        Outcome::None if !judgement.excused.is_empty() => return Vec::new(),
        Outcome::Partly if judgement.missing.is_empty() => {
            return vec!["link it with the device code that those kernels use".into()];
        }
        _ => {}
    }
    let reasons: Vec<&Reason> = reasons(judgement).collect();
    let is_at_fault = |reason: &&Reason| {
        matches!(
            reason,
            Reason::Invalid(_)
                | Reason::Undefined(_)
                | Reason::NotLinked
                | Reason::Shader
                | Reason::NotTranslated(_)
        )
    };
    let is_in_library = judgement
        .contents
        .images()
        .iter()
        .any(Image::is_in_host_file);
    let is_ours = (judgement.contents.images().iter()).any(|image| image.signatures.is_some());
    let has_other_builds = is_in_library || !reasons.iter().any(is_at_fault);
    [
        needs.map(|needs| format!("update to {needs}")),
        has_other_builds
            .then(|| other_build(target, needs.is_some()))
            .flatten(),
        setting(judgement, &reasons),
        judgement.verdict.rebuild_advice(&reasons),
        (judgement.verdict.spirv_advice(&reasons)).filter(|_| is_ours),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Which build of the same package to look for.
fn other_build(target: &Target, is_too_new: bool) -> Option<String> {
    let kind = match (&target.device, target.software().filter(|_| is_too_new)) {
        (Device::Cpu | Device::Other, _) => return None,
        (_, Some(version)) if target.vendor() == Vendor::Amd => format!("ROCm {version} or older"),
        (_, Some(version)) => format!("CUDA {version} or older"),
        (&Device::Nvidia { sm, .. }, None) => match (nvidia::last_cuda(sm), nvidia::first_cuda(sm))
        {
            (Some(last), _) => format!("{target}, which takes CUDA {last} or older"),
            (_, Some(first)) => format!("{target}, which takes CUDA {first} or later"),
            _ => target.to_string(),
        },
        _ => target.to_string(),
    };
    Some(format!("install a build of the package for {kind}"))
}

/// A variable of AMD's runtime under which the library fits as it is.
fn setting(judgement: &Judgement, reasons: &[&Reason]) -> Option<String> {
    let target = judgement.verdict.target();
    let Device::Amd { isa, .. } = &target.device else {
        return None;
    };
    let fits_as = |processor: &str, xnack: Option<bool>| {
        let mut changed = target.clone();
        if let Device::Amd { isa, .. } = &mut changed.device {
            *isa = amd::Isa::new(processor.into(), isa.sramecc, xnack);
        }
        judgement.on(&changed).outcome == Outcome::Fits
    };
    let xnack = !isa.xnack.unwrap_or(false);
    if reasons.contains(&&Reason::Xnack(xnack)) && fits_as(&isa.processor, Some(xnack)) {
        return Some(format!("set HSA_XNACK={}", u8::from(xnack)));
    }
    let mut relatives = amd::relatives(&isa.processor).iter();
    let (relative, version) = relatives.find(|(relative, _)| fits_as(relative, isa.xnack))?;
    Some(format!(
        "set HSA_OVERRIDE_GFX_VERSION={version} to run the code for {relative}, a close relative; \
         that usually works, but AMD does not support it"
    ))
}
