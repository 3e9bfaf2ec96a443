use anyhow::{Result, bail};

pub fn run() -> Result<()> {
    bail!("not written yet")
}
