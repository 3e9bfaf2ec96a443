//! Values in words.

use offload_image::Image;
use std::path::Path;

/// `text` with every character that a terminal would obey or hide spelled out.
pub fn escaped(text: &str) -> String {
    offload_support::text::escaped(text, &[])
}

pub fn path(path: &Path) -> String {
    escaped(&path.to_string_lossy())
}

/// Such as `1 image` or `2 images`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog(1024) as usize).min(4);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
    let decimals = power.min(1);
    format!(
        "{:.decimals$} {unit}",
        bytes as f64 / 1024_f64.powi(power as i32)
    )
}

/// Such as `cubin sm_90` or `spirv`.
pub fn label(image: &Image) -> String {
    format!("{} {}", image.format(), image.target())
        .trim_end()
        .into()
}

/// Orders names as people do: `sm_90` before `sm_100`, and `gfx90a` before `gfx1030`.
pub fn target_order(target: &str) -> (usize, &str) {
    let processor = target.split([':', '-']).next().unwrap_or_default();
    let processor = match processor.starts_with("sm_") {
        true => processor.trim_end_matches(['a', 'f']),
        false => processor,
    };
    (processor.len(), target)
}

/// Such as `256` or `16x16`.
pub fn extent(axes: [impl Into<u64>; 3]) -> String {
    match axes.map(Into::into) {
        [x, 1, 1] => x.to_string(),
        [x, y, 1] => format!("{x}x{y}"),
        [x, y, z] => format!("{x}x{y}x{z}"),
    }
}
