//! Dots and convolutions as strided loops.

use xlift_hlo::op::Fusion;
use xlift_hlo::{Computation, Id, Op, View};

use crate::library::{Axis, Contraction};

/// The loops of a dot or convolution over views of its operands and its result.
pub(super) fn loops(body: &Computation, id: Id, [lhs, rhs, result]: &[View; 3]) -> Contraction {
    let instruction = &body[id];
    let axis = |extent, lhs, rhs, result| Axis { extent, lhs, rhs, result };
    let (mut batch, mut rows, mut columns, mut depth) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    match &instruction.op {
        Op::Dot(dot) => {
            let free = |side: usize, view: &View| {
                (0..view.dims.len())
                    .filter(move |dim| !dot.batch[side].contains(dim) && !dot.contracting[side].contains(dim))
            };
            let mut next = result.strides.iter().copied();
            let pairs = dot.batch[0].iter().zip(&dot.batch[1]).zip(next.by_ref());
            batch.extend(pairs.map(|((&l, &r), out)| axis(lhs.dims[l], lhs.strides[l], rhs.strides[r], out)));
            rows.extend(free(0, lhs).zip(next.by_ref()).map(|(l, out)| axis(lhs.dims[l], lhs.strides[l], 0, out)));
            columns.extend(free(1, rhs).zip(next).map(|(r, out)| axis(rhs.dims[r], 0, rhs.strides[r], out)));
            let pairs = dot.contracting[0].iter().zip(&dot.contracting[1]);
            depth.extend(pairs.map(|(&l, &r)| axis(lhs.dims[l], lhs.strides[l], rhs.strides[r], 0)));
        }
        Op::Convolution(convolution) => {
            let (input, kernel, output) = (&convolution.input, &convolution.kernel, &convolution.output);
            let (images, channels) = (result.dims[output.batch], rhs.dims[kernel.feature]);
            let groups = convolution.feature_groups * convolution.batch_groups;
            let filters = rhs.dims[kernel.batch] / groups;
            let (image, channel) = (lhs.strides[input.batch], lhs.strides[input.feature]);
            let (filter, feature) = (rhs.strides[kernel.batch], result.strides[output.feature]);
            let group =
                if convolution.batch_groups > 1 { image * images as isize } else { channel * channels as isize };
            batch.push(axis(groups, group, filter * filters as isize, feature * filters as isize));
            rows.push(axis(images, image, 0, result.strides[output.batch]));
            columns.push(axis(filters, 0, filter, feature));
            for (dim, window) in convolution.window.iter().enumerate() {
                let (step, out) = (lhs.strides[input.spatial[dim]], output.spatial[dim]);
                // A stride too large to multiply is that of a loop that runs once.
                rows.push(axis(result.dims[out], step.wrapping_mul(window.stride as isize), 0, result.strides[out]));
                depth.push(axis(
                    window.size,
                    step.wrapping_mul(window.dilation as isize),
                    rhs.strides[kernel.spatial[dim]],
                    0,
                ));
            }
            depth.push(axis(channels, channel, rhs.strides[kernel.feature], 0));
        }
        op => unreachable!("{} is not a product", op.name()),
    }
    [&mut batch, &mut rows, &mut columns, &mut depth]
        .into_iter()
        .for_each(|loops| loops.retain(|axis| axis.extent > 1));
    let (operands, origins) = (body[instruction.operands[0]].array().element, [lhs.origin, rhs.origin]);
    Contraction {
        operands,
        stored: [operands; 2],
        result: instruction.array().element,
        origins,
        batch,
        rows,
        columns,
        depth,
    }
}

/// The library call for a product fusion, and the number of the operand that each side reads.
pub fn contraction(fusion: &Fusion) -> (Contraction, [usize; 2]) {
    let body = &fusion.body;
    let folds = "fusion folds only what strides can describe";
    let (mut product, mut result) = (body.root(), View::whole(body[body.root()].array()));
    while let [operand] = body[product].operands[..] {
        result = result.before(&body[product].op, &body[operand]).expect(folds);
        product = operand;
    }
    let [(left, lhs), (right, rhs)] = [0, 1].map(|side| {
        let mut views = Vec::new();
        let mut source = &body[body[product].operands[side]];
        loop {
            if let Op::Parameter { number, .. } = source.op {
                return (
                    number,
                    views
                        .into_iter()
                        .rev()
                        .try_fold(View::whole(source.array()), |view, op| view.after(op))
                        .expect(folds),
                );
            }
            views.push(&source.op);
            source = &body[source.operands[0]];
        }
    });
    let stored = [left, right].map(|number| body[body.parameters()[number]].array().element);
    (Contraction { stored, ..loops(body, product, &[lhs, rhs, result]) }, [left, right])
}
