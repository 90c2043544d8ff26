//! Printing locations. The innermost frame stands beside its instruction, and a deeper stack is also put in XLA's tables.

use std::fmt::{self, Display};
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::syntax::{joined, quoted};
use crate::{Location, Position};

/// The tables at the top of a module. Their rows count from 1.
#[derive(Default)]
pub struct Tables {
    files: IndexSet<Arc<str>, FxBuildHasher>,
    /// A row of `files`, a line and a column.
    places: IndexSet<(usize, u32, u32), FxBuildHasher>,
    /// A row of `places`, and the row of the caller's frame or 0.
    frames: IndexSet<(usize, usize), FxBuildHasher>,
}

impl Tables {
    /// The attribute that holds a location, after a comma, or nothing if the location is unknown.
    pub fn metadata(&mut self, location: &Location) -> String {
        let mut fields = Vec::from_iter(location.name.as_deref().map(|name| format!("op_name={}", quoted(name))));
        if let Some(Position { file, line, column }) = location.position() {
            fields.push(format!("source_file={} source_line={line} source_column={column}", quoted(&**file)));
        }
        if let Some(stack @ [_, _, ..]) = location.stack.as_deref() {
            let outermost_first = stack.iter().take(Location::MAX_FRAMES).rev();
            let innermost = outermost_first.fold(0, |caller, position| self.frame(position, caller));
            fields.push(format!("stack_frame_id={innermost}"));
        }
        if fields.is_empty() { String::new() } else { format!(", metadata={{{}}}", joined(" ", &fields)) }
    }

    fn frame(&mut self, position: &Position, caller: usize) -> usize {
        let file = self.files.insert_full(position.file.clone()).0 + 1;
        let place = self.places.insert_full((file, position.line, position.column)).0 + 1;
        self.frames.insert_full((place, caller)).0 + 1
    }
}

impl Display for Tables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.frames.is_empty() {
            return Ok(());
        }
        f.write_str("\n\nFileNames")?;
        for (row, file) in (1..).zip(&self.files) {
            write!(f, "\n{row} {}", quoted(&**file))?;
        }
        f.write_str("\n\nFunctionNames\n1 \"\"\n\nFileLocations")?;
        for (row, (file, line, column)) in (1..).zip(&self.places) {
            let span = format_args!("line={line} end_line={line} column={column} end_column={column}");
            write!(f, "\n{row} {{file_name_id={file} function_name_id=1 {span}}}")?;
        }
        f.write_str("\n\nStackFrames")?;
        for (row, (place, caller)) in (1..).zip(&self.frames) {
            // XLA writes a caller as one more than its row.
            write!(f, "\n{row} {{file_location_id={place} parent_frame_id={}}}", caller + 1)?;
        }
        Ok(())
    }
}
