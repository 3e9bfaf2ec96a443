//! Settings in the process's environment.

use std::ffi::OsString;

/// The environment variable `name`, unless it is unset or empty.
pub(crate) fn text_from_environment(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|text| !text.is_empty())
}

/// The positive number in the environment variable `name`, if it is set.
pub(crate) fn number_from_environment(name: &str) -> Option<u64> {
    let text = text_from_environment(name)?;
    let number: Option<u64> = text.to_string_lossy().trim().parse().ok();
    if number.is_none() {
        tracing::warn!("{name} is ignored: it is {text:?}, and must be a whole number");
    }
    number.filter(|number| *number > 0)
}

/// What `OFFLOAD_BATCH` says, if it is set.
pub fn batching_from_environment() -> Option<bool> {
    switch_from_environment("OFFLOAD_BATCH")
}

/// Whether the environment variable `name` says on or off, if it is set.
pub fn switch_from_environment(name: &str) -> Option<bool> {
    let text = text_from_environment(name)?;
    match text.to_string_lossy().trim().to_ascii_lowercase().as_str() {
        "0" | "off" | "no" | "false" => Some(false),
        "1" | "on" | "yes" | "true" => Some(true),
        _ => {
            tracing::warn!("{name} is ignored: it is {text:?}, and must be 0 or 1");
            None
        }
    }
}
