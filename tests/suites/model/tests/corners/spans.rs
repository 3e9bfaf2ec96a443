//! What a `tracing` subscriber sees.

use crate::{child, cpu, eventually};
use offload::{Grid, Result};
use parking_lot::Mutex;
use std::fmt::{Debug, Write};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// Each span and event, as its level, name and fields.
static SEEN: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Recorder;

fn note(mut line: String, visit: impl FnOnce(&mut dyn tracing::field::Visit)) {
    visit(&mut |field: &Field, value: &dyn Debug| _ = write!(line, " {field}={value:?}"));
    SEEN.lock().push(line);
}

impl Subscriber for Recorder {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let (level, name) = (span.metadata().level(), span.metadata().name());
        note(format!("{level} {name}"), |visitor| span.record(visitor));
        Id::from_u64(1)
    }

    fn event(&self, event: &Event<'_>) {
        let level = event.metadata().level();
        note(level.to_string(), |visitor| event.record(visitor));
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

fn recorded(test: impl FnOnce() -> Result<()>) -> Result<()> {
    child::alone(|| {
        tracing::subscriber::set_global_default(Recorder).expect("the only subscriber");
        test()
    })
}

#[test]
fn each_step_of_a_job_is_a_span() -> Result<()> {
    recorded(|| {
        let (device, file) = (cpu()?, offload_conformance::fixture("conformance.offload"));
        let queue = device.queue()?;
        let (from, mut to) = (queue.zeros::<u32>(64)?, device.alloc::<u32>(64)?);
        queue.copy(&mut to, &from)?;
        // SAFETY: the fixture has no constructors, and `bump` touches one word for each item.
        unsafe {
            let bump = device.load(&file)?.kernel("bump")?;
            queue.launch(&bump, Grid::new(1, 64), (&mut to,))?;
            device.record_graph()?.build()?.replay(&queue)?;
        }
        queue.synchronize()?;
        let allocate = r#"DEBUG allocate device="host:0" kind=Device bytes=256"#;
        let expected = [
            "DEBUG discover backend=host",
            r#"DEBUG start device="host:0""#,
            allocate,
            "TRACE fill bytes=256",
            allocate,
            "TRACE copy bytes=256",
            &format!(r#"DEBUG load device="host:0" bytes={}"#, file.len()),
            r#"TRACE launch kernel="bump""#,
            "TRACE replay steps=0",
            "TRACE synchronize",
        ];
        assert_eq!(*SEEN.lock(), expected);
        Ok(())
    })
}

#[test]
fn a_failure_that_no_one_saw_is_a_warning() -> Result<()> {
    recorded(|| {
        // The device keeps the failure for `synchronize` until it is dropped itself.
        cpu()?.queue()?.call_host(|| panic!("an intended panic"))?;
        let is_warning =
            |line: &String| line.starts_with("WARN") && line.contains("intended panic");
        eventually("it is logged", || SEEN.lock().iter().any(is_warning));
        Ok(())
    })
}
