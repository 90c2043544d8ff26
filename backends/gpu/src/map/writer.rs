//! One launch that is being written, and where its arrays are.

use xlift_hlo::ElementType;

use super::Job;
use crate::Argument;
use crate::draft::Draft;
use crate::ir::{Array, Builder, Type, Val};

/// An array whose indices count from some element.
#[derive(Clone, Copy)]
pub struct Place<'b> {
    pub array: Array<'b>,
    /// What is added to each index.
    pub origin: Val<'b>,
    /// A number that divides the origin.
    pub multiple: usize,
}

/// A builder, with the buffers of a kernel.
pub struct Writer<'b> {
    pub builder: &'b Draft,
    pub job: &'b Job<'b>,
    /// The locals, if they are in shared memory.
    pub locals: Vec<Place<'b>>,
}

impl<'b> Writer<'b> {
    pub fn new(builder: &'b Draft, job: &'b Job<'b>) -> Self {
        Self { builder, job, locals: Vec::new() }
    }

    /// A constant of the type of indices.
    pub fn count(&self, number: usize) -> Val<'b> {
        self.builder.constant(self.job.ty, number as u64)
    }

    /// The number of this block, among so many.
    pub fn block(&self, blocks: usize) -> Val<'b> {
        if blocks == 1 { self.count(0) } else { self.builder.block().to(self.job.ty) }
    }

    /// The kernel's buffer of this number.
    pub fn place(&self, buffer: usize) -> Place<'b> {
        let Some(&home) = self.job.homes.get(buffer) else { return self.locals[buffer - self.job.homes.len()] };
        Place {
            array: self.builder.array(home, self.job.kernel.buffers[buffer].element),
            origin: self.count(0),
            multiple: 0,
        }
    }
}

/// An array that keeps values of any one type of register.
#[derive(Clone, Copy)]
pub struct Slots<'b> {
    array: Array<'b>,
    ty: Type,
}

impl<'b> Slots<'b> {
    /// The size of a slot.
    pub fn bytes(ty: Type) -> usize {
        element(ty).host_bytes()
    }

    /// New slots in shared memory.
    pub fn shared(builder: &'b Builder, ty: Type, count: usize) -> Self {
        Self { array: builder.shared(element(ty), count), ty }
    }

    pub fn global(writer: &Writer<'b>, ty: Type, argument: Argument) -> Self {
        Self { array: writer.builder.array(argument, element(ty)), ty }
    }

    pub fn get(self, index: Val<'b>) -> Val<'b> {
        self.array.load(index).to(self.ty)
    }

    pub fn set(self, index: Val<'b>, value: Val<'b>) {
        self.array.store(index, if self.ty == Type::Bool { value.to(Type::I32) } else { value });
    }
}

fn element(ty: Type) -> ElementType {
    match ty {
        Type::Bool | Type::I32 => ElementType::U32,
        Type::I64 => ElementType::U64,
        Type::F32 => ElementType::F32,
        Type::F64 => ElementType::F64,
    }
}
