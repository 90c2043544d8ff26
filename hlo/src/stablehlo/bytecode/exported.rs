//! Files from `Exported.serialize()` in JAX: a flatbuffer that holds bytecode and says how to call it.
//!
//! The `main` in there takes a platform index if there are several platforms, a token for each ordered effect, and then
//! only the arguments that it uses. We make it take what the exported function took.

mod signature;

use std::iter;
use std::rc::Rc;

use planus::errors::ErrorKind;
use planus::table_reader::Table;
use planus::{SliceWithStartOffset, TableRead, Vector};

use super::cursor::{Cursor, Fault, Read};
use crate::ElementType::{self, *};
use crate::Literal;
use crate::stablehlo::dense::Dense;
use crate::stablehlo::locations::LocationId;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Attribute, Operation, Program, Signature, Value};
use crate::stablehlo::types::{Size, Sizes, Tensor, Type, TypeId, Types};

/// The number and the name of a field in JAX's schema, `serialization.fbs`.
type Field = (usize, &'static str);

const ARGUMENTS: Field = (3, "in_avals");
const OLD_DEVICE_COUNT: Field = (6, "nr_devices_short");
const PLATFORMS: Field = (9, "platforms");
const BYTECODE: Field = (13, "mlir_module_serialized");
const KEPT: Field = (15, "module_kept_var_idx");
const DEVICE_COUNT: Field = (18, "nr_devices");
const DISTINCT_TYPES: Field = (19, "unique_avals");
const ARGUMENT_TYPES: Field = (22, "in_avals_idxs");
const SHAPE: Field = (1, "shape");
const DTYPE: Field = (2, "dtype");

/// The element of each `dtype`, by its number. JAX stores `float0` as `pred`.
#[rustfmt::skip]
const ELEMENTS: [ElementType; 27] = [
    Pred, S8, S16, S32, S64, U8, U16, U32, U64, F16, F32, F64, C64, C128, BF16, S4, U4,
    F8E4M3B11FNUZ, F8E4M3FN, F8E4M3FNUZ, F8E5M2, F8E5M2FNUZ, Pred, F8E4M3, F8E3M4, F8E8M0FNU, F4E2M1FN,
];
/// The `dtype`s after those are random keys, of this many `u32` words.
const KEY_WORDS: [usize; 3] = [2, 4, 4];

#[cold]
fn invalid(reason: impl AsRef<str>) -> Fault {
    format!("invalid JAX export: {}", reason.as_ref()).into()
}

#[cold]
fn unreadable((_, name): Field) -> Fault {
    invalid(format!("`{name}` is damaged or cut short"))
}

#[derive(Clone, Copy)]
struct Record<'s>(Table<'s>);

impl<'s> TableRead<'s> for Record<'s> {
    fn from_buffer(buffer: SliceWithStartOffset<'s>, offset: usize) -> Result<Self, ErrorKind> {
        Table::from_buffer(buffer, offset).map(Self)
    }
}

impl<'s> Record<'s> {
    fn get<T: TableRead<'s>>(self, field: Field) -> Read<Option<T>> {
        self.0.access(field.0, "", "").map_err(|_| unreadable(field))
    }

    /// The items of a field that lists records or strings.
    fn items<T: TableRead<'s>>(self, field: Field) -> Read<Vec<T>> {
        let Some(Offsets { first, count }) = self.get(field)? else { return Ok(Vec::new()) };
        (0..count).map(|index| T::from_buffer(first, index * size_of::<u32>()).map_err(|_| unreadable(field))).collect()
    }
}

/// A list of offsets. The library reads one of records only through unsafe code.
struct Offsets<'s> {
    first: SliceWithStartOffset<'s>,
    count: usize,
}

impl<'s> TableRead<'s> for Offsets<'s> {
    fn from_buffer(buffer: SliceWithStartOffset<'s>, offset: usize) -> Result<Self, ErrorKind> {
        let count = Vector::<u32>::from_buffer(buffer, offset)?.len();
        let list = buffer.advance(offset)?.advance(u32::from_buffer(buffer, offset)? as usize)?;
        Ok(Self { first: list.advance(size_of::<u32>())?, count })
    }
}

pub struct Exported<'s> {
    file: &'s [u8],
    root: Record<'s>,
}

impl<'s> Exported<'s> {
    /// These files have no magic number, but start with the offset of a table, just after them, that has bytecode.
    pub fn find(file: &'s [u8]) -> Option<Self> {
        let [_, 0, 0, 0, ..] = file else { return None };
        let root = Record::from_buffer(SliceWithStartOffset { buffer: file, offset_from_start: 0 }, 0).ok()?;
        (!matches!(root.get::<u32>(BYTECODE), Ok(None))).then_some(Self { file, root })
    }

    pub(super) fn program(&self, file_name: &str) -> Read<Program<'s>> {
        let devices = self.root.get(DEVICE_COUNT)?.or(self.root.get::<u16>(OLD_DEVICE_COUNT)?.map(u32::from));
        if let Some(count @ 2..) = devices {
            return Err(format!("this function was exported for {count} devices, and xlift runs it on one").into());
        }
        let bytecode: &[u8] = self.root.get(BYTECODE)?.unwrap_or_default();
        let offset = bytecode.first().and_then(|first| self.file.element_offset(first));
        let mut program = super::read(Cursor::new(bytecode, offset.ok_or_else(|| unreadable(BYTECODE))?), file_name)?;
        let members = program.operations.iter_mut().flat_map(|module| &mut module.regions);
        let main = members.flat_map(|body| &mut body.operations).find(|op| is_main(op));
        self.adapt(main.ok_or_else(|| invalid("it has no function @main"))?, &mut program.types)?;
        Ok(program)
    }

    /// Gives `main` the arguments that it dropped, and a constant for its platform index.
    fn adapt(&self, main: &mut Operation<'s>, types: &mut Types<'s>) -> Read {
        let platforms: Vec<&[u8]> = self.root.items(PLATFORMS)?;
        let kept = self.root.get::<Vector<u16>>(KEPT)?.unwrap_or_else(Vector::new_empty);
        let body = &mut main.regions[0];
        let Some(leading) = body.arguments.len().checked_sub(kept.len() + usize::from(platforms.len() > 1)) else {
            return Err(invalid("@main takes too few arguments"));
        };
        let all_attributes = match main.attributes.iter().find(|(name, _)| *name == "arg_attrs") {
            Some((_, Attribute::Array(all))) => all.clone(),
            _ => Rc::default(),
        };
        let no_attributes = Attribute::Dictionary(Rc::default());
        let attributes = all_attributes.iter().cloned().chain(iter::repeat(no_attributes.clone()));
        let mut given = std::mem::take(&mut body.arguments).into_iter().zip(attributes);

        if platforms.len() > 1
            && let Some((argument, _)) = given.next()
        {
            let chosen = platforms.iter().position(|platform| platform == b"cpu").unwrap_or(0);
            body.operations.insert(0, platform_index(argument, chosen, types)?);
        }
        let mut arguments: Vec<_> = given.by_ref().take(leading).collect();
        let mut kept = kept.iter().map(usize::from).zip(given).peekable();
        for (number, declared) in self.types(ARGUMENT_TYPES, ARGUMENTS)?.into_iter().enumerate() {
            arguments.push(match kept.next_if(|&(next, _)| next == number) {
                Some((_, argument)) => argument,
                None => {
                    let ty =
                        dropped_type(declared, types).map_err(|why| invalid(format!("argument {number}: {why}")))?;
                    ((types.new_values(&[ty]).start, LocationId::UNKNOWN), no_attributes.clone())
                }
            });
        }
        if kept.next().is_some() {
            return Err(invalid(format!("`{}` is out of order or of range", KEPT.1)));
        }

        let attributes: Vec<_>;
        (body.arguments, attributes) = arguments.into_iter().unzip();
        for (name, attribute) in &mut main.attributes {
            match (*name, &attribute) {
                ("arg_attrs", _) => *attribute = Attribute::Array(attributes[..].into()),
                ("function_type", Attribute::Signature(old)) => {
                    let inputs = body.arguments.iter().map(|&(value, _)| types.of(value)).collect();
                    *attribute = Attribute::Signature(Rc::new(Signature { inputs, outputs: old.outputs.clone() }));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The type of each argument or result of the exported function. Newer files list each distinct one once, and then
    /// their numbers.
    fn types(&self, numbers: Field, listed: Field) -> Read<Vec<Record<'s>>> {
        let Some(indices) = self.root.get::<Vector<u32>>(numbers)? else { return self.root.items(listed) };
        let distinct: Vec<Record> = self.root.items(DISTINCT_TYPES)?;
        let types: Option<_> = indices.iter().map(|index| distinct.get(index as usize).copied()).collect();
        types.ok_or_else(|| unreadable(numbers))
    }
}

fn is_main(op: &Operation) -> bool {
    let names_main =
        |(key, value): &(&str, _)| *key == "sym_name" && matches!(value, Attribute::String(name) if **name == *b"main");
    op.opcode == Opcode::Func && op.regions.len() == 1 && op.attributes.iter().any(names_main)
}

/// A constant that defines what was an argument.
fn platform_index<'s>((value, location): (Value, LocationId), index: usize, types: &Types) -> Read<Operation<'s>> {
    let element = types.tensor(types.of(value)).map(|tensor| tensor.element).filter(|element| element.is_integer());
    let element = element.ok_or_else(|| invalid("the platform index is not an integer"))?;
    let constant = Attribute::Dense(Dense::new(Literal::scalar_from_bits(element, index as u64)));
    Ok(Operation {
        name: "stablehlo.constant".into(),
        opcode: Opcode::Constant,
        operands: Default::default(),
        results: value..value + 1,
        attributes: vec![("value", constant)],
        regions: Vec::new(),
        location,
        place: None,
    })
}

/// The type of an argument that `main` does not take. JAX drops none that has a symbolic size.
fn dropped_type(declared: Record, types: &mut Types) -> Result<TypeId, String> {
    const MOST_DIGITS: usize = 20;
    let size = |digits: &[u8]| {
        let digits = (digits.len() <= MOST_DIGITS).then_some(digits)?;
        str::from_utf8(digits).ok()?.parse().ok().map(Size::Fixed)
    };
    let sizes = declared.items(SHAPE).ok().and_then(|sizes| sizes.into_iter().map(size).collect());
    let mut sizes: Sizes = sizes.ok_or("its sizes are not numbers")?;
    let dtype = usize::from(declared.get::<u8>(DTYPE).map_err(|_| "its dtype is damaged")?.unwrap_or(0));
    let element = ELEMENTS.get(dtype).copied().or_else(|| {
        sizes.push(Size::Fixed(*KEY_WORDS.get(dtype - ELEMENTS.len())?));
        Some(U32)
    });
    let element = element.ok_or_else(|| format!("dtype number {dtype} is unknown"))?;
    types.intern(Type::Tensor(Tensor { sizes: Some(sizes), element, quantization: None }))
}
