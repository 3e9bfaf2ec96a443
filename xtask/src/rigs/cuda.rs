use super::Rig;
use anyhow::{Result, bail};

pub fn prepare() -> Result<Rig> {
    bail!("not written yet")
}
