//! Printing what follows an instruction's operands.

use std::fmt::{self, Display};

use super::syntax::{braced, joined, quoted};
use crate::op::*;
use crate::text::spelling::{self, GATHER_LISTS, PREFIX, SCATTER_LISTS};
use crate::{Op, Shape};

/// A list of attributes. It prints each after a comma.
#[derive(Default)]
pub struct Attributes {
    /// Whether they belong to a custom call that stands in for an op, which XLA would refuse the op's settings on.
    stands_in: bool,
    plain: Vec<String>,
    frontend: Vec<String>,
}

impl Attributes {
    /// An attribute that XLA knows.
    pub fn set(&mut self, name: &str, value: impl Display) {
        if self.stands_in { self.extra(name, value) } else { self.plain(name, value) }
    }

    /// An attribute that XLA does not know, in a place where it passes anything.
    pub fn extra(&mut self, name: &str, value: impl Display) {
        self.frontend(&format!("{PREFIX}{name}"), value);
    }

    pub fn frontend(&mut self, name: &str, value: impl Display) {
        self.frontend.push(format!("{name}={}", quoted(value.to_string())));
    }

    fn plain(&mut self, name: &str, value: impl Display) {
        self.plain.push(format!("{name}={value}"));
    }

    /// The attributes of an op whose result has this shape. `callees` are the names of [`Op::callees`].
    pub fn of(op: &Op, shape: &Shape, callees: &[String], stands_in: bool) -> Self {
        let mut attributes = Self { stands_in, ..Self::default() };
        if stands_in {
            let target = match *op {
                Op::CopyTo(space) => spelling::copy_target(space).to_owned(),
                _ => spelling::stand_in_target(op.name()),
            };
            attributes.plain("custom_call_target", quoted(target));
            if op.has_effects() {
                attributes.plain("custom_call_has_side_effect", true);
            }
        }
        attributes.settings(op, shape);
        attributes.callees(op, callees);
        attributes
    }

    fn settings(&mut self, op: &Op, shape: &Shape) {
        match op {
            Op::Iota { dimension, .. } => self.set("iota_dimension", dimension),
            Op::Compare(Comparison { direction, total_order }) => {
                self.set("direction", direction.name());
                if *total_order {
                    self.set("type", "TOTALORDER");
                }
            }
            Op::ReducePrecision { exponent_bits, mantissa_bits } => {
                self.set("exponent_bits", exponent_bits);
                self.set("mantissa_bits", mantissa_bits);
            }
            Op::Broadcast { dimensions, .. }
            | Op::Transpose(dimensions)
            | Op::Reverse(dimensions)
            | Op::Reduce { dimensions, .. } => self.set("dimensions", braced(dimensions)),
            Op::Slice(ranges) => self.set("slice", format_args!("{{{}}}", joined(", ", ranges.iter().map(range)))),
            Op::Concatenate(dimension) | Op::GetDimensionSize(dimension) | Op::SetDimensionSize(dimension) => {
                self.dimension(*dimension)
            }
            Op::Pad(padding) if !padding.is_empty() => {
                let each = padding.iter().map(|Padding { low, high, interior }| format!("{low}_{high}_{interior}"));
                self.set("padding", joined("x", each));
            }
            Op::DynamicSlice(sizes) => self.set("dynamic_slice_sizes", braced(sizes)),
            Op::Gather { dimensions, slice_sizes } => {
                self.indexing(dimensions, GATHER_LISTS);
                self.set("slice_sizes", braced(slice_sizes));
            }
            Op::Scatter { dimensions, .. } => self.indexing(dimensions, SCATTER_LISTS),
            Op::ReduceWindow { window, .. } | Op::SelectAndScatter { window, .. } => self.window(window),
            Op::Dot(dot) => self.dot(dot),
            Op::Convolution(convolution) => self.convolution(convolution),
            Op::Sort { dimension, .. } => {
                self.dimension(*dimension);
                self.set("is_stable", true);
            }
            Op::TopK(k) => {
                self.set("k", k);
                self.set("largest", true);
            }
            Op::Fft { kind, lengths } => {
                self.set("fft_type", kind.name());
                self.set("fft_length", braced(lengths));
            }
            Op::Cholesky { lower } => self.set("lower", lower),
            Op::TriangularSolve(TriangularSolve { left_side, lower, unit_diagonal, transposition }) => {
                self.set("left_side", left_side);
                self.set("lower", lower);
                self.set("unit_diagonal", unit_diagonal);
                self.set("transpose_a", transposition.name());
            }
            Op::RandomBits { algorithm, shape: asked } => {
                self.set("algorithm", algorithm.name());
                self.asked_shape(asked.clone().into(), &shape.parts()[1]);
            }
            Op::GetTupleElement(index) => self.set("index", index),
            Op::CustomCall(call) => self.custom_call(call),
            Op::Communicate(exchange) => self.communication(exchange, shape),

            Op::Parameter { .. }
            | Op::Constant(_)
            | Op::Unary(_)
            | Op::Binary(_)
            | Op::Select
            | Op::Clamp
            | Op::Fma
            | Op::Complex
            | Op::Convert(_)
            | Op::Bitcast(_)
            | Op::Reshape(_)
            | Op::Pad(_)
            | Op::DynamicUpdateSlice
            | Op::Tuple
            | Op::Call(_)
            | Op::While { .. }
            | Op::Conditional(_)
            | Op::CopyTo(_)
            | Op::Barrier
            | Op::AfterAll
            | Op::Fusion(_) => {}
        }
    }

    fn callees(&mut self, op: &Op, callees: &[String]) {
        let roles: &[&str] = match op {
            Op::SelectAndScatter { .. } => &["select", "scatter"],
            Op::While { .. } => &["condition", "body"],
            Op::Conditional(_) => {
                return self.plain("branch_computations", format_args!("{{{}}}", joined(", ", callees)));
            }
            Op::Fusion(fusion) => return self.fusion(fusion, &callees[0]),
            _ => &["to_apply"],
        };
        roles.iter().zip(callees).for_each(|(role, callee)| self.plain(role, callee));
    }

    /// The shape that an op asks for, unless its result shows it.
    pub fn asked_shape(&mut self, asked: Shape, shown: &Shape) {
        if asked != *shown {
            self.extra("shape", asked);
        }
    }

    pub fn dimension(&mut self, dimension: usize) {
        self.set("dimensions", braced(&[dimension]));
    }

    fn indexing(&mut self, dimensions: &IndexingDimensions, names: [&str; 5]) {
        let IndexingDimensions { window, collapsed, indexed, operand_batch, indices_batch, index_vector, in_order } =
            dimensions;
        let lists = [window, collapsed, indexed, operand_batch, indices_batch];
        for (name, list) in names.into_iter().zip(lists).take(if operand_batch.is_empty() { 3 } else { 5 }) {
            self.set(name, braced(list));
        }
        self.set("index_vector_dim", index_vector);
        if *in_order {
            self.extra("in_order", true);
        }
    }

    /// The sizes, and each other setting that is not the default in every dimension.
    fn window(&mut self, window: &[WindowDimension]) {
        type Setting = fn(&WindowDimension) -> String;
        const SETTINGS: [(&str, Setting); 6] = [
            ("size", |dim| dim.size.to_string()),
            ("stride", |dim| dim.stride.to_string()),
            ("pad", |dim| format!("{}_{}", dim.padding.low, dim.padding.high)),
            ("lhs_dilate", |dim| (dim.padding.interior + 1).to_string()),
            ("rhs_dilate", |dim| dim.dilation.to_string()),
            ("rhs_reversal", |dim| u8::from(dim.reversed).to_string()),
        ];
        if window.is_empty() {
            return;
        }
        // No window has this size.
        let default = WindowDimension::of_size(0);
        let shown = SETTINGS.iter().filter(|(_, setting)| window.iter().any(|dim| setting(dim) != setting(&default)));
        let fields = shown.map(|(name, setting)| format!("{name}={}", joined("x", window.iter().map(setting))));
        self.set("window", format_args!("{{{}}}", joined(" ", fields)));
    }

    fn dot(&mut self, dot: &Dot) {
        for (side, name) in ["lhs", "rhs"].into_iter().enumerate() {
            if !dot.batch[side].is_empty() {
                self.set(&format!("{name}_batch_dims"), braced(&dot.batch[side]));
            }
            self.set(&format!("{name}_contracting_dims"), braced(&dot.contracting[side]));
        }
    }

    fn convolution(&mut self, convolution: &Convolution) {
        let Convolution { window, input, kernel, output, feature_groups, batch_groups, .. } = convolution;
        self.window(window);
        let (input, kernel, output) = (labels(input, "b", "f"), labels(kernel, "o", "i"), labels(output, "b", "f"));
        self.set("dim_labels", format_args!("{input}_{kernel}->{output}"));
        for (name, &groups) in [("feature_group_count", feature_groups), ("batch_group_count", batch_groups)] {
            if groups != 1 {
                self.set(name, groups);
            }
        }
    }

    fn custom_call(&mut self, CustomCall { target, config, has_effects, .. }: &CustomCall) {
        self.set("custom_call_target", quoted(target));
        if *has_effects {
            self.set("custom_call_has_side_effect", true);
        }
        if !config.is_empty() {
            self.set("backend_config", quoted(config));
        }
        if spelling::is_reserved(target) {
            self.extra("host_function", true);
        }
    }

    fn fusion(&mut self, Fusion { kind, stages, rows, .. }: &Fusion, body: &str) {
        let in_xla = match kind {
            FusionKind::Loop => "kLoop",
            FusionKind::InPlace => "kInput",
            FusionKind::Product => "kCustom",
        };
        self.set("kind", in_xla);
        self.set("calls", body);
        let (kind, stages) = (spelling::fusion_kind(*kind), joined(",", stages));
        self.set("backend_config", format_args!(r#"{{"kind":"{kind}","rows":{rows},"stages":[{stages}]}}"#));
    }
}

impl Display for Attributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.plain.iter().try_for_each(|attribute| write!(f, ", {attribute}"))?;
        if self.frontend.is_empty() {
            return Ok(());
        }
        write!(f, ", frontend_attributes={{{}}}", joined(",", &self.frontend))
    }
}

fn range(&SliceRange { start, limit, stride }: &SliceRange) -> String {
    if stride == 1 { format!("[{start}:{limit}]") } else { format!("[{start}:{limit}:{stride}]") }
}

/// The role of each dimension, as in `b01f`. XLA stops at ten spatial dimensions; later ones are put in brackets.
fn labels(layout: &ConvolutionLayout, batch: &str, feature: &str) -> String {
    let label = |dim| match layout.spatial.iter().position(|&spatial| spatial == dim) {
        Some(number @ 0..10) => number.to_string(),
        Some(number) => format!("[{number}]"),
        None => (if dim == layout.batch { batch } else { feature }).to_owned(),
    };
    (0..layout.spatial.len() + 2).map(label).collect()
}
