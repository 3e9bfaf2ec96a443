//! Running a test again in a process of its own, for what a process reads or does only once.

use std::ffi::OsStr;
use std::process::{Command, Output};

const ROLE: &str = "OFFLOAD_TEST_CHILD";

/// What the parent asked of this process, if it is such a child.
pub fn role() -> Option<String> {
    std::env::var(ROLE).ok()
}

/// Runs the calling test in a child, which finds its [`role`].
pub fn run(role: &str, variables: &[(&str, &OsStr)]) -> Output {
    let test = std::thread::current();
    let test = test.name().expect("a test's thread has its name");
    let mut command = Command::new(std::env::current_exe().expect("the test has a path"));
    command.args(["--exact", test, "--nocapture", "--test-threads=2"]);
    command.env(ROLE, role).envs(variables.iter().copied());
    command.output().expect("the test starts again")
}

/// Like [`run`], to a successful end. It returns what the child printed.
#[track_caller]
pub fn pass(role: &str, variables: &[(&str, &OsStr)]) -> String {
    let output = run(role, variables);
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(printed.contains(" 1 passed"), "{printed}{complaints}");
    printed
}

/// Runs `test` in a child, where no other test has threads, locks or a subscriber.
#[track_caller]
pub fn alone(test: impl FnOnce() -> offload::Result<()>) -> offload::Result<()> {
    if role().is_some() {
        return test();
    }
    pass("alone", &[]);
    Ok(())
}

/// Runs `body` in a forked child, and checks that it succeeds.
pub fn forked(body: impl FnOnce() -> offload::Result<()>) {
    // SAFETY: the child ends without returning, and the alarm ends it if it hangs.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(crate::PATIENCE.as_secs() as u32);
            let body = std::panic::AssertUnwindSafe(|| body().expect("the forked child's work"));
            libc::exit(i32::from(std::panic::catch_unwind(body).is_err()));
        }
        let mut status = -1;
        assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    }
}
