//! Procedures are compiled by every emitter that the host can run, and called.

mod calls;
mod interpreter;
mod memory;
mod ops;
mod primitives;
mod random;
mod text;

use xlift_codegen::kernel::Type;

use super::{Compiler, link};
use crate::cranelift;
use crate::isa::Isa;
use crate::loops::bytes::{MOST_VECTOR_BYTES as ROW, lane_bytes};
use crate::loops::{Address, Cell, Class, Expr, Operand, Procedure, Reg, Stmt};

const TYPES: [Type; 4] = [Type::I32, Type::I64, Type::F32, Type::F64];

/// A compiler, and the vector width that picks one of its emitters.
struct Target {
    name: &'static str,
    compiler: Compiler,
    vector_bytes: usize,
}

fn targets() -> Vec<Target> {
    let host = || Compiler::new().unwrap();
    let baseline = Compiler { portable: cranelift::Emitter::new(cranelift::host(false).unwrap()) };
    let mut targets = vec![
        Target { name: "Cranelift", compiler: host(), vector_bytes: 16 },
        Target { name: "Cranelift without extensions", compiler: baseline, vector_bytes: 16 },
    ];
    let wide = [Isa::Avx2, Isa::Avx512].into_iter().filter(|&isa| isa <= Isa::detect());
    targets.extend(wide.map(|isa| Target { name: isa.name(), compiler: host(), vector_bytes: isa.vector_bytes() }));
    targets
}

impl Target {
    /// Compiles a procedure whose first argument points to all the memory that it uses.
    fn load(&self, procedure: &Procedure) -> impl Fn(*mut u8) -> u32 + use<> {
        let code = self.compiler.compile(procedure).unwrap_or_else(|error| panic!("{error}\n{procedure}"));
        let image = link(vec![code]).unwrap();
        // SAFETY: the image is alive, and each test gives its procedure the memory that it addresses.
        move |memory| unsafe { image.entry(0)(memory.cast(), 1, 2, 3) }
    }
}

struct Builder {
    vector_bytes: usize,
    classes: Vec<Class>,
    block: Vec<Stmt>,
}

/// The first argument of every procedure that a [`Builder`] makes.
const MEMORY: Reg = Reg(0);

fn at(offset: usize) -> Address {
    Address { base: MEMORY, index: None, offset: offset as i32 }
}

fn cell(class: Class) -> Cell {
    Cell { bytes: lane_bytes(class.element()) as u8, signed: false }
}

fn lanes(class: Class, vector_bytes: usize) -> usize {
    if let Class::Vector(ty) = class { vector_bytes / lane_bytes(ty) } else { 1 }
}

/// The class of the same kind with another type.
fn retyped(class: Class, ty: Type) -> Class {
    if matches!(class, Class::Vector(_)) { Class::Vector(ty) } else { Class::Scalar(ty) }
}

fn read(memory: &[u8], offset: usize, cell: Cell) -> u64 {
    let bits = memory[offset..][..cell.bytes.into()].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match cell {
        Cell { bytes: 1, signed: true } => u64::from(bits as i8 as u32),
        Cell { bytes: 2, signed: true } => u64::from(bits as i16 as u32),
        _ => bits,
    }
}

fn write(memory: &mut [u8], offset: usize, cell: Cell, bits: u64) {
    memory[offset..][..cell.bytes.into()].copy_from_slice(&bits.to_le_bytes()[..cell.bytes.into()]);
}

impl Builder {
    fn new(vector_bytes: usize) -> Self {
        Self { vector_bytes, classes: vec![Class::Index], block: vec![Stmt::Let(MEMORY, Expr::Argument(0))] }
    }

    fn declare(&mut self, class: Class) -> Reg {
        self.classes.push(class);
        Reg(self.classes.len() as u32 - 1)
    }

    fn define(&mut self, class: Class, expr: Expr) -> Reg {
        let reg = self.declare(class);
        self.block.push(Stmt::Let(reg, expr));
        reg
    }

    fn load(&mut self, class: Class, address: Address) -> Reg {
        self.define(class, Expr::Load(address, cell(class), lanes(class, self.vector_bytes)))
    }

    fn store(&mut self, address: Address, value: Reg) {
        let class = self.classes[value.index()];
        self.block.push(Stmt::Store(address, cell(class), lanes(class, self.vector_bytes), value));
    }

    fn nested(&mut self, build: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        let outer = std::mem::take(&mut self.block);
        build(self);
        std::mem::replace(&mut self.block, outer)
    }

    fn repeat(&mut self, end: Operand, step: usize, build: impl FnOnce(&mut Self, Reg)) {
        let counter = self.declare(Class::Index);
        let body = self.nested(|this| build(this, counter));
        self.block.push(Stmt::For { counter, start: Operand::Constant(0), end, step: step as i32, body });
    }

    fn finish(self) -> Procedure {
        Procedure { vector_bytes: self.vector_bytes, classes: self.classes, body: self.block }
    }
}
