//! Steps that sum products.

use std::sync::Arc;

use xlift::op::{Convolution, ConvolutionLayout, Dot, WindowDimension};
use xlift::{ArrayShape, Dims, ElementType, Id, Op};

use super::graph::Graph;
use super::operands::{SMALL_LIMIT, exact_type};
use super::reductions::{any_window, places};

/// The products in one op are at most this many times the size of the largest array.
const WORK: usize = 32;

/// A result type, as wide as the operands or wider, that holds a sum of this many products exactly.
fn result_type(g: &mut Graph, operands: ElementType, terms: usize) -> ElementType {
    let widened = match operands {
        _ if (operands.is_float() || operands.is_packed()) && operands.bits() < 32 && g.one_in(8) => {
            g.choose(&[ElementType::F32, ElementType::F64, ElementType::C64])
        }
        ElementType::F32 | ElementType::C64 if g.one_in(8) => g.choose(&[ElementType::F64, ElementType::C128]),
        _ if operands.bits() >= 32 || operands == ElementType::Pred || g.one_in(3) => operands,
        _ if operands.is_float() => ElementType::F32,
        _ => ElementType::integer(operands.is_signed(), 32).unwrap(),
    };
    exact_type(widened, terms * SMALL_LIMIT * SMALL_LIMIT)
}

pub fn dot(g: &mut Graph) -> Option<Id> {
    let (x, shape, along) = g.pick_along()?;
    let (mut batch, mut contracting) = (Dims::new(), Dims::new());
    for dim in g.permutation(shape.rank()) {
        match g.random.usize(..8) {
            0 if dim == along => {}
            _ if dim == along => contracting.push(dim),
            1 => contracting.push(dim),
            2 | 3 => batch.push(dim),
            _ => {}
        }
    }
    let free: Dims = (0..g.choose(&[0, 1, 1, 1, 2])).map(|_| g.size()).collect();
    let shared = batch.iter().chain(&contracting).map(|&dim| shape.dims[dim]);
    let sizes: Dims = shared.chain(free.iter().copied()).collect();
    let kept = (0..shape.rank()).filter(|dim| !contracting.contains(dim)).map(|dim| shape.dims[dim]);
    g.fits(&sizes).and(g.fits(&kept.chain(free.iter().copied()).collect::<Dims>()))?;
    g.fits(&[shape.elements() * free.iter().product::<usize>() / WORK])?;

    let order = g.permutation(sizes.len());
    let terms = contracting.iter().map(|&dim| shape.dims[dim]).product();
    let mut operands = [g.summable(x), g.summand(&arranged(shape.element, &sizes, &order))];
    let (other_batch, rest) = order.split_at(batch.len());
    let other_contracting = rest[..contracting.len()].into();
    let element = result_type(g, shape.element, terms);
    let mut dot = Dot { batch: [batch, other_batch.into()], contracting: [contracting, other_contracting], element };
    if g.random.bool() {
        operands.reverse();
        dot.batch.reverse();
        dot.contracting.reverse();
    }
    Some(g.add(Op::Dot(Arc::new(dot)), &operands))
}

/// The shape whose dimension `order[k]` has size `sizes[k]`.
fn arranged(element: ElementType, sizes: &[usize], order: &[usize]) -> ArrayShape {
    let mut shape = ArrayShape::new(element, sizes);
    order.iter().zip(sizes).for_each(|(&dim, &size)| shape.dims[dim] = size);
    shape
}

/// The dimension of the batch, of the features and of each spatial coordinate: channels first, last or anywhere.
fn any_order(g: &mut Graph, rank: usize) -> Dims {
    match g.random.usize(..3) {
        0 => (0..rank).collect(),
        1 => [0, rank - 1].into_iter().chain(1..rank - 1).collect(),
        _ => g.permutation(rank),
    }
}

pub fn convolution(g: &mut Graph) -> Option<Id> {
    let (x, shape, _) = g.pick_along().filter(|(_, shape, _)| (2..=5).contains(&shape.rank()))?;
    let orders = [(); 3].map(|()| any_order(g, shape.rank()));
    let (batch, features) = (shape.dims[orders[0][0]], shape.dims[orders[0][1]]);
    let divisor =
        |g: &mut Graph, size: usize| g.random.choice(Vec::from_iter((1..=size).filter(|&d| size.is_multiple_of(d))));
    let (feature_groups, batch_groups) = match g.random.usize(..6) {
        0 | 1 => (divisor(g, features)?, 1),
        2 => (1, divisor(g, batch)?),
        _ => (1, 1),
    };
    let groups = feature_groups * batch_groups;
    let outputs = groups * if groups == 1 { g.size() } else { g.random.usize(1..=3) };

    let window = |_| WindowDimension { reversed: g.one_in(6), ..any_window(g, true) };
    let window: Vec<_> = (2..shape.rank()).map(window).collect();
    let kernel: Dims = [outputs, features / feature_groups].into_iter().chain(window.iter().map(|w| w.size)).collect();
    let counts = orders[0][2..].iter().zip(&window).map(|(&dim, window)| places(shape.dims[dim], window));
    let result: Dims = [Some(batch / batch_groups), Some(outputs)].into_iter().chain(counts).collect::<Option<_>>()?;
    let terms: usize = kernel[1..].iter().product();
    g.fits(&kernel).and(g.fits(&result)).and(g.fits(&[result.iter().product::<usize>() * terms / WORK]))?;

    let operands = [g.summable(x), g.summand(&arranged(shape.element, &kernel, &orders[1]))];
    let [input, kernel, output] =
        orders.map(|order| ConvolutionLayout { batch: order[0], feature: order[1], spatial: order[2..].into() });
    let element = result_type(g, shape.element, terms);
    let convolution = Convolution { window, input, kernel, output, feature_groups, batch_groups, element };
    Some(g.add(Op::Convolution(Arc::new(convolution)), &operands))
}
