//! Dropping the steps that fill an array which a loop then overwrites unread, as a `scan` does its outputs.

use std::mem;

use rustc_hash::FxHashSet;

use super::{Plan, Step};

impl Plan {
    /// This plan without the kernels and copies whose results a later loop [overwrites](super::Loop::overwritten)
    /// unread. Every buffer keeps its place.
    pub fn without_needless_fills(mut self) -> Self {
        let mut steps = mem::take(&mut self.steps);
        self.drop_fills(&mut steps);
        self.steps = steps;
        self.drop_unused_kernels();
        self
    }

    fn drop_fills(&self, steps: &mut Vec<Step>) {
        let mut unread = FxHashSet::default();
        for mut step in mem::take(steps).into_iter().rev() {
            step.lists_mut().into_iter().for_each(|inner| self.drop_fills(inner));
            if !unread.is_empty() {
                let is_plain = matches!(step, Step::Kernel(..) | Step::Copy(..));
                if is_plain && self.written(&step).iter().all(|buffer| unread.contains(buffer)) {
                    continue;
                }
                step.buffers().iter().for_each(|buffer| _ = unread.remove(buffer));
            }
            if let Step::Loop(repeat) = &mut step {
                repeat.unfilled.clone_from(&repeat.overwritten);
                unread.extend(repeat.overwritten.iter().copied());
            }
            steps.push(step);
        }
        steps.reverse();
    }

    fn drop_unused_kernels(&mut self) {
        let mut is_used = vec![false; self.kernels.len()];
        for_each_kernel(&mut self.steps, &mut |number| is_used[*number] = true);
        let mut numbers = Vec::new();
        for (kernel, is_used) in mem::take(&mut self.kernels).into_iter().zip(is_used) {
            numbers.push(self.kernels.len());
            self.kernels.extend(is_used.then_some(kernel));
        }
        for_each_kernel(&mut self.steps, &mut |number| *number = numbers[*number]);
    }
}

/// Calls `visit` on the number in each step that runs a kernel.
fn for_each_kernel(steps: &mut [Step], visit: &mut impl FnMut(&mut usize)) {
    for step in steps {
        if let Step::Kernel(number, ..) = step {
            visit(number);
        }
        step.lists_mut().into_iter().for_each(|inner| for_each_kernel(inner, visit));
    }
}
