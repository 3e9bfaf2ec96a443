//! Images with a client of LLVM's RPC, for which there is no server.

use crate::{Case, Files, Needs, Subject, assert_refused, cases};
use offload::{ErrorKind, Grid, Result};

const KNOWN: Files = Files {
    amd: &["rpc-19.co", "rpc-22.co"],
    nvidia: &["rpc-19.ptx", "rpc-22.ptx", "rpc-19.cubin", "rpc-22.cubin"],
};
const UNKNOWN: Files = Files {
    amd: &["rpc-unknown.co"],
    nvidia: &["rpc-unknown.ptx", "rpc-unknown.cubin"],
};
const CALLED: &str = "A kernel called the host";

pub const CASES: &[&[Case]] = &[
    &cases![KNOWN, Needs::Faults;
        a_call_of_the_host_ends_in_an_error_that_says_so,
        a_call_without_data_is_noticed,
        another_fault_is_not_blamed_on_a_call,
    ],
    &cases![UNKNOWN, Needs::Faults; a_client_of_unknown_layout_faults],
    &cases![KNOWN, Needs::Nothing; an_unused_client_only_gives_a_warning],
];

fn an_unused_client_only_gives_a_warning(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    let warnings: Vec<&str> = program.warnings().collect();
    assert!(
        matches!(warnings[..], [only] if only.contains("no RPC server")),
        "{warnings:?}"
    );
    let mut out = queue.zeros::<u64>(1)?;
    // SAFETY: it writes one number.
    unsafe { queue.launch(&program.kernel("store")?, Grid::new(1, 1), (&mut out,)) }?;
    assert_eq!(queue.download(&out)?, [42]);
    Ok(())
}

/// Runs one thread of `kernel`, which takes one number.
fn run(subject: &Subject, kernel: &str, number: u64) -> Result<()> {
    let (program, queue) = subject.load().unwrap();
    // SAFETY: the kernel writes only what the runtime gave its client, or to null, which faults.
    unsafe { queue.launch(&program.kernel(kernel)?, Grid::new(1, 1), (number,)) }?;
    queue.synchronize()
}

fn a_call_of_the_host_ends_in_an_error_that_says_so(subject: &Subject) -> Result<()> {
    let words = [CALLED, "`call_host`", "-nogpulibc"];
    assert_refused(run(subject, "call_host", 7), ErrorKind::DeviceLost, &words);
    Ok(())
}

/// Such a call, as `abort` makes one, causes no fault.
fn a_call_without_data_is_noticed(subject: &Subject) -> Result<()> {
    let kind = ErrorKind::Unsupported;
    assert_refused(run(subject, "call_host", 0), kind, &[CALLED]);
    assert_refused(subject.device().synchronize(), kind, &[CALLED]);
    Ok(())
}

fn another_fault_is_not_blamed_on_a_call(subject: &Subject) -> Result<()> {
    let error = run(subject, "store_at", 0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DeviceLost);
    assert!(!error.to_string().contains("RPC"), "{error}");
    Ok(())
}

fn a_client_of_unknown_layout_faults(subject: &Subject) -> Result<()> {
    let words = ["also ends like this", "-nogpulibc"];
    assert_refused(run(subject, "call_host", 0), ErrorKind::DeviceLost, &words);
    Ok(())
}
