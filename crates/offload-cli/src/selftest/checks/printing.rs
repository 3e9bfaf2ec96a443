//! A kernel's `printf`.

use super::compare::{Checked, Stop, same};
use super::subject::{PRINT, Subject};
use offload::Grid;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};

pub fn printf(subject: &Subject) -> Checked {
    let kernel = PRINT.load(&subject.device)?.kernel("print")?;
    let (launched, printed) = capture(|| {
        // SAFETY: the kernel uses no memory of ours.
        unsafe { subject.queue.launch(&kernel, Grid::new(2, 3), (1.5_f32,)) }?;
        subject.queue.synchronize()
    })
    .map_err(|error| Stop::Skip(format!("cannot capture standard output: {error}")))?;
    // A driver's own messages may be among the lines. They belong in the report.
    let (mut ours, others): (Vec<&str>, Vec<&str>) =
        printed.lines().partition(|line| line.starts_with("item "));
    others.iter().for_each(|line| eprintln!("{line}"));
    launched?;
    ours.sort_unstable();
    let expected = Vec::from_iter((0..6).map(|i| format!("item {i} of selftest has 1.50")));
    let expected = Vec::from_iter(expected.iter().map(String::as_str));
    same("the printed lines", &ours, &expected)
}

/// Returns the result of `work`, and what the process wrote to standard output meanwhile.
fn capture<T>(work: impl FnOnce() -> T) -> io::Result<(T, String)> {
    let checked = |result| match result {
        -1 => Err(io::Error::last_os_error()),
        descriptor => Ok(descriptor),
    };
    // SAFETY: the name ends with a NUL, and nothing else owns the new descriptor.
    let mut file = unsafe {
        File::from_raw_fd(checked(libc::memfd_create(
            c"printf".as_ptr(),
            libc::MFD_CLOEXEC,
        ))?)
    };
    // SAFETY: standard output stays open, and no object of this program owns it.
    let print_to = |descriptor| checked(unsafe { libc::dup2(descriptor, libc::STDOUT_FILENO) });
    let before = io::stdout().as_fd().try_clone_to_owned()?;
    print_to(file.as_raw_fd())?;
    let result = work();
    print_to(before.as_raw_fd())?;
    let mut printed = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut printed)?;
    Ok((result, String::from_utf8_lossy(&printed).into()))
}
