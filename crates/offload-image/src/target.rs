use std::fmt;

/// What a device is, as far as the fit of an image depends on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    name: String,
}

impl Target {
    /// The target of a device that an outside plugin drives. No built-in format fits it.
    pub fn other(name: impl Into<String>) -> Self {
        Self { name: name.into() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}
