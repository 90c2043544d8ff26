//! What every backend's transfer manager must do, through the public API. Static feeds are in `end_to_end`.

#[path = "../backends/mod.rs"]
mod backends;
mod bounded;
mod bounded_ops;
mod copies;
mod packed;
mod strides;

use backends::on_every_backend;
use xlift::{ArrayShape, Buffer, Client, Executable, HostArray, Literal, Module, Result};

/// An array of seeded random bits.
fn random(shape: ArrayShape, seed: u64) -> Literal {
    let mut random = fastrand::Rng::with_seed(seed);
    let fill = |bytes: &mut [u8]| -> Result<()> {
        bytes.fill_with(|| if random.bool() { random.u8(..) } else { 0 });
        Ok(())
    };
    Literal::fill(shape, fill).unwrap()
}

/// A module of HLO text: the body of its entry, after any other computations and `---`.
fn module(text: &str) -> Result<Module> {
    let (others, entry) = text.split_once("---").unwrap_or(("", text));
    xlift::parse(&format!("HloModule test\n{others}\nENTRY main {{\n{entry}\n}}"))
}

#[track_caller]
fn compile(client: &Client, text: &str) -> Executable {
    module(text).and_then(|module| client.compile(&module)).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Runs a program on arrays that have, or are within, the shapes of its parameters.
fn run(client: &Client, program: &Executable, inputs: &[Literal]) -> Result<Vec<Literal>> {
    let upload = |(input, shape)| client.upload(&HostArray::from(input).within(shape)?);
    let arguments = inputs.iter().zip(program.parameters()).map(upload).collect::<Result<Vec<_>>>()?;
    Buffer::to_literals(&program.run(&arguments)?)
}
