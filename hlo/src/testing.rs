//! Short ways for tests to write shapes, arrays, ops and computations.

use std::sync::Arc;

use crate::op::*;
use crate::{ArrayShape, Builder, Computation, Dims, ElementType, Id, Literal, Op, Result, Shape};

/// A shape such as `f32[2,<=3]`, `token[]` or `(f32[];s32[2])`, whose tuples do not nest.
pub fn shape(text: &str) -> Shape {
    if let Some(parts) = text.strip_prefix('(') {
        return Shape::tuple(parts.trim_end_matches(')').split_terminator(';').map(shape));
    }
    let (name, dims) = text.trim_end_matches(']').split_once('[').unwrap();
    let Some(&element) = ElementType::ALL.iter().find(|ty| ty.name() == name) else {
        assert_eq!(name, "token");
        return Shape::Token;
    };
    let mut array = ArrayShape::scalar(element);
    for size in dims.split_terminator(',') {
        array.bounded |= u64::from(size.starts_with("<=")).unbounded_shl(array.rank() as u32);
        array.dims.push(size.trim_start_matches("<=").parse().unwrap());
    }
    array.into()
}

/// An array such as `f32[2,2] 1 -0 inf 0x7fc00001`, where hexadecimal gives the bits, or `c64[2] 1,0 -2,nan`.
pub fn literal(text: &str) -> Literal {
    let mut words = text.split_whitespace();
    let shape = shape(words.next().unwrap()).as_array().unwrap().clone();
    let part = shape.element.real();
    let bits = |word: &str| match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
        None if part.is_float() => part.encode(word.parse().unwrap()),
        None => word.parse::<i128>().unwrap() as u64,
    };
    let parts = words.flat_map(|word| word.split(','));
    let bytes: Vec<u8> = parts.flat_map(|word| bits(word).to_le_bytes().into_iter().take(part.host_bytes())).collect();
    Literal::from_bytes(shape, &bytes).unwrap()
}

/// A computation whose parameters have these shapes, separated by spaces.
pub fn computation(parameters: &str, root: impl FnOnce(&mut Builder, &[Id]) -> Result<Id>) -> Arc<Computation> {
    let mut builder = Builder::new("f");
    let parameters: Vec<_> =
        parameters.split_whitespace().map(|text| builder.parameter(shape(text)).unwrap()).collect();
    let root = root(&mut builder, &parameters).unwrap();
    builder.finish(root).unwrap()
}

/// A computation that applies one op to all its parameters.
pub fn applying(op: Op, parameters: &str) -> Arc<Computation> {
    computation(parameters, |builder, parameters| builder.add(op, parameters))
}

/// `op` on two scalars of the named type.
pub fn combiner(op: BinaryOp, ty: &str) -> Arc<Computation> {
    applying(Op::Binary(op), &format!("{ty}[] {ty}[]"))
}

/// A comparison of the first two among these parameters.
pub fn comparator(direction: Direction, parameters: &str) -> Arc<Computation> {
    computation(parameters, |builder, parameters| builder.add(Op::Compare(direction.into()), &parameters[..2]))
}

/// `depth` computations of an `s32[]`, each of which calls the next twice. The last negates it.
pub fn doubling_calls(depth: usize) -> Arc<Computation> {
    (1..depth).fold(applying(Op::Unary(UnaryOp::Negate), "s32[]"), |callee, _| {
        computation("s32[]", |builder, parameters| {
            let once = builder.add(Op::Call(callee.clone()), parameters)?;
            builder.add(Op::Call(callee), &[once])
        })
    })
}

pub fn dims(list: &[usize]) -> Dims {
    list.into()
}

pub fn host_call(target: &str, result: &str) -> Op {
    Op::CustomCall(Arc::new(CustomCall {
        target: target.into(),
        config: Vec::new(),
        has_effects: true,
        result: shape(result),
    }))
}

/// A pad by `(low, high, interior)` in each dimension.
pub fn pad(amounts: &[(i64, i64, usize)]) -> Op {
    Op::Pad(amounts.iter().map(|&(low, high, interior)| Padding { low, high, interior }).collect())
}

/// A slice of `(start, limit, stride)` in each dimension.
pub fn slice(ranges: &[(usize, usize, usize)]) -> Op {
    Op::Slice(ranges.iter().map(|&(start, limit, stride)| SliceRange { start, limit, stride }).collect())
}

/// A window dimension over an operand with `(low, high, interior)` padding.
pub fn window(
    size: usize,
    stride: usize,
    dilation: usize,
    (low, high, interior): (i64, i64, usize),
) -> WindowDimension {
    WindowDimension { size, stride, dilation, padding: Padding { low, high, interior }, reversed: false }
}

/// Dimension numbers from `[window, collapsed, indexed, operand_batch, indices_batch]`.
pub fn indexing(lists: [&[usize]; 5], index_vector: usize) -> Arc<IndexingDimensions> {
    Arc::new(IndexingDimensions::from_lists(lists.map(dims), index_vector))
}

pub fn dot(batch: [&[usize]; 2], contracting: [&[usize]; 2], element: ElementType) -> Op {
    Op::Dot(Arc::new(Dot { batch: batch.map(dims), contracting: contracting.map(dims), element }))
}

/// An `f32` convolution with the layouts `b0f_0io->bf0`.
pub fn convolution(window: WindowDimension, feature_groups: usize, batch_groups: usize) -> Op {
    let layout = |batch, feature, spatial| ConvolutionLayout { batch, feature, spatial: dims(&[spatial]) };
    let (input, kernel, output) = (layout(0, 2, 1), layout(2, 1, 0), layout(0, 1, 2));
    let (window, element) = (vec![window], ElementType::F32);
    Op::Convolution(Arc::new(Convolution { window, input, kernel, output, feature_groups, batch_groups, element }))
}

pub fn fusion(kind: FusionKind, body: Arc<Computation>, stages: &[usize], rows: usize) -> Op {
    Op::Fusion(Arc::new(Fusion {
        kind,
        body,
        stages: stages.iter().copied().map(Id::new).collect(),
        rows,
        notes: Default::default(),
    }))
}
