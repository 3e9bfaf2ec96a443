//! Running every check of one device, in as many workers as it takes.

use super::checks::{CHECKS, Check, LOAD, Need};
use super::child::{Breakdown, Launcher, Worker};
use super::protocol::{Request, Verdict};
use super::report::{CheckReport, DeviceReport, Outcome};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish};
use std::time::Duration;

/// After this many hangs, a device's other checks are skipped.
const MOST_HANGS: usize = 3;

struct Supervisor<'a> {
    launcher: &'a Launcher,
    report: &'a mut DeviceReport,
    peer: Option<String>,
    /// A worker that has started the device, and in which no check has failed.
    worker: Option<Worker>,
    /// Why no more checks are run.
    reason_to_stop: Option<&'static str>,
    /// It names the current check on a terminal, in case that check freezes the machine.
    progress: ProgressBar,
}

/// Fills in the checks of `report`. `listed` is a worker that has only listed devices so far.
pub fn test_device(
    launcher: &Launcher,
    listed: Option<Worker>,
    peer: Option<String>,
    report: &mut DeviceReport,
) -> Result<()> {
    let mut supervisor = Supervisor {
        launcher,
        report,
        peer,
        worker: None,
        reason_to_stop: None,
        progress: ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear),
    };
    let started = supervisor.start("start", listed)?;
    supervisor.report.checks.push(started);
    for check in CHECKS {
        supervisor.run(check)?;
    }
    supervisor.exit()
}

impl Supervisor<'_> {
    fn start(&mut self, name: &'static str, listed: Option<Worker>) -> Result<CheckReport> {
        let worker = match listed {
            Some(worker) => worker,
            None => self.launcher.spawn(self.report.driver.as_deref())?,
        };
        let request = Request::Start {
            selector: self.report.facts.selector.clone(),
            peer: self.peer.clone(),
        };
        let check = self.ask(worker, name, &request, self.launcher.start_limit());
        if check.outcome.is_failure() {
            self.reason_to_stop = Some("the device did not start");
        }
        Ok(check)
    }

    /// Returns a worker for the check `name`, or reports that check as skipped.
    fn worker_for(&mut self, name: &'static str) -> Result<Option<Worker>> {
        if self.worker.is_none() && self.reason_to_stop.is_none() {
            let restarted = self.start("restart", None)?;
            if restarted.outcome.is_failure() {
                self.report.checks.push(restarted);
            }
        }
        if let Some(reason) = self.reason_to_stop {
            self.skip(name, reason);
        }
        Ok(self.worker.take())
    }

    fn show(&self, name: &'static str) {
        self.progress.set_message(name);
        // A bar leaves out updates that come in quick succession, and this may be the last one.
        self.progress.force_draw();
    }

    fn skip(&mut self, name: &'static str, reason: &str) {
        let skipped = CheckReport::new(name, Outcome::Skipped, Some(reason));
        self.report.checks.push(skipped);
    }

    fn run(&mut self, check: &Check) -> Result<()> {
        let has_loaded =
            (self.report.checks.iter()).any(|it| it.name == LOAD && it.outcome == Outcome::Passed);
        if check.needs.contains(&Need::Kernels) && !has_loaded && self.reason_to_stop.is_none() {
            self.skip(check.name, "the kernels did not load");
        } else if let Some(worker) = self.worker_for(check.name)? {
            let request = Request::Check(check.name.into());
            let done = self.ask(worker, check.name, &request, self.launcher.limit);
            self.report.checks.push(done);
            let hangs = (self.report.checks.iter()).filter(|it| it.outcome == Outcome::Hung);
            if hangs.count() >= MOST_HANGS {
                self.reason_to_stop = Some("three checks have hung");
            }
        }
        Ok(())
    }

    /// Keeps the worker unless the check fails, since a failure may leave the device unusable in it.
    fn ask(
        &mut self,
        mut worker: Worker,
        name: &'static str,
        request: &Request,
        limit: Duration,
    ) -> CheckReport {
        self.show(name);
        let check = match worker.ask::<Verdict>(request, limit) {
            Ok(Ok(findings)) => {
                self.report.image = findings.image.or(self.report.image.take());
                self.report.times = findings.times.or(self.report.times.take());
                CheckReport::new(name, Outcome::Passed, None)
            }
            Ok(Err(problem)) => CheckReport::of_problem(name, &problem),
            Err(breakdown) => {
                if let Breakdown::Hung { survivor, .. } = breakdown
                    && survivor.is_some()
                {
                    self.reason_to_stop = Some("a process is stuck in the driver");
                }
                CheckReport::of_breakdown(name, &breakdown)
            }
        };
        let check = check.with_output(&worker.take_output());
        if !check.outcome.is_failure() {
            self.worker = Some(worker);
        }
        check
    }

    fn exit(&mut self) -> Result<()> {
        if let Some(worker) = self.worker_for(EXIT)? {
            self.show(EXIT);
            self.report.checks.push(check_exit(self.launcher, worker));
        }
        Ok(())
    }
}

const EXIT: &str = "exit";

/// Checks that `worker` exits without a crash or a hang.
pub fn check_exit(launcher: &Launcher, mut worker: Worker) -> CheckReport {
    let check = match worker.finish(launcher.limit) {
        Ok(()) => CheckReport::new(EXIT, Outcome::Passed, None),
        Err(breakdown) => CheckReport::of_breakdown(EXIT, &breakdown),
    };
    check.with_output(&worker.take_output())
}
