//! The process that loads a driver and answers the command's requests.

use super::checks::{CHECKS, Subject};
use super::protocol::{Absence, DeviceFacts, Findings, Listing, Problem, Request, Verdict};
use super::system;
use anyhow::{Context, Result};
use offload::{Backend, Device, Runtime};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

pub const BACKENDS: [Backend; 4] = [
    Backend::Cuda,
    Backend::Amdgpu,
    Backend::LevelZero,
    Backend::Host,
];

/// Answers requests until the command closes its end. Standard input is a socket that carries both
/// directions, so nothing that a driver prints can get into a reply.
pub fn serve() -> Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut subject: Option<Subject> = None;
    for line in BufReader::new(&socket).lines() {
        let reply = match serde_json::from_str(&line?)? {
            Request::List(name) => {
                let backend = BACKENDS.into_iter().find(|it| it.name() == name);
                serde_json::to_string(&list(backend.context("there is no such back end")?))
            }
            Request::Select(selector) => serde_json::to_string(&select(&selector)),
            Request::Start { selector, peer } => {
                let verdict: Verdict = match Subject::start(&selector, peer) {
                    Ok(started) => {
                        subject = Some(started);
                        Ok(Findings::default())
                    }
                    Err(error) => Err(Problem::Failed(error.to_string())),
                };
                serde_json::to_string(&verdict)
            }
            Request::Check(name) => {
                let check = CHECKS.iter().find(|check| check.name == name);
                let check = check.context("there is no such check")?;
                let subject = subject.as_ref().context("no device has been started")?;
                serde_json::to_string(&check.run(subject))
            }
        };
        (&socket).write_all(format!("{}\n", reply?).as_bytes())?;
    }
    Ok(())
}

fn list(backend: Backend) -> Listing {
    match Runtime::shared().devices_of(backend) {
        Ok(devices) => Ok(devices.iter().map(facts).collect()),
        Err(why) => Err(Absence {
            cause: Some(why.cause.to_string()),
            reason: why.to_string(),
        }),
    }
}

fn select(selector: &str) -> Listing {
    match Device::select(selector) {
        Ok(device) => Ok(vec![facts(&device)]),
        Err(error) => Err(Absence {
            cause: None,
            reason: error.to_string(),
        }),
    }
}

fn facts(device: &Device) -> DeviceFacts {
    let info = device.info();
    DeviceFacts {
        selector: device.to_string(),
        backend: device.backend().name().into(),
        name: info.name.clone(),
        target: info.target.to_string(),
        driver_version: info.driver_version.clone(),
        libraries: system::loaded_libraries(device.backend()),
        kernel_driver: info.pci_address.and_then(system::kernel_driver),
        pci_address: info.pci_address.map(|address| address.to_string()),
        pci_id: info.pci_address.and_then(system::pci_id),
        memory_bytes: info.memory_bytes,
        compute_units: info.compute_units,
    }
}
