//! A listing for people.

use super::Details;
use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::terminal::{NOTABLE, STRONG, Stdout, paint};
use crate::text;
use anyhow::Result;
use offload_image::names::demangle;
use offload_image::{
    Contents, ExecutionMode, Image, KernelInfo, Param, ParamKind, Signature, Version,
};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

/// The indices of the images of each format and target, in the order that people expect.
fn by_target(images: &[Image]) -> Vec<Vec<usize>> {
    let mut sets: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, image) in images.iter().enumerate() {
        let key = (image.format(), text::target_order(image.target()));
        sets.entry(key).or_default().push(index);
    }
    sets.into_values().collect()
}

pub fn write_summary(out: &mut Stdout, name: &str, contents: &Contents) -> Result<()> {
    let images = contents.images();
    let groups: BTreeSet<usize> = images.iter().map(Image::group).collect();
    let holds = match images.len() {
        0 if contents.notes().is_empty() => "no device code".into(),
        0 => "its device code cannot be listed".into(),
        count => format!(
            "{} in {}\n",
            text::count(count, "image"),
            text::count(groups.len(), "group")
        ),
    };
    writeln!(out, "{}: {holds}", paint(STRONG, name))?;
    let mut table = Table::new([
        ("FORMAT", Left),
        ("TARGET", Left),
        ("VERSION", Left),
        ("IMAGES", Right),
        ("SIZE", Right),
        ("RUNS ON", Left),
    ]);
    for set in by_target(images) {
        let (first, members) = (&images[set[0]], set.iter().map(|&index| &images[index]));
        let versions: BTreeSet<Version> = members.clone().filter_map(Image::version).collect();
        let versions: Vec<String> = versions.iter().map(Version::to_string).collect();
        let runs_on: BTreeSet<String> = members.clone().map(Image::serves).collect();
        table.row([
            first.format().name(),
            first.target(),
            &versions.join(", "),
            &set.len().to_string(),
            &text::size(members.map(Image::size).sum()),
            &Vec::from_iter(runs_on).join("; "),
        ]);
    }
    Ok(table.write(out, "")?)
}

pub fn write_images(out: &mut Stdout, images: &[Image]) -> Result<()> {
    let mut table = Table::new([
        ("INDEX", Right),
        ("GROUP", Right),
        ("IMAGE", Left),
        ("SIZE", Right),
        ("ORIGIN", Left),
    ]);
    for (index, image) in images.iter().enumerate() {
        table.row([
            &index.to_string(),
            &image.group().to_string(),
            &text::label(image),
            &text::size(image.size()),
            &image.origin(),
        ]);
    }
    writeln!(out)?;
    Ok(table.write(out, "")?)
}

/// Writes nothing if there are no `details`.
pub fn write_kernels(out: &mut Stdout, images: &[Image], details: &[Details]) -> Result<()> {
    for set in by_target(images) {
        let readable = set
            .iter()
            .filter_map(|&index| details.get(index)?.as_ref().ok());
        if readable.clone().next().is_none() {
            continue;
        }
        let mut kernels = Table::new([
            ("SHARED", Right),
            ("PRIVATE", Right),
            ("GROUP", Right),
            ("MODE", Left),
            ("ARGUMENTS", Left),
            ("KERNEL", Left),
        ]);
        let mut variables = Table::new([("SIZE", Right), ("VARIABLE", Left)]);
        let mut count = 0;
        for inside in readable {
            let metadata = &inside.metadata;
            count += metadata.kernels.len();
            for kernel in &metadata.kernels {
                let cells = kernel_cells(kernel, inside.signature(kernel));
                kernels.row(cells.each_ref().map(String::as_str));
            }
            for global in &metadata.globals {
                variables.row([&text::size(global.size), &demangle(&global.name)]);
            }
        }
        let heading = paint(STRONG, text::label(&images[set[0]]));
        writeln!(out, "\n{heading}: {}", text::count(count, "kernel"))?;
        kernels.write(out, "  ")?;
        variables.write(out, "  ")?;
    }
    Ok(())
}

fn kernel_cells(kernel: &KernelInfo, signature: Option<&Signature>) -> [String; 6] {
    let bytes = |bytes: u32| match bytes {
        0 => String::new(),
        _ => text::size(bytes.into()),
    };
    let group = match (kernel.required_group_size, kernel.max_group_items) {
        (Some(size), _) => format!("= {}", text::extent(size)),
        (_, Some(most)) => format!("<= {most}"),
        _ => String::new(),
    };
    let mode = match kernel.environment().map(|stated| stated.mode) {
        Ok(ExecutionMode::Bare) => "",
        Ok(mode) => mode.name(),
        Err(_) => "invalid",
    };
    let param = |param: &Param| match param.kind {
        ParamKind::Pointer => "ptr".into(),
        ParamKind::SharedPointer | ParamKind::SharedDistance => "shared".into(),
        _ => param.size.to_string(),
    };
    let params: Vec<String> = kernel.params.iter().map(param).collect();
    [
        bytes(kernel.static_shared_bytes),
        bytes(kernel.private_bytes),
        group,
        mode.into(),
        format!("({})", params.join(", ")),
        signature.map_or_else(|| demangle(&kernel.name), Signature::to_string),
    ]
}

pub fn write_notes(out: &mut Stdout, contents: &Contents) -> Result<()> {
    for (index, note) in contents.notes().iter().enumerate() {
        let gap = if index == 0 { "\n" } else { "" };
        writeln!(out, "{gap}{} {note}", paint(NOTABLE, "note:"))?;
    }
    Ok(())
}
