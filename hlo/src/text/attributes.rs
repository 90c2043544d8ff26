//! Printing what follows an instruction's operands.

use std::fmt::{self, Write};

use super::ERF_INV_TARGET;
use super::syntax::{braced, joined, quoted};
use crate::Location;
use crate::op::*;

/// Writes the op's attributes, each after a comma. `callees` are the names of [`Op::callees`].
pub(super) fn write_attributes(out: &mut String, op: &Op, callees: &[String]) -> fmt::Result {
    match op {
        Op::Fma
        | Op::Complex
        | Op::ReducePrecision { .. }
        | Op::Fft { .. }
        | Op::Cholesky { .. }
        | Op::TriangularSolve(_)
        | Op::RandomBits { .. }
        | Op::Communicate(_) => unimplemented!("PENDING hlotext"),
        Op::Iota { dimension, .. } => write!(out, ", iota_dimension={dimension}"),
        Op::Unary(UnaryOp::ErfInv) => write!(out, ", custom_call_target={}", quoted(ERF_INV_TARGET)),
        Op::Compare(Comparison { direction, total_order }) => {
            write!(out, ", direction={}{}", direction.name(), if *total_order { ", type=TOTALORDER" } else { "" })
        }
        Op::Broadcast { dimensions, .. } | Op::Transpose(dimensions) | Op::Reverse(dimensions) => {
            write!(out, ", dimensions={}", braced(dimensions))
        }
        Op::Slice(ranges) => write!(out, ", slice={{{}}}", joined(", ", ranges.iter().map(slice_range))),
        Op::Concatenate(dimension) => write!(out, ", dimensions={{{dimension}}}"),
        Op::Pad(padding) if !padding.is_empty() => {
            let each = padding.iter().map(|Padding { low, high, interior }| format!("{low}_{high}_{interior}"));
            write!(out, ", padding={}", joined("x", each))
        }
        Op::DynamicSlice(sizes) => write!(out, ", dynamic_slice_sizes={}", braced(sizes)),
        Op::Gather { dimensions, slice_sizes } => {
            write_indexing(out, dimensions, GATHER_NAMES)?;
            write!(out, ", slice_sizes={}", braced(slice_sizes))
        }
        Op::Scatter { dimensions, .. } => {
            write_indexing(out, dimensions, SCATTER_NAMES)?;
            write!(out, ", to_apply={}", callees[0])
        }
        Op::Reduce { dimensions, .. } => write!(out, ", dimensions={}, to_apply={}", braced(dimensions), callees[0]),
        Op::ReduceWindow { window, .. } => {
            write_window(out, window)?;
            write!(out, ", to_apply={}", callees[0])
        }
        Op::SelectAndScatter { window, .. } => {
            write_window(out, window)?;
            write!(out, ", select={}, scatter={}", callees[0], callees[1])
        }
        Op::Dot(dot) => write_dot(out, dot),
        Op::Convolution(convolution) => write_convolution(out, convolution),
        Op::Sort { dimension, .. } => {
            write!(out, ", dimensions={{{dimension}}}, is_stable=true, to_apply={}", callees[0])
        }
        Op::TopK(k) => write!(out, ", k={k}, largest=true"),
        Op::GetTupleElement(index) => write!(out, ", index={index}"),
        Op::Call(_) => write!(out, ", to_apply={}", callees[0]),
        Op::While { .. } => write!(out, ", condition={}, body={}", callees[0], callees[1]),
        Op::Conditional(_) => write!(out, ", branch_computations={{{}}}", joined(", ", callees)),
        Op::CustomCall(call) => write_custom_call(out, call),
        Op::Fusion(fusion) => write_fusion(out, fusion, &callees[0]),

        Op::Parameter { .. }
        | Op::Constant(_)
        | Op::Unary(_)
        | Op::Binary(_)
        | Op::Select
        | Op::Clamp
        | Op::Convert(_)
        | Op::Bitcast(_)
        | Op::Reshape(_)
        | Op::Pad(_)
        | Op::DynamicUpdateSlice
        | Op::Tuple
        | Op::AfterAll => Ok(()),
    }
}

/// Writes what is known of the op's name and its innermost frame.
pub(super) fn write_metadata(out: &mut String, location: &Location) -> fmt::Result {
    let name = location.name.as_deref().map(|name| format!("op_name={}", quoted(name)));
    let source = location.position().map(|at| format!("source_file={} source_line={}", quoted(&*at.file), at.line));
    if name.is_none() && source.is_none() {
        return Ok(());
    }
    write!(out, ", metadata={{{}}}", joined(" ", name.iter().chain(&source)))
}

fn slice_range(&SliceRange { start, limit, stride }: &SliceRange) -> String {
    if stride == 1 { format!("[{start}:{limit}]") } else { format!("[{start}:{limit}:{stride}]") }
}

const GATHER_NAMES: [&str; 5] =
    ["offset_dims", "collapsed_slice_dims", "start_index_map", "operand_batching_dims", "start_indices_batching_dims"];

const SCATTER_NAMES: [&str; 5] = [
    "update_window_dims",
    "inserted_window_dims",
    "scatter_dims_to_operand_dims",
    "input_batching_dims",
    "scatter_indices_batching_dims",
];

fn write_indexing(out: &mut String, dimensions: &IndexingDimensions, names: [&str; 5]) -> fmt::Result {
    let IndexingDimensions { window, collapsed, indexed, operand_batch, indices_batch, index_vector } = dimensions;
    let lists = [window, collapsed, indexed, operand_batch, indices_batch];
    for (name, list) in names.into_iter().zip(lists).take(if operand_batch.is_empty() { 3 } else { 5 }) {
        write!(out, ", {name}={}", braced(list))?;
    }
    write!(out, ", index_vector_dim={index_vector}")
}

/// Writes the sizes, and each other setting that is not the default in every dimension.
fn write_window(out: &mut String, window: &[WindowDimension]) -> fmt::Result {
    type Setting = fn(&WindowDimension) -> String;
    const SETTINGS: [(&str, Setting); 5] = [
        ("stride", |dim| dim.stride.to_string()),
        ("pad", |dim| format!("{}_{}", dim.padding.low, dim.padding.high)),
        ("lhs_dilate", |dim| (dim.padding.interior + 1).to_string()),
        ("rhs_dilate", |dim| dim.dilation.to_string()),
        ("rhs_reversal", |dim| u8::from(dim.reversed).to_string()),
    ];
    if window.is_empty() {
        return Ok(());
    }
    write!(out, ", window={{size={}", joined("x", window.iter().map(|dim| dim.size)))?;
    for (name, setting) in SETTINGS {
        let default = setting(&WindowDimension::of_size(1));
        if window.iter().any(|dim| setting(dim) != default) {
            write!(out, " {name}={}", joined("x", window.iter().map(setting)))?;
        }
    }
    out.write_char('}')
}

fn write_dot(out: &mut String, dot: &Dot) -> fmt::Result {
    for (side, name) in ["lhs", "rhs"].into_iter().enumerate() {
        if !dot.batch[side].is_empty() {
            write!(out, ", {name}_batch_dims={}", braced(&dot.batch[side]))?;
        }
        write!(out, ", {name}_contracting_dims={}", braced(&dot.contracting[side]))?;
    }
    Ok(())
}

fn write_convolution(out: &mut String, convolution: &Convolution) -> fmt::Result {
    let Convolution { window, input, kernel, output, feature_groups, batch_groups, .. } = convolution;
    write_window(out, window)?;
    write!(out, ", dim_labels={}_{}->{}", labels(input, "b", "f"), labels(kernel, "o", "i"), labels(output, "b", "f"))?;
    for (name, &groups) in [("feature_group_count", feature_groups), ("batch_group_count", batch_groups)] {
        if groups != 1 {
            write!(out, ", {name}={groups}")?;
        }
    }
    Ok(())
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

fn write_custom_call(out: &mut String, CustomCall { target, config, has_effects, .. }: &CustomCall) -> fmt::Result {
    write!(out, ", custom_call_target={}", quoted(target))?;
    if *has_effects {
        out.write_str(", custom_call_has_side_effect=true")?;
    }
    // `erf-inv` has no settings, so even empty ones tell a host function of that name apart from it.
    if !config.is_empty() || target == ERF_INV_TARGET {
        write!(out, ", backend_config={}", quoted(config))?;
    }
    Ok(())
}

fn write_fusion(out: &mut String, Fusion { kind, stages, rows, .. }: &Fusion, body: &str) -> fmt::Result {
    let (in_xla, kind) = match kind {
        FusionKind::Loop => ("kLoop", "loop"),
        FusionKind::InPlace => ("kInput", "in-place"),
        FusionKind::Product => ("kCustom", "product"),
    };
    write!(out, ", kind={in_xla}, calls={body}")?;
    write!(out, r#", backend_config={{"kind":"{kind}","rows":{rows},"stages":[{}]}}"#, joined(",", stages))
}
