use crate::Error;
use std::fs;
use std::path::Path;

const FILES: [(&str, &str); 4] = [
    ("offload.h", include_str!("../include/offload.h")),
    ("offload/cpu.h", include_str!("../include/offload/cpu.h")),
    ("offload/each.h", include_str!("../include/offload/each.h")),
    ("offload/gpu.h", include_str!("../include/offload/gpu.h")),
];

/// Writes `offload.h` and its parts into `folder`, for an editor or another compiler.
pub fn write_header(folder: impl AsRef<Path>) -> Result<(), Error> {
    let parts = folder.as_ref().join("offload");
    fs::create_dir_all(&parts).map_err(Error::io("make", &parts))?;
    FILES.iter().try_for_each(|(name, text)| {
        let path = folder.as_ref().join(name);
        fs::write(&path, text).map_err(Error::io("write", &path))
    })
}
