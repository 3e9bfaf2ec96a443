//! Settings in the process's environment.

/// The positive number in the environment variable `name`, if it is set.
pub(crate) fn number_from_environment(name: &str) -> Option<u64> {
    let text = std::env::var_os(name).filter(|text| !text.is_empty())?;
    let number: Option<u64> = text.to_string_lossy().trim().parse().ok();
    if number.is_none() {
        tracing::warn!("{name} is ignored: it is {text:?}, and must be a whole number");
    }
    number.filter(|number| *number > 0)
}

/// What `OFFLOAD_BATCH` says, if it is set.
pub fn batching_from_environment() -> Option<bool> {
    let text = std::env::var_os("OFFLOAD_BATCH").filter(|text| !text.is_empty())?;
    match text.to_string_lossy().trim().to_ascii_lowercase().as_str() {
        "0" | "off" | "no" | "false" => Some(false),
        "1" | "on" | "yes" | "true" => Some(true),
        _ => {
            tracing::warn!("OFFLOAD_BATCH is ignored: it is {text:?}, and must be 0 or 1");
            None
        }
    }
}
