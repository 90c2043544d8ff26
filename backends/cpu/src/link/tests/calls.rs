//! Calls between procedures and into Rust.

use super::*;
use crate::link::{Code, Image};
use crate::loops::{Callee, Entry, IndexOp};

/// Writes its first two arguments through the two addresses, and returns the third.
unsafe extern "C" fn host(addresses: *const *mut u8, first: usize, second: usize, status: usize) -> u32 {
    // SAFETY: `caller` passes two addresses of aligned words.
    unsafe {
        addresses.read().cast::<usize>().write(first);
        addresses.add(1).read().cast::<usize>().write(second);
    }
    status as u32
}

/// Writes the product of its first two arguments through the second address.
fn product(vector_bytes: usize) -> Procedure {
    let mut builder = Builder::new(vector_bytes);
    let [a, b] = [1, 2].map(|number| builder.define(Class::Index, Expr::Argument(number)));
    let address = builder.load(Class::Index, at(8));
    let product = builder.define(Class::Index, Expr::Index(IndexOp::Mul, a, Operand::Reg(b)));
    builder.store(address.into(), product);
    builder.finish()
}

/// Calls procedure 1, then the host with the status that it is given, then procedure 1 again.
fn caller(vector_bytes: usize) -> Procedure {
    let mut builder = Builder::new(vector_bytes);
    let [pointer, status] = [1, 2].map(|number| builder.define(Class::Index, Expr::Argument(number)));
    let arguments = |a, b| [Operand::Constant(a), Operand::Constant(b), Operand::Reg(status)];
    builder.block.extend([
        Stmt::Call(Callee::Procedure(1), vec![at(0); 1000], arguments(6, 7)),
        Stmt::Call(Callee::Pointer(pointer), vec![at(8), at(16)], arguments(3, 4)),
        Stmt::Call(Callee::Procedure(1), vec![at(0), at(24)], arguments(5, 5)),
    ]);
    builder.finish()
}

#[test]
fn calls_pass_addresses_and_stop_at_a_failure() {
    for target in targets() {
        let compile = |procedure| target.compiler.compile(&procedure).unwrap();
        let image = link(vec![compile(caller(16)), compile(product(target.vector_bytes))]).unwrap();
        for (status, expected) in [(0, [42, 3, 4, 25]), (9, [42, 3, 4, 0])] {
            let mut memory = [0usize; 4];
            // SAFETY: the image is alive, and the procedures write only these four words.
            let returned = unsafe { image.entry(0)(memory.as_mut_ptr().cast(), host as Entry as usize, status, 0) };
            assert_eq!((returned, memory), (status as u32, expected), "{}", target.name);
        }
    }
}

#[test]
fn only_cranelift_makes_calls() {
    assert!(Compiler::new().unwrap().compile(&caller(32)).is_err());
}

#[test]
fn a_missing_procedure_is_an_error() {
    let code = Compiler::new().unwrap().compile(&caller(16)).unwrap();
    let error = link(vec![code]).err().unwrap();
    assert_eq!(error.to_string(), "internal error: procedure 1 is called but not linked");
}

const _: () = {
    const fn is_shared_between_threads<T: Send + Sync>() {}
    is_shared_between_threads::<(Compiler, Code, Image)>();
};
