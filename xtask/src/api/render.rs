//! Types and signatures as text that does not change when an item moves.

use super::docs::{Docs, list, text, variant};
use serde_json::Value;

/// It stands between a fact's claim and its conditions, which are the bounds of its generics.
pub const IF: &str = " where ";
/// It stands between two conditions.
pub const AND: &str = " and ";

/// Writes the types of one crate.
#[derive(Clone, Copy)]
pub struct Render<'a> {
    pub docs: &'a Docs,
    pub krate: usize,
    /// What `Self` stands for.
    pub own_type: &'a str,
}

fn joined(values: &Value, separator: &str, show: impl Fn(&Value) -> String) -> String {
    list(values)
        .iter()
        .map(show)
        .collect::<Vec<_>>()
        .join(separator)
}

fn in_angles(parts: Vec<String>) -> String {
    match parts[..] {
        [] => String::new(),
        _ => format!("<{}>", parts.join(", ")),
    }
}

/// `word` if `flag` is true.
pub fn word_if(flag: &Value, word: &'static str) -> &'static str {
    if flag == true { word } else { "" }
}

impl Render<'_> {
    pub fn ty(&self, ty: &Value) -> String {
        let (kind, it) = variant(ty);
        match kind {
            "generic" if it == "Self" => self.own_type.into(),
            "generic" | "primitive" => text(it).into(),
            "resolved_path" => self.path(it),
            "tuple" => format!("({})", joined(it, ", ", |ty| self.ty(ty))),
            "slice" => format!("[{}]", self.ty(it)),
            "array" => format!("[{}; {}]", self.ty(&it["type"]), text(&it["len"])),
            "borrowed_ref" => {
                let lifetime = it["lifetime"]
                    .as_str()
                    .map_or(String::new(), |name| format!("{name} "));
                format!(
                    "&{lifetime}{}{}",
                    word_if(&it["is_mutable"], "mut "),
                    self.ty(&it["type"])
                )
            }
            "raw_pointer" if it["is_mutable"] == true => format!("*mut {}", self.ty(&it["type"])),
            "raw_pointer" => format!("*const {}", self.ty(&it["type"])),
            "impl_trait" => format!("impl {}", self.bounds(it)),
            "dyn_trait" => {
                let traits = joined(&it["traits"], " + ", |bound| self.path(&bound["trait"]));
                let lifetime = it["lifetime"]
                    .as_str()
                    .map_or(String::new(), |name| format!(" + {name}"));
                format!("dyn {traits}{lifetime}")
            }
            "function_pointer" => self.signature(it, ""),
            "qualified_path" => format!("<{}>::{}", self.ty(&it["self_type"]), text(&it["name"])),
            _ => ty.to_string(),
        }
    }

    pub fn path(&self, path: &Value) -> String {
        let name = self.docs.name(self.krate, &path["id"]);
        match variant(&path["args"]) {
            ("angle_bracketed", it) => {
                let constraints = list(&it["constraints"]).iter().map(|constraint| {
                    let name = text(&constraint["name"]);
                    match variant(&constraint["binding"]) {
                        ("equality", value) => format!("{name} = {}", self.argument(value)),
                        (_, bounds) => format!("{name}: {}", self.bounds(bounds)),
                    }
                });
                let arguments = list(&it["args"])
                    .iter()
                    .map(|argument| self.argument(argument));
                name + &in_angles(arguments.chain(constraints).collect())
            }
            ("parenthesized", it) => {
                let inputs = joined(&it["inputs"], ", ", |ty| self.ty(ty));
                format!("{name}({inputs}){}", self.output(&it["output"]))
            }
            _ => name,
        }
    }

    fn argument(&self, argument: &Value) -> String {
        match variant(argument) {
            ("type", ty) => self.ty(ty),
            ("lifetime", name) => text(name).into(),
            (_, constant) => text(&constant["expr"]).into(),
        }
    }

    fn output(&self, ty: &Value) -> String {
        match ty {
            Value::Null => String::new(),
            _ => format!(" -> {}", self.ty(ty)),
        }
    }

    fn bound(&self, bound: &Value) -> String {
        match variant(bound) {
            ("trait_bound", it) if it["modifier"] == "maybe" => {
                format!("?{}", self.path(&it["trait"]))
            }
            ("trait_bound", it) => self.path(&it["trait"]),
            ("outlives", lifetime) => text(lifetime).into(),
            _ => format!(
                "use<{}>",
                joined(&bound["use"], ", ", |name| text(variant(name).1).into())
            ),
        }
    }

    pub fn bounds(&self, bounds: &Value) -> String {
        let mut bounds: Vec<String> = list(bounds).iter().map(|bound| self.bound(bound)).collect();
        bounds.sort();
        bounds.join(" + ")
    }

    /// A function's type. The names of its parameters are left out, since no caller uses them.
    pub fn signature(&self, function: &Value, parameters: &str) -> String {
        let (header, signature) = (&function["header"], &function["sig"]);
        let abi = match variant(&header["abi"]).0 {
            "Rust" => String::new(),
            abi => format!("extern {abi} "),
        };
        let inputs = joined(&signature["inputs"], ", ", |input| match text(&input[0]) {
            "self" => format!("self: {}", self.ty(&input[1])),
            _ => self.ty(&input[1]),
        });
        format!(
            "{}{}{abi}fn{parameters}({inputs}){}",
            word_if(&header["is_async"], "async "),
            word_if(&header["is_unsafe"], "unsafe "),
            self.output(&signature["output"])
        )
    }

    /// The generic parameters with their defaults. A `?Sized` is shown here, since it is a promise
    /// and not a condition.
    pub fn parameters(&self, generics: &Value) -> String {
        let show = |parameter: &Value| {
            let (name, (kind, it)) = (text(&parameter["name"]), variant(&parameter["kind"]));
            let is_unsized = self
                .all_bounds(generics)
                .contains(&format!("{name}: ?std::marker::Sized"));
            let name = format!("{name}{}", if is_unsized { ": ?Sized" } else { "" });
            match kind {
                "const" => format!("const {name}: {}", self.ty(&it["type"])),
                "type" if !it["default"].is_null() => {
                    format!("{name} = {}", self.ty(&it["default"]))
                }
                _ => name,
            }
        };
        in_angles(written_parameters(generics).map(show).collect())
    }

    /// What `generics` ask of their arguments, one bound at a time.
    pub fn conditions(&self, generics: &Value) -> Vec<String> {
        let mut conditions = self.all_bounds(generics);
        conditions.retain(|condition| !condition.ends_with("?std::marker::Sized"));
        conditions
    }

    fn all_bounds(&self, generics: &Value) -> Vec<String> {
        let mut all: Vec<String> = Vec::new();
        let mut add = |subject: &str, it: &Value| {
            let bounds = list(&it["bounds"]).iter().map(|bound| self.bound(bound));
            let lifetimes = list(&it["outlives"])
                .iter()
                .map(|name| text(name).to_owned());
            all.extend(
                bounds
                    .chain(lifetimes)
                    .map(|bound| format!("{subject}: {bound}")),
            );
        };
        for parameter in written_parameters(generics) {
            add(text(&parameter["name"]), variant(&parameter["kind"]).1);
        }
        for predicate in list(&generics["where_predicates"]) {
            match variant(predicate) {
                ("bound_predicate", it) => add(&self.ty(&it["type"]), it),
                (_, it) => add(text(&it["lifetime"]), it),
            }
        }
        all
    }
}

/// The parameters other than those that the compiler makes for `impl Trait`.
fn written_parameters(generics: &Value) -> impl Iterator<Item = &Value> {
    let is_written = |parameter: &&Value| parameter["kind"]["type"]["is_synthetic"] != true;
    list(&generics["params"]).iter().filter(is_written)
}
