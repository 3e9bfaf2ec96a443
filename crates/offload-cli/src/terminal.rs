//! Standard output and standard error.

use crate::text;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use serde::Serialize;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::fd::AsFd;
use std::sync::LazyLock;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();

/// `text` in `style`, if standard output takes colour.
pub fn paint(style: Style, text: impl Display) -> String {
    static COLOUR: LazyLock<bool> =
        LazyLock::new(|| AutoStream::choice(&io::stdout()) != ColorChoice::Never);
    let style = if *COLOUR { style } else { PLAIN };
    format!("{style}{text}{style:#}")
}

/// Standard output. It discards what a closed pipe refuses, so that a command still finishes its
/// work and gives its true status.
pub struct Stdout {
    stream: BufWriter<Box<dyn Write>>,
    pub wants_json: bool,
    /// Only the Python package wants both the JSON and the text.
    pub wants_text: bool,
}

impl Stdout {
    pub fn new(wants_json: bool) -> Self {
        let stream = BufWriter::with_capacity(1 << 16, Box::new(io::stdout()) as Box<dyn Write>);
        Self {
            stream,
            wants_json,
            wants_text: !wants_json,
        }
    }

    /// Keeps standard output for this stream alone. All other printing, such as a kernel's, goes to
    /// standard error from now on.
    pub fn keep_to_itself(&mut self) -> Result<()> {
        let own = io::stdout().as_fd().try_clone_to_owned();
        *self.stream.get_mut() = Box::new(File::from(own.context("cannot keep standard output")?));
        print_to_stderr()
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        // JSON allows these control characters in strings, but some terminals obey them.
        let is_control = |character: char| ('\x7f'..='\u{9f}').contains(&character);
        let json = serde_json::to_string_pretty(value)?;
        let mut start = 0;
        for (place, control) in json.match_indices(is_control) {
            self.write_all(&json.as_bytes()[start..place])?;
            for unit in control.encode_utf16() {
                write!(self, "\\u{unit:04x}")?;
            }
            start = place + control.len();
        }
        Ok(writeln!(self, "{}", &json[start..])?)
    }
}

/// Sends all later printing to standard error, a kernel's `printf` too. It must be called before
/// anything is painted, since the choice of colour is made once.
pub fn print_to_stderr() -> Result<()> {
    // SAFETY: both descriptors stay open, and no object of this program owns either.
    match unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) } {
        -1 => Err(io::Error::last_os_error()).context("cannot send the report to standard error"),
        _ => Ok(()),
    }
}

fn unless_closed<T>(result: io::Result<T>, discarded: T) -> io::Result<T> {
    result.or_else(|error| match error.kind() {
        ErrorKind::BrokenPipe => Ok(discarded),
        kind => Err(io::Error::new(
            kind,
            format!("cannot write the output: {error}"),
        )),
    })
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.stream.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.stream.flush(), ())
    }
}

fn tell(style: Style, label: &str, message: &str) {
    let lines: Vec<String> = message.lines().map(text::escaped).collect();
    _ = writeln!(
        anstream::stderr(),
        "{style}{label}:{style:#} {}",
        lines.join("\n")
    );
}

pub fn error(error: &anyhow::Error) {
    tell(BAD, "error", &format!("{error:#}"));
}

pub fn note(message: impl Display) {
    tell(PLAIN, "note", &message.to_string());
}

pub fn warning(message: impl Display) {
    tell(NOTABLE, "warning", &message.to_string());
}
