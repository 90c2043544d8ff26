//! Matrices in four bits an element.

use xlift::ElementType::{F16, F32, S4};
use xlift::Tensor;

/// How many neighbours along the summed axis share a scale.
const GROUP: usize = 32;

/// A matrix as packed integers and a scale for each group of them.
pub fn quantize(matrix: Tensor<'_>, axis: isize) -> [Tensor<'_>; 2] {
    let groups = grouped(matrix, axis);
    let (highest, lowest) = (groups.max(axis + 1), groups.min(axis + 1));
    // The element that is furthest from zero becomes -8, so that all sixteen values are of use.
    let scales = (highest.gt(-lowest).select(highest, lowest) / -8).cast(F16);
    let integers = (groups / scales.cast(F32).expand(axis + 1)).round().cast(S4);
    [integers.reshape(&matrix.dims()), scales]
}

/// The matrix again. A product with a vector computes each element as it reads it, so this is never stored.
pub fn dequantize<'g>([integers, scales]: [Tensor<'g>; 2], axis: isize) -> Tensor<'g> {
    (grouped(integers, axis).cast(F32) * scales.cast(F32).expand(axis + 1)).reshape(&integers.dims())
}

fn grouped(matrix: Tensor<'_>, axis: isize) -> Tensor<'_> {
    let (rows, columns) = (matrix.dim(0), matrix.dim(1));
    matrix.reshape(&if axis == 0 { [rows / GROUP, GROUP, columns] } else { [rows, columns / GROUP, GROUP] })
}
