mod constants;
mod errors;
mod forms;
mod limits;
mod meaning;
mod metadata;

use crate::{Module, Result};

const PRETTY: &str = include_str!("syntax.mlir");
const GENERIC: &str = include_str!("syntax.generic.mlir");

fn read(source: &str) -> Result<Module> {
    super::read_text(source, "t.mlir")
}

/// A program of these ops, which start at line 2, and which may use its arguments.
fn function(ops: &str) -> String {
    format!("func.func @main(%s: tensor<f32>, %v: tensor<2xf32>, %i: tensor<i32>) {{\n{ops}\nreturn\n}}")
}

/// The error of each program, one to a line.
fn errors<S: AsRef<str>>(sources: impl IntoIterator<Item = S>) -> String {
    let message = |source: S| read(source.as_ref()).expect_err(source.as_ref()).to_string();
    sources.into_iter().map(message).collect::<Vec<_>>().join("\n")
}
