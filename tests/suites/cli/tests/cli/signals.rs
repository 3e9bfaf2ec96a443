//! Commands that a signal interrupts. Named pipes hold each one at a known step.

use crate::run::saxpy_inputs;
use crate::shell::{OFFLOAD, Shell};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

const SIGNALS: [(&str, i32); 3] = [("HUP", 1), ("INT", 2), ("TERM", 15)];

/// The command in a process group of its own, with `settings` for `env`.
fn command(shell: &Shell, settings: &str, arguments: &str) -> Command {
    let mut command = shell.command("env", &format!("--default-signal {settings}"));
    command.arg(OFFLOAD).args(arguments.split(' '));
    command.stdout(Stdio::null()).stderr(Stdio::piped());
    command.process_group(0);
    command
}

#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if is_done() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

#[track_caller]
fn assert_ends_quietly_by(signal: i32, child: Child) {
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(signal), "{output:?}");
    assert_eq!(output.stderr, b"");
}

/// A `run` that has drafted `y.npy`, and waits for a reader of `pipe`.
fn held_run(shell: &Shell, settings: &str) -> Child {
    let arguments =
        "run conformance.offload saxpy 2.0 inout:y.npy inout:x.npy:pipe 1000 -d cpu --untyped";
    let child = command(shell, settings, arguments).spawn().unwrap();
    wait_until(|| shell.list(".")[0].starts_with(".offload-"));
    child
}

#[test]
fn an_interrupted_run_leaves_no_draft() {
    let shell = saxpy_inputs();
    shell.tool("mkfifo", "pipe");
    let before = shell.list(".");
    for (name, signal) in SIGNALS {
        let child = held_run(&shell, "");
        shell.script(&format!("kill -{name} {}", child.id()));
        assert_ends_quietly_by(signal, child);
        assert_eq!(shell.list("."), before);
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let shell = saxpy_inputs();
    shell.tool("mkfifo", "pipe");
    let child = held_run(&shell, "--ignore-signal=HUP");
    shell.script(&format!("kill -HUP {}", child.id()));
    // This end lets the command write, and does not wait if the command has ended.
    let mut both_ways = File::options();
    let _pipe = both_ways.read(true).write(true).open(shell.path("pipe"));
    assert!(child.wait_with_output().unwrap().status.success());
}

#[test]
fn an_interrupted_pack_or_extract_leaves_no_draft() {
    // This preloaded library sends a signal in place of writing the draft.
    let source = "#include <signal.h>\nint getpid(void), pause(void);
        void write(void) { kill(getpid(), SIGTERM); for (;;) pause(); }";
    let shell = Shell::with(&["images/sm_80.cubin"]);
    shell.write("stop.c", source);
    shell.tool("clang-22", "-w -shared -fPIC stop.c -o stop.so");
    fs::create_dir(shell.path("out")).unwrap();
    for arguments in ["pack sm_80.cubin -o out/k", "extract sm_80.cubin -fo out"] {
        let child = command(&shell, "LD_PRELOAD=./stop.so", arguments).spawn();
        assert_ends_quietly_by(15, child.unwrap());
        assert_eq!(shell.list("out"), [""; 0]);
    }
}

#[test]
fn an_interrupted_build_leaves_no_folder_and_no_compiler() {
    // A terminal signals the whole group, which `kill` writes with a minus sign.
    for receiver in ["", "-"] {
        for (name, signal) in SIGNALS {
            let shell = Shell::with(&[]);
            shell.write("k.c", "#include \"pipe\"");
            shell.tool("mkfifo", "pipe");
            fs::create_dir(shell.path("tmp")).unwrap();
            // With this flag, it is a child of clang that reads the pipe.
            let arguments = "build k.c -t host -o k -- -fno-integrated-cc1";
            let child = command(&shell, "TMPDIR=tmp", arguments).spawn().unwrap();
            let mut pipe = File::create(shell.path("pipe")).unwrap();
            assert_ne!(shell.list("tmp"), [""; 0]);
            shell.script(&format!("kill -{name} -- {receiver}{}", child.id()));
            assert_ends_quietly_by(signal, child);
            assert_eq!(shell.list("tmp"), [""; 0]);
            assert_eq!(shell.list("."), ["k.c", "pipe", "tmp"]);
            // Writing fails once the pipe has no reader.
            wait_until(|| pipe.write(b" ").is_err());
        }
    }
}
