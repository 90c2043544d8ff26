//! `metadata`, and the tables of stack frames that it refers to.

use std::cell::OnceCell;
use std::iter;
use std::sync::Arc;

use super::Scanner;
use crate::{Location, Position, Result};

struct Frame {
    position: Option<Position>,
    /// The row of the caller's frame, or 0.
    caller: u32,
    stack: OnceCell<Arc<[Position]>>,
}

/// The rows of `StackFrames`. Like XLA, this takes a reference to a missing row as no reference.
#[derive(Default)]
pub struct Frames(Vec<Frame>);

/// Rows count from 1.
fn row<T>(table: &[T], number: u32) -> Option<&T> {
    table.get(number.checked_sub(1)? as usize)
}

impl Frames {
    fn stack(&self, innermost: u32) -> Option<Arc<[Position]>> {
        let first = row(&self.0, innermost)?;
        let chain = iter::successors(Some(first), |frame| row(&self.0, frame.caller)).take(Location::MAX_FRAMES);
        let stack = first.stack.get_or_init(|| chain.filter_map(|frame| frame.position.clone()).collect());
        (!stack.is_empty()).then(|| stack.clone())
    }
}

impl Scanner<'_> {
    /// The four tables, if they are here.
    pub fn frames(&mut self) -> Result<Frames> {
        let files = self.table("FileNames", |scanner| scanner.string().map(Arc::<str>::from))?;
        self.table("FunctionNames", Self::string)?;
        let places = self.table("FileLocations", |scanner| {
            let [file, line, column] = scanner.record(["file_name_id", "line", "column"])?;
            Ok(row(&files, file).map(|file| Position { file: file.clone(), line, column }))
        })?;
        let frames = self.table("StackFrames", |scanner| {
            let [place, parent] = scanner.record(["file_location_id", "parent_frame_id"])?;
            let position = row(&places, place).cloned().flatten();
            // XLA writes a caller as one more than its row.
            Ok(Frame { position, caller: parent.saturating_sub(1), stack: OnceCell::new() })
        });
        frames.map(Frames)
    }

    fn table<T>(&mut self, title: &str, mut read_row: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        if self.eat_keyword(title) {
            while self.at_digit() {
                self.integer::<u32>()?;
                rows.push(read_row(self)?);
            }
        }
        Ok(rows)
    }

    /// The fields of these names, each 0 if it is missing.
    fn record<const N: usize>(&mut self, names: [&str; N]) -> Result<[u32; N]> {
        let mut values = [0; N];
        self.fields(|name, scanner| match names.iter().position(|&known| known == name) {
            Some(position) => scanner.ordinal().map(|value| values[position] = value),
            None => scanner.value().map(drop),
        })?;
        Ok(values)
    }

    /// A line, a column or a row. Frameworks give a negative one when they do not know.
    fn ordinal(&mut self) -> Result<u32> {
        Ok(self.integer::<i64>()?.try_into().unwrap_or(0))
    }

    /// The value of `metadata`.
    pub fn metadata(&mut self, frames: &Frames) -> Result<Location> {
        let (mut location, mut file, mut line, mut column) = (Location::default(), None, 0, 0);
        self.fields(|name, scanner| {
            match name {
                "op_name" => location.name = Some(scanner.string()?.into()),
                "source_file" => file = Some(scanner.string()?.into()),
                "source_line" => line = scanner.ordinal()?,
                "source_column" => column = scanner.ordinal()?,
                "stack_frame_id" => location.stack = frames.stack(scanner.ordinal()?),
                _ => drop(scanner.value()?),
            }
            Ok(())
        })?;
        location.stack = location.stack.or_else(|| Location::at(Position { file: file?, line, column }).stack);
        Ok(location)
    }
}
