//! The profiles of `branch.c`, as `llvm-profdata` reads them.

use crate::{Case, Files, Needs, Subject, assert_refused, cases, has_tool, set_variable};
use offload::{Backend, ErrorKind, Grid, Program, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROFDATA: &str = "llvm-profdata-22";
/// A folder for copies of the profiles, to check on another machine if this one lacks the tool.
const KEEP: &str = "OFFLOAD_KEEP_PROFILES";

const BOTH_KINDS: Files = Files {
    amd: &["branch-ir.co", "branch-source.co"],
    nvidia: &[
        "branch-ir.ptx",
        "branch-source.ptx",
        "branch-ir.cubin",
        "branch-source.cubin",
    ],
};
const ONE_KIND: Files = Files {
    amd: &["branch-ir.co"],
    nvidia: &["branch-ir.ptx"],
};

pub const CASES: &[&[Case]] = &[
    &cases![BOTH_KINDS, Needs::Nothing; a_branch_shows_its_count],
    &cases![ONE_KIND, Needs::Nothing; unloads_add_up_and_replace_an_earlier_run, a_file_that_cannot_be_written_is_named],
    &cases![Files { amd: &["stated.co"], nvidia: &["stated.ptx"] }, Needs::Nothing; other_images_write_nothing],
];

/// Asks for the profile in `folder`, and returns the name that it will have.
fn direct_to(folder: &Path, subject: &Subject) -> PathBuf {
    set_variable("LLVM_PROFILE_FILE", folder.join("run-%p.profraw"));
    let triple = match subject.backend {
        Backend::Cuda => "nvptx64-nvidia-cuda",
        _ => "amdgcn-amd-amdhsa",
    };
    folder.join(format!("{triple}.run-{}.profraw", std::process::id()))
}

/// A fresh program whose branch has been taken `taken` times.
pub fn run_branch(subject: &Subject, taken: u32) -> Result<Program> {
    let (program, queue) = subject.load()?;
    let mut out = queue.zeros::<u32>(2)?;
    // SAFETY: it writes two numbers.
    unsafe {
        queue.launch(
            &program.kernel("branch")?,
            Grid::new(1, 1),
            (&mut out, 8 * taken),
        )
    }?;
    assert_eq!(queue.download(&out)?, [taken, 14 * taken]);
    Ok(program)
}

fn profdata(arguments: &[&str], file: &Path) -> String {
    let output = Command::new(PROFDATA)
        .args(arguments)
        .arg(file)
        .output()
        .unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Checks that `show` gives `count` to a block of `branch`, and lists the other function too.
fn assert_shows(subject: &Subject, file: &Path, count: u32) {
    if let Some(folder) = std::env::var_os(KEEP).map(PathBuf::from) {
        fs::copy(
            file,
            folder.join(format!("{}.{count}.profraw", subject.file)),
        )
        .unwrap();
    }
    if !has_tool(PROFDATA) {
        return eprintln!("NOT CHECKED: there is no {PROFDATA}; {KEEP}=FOLDER keeps the profile");
    }
    let shown = profdata(&["show", "--all-functions", "--counts"], file);
    let branch = shown.split_once("  branch:").expect(&shown).1;
    let counts = branch.split(['[', ']']).nth(1).expect(&shown);
    let has_count = counts.split(", ").any(|it| it == count.to_string());
    assert!(
        has_count && shown.contains("  never:"),
        "no {count} in {shown}"
    );
}

fn a_branch_shows_its_count(subject: &Subject) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let file = direct_to(&folder.path().join("not yet made"), subject);
    let program = run_branch(subject, 125)?;
    assert!(!file.exists());
    program.unload()?;
    assert_shows(subject, &file, 125);
    Ok(())
}

fn unloads_add_up_and_replace_an_earlier_run(subject: &Subject) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let mut file = direct_to(folder.path(), subject);
    fs::write(&file, "left by an earlier run").unwrap();
    run_branch(subject, 30)?.unload()?;
    run_branch(subject, 11)?.unload()?;
    if has_tool(PROFDATA) {
        let merged = folder.path().join("merged.profdata");
        profdata(&["merge", "-o", merged.to_str().unwrap()], &file);
        file = merged;
    }
    assert_shows(subject, &file, 41);
    Ok(())
}

fn a_file_that_cannot_be_written_is_named(subject: &Subject) -> Result<()> {
    let obstacle = tempfile::NamedTempFile::new().unwrap();
    let file = direct_to(obstacle.path(), subject);
    let words = [file.to_str().unwrap(), "LLVM_PROFILE_FILE"];
    assert_refused(run_branch(subject, 1)?.unload(), ErrorKind::Io, &words);
    run_branch(subject, 2).map(drop)
}

fn other_images_write_nothing(subject: &Subject) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    direct_to(folder.path(), subject);
    subject.load()?.0.unload()?;
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    Ok(())
}
