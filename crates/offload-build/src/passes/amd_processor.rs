//! Moves bitcode that was made for one AMD processor to another.
//!
//! Each function names its processor, and LLVM writes that one's instructions whatever it is asked
//! for. The code may also hold what the source chose for that processor, so only portable code is moved.

use super::{Refusal, assembly};
use crate::ir::Module;
use crate::ir::syntax::{readable, unquote, without_words, words};
use offload_image::Target;

const PROCESSOR: &str = "\"target-cpu\"=";
const FEATURES: &str = "\"target-features\"=";
const INTRINSIC: &str = "llvm.amdgcn.";

/// How the names of the intrinsics begin that mean the same on every processor.
const PORTABLE: &str = "workitem.id workgroup.id dispatch implicitarg.ptr kernarg.segment.ptr queue.ptr \
    groupstaticsize is.shared is.private s.barrier wave.barrier s.sleep sched endpgm \
    class cos div exp2 fmed3 fract frexp ldexp log rcp rsq sin sqrt trig.preop \
    mul.i24 mul.u24 sbfe ubfe perm";
/// The same for those that mean the same on processors whose waves have as many lanes.
const ACROSS_LANES: &str = "ballot mbcnt icmp fcmp readlane readfirstlane writelane wavefrontsize \
    ds.bpermute ds.permute ds.swizzle";

/// Makes `module` fit `target`. Returns whether its waves must keep 64 lanes there, or `None` if it fits as it is.
pub(crate) fn retarget(module: &mut Module, target: &Target) -> Result<Option<bool>, Refusal> {
    let device = target.processor();
    let groups = module.attributes.values();
    let mut others = groups.filter_map(|group| Made::of(group));
    let Some(made) = others.find(|made| made.processor != device) else {
        return Ok(None);
    };
    let has_same_waves = made.has_64_lanes == has_only_64_lanes(device);
    if let Some(particular) = (!target.is_of_family(&made.processor))
        .then(|| particular_code(module, has_same_waves))
        .flatten()
    {
        return Err(Refusal::new(format!(
            "the bitcode was made for {} and uses {particular}, which may differ on {device}; \
             rebuild it with --offload-arch={device} or -mcpu={device}",
            made.processor.escape_debug()
        )));
    }
    for group in module.attributes.values_mut() {
        *group = without_words(group, |word| {
            word.starts_with(PROCESSOR) || word.starts_with(FEATURES)
        });
    }
    // LLVM takes no empty group of attributes.
    for group in module.attributes.values_mut().filter(|it| it.is_empty()) {
        *group = format!("{PROCESSOR}\"{device}\"");
    }
    Ok(Some(made.has_64_lanes))
}

/// What a function was made for.
struct Made {
    processor: String,
    has_64_lanes: bool,
}

impl Made {
    fn of(group: &str) -> Option<Self> {
        let mut attributes = words(group).into_iter();
        let processor = unquote(attributes.find_map(|word| word.strip_prefix(PROCESSOR))?);
        Some(Self {
            has_64_lanes: has_only_64_lanes(&processor) || group.contains("+wavefrontsize64"),
            processor,
        })
    }
}

/// From gfx10 on, a wave has 32 lanes unless its kernel asks for 64.
fn has_only_64_lanes(processor: &str) -> bool {
    !processor.starts_with("gfx1")
}

/// Names something in `module` whose meaning can depend on the processor.
fn particular_code(module: &Module, has_same_waves: bool) -> Option<String> {
    let mut lines = module.functions.iter().flat_map(|function| &function.body);
    let is_assembly = |line: &String| assembly::text(line).is_some_and(|it| !it.trim().is_empty());
    if lines.any(is_assembly) || (module.preamble.iter()).any(|it| it.starts_with("module asm")) {
        return Some("inline assembly".into());
    }
    let is_in = |list: &str, name: &str| {
        let mut starts = list.split_whitespace();
        starts.any(|start| format!("{name}.").starts_with(&format!("{start}.")))
    };
    let is_particular =
        |name: &str| !(is_in(PORTABLE, name) || has_same_waves && is_in(ACROSS_LANES, name));
    let mut names = module.functions.iter().map(|function| &function.name);
    let name = names.find(|name| name.strip_prefix(INTRINSIC).is_some_and(is_particular))?;
    Some(format!("`{}`", readable(name)))
}
