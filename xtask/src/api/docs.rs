//! Rustdoc's JSON for a workspace, and the public paths by which its items are reached.

use crate::shell::{self, cargo};
use crate::workspace;
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;

/// The crates whose API is kept. An item of another crate is kept where one of these re-exports it.
const KEPT: [&str; 9] = [
    "offload",
    "offload_build",
    "offload_image",
    "offload_mpi",
    "plugin_amdgpu",
    "plugin_core",
    "plugin_cuda",
    "plugin_host",
    "plugin_level_zero",
];

/// Hidden items are documented too, because a kept path can lead into a hidden module.
pub const RUSTDOC_FLAGS: &str =
    "-Zunstable-options --output-format=json --document-hidden-items --cap-lints=allow";

/// Only rustdoc gets the variable. Build scripts watch it, so cargo would build everything again.
const RUSTDOC: &str = "#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc \"$@\"\n";

/// An item of the workspace: its crate, and its number in that crate's JSON.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub krate: usize,
    number: u64,
}

pub struct Docs {
    crates: Vec<Value>,
    /// Finds an item by its kind and the path at which it is defined.
    definitions: HashMap<String, Id>,
    /// The kept paths of each item. The first is the name that facts use for it.
    pub paths: BTreeMap<Id, Vec<String>>,
    /// The kept paths that lead to a whole crate or out of the workspace, and where they lead.
    pub links: Vec<(String, String)>,
}

/// The elements of a JSON array, or none if it is something else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The name and the contents of an enum's variant, as serde writes it.
pub fn variant(value: &Value) -> (&str, &Value) {
    let entry = value.as_object().and_then(|map| map.iter().next());
    entry.map_or((text(value), &Value::Null), |(name, contents)| {
        (name, contents)
    })
}

pub fn has_attribute(item: &Value, name: &str) -> bool {
    list(&item["attrs"])
        .iter()
        .any(|attribute| attribute.to_string().contains(name))
}

pub fn is_hidden(item: &Value) -> bool {
    has_attribute(item, "doc(hidden)")
}

fn definition(summary: &Value) -> String {
    format!("{} {}", summary["kind"], summary["path"])
}

impl Docs {
    /// Documents the published libraries of the workspace in `folder` into `target`. Their
    /// dependencies are built where the workspace's other builds can share them.
    pub fn build(folder: &Path, target: &Path, released: &BTreeSet<&str>) -> Result<Self> {
        let mut members = workspace::members(folder)?;
        members.retain(|member| member.is_published);
        // The JSON of a crate that no longer exists must not be read.
        _ = fs::remove_dir_all(target.join("doc"));
        let rustdoc = target.join("rustdoc");
        shell::write_script(&rustdoc, RUSTDOC)?;
        shell::run(
            cargo("doc --quiet --no-deps --lib --all-features --target-dir")
                .arg(target)
                .args(
                    members
                        .iter()
                        .flat_map(|member| ["--package", &member.name]),
                )
                .current_dir(folder)
                .env("CARGO_BUILD_BUILD_DIR", folder.join("target"))
                .env("RUSTDOC", rustdoc)
                .env("RUSTDOCFLAGS", RUSTDOC_FLAGS),
        )?;
        Self::read(&target.join("doc"), released)
    }

    /// Reads the JSON files in `folder`. An item with several paths is named by one of the
    /// `released` ones, so that its name stays when it moves or gains a path.
    pub fn read(folder: &Path, released: &BTreeSet<&str>) -> Result<Self> {
        let mut docs = Self {
            crates: Vec::new(),
            definitions: HashMap::new(),
            paths: BTreeMap::new(),
            links: Vec::new(),
        };
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|end| end == "json") {
                docs.add_crate(serde_json::from_slice(&fs::read(path)?)?)?;
            }
        }
        for krate in 0..docs.crates.len() {
            let root = docs
                .find(krate, &docs.crates[krate]["root"])
                .context("a crate has no root")?;
            let name = text(&docs.item(root)["name"]).to_owned();
            if KEPT.contains(&&*name) {
                docs.visit(root, name);
            }
        }
        for paths in docs.paths.values_mut() {
            paths.sort_by_key(|path| (!released.contains(&**path), path.clone()));
        }
        Ok(docs)
    }

    fn add_crate(&mut self, json: Value) -> Result<()> {
        let krate = self.crates.len();
        for (number, summary) in json["paths"]
            .as_object()
            .context("rustdoc lists no paths")?
        {
            if summary["crate_id"] == 0 {
                let number = number.parse()?;
                self.definitions
                    .insert(definition(summary), Id { krate, number });
            }
        }
        self.crates.push(json);
        Ok(())
    }

    pub fn item(&self, id: Id) -> &Value {
        &self.crates[id.krate]["index"][id.number.to_string()]
    }

    /// The item that `krate` calls `number`, if it lies in the workspace.
    pub fn find(&self, krate: usize, number: &Value) -> Option<Id> {
        let id = Id {
            krate,
            number: number.as_u64()?,
        };
        if self.item(id)["crate_id"] == 0 {
            return Some(id);
        }
        let summary = &self.crates[krate]["paths"][number.to_string()];
        self.definitions.get(&definition(summary)).copied()
    }

    /// The items that `krate` lists in the array `numbers`.
    pub fn items(&self, krate: usize, numbers: &Value) -> Vec<&Value> {
        let found = list(numbers)
            .iter()
            .filter_map(|number| self.find(krate, number));
        found.map(|id| self.item(id)).collect()
    }

    /// The name by which facts refer to the item that `krate` calls `number`. It starts with `_::`
    /// if users cannot reach the item.
    pub fn name(&self, krate: usize, number: &Value) -> String {
        let found = self.find(krate, number);
        if let Some(paths) = found.and_then(|id| self.paths.get(&id)) {
            return paths[0].clone();
        }
        let summary = &self.crates[krate]["paths"][number.to_string()];
        let path: Vec<&str> = list(&summary["path"]).iter().map(text).collect();
        // Other crates may move their items between their private modules.
        match path[..] {
            [] => "_::_".into(),
            [.., name] if found.is_some() || summary["crate_id"] == 0 => format!("_::{name}"),
            ["core" | "alloc" | "std", module, .., name] => format!("std::{module}::{name}"),
            [other, .., name] => format!("{other}::{name}"),
            [other] => other.into(),
        }
    }

    fn visit(&mut self, id: Id, path: String) {
        self.visit_children(id, &path);
        self.paths.entry(id).or_default().push(path);
    }

    fn visit_children(&mut self, module: Id, path: &str) {
        let children = self.item(module)["inner"]["module"]["items"].clone();
        for number in list(&children) {
            let Some(id) = self.find(module.krate, number) else {
                continue;
            };
            let item = self.item(id);
            match variant(&item["inner"]) {
                _ if is_hidden(item) || item["visibility"] != "public" => {}
                ("use", import) => self.visit_import(id.krate, &import.clone(), path),
                _ => self.visit(id, format!("{path}::{}", text(&item["name"]))),
            }
        }
    }

    fn visit_import(&mut self, krate: usize, import: &Value, module: &str) {
        let path = format!("{module}::{}", text(&import["name"]));
        match self.find(krate, &import["id"]) {
            Some(id) if import["is_glob"] == true => self.visit_children(id, module),
            Some(id) if self.item(id)["inner"]["module"]["is_crate"] == true => {
                self.links.push((path, text(&self.item(id)["name"]).into()));
            }
            Some(id) => self.visit(id, path),
            None => self.links.push((path, self.name(krate, &import["id"]))),
        }
    }
}
