//! Running one case, and comparing the outcome with what the case said to expect.

use crate::library_folder;
use libtest_mimic::{Completion, Failed};
use std::fmt::Display;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitStatus};
use tempfile::TempDir;

const TIME_LIMIT_SECONDS: &str = "60";
/// The exit status of `timeout` when it has ended its command.
const TIMED_OUT: i32 = 124;
/// The starts of the variables that would change what a case sees.
const SETTINGS: [&str; 4] = ["OMP_", "LIBOMPTARGET_", "OFFLOAD_OMP_", "OFFLOAD_DEVICE"];
/// What the rigs print when they are misused.
const ALARMS: [&str; 2] = ["CUDA MISUSE", "AMD rig: not implemented"];

/// A process that has ended.
pub struct Run {
    /// Its working folder, which has the files `stdout` and `stderr`.
    folder: TempDir,
    status: ExitStatus,
    stdout: String,
}

impl Run {
    /// Runs `program` on the library under test. `variables` has settings with blanks between them.
    pub fn new(program: &Path, argument: &str, variables: &str) -> Result<Self, Failed> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new("timeout");
        command.arg(TIME_LIMIT_SECONDS).arg(program).arg(argument);
        for (name, _) in std::env::vars_os() {
            if (SETTINGS.iter()).any(|start| name.to_string_lossy().starts_with(start)) {
                command.env_remove(name);
            }
        }
        let inherited = std::env::var_os("LD_LIBRARY_PATH");
        let rest = inherited.iter().flat_map(std::env::split_paths);
        let path = std::env::join_paths([library_folder()].into_iter().chain(rest))?;
        let settings = variables.split_whitespace();
        let status = command
            .env("LD_LIBRARY_PATH", path)
            .env("OMP_TARGET_OFFLOAD", "MANDATORY")
            // On a small machine libomp warns when it makes fewer threads than a region asks for.
            .env("KMP_WARNINGS", "false")
            // The stand-in CUDA driver then stops in an exit handler, as NVIDIA's does.
            .env("CUDA_RIG_ENDS_AT_EXIT", "1")
            .envs(settings.filter_map(|setting| setting.split_once('=')))
            .current_dir(&folder)
            .stdout(File::create(folder.path().join("stdout"))?)
            .stderr(File::create(folder.path().join("stderr"))?)
            .status()?;
        let stdout = fs::read_to_string(folder.path().join("stdout"))?;
        let run = Self {
            folder,
            status,
            stdout,
        };
        let loaded = run.values("library").next().map(Path::new);
        if loaded.and_then(Path::parent) != Some(&library_folder()) {
            let wanted = library_folder();
            return Err(run.failure(format!(
                "it loaded {loaded:?}, not the library in {wanted:?}"
            )));
        }
        Ok(run)
    }

    /// The rest of each line of the standard output that starts with `word`.
    pub fn values(&self, word: &str) -> impl Iterator<Item = &str> {
        let lines = self.stdout.lines();
        let pairs = lines.map(|line| line.split_once('\t').unwrap_or((line, "")));
        pairs.filter_map(move |(first, rest)| (first == word).then_some(rest))
    }

    fn said(&self, word: &str) -> bool {
        self.values(word).next().is_some()
    }

    /// The text of a file in the working folder, which is empty if there is no such file.
    fn file(&self, name: &str) -> String {
        let bytes = fs::read(self.folder.path().join(name)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// A failure with this reason, followed by what the process printed.
    pub fn failure(&self, reason: impl Display) -> Failed {
        let (status, stderr) = (self.status, self.file("stderr"));
        format!("{reason}\n{status}\n{}{stderr}", self.stdout).into()
    }

    /// Whether the case passed.
    pub fn judge(&self) -> Result<Completion, Failed> {
        if let Some(reason) = self.values("skipped").next() {
            return Ok(Completion::ignored_with(reason));
        }
        match self.fault() {
            Some(reason) => Err(self.failure(reason)),
            None => Ok(Completion::Completed),
        }
    }

    /// The first thing that is not as the case expects.
    fn fault(&self) -> Option<String> {
        if let Some(check) = self.values("wrong").next() {
            return Some(check.into());
        }
        if self.status.code() == Some(TIMED_OUT) {
            return Some("it did not end".into());
        }
        if self.said("fails") && (self.said("returned") || self.status.success()) {
            return Some("the library should have ended it".into());
        }
        if !self.said("fails") && (!self.said("returned") || !self.status.success()) {
            return Some("it did not end well".into());
        }
        for (word, is_wanted) in [("has", true), ("lacks", false)] {
            for (file, pattern) in self.values(word).filter_map(|rest| rest.split_once('\t')) {
                let text = self.file(file);
                // On the standard output, the line that states the pattern must not count.
                let mut lines = text.lines().filter(|line| !line.starts_with("has\t"));
                if lines.any(|line| matches(line, pattern)) != is_wanted {
                    let verb = if is_wanted { "should" } else { "should not" };
                    return Some(format!("{file} {verb} have {pattern:?}"));
                }
            }
        }
        let stderr = self.file("stderr");
        if ALARMS.iter().any(|alarm| stderr.contains(alarm)) {
            return Some("the rig objects".into());
        }
        let may_print = self.values("has").any(|rest| rest.starts_with("stderr\t"));
        (!may_print && !stderr.is_empty()).then(|| "it should print no message".into())
    }
}

/// Whether `line` has the parts of `pattern` that lie between its stars, in their order.
fn matches(line: &str, pattern: &str) -> bool {
    let mut parts = pattern.split('*');
    let rest = parts.try_fold(line, |rest, part| Some(rest.split_once(part)?.1));
    rest.is_some()
}
