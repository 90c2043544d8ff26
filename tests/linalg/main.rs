//! Factorizations, called by the names that JAX exports and checked by reconstruction.

mod calls;
mod factors;
mod hard;
mod lapack;
mod matrix;

use xlift::{Client, CpuBackend, CpuOptions, InterpBackend, Isa, Literal, Module};

fn cpu(threads: usize) -> Client {
    Client::new(CpuBackend::new(CpuOptions { isa: Isa::detect(), threads }).unwrap())
}

fn clients() -> [Client; 2] {
    [Client::new(InterpBackend), cpu(3)]
}

fn run(client: &Client, module: &Module, inputs: &[Literal]) -> xlift::Result<Vec<Literal>> {
    let buffers = inputs.iter().map(|input| client.to_device(input)).collect::<Result<Vec<_>, _>>()?;
    client.compile(module)?.run(&buffers)?.iter().map(|buffer| buffer.to_literal()).collect()
}

/// Runs one custom call, written in HLO text. A setting that is a quoted letter stands for its code, as in LAPACK's.
fn call(
    client: &Client,
    target: &str,
    settings: &str,
    inputs: &[Literal],
    results: &str,
) -> xlift::Result<Vec<Literal>> {
    let spell = |(index, piece): (usize, &str)| match index % 2 {
        0 => piece.to_owned(),
        _ => format!("{} : ui8", piece.as_bytes()[0]),
    };
    let settings: String = settings.split('\'').enumerate().map(spell).collect();
    let parameter = |(index, input): (usize, &Literal)| format!("p{index} = {} parameter({index})\n", input.shape());
    let parameters: String = inputs.iter().enumerate().map(parameter).collect();
    let operands = (0..inputs.len()).map(|index| format!("p{index}")).collect::<Vec<_>>().join(", ");
    let text = format!(
        "HloModule call\nENTRY main {{\n{parameters}\
         ROOT r = ({results}) custom-call({operands}), custom_call_target=\"{target}\", backend_config={{{settings}}}\n}}"
    );
    run(client, &xlift::parse(&text)?, inputs)
}
