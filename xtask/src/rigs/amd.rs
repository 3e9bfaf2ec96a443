use super::Rig;
use anyhow::{Result, bail};

pub fn prepare(_driver: &str) -> Result<Rig> {
    bail!("not written yet")
}
