//! An XLA-style tensor compiler.
//!
//! Read or build a [`Module`], compile it once on a [`Client`], and run the [`Executable`] on [`Buffer`]s as often,
//! and from as many threads, as you like.
//!
//! ```
//! let module = xlift::parse(
//!     "func.func @main(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
//!        %product = stablehlo.multiply %x, %y : tensor<3xf32>
//!        return %product : tensor<3xf32>
//!      }",
//! )?;
//! let client = xlift::Client::cpu()?;
//! let multiply = client.compile(&module)?;
//!
//! let x = client.buffer(&[3], &[1f32, 2.0, 3.0])?;
//! let results = multiply.run([&x, &x])?;
//! assert_eq!(results[0].to_vec::<f32>()?, [1.0, 4.0, 9.0]);
//! # Ok::<(), xlift::Error>(())
//! ```
//!
//! The same program from a [`Builder`], which checks each op as it is added:
//!
//! ```
//! use xlift::op::BinaryOp;
//! use xlift::{Builder, ElementType, Module, Op, Shape};
//!
//! let mut builder = Builder::new("multiply");
//! let x = builder.parameter(Shape::array(ElementType::F32, &[3]))?;
//! let y = builder.parameter(Shape::array(ElementType::F32, &[3]))?;
//! let product = builder.add(Op::Binary(BinaryOp::Multiply), &[x, y])?;
//! let module = Module::new(builder.finish(product)?);
//! assert_eq!(module.results()[0].to_string(), "f32[3]");
//! # Ok::<(), xlift::Error>(())
//! ```

mod arrays;
mod buffer;
mod client;
mod devices;
mod draft;
mod executable;
mod function;
mod grid;
pub mod inspect;
#[cfg(doctest)]
mod manual;
mod program;
mod recent;
mod state;
mod tensor;
mod transfers;

pub use arrays::{ArrayFile, ArrayFormat, StoredArray};
pub use buffer::{Argument, Buffer};
pub use client::Client;
pub use devices::{DeviceInfo, devices};
pub use executable::{Executable, Run};
pub use function::{Function, VariadicFunction};
pub use grid::run_grid;
pub use half::{bf16, f16};
pub use program::{Binding, Model, Program, load, parse};
pub use state::{Container, Variable, VariableRef};
pub use tensor::{Axes, Graph, Operand, Padding, Tensor, Window};
pub use xlift_codegen::{Backend, HostChannels, HostResult, RunOptions, Stage};
pub use xlift_cpu::{CpuBackend, CpuOptions, Isa};
pub use xlift_gpu::Capabilities;
pub use xlift_gpu::run::GpuOptions;
pub use xlift_hlo::{
    Alias, ArrayShape, Builder, Complex, Computation, Dims, ElementKind, ElementType, Error, FloatFormat, HostError,
    Id, Instruction, Literal, Location, MemorySpace, Module, NativeType, Op, Port, Position, Result, Shape, Signature,
    Size, StateFault, composed, op, stablehlo,
};
pub use xlift_interp::InterpBackend;
pub use xlift_transfer::{
    CancelHandle, Event, Feed, FeedArray, FeedItem, Grid, HostArray, HostBytes, LocalTransport, Patience, Transport,
};
