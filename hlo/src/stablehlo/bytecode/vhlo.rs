//! What each version of each VHLO op is in today's StableHLO.
//!
//! VHLO has no structs: their fields are attributes of the op. It stores every attribute, without its name, in
//! alphabetical order. A new version of an op only ever adds attributes, whose absence means what it meant before.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::stablehlo::opcode::Opcode;

/// The name of a struct in the generic form, or [`OWN`], and the attributes that are its fields.
type Group = (&'static str, &'static [&'static str]);
/// Stands for the op itself.
pub const OWN: &str = "";

const CHANNEL: Group = ("channel_handle", &["channel_id"]);
const TYPED_CHANNEL: Group = ("channel_handle", &["channel_id", "channel_type"]);
#[rustfmt::skip]
const CONVOLUTION: Group = ("dimension_numbers", &[
    "input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions",
    "kernel_input_feature_dimension", "kernel_output_feature_dimension", "kernel_spatial_dimensions",
    "output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions",
]);
#[rustfmt::skip]
const WINDOW: Group = (OWN, &[
    "batch_group_count", "feature_group_count", "lhs_dilation", "precision_config", "rhs_dilation", "window_reversal",
    "window_strides",
]);
#[rustfmt::skip]
const CUSTOM_CALL: Group = (OWN, &[
    "api_version", "backend_config", "call_target_name", "called_computations", "has_side_effect", "operand_layouts",
    "output_operand_aliases", "result_layouts",
]);
#[rustfmt::skip]
const DOT: Group = ("dot_dimension_numbers", &[
    "lhs_batching_dimensions", "lhs_contracting_dimensions", "rhs_batching_dimensions", "rhs_contracting_dimensions",
]);
#[rustfmt::skip]
const ALGORITHM: Group = ("algorithm", &[
    "accumulation_type", "allow_imprecise_accumulation", "lhs_component_count", "lhs_precision_type",
    "num_primitive_operations", "rhs_component_count", "rhs_precision_type",
]);
const GATHER: Group =
    ("dimension_numbers", &["collapsed_slice_dims", "index_vector_dim", "offset_dims", "start_index_map"]);
const GATHER_BATCH: Group = ("dimension_numbers", &["operand_batching_dims", "start_indices_batching_dims"]);
const SCATTER: Group = (
    "scatter_dimension_numbers",
    &["index_vector_dim", "inserted_window_dims", "scatter_dims_to_operand_dims", "update_window_dims"],
);
const SCATTER_BATCH: Group = ("scatter_dimension_numbers", &["input_batching_dims", "scatter_indices_batching_dims"]);

/// The attributes of one version of an op. The first version of any op that is not listed has none.
#[rustfmt::skip]
fn groups(op: &str, version: u32) -> Option<&'static [Group]> {
    Some(match (op, version) {
        ("all_gather", 1..=2) => &[(OWN, &["all_gather_dim", "replica_groups", "use_global_device_ids"]), CHANNEL],
        ("all_reduce", 1..=2) => &[(OWN, &["replica_groups", "use_global_device_ids"]), CHANNEL],
        ("all_to_all", 1..=2) => {
            &[(OWN, &["concat_dimension", "replica_groups", "split_count", "split_dimension"]), CHANNEL]
        }
        ("batch_norm_grad" | "batch_norm_inference" | "batch_norm_training", 1) => {
            &[(OWN, &["epsilon", "feature_index"])]
        }
        ("broadcast", 1) => &[(OWN, &["broadcast_sizes"])],
        ("broadcast_in_dim", 1) => &[(OWN, &["broadcast_dimensions"])],
        ("call", 1) => &[(OWN, &["callee"])],
        ("cholesky", 1) => &[(OWN, &["lower"])],
        ("collective_broadcast", 1) => &[(OWN, &["replica_groups"]), CHANNEL],
        ("collective_broadcast", 2) => &[(OWN, &["has_dynamic_root", "replica_groups"]), CHANNEL],
        ("collective_permute", 1) => &[(OWN, &["source_target_pairs"]), CHANNEL],
        ("collective_reduce", 1) => &[(OWN, &["has_dynamic_root", "replica_groups", "use_global_device_ids"]), CHANNEL],
        ("compare", 1) => &[(OWN, &["compare_type", "comparison_direction"])],
        ("composite", 1..=2) => &[(OWN, &["composite_attributes", "decomposition", "name", "version"])],
        ("concatenate" | "get_dimension_size" | "set_dimension_size", 1) => &[(OWN, &["dimension"])],
        ("constant", 1) => &[(OWN, &["value"])],
        ("convolution" | "dynamic_conv", 1) => &[(OWN, &["padding"]), WINDOW, CONVOLUTION],
        ("cross-replica-sum", 1) => &[(OWN, &["replica_groups"])],
        ("custom_call", 1) => &[CUSTOM_CALL],
        ("custom_call", 2) => &[(OWN, &["result_tilings"]), CUSTOM_CALL],
        ("dot", 1) => &[(OWN, &["precision_config"])],
        ("dot_general", 1) => &[(OWN, &["precision_config"]), DOT],
        ("dot_general", 2) => &[(OWN, &["precision_config"]), DOT, ALGORITHM],
        ("dot_general", 3) => {
            &[(OWN, &["block_scaling_config", "precision_config", "sparsity_config"]), DOT, ALGORITHM]
        }
        ("dynamic_broadcast_in_dim", 1) => {
            &[(OWN, &["broadcast_dimensions", "known_expanding_dimensions", "known_nonexpanding_dimensions"])]
        }
        ("dynamic_conv", 2) => &[WINDOW, CONVOLUTION],
        ("dynamic_gather", 1) => &[(OWN, &["indices_are_sorted"]), GATHER],
        ("dynamic_gather", 2) => &[(OWN, &["indices_are_sorted"]), GATHER, GATHER_BATCH],
        ("dynamic_iota" | "iota", 1) => &[(OWN, &["iota_dimension"])],
        ("dynamic_slice", 1) => &[(OWN, &["slice_sizes"])],
        ("einsum" | "unary_einsum", 1) => &[(OWN, &["einsum_config"])],
        ("fft", 1) => &[(OWN, &["fft_length", "fft_type"])],
        ("func", 1) => &[(OWN, &["arg_attrs", "function_type", "res_attrs", "sym_name", "sym_visibility"])],
        ("gather", 1) => &[(OWN, &["indices_are_sorted", "slice_sizes"]), GATHER],
        ("gather", 2) => &[(OWN, &["indices_are_sorted", "slice_sizes"]), GATHER, GATHER_BATCH],
        ("get_tuple_element", 1) => &[(OWN, &["index"])],
        ("infeed", 1) => &[(OWN, &["infeed_config", "layout"])],
        ("map" | "reduce" | "reverse", 1) => &[(OWN, &["dimensions"])],
        ("outfeed", 1) => &[(OWN, &["outfeed_config"])],
        ("pad", 1) => &[(OWN, &["edge_padding_high", "edge_padding_low", "interior_padding"])],
        ("recv" | "send", 1) => &[(OWN, &["is_host_transfer"]), TYPED_CHANNEL],
        ("recv" | "send", 2) => &[(OWN, &["is_host_transfer", "source_target_pairs"]), TYPED_CHANNEL],
        ("reduce_precision", 1) => &[(OWN, &["exponent_bits", "mantissa_bits"])],
        ("reduce_scatter", 1) => &[(OWN, &["replica_groups", "scatter_dimension", "use_global_device_ids"]), CHANNEL],
        ("reduce_window", 1) => {
            &[(OWN, &["base_dilations", "padding", "window_dilations", "window_dimensions", "window_strides"])]
        }
        ("rng", 1) => &[(OWN, &["rng_distribution"])],
        ("rng_bit_generator", 1) => &[(OWN, &["rng_algorithm"])],
        ("scatter", 1) => &[(OWN, &["indices_are_sorted", "unique_indices"]), SCATTER],
        ("scatter", 2) => &[(OWN, &["indices_are_sorted", "unique_indices"]), SCATTER, SCATTER_BATCH],
        ("select_and_scatter", 1) => &[(OWN, &["padding", "window_dimensions", "window_strides"])],
        ("slice", 1) => &[(OWN, &["limit_indices", "start_indices", "strides"])],
        ("sort", 1) => &[(OWN, &["dimension", "is_stable"])],
        ("torch_index_select", 1) => &[(OWN, &["batch_dims", "dim"])],
        ("transpose", 1) => &[(OWN, &["permutation"])],
        ("triangular_solve", 1) => &[(OWN, &["left_side", "lower", "transpose_a", "unit_diagonal"])],
        ("exp2" | "log2", 1)
        | ("cbrt" | "cosine" | "exponential" | "exponential_minus_one" | "log" | "log_plus_one", 2)
        | ("logistic" | "rsqrt" | "sine" | "sqrt" | "tan" | "tanh", 2) => &[(OWN, &["result_accuracy"])],
        (_, 1) => &[],
        _ => return None,
    })
}

/// One stored attribute of an op.
pub struct Property {
    /// The struct that it is a field of, or [`OWN`].
    pub within: &'static str,
    pub name: &'static str,
}

/// How an op stores the attributes that define it.
pub enum Properties {
    /// An index for each.
    Listed(SmallVec<[Property; 4]>),
    /// An optional name, and then what means nothing to us.
    Module,
    /// They mean nothing to us.
    Ignored,
}

/// What one op name of a file means.
pub struct OpKind {
    pub name: Cow<'static, str>,
    pub opcode: Opcode,
    pub properties: Properties,
}

impl OpKind {
    pub fn new(dialect: &str, op: &str) -> Self {
        let known = |name: &[&str], properties| {
            let (opcode, name) = Opcode::lookup(&name.concat());
            (opcode != Opcode::Unknown).then_some(Self { name: name.into(), opcode, properties })
        };
        let kind = match (dialect, op) {
            ("vhlo", _) => op.rsplit_once("_v").and_then(|(op, version)| {
                let properties = in_stored_order(groups(op, version.parse().ok()?)?);
                known(&[if matches!(op, "func" | "call") { "func." } else { "stablehlo." }, op], properties)
            }),
            ("builtin", "module") => known(&["builtin.module"], Properties::Module),
            ("sdy", _) => known(&["sdy.", op], Properties::Ignored),
            _ => known(&[dialect, ".", op], in_stored_order(&[])),
        };
        let name = || format!("{dialect}.{op}").into();
        kind.unwrap_or_else(|| Self { name: name(), opcode: Opcode::Unknown, properties: Properties::Ignored })
    }
}

fn in_stored_order(groups: &[Group]) -> Properties {
    let all = groups.iter().flat_map(|&(within, names)| names.iter().map(move |&name| Property { within, name }));
    let mut properties: SmallVec<[Property; 4]> = all.collect();
    properties.sort_unstable_by_key(|property| property.name);
    for property in &mut properties {
        property.name = match property.name {
            "channel_id" => "handle",
            "channel_type" => "type",
            name => name,
        };
    }
    Properties::Listed(properties)
}
