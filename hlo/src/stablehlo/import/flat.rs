//! Ops that call no computation.

use smallvec::smallvec;

use super::emitter::{Emitter, Ids};
use super::settings::{self, named};
use crate::composed::{self, BatchNorm, Distribution};
use crate::op::FftKind;
use crate::stablehlo::dense::Dense;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::Attribute;
use crate::{ArrayShape, Error, Id, Literal, Op, Result};

impl Emitter<'_> {
    /// Kept out of line so that its locals are not on the stack at each level of calls.
    #[inline(never)]
    pub fn flat_op(&mut self) -> Result<Ids> {
        let site = self.site;
        let op = match site.opcode {
            Opcode::Unary(op) => Op::Unary(op),
            Opcode::Binary(op) => Op::Binary(op),
            Opcode::Fma => Op::Fma,
            Opcode::Complex => Op::Complex,
            Opcode::Compare => Op::Compare(settings::comparison(site, self.operand(0)?.element)?),
            Opcode::Select => self.spread_scalars(1).map(|()| Op::Select)?,
            Opcode::Clamp => self.spread_scalars(3).map(|()| Op::Clamp)?,
            Opcode::ReducePrecision => settings::reduce_precision(site)?,
            Opcode::Convert => Op::Convert(site.result(0)?.expressed()),

            Opcode::GetDimensionSize if self.operand(0)?.is_bounded(site.natural("dimension")?) => {
                Op::GetDimensionSize(site.natural("dimension")?)
            }
            // A constant, so that shapes can be computed from it.
            Opcode::GetDimensionSize => {
                self.exactly::<1>()?;
                let size = self.operand(0)?.dims.get(site.natural("dimension")?).and_then(|&size| size.try_into().ok());
                let size: i32 = size.ok_or_else(|| site.malformed("dimension", "one whose size fits in i32"))?;
                self.operands.clear();
                Op::Constant(Literal::scalar(size))
            }
            Opcode::SetDimensionSize => Op::SetDimensionSize(site.natural("dimension")?),
            Opcode::Iota => {
                let shape = ArrayShape::new(site.result(0)?.expressed(), &site.result_dims(0)?);
                Op::Iota { shape, dimension: site.natural("iota_dimension")? }
            }

            Opcode::Broadcast => {
                let mut sizes = site.dims("broadcast_sizes")?;
                let added = sizes.len();
                sizes.extend_from_slice(&self.operand(0)?.dims);
                Op::Broadcast { dimensions: (added..sizes.len()).collect(), sizes }
            }
            Opcode::BroadcastInDim => {
                Op::Broadcast { sizes: site.result_bounds(0)?.dims, dimensions: site.dims("broadcast_dimensions")? }
            }
            Opcode::Reshape => Op::Reshape(site.result_bounds(0)?.dims),
            Opcode::Transpose => Op::Transpose(site.dims("permutation")?),
            Opcode::Reverse => Op::Reverse(site.dims("dimensions")?),
            Opcode::Slice => Op::Slice(settings::slice(site, self.operand(0)?.rank())?),
            Opcode::Concatenate => Op::Concatenate(site.natural("dimension")?),
            Opcode::Pad => Op::Pad(settings::padding(site, self.operand(0)?.rank())?),
            Opcode::DynamicSlice => Op::DynamicSlice(site.dims("slice_sizes")?),
            Opcode::DynamicUpdateSlice => Op::DynamicUpdateSlice,
            Opcode::Gather => {
                Op::Gather { dimensions: settings::gather(site)?, slice_sizes: site.dims("slice_sizes")? }
            }
            Opcode::TorchIndexSelect => self.index_select()?,

            Opcode::Fft => {
                let kind = site.choice("fft_type", named(FftKind::ALL, FftKind::name))?;
                Op::Fft { kind, lengths: site.dims("fft_length")? }
            }
            Opcode::Cholesky => Op::Cholesky { lower: site.flag("lower")? },
            Opcode::TriangularSolve => Op::TriangularSolve(settings::triangular_solve(site)?),

            Opcode::Tuple => Op::Tuple,
            Opcode::GetTupleElement => Op::GetTupleElement(site.natural("index")?),
            Opcode::AfterAll => Op::AfterAll,
            _ => return self.compound_op(),
        };
        self.apply(op)
    }

    /// The ops that are not one instruction with one result.
    fn compound_op(&mut self) -> Result<Ids> {
        let site = self.site;
        let result = match site.opcode {
            Opcode::Constant => self.exactly().and_then(|[]| self.value(site.result(0)?.shape().as_ref()))?,
            Opcode::ConstantLike => self.constant_like()?,
            Opcode::Special(function) => self.build(|builder, x| composed::special(builder, function, x))?,
            Opcode::BitcastConvert => self.bitcast()?,
            Opcode::Dot | Opcode::DotGeneral | Opcode::RaggedDot | Opcode::Convolution => self.product()?,
            Opcode::Einsum => self.einsum()?,
            Opcode::Rng => {
                let cases = [("UNIFORM", Distribution::Uniform), ("NORMAL", Distribution::Normal)];
                let (distribution, bounds) = (site.choice("rng_distribution", cases)?, self.exactly()?);
                self.build(|builder, _| composed::rng(builder, distribution, bounds, &site.result_dims(0)?))?
            }
            Opcode::RngBitGenerator => {
                let shape = ArrayShape::new(site.result(1)?.element, &site.result_dims(1)?);
                return self.apply_unpacked(Op::RandomBits { algorithm: settings::random_algorithm(site)?, shape });
            }
            Opcode::BatchNormInference => return self.batch_norm(BatchNorm::Inference),
            Opcode::BatchNormTraining => return self.batch_norm(BatchNorm::Training),
            Opcode::BatchNormGrad => return self.batch_norm(BatchNorm::Gradient),
            Opcode::Broadcasting => return self.broadcasting_op(),
            Opcode::TopK => return self.top_k(),
            Opcode::RealDynamicSlice => return self.moving_slice(),

            Opcode::CustomCall => return self.custom_call(),
            Opcode::ShapeAssertion => return self.shape_assertion(),
            Opcode::ExpectEq | Opcode::ExpectAlmostEq | Opcode::ExpectClose => return self.expectation(),
            Opcode::RunParallel => return self.run_parallel(),

            Opcode::Sharding => return self.annotation(),
            Opcode::OptimizationBarrier => {
                return self.build(|builder, operands| operands.iter().map(|&x| builder.barrier(x)).collect());
            }
            Opcode::Cast | Opcode::Requantize => return Ok(self.operands.clone()),
            Opcode::AsyncDone if self.operands.len() == 1 && site.op.results.len() > 1 => {
                return self.unpack(self.operands[0]);
            }
            Opcode::AsyncDone => return Ok(self.operands.clone()),
            Opcode::ShardingGroup => return Ok(Ids::new()),
            _ => return Err(site.invalid("it cannot stand here")),
        };
        Ok(smallvec![result])
    }

    /// Gives the scalars among the first `count` operands the sizes of the second.
    fn spread_scalars(&mut self, count: usize) -> Result<()> {
        let sizes = self.operand(1)?.dims.clone();
        for position in 0..count.min(self.operands.len()) {
            self.operands[position] = self.spread_scalar(self.operands[position], &sizes)?;
        }
        Ok(())
    }

    /// The constant in the attribute `value`. One that is kept as a resource is read as an array of this shape.
    pub fn value(&mut self, shape: Option<&ArrayShape>) -> Result<Id> {
        let site = self.site;
        match (site.required("value")?, shape) {
            (Attribute::Dense(dense), _) => self.constant(dense),
            (Attribute::Resource(name), Some(shape)) => {
                let elided =
                    || site.invalid("its value was elided when the program was printed, so it is not in this file");
                let bytes = site.program.resources.get(name).ok_or_else(elided)?;
                let dense = Dense::from_bytes(shape, bytes).map_err(|error| match error {
                    Error::InvalidArgument(reason) => site.invalid(reason),
                    other => other,
                });
                self.constant(&dense?)
            }
            _ => Err(site.malformed("value", "a dense array")),
        }
    }

    fn constant_like(&mut self) -> Result<Id> {
        self.exactly::<1>()?;
        let values = match self.site.required("value")? {
            Attribute::Dense(dense) if dense.dims.is_empty() => dense.values.clone(),
            other => other.number().ok_or_else(|| self.site.malformed("value", "a number"))?,
        };
        let like = self.operand(0)?;
        if like.bounded != 0 {
            return Err(self.site.unsupported(format!("`{}` of the bounded {like}", self.site.op.name)));
        }
        self.constant(&Dense { dims: like.dims.clone(), values })
    }

    fn batch_norm(&mut self, kind: BatchNorm) -> Result<Ids> {
        let (epsilon, feature) = (self.site.float("epsilon")?, self.site.natural("feature_index")?);
        self.build(|builder, operands| composed::batch_norm(builder, kind, epsilon, feature, operands)).map(Ids::from)
    }
}
