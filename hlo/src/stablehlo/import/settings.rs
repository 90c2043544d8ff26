//! The attributes of the larger ops, in HLO's terms.

use std::sync::Arc;

use smallvec::smallvec;

use super::site::Site;
use crate::composed::RaggedDot;
use crate::op::{
    Comparison, Convolution, ConvolutionLayout, Direction, Dot, IndexingDimensions, Padding, RandomAlgorithm,
    SliceRange, Transposition, TriangularSolve, WindowDimension,
};
use crate::stablehlo::tree::Integers;
use crate::text::spelling::{GATHER_LISTS, SCATTER_LISTS};
use crate::{Dims, ElementKind, ElementType, Op, Result};

/// A list that must have `count` items.
fn counted<T, L: AsRef<[T]>>(site: Site, name: &str, count: usize, list: L) -> Result<L> {
    match list.as_ref().len() {
        length if length == count => Ok(list),
        length => Err(site.invalid(format!("`{name}` has {length} numbers, not {count}"))),
    }
}

/// A list of `count` items that are all `default` if it is absent.
fn list_or(site: Site, name: &str, count: usize, default: usize) -> Result<Dims> {
    counted(site, name, count, site.optional(name, Site::dims)?.unwrap_or_else(|| smallvec![default; count]))
}

/// The cases of an enum whose names in HLO are those in StableHLO.
pub fn named<T: Copy>(all: &[T], name: fn(T) -> &'static str) -> impl Iterator<Item = (&'static str, T)> + Clone {
    all.iter().map(move |&case| (name(case), case))
}

pub fn comparison(site: Site, element: ElementType) -> Result<Comparison> {
    let direction = site.choice("comparison_direction", named(Direction::ALL, Direction::name))?;
    let is_quantized = site.op.operands.first().and_then(|&x| site.tensor(x)).is_some_and(|x| x.quantization.is_some());
    let total_order = match (site.optional("compare_type", Site::string)?, element.kind()) {
        _ if is_quantized => false,
        (Some(b"TOTALORDER"), _) => element.is_float(),
        (None | Some(b"NOTYPE"), _)
        | (Some(b"FLOAT"), ElementKind::Float | ElementKind::Complex)
        | (Some(b"SIGNED"), ElementKind::Signed)
        | (Some(b"UNSIGNED"), ElementKind::Unsigned | ElementKind::Pred) => false,
        (Some(other), _) => {
            return Err(
                site.invalid(format!("the comparison type {} does not suit {element}", String::from_utf8_lossy(other)))
            );
        }
    };
    Ok(Comparison { direction, total_order })
}

pub fn slice(site: Site, rank: usize) -> Result<Vec<SliceRange>> {
    let list = |name| counted(site, name, rank, site.dims(name)?);
    let (starts, limits, strides) = (list("start_indices")?, list("limit_indices")?, list("strides")?);
    Ok((0..rank).map(|dim| SliceRange { start: starts[dim], limit: limits[dim], stride: strides[dim] }).collect())
}

pub fn padding(site: Site, rank: usize) -> Result<Vec<Padding>> {
    let edges = |name| counted(site, name, rank, site.integers(name)?);
    let (low, high) = (edges("edge_padding_low")?, edges("edge_padding_high")?);
    let interior = counted(site, "interior_padding", rank, site.dims("interior_padding")?)?;
    Ok((0..rank).map(|dim| Padding { low: low[dim], high: high[dim], interior: interior[dim] }).collect())
}

/// The window of `reduce_window` or `select_and_scatter`.
pub fn pooling_window(site: Site) -> Result<Vec<WindowDimension>> {
    window(site, &site.dims("window_dimensions")?, "base_dilations", "window_dilations")
}

fn window(site: Site, sizes: &[usize], base_name: &str, dilation_name: &str) -> Result<Vec<WindowDimension>> {
    let rank = sizes.len();
    let steps = |name| list_or(site, name, rank, 1);
    let (strides, base_dilations, dilations) = (steps("window_strides")?, steps(base_name)?, steps(dilation_name)?);
    let reversals = list_or(site, "window_reversal", rank, 0)?;
    let edges = site.optional("padding", Site::integers)?.unwrap_or_else(|| smallvec![0; 2 * rank]);
    let edges: Integers = counted(site, "padding", 2 * rank, edges)?;
    let dimension = |dim: usize| {
        let interior = base_dilations[dim].checked_sub(1).ok_or_else(|| site.malformed(base_name, "positive"))?;
        Ok(WindowDimension {
            size: sizes[dim],
            stride: strides[dim],
            dilation: dilations[dim],
            padding: Padding { low: edges[2 * dim], high: edges[2 * dim + 1], interior },
            reversed: reversals[dim] != 0,
        })
    };
    (0..rank).map(dimension).collect()
}

pub fn convolution(site: Site, kernel_dims: &[usize], element: ElementType) -> Result<Arc<Convolution>> {
    const FIELDS: [[&str; 3]; 3] = [
        ["input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"],
        ["kernel_output_feature_dimension", "kernel_input_feature_dimension", "kernel_spatial_dimensions"],
        ["output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"],
    ];
    let fields = site.fields("dimension_numbers", FIELDS.as_flattened())?;
    let [input, kernel, output] = FIELDS.map(|[batch, feature, spatial]| -> Result<_> {
        let (batch, feature) = (fields.natural(batch)?, fields.natural(feature)?);
        Ok(ConvolutionLayout { batch, feature, spatial: fields.dims_or_empty(spatial)? })
    });
    let (input, kernel, output) = (input?, kernel?, output?);
    let sizes: Option<Dims> = kernel.spatial.iter().map(|&dim| kernel_dims.get(dim).copied()).collect();
    let sizes = sizes.ok_or_else(|| site.invalid("the kernel has fewer dimensions than `dimension_numbers` names"))?;
    Ok(Arc::new(Convolution {
        window: window(site, &sizes, "lhs_dilation", "rhs_dilation")?,
        input,
        kernel,
        output,
        feature_groups: site.natural("feature_group_count")?,
        batch_groups: site.natural("batch_group_count")?,
        element,
    }))
}

/// A product of vectors or matrices.
pub fn dot(site: Site, ranks: [usize; 2], element: ElementType) -> Result<Dot> {
    let [last @ 1..=2, 1..=2] = ranks else {
        return Err(site.invalid("it takes only vectors and matrices"));
    };
    let contracting = [smallvec![last - 1], smallvec![0]];
    Ok(Dot { batch: Default::default(), contracting, element })
}

/// The fields of a ragged product, whose first four are those of any product.
const DOT_FIELDS: [&str; 6] = [
    "lhs_batching_dimensions",
    "rhs_batching_dimensions",
    "lhs_contracting_dimensions",
    "rhs_contracting_dimensions",
    "lhs_ragged_dimensions",
    "rhs_group_dimensions",
];

fn dot_dimensions(fields: Site, element: ElementType) -> Result<RaggedDot> {
    let list = |index: usize| fields.dims_or_empty(DOT_FIELDS[index]);
    let dot = Dot { batch: [list(0)?, list(1)?], contracting: [list(2)?, list(3)?], element };
    Ok(RaggedDot { dot, lhs_ragged: list(4)?, rhs_group: list(5)? })
}

pub fn dot_general(site: Site, element: ElementType) -> Result<Dot> {
    Ok(dot_dimensions(site.fields("dot_dimension_numbers", &DOT_FIELDS[..4])?, element)?.dot)
}

pub fn ragged_dot(site: Site, element: ElementType) -> Result<RaggedDot> {
    dot_dimensions(site.fields("ragged_dot_dimension_numbers", &DOT_FIELDS)?, element)
}

pub fn triangular_solve(site: Site) -> Result<TriangularSolve> {
    let flag = |name| site.integer(name).map(|value| value != 0);
    Ok(TriangularSolve {
        left_side: flag("left_side")?,
        lower: flag("lower")?,
        unit_diagonal: flag("unit_diagonal")?,
        transposition: site.choice("transpose_a", named(Transposition::ALL, Transposition::name))?,
    })
}

pub fn reduce_precision(site: Site) -> Result<Op> {
    let width = |name| site.natural(name).map(|bits| u32::try_from(bits).unwrap_or(u32::MAX));
    Ok(Op::ReducePrecision { exponent_bits: width("exponent_bits")?, mantissa_bits: width("mantissa_bits")? })
}

pub fn random_algorithm(site: Site) -> Result<RandomAlgorithm> {
    use RandomAlgorithm::*;
    site.choice("rng_algorithm", [("DEFAULT", Default), ("THREE_FRY", ThreeFry), ("PHILOX", Philox)])
}

pub fn gather(site: Site) -> Result<Arc<IndexingDimensions>> {
    indexing(site, "dimension_numbers", GATHER_LISTS)
}

pub fn scatter(site: Site) -> Result<Arc<IndexingDimensions>> {
    indexing(site, "scatter_dimension_numbers", SCATTER_LISTS)
}

fn indexing(site: Site, attribute: &str, lists: [&str; 5]) -> Result<Arc<IndexingDimensions>> {
    const INDEX_VECTOR: &str = "index_vector_dim";
    let fields = site.fields(attribute, &[&lists[..], &[INDEX_VECTOR]].concat())?;
    let [window, collapsed, indexed, operand_batch, indices_batch] = lists.map(|name| fields.dims_or_empty(name));
    let lists = [window?, collapsed?, indexed?, operand_batch?, indices_batch?];
    let index_vector = fields.optional(INDEX_VECTOR, Site::natural)?.unwrap_or(0);
    Ok(Arc::new(IndexingDimensions::from_lists(lists, index_vector)))
}
