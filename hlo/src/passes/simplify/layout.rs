//! Rules for the ops that only rearrange dimensions.

use super::emit::long_dimensions;
use super::{Rewritten, Simplifier};
use crate::{ArrayShape, Dims, Id, Instruction, Op};

impl Simplifier<'_> {
    pub(super) fn simplify_broadcast(&mut self, x: Id, sizes: &[usize], dimensions: &[usize]) -> Rewritten {
        let shape = self.shape(x);
        let pick = |dims: &[usize]| dims.iter().map(|&dim| dimensions[dim]).collect::<Dims>();
        if shape.dims.contains(&1) {
            let long = long_dimensions(&shape.dims);
            let squeezed = self.reshape(x, &shape.sizes_of(&long))?;
            return self.broadcast(squeezed, sizes, &pick(&long)).map(Some);
        }
        if !dimensions.is_sorted() {
            let mut order: Dims = (0..dimensions.len()).collect();
            order.sort_by_key(|&dim| dimensions[dim]);
            let transposed = self.add(Op::Transpose(order.clone()), &[x])?;
            return self.broadcast(transposed, sizes, &pick(&order)).map(Some);
        }
        if shape.elements() == sizes.iter().product() {
            return self.reshape(x, sizes).map(Some);
        }
        self.regenerate(x, sizes, |dim| Some(dimensions[dim]))
    }

    pub(super) fn simplify_reshape(&mut self, x: Id, sizes: &[usize]) -> Rewritten {
        let Instruction { op, operands, .. } = &self.builder[x];
        match op {
            _ if self.shape(x).dims[..] == *sizes => Ok(Some(x)),
            Op::Reshape(_) => self.reshape(operands[0], sizes).map(Some),
            Op::Broadcast { .. } | Op::Iota { .. } => {
                let (dims, before) = (self.dims(x), self.shape(x).strides());
                let after = ArrayShape::new(self.element(x), sizes).strides();
                self.regenerate(x, sizes, |old| {
                    (0..sizes.len()).find(|&new| sizes[new] == dims[old] && after[new] == before[old])
                })
            }
            _ => Ok(None),
        }
    }

    pub(super) fn simplify_transpose(&mut self, x: Id, permutation: &[usize]) -> Rewritten {
        let shape = self.shape(x);
        let sizes = shape.sizes_of(permutation);
        if permutation.iter().filter(|&&dim| shape.dims[dim] != 1).is_sorted() {
            return self.reshape(x, &sizes).map(Some);
        }
        if let Instruction { op: Op::Transpose(inner), operands, .. } = &self.builder[x] {
            return self
                .add(Op::Transpose(permutation.iter().map(|&dim| inner[dim]).collect()), &[operands[0]])
                .map(Some);
        }
        self.regenerate(x, &sizes, |old| permutation.iter().position(|&dim| dim == old))
    }

    pub(super) fn simplify_reverse(&mut self, x: Id, dimensions: &[usize]) -> Rewritten {
        let Instruction { op, operands, .. } = &self.builder[x];
        let varying = match op {
            Op::Broadcast { dimensions, .. } => dimensions.clone(),
            _ => long_dimensions(&self.shape(x).dims),
        };
        let (source, undone) = if let Op::Reverse(inner) = op { (operands[0], &inner[..]) } else { (x, &[][..]) };
        let reversed: Dims =
            varying.into_iter().filter(|dim| dimensions.contains(dim) != undone.contains(dim)).collect();
        if reversed.is_empty() {
            return Ok(Some(source));
        }
        if source == x && reversed[..] == *dimensions {
            return Ok(None);
        }
        self.add(Op::Reverse(reversed), &[source]).map(Some)
    }

    /// Makes a broadcast or iota again with other sizes, if `moved` gives a place to each dimension that it varies in.
    pub(super) fn regenerate(&mut self, x: Id, sizes: &[usize], moved: impl Fn(usize) -> Option<usize>) -> Rewritten {
        let Instruction { op, operands, .. } = &self.builder[x];
        match op {
            Op::Broadcast { dimensions, .. } => {
                let (source, dimensions) =
                    (operands[0], dimensions.iter().map(|&dim| moved(dim)).collect::<Option<Dims>>());
                dimensions.map(|dimensions| self.broadcast(source, sizes, &dimensions)).transpose()
            }
            Op::Iota { shape, dimension } => {
                let element = shape.element;
                moved(*dimension).map(|dimension| self.iota(element, sizes, dimension)).transpose()
            }
            _ => Ok(None),
        }
    }
}
