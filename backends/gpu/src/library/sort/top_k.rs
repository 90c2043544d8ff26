//! The largest elements of each row.
//!
//! A long row is dealt into groups, and one pass at the speed of memory finds the best of each. The `k` best of all lie
//! in the `k` groups with the best winners. So two short sorts finish the job, whatever the order of the input.

use xlift_codegen::library::TopK;
use xlift_hlo::{ElementKind, ElementType, Result};

use super::records::{Job, Record, Store, Table, ascends, commit, flat, or_filler, position, select};
use super::rows::{Rows, check_length};
use crate::draft::Draft;
use crate::ir::{Binary, Type, Val};
use crate::{Argument, Capabilities, Routine};

/// Rows up to this long are sorted whole, which takes less than two more launches.
const SHORT_ROW: usize = 256;
/// Smaller groups rule out too little, and larger ones leave too few threads.
const GROUP_SIZES: [usize; 2] = [4, 256];
/// The loads that a thread has in flight.
const UNROLLED: usize = 16;

pub(in crate::library) fn launches(call: &TopK, capabilities: &Capabilities) -> Result<Routine> {
    let TopK { rows: count, length, k, .. } = *call;
    check_length(length)?;
    let mut routine = Routine::default();
    let rows = |length| Rows {
        count,
        length,
        kept: k,
        are_interleaved: false,
        index: capabilities.index_type(count * call.length),
    };
    let whole = Round { call, source: Source::Operand, ranking: None };
    // This makes both sorts about as long.
    let members = (1 << (length / k).isqrt().ilog2()).min(GROUP_SIZES[1]);
    if length <= SHORT_ROW || members < GROUP_SIZES[0] {
        rows(length).sort(&mut routine, &whole, capabilities);
        return Ok(routine);
    }

    let groups = length.div_ceil(members);
    let [winners, ranking] = [groups, k].map(|length| Table::new(&mut routine, &whole.columns(), count, length));
    whole.find_winners(&mut routine, &rows(groups), members, &winners, capabilities);
    let among_winners = Round { call, source: Source::Winners(&winners), ranking: Some(&ranking) };
    rows(groups).sort(&mut routine, &among_winners, capabilities);
    let among_members = Round { source: Source::Members { ranking: &ranking, groups }, ..whole };
    rows(k * members).sort(&mut routine, &among_members, capabilities);
    Ok(routine)
}

enum Source<'a> {
    Operand,
    Winners(&'a Table),
    /// All of the groups whose winners are in a ranking. Position `p` belongs to group `p % groups`.
    Members {
        ranking: &'a Table,
        groups: usize,
    },
}

/// One selection of `k` records.
struct Round<'a> {
    call: &'a TopK,
    source: Source<'a>,
    /// Where they go, if not to the results.
    ranking: Option<&'a Table>,
}

impl Round<'_> {
    /// The operand's bits, with the sign extended.
    fn bits(&self) -> ElementType {
        ElementType::integer(true, 8 * self.call.element.host_bytes()).expect("an element that is not packed")
    }

    /// Maps an element to a key that ascends as it descends. It is its own inverse.
    fn flipped<'b>(&self, bits: Val<'b>) -> Val<'b> {
        let top = bits.ty().bits() as usize - 1;
        let magnitude = bits.like(-1) >> 1;
        match self.call.element.kind() {
            ElementKind::Float => bits ^ (!bits.binary(Binary::Sar, top) & magnitude),
            ElementKind::Signed => bits ^ magnitude,
            _ => !bits,
        }
    }

    /// The record of a position, which may be past the end.
    fn record<'b>(&self, b: &'b Draft, row: Val<'b>, place: Val<'b>) -> Record<'b> {
        let length = self.call.length;
        let bits = b.array(Argument::Step(0), self.bits()).load(flat(row, length, place.min(length - 1)));
        or_filler(place.lt(length), &[self.flipped(bits), place])
    }

    /// Launches a thread for each group. Neighbouring threads read neighbouring elements.
    fn find_winners(
        &self,
        routine: &mut Routine,
        groups: &Rows,
        members: usize,
        winners: &Table,
        capabilities: &Capabilities,
    ) {
        let b = &Draft::new(capabilities.full_block().min(128));
        let (number, count) = (flat(b.block().to(groups.index), b.threads(), b.thread()), groups.count * groups.length);
        b.when(number.lt(count), || {
            let (row, group) = (number / groups.length, (number % groups.length).to(Type::I32));
            let best = b.fold_range(b.int(0), members, UNROLLED, &self.record(b, row, group), |first, best| {
                let records =
                    (0..members.min(UNROLLED)).map(|next| self.record(b, row, (first + next) * groups.length + group));
                records.fold(best.to_vec(), |best, record| select(ascends(&record, &best), &record, &best))
            });
            commit(winners.write(b, row, group, &best));
        });
        b.launch(routine, "top_k_groups", count.div_ceil(b.threads()));
    }
}

impl Job for Round<'_> {
    fn columns(&self) -> Vec<ElementType> {
        vec![if self.call.element.bits() == 64 { ElementType::U64 } else { ElementType::U32 }, ElementType::U32]
    }

    fn read<'b>(&self, b: &'b Draft, row: Val<'b>, place: Val<'b>) -> Record<'b> {
        match self.source {
            Source::Operand => self.record(b, row, place),
            Source::Winners(winners) => winners.read(b, row, place),
            Source::Members { ranking, groups } => {
                let group = position(&ranking.read(b, row, place % self.call.k)) % groups;
                self.record(b, row, place / self.call.k * groups + group)
            }
        }
    }

    fn write<'b>(&self, b: &'b Draft, row: Val<'b>, place: Val<'b>, record: &[Val<'b>]) -> Vec<Store<'b>> {
        if let Some(ranking) = self.ranking {
            return ranking.write(b, row, place, record);
        }
        let index = flat(row, self.call.k, place);
        vec![
            (b.array(Argument::Step(1), self.bits()), index, self.flipped(record[0])),
            (b.array(Argument::Step(2), ElementType::S32), index, position(record)),
        ]
    }
}
