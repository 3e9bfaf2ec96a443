//! What the debug information says about the source.

use super::syntax::{symbols, unquote};
use super::{Function, Graph, Module};
use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

/// The node that `text` attaches with `!dbg`.
fn attachment(text: &str) -> Option<u32> {
    let (_, rest) = text.rsplit_once("!dbg !")?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

impl Function {
    /// The node that describes this function.
    pub(crate) fn subprogram(&self) -> Option<u32> {
        attachment(&self.tail)
    }
}

impl Module {
    /// The file and the line of the instruction `line`.
    fn location(&self, line: &str) -> Option<(PathBuf, u32)> {
        let location = self.node(attachment(line)?)?;
        let file = location.child("scope")?.child("file")?;
        let [folder, name] = ["directory", "filename"].map(|name| unquote(file.field(name)));
        // A name such as `<source>` is that of no file.
        let folder = if name.starts_with('<') { "" } else { &folder };
        Some((
            Path::new(folder).join(name),
            location.field("line").parse().ok()?,
        ))
    }

    /// Where the instruction `line` of `function` stands in the user's source, as `file:line`. For an
    /// instruction in a header under one of `system_folders`, that is the nearest call that leads to it.
    pub(crate) fn place(
        &self,
        function: &Function,
        line: &str,
        system_folders: &[&Path],
    ) -> Option<String> {
        let graph = Graph::of(self);
        let mut waiting: VecDeque<(&Function, &str)> = [(function, line)].into();
        let mut seen: HashSet<&str> = HashSet::new();
        let mut first: Option<String> = None;
        while let Some((function, line)) = waiting.pop_front() {
            if let Some((file, number)) = self.location(line) {
                let place = format!("{}:{number}", file.display());
                if !system_folders.iter().any(|folder| file.starts_with(folder)) {
                    return Some(place);
                }
                first.get_or_insert(place);
            }
            if seen.insert(&function.name) {
                let callers = graph
                    .users(&function.name)
                    .iter()
                    .filter_map(|name| self.function(name));
                waiting.extend(
                    callers.filter_map(|caller| Some((caller, caller.first_use(&function.name)?))),
                );
            }
        }
        first
    }

    /// Makes clang drop the debug information when it next reads the module. It does so, with a
    /// warning, for information that states no version.
    pub(crate) fn drop_debug_information(&mut self) {
        let flags = self
            .nodes
            .values_mut()
            .filter(|node| node.contains("!\"Debug Info Version\""));
        flags.for_each(|flag| *flag = "!{i32 2, !\"Debug Info Version\", i32 0}".into());
    }
}

impl Function {
    /// The first line that names `symbol`.
    pub(crate) fn first_use(&self, symbol: &str) -> Option<&str> {
        let mut lines = self.body.iter().map(String::as_str);
        lines.find(|line| symbols(line).any(|used| used == symbol))
    }
}
