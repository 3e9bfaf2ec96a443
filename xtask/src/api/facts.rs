//! What users may rely on about each kept item.

use super::docs::{Docs, has_attribute, is_hidden, list, text, variant};
use super::render::{AND, IF, Render, word_if};
use serde_json::Value;
use std::collections::BTreeSet;

/// Traits that stable Rust cannot name, or that no code needs a type to have.
const IGNORED_TRAITS: [&str; 5] = [
    "Drop",
    "Freeze",
    "StructuralPartialEq",
    "TrivialClone",
    "UnsafeUnpin",
];

/// Every fact about the kept API.
pub fn of(docs: &Docs) -> BTreeSet<String> {
    let mut facts = Facts::default();
    for (path, target) in &docs.links {
        facts.add(path, format!("is {target}"), &[]);
    }
    for (&id, paths) in &docs.paths {
        let render = Render {
            docs,
            krate: id.krate,
            own_type: "Self",
        };
        facts.item(render, &paths[0], docs.item(id), "", &[]);
        for other in &paths[1..] {
            facts.add(other, format!("is {}", paths[0]), &[]);
        }
    }
    facts.0
}

#[derive(Default)]
struct Facts(BTreeSet<String>);

fn names(items: &[&Value]) -> String {
    let names: BTreeSet<&str> = items.iter().map(|item| text(&item["name"])).collect();
    Vec::from_iter(names).join(", ")
}

impl Facts {
    fn add(&mut self, path: &str, claim: impl AsRef<str>, conditions: &[String]) {
        let conditions = BTreeSet::from_iter(conditions.iter().map(String::as_str));
        let separator = if conditions.is_empty() { "" } else { IF };
        let conditions = Vec::from_iter(conditions).join(AND);
        self.0
            .insert(format!("{path}: {}{separator}{conditions}", claim.as_ref()));
    }

    /// `place` and `outer` describe the `impl` block that the item lies in, and its conditions.
    fn item(
        &mut self,
        render: Render<'_>,
        path: &str,
        item: &Value,
        place: &str,
        outer: &[String],
    ) {
        let (kind, it) = variant(&item["inner"]);
        let parameters = render.parameters(&it["generics"]);
        let conditions = [outer, &render.conditions(&it["generics"])].concat();
        let claim = match kind {
            "function" => render.signature(it, &parameters),
            "constant" | "assoc_const" | "static" => format!("{kind} {}", render.ty(&it["type"])),
            "type_alias" | "assoc_type" if !it["type"].is_null() => {
                format!("type{parameters} = {}", render.ty(&it["type"]))
            }
            "trait" | "assoc_type" => {
                let bounds = render.bounds(&it["bounds"]);
                format!(
                    "{}{kind}{parameters} [{bounds}]",
                    word_if(&it["is_unsafe"], "unsafe ")
                )
            }
            _ => format!("{kind}{parameters}"),
        };
        self.add(path, claim + place, &conditions);
        if it["header"]["is_const"] == true {
            self.add(path, format!("is const{place}"), &[]);
        }
        for attribute in list(&item["attrs"]) {
            if let ("repr", layout) = variant(attribute) {
                self.add(path, format!("repr {layout}"), &[]);
            }
        }
        match kind {
            "struct" => self.fields(render, path, item, &it["kind"]),
            "enum" => self.variants(render, path, item, it),
            "trait" => self.trait_members(render, path, it),
            _ => {}
        }
        for block in [&it["impls"], &it["implementations"]]
            .into_iter()
            .flat_map(|blocks| render.docs.items(render.krate, blocks))
        {
            if !is_hidden(block) {
                self.impl_block(render, path, &block["inner"]["impl"]);
            }
        }
    }

    /// The fields of a struct or a variant.
    fn fields(&mut self, render: Render<'_>, path: &str, item: &Value, shape: &Value) {
        let (kind, it) = variant(shape);
        let numbers = if kind == "tuple" { it } else { &it["fields"] };
        let mut fields = render.docs.items(render.krate, numbers);
        fields.retain(|field| !is_hidden(field));
        for field in &fields {
            let ty = render.ty(&field["inner"]["struct_field"]);
            self.add(
                &format!("{path}::{}", text(&field["name"])),
                format!("field {ty}"),
                &[],
            );
        }
        let shows_all = fields.len() == list(numbers).len() && it["has_stripped_fields"] != true;
        if shows_all && !has_attribute(item, "non_exhaustive") {
            self.add(
                path,
                format!("{kind} with only the fields [{}]", names(&fields)),
                &[],
            );
        }
    }

    fn variants(&mut self, render: Render<'_>, path: &str, item: &Value, it: &Value) {
        let variants = render.docs.items(render.krate, &it["variants"]);
        if !has_attribute(item, "non_exhaustive") {
            self.add(
                path,
                format!("has only the variants [{}]", names(&variants)),
                &[],
            );
        }
        for one in variants.into_iter().filter(|one| !is_hidden(one)) {
            let (path, it) = (
                format!("{path}::{}", text(&one["name"])),
                &one["inner"]["variant"],
            );
            self.add(&path, "variant", &[]);
            if let Some(value) = it["discriminant"]["value"].as_str() {
                self.add(&path, format!("has the value {value}"), &[]);
            }
            self.fields(render, &path, one, &it["kind"]);
        }
    }

    fn trait_members(&mut self, render: Render<'_>, path: &str, it: &Value) {
        let members = render.docs.items(render.krate, &it["items"]);
        for member in members.iter().filter(|member| !is_hidden(member)) {
            self.item(
                render,
                &format!("{path}::{}", text(&member["name"])),
                member,
                "",
                &[],
            );
        }
        if it["is_dyn_compatible"] == true {
            self.add(path, "can be a trait object", &[]);
        }
        // No user can implement a trait whose supertrait is out of reach.
        if render.bounds(&it["bounds"]).contains("_::") {
            return;
        }
        let is_required = |member: &&Value| match variant(&member["inner"]) {
            ("function", it) => it["has_body"] == false,
            ("assoc_const", it) => it["value"].is_null(),
            (_, it) => it["type"].is_null(),
        };
        let required: Vec<&Value> = members.into_iter().filter(is_required).collect();
        self.add(path, format!("requires only [{}]", names(&required)), &[]);
    }

    fn impl_block(&mut self, render: Render<'_>, path: &str, it: &Value) {
        if it["is_negative"] == true || !it["blanket_impl"].is_null() {
            return;
        }
        let own_type = render.ty(&it["for"]);
        let render = Render {
            own_type: &own_type,
            ..render
        };
        let parameters = render.parameters(&it["generics"]);
        let conditions = render.conditions(&it["generics"]);
        let mut members = render.docs.items(render.krate, &it["items"]);
        members.retain(|member| !is_hidden(member));
        if it["trait"].is_null() {
            let place = if own_type == path {
                String::new()
            } else {
                format!(" in impl{parameters} {own_type}")
            };
            for member in members {
                self.item(
                    render,
                    &format!("{path}::{}", text(&member["name"])),
                    member,
                    &place,
                    &conditions,
                );
            }
            return;
        }

        let name = render.docs.name(render.krate, &it["trait"]["id"]);
        let claim = format!(
            "impl{parameters} {} for {own_type}",
            render.path(&it["trait"])
        );
        let is_ignored = IGNORED_TRAITS
            .iter()
            .any(|ignored| name.ends_with(&format!("::{ignored}")));
        if is_ignored || claim.contains("_::") {
            return;
        }
        // Rustdoc lists a block under its type only if one crate has both, so the workspace's own
        // traits always get the fact themselves.
        let is_own_trait = render.docs.find(render.krate, &it["trait"]["id"]).is_some();
        let path = if is_own_trait { &name } else { path };
        self.add(path, &claim, &conditions);
        for member in members {
            if let ("assoc_type", it) = variant(&member["inner"]) {
                let (name, ty) = (text(&member["name"]), render.ty(&it["type"]));
                self.add(path, format!("{claim} has {name} = {ty}"), &[]);
            }
        }
    }
}
