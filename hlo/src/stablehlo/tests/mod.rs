mod constants;
mod dynamic;
mod errors;
mod forms;
mod host;
mod limits;
mod meaning;
mod metadata;
mod quantized;
mod rewritten;

use super::types::spell_shape;
use super::{Options, Source};
use crate::op::CustomCall;
use crate::testing::literal;
use crate::{Error, Literal, Location, Module, Outside, Result, evaluate};

const PRETTY: &str = include_str!("syntax.mlir");
const GENERIC: &str = include_str!("syntax.generic.mlir");
const NUMERICAL: &str = include_str!("numerical.mlir");
const NUMERICAL_GENERIC: &str = include_str!("numerical.generic.mlir");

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

struct NoHost;

impl Outside for NoHost {
    fn call(&self, call: &CustomCall, _: &Location, _: &[Literal]) -> Result<Vec<Literal>> {
        Err(Error::InvalidArgument(format!("no host function `{}`", call.target)))
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

/// The results of a program that is specialised to these arguments, one to a line, or its error.
fn run(source: &str, arguments: &[&str]) -> String {
    let arguments: Vec<_> = arguments.iter().map(|text| literal(text)).collect();
    let shapes: Vec<_> = arguments.iter().map(|argument| argument.shape().clone()).collect();
    let options = Options { entry: None, arguments: Some(&shapes) };
    let module = Source::text(source, "t.mlir").and_then(|source| source.import(&options));
    match module.and_then(|module| evaluate(&module, &arguments, &NoHost)) {
        Ok(results) => results.iter().map(|result| format!("{result:?}")).collect::<Vec<_>>().join("\n"),
        Err(error) => error.to_string(),
    }
}

/// [`run`]s one op in generic form, whose results hold these elements and have any sizes.
fn apply(name: &str, attributes: &str, operands: &[&str], elements: &[&str]) -> String {
    let join = |count: usize, item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    let ty = |n: usize| spell_shape(&literal(operands[n]).shape().clone().into());
    let (taken, given) = (operands.len(), elements.len());
    let (names, inputs) = (join(taken, &|n| format!("%{n}")), join(taken, &ty));
    let (results, outputs) =
        (join(given, &|n| format!("%r#{n}")), join(given, &|n| format!("tensor<*x{}>", elements[n])));
    let source = format!(
        "func.func @main({}) -> ({outputs}) {{
           %r:{given} = \"{name}\"({names}) {{{attributes}}} : ({inputs}) -> ({outputs})
           return {results} : {outputs}
         }}",
        join(taken, &|n| format!("%{n}: {}", ty(n)))
    );
    run(&source, operands)
}
