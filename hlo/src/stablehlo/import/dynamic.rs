//! Ops that take shapes as operands. Once those are folded, each is its static form.

use smallvec::smallvec;

use super::emitter::{Emitter, Ids};
use super::site::Site;
use crate::op::{BinaryOp, SliceRange};
use crate::stablehlo::dense::Dense;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Attribute, Entry, Integers};
use crate::{Dims, Error, Id, Op, Result};

/// Stands among the names of attributes for the sizes of the last result.
const SIZES: &str = "";
/// The attribute of a custom call that says which operands, the last ones, are the sizes of its results.
const RESULT_SHAPES: &str = "indices_of_shape_operands";

/// What an op is once its last operands have become these attributes.
fn static_form(opcode: Opcode) -> (Opcode, &'static [&'static str]) {
    match opcode {
        Opcode::DynamicApproxTopK => (Opcode::ApproxTopK, &["top_k"]),
        Opcode::DynamicBroadcastInDim => (Opcode::BroadcastInDim, &[SIZES]),
        Opcode::DynamicConv => (Opcode::Convolution, &["padding"]),
        Opcode::DynamicGather => (Opcode::Gather, &["slice_sizes"]),
        Opcode::DynamicIota => (Opcode::Iota, &[SIZES]),
        Opcode::DynamicPad => (Opcode::Pad, &["edge_padding_low", "edge_padding_high", "interior_padding"]),
        Opcode::DynamicReduceWindow => (
            Opcode::ReduceWindow,
            &["window_dimensions", "window_strides", "base_dilations", "window_dilations", "padding"],
        ),
        Opcode::DynamicReshape => (Opcode::Reshape, &[SIZES]),
        Opcode::DynamicRngBitGenerator => (Opcode::RngBitGenerator, &[SIZES]),
        Opcode::DynamicTopK => (Opcode::TopK, &["k"]),
        Opcode::RealDynamicSlice => (Opcode::Slice, &["start_indices", "limit_indices", "strides"]),
        Opcode::Rng => (Opcode::Rng, &[SIZES]),
        _ => (opcode, &[]),
    }
}

/// How many of an op's operands, from the last, must be known when it is imported.
pub fn shape_operand_count(site: Site) -> usize {
    match site.opcode {
        Opcode::ShapeAssertion => site.op.operands.len(),
        opcode => static_form(opcode).1.len() + if has_result_shapes(site) { site.op.results.len() } else { 0 },
    }
}

fn has_result_shapes(site: Site) -> bool {
    site.op.opcode == Opcode::CustomCall && Site::new(site.program, site.op).has(RESULT_SHAPES)
}

/// What an op's shape operands hold.
#[derive(Default)]
pub struct Settled {
    pub attributes: Vec<Entry<'static>>,
    pub result_sizes: Vec<Dims>,
}

impl Emitter<'_> {
    /// Makes the op its static form, and takes its shape operands away.
    pub fn settle(&mut self) -> Result<Settled> {
        let (site, mut settled) = (self.site, Settled::default());
        let (opcode, names) = static_form(site.opcode);
        let count = shape_operand_count(site);
        let too_few = || site.invalid(format!("it needs {count} operands that are shapes"));
        let first = site.op.operands.len().checked_sub(count).ok_or_else(too_few)?;
        if site.opcode == Opcode::ShapeAssertion || count == 0 {
            return Ok(settled);
        }
        if site.opcode == Opcode::RealDynamicSlice && self.known(first)?.is_none() {
            return Ok(settled);
        }
        let result_shapes = Site::new(site.program, site.op).dims_or_empty(RESULT_SHAPES)?;
        let mut sorted = result_shapes.clone();
        sorted.sort_unstable();
        if !sorted.into_iter().eq(first + names.len()..self.operands.len()) {
            return Err(site.malformed(RESULT_SHAPES, "the last operands, one for each result"));
        }
        for (position, &name) in (first..).zip(names) {
            if name != SIZES {
                let (is_scalar, values) = (self.operand(position)?.rank() == 0, self.required(position)?);
                let value = if is_scalar { Attribute::integer(values[0]) } else { Attribute::Integers(values) };
                settled.attributes.push((name, value));
            } else if result_shapes.is_empty() && (self.known(position)?.is_some() || !self.declares_sizes()) {
                settled.result_sizes.push(self.sizes(position)?);
            }
        }
        for position in result_shapes {
            settled.result_sizes.push(self.sizes(position)?);
        }
        self.operands.truncate(first);
        self.site = site.as_op(opcode);
        Ok(settled)
    }

    fn declares_sizes(&self) -> bool {
        let is_fixed =
            |value| self.site.tensor(value).and_then(|tensor| tensor.shape()).is_some_and(|x| x.bounded == 0);
        self.site.op.results.clone().all(is_fixed)
    }

    fn integers(&mut self, id: Id) -> Result<Option<Integers>> {
        let Some(value) = self.scope.fold(id)?.map(Dense::new) else { return Ok(None) };
        let integers = value.integers().and_then(|all| all.map(|value| value.try_into().ok()).collect());
        integers.map(Some).ok_or_else(|| self.site.invalid("a shape must hold integers that fit in i64"))
    }

    /// The integers in an operand, if it folds.
    fn known(&mut self, position: usize) -> Result<Option<Integers>> {
        self.integers(self.operands[position])
    }

    fn required(&mut self, position: usize) -> Result<Integers> {
        self.known(position)?.ok_or_else(|| self.unknown(position))
    }

    fn unknown(&self, position: usize) -> Error {
        let name = &self.site.op.name;
        self.site.unsupported(format!("dynamic shape (operand {position} of `{name}` does not fold to a constant)"))
    }

    fn sizes(&mut self, position: usize) -> Result<Dims> {
        self.required(position).and_then(|sizes| self.naturals(sizes))
    }

    fn naturals(&self, sizes: Integers) -> Result<Dims> {
        let dims = sizes.iter().map(|&size| size.try_into()).collect::<Result<_, _>>();
        dims.map_err(|_| self.site.invalid(format!("the sizes {sizes:?} must not be negative")))
    }

    /// A `real_dynamic_slice` that starts where the program computes. Its extent must still be known: from a limit that
    /// is the start plus a constant, or else from its type.
    pub fn moving_slice(&mut self) -> Result<Ids> {
        let [x, start, limit, _] = self.exactly()?;
        let (rank, strides) = (self.operand(0)?.rank(), self.sizes(3)?);
        if !(1..4).all(|position| self.operand(position).is_ok_and(|list| *list.dims == [rank])) {
            return Err(self.site.invalid(format!("it needs {rank} starts, limits and strides")));
        }
        let limit = &self.scope.builder[limit];
        let offset = match (&limit.op, &limit.operands[..]) {
            (Op::Binary(BinaryOp::Add), &[base, offset] | &[offset, base]) if base == start => self.integers(offset)?,
            _ => None,
        };
        let extents = match offset {
            Some(offset) => self.naturals(offset)?,
            None if self.declares_sizes() => {
                let extent = |(count, stride): (usize, &usize)| {
                    count.checked_sub(1).map_or(0, |steps| steps.saturating_mul(*stride).saturating_add(1))
                };
                self.site.result_dims(0)?.into_iter().zip(&strides).map(extent).collect()
            }
            None => return Err(self.unknown(2)),
        };
        let ranges = extents.iter().zip(&strides).map(|(&limit, &stride)| SliceRange { start: 0, limit, stride });
        let thinning = strides.iter().any(|&stride| stride != 1).then(|| Op::Slice(ranges.collect()));
        let slice = self.compose(|formula| {
            let starts = (0..rank).map(|dim| formula.term(start).at(0, dim));
            let window = formula.term(x).apply(Op::DynamicSlice(extents), &starts.collect::<Vec<_>>());
            thinning.map_or(window, |op| window.apply(op, &[])).id
        })?;
        Ok(smallvec![slice])
    }

    /// Checks `@shape_assertion(holds, values...)`, in whose message `{0}` stands for the first value.
    pub fn shape_assertion(&mut self) -> Result<Ids> {
        let mut scalars = Integers::new();
        for position in 0..self.operands.len().max(1) {
            if self.operand(position)?.rank() > 0 {
                return Err(self.site.invalid("a shape assertion takes scalars"));
            }
            scalars.extend(self.required(position)?);
        }
        if scalars[0] != 0 {
            return Ok(Ids::new());
        }
        let template = String::from_utf8_lossy(self.site.string("error_message")?);
        let mut pieces = template.split('{');
        let mut message = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled = piece.split_once('}').and_then(|(field, rest)| {
                let number: usize = field.split([',', ':']).next()?.parse().ok()?;
                Some(format!("{}{rest}", scalars[1..].get(number)?))
            });
            message += &filled.unwrap_or_else(|| format!("{{{piece}"));
        }
        Err(Error::InvalidArgument(format!("the shape assertion at {} fails: {message}", self.site.error_location())))
    }
}
