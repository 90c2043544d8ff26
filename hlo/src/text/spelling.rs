//! The names that the printer and the reader must agree on. Printed text is a stored format, so none may change.
//! The StableHLO importer takes from here the names that it shares with XLA.

use crate::MemorySpace;
use crate::op::{FusionKind, GroupMode};

/// Starts the custom calls and the frontend attributes that say what XLA's syntax cannot.
pub const PREFIX: &str = "xlift.";

/// The opcodes that may be printed as a custom call.
pub const STAND_INS: [&str; 14] = [
    "collect",
    "collective-broadcast",
    "collective-reduce",
    "contribute",
    "erf-inv",
    "erfc",
    "exp2",
    "fma",
    "infeed",
    "log2",
    "outfeed",
    "pad",
    "recv",
    "send",
];

/// The target of the custom call that stands in for an opcode.
pub fn stand_in_target(opcode: &str) -> String {
    format!("{PREFIX}{}", opcode.replace('-', "_"))
}

/// The target of XLA's own custom call for a copy to a memory space.
pub fn copy_target(space: MemorySpace) -> &'static str {
    match space {
        MemorySpace::Device => "MoveToDevice",
        MemorySpace::Host => "MoveToHost",
    }
}

/// The memory space that a custom call of this target copies to.
pub fn copied_to(target: &str) -> Option<MemorySpace> {
    [MemorySpace::Device, MemorySpace::Host].into_iter().find(|&space| copy_target(space) == target)
}

/// The frontend attribute in which an `annotate_device_placement` names a memory kind.
pub const PLACEMENT: &str = "_xla_buffer_placement";

/// The frontend attribute in which XLA keeps the sources and targets of a `send` or a `recv`.
pub const CHANNEL_PAIRS: &str = "_xla_send_recv_source_target_pairs";

/// The lists of an [`IndexingDimensions`](crate::op::IndexingDimensions), in order.
pub const GATHER_LISTS: [&str; 5] =
    ["offset_dims", "collapsed_slice_dims", "start_index_map", "operand_batching_dims", "start_indices_batching_dims"];

pub const SCATTER_LISTS: [&str; 5] = [
    "update_window_dims",
    "inserted_window_dims",
    "scatter_dims_to_operand_dims",
    "input_batching_dims",
    "scatter_indices_batching_dims",
];

pub const FUSION_KINDS: [FusionKind; 3] = [FusionKind::Loop, FusionKind::InPlace, FusionKind::Product];

pub fn fusion_kind(kind: FusionKind) -> &'static str {
    match kind {
        FusionKind::Loop => "loop",
        FusionKind::InPlace => "in-place",
        FusionKind::Product => "product",
    }
}

pub const GROUP_MODES: [GroupMode; 4] =
    [GroupMode::CrossReplica, GroupMode::CrossPartition, GroupMode::CrossReplicaAndPartition, GroupMode::FlattenedIds];

pub fn group_mode(mode: GroupMode) -> &'static str {
    match mode {
        GroupMode::CrossReplica => "cross_replica",
        GroupMode::CrossPartition => "cross_partition",
        GroupMode::CrossReplicaAndPartition => "cross_replica_and_partition",
        GroupMode::FlattenedIds => "flattened_id",
    }
}

/// Whether a collective has the attribute `use_global_device_ids`.
pub fn has_global_ids(opcode: &str) -> bool {
    !matches!(opcode, "all-to-all" | "collective-broadcast" | "collective-permute")
}

/// The mode that XLA takes a collective's attributes to mean.
pub fn implied_mode(opcode: &str, has_channel: bool, uses_global_ids: bool) -> GroupMode {
    match (has_channel, has_global_ids(opcode), uses_global_ids) {
        (false, ..) => GroupMode::CrossReplica,
        (true, false, _) => GroupMode::CrossPartition,
        (true, true, false) => GroupMode::CrossReplicaAndPartition,
        (true, true, true) => GroupMode::FlattenedIds,
    }
}

/// Custom calls that only say where a value lives, or how it is laid out.
pub const ANNOTATIONS: [&str; 10] = [
    "Sharding",
    "SPMDFullToShardShape",
    "SPMDShardToFullShape",
    "xla.sdy.FuncResultSharding",
    "xla.sdy.GlobalToLocalShape",
    "xla.sdy.LocalToGlobalShape",
    "LayoutConstraint",
    "annotate_device_placement",
    "MoveToHost",
    "MoveToDevice",
];

/// Whether the reader may take a custom call of this target for something other than a host function.
pub fn is_reserved(target: &str) -> bool {
    target == "TopK"
        || target.starts_with(PREFIX)
        || ANNOTATIONS.contains(&target)
        || crate::composed::is_library_call(target)
}
