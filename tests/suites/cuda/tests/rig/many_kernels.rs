//! A module with thousands of kernels whose names are long and alike, as C++ templates make them.

use crate::stand_in::calls_in;
use anyhow::Result;
use offload::{Device, ErrorKind};
use offload_suite_cuda::{Case, assert_error, case};

pub fn cases() -> Vec<Case> {
    vec![case!(
        a_misspelt_name_among_thousands_suggests_the_right_one
    )]
}

const KERNELS: usize = 5000;

fn name(index: usize) -> String {
    format!(
        "_ZN7cutlass6KernelINS_4gemm6kernel4GemmINS1_11threadblock12MmaPipelined\
         INS1_9GemmShapeILi128ELi128ELi32EEELi{index:05}EEEEEEvNT_6ParamsE"
    )
}

fn a_misspelt_name_among_thousands_suggests_the_right_one() -> Result<()> {
    let mut ptx = String::from(".version 6.0\n.target sm_60\n.address_size 64\n");
    ptx.extend(
        (0..KERNELS).map(|index| format!(".visible .entry {}()\n{{\nret;\n}}\n", name(index))),
    );
    // SAFETY: it has no constructors.
    let program = unsafe { Device::select("cuda")?.load(ptx.as_bytes()) }?;
    // The slips lie at the start, in the middle and at the end of a name.
    let slips = [
        (17, "cutlass", "cutlas"),
        (2345, "Pipelined", "Pipleined"),
        (4999, "Params", "Paramz"),
    ];
    for (index, right, wrong) in slips {
        let [lookups] = calls_in(["cuModuleGetFunction"], || {
            let error = program
                .kernel(&name(index).replace(right, wrong))
                .unwrap_err();
            assert_error(&error, ErrorKind::NotFound, &[&name(index)]);
            Ok(())
        })?;
        assert!(lookups <= 1, "the driver was asked for {lookups} kernels");
        assert_eq!(program.kernel(&name(index))?.name(), name(index));
    }
    Ok(())
}
