//! Images, kernels and variables.

use crate::harness::{KERNELS, Subject, launch, load, refused};
use offload::image::{Format, Packer, ParamKind};
use offload::{Backend, ErrorKind, Grid, Result};
use offload_conformance::{fixture, is_spirv_alone};

cases![
    takes_the_image_that_fits,
    takes_a_bare_image_at_any_alignment,
    refuses_an_image_for_another_device,
    refuses_a_cut_off_image,
    refuses_what_is_no_image,
    kernels_state_their_signatures,
    unknown_names_get_the_nearest,
    variables_are_read_from_the_image,
    variables_are_read_and_written_on_the_device,
    variables_are_checked_for_size,
    each_load_has_its_own_variables,
];

/// The device's own image, out of the fat binary.
fn bare_image(t: &Subject) -> Vec<u8> {
    let contents = offload::image::read(&KERNELS).expect("the fixture is sound");
    let chosen = contents.check(t.device.target()).chosen()[0];
    contents.images()[chosen]
        .bytes()
        .expect("it unpacks")
        .into_owned()
}

fn assert_runs(t: &Subject, file: &[u8]) -> Result<()> {
    let program = load(&t.device, file)?;
    let mut counter = t.queue.upload(&[1_u32, 2])?;
    launch(
        &t.queue,
        &program.kernel("bump")?,
        Grid::new(1, 2),
        (&mut counter,),
    )?;
    assert_eq!(t.queue.download(&counter)?, [2, 3]);
    program.unload()
}

fn takes_the_image_that_fits(t: &Subject) -> Result<()> {
    let format = match t.device.backend() {
        _ if is_spirv_alone() => Format::Spirv,
        Backend::Cuda => Format::Ptx,
        Backend::Amdgpu => Format::Amdgpu,
        Backend::LevelZero => Format::Spirv,
        _ => Format::Host,
    };
    let chosen = t.device.check(&KERNELS)?;
    assert_eq!(
        chosen.iter().map(|image| image.format).collect::<Vec<_>>(),
        [Some(format)]
    );
    assert!(t.program()?.images().eq(&chosen));
    assert_runs(t, &KERNELS)
}

fn takes_a_bare_image_at_any_alignment(t: &Subject) -> Result<()> {
    let shifted = [&[0][..], &bare_image(t)].concat();
    assert!(t.device.fits(&shifted[1..]));
    assert_runs(t, &shifted[1..])
}

fn refuses_an_image_for_another_device(t: &Subject) -> Result<()> {
    let (stranger, target) = (
        fixture("conformance.gfx803.co"),
        t.device.target().processor(),
    );
    let mut packer = Packer::new();
    packer.add(&stranger).expect("the fixture is sound");
    for file in [stranger, packer.finish()] {
        assert!(!t.device.fits(&file));
        refused(
            t.device.check(&file),
            ErrorKind::DoesNotFit,
            &["gfx803", target],
        );
        refused(
            load(&t.device, &file),
            ErrorKind::DoesNotFit,
            &["gfx803", target],
        );
    }
    t.assert_usable()
}

fn refuses_a_cut_off_image(t: &Subject) -> Result<()> {
    let image = bare_image(t);
    // Text that ends between two kernels is whole, so the cuts go just before a closing brace.
    let braces: Vec<usize> = (0..image.len())
        .filter(|at| image[*at..].starts_with(b"\n}"))
        .collect();
    let cuts = match t.device.backend() {
        Backend::Cuda if !is_spirv_alone() => vec![
            braces[0],
            braces[braces.len() / 2],
            braces[braces.len() - 1],
        ],
        _ => vec![
            24,
            100,
            image.len() / 3,
            image.len() / 2,
            image.len() - 4,
            image.len() - 1,
        ],
    };
    for cut in cuts {
        assert!(
            !t.device.fits(&image[..cut]),
            "{cut} of {} bytes fit",
            image.len()
        );
        refused(load(&t.device, &image[..cut]), ErrorKind::InvalidImage, &[]);
    }
    refused(
        load(&t.device, &KERNELS[..200]),
        ErrorKind::InvalidImage,
        &[],
    );
    t.assert_usable()
}

fn refuses_what_is_no_image(t: &Subject) -> Result<()> {
    for file in [&b""[..], b"int main() {}\n", &[0; 4096]] {
        refused(load(&t.device, file), ErrorKind::InvalidImage, &[]);
    }
    t.assert_usable()
}

fn kernels_state_their_signatures(t: &Subject) -> Result<()> {
    use ParamKind::{Pointer, Value};
    let signature = |name: &str| -> Result<Vec<(u32, u32, ParamKind)>> {
        Ok(t.kernel(name)?
            .params()
            .iter()
            .map(|param| (param.offset, param.size, param.kind))
            .collect())
    };
    assert_eq!(signature("empty")?, []);
    assert_eq!(
        signature("saxpy")?,
        [
            (0, 4, Value),
            (8, 8, Pointer),
            (16, 8, Pointer),
            (24, 4, Value)
        ]
    );
    // PTX does not say whether the u64 between these is a pointer.
    let aligned = signature("aligned")?;
    assert_eq!([aligned[0], aligned[2]], [(0, 1, Value), (16, 16, Value)]);
    assert_eq!(signature("reverse")?, [(0, 8, Pointer), (8, 4, Value)]);
    let names: Vec<&str> = t.program()?.kernel_names().collect();
    assert!(
        names.contains(&"reduce") && !names.contains(&"counter"),
        "{names:?}"
    );
    Ok(())
}

fn unknown_names_get_the_nearest(t: &Subject) -> Result<()> {
    let program = t.program()?;
    refused(
        program.kernel("saxpi"),
        ErrorKind::NotFound,
        &["`saxpi`", "`saxpy`"],
    );
    refused(program.kernel("bump\0"), ErrorKind::NotFound, &["`bump`"]);
    refused(
        program.kernel("counter"),
        ErrorKind::NotFound,
        &["`counter`"],
    );
    refused(
        program.global::<u32>("Countr"),
        ErrorKind::NotFound,
        &["`Countr`", "`counter`"],
    );
    refused(
        program.global::<u8>("saxpy"),
        ErrorKind::NotFound,
        &["`saxpy`"],
    );
    t.assert_usable()
}

fn variables_are_read_from_the_image(t: &Subject) -> Result<()> {
    let program = t.program()?;
    t.queue.write(&mut program.global("counter")?, &[7_u32])?;
    assert_eq!(program.initial_value::<u32>("counter")?, 41);
    assert_eq!(
        program.initial_value::<[u32; 4]>("table")?,
        [10, 20, 30, 40]
    );
    assert_eq!(program.initial_value::<[u32; 8]>("zeroed")?, [0; 8]);
    Ok(())
}

fn variables_are_read_and_written_on_the_device(t: &Subject) -> Result<()> {
    let program = t.program()?;
    let (counter, mut table) = (
        program.global::<u32>("counter")?,
        program.global::<u32>("table")?,
    );
    let (mut zeroed, mut out) = (program.global::<u32>("zeroed")?, t.device.alloc::<u32>(4)?);
    assert_eq!(t.queue.download(&table)?, [10, 20, 30, 40]);
    assert_eq!(t.queue.download(&zeroed)?, [0; 8]);
    t.queue.write(table.slice_mut(1..3)?, &[200, 300])?;
    t.queue.fill(&mut zeroed, 5)?;
    t.launch("use_globals", Grid::new(1, 4), (&mut out,))?;
    assert_eq!(t.queue.download(&out)?, [15, 205, 305, 45]);
    assert_eq!(t.queue.download(&counter)?, [42]);
    Ok(())
}

fn variables_are_checked_for_size(t: &Subject) -> Result<()> {
    let (program, invalid) = (t.program()?, ErrorKind::InvalidArgument);
    refused(
        program.global::<u64>("counter"),
        invalid,
        &["`counter`", "4 bytes"],
    );
    refused(
        program.initial_value::<[u32; 5]>("table"),
        invalid,
        &["`table`", "16", "20"],
    );
    let mut table = program.global::<u32>("table")?;
    refused(t.queue.write(&mut table, &[0; 5]), invalid, &["16", "20"]);
    assert_eq!(t.queue.download(&table)?, [10, 20, 30, 40]);
    Ok(())
}

fn each_load_has_its_own_variables(t: &Subject) -> Result<()> {
    let mut out = t.device.alloc::<u32>(4)?;
    let untouched = t.program()?.global::<u32>("counter")?;
    for _ in 0..2 {
        let program = load(&t.device, &KERNELS)?;
        launch(
            &t.queue,
            &program.kernel("use_globals")?,
            Grid::new(1, 4),
            (&mut out,),
        )?;
        assert_eq!(t.queue.download(&program.global::<u32>("counter")?)?, [42]);
        program.unload()?;
    }
    assert_eq!(t.queue.download(&untouched)?, [41]);
    Ok(())
}
