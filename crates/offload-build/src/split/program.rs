//! Makes a copy of the CPU's module in which kernels ask SPIR-V for their ids, and wait at its barriers.
//!
//! Its pointers still have one address space. `retarget` changes that once all calls are inlined.

use super::variables::Variables;
use crate::ir::syntax::{inside, prefixed, split, without_words, words};
use crate::ir::{Global, Graph, Module};
use crate::machine::Machine;
use crate::passes::inlining;
use crate::passes::kernels::{DESCRIPTOR_PREFIX, Kernel};
use crate::passes::linkage::{self, CURRENT_ITEM};

pub(super) const HELPERS: &str = include_str!("helpers.ll");
/// Functions that the helpers declare.
pub(super) const DYNAMIC_SHARED: &str = "offload.dynamic_shared";
pub(super) const POLLS: &str = "offload.polls";
pub(super) const IS_COOPERATIVE: &str = "offload.is_cooperative";

/// The header gives this name, and the kernel's, to the entry that runs on every processor.
const BASELINE_PREFIX: &str = "offload_base_";
/// A function of SPIR-V has at most 255 parameters, and the last is for the launch's shared memory.
const MOST_WORDS: u64 = 254;

/// The numbers in a kernel's descriptor, which `include/offload/cpu.h` explains.
pub(super) struct Descriptor(Vec<u64>);

impl Descriptor {
    fn of(global: &Global) -> Self {
        let items = split(inside(words(&global.contents).last().unwrap_or(&"")), ',');
        Self(
            items
                .iter()
                .filter_map(|it| it.strip_prefix("i32 ")?.parse().ok())
                .collect(),
        )
    }

    /// Each parameter's offset, size and kind.
    fn params(&self) -> &[[u64; 3]] {
        self.0.get(3..).unwrap_or_default().as_chunks().0
    }

    /// Says in `global` that the kernel needs no fibers.
    pub fn clear_flags(global: &mut Global) {
        let mut numbers = Self::of(global).0;
        numbers[1] = 0;
        let items: Vec<String> = numbers.iter().map(|it| format!("i32 {it}")).collect();
        global.contents = format!("[{} x i32] [{}]", items.len(), items.join(", "));
    }
}

/// The IR of the SPIR-V kernel `name`, which runs one item of `kernel`.
///
/// It has a parameter for each 8 bytes of the block of arguments, so it needs to know no types.
pub(super) fn entry(
    module: &Module,
    kernel: &Kernel,
    name: String,
) -> Result<(String, String), String> {
    let function = module.function(&kernel.symbol);
    let baseline = function.and_then(|it| it.uses().find(|used| used.contains(BASELINE_PREFIX)));
    let descriptor = module.global(&prefixed(DESCRIPTOR_PREFIX, &kernel.symbol));
    let (Some(baseline), Some(descriptor)) = (baseline, descriptor.map(Descriptor::of)) else {
        return Err("its entry is not the header's".into());
    };
    let ends = descriptor
        .params()
        .iter()
        .map(|[offset, size, _]| offset + size);
    let count = ends.max().unwrap_or(0).div_ceil(8);
    if count > MOST_WORDS {
        return Err(format!(
            "its arguments have more than {} bytes",
            8 * MOST_WORDS
        ));
    }
    let (mut params, mut stores) = (Vec::new(), String::new());
    for word in 0..count {
        let is_pointer = descriptor.params().contains(&[8 * word, 8, 1]);
        let param = format!("{} %word{word}", if is_pointer { "ptr" } else { "i64" });
        stores += &format!("  %at{word} = getelementptr i64, ptr %block, i64 {word}\n");
        stores += &format!("  store {param}, ptr %at{word}\n");
        params.push(param);
    }
    let text = format!(
        "define spir_kernel void @{name}({}) {{
entry:
  %block = alloca [{} x i64], align 64
{stores}  call void @offload.run(ptr @{baseline}, ptr %block)
  ret void
}}\n",
        params.join(", "),
        count.next_multiple_of(8),
    );
    Ok((name, text))
}

/// `entries` has the name and the IR of each kernel.
pub(super) fn of(module: &Module, entries: &[(String, String)], variables: &Variables) -> Module {
    let mut program = module.clone();
    program.preamble.retain(|line| line.starts_with('%'));
    // Only the kernels' own code is kept, and the helpers take the place of the header's declarations.
    program
        .functions
        .iter_mut()
        .filter(|it| it.is_defined())
        .for_each(|it| it.set_linkage("internal"));
    program.add(HELPERS);
    entries.iter().for_each(|(_, text)| program.add(text));
    linkage::name_directly(&mut program, |_| true);
    give_each_function_its_item(&mut program);
    variables.declare(&mut program);
    let used = Graph::of(&program).reached_from(entries.iter().map(|(name, _)| &**name));
    program
        .functions
        .retain(|function| used.contains(&function.name));
    program.globals.retain(|global| used.contains(&global.name));
    program.forget_in_metadata(|symbol| !used.contains(symbol));

    let for_cpu = [
        "\"target-",
        "\"tune-cpu\"",
        "\"probe-stack\"",
        "noinline",
        "optnone",
    ];
    for group in program.attributes.values_mut() {
        *group = without_words(group, |word| for_cpu.iter().any(|it| word.starts_with(it)));
    }
    // Without this, the optimiser may copy a barrier into divergent branches.
    for function in program.functions.iter_mut().filter(|it| it.is_defined()) {
        function.add_attribute("convergent");
    }
    inlining::force(&mut program, &Machine::Spirv);
    program
}

/// Replaces the thread's variable for the running item. All in it follows from the ids, so each function
/// can have a copy of its own, which the optimiser then removes.
fn give_each_function_its_item(program: &mut Module) {
    const ITEM: &str = "%offload.running";
    for function in &mut program.functions {
        if function.first_use(CURRENT_ITEM).is_some() {
            let uses =
                function.replace_symbols(ITEM, |it| (it == CURRENT_ITEM).then(|| ITEM.into()));
            let start = [
                format!("  {ITEM} = alloca %offload.item"),
                format!("  {ITEM}.fiber = alloca %offload.fiber"),
                format!("  call void @offload.fill(ptr {ITEM}, ptr {ITEM}.fiber)"),
            ];
            function.prepend(start.into_iter().chain(uses));
        }
    }
}
