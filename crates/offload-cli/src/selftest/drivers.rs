//! Going through the drivers, and the devices that each one lists.

use super::child::{Launcher, Worker};
use super::privacy::anonymous;
use super::protocol::{Absence, DeviceFacts, Listing, Request};
use super::report::{CheckReport, DeviceReport, DriverFailure, Missing, Outcome, Report};
use super::supervisor::{check_exit, test_device};
use super::text;
use super::worker::BACKENDS;
use crate::terminal::Stdout;
use anyhow::{Result, bail};
use offload::Backend;

struct Run<'a> {
    launcher: &'a Launcher,
    report: Report,
    out: &'a mut Stdout,
}

/// What came of asking a new worker for devices.
enum Found {
    Devices(Worker, Vec<DeviceFacts>),
    Nothing(Absence),
    /// The worker crashed or hung, and the report says so.
    Failure,
}

/// Checks the device of `selector`, or else every device. Each one's text is printed when it is done.
pub fn test_all(
    launcher: &Launcher,
    selector: Option<&str>,
    amdgpu_driver: Option<String>,
    out: &mut Stdout,
) -> Result<Report> {
    let amdgpu_drivers: Vec<String> = match amdgpu_driver {
        Some(driver) => vec![driver.to_lowercase()],
        None if cfg!(feature = "amdgpu") => vec!["hsa".into(), "hip".into()],
        None => vec!["hsa".into()],
    };
    let mut run = Run {
        launcher,
        report: Report::new(),
        out,
    };
    match selector {
        Some(selector) => run.test_selected(selector, &amdgpu_drivers)?,
        None => run.test_every_backend(&amdgpu_drivers)?,
    }
    run.report.passed = run.report.count(Outcome::is_failure) == 0;
    if run.out.wants_text {
        text::write_ending(run.out, &run.report, selector.is_none())?;
    }
    Ok(run.report)
}

/// The AMD drivers to try for `selector`, or one `None` if it names another back end.
fn drivers_for<'a>(selector: &str, amdgpu_drivers: &'a [String]) -> Vec<Option<&'a str>> {
    let selector = selector.trim().to_lowercase();
    let others = ["cuda", "nvidia", "level", "intel", "host", "cpu"];
    match others.iter().any(|name| selector.starts_with(name)) {
        true => vec![None],
        false => amdgpu_drivers.iter().map(|it| Some(&**it)).collect(),
    }
}

impl Run<'_> {
    fn test_every_backend(&mut self, amdgpu_drivers: &[String]) -> Result<()> {
        for backend in BACKENDS {
            for driver in drivers_for(backend.name(), amdgpu_drivers) {
                match self.find(Request::List, backend.name(), driver)? {
                    Found::Devices(worker, devices) => self.test(worker, devices, driver)?,
                    Found::Nothing(absence) => self.note_missing(backend, driver, absence),
                    Found::Failure => {}
                }
            }
        }
        Ok(())
    }

    /// Asks each AMD driver in turn for the device, until it turns out to be no AMD GPU.
    fn test_selected(&mut self, selector: &str, amdgpu_drivers: &[String]) -> Result<()> {
        let mut selector = selector.to_owned();
        let mut absences: Vec<(Option<&str>, Absence)> = Vec::new();
        for driver in drivers_for(&selector, amdgpu_drivers) {
            match self.find(Request::Select, &selector, driver)? {
                Found::Devices(worker, devices) => {
                    let amd = devices
                        .iter()
                        .find(|it| it.backend == Backend::Amdgpu.name());
                    let Some(amd) = amd else {
                        return self.test(worker, devices, None);
                    };
                    // If the next driver has no GPU, a selector such as `0` would mean another device.
                    selector = amd.selector.clone();
                    self.test(worker, devices, driver)?;
                }
                Found::Nothing(absence) => absences.push((driver, absence)),
                Found::Failure => {}
            }
        }
        if self.report.devices.is_empty()
            && self.report.driver_failures.is_empty()
            && let Some((_, absence)) = absences.first()
        {
            bail!("{}", absence.reason);
        }
        for (driver, absence) in absences {
            self.note_missing(Backend::Amdgpu, driver, absence);
        }
        Ok(())
    }

    fn find(
        &mut self,
        request: fn(String) -> Request,
        selector: &str,
        driver: Option<&str>,
    ) -> Result<Found> {
        let mut worker = self.launcher.spawn(driver)?;
        let listing = worker.ask::<Listing>(&request(selector.into()), self.launcher.start_limit());
        let (found, check) = match listing {
            Ok(Ok(devices)) => return Ok(Found::Devices(worker, devices)),
            Ok(Err(absence)) => (Found::Nothing(absence), check_exit(self.launcher, worker)),
            Err(breakdown) => {
                let check = CheckReport::of_breakdown("list", &breakdown);
                (Found::Failure, check.with_output(&worker.take_output()))
            }
        };
        if check.outcome.is_failure() {
            self.report.driver_failures.push(DriverFailure {
                selector: selector.into(),
                driver: driver.map(Into::into),
                check,
            });
        }
        Ok(found)
    }

    fn note_missing(&mut self, backend: Backend, driver: Option<&str>, absence: Absence) {
        self.report.unavailable.push(Missing {
            backend: backend.name().into(),
            driver: driver.map(Into::into),
            cause: absence.cause.unwrap_or_else(|| "no device".into()),
            reason: anonymous(&absence.reason),
        });
    }

    /// The first device is checked in the worker that listed it, and each other one in a new worker.
    fn test(
        &mut self,
        worker: Worker,
        devices: Vec<DeviceFacts>,
        driver: Option<&str>,
    ) -> Result<()> {
        let selectors = Vec::from_iter(devices.iter().map(|device| device.selector.clone()));
        let mut listed = Some(worker);
        for (index, facts) in devices.into_iter().enumerate() {
            let peer =
                (selectors.len() > 1).then(|| selectors[(index + 1) % selectors.len()].clone());
            let mut device = DeviceReport {
                facts,
                driver: driver.map(Into::into),
                image: None,
                checks: Vec::new(),
                times: None,
            };
            if self.out.wants_text {
                text::write_device(self.out, &self.report, &device)?;
            }
            test_device(self.launcher, listed.take(), peer, &mut device)?;
            if self.out.wants_text {
                text::write_results(self.out, &device)?;
            }
            self.report.devices.push(device);
        }
        Ok(())
    }
}
