//! The primitives of kernel IR that are quicker without their formulas.

use iced_x86::Code::*;
use xlift_codegen::elementwise::Primitive;
use xlift_codegen::kernel::Type::{self, F32, I32};

use super::{Selector, Value};
use crate::loops::{Cell, Class, Expr, Reg};
use crate::wide::instructions::{Packed, evex};
use crate::wide::machine::{Arg, Form, Width};

const HALF: Cell = Cell { bytes: 2, signed: false };

/// Whether a procedure with vectors of this width may hold a primitive as an [`Expr::Primitive`].
pub(crate) fn has_primitive(primitive: Primitive, class: Class, vector_bytes: usize) -> bool {
    let least = match primitive {
        Primitive::Scale => Width::Zmm,
        Primitive::MulHigh if matches!(class, Class::Vector(_)) => Width::Ymm,
        Primitive::WidenHalf | Primitive::RoundHalf | Primitive::NarrowHalf => Width::Ymm,
        Primitive::MulHigh | Primitive::DecodeHalf => return false,
    };
    vector_bytes >= least.bytes()
}

impl Selector<'_> {
    pub(super) fn primitive(&mut self, primitive: Primitive, ty: Type, first: Reg, second: Option<Reg>) -> Value {
        let a = self.read(first);
        match (primitive, second.map(|reg| self.read(reg))) {
            (Primitive::Scale, Some(b)) => {
                let scale =
                    evex(ty, EVEX_Vscalefps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vscalefpd_zmm_k1z_zmm_zmmm512b64_er);
                self.ordered(scale, ty, a, b, Arg::None)
            }
            (Primitive::MulHigh, Some(b)) => self.multiply_high(a, b),
            (Primitive::WidenHalf, None) => {
                let lanes = self.in_vector(I32, a);
                let halves = self.truncate(lanes, HALF);
                self.widen_halves(halves)
            }
            (Primitive::RoundHalf, None) => {
                let halves = self.narrow_to_halves(a);
                self.widen_halves(halves)
            }
            (Primitive::NarrowHalf, None) => {
                // The instruction rounds as well.
                let unrounded = match self.recent(first, u32::MAX) {
                    Some(&Expr::Primitive(Primitive::RoundHalf, source, _)) => self.read(source),
                    _ => a,
                };
                let halves = self.narrow_to_halves(unrounded);
                self.extend(halves, HALF)
            }
            _ => unreachable!("{primitive:?} is left to its formula"),
        }
    }

    fn widen_halves(&mut self, halves: Arg) -> Value {
        let code = self.code(Packed(VEX_Vcvtph2ps_ymm_xmmm128, EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae));
        self.plain(code, self.width, 0, &[halves]).into()
    }

    /// Rounds to nearest, and ties to even.
    fn narrow_to_halves(&mut self, floats: Value) -> Arg {
        let code = self.code(Packed(VEX_Vcvtps2ph_xmmm128_ymm_imm8, EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae));
        let sources = [self.in_vector(F32, floats).into(), Arg::byte(0)];
        self.op(Form::Plain(code, None), self.cells_width(HALF), &sources).into()
    }
}
