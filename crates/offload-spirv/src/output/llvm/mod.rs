//! LLVM IR for AMD GPUs, as text that LLVM 17 and later read. It needs no device library.
//!
//! The text does not name the processor, so that the compiler's caller can choose its features. No
//! instruction has a flag that makes poison, and operands are kept in the range for which LLVM defines a result.

mod atomics;
mod group;
mod kernel;
mod memory;
mod numbers;
#[cfg(test)]
mod tests;
mod variables;
mod writer;

use super::Symbols;
use crate::Output;
use crate::error::Result;
use crate::ir::Program;
use std::collections::BTreeSet;
use writer::Writer;

/// Later versions of LLVM add to this layout when they read it.
const HEADER: &str = "target datalayout = \"e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32\
    -i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048\
    -n32:64-S32-A5-G1\"\ntarget triple = \"amdgcn-amd-amdhsa\"\n\n";

pub(super) fn write(program: Program, symbols: &Symbols, processor: &str) -> Result<String> {
    let output = Output::Llvm {
        processor: processor.into(),
    };
    let mut text = HEADER.to_owned();
    for (variable, symbol) in program.variables.iter().zip(&symbols.variables) {
        text += &variables::definition(variable, symbol, symbols);
    }

    let mut needed = BTreeSet::new();
    for (kernel, symbol) in program.kernels.iter().zip(&symbols.kernels) {
        let mut writer = Writer::new(
            kernel,
            symbols,
            output.lanes(),
            atomics::has_all_atomics(processor),
        );
        writer.kernel(symbol);
        text += &writer.text;
        needed.extend(writer.needed);
    }
    text.extend(needed.iter().flat_map(|definition| ["\n", definition]));

    // Version 5 loads on more releases of ROCm, but only version 6 has generic processors.
    let version = if processor.ends_with("generic") { 6 } else { 5 };
    // This is the flag's older name, which later versions of LLVM still read.
    text += &format!(
        "\n\n!llvm.module.flags = !{{!0}}\n\
         !0 = !{{i32 1, !\"amdgpu_code_object_version\", i32 {version}00}}\n"
    );
    Ok(text)
}
