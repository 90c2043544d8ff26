//! Turns the text of one instruction into an [`Instruction`].

use std::collections::VecDeque;

use super::lexer::Lexer;
use super::operands::{Operand, Scalar, operand};
use super::scope::Scope;
use super::{Access, Collective, Instruction, Modifiers, Op, Shuffle, Space, Type, Vote};
use crate::alu::{self, Computation};
use crate::lanes::{ALL, Register};

const B32: Type = Type::Bits(32);
const SCOPES: &[&str] = &["cta", "gpu", "sys"];

/// Hints about caches, which change no value.
const CACHE_HINTS: &[&str] = &[
    "ca",
    "cg",
    "cs",
    "lu",
    "cv",
    "wb",
    "wt",
    "L1::evict_normal",
    "L1::evict_unchanged",
    "L1::evict_first",
    "L1::evict_last",
    "L1::no_allocate",
    "L2::64B",
    "L2::128B",
    "L2::256B",
];

pub struct Decoder<'a, 's> {
    pub scope: &'s mut Scope<'a>,
    pub operands: VecDeque<Operand<'a>>,
    pub writes: Vec<Register>,
    pub reads: Vec<Register>,
    modifiers: Modifiers<'a>,
    guard: Option<(Register, bool)>,
    line: u32,
    label: Option<&'a str>,
}

impl<'a, 's> Decoder<'a, 's> {
    /// Appends the instruction that starts with `first` to the kernel. For a branch, returns its index and its label.
    pub fn instruction(
        first: &'a str,
        lexer: &mut Lexer<'a>,
        scope: &'s mut Scope<'a>,
    ) -> Result<Option<(usize, &'a str)>, String> {
        let (line, mut word, mut guard) = (lexer.line, first, None);
        if first == "@" {
            let negated = lexer.accept("!");
            guard = Some((scope.register(lexer.name()?)?.0, negated));
            word = lexer.name()?;
        }
        let operands = if lexer.peek() == ";" { VecDeque::new() } else { lexer.list(operand)?.into() };
        lexer.expect(";")?;
        let (opcode, modifiers) = Modifiers::split(word);
        let decoder = Self { scope, operands, writes: vec![], reads: vec![], modifiers, guard, line, label: None };
        decoder.finish(opcode).map_err(|error| format!("{word}: {error}"))
    }

    fn finish(mut self, opcode: &str) -> Result<Option<(usize, &'a str)>, String> {
        let op = self.op(opcode)?;
        let (writes, reads) = (std::mem::take(&mut self.writes), std::mem::take(&mut self.reads));
        self.emit(op, writes, reads);
        self.modifiers.finish()?;
        if !self.operands.is_empty() {
            return Err("too many operands".into());
        }
        Ok(self.label.map(|label| (self.scope.kernel.code.len() - 1, label)))
    }

    pub fn emit(&mut self, op: Op, writes: Vec<Register>, reads: Vec<Register>) {
        self.scope.kernel.code.push(Instruction { op, guard: self.guard, writes, reads, line: self.line });
    }

    fn op(&mut self, opcode: &str) -> Result<Op, String> {
        match opcode {
            "mov" => self.mov(),
            "cvta" => self.convert_address(),
            "ld" | "st" => self.load_or_store(opcode),
            "atom" | "red" => self.atomic(opcode == "atom"),
            "membar" => self.modifiers.require(&["cta", "gl", "sys"]).map(|_| Op::Fence),
            "fence" => {
                self.modifiers.one_of(&["sc", "acq_rel"]);
                self.modifiers.require(SCOPES).map(|_| Op::Fence)
            }
            "bra" => {
                self.modifiers.flag("uni");
                let Operand::Scalar(Scalar::Name(label)) = self.next_operand()? else {
                    return Err("expected a label".into());
                };
                self.label = Some(label);
                Ok(Op::Branch(0))
            }
            "ret" | "exit" => {
                self.modifiers.flag("uni");
                Ok(Op::Exit)
            }
            "trap" => Ok(Op::Trap),
            "activemask" => self.modifiers.require(&["b32"]).and(self.write(1)).map(|()| Op::ActiveMask),
            "bar" | "barrier" if !self.modifiers.flag("warp") => self.barrier(),
            "bar" | "shfl" | "vote" | "redux" | "mma" | "ldmatrix" => self.collective(opcode).map(Op::Collective),
            _ => {
                let Computation { sources, apply } = alu::decode(opcode, &mut self.modifiers)?;
                self.write(1)?;
                sources.into_iter().try_for_each(|ty| self.read(1, ty))?;
                Ok(Op::Compute(apply))
            }
        }
    }

    fn mov(&mut self) -> Result<Op, String> {
        let (ty, results, sources) = (self.modifiers.ty()?, self.width(0), self.width(1));
        let parts = results * sources;
        if ![1, 2, 4].contains(&parts) || results.min(sources) > 1 || (parts > 1 && !matches!(ty, Type::Bits(16..))) {
            return Err("only a bit type packs, and only two or four parts".into());
        }
        let bits = ty.bits() / parts as u32;
        self.write(results)?;
        self.read(sources, if sources > 1 { Type::Bits(bits) } else { ty })?;
        for (part, result) in (1..).zip(self.writes.split_off(1)) {
            self.emit(Op::Compute(alu::lanewise(move |[a]| a >> (part * bits))), vec![result], self.reads.clone());
        }
        let low = Type::Bits(bits).extender();
        Ok(Op::Compute(match sources {
            1 => alu::lanewise(|[a]| a),
            2 => alu::lanewise(move |[a, b]| low(a) | b << bits),
            _ => alu::lanewise(move |parts: [u64; 4]| parts.iter().rfold(0, |high, &part| high << bits | low(part))),
        }))
    }

    fn space(&mut self) -> Space {
        let space = self.modifiers.take(|name| match name {
            "global" => Some(Space::Global),
            "const" => Some(Space::Const),
            "param" => Some(Space::Param),
            "shared" | "shared::cta" => Some(Space::Shared),
            "local" => Some(Space::Local),
            _ => None,
        });
        space.unwrap_or(Space::Generic)
    }

    fn convert_address(&mut self) -> Result<Op, String> {
        self.modifiers.require(&["u64"])?;
        let window = match self.space() {
            Space::Generic | Space::Param => return Err("expected a state space".into()),
            space => space.window(),
        };
        let shift = if self.modifiers.flag("to") { window.wrapping_neg() } else { window };
        self.write(1)?;
        self.read(1, Type::Unsigned(64))?;
        Ok(Op::Compute(alu::lanewise(move |[address]| address.wrapping_add(shift))))
    }

    /// Takes an address, and the modifiers that every access may have.
    fn access(&mut self, stores: bool) -> Result<Access, String> {
        let (space, ty) = (self.space(), self.modifiers.ty()?);
        if stores && matches!(space, Space::Const | Space::Param) {
            return Err("the space is read-only".into());
        }
        let order = self.modifiers.one_of(&["weak", "volatile", "relaxed", "acquire", "release", "acq_rel"]);
        self.modifiers.one_of(SCOPES);
        let (offset, address_mask) = self.address(space)?;
        let (strong, releases) = (!matches!(order, None | Some("weak")), matches!(order, Some("release" | "acq_rel")));
        let non_coherent = !stores && space == Space::Global && self.modifiers.flag("nc");
        Ok(Access { space, ty, offset, address_mask, strong, releases, non_coherent })
    }

    fn load_or_store(&mut self, opcode: &str) -> Result<Op, String> {
        while self.modifiers.one_of(CACHE_HINTS).is_some() {}
        let count = self.modifiers.one_of(&["v2", "v4"]).map_or(1, |vector| if vector == "v2" { 2 } else { 4 });
        if opcode == "ld" {
            self.write(count)?;
        }
        let access = self.access(opcode == "st")?;
        if access.ty == Type::Pred || count * access.ty.bytes() > 16 {
            return Err("an access moves 1 to 16 bytes".into());
        }
        if opcode == "ld" { Ok(Op::Load(access)) } else { self.read(count, access.ty).map(|()| Op::Store(access)) }
    }

    fn atomic(&mut self, has_result: bool) -> Result<Op, String> {
        if has_result {
            self.write(1)?;
        }
        let access = Access { strong: true, ..self.access(true)? };
        let (combiner, values) = alu::combiner(access.ty, &mut self.modifiers)?;
        (0..values).try_for_each(|_| self.read(1, access.ty))?;
        Ok(Op::Atomic(access, combiner))
    }

    fn barrier(&mut self) -> Result<Op, String> {
        self.modifiers.flag("cta");
        self.modifiers.flag("aligned");
        if self.modifiers.require(&["sync", "red"])? == "sync" {
            return self.read(1, B32).map(|()| Op::Barrier(None));
        }
        let (vote, result) = match self.modifiers.require(&["and", "or", "popc"])? {
            "and" => (Vote::All, "pred"),
            "or" => (Vote::Any, "pred"),
            _ => (Vote::Count, "u32"),
        };
        self.modifiers.require(&[result])?;
        self.write(1)?;
        self.read(1, B32)?;
        self.read(1, Type::Pred).map(|()| Op::Barrier(Some(vote)))
    }

    fn collective(&mut self, opcode: &str) -> Result<Collective, String> {
        self.modifiers.require(&["sync"])?;
        let collective = match opcode {
            "shfl" => self.shuffle()?,
            "vote" => self.vote()?,
            "redux" => {
                let ty = self.modifiers.ty()?;
                self.write(1)?;
                self.read(1, ty)?;
                Collective::Reduce(alu::combiner(ty, &mut self.modifiers)?.0)
            }
            "mma" => self.mma()?,
            "ldmatrix" => self.load_matrix()?,
            _ => Collective::Sync,
        };
        if matches!(opcode, "mma" | "ldmatrix") {
            self.modifiers.require(&["aligned"])?;
            self.reads.push(self.scope.constant(ALL.into()));
        } else {
            self.read(1, B32)?;
        }
        Ok(collective)
    }

    fn shuffle(&mut self) -> Result<Collective, String> {
        self.modifiers.require(&["b32"])?;
        self.write(self.width(0).min(2))?;
        (0..3).try_for_each(|_| self.read(1, B32))?;
        Ok(Collective::Shuffle(match self.modifiers.require(&["up", "down", "bfly", "idx"])? {
            "up" => Shuffle::Up,
            "down" => Shuffle::Down,
            "bfly" => Shuffle::Butterfly,
            _ => Shuffle::Index,
        }))
    }

    fn vote(&mut self) -> Result<Collective, String> {
        let (vote, result) = match self.modifiers.require(&["all", "any", "uni", "ballot"])? {
            "all" => (Vote::All, "pred"),
            "any" => (Vote::Any, "pred"),
            "uni" => (Vote::Uniform, "pred"),
            _ => (Vote::Ballot, "b32"),
        };
        self.modifiers.require(&[result])?;
        self.write(1)?;
        self.read(1, Type::Pred).map(|()| Collective::Vote(vote))
    }

    fn mma(&mut self) -> Result<Collective, String> {
        for name in ["m16n8k16", "row", "col"] {
            self.modifiers.require(&[name])?;
        }
        let types = [self.modifiers.ty()?, self.modifiers.ty()?, self.modifiers.ty()?, self.modifiers.ty()?];
        let sum_registers = match types {
            [Type::F32, Type::F16, Type::F16, Type::F32] | [Type::F32, Type::Bf16, Type::Bf16, Type::F32] => 4,
            [Type::F16, Type::F16, Type::F16, Type::F16] => 2,
            _ => return Err("unknown combination of types".into()),
        };
        self.write(sum_registers)?;
        [4, 2, sum_registers].into_iter().try_for_each(|count| self.read(count, B32))?;
        Ok(Collective::Mma(types[1], types[0]))
    }

    fn load_matrix(&mut self) -> Result<Collective, String> {
        self.modifiers.require(&["m8n8"])?;
        let count = self.modifiers.require(&["x1", "x2", "x4"])?;
        self.write(usize::from(count.as_bytes()[1] - b'0'))?;
        match self.access(false)? {
            access @ Access { ty: Type::Bits(16), space: Space::Shared | Space::Generic, .. } => {
                Ok(Collective::LoadMatrix(access, self.modifiers.flag("trans")))
            }
            _ => Err("expected .shared.b16".into()),
        }
    }
}
