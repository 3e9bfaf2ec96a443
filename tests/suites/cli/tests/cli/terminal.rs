//! How output behaves on terminals and pipes.

use crate::shell::{OFFLOAD, Shell, column, patched};
use offload_conformance::fixture;

/// What the command shows on a pseudo-terminal.
fn on_terminal(shell: &Shell, variables: &str, arguments: &str) -> String {
    let line = format!("TERM=xterm {variables} '{OFFLOAD}' {arguments}");
    let output = shell
        .command("script", "-q /dev/null -c")
        .arg(line)
        .output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
fn colour_is_for_terminals_only() {
    let shell = Shell::with(&["images/sm_80.cubin"]);
    let arguments = "check sm_80.cubin -t sm_80";
    let piped = shell.text(arguments);
    assert!(!piped.contains('\x1b'));
    assert!(on_terminal(&shell, "", arguments).contains("\x1b[32mfits"));
    assert_eq!(
        on_terminal(&shell, "NO_COLOR=1", arguments).replace('\r', ""),
        piped
    );
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_status() {
    let shell = Shell::with(&["conformance.offload"]);
    for (arguments, status) in [
        ("inspect conformance.offload --kernels --json", 0),
        ("check conformance.offload -t sm_35", 1),
        ("completions bash", 0),
        ("--help", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = shell
            .command(OFFLOAD, arguments)
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), &*output.stderr),
            (Some(status), &b""[..])
        );
    }
}

#[test]
fn control_characters_are_shown_and_not_obeyed() {
    let shell = Shell::with(&[]);
    let name = "\x1b\u{9b}\n\x07";
    shell.write(
        "k\x1b",
        patched(fixture("images/sample.spv"), b"mixed", name.as_bytes()),
    );
    let (text, json) = (
        shell.text("inspect -k k\x1b"),
        shell.text("inspect -k k\x1b --json"),
    );
    assert!(text.contains(r"\u{1b}\u{9b}\n\u{7}"), "{text}");
    for shown in [
        text,
        json,
        shell.expect(2, "inspect absent\x1b").1,
        shell.text("extract k\x1b -o out"),
    ] {
        assert!(
            !shown.contains(|c: char| c.is_control() && c != '\n'),
            "{shown:?}"
        );
    }
    let listing = shell.json(0, "inspect -k k\x1b");
    assert!(column(&listing["images"][0]["kernels"], "name").contains(&name));
}

#[test]
fn each_shell_has_completions() {
    let shell = Shell::with(&[]);
    for name in ["bash", "zsh", "fish"] {
        assert!(
            shell
                .text(&format!("completions {name}"))
                .contains("cuda-driver")
        );
    }
    shell.fails("", "Usage");
}
