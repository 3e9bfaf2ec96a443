//! The changes that every output needs, one to a file. This one has their order.

mod compact;
mod inline;
mod promote;
mod replace;
mod rules;
mod simplify;
mod space_tests;
mod spaces;
mod subgroups;
mod unaligned;
mod unroll;

pub(crate) use simplify::simplify;

use crate::error::{Result, bail};
use crate::ir::{Function, Interface, Kernel, Module, Program, Variable};
use crate::{Options, Output, limits};
use inline::Inliner;

/// Promoting a variable that holds an address can free the variable at that address. Unoptimised code nests few.
const MOST_PROMOTIONS: usize = 6;

pub(crate) fn run(module: Module, options: &Options) -> Result<Program> {
    let Module {
        functions,
        kernels,
        variables,
    } = module;
    let mut inliner = Inliner::new(&functions);
    // A module that grows too much is refused before any work is spent on it.
    for (interface, index) in &kernels {
        inliner
            .measure(*index)
            .map_err(|error| error.in_kernel(&interface.name))?;
    }
    let finish = |(interface, index): (Interface, usize)| {
        let mut function = inliner.flatten(index);
        prepare(&mut function, &interface, &variables, &options.output)
            .map_err(|error| error.in_kernel(&interface.name))?;
        Ok(Kernel {
            interface,
            function,
        })
    };
    let kernels = kernels.into_iter().map(finish).collect::<Result<_>>()?;
    Ok(Program { kernels, variables })
}

fn prepare(
    function: &mut Function,
    interface: &Interface,
    variables: &[Variable],
    output: &Output,
) -> Result<()> {
    let size = subgroups::fix_size(function, interface, output.lanes())?;
    simplify(function);
    for _ in 0..MOST_PROMOTIONS {
        if !promote::promote(function)? {
            break;
        }
        simplify(function);
    }
    promote::copy_arguments(function);
    check_memory(function, variables)?;
    unaligned::split(function);
    spaces::infer(function);
    simplify(function);
    space_tests::expand(function, variables, output)?;
    if subgroups::lower(function, size, output.lanes()) {
        simplify(function);
    }
    // The compilers behind the other outputs unroll by themselves.
    if matches!(output, Output::Ptx { .. }) && unroll::unroll(function) {
        simplify(function);
    }
    debug_assert_eq!(
        crate::analysis::validate(function, &[]),
        Ok(()),
        "{function}"
    );
    Ok(())
}

fn check_memory(function: &Function, variables: &[Variable]) -> Result<()> {
    let add = |sum: u64, (size, align): (u64, u32)| {
        sum.next_multiple_of(align.into())
            .saturating_add(size)
            .min(1 << 62)
    };
    let private = function
        .slots
        .iter()
        .map(|it| (it.size, it.align))
        .fold(0, add);
    let shared = function
        .shared_variables()
        .into_iter()
        .map(|index| &variables[index as usize]);
    let shared = shared.map(|it| (it.size, it.align)).fold(0, add);
    for (kind, bytes, most) in [
        ("private", private, limits::PRIVATE_BYTES),
        ("shared", shared, limits::SHARED_BYTES),
    ] {
        if bytes > most {
            bail!(
                TooLarge,
                "its {kind} variables have {bytes} bytes, and the most is {most}; use a buffer instead"
            );
        }
    }
    Ok(())
}
