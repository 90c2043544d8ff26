//! Programs that run together.

mod channels;
mod collectives;
mod failures;

use std::sync::Arc;

use xlift::op::{BinaryOp, Channel, Communication, GroupMode, Groups};
use xlift::{
    Buffer, Builder, Client, Computation, ElementType, Grid, Id, Literal, Module, Op, Result, RunOptions, Shape,
};

use crate::arrays::array;
use crate::on_every_backend;

/// A program and its arguments.
type Process = (Module, Vec<Literal>);

fn replicas(replicas: usize) -> Grid {
    Grid { replicas, partitions: 1 }
}

fn groups(members: &[&[usize]]) -> Groups {
    Groups { mode: GroupMode::CrossReplica, members: members.iter().map(|group| group.to_vec()).collect(), channel: 0 }
}

fn channel(id: i64, is_host: bool, pairs: &[[usize; 2]]) -> Channel {
    Channel { id, is_host, pairs: pairs.to_vec() }
}

/// Arrays that are separated by semicolons.
pub fn arrays(text: &str) -> Vec<Literal> {
    text.split_terminator(';').map(|text| array(text.trim())).collect()
}

pub fn computation(
    parameters: impl IntoIterator<Item = Shape>,
    body: impl FnOnce(&mut Builder, &[Id]) -> Result<Id>,
) -> Arc<Computation> {
    let mut builder = Builder::new("main");
    builder.location.name = Some("here".into());
    let parameters: Vec<_> = parameters.into_iter().map(|shape| builder.parameter(shape).unwrap()).collect();
    let root = body(&mut builder, &parameters).unwrap();
    builder.finish(root).unwrap()
}

pub fn add_exchange(builder: &mut Builder, exchange: Communication, operands: &[Id]) -> Result<Id> {
    builder.add(Op::Communicate(Arc::new(exchange)), operands)
}

fn combiner(op: BinaryOp, element: ElementType) -> Arc<Computation> {
    computation(vec![Shape::array(element, &[]); 2], |builder, x| builder.add(Op::Binary(op), x))
}

fn sum(groups: Groups) -> Communication {
    Communication::AllReduce { groups, combiner: combiner(BinaryOp::Add, ElementType::S32) }
}

fn process(arguments: Vec<Literal>, body: impl FnOnce(&mut Builder, &[Id]) -> Result<Id>) -> Process {
    (Module::new(computation(arguments.iter().map(|x| x.shape().clone().into()), body)), arguments)
}

/// A process that applies one exchange to these arrays.
fn applying(exchange: &Communication, arguments: &str) -> Process {
    process(arrays(arguments), |builder, operands| add_exchange(builder, exchange.clone(), operands))
}

/// Runs the processes on the clients in turn.
fn run(clients: &[Client], grid: Grid, processes: &[Process], options: &RunOptions) -> Result<Vec<Vec<Literal>>> {
    let prepare = |((module, arguments), client): (&Process, &Client)| {
        let arguments: Vec<_> = arguments.iter().map(|x| client.to_device(x).unwrap()).collect();
        (client.compile(module).unwrap(), arguments)
    };
    let prepared: Vec<_> = processes.iter().zip(clients.iter().cycle()).map(prepare).collect();
    let processes: Vec<_> = prepared.iter().map(|(executable, arguments)| (executable, &arguments[..])).collect();
    let results = xlift::run_grid(grid, &processes, options)?;
    results.iter().map(|results| results.iter().map(Buffer::to_literal).collect()).collect()
}

/// Checks the results of each process on each backend, and with the backends mixed.
#[track_caller]
fn check_processes(grid: Grid, processes: &[Process], expected: &[Vec<Literal>]) {
    let check =
        |clients: &[Client]| assert_eq!(run(clients, grid, processes, &RunOptions::default()).unwrap(), expected);
    let mut clients = Vec::new();
    on_every_backend(|client| {
        clients.push(client.clone());
        check(&[client]);
    });
    check(&clients);
}

/// Checks an exchange, given `operands -> results` for each process.
#[track_caller]
fn check(grid: Grid, exchange: Communication, cases: &[&str]) {
    let cases = cases.iter().map(|case| case.split_once("->").unwrap());
    let (processes, expected): (Vec<_>, Vec<_>) =
        cases.map(|(given, expected)| (applying(&exchange, given.trim()), arrays(expected.trim()))).unzip();
    check_processes(grid, &processes, &expected);
}

/// Checks that the processes, each a replica, fail on each backend with an error that holds all the phrases.
#[track_caller]
fn check_error(processes: &[Process], phrases: &[&str]) {
    on_every_backend(|client| {
        let error = run(&[client], replicas(processes.len()), processes, &RunOptions::default()).unwrap_err();
        assert!(phrases.iter().all(|phrase| error.to_string().contains(phrase)), "{error}");
    });
}
