//! The example plugin, through the same API as any other device.

use offload::{Backend, Device, ErrorKind, Grid, Result, Runtime};
use rpn_plugin::RpnPlugin;
use std::sync::mpsc;

const IMAGE: &[u8] = b"#rpn\r\nsaxpy: a x * y +\r\n\r\ngap: x x * y -\r\n";

fn runtime() -> Runtime {
    Runtime::builder().plugin(RpnPlugin).build()
}

fn calculator() -> Result<Device> {
    runtime().select("rpn")
}

#[test]
fn it_comes_just_before_the_cpu() {
    let backends: Vec<Backend> = runtime().devices().iter().map(Device::backend).collect();
    assert!(
        backends.ends_with(&[Backend::Other("rpn"), Backend::Host]),
        "{backends:?}"
    );
}

#[test]
fn the_runtime_orders_its_queues() -> Result<()> {
    const N: u32 = 1000;
    let device = calculator()?;
    // SAFETY: loading runs nothing.
    let program = unsafe { device.load(IMAGE)? };
    let (first, second) = (device.queue()?, device.queue()?);
    let values: Vec<f32> = (0..N).map(|i| i as f32).collect();
    let (x, mut y) = (first.upload(&values)?, first.filled(values.len(), 1.0_f32)?);

    let (open, gate) = mpsc::channel::<()>();
    first.call_host(move || _ = gate.recv())?;
    for (queue, name) in [(&first, "saxpy"), (&second, "gap")] {
        // SAFETY: both buffers have `N` elements.
        unsafe {
            queue.launch(
                &program.kernel(name)?,
                Grid::cover(N, 64),
                (2.0_f32, &x, &mut y, N),
            )?
        };
    }
    assert!(!second.record()?.is_finished()?);
    drop(open);
    let expected: Vec<f32> = values.iter().map(|x| x * x - (2.0 * x + 1.0)).collect();
    assert_eq!(second.download(&y)?, expected);
    Ok(())
}

#[test]
fn the_runtime_checks_arguments_and_replays_graphs() -> Result<()> {
    let device = calculator()?;
    // SAFETY: loading runs nothing.
    let saxpy = unsafe { device.load(IMAGE)? }.kernel("saxpy")?;
    let (queue, grid) = (device.queue()?, Grid::new(1, 2));
    let (x, mut y) = (queue.upload(&[1.0_f32, 2.0])?, queue.zeros::<f32>(2)?);
    // SAFETY: the launch is refused, for its `double`.
    let refused = unsafe { queue.launch(&saxpy, grid, (3.0_f64, &x, &mut y, 2_u32)) };
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidArgument);

    let mut recording = device.record_graph()?;
    recording.launch(&saxpy, grid, (3.0_f32, &x, &mut y, 2_u32))?;
    let mut graph = recording.build()?;
    for _ in 0..2 {
        // SAFETY: both buffers have two elements, and nothing else uses them.
        unsafe { graph.replay(&queue)? };
    }
    assert_eq!(queue.download(&y)?, [6.0, 12.0]);
    Ok(())
}

#[test]
fn the_plugin_judges_its_own_format() -> Result<()> {
    let device = calculator()?;
    assert!(device.fits(IMAGE));
    assert!(!Device::select("cpu")?.fits(IMAGE));
    for (kernels, kind, words) in [
        (
            "k: x x x x x + + + +",
            ErrorKind::DoesNotFit,
            "holds 4 values",
        ),
        (
            "k: x z +",
            ErrorKind::InvalidImage,
            "line 2: \"z\" is none of",
        ),
        ("k: x +", ErrorKind::InvalidImage, "needs two values"),
        ("k: x y", ErrorKind::InvalidImage, "leaves 2 values"),
        (
            "k: x\nk: y",
            ErrorKind::InvalidImage,
            "line 3 defines \"k\" again",
        ),
        ("x y +", ErrorKind::InvalidImage, "line 2 is not"),
    ] {
        let error = device
            .check(format!("#rpn\n{kernels}").as_bytes())
            .unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
    let for_others = include_bytes!(concat!(env!("OUT_DIR"), "/matmul.offload"));
    assert_eq!(
        device.check(for_others).unwrap_err().kind(),
        ErrorKind::DoesNotFit
    );
    Ok(())
}
