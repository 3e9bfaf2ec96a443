//! What the test suites share.

mod checks;
mod devices;

pub use checks::{assert_same, refused};
pub use devices::trials;
use offload::image::{Format, Packer};
use std::path::{Path, PathBuf};

/// The path of a file that `cargo xtask fixtures` built. `OFFLOAD_FIXTURES` names another folder.
pub fn fixture_path(name: &str) -> PathBuf {
    let built = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../target/fixtures");
    std::env::var_os("OFFLOAD_FIXTURES")
        .map_or_else(built, PathBuf::from)
        .join(name)
}

/// The bytes of a file that `cargo xtask fixtures` built.
pub fn fixture(name: &str) -> Vec<u8> {
    let path = fixture_path(name);
    std::fs::read(&path)
        .unwrap_or_else(|error| panic!("{}: {error}; run `cargo xtask fixtures`", path.display()))
}

/// Whether `OFFLOAD_TEST_SPIRV` asks the suites to run from their SPIR-V images alone.
pub fn is_spirv_alone() -> bool {
    std::env::var_os("OFFLOAD_TEST_SPIRV").is_some_and(|value| value == "1")
}

/// The fat binary `name`, with all its images or [only its SPIR-V](is_spirv_alone). If `OFFLOAD_TEST_FIBERS`
/// asks for it, it is instead one for the CPU in which no kernel is split at its barriers.
pub fn kernels(name: &str) -> Vec<u8> {
    let wants_fibers = std::env::var_os("OFFLOAD_TEST_FIBERS").is_some_and(|value| value == "1");
    let with_fibers = name.replace(".offload", ".fibers");
    match is_spirv_alone() {
        true => spirv_of(name),
        // A source of which nothing is split has no such file.
        false if wants_fibers && fixture_path(&with_fibers).exists() => fixture(&with_fibers),
        false => fixture(name),
    }
}

/// A fat binary with only the SPIR-V of the fat binary `name`.
pub fn spirv_of(name: &str) -> Vec<u8> {
    let file = fixture(name);
    let contents = offload::image::read(&file).expect("the fixture is sound");
    let is_spirv = |image: &&offload::image::Image| image.format() == Format::Spirv;
    let image = contents.images().iter().find(is_spirv);
    let image = image.unwrap_or_else(|| panic!("{name} has no SPIR-V"));
    let mut packer = Packer::new();
    let added = packer.add_with_signatures(&image.bytes().expect("it unpacks"), image.signatures());
    added.expect("the image is sound");
    packer.finish()
}

/// The paths of all the fat binaries of the language suite.
pub fn language_fixtures() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(fixture_path("language"))
        .into_iter()
        .flatten();
    let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|end| end == "offload"));
    assert!(!files.is_empty(), "run `cargo xtask fixtures language`");
    files
}

/// The back ends that `OFFLOAD_TEST_REQUIRE` lists, whose absence is a failure and not a skip.
pub fn required_backends() -> Vec<String> {
    let list = std::env::var("OFFLOAD_TEST_REQUIRE").unwrap_or_default();
    let names = list.split([',', ' ']).filter(|name| !name.is_empty());
    names.map(str::to_lowercase).collect()
}
