//! `interpreter.run_parallel`: a grid of a module's functions, run together.

use std::collections::HashMap;

use xlift::stablehlo::{Options, Source};
use xlift::{Buffer, Client, Executable, FeedItem, Grid, HostResult, Literal, Module, Op, Result, RunOptions};

use super::setting;

const CALL: &str = "interpreter.run_parallel";

/// The functions that one call names.
struct Processes {
    grid: Grid,
    programs: Vec<Executable>,
    /// Each makes one item of the infeed.
    infeed: Vec<Executable>,
}

/// Compiles what the calls in the module's entry name, and makes the client answer them.
pub fn register(client: &mut Client, source: &Source, module: &Module) -> Result<()> {
    let compile = |names: &str| -> Result<Vec<_>> {
        let names = names.split([',', ';']).filter(|name| !name.is_empty());
        names.map(|name| client.compile(&source.import(&Options { entry: Some(name), arguments: None })?)).collect()
    };
    let mut calls = HashMap::new();
    for instruction in module.entry.instructions() {
        let Op::CustomCall(call) = &instruction.op else { continue };
        if call.target == CALL {
            let config = String::from_utf8_lossy(&call.config);
            let setting = |key| setting(&config, key).unwrap_or_default();
            let (programs, replicas) = (compile(setting("programs"))?, setting("programs").split(';').count());
            let grid = Grid { replicas, partitions: programs.len() / replicas };
            calls.insert(call.config.clone(), Processes { grid, programs, infeed: compile(setting("infeed"))? });
        }
    }
    let device = client.clone();
    client.register(CALL, move |call, arguments| {
        calls.get(&call.config).ok_or("it must stand in the test's own function")?.run(&device, arguments)
    });
    Ok(())
}

impl Processes {
    /// Deals the arguments out in order, and joins the results.
    fn run(&self, client: &Client, arguments: &[Literal]) -> HostResult {
        for queue in [client.infeed(), client.outfeed()] {
            queue.clear();
            queue.reopen();
            queue.set_capacity(usize::MAX, usize::MAX);
        }
        for maker in &self.infeed {
            client.infeed().push(&FeedItem::from_literals(&Buffer::to_literals(&maker.run([])?)?)?)?;
        }
        client.infeed().close();

        let arguments = client.to_device_all(arguments)?;
        let (mut rest, mut processes) = (&arguments[..], Vec::new());
        for program in &self.programs {
            processes.push((program, rest.split_off(..program.parameters().len()).ok_or("it has too few operands")?));
        }
        Ok(Buffer::to_literals(&xlift::run_grid(self.grid, &processes, &RunOptions::default())?.concat())?)
    }
}
