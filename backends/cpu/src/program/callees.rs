//! The procedures that hold no steps: those of kernels, and of the comparators of sorts.

use xlift_codegen::elementwise::stored_type;
use xlift_codegen::kernel::Function;
use xlift_hlo::ElementType;

use super::pointer;
use crate::cranelift;
use crate::loops::{Builder, Class, Condition, Expr, Procedure, Stmt, Sum};
use crate::vectorize::{Tiles, Tiling, call, cell};

/// A kernel as a procedure of its table of buffers, its scratch memory, and the range of tiles to run.
pub fn kernel_procedure(tiling: &Tiling, vector_bytes: usize) -> Procedure {
    let (mut builder, [table, scratch, first, end]) = Builder::new(vector_bytes);
    let buffers: Vec<_> = (0..tiling.buffers()).map(|slot| pointer(&mut builder, table, slot)).collect();
    let tiles = if tiling.tasks > 1 { Tiles::Between(first, end) } else { Tiles::All };
    tiling.write(&mut builder, &buffers, scratch.into(), tiles);
    builder.finish()
}

/// A comparator as a procedure of the operands, nothing, and two positions. Its status says whether they are in order.
pub(super) fn comparator_procedure(function: &Function, operands: &[ElementType]) -> Procedure {
    let (mut builder, [table, _, first, second]) = Builder::new(cranelift::VECTOR_BYTES);
    let mut arguments = Vec::new();
    for (slot, &element) in operands.iter().enumerate() {
        for position in [first, second] {
            let array = pointer(&mut builder, table, slot);
            let address = builder.address(array, &Sum::of(position, 1, 0), element.host_bytes());
            arguments.push(builder.pure(Class::Scalar(stored_type(element)), Expr::Load(address, cell(element), 1)));
        }
    }
    let is_before = call(&mut builder, function, &arguments, 1)[0];
    builder.push(Stmt::If(Condition::Any(is_before, 1), vec![Stmt::Return(1)], Vec::new()));
    builder.finish()
}
