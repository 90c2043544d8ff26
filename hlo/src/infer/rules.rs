//! The checks that several families of ops share.

use smallvec::SmallVec;

use super::Checked;
use crate::{ArrayShape, Computation, ElementType, Shape};

/// The operands, when there are `N`.
pub(super) fn exactly<T: Copy, const N: usize>(operands: &[T]) -> Checked<[T; N]> {
    let plural = if N == 1 { "" } else { "s" };
    operands.try_into().map_err(|_| format!("it takes {N} operand{plural}, not {}", operands.len()))
}

/// The operands, when all are arrays.
pub(super) fn all_arrays<'a>(operands: &[&'a Shape]) -> Checked<SmallVec<[&'a ArrayShape; 4]>> {
    let array = |(number, shape): (usize, &&'a Shape)| {
        shape.as_array().ok_or_else(|| format!("operand {number} must be an array, not {shape}"))
    };
    operands.iter().enumerate().map(array).collect()
}

/// The operands, when they are `N` arrays.
pub(super) fn arrays<'a, const N: usize>(operands: &[&'a Shape]) -> Checked<[&'a ArrayShape; N]> {
    exactly(&all_arrays(operands)?)
}

/// The result of an op that takes any number of arrays: `dims` in the type of each.
pub(super) fn one_for_each(inputs: &[&ArrayShape], dims: &[usize]) -> Shape {
    match inputs {
        [only] => Shape::array(only.element, dims),
        _ => Shape::tuple(inputs.iter().map(|input| Shape::array(input.element, dims))),
    }
}

/// Checks the limits on arrays and tuples. Tuples share their parts, so the walk stops as soon as it passes one.
pub(super) fn check_shape(shape: &Shape) -> Checked {
    fn walk(shape: &Shape, depth: usize, count: &mut usize) -> Checked {
        match shape {
            Shape::Array(array) => check_array(array),
            Shape::Tuple(parts) => {
                *count += parts.len();
                require!(depth < Shape::MAX_NESTING, "tuples are nested more than {} deep", Shape::MAX_NESTING);
                require!(*count <= Shape::MAX_PARTS, "a tuple has more than {} parts in all", Shape::MAX_PARTS);
                parts.iter().try_for_each(|part| walk(part, depth + 1, count))
            }
            Shape::Token => Ok(()),
        }
    }
    walk(shape, 0, &mut 0)
}

/// Checks the limits on one array.
pub(super) fn check_array(array: &ArrayShape) -> Checked {
    let rank = array.rank();
    require!(rank <= ArrayShape::MAX_RANK, "an array has {rank} dimensions, and the limit is {}", ArrayShape::MAX_RANK);
    require!(array.has_room_for_sizes(), "the sizes of the bounded {array} must fit in s32");
    require!(array.is_within_limits(), "{array} has more than {} elements", ArrayShape::MAX_ELEMENTS);
    require!(array.bounded.unbounded_shr(rank as u32) == 0, "{array} has a bound on a dimension that it lacks");
    Ok(())
}

/// Checks that no dimension is only a bound.
pub(super) fn check_static(shape: &Shape) -> Checked {
    match shape {
        Shape::Array(array) if array.bounded != 0 => {
            Err(format!("{array} has a bounded dimension, and this op needs every size to be known"))
        }
        Shape::Tuple(parts) => parts.iter().try_for_each(check_static),
        Shape::Array(_) | Shape::Token => Ok(()),
    }
}

/// Checks that a move of `distance` along `dim` is an offset within the limits, even if it leaves the array.
pub(super) fn check_distance(what: &str, distance: usize, x: &ArrayShape, dim: usize) -> Checked {
    let offset = x.dims[dim + 1..].iter().fold(distance, |offset, &size| offset.saturating_mul(size.max(1)));
    require!(offset <= ArrayShape::MAX_ELEMENTS, "the {what} of {distance} in dimension {dim} is too large");
    Ok(())
}

/// Checks that a list has one entry for each dimension of `x`.
pub(super) fn check_one_per_dimension(what: &str, count: usize, x: &ArrayShape) -> Checked {
    require!(count == x.rank(), "the number of {what} for {x} must be {}, not {count}", x.rank());
    Ok(())
}

/// Checks that `dim` is a dimension of `x`.
pub(super) fn check_dimension(dim: usize, x: &ArrayShape) -> Checked {
    require!(dim < x.rank(), "{x} has no dimension {dim}");
    Ok(())
}

/// Checks that the lists hold distinct dimensions of `x`, which is within the limits.
pub(super) fn check_distinct(what: &str, lists: &[&[usize]], x: &ArrayShape) -> Checked {
    let mut seen = 0u64;
    for &dim in lists.iter().copied().flatten() {
        require!(dim < x.rank(), "the {what} include {dim}, but {x} has no such dimension");
        require!(seen >> dim & 1 == 0, "the {what} include {dim} twice");
        seen |= 1 << dim;
    }
    Ok(())
}

/// Checks that a list of dimensions ascends strictly.
pub(super) fn check_ascending(what: &str, dims: &[usize]) -> Checked {
    require!(dims.is_sorted_by(|a, b| a < b), "the {what} {dims:?} must be in ascending order, without repeats");
    Ok(())
}

/// Checks that the arrays have the same dimensions, and returns the first.
pub(super) fn same_dims<'a>(arrays: &[&'a ArrayShape]) -> Checked<&'a ArrayShape> {
    let (first, rest) = arrays.split_first().ok_or("it needs at least one operand")?;
    for other in rest {
        require!(other.dims == first.dims, "{first} and {other} must have the same dimensions");
    }
    Ok(first)
}

/// Checks that two arrays have the same element type.
pub(super) fn check_same_element(a: &ArrayShape, b: &ArrayShape) -> Checked {
    require!(a.element == b.element, "{a} and {b} must have the same element type");
    Ok(())
}

/// Checks that `value` is one element of this type.
pub(super) fn check_scalar(what: &str, value: &ArrayShape, element: ElementType) -> Checked {
    require!(value.rank() == 0 && value.element == element, "the {what} must be {element}[], not {value}");
    Ok(())
}

/// Checks a function that folds two sets of the inputs' elements into one.
pub(super) fn check_combiner(role: &str, combiner: &Computation, inputs: &[&ArrayShape]) -> Checked {
    check_scalar_function(role, combiner, inputs.iter().chain(inputs).copied(), &one_for_each(inputs, &[]))
}

/// Checks a function that compares two elements of each input in turn.
pub(super) fn check_comparator(role: &str, comparator: &Computation, inputs: &[&ArrayShape]) -> Checked {
    let pairs = inputs.iter().flat_map(|&input| [input, input]);
    check_scalar_function(role, comparator, pairs, &Shape::array(ElementType::Pred, &[]))
}

fn check_scalar_function<'a>(
    role: &str,
    function: &Computation,
    sources: impl Iterator<Item = &'a ArrayShape>,
    result: &Shape,
) -> Checked {
    let scalars: Vec<_> = sources.map(|source| Shape::array(source.element, &[])).collect();
    let returned = super::control::call(role, function, &scalars.iter().collect::<Vec<_>>())?;
    require!(returned == result, "the {role} must return {result}, not {returned}");
    require!(!function.has_effects(), "the {role} must have no effects");
    Ok(())
}
