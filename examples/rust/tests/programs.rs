//! Runs each program, which checks its own results, on the device that `Device::open` gives.
//! `OFFLOAD_TEST_REQUIRE=<backend>` makes that the back end's first. The sizes leave groups part full.

use std::process::Command;

fn run(program: &str, flags: &str, expected: &str) {
    let mut command = Command::new(program);
    if let Some(backend) = std::env::var_os("OFFLOAD_TEST_REQUIRE") {
        command.env("OFFLOAD_DEVICE", backend);
    }
    let output = command.args(flags.split(' ')).output().unwrap();
    let [said, complaints] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    // Past the test harness, to where a rig looks for its checker's words.
    std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("{said}{complaints}").as_bytes(),
    )
    .unwrap();
    assert!(
        output.status.success(),
        "{program} ended with {}",
        output.status
    );
    assert!(
        said.contains(expected),
        "{program} did not say `{expected}`"
    );
}

#[test]
fn matmul() {
    let flags = "--rows 35 --inner 21 --columns 18";
    run(
        env!("CARGO_BIN_EXE_matmul"),
        flags,
        "35 x 18 product is correct",
    );
}

#[test]
fn histogram() {
    run(
        env!("CARGO_BIN_EXE_histogram"),
        "--bytes 20001",
        "20001 bytes are correct",
    );
}

#[test]
fn pipeline() {
    let flags = "--words 5000 --chunk 700 --steps 9";
    run(
        env!("CARGO_BIN_EXE_pipeline"),
        flags,
        "5000 words are correct on two queues",
    );
}

#[test]
fn babelstream() {
    for clock in ["host", "device"] {
        let flags = format!("--elements 1500 --repeats 2 --clock {clock}");
        run(
            env!("CARGO_BIN_EXE_babelstream"),
            &flags,
            "1500 doubles are correct",
        );
    }
}
