//! Runs each case in a process of its own, since a driver's faults, counts and symbols are a process's.

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Trial};
use std::path::Path;
use std::process::{Command, ExitCode};

const CASE_VARIABLE: &str = "OFFLOAD_CUDA_CASE";
const PATIENCE_SECONDS: u32 = 60;

/// One test.
#[derive(Clone, Copy)]
pub struct Case {
    name: &'static str,
    body: fn() -> Result<()>,
    prepare: fn(&mut Command, &Path) -> Result<()>,
}

/// Makes a [`Case`] of a function, and optionally of what [prepares](Case::prepared_by) its process.
#[macro_export]
macro_rules! case {
    ($body:ident $(, $prepare:expr)?) => {
        $crate::Case::new(stringify!($body), $body)$(.prepared_by($prepare))?
    };
}

impl Case {
    /// A case that runs `body`.
    pub fn new(name: &'static str, body: fn() -> Result<()>) -> Self {
        Self {
            name,
            body,
            prepare: |_, _| Ok(()),
        }
    }

    /// Lets `prepare` change the case's process before it starts. It also gets an empty folder.
    pub fn prepared_by(self, prepare: fn(&mut Command, &Path) -> Result<()>) -> Self {
        Self { prepare, ..self }
    }

    fn run_in_child(&self) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let mut child = Command::new(std::env::current_exe()?);
        (self.prepare)(child.env(CASE_VARIABLE, self.name), folder.path())?;
        let output = child.output()?;
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let has_passed = output.status.success()
            && !printed.contains("CUDA MISUSE")
            && !printed.contains("panicked");
        ensure!(has_passed, "it ended with {}:\n{printed}", output.status);
        Ok(())
    }
}

/// The `main` of a test program. `obstacle` says why the cases cannot run here.
pub fn run(
    cases: Vec<Case>,
    obstacle: impl FnOnce() -> Result<Option<String>>,
) -> Result<ExitCode> {
    if let Ok(name) = std::env::var(CASE_VARIABLE) {
        // SAFETY: it only arms a timer, whose signal ends a case that hangs.
        unsafe { libc::alarm(PATIENCE_SECONDS) };
        let case = cases.iter().find(|case| case.name == name);
        return (case.expect("a known case").body)().map(|()| ExitCode::SUCCESS);
    }
    let obstacle = obstacle()?.inspect(|obstacle| eprintln!("skipped: {obstacle}"));
    let trial = |case: Case| {
        Trial::test(case.name, move || Ok(case.run_in_child()?))
            .with_ignored_flag(obstacle.is_some())
    };
    let mut arguments = Arguments::from_args();
    // One case takes all of a GPU's memory.
    arguments.test_threads = Some(1);
    Ok(libtest_mimic::run(&arguments, cases.into_iter().map(trial).collect()).exit_code())
}

/// Skips for `reason`, unless `OFFLOAD_TEST_REQUIRE` names `cuda`.
pub fn unless_required(reason: String) -> Result<Option<String>> {
    let required = std::env::var("OFFLOAD_TEST_REQUIRE").unwrap_or_default();
    ensure!(
        !required.to_lowercase().contains("cuda"),
        "OFFLOAD_TEST_REQUIRE names cuda, but {reason}"
    );
    Ok(Some(reason))
}
