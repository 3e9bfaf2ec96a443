//! The commands that a user types first.

use offload_suite_intel::is_on;
use std::process::Command;

/// What `cargo run` prints with these blank-separated arguments.
fn run(arguments: &str, variables: &[(&str, &str)]) -> String {
    let output = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--features", "level-zero"])
        .args(arguments.split_whitespace())
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.."))
        // These programs keep the shared runtime until they end.
        .env_remove("ZEL_ENABLE_BASIC_LEAK_CHECKER")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && !printed.contains("MISUSE"),
        "{printed}"
    );
    printed
}

fn has_line(printed: &str, words: [&str; 2]) -> bool {
    printed
        .lines()
        .any(|line| words.iter().all(|word| line.contains(word)))
}

#[test]
fn the_example_runs() {
    if is_on("level-zero") {
        let printed = run("--package offload --example saxpy", &[]);
        assert!(
            has_line(&printed, ["level-zero:0", "results are correct"]),
            "{printed}"
        );
    }
}

#[test]
fn offload_devices_lists_the_gpus_or_says_what_is_missing() {
    if !is_on("level-zero") {
        return;
    }
    let folder = crate::folder_with_broken_loader();
    let cases = [
        (("ZE_RIG_DEVICES", "1"), ["level-zero:0", "12.60.7"]),
        (
            ("ZE_RIG_DEVICES", "0"),
            [
                "level-zero",
                "no device: the Level Zero loader is installed",
            ],
        ),
        (
            ("LD_LIBRARY_PATH", folder.path().to_str().unwrap()),
            ["no driver", "libze_loader.so.1"],
        ),
    ];
    for (variable, words) in cases {
        let printed = run("--package offload-cli -- devices", &[variable]);
        assert!(
            has_line(&printed, words) && printed.contains("host:0"),
            "{printed}"
        );
    }
}
