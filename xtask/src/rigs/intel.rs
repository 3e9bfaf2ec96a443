use super::Rig;
use anyhow::{Result, bail};

pub fn prepare_cpu() -> Result<Rig> {
    bail!("not written yet")
}

pub fn prepare_capture() -> Result<Rig> {
    bail!("not written yet")
}
