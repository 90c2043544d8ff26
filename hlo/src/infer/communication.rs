//! Collectives, channels and feeds. What depends on the size of the grid is checked when the program runs.

use rustc_hash::FxHashSet;

use super::Checked;
use super::rules::*;
use crate::op::{Communication, Fold, GroupMode, Groups};
use crate::{ArrayShape, Computation, ElementType, Shape};

pub(super) fn communicate(exchange: &Communication, operands: &[&Shape]) -> Checked<Shape> {
    use Communication::*;
    match exchange {
        CollectivePermute { groups } => check_pairs(&groups.members)?,
        Send(channel) | Recv(channel, _) => {
            require!(!channel.is_host || channel.pairs.is_empty(), "a host transfer has no sources and targets");
            check_pairs(&channel.pairs)?;
        }
        _ => exchange.groups().map_or(Ok(()), check_groups)?,
    }
    match exchange {
        ReplicaId | PartitionId => exactly(operands).map(|[]| Shape::array(ElementType::U32, &[])),
        &AllGather { ref groups, group_size, dimension } => {
            check_group_size(groups, group_size)?;
            each(&all_arrays(operands)?, |x| {
                check_dimension(dimension, x)?;
                x.dims[dimension] = x.dims[dimension].saturating_mul(group_size);
                Ok(())
            })
        }
        AllReduce { combiner, .. } => folded(&all_arrays(operands)?, combiner),
        &ReduceScatter { ref groups, group_size, dimension, ref combiner } => {
            check_group_size(groups, group_size)?;
            each(&arrays::<1>(operands)?, |x| {
                check_combiner("combiner", combiner, &[x])?;
                check_split(x, dimension, group_size)?;
                x.dims[dimension] /= group_size;
                Ok(())
            })
        }
        AllToAll { groups, dimension } => each(&all_arrays(operands)?, |x| {
            check_dimension(*dimension, x)?;
            listed_sizes(groups).try_for_each(|size| check_split(x, *dimension, size))
        }),
        CollectiveBroadcast { dynamic_root, .. } => {
            each(before_roots(&all_arrays(operands)?, *dynamic_root)?, |_| Ok(()))
        }
        CollectiveReduce { dynamic_root, combiner, .. } => {
            folded(before_roots(&all_arrays(operands)?, *dynamic_root)?, combiner)
        }
        CollectivePermute { .. } => each(&arrays::<1>(operands)?, |_| Ok(())),
        Contribute { groups, fold } => contribute(operands, groups, *fold),
        Collect { shape, .. } => {
            arrays(operands).and_then(|[place]| check_scalar("place", place, ElementType::S32))?;
            Ok(Shape::array(shape.element, &shape.dims))
        }
        Send(_) | Outfeed => match operands {
            [_, Shape::Token] => Ok(Shape::Token),
            _ => all_arrays(operands).map(|_| Shape::tuple([])).map_err(|_| "it takes data and a token".to_owned()),
        },
        Recv(_, data) | Infeed(data) => {
            check_shape(data)?;
            match operands {
                [Shape::Token] => Ok(Shape::tuple([data.clone(), Shape::Token])),
                [] => Ok(data.flattened()),
                _ => Err("it takes one token".to_owned()),
            }
        }
    }
}

/// A result for each input, as `adjust` checks and changes its shape.
fn each(inputs: &[&ArrayShape], adjust: impl Fn(&mut ArrayShape) -> Checked) -> Checked<Shape> {
    require!(!inputs.is_empty(), "it needs at least one array");
    let result = |input: &&ArrayShape| {
        let mut result = ArrayShape::new(input.element, &input.dims);
        adjust(&mut result).map(|()| Shape::from(result))
    };
    let mut results = inputs.iter().map(result).collect::<Checked<Vec<_>>>()?;
    Ok(if results.len() == 1 { results.remove(0) } else { Shape::tuple(results) })
}

fn folded(inputs: &[&ArrayShape], combiner: &Computation) -> Checked<Shape> {
    each(inputs, |x| check_combiner("combiner", combiner, &[x]))
}

fn contribute(operands: &[&Shape], groups: &Groups, fold: Fold) -> Checked<Shape> {
    match fold {
        Fold::AllReduce => arrays::<1>(operands).map(drop)?,
        Fold::ReduceScatter => {
            let pieces = all_arrays(operands)?;
            let first = same_dims(&pieces)?;
            pieces.iter().try_for_each(|piece| check_same_element(first, piece))?;
            check_group_size(groups, pieces.len())?;
        }
        Fold::CollectiveReduce => {
            arrays(operands).and_then(|[_, root]| check_scalar("root", root, ElementType::S32))?
        }
    }
    Ok(Shape::array(ElementType::S32, &[]))
}

/// The operands that hold data.
fn before_roots<'a>(operands: &'a [&'a ArrayShape], dynamic_root: bool) -> Checked<&'a [&'a ArrayShape]> {
    let Some((roots, inputs)) = operands.split_last().filter(|_| dynamic_root) else { return Ok(operands) };
    let count = inputs.len();
    require!(
        roots.element == ElementType::S32 && *roots.dims == [count],
        "the roots must be s32[{count}], not {roots}"
    );
    Ok(inputs)
}

fn check_split(x: &ArrayShape, dimension: usize, pieces: usize) -> Checked {
    check_dimension(dimension, x)?;
    require!(
        x.dims[dimension].is_multiple_of(pieces),
        "dimension {dimension} of {x} does not split into {pieces} pieces"
    );
    Ok(())
}

fn listed_sizes(groups: &Groups) -> impl Iterator<Item = usize> {
    groups.members.iter().map(Vec::len)
}

fn check_group_size(groups: &Groups, size: usize) -> Checked {
    let limit = Groups::MAX_PROCESSES;
    require!((1..=limit).contains(&size), "a group must have from 1 to {limit} members, not {size}");
    let spans_partitions = groups.mode == GroupMode::CrossReplicaAndPartition;
    for listed in listed_sizes(groups) {
        let fits = if spans_partitions { size.is_multiple_of(listed) } else { size == listed };
        require!(fits, "its shapes are for groups of {size}, but one group lists {listed}");
    }
    Ok(())
}

fn check_groups(groups: &Groups) -> Checked {
    require!(listed_sizes(groups).all(|size| size > 0), "a group needs at least one member");
    check_unique("groups", groups.members.iter().flatten().copied())
}

fn check_pairs(pairs: &[impl AsRef<[usize]>]) -> Checked {
    require!(pairs.iter().all(|pair| pair.as_ref().len() == 2), "each pair must be one source and one target");
    check_unique("sources", pairs.iter().map(|pair| pair.as_ref()[0]))?;
    check_unique("targets", pairs.iter().map(|pair| pair.as_ref()[1]))
}

fn check_unique(what: &str, members: impl Iterator<Item = usize>) -> Checked {
    let (mut seen, limit) = (FxHashSet::default(), Groups::MAX_PROCESSES);
    for member in members {
        require!(member < limit, "the {what} include {member}, but at most {limit} processes run together");
        require!(seen.insert(member), "the {what} include {member} twice");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use Communication::*;

    use super::*;
    use crate::op::{BinaryOp, Channel};
    use crate::testing::{combiner, shape};

    fn groups(members: &[&[usize]]) -> Groups {
        let members = members.iter().map(|group| group.to_vec()).collect();
        Groups { mode: GroupMode::CrossReplica, members, channel: 0 }
    }

    #[test]
    fn shapes_and_broken_rules() {
        let (all, add) = (|| groups(&[]), || combiner(BinaryOp::Add, "f32"));
        let gather = |members, group_size| AllGather { groups: groups(members), group_size, dimension: 0 };
        let scatter = || ReduceScatter { groups: all(), group_size: 2, dimension: 0, combiner: add() };
        let rooted = || CollectiveBroadcast { groups: all(), dynamic_root: true };
        let channel = |is_host| Channel { id: 1, is_host, pairs: vec![[0, 1]] };
        let cases = [
            (gather(&[&[0, 1]], 2), "f32[3] s8[1,2]"),
            (gather(&[&[0, 1]], 3), "f32[3]"),
            (gather(&[], 0), "f32[3]"),
            (gather(&[&[0], &[0]], 1), "f32[3]"),
            (gather(&[&[1 << 16]], 1), "f32[3]"),
            (gather(&[&[]], 1), "f32[3]"),
            (gather(&[], 1), "f32[]"),
            (gather(&[], 1), ""),
            (AllReduce { groups: all(), combiner: add() }, "f32[2] s32[2]"),
            (scatter(), "f32[4]"),
            (scatter(), "f32[3]"),
            (AllToAll { groups: groups(&[&[0, 1]]), dimension: 0 }, "f32[3]"),
            (rooted(), "f32[2] s32[1]"),
            (rooted(), "f32[2] s32[]"),
            (CollectivePermute { groups: groups(&[&[0, 1], &[2, 1]]) }, "f32[]"),
            (CollectivePermute { groups: groups(&[&[0]]) }, "f32[]"),
            (Contribute { groups: all(), fold: Fold::ReduceScatter }, "f32[2] f32[3]"),
            (Send(channel(false)), "(f32[];s8[2]) token[]"),
            (Send(channel(true)), "f32[] token[]"),
            (Outfeed, "f32[] s8[2]"),
            (Outfeed, "token[]"),
            (Infeed(shape("f32[2]")), "token[]"),
            (Infeed(shape("f32[2]")), ""),
            (Infeed(shape("f32[2]")), "f32[]"),
        ];
        let lines = cases.map(|(exchange, operands)| {
            let shapes: Vec<_> = operands.split_whitespace().map(shape).collect();
            let inferred = communicate(&exchange, &shapes.iter().collect::<Vec<_>>());
            format!(
                "{}({operands}): {}",
                exchange.name(),
                inferred.map_or_else(|reason| reason, |shape| shape.to_string())
            )
        });
        insta::assert_snapshot!(lines.join("\n"), @r"
        all-gather(f32[3] s8[1,2]): (f32[6], s8[2,2])
        all-gather(f32[3]): its shapes are for groups of 3, but one group lists 2
        all-gather(f32[3]): a group must have from 1 to 65536 members, not 0
        all-gather(f32[3]): the groups include 0 twice
        all-gather(f32[3]): the groups include 65536, but at most 65536 processes run together
        all-gather(f32[3]): a group needs at least one member
        all-gather(f32[]): f32[] has no dimension 0
        all-gather(): it needs at least one array
        all-reduce(f32[2] s32[2]): the combiner takes f32[] as argument 0, but is given s32[]
        reduce-scatter(f32[4]): f32[2]
        reduce-scatter(f32[3]): dimension 0 of f32[3] does not split into 2 pieces
        all-to-all(f32[3]): dimension 0 of f32[3] does not split into 2 pieces
        collective-broadcast(f32[2] s32[1]): f32[2]
        collective-broadcast(f32[2] s32[]): the roots must be s32[1], not s32[]
        collective-permute(f32[]): the targets include 1 twice
        collective-permute(f32[]): each pair must be one source and one target
        contribute(f32[2] f32[3]): f32[2] and f32[3] must have the same dimensions
        send((f32[];s8[2]) token[]): token[]
        send(f32[] token[]): a host transfer has no sources and targets
        outfeed(f32[] s8[2]): ()
        outfeed(token[]): it takes data and a token
        infeed(token[]): (f32[2], token[])
        infeed(): (f32[2])
        infeed(f32[]): it takes one token
        ");
    }
}
