//! Removing what nothing reads.

use super::{Operand, Stmt};

/// Prunes a block, given the registers that are read after it, and adds those that it reads.
pub fn prune(block: &mut Vec<Stmt>, read: &mut [bool]) {
    block.reverse();
    block.retain_mut(|statement| {
        let is_needed = match statement {
            Stmt::Let(result, _) => read[result.index()],
            Stmt::Load(results, ..) => results.iter().any(|result| read[result.index()]),
            Stmt::Atomic(result, ..) => {
                result.take_if(|result| !read[result.index()]);
                true
            }
            Stmt::If(_, then, otherwise) => {
                prune(then, read);
                prune(otherwise, read);
                !then.is_empty() || !otherwise.is_empty()
            }
            _ => true,
        };
        for operand in statement.operands() {
            if let Operand::Reg(reg) = operand {
                read[reg.index()] |= is_needed;
            }
        }
        if let Stmt::While { head, body, .. } = statement {
            prune(body, read);
            prune(head, read);
        }
        is_needed
    });
    block.reverse();
}
