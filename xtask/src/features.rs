//! `cargo xtask features`: each published crate with no feature, and with each of its features alone.

use crate::shell::{self, cargo, root};
use crate::{install, workspace};
use anyhow::Result;
use std::collections::BTreeSet;

pub fn run() -> Result<()> {
    let check = |arguments: String| {
        println!("== cargo check {arguments}");
        shell::run(&mut cargo(&format!("check --quiet {arguments}")))
    };
    // The checks at the root leave this crate out, since it is no default member.
    install::mpi()?;
    check("--package offload-mpi".into())?;
    let mut members = workspace::members(root())?;
    members.retain(|member| member.is_published && !member.features.is_empty());
    for member in &members {
        let alone = format!("--package {} --no-default-features", member.name);
        check(alone.clone())?;
        for feature in &member.features {
            check(format!("{alone} --features {feature}"))?;
        }
    }
    // At the root, a feature is turned on in every crate that has it.
    let features: BTreeSet<&String> = members.iter().flat_map(|member| &member.features).collect();
    check(String::new())?;
    features
        .iter()
        .try_for_each(|feature| check(format!("--features {feature}")))
}
