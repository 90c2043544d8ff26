//! Uniform quantized types. In HLO a quantized value is the integers that it stores, and an op that computes with it
//! works on the floats that they stand for.

use std::slice;

use super::emitter::{Emitter, Ids};
use crate::composed::Term;
use crate::op::UnaryOp;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::Value;
use crate::stablehlo::types::{Quantization, Tensor};
use crate::{ArrayShape, ElementType, Id, Literal, NativeType, Op, Result, evaluate_op};

/// What an op does with quantized values.
enum Treatment {
    /// It computes with their floats.
    Expressed,
    /// It rearranges their integers.
    Moved,
    /// It passes their integers on, or gives zeros, which are stored as the zero point.
    Centered,
    /// It takes them as they are, or leaves them to its regions.
    Stored,
}

fn treatment(opcode: Opcode) -> Treatment {
    use Opcode::*;
    match opcode {
        Unary(_) | Binary(_) | Special(_) | Broadcasting | Compare | Select | Clamp | Fma | Convert | Requantize => {
            Treatment::Expressed
        }
        ReducePrecision | Iota | Dot | DotGeneral | Einsum | RaggedDot | Convolution | Cholesky | TriangularSolve => {
            Treatment::Expressed
        }
        BatchNormGrad | BatchNormInference | BatchNormTraining | CrossReplicaSum => Treatment::Expressed,
        Broadcast | BroadcastInDim | Reshape | Transpose | Reverse | Slice | Concatenate | Pad => Treatment::Moved,
        DynamicSlice | DynamicUpdateSlice | RealDynamicSlice | Gather | TorchIndexSelect => Treatment::Moved,
        CollectiveBroadcast | CollectivePermute => Treatment::Centered,
        _ => Treatment::Stored,
    }
}

/// Whether `to` has the scales and zero points of `from`, or only the one of each that a broadcast spreads.
fn repeats(from: &Quantization, to: &Quantization) -> bool {
    let count = if from.scales.len() == 1 { to.scales.len() } else { from.scales.len() };
    let pairs = from.scales.iter().zip(&from.zero_points).cycle().take(count);
    from.expressed == to.expressed && pairs.eq(to.scales.iter().zip(&to.zero_points))
}

impl<'a> Emitter<'a> {
    /// Turns the quantized operands into what the op's instruction takes.
    pub fn dequantize_operands(&mut self) -> Result<()> {
        let site = self.site;
        for position in 0..self.operands.len() {
            let Some((tensor, quantization)) = self.quantized(site.op.operands[position]) else { continue };
            let x = self.operands[position];
            self.operands[position] = match treatment(site.opcode) {
                Treatment::Expressed => self.dequantize(x, quantization)?,
                Treatment::Moved if quantization.axis.is_none() => self.cast(x, tensor, site.result(0)?)?,
                Treatment::Moved
                    if !site.result(0)?.quantization.as_ref().is_some_and(|to| repeats(quantization, to)) =>
                {
                    return Err(site.invalid("its result must keep the scales and zero points of its operand"));
                }
                Treatment::Centered => self.shift(x, quantization, |x, zero| x - zero)?,
                Treatment::Moved | Treatment::Stored => x,
            };
        }
        Ok(())
    }

    /// Turns what the op's instruction gave into its results, where those are quantized.
    pub fn quantize_results(&mut self, mut results: Ids) -> Result<Ids> {
        for (x, value) in results.iter_mut().zip(self.site.op.results.clone()) {
            let Some((tensor, quantization)) = self.quantized(value) else { continue };
            *x = match treatment(self.site.opcode) {
                Treatment::Expressed => self.quantize(*x, quantization, tensor.element)?,
                Treatment::Centered => self.shift(*x, quantization, |x, zero| x + zero)?,
                Treatment::Moved | Treatment::Stored => *x,
            };
        }
        Ok(results)
    }

    /// The same numbers, with the elements of another type.
    pub fn cast(&mut self, mut x: Id, from: &Tensor, to: &Tensor) -> Result<Id> {
        if (from.element, &from.quantization) == (to.element, &to.quantization) {
            return Ok(x);
        }
        if let Some(quantization) = &from.quantization {
            x = self.dequantize(x, quantization)?;
        }
        x = self.convert(x, to.expressed())?;
        to.quantization.as_ref().map_or(Ok(x), |quantization| self.quantize(x, quantization, to.element))
    }

    fn dequantize(&mut self, mut x: Id, quantization: &Quantization) -> Result<Id> {
        let stored = self.elements_of(x)?;
        if quantization.zero_points.iter().any(|&point| point != 0) {
            // The difference of two stored integers may not fit their type.
            x = self.convert(x, if stored.element.bits() < 32 { ElementType::S32 } else { ElementType::S64 })?;
            x = self.shift(x, quantization, |x, zero| x - zero)?;
        }
        let x = self.convert(x, quantization.expressed)?;
        let scale = self.spread(&quantization.scales, quantization.axis, x)?;
        self.compose(|formula| (formula.term(x) * formula.term(scale)).id)
    }

    fn quantize(&mut self, x: Id, quantization: &Quantization, stored: ElementType) -> Result<Id> {
        let (given, expressed) = (self.elements_of(x)?.element, quantization.expressed);
        if given != expressed {
            return Err(self.site.invalid(format!("it gives {given}, but its quantized type expresses {expressed}")));
        }
        let scale = self.spread(&quantization.scales, quantization.axis, x)?;
        let zero = self.spread(&quantization.zero_points, quantization.axis, x)?;
        let least = self.spread(slice::from_ref(quantization.range.start()), None, x)?;
        let most = self.spread(slice::from_ref(quantization.range.end()), None, x)?;
        self.compose(|formula| {
            let [x, scale, zero, least, most] = [x, scale, zero, least, most].map(|id| formula.term(id));
            least.apply(Op::Clamp, &[x / scale + zero, most]).unary(UnaryOp::RoundNearestEven).convert(stored).id
        })
    }

    /// Combines integers with their zero points.
    fn shift(
        &mut self,
        x: Id,
        quantization: &Quantization,
        combine: for<'f> fn(Term<'f>, Term<'f>) -> Term<'f>,
    ) -> Result<Id> {
        let zero = self.spread(&quantization.zero_points, quantization.axis, x)?;
        self.compose(|formula| combine(formula.term(x), formula.term(zero)).id)
    }

    /// An array of the type and sizes of `x` that holds one number throughout, or one for each place on an axis.
    fn spread<T: NativeType>(&mut self, numbers: &[T], axis: Option<usize>, x: Id) -> Result<Id> {
        let ArrayShape { element, dims, .. } = self.elements_of(x)?;
        let numbers = Literal::new(axis.map(|_| numbers.len()).as_slice(), numbers)?;
        let rounded = evaluate_op(&Op::Convert(element), &numbers.shape().with_element(element), &[numbers])?;
        self.compose(|formula| formula.constant(rounded).broadcast(&dims, axis.as_slice()).id)
    }

    fn elements_of(&self, x: Id) -> Result<ArrayShape> {
        self.array(x).cloned().ok_or_else(|| self.site.invalid("only a tensor can be quantized"))
    }

    fn quantized(&self, value: Value) -> Option<(&'a Tensor, &'a Quantization)> {
        let tensor = self.site.tensor(value)?;
        Some((tensor, tensor.quantization.as_deref()?))
    }
}
