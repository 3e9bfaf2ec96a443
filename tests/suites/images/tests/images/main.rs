//! `offload-image` against the files of `cargo xtask fixtures images`. No rig is needed.

mod containers;
mod damage;
mod formats;
mod hosts;
mod limits;
mod made;
mod refusals;
mod signatures;
mod targets;
mod verdicts;
mod verdicts_intel;
mod verdicts_translated;

use offload_image::{Image, Packer, read};

fn file(name: &str) -> Vec<u8> {
    offload_conformance::fixture(&format!("images/{name}"))
}

/// The named files as one run of OffloadBinaries.
fn pack(names: &[&str]) -> Vec<u8> {
    let mut packer = Packer::new();
    for name in names {
        packer.add(&file(name)).unwrap();
    }
    packer.finish()
}

fn label(image: &Image) -> String {
    format!("{}:{}", image.format(), image.target())
}

/// The format and target of each image of an undamaged file.
fn listing(bytes: &[u8]) -> Vec<String> {
    let contents = read(bytes).unwrap();
    assert_eq!(contents.warnings(), []);
    contents.images().iter().map(label).collect()
}

fn groups(bytes: &[u8]) -> Vec<usize> {
    read(bytes)
        .unwrap()
        .images()
        .iter()
        .map(Image::group)
        .collect()
}

fn refusal(bytes: &[u8]) -> String {
    read(bytes).unwrap_err().to_string()
}

/// `bytes` with `field` written at `offset`.
fn patched(mut bytes: Vec<u8>, offset: usize, field: &[u8]) -> Vec<u8> {
    bytes[offset..offset + field.len()].copy_from_slice(field);
    bytes
}

fn position(bytes: &[u8], wanted: &[u8]) -> usize {
    bytes
        .windows(wanted.len())
        .position(|window| window == wanted)
        .unwrap()
}

#[track_caller]
fn assert_mentions(text: impl ToString, phrases: &[&str]) {
    let text = text.to_string();
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is missing from:\n{text}");
    }
}

/// What each of the fat binaries holds, and each of the bundles.
const FATBIN: [&str; 4] = ["cubin:sm_80", "cubin:sm_90a", "cubin:sm_100f", "ptx:sm_75"];
const BUNDLE: [&str; 2] = ["amdgpu:gfx90a:xnack-", "amdgpu:gfx11-generic"];
