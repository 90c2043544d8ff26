//! Collectives, channels and feeds.

use std::sync::Arc;

use smallvec::smallvec;

use super::emitter::{Emitter, Ids};
use super::site::Site;
use crate::op::{BinaryOp, Channel, Communication, GroupMode, Groups};
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::Attribute;
use crate::{Computation, Dims, Id, Op, Result, Shape};

fn channel_id(site: Site) -> Result<i64> {
    let handle = |site: Site, name: &str| site.fields(name, &["handle", "type"])?.integer("handle");
    Ok(site.optional("channel_handle", handle)?.unwrap_or(0))
}

/// The rows of a table of processes, without the -1 that pads the shorter ones. An absent table has none.
fn table(site: Site, name: &str) -> Result<Vec<Vec<usize>>> {
    let most = 2 * Groups::MAX_PROCESSES;
    let malformed = || site.malformed(name, &format!("a table of at most {most} numbers of processes"));
    let (dims, numbers): (_, Vec<_>) = match site.optional(name, Site::required)? {
        None => return Ok(Vec::new()),
        Some(Attribute::Dense(dense)) => {
            (&dense.dims, dense.integers().ok_or_else(malformed)?.take(most + 1).collect())
        }
        Some(_) => return Err(malformed()),
    };
    match dims[..] {
        _ if numbers.is_empty() => Ok(Vec::new()),
        [_, width] if numbers.len() <= most => {
            let row =
                |row: &[i128]| row.iter().filter(|&&member| member != -1).map(|&member| member.try_into()).collect();
            let rows = numbers.chunks(width).filter(|row| row.iter().any(|&member| member != -1)).map(row);
            rows.collect::<Result<_, _>>().map_err(|_| malformed())
        }
        _ => Err(malformed()),
    }
}

fn channel(site: Site) -> Result<Channel> {
    let (id, is_host) = (channel_id(site)?, site.flag("is_host_transfer")?);
    let pairs = table(site, "source_target_pairs")?.into_iter().map(TryInto::try_into).collect::<Result<_, _>>();
    let pairs = pairs.map_err(|_| site.malformed("source_target_pairs", "a table of pairs"))?;
    Ok(Channel { id, is_host, pairs: if is_host { Vec::new() } else { pairs } })
}

/// The groups of a collective, in a program of this many replicas.
fn groups(site: Site, replicas: usize) -> Result<Groups> {
    let channel = channel_id(site)?.max(0);
    let spans_both = matches!(site.opcode, Opcode::AllGather | Opcode::AllReduce | Opcode::ReduceScatter);
    let mode = match (channel > 0, site.flag("use_global_device_ids")?) {
        (false, false) => GroupMode::CrossReplica,
        (false, true) => return Err(site.invalid("`use_global_device_ids` needs a channel")),
        (true, true) => GroupMode::FlattenedIds,
        (true, false) if spans_both => GroupMode::CrossReplicaAndPartition,
        (true, false) => GroupMode::CrossPartition,
    };
    let name = if site.opcode == Opcode::CollectivePermute { "source_target_pairs" } else { "replica_groups" };
    let members = match site.required(name)? {
        // Whichever axes are named, a mesh of one device has one group.
        Attribute::Dictionary(_) if replicas == 1 => vec![vec![0]],
        Attribute::Dictionary(_) => return Err(site.unsupported("groups by mesh axes among several replicas".into())),
        _ => table(site, name)?,
    };
    Ok(Groups { mode, members, channel })
}

impl Emitter<'_> {
    /// An exchange that folds nothing, in a program of this many replicas.
    #[inline(never)]
    pub fn exchange(&mut self, replicas: usize) -> Result<Ids> {
        let site = self.site;
        let groups = || groups(site, replicas);
        let exchange = match site.opcode {
            Opcode::ReplicaId => Communication::ReplicaId,
            Opcode::PartitionId => Communication::PartitionId,
            Opcode::AllGather => {
                let (groups, dimension) = (groups()?, site.natural("all_gather_dim")?);
                Communication::AllGather {
                    group_size: self.group_size(&groups, dimension, replicas)?,
                    groups,
                    dimension,
                }
            }
            Opcode::AllToAll => return self.all_to_all(groups()?),
            Opcode::CollectiveBroadcast => {
                Communication::CollectiveBroadcast { groups: groups()?, dynamic_root: site.flag("has_dynamic_root")? }
            }
            Opcode::CollectivePermute => Communication::CollectivePermute { groups: groups()? },
            Opcode::CrossReplicaSum => {
                let scalar = Shape::array(self.operand(0)?.element, &[]);
                let sum = self.compose(|formula| {
                    formula.function("add", [scalar.clone(), scalar], |_, x| x[0].binary(BinaryOp::Add, x[1]))
                })?;
                Communication::AllReduce { groups: groups()?, combiner: sum }
            }
            Opcode::Send => return self.send(Communication::Send(channel(site)?)),
            Opcode::Outfeed => return self.send(Communication::Outfeed),
            _ => return self.receive(),
        };
        self.apply_variadic(Op::Communicate(exchange.into()))
    }

    /// An `all_reduce`, `reduce_scatter` or `collective_reduce`.
    pub fn folding_exchange(&mut self, combiner: Arc<Computation>, replicas: usize) -> Result<Ids> {
        let (site, groups) = (self.site, groups(self.site, replicas)?);
        for position in 0..site.op.results.len().min(self.operands.len()) {
            self.promote(position, 0, 0)?;
        }
        let exchange = match site.opcode {
            Opcode::AllReduce => Communication::AllReduce { groups, combiner },
            Opcode::ReduceScatter => {
                let dimension = site.natural("scatter_dimension")?;
                let group_size = self.group_size(&groups, dimension, replicas)?;
                Communication::ReduceScatter { groups, group_size, dimension, combiner }
            }
            _ => Communication::CollectiveReduce { groups, dynamic_root: site.flag("has_dynamic_root")?, combiner },
        };
        self.apply_variadic(Op::Communicate(exchange.into()))
    }

    /// The factor by which a dimension grows or shrinks. The types say it, even for groups that span partitions, unless
    /// the dimension is open or empty.
    fn group_size(&self, groups: &Groups, dimension: usize, replicas: usize) -> Result<usize> {
        let before = self.operand(0)?.dims.get(dimension).copied();
        let after = self.site.result(0)?.shape().and_then(|result| result.dims.get(dimension).copied());
        let factor = before.zip(after).and_then(|(before, after)| before.max(after).checked_div(before.min(after)));
        Ok(factor.unwrap_or_else(|| groups.members.first().map_or(replicas, Vec::len)))
    }

    /// HLO joins the pieces along the dimension that it split, so they then move to the one that was asked for.
    fn all_to_all(&mut self, groups: Groups) -> Result<Ids> {
        let site = self.site;
        let [split, joined, count] =
            ["split_dimension", "concat_dimension", "split_count"].map(|name| site.natural(name));
        let (split, joined, count) = (split?, joined?, count?);
        if !(1..=Groups::MAX_PROCESSES).contains(&count) || groups.members.iter().any(|group| group.len() != count) {
            return Err(site.malformed("split_count", "the size of each group"));
        }
        let mut results =
            self.apply_variadic(Op::Communicate(Communication::AllToAll { groups, dimension: split }.into()))?;
        for x in results.iter_mut().filter(|_| split != joined) {
            *x = self.move_pieces(*x, split, joined, count)?;
        }
        Ok(results)
    }

    fn move_pieces(&mut self, x: Id, split: usize, joined: usize, count: usize) -> Result<Id> {
        let dims = self
            .array(x)
            .map(|x| x.dims.clone())
            .filter(|dims| joined < dims.len() && dims[split].is_multiple_of(count));
        let mut dims = dims.ok_or_else(|| self.site.invalid("its dimensions do not fit its operands"))?;
        dims[split] /= count;
        let mut pieces = dims.clone();
        pieces.insert(split, count);
        let mut order: Dims = (0..pieces.len()).filter(|&dim| dim != split).collect();
        order.insert(joined, split);
        dims[joined] = dims[joined].saturating_mul(count);
        self.compose(|formula| formula.term(x).reshape(&pieces).transpose(&order).reshape(&dims).id)
    }

    /// A `send` or an `outfeed`. HLO takes any number of values but one as a tuple.
    fn send(&mut self, exchange: Communication) -> Result<Ids> {
        let token = self.operands.pop().filter(|&token| *self.shape(token) == Shape::Token);
        let token = token.ok_or_else(|| self.site.invalid("its last operand must be a token"))?;
        let data = if let [only] = self.operands[..] { only } else { self.apply(Op::Tuple)?[0] };
        Ok(smallvec![self.add(Op::Communicate(exchange.into()), &[data, token])?])
    }

    /// A `recv` or an `infeed`.
    fn receive(&mut self) -> Result<Ids> {
        let site = self.site;
        let (1, Some(count)) = (self.operands.len(), site.op.results.len().checked_sub(1)) else {
            return Err(site.invalid("it takes a token, and gives values and a token"));
        };
        let data = site.result_shapes(count)?;
        let exchange = if site.opcode == Opcode::Recv {
            Communication::Recv(channel(site)?, data)
        } else {
            Communication::Infeed(data)
        };
        let mut results = self.apply_unpacked(Op::Communicate(exchange.into()))?;
        if count != 1 {
            let data = results.remove(0);
            results.insert_many(0, self.unpack(data)?);
        }
        Ok(results)
    }
}
