//! Moves between lanes. Those that stay within the halves of a vector are the cheap ones.

use std::array;

use iced_x86::Code::{self, *};
use xlift_codegen::kernel::Type::{self, I32};

use super::{Selector, Value, sized};
use crate::loops::bytes::lane_bytes;
use crate::wide::machine::{Arg, Width};

/// For each 32-bit word of a result, which of the sixteen words of two sources it is, if that matters.
type Picks = [Option<u8>; 8];

/// The immediate that makes an instruction do a shuffle. Given a word and its pick, `field` says which field of
/// `bits` bits decides that word and what it must hold, or that the instruction cannot make the pick.
fn immediate(picks: Picks, bits: u8, field: impl Fn(u8, u8) -> Option<(u8, u8)>) -> Option<Arg> {
    let (mut immediate, mut decided) = (0u8, 0u8);
    for (word, pick) in (0..).zip(picks) {
        let Some(pick) = pick else { continue };
        let (field, value) = field(word, pick)?;
        let (mask, value) = (((1 << bits) - 1) << (field * bits), value << (field * bits));
        if (immediate ^ value) & decided & mask != 0 {
            return None;
        }
        (immediate, decided) = (immediate | value, decided | mask);
    }
    Some(Arg::byte(immediate))
}

fn follows(picks: Picks, rule: impl Fn(u8, u8) -> bool) -> bool {
    (0..).zip(picks).all(|(word, pick)| pick.is_none_or(|pick| rule(word, pick)))
}

fn whole_halves(picks: Picks) -> Option<Arg> {
    immediate(picks, 4, |word, pick| (pick % 4 == word % 4).then_some((word / 4, pick / 4)))
}

/// One instruction on two sources.
#[derive(Clone, Copy)]
struct Step {
    code: Code,
    immediate: Arg,
    swapped: bool,
}

impl Step {
    fn find(picks: Picks) -> Option<Self> {
        [false, true].into_iter().find_map(|swapped| {
            let picks = picks.map(|pick| pick.map(|pick| if swapped { pick ^ 8 } else { pick }));
            let step = |code, immediate: Option<Arg>| Some(Self { code, immediate: immediate?, swapped });
            let blend = |word, pick| (pick % 8 == word).then_some((word, pick / 8));
            let pairs = |word, pick| (pick / 4 == word / 4 + (word & 2)).then_some((word % 4, pick % 4));
            let unpack = |first| {
                follows(picks, |word, pick| pick == first + word % 2 * 8 + (word & 4) + word % 4 / 2)
                    .then_some(Arg::None)
            };
            step(VEX_Vpblendd_ymm_ymm_ymmm256_imm8, immediate(picks, 1, blend))
                .or_else(|| step(VEX_Vshufps_ymm_ymm_ymmm256_imm8, immediate(picks, 2, pairs)))
                .or_else(|| step(VEX_Vunpcklps_ymm_ymm_ymmm256, unpack(0)))
                .or_else(|| step(VEX_Vunpckhps_ymm_ymm_ymmm256, unpack(2)))
                .or_else(|| step(VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, whole_halves(picks)))
        })
    }

    /// A step that computes one half of the result, and the half in which it leaves that.
    fn find_half(picks: Picks, half: usize) -> Option<(Self, u8)> {
        (0..2).find_map(|place| {
            let moved = array::from_fn(|word| picks[4 * half + word % 4].filter(|_| word / 4 == place));
            Some((Self::find(moved)?, place as u8))
        })
    }
}

impl Selector<'_> {
    pub(super) fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        let source = match scalar {
            Value::Constant(_) => return scalar,
            Value::Cell(memory) => memory.into(),
            _ => self.vector(ty, scalar).at_width(Width::Xmm),
        };
        let code = sized(ty, VEX_Vpbroadcastd_ymm_xmmm32, VEX_Vpbroadcastq_ymm_xmmm64);
        self.plain(code, Width::Ymm, 0, &[source]).into()
    }

    pub(super) fn lane(&mut self, ty: Type, vector: Value, lane: usize) -> Value {
        match vector {
            Value::Constant(_) => vector,
            Value::Row(memory) => Value::Cell(memory.plus(lane * lane_bytes(ty))),
            _ => self.shuffle(ty, vector, vector, &[lane as u8]),
        }
    }

    pub(super) fn shuffle(&mut self, ty: Type, a: Value, b: Value, lanes: &[u8]) -> Value {
        let words = sized(ty, 1, 2);
        let picks: Picks =
            array::from_fn(|word| lanes.get(word / words).map(|&lane| lane * words as u8 + (word % words) as u8));
        if a == b || follows(picks, |_, pick| pick < 8) {
            return self.permute(ty, a, picks);
        }
        if follows(picks, |_, pick| pick >= 8) {
            return self.permute(ty, b, picks);
        }
        let take = |this: &mut Self, Step { code, immediate, swapped }| {
            let (a, b) = if swapped { (b, a) } else { (a, b) };
            this.ordered(code, ty, a, b, immediate)
        };
        if let Some(step) = Step::find(picks) {
            return take(self, step);
        }
        // Even or odd lanes: within each half first, and then the middle quarters change places.
        let crossed = [0, 1, 4, 5, 2, 3, 6, 7];
        if let Some(step) = Step::find(crossed.map(|word| picks[usize::from(word)])) {
            let quarters = take(self, step);
            return self.permute(ty, quarters, crossed.map(Some));
        }
        // Interleaving: each half is unpacked on its own.
        if let [Some((low, low_place)), Some((high, high_place))] = [0, 1].map(|half| Step::find_half(picks, half)) {
            let (low, high) = (take(self, low), take(self, high));
            let places = Arg::byte(low_place | (2 + high_place) << 4);
            return self.ordered(VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, I32, low, high, places);
        }
        let [a, b] = [(a, 0), (b, 1)]
            .map(|(source, number)| self.permute(ty, source, picks.map(|pick| pick.filter(|pick| pick / 8 == number))));
        let from_second = picks.iter().rfold(0, |bits, pick| bits << 1 | pick.map_or(0, |pick| pick / 8));
        self.ordered(VEX_Vpblendd_ymm_ymm_ymmm256_imm8, ty, a, b, Arg::byte(from_second))
    }

    /// A shuffle of one source.
    fn permute(&mut self, ty: Type, source: Value, picks: Picks) -> Value {
        let picks = picks.map(|pick| pick.map(|pick| pick % 8));
        if matches!(source, Value::Constant(_)) || follows(picks, |word, pick| pick == word) {
            return source;
        }
        let source = self.vector(ty, source);
        let alike = immediate(picks, 2, |word, pick| (pick / 4 == word / 4).then_some((word % 4, pick % 4)));
        let quarters = immediate(picks, 2, |word, pick| (pick % 2 == word % 2).then_some((word / 2, pick / 2)));
        let control = |this: &mut Self| this.constant_lanes(picks.map(|pick| pick.unwrap_or(0).into()));
        let (code, flexible, sources) = if let Some(immediate) = alike {
            (VEX_Vpshufd_ymm_ymmm256_imm8, 0, [source, immediate, Arg::None])
        } else if let Some(immediate) = whole_halves(picks) {
            let source = self.in_variable(source, Width::Ymm).into();
            (VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, 1, [source, source, immediate])
        } else if follows(picks, |word, pick| pick / 4 == word / 4) {
            let source = self.in_variable(source, Width::Ymm).into();
            (VEX_Vpermilps_ymm_ymm_ymmm256, 1, [source, control(self), Arg::None])
        } else if let Some(immediate) = quarters {
            (VEX_Vpermq_ymm_ymmm256_imm8, 0, [source, immediate, Arg::None])
        } else {
            let control = control(self);
            (VEX_Vpermps_ymm_ymm_ymmm256, 1, [self.in_variable(control, Width::Ymm).into(), source, Arg::None])
        };
        self.plain(code, Width::Ymm, flexible, &sources).into()
    }
}
