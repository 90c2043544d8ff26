//! XLA's `bitcast`, which reads the memory of one array as another, and so is the only op that depends on layouts.

use super::frame::{Frame, exactly};
use super::site::Site;
use crate::shape::inverse_permutation;
use crate::text::parse::Layout;
use crate::{ElementType, Id, Op, Result};

impl Frame<'_, '_> {
    /// Transposes into the order of memory, reshapes, and transposes out of it.
    pub fn bitcast(&mut self, site: &Site, operands: &[Id]) -> Result<Id> {
        let [mut x] = exactly(site, operands)?;
        let (from, to) = (self.array(site, operands, 0)?, site.array()?);
        let layouts = [&self.body.nodes[site.node.operands[0]].layout, site.layout];
        let [before, after] = layouts.map(|Layout { major_to_minor, .. }| major_to_minor);
        let [from_bits, to_bits] = [from.element, to.element].map(ElementType::bits);
        if layouts.iter().any(|layout| layout.is_tiled) || (from_bits != to_bits && from_bits.min(to_bits) < 8) {
            return Err(site.unsupported(format!("bitcast of {from} to {to}, whose storage is tiled or packed")));
        }

        if !before.is_empty() {
            x = self.add(Op::Transpose(before.clone()), &[x])?;
        }
        if from_bits < to_bits {
            x = self.reshape(x, &[to.elements(), to_bits / from_bits])?;
        } else if from_bits > to_bits {
            x = self.reshape(x, &[from.elements()])?;
        }
        if from.element != to.element {
            x = self.add(Op::Bitcast(to.element), &[x])?;
        }
        if after.is_empty() {
            return self.reshape(x, &to.dims);
        }
        x = self.reshape(x, &to.sizes_of(after))?;
        self.add(Op::Transpose(inverse_permutation(after)), &[x])
    }

    fn reshape(&mut self, x: Id, sizes: &[usize]) -> Result<Id> {
        if *self.builder[x].array().dims == *sizes { Ok(x) } else { self.add(Op::Reshape(sizes.into()), &[x]) }
    }
}
