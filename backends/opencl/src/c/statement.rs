//! Statements and blocks.

use std::fmt::{self, Formatter};

use xlift_gpu::ir::{Reg, Stmt};

use super::{Printer, type_name};

impl Printer<'_> {
    pub(super) fn block(self, f: &mut Formatter<'_>, block: &[Stmt], indent: usize) -> fmt::Result {
        let line = |f: &mut Formatter<'_>, text: &str| writeln!(f, "{:indent$}{text}", "");
        for statement in block {
            let text = match statement {
                Stmt::Let(reg, expr) => self.define(*reg, &self.expression(self.kernel.registers[reg.index()], *expr)),
                Stmt::Set(reg, value) => format!("{reg} = {};", self.value(*value)),
                Stmt::Load(regs, address, cell) => self.load(regs, *address, *cell),
                Stmt::Store(address, cell, values) => self.store(*address, *cell, values),
                Stmt::Atomic(old, op, address, value) => {
                    let call = self.atomic(*op, *address, *value);
                    old.map_or_else(|| format!("{call};"), |old| self.define(old, &call))
                }
                Stmt::Barrier => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);".to_owned(),
                Stmt::MatrixMultiply { .. } => unreachable!("no OpenCL device has the capability"),
                Stmt::If(condition, then, otherwise) => {
                    line(f, &format!("if ({}) {{", self.value(*condition)))?;
                    self.branch(f, then, indent + 2)?;
                    if !otherwise.is_empty() {
                        line(f, "} else {")?;
                    }
                    self.branch(f, otherwise, indent + 2)?;
                    "}".to_owned()
                }
                Stmt::While { head, condition, body } => {
                    line(f, "for (;;) {")?;
                    self.block(f, head, indent + 2)?;
                    line(f, &format!("  if (!{}) break;", self.value(*condition)))?;
                    self.block(f, body, indent + 2)?;
                    "}".to_owned()
                }
            };
            line(f, &text)?;
        }
        Ok(())
    }

    /// A branch that has a barrier also ends with one. Otherwise its last stores may be merged with those of another
    /// branch, after which PoCL lets the first thread decide their conditions for all.
    fn branch(self, f: &mut Formatter<'_>, block: &[Stmt], indent: usize) -> fmt::Result {
        self.block(f, block, indent)?;
        let is_open = has_barrier(block) && block.last() != Some(&Stmt::Barrier);
        if is_open { self.block(f, &[Stmt::Barrier], indent) } else { Ok(()) }
    }

    pub(super) fn define(self, reg: Reg, value: &str) -> String {
        format!("{} {reg} = {value};", type_name(self.kernel.registers[reg.index()]))
    }
}

fn has_barrier(block: &[Stmt]) -> bool {
    block.iter().any(|statement| match statement {
        Stmt::If(_, first, second) | Stmt::While { head: first, body: second, .. } => {
            has_barrier(first) || has_barrier(second)
        }
        _ => *statement == Stmt::Barrier,
    })
}
