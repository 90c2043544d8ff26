//! Scatters in index order. The threads of one unit of each key apply all the units of that key.

use xlift_codegen::library::{LibraryCall, Sort, SortOrder};
use xlift_hlo::{ElementType, Result};

use super::Grid;
use super::units::Units;
use crate::ir::{Atomic, Type, Val};
use crate::map::Job;
use crate::map::writer::{Slots, Writer};
use crate::{Routine, library};

/// In one launch, where each unit looks through the others for its key.
pub fn by_comparing(job: &Job, units: &Units, routine: &mut Routine) {
    let grid = Grid::new(job, units.threads());
    let (builder, writer) = (&grid.builder, Writer::new(&grid.builder, job));
    grid.crew(&writer).each(units.threads(), |thread| {
        let (unit, item) = units.divide(thread);
        let unit = if units.count == 1 { writer.count(0) } else { unit };
        let key = units.key(&writer, unit);
        let is_last = builder.fold_range(unit + 1, units.count, 1, &[key.ge(0)], |later, is_last| {
            vec![is_last[0] & units.key(&writer, later).differs(key)]
        });
        builder.when(is_last[0], || {
            units.replace(&writer, key, item, |stored, combined| {
                if units.overwrites() {
                    return combined(stored, unit);
                }
                builder.fold_range(writer.count(0), unit + 1, 1, stored, |earlier, stored| {
                    builder.guarded(units.key(&writer, earlier).equals(key), stored, || combined(stored, earlier))
                })
            });
        });
    });
    grid.builder.launch(routine, "scatter_in_order", grid.blocks);
}

/// For an overwrite: the units clear their keys' slots in a table, and then leave the greatest of their numbers there.
pub fn by_claiming(job: &Job, units: &Units, slots: usize, routine: &mut Routine) {
    let table = routine.workspace(slots * 4);
    for (name, op) in [("scatter_clear", Atomic::Exchange), ("scatter_claim", Atomic::Max)] {
        let grid = Grid::new(job, units.count);
        let writer = Writer::new(&grid.builder, job);
        grid.crew(&writer).each(units.count, |unit| {
            let (key, table) = (units.key(&writer, unit), grid.builder.array(table, ElementType::S32));
            let number = if op == Atomic::Max { unit } else { writer.count(0) };
            grid.builder.when(key.ge(0), || _ = table.atomic(op, key / units.spacing, number));
        });
        grid.builder.launch(routine, name, grid.blocks);
    }
    let grid = Grid::new(job, units.threads());
    let (builder, writer) = (&grid.builder, Writer::new(&grid.builder, job));
    grid.crew(&writer).each(units.threads(), |thread| {
        let (unit, item) = units.divide(thread);
        let key = units.key(&writer, unit);
        builder.when(key.ge(0), || {
            let is_last = grid.builder.array(table, ElementType::S32).load(key / units.spacing).equals(unit);
            builder.when(is_last, || units.replace(&writer, key, item, |stored, combined| combined(stored, unit)));
        });
    });
    grid.builder.launch(routine, "scatter_claimed", grid.blocks);
}

/// A stable sort of the units by their keys puts those of each key together, and in order.
pub fn by_sorting(job: &Job, units: &Units, routine: &mut Routine) -> Result<()> {
    let element = if job.ty == Type::I32 { ElementType::U32 } else { ElementType::U64 };
    let lists = [(); 4].map(|()| routine.workspace(units.count * element.host_bytes()));

    let grid = Grid::new(job, units.count);
    let writer = Writer::new(&grid.builder, job);
    grid.crew(&writer).each(units.count, |unit| {
        Slots::global(&writer, job.ty, lists[0]).set(unit, units.key(&writer, unit));
        Slots::global(&writer, job.ty, lists[1]).set(unit, unit);
    });
    grid.builder.launch(routine, "scatter_keys", grid.blocks);

    let sort =
        Sort { sizes: [1, units.count, 1], operands: vec![element; 2], results: vec![0, 1], order: SortOrder::Keys(1) };
    routine.include(library::launches(&LibraryCall::Sort(sort), None, job.capabilities)?, &lists);

    let grid = Grid::new(job, units.threads());
    let (builder, writer) = (&grid.builder, Writer::new(&grid.builder, job));
    grid.crew(&writer).each(units.threads(), |thread| {
        let [keys, numbers] = [lists[2], lists[3]].map(|list| Slots::global(&writer, job.ty, list));
        let (position, item) = units.divide(thread);
        let key = keys.get(position);
        let is_in_run = |position| {
            builder.guarded(Val::below(position, units.count), &[builder.truth(false)], || {
                vec![keys.get(position).equals(key)]
            })[0]
        };
        let is_at_end = !is_in_run(position + if units.overwrites() { 1 } else { -1 });
        builder.when(key.ge(0) & is_at_end, || {
            units.replace(&writer, key, item, |stored, combined| {
                if units.overwrites() {
                    return combined(stored, numbers.get(position));
                }
                let first = [&[builder.truth(true), position], stored].concat();
                let last = builder.repeat(&first, |state| {
                    let next = state[1] + 1;
                    [vec![is_in_run(next), next], combined(&state[2..], numbers.get(state[1]))].concat()
                });
                last[2..].to_vec()
            });
        });
    });
    grid.builder.launch(routine, "scatter_sorted", grid.blocks);
    Ok(())
}
