//! Bytecode, JAX's exports, and telling formats apart. `generate.py` writes most of the binary files.

mod bytecode;
mod detection;
mod exported;
mod forged;
mod fuzz;
mod weights;

use std::fs;
use std::path::{Path, PathBuf};

use xlift::{Module, Program, Result};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/files")
}

fn file(name: &str) -> Vec<u8> {
    fs::read(folder().join(name)).unwrap()
}

fn read(bytes: &[u8]) -> Result<Module> {
    Program::from_bytes(bytes, "p")?.module()
}

/// The error of each program, one to a line.
fn errors<B: AsRef<[u8]>>(programs: impl IntoIterator<Item = B>) -> String {
    programs.into_iter().map(|bytes| read(bytes.as_ref()).unwrap_err().to_string()).collect::<Vec<_>>().join("\n")
}

/// A file with the first occurrence of some bytes overwritten.
fn patched(name: &str, old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut bytes = file(name);
    let start = bytes.windows(old.len()).position(|window| window == old).unwrap();
    bytes[start..][..new.len()].copy_from_slice(new);
    bytes
}
