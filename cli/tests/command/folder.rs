//! A folder to run the command in, and the files that go into it.

use std::fs::{self, File};
use std::io::{Cursor, Read, Write};
use std::process::Command;

use tempfile::TempDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// A working directory.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = TempDir::new().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        Self(folder)
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xlift"));
        command.args(line.split(' ')).current_dir(&self.0).env_remove("XLIFT_DUMP_TO");
        command
    }

    /// The standard output of a success, or the status and standard error of a failure.
    pub fn xlift(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        let (out, error) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
        assert_eq!(if output.status.success() { &error } else { &out }, "");
        if output.status.success() { out } else { format!("[{}] {error}", output.status.code().unwrap()) }
    }

    pub fn open(&self, name: &str) -> File {
        File::open(self.0.path().join(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

pub fn identity(tensor: &str) -> Vec<u8> {
    format!("func.func @main(%x: tensor<{tensor}>) -> tensor<{tensor}> {{ return %x : tensor<{tensor}> }}").into()
}

pub fn npy_in_order(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

pub fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy_in_order(descr, "False", shape, data)
}

pub fn npz(method: CompressionMethod, entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        archive.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The type, shape and data of an `.npy` file.
pub fn saved(mut file: impl Read) -> String {
    let header = npyz::NpyHeader::from_reader(&mut file).unwrap();
    let mut data = Vec::new();
    file.read_to_end(&mut data).unwrap();
    format!("{} {:?} {data:?}", header.dtype().descr(), header.shape())
}
