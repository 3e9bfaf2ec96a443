//! What `OMP_TARGET_OFFLOAD` asks for.

use std::sync::atomic::{AtomicU8, Ordering};

pub const VARIABLE: &str = "OMP_TARGET_OFFLOAD";

#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    /// Regions run on the host if there is no device.
    Default,
    Mandatory,
    Disabled,
}

impl Policy {
    /// libomp reads the variable too, and warns of a wrong value.
    pub fn current() -> Self {
        const ALL: [Policy; 3] = [Policy::Default, Policy::Mandatory, Policy::Disabled];
        // A forked child could wait for ever on a `LazyLock`.
        static KNOWN: AtomicU8 = AtomicU8::new(u8::MAX);
        if let Some(known) = ALL.get(usize::from(KNOWN.load(Ordering::Relaxed))) {
            return *known;
        }
        let text = std::env::var(VARIABLE).unwrap_or_default();
        let policy = match &*text.trim().to_ascii_lowercase() {
            "mandatory" => Self::Mandatory,
            "disabled" => Self::Disabled,
            _ => Self::Default,
        };
        KNOWN.store(policy as u8, Ordering::Relaxed);
        policy
    }
}
