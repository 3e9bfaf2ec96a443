//! Containers, and writing them.

use crate::{
    BUNDLE, FATBIN, assert_mentions, file, groups, listing, made, pack, patched, position,
};
use offload_image::{Packer, read};
use std::process::Command;

fn assert_holds(container: &[u8], names: &[&str]) {
    let contents = read(container).unwrap();
    assert_eq!(contents.images().len(), names.len());
    for (image, name) in contents.images().iter().zip(names) {
        assert!(
            *image.bytes().unwrap() == file(name),
            "{name} at {}",
            image.origin()
        );
    }
}

#[test]
fn fat_binaries_give_back_their_images_however_they_are_compressed() {
    for name in ["plain.fatbin", "lz4.fatbin", "zstd.fatbin", "concat.fatbin"] {
        let bytes = file(name);
        let contents = read(&bytes).unwrap();
        assert_eq!(
            (contents.images().len(), contents.warnings()),
            (4, &[][..]),
            "{name}"
        );
        let image = |target| {
            contents
                .images()
                .iter()
                .find(|image| image.target() == target)
                .unwrap()
        };
        for target in ["sm_80", "sm_90a", "sm_100f"] {
            // The tool pads each image to a multiple of eight bytes.
            assert!(
                image(target)
                    .bytes()
                    .unwrap()
                    .starts_with(&file(&format!("{target}.cubin"))),
                "{name}"
            );
        }
        assert_eq!(image("sm_75").metadata().unwrap().kernels.len(), 2);
        assert!(!image("sm_75").bytes().unwrap().contains(&0));
        assert_eq!(image("sm_75").version().unwrap().to_string(), "8.8");
    }
}

#[test]
fn listing_a_fat_binary_unpacks_nothing() {
    let bytes = file("zstd.fatbin");
    let frame = position(&bytes, &[0x28, 0xb5, 0x2f, 0xfd]);
    let bytes = patched(bytes, frame, b"gone");
    assert_eq!(listing(&bytes), FATBIN);
    let contents = read(&bytes).unwrap();
    assert_eq!(
        contents.images()[0].size(),
        file("sm_80.cubin").len() as u64
    );
    assert_mentions(
        contents.images()[0].bytes().unwrap_err(),
        &["fat binary at 0x0 > offset 0x50", "zstd"],
    );
    assert!(contents.images()[1].bytes().is_ok());
}

#[test]
fn obfuscated_lto_ir_is_listed_and_called_unreadable() {
    let bytes = patched(made::fatbin(8, 1, &[0x5a; 64]), 16 + 0x2a, &[1]);
    assert_eq!(listing(&bytes), ["ltoir:sm_90"]);
    let contents = read(&bytes).unwrap();
    assert!(!contents.images()[0].is_readable());
    assert_mentions(contents.images()[0].bytes().unwrap_err(), &["obfuscated"]);
    assert_mentions(&contents.notes()[0], &["obfuscated"]);
}

#[test]
fn an_entry_of_unknown_kind_is_reported() {
    let bytes = made::fatbin(0x40, 1, &[0; 8]);
    assert_mentions(&read(&bytes).unwrap().notes()[0], &["sm_90", "kind 0x40"]);
}

#[test]
fn bundles_of_every_version_are_accepted_where_an_image_is() {
    let v2 = file("compressed-v2.bundle");
    let zstd_v1 = [b"CCOB\x01\0\x01\0", &v2[12..]].concat();
    let zlib_v1 = made::zlib_bundle_v1(&file("plain.bundle"));
    for bundle in [
        file("plain.bundle"),
        zlib_v1,
        zstd_v1,
        v2,
        file("compressed-v3.bundle"),
    ] {
        assert_holds(&bundle, &["gfx90a_xnack-.hsaco", "gfx11-generic.hsaco"]);
        assert_eq!(listing(&bundle.repeat(2)), BUNDLE.repeat(2));
    }
}

#[test]
fn llvms_offload_binary_gives_images_symbols_and_options() {
    let bytes = file("llvm.offload");
    assert_holds(
        &bytes,
        &["sm_90.cubin", "gfx1100.hsaco", "sample.spv", "libplain.so"],
    );
    let contents = read(&bytes).unwrap();
    let [cubin, _, spirv, _] = contents.images() else {
        unreachable!()
    };
    assert_eq!((cubin.symbols(), cubin.build_options()), (None, ""));
    assert_eq!(spirv.symbols().unwrap(), ["mixed"]);
    assert_eq!(spirv.build_options(), "-g -ze-opt-disable");
}

#[test]
fn offload_binary_v2_has_several_unaligned_entries_and_both_symbol_encodings() {
    let table = b"\x02\0\0\0\x14\0\0\0\x02\0\0\0\x17\0\0\0\x02\0\0\0ka\0kb\0";
    let entries: [(&[u8], &[u8]); 3] = [
        (&file("sample.spv"), table),
        (b"", b""),
        (&file("sm_90.cubin"), b"x\nyz"),
    ];
    let bytes = made::offload_binary_v2(&entries);
    assert_holds(&bytes, &["sample.spv", "sm_90.cubin"]);
    let contents = read(&bytes).unwrap();
    assert_eq!(contents.images()[0].symbols().unwrap(), ["ka", "kb"]);
    assert_eq!(contents.images()[1].symbols().unwrap(), ["x", "yz"]);
    assert_eq!(contents.images()[1].metadata().unwrap().kernels.len(), 2);
}

#[test]
fn each_fat_binary_or_bundle_is_a_group_and_so_is_a_run_of_offload_binaries() {
    let parts = [
        file("sm_80.fatbin"),
        file("sm_80.fatbin"),
        file("plain.bundle"),
        vec![0; 24],
        pack(&["sm_90.ptx", "sample.spv"]),
    ];
    assert_eq!(groups(&parts.concat()), [0, 1, 2, 2, 3, 3]);
}

#[test]
fn nested_containers_join_the_outer_group() {
    let bytes = made::offload_binary_v2(&[
        (&file("lz4.fatbin"), b""),
        (&file("compressed-v3.bundle"), b""),
    ]);
    assert_eq!(listing(&bytes), [&FATBIN[..], &BUNDLE].concat());
    assert_eq!(groups(&bytes), [0; 6]);
}

#[test]
fn intels_archive_is_one_group_of_zebins() {
    assert_eq!(
        listing(&file("intel.ar")),
        ["zebin:12.0.0", "zebin:12.10.0"]
    );
    assert_eq!(groups(&file("intel.ar")), [0, 0]);
}

#[test]
fn llvms_tool_extracts_what_was_packed() {
    let images = [
        ("sm_90a.cubin", "triple=nvptx64-nvidia-cuda,arch=sm_90a"),
        ("sm_75.ptx", "triple=nvptx64-nvidia-cuda,arch=sm_75"),
        (
            "gfx90a_xnack+.hsaco",
            "triple=amdgcn-amd-amdhsa,arch=gfx90a:xnack+",
        ),
        ("sample.spv", "triple=spirv64-unknown-unknown"),
        (
            "libplain.so",
            &format!("arch={}", offload_image::Target::host()),
        ),
    ];
    let names = images.map(|(name, _)| name);
    assert_holds(&pack(&names), &names);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("packed"), pack(&names)).unwrap();
    for (name, keys) in images {
        let mut tool = Command::new("llvm-offload-binary-22");
        tool.current_dir(&folder)
            .args(["packed", &format!("--image=file={name},{keys}")]);
        assert!(tool.output().unwrap().status.success());
        assert!(
            std::fs::read(folder.path().join(name)).unwrap() == file(name),
            "{name}"
        );
    }
}

#[test]
fn packing_a_container_keeps_its_images_and_their_strings() {
    let bytes = pack(&["zstd.fatbin", "llvm.offload"]);
    assert_eq!(listing(&bytes)[..4], FATBIN);
    let contents = read(&bytes).unwrap();
    assert_eq!(contents.images()[6].symbols().unwrap(), ["mixed"]);
    assert_eq!(contents.images()[6].build_options(), "-g -ze-opt-disable");
}

#[test]
fn a_refused_image_leaves_the_packer_as_it_was() {
    let mut packer = Packer::new();
    packer.add(&file("sm_90.ptx")).unwrap();
    assert_mentions(
        packer.add(&file("sm_90.cubin")[..900]).unwrap_err(),
        &["cut off"],
    );
    assert_mentions(
        packer.add(&file("plain.fatbin")[..9000]).unwrap_err(),
        &["cut off"],
    );
    assert_mentions(
        packer.add(&file("thin.a")).unwrap_err(),
        &["no device code"],
    );
    assert_eq!(packer.finish(), pack(&["sm_90.ptx"]));
}
