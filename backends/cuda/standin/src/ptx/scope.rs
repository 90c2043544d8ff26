//! What names mean inside a kernel.

use rustc_hash::FxHashMap;

use super::{Kernel, RegisterKind, Space, Special, Type};
use crate::lanes::Register;

#[derive(Clone, Copy)]
pub enum Symbol {
    /// One register, or as many as `%r<count>` declares.
    Registers {
        ty: Type,
        count: Option<u64>,
    },
    Variable {
        space: Space,
        address: u64,
    },
    /// A shared variable of the module, which takes room only in the kernels that name it.
    ModuleShared {
        size: usize,
    },
}

/// The names of one pair of braces.
#[derive(Default)]
struct Level<'a> {
    symbols: FxHashMap<&'a str, Symbol>,
    /// The registers that have been used. Only those get a column.
    registers: FxHashMap<&'a str, (Register, Type)>,
}

pub struct Scope<'a> {
    /// The module's names come first.
    levels: Vec<Level<'a>>,
    constants: FxHashMap<u64, Register>,
    pub kernel: Kernel,
}

fn special(name: &str) -> Option<Special> {
    let (base, axis) = name.split_once('.').unwrap_or((name, ""));
    Some(match (base, ["x", "y", "z"].iter().position(|&known| known == axis)) {
        ("%tid", Some(axis)) => Special::Thread(axis),
        ("%ntid", Some(axis)) => Special::BlockSize(axis),
        ("%ctaid", Some(axis)) => Special::Block(axis),
        ("%nctaid", Some(axis)) => Special::GridSize(axis),
        _ => match name {
            "%warpid" => Special::Warp,
            "%dynamic_smem_size" => Special::DynamicSharedSize,
            "%laneid" => Special::OfLane(|lane| lane),
            "%lanemask_eq" => Special::OfLane(|lane| 1 << lane),
            "%lanemask_lt" => Special::OfLane(|lane| (1 << lane) - 1),
            "%lanemask_le" => Special::OfLane(|lane| (2 << lane) - 1),
            "%lanemask_ge" => Special::OfLane(|lane| u64::MAX << lane),
            "%lanemask_gt" => Special::OfLane(|lane| u64::MAX << (lane + 1)),
            "WARP_SZ" => Special::OfLane(|_| 32),
            _ => return None,
        },
    })
}

impl Level<'_> {
    fn register_type(&self, name: &str) -> Option<Type> {
        if let Some(&Symbol::Registers { ty, count: None }) = self.symbols.get(name) {
            return Some(ty);
        }
        let first_digit = name.trim_end_matches(|last: char| last.is_ascii_digit()).len();
        (first_digit..name.len()).find_map(|split| match *self.symbols.get(&name[..split])? {
            Symbol::Registers { ty, count: Some(count) } if name[split..].parse::<u64>().ok()? < count => Some(ty),
            _ => None,
        })
    }
}

impl<'a> Scope<'a> {
    pub fn new() -> Self {
        Self { levels: vec![Level::default()], constants: FxHashMap::default(), kernel: Kernel::default() }
    }

    pub fn open(&mut self) {
        self.levels.push(Level::default());
    }

    pub fn close(&mut self) {
        self.levels.pop();
    }

    pub fn in_kernel(&self) -> bool {
        self.levels.len() > 1
    }

    pub fn finish_kernel(&mut self) -> Kernel {
        self.constants.clear();
        std::mem::take(&mut self.kernel)
    }

    pub fn declare(&mut self, name: &'a str, symbol: Symbol) -> Result<(), String> {
        let earlier = self.levels.last_mut().and_then(|level| level.symbols.insert(name, symbol));
        earlier.map_or(Ok(()), |_| Err(format!("`{name}` is declared twice")))
    }

    /// Makes room for a shared or local variable, and returns its address.
    pub fn place(&mut self, space: Space, size: usize) -> u64 {
        let sizes = if space == Space::Shared { &mut self.kernel.shared } else { &mut self.kernel.local };
        sizes.push(size);
        sizes.len() as u64 * super::VARIABLE_SPACING
    }

    pub fn add_register(&mut self, kind: RegisterKind) -> Register {
        self.kernel.registers.push(kind);
        self.kernel.registers.len() - 1
    }

    pub fn constant(&mut self, bits: u64) -> Register {
        if let Some(&register) = self.constants.get(&bits) {
            return register;
        }
        let register = self.add_register(RegisterKind::Constant(bits));
        self.constants.insert(bits, register);
        register
    }

    pub fn register(&mut self, name: &'a str) -> Result<(Register, Type), String> {
        for level in self.levels.iter().rev() {
            if let Some(&found) = level.registers.get(name) {
                return Ok(found);
            }
            if level.register_type(name).is_some() {
                break;
            }
        }
        let mut levels = self.levels.iter().enumerate().rev();
        let (depth, ty, kind) = match levels.find_map(|(depth, level)| Some((depth, level.register_type(name)?))) {
            Some((depth, ty)) => (depth, ty, RegisterKind::Declared(name.into())),
            None => {
                let special = special(name).ok_or_else(|| format!("`{name}` is not declared"))?;
                (1, Type::Unsigned(32), RegisterKind::Special(special))
            }
        };
        let found = (self.add_register(kind), ty);
        self.levels[depth].registers.insert(name, found);
        Ok(found)
    }

    /// The space of a variable, and its address there.
    pub fn variable(&mut self, name: &'a str) -> Option<(Space, u64)> {
        match *self.levels.iter().rev().find_map(|level| level.symbols.get(name))? {
            Symbol::Registers { .. } => None,
            Symbol::Variable { space, address } => Some((space, address)),
            Symbol::ModuleShared { size } => {
                let address = self.place(Space::Shared, size);
                self.levels[1].symbols.insert(name, Symbol::Variable { space: Space::Shared, address });
                Some((Space::Shared, address))
            }
        }
    }
}
