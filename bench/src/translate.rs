//! The time that the SPIR-V compiler takes, for given modules and for ever larger kernels.

use crate::measure::microseconds;
use anyhow::{Context, Result};
use offload::image::Format;
use offload_spirv::{Options as Translating, Output, translate};
use rspirv::binary::Assemble;
use rspirv::dr::Builder;
use rspirv::spirv::{
    AddressingModel, BuiltIn, Decoration, ExecutionModel, FunctionControl, MemoryModel,
    StorageClass,
};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// SPIR-V modules, or fat binaries that hold one.
    modules: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    println!(
        "| Module | KB | To PTX, ms | To LLVM IR, ms | To C, ms | Slowest, us a KB |\n|---|--:|--:|--:|--:|--:|"
    );
    for path in &options.modules {
        let file = std::fs::read(path)?;
        let contents = offload::image::read(&file)?;
        let mut images = contents.images().iter();
        let module = images.find(|image| image.format() == Format::Spirv);
        let module = module.with_context(|| format!("{} has no SPIR-V", path.display()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        row(&name, &module.bytes()?)?;
    }
    for steps in [30, 300, 3000, 15000] {
        row(
            &format!("One kernel of {steps} steps"),
            &long_kernel(steps)?,
        )?;
    }
    Ok(())
}

fn row(name: &str, module: &[u8]) -> Result<()> {
    let processor = "gfx942".into();
    let mut times: Vec<f64> = Vec::new();
    for options in [
        Output::Ptx { sm: 90 },
        Output::Llvm { processor },
        Output::C,
    ]
    .map(Translating::new)
    {
        let first = translate(module, &options)?;
        times.push(microseconds(1, |_| {
            assert!(translate(module, &options).is_ok_and(|it| it == first))
        }));
    }
    let (kilobytes, slowest) = (
        module.len() as f64 / 1e3,
        times.iter().copied().fold(0.0, f64::max),
    );
    let columns: String = times
        .iter()
        .map(|time| format!(" {:.2} |", time / 1e3))
        .collect();
    println!(
        "| {name} | {kilobytes:.0} |{columns} {:.0} |",
        slowest / kilobytes
    );
    Ok(())
}

/// A kernel that gives every pass work. Each step has a private variable, a loop that items leave at different
/// times, a call with a generic pointer, and a barrier.
fn long_kernel(steps: u32) -> Result<Vec<u8>> {
    let mut b = Builder::new();
    b.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);
    let (void, truth, int) = (b.type_void(), b.type_bool(), b.type_int(32, 0));
    let [global, generic, private, input] = [
        StorageClass::CrossWorkgroup,
        StorageClass::Generic,
        StorageClass::Function,
        StorageClass::Input,
    ]
    .map(|class| b.type_pointer(None, class, int));
    let [one, group, order] = [1, 2, 0x310].map(|bits| b.constant_bit32(int, bits));
    let item = b.variable(input, None, StorageClass::Input, None);
    b.decorate(
        item,
        Decoration::BuiltIn,
        [BuiltIn::LocalInvocationIndex.into()],
    );

    let signature = b.type_function(int, [generic, int]);
    let scale = b.begin_function(int, None, FunctionControl::NONE, signature)?;
    let (array, index) = (b.function_parameter(generic)?, b.function_parameter(int)?);
    b.begin_block(None)?;
    let at = b.ptr_access_chain(generic, None, array, index, [])?;
    let old = b.load(int, None, at, None, [])?;
    let new = b.i_mul(int, None, old, index)?;
    b.store(at, new, None, [])?;
    b.ret_value(old)?;
    b.end_function()?;

    let signature = b.type_function(void, [global]);
    let kernel = b.begin_function(void, None, FunctionControl::NONE, signature)?;
    let buffer = b.function_parameter(global)?;
    b.begin_block(None)?;
    let counters: Vec<u32> = (0..steps)
        .map(|_| b.variable(private, None, StorageClass::Function, None))
        .collect();
    let array = b.ptr_cast_to_generic(generic, None, buffer)?;
    let mut carried = b.load(int, None, item, None, [])?;
    for counter in counters {
        let (again, done) = (b.id(), b.id());
        b.store(counter, carried, None, [])?;
        b.branch(again)?;
        b.begin_block(Some(again))?;
        let count = b.load(int, None, counter, None, [])?;
        let found = b.function_call(int, None, scale, [array, count])?;
        carried = b.i_add(int, None, count, one)?;
        b.store(counter, carried, None, [])?;
        let goes_on = b.u_less_than(truth, None, carried, found)?;
        b.branch_conditional(goes_on, again, done, [])?;
        b.begin_block(Some(done))?;
        b.control_barrier(group, group, order)?;
    }
    b.ret()?;
    b.end_function()?;
    b.entry_point(ExecutionModel::Kernel, kernel, "long", [item]);
    Ok(bytemuck::cast_slice(&b.module().assemble()).to_vec())
}
