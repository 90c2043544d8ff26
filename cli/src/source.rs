//! Programs in files, and errors that show the line they are about.

use std::path::Path;
use std::time::{Duration, Instant};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use clap::builder::styling::AnsiColor;
use xlift::inspect::Sources;
use xlift::{Error, Location, Position, Program, Result};

use crate::streams;

/// A file that has been read.
pub struct SourceFile {
    pub name: String,
    pub bytes: Vec<u8>,
    pub read_time: Duration,
    /// Whether the source files that it names may be opened.
    opens_sources: bool,
}

impl SourceFile {
    pub fn read(path: &Path, opens_sources: bool) -> Result<Self> {
        let start = Instant::now();
        let bytes = streams::read(path).map_err(|error| Error::file(path, error))?;
        let name = if streams::is_standard(path) { "<stdin>".into() } else { path.to_string_lossy().into_owned() };
        Ok(Self { name, bytes, read_time: start.elapsed(), opens_sources })
    }

    pub fn program(&self) -> Result<Program> {
        Program::from_bytes(&self.bytes, &self.name)
    }

    /// Frees the bytes of a large program that has been read. They are mostly its constants, and no line is quoted then.
    pub fn release_if_large(&mut self) {
        const LARGE: usize = 16 << 20;
        if self.bytes.len() > LARGE {
            self.bytes = Vec::new();
        }
    }

    /// This file's text, and the source files that it names if those may be opened.
    pub fn sources(&self) -> Sources {
        self.with_text(if self.opens_sources { Sources::from_files() } else { Sources::default() })
    }

    fn with_text(&self, mut sources: Sources) -> Sources {
        str::from_utf8(&self.bytes).into_iter().for_each(|text| sources.insert(&self.name, text));
        sources
    }

    /// The error, with its line if it is about a place in this file. Only the finding of a check quotes other files.
    pub fn explain(&self, error: &Error, in_colour: bool) -> String {
        let title = error.to_string();
        let Some(position) = position_of(error) else { return heading(&title, in_colour) };
        let mut sources =
            if let Error::Check { .. } = error { self.sources() } else { self.with_text(Sources::default()) };
        let Some(line) = sources.line(&position.file, position.line) else { return heading(&title, in_colour) };
        let start = line.floor_char_boundary((position.column as usize).saturating_sub(1));
        // MLIR counts columns from 1, and Python from 0.
        let start = line.len() - line[start..].trim_start().len();
        let is_word = |c: char| c.is_alphanumeric() || "_.%@#!\"".contains(c);
        let end = line[start..].find(|c| !is_word(c)).map_or(line.len(), |length| start + length);
        let snippet = Snippet::source(line).line_start(position.line as usize).path(&*position.file);
        let snippet = snippet.annotation(AnnotationKind::Primary.span(start..end));
        let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[Level::ERROR.primary_title(&title).element(snippet)])
    }
}

/// An error that is about no line, for standard error.
pub fn plain(error: Error) -> String {
    heading(&error.to_string(), streams::colours_errors())
}

pub fn heading(title: &str, in_colour: bool) -> String {
    let style = if in_colour { AnsiColor::BrightRed.on_default().bold() } else { Default::default() };
    format!("{style}error{style:#}: {title}")
}

fn position_of(error: &Error) -> Option<&Position> {
    match error {
        Error::Syntax { position, .. } => Some(position),
        _ => error.location().and_then(Location::position),
    }
}
