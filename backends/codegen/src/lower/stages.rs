//! Arranging the stages of a loop fusion into nests.

use xlift_hlo::op::Fusion;
use xlift_hlo::passes::{Reduction, UNROLLED_TERMS};
use xlift_hlo::{Computation, Dims, ElementType, Id, Op, gcd};

use super::domain::Domain;
use super::elements::{Elements, Source, Sources};
use super::reduction::Reducer;
use super::{PIECES, buffer};
use crate::elementwise;
use crate::kernel::{Action, AxisKind, Index, Kernel, Nest, Store};

/// A kernel whose stages all have at most this many elements is straight-line code on registers.
const TINY: usize = 8;
/// The most stages in such code. A longer split would run out of registers.
const TINY_STAGES: usize = 64;
/// Rows are joined into no fewer than this many, of no more elements than this.
const JOINED_ROWS: usize = 32;
const JOINED_ELEMENTS: usize = 4096;
/// The most stages in one nest. More would run out of registers and of the streams that a cache prefetches.
const SHARED: usize = 8;

/// Adds the nests and locals of a loop fusion to its kernel.
pub(super) fn add_nests(kernel: &mut Kernel, fusion: &Fusion, mut sources: Sources) {
    let body = &*fusion.body;
    let mut homes = Homes::new(kernel, fusion);
    let is_tiny = |&stage: &Id| body[stage].elements() <= TINY && fold(body, stage).is_none();
    if fusion.stages.len() <= TINY_STAGES && fusion.stages.iter().all(is_tiny) {
        fusion.stages.iter().for_each(|&stage| sources[stage] = Source::Registers);
        let mut elements = Elements::new(body, &sources);
        let points =
            fusion.stages.iter().flat_map(|&stage| (0..body[stage].elements()).map(move |at| (stage, at as i64)));
        let stores = points.flat_map(|(stage, at)| homes.stores(&mut elements, stage, &at.into())).collect();
        kernel.nests.push(Nest { axes: Vec::new(), graph: elements.graph, action: Action::Stores(stores) });
    } else {
        let (sets, is_dependent) = sets(fusion);
        kernel.rows = is_dependent.then(|| whole_rows(fusion));
        fusion.stages.iter().for_each(|&stage| sources[stage] = Source::Loaded(homes.buffers[stage.index()].clone()));
        // Last first, so that each nest knows which of its stages a later one loads.
        for set in sets.iter().rev() {
            set.iter().for_each(|&stage| sources[stage] = Source::Computed);
            for nest in homes.nests(body, &sources, set, kernel.rows.unwrap_or(1)).into_iter().rev() {
                nest.loaded().for_each(|(buffer, _)| homes.is_needed[buffer] = true);
                kernel.nests.push(nest);
            }
        }
        kernel.nests.reverse();
    }
    for (buffer, _) in kernel.buffers.iter_mut().zip(homes.is_needed).filter(|(_, is_needed)| !is_needed) {
        buffer.elements = 0;
    }
}

/// A fusion's rows, joined where they would cut the last dimension of a stage, so that loops can split there.
fn whole_rows(fusion: &Fusion) -> usize {
    fusion.stages.iter().fold(fusion.rows, |rows, &stage| {
        let stage = &fusion.body[stage];
        let length = stage.dims().iter().rfind(|&&size| size > 1).map_or(1, |&size| size);
        let joined = gcd(rows, stage.elements() / length);
        if joined >= JOINED_ROWS && stage.elements() / joined <= JOINED_ELEMENTS { joined } else { rows }
    })
}

/// The reduction of a stage that needs a loop over its terms.
fn fold(body: &Computation, stage: Id) -> Option<Reduction> {
    Reduction::of(body, stage).filter(|reduction| !matches!(reduction, Reduction::Terms(..=UNROLLED_TERMS)))
}

/// The stages that share loops, in the order that they run, and whether any set loads from another.
fn sets(fusion: &Fusion) -> (Vec<Vec<Id>>, bool) {
    let body = &fusion.body;
    // For each instruction, the first round in which it can be read: at the reader's own position, and at any.
    let mut ready: Vec<(usize, usize)> = Vec::with_capacity(body.instructions().len());
    let (mut rounds, mut reads_stage) = (Vec::new(), false);
    for (id, instruction) in body.iter() {
        let operands = instruction.operands.iter().map(|operand| ready[operand.index()]);
        let (same, any) = operands.fold((0, 0), |(a, b), (same, any)| (a.max(same), b.max(any)));
        let round = if instruction.is_pointwise() { same } else { any };
        ready.push(if fusion.stages.binary_search(&id).is_err() {
            (round, any)
        } else {
            let is_fold = fold(body, id).is_some();
            reads_stage |= any > 0;
            rounds.push((round, is_fold.then_some(id), instruction.elements(), id));
            (round + usize::from(is_fold), round + 1)
        });
    }
    rounds.sort_unstable();
    let alike = rounds.chunk_by(|a, b| (a.0, a.1, a.2) == (b.0, b.1, b.2));
    let sets: Vec<_> =
        alike.flat_map(|alike| alike.chunks(SHARED)).map(|set| set.iter().map(|stage| stage.3).collect()).collect();
    let is_dependent = reads_stage && sets.len() > 1;
    (sets, is_dependent)
}

/// Where the arrays of each stage are stored.
struct Homes {
    /// By instruction.
    buffers: Vec<Dims>,
    /// By buffer: whether anything reads it.
    is_needed: Vec<bool>,
    /// By buffer: the type that its stores encode. A packed integer in a local is a whole byte, so must be wrapped.
    encoded: Vec<ElementType>,
}

impl Homes {
    /// Gives each array of each stage its output, or a new local.
    fn new(kernel: &mut Kernel, fusion: &Fusion) -> Self {
        let body = &fusion.body;
        let stage_and_part = |&result: &Id| match body[result].op {
            Op::GetTupleElement(part) if !fusion.stages.contains(&result) => (body[result].operands[0], part),
            _ => (result, 0),
        };
        let outputs: Vec<_> = body.results().iter().map(stage_and_part).collect();
        let mut is_needed = vec![true; kernel.buffers.len()];
        let mut encoded: Vec<_> = kernel.buffers.iter().map(|buffer| buffer.element).collect();
        let mut buffers = vec![Dims::new(); body.instructions().len()];
        for &stage in &fusion.stages {
            for (part, array) in body[stage].shape.arrays().into_iter().enumerate() {
                let output = outputs.iter().position(|&output| output == (stage, part));
                buffers[stage.index()].push(output.map_or(kernel.buffers.len(), |output| kernel.inputs + output));
                if output.is_none() {
                    // Rows of a local start anywhere, so it is never packed.
                    let unpacked =
                        ElementType::integer(array.element.is_signed(), 8).filter(|_| array.element.is_packed());
                    kernel.buffers.push(buffer(&array.with_element(unpacked.unwrap_or(array.element))));
                    is_needed.push(false);
                    encoded.push(unpacked.filter(|_| array.element.is_integer()).unwrap_or(array.element));
                }
            }
        }
        Self { buffers, is_needed, encoded }
    }

    fn nests(&self, body: &Computation, sources: &Sources, set: &[Id], rows: usize) -> Vec<Nest> {
        if let Some(reduction) = fold(body, set[0]) {
            let buffers = self.buffers[set[0].index()].iter().map(|&buffer| self.is_needed[buffer].then_some(buffer));
            let buffers: Vec<_> = buffers.collect();
            if buffers.iter().all(Option::is_none) {
                return Vec::new();
            }
            let reducer = Reducer::new(body, set[0], reduction);
            return Domain::new(reducer.ranges(), rows).nests(PIECES, |point, _| {
                let mut elements = Elements::new(body, sources);
                let fold = reducer.fold(&mut elements, point, &buffers, &self.encoded);
                (elements.graph, Action::Fold(fold))
            });
        }
        let ranges = [(body[set[0]].elements(), AxisKind::Parallel), (1, AxisKind::Parallel)];
        let pieces = PIECES + set.iter().map(|&stage| body[stage].operands.len()).sum::<usize>();
        Domain::new(ranges, rows).nests(pieces, |[first, _], count| {
            let mut elements = Elements::new(body, sources);
            let points = set.iter().flat_map(|&stage| (0..count).map(move |at| (stage, first.clone() + at as i64)));
            let stores = points.flat_map(|(stage, position)| self.stores(&mut elements, stage, &position)).collect();
            (elements.graph, Action::Stores(stores))
        })
    }

    /// Computes one element of a stage, and stores what is needed later.
    fn stores(&self, elements: &mut Elements, stage: Id, position: &Index) -> Vec<Store> {
        let parts = elements.all(stage, position).into_iter().zip(&self.buffers[stage.index()]);
        let store = |(value, &buffer): (_, &usize)| Store {
            buffer,
            index: position.clone(),
            value: elementwise::encode(&mut elements.graph, self.encoded[buffer], value),
        };
        parts.filter(|&(_, &buffer)| self.is_needed[buffer]).map(store).collect()
    }
}
