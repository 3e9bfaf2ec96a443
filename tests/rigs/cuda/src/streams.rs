//! Streams, events and callbacks.

use crate::control::{IN_CALLBACK, misuse};
use crate::devices;
use crate::objects::{self, Handle};
use crate::status::*;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, Mutex, OnceLock, RwLock};
use std::time::{Duration, Instant};

/// Device work. A failure loses the device, which then skips the rest.
pub type Work = Arc<dyn Fn() -> Result + Send + Sync>;
type Job = Box<dyn FnOnce() + Send>;

/// A wait for the whole device that lasts this long is taken for a deadlock.
const PATIENCE: Duration = Duration::from_secs(60);
const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;

pub static SPINNING_WAITS: AtomicU64 = AtomicU64::new(0);
static DEFAULT_STREAMS: Mutex<[Option<Arc<Stream>>; 2]> = Mutex::new([None, None]);
static CALLBACK_TURNS: [Mutex<()>; 2] = [const { Mutex::new(()) }; 2];
/// A call that frees holds this while it waits for the device, and a call that adds work needs it.
static FREEING: [RwLock<()>; 2] = [const { RwLock::new(()) }; 2];

struct Progress {
    device: usize,
    done: Mutex<u64>,
    advanced: Condvar,
}

/// The moment at which a stream has done so many jobs.
#[derive(Clone)]
pub struct Point(Arc<Progress>, u64);

impl Point {
    fn query(&self) -> Result {
        let is_reached = *self.0.done.lock().unwrap() >= self.1;
        devices::health(self.0.device)?;
        is_reached.then_some(()).ok_or(NOT_READY)
    }

    fn is_reached_within(&self, time: Duration) -> bool {
        let done = self.0.done.lock().unwrap();
        let waited = self
            .0
            .advanced
            .wait_timeout_while(done, time, |done| *done < self.1);
        !waited.unwrap().1.timed_out()
    }

    pub fn wait(&self) -> Result {
        while !self.is_reached_within(PATIENCE) {}
        devices::health(self.0.device)
    }
}

pub struct Stream {
    progress: Arc<Progress>,
    /// The jobs added so far, and the way to the thread, which starts with the first.
    queue: Mutex<(u64, Option<Sender<Job>>)>,
    /// While it captures: the work so far, or the status with which the capture will end.
    pub capture: Mutex<Option<Result<Vec<Work>>>>,
}

impl Stream {
    fn new(device: usize) -> Self {
        let (done, advanced) = Default::default();
        Self {
            progress: Arc::new(Progress {
                device,
                done,
                advanced,
            }),
            queue: Mutex::default(),
            capture: Mutex::default(),
        }
    }

    fn end(&self) -> Point {
        Point(Arc::clone(&self.progress), self.queue.lock().unwrap().0)
    }

    fn start_thread(&self) -> Sender<Job> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let progress = Arc::clone(&self.progress);
        std::thread::spawn(move || {
            for job in jobs {
                job();
                *progress.done.lock().unwrap() += 1;
                progress.advanced.notify_all();
            }
        });
        sender
    }

    fn add_job(&self, job: impl FnOnce() + Send + 'static) -> Point {
        let _no_free = FREEING[self.progress.device].read().unwrap();
        let (added, sender) = &mut *self.queue.lock().unwrap();
        let sender = sender.get_or_insert_with(|| self.start_thread());
        sender.send(Box::new(job)).unwrap();
        *added += 1;
        Point(Arc::clone(&self.progress), *added)
    }

    /// Like [`end`](Self::end), for a wait, which breaks a capture.
    fn end_to_wait_for(&self) -> Result<Point> {
        let Some(capture) = &mut *self.capture.lock().unwrap() else {
            return Ok(self.end());
        };
        *capture = Err(STREAM_CAPTURE_INVALIDATED);
        Err(STREAM_CAPTURE_UNSUPPORTED)
    }

    pub fn add(&self, work: Work) -> Point {
        if let Some(capture) = &mut *self.capture.lock().unwrap() {
            _ = capture.as_mut().map(|captured| captured.push(work));
            return self.end();
        }
        let device = self.progress.device;
        self.add_job(move || {
            if let Err(status) = devices::health(device).and_then(|()| work()) {
                devices::lose(device, status);
            }
        })
    }
}

/// A stream of the current context.
pub fn get(handle: Handle) -> Result<Arc<Stream>> {
    if handle != 0 {
        return objects::get(handle);
    }
    let device = devices::current()?;
    let default = &mut DEFAULT_STREAMS.lock().unwrap()[device];
    Ok(Arc::clone(
        default.get_or_insert_with(|| Arc::new(Stream::new(device))),
    ))
}

pub fn forget_default(device: usize) {
    DEFAULT_STREAMS.lock().unwrap()[device] = None;
}

/// Waits for all that the device's streams hold.
pub fn drain(device: usize) {
    let mut streams: Vec<Arc<Stream>> = objects::all(device);
    streams.extend(DEFAULT_STREAMS.lock().unwrap()[device].clone());
    let ends: Vec<Point> = streams.iter().map(|stream| stream.end()).collect();
    if !ends.iter().all(|end| end.is_reached_within(PATIENCE)) {
        misuse(
            UNKNOWN,
            "it waits for the device, whose work waits for the caller".into(),
        );
    }
}

/// Like [`drain`], and other threads cannot add work meanwhile.
pub fn drain_to_free(device: usize) {
    let _freeing = FREEING[device].write().unwrap();
    drain(device);
}

type Recording = (Point, Arc<OnceLock<Instant>>);

struct Event {
    flags: u32,
    recording: Mutex<Option<Recording>>,
}

impl Event {
    fn point(&self) -> Option<Point> {
        let recording = self.recording.lock().unwrap().clone();
        recording.map(|(point, _)| point)
    }

    fn time(&self) -> Result<Instant> {
        let recording = self
            .recording
            .lock()
            .unwrap()
            .clone()
            .filter(|_| self.flags & DISABLE_TIMING == 0);
        let unfit = || misuse(INVALID_HANDLE, "the event is untimed or unrecorded".into());
        recording
            .ok_or_else(unfit)?
            .1
            .get()
            .copied()
            .ok_or(NOT_READY)
    }
}

export! {
    fn cuStreamCreate(stream: &mut Handle, flags: u32) {
        require!(flags == 1, INVALID_VALUE, "the stream would wait for the default stream");
        let device = devices::current()?;
        *stream = objects::add(device, None, Stream::new(device));
    }

    fn cuStreamDestroy_v2(stream: Handle) {
        objects::remove::<Stream>(stream)?;
    }

    fn cuStreamQuery(stream: Handle) {
        get(stream)?.end_to_wait_for()?.query()?;
    }

    fn cuStreamSynchronize(stream: Handle) {
        get(stream)?.end_to_wait_for()?.wait()?;
    }

    fn cuStreamGetCtx(stream: Handle, context: &mut Handle) {
        *context = devices::context_of(match stream {
            0 => devices::current()?,
            _ => objects::find::<Stream>(stream)?.1,
        });
    }

    fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) {
        require!(flags == 0, INVALID_VALUE, "the flags are {flags}");
        let stream = get(stream)?;
        if let Some(point) = objects::find::<Event>(event)?.0.point() {
            stream.add_job(move || _ = point.wait());
        }
    }

    fn cuStreamAddCallback(
        handle: Handle,
        callback: unsafe extern "C" fn(Handle, Status, usize),
        data: usize,
        flags: u32,
    ) {
        require!(flags == 0, INVALID_VALUE, "the flags are {flags}");
        let stream = get(handle)?;
        let device = stream.progress.device;
        stream.add_job(move || {
            let _turn = CALLBACK_TURNS[device].lock().unwrap();
            IN_CALLBACK.set(true);
            // SAFETY: the caller's function takes its own data.
            unsafe { callback(handle, devices::health(device).err().unwrap_or(0), data) };
            IN_CALLBACK.set(false);
        });
    }

    fn cuEventCreate(event: &mut Handle, flags: u32) {
        require!(flags < 4, INVALID_VALUE, "the flags are {flags}");
        *event = objects::add(devices::current()?, None, Event { flags, recording: Mutex::default() });
    }

    fn cuEventDestroy_v2(event: Handle) {
        objects::remove::<Event>(event)?;
    }

    fn cuEventRecord(event: Handle, stream: Handle) {
        let (event, stream) = (objects::get::<Event>(event)?, get(stream)?);
        let time: Arc<OnceLock<Instant>> = Arc::default();
        let stamp = Arc::clone(&time);
        let point = stream.add_job(move || _ = stamp.set(Instant::now()));
        *event.recording.lock().unwrap() = Some((point, time));
    }

    fn cuEventQuery(event: Handle) {
        objects::get::<Event>(event)?.point().map_or(Ok(()), |point| point.query())?;
    }

    fn cuEventSynchronize(event: Handle) {
        let event = objects::get::<Event>(event)?;
        SPINNING_WAITS.fetch_add((event.flags & BLOCKING_SYNC == 0).into(), Ordering::Relaxed);
        event.point().map_or(Ok(()), |point| point.wait())?;
    }

    fn cuEventElapsedTime(milliseconds: &mut f32, start: Handle, end: Handle) {
        let start = objects::get::<Event>(start)?.time()?;
        let end = objects::get::<Event>(end)?.time()?;
        // One of the two differences is zero.
        *milliseconds = ((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3;
    }
}
