//! The library as a file: its names, what it exports, and what it needs.

use crate::library_folder;
use libtest_mimic::{Failed, Trial};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

const SONAME: &str = "libomptarget.so.22.1";
const DEBIAN_LIBRARIES: [&str; 2] = [
    "/usr/lib/llvm-19/lib/libomptarget.so.19.1",
    "/usr/lib/llvm-22/lib/libomptarget.so.22.1",
];
/// LLVM 23 adds the first two. libomp looks for the others, which LLVM's library lacks.
const FURTHER_FUNCTIONS: [&str; 6] = [
    "__tgt_register_rpc_callback@@VERS1.0",
    "omp_get_gprivate_limit@@VERS1.0",
    "__tgt_get_num_devices@@VERS1.0",
    "omp_get_interop_rc_desc@@VERS1.0",
    "omp_get_interop_rec_desc@@VERS1.0",
    "omp_get_num_interop_properties@@VERS1.0",
];
const MOST_BYTES: u64 = 5_000_000;

fn output(program: &str, flags: &[&str], file: &Path) -> Result<String, Failed> {
    let output = Command::new(program).args(flags).arg(file).output()?;
    assert!(output.status.success(), "{output:?}");
    Ok(String::from_utf8(output.stdout)?)
}

/// The C functions of `library`, with their versions.
fn exports(library: &Path) -> Result<BTreeSet<String>, Failed> {
    let symbols = output("nm", &["-D", "--defined-only"], library)?;
    let functions = symbols.lines().filter_map(|line| line.split_once(" T "));
    let names = functions.map(|(_, name)| name.to_owned());
    Ok(names.filter(|name| !name.starts_with("_Z")).collect())
}

fn it_exports_the_functions_of_llvm_19_to_23_and_no_others() -> Result<(), Failed> {
    let mut expected = BTreeSet::from(FURTHER_FUNCTIONS.map(String::from));
    for library in DEBIAN_LIBRARIES.map(Path::new) {
        expected.extend(exports(library)?);
    }
    let ours = exports(&library_folder().join(SONAME))?;
    let (missing, extra) = (&expected - &ours, &ours - &expected);
    assert!(missing.is_empty(), "it lacks {missing:?}");
    assert!(extra.is_empty(), "it also exports {extra:?}");
    Ok(())
}

fn one_small_file_has_every_name_and_needs_nothing_of_llvm() -> Result<(), Failed> {
    let library = library_folder().join(SONAME);
    for version in 19..=23 {
        let name = library_folder().join(format!("libomptarget.so.{version}.1"));
        assert_eq!(name.canonicalize()?, library);
    }
    let dynamic = output("readelf", &["-d"], &library)?;
    assert!(dynamic.contains(&format!("[{SONAME}]")), "{dynamic}");
    assert!(!dynamic.contains("LLVM"), "{dynamic}");
    let bytes = library.metadata()?.len();
    assert!(bytes < MOST_BYTES, "it has {bytes} bytes");
    Ok(())
}

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::test(
            "package::it_exports_the_functions_of_llvm_19_to_23_and_no_others",
            it_exports_the_functions_of_llvm_19_to_23_and_no_others,
        ),
        Trial::test(
            "package::one_small_file_has_every_name_and_needs_nothing_of_llvm",
            one_small_file_has_every_name_and_needs_nothing_of_llvm,
        ),
    ]
}
