//! `printf`: its text, the waits that print it, and a full buffer.

use crate::harness::Subject;
use offload::{Backend, Grid, Kernel, Result};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::task::{Context, Poll, Waker};

cases![
    conversions_are_those_of_c,
    cuda_source_prints_with_a_format_from_memory,
    every_kind_of_wait_prints,
    queues_that_print_at_once_lose_nothing,
    a_full_buffer_drops_messages_until_the_next_wait,
];

/// What `work` writes to `descriptor`. It flushes nothing of the C library's, which is the runtime's job.
fn captured(descriptor: i32, work: impl FnOnce() -> Result<()>) -> Result<String> {
    std::io::stdout().flush().unwrap();
    let mut file: File = tempfile::tempfile().unwrap();
    // SAFETY: standard output and standard error are open.
    let original = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned();
    let original = original.unwrap();
    // SAFETY: both are open, and the cases run one at a time.
    let redirect = |to: i32| assert_eq!(unsafe { libc::dup2(to, descriptor) }, descriptor);
    redirect(file.as_raw_fd());
    let worked = work();
    redirect(original.as_raw_fd());
    let mut text = String::new();
    file.rewind().unwrap();
    file.read_to_string(&mut text).unwrap();
    worked.map(|()| text)
}

pub fn printed(work: impl FnOnce() -> Result<()>) -> Result<String> {
    captured(libc::STDOUT_FILENO, work)
}

/// What `work` writes to standard output and to standard error.
pub fn printed_and_noted(work: impl FnOnce() -> Result<()>) -> Result<(String, String)> {
    let mut output = String::new();
    let notes = captured(libc::STDERR_FILENO, || printed(work).map(|it| output = it))?;
    Ok((output, notes))
}

/// Loads the case's program with a ring of 1 KiB, and returns its kernel `name`.
pub fn kernel_with_small_ring(subject: &Subject, name: &str) -> Result<Kernel> {
    // SAFETY: the cases run one at a time, and no driver is starting.
    unsafe { std::env::set_var("OFFLOAD_PRINTF_BYTES", "1024") };
    let kernel = subject.kernel("messages", name);
    // SAFETY: as above.
    unsafe { std::env::remove_var("OFFLOAD_PRINTF_BYTES") };
    kernel
}

/// The line that item `i` of the kernel `numbered` prints.
fn numbered_line(tag: u32, i: u32) -> String {
    let end = if i % 2 == 1 { ", which is odd" } else { "" };
    format!("{tag}: item {i} has {}{end}\n", i * i)
}

fn conversions_are_those_of_c(subject: &Subject) -> Result<()> {
    let text = subject.queue.upload(b"device text\0")?;
    let output = printed(|| {
        subject.launch("messages", "formats", Grid::new(1, 1), (&text, 1.5_f32, 3))?;
        subject.queue.synchronize()
    })?;
    let expected = "plain, 100%\n\
        -3 4294967293 ff -53 d\n\
        -3298534883328 25769803776\n\
        1.500000 1.50e+03 0.375 0x1.8p+0\n\
        [  1|2  |1.500]\n\
        a literal and device text, [   de] [dev]\n\
        3! (nil)\n\
        many: 3\n\
        puts has no %d\n\
        3\n";
    assert_eq!(output, expected);
    Ok(())
}

fn cuda_source_prints_with_a_format_from_memory(subject: &Subject) -> Result<()> {
    let format = subject.queue.upload(b"%03d %s %.1f\n\0")?;
    let output = printed(|| {
        subject.launch(
            "messages_cuda",
            "greet",
            Grid::new(1, 1),
            (&format, 1.0_f64),
        )?;
        subject.queue.synchronize()
    })?;
    assert_eq!(output, "0.333333333333 one s\n007 two 0.5\ndone\n.");
    Ok(())
}

fn poll_until_ready<F: Future>(future: F) -> F::Output {
    let mut future = std::pin::pin!(future);
    loop {
        match future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(output) => return output,
            Poll::Pending => std::thread::yield_now(),
        }
    }
}

fn every_kind_of_wait_prints(subject: &Subject) -> Result<()> {
    let Subject { device, queue, .. } = subject;
    let (other, buffer) = (device.queue()?, queue.upload(&[0_u32])?);
    let waits: [&dyn Fn() -> Result<()>; 6] = [
        &|| queue.synchronize(),
        &|| queue.record()?.wait(),
        &|| poll_until_ready(queue.record()?.into_future()),
        &|| queue.download(&buffer).map(drop),
        &|| device.synchronize(),
        &|| other.wait_for(&queue.record()?).and(other.synchronize()),
    ];
    for (tag, wait) in (0_u32..).zip(waits) {
        let launch = || subject.launch("messages", "numbered", Grid::new(1, 1), (tag,));
        assert_eq!(printed(|| launch().and(wait()))?, numbered_line(tag, 0));
    }

    let kernel = subject.kernel("messages", "numbered")?;
    let mut recording = device.record_graph()?;
    recording.launch(&kernel, Grid::new(1, 1), (9_u32,))?;
    let mut graph = recording.build()?;
    // SAFETY: the kernel uses no memory.
    let output = printed(|| unsafe { graph.replay(queue) }.and(queue.synchronize()))?;
    assert_eq!(output, numbered_line(9, 0));

    let bytes = offload_conformance::kernels("language/messages.offload");
    let output = printed(|| {
        // SAFETY: the program has no constructors, and the kernel uses no memory.
        unsafe {
            let program = device.load(&bytes)?;
            queue.launch(&program.kernel("numbered")?, Grid::new(1, 1), (10_u32,))?;
            program.unload()
        }
    })?;
    assert_eq!(output, numbered_line(10, 0));
    Ok(())
}

fn queues_that_print_at_once_lose_nothing(subject: &Subject) -> Result<()> {
    // Each queue has enough launches in a row for them to be batched.
    let (queues, launches, groups, size) = (3, 30, 2, 2);
    let (device, kernel) = (&subject.device, subject.kernel("messages", "numbered")?);
    let work = |first: u32| {
        let queue = device.queue()?;
        for tag in first..first + launches {
            // SAFETY: the kernel uses no memory.
            unsafe { queue.launch(&kernel, Grid::new(groups, size), (tag,)) }?;
        }
        queue.synchronize()
    };
    let output = printed(|| {
        std::thread::scope(|scope| {
            let start = |index: u32| scope.spawn(move || work(index * launches));
            let threads: Vec<_> = (0..queues).map(start).collect();
            threads.into_iter().try_for_each(|it| it.join().unwrap())
        })
    })?;
    let mut lines: Vec<&str> = output.split_inclusive('\n').collect();
    let tag = |line: &&str| line.split(':').next().unwrap().parse::<u32>().unwrap();
    for queue in 0..queues {
        let of_queue = lines.iter().map(tag).filter(|tag| tag / launches == queue);
        assert!(of_queue.is_sorted(), "a queue's launches print in order");
    }
    let of_launch = |tag: u32| (0..groups * size).map(move |i| numbered_line(tag, i));
    let mut expected: Vec<String> = (0..queues * launches).flat_map(of_launch).collect();
    lines.sort_unstable();
    expected.sort_unstable();
    offload_conformance::assert_same(
        &lines,
        &expected.iter().map(|it| &**it).collect::<Vec<_>>(),
        "lines",
    );
    Ok(())
}

fn a_full_buffer_drops_messages_until_the_next_wait(subject: &Subject) -> Result<()> {
    kernel_with_small_ring(subject, "numbered")?;
    let items = 70;
    for tag in 0..3 {
        let (output, notes) = printed_and_noted(|| {
            subject.launch("messages", "numbered", Grid::new(1, items), (tag,))?;
            subject.queue.synchronize()
        })?;
        let kept = (0..items).filter(|i| output.contains(&numbered_line(tag, *i)));
        let kept = kept.count() as u32;
        assert_eq!(kept as usize, output.lines().count(), "{output}");
        if subject.device.backend() == Backend::Host && !offload_conformance::is_spirv_alone() {
            assert_eq!((kept, &*notes), (items, ""), "the C library has no limit");
            continue;
        }
        // A record takes 11 or 13 of the ring's 128 words.
        assert!((9..=11).contains(&kept), "{kept} messages were kept");
        let note = format!("1024 bytes was full, and dropped {} of", items - kept);
        assert!(notes.contains(&note), "{notes:?} lacks {note:?}");
    }
    Ok(())
}
