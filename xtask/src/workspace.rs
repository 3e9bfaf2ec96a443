//! A workspace's crates, as cargo lists them.

use crate::shell::{self, cargo};
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::Path;

pub struct Member {
    pub name: String,
    pub version: String,
    pub is_published: bool,
    /// All but `default`.
    pub features: Vec<String>,
}

impl Member {
    fn from_json(package: &Value) -> Option<Self> {
        let features = package["features"].as_object()?.keys();
        Some(Self {
            name: package["name"].as_str()?.into(),
            version: package["version"].as_str()?.into(),
            is_published: package["publish"].is_null(),
            features: features
                .filter(|name| *name != "default")
                .cloned()
                .collect(),
        })
    }
}

/// The members of the workspace in `folder`.
pub fn members(folder: &Path) -> Result<Vec<Member>> {
    let metadata =
        shell::output(cargo("metadata --no-deps --format-version 1").current_dir(folder))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let packages = metadata["packages"].as_array();
    let members = packages.and_then(|packages| packages.iter().map(Member::from_json).collect());
    members.context("cargo's list of packages has an unknown form")
}
