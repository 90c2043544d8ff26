//! The ops that reach other replicas, or the host's queues.

use std::sync::Arc;

use crate::{ArrayShape, Computation, Shape};

/// What the numbers in a collective's groups stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GroupMode {
    /// Replicas, once for each partition.
    CrossReplica,
    /// Partitions, once for each replica.
    CrossPartition,
    /// Replicas, each with all its partitions.
    CrossReplicaAndPartition,
    /// `replica * partitions + partition`
    FlattenedIds,
}

/// The sets of processes that take part in a collective together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Groups {
    /// What the members are.
    pub mode: GroupMode,
    /// The members of each group, in order. With no group, all are in one.
    pub members: Vec<Vec<usize>>,
    /// The channel, or 0.
    pub channel: i64,
}

impl Groups {
    /// The most processes that may run together.
    pub const MAX_PROCESSES: usize = 1 << 16;
}

named_ops! {
    /// The collectives that compute.
    Fold {
        AllReduce "all-reduce",
        ReduceScatter "reduce-scatter",
        CollectiveReduce "collective-reduce",
    }
}

/// The way that a `send` or a `recv` takes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    /// The number that pairs the two.
    pub id: i64,
    /// Whether the other end is the host.
    pub is_host: bool,
    /// The sources and targets, if they are named.
    pub pairs: Vec<[usize; 2]>,
}

/// An exchange. Operands are listed in brackets. A collective returns an array for one operand, and a tuple for more.
///
/// With `dynamic_root`, one more operand holds an `s32` for each array: the place of its root in the group, otherwise 0.
///
/// Passes drop tokens. With none, `send` and `outfeed` take `[x...]` and return an empty tuple, and `recv` and `infeed`
/// take nothing and return a flat tuple of the arrays in their shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Communication {
    /// `[]`: this process's replica, as a `u32`.
    ReplicaId,
    /// `[]`: this process's partition, as a `u32`.
    PartitionId,
    /// `[x...]`, joined along `dimension` with those of the `group_size` members.
    AllGather { groups: Groups, group_size: usize, dimension: usize },
    /// `[x...]`, each folded with those of the members, in their order.
    AllReduce { groups: Groups, combiner: Arc<Computation> },
    /// `[x]`: this member's piece, along `dimension`, of what `all-reduce` gives.
    ReduceScatter { groups: Groups, group_size: usize, dimension: usize, combiner: Arc<Computation> },
    /// `[x...]`, split along `dimension` with a piece for each member, who joins its pieces along the same dimension.
    AllToAll { groups: Groups, dimension: usize },
    /// `[x...]` of the group's root, or zeros outside every group.
    CollectiveBroadcast { groups: Groups, dynamic_root: bool },
    /// `[x...]`: what `all-reduce` gives in the group's root, and zeros elsewhere.
    CollectiveReduce { groups: Groups, dynamic_root: bool, combiner: Arc<Computation> },
    /// `[x]` of this process's source, or zeros. Each group is a source and its target.
    CollectivePermute { groups: Groups },
    /// Sends this process's terms of a fold, and returns how many it has to `collect`, as an `s32`. It takes `[x]` for
    /// `all-reduce`, `[piece...]` with one for each member for `reduce-scatter`, and `[x, s32 root]` otherwise.
    Contribute { groups: Groups, fold: Fold },
    /// `[s32 place]`: the term, of this shape, that the member at that place in the group contributed.
    Collect { groups: Groups, fold: Fold, shape: ArrayShape },
    /// `[data, token]`: a token.
    Send(Channel),
    /// `[token]`: a tuple of data of this shape and a token.
    Recv(Channel, Shape),
    /// `[token]`: a tuple of the infeed's next item, of this shape, and a token.
    Infeed(Shape),
    /// `[data, token]`: a token.
    Outfeed,
}

impl Communication {
    /// The opcode in HLO text.
    pub fn name(&self) -> &'static str {
        match self {
            Self::ReplicaId => "replica-id",
            Self::PartitionId => "partition-id",
            Self::AllGather { .. } => "all-gather",
            Self::AllReduce { .. } => Fold::AllReduce.name(),
            Self::ReduceScatter { .. } => Fold::ReduceScatter.name(),
            Self::AllToAll { .. } => "all-to-all",
            Self::CollectiveBroadcast { .. } => "collective-broadcast",
            Self::CollectiveReduce { .. } => Fold::CollectiveReduce.name(),
            Self::CollectivePermute { .. } => "collective-permute",
            Self::Contribute { .. } => "contribute",
            Self::Collect { .. } => "collect",
            Self::Send(_) => "send",
            Self::Recv(..) => "recv",
            Self::Infeed(_) => "infeed",
            Self::Outfeed => "outfeed",
        }
    }

    /// The groups of a collective.
    pub fn groups(&self) -> Option<&Groups> {
        match self {
            Self::AllGather { groups, .. }
            | Self::AllReduce { groups, .. }
            | Self::ReduceScatter { groups, .. }
            | Self::AllToAll { groups, .. }
            | Self::CollectiveBroadcast { groups, .. }
            | Self::CollectiveReduce { groups, .. }
            | Self::CollectivePermute { groups }
            | Self::Contribute { groups, .. }
            | Self::Collect { groups, .. } => Some(groups),
            Self::ReplicaId | Self::PartitionId | Self::Send(_) | Self::Recv(..) | Self::Infeed(_) | Self::Outfeed => {
                None
            }
        }
    }

    /// The computation that it folds with.
    pub fn combiner(&self) -> Option<&Arc<Computation>> {
        match self {
            Self::AllReduce { combiner, .. }
            | Self::ReduceScatter { combiner, .. }
            | Self::CollectiveReduce { combiner, .. } => Some(combiner),
            _ => None,
        }
    }
}
