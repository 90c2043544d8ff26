//! Directives, declarations and the bodies of kernels.

use rustc_hash::FxHashMap;

use super::decode::Decoder;
use super::lexer::Lexer;
use super::scope::{Scope, Symbol};
use super::{Kernel, Op, Space, Type, VARIABLE_SPACING};

const MAX_STATIC_SHARED: usize = 48 << 10;
/// The limit from PTX 8.1 on.
const MAX_PARAMETER_BYTES: usize = 32764;

/// Gives a global or constant variable device memory: takes its name, size and first bytes, and returns its address.
type Allocate<'a> = &'a mut dyn FnMut(&str, usize, &[u8]) -> Result<u64, String>;

struct Parser<'a> {
    lexer: Lexer<'a>,
    scope: Scope<'a>,
    allocate: Allocate<'a>,
}

struct Declaration<'a> {
    name: &'a str,
    ty: Type,
    alignment: usize,
    /// Absent for `name[]`.
    size: Option<usize>,
}

/// Reads a module. An error names its line.
pub fn parse<'a>(text: &'a str, allocate: Allocate<'a>) -> Result<Vec<Kernel>, String> {
    let mut parser = Parser { lexer: Lexer::new(text), scope: Scope::new(), allocate };
    parser.module().map_err(|error| format!("line {}: {error}", parser.lexer.line))
}

fn type_directive(lexer: &mut Lexer) -> Result<Type, String> {
    let word = lexer.take();
    word.strip_prefix('.').and_then(Type::named).ok_or_else(|| format!("expected a type, found `{word}`"))
}

fn declaration<'a>(lexer: &mut Lexer<'a>) -> Result<Declaration<'a>, String> {
    let alignment = if lexer.accept(".align") { lexer.integer()? as usize } else { 1 };
    let ty = type_directive(lexer)?;
    if lexer.accept(".ptr") {
        lexer.accept(".global");
        if lexer.accept(".align") {
            lexer.integer()?;
        }
    }
    let (name, mut size) = (lexer.name()?, Some(ty.bytes()));
    while lexer.accept("[") {
        let count = if lexer.at_literal() { Some(lexer.integer()? as usize) } else { None };
        size = size.zip(count).map(|(size, count)| size.saturating_mul(count));
        lexer.expect("]")?;
    }
    Ok(Declaration { name, ty, alignment: alignment.max(ty.bytes()), size })
}

impl<'a> Parser<'a> {
    fn module(&mut self) -> Result<Vec<Kernel>, String> {
        self.header()?;
        let mut kernels: Vec<Kernel> = Vec::new();
        loop {
            match self.lexer.take() {
                "" => return Ok(kernels),
                ".visible" | ".weak" => {}
                ".entry" => kernels.push(self.kernel()?),
                ".global" => self.device_variable(Space::Global)?,
                ".const" => self.device_variable(Space::Const)?,
                ".shared" => self.block_variable(Space::Shared)?,
                ".extern" => self.dynamic_shared()?,
                other => return Err(format!("unknown directive `{other}`")),
            }
        }
    }

    fn header(&mut self) -> Result<(), String> {
        self.lexer.expect(".version")?;
        self.lexer.literal()?;
        self.lexer.expect(".target")?;
        let target = self.lexer.name()?;
        if target.strip_prefix("sm_").and_then(|number| number.parse::<u32>().ok()).is_none_or(|number| number > 80) {
            return Err(format!("the target {target} does not run on an sm_80 device"));
        }
        self.lexer.expect(".address_size")?;
        self.lexer.expect("64")
    }

    fn device_variable(&mut self, space: Space) -> Result<(), String> {
        let Declaration { name, ty, size, .. } = declaration(&mut self.lexer)?;
        let mut bytes = Vec::new();
        if self.lexer.accept("=") {
            let braced = self.lexer.accept("{");
            let values = self.lexer.list(|lexer| lexer.literal()?.bits(ty))?;
            bytes.extend(values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(ty.bytes())));
            if braced {
                self.lexer.expect("}")?;
            }
        }
        let size = size.unwrap_or(bytes.len());
        if bytes.len() > size {
            return Err(format!("`{name}` has too many initial values"));
        }
        let address = (self.allocate)(name, size, &bytes)?;
        self.scope.declare(name, Symbol::Variable { space, address })?;
        self.lexer.expect(";")
    }

    /// A shared or local variable.
    fn block_variable(&mut self, space: Space) -> Result<(), String> {
        let Declaration { name, size, .. } = declaration(&mut self.lexer)?;
        let size = size.filter(|&size| size as u64 <= VARIABLE_SPACING / 2);
        let size = size.ok_or_else(|| format!("`{name}` has no size, or is too large"))?;
        let symbol = match self.scope.in_kernel() {
            true => Symbol::Variable { space, address: self.scope.place(space, size) },
            false => Symbol::ModuleShared { size },
        };
        self.scope.declare(name, symbol)?;
        self.lexer.expect(";")
    }

    fn dynamic_shared(&mut self) -> Result<(), String> {
        self.lexer.expect(".shared")?;
        let name = declaration(&mut self.lexer)?.name;
        self.scope.declare(name, Symbol::Variable { space: Space::Shared, address: VARIABLE_SPACING })?;
        self.lexer.expect(";")
    }

    fn kernel(&mut self) -> Result<Kernel, String> {
        self.scope.kernel = Kernel { name: self.lexer.name()?.into(), shared: vec![0], ..Kernel::default() };
        self.scope.open();
        if self.lexer.accept("(") && !self.lexer.accept(")") {
            self.parameters()?;
        }
        while !self.lexer.accept("{") {
            self.tuning_directive()?;
        }
        self.body()?;
        let kernel = self.scope.finish_kernel();
        if kernel.shared.iter().sum::<usize>() > MAX_STATIC_SHARED {
            return Err(format!("`{}` has more than {MAX_STATIC_SHARED} bytes of static shared memory", kernel.name));
        }
        Ok(kernel)
    }

    fn parameters(&mut self) -> Result<(), String> {
        let mut end = 0_usize;
        for parameter in self.lexer.list(|lexer| lexer.expect(".param").and_then(|()| declaration(lexer)))? {
            let start = end.next_multiple_of(parameter.alignment);
            end = start.saturating_add(parameter.size.ok_or("a parameter has no size")?);
            if end > MAX_PARAMETER_BYTES {
                return Err(format!("the parameters take more than {MAX_PARAMETER_BYTES} bytes"));
            }
            self.scope.kernel.parameters.push(start..end);
            self.scope.declare(parameter.name, Symbol::Variable { space: Space::Param, address: start as u64 })?;
        }
        self.lexer.expect(")")
    }

    fn tuning_directive(&mut self) -> Result<(), String> {
        let directive = self.lexer.take();
        if ![".maxntid", ".reqntid", ".minnctapersm", ".maxnreg"].contains(&directive) {
            return Err(format!("unknown directive `{directive}`"));
        }
        let values = self.lexer.list(Lexer::integer)?;
        let block: [u32; 3] = std::array::from_fn(|axis| values.get(axis).map_or(1, |&size| size as u32));
        match directive {
            ".maxntid" => self.scope.kernel.max_threads = Some(block.into_iter().fold(1, u32::saturating_mul)),
            ".reqntid" => self.scope.kernel.required_block = Some(block),
            _ => {}
        }
        Ok(())
    }

    fn registers(&mut self) -> Result<(), String> {
        let ty = type_directive(&mut self.lexer)?;
        self.lexer.list(|lexer| {
            let (name, mut count) = (lexer.name()?, None);
            if lexer.accept("<") {
                count = Some(lexer.integer()?);
                lexer.expect(">")?;
            }
            self.scope.declare(name, Symbol::Registers { ty, count })
        })?;
        self.lexer.expect(";")
    }

    fn body(&mut self) -> Result<(), String> {
        let mut labels = FxHashMap::default();
        let mut branches: Vec<(usize, &'a str)> = Vec::new();
        while self.scope.in_kernel() {
            match self.lexer.take() {
                "{" => self.scope.open(),
                "}" => self.scope.close(),
                ".reg" => self.registers()?,
                ".shared" => self.block_variable(Space::Shared)?,
                ".local" => self.block_variable(Space::Local)?,
                ".extern" => self.dynamic_shared()?,
                ".pragma" => self.lexer.list(|lexer| Ok(lexer.take())).and_then(|_| self.lexer.expect(";"))?,
                label if self.lexer.accept(":") => {
                    if labels.insert(label, self.scope.kernel.code.len()).is_some() {
                        return Err(format!("the label `{label}` is defined twice"));
                    }
                }
                first => branches.extend(Decoder::instruction(first, &mut self.lexer, &mut self.scope)?),
            }
        }
        for (index, label) in branches {
            let branch = &mut self.scope.kernel.code[index];
            let Some(&target) = labels.get(label) else {
                self.lexer.line = branch.line;
                return Err(format!("unknown label `{label}`"));
            };
            branch.op = Op::Branch(target);
        }
        Ok(())
    }
}
