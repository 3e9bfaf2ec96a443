//! `OFFLOAD_PROFILE`. Each test does its work in a child, and reads the file in the parent.

use crate::{child, cpu, eventually};
use offload::{Device, ErrorKind, Grid, Queue, Result};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, process, thread};

const VARIABLE: &str = "OFFLOAD_PROFILE";
const NAP: Duration = Duration::from_millis(300);

/// Launches a kernel called `name` that takes `length`.
fn launch(queue: &Queue, name: &str, length: Duration) -> Result<()> {
    let kernel = (queue.device()).rust_kernel(name, move |_, (): ()| thread::sleep(length))?;
    // SAFETY: it touches no memory.
    unsafe { queue.launch(&kernel, Grid::new(1, 1), ()) }
}

fn run_on(device: &Device, name: &str) -> Result<()> {
    let queue = device.queue()?;
    launch(&queue, name, Duration::ZERO)?;
    queue.synchronize()
}

/// The file's path, which holds an older and longer profile, and its folder.
fn place() -> (PathBuf, tempfile::TempDir) {
    let folder = tempfile::tempdir().expect("a folder");
    let path = folder.path().join("trace.json");
    fs::write(&path, "older ".repeat(10_000)).expect("a file");
    (path, folder)
}

/// The records of one phase: `X` for work, `M` for names.
fn records(path: &Path, phase: &str) -> Vec<Value> {
    let text = fs::read_to_string(path).expect("the profile");
    let file: Value = serde_json::from_str(&text).unwrap_or_else(|why| panic!("{why}: {text}"));
    let all = file["traceEvents"].as_array().expect("a list").iter();
    all.filter(|it| it["ph"] == phase).cloned().collect()
}

fn names(path: &Path) -> Vec<Value> {
    let work = records(path, "X");
    work.iter().map(|it| it["name"].clone()).collect()
}

#[test]
fn each_queue_is_a_track_of_its_work() -> Result<()> {
    if child::role().is_some() {
        let device = cpu()?;
        let (first, second) = (device.queue()?, device.queue()?);
        let (mut pinned, mut buffer) = (device.alloc_pinned::<u8>(300)?, device.alloc(300)?);
        launch(&first, "nap", NAP)?;
        first.fill(&mut buffer, 3)?;
        second.copy(&mut pinned, &buffer)?;
        second.copy(buffer.slice_mut(..200)?, pinned.slice(..200)?)?;
        // SAFETY: the graph is empty.
        unsafe { device.record_graph()?.build()?.replay(&second) }?;
        assert_eq!(second.download(buffer.slice(..100)?)?, [3; 100]);
        // No one waits for the first queue itself.
        return Ok(());
    }
    let ((path, _folder), began) = (place(), Instant::now());
    child::pass("work", &[(VARIABLE, path.as_ref())]);
    let lifetime = began.elapsed().as_secs_f64() * 1e6;
    let mut work = records(&path, "X");
    let time = |record: &Value, key: &str| record[key].as_f64().expect("microseconds");
    work.sort_by_key(|record| record["tid"].as_u64());
    let describe = |it: &Value| format!("{} {} {}", it["tid"], it["name"], it["args"]["bytes"]);
    let expected = [
        r#"1 "nap" null"#,
        r#"1 "fill" 300"#,
        r#"2 "download" 300"#,
        r#"2 "upload" 200"#,
        r#"2 "graph" null"#,
        r#"2 "copy" 100"#,
    ];
    assert_eq!(work.iter().map(describe).collect::<Vec<_>>(), expected);
    let tracks = records(&path, "M");
    for id in [1, 2] {
        let track = tracks.iter().find(|it| it["tid"] == id).expect("a track");
        assert_eq!(track["args"]["name"], format!("host:0 queue {id}"));
    }
    // Each depends on the one before. A clock is tied to the host's only as closely as a call is quick.
    let end = |record: &Value| time(record, "ts") + time(record, "dur");
    let nap = NAP.as_secs_f64() * 1e6;
    assert!(
        time(&work[0], "dur") >= nap && end(&work[5]) < lifetime,
        "{work:#?}"
    );
    for pair in work.windows(2) {
        let slack = if pair[0]["tid"] == pair[1]["tid"] {
            0.01
        } else {
            nap / 2.0
        };
        assert!(time(&pair[1], "ts") >= end(&pair[0]) - slack, "{work:#?}");
    }
    Ok(())
}

#[test]
fn it_is_whole_however_the_process_ends() -> Result<()> {
    if let Some(role) = child::role() {
        let queue = cpu()?.queue()?;
        launch(&queue, "finished", Duration::ZERO)?;
        queue.synchronize()?;
        launch(&queue, "endless", Duration::MAX)?;
        match &*role {
            "exit" => process::exit(3),
            "panic" => panic!("an intended panic"),
            // SAFETY: it ends this process.
            _ => _ = unsafe { libc::raise(libc::SIGKILL) },
        }
    }
    for role in ["exit", "panic", "kill"] {
        let (path, _folder) = place();
        assert!(
            !child::run(role, &[(VARIABLE, path.as_ref())])
                .status
                .success()
        );
        assert_eq!(names(&path), ["finished"], "{role}");
    }
    Ok(())
}

#[test]
fn a_queue_that_a_callback_drops_is_written_too() -> Result<()> {
    if child::role().is_some() {
        let (queue, other) = (cpu()?.queue()?, cpu()?.queue()?);
        launch(&queue, "unawaited", Duration::ZERO)?;
        let event = queue.record()?;
        eventually("the work ends", || event.is_finished().unwrap_or(true));
        other.call_host(move || drop(queue))?;
        return other.synchronize();
    }
    let (path, _folder) = place();
    child::pass("work", &[(VARIABLE, path.as_ref())]);
    assert_eq!(names(&path), ["unawaited"]);
    Ok(())
}

#[test]
fn a_kernel_s_name_stays_text() -> Result<()> {
    const NAMES: [&str; 4] = ["\"}]},\n\\", "\u{1b}[2J\0\r", "</script>\u{2028}é𝄞", ""];
    if child::role().is_some() {
        let device = cpu()?;
        return NAMES.iter().try_for_each(|name| run_on(&device, name));
    }
    let (path, _folder) = place();
    child::pass("work", &[(VARIABLE, path.as_ref())]);
    assert_eq!(names(&path), NAMES);
    Ok(())
}

#[test]
fn an_unwritable_path_is_an_error_that_names_it() -> Result<()> {
    if let Some(path) = child::role() {
        let error = cpu()?.queue().expect_err("the device does not start");
        let text = error.to_string();
        assert!(text.contains(&path) && text.contains(VARIABLE), "{text}");
        assert_eq!(error.kind(), ErrorKind::Io);
        return Ok(());
    }
    let (file, folder) = place();
    let (missing, under_a_file) = (folder.path().join("no/trace.json"), file.join("trace.json"));
    // The child's standard output is a pipe, in which nothing can be rewritten.
    for path in [
        folder.path(),
        &missing,
        &under_a_file,
        Path::new("/dev/stdout"),
    ] {
        child::pass(&path.to_string_lossy(), &[(VARIABLE, path.as_ref())]);
    }
    Ok(())
}

#[test]
fn a_full_disk_costs_only_the_last_records() -> Result<()> {
    if child::role().is_some() {
        let limit = libc::rlimit {
            rlim_cur: 1000,
            rlim_max: 1000,
        };
        // SAFETY: both only make a write past that size fail.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
        }
        let device = cpu()?;
        return (0..50).try_for_each(|_| run_on(&device, "step"));
    }
    let (path, _folder) = place();
    child::pass("work", &[(VARIABLE, path.as_ref())]);
    assert!((5..15).contains(&names(&path).len()));
    Ok(())
}

#[test]
fn other_processes_leave_the_file_alone() -> Result<()> {
    let long = "a name that would reach past what the parent writes next".repeat(9);
    match child::role().as_deref() {
        Some("started") => return run_on(&cpu()?, "started"),
        Some(_) => {
            let device = cpu()?;
            run_on(&device, "before")?;
            child::forked(|| run_on(&cpu()?, &long));
            child::pass("started", &[]);
            return run_on(&device, "after");
        }
        None => {}
    }
    let (path, folder) = place();
    child::pass("parent", &[(VARIABLE, path.as_ref())]);
    assert_eq!(names(&path), ["before", "after"]);
    let files = fs::read_dir(&folder).expect("the folder").flatten();
    let others: Vec<PathBuf> = files.map(|it| it.path()).filter(|it| *it != path).collect();
    assert!(
        others.len() == 1 && others[0].extension() == path.extension(),
        "{others:?}"
    );
    assert_eq!(names(&others[0]), ["started"]);
    Ok(())
}
