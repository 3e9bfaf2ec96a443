//! The engine's modules depend on each other one way, in the order of the table in `lib.rs`.

use std::fs;
use std::path::Path;

/// The text of the module `name`, whether it is a file or a folder.
fn source_of(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .map(|entry| source_of(&entry.unwrap().path()))
            .collect(),
        Err(_) => fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

#[test]
fn each_module_uses_only_earlier_ones() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = source_of(&root.join("lib"));
    let rows = lib
        .lines()
        .filter_map(|line| line.strip_prefix("//! | `")?.split('`').next());
    let order: Vec<&str> = rows.collect();
    let declared = lib
        .lines()
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
    for module in declared.filter(|module| *module != "tests") {
        let place = order.iter().position(|listed| *listed == module);
        let allowed = &order[..=place.unwrap_or_else(|| panic!("`{module}` is not in the table"))];
        let source = source_of(&root.join(module));
        let code = source
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        for path in code.flat_map(|line| line.split("crate::").skip(1)) {
            let used = path
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
                .unwrap();
            assert!(allowed.contains(&used), "`{module}` uses `crate::{path}`");
        }
    }
}
