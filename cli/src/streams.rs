//! The standard streams, and the files that `-` puts them in place of.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anstream::{AutoStream, ColorChoice};
use xlift::{Error, Result};

pub fn is_standard(path: &Path) -> bool {
    path == "-"
}

/// The contents of a file, or of standard input.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    static IS_READ: AtomicBool = AtomicBool::new(false);
    if !is_standard(path) {
        return fs::read(path);
    }
    if IS_READ.swap(true, Ordering::Relaxed) {
        return Err(io::Error::other("standard input can stand for only one file"));
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}

/// Writes a file, or standard output.
pub fn save(path: &Path, text: &str) -> Result<()> {
    if is_standard(path) { print(text) } else { xlift::inspect::save(path, text) }
}

/// With standard error gone, there is nobody to tell.
pub fn warn(text: &str) {
    let _ = writeln!(io::stderr(), "warning: {text}");
}

/// A reader that has seen enough and closed the pipe is not an error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::file("standard output", error)),
        _ => Ok(()),
    }
}

/// Whether standard output is a terminal that shows colour, or `NO_COLOR` or `CLICOLOR_FORCE` says otherwise.
pub fn colours_output() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

/// The same for standard error.
pub fn colours_errors() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}
