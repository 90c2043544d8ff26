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
                [] => Ok(Shape::tuple(data.arrays().into_iter().cloned().map(Shape::from))),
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
