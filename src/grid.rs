//! Running several programs together, as the replicas and partitions of a grid.

use std::sync::Arc;
use std::{panic, thread};

use crate::{Buffer, Error, Executable, Grid, LocalTransport, Result, Run, RunOptions, Transport};

/// Runs each process of a grid on a thread of its own, and returns the results of each.
///
/// A process is an executable and its arguments. They are listed replica by replica, and may differ in program and in
/// backend. The first failure stops them all, and is the error. `options` apply to each, and must have no transport.
///
/// ```
/// use xlift::{Client, Grid, RunOptions};
///
/// let client = Client::cpu()?;
/// let total = client.compile(&xlift::parse(
///     r#"func.func @main(%x: tensor<i32>) -> tensor<i32> {
///          %total = "stablehlo.all_reduce"(%x) ({
///          ^bb0(%a: tensor<i32>, %b: tensor<i32>):
///            %sum = stablehlo.add %a, %b : tensor<i32>
///            stablehlo.return %sum : tensor<i32>
///          }) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<i32>) -> tensor<i32>
///          return %total : tensor<i32>
///        }"#,
/// )?)?;
/// let (first, second) = ([client.buffer(&[], &[3])?], [client.buffer(&[], &[4])?]);
/// let grid = Grid { replicas: 2, partitions: 1 };
/// let results = xlift::run_grid(grid, &[(&total, &first), (&total, &second)], &RunOptions::default())?;
/// assert_eq!(results[1][0].to_vec::<i32>()?, [7]);
/// # Ok::<(), xlift::Error>(())
/// ```
pub fn run_grid(grid: Grid, processes: &[(&Executable, &[Buffer])], options: &RunOptions) -> Result<Vec<Vec<Buffer>>> {
    let (count, given) = (grid.processes()?, processes.len());
    if count != given {
        return Err(Error::InvalidArgument(format!("a grid of {grid} has {count} processes, not {given}")));
    }
    if options.transport.is_some() {
        return Err(Error::InvalidArgument("`run_grid` connects its processes itself, and takes no transport".into()));
    }
    let transports: Vec<_> = LocalTransport::connect(grid)?.into_iter().map(Arc::new).collect();
    // A failure must also stop the peers that are computing, or waiting for a feed.
    let cancel = &options.cancel.child();
    let results: Result<_> = thread::scope(|scope| {
        let mut threads = Vec::new();
        for (&(executable, arguments), transport) in processes.iter().zip(&transports) {
            let own = RunOptions { cancel: cancel.clone(), transport: Some(transport.clone()), ..options.clone() };
            let run = move || {
                let launched = executable.launch_with(arguments.iter().map(Buffer::lend), &own);
                launched.and_then(Run::wait).inspect_err(|_| cancel.cancel())
            };
            let spawned =
                thread::Builder::new().name(format!("xlift-process-{}", threads.len())).spawn_scoped(scope, run);
            threads.push(spawned.or_else(|cause| {
                let error = Error::InvalidArgument(format!("cannot start {count} threads: {cause}"));
                let ended = transport.end_run(Some(&error));
                cancel.cancel();
                ended.and(Err(error))
            })?);
        }
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
            .collect()
    });
    transports[0].failure().map_or(results, Err)
}
