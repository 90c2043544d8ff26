//! What is known of the arrays of one computation while it is planned: when each is read, and where it is wanted.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use xlift_hlo::op::{Fusion, FusionKind};
use xlift_hlo::{Computation, Id, Op};

use super::copies::{Obstacle, Scope};
use super::schedule::schedule;
use super::values::{Array, Arrays, updated_operand};
use super::{BufferId, Origin, Step};

/// The state of planning one computation.
pub(super) struct Frame<'a> {
    pub computation: &'a Arc<Computation>,
    pub scope: Scope,
    pub arrays: Arrays,
    /// The steps, by time.
    pub order: Vec<Id>,
    /// Why arrays are not in the buffers that they should be computed in.
    pub displaced: FxHashMap<Array, Obstacle>,
    /// For each array: its buffer, the one that it should be computed in, and the time of its last read.
    pub buffers: Vec<Option<BufferId>>,
    pub wanted: Vec<Option<BufferId>>,
    pub last_read: Vec<usize>,
    /// For each buffer that may be written, the time of the last read of what it holds.
    pub busy_until: FxHashMap<BufferId, usize>,
    /// Buffers from this one on were made for this computation.
    pub first_own: BufferId,
    /// The time of the step being planned, from 1.
    pub now: usize,
    pub steps: Vec<Step>,
}

impl<'a> Frame<'a> {
    pub fn new(
        computation: &'a Arc<Computation>,
        scope: Scope,
        parameters: &[BufferId],
        destinations: &[BufferId],
        first_own: BufferId,
        mut overwritable: impl FnMut(&Arc<Fusion>) -> Arc<[(usize, usize)]>,
    ) -> Self {
        let arrays = Arrays::new(computation);
        let count = arrays.makers.len();
        let (mut buffers, mut wanted, mut last_read) = (vec![None; count], vec![None; count], vec![0; count]);
        let mut residents = FxHashMap::default();
        for (&parameter, &buffer) in computation.parameters().iter().zip(parameters) {
            buffers[arrays.of(parameter)[0]] = Some(buffer);
            residents.insert(buffer, arrays.of(parameter)[0]);
        }
        for (&array, &destination) in arrays.of(computation.root()).iter().zip(destinations) {
            wanted[array].get_or_insert(destination);
            last_read[array] = usize::MAX;
        }
        let updated = |array: Array| {
            let (maker, part) = arrays.makers[array];
            updated_operand(&computation[maker], part).map(|operand| arrays.of(computation[maker].operands[operand])[0])
        };
        let order =
            schedule(computation, &arrays, |array| updated(array).or_else(|| residents.get(&wanted[array]?).copied()));
        for (time, &id) in order.iter().enumerate() {
            arrays.operands(&computation[id]).for_each(|array| last_read[array] = last_read[array].max(time + 1));
        }
        for (time, &id) in order.iter().enumerate().rev() {
            for &array in arrays.of(id).iter().filter(|&&array| arrays.makers[array].0 == id) {
                if let Some(source) = updated(array).filter(|&source| last_read[source] == time + 1) {
                    wanted[source] = wanted[array];
                }
            }
            // What a kernel can overwrite with a result is best made where that is wanted, if nothing lives there.
            if let (Op::Fusion(fusion), inputs) = (&computation[id].op, &computation[id].operands)
                && fusion.kind == FusionKind::Loop
            {
                let mut is_served = vec![false; arrays.of(id).len()];
                for &(input, output) in overwritable(fusion).iter() {
                    let (source, part) = (arrays.of(inputs[input])[0], output - inputs.len());
                    let is_read_once = || arrays.operands(&computation[id]).filter(|&read| read == source).count() == 1;
                    let destination = wanted[arrays.of(id)[part]].filter(|buffer| !residents.contains_key(buffer));
                    if destination.is_some()
                        && !is_served[part]
                        && wanted[source].is_none()
                        && last_read[source] == time + 1
                        && is_read_once()
                    {
                        (wanted[source], is_served[part]) = (destination, true);
                    }
                }
            }
        }
        let busy = |&buffer: &BufferId| (buffer, residents.get(&buffer).map_or(0, |&array| last_read[array]));
        let busy_until = destinations.iter().map(busy).collect();
        let (displaced, steps) = Default::default();
        Self {
            computation,
            scope,
            arrays,
            order,
            displaced,
            buffers,
            wanted,
            last_read,
            busy_until,
            first_own,
            now: 0,
            steps,
        }
    }

    pub fn origin(&self, id: Id) -> Origin {
        Origin { computation: self.computation.clone(), id }
    }

    pub fn buffer(&self, array: Array) -> BufferId {
        self.buffers[array].expect("an array is made before it is read")
    }

    /// Whether a buffer is a temporary of this computation.
    pub fn owns(&self, buffer: BufferId) -> bool {
        buffer >= self.first_own && self.busy_until.contains_key(&buffer)
    }
}
