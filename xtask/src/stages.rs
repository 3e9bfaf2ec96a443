//! Running a task's stages, and saying how long each took.

use anyhow::{Result, ensure};
use std::fs::OpenOptions;
use std::io::Write;
use std::time::{Duration, Instant};

/// Names a file to which each summary is added. `.ci/run` prints that file at its end.
const SUMMARY_FILE: &str = "OFFLOAD_STAGE_SUMMARY";

struct Stage {
    name: String,
    time: Duration,
    has_failed: bool,
}

/// The stages that have run so far. Steps that name the same stage are added up.
#[derive(Default)]
pub struct Stages {
    stages: Vec<Stage>,
    failures: Vec<String>,
}

impl Stages {
    /// Calls `task`, prints a summary of its stages, and fails if any of them has.
    pub fn run(task: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut stages = Self::default();
        let outcome = task(&mut stages);
        let line = |stage: &Stage| {
            let mark = if stage.has_failed { "  FAILED" } else { "" };
            format!("{:5} s    {}{mark}\n", stage.time.as_secs(), stage.name)
        };
        summarise(&stages.stages.iter().map(line).collect::<String>())?;
        outcome?;
        let failures = stages.failures.join("\n");
        ensure!(failures.is_empty(), "these failed:\n{failures}");
        Ok(())
    }

    /// Runs a step without which the task cannot go on.
    pub fn require<T>(&mut self, stage: &str, step: impl FnOnce() -> Result<T>) -> Result<T> {
        self.time(stage, stage, step)
    }

    /// Runs a step called `what`. Its failure is kept for the end, and the task goes on.
    pub fn attempt(&mut self, stage: &str, what: &str, step: impl FnOnce() -> Result<()>) {
        let what = format!("{stage}: {what}");
        if let Err(error) = self.time(stage, &what, step) {
            self.failures.push(format!("{what}: {error:#}"));
        }
    }

    fn time<T>(&mut self, name: &str, what: &str, step: impl FnOnce() -> Result<T>) -> Result<T> {
        println!("== {what}");
        let start = Instant::now();
        let outcome = step();
        let (time, has_failed) = (start.elapsed(), outcome.is_err());
        println!("== {what} took {:.1} s", time.as_secs_f64());
        match self.stages.iter_mut().find(|stage| stage.name == name) {
            Some(stage) => {
                stage.time += time;
                stage.has_failed |= has_failed;
            }
            None => self.stages.push(Stage {
                name: name.into(),
                time,
                has_failed,
            }),
        }
        outcome
    }
}

/// Prints `lines`, and adds them to the summary of CI.
pub fn summarise(lines: &str) -> Result<()> {
    print!("{lines}");
    if let Some(path) = std::env::var_os(SUMMARY_FILE) {
        let mut file = OpenOptions::new().create(true).append(true).open(path)?;
        file.write_all(lines.as_bytes())?;
    }
    Ok(())
}
