//! Programs in files, and errors that show the line they are about.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use xlift::{Error, Location, Position, Result};

/// A file that has been read.
pub struct SourceFile {
    pub name: String,
    pub bytes: Vec<u8>,
    pub read_time: Duration,
}

impl SourceFile {
    pub fn read(path: &Path) -> Result<Self> {
        let start = Instant::now();
        let bytes = fs::read(path).map_err(|error| Error::file(path, error))?;
        Ok(Self { name: path.to_string_lossy().into_owned(), bytes, read_time: start.elapsed() })
    }

    /// The error, with its line if it is about a place in this file. No file that a program names is ever opened.
    pub fn explain(&self, error: &Error) -> String {
        let title = error.to_string();
        let Some((line, position)) = position_of(error).and_then(|position| Some((self.line(position)?, position)))
        else {
            return format!("error: {title}");
        };
        let start = line.floor_char_boundary((position.column as usize).saturating_sub(1));
        let is_word = |c: char| c.is_alphanumeric() || "_.%@#!\"".contains(c);
        let end = line[start..].find(|c| !is_word(c)).map_or(line.len(), |length| start + length);
        let snippet = Snippet::source(line).line_start(position.line as usize).path(&self.name);
        let snippet = snippet.annotation(AnnotationKind::Primary.span(start..end));
        Renderer::plain().render(&[Level::ERROR.primary_title(&title).element(snippet)])
    }

    fn line(&self, position: &Position) -> Option<&str> {
        let text = str::from_utf8(&self.bytes).ok().filter(|_| *position.file == self.name)?;
        text.trim_start_matches('\u{feff}').lines().nth((position.line as usize).checked_sub(1)?)
    }
}

fn position_of(error: &Error) -> Option<&Position> {
    match error {
        Error::Syntax { position, .. } => Some(position),
        _ => error.location().and_then(Location::position),
    }
}
