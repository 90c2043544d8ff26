//! Formats are told apart by content.

use insta::assert_snapshot;
use xlift::{Program, parse};

use crate::{errors, file, read};

#[test]
fn either_text_reads_after_a_byte_order_mark_and_comments() {
    let stablehlo = String::from_utf8(file("dense_donated.mlir")).unwrap();
    let module = parse(&stablehlo).unwrap();
    for text in [stablehlo, module.to_string()] {
        for start in ["", "\u{FEFF}", "\r\n// HloModule or func.func\r\n"] {
            assert_eq!(read(format!("{start}{text}").as_bytes()).unwrap(), module);
        }
    }
}

#[test]
fn a_static_program_needs_no_shapes() {
    let program = Program::from_bytes(&file("dense_donated.mlirbc"), "p").unwrap();
    assert!(!program.is_polymorphic());
    assert_eq!(program.specialize(&[]).unwrap(), program.module().unwrap());
}

#[test]
fn other_files_are_named() {
    let files: [&[u8]; _] = [
        b"",
        b"\xEF\xBB\xBF \n",
        b"\x93NUMPY\x01\0v\0{'descr': '<f4'",
        b"PK\x03\x04\x14\0",
        b"\x1F\x8B\x08\0",
        b"\xFF\xFEm\0o\0d\0",
        b"\x0A\x05jit_f\x12\x06main.4\x1A",
        b"\x7FELF\x02\x01",
        b"\x18\0\0\0\0\0\0\0",
        b"module {\n// caf\xE9\n}",
    ];
    assert_snapshot!(errors(files), @r#"
    p: this file is empty, where a program was expected
    p: this file is empty, where a program was expected
    p: this is a NumPy array, not a program; give it as an input
    p: this is a zip archive, not a program; give an .npz as an input, or unpack the program from it
    p: this file is compressed with gzip; decompress it first
    p: this text is in UTF-16; save it as UTF-8
    p: this looks like an HLO proto; save the module as HLO text, as `as_text("hlo")` does in JAX
    p: this is not a program that xlift reads: StableHLO text or portable bytecode, a JAX export, or HLO text
    p: this is not a program that xlift reads: StableHLO text or portable bytecode, a JAX export, or HLO text
    p:2:7: the text is not UTF-8
    "#);
}
