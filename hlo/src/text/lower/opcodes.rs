//! The instructions that each opcode becomes.

use std::sync::Arc;

use super::frame::{Frame, Ids, exactly};
use super::site::Site;
use super::{control, settings};
use crate::composed::{self, BatchNorm, Distribution, RaggedDot, Special, common_type, compose};
use crate::op::*;
use crate::text::parse::Scanner;
use crate::text::spelling::{GATHER_LISTS, SCATTER_LISTS};
use crate::{Dims, ElementType, Id, Op, Result, Shape};

impl Frame<'_, '_> {
    pub fn op(&mut self, site: &Site, opcode: &str, mut operands: Ids) -> Result<Id> {
        let attributes = site.attributes;
        let op = match opcode {
            "iota" => Op::Iota { shape: site.array()?.clone(), dimension: attributes.integer("iota_dimension")? },
            "compare" => Op::Compare(settings::comparison(site, self.array(site, &operands, 0)?.element)?),
            "select" => self.spread_scalars(site, &mut operands, &[0]).map(|()| Op::Select)?,
            "clamp" => self.spread_scalars(site, &mut operands, &[0, 2]).map(|()| Op::Clamp)?,
            "fma" => Op::Fma,
            "complex" => Op::Complex,
            "reduce-precision" => Op::ReducePrecision {
                exponent_bits: attributes.integer("exponent_bits")?,
                mantissa_bits: attributes.integer("mantissa_bits")?,
            },
            "convert" => Op::Convert(site.array()?.element),
            "bitcast-convert" => Op::Bitcast(site.array()?.element),

            "broadcast" => {
                Op::Broadcast { sizes: site.array()?.dims.clone(), dimensions: attributes.dims("dimensions")? }
            }
            "reshape" => Op::Reshape(site.array()?.dims.clone()),
            "transpose" => Op::Transpose(attributes.required("dimensions", Scanner::numbers)?),
            "reverse" => Op::Reverse(attributes.required("dimensions", Scanner::numbers)?),
            "slice" => Op::Slice(attributes.required("slice", settings::slice)?),
            "concatenate" => Op::Concatenate(attributes.dimension()?),
            "pad" => Op::Pad(attributes.optional("padding", settings::padding)?.unwrap_or_default()),
            "dynamic-slice" => {
                self.split_starts(&mut operands, 1)?;
                Op::DynamicSlice(attributes.required("dynamic_slice_sizes", Scanner::numbers)?)
            }
            "dynamic-update-slice" => self.split_starts(&mut operands, 2).map(|()| Op::DynamicUpdateSlice)?,
            "gather" => Op::Gather {
                dimensions: settings::indexing(attributes, GATHER_LISTS)?,
                slice_sizes: attributes.required("slice_sizes", Scanner::numbers)?,
            },
            "scatter" => Op::Scatter {
                dimensions: settings::indexing(attributes, SCATTER_LISTS)?,
                combiner: site.callee("to_apply")?,
            },

            "reduce" => {
                let mut dimensions: Dims = attributes.required("dimensions", Scanner::numbers)?;
                dimensions.sort_unstable();
                Op::Reduce { dimensions, combiner: site.callee("to_apply")? }
            }
            "reduce-window" => {
                Op::ReduceWindow { window: settings::window(attributes)?, combiner: site.callee("to_apply")? }
            }
            "select-and-scatter" => Op::SelectAndScatter {
                window: settings::window(attributes)?,
                select: site.callee("select")?,
                scatter: site.callee("scatter")?,
            },
            "dot" => {
                self.unify_factors(site, &mut operands)?;
                Op::Dot(Arc::new(settings::dot(site)?))
            }
            "convolution" => {
                self.unify_factors(site, &mut operands)?;
                Op::Convolution(Arc::new(settings::convolution(site)?))
            }
            "sort" => Op::Sort { dimension: attributes.dimension()?, comparator: site.callee("to_apply")? },
            "topk" => match (attributes.integer("k")?, attributes.optional("largest", Scanner::boolean)?) {
                (k, Some(false)) => return self.bottom_k(site, &operands, k),
                (k, _) => Op::TopK(k),
            },

            "fft" => Op::Fft {
                kind: attributes.required("fft_type", |value| value.choice(FftKind::ALL, FftKind::name))?,
                lengths: attributes.required("fft_length", Scanner::numbers)?,
            },
            "cholesky" => Op::Cholesky { lower: attributes.flag("lower")? },
            "triangular-solve" => Op::TriangularSolve(settings::triangular_solve(attributes)?),
            "rng-bit-generator" => Op::RandomBits {
                algorithm: attributes
                    .required("algorithm", |value| value.choice(RandomAlgorithm::ALL, RandomAlgorithm::name))?,
                shape: site.asked_array(site.array_at(1)?)?,
            },

            "get-dimension-size" => Op::GetDimensionSize(attributes.dimension()?),
            "set-dimension-size" => Op::SetDimensionSize(attributes.dimension()?),

            "tuple" => Op::Tuple,
            "get-tuple-element" => Op::GetTupleElement(attributes.integer("index")?),
            "call" => Op::Call(site.callee("to_apply")?),
            "async" => Op::Call(site.callee("calls")?),
            "fusion" => control::fusion(site)?,
            "after-all" => Op::AfterAll,
            _ => {
                let unary = || UnaryOp::ALL.iter().copied().find(|op| op.name() == opcode).map(Op::Unary);
                match BinaryOp::ALL.iter().copied().find(|op| op.name() == opcode).map(Op::Binary).or_else(unary) {
                    Some(op) => op,
                    None => return self.compound(site, opcode, operands),
                }
            }
        };
        self.add(op, &operands)
    }

    /// The opcodes that are not always one instruction.
    fn compound(&mut self, site: &Site, opcode: &str, mut operands: Ids) -> Result<Id> {
        let attributes = site.attributes;
        match opcode {
            "custom-call" => self.custom_call(site, operands),
            "bitcast" => self.bitcast(site, &operands),
            "copy" => self.copy(site, &operands),
            "opt-barrier" => exactly(site, &operands).and_then(|[x]| self.builder.barrier(x)),
            "domain" => exactly(site, &operands).map(|[x]| x),
            "add-dependency" => exactly(site, &operands).map(|[x, _]| x),
            "mulhi" => composed::special(&mut self.builder, Special::MulHi, &operands),
            "map" => {
                // They can only be all the dimensions, in order.
                attributes.ignore(&["dimensions"]);
                composed::map(&mut self.builder, &site.callee("to_apply")?, &operands)
            }
            "scan" => self.scan(site, &operands),
            "batch-norm-inference" => self.batch_norm(site, BatchNorm::Inference, &operands),
            "batch-norm-training" => self.batch_norm(site, BatchNorm::Training, &operands),
            "batch-norm-grad" => self.batch_norm(site, BatchNorm::Gradient, &operands),
            "ragged-dot" => {
                self.unify_factors(site, &mut operands)?;
                let (lhs_ragged, rhs_group) = (attributes.dims("lhs_ragged_dims")?, attributes.dims("rhs_group_dims")?);
                let ragged = RaggedDot { dot: settings::dot(site)?, lhs_ragged, rhs_group };
                composed::ragged_dot(&mut self.builder, &ragged, exactly(site, &operands)?)
            }
            "rng" => {
                let names = [(Distribution::Uniform, "rng_uniform"), (Distribution::Normal, "rng_normal")];
                let (distribution, _) = attributes.required("distribution", |value| value.choice(&names, |x| x.1))?;
                composed::rng(&mut self.builder, distribution, exactly(site, &operands)?, &site.array()?.dims)
            }
            // What XLA makes of `rng`: all that matters is that each state is fresh.
            "rng-get-and-update-state" => {
                attributes.ignore(&["delta"]);
                let (target, result) = (composed::SEED_CALL.into(), Shape::array(ElementType::U64, &[2]));
                let call = CustomCall { target, config: Vec::new(), has_effects: true, result };
                self.add(Op::CustomCall(Arc::new(call)), &exactly::<_, 0>(site, &operands)?)
            }
            _ => self.communication(site, opcode, &operands),
        }
    }

    /// Broadcasts the operands at these positions that are scalars to the dimensions of operand 1.
    fn spread_scalars(&mut self, site: &Site, operands: &mut [Id], positions: &[usize]) -> Result<()> {
        let sizes = self.array(site, operands, 1)?.dims;
        for &position in positions {
            if self.array(site, operands, position)?.rank() == 0 && !sizes.is_empty() {
                let broadcast = Op::Broadcast { sizes: sizes.clone(), dimensions: Dims::new() };
                operands[position] = self.add(broadcast, &[operands[position]])?;
            }
        }
        Ok(())
    }

    /// Older programs give all the starts of a slice in one vector, after the `arrays`.
    fn split_starts(&mut self, operands: &mut Ids, arrays: usize) -> Result<()> {
        let Some(&[starts]) = operands.get(arrays..) else { return Ok(()) };
        let dims = |id: Id| self.builder[id].shape.as_array().map(|array| &array.dims[..]);
        let Some(rank) = dims(operands[0]).map(<[usize]>::len).filter(|&rank| dims(starts) == Some(&[rank])) else {
            return Ok(());
        };
        operands.pop();
        compose(&mut self.builder, |formula| {
            operands.extend((0..rank).map(|dim| formula.term(starts).at(0, dim).id));
        })
    }

    /// Gives one element type to the two sides of a product.
    fn unify_factors(&mut self, site: &Site, operands: &mut [Id]) -> Result<()> {
        let (lhs, rhs) = (self.array(site, operands, 0)?.element, self.array(site, operands, 1)?.element);
        if lhs == rhs {
            return Ok(());
        }
        let common = common_type([lhs, rhs, site.array()?.element]);
        compose(&mut self.builder, |formula| {
            operands[..2].iter_mut().for_each(|side| *side = formula.term(*side).convert(common).id);
        })
    }

    /// The operand itself, unless it moves to another memory space.
    fn copy(&mut self, site: &Site, operands: &[Id]) -> Result<Id> {
        let [x] = exactly(site, operands)?;
        match (self.builder[x].shape.as_array(), site.shape.as_array()) {
            (Some(from), Some(to)) if from.memory != to.memory => self.add(Op::CopyTo(to.memory), &[x]),
            _ => Ok(x),
        }
    }

    fn batch_norm(&mut self, site: &Site, kind: BatchNorm, operands: &[Id]) -> Result<Id> {
        // XLA holds it as an `f32`, and prints only the digits for that.
        let epsilon = f64::from(site.attributes.required("epsilon", Scanner::float)? as f32);
        let feature = site.attributes.integer("feature_index")?;
        let results = composed::batch_norm(&mut self.builder, kind, epsilon, feature, operands)?;
        self.results(site, &results)
    }

    /// `topk` of the smallest values.
    fn bottom_k(&mut self, site: &Site, operands: &[Id], k: usize) -> Result<Id> {
        let x = self.array(site, &exactly::<_, 1>(site, operands)?, 0)?;
        let dimension = x.rank().checked_sub(1).ok_or_else(|| site.invalid("its operand needs a dimension"))?;
        let less = Op::Compare(Comparison { direction: Direction::Lt, total_order: x.element.is_float() });
        let scalars = [x.element, x.element, ElementType::S32, ElementType::S32].map(|ty| Shape::array(ty, &[]));
        compose(&mut self.builder, |formula| {
            let comparator = formula.function("is_less", scalars, |_, pair| pair[0].apply(less, &[pair[1]]));
            let positions = formula.iota(ElementType::S32, &x.dims, dimension);
            let sorted = formula.term(operands[0]).apply(Op::Sort { dimension, comparator }, &[positions]);
            formula.add(Op::Tuple, &[0, 1].map(|part| sorted.part(part).slice_along(dimension, 0..k))).id
        })
    }
}
