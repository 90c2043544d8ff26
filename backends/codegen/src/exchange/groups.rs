//! From the numbers that a program lists to the processes of a grid.

use xlift_hlo::op::{GroupMode, Groups};
use xlift_hlo::{Error, Result};
use xlift_transfer::Grid;

/// A process's position in its grid.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub grid: Grid,
    pub replica: usize,
    pub partition: usize,
}

impl Seat {
    pub fn new(grid: Grid, process: usize) -> Result<Self> {
        if process >= grid.processes()? {
            return Err(Error::InvalidArgument(format!("a grid of {grid} has no process {process}")));
        }
        Ok(Self { grid, replica: process / grid.partitions, partition: process % grid.partitions })
    }

    pub fn process(self) -> usize {
        self.replica * self.grid.partitions + self.partition
    }

    /// The processes of this one's group, in order, if it is in any.
    pub fn group(self, &Groups { mode, ref members, .. }: &Groups) -> Result<Option<Vec<usize>>> {
        let (own, count) = self.numbering(mode, members.iter().flatten())?;
        let listed = match members.iter().find(|group| group.contains(&own)) {
            Some(group) => group.clone(),
            None if members.is_empty() => (0..count).collect(),
            None => return Ok(None),
        };
        let partitions = match mode {
            GroupMode::CrossReplicaAndPartition => 0..self.grid.partitions,
            _ => self.partition..self.partition + 1,
        };
        let seats = partitions.map(|partition| Self { partition, ..self });
        Ok(Some(seats.flat_map(|seat| listed.iter().map(move |&number| seat.peer(mode, number))).collect()))
    }

    /// The process that this one receives from, and the one that it sends to, among pairs of a source and a target.
    pub fn partners(self, mode: GroupMode, pairs: &[impl AsRef<[usize]>]) -> Result<[Option<usize>; 2]> {
        let (own, _) = self.numbering(mode, pairs.iter().flat_map(AsRef::as_ref))?;
        let partner =
            |side: usize| pairs.iter().map(AsRef::as_ref).find(|pair| pair[1 - side] == own).map(|pair| pair[side]);
        Ok([0, 1].map(|side| partner(side).map(|number| self.peer(mode, number))))
    }

    /// This process's number in a mode and how many numbers there are, if all those `listed` are among them.
    fn numbering<'a>(self, mode: GroupMode, mut listed: impl Iterator<Item = &'a usize>) -> Result<(usize, usize)> {
        let Grid { replicas, partitions } = self.grid;
        let (noun, own, count) = match mode {
            GroupMode::CrossReplica | GroupMode::CrossReplicaAndPartition => ("replica", self.replica, replicas),
            GroupMode::CrossPartition => ("partition", self.partition, partitions),
            GroupMode::FlattenedIds => ("process", self.process(), replicas * partitions),
        };
        match listed.find(|&&number| number >= count) {
            Some(number) => Err(Error::InvalidArgument(format!("a grid of {} has no {noun} {number}", self.grid))),
            None => Ok((own, count)),
        }
    }

    fn peer(self, mode: GroupMode, number: usize) -> usize {
        match mode {
            GroupMode::CrossReplica | GroupMode::CrossReplicaAndPartition => Self { replica: number, ..self }.process(),
            GroupMode::CrossPartition => Self { partition: number, ..self }.process(),
            GroupMode::FlattenedIds => number,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mode_reads_the_numbers_its_own_way() {
        let seat = Seat::new(Grid { replicas: 4, partitions: 2 }, 5).unwrap();
        let group = |mode, members: &[&[usize]]| {
            let members = members.iter().map(|group| group.to_vec()).collect();
            seat.group(&Groups { mode, members, channel: 1 }).map_err(|error| error.to_string())
        };
        assert_eq!(group(GroupMode::CrossReplica, &[&[0, 1], &[3, 2]]), Ok(Some(vec![7, 5])));
        assert_eq!(group(GroupMode::CrossReplica, &[]), Ok(Some(vec![1, 3, 5, 7])));
        assert_eq!(group(GroupMode::CrossReplica, &[&[0, 1]]), Ok(None));
        assert_eq!(group(GroupMode::CrossPartition, &[&[1, 0]]), Ok(Some(vec![5, 4])));
        assert_eq!(group(GroupMode::CrossReplicaAndPartition, &[&[0, 1], &[2, 3]]), Ok(Some(vec![4, 6, 5, 7])));
        assert_eq!(group(GroupMode::FlattenedIds, &[&[2], &[0, 5]]), Ok(Some(vec![0, 5])));
        let outside = group(GroupMode::CrossPartition, &[&[1], &[2]]);
        assert_eq!(outside.unwrap_err(), "a grid of 4 replicas by 2 partitions has no partition 2");
        assert_eq!(seat.partners(GroupMode::CrossReplica, &[[0, 2], [2, 3]]).unwrap(), [Some(1), Some(7)]);
    }
}
