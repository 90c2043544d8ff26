//! Data movement as index arithmetic.

use xlift_hlo::op::{IndexingDimensions, Padding};
use xlift_hlo::{ElementType, Id, Op};

use super::elements::{Coordinates, Elements};
use crate::elementwise;
use crate::kernel::{Atom, Binary, Conversion, Index, Node, Relation, Type, Value};

impl Elements<'_> {
    /// An element of an iota, or of an op that only moves data.
    pub fn moved(&mut self, id: Id, mut place: Coordinates) -> Value {
        let body = self.body;
        let (instruction, operands) = (&body[id], &body[id].operands);
        let dims = |operand: usize| body[operands[operand]].dims();
        match &instruction.op {
            Op::Iota { shape, dimension } => {
                let is_narrow = shape.dims[*dimension] <= i32::MAX as usize;
                let counter = if is_narrow { ElementType::S32 } else { ElementType::S64 };
                // A 64-bit iota stays an index, whose range often shows that half of it is zero.
                let counter =
                    if shape.element.is_integer() && shape.element.bits() == 64 { shape.element } else { counter };
                let value =
                    self.graph.add(elementwise::register_type(counter), Node::Index(place.swap_remove(*dimension)));
                return elementwise::convert(&mut self.graph, counter, shape.element, value);
            }
            Op::Broadcast { dimensions, .. } => {
                let along = |(&to, &size): (&usize, &usize)| if size == 1 { 0.into() } else { place[to].clone() };
                place = dimensions.iter().zip(dims(0)).map(along).collect();
            }
            Op::Transpose(permutation) => {
                let result = place.clone();
                permutation.iter().zip(result).for_each(|(&from, coordinate)| place[from] = coordinate);
            }
            Op::Reverse(dimensions) => {
                for &dim in dimensions {
                    place[dim] = place[dim].clone() * -1 + (dims(0)[dim] as i64 - 1);
                }
            }
            Op::Slice(ranges) => {
                for (coordinate, range) in place.iter_mut().zip(ranges) {
                    *coordinate = coordinate.clone() * range.stride as i64 + range.start as i64;
                }
            }
            Op::DynamicSlice(sizes) => {
                let starts = self.starts(&operands[1..], dims(0), sizes);
                place = place.into_iter().zip(starts).map(|(coordinate, start)| coordinate + start).collect();
            }
            Op::Gather { dimensions, slice_sizes } => {
                let is_window = |dim: &usize| dimensions.window.contains(dim);
                let (window, batch): (Vec<_>, Vec<_>) = (0..place.len()).partition(is_window);
                let batch: Coordinates = batch.into_iter().map(|dim| place[dim].clone()).collect();
                let (mut start, vector) = self.index_vector(operands[1], dimensions, &batch, dims(0).len());
                let element = body[operands[1]].array().element;
                for (&dim, value) in dimensions.indexed.iter().zip(vector) {
                    start[dim] = self.clamp_start(value, element, dims(0)[dim] - slice_sizes[dim]);
                }
                for (dim, from) in dimensions.operand_window(start.len()).into_iter().zip(window) {
                    start[dim] = start[dim].clone() + place[from].clone();
                }
                place = start;
            }
            Op::Concatenate(dimension) => return self.concatenated(id, *dimension, place),
            Op::Pad(padding) => return self.padded(operands[0], operands[1], padding.iter().copied(), &place),
            Op::DynamicUpdateSlice => {
                let starts = self.starts(&operands[2..], dims(0), dims(1));
                let within: Coordinates = place.iter().zip(starts).map(|(at, start)| at.clone() - start).collect();
                return self.inside(operands[1], &within, Vec::new(), |this| this.at(operands[0], &place));
            }
            op => unreachable!("{} is never inside a loop fusion", op.name()),
        }
        self.at(operands[0], &place)
    }

    /// An element of `array` padded with the scalar `filler`.
    pub fn padded(&mut self, array: Id, filler: Id, padding: impl Iterator<Item = Padding>, place: &[Index]) -> Value {
        let mut tests = Vec::new();
        let unpad = |(padding, coordinate): (Padding, &Index)| {
            let (shifted, step) = (coordinate.clone() + -padding.low, padding.interior as i64 + 1);
            tests.push(shifted.remainder(step) * -1);
            shifted.quotient(step)
        };
        let within: Coordinates = padding.zip(place).map(unpad).collect();
        self.inside(array, &within, tests, |this| this.one(filler, &0.into()))
    }

    /// An element of `array` if `place` is within it and none of `tests` is negative, or else `outside`.
    fn inside(
        &mut self,
        array: Id,
        place: &[Index],
        mut tests: Vec<Index>,
        outside: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let last = self.body[array].dims().iter().map(|&size| size as i64 - 1);
        tests.extend(place.iter().zip(last.clone()).flat_map(|(at, last)| [at.clone(), at.clone() * -1 + last]));
        let is_inside = self.none_negative(tests);
        let nearest: Coordinates = place.iter().zip(last).map(|(at, last)| at.clamped(last)).collect();
        self.choose(is_inside, |this| this.at(array, &nearest), outside)
    }

    /// Looks only at the pieces that the coordinate can reach, since a long concatenation has a nest for each.
    fn concatenated(&mut self, id: Id, dimension: usize, mut place: Coordinates) -> Value {
        let (pieces, ends, coordinate) = (&self.body[id].operands, self.sources.ends(id), place[dimension].clone());
        let (low, high) = coordinate.range();
        let (first, mut chosen) = (ends.partition_point(|&end| end <= low), None);
        for (&piece, &end) in pieces[first..].iter().zip(&ends[first..]) {
            let size = self.body[piece].dims()[dimension] as i64;
            if end - size > high {
                break;
            }
            let within = coordinate.clone() + (size - end);
            place[dimension] = within.clamped(size - 1);
            let (value, has_begun) = (self.at(piece, &place), self.none_negative([within]));
            chosen = Some(chosen.map_or(value, |earlier| self.graph.select(has_begun, value, earlier)));
        }
        chosen.expect("the coordinate is in bounds")
    }

    /// The clamped starts of a slice of `sizes` within `dims`.
    pub fn starts(&mut self, scalars: &[Id], dims: &[usize], sizes: &[usize]) -> Coordinates {
        let start = |(dim, &scalar): (usize, &Id)| {
            let value = self.one(scalar, &0.into());
            self.clamp_start(value, self.body[scalar].array().element, dims[dim] - sizes[dim])
        };
        scalars.iter().enumerate().map(start).collect()
    }

    /// For one index vector: the coordinates that batching gives an operand of this rank, and the vector's parts.
    pub fn index_vector(
        &mut self,
        indices: Id,
        dimensions: &IndexingDimensions,
        batch: &[Index],
        rank: usize,
    ) -> (Coordinates, Vec<Value>) {
        let mut place: Coordinates = batch.iter().cloned().collect();
        place.insert(dimensions.index_vector, 0.into());
        let mut start: Coordinates = smallvec::smallvec![0.into(); rank];
        for (&to, &from) in dimensions.operand_batch.iter().zip(&dimensions.indices_batch) {
            start[to] = place[from].clone();
        }
        let part = |part: usize| {
            place[dimensions.index_vector] = (part as i64).into();
            self.at(indices, &place)
        };
        (start, (0..dimensions.indexed.len()).map(part).collect())
    }

    /// An integer of type `element` in a register wide enough for `bound` too, and whether it lies from 0 to `bound`.
    pub fn check_start(&mut self, mut value: Value, element: ElementType, bound: usize) -> (Value, Value) {
        if bound >= i32::MAX as usize {
            let conversion = if element.is_signed() { Conversion::Numeric } else { Conversion::ZeroExtend };
            value = self.graph.convert(conversion, value, Type::I64);
        }
        let limit = self.graph.constant(self.graph.ty(value), bound as u64 + 1);
        (value, self.graph.compare(Relation::Below, value, limit))
    }

    fn clamp_start(&mut self, value: Value, element: ElementType, bound: usize) -> Index {
        let (value, fits) = self.check_start(value, element, bound);
        let graph = &mut self.graph;
        let [first, last] = [0, bound as u64].map(|bits| graph.constant(graph.ty(value), bits));
        let clamped = if element.is_signed() {
            let raised = graph.binary(Binary::Greater, value, first);
            graph.binary(Binary::Lesser, raised, last)
        } else {
            graph.select(fits, value, last)
        };
        graph.known(clamped).map_or_else(|| Atom::Data(clamped, bound as i64).into(), |start| (start as i64).into())
    }
}
