//! The ops that reach other replicas, or the host's queues.

use std::sync::Arc;

use crate::{Computation, Shape};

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
    /// `[x...]` of the group's first member, or zeros outside every group.
    CollectiveBroadcast { groups: Groups },
    /// `[x...]`: what `all-reduce` gives in the group's first member, and zeros elsewhere.
    CollectiveReduce { groups: Groups, combiner: Arc<Computation> },
    /// `[x]` of this process's source, or zeros. Each group is a source and its target.
    CollectivePermute { groups: Groups },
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
            Self::AllReduce { .. } => "all-reduce",
            Self::ReduceScatter { .. } => "reduce-scatter",
            Self::AllToAll { .. } => "all-to-all",
            Self::CollectiveBroadcast { .. } => "collective-broadcast",
            Self::CollectiveReduce { .. } => "collective-reduce",
            Self::CollectivePermute { .. } => "collective-permute",
            Self::Send(_) => "send",
            Self::Recv(..) => "recv",
            Self::Infeed(_) => "infeed",
            Self::Outfeed => "outfeed",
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
