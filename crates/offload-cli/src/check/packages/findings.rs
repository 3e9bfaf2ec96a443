//! What is kept of each file's assessments, and how they add up for one GPU.

use crate::check::options::Gpu;
use crate::check::words;
use crate::survey::{Exemption, File, Package, Survey, Tally, overall};
use offload_image::{Assessment, Contents, Loser, Outcome, Reason, Requirement};

/// An assessment without its list of images, which is large.
pub struct Brief {
    pub outcome: Outcome,
    /// What is wrong, or else what was excused.
    pub detail: String,
    pub missing_kernels: Vec<String>,
    pub needs: Option<Requirement>,
    pub caution: Option<String>,
    pub remedies: Vec<String>,
}

impl Brief {
    pub fn new(contents: &Contents, assessment: Assessment) -> Self {
        let images = contents.images();
        let is_missing = |loser: &&Loser| {
            (assessment
                .missing_groups
                .binary_search(&images[loser.image].group()))
            .is_ok()
        };
        let missing = || assessment.verdict.losers().iter().filter(is_missing);
        let is_near_miss = |loser: &&Loser| {
            !matches!(
                loser.reason,
                Reason::Vendor(_)
                    | Reason::Architecture(_)
                    | Reason::Suffix(_)
                    | Reason::NotTried
                    | Reason::NotLinked
            )
        };
        let detail = match (assessment.outcome, missing().find(is_near_miss)) {
            (Outcome::No, Some(loser)) => loser.reason.to_string(),
            (Outcome::No, None) => {
                format!(
                    "has only {}",
                    words::in_brief(missing().map(|loser| &images[loser.image]))
                )
            }
            (Outcome::Partly, near_miss) if assessment.missing_kernels.is_empty() => {
                let reason = near_miss.map(|loser| format!(": {}", loser.reason));
                format!(
                    "lacks a group without kernels{}",
                    reason.unwrap_or_default()
                )
            }
            (Outcome::Partly, _) => {
                format!(
                    "lacks {}",
                    words::kernels_in_brief(&assessment.missing_kernels, 2)
                )
            }
            (Outcome::None, _) if !images.is_empty() => {
                format!("has only {}", words::in_brief(images))
            }
            _ if !assessment.verdict.translated().is_empty() => {
                "offload's own compiler translates its SPIR-V".into()
            }
            _ if assessment.excused.is_empty() => String::new(),
            _ => format!("excused: {}", words::excused(&assessment)),
        };
        Self {
            outcome: assessment.outcome,
            detail,
            missing_kernels: assessment.missing_kernels,
            needs: assessment.needs,
            caution: assessment.caution,
            remedies: assessment.remedies,
        }
    }
}

/// Each file has one [`Brief`] for each GPU.
pub type Briefs = Vec<Brief>;

/// A survey on one GPU.
pub struct OnGpu<'s> {
    pub gpu: &'s Gpu,
    pub outcome: Outcome,
    /// Those with problems come first.
    pub packages: Vec<PackageOnGpu<'s>>,
}

pub struct PackageOnGpu<'s> {
    pub package: &'s Package<Briefs>,
    pub outcome: Outcome,
    /// Those with problems come first, and those that are exempt last.
    pub files: Vec<FileOnGpu<'s>>,
}

pub struct FileOnGpu<'s> {
    pub file: &'s File<Briefs>,
    pub outcome: Outcome,
    pub exemption: Option<Exemption>,
    pub brief: Option<&'s Brief>,
}

impl<'s> OnGpu<'s> {
    /// `index` is the GPU's place among each file's briefs.
    pub fn new(survey: &'s Survey<Briefs>, gpu: &'s Gpu, index: usize, is_strict: bool) -> Self {
        let of_package = |package: &'s Package<Briefs>| {
            let tally = Tally::new(package, gpu.target.vendor(), is_strict, |briefs| {
                briefs[index].outcome
            });
            let of_file = |(file, (outcome, exemption)): (&'s File<Briefs>, _)| FileOnGpu {
                file,
                outcome,
                exemption,
                brief: file.judged.as_ref().map(|briefs| &briefs[index]),
            };
            let mut files: Vec<FileOnGpu> =
                package.files.iter().zip(tally.files).map(of_file).collect();
            files.sort_by_key(|file| (file.exemption, file.outcome));
            PackageOnGpu {
                package,
                outcome: tally.outcome,
                files,
            }
        };
        let mut packages: Vec<PackageOnGpu> = survey.packages.iter().map(of_package).collect();
        packages.sort_by_key(|package| package.outcome);
        Self {
            gpu,
            outcome: overall(packages.iter().map(|package| package.outcome)),
            packages,
        }
    }

    /// The briefs of all files that count.
    pub fn briefs(&self) -> impl Iterator<Item = &'s Brief> {
        self.packages
            .iter()
            .flat_map(PackageOnGpu::counted)
            .filter_map(|file| file.brief)
    }

    /// The oldest driver or ROCm that does for all files.
    pub fn needs(&self) -> Option<&'s Requirement> {
        self.briefs().filter_map(|brief| brief.needs.as_ref()).max()
    }

    /// The remedies of all files, each once, with the least work first.
    pub fn remedies(&self) -> Vec<String> {
        // One update that does for all files replaces the lesser ones.
        let is_update = |remedy: &str| remedy.starts_with("update");
        let matters =
            |brief: &&Brief| (brief.outcome == Outcome::None) == (self.outcome == Outcome::None);
        let failed = self.briefs().filter(|brief| brief.outcome != Outcome::Fits);
        let highest =
            (failed.filter(|brief| brief.needs.is_some())).max_by_key(|brief| &brief.needs);
        let update = highest.and_then(|brief| brief.remedies.first());
        let others = self
            .briefs()
            .filter(matters)
            .flat_map(|brief| &brief.remedies);
        let mut remedies: Vec<&String> = update
            .into_iter()
            .chain(others.filter(|remedy| !is_update(remedy)))
            .collect();
        let verbs = ["update", "install", "set"];
        let rank = |remedy: &str| {
            verbs
                .iter()
                .take_while(|verb| !remedy.starts_with(*verb))
                .count()
        };
        remedies.sort_by_key(|remedy| (rank(remedy), *remedy));
        remedies.dedup();
        remedies.into_iter().cloned().collect()
    }
}

impl<'s> PackageOnGpu<'s> {
    pub fn counted(&self) -> impl Iterator<Item = &FileOnGpu<'s>> {
        self.files.iter().filter(|file| file.exemption.is_none())
    }
}

impl FileOnGpu<'_> {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::No | Outcome::Partly)
    }
}
