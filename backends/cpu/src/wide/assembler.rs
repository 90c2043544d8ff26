//! Writes instructions on real registers, after the constant pool, and resolves their jumps.

use iced_x86::{Code, Encoder, IcedError, Instruction, OpKind, Register};
use xlift_codegen::kernel::Type;

use super::machine::{Label, Width};

/// The number of the stack pointer.
pub(super) const RSP: u8 = 4;

/// An operand of a machine instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    None,
    Register(u8, Width),
    Memory(Location),
    /// One value of this type, for every lane.
    Splat(Location, Type),
    Immediate(i32, Width),
    /// The mask register that guards the instruction, and whether it zeroes the other lanes.
    Guard(u8, bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Location {
    At { base: u8, index: Option<(u8, u8)>, offset: i32 },
    Pool(u32),
}

impl Location {
    pub(super) fn stack(offset: u32) -> Self {
        Self::At { base: RSP, index: None, offset: offset as i32 }
    }

    fn add_to(self, instruction: &mut Instruction) {
        match self {
            Self::At { base, index, offset } => {
                instruction.set_memory_base(register(base, Width::Qword));
                if let Some((index, scale)) = index {
                    instruction.set_memory_index(register(index, Width::Qword));
                    instruction.set_memory_index_scale(scale.into());
                }
                // The encoder widens a one-byte displacement that does not fit.
                instruction.set_memory_displ_size((offset != 0).into());
                instruction.set_memory_displacement64(i64::from(offset) as u64);
            }
            Self::Pool(offset) => {
                instruction.set_memory_base(Register::RIP);
                instruction.set_memory_displacement64(offset.into());
            }
        }
    }
}

impl Place {
    pub(super) fn stack(offset: u32) -> Self {
        Self::Memory(Location::stack(offset))
    }

    pub(super) fn is_register(self) -> bool {
        matches!(self, Self::Register(..))
    }

    /// The same register at another width. Memory takes its width from the instruction.
    pub(super) fn at_width(self, width: Width) -> Self {
        if let Self::Register(number, _) = self { Self::Register(number, width) } else { self }
    }

    /// Whether this general operand depends on a register.
    pub(super) fn reads(self, register: Self) -> bool {
        let Self::Register(number, _) = register else { return false };
        match self {
            Self::Register(own, _) => own == number,
            Self::Memory(Location::At { base, index, .. }) => {
                base == number || index.is_some_and(|(index, _)| index == number)
            }
            _ => false,
        }
    }
}

fn register(number: u8, width: Width) -> Register {
    let first = match width {
        // iced lists `ah` to `bh` after the first four.
        Width::Byte if number >= 4 => Register::AH,
        Width::Byte => Register::AL,
        Width::Word => Register::AX,
        Width::Dword => Register::EAX,
        Width::Qword => Register::RAX,
        Width::Xmm => Register::XMM0,
        Width::Ymm => Register::YMM0,
        Width::Zmm => Register::ZMM0,
        Width::Mask => Register::K0,
    };
    first + u32::from(number)
}

pub(super) struct Assembler {
    encoder: Encoder,
    position: usize,
    /// The position of each label.
    labels: Vec<usize>,
    /// The end of each jump, and its target.
    jumps: Vec<(usize, Label)>,
    /// The first instruction that could not be encoded.
    error: Option<IcedError>,
}

impl Assembler {
    /// Appends to `bytes`, which start with the pool.
    pub(super) fn new(bytes: Vec<u8>, labels: usize) -> Self {
        let (position, mut encoder) = (bytes.len(), Encoder::new(64));
        encoder.set_buffer(bytes);
        Self { encoder, position, labels: vec![0; labels], jumps: Vec::new(), error: None }
    }

    pub(super) fn emit(&mut self, code: Code, operands: &[Place]) {
        let mut instruction = Instruction::new();
        instruction.set_code(code);
        let mut position = 0;
        for &operand in operands {
            let kind = match operand {
                Place::None => continue,
                Place::Register(number, width) => {
                    instruction.set_op_register(position, register(number, width));
                    OpKind::Register
                }
                Place::Guard(number, zeroes) => {
                    instruction.set_op_mask(register(number, Width::Mask));
                    instruction.set_zeroing_masking(zeroes);
                    continue;
                }
                Place::Memory(location) | Place::Splat(location, _) => {
                    location.add_to(&mut instruction);
                    instruction.set_is_broadcast(matches!(operand, Place::Splat(..)));
                    OpKind::Memory
                }
                Place::Immediate(value, Width::Byte) => {
                    instruction.set_immediate8(value as u8);
                    OpKind::Immediate8
                }
                Place::Immediate(value, width) => {
                    instruction.set_immediate32(value as u32);
                    if width == Width::Qword { OpKind::Immediate32to64 } else { OpKind::Immediate32 }
                }
            };
            instruction.set_op_kind(position, kind);
            position += 1;
        }
        self.write(&instruction);
    }

    fn write(&mut self, instruction: &Instruction) {
        match self.encoder.encode(instruction, self.position as u64) {
            Ok(length) => self.position += length,
            Err(error) => _ = self.error.get_or_insert(error),
        }
    }

    pub(super) fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.position;
    }

    pub(super) fn jump(&mut self, code: Code, target: Label) {
        let mut instruction = Instruction::new();
        instruction.set_code(code);
        instruction.set_op0_kind(OpKind::NearBranch64);
        self.write(&instruction);
        self.jumps.push((self.position, target));
    }

    /// Pads to a multiple of `alignment` with as few instructions as it can.
    pub(super) fn align(&mut self, alignment: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0x00],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        let end = self.position.next_multiple_of(alignment);
        while self.position < end {
            let nop = NOPS[(end - self.position).min(NOPS.len()) - 1];
            nop.iter().for_each(|&byte| self.encoder.write_u8(byte));
            self.position += nop.len();
        }
    }

    pub(super) fn finish(mut self) -> Result<Vec<u8>, IcedError> {
        self.error.map_or(Ok(()), Err)?;
        let mut bytes = self.encoder.take_buffer();
        for (end, target) in self.jumps {
            let displacement = self.labels[target.0 as usize].wrapping_sub(end) as u32;
            bytes[end - 4..end].copy_from_slice(&displacement.to_le_bytes());
        }
        Ok(bytes)
    }
}
