//! Instructions of SPIR-V that clang rarely writes, through our own compiler.

use crate::harness::Subject;
use offload::{Grid, Program, Result};

cases![
    integers_of_odd_widths_wrap_and_keep_their_sign,
    vectors_are_indexed_and_read_as_other_lanes,
    a_switch_enters_a_loop_at_either_entrance,
    constants_are_specialised_and_point_to_each_other,
    structs_are_copied_packed_and_passed_by_value,
    a_generic_pointer_tells_its_memory,
];

/// Checks the first words that `kernel` writes for each pair of arguments.
fn check<const N: usize>(
    subject: &Subject,
    (kernel, constants): (&str, &[(u32, u64)]),
    arguments: &[(u64, u64)],
    expected: impl Fn(u64, u64) -> [u64; N],
) -> Result<()> {
    let module = offload::specialize(&offload_conformance::fixture("instructions.spv"), constants)?;
    // SAFETY: the module has no constructors.
    let program: Program = unsafe { subject.device.load(&module) }?;
    for &(a, b) in arguments {
        let mut out = subject.queue.upload(&[0u64; N])?;
        // SAFETY: each kernel writes `N` words.
        unsafe {
            (subject.queue).launch(&program.kernel(kernel)?, Grid::new(1, 1), (&mut out, a, b))
        }?;
        assert_eq!(
            subject.queue.download(&out)?,
            expected(a, b),
            "{a:#x} {b:#x}"
        );
    }
    Ok(())
}

fn integers_of_odd_widths_wrap_and_keep_their_sign(subject: &Subject) -> Result<()> {
    let arguments = [
        (1003, 7),
        (0x12ff_fc15, 7),
        (1003, 0xff_fff9),
        (0x80_0006, 0xff_fffb),
        (21, 0xff_fff9),
    ];
    check(subject, ("odd_widths", &[]), &arguments, |a, b| {
        let [x, y] = [a, b].map(|bits| (bits << 40).cast_signed() >> 40);
        let modulo = (x % y + y) % y;
        [
            (x * x + x) & 7,
            x / y,
            modulo,
            x >> 3 & 0xff_ffff,
            (x < y).into(),
            modulo,
        ]
        .map(i64::cast_unsigned)
    })
}

fn vectors_are_indexed_and_read_as_other_lanes(subject: &Subject) -> Result<()> {
    let arguments = [0, 1, 3].map(|lane| (0x8877_6655_4433_2211, lane));
    check(subject, ("lanes", &[]), &arguments, |a, lane| {
        let changed = a & !(0xffff << (16 * lane)) | 7 << (16 * lane);
        [
            changed,
            a >> (16 * lane) & 0xffff,
            0x22_1166,
            0x2211_6655_8877,
        ]
    })
}

fn a_switch_enters_a_loop_at_either_entrance(subject: &Subject) -> Result<()> {
    check(
        subject,
        ("paths", &[]),
        &[(1 << 32, 100), (5, 2), (1, 100), (5 << 32 | 5, 9)],
        |a, end| {
            let (mut u, mut v) = if a == 1 << 32 || a == 5 {
                (3, 1)
            } else {
                (3, 2)
            };
            while u < end {
                (u, v) = (u + v, u);
            }
            [u, v]
        },
    )
}

fn constants_are_specialised_and_point_to_each_other(subject: &Subject) -> Result<()> {
    for (constants, length) in [(&[][..], 3), (&[(1, 5)], 5), (&[(2, 1), (1, 20)], 40)] {
        check(subject, ("constants", constants), &[(0, 0)], |_, _| {
            [length, 3, 1]
        })?;
    }
    Ok(())
}

fn structs_are_copied_packed_and_passed_by_value(subject: &Subject) -> Result<()> {
    let arguments = [1, 3, 8].map(|bytes| (0x1877_6655_4433_2211, bytes));
    check(subject, ("copies", &[]), &arguments, |a, bytes| {
        [
            2 * a,
            a & u64::MAX >> (64 - 8 * bytes),
            a << 8 | bytes,
            a >> 56,
        ]
    })
}

fn a_generic_pointer_tells_its_memory(subject: &Subject) -> Result<()> {
    check(
        subject,
        ("spaces", &[]),
        &[(1, 9), (2, 9), (3, 9)],
        |memory, stored| [memory, 2, if memory == 3 { stored } else { 0 }],
    )
}
