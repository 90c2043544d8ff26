//! Collectives, channels and feeds.

use std::sync::Arc;

use super::frame::{Frame, Ids};
use super::site::Site;
use crate::op::{Channel, Communication, Fold, Groups, SliceRange};
use crate::text::parse::Scanner;
use crate::text::spelling::{self, CHANNEL_PAIRS, GROUP_MODES};
use crate::{ArrayShape, Dims, ElementType, Id, Op, Result};

impl Frame<'_, '_> {
    /// The last family of opcodes, so any other is unknown.
    pub fn communication(&mut self, site: &Site, opcode: &str, operands: &[Id]) -> Result<Id> {
        use Communication::*;
        let attributes = site.attributes;
        let (groups, combiner) = (|| groups(site, opcode), || site.callee("to_apply"));
        let dynamic_root = || attributes.flag("has_dynamic_root");
        let fold = || attributes.required("fold", |value| value.choice(Fold::ALL, Fold::name));
        // With a token, the result is a tuple of the data and the next token.
        let received =
            || site.asked_shape(site.shape.parts().first().filter(|_| !operands.is_empty()).unwrap_or(site.shape));
        let exchange = match opcode {
            "replica-id" => ReplicaId,
            "partition-id" => PartitionId,
            "all-gather" => {
                let (groups, dimension) = (groups()?, attributes.dimension()?);
                let sides = [site.array_at(0)?, &self.array(site, operands, 0)?];
                AllGather { group_size: group_size(site, &groups, sides, dimension)?, groups, dimension }
            }
            "all-reduce" => AllReduce { groups: groups()?, combiner: combiner()? },
            "reduce-scatter" => {
                let (groups, dimension) = (groups()?, attributes.dimension()?);
                let sides = [&self.array(site, operands, 0)?, site.array_at(0)?];
                let group_size = group_size(site, &groups, sides, dimension)?;
                let exchange = ReduceScatter { groups, group_size, dimension, combiner: combiner()? };
                return self.exchange_each(site, exchange, operands);
            }
            "all-to-all" if attributes.raw("dimensions").is_none() => {
                return self.swap_operands(site, groups()?, operands);
            }
            "all-to-all" => AllToAll { groups: groups()?, dimension: attributes.dimension()? },
            "collective-broadcast" => CollectiveBroadcast { groups: groups()?, dynamic_root: dynamic_root()? },
            "collective-reduce" => {
                CollectiveReduce { groups: groups()?, dynamic_root: dynamic_root()?, combiner: combiner()? }
            }
            "collective-permute" => return self.exchange_each(site, CollectivePermute { groups: groups()? }, operands),
            "contribute" => Contribute { groups: groups()?, fold: fold()? },
            "collect" => Collect { groups: groups()?, fold: fold()?, shape: site.asked_array(site.array()?)? },
            "send" => Send(channel(site)?),
            "recv" => Recv(channel(site)?, received()?),
            "infeed" => Infeed(received()?),
            "outfeed" => Outfeed,
            _ => return Err(site.unsupported(format!("opcode `{}`", site.node.opcode))),
        };
        self.add(Op::Communicate(Arc::new(exchange)), operands)
    }

    /// An exchange of one array, which XLA may apply to several.
    fn exchange_each(&mut self, site: &Site, exchange: Communication, operands: &[Id]) -> Result<Id> {
        let members = exchange.groups().map_or(0, |groups| groups.members.iter().map(Vec::len).sum());
        site.expand(members.saturating_mul(operands.len().saturating_sub(1)), "members of groups")?;
        let op = Op::Communicate(Arc::new(exchange));
        let results = operands.iter().map(|&x| self.add(op.clone(), &[x])).collect::<Result<Ids>>()?;
        self.results(site, &results)
    }

    /// The `all-to-all` that has an operand for each member, and a result from each.
    fn swap_operands(&mut self, site: &Site, groups: Groups, operands: &[Id]) -> Result<Id> {
        let piece = self.array(site, operands, 0)?;
        if groups.members.iter().any(|group| group.len() != operands.len()) {
            return Err(site.invalid("it needs an operand for each member of a group"));
        }
        let (count, length) = (operands.len(), piece.elements());
        let flat = Op::Reshape(Dims::from_slice(&[1, length]));
        let rows = operands.iter().map(|&x| self.add(flat.clone(), &[x])).collect::<Result<Ids>>()?;
        let sent = self.add(Op::Concatenate(0), &rows)?;
        let received =
            self.add(Op::Communicate(Arc::new(Communication::AllToAll { groups, dimension: 0 })), &[sent])?;
        let results = (0..count).map(|member| {
            let row =
                self.add(Op::Slice(vec![SliceRange::from(member..member + 1), (0..length).into()]), &[received])?;
            self.add(Op::Reshape(piece.dims.clone()), &[row])
        });
        let results = results.collect::<Result<Ids>>()?;
        self.results(site, &results)
    }
}

/// How many times `part` fits in `whole`, along a dimension.
fn group_size(site: &Site, groups: &Groups, [whole, part]: [&ArrayShape; 2], dimension: usize) -> Result<usize> {
    let given = site.attributes.optional("group_size", Scanner::integer)?;
    let ratio = || whole.dims.get(dimension)?.checked_div(*part.dims.get(dimension)?);
    Ok(given.or_else(ratio).or(groups.members.first().map(Vec::len)).unwrap_or(1))
}

fn groups(site: &Site, opcode: &str) -> Result<Groups> {
    let attributes = site.attributes;
    let channel = attributes.optional("channel_id", Scanner::integer)?;
    let uses_global_ids = spelling::has_global_ids(opcode) && attributes.flag("use_global_device_ids")?;
    if uses_global_ids && channel.is_none() {
        return Err(site.invalid("`use_global_device_ids` needs a `channel_id`"));
    }
    // XLA printed this for a while, and has never read it.
    attributes.ignore(&["mode"]);
    let mode = attributes.optional("group_mode", |value| value.choice(&GROUP_MODES, spelling::group_mode))?;
    let mode = mode.unwrap_or(spelling::implied_mode(opcode, channel.is_some(), uses_global_ids));
    let mut members = if opcode == "collective-permute" {
        attributes.required("source_target_pairs", lists)?
    } else {
        let read = |value: &mut Scanner| if value.at("[") { counted_groups(site, value) } else { lists(value) };
        attributes.optional("replica_groups", read)?.unwrap_or_default()
    };
    if matches!(&members[..], [only] if only.is_empty()) {
        members.clear();
    }
    Ok(Groups { mode, members, channel: channel.unwrap_or(0) })
}

fn lists(scanner: &mut Scanner) -> Result<Vec<Vec<usize>>> {
    scanner.list(["{", "}"], Scanner::numbers)
}

/// `[groups,size]<=[sizes]T(permutation)`: the numbers from 0 as an array of `sizes`, transposed, and cut into groups.
fn counted_groups(site: &Site, scanner: &mut Scanner) -> Result<Vec<Vec<usize>>> {
    let start = *scanner;
    let array = |scanner: &mut Scanner| {
        scanner.list(["[", "]"], Scanner::integer).map(|dims: Dims| ArrayShape::new(ElementType::S32, &dims))
    };
    let groups = array(scanner)?;
    scanner.expect("<=")?;
    let grid = array(scanner)?;
    let order: Dims =
        if scanner.eat("T") { scanner.list(["(", ")"], Scanner::integer)? } else { (0..grid.rank()).collect() };
    let is_valid = groups.is_within_limits()
        && grid.is_within_limits()
        && (groups.rank(), groups.elements(), order.len()) == (2, grid.elements(), grid.rank())
        && grid.elements() > 0
        && grid.dimensions_except(&[&order]).is_empty();
    if !is_valid {
        return Err(start.error("these sizes do not make groups"));
    }
    site.expand(grid.elements(), "members of groups")?;
    let (strides, mut members) = (grid.strides(), vec![0]);
    for dim in order.into_iter().filter(|&dim| grid.dims[dim] > 1) {
        let along = |first: usize| (first..).step_by(strides[dim]).take(grid.dims[dim]);
        members = members.into_iter().flat_map(along).collect();
    }
    Ok(members.chunks(groups.dims[1]).map(Vec::from).collect())
}

fn channel(site: &Site) -> Result<Channel> {
    let attributes = site.attributes;
    let pairs = attributes.optional(CHANNEL_PAIRS, lists)?.unwrap_or_default().into_iter().map(TryInto::try_into);
    let pairs = pairs.collect::<Result<_, _>>().map_err(|_| site.invalid("each pair must be a source and a target"))?;
    let id = attributes.optional("channel_id", Scanner::integer)?.unwrap_or(0);
    Ok(Channel { id, is_host: attributes.flag("is_host_transfer")?, pairs })
}
