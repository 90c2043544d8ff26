//! The text of the lines that ops came from.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

/// A program can name any file, so only what looks like source code is opened.
const EXTENSIONS: &[&str] = &["py", "rs", "jl", "mlir", "hlo"];
const FILE_BYTES: u64 = 16 << 20;

/// Where the text of source lines is found. By default there is none.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    opens_files: bool,
    lines: HashMap<String, Vec<String>>,
}

impl Sources {
    /// Reads the files that a program names, if they are regular files of at most 16 MiB whose names end in `.py`,
    /// `.rs`, `.jl`, `.mlir` or `.hlo`.
    pub fn from_files() -> Self {
        Self { opens_files: true, ..Self::default() }
    }

    /// Gives the text of a file.
    pub fn insert(&mut self, file: &str, text: &str) {
        self.lines.insert(file.to_owned(), text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect());
    }

    /// A line of a file, counting from 1.
    pub fn line(&mut self, file: &str, number: u32) -> Option<&str> {
        if !self.lines.contains_key(file) {
            let text = self.opens_files.then(|| read(Path::new(file))).flatten();
            self.insert(file, &text.unwrap_or_default());
        }
        self.lines[file].get((number as usize).checked_sub(1)?).map(String::as_str)
    }
}

fn read(path: &Path) -> Option<String> {
    let is_source = |path: &Path| path.extension().is_some_and(|own| EXTENSIONS.iter().any(|&known| own == known));
    // Nor may a link lead to something else.
    let target = fs::canonicalize(Some(path).filter(|path| is_source(path))?).ok().filter(|it| is_source(it))?;
    fs::metadata(&target).ok().filter(|file| file.is_file() && file.len() <= FILE_BYTES)?;
    Some(String::from_utf8_lossy(&fs::read(target).ok()?).into_owned())
}
