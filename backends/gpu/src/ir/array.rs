//! Loads and stores: the one place where elements become bytes and bits.

use xlift_codegen::elementwise::stored_type;
use xlift_hlo::ElementType;

use super::{Address, Atomic, Binary, Builder, Cell, Memory, Operand, Stmt, Type, Val};

/// Elements in memory, which load and store as they do in kernel IR: one of under 32 bits is its bits in an `I32`.
///
/// An index is an `I64`, or an `I32` below 2^30.
#[derive(Clone, Copy)]
pub struct Array<'b> {
    builder: &'b Builder,
    memory: Memory,
    /// The byte at which it starts.
    start: usize,
    element: ElementType,
}

impl<'b> Array<'b> {
    pub(super) fn new(builder: &'b Builder, memory: Memory, start: usize, element: ElementType) -> Self {
        Self { builder, memory, start, element }
    }

    /// The type of its elements.
    pub fn element(self) -> ElementType {
        self.element
    }

    /// The same memory, as other elements.
    pub fn cast(self, element: ElementType) -> Self {
        Self { element, ..self }
    }

    /// The launch's buffer whose number is in a register, with these elements.
    pub fn picked(self, number: Val) -> Self {
        match number.operand() {
            Operand::Reg(reg) => Self { memory: Memory::Picked(reg), ..self },
            Operand::Constant(_, number) => self.builder.buffer(number as usize, self.element),
        }
    }

    /// The address of an element, or of the byte that holds it.
    pub fn address(self, index: Val<'b>) -> Address {
        let bits = self.element.bits();
        let scale = if self.element.is_packed() { 1 } else { self.element.host_bytes() };
        let index = if self.element.is_packed() { index / (8 / bits) } else { index };
        let index = if self.memory == Memory::Shared { index.to(Type::I32) } else { index };
        let (rest, constant) = index.split();
        let (rest, constant) =
            if rest.known().is_some() || constant.unsigned_abs() < 1 << 27 { (rest, constant) } else { (index, 0) };
        let index = if let Operand::Reg(reg) = rest.operand() { Some((reg, scale as u8)) } else { None };
        Address { memory: self.memory, index, offset: self.start as i64 + constant * scale as i64 }
    }

    /// The bits that an element takes up.
    fn bits(self) -> usize {
        if self.element.is_packed() { self.element.bits() } else { 8 * self.element.host_bytes() }
    }

    /// The cell, and the number of them, that hold `count` neighbours.
    fn cells(self, count: usize) -> (Cell, usize) {
        let bytes = (count * self.bits()).div_ceil(8);
        let each = bytes.min((self.bits() / 8).max(4));
        let signed = count == 1 && !self.element.is_packed() && self.element.is_signed();
        (Cell { bytes: each as u8, signed }, bytes / each)
    }

    /// How many elements the widest access takes.
    pub fn widest(self) -> usize {
        128 / self.bits()
    }

    /// The element that starts at bit `shift` of a word.
    pub fn extract(self, word: Val<'b>, shift: Val<'b>) -> Val<'b> {
        let spare = 32 - self.bits();
        if self.element.is_signed() {
            (word << (shift.like(spare) - shift)).binary(Binary::Sar, spare)
        } else {
            (word >> shift) & self.mask()
        }
    }

    /// The bits of an element of under 32.
    pub fn mask(self) -> usize {
        (1 << self.bits()) - 1
    }

    /// For an element of under 32 bits: the array of words, the one that holds it, and the bit at which it starts.
    pub fn word(self, index: Val<'b>) -> (Self, Val<'b>, Val<'b>) {
        let each = 32 / self.bits();
        (self.cast(ElementType::U32), index / each, (index % each).to(Type::I32) * self.bits())
    }

    /// One element.
    pub fn load(self, index: Val<'b>) -> Val<'b> {
        self.load_vector(index, 1)[0]
    }

    /// A power of two of neighbours, from an index that is a multiple of their count or of [`widest`](Self::widest).
    pub fn load_vector(self, index: Val<'b>, count: usize) -> Vec<Val<'b>> {
        let (builder, bits, widest) = (self.builder, self.bits(), self.widest());
        if count > widest {
            return (0..count).step_by(widest).flat_map(|first| self.load_vector(index + first, widest)).collect();
        }
        let (cell, cells) = self.cells(count);
        let registers: smallvec::SmallVec<_> =
            (0..cells).map(|_| builder.register(stored_type(self.element))).collect();
        let words: Vec<_> = registers.iter().map(|&reg| builder.value(reg)).collect();
        builder.push(Stmt::Load(registers, self.address(index), cell));
        if bits == 8 * usize::from(cell.bytes) {
            return words;
        }
        let first = if count * bits < 8 { (index % (8 / bits)).to(Type::I32) * bits } else { builder.int(0) };
        (0..count).map(|lane| self.extract(words[lane * bits / 32], first + lane * bits % 32)).collect()
    }

    /// Writes one element. Other threads may be writing packed elements of the same word in this way.
    pub fn store(self, index: Val<'b>, value: Val<'b>) {
        if self.element.is_packed() {
            let (words, word, shift) = self.word(index);
            words.atomic(Atomic::And, word, !(shift.like(self.mask()) << shift));
            words.atomic(Atomic::Or, word, (value & self.mask()) << shift);
        } else {
            self.store_vector(index, &[value]);
        }
    }

    /// Writes neighbours, under the rules of [`load_vector`](Self::load_vector).
    pub fn store_vector(self, index: Val<'b>, values: &[Val<'b>]) {
        let (bits, widest) = (self.bits(), self.widest());
        if values.len() * bits < 8 {
            return values.iter().enumerate().for_each(|(lane, &value)| self.store(index + lane, value));
        }
        for (number, values) in values.chunks(widest).enumerate() {
            let (cell, cells) = self.cells(values.len());
            let join = |values: &[Val<'b>]| match values {
                [value] => value.operand(),
                _ => {
                    let placed = values.iter().enumerate().map(|(lane, &value)| (value & self.mask()) << (lane * bits));
                    placed.fold(self.builder.int(0), |word, value| word | value).operand()
                }
            };
            let words = values.chunks(values.len() / cells).map(join).collect();
            self.builder.push(Stmt::Store(self.address(index + number * widest), cell, words));
        }
    }

    /// One integer or narrow element, from a word that other threads may be updating with atomics.
    pub fn load_atomically(self, index: Val<'b>) -> Val<'b> {
        if self.bits() >= 32 {
            return self.atomic(Atomic::Or, index, self.builder.constant(stored_type(self.element), 0));
        }
        let (words, word, shift) = self.word(index);
        self.extract(words.load_atomically(word), shift)
    }

    /// Updates an element of 32 or 64 bits, and returns what it held.
    pub fn atomic(self, op: Atomic, index: Val<'b>, value: Val<'b>) -> Val<'b> {
        let old = self.builder.register(value.ty());
        self.builder.push(Stmt::Atomic(Some(old), op, self.address(index), value.operand()));
        self.builder.value(old)
    }
}
