//! Printing the attributes of collectives and channels.

use super::attributes::Attributes;
use super::syntax::{braced, joined};
use crate::Shape;
use crate::op::{Channel, Communication, GroupMode, Groups};
use crate::text::spelling::{self, CHANNEL_PAIRS};

impl Attributes {
    pub fn communication(&mut self, exchange: &Communication, shape: &Shape) {
        use Communication::*;
        if let Some(groups) = exchange.groups() {
            self.groups(exchange, groups);
        }
        match exchange {
            AllGather { group_size, dimension, .. } | ReduceScatter { group_size, dimension, .. } => {
                self.dimension(*dimension);
                // Otherwise it is the ratio between the first operand and its result.
                if shape.arrays()[0].dims[*dimension] == 0 {
                    self.extra("group_size", group_size);
                }
            }
            AllToAll { dimension, .. } => self.dimension(*dimension),
            CollectiveBroadcast { dynamic_root, .. } | CollectiveReduce { dynamic_root, .. } => {
                if *dynamic_root {
                    self.set("has_dynamic_root", true);
                }
            }
            Contribute { fold, .. } | Collect { fold, .. } => self.set("fold", fold.name()),
            Send(channel) | Recv(channel, _) => self.channel(channel),
            ReplicaId | PartitionId | AllReduce { .. } | CollectivePermute { .. } | Infeed(_) | Outfeed => {}
        }
        match (exchange, shape.parts()) {
            (Collect { shape: asked, .. }, _) => self.asked_shape(asked.clone().into(), shape),
            (Recv(..) | Infeed(_), [_, Shape::Token]) => {}
            (Recv(_, asked) | Infeed(asked), _) => self.asked_shape(asked.clone(), shape),
            _ => {}
        }
    }

    fn groups(&mut self, exchange: &Communication, &Groups { mode, ref members, channel }: &Groups) {
        let opcode = exchange.name();
        let has_channel = channel != 0 || mode != GroupMode::CrossReplica;
        if has_channel {
            self.set("channel_id", channel);
        }
        let is_permutation = matches!(exchange, Communication::CollectivePermute { .. });
        self.set(if is_permutation { "source_target_pairs" } else { "replica_groups" }, lists(members));
        let uses_global_ids = mode == GroupMode::FlattenedIds && spelling::has_global_ids(opcode);
        if uses_global_ids {
            self.set("use_global_device_ids", true);
        }
        if mode != spelling::implied_mode(opcode, has_channel, uses_global_ids) {
            self.extra("group_mode", spelling::group_mode(mode));
        }
    }

    fn channel(&mut self, Channel { id, is_host, pairs }: &Channel) {
        self.set("channel_id", id);
        if *is_host {
            self.set("is_host_transfer", true);
        }
        if !pairs.is_empty() {
            self.frontend(CHANNEL_PAIRS, lists(pairs));
        }
    }
}

fn lists(lists: &[impl AsRef<[usize]>]) -> String {
    format!("{{{}}}", joined(",", lists.iter().map(|list| braced(list.as_ref()))))
}
