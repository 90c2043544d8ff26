//! xlift where things go wrong: under many threads, on huge arrays, short of memory or disk, and in careless hands.

#![cfg(target_os = "linux")]

mod allocation;
#[path = "../backends/mod.rs"]
mod backends;
mod code;
mod disk;
mod huge;
mod misuse;
mod threads;

use std::process::Command;
use std::{env, thread};

use xlift::{Client, CpuBackend, CpuOptions, Isa, NativeType, Variable};

/// Runs a test in a process that runs no other, after these commands of the shell.
fn in_own_process(setup: &str, test: impl FnOnce()) {
    const IS_CHILD: &str = "XLIFT_STRESS_CHILD";
    if env::var_os(IS_CHILD).is_some() {
        return test();
    }
    let mut child = Command::new("sh");
    child.args(["-ec", &format!("{setup}\nexec \"$@\""), "sh"]).arg(env::current_exe().unwrap());
    child.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
    let output = child.env(IS_CHILD, "1").env_remove("XLIFT_GUARD_PAGES").output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{text}");
    assert!(output.status.success() && text.contains(" 1 passed"), "{}", output.status);
}

/// A client for each emitter: Cranelift alone, and the widest that the machine has.
fn cpus() -> Vec<Client> {
    let mut isas = vec![Isa::Portable, Isa::detect()];
    isas.dedup();
    isas.into_iter().map(|isa| Client::new(CpuBackend::new(CpuOptions { isa, threads: 3 }).unwrap())).collect()
}

/// A variable in the default container, whose elements all start as `value`.
fn filled<T: NativeType>(client: &Client, name: &str, dims: &[usize], value: T) -> Variable {
    let variable = client.variable(name, T::TYPE, dims).unwrap();
    variable.assign(client.buffer(dims, &vec![value; dims.iter().product()]).unwrap()).unwrap();
    variable
}

fn values<T: NativeType>(variable: &Variable) -> Vec<T> {
    variable.read().unwrap().to_vec().unwrap()
}

/// The value that all the elements of a variable have.
fn sole_value<T: NativeType + PartialEq>(variable: &Variable) -> T {
    let values = values(variable);
    assert!(values[1..] == values[..values.len() - 1], "{variable} is half updated");
    values[0]
}
