//! What each kind of image says about itself.

use crate::{assert_mentions, file, listing, made, patched, position, refusal};
use offload_image::ParamKind::{self, Pointer, PointerOrValue, SharedPointer, Value};
use offload_image::elf::Symbols;
use offload_image::{Format, KernelInfo, Metadata, read, sniff};

fn metadata(image: &[u8]) -> Metadata {
    Metadata::read(sniff(image).unwrap(), image).unwrap()
}

fn kernel(name: &str, kernel: &str) -> KernelInfo {
    metadata(&file(name)).kernel(kernel).unwrap().clone()
}

fn params(kernel: &KernelInfo) -> Vec<(u32, u32, ParamKind)> {
    kernel
        .params
        .iter()
        .map(|param| (param.offset, param.size, param.kind))
        .collect()
}

fn initial(image: &[u8], name: &str) -> Vec<u8> {
    let metadata = metadata(image);
    let global = metadata.global(name).unwrap();
    let mut value = vec![0xaa; global.size as usize];
    global.read_initial(image, &mut value).unwrap();
    value
}

fn version(name: &str) -> String {
    read(&file(name)).unwrap().images()[0]
        .version()
        .unwrap()
        .to_string()
}

/// The same kernels in every format that describes them.
const SAMPLES: [&str; 12] = [
    "sm_80.cubin",
    "sm_90.cubin",
    "sm_120.cubin",
    "cuda12-sm_75.cubin",
    "cuda12-sm_90a.cubin",
    "relocatable.cubin",
    "sm_90.ptx",
    "v4.hsaco",
    "gfx1100.hsaco",
    "sample.spv",
    "tgllp.zebin",
    "sourceless.zebin",
];

#[test]
fn parameters_are_laid_out_with_their_alignment() {
    for name in SAMPLES {
        let places: Vec<(u32, u32)> = params(&kernel(name, "mixed"))
            .iter()
            .map(|param| (param.0, param.1))
            .collect();
        assert_eq!(places, [(0, 1), (8, 8), (16, 16), (32, 8)], "{name}");
    }
}

#[test]
fn pointers_are_told_from_values_where_the_image_says() {
    let kinds = |name| {
        kernel(name, "mixed")
            .params
            .iter()
            .map(|param| param.kind)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        kinds("sm_90.cubin"),
        [Value, PointerOrValue, Value, PointerOrValue]
    );
    assert_eq!(kinds("sm_90.ptx"), [Value, PointerOrValue, Value, Pointer]);
    for name in [
        "gfx90a.hsaco",
        "sample.spv",
        "tgllp.zebin",
        "sourceless.zebin",
    ] {
        assert_eq!(kinds(name), [Value, Value, Value, Pointer], "{name}");
    }
}

#[test]
fn structs_pass_by_value_and_local_pointers_are_the_runtimes() {
    for name in ["sample.spv", "tgllp.zebin", "sourceless.zebin"] {
        let expected = [
            (0, 1, Value),
            (4, 12, Value),
            (16, 0, SharedPointer),
            (16, 8, Pointer),
        ];
        assert_eq!(params(&kernel(name, "by_value")), expected, "{name}");
    }
    let expected = [
        (0, 1, Value),
        (4, 12, Value),
        (16, 4, SharedPointer),
        (24, 8, Pointer),
    ];
    assert_eq!(params(&kernel("opencl.hsaco", "by_value")), expected);
}

#[test]
fn parameters_above_four_kibibytes_are_read() {
    for name in ["large.cubin", "large.ptx"] {
        let large = kernel(name, "large");
        assert_eq!(
            (params(&large)[1], large.param_bytes()),
            ((4, 20000, Value), 20016),
            "{name}"
        );
    }
}

#[test]
fn shared_memory_belongs_to_the_kernel_that_uses_it() {
    for name in SAMPLES {
        let bytes = ["tile", "mixed"].map(|which| kernel(name, which).static_shared_bytes);
        assert_eq!(bytes, [1024, 0], "{name}");
    }
}

#[test]
fn limits_on_the_group_are_read() {
    for name in [
        "sm_90.cubin",
        "cuda12-sm_75.cubin",
        "sm_90.ptx",
        "opencl.hsaco",
    ] {
        assert_eq!(kernel(name, "tile").max_group_items, Some(128), "{name}");
    }
    for name in ["sample.spv", "tgllp.zebin", "opencl.hsaco"] {
        assert_eq!(
            kernel(name, "tile").required_group_size,
            Some([64, 2, 1]),
            "{name}"
        );
        assert_eq!(kernel(name, "mixed").required_group_size, None, "{name}");
    }
}

#[test]
fn globals_have_their_size_and_first_value() {
    for name in SAMPLES {
        let image = file(name);
        assert_eq!(initial(&image, "counter"), 42i32.to_le_bytes(), "{name}");
        assert_eq!(
            initial(&image, "table"),
            [1, 0, 0xfe, 0xff, 3, 0, 4, 0],
            "{name}"
        );
        assert_eq!(initial(&image, "zeros"), [0; 64], "{name}");
    }
    assert_eq!(
        initial(&file("sm_90.ptx"), "scale"),
        (-1.5f64).to_le_bytes()
    );
    assert_eq!(initial(&file("libplain.so"), "answer"), 42i32.to_le_bytes());
}

#[test]
fn hidden_parameters_follow_the_code_object_version() {
    let offset = |name, kind: &str| {
        let hidden = kernel(name, "items").hidden_params;
        hidden
            .iter()
            .find(|param| param.kind == kind)
            .map(|param| param.offset)
    };
    assert_eq!(offset("v4.hsaco", "hidden_global_offset_x"), Some(8));
    assert_eq!(offset("v4.hsaco", "hidden_block_count_x"), None);
    assert_eq!(offset("v5.hsaco", "hidden_block_count_x"), Some(8));
    assert_eq!(offset("v5.hsaco", "hidden_global_offset_x"), Some(48));
    assert_eq!(params(&kernel("v5.hsaco", "items")), [(0, 8, Pointer)]);
}

#[test]
fn the_code_object_version_is_shown_and_not_the_abi_byte() {
    assert_eq!(
        ["v4.hsaco", "v5.hsaco", "gfx90a.hsaco"].map(version),
        ["4", "5", "6"]
    );
    assert_eq!(metadata(&file("v5.hsaco")).code_object_version, Some(5));
    assert_eq!(version("sm_90.ptx"), "8.8");
}

#[test]
fn the_abi_version_chooses_the_layout_of_a_cubins_flags() {
    assert_eq!(
        ["cuda12-sm_75.cubin", "sm_75.cubin"].map(version),
        ["7", "8"]
    );
    for arch in ["sm_75", "sm_90", "sm_90a", "sm_100a"] {
        for producer in ["cuda12-", ""] {
            assert_eq!(
                listing(&file(&format!("{producer}{arch}.cubin"))),
                [format!("cubin:{arch}")]
            );
        }
    }
    assert_eq!(listing(&file("sm_120.cubin")), ["cubin:sm_120"]);
}

#[test]
fn an_unknown_cubin_abi_is_called_unknown() {
    assert_mentions(
        refusal(&patched(file("sm_90.cubin"), 8, &[9])),
        &["ABI version 9", "unknown"],
    );
}

#[test]
fn vendor_values_in_e_version_are_accepted() {
    for e_version in [1, 0x76, 0x80] {
        let image = patched(file("cuda12-sm_90.cubin"), 20, &[e_version]);
        assert_eq!(metadata(&image).kernels.len(), 2);
    }
}

#[test]
fn stale_section_links_from_nvlink_are_accepted() {
    let mut image = file("sm_90.cubin");
    let table = u64::from_le_bytes(image[0x28..0x30].try_into().unwrap()) as usize;
    let headers = image[table..].chunks_exact_mut(64);
    let relocations = headers.filter(|header| header[4..8] == [4, 0, 0, 0]);
    assert!(relocations.map(|header| header[40] = 0).count() > 0);
    assert_eq!(metadata(&image), metadata(&file("sm_90.cubin")));
}

#[test]
fn listings_keep_suffixes_and_say_which_devices_are_served() {
    for (name, target, serves) in [
        ("sm_100.cubin", "sm_100", "sm_100 and later 10.x"),
        ("sm_100f.cubin", "sm_100f", "sm_100 and later 10.x"),
        ("sm_100a.cubin", "sm_100a", "sm_100 only"),
        ("sm_100.ptx", "sm_100", "sm_100 and later"),
        ("sm_100f.ptx", "sm_100f", "sm_100 and later 10.x"),
    ] {
        let bytes = file(name);
        let contents = read(&bytes).unwrap();
        assert_eq!(
            (
                contents.images()[0].target(),
                &*contents.images()[0].serves()
            ),
            (target, serves)
        );
    }
}

#[test]
fn a_processor_newer_than_the_table_is_named_by_its_metadata() {
    let mut image = patched(file("gfx1100.hsaco"), 48, &[0xee]);
    let name = position(&image, b"amdhsa--gfx1100") + 8;
    image = patched(image, name, b"gfx1400");
    assert_eq!(listing(&image), ["amdgpu:gfx1400"]);
    assert!(
        read(&image)
            .unwrap()
            .check(&"gfx1400".parse().unwrap())
            .fits()
    );
}

#[test]
fn ptx_reads_alike_however_it_was_saved() {
    let clean = String::from_utf8(file("sm_90.ptx")).unwrap();
    for variant in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("/* .version 1.0\n.entry ghost() {{ */\n\n// .target sm_20\n{clean}"),
        format!("\u{feff}{clean}"),
        format!("{clean}\0\0\0"),
    ] {
        assert_eq!(listing(variant.as_bytes()), ["ptx:sm_90"]);
        let contents = read(variant.as_bytes()).unwrap();
        assert_eq!(
            contents.images()[0].metadata().unwrap(),
            metadata(clean.as_bytes())
        );
        let bare = contents.images()[0].bytes().unwrap();
        assert!(bare.is_ascii() && !bare.contains(&0));
    }
    let utf16: Vec<u8> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_mentions(refusal(&utf16), &["UTF-16"]);
}

#[test]
fn hand_written_ptx_is_read() {
    let text = made::ptx(
        "8.0",
        "sm_80, debug",
        r#".file 1 "odd { name.cu"
        .extern .func (.param .b32 result) vprintf(.param .b64 format);
        .extern .global .u32 elsewhere;
        .extern .shared .align 16 .b8 dynamic[];
        .shared .u32 used[4], unused[9];
        .global .s16 pair[] = {-1, 0x10}, single = 010;
        .global .f32 half = 0.5;
        .global .u64 address = generic(half);
        .entry declared(.param .u32 a);
        .entry k(.param .u64 .ptr.global.align 16 p, .param .f64 d, .param .u16 s) .reqntid 8, 4 .pragma "nounroll"; {
            .local .align 8 .b8 depot[24];
            { ld.shared::cta.u32 %r1, [used+4]; st.shared.u32 [dynamic], %r1; }
        }"#,
    );
    let found = metadata(&text);
    let [kernel] = &found.kernels[..] else {
        panic!("{:?}", found.kernels)
    };
    assert_eq!(
        params(kernel),
        [(0, 8, Pointer), (8, 8, Value), (16, 2, Value)]
    );
    assert_eq!((kernel.static_shared_bytes, kernel.private_bytes), (16, 24));
    assert_eq!(kernel.required_group_size, Some([8, 4, 1]));
    assert_eq!(initial(&text, "pair"), [0xff, 0xff, 0x10, 0]);
    assert_eq!(initial(&text, "single"), [8, 0]);
    assert_eq!(initial(&text, "half"), 0.5f32.to_le_bytes());
    assert_eq!(initial(&text, "address"), [0; 8]);
    assert_eq!(found.globals.len(), 4);
}

#[test]
fn spirv_instructions_that_the_grammar_lacks_are_skipped() {
    let clean = file("sample.spv");
    let unknown_capability = [17, 0, 2, 0, 0xef, 0xbe, 0, 0];
    let unknown_instruction = [0xf0, 0xff, 2, 0, 1, 0, 0, 0];
    let module = [
        &clean[..20],
        &unknown_capability,
        &clean[20..],
        &unknown_instruction,
    ]
    .concat();
    assert_eq!(metadata(&module), metadata(&clean));
}

#[test]
fn a_spirv_library_has_no_kernels() {
    assert_eq!(listing(&file("library.spv")), ["spirv:"]);
    assert_eq!(metadata(&file("library.spv")).kernels, []);
}

#[test]
fn a_zebin_names_its_ip_version_in_either_note() {
    let zebin = file("tgllp.zebin");
    assert_eq!(listing(&zebin), ["zebin:12.0.0"]);
    let family_note = position(&zebin, b"\x01\0\0\0IntelGT\0");
    let ip_version: u32 = 12 << 22 | 60 << 14 | 7;
    let newer = patched(
        patched(zebin, family_note, &[6]),
        family_note + 12,
        &ip_version.to_le_bytes(),
    );
    assert_eq!(listing(&newer), ["zebin:12.60.7"]);
}

#[test]
fn bitcode_is_listed_by_its_triple() {
    assert_eq!(listing(&file("nvptx.bc")), ["bitcode:nvptx64"]);
    assert_eq!(listing(&file("amdgcn.bc")), ["bitcode:amdgcn"]);
}

#[test]
fn symbols_are_found_in_both_tables() {
    for name in ["gfx90a.hsaco", "sm_90.cubin"] {
        let image = file(name);
        let symbols = Symbols::read(&image).unwrap();
        assert_eq!(
            symbols.get("counter").unwrap().bytes,
            Some(&42i32.to_le_bytes()[..])
        );
        assert_eq!(
            symbols.get("zeros").map(|zeros| (zeros.size, zeros.bytes)),
            Some((64, None))
        );
        assert!(symbols.get("mixed").unwrap().is_function);
        assert_eq!(
            symbols
                .iter()
                .filter(|symbol| symbol.name == "mixed")
                .count(),
            1
        );
        assert_eq!(symbols.get("absent"), None);
    }
}

#[test]
fn an_image_of_another_format_is_refused_by_name() {
    let error = Metadata::read(Format::Cubin, &file("gfx90a.hsaco")).unwrap_err();
    assert_mentions(error, &["cubin", "found amdgpu"]);
}
