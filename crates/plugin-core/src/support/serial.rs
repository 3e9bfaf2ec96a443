use crate::{Result, error};
use offload_support::sync::Mutex;
use std::sync::mpsc::{self, Sender};
use std::thread;

type Job = Box<dyn FnOnce() + Send>;

/// Runs jobs one after another on a thread that starts with the first of them, and ends with this value.
///
/// A driver without host callbacks gets them from one of these for each queue: a job waits for the
/// queue's earlier work, calls back, and then opens the signal that later work waits for.
#[derive(Debug, Default)]
pub struct SerialThread(Mutex<Option<Sender<Job>>>);

impl SerialThread {
    /// Adds a job, which must not panic.
    pub fn push(&self, job: impl FnOnce() + Send + 'static) -> Result<()> {
        let mut sender = self.0.lock();
        let sender = match &mut *sender {
            Some(sender) => sender,
            empty => empty.insert(Self::start()?),
        };
        let sent = sender.send(Box::new(job));
        sent.map_err(|_| error!(Driver, "the thread for host callbacks has ended"))
    }

    fn start() -> Result<Sender<Job>> {
        let (sender, jobs) = mpsc::channel::<Job>();
        thread::Builder::new()
            .name("offload-callback".into())
            .spawn(move || jobs.into_iter().for_each(|job| job()))
            .map_err(|cause| error!(OutOfMemory, "cannot start a thread: {cause}"))?;
        Ok(sender)
    }
}
