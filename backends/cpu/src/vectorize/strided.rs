//! Strided accesses as whole vectors, rearranged in registers: reversal, interleaving and transposition.

use super::arithmetic::splat;
use super::memory::{Array, Placement, Positions, cell};
use crate::loops::{Builder, Condition, Expr, Operand, Reg, Stmt, Sum};

/// From this stride on, a [`Network`] takes fewer shuffles than picking from each vector in turn.
const NETWORK_STRIDE: usize = 4;

/// Lanes that lie a fixed distance apart.
#[derive(Clone)]
pub struct Strided {
    /// The position of the first lane.
    pub first: Sum,
    /// The distance, which is not 0 or 1.
    pub stride: i64,
    pub lanes: usize,
    /// Whether all that is added to `first.offset` is a multiple of the stride.
    pub is_aligned: bool,
}

/// Whether lanes this far apart are cheaper to pick out of whole vectors than to move one by one.
pub fn is_dense(stride: i64, lanes: usize) -> bool {
    stride.unsigned_abs() as usize <= if lanes > 4 { lanes } else { lanes / 2 }
}

impl Strided {
    /// Whether `other` is the same lanes, `distance` elements on.
    fn is_before(&self, other: &Self, distance: usize) -> bool {
        (self.stride, self.lanes, &self.first.terms) == (other.stride, other.lanes, &other.first.terms)
            && self.first.offset + distance as i64 == other.first.offset
    }

    /// The network that takes its groups of `stride` elements apart, if one is worth it.
    fn network(&self) -> Option<Network> {
        let stride =
            usize::try_from(self.stride).ok().filter(|stride| (NETWORK_STRIDE..=self.lanes).contains(stride))?;
        self.lanes.is_power_of_two().then_some(Network { lanes: self.lanes, size: stride.next_power_of_two() })
    }

    fn adjacent(&self, distance: i64, lanes: usize) -> Positions {
        Positions::Adjacent(self.first.plus(distance), lanes, 1)
    }
}

/// Neighbouring accesses that together touch only whole vectors.
enum Block<'a> {
    /// As many as there are lanes.
    Square(&'a Strided),
    /// As many as the stride.
    Interleaved(&'a Strided),
    Single,
}

impl<'a> Block<'a> {
    /// The block that `accesses` start with, and their number in it.
    fn find(array: &Array, mut accesses: impl Iterator<Item = &'a Positions>) -> (Self, usize) {
        let Some(Positions::Strided(first)) = accesses.next().filter(|_| !array.element.is_packed()) else {
            return (Self::Single, 1);
        };
        let follows = |(before, next): &(usize, &Positions)| matches!(next, Positions::Strided(next) if first.is_before(next, before + 1));
        let count = 1 + accesses.take(first.lanes).enumerate().take_while(follows).count();
        match usize::try_from(first.stride) {
            Ok(stride) if stride <= count && is_dense(first.stride, first.lanes) => (Self::Interleaved(first), stride),
            _ if first.lanes <= count && first.lanes > 1 && first.lanes.is_power_of_two() => {
                (Self::Square(first), first.lanes)
            }
            _ => (Self::Single, 1),
        }
    }
}

/// The numbers of some accesses, in an order that puts each block together.
fn by_position<'a>(accesses: impl Iterator<Item = &'a Positions>) -> Vec<usize> {
    let key = |positions: &'a Positions| match positions {
        Positions::Strided(access) => Some((&access.first.terms, access.stride, access.lanes, access.first.offset)),
        _ => None,
    };
    let mut order: Vec<_> = accesses.map(key).zip(0..).collect();
    order.sort_unstable();
    order.into_iter().map(|(_, number)| number).collect()
}

impl Array {
    /// Loads from memory that the nest has not written.
    pub fn load_all(&self, builder: &mut Builder, accesses: &[Positions]) -> Vec<Reg> {
        let (order, mut loaded) = (by_position(accesses.iter()), Vec::with_capacity(accesses.len()));
        while let rest @ [next, ..] = &order[loaded.len()..] {
            let values = match Block::find(self, rest.iter().map(|&number| &accesses[number])) {
                (Block::Square(first), lanes) => {
                    let row = |lane| self.load(builder, &first.adjacent(lane * first.stride, lanes), Builder::pure);
                    let rows = (0..lanes as i64).map(row).collect();
                    transposed(builder, rows)
                }
                _ => vec![self.load(builder, &accesses[*next], Builder::pure)],
            };
            loaded.extend(rest.iter().copied().zip(values));
        }
        loaded.sort_unstable();
        loaded.into_iter().map(|(_, value)| value).collect()
    }

    /// Stores values at positions that all differ. Whole vectors bypass the caches if `separation` is not zero.
    pub fn store_all(&self, builder: &mut Builder, stores: &[(Positions, Reg)], separation: Option<Reg>) {
        let order = by_position(stores.iter().map(|(positions, _)| positions));
        let mut rest = &order[..];
        while let [next, ..] = *rest {
            let (block, count) = Block::find(self, rest.iter().map(|&number| &stores[number].0));
            let mut vectors =
                || rest[..count].iter().map(|&number| splat(builder, stores[number].1)).collect::<Vec<_>>();
            match block {
                Block::Square(first) => {
                    let columns = vectors();
                    for (lane, row) in (0..).zip(transposed(builder, columns)) {
                        self.store(builder, &first.adjacent(lane * first.stride, count), row);
                    }
                }
                Block::Interleaved(first) if let Some(network) = first.network() => {
                    let (mut parts, Network { lanes, size }) = (vectors(), network);
                    let groups = lanes / size;
                    parts.resize(size, parts[count - 1]);
                    let source = |_, lane| lane % size * groups + lane / size;
                    let target = |lane| if lane < groups * count { lane / count * size + lane % count } else { lane };
                    // Each store but the last ends in lanes that the next one overwrites.
                    for (start, mixed) in
                        (0..).step_by(groups * count).zip(network.run(builder, parts, None, source, target))
                    {
                        self.store(builder, &first.adjacent(start as i64, lanes.min(lanes * count - start)), mixed);
                    }
                }
                Block::Interleaved(first) => {
                    let (mut parts, lanes) = (vectors(), first.lanes);
                    let blends = prefers_blends(builder, first);
                    for (member, part) in parts.iter_mut().enumerate().filter(|_| blends) {
                        let mut picks = vec![(*part, 0); lanes];
                        (0..lanes).for_each(|group| picks[(group * count + member) % lanes].1 = group);
                        *part = picked(builder, &picks);
                    }
                    for start in (0..count).map(|vector| vector * lanes) {
                        let pick = |at| (parts[at % count], if blends { at % lanes } else { at / count });
                        let picks = (start..start + lanes).map(pick);
                        let mixed = picked(builder, &picks.collect::<Vec<_>>());
                        self.store(builder, &first.adjacent(start as i64, first.lanes), mixed);
                    }
                }
                Block::Single => match stores[next] {
                    (Positions::Adjacent(ref first, lanes, _), value)
                        if let Some(separation) = separation
                            && lanes * self.element.host_bytes() == builder.vector_bytes =>
                    {
                        let (address, value) = (self.address(builder, first), splat(builder, value));
                        let stored = Stmt::Store(address, cell(self.element), lanes, value);
                        let is_in_place = Condition::Below(separation, Operand::Constant(1));
                        builder.push(Stmt::If(is_in_place, vec![stored], vec![Stmt::Stream(address, value)]));
                    }
                    (ref positions, value) => self.store(builder, positions, value),
                },
            }
            rest = &rest[count..];
        }
    }

    /// Picks the lanes out of the vectors that span them, none of which leaves the array.
    pub(super) fn load_dense(&self, builder: &mut Builder, access: &Strided, place: Placement) -> Reg {
        let (stride, lanes) = (access.stride, access.lanes as i64);
        let reach = (lanes - 1) * stride;
        // With whole groups of `stride` elements, the loads of each member are the same.
        let (start, end) = if stride > 0 && access.is_aligned && self.elements.is_multiple_of(stride as usize) {
            let start = -access.first.offset.rem_euclid(stride);
            if let Some(network) = access.network() {
                return self.load_member(builder, access, -start as usize, network, place);
            }
            (start, start + lanes * stride)
        } else {
            (reach.min(0), reach.max(0) + 1)
        };
        let mut vectors: Vec<(i64, Reg)> = Vec::new();
        let mut pick = |at: i64| {
            let first = (at - (at - start) % lanes).min(end - lanes);
            if vectors.last().is_none_or(|&(known, _)| known != first) {
                vectors.push((first, self.load(builder, &access.adjacent(first, access.lanes), place)));
            }
            (vectors[vectors.len() - 1].1, (at - first) as usize)
        };
        let mut picks: Vec<_> = (0..lanes).map(|lane| pick(lane * stride)).collect();
        if prefers_blends(builder, access) && end - start == lanes * stride {
            let mut in_place = picks.clone();
            in_place.sort_unstable_by_key(|&(_, lane)| lane);
            let blended = picked(builder, &in_place);
            picks.iter_mut().for_each(|pick| pick.0 = blended);
        }
        picked(builder, &picks)
    }

    /// Loads one member of each of some whole groups. Other members share the loads, and the first of the shuffles.
    fn load_member(
        &self,
        builder: &mut Builder,
        access: &Strided,
        member: usize,
        network: Network,
        place: Placement,
    ) -> Reg {
        let (Network { lanes, size }, stride) = (network, access.stride as usize);
        let groups = lanes / size;
        // The last vectors start early, so as to end with the groups.
        let start = |vector: usize| (vector * groups * stride).min(lanes * (stride - 1));
        let load = |vector| self.load(builder, &access.adjacent(start(vector) as i64 - member as i64, lanes), place);
        let vectors = (0..size).map(load).collect();
        let source =
            |vector, lane: usize| ((vector * groups + lane / size) * stride + lane % size - start(vector)) % lanes;
        network.run(builder, vectors, Some(member), source, |lane| lane % groups * size + lane / groups)[member]
    }

    /// Stores lanes whose stride is -1.
    pub(super) fn store_reversed(&self, builder: &mut Builder, access: &Strided, value: Reg) {
        let value = splat(builder, value);
        let reversed = picked(builder, &(0..access.lanes).rev().map(|lane| (value, lane)).collect::<Vec<_>>());
        self.store(builder, &access.adjacent(1 - access.lanes as i64, access.lanes), reversed);
    }
}

/// Whether to blend whole vectors and permute once. An odd stride meets each lane once, and only AVX-512 takes any
/// lanes of two vectors as quickly as it blends them.
fn prefers_blends(builder: &Builder, access: &Strided) -> bool {
    builder.vector_bytes < 64 && access.stride % 2 == 1 && access.lanes.is_power_of_two()
}

/// A vector whose leading lanes are these lanes of these vectors.
pub fn picked(builder: &mut Builder, picks: &[(Reg, usize)]) -> Reg {
    let mut result = picks[0].0;
    let width = builder.lane_count(builder.ty(result));
    // Where each lane is in the result so far, once it is there.
    let mut places: Vec<_> = picks.iter().map(|&(source, lane)| (source == result).then_some(lane)).collect();
    loop {
        let other = places.iter().position(Option::is_none).map_or(result, |missing| picks[missing].0);
        for (place, &(source, lane)) in places.iter_mut().zip(picks) {
            *place = place.or((source == other).then_some(width + lane));
        }
        let count = places.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let lanes = places[..count].iter().enumerate().map(|(lane, place)| place.unwrap_or(lane) as u8).collect();
        result = builder.pure(builder.class(result), Expr::Shuffle(result, other, lanes));
        places.iter_mut().enumerate().for_each(|(lane, place)| *place = place.map(|_| lane));
        if places.iter().all(Option::is_some) {
            return result;
        }
    }
}

/// Transposes a square of lanes.
fn transposed(builder: &mut Builder, rows: Vec<Reg>) -> Vec<Reg> {
    Network { lanes: rows.len(), size: rows.len() }.run(builder, rows, None, |_, lane| lane, |lane| lane)
}

/// Transposes each square of `size` lanes in `size` vectors, by swapping ever smaller blocks across its diagonal.
#[derive(Clone, Copy)]
struct Network {
    lanes: usize,
    size: usize,
}

impl Network {
    /// Computes every row, or only the `wanted` one. Lane `l` of row `r` is first taken from its lane `source(r, l)`,
    /// and lane `l` of a result is last taken from its lane `target(l)`.
    fn run(
        self,
        builder: &mut Builder,
        mut rows: Vec<Reg>,
        wanted: Option<usize>,
        source: impl Fn(usize, usize) -> usize,
        target: impl Fn(usize) -> usize,
    ) -> Vec<Reg> {
        let width = builder.lane_count(builder.ty(rows[0]));
        for block in (0..self.size.ilog2()).rev().map(|level| 1 << level) {
            let mut swapped = |row: usize| {
                if wanted.is_some_and(|wanted| wanted ^ row >= block) {
                    return rows[row];
                }
                let pick = |lane| {
                    let lane = if block == 1 { target(lane) } else { lane };
                    let (from, within) = (row & !block | lane & block, lane & !block | row & block);
                    let within = if 2 * block == self.size { source(from, within) } else { within };
                    (usize::from(lane & block != 0) * width + within) as u8
                };
                let shuffle = Expr::Shuffle(rows[row & !block], rows[row | block], (0..self.lanes).map(pick).collect());
                builder.pure(builder.class(rows[row]), shuffle)
            };
            rows = (0..self.size).map(&mut swapped).collect();
        }
        rows
    }
}
