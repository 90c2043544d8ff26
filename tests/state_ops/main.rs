//! Variables and the tensor builder, on every backend.

#[path = "../backends/mod.rs"]
mod backends;
mod checkpoints;
mod concurrency;
mod recorded;
mod tensors;
mod variables;

use backends::on_every_backend;
use xlift::{Buffer, Client, NativeType, Variable};

fn vector<T: NativeType>(client: &Client, values: &[T]) -> Buffer {
    client.buffer(&[values.len()], values).unwrap()
}

fn variable<T: NativeType>(client: &Client, name: &str, dims: &[usize], values: &[T]) -> Variable {
    let variable = client.variable(name, T::TYPE, dims).unwrap();
    variable.assign(client.buffer(dims, values).unwrap()).unwrap();
    variable
}

fn values<T: NativeType>(variable: &Variable) -> Vec<T> {
    variable.read().unwrap().to_vec().unwrap()
}
