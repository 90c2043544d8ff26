//! Batch normalisation, random distributions and other ops on whole arrays.

use std::sync::Arc;

use crate::{Builder, Computation, Dims, Id, Result};

/// Which `batch_norm_*` op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchNorm {
    /// `[x, scale, offset, mean, variance]` to `[y]`
    Inference,
    /// `[x, scale, offset]` to `[y, mean, variance]`
    Training,
    /// `[x, scale, mean, variance, dy]` to `[dx, dscale, doffset]`
    Gradient,
}

/// The results of a batch normalisation.
pub fn batch_norm(_: &mut Builder, _: BatchNorm, _epsilon: f64, _feature: usize, _: &[Id]) -> Result<Vec<Id>> {
    unimplemented!("PENDING numerical")
}

/// What `rng` draws from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// From `a` up to `b`, which is left out.
    Uniform,
    /// With mean `a` and standard deviation `b`.
    Normal,
}

/// The custom call, with an effect, that gives each `rng` a fresh `u64[2]`.
pub const SEED_CALL: &str = "xlift.seed";

/// An array of random numbers, which differ on each run.
pub fn rng(_: &mut Builder, _: Distribution, _a_and_b: [Id; 2], _dims: &[usize]) -> Result<Id> {
    unimplemented!("PENDING numerical")
}

/// A function of scalars, applied to each element of the operands.
pub fn map(_: &mut Builder, _: &Arc<Computation>, _: &[Id]) -> Result<Id> {
    unimplemented!("PENDING numerical")
}

/// The dimensions of a `ragged_dot`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RaggedDot {
    /// Those that it shares with a plain product.
    pub dot: crate::op::Dot,
    /// The dimensions of the left side that are cut into groups.
    pub lhs_ragged: Dims,
    /// The dimensions of the right side that number the groups.
    pub rhs_group: Dims,
}

/// The product of `[lhs, rhs, group_sizes]`.
pub fn ragged_dot(_: &mut Builder, _: &RaggedDot, _: [Id; 3]) -> Result<Id> {
    unimplemented!("PENDING numerical")
}

/// `chlo.scan`. The body takes a slice of each input and then the carries, and returns a tuple of a slice of each
/// output and then the carries. The results are the outputs and then the carries.
pub fn scan(
    _: &mut Builder,
    _body: &Arc<Computation>,
    _inputs: &[Id],
    _carries: &[Id],
    _dimension: usize,
    _length: Option<usize>,
    _is_reversed: bool,
) -> Result<Vec<Id>> {
    unimplemented!("PENDING numerical")
}
