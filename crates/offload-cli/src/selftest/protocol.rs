//! What the command and its worker say to each other. Each message is one line of JSON.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Lists the devices of the back end with this name. The reply is a [`Listing`].
    List(String),
    /// Finds the device of this selector. The reply is a [`Listing`].
    Select(String),
    /// Starts the device for later checks. The reply is a [`Verdict`].
    Start {
        selector: String,
        /// Another GPU that the checks may use.
        peer: Option<String>,
    },
    /// Runs the check with this name. The reply is a [`Verdict`].
    Check(String),
}

pub type Listing = Result<Vec<DeviceFacts>, Absence>;
pub type Verdict = Result<Findings, Problem>;

/// Why a listing has no device.
#[derive(Serialize, Deserialize)]
pub struct Absence {
    /// It is there if a whole back end is missing.
    pub cause: Option<String>,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
pub struct DeviceFacts {
    pub selector: String,
    pub backend: String,
    pub name: String,
    pub target: String,
    pub driver_version: String,
    /// The file names of the driver's loaded libraries, which have their exact versions.
    pub libraries: Vec<String>,
    pub kernel_driver: Option<String>,
    pub pci_address: Option<String>,
    pub pci_id: Option<String>,
    pub memory_bytes: u64,
    pub compute_units: u32,
}

/// What a check that passed adds to the report.
#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub image: Option<String>,
    pub times: Option<Times>,
}

#[derive(Serialize, Deserialize)]
pub struct Times {
    pub launch_and_wait_seconds: f64,
    pub launch_in_burst_seconds: f64,
    pub upload_bytes_per_second: f64,
    pub download_bytes_per_second: f64,
    pub pinned_upload_bytes_per_second: f64,
    pub pinned_download_bytes_per_second: f64,
}

/// Why a check did not pass.
#[derive(Serialize, Deserialize)]
pub enum Problem {
    Skipped(String),
    Failed(String),
}
