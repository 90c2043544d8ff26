//! Writing some of a program's steps as a procedure of their own.

use std::mem;

use rustc_hash::FxHashMap;
use xlift_codegen::plan::{BufferId, Step};

use super::{Helper, Writer, pointer};
use crate::cranelift;
use crate::loops::{Builder, Callee, Operand, Reg, Runs, Stmt};

/// The most steps in one procedure. Register allocation takes time quadratic in the uses of a pointer.
const PART_STEPS: usize = 256;

impl Writer<'_> {
    /// Writes a list of steps: in place if it is short, and otherwise as calls of its parts.
    pub(super) fn steps(&mut self, steps: &[Step]) {
        let sizes: Vec<_> = steps.iter().map(Step::size).collect();
        if sizes.iter().sum::<usize>() <= PART_STEPS {
            return self.inline(steps);
        }
        let mut start = 0;
        while start < steps.len() {
            let mut room = PART_STEPS;
            let fits = |&size: &usize| room.checked_sub(size).map(|left| room = left);
            let count = sizes[start..].iter().map_while(fits).count();
            // A step that is too large is a loop or a branch, whose own steps are divided.
            if count == 0 {
                self.inline(&steps[start..=start])
            } else {
                self.part(&steps[start..start + count])
            }
            start += count.max(1);
        }
    }

    /// Calls a new procedure of these steps. It is given only the moved buffers that they use, or else a loop with a
    /// large state would hand all of that to each of its many parts.
    fn part(&mut self, steps: &[Step]) {
        let used = steps.iter().flat_map(Step::buffers).filter_map(|buffer| Some((buffer, *self.moved.get(&buffer)?)));
        let used = used.collect();
        let all = mem::replace(&mut self.moved, used);
        self.outline(cranelift::VECTOR_BYTES, |this| this.inline(steps));
        self.moved = all;
    }

    /// Calls a new procedure of what `write` writes. Its table holds ours, and then the buffers that have moved.
    pub(super) fn outline(&mut self, vector_bytes: usize, write: impl FnOnce(&mut Self)) {
        let (mut builder, [table, arena, run, flag]) = Builder::new(vector_bytes);
        let mut moved: Vec<_> = self.moved.keys().copied().collect();
        moved.sort_unstable();
        let arguments = [pointer(&mut builder, table, 0).base, arena, run, flag];
        let variable = |(&buffer, slot): (&BufferId, usize)| {
            let address = pointer(&mut builder, table, slot).base;
            (buffer, builder.variable(address))
        };
        let variables = moved.iter().zip(1..).map(variable).collect();
        let callee = self.helper(builder, arguments, variables, write);

        let [table, rest @ ..] = self.arguments;
        let addresses = [vec![table.into()], self.addresses(&moved)].concat();
        self.builder.push(Stmt::Call(Callee::Procedure(callee), addresses, rest.map(Operand::Reg)));
    }

    /// Finishes another procedure with what `write` writes, and returns its number.
    pub(super) fn helper(
        &mut self,
        builder: Builder,
        arguments: [Reg; 4],
        moved: FxHashMap<BufferId, Reg>,
        write: impl FnOnce(&mut Self),
    ) -> usize {
        let (builder, inlined) = (mem::replace(&mut self.builder, builder), mem::take(&mut self.inlined));
        let outer = (mem::replace(&mut self.arguments, arguments), mem::replace(&mut self.moved, moved));
        write(self);
        let procedure = mem::replace(&mut self.builder, builder).finish();
        self.helpers.push(Helper { procedure, inlined: mem::replace(&mut self.inlined, inlined) });
        (self.arguments, self.moved) = outer;
        self.first_helper + self.helpers.len() - 1
    }

    fn inline(&mut self, steps: &[Step]) {
        for step in steps {
            self.builder.open(Runs::Apart);
            self.step(step);
            self.builder.close_inline();
        }
    }
}
