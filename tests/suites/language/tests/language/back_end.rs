//! Code that clang's SPIR-V back end gets wrong by itself. Every device must agree on it.

use crate::harness::Subject;
use offload::{Grid, RawPointer, Result};
use offload_conformance::assert_same;

cases![
    a_copy_may_have_a_source_that_is_not_aligned,
    a_pointer_may_be_null,
    a_shared_variable_keeps_its_size_under_an_atomic,
    a_true_comparison_of_vectors_is_minus_one,
    an_unsigned_division_keeps_the_bits_of_an_extended_sign,
    bit_fields_leave_their_neighbours_alone,
    integers_of_a_few_bits_wrap,
    long_multiplication_keeps_its_high_half,
    shared_memory_may_be_aligned_widely,
    signed_products_report_overflow,
    sums_and_differences_report_overflow,
    unoptimised_code_keeps_its_casts_and_ids,
];

fn a_pointer_may_be_null(subject: &Subject) -> Result<()> {
    let (input, mut out) = (
        subject.queue.upload(&[4_u32, 5])?,
        subject.queue.upload(&[0_u32; 2])?,
    );
    subject.launch("back_end", "optional", Grid::new(1, 2), (&input, &mut out))?;
    subject.launch(
        "back_end",
        "optional",
        Grid::new(1, 1),
        (RawPointer::NULL, &mut out),
    )?;
    assert_eq!(subject.queue.download(&out)?, [7, 5]);
    Ok(())
}

fn bit_fields_leave_their_neighbours_alone(subject: &Subject) -> Result<()> {
    let pack = |low: i32, middle: i32, high: i32| {
        let [a, b, c, _] = (low | (middle & 0x7ff) << 3 | (high & 0x3ff) << 14).to_le_bytes();
        [a, b, c, 0xa5, 0xa5, 0xa5]
    };
    let fields = || (0..40).map(|i| (i % 8, i * 50 - 1000, i * 25));
    let before: Vec<u8> = fields()
        .flat_map(|(low, middle, high)| pack(low, middle, high))
        .collect();
    let after: Vec<u8> = fields()
        .flat_map(|(low, middle, high)| pack(low, middle / 3 - low, high + 1000))
        .collect();
    let mut all = subject.queue.upload(&before)?;
    subject.launch("back_end", "bit_fields", Grid::new(1, 40), (&mut all,))?;
    assert_same(&subject.queue.download(&all)?, &after, "fields");
    Ok(())
}

fn integers_of_a_few_bits_wrap(subject: &Subject) -> Result<()> {
    let before: Vec<i32> = (-100..100).collect();
    let mut values = subject.queue.upload(&before)?;
    subject.launch(
        "back_end",
        "narrow_integers",
        Grid::new(2, 100),
        (&mut values,),
    )?;
    let after = |value: &i32| {
        let small = value << 27 >> 27;
        100 * (small / 3) + 10 * i32::from(small < -2) + ((value + 6) & 7)
    };
    assert_same(
        &subject.queue.download(&values)?,
        &before.iter().map(after).collect::<Vec<_>>(),
        "values",
    );
    Ok(())
}

fn long_multiplication_keeps_its_high_half(subject: &Subject) -> Result<()> {
    let (before, factor) = (
        [3, u64::MAX, 1 << 63, 0x1234_5678_9abc_def0],
        0xfedc_ba98_7654_3211_u64,
    );
    let mut values = subject.queue.upload(&before)?;
    subject.launch(
        "back_end",
        "multiply_high",
        Grid::new(1, 4),
        (&mut values, factor),
    )?;
    let high = before.map(|value| ((u128::from(value) * u128::from(factor)) >> 64) as u64);
    assert_eq!(subject.queue.download(&values)?, high);
    Ok(())
}

fn shared_memory_may_be_aligned_widely(subject: &Subject) -> Result<()> {
    let mut values = subject.queue.upload(&(0..32).collect::<Vec<u32>>())?;
    subject.launch("back_end", "aligned", Grid::new(1, 32), (&mut values,))?;
    assert_same(
        &subject.queue.download(&values)?,
        &(0..32).rev().collect::<Vec<_>>(),
        "reversed",
    );
    Ok(())
}

fn sums_and_differences_report_overflow(subject: &Subject) -> Result<()> {
    let values = [0, 1, -1, 7, 1 << 31, i64::MAX, i64::MIN];
    let (input, mut out) = (
        subject.queue.upload(&values)?,
        subject.queue.zeros::<i64>(9 * 49)?,
    );
    subject.launch(
        "back_end",
        "overflows",
        Grid::new([1, 1], [7, 7]),
        (&input, &mut out),
    )?;
    let results = |a: i64, b: i64| {
        let wide = [a.overflowing_add(b), a.overflowing_sub(b)];
        let narrow = [u32::overflowing_add, u32::overflowing_sub].map(|it| it(a as u32, b as u32));
        let all = wide
            .into_iter()
            .chain(narrow.map(|(value, wraps)| (value.into(), wraps)));
        let carry = (a as u64).checked_add(b as u64).is_none();
        all.flat_map(|(value, wraps)| [wraps.into(), value])
            .chain([carry.into()])
    };
    let pairs = values.into_iter().flat_map(|a| values.map(|b| (a, b)));
    let expected: Vec<i64> = pairs.flat_map(|(a, b)| results(a, b)).collect();
    assert_same(&subject.queue.download(&out)?, &expected, "results");
    Ok(())
}

fn signed_products_report_overflow(subject: &Subject) -> Result<()> {
    let values = [0, 1, -1, 64, -2, 1 << 62, i64::MIN];
    let input = subject.queue.upload(&values)?;
    let mut out = subject.queue.zeros::<i64>(4 * 49)?;
    let grid = Grid::new([1, 1], [7, 7]);
    subject.launch("back_end", "signed_products", grid, (&input, &mut out))?;
    let results = |a: i64, b: i64| {
        let (wide, narrow) = (a.overflowing_mul(b), (a as i8).overflowing_mul(b as i8));
        [wide.1.into(), wide.0, narrow.1.into(), narrow.0.into()]
    };
    let pairs = values.into_iter().flat_map(|a| values.map(|b| (a, b)));
    let expected: Vec<i64> = pairs.flat_map(|(a, b)| results(a, b)).collect();
    assert_same(&subject.queue.download(&out)?, &expected, "results");
    Ok(())
}

fn a_true_comparison_of_vectors_is_minus_one(subject: &Subject) -> Result<()> {
    let mut values = subject
        .queue
        .upload(&[[5.0_f32, 1.0, 2.0, 3.0], [3.0; 4]])?;
    let mut any = subject.queue.zeros::<u32>(2)?;
    subject.launch(
        "back_end",
        "comparisons",
        Grid::new(1, 2),
        (&mut values, &mut any),
    )?;
    assert_eq!(
        subject.queue.download(&values)?,
        [[0.0, -1.0, 0.0, 0.0], [0.0; 4]]
    );
    assert_eq!(subject.queue.download(&any)?, [3, 0]);
    Ok(())
}

fn unoptimised_code_keeps_its_casts_and_ids(subject: &Subject) -> Result<()> {
    let mut values = subject.queue.upload(&[0x7_0008_0009_u64, u64::MAX])?;
    subject.launch(
        "back_end",
        "casts_and_constants",
        Grid::new(1, 2),
        (&mut values,),
    )?;
    assert_eq!(subject.queue.download(&values)?, [9, 0x1_0000]);
    Ok(())
}

fn a_copy_may_have_a_source_that_is_not_aligned(subject: &Subject) -> Result<()> {
    let bytes: Vec<u8> = (0..32).collect();
    let (from, mut to) = (
        subject.queue.upload(&bytes)?,
        subject.queue.filled(56, 9_u8)?,
    );
    subject.launch(
        "back_end",
        "copy_and_clear",
        Grid::new(1, 1),
        (&from, &mut to),
    )?;
    let expected = [&bytes[1..25], &[7; 3], &[9; 5], &[0; 24]].concat();
    assert_eq!(subject.queue.download(&to)?, expected);
    Ok(())
}

fn an_unsigned_division_keeps_the_bits_of_an_extended_sign(subject: &Subject) -> Result<()> {
    let (input, mut out) = (
        subject.queue.upload(&[-3_i8, 7])?,
        subject.queue.zeros::<u64>(3)?,
    );
    subject.launch(
        "back_end",
        "divide_extended",
        Grid::new(1, 1),
        (&input, &mut out),
    )?;
    let expected = [
        -3_i64 as u64 % 6,
        u64::from(-3_i32 as u32 / 7),
        -3_000_000_i64 as u64 / 7,
    ];
    assert_eq!(subject.queue.download(&out)?, expected);
    Ok(())
}

fn a_shared_variable_keeps_its_size_under_an_atomic(subject: &Subject) -> Result<()> {
    let mut counts = subject.queue.upload(&[[7_u32; 16], [0; 16]])?;
    let grid = Grid::new(1, 40);
    subject.launch("back_end", "count_in_struct", grid, (&mut counts,))?;
    let mut expected = [7; 16];
    expected[0] += 40;
    assert_eq!(subject.queue.download(&counts)?[1], expected);
    Ok(())
}
