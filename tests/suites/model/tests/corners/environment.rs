//! `OFFLOAD_DEVICE`, as users spell it.

use crate::child;
use offload::Device;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// In a child, it prints what `Device::open` gives, and returns `None`.
fn opened_with(selector: &[u8]) -> Option<String> {
    if child::role().is_some() {
        println!("<<{:?}>>", Device::open().map(|device| device.to_string()));
        return None;
    }
    let printed = child::pass("open", &[("OFFLOAD_DEVICE", OsStr::from_bytes(selector))]);
    Some(printed.split("<<").nth(1)?.split(">>").next()?.into())
}

#[test]
fn every_spelling_of_the_cpu_finds_it() {
    for selector in ["cpu", "CPU", "Host", "host:0", " cpu : 0\r\n", "cpu:00"] {
        let Some(opened) = opened_with(selector.as_bytes()) else {
            return assert!(child::role().is_some());
        };
        assert_eq!(opened, r#"Ok("host:0")"#, "{selector:?}");
    }
}

#[test]
fn a_blank_value_means_the_first_device() {
    for selector in ["", " \r\n", "0"] {
        let Some(opened) = opened_with(selector.as_bytes()) else {
            return assert!(child::role().is_some());
        };
        assert_eq!(opened, format!("Ok(\"{}\")", Device::all()[0]));
    }
}

#[test]
fn a_wrong_value_is_named_and_never_replaced() {
    let cases: [(&[u8], &str, &str); 8] = [
        (b"cpu:1", "NotFound", "host:0"),
        (b"999", "NotFound", "host:0"),
        (b"cpu:-1", "InvalidArgument", "cpu:-1"),
        (b"cpu:", "InvalidArgument", ":index"),
        (b"0,1", "InvalidArgument", "0,1"),
        (b"99999999999999999999999", "InvalidArgument", "an index"),
        (b"\x1b[2Jcpu", "InvalidArgument", r"\u{1b}[2Jcpu"),
        (b"c\xffu", "InvalidArgument", "c\u{fffd}u"),
    ];
    for (selector, kind, words) in cases {
        let Some(opened) = opened_with(selector) else {
            return assert!(child::role().is_some());
        };
        let start = format!("Err({kind}: OFFLOAD_DEVICE: ");
        assert!(
            opened.starts_with(&start) && opened.contains(words),
            "{opened}"
        );
    }
}
