//! Stable sorts. Only keys and positions move; the results are then gathered by position.

mod merge;
mod records;
mod rows;
mod tile;
pub(super) mod top_k;

use xlift_codegen::elementwise::stored_type;
use xlift_codegen::kernel::{Function, Node};
use xlift_codegen::library::{Sort, SortOrder};
use xlift_hlo::{ArrayShape, ElementType, Result};

use self::records::{FILLER, Job, Record, Store, ascends, position, select};
use self::rows::{Rows, check_length};
use crate::draft::Draft;
use crate::ir::Val;
use crate::{Argument, Capabilities, Routine};

/// The most bytes of keys in a record. Further keys are read from their operands at each comparison.
const CARRIED_BYTES: usize = 16;

pub(super) fn launches(call: &Sort, comparator: Option<&Function>, capabilities: &Capabilities) -> Result<Routine> {
    let [outer, length, inner] = call.sizes;
    check_length(length)?;
    let index = capabilities.index_type(outer * length * inner);
    let rows = Rows { count: outer * inner, length, kept: length, are_interleaved: inner > 1, index };
    let mut routine = Routine::default();
    rows.sort(&mut routine, &Operands::new(call, comparator), capabilities);
    let elements = call.operands.iter().chain(call.results.iter().map(|&operand| &call.operands[operand]));
    let bytes = Vec::from_iter(elements.map(|&element| ArrayShape::new(element, &call.sizes).device_bytes()));
    routine.bundle(capabilities, |number| bytes[number]);
    Ok(routine)
}

struct Operands<'a> {
    call: &'a Sort,
    comparator: Option<&'a Function>,
    /// The operands that decide the order.
    keys: Vec<usize>,
    /// How many of them a record holds.
    carried: usize,
}

/// An element as a register holds it.
fn widened(element: ElementType) -> ElementType {
    if element.bits() < 32 { ElementType::U32 } else { element }
}

/// The operands that a comparator reads.
fn compared(comparator: &Function) -> Vec<usize> {
    let graph = &comparator.graph;
    let operand = |value| if let Node::Argument(number) = graph[value] { Some(number / 2) } else { None };
    let mut keys: Vec<_> =
        graph.needed_by(comparator.results.iter().copied()).into_iter().filter_map(operand).collect();
    keys.dedup();
    keys
}

impl<'a> Operands<'a> {
    fn new(call: &'a Sort, comparator: Option<&'a Function>) -> Self {
        let keys = match call.order {
            SortOrder::Keys(count) => (0..count).collect(),
            SortOrder::Comparator => compared(comparator.expect("the plan compiles the comparator")),
        };
        let mut bytes = 0;
        let fits = |&&key: &&usize| {
            bytes += widened(call.operands[key]).host_bytes();
            bytes <= CARRIED_BYTES
        };
        Self { call, comparator, carried: keys.iter().take_while(fits).count(), keys }
    }

    fn index<'b>(&self, row: Val<'b>, place: Val<'b>) -> Val<'b> {
        let [outer, length, inner] = self.call.sizes;
        let first = if outer == 1 { row } else { row / inner * (length * inner) + row % inner };
        first + place.to(row.ty()) * inner
    }

    fn load<'b>(&self, b: &'b Draft, operand: usize, row: Val<'b>, place: Val<'b>) -> Val<'b> {
        b.array(Argument::Step(operand), self.call.operands[operand]).load(self.index(row, place))
    }

    /// The element of an operand that a record stands for.
    fn element<'b>(&self, b: &'b Draft, operand: usize, row: Val<'b>, record: &[Val<'b>]) -> Val<'b> {
        match self.keys[..self.carried].iter().position(|&key| key == operand) {
            Some(column) => record[column],
            None => self.load(b, operand, row, position(record).min(self.call.sizes[1] - 1)),
        }
    }

    /// What the comparator, or the keys, say of two records.
    fn compare<'b>(&self, b: &'b Draft, row: Val<'b>, records: [&[Val<'b>]; 2]) -> Val<'b> {
        let [first, second] =
            records.map(|record| Vec::from_iter(self.keys.iter().map(|&key| self.element(b, key, row, record))));
        let Some(comparator) = self.comparator else { return ascends(&first, &second) };
        let unread = self.call.operands.iter().flat_map(|&element| [b.constant(stored_type(element), 0); 2]);
        let mut arguments: Vec<_> = unread.collect();
        for (number, &key) in self.keys.iter().enumerate() {
            (arguments[2 * key], arguments[2 * key + 1]) = (first[number], second[number]);
        }
        b.call(comparator, &arguments)[0]
    }
}

impl Job for Operands<'_> {
    fn columns(&self) -> Vec<ElementType> {
        self.keys[..self.carried]
            .iter()
            .map(|&key| widened(self.call.operands[key]))
            .chain([ElementType::U32])
            .collect()
    }

    fn read<'b>(&self, b: &'b Draft, row: Val<'b>, place: Val<'b>) -> Record<'b> {
        self.keys[..self.carried].iter().map(|&key| self.load(b, key, row, place)).chain([place]).collect()
    }

    fn write<'b>(&self, b: &'b Draft, row: Val<'b>, place: Val<'b>, record: &[Val<'b>]) -> Vec<Store<'b>> {
        let Sort { operands, results, .. } = self.call;
        let store = |(number, &operand): (usize, &usize)| {
            let result = b.array(Argument::Step(operands.len() + number), operands[operand]);
            (result, self.index(row, place), self.element(b, operand, row, record))
        };
        results.iter().enumerate().map(store).collect()
    }

    fn is_plain(&self) -> bool {
        self.comparator.is_none() && self.carried == self.keys.len()
    }

    fn is_before<'b>(&self, b: &'b Draft, row: Val<'b>, [first, second]: [&[Val<'b>]; 2]) -> Val<'b> {
        if self.is_plain() {
            return ascends(first, second);
        }
        // As in any stable sort, the only question is whether the later record overtakes the earlier.
        let is_earlier = position(first).lt(position(second));
        let (earlier, later) = (select(is_earlier, first, second), select(is_earlier, second, first));
        is_earlier ^ (position(&later).differs(FILLER) & self.compare(b, row, [&later, &earlier]))
    }

    fn stores(&self) -> usize {
        self.call.results.len()
    }
}
