//! The command under real caps on its memory and time.

use crate::made::{bundle, padded_zstd, zstd_fatbin};
use crate::shell::{OFFLOAD, Shell, ptx};
use offload_conformance::fixture;

/// The exit status and standard error of a run with this much address space, and ten seconds of
/// CPU time, which a busy machine does not shorten. Past either cap a signal ends it, with no status.
fn capped(shell: &Shell, mebibytes: usize, arguments: &str) -> (Option<i32>, String) {
    let caps = format!("--as={} --cpu=10 --core=0", mebibytes << 20);
    let mut command = shell.command("prlimit", &caps);
    // Otherwise glibc now and then reserves 64 MiB of addresses for the thread that waits for signals.
    command.env("MALLOC_ARENA_MAX", "1");
    let output = command.arg(OFFLOAD).args(arguments.split(' ')).output();
    let output = output.unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn with_field(name: &str, offset: usize, field: &[u8]) -> Vec<u8> {
    let mut bytes = fixture(&format!("images/{name}"));
    bytes[offset..][..field.len()].copy_from_slice(field);
    bytes
}

#[test]
fn huge_claims_are_refused_within_a_gibibyte_and_ten_seconds() {
    let (size, count) = (&(3_u32 << 30).to_le_bytes(), &(1_u64 << 60).to_le_bytes());
    let wheel = fixture("images/sample.whl");
    let directory = wheel.windows(4).position(|magic| magic == b"PK\x01\x02");
    let one_member = with_field("sample.whl", directory.unwrap() + 24, size);
    let deep = (0..2000).fold(fixture("images/double.spv"), |inner, _| bundle(&[&inner]));
    let bomb = padded_zstd(ptx("8.0", "sm_80", "").as_bytes(), 4096);
    let shell = Shell::with(&[]);
    for (file, cause) in [
        (with_field("compressed-v2.bundle", 12, size), "the limit"),
        (with_field("compressed-v3.bundle", 16, count), "the limit"),
        (with_field("lz4.fatbin", 16 + 0x38, size), "the limit"),
        (with_field("zstd.fatbin", 16 + 0x38, count), "the limit"),
        (one_member, "the limit"),
        (zstd_fatbin(&bomb, 4096 << 20), "the limit"),
        (with_field("plain.bundle", 24, count), "needs"),
        (with_field("sm_80.fatbin", 24, count), "needs"),
        (with_field("llvm.offload", 8, count), "needs"),
        (with_field("sm_90.cubin", 0x3c, &[0xfe; 2]), "needs"),
        (with_field("sample.spv", 12, size), "limit"),
        (deep, "nested more than 16 deep"),
    ] {
        shell.write("file", file);
        for command in [
            "inspect file -k",
            "check file -t sm_80",
            "extract file -fo out",
            "pack file -o packed",
        ] {
            // Where other images are intact, the refusal of one part is a warning.
            let (status, complaint) = capped(&shell, 1024, command);
            assert!(
                matches!(status, Some(0..=2)) && complaint.contains(cause),
                "{command}: {status:?}, no `{cause}` in: {complaint}"
            );
        }
    }
}

#[test]
fn a_part_within_the_limits_that_memory_cannot_hold_is_an_error() {
    let shell = Shell::with(&[]);
    shell.write("file", zstd_fatbin(&vec![0; 4 << 20], 1500 << 20));
    let (status, complaint) = capped(&shell, 1024, "extract file -o out");
    assert_eq!(status, Some(2), "{complaint}");
    assert!(complaint.contains("not enough memory"), "{complaint}");
}

#[test]
fn extract_holds_one_image_at_a_time_and_only_once() {
    const IMAGE_MEBIBYTES: usize = 96;
    let text = ptx("8.0", "sm_80", "");
    let size = text.len() + (IMAGE_MEBIBYTES << 20);
    let shell = Shell::with(&[]);
    let frame = padded_zstd(text.as_bytes(), IMAGE_MEBIBYTES);
    shell.write("file", zstd_fatbin(&frame, size).repeat(2));
    let outcome = capped(&shell, 2 * IMAGE_MEBIBYTES, "extract file -o out");
    assert_eq!(outcome, (Some(0), String::new()));
    let length = |name: &String| shell.path("out").join(name).metadata().unwrap().len();
    let lengths: Vec<u64> = shell.list("out").iter().map(length).collect();
    assert_eq!(lengths, [size as u64; 2]);
}
