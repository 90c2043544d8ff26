//! Programs that run on every backend, through the public API.

mod arrays;
mod case;
mod complex;
mod composed;
mod control;
mod elementwise;
mod feeds;
mod host_calls;
mod indexing;
mod movement;
mod numerical;
mod random;
mod reductions;
mod replicas;
mod running;
mod types;

use xlift::{Client, CpuBackend, CpuOptions, InterpBackend, Isa};

/// Every way to run a program on this machine, each with a name for failures to show.
fn backends() -> Vec<(&'static str, Client)> {
    let cpu = |isa, threads| Client::new(CpuBackend::new(CpuOptions { isa, threads }).unwrap());
    let mut backends = vec![("evaluator", Client::new(InterpBackend)), ("Cranelift alone", cpu(Isa::Portable, 2))];
    if Isa::detect() == Isa::Avx2 {
        backends.push(("wide", cpu(Isa::Avx2, 3)));
    }
    backends
}

/// Runs a test on each backend. The output of a failed test ends with the backend that it failed on.
fn on_every_backend(mut test: impl FnMut(Client)) {
    for (name, client) in backends() {
        println!("on {name}");
        test(client);
    }
}
