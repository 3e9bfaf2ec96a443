//! Copies and fills of boxes, each checked against loops over the elements.

use crate::any_buffer::Any;
use crate::graphs::replay;
use crate::harness::{
    Subject, assert_same, random_bytes, random_words, refused, stall, while_held,
};
use offload::ErrorKind::InvalidArgument;
use offload::{BoxLayout, Enqueue, Pod, Result};

cases![
    boxes_of_any_shape_and_alignment,
    boxes_between_all_kinds_of_memory,
    boxes_to_and_from_every_other_device,
    boxes_of_ordinary_memory,
    large_boxes_of_ordinary_memory,
    box_fills_with_any_element,
    periodic_halos_on_a_queue_and_in_a_graph,
    a_graph_copies_boxes_of_pinned_memory,
    boxes_are_ordered_across_queues,
    a_box_write_does_not_wait_for_a_callback,
    a_bad_box_is_refused_by_its_axis,
];

/// A box as the numbers that make it.
#[derive(Clone, Copy, Debug)]
struct Place {
    origin: [usize; 3],
    size: [usize; 3],
    pitches: [usize; 2],
}

impl Place {
    fn new(origin: [usize; 3], size: [usize; 3], pitches: [usize; 2]) -> Self {
        Self {
            origin,
            size,
            pitches,
        }
    }

    fn packed(size: [usize; 3]) -> Self {
        Self::new([0; 3], size, [size[0], size[0] * size[1]])
    }

    /// A box of `size` with random gaps, which are often none.
    fn random(size: [usize; 3], random: &mut fastrand::Rng, step: usize) -> Self {
        let mut gap = || random.usize(0..6).saturating_sub(2);
        let origin = [gap() * step, gap(), gap()];
        let row = origin[0] + size[0] + gap() * step;
        Self::new(
            origin,
            size,
            [row, row * (origin[1] + size[1]) + gap() * step],
        )
    }

    fn layout(&self) -> BoxLayout {
        let whole: [usize; 3] = std::array::from_fn(|axis| self.origin[axis] + self.size[axis]);
        let whole = BoxLayout::pitched(whole, self.pitches[0], self.pitches[1]).unwrap();
        whole.part(self.origin, self.size).unwrap()
    }

    /// The index of each row's first element.
    fn rows(self) -> impl Iterator<Item = usize> {
        let ([x, y, z], [row, plane]) = (self.origin, self.pitches);
        let rows_of = move |z| (y..y + self.size[1]).map(move |y| x + y * row + z * plane);
        (z..z + self.size[2]).flat_map(rows_of)
    }

    /// The length of the shortest buffer that holds it.
    fn needs(&self) -> usize {
        self.rows().last().unwrap() + self.size[0]
    }

    fn copy<T: Copy>(self, to: &mut [T], from_place: Self, from: &[T]) {
        for (target, source) in self.rows().zip(from_place.rows()) {
            to[target..][..self.size[0]].copy_from_slice(&from[source..][..self.size[0]]);
        }
    }

    fn fill<T: Copy>(self, to: &mut [T], value: T) {
        self.rows()
            .for_each(|row| to[row..][..self.size[0]].fill(value));
    }
}

/// Pairs of destination and source: short rows and long ones, with gaps on either side or both.
fn pairs() -> [(Place, Place); 4] {
    let with_gaps =
        |size: [usize; 3]| Place::new([8, 1, 1], size, [size[0] + 24, (size[0] + 24) * 6]);
    [
        (Place::packed([8, 4, 3]), with_gaps([8, 4, 3])),
        (with_gaps([600, 3, 2]), Place::packed([600, 3, 2])),
        (
            with_gaps([601, 2, 2]),
            Place::new([1, 0, 0], [601, 2, 2], [700, 1501]),
        ),
        (with_gaps([3, 5, 1]), with_gaps([3, 5, 1])),
    ]
}

fn boxes_of_any_shape_and_alignment(t: &Subject) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(15);
    for round in 0..60 {
        let step = 1 << (round % 5);
        let size = [
            random.usize(1..5) * step,
            random.usize(1..4),
            random.usize(1..4),
        ];
        let [to, from] = [(); 2].map(|()| Place::random(size, &mut random, step));
        let (mut expected, data) = (
            random_bytes(1, to.needs() + 7),
            random_bytes(2, from.needs()),
        );
        let (mut target, source) = (t.queue.upload(&expected)?, t.queue.upload(&data)?);
        (t.queue).copy_box(&mut target, to.layout(), &source, from.layout())?;
        to.copy(&mut expected, from, &data);
        assert_same(&t.queue.download(&target)?, &expected, (to, from));
    }
    Ok(())
}

/// Copies each of the `pairs` from each kind of memory of `reader` to each of `writer`.
fn between_all_kinds(
    t: &Subject,
    writer: &offload::Device,
    reader: &offload::Device,
) -> Result<()> {
    for (to, from) in pairs() {
        let (before, data) = (
            random_bytes(3, to.needs() + 5),
            random_bytes(4, from.needs()),
        );
        let mut expected = before.clone();
        to.copy(&mut expected, from, &data);
        let mut targets = Any::of_each_kind(writer, before.len())?;
        for (kind, mut source) in Any::of_each_kind(reader, data.len())? {
            t.queue.write(source.target(), &data)?;
            for (other, target) in &mut targets {
                t.queue.write(target.target(), &before)?;
                (t.queue).copy_box(target.target(), to.layout(), source.source(), from.layout())?;
                let found = t.queue.download(target.source())?;
                assert_same(&found, &expected, (writer, *other, reader, kind, to));
            }
        }
    }
    Ok(())
}

fn boxes_between_all_kinds_of_memory(t: &Subject) -> Result<()> {
    between_all_kinds(t, &t.device, &t.device)
}

fn boxes_to_and_from_every_other_device(t: &Subject) -> Result<()> {
    for other in t.others() {
        between_all_kinds(t, &other, &t.device)?;
        between_all_kinds(t, &t.device, &other)?;
        let (to, from) = pairs()[2];
        let mut targets = Any::of_each_kind(&other, to.needs())?;
        targets
            .iter_mut()
            .try_for_each(|(_, it)| write_fill_and_read(t, it, to, from))?;
    }
    Ok(())
}

/// Takes a box of ordinary memory to `buffer` and back, and then fills it there.
fn write_fill_and_read(t: &Subject, buffer: &mut Any, place: Place, host: Place) -> Result<()> {
    let (mut expected, data) = (
        random_bytes(5, place.needs()),
        random_bytes(6, host.needs()),
    );
    t.queue.write(buffer.target(), &expected)?;
    (t.queue).write_box(buffer.target(), place.layout(), &data, host.layout())?;
    place.copy(&mut expected, host, &data);
    assert_same(
        &t.queue.download(buffer.source())?,
        &expected,
        ("write", place),
    );

    let mut back = vec![0xee; host.needs() + 3];
    let mut expected_back = back.clone();
    (t.queue).read_box(buffer.source(), place.layout(), &mut back, host.layout())?;
    host.copy(&mut expected_back, host, &data);
    assert_same(&back, &expected_back, ("read", place));

    t.queue.fill_box(buffer.target(), place.layout(), 7)?;
    place.fill(&mut expected, 7);
    assert_same(
        &t.queue.download(buffer.source())?,
        &expected,
        ("fill", place),
    );
    Ok(())
}

fn boxes_of_ordinary_memory(t: &Subject) -> Result<()> {
    for (place, host) in pairs() {
        for (_, mut buffer) in Any::of_each_kind(&t.device, place.needs())? {
            write_fill_and_read(t, &mut buffer, place, host)?;
        }
    }
    Ok(())
}

/// The box is packed in two parts, each in many chunks that end within a row.
fn large_boxes_of_ordinary_memory(t: &Subject) -> Result<()> {
    let size = [100_003, 7, 97];
    let (packed, host) = (
        Place::packed(size),
        Place::new([5, 1, 0], size, [100_010, 800_081]),
    );
    let data = random_bytes(7, host.needs());
    let mut buffer = t.device.alloc::<u8>(packed.needs())?;
    stall(&t.queue)?;
    (t.queue).write_box(&mut buffer, packed.layout(), &data, host.layout())?;
    let mut expected = vec![0; packed.needs()];
    packed.copy(&mut expected, host, &data);
    assert_same(&t.queue.download(&buffer)?, &expected, "write");
    let (mut back, mut expected) = (vec![0; data.len()], vec![0; data.len()]);
    (t.queue).read_box(&buffer, packed.layout(), &mut back, host.layout())?;
    host.copy(&mut expected, host, &data);
    assert_same(&back, &expected, "read");
    Ok(())
}

fn fill_with<T: Pod + PartialEq + std::fmt::Debug>(t: &Subject, value: T) -> Result<()> {
    let places = [
        Place::new([1, 1, 1], [1, 5, 3], [4, 28]),
        Place::new([0, 0, 0], [4, 3, 2], [8, 40]),
        Place::new([0, 2, 0], [3, 1, 7], [3, 9]),
        Place::packed([3, 2, 2]),
    ];
    for place in places {
        let mut expected = vec![T::zeroed(); place.needs() + 2];
        let [mut direct, mut recorded] = [t.queue.upload(&expected)?, t.queue.upload(&expected)?];
        t.queue.fill_box(&mut direct, place.layout(), value)?;
        let mut recording = t.device.record_graph()?;
        recording.fill_box(&mut recorded, place.layout(), value)?;
        replay(&mut recording.build()?, &t.queue)?;
        place.fill(&mut expected, value);
        assert_same(&t.queue.download(&direct)?, &expected, (value, place));
        assert_same(
            &t.queue.download(&recorded)?,
            &expected,
            ("graph", value, place),
        );
    }
    Ok(())
}

fn box_fills_with_any_element(t: &Subject) -> Result<()> {
    fill_with(t, 0x12_u8)?;
    fill_with(t, 0x1234_u16)?;
    fill_with(t, 1.5_f32)?;
    fill_with(t, -0.1_f64)?;
    fill_with(t, [1_u32, 2, 3, 4])?;
    fill_with(t, [1_u8, 2, 3])?;
    fill_with(t, [9_u32; 3])?;
    fill_with(t, [1_u64, 2, 3, 4, 5])
}

const EDGE: usize = 6;

/// The layer `at` across `axis` of a cube.
fn layer(axis: usize, at: usize) -> Place {
    let (mut origin, mut size) = ([0; 3], [EDGE; 3]);
    (origin[axis], size[axis]) = (at, 1);
    Place::new(origin, size, [EDGE, EDGE * EDGE])
}

/// Each outer layer of a cube, with the inner layer on the opposite side.
fn halos() -> impl Iterator<Item = (Place, Place)> {
    let of_axis = |axis| {
        [(0, EDGE - 2), (EDGE - 1, 1)].map(|(to, from)| (layer(axis, to), layer(axis, from)))
    };
    (0..3).flat_map(of_axis)
}

fn wrap_around(to: &mut impl Enqueue, cube: &mut offload::Buffer<u32>) -> Result<()> {
    halos()
        .try_for_each(|(halo, inner)| to.copy_box_within(&mut *cube, halo.layout(), inner.layout()))
}

fn periodic_halos_on_a_queue_and_in_a_graph(t: &Subject) -> Result<()> {
    let mut cube = t.device.alloc::<u32>(EDGE.pow(3))?;
    let mut recording = t.device.record_graph()?;
    wrap_around(&mut recording, &mut cube)?;
    let mut graph = recording.build()?;
    for seed in 0..3 {
        let mut expected = random_words(seed, EDGE.pow(3));
        t.queue.write(&mut cube, &expected)?;
        match seed {
            0 => wrap_around(&mut &t.queue, &mut cube)?,
            _ => replay(&mut graph, &t.queue)?,
        }
        for (halo, inner) in halos() {
            let before = expected.clone();
            halo.copy(&mut expected, inner, &before);
        }
        assert_same(&t.queue.download(&cube)?, &expected, seed);
    }
    Ok(())
}

fn a_graph_copies_boxes_of_pinned_memory(t: &Subject) -> Result<()> {
    for (middle, ends) in pairs() {
        let data = random_bytes(8, ends.needs());
        let pinned = || t.device.alloc_pinned::<u8>(data.len());
        let (mut input, mut output, mut second) = (pinned()?, pinned()?, pinned()?);
        let mut on_device = t.device.alloc::<u8>(middle.needs())?;
        input.as_mut_slice()?.copy_from_slice(&data);
        let (ends_box, middle_box) = (ends.layout(), middle.layout());
        let mut expected = vec![1; data.len()];
        ends.copy(&mut expected, ends, &data);
        let mut recording = t.device.record_graph()?;
        recording.fill(&mut output, 1)?;
        recording.copy_box(&mut on_device, middle_box, &input, ends_box)?;
        recording.copy_box(&mut output, ends_box, &on_device, middle_box)?;
        replay(&mut recording.build()?, &t.queue)?;
        assert_same(output.as_slice()?, &expected, middle);
        let mut recording = t.device.record_graph()?;
        recording.fill(&mut second, 1)?;
        recording.copy_box(&mut second, ends_box, &output, ends_box)?;
        replay(&mut recording.build()?, &t.queue)?;
        assert_same(second.as_slice()?, &expected, ("within the host", middle));
    }
    Ok(())
}

fn boxes_are_ordered_across_queues(t: &Subject) -> Result<()> {
    let (other, face) = (t.device.queue()?, layer(0, 2).layout());
    let flat = BoxLayout::new(face.size());
    let mut cube = t.queue.zeros::<u32>(EDGE.pow(3))?;
    let mut packed = t.queue.zeros::<u32>(face.len())?;
    // The other queue reads what a late one writes, and must be done before that is replaced.
    stall(&t.queue)?;
    t.queue.fill_box(&mut cube, face, 5)?;
    other.copy_box(&mut packed, flat, &cube, face)?;
    assert_eq!(other.download(&packed)?, [5; EDGE * EDGE]);
    t.queue.fill_box(&mut cube, face, 6)?;
    stall(&other)?;
    other.copy_box(&mut packed, flat, &cube, face)?;
    t.queue.fill_box(&mut cube, face, 7)?;
    drop(cube);
    assert_eq!(t.queue.download(&packed)?, [6; EDGE * EDGE]);
    Ok(())
}

fn a_box_write_does_not_wait_for_a_callback(t: &Subject) -> Result<()> {
    let (place, host) = pairs()[2];
    for (_, mut buffer) in Any::of_each_kind(&t.device, place.needs())? {
        let (mut expected, mut data) = (vec![0; place.needs()], random_bytes(9, host.needs()));
        t.queue.write(buffer.target(), &expected)?;
        place.copy(&mut expected, host, &data);
        while_held(&t.queue, || {
            (t.queue).write_box(buffer.target(), place.layout(), &data, host.layout())?;
            data.fill(0);
            Ok(())
        })?;
        assert_same(&t.queue.download(buffer.source())?, &expected, place);
    }
    Ok(())
}

fn a_bad_box_is_refused_by_its_axis(t: &Subject) -> Result<()> {
    let (cube, data) = (BoxLayout::new([4, 4, 4]), random_words(1, 64));
    let (mut buffer, source) = (t.queue.upload(&data)?, t.queue.zeros::<u32>(64)?);
    let bad = |outcome: Result<()>, words: &[&str]| refused(outcome, InvalidArgument, words);
    bad(
        cube.part([0, 3, 0], [1, 2, 1]).map(drop),
        &["3..5 along y", "4 elements"],
    );
    bad(
        cube.part([0, 0, usize::MAX], [1, 1, 2]).map(drop),
        &["along z"],
    );
    bad(
        BoxLayout::pitched([4, 2], 3, 0).map(drop),
        &["pitch along y is 3", "takes 4"],
    );
    bad(
        BoxLayout::pitched([4, 2, 2], 5, 9).map(drop),
        &["pitch along z is 9", "takes 10"],
    );
    let huge = usize::MAX;
    for (size, axis) in [
        ([65, 1, 1], "x"),
        ([8, 9, 1], "y"),
        ([4, 4, 5], "z"),
        ([huge; 3], "x"),
        ([2, huge, huge], "y"),
    ] {
        let (layout, axis) = (BoxLayout::new(size), format!("along {axis}"));
        bad(
            t.queue.fill_box(&mut buffer, layout, 1),
            &["destination", &axis, "has 64"],
        );
        bad(
            t.queue.write_box(&mut buffer, cube, &data, layout),
            &["source", &axis],
        );
        bad(
            t.device.record_graph()?.fill_box(&mut buffer, layout, 1),
            &[&axis],
        );
    }
    let narrow = cube.part([0, 0, 0], [3, 4, 4])?;
    bad(
        t.queue.copy_box(&mut buffer, narrow, &source, cube),
        &["along x", "has 4", "destination 3"],
    );
    bad(
        t.queue
            .copy_box(&mut buffer, cube, &source, BoxLayout::new([4, 4, 0])),
        &["along z"],
    );
    let shifted = cube.part([1, 0, 0], [3, 4, 4])?;
    bad(
        t.queue.copy_box_within(&mut buffer, narrow, shifted),
        &["overlap"],
    );

    // An empty box, and one that is copied onto itself, change nothing.
    let empty = BoxLayout::new([huge, huge, 0]);
    t.queue.copy_box(&mut buffer, empty, &source, empty)?;
    t.queue.fill_box(&mut buffer, empty, 1)?;
    t.queue.copy_box_within(&mut buffer, narrow, narrow)?;
    assert_eq!(t.queue.download(&buffer)?, data);
    Ok(())
}
