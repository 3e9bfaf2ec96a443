//! Starting a worker, and waiting for it with a time limit.

use super::protocol::Request;
use crate::interrupt;
use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use std::ffi::OsString;
use std::io::{self, PipeReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

pub const AMDGPU_DRIVER: &str = "OFFLOAD_AMDGPU_DRIVER";
/// How much of a worker's latest output is kept.
const KEPT_BYTES: usize = 8 << 10;
/// How long a killed worker may take to end, before it counts as stuck in the kernel's driver.
const TIME_TO_END: Duration = Duration::from_secs(3);
/// How often a worker is asked whether it has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct Launcher {
    own_command: Vec<OsString>,
    /// The time limit of a check.
    pub limit: Duration,
}

impl Launcher {
    pub fn new(own_command: Vec<OsString>, limit: Duration) -> Self {
        // SAFETY: the default action needs no handler. If the signal were ignored, as it can be by
        // inheritance, the kernel would discard the workers' exit statuses.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        Self { own_command, limit }
    }

    /// The time limit for finding or starting a device, which takes seconds on a machine with many GPUs.
    pub fn start_limit(&self) -> Duration {
        self.limit.saturating_mul(3)
    }

    pub fn spawn(&self, amdgpu_driver: Option<&str>) -> Result<Worker> {
        let start = || -> io::Result<Worker> {
            let (program, words) = self
                .own_command
                .split_first()
                .ok_or(io::ErrorKind::NotFound)?;
            let (socket, their_socket) = UnixStream::pair()?;
            let (pipe, their_pipe) = io::pipe()?;
            let mut command = Command::new(program);
            command.args(words).args(["selftest", "--worker"]);
            // Without the cache, the compilers really run, and nothing stays in the user's folders.
            command.env("OFFLOAD_CACHE", "0");
            command.envs(amdgpu_driver.map(|driver| (AMDGPU_DRIVER, driver)));
            command.stdin(OwnedFd::from(their_socket));
            command.stdout(their_pipe.try_clone()?).stderr(their_pipe);
            // In a group of its own, it can be killed together with the compilers that it starts.
            command.process_group(0);
            // SAFETY: the function only makes system calls, which are allowed after a fork.
            unsafe { command.pre_exec(prepare_child) };
            let child = command.spawn()?;
            interrupt::set_child_group(child.id());
            Ok(Worker {
                child,
                socket,
                pipe,
                is_open: [true; 2],
                reply: Vec::new(),
                output: Vec::new(),
                is_stopped: false,
            })
        };
        start().context("cannot start a process for the checks")
    }
}

/// Makes the worker end with the command, even one that is killed, and write no core file.
fn prepare_child() -> io::Result<()> {
    let nothing = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: both calls get the arguments that they document. The checks work if they fail.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        libc::setrlimit(libc::RLIMIT_CORE, &nothing);
    }
    Ok(())
}

/// Why a worker gave no reply. It has been stopped.
pub enum Breakdown {
    /// The text says how it ended.
    Crashed(String),
    Hung {
        limit: Duration,
        /// Its process id, if killing it did not end it.
        survivor: Option<u32>,
    },
}

/// A running worker. Dropping it kills it.
pub struct Worker {
    child: Child,
    socket: UnixStream,
    /// Its standard output and standard error.
    pipe: PipeReader,
    /// Whether more may come from the socket, and from the pipe.
    is_open: [bool; 2],
    reply: Vec<u8>,
    output: Vec<u8>,
    is_stopped: bool,
}

impl Worker {
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        limit: Duration,
    ) -> Result<T, Breakdown> {
        let line = serde_json::to_string(request).unwrap_or_default() + "\n";
        // If the worker has ended, the wait reports how.
        _ = self.socket.write_all(line.as_bytes());
        match self.wait(limit, |reply| reply.ends_with(b"\n"))? {
            Some(status) => Err(crash(status)),
            None => serde_json::from_slice(&std::mem::take(&mut self.reply)).map_err(|error| {
                self.stop();
                Breakdown::Crashed(format!("the process gave a damaged reply: {error}"))
            }),
        }
    }

    /// Lets the worker exit as a program does, through the drivers' own handlers.
    pub fn finish(&mut self, limit: Duration) -> Result<(), Breakdown> {
        _ = self.socket.shutdown(Shutdown::Write);
        match self.wait(limit, |_| false)? {
            Some(status) if !status.success() => Err(crash(status)),
            _ => Ok(()),
        }
    }

    /// The end of what the worker has printed since the last call.
    pub fn take_output(&mut self) -> String {
        // A pipe holds less than this, and another process may write to it without end.
        for _ in 0..128 {
            if !self.receive(Duration::ZERO) {
                break;
            }
        }
        String::from_utf8_lossy(&std::mem::take(&mut self.output)).into()
    }

    /// Waits until the reply is complete, or else until the worker ends, and then returns its status.
    fn wait(
        &mut self,
        limit: Duration,
        is_complete: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<ExitStatus>, Breakdown> {
        let start = Instant::now();
        loop {
            // The time is read first, so a reply that came while this process was suspended counts.
            let is_late = start.elapsed() > limit;
            self.receive(POLL_INTERVAL);
            if is_complete(&self.reply) {
                return Ok(None);
            }
            if let Ok(Some(status)) = self.child.try_wait() {
                interrupt::end_if_interrupted();
                self.stop();
                return Ok(Some(status));
            }
            if is_late {
                let survivor = (!self.stop()).then(|| self.child.id());
                return Err(Breakdown::Hung { limit, survivor });
            }
        }
    }

    /// Reads what arrives on the socket or the pipe within `timeout`. Returns whether anything did.
    fn receive(&mut self, timeout: Duration) -> bool {
        let descriptors = [self.socket.as_raw_fd(), self.pipe.as_raw_fd()];
        let mut polled = [0, 1].map(|index| libc::pollfd {
            // `poll` leaves out a negative descriptor.
            fd: if self.is_open[index] {
                descriptors[index]
            } else {
                -1
            },
            events: libc::POLLIN,
            revents: 0,
        });
        // SAFETY: the array has two entries.
        let ready = unsafe { libc::poll(polled.as_mut_ptr(), 2, timeout.as_millis() as i32) };
        if polled[0].revents != 0 {
            self.is_open[0] = read_some(&mut self.socket, &mut self.reply);
        }
        if polled[1].revents != 0 {
            self.is_open[1] = read_some(&mut self.pipe, &mut self.output);
            self.output
                .drain(..self.output.len().saturating_sub(KEPT_BYTES));
        }
        ready > 0
    }

    /// Kills the worker's process group, once. Returns whether the worker has ended.
    fn stop(&mut self) -> bool {
        if !std::mem::replace(&mut self.is_stopped, true) {
            interrupt::kill_child_group();
            let start = Instant::now();
            while matches!(self.child.try_wait(), Ok(None)) && start.elapsed() < TIME_TO_END {
                std::thread::sleep(POLL_INTERVAL);
            }
        }
        !matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Appends what one read gives. Returns whether more may come.
fn read_some(source: &mut impl Read, bytes: &mut Vec<u8>) -> bool {
    let mut buffer = [0; 16 << 10];
    match source.read(&mut buffer) {
        Ok(length) => {
            bytes.extend(&buffer[..length]);
            length > 0
        }
        Err(error) => error.kind() == io::ErrorKind::Interrupted,
    }
}

fn crash(status: ExitStatus) -> Breakdown {
    Breakdown::Crashed(match (status.signal(), status.code()) {
        (Some(signal), _) => match signal_hook::low_level::signal_name(signal) {
            Some(name) => format!("the process was ended by {name}"),
            None => format!("the process was ended by signal {signal}"),
        },
        (None, code) => format!("the process exited with status {}", code.unwrap_or(-1)),
    })
}
