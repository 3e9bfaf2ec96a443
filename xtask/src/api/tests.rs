//! A small API, changed in one way at a time.

use super::docs::RUSTDOC_FLAGS;
use super::*;
use std::process::Command;

const GRID: &str = "#[derive(Clone)] pub struct Grid { size: u32 }
impl Grid { pub fn new(size: u32) -> Self { Self { size } } }";

const REST: &str = "
pub struct Buffer<T> { values: Vec<T> }
impl<T: Copy> Buffer<T> { pub fn cover(&self, grid: Grid) -> usize { 0 } }
pub struct Size { pub bytes: usize }
pub enum Side { Left, Right }
#[non_exhaustive] pub enum Kind { Device }
pub trait Plugin { fn start(&self); fn stop(&self) {} }
#[doc(hidden)] pub mod common { pub fn helper() {} }";

/// The facts of a crate `offload`, which may use a crate `engine`.
fn facts_of(engine: &str, offload: &str, released: &str) -> BTreeSet<String> {
    let folder = tempfile::tempdir().unwrap();
    let run = |tool: &str, arguments: &str| {
        let mut command = Command::new(tool);
        command.current_dir(&folder).env("RUSTC_BOOTSTRAP", "1");
        command
            .args(["--edition=2024", "--crate-type=lib", "-Awarnings"])
            .args(arguments.split(' '));
        crate::shell::run(&mut command).unwrap();
    };
    fs::write(folder.path().join("engine.rs"), engine).unwrap();
    fs::write(folder.path().join("offload.rs"), offload).unwrap();
    run("rustc", "engine.rs --emit=metadata");
    run("rustdoc", &format!("engine.rs {RUSTDOC_FLAGS}"));
    run(
        "rustdoc",
        &format!("offload.rs --extern engine=libengine.rmeta {RUSTDOC_FLAGS}"),
    );
    let released = released.lines().map(path_of).collect();
    facts::of(&Docs::read(&folder.path().join("doc"), &released).unwrap())
}

fn listing() -> String {
    Vec::from_iter(facts_of("", &format!("{GRID}{REST}"), "")).join("\n")
}

#[test]
fn items_may_move_and_be_added() {
    let engine = format!("mod grid {{ {GRID} }} pub use grid::Grid;").replace("-> Self", "-> Grid");
    let offload = format!("pub use engine::{{Grid, Grid as Area}}; pub fn added() {{}} {REST}")
        .replace("values: Vec<T>", "values: Vec<T>, more: u8")
        .replace("<T: Copy>", "<T>")
        .replace("{ Device }", "{ Device, Pinned }")
        .replace("fn stop(&self) {}", "fn stop(&self) {} fn pause(&self) {}")
        .replace("pub fn helper() {}", "");
    let listing = listing();
    assert_eq!(
        lost_facts(&listing, &facts_of(&engine, &offload, &listing)),
        [""; 0]
    );
}

#[test]
fn each_kind_of_break_is_found() {
    let listing = listing();
    for (old, new, lost) in [
        (
            "Vec<T>",
            "Vec<T>, more: *const u8",
            "marker::Send for offload::Buffer",
        ),
        (
            "Vec<T>",
            "Vec<T>, more: std::cell::Cell<u8>",
            "marker::Sync for offload::Buffer",
        ),
        (
            "Vec<T>",
            "Vec<T>, more: std::marker::PhantomPinned",
            "marker::Unpin for",
        ),
        (
            "Vec<T>",
            "Vec<T>, more: Box<dyn Send + Sync>",
            "::UnwindSafe for",
        ),
        ("#[derive(Clone)]", "", "Clone for offload::Grid"),
        ("pub fn cover", "fn cover", "Buffer::cover: fn"),
        (
            "pub fn cover",
            "#[doc(hidden)] pub fn cover",
            "Buffer::cover: fn",
        ),
        ("pub fn cover", "pub unsafe fn cover", "Buffer::cover: fn"),
        ("grid: Grid", "grid: &Grid", "Buffer::cover: fn"),
        ("-> usize", "-> u64", "Buffer::cover: fn"),
        ("<T: Copy>", "<T: Copy + Send>", "Buffer::cover: fn"),
        (
            "pub bytes: usize",
            "pub bytes: usize, more: u8",
            "only the fields [bytes]",
        ),
        ("Left, Right", "Left, Right, Up", "only the variants"),
        ("{ Device }", "{ Pinned }", "Kind::Device"),
        (
            "fn stop(&self) {}",
            "fn stop(&self);",
            "requires only [start]",
        ),
        (
            "fn start(&self);",
            "fn start(&self); fn more(&self);",
            "requires only [start]",
        ),
        ("trait Plugin", "trait Plugin: Send", "Plugin: trait"),
    ] {
        let (engine, offload) = (
            GRID.replace(old, new),
            format!("pub use engine::Grid; {REST}").replace(old, new),
        );
        let found = lost_facts(&listing, &facts_of(&engine, &offload, &listing));
        assert!(
            found.iter().any(|fact| fact.contains(lost)),
            "{new}: {found:#?}"
        );
    }
}
