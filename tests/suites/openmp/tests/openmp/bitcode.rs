//! Bitcode, which a real clang compiles at load.

use crate::{
    Case, Files, Needs, Subject, assert_refused, cases, lifetime, loops, profiles, set_variable,
};
use offload::image::{Format, Packer};
use offload::{ErrorKind, Result};
use offload_conformance::fixture;

const PLAIN: Files = Files {
    amd: &["branch.amd.bc"],
    nvidia: &["branch.nvidia.bc"],
};
const WITH_CONSTRUCTORS: Files = Files {
    amd: &["lifetime.amd.bc", "lifetime.gfx90a.bc"],
    nvidia: &["lifetime.nvidia.bc"],
};

pub const CASES: &[&[Case]] = &[
    &cases![PLAIN, Needs::Clang; bitcode_runs, damaged_bitcode_gives_the_compilers_log],
    &cases![PLAIN, Needs::Nothing; without_clang_the_error_says_what_to_install],
    &cases![Files { amd: &["stated.co"], nvidia: &["stated.ptx"] }, Needs::Nothing; native_code_ranks_above_bitcode],
    &cases![WITH_CONSTRUCTORS, Needs::ClangAndFullDevice; lifetime::constructors_and_destructors_run_in_order],
    // LLVM 22 cannot compile the AMD kernels in OpenMP bitcode of LLVM 19.
    &cases![Files { amd: &[], nvidia: &["loops-jit"] }, Needs::ClangAndFullDevice;
        loops::a_combined_loop_runs,
        loops::generic_kernels_run,
        loops::teams_reduce,
    ],
];

fn bitcode_runs(subject: &Subject) -> Result<()> {
    let program = profiles::run_branch(subject, 9)?;
    let formats = Vec::from_iter(program.images().map(|image| image.format));
    assert_eq!(formats, [Some(Format::Bitcode)]);
    Ok(())
}

fn damaged_bitcode_gives_the_compilers_log(subject: &Subject) -> Result<()> {
    let mut bytes = subject.bytes();
    let middle = bytes.len() / 2;
    bytes[middle..][..200].fill(0xff);
    // SAFETY: it does not load.
    let loaded = unsafe { subject.device().load(&bytes) };
    assert_refused(loaded, ErrorKind::BuildFailed, &["bitcode", "error"]);
    bitcode_runs(subject)
}

fn without_clang_the_error_says_what_to_install(subject: &Subject) -> Result<()> {
    set_variable("OFFLOAD_CLANG", "/no/such/clang");
    assert_eq!(subject.device().check(&subject.bytes())?.len(), 1);
    assert_refused(
        subject.load(),
        ErrorKind::Unsupported,
        &["bitcode", "install clang"],
    );
    Ok(())
}

fn native_code_ranks_above_bitcode(subject: &Subject) -> Result<()> {
    set_variable("OFFLOAD_CLANG", "/no/such/clang");
    let mut packer = Packer::new();
    for name in ["branch.amd.bc", "branch.nvidia.bc", &subject.file] {
        packer.add(&fixture(&format!("openmp/{name}"))).unwrap();
    }
    // SAFETY: the fixtures are sound.
    let program = unsafe { subject.device().load(&packer.finish()) }?;
    assert!(program.kernel_names().any(|name| name == "spmd"));
    Ok(())
}
