//! Ops that call no computation.

use std::sync::Arc;

use smallvec::smallvec;

use super::emitter::{Emitter, Ids};
use super::settings;
use super::site::Site;
use crate::op::{BinaryOp, CustomCall, UnaryOp};
use crate::stablehlo::dense::Dense;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::Attribute;
use crate::{ElementType, Error, Id, Literal, Op, Result, Shape};

/// Custom calls that only say where a value lives, or how it is laid out.
const ANNOTATIONS: [&[u8]; 6] = [
    b"Sharding",
    b"SPMDFullToShardShape",
    b"SPMDShardToFullShape",
    b"xla.sdy.FuncResultSharding",
    b"LayoutConstraint",
    b"annotate_device_placement",
];

impl Emitter<'_, '_> {
    /// Kept out of line so that its locals are not on the stack at each level of calls.
    #[inline(never)]
    pub fn flat_op(&mut self, mut operands: Ids) -> Result<Ids> {
        let site = self.site;
        let op = match site.op.opcode {
            Opcode::Unary(op) => Op::Unary(op),
            Opcode::Binary(op) => Op::Binary(op),
            Opcode::Square if operands.len() == 1 => {
                operands.push(operands[0]);
                Op::Binary(BinaryOp::Multiply)
            }
            Opcode::Compare => Op::Compare(settings::comparison(site)?),
            Opcode::Select => {
                let sizes = &site.operand(1)?.dims;
                operands[0] = self.spread_scalar(operands[0], sizes)?;
                Op::Select
            }
            Opcode::Clamp => {
                let sizes = &site.operand(1)?.dims;
                for bound in &mut operands {
                    *bound = self.spread_scalar(*bound, sizes)?;
                }
                Op::Clamp
            }
            Opcode::Convert => Op::Convert(site.result()?.element),
            Opcode::BitcastConvert => Op::Bitcast(site.result()?.element),

            Opcode::Constant if operands.is_empty() => return Ok(smallvec![self.constant_op()?]),
            Opcode::GetDimensionSize if operands.len() == 1 => {
                let size = site.operand(0)?.dims.get(site.natural("dimension")?).and_then(|&size| size.try_into().ok());
                let size: i32 = size.ok_or_else(|| site.malformed("dimension", "one whose size fits in i32"))?;
                operands.clear();
                Op::Constant(Literal::scalar(size))
            }
            Opcode::Iota => Op::Iota { shape: site.result()?.clone(), dimension: site.natural("iota_dimension")? },

            Opcode::Broadcast => {
                let mut sizes = site.dims("broadcast_sizes")?;
                let added = sizes.len();
                sizes.extend_from_slice(&site.operand(0)?.dims);
                Op::Broadcast { dimensions: (added..sizes.len()).collect(), sizes }
            }
            Opcode::BroadcastInDim => {
                Op::Broadcast { sizes: site.result()?.dims.clone(), dimensions: site.dims("broadcast_dimensions")? }
            }
            Opcode::Reshape => Op::Reshape(site.result()?.dims.clone()),
            Opcode::Transpose => Op::Transpose(site.dims("permutation")?),
            Opcode::Reverse => Op::Reverse(site.dims("dimensions")?),
            Opcode::Slice => Op::Slice(settings::slice(site)?),
            Opcode::Concatenate => Op::Concatenate(site.natural("dimension")?),
            Opcode::Pad => Op::Pad(settings::padding(site)?),
            Opcode::DynamicSlice => Op::DynamicSlice(site.dims("slice_sizes")?),
            Opcode::DynamicUpdateSlice => Op::DynamicUpdateSlice,
            Opcode::Gather => {
                Op::Gather { dimensions: settings::gather(site)?, slice_sizes: site.dims("slice_sizes")? }
            }

            Opcode::Dot => return self.product(Op::Dot(settings::dot(site)?), operands),
            Opcode::DotGeneral => return self.product(Op::Dot(settings::dot_general(site)?), operands),
            Opcode::Convolution => return self.product(Op::Convolution(settings::convolution(site)?), operands),
            Opcode::TopK => return self.add_unpacked(Op::TopK(site.natural("k")?), &operands),

            Opcode::Tuple => Op::Tuple,
            Opcode::GetTupleElement => Op::GetTupleElement(site.natural("index")?),
            Opcode::AfterAll => Op::AfterAll,
            Opcode::CustomCall => return self.custom_call(operands),
            Opcode::OptimizationBarrier | Opcode::Sharding => return Ok(operands),
            Opcode::ShardingGroup => return Ok(Ids::new()),

            Opcode::Square | Opcode::Constant | Opcode::GetDimensionSize => {
                return Err(site.invalid(format!("it cannot take {} operands", operands.len())));
            }
            _ => return Err(site.invalid("it cannot stand here")),
        };
        Ok(smallvec![self.add(op, &operands)?])
    }

    fn constant_op(&mut self) -> Result<Id> {
        let site = self.site;
        match site.required("value")? {
            Attribute::Dense(dense) => self.constant(dense),
            Attribute::Resource(name) => {
                let Some(bytes) = site.program.resources.get(name) else {
                    return Err(
                        site.invalid("its value was elided when the program was printed, so it is not in this file")
                    );
                };
                let dense = Dense::from_bytes(site.result()?, bytes).map_err(|error| match error {
                    Error::InvalidArgument(reason) => site.invalid(reason),
                    other => other,
                });
                self.constant(&dense?)
            }
            _ => Err(site.malformed("value", "a dense array")),
        }
    }

    /// Adds a dot or a convolution, whose two sides StableHLO lets differ in type.
    fn product(&mut self, op: Op, mut operands: Ids) -> Result<Ids> {
        let (lhs, rhs) = (self.site.operand(0)?.element, self.site.operand(1)?.element);
        if lhs != rhs {
            let common = common_type([lhs, rhs, self.site.result()?.element]);
            for side in &mut operands {
                *side = self.convert(*side, common)?;
            }
        }
        Ok(smallvec![self.add(op, &operands)?])
    }

    fn custom_call(&mut self, operands: Ids) -> Result<Ids> {
        let site = self.site;
        let op = match site.string("call_target_name")? {
            target if ANNOTATIONS.contains(&target) => return Ok(operands),
            // How exports spell the ops that StableHLO lacked when they were made.
            b"mhlo.erf" => Op::Unary(UnaryOp::Erf),
            b"mhlo.tan" => Op::Unary(UnaryOp::Tan),
            b"mhlo.topk" => {
                let settings = site.within("mhlo.attributes", site.required("mhlo.attributes")?)?;
                if settings.has("largest") && !settings.flag("largest")? {
                    return Err(site.unsupported("`mhlo.topk` of the smallest values".into()));
                }
                Op::TopK(settings.natural("k")?)
            }
            target => {
                let mut results =
                    site.op.results.clone().map(|value| site.shape(value).cloned()).collect::<Result<Vec<_>>>()?;
                let config_name =
                    if site.has("mhlo.backend_config") { "mhlo.backend_config" } else { "backend_config" };
                Op::CustomCall(Arc::new(CustomCall {
                    target: String::from_utf8_lossy(target).into_owned(),
                    config: site.optional(config_name, Site::string)?.unwrap_or_default().to_vec(),
                    has_effects: site.flag("has_side_effect")?,
                    result: if results.len() == 1 { results.remove(0) } else { Shape::tuple(results) },
                }))
            }
        };
        self.add_variadic(op, &operands)
    }
}

/// The widest of the types, with floats above integers. Neither 16-bit float holds the other, so `f32` holds both.
fn common_type(types: [ElementType; 3]) -> ElementType {
    let has_both_halves = types.contains(&ElementType::F16) && types.contains(&ElementType::BF16);
    let least = if has_both_halves { ElementType::F32 } else { types[0] };
    let width = |ty: &ElementType| (ty.is_float(), *ty != ElementType::Pred, ty.bits());
    types.into_iter().fold(least, |widest, ty| std::cmp::max_by_key(widest, ty, width))
}
