//! Where in the user's source an instruction came from.

use std::fmt;
use std::sync::Arc;

use crate::Instruction;

/// A place in a file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// The file's name.
    pub file: Arc<str>,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// The origin of an instruction. Both parts may be unknown, and cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The framework's name for the op, such as `jit(step)/while/body/add`.
    pub name: Option<Arc<str>>,
    /// The call stack, innermost frame first.
    pub stack: Option<Arc<[Position]>>,
}

impl Location {
    /// The most frames that a stack keeps when it is read or printed, from the innermost.
    pub const MAX_FRAMES: usize = 32;

    /// A location with one frame and no name.
    pub fn at(position: Position) -> Self {
        Self { name: None, stack: Some(Arc::new([position])) }
    }

    /// The innermost frame.
    pub fn position(&self) -> Option<&Position> {
        self.stack.as_deref()?.first()
    }
}

impl Position {
    /// The file's name without its folder, and the line: `model.py:12`.
    pub fn brief(&self) -> String {
        format!("{}:{}", self.file.rsplit(['/', '\\']).next().unwrap_or_default(), self.line)
    }
}

impl Instruction {
    /// How a sentence names it: "the `dot` at model.py:12".
    pub fn mention(&self) -> String {
        let place = self.location.position().map(|position| format!(" at {}", position.brief()));
        let place = place.or_else(|| self.location.name.as_ref().map(|name| format!(" named `{name}`")));
        format!("the `{}`{}", self.op.name(), place.unwrap_or_default())
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.position(), &self.name) {
            (Some(position), Some(name)) => write!(f, "{position} ({name})"),
            (Some(position), None) => position.fmt(f),
            (None, Some(name)) => f.write_str(name),
            (None, None) => f.write_str("an unknown place"),
        }
    }
}
