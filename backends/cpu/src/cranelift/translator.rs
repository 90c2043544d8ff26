//! The state of a translation to CLIF, and the translation of expressions.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64, I8X16, I32, I64};
use cranelift_codegen::ir::{
    self, AbiParam, Block, Endianness, Function, InsertBuilder, InstBuilder, MemFlagsData, SigRef, Signature,
    StackSlot, Value,
};
use cranelift_codegen::isa::CallConv;
use xlift_codegen::kernel::{Conversion, Type};

use super::VECTOR_BYTES;
use crate::loops::bytes::vector_of;
use crate::loops::{Class, Expr, Operand, Procedure, Reg};

/// Fills an empty function.
pub(super) fn translate(procedure: &Procedure, convention: CallConv, function: &mut Function) {
    function.signature =
        Signature { params: vec![AbiParam::new(I64); 4], returns: vec![AbiParam::new(I32)], call_conv: convention };
    let entry = function.dfg.make_block();
    let mut translator = Translator {
        arguments: std::array::from_fn(|_| function.dfg.append_block_param(entry, I64)),
        cursor: FuncCursor::new(function),
        classes: &procedure.classes,
        held: vec![None; procedure.classes.len()],
        cold: false,
        calls: None,
    };
    translator.enter(entry);
    translator.block(&procedure.body);
    translator.finish();
}

/// What stands for a register.
#[derive(Clone, Copy)]
pub(super) enum Held {
    /// Its value.
    Value(Value),
    /// The 1 or 0 behind a scalar mask. Selects and branches use it as it is.
    Truth(Value),
}

/// What all the calls of a function share.
#[derive(Clone, Copy)]
pub(super) struct Calls {
    pub signature: SigRef,
    /// Holds the array of addresses.
    pub array: StackSlot,
    /// Returns its parameter, the status.
    pub failure: Block,
}

pub(super) struct Translator<'a> {
    pub cursor: FuncCursor<'a>,
    pub classes: &'a [Class],
    arguments: [Value; 4],
    /// The present value of each register that has been defined.
    pub held: Vec<Option<Held>>,
    /// Whether the blocks being made seldom run.
    pub cold: bool,
    pub calls: Option<Calls>,
}

/// The CLIF type of a class.
pub(super) fn type_of(class: Class) -> ir::Type {
    match class {
        Class::Index | Class::Scalar(Type::I64) => I64,
        Class::Scalar(Type::Bool | Type::I32) => I32,
        Class::Scalar(Type::F32) => F32,
        Class::Scalar(Type::F64) => F64,
        Class::Vector(ty) => vector_type(type_of(Class::Scalar(ty))),
    }
}

/// The vector with lanes of this type.
pub(super) fn vector_type(lane: ir::Type) -> ir::Type {
    lane.by(VECTOR_BYTES as u32 / lane.bytes()).expect("a lane fits in a vector")
}

impl<'a> Translator<'a> {
    pub(super) fn ins(&mut self) -> InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    pub(super) fn type_of_value(&self, value: Value) -> ir::Type {
        self.cursor.func.dfg.value_type(value)
    }

    pub(super) fn held(&self, reg: Reg) -> Held {
        self.held[reg.index()].expect("a register is defined before it is read")
    }

    pub(super) fn value(&mut self, reg: Reg) -> Value {
        match self.held(reg) {
            Held::Value(value) => value,
            Held::Truth(truth) => self.cursor.ins().bmask(type_of(self.classes[reg.index()]), truth),
        }
    }

    /// A mask in the form that is cheapest to test.
    pub(super) fn truth(&self, mask: Reg) -> Value {
        let (Held::Value(value) | Held::Truth(value)) = self.held(mask);
        value
    }

    pub(super) fn operand(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Reg(reg) => self.value(reg),
            Operand::Constant(value) => self.ins().iconst(I64, value),
        }
    }

    /// A constant with these bits in every lane.
    pub(super) fn constant(&mut self, ty: ir::Type, bits: u64) -> Value {
        match ty {
            F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            F64 => self.ins().f64const(Ieee64::with_bits(bits)),
            _ if ty.is_vector() => self.lanes(ty, std::iter::repeat(bits)),
            _ => self.ins().iconst(ty, (bits & u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    /// A vector constant with these leading lanes.
    pub(super) fn lanes(&mut self, ty: ir::Type, lanes: impl IntoIterator<Item = u64>) -> Value {
        let bytes = vector_of::<VECTOR_BYTES>(if ty.lane_bits() == 64 { Type::I64 } else { Type::I32 }, lanes);
        let constant = self.cursor.func.dfg.constants.insert(bytes[..].into());
        self.ins().vconst(ty, constant)
    }

    /// Compares a scalar integer with a constant.
    pub(super) fn compare_with(&mut self, relation: IntCC, value: Value, bits: u64) -> Value {
        let constant = self.constant(self.type_of_value(value), bits);
        self.ins().icmp(relation, value, constant)
    }

    pub(super) fn bitcast(&mut self, ty: ir::Type, value: Value) -> Value {
        if self.type_of_value(value) == ty {
            return value;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// Picks the leading lanes, of `size` bytes each, from two vectors.
    pub(super) fn shuffle(&mut self, ty: ir::Type, [a, b]: [Value; 2], size: usize, picks: &[u8]) -> Value {
        let bytes: [u8; VECTOR_BYTES] =
            std::array::from_fn(|byte| picks[byte / size % picks.len()] * size as u8 + (byte % size) as u8);
        let mask = self.cursor.func.dfg.immediates.push(bytes[..].into());
        let [a, b] = [a, b].map(|source| self.bitcast(I8X16, source));
        let shuffled = self.ins().shuffle(a, b, mask);
        self.bitcast(ty, shuffled)
    }

    /// From the last lane to the first, closes the gap where a lane is not selected.
    fn compress(&mut self, ty: ir::Type, mask: Value, vector: Value) -> Value {
        let (size, last) = (ty.lane_type().bytes() as usize, ty.lane_count() as u8 - 1);
        (0..last).rfold(vector, |vector, lane| {
            let others: Vec<u8> = (0..=last).filter(|&other| other != lane).collect();
            let is_kept = self.shuffle(ty.as_int(), [mask; 2], size, &[lane]);
            let closed = self.shuffle(ty, [vector; 2], size, &others);
            self.select(is_kept, vector, closed)
        })
    }

    /// A vector whose leading lanes are computed one at a time.
    pub(super) fn assemble(
        &mut self,
        ty: ir::Type,
        lanes: usize,
        mut compute: impl FnMut(&mut Self, u8) -> Value,
    ) -> Value {
        let first = compute(self, 0);
        (1..lanes as u8).fold(self.ins().scalar_to_vector(ty, first), |vector, lane| {
            let scalar = compute(self, lane);
            self.ins().insertlane(vector, scalar, lane)
        })
    }

    pub(super) fn expression(&mut self, ty: ir::Type, expr: &Expr) -> Held {
        Held::Value(match *expr {
            Expr::Argument(number) => self.arguments[number],
            Expr::Constant(bits) => self.constant(ty, bits),
            Expr::Lanes(ref lanes) => self.lanes(ty, lanes.iter().copied()),
            Expr::Copy(a) => return self.held(a),
            Expr::Index(op, a, b) => {
                let (op, b) = op.on_integers(b);
                let (a, b) = (self.value(a), self.operand(b));
                self.binary(op, a, b)
            }
            Expr::ToIndex(a) | Expr::FromIndex(a) => {
                let a = self.value(a);
                self.convert(Conversion::Numeric, ty, a)
            }
            Expr::Load(address, cell, lanes) => self.load(ty, address, cell, lanes),
            Expr::Gather(ref addresses, cell) => self.assemble(ty, addresses.len(), |this, lane| {
                this.load(ty.lane_type(), addresses[lane as usize], cell, 1)
            }),
            Expr::Splat(a) => {
                let a = self.value(a);
                self.ins().splat(ty, a)
            }
            Expr::Lane(a, lane) => {
                let a = self.value(a);
                self.ins().extractlane(a, lane as u8)
            }
            Expr::Shuffle(a, b, ref picks) => {
                let sources = [a, b].map(|reg| self.value(reg));
                self.shuffle(ty, sources, ty.lane_type().bytes() as usize, picks)
            }
            Expr::Compress(mask, a) => {
                let [mask, a] = [mask, a].map(|reg| self.value(reg));
                self.compress(ty, mask, a)
            }
            Expr::Count(mask) => {
                let mask = self.value(mask);
                let signs = self.ins().vhigh_bits(I64, mask);
                self.ins().popcnt(signs)
            }
            Expr::Unary(op, a) => {
                let a = self.value(a);
                self.unary(op, a)
            }
            Expr::Binary(op, a, b) => {
                if let Some(truth) = self.logic(op, a, b) {
                    return Held::Truth(truth);
                }
                let [a, b] = [a, b].map(|reg| self.value(reg));
                self.binary(op, a, b)
            }
            Expr::Compare(relation, a, b) => {
                let [a, b] = [a, b].map(|reg| self.value(reg));
                let result = self.compare(relation, a, b);
                return if ty.is_vector() { Held::Value(result) } else { Held::Truth(result) };
            }
            Expr::Primitive(primitive, ..) => unreachable!("{primitive:?} is left to its formula"),
            Expr::MulAdd(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|reg| self.value(reg));
                self.ins().fma(a, b, c)
            }
            Expr::Select(mask, a, b) => {
                let [a, b] = [a, b].map(|reg| self.value(reg));
                self.select(self.truth(mask), a, b)
            }
            Expr::Convert(Conversion::Numeric, a) if matches!(self.held(a), Held::Truth(_)) && ty.is_int() => {
                return self.held(a);
            }
            Expr::Convert(conversion, a) => {
                let a = self.value(a);
                self.convert(conversion, ty, a)
            }
        })
    }
}
