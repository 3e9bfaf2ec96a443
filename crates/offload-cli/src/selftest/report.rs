//! The report. Its fields are those of the JSON.

use super::child::Breakdown;
use super::privacy::anonymous;
use super::protocol::{DeviceFacts, Problem, Times};
use super::system::{self, System};
use serde::Serialize;
use std::collections::BTreeMap;

/// How many of a worker's last lines are kept for each check.
const KEPT_LINES: usize = 12;

#[derive(Serialize)]
pub struct Report {
    pub version: &'static str,
    pub passed: bool,
    pub system: System,
    pub variables: BTreeMap<String, String>,
    pub devices: Vec<DeviceReport>,
    pub unavailable: Vec<Missing>,
    pub driver_failures: Vec<DriverFailure>,
}

impl Report {
    pub fn new() -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION"),
            passed: false,
            system: system::describe(),
            variables: system::variables(),
            devices: Vec::new(),
            unavailable: Vec::new(),
            driver_failures: Vec::new(),
        }
    }

    pub fn count(&self, is_counted: impl Fn(Outcome) -> bool) -> usize {
        let of_devices = self.devices.iter().flat_map(|device| &device.checks);
        let of_drivers = self.driver_failures.iter().map(|failure| &failure.check);
        let checks = of_devices.chain(of_drivers);
        checks.filter(|check| is_counted(check.outcome)).count()
    }
}

/// The checks of one device through one driver.
#[derive(Serialize)]
pub struct DeviceReport {
    #[serde(flatten)]
    pub facts: DeviceFacts,
    /// `hsa` or `hip`, on an AMD GPU.
    pub driver: Option<String>,
    pub image: Option<String>,
    pub checks: Vec<CheckReport>,
    pub times: Option<Times>,
}

/// A back end that has no device.
#[derive(Serialize)]
pub struct Missing {
    pub backend: String,
    pub driver: Option<String>,
    pub cause: String,
    pub reason: String,
}

/// A crash or a hang of a worker that had no device to check.
#[derive(Serialize)]
pub struct DriverFailure {
    /// The back end's name, or the selector that was asked for.
    pub selector: String,
    pub driver: Option<String>,
    #[serde(flatten)]
    pub check: CheckReport,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Skipped,
    Failed,
    Crashed,
    Hung,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::Skipped)
    }
}

#[derive(Serialize)]
pub struct CheckReport {
    pub name: &'static str,
    pub outcome: Outcome,
    pub reason: Option<String>,
    /// The last lines that the worker printed during the check.
    pub output: Vec<String>,
}

impl CheckReport {
    pub fn new(name: &'static str, outcome: Outcome, reason: Option<&str>) -> Self {
        Self {
            name,
            outcome,
            reason: reason.map(anonymous),
            output: Vec::new(),
        }
    }

    pub fn of_problem(name: &'static str, problem: &Problem) -> Self {
        match problem {
            Problem::Skipped(reason) => Self::new(name, Outcome::Skipped, Some(reason)),
            Problem::Failed(reason) => Self::new(name, Outcome::Failed, Some(reason)),
        }
    }

    pub fn of_breakdown(name: &'static str, breakdown: &Breakdown) -> Self {
        match breakdown {
            Breakdown::Crashed(how) => Self::new(name, Outcome::Crashed, Some(how)),
            Breakdown::Hung { limit, survivor } => {
                let mut reason = format!("it had not finished after {} s", limit.as_secs_f64());
                if let Some(id) = survivor {
                    reason += &format!(
                        ", and its process {id} cannot be killed; `dmesg` may say what the kernel's driver is doing"
                    );
                }
                Self::new(name, Outcome::Hung, Some(&reason))
            }
        }
    }

    pub fn with_output(mut self, output: &str) -> Self {
        let lines = Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty()));
        let last = &lines[lines.len().saturating_sub(KEPT_LINES)..];
        self.output = last.iter().map(|line| anonymous(line)).collect();
        self
    }
}
