//! Moves between lanes. Those that stay within the 16-byte blocks of a vector are the cheap ones.

use std::array;

use iced_x86::Code::*;
use xlift_codegen::kernel::Type::{self, I32};

use super::survey::shuffled_lanes;
use super::{Selector, Value};
use crate::loops::bytes::lane_bytes;
use crate::wide::instructions::{Packed, broadcast, evex, sized};
use crate::wide::machine::{Arg, Encoding, Form, View, Width};

/// The number of the first word of the second source.
const SECOND: u8 = 16;
/// For each 32-bit word of a result, which word of two sources it is, if that matters.
type Picks = [Option<u8>; SECOND as usize];

const BLEND: Packed = Packed(VEX_Vpblendd_ymm_ymm_ymmm256_imm8, INVALID);
const BLOCKS: Packed = Packed(VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, EVEX_Vshuff32x4_zmm_k1z_zmm_zmmm512b32_imm8);
const PAIRS: Packed = Packed(VEX_Vshufps_ymm_ymm_ymmm256_imm8, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8);
const UNPACK_LOW: Packed = Packed(VEX_Vunpcklps_ymm_ymm_ymmm256, EVEX_Vunpcklps_zmm_k1z_zmm_zmmm512b32);
const UNPACK_HIGH: Packed = Packed(VEX_Vunpckhps_ymm_ymm_ymmm256, EVEX_Vunpckhps_zmm_k1z_zmm_zmmm512b32);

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

/// One bit for each word that comes from the second source.
fn from_second(picks: Picks) -> u16 {
    picks.iter().rfold(0, |bits, pick| bits << 1 | u16::from(pick.is_some_and(|pick| pick >= SECOND)))
}

/// One instruction on two sources.
#[derive(Clone, Copy)]
struct Step {
    instruction: Packed,
    immediate: Arg,
    swapped: bool,
}

impl Selector<'_> {
    /// The immediate for [`BLOCKS`]. In AVX-512 each half of the result has its own source, unless there is only one.
    fn whole_blocks(&self, picks: Picks, has_one_source: bool) -> Option<Arg> {
        let half = (self.width.bytes() / 8) as u8;
        immediate(picks, self.encoding.pick(4, half / 4), |word, pick| {
            let (source, block) = (pick / SECOND, pick % SECOND / 4);
            let is_allowed = self.encoding == Encoding::Vex || has_one_source || source == word / half;
            (is_allowed && pick % 4 == word % 4).then_some((word / 4, self.encoding.pick(2 * source + block, block)))
        })
    }

    fn find_step(&self, picks: Picks) -> Option<Step> {
        [false, true].into_iter().find_map(|swapped| {
            let picks = picks.map(|pick| pick.map(|pick| if swapped { pick ^ SECOND } else { pick }));
            let step = |instruction, immediate: Option<Arg>| Some(Step { instruction, immediate: immediate?, swapped });
            let blend =
                |word, pick| (BLEND.exists(self.encoding) && pick % SECOND == word).then_some((word, pick / SECOND));
            let pairs = |word, pick| (pick / 4 == word / 4 + 2 * (word & 2)).then_some((word % 4, pick % 4));
            let unpack = |first| {
                follows(picks, |word, pick| pick == first + word % 2 * SECOND + (word & !3) + word % 4 / 2)
                    .then_some(Arg::None)
            };
            step(BLEND, immediate(picks, 1, blend))
                .or_else(|| step(PAIRS, immediate(picks, 2, pairs)))
                .or_else(|| step(UNPACK_LOW, unpack(0)))
                .or_else(|| step(UNPACK_HIGH, unpack(2)))
                .or_else(|| step(BLOCKS, (self.width > Width::Xmm).then(|| self.whole_blocks(picks, false))?))
        })
    }

    /// A step that computes one half of an AVX2 result, and the half in which it leaves that.
    fn find_half(&self, picks: Picks, half: usize) -> Option<(Step, u8)> {
        (0..2).find_map(|place| {
            let moved = array::from_fn(|word| picks[4 * half + word % 4].filter(|_| word / 4 == place));
            Some((self.find_step(moved)?, place as u8))
        })
    }

    pub(super) fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        let (instruction, flexible, source) = match scalar {
            Value::Constant(_) => return scalar,
            Value::Cell(memory) => return Value::Splat(memory),
            Value::Var(var) if self.encoding == Encoding::Evex && !self.is_in_vector(scalar) => {
                let instruction = evex(ty, EVEX_Vpbroadcastd_zmm_k1z_r32, EVEX_Vpbroadcastq_zmm_k1z_r64);
                (instruction, None, var.view(Width::of(ty)).into())
            }
            _ => (broadcast(ty), Some(0), self.on_lanes(ty, 1, |this| this.vector(ty, scalar))),
        };
        self.op(Form::Plain(self.code(instruction), flexible), self.width, &[source]).into()
    }

    pub(super) fn lane(&mut self, ty: Type, vector: Value, lane: usize) -> Value {
        match vector {
            Value::Constant(_) => vector,
            Value::Row(memory) => Value::Cell(memory.plus(lane * lane_bytes(ty))),
            Value::Splat(memory) => Value::Cell(memory),
            _ => self.shuffle(ty, vector, vector, &[lane as u8]),
        }
    }

    /// The part of a vector that has this width and number.
    pub(super) fn extract(&mut self, vector: View, width: Width, number: usize) -> View {
        let extract = match width {
            Width::Xmm => Packed(VEX_Vextracti128_xmmm128_ymm_imm8, EVEX_Vextracti32x4_xmmm128_k1z_zmm_imm8),
            _ => Packed(INVALID, EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8),
        };
        let form = Form::Plain(extract.code(self.encoding, vector.width), None);
        self.op(form, width, &[vector.into(), Arg::byte(number as u8)])
    }

    pub(super) fn shuffle(&mut self, ty: Type, a: Value, b: Value, lanes: &[u8]) -> Value {
        let (words, count) = (sized(ty, 1, 2), self.lane_count(ty) as u8);
        let picks: Picks = array::from_fn(|word| {
            let lane = lanes.get(word / usize::from(words))?;
            Some(lane / count * SECOND + lane % count * words + word as u8 % words)
        });
        self.on_lanes(ty, shuffled_lanes(lanes, count.into()), |this| {
            if a == b || follows(picks, |_, pick| pick < SECOND) {
                return this.permute(ty, a, picks);
            }
            if follows(picks, |_, pick| pick >= SECOND) {
                return this.permute(ty, b, picks);
            }
            // The instructions work on words, so they cannot spread a longer value themselves.
            let [a, b] = [a, b].map(|source| match source {
                Value::Splat(_) => this.in_vector(ty, source).into(),
                _ => source,
            });
            this.mix(ty, a, b, picks)
        })
    }

    /// A shuffle that needs both its sources.
    fn mix(&mut self, ty: Type, a: Value, b: Value, picks: Picks) -> Value {
        let take = |this: &mut Self, Step { instruction, immediate, swapped }| {
            let (a, b) = if swapped { (b, a) } else { (a, b) };
            this.ordered(instruction, ty, a, b, immediate)
        };
        if let Some(step) = self.find_step(picks) {
            return take(self, step);
        }
        if self.encoding == Encoding::Evex {
            return self.mix_freely(ty, a, b, picks);
        }
        if self.width == Width::Ymm {
            // Even or odd lanes: within each half first, and then the middle quarters change places.
            let crossed: Picks = array::from_fn(|word| [0, 1, 4, 5, 2, 3, 6, 7].get(word).copied());
            if let Some(step) = self.find_step(crossed.map(|word| picks[usize::from(word?)])) {
                let quarters = take(self, step);
                return self.permute(ty, quarters, crossed);
            }
            // Interleaving: each half is unpacked on its own.
            if let [Some((low, low_place)), Some((high, high_place))] = [0, 1].map(|half| self.find_half(picks, half)) {
                let (low, high) = (take(self, low), take(self, high));
                return self.ordered(BLOCKS, I32, low, high, Arg::byte(low_place | (2 + high_place) << 4));
            }
        }
        let [a, b] = [(a, 0), (b, 1)].map(|(source, number)| {
            self.permute(ty, source, picks.map(|pick| pick.filter(|pick| pick / SECOND == number)))
        });
        self.ordered(BLEND, ty, a, b, Arg::byte(from_second(picks) as u8))
    }

    /// AVX-512 picks any words of two sources in one instruction.
    fn mix_freely(&mut self, ty: Type, a: Value, b: Value, picks: Picks) -> Value {
        let words = (self.width.bytes() / 4) as u8;
        if follows(picks, |word, pick| pick % SECOND == word) {
            let [a, b] = [a, b].map(|source| self.in_vector(ty, source).into());
            let mask = self.constant_mask(from_second(picks));
            return self.blend(I32, mask, b, a);
        }
        let control = picks.map(|pick| pick.map_or(0, |pick| u64::from(pick / SECOND * words + pick % SECOND)));
        let sources = [self.in_vector(ty, a).into(), self.constant_lanes(control), self.vector(ty, b)];
        let code = self.code(Packed(INVALID, EVEX_Vpermt2ps_zmm_k1z_zmm_zmmm512b32));
        self.op(Form::Overwriting(code), self.width, &sources).into()
    }

    /// A shuffle of one source.
    fn permute(&mut self, ty: Type, source: Value, picks: Picks) -> Value {
        let picks = picks.map(|pick| pick.map(|pick| pick % SECOND));
        if matches!(source, Value::Constant(_) | Value::Splat(_)) || follows(picks, |word, pick| pick == word) {
            return source;
        }
        let (source, half) = (self.vector(ty, source), self.width.bytes() / 2);
        let alike = immediate(picks, 2, |word, pick| (pick / 4 == word / 4).then_some((word % 4, pick % 4)));
        let quarters = |word, pick| (word < 8 && pick % 2 == word % 2).then_some((word / 2, pick / 2));
        let control = |this: &mut Self| this.constant_lanes(picks.map(|pick| pick.unwrap_or(0).into()));
        let (instruction, flexible, sources) = if let Some(immediate) = alike {
            let shuffle = Packed(VEX_Vpshufd_ymm_ymmm256_imm8, EVEX_Vpshufd_zmm_k1z_zmmm512b32_imm8);
            (shuffle, 0, [source, immediate, Arg::None])
        } else if follows(picks, |word, pick| usize::from(pick) == usize::from(word) + half / 4) {
            let source = self.in_variable(source, self.width);
            return self.extract(source, Width::holding(half), 1).into();
        } else if let Some(immediate) = self.whole_blocks(picks, true) {
            let source = self.in_variable(source, self.width).into();
            (BLOCKS, 1, [source, source, immediate])
        } else if follows(picks, |word, pick| pick / 4 == word / 4) {
            let shuffle = Packed(VEX_Vpermilps_ymm_ymm_ymmm256, EVEX_Vpermilps_zmm_k1z_zmm_zmmm512b32);
            (shuffle, 1, [self.in_variable(source, self.width).into(), control(self), Arg::None])
        } else if let Some(immediate) = (self.width == Width::Ymm).then(|| immediate(picks, 2, quarters)).flatten() {
            let shuffle = Packed(VEX_Vpermq_ymm_ymmm256_imm8, EVEX_Vpermq_zmm_k1z_zmmm512b64_imm8);
            (shuffle, 0, [source, immediate, Arg::None])
        } else {
            let (shuffle, control) =
                (Packed(VEX_Vpermps_ymm_ymm_ymmm256, EVEX_Vpermps_zmm_k1z_zmm_zmmm512b32), control(self));
            (shuffle, 1, [self.in_variable(control, self.width).into(), source, Arg::None])
        };
        self.plain(self.code(instruction), self.width, flexible, &sources).into()
    }
}
