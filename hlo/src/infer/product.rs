//! Matrix products and convolutions.

use super::Checked;
use super::rules::{check_distinct, check_one_per_dimension, check_same_element};
use super::window::window_counts;
use crate::op::{Convolution, ConvolutionLayout, Dot};
use crate::{ArrayShape, Dims};

pub(super) fn dot(sides: [&ArrayShape; 2], dot: &Dot) -> Checked<ArrayShape> {
    let [lhs, rhs] = sides;
    check_same_element(lhs, rhs)?;
    let mut free = Dims::new();
    for (side, x) in sides.into_iter().enumerate() {
        let named = [&dot.batch[side][..], &dot.contracting[side]];
        check_distinct("batch and contracting dimensions", &named, x)?;
        free.extend(x.sizes_of(&x.dimensions_except(&named)));
    }
    for (role, [left, right]) in [("batch", &dot.batch), ("contracting", &dot.contracting)] {
        let (left, right) = (lhs.sizes_of(left), rhs.sizes_of(right));
        require!(left == right, "the {role} dimensions have sizes {left:?} on the left, but {right:?} on the right");
    }
    let mut result = ArrayShape::new(dot.element, &lhs.sizes_of(&dot.batch[0]));
    result.dims.extend(free);
    Ok(result)
}

pub(super) fn convolution([input, kernel]: [&ArrayShape; 2], convolution: &Convolution) -> Checked<ArrayShape> {
    let &Convolution { ref window, feature_groups, batch_groups, element, .. } = convolution;
    check_same_element(input, kernel)?;
    require!(input.rank() == kernel.rank(), "{input} and {kernel} must have the same number of dimensions");
    let mut result = ArrayShape::new(element, &input.dims);
    check_layout("input dimensions", &convolution.input, input)?;
    check_layout("kernel dimensions", &convolution.kernel, kernel)?;
    check_layout("output dimensions", &convolution.output, input)?;

    let (batch, features) = (input.dims[convolution.input.batch], input.dims[convolution.input.feature]);
    let (outputs, depth) = (kernel.dims[convolution.kernel.batch], kernel.dims[convolution.kernel.feature]);
    require!(feature_groups > 0 && batch_groups > 0, "the numbers of groups must be positive");
    require!(feature_groups == 1 || batch_groups == 1, "it cannot have both feature groups and batch groups");
    let groups = feature_groups.max(batch_groups);
    require!(groups <= ArrayShape::MAX_ELEMENTS, "{groups} groups are too many");
    require!(batch.is_multiple_of(batch_groups), "a batch of {batch} does not divide into {batch_groups} groups");
    require!(outputs.is_multiple_of(groups), "{outputs} output features do not divide into {groups} groups");
    require!(
        depth.checked_mul(feature_groups) == Some(features),
        "the input has {features} features, but the kernel takes {depth} in each of {feature_groups} groups"
    );

    let counts = window_counts(input, &convolution.input.spatial, window)?;
    let sizes: Dims = window.iter().map(|dim| dim.size).collect();
    let kernel_sizes = kernel.sizes_of(&convolution.kernel.spatial);
    require!(sizes == kernel_sizes, "the window has sizes {sizes:?}, but the kernel has {kernel_sizes:?}");

    result.dims[convolution.output.batch] = batch / batch_groups;
    result.dims[convolution.output.feature] = outputs;
    for (&dim, count) in convolution.output.spatial.iter().zip(counts) {
        result.dims[dim] = count;
    }
    Ok(result)
}

fn check_layout(what: &str, layout: &ConvolutionLayout, x: &ArrayShape) -> Checked {
    check_one_per_dimension(what, layout.spatial.len() + 2, x)?;
    check_distinct(what, &[&[layout.batch, layout.feature], &layout.spatial], x)
}
