//! Programs that run on every backend, through the public API.

mod arrays;
mod case;
mod control;
mod elementwise;
mod host_calls;
mod indexing;
mod movement;
mod random;
mod reductions;
mod running;

use xlift::{Client, InterpBackend};

/// Every way to run a program on this machine, each with a name for failures to show.
fn backends() -> Vec<(&'static str, Client)> {
    vec![("evaluator", Client::new(InterpBackend))]
}

/// Runs a test on each backend. The output of a failed test ends with the backend that it failed on.
fn on_every_backend(mut test: impl FnMut(Client)) {
    for (name, client) in backends() {
        println!("on {name}");
        test(client);
    }
}
