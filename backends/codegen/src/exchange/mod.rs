//! The data movement of collectives and channels, for every backend and every [`Transport`].
//!
//! A message's tag describes its exchange in full, so processes that disagree about one never take each other's data.

mod groups;
mod pieces;

use std::fmt::Display;
use std::slice;

use groups::Seat;
use xlift_hlo::op::{Channel, Communication, Fold, GroupMode, Groups};
use xlift_hlo::{ArrayShape, Error, Literal, Result};
use xlift_transfer::{Grid, Patience, Transport, check_shapes};

/// One process's view of its grid.
pub(crate) struct Peers<'a> {
    transport: &'a dyn Transport,
    patience: &'a Patience,
    seat: Seat,
}

impl<'a> Peers<'a> {
    pub fn new(transport: &'a dyn Transport, patience: &'a Patience) -> Result<Self> {
        Ok(Self { transport, patience, seat: Seat::new(transport.grid(), transport.process())? })
    }

    /// The arrays that an exchange between processes returns.
    pub fn perform(&self, exchange: &Communication, arguments: &[Literal]) -> Result<Vec<Literal>> {
        let name = exchange.name();
        match exchange {
            Communication::ReplicaId => Ok(vec![Literal::scalar(self.seat.replica as u32)]),
            Communication::PartitionId => Ok(vec![Literal::scalar(self.seat.partition as u32)]),
            &Communication::AllGather { ref groups, group_size, dimension } => {
                let group = self.own_group(groups)?;
                check_group_size(&group, group_size)?;
                self.swap_and_join(name, groups, &group, dimension, |_| Ok(arguments.to_vec()))
            }
            &Communication::AllToAll { ref groups, dimension } => {
                let group = self.own_group(groups)?;
                let cut = |place| arguments.iter().map(|x| pieces::piece(x, dimension, place, group.len())).collect();
                self.swap_and_join(name, groups, &group, dimension, cut)
            }
            Communication::CollectiveBroadcast { groups, dynamic_root } => {
                let (inputs, roots) = arguments.split_at(arguments.len() - usize::from(*dynamic_root));
                self.broadcast(name, groups, inputs, roots.first())
            }
            Communication::CollectivePermute { groups } => {
                let [source, target] = self.seat.partners(groups.mode, &groups.members)?;
                let (tag, shapes) = (tag(name, groups.channel), [arguments[0].shape()]);
                target.map_or(Ok(()), |_| self.send(target, &tag, arguments))?;
                source.map_or_else(|| zeros(shapes), |_| self.receive(source, &tag, shapes))
            }
            Communication::Contribute { groups, fold } => {
                Ok(vec![Literal::scalar(self.contribute(groups, *fold, arguments)? as i32)])
            }
            Communication::Collect { groups, fold, shape } => {
                let group = self.own_group(groups)?;
                let member = member_at(&group, arguments[0].integer(0))?;
                self.receive(Some(member), &group_tag(fold.name(), groups, &group), [shape])
            }
            Communication::Send(channel) => match self.partners(channel)? {
                Some([_, None]) => Ok(()),
                partners => self.send(partners.and_then(|[_, target]| target), &channel_tag(channel), arguments),
            }
            .map(|()| Vec::new()),
            Communication::Recv(channel, shape) => match self.partners(channel)? {
                Some([None, _]) => zeros(shape.arrays()),
                partners => {
                    self.receive(partners.and_then(|[source, _]| source), &channel_tag(channel), shape.arrays())
                }
            },
            Communication::AllReduce { .. }
            | Communication::ReduceScatter { .. }
            | Communication::CollectiveReduce { .. }
            | Communication::Infeed(_)
            | Communication::Outfeed => Err(Error::Internal(format!("{name} is more than a move between processes"))),
        }
    }

    /// Sends each member the arrays for its place, and joins what the members send here.
    fn swap_and_join(
        &self,
        name: &str,
        groups: &Groups,
        group: &[usize],
        dimension: usize,
        arrays_for: impl Fn(usize) -> Result<Vec<Literal>>,
    ) -> Result<Vec<Literal>> {
        let tag = group_tag(format_args!("{name} along dimension {dimension}"), groups, group);
        let mut sent = Vec::new();
        for (place, &member) in group.iter().enumerate() {
            sent = arrays_for(place)?;
            self.send(Some(member), &tag, &sent)?;
        }
        let received = group.iter().map(|&member| self.receive(Some(member), &tag, sent.iter().map(Literal::shape)));
        let received = received.collect::<Result<Vec<_>>>()?;
        let join = |number| pieces::join(&received.iter().map(|arrays| &arrays[number]).collect::<Vec<_>>(), dimension);
        (0..sent.len()).map(join).collect()
    }

    fn broadcast(
        &self,
        name: &str,
        groups: &Groups,
        inputs: &[Literal],
        roots: Option<&Literal>,
    ) -> Result<Vec<Literal>> {
        let Some(group) = self.seat.group(groups)? else { return zeros(inputs.iter().map(Literal::shape)) };
        let mut results = Vec::new();
        for (number, x) in inputs.iter().enumerate() {
            let tag = group_tag(format_args!("{name} of operand {number}"), groups, &group);
            let root = member_at(&group, roots.map_or(0, |roots| roots.integer(number)))?;
            if root == self.seat.process() {
                group.iter().try_for_each(|&member| self.send(Some(member), &tag, slice::from_ref(x)))?;
            }
            results.extend(self.receive(Some(root), &tag, [x.shape()])?);
        }
        Ok(results)
    }

    /// Sends the terms of a fold, and returns how many this process will be sent.
    fn contribute(&self, groups: &Groups, fold: Fold, arguments: &[Literal]) -> Result<usize> {
        if fold == Fold::CollectiveReduce && self.seat.group(groups)?.is_none() {
            return Ok(0);
        }
        let group = self.own_group(groups)?;
        let tag = group_tag(fold.name(), groups, &group);
        let send = |member: usize, term: &Literal| self.send(Some(member), &tag, slice::from_ref(term));
        match fold {
            Fold::AllReduce => group.iter().try_for_each(|&member| send(member, &arguments[0]))?,
            Fold::ReduceScatter => {
                check_group_size(&group, arguments.len())?;
                group.iter().zip(arguments).try_for_each(|(&member, piece)| send(member, piece))?;
            }
            Fold::CollectiveReduce => {
                let root = member_at(&group, arguments[1].integer(0))?;
                send(root, &arguments[0])?;
                if root != self.seat.process() {
                    return Ok(0);
                }
            }
        }
        Ok(group.len())
    }

    /// This process's source and target on a channel, unless any process will do.
    fn partners(&self, Channel { id, is_host, pairs }: &Channel) -> Result<Option<[Option<usize>; 2]>> {
        if *is_host && self.seat.grid == Grid::SINGLE {
            return Err(Error::InvalidArgument(format!("the run was given nothing that answers host channel {id}")));
        }
        let counts_partitions = *id > 0 && self.seat.grid.partitions > 1;
        let mode = if counts_partitions { GroupMode::CrossPartition } else { GroupMode::CrossReplica };
        (!pairs.is_empty()).then(|| self.seat.partners(mode, pairs)).transpose()
    }

    fn own_group(&self, groups: &Groups) -> Result<Vec<usize>> {
        let left_out = || Error::InvalidArgument(format!("process {} is in none of its groups", self.seat.process()));
        self.seat.group(groups)?.ok_or_else(left_out)
    }

    fn send(&self, to: Option<usize>, tag: &str, arrays: &[Literal]) -> Result<()> {
        self.transport.send(to, tag, arrays.to_vec(), self.patience)
    }

    fn receive<'s>(
        &self,
        from: Option<usize>,
        tag: &str,
        shapes: impl IntoIterator<Item = &'s ArrayShape> + Clone,
    ) -> Result<Vec<Literal>> {
        let arrays = self.transport.receive(from, tag, self.patience)?;
        let subject = from.map_or_else(|| "a peer sent".to_owned(), |from| format!("process {from} sent"));
        check_shapes(subject, arrays.iter().map(Literal::shape), shapes)?;
        Ok(arrays)
    }
}

fn tag(what: impl Display, channel: i64) -> String {
    if channel == 0 { what.to_string() } else { format!("{what} on channel {channel}") }
}

fn group_tag(what: impl Display, groups: &Groups, group: &[usize]) -> String {
    tag(format_args!("{what} among {group:?}"), groups.channel)
}

fn channel_tag(channel: &Channel) -> String {
    format!("channel {}", channel.id)
}

fn member_at(group: &[usize], place: i128) -> Result<usize> {
    let member = usize::try_from(place).ok().and_then(|place| group.get(place).copied());
    member.ok_or_else(|| Error::InvalidArgument(format!("a group of {} has no member at place {place}", group.len())))
}

fn check_group_size(group: &[usize], size: usize) -> Result<()> {
    if group.len() != size {
        return Err(Error::InvalidArgument(format!("its shapes are for a group of {size}, not of {}", group.len())));
    }
    Ok(())
}

fn zeros<'s>(shapes: impl IntoIterator<Item = &'s ArrayShape>) -> Result<Vec<Literal>> {
    shapes.into_iter().map(|shape| Literal::fill(ArrayShape::new(shape.element, &shape.dims), |_| Ok(()))).collect()
}
