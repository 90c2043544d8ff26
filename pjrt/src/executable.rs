//! `PJRT_LoadedExecutable` and `PJRT_Executable`: compiling, and what a caller can ask about the result.

use std::collections::HashSet;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use xlift::{ArrayShape, Computation, MemorySpace, Op};

use crate::abi::{Action, Counted, List, Loan, NamedValue, Out, Owned, Query, Ref, Text, structs};
use crate::client::{Client, Device};
use crate::error::{Error, Result};
use crate::options;
use crate::signature::Signature;

/// Both of the API's kinds of executable, since a program is loaded as soon as it is compiled.
pub type Executable = Arc<Compiled>;

pub struct Compiled {
    pub client: Ref<Client>,
    pub code: xlift::Executable,
    pub parameters: Signature,
    pub results: Signature,
    /// Whether it runs on the caller's thread and has no loop to cancel, so that its runs can share one context.
    pub is_brief: bool,
    pub is_deleted: AtomicBool,
    name: String,
    source: Vec<u8>,
    costs: OnceLock<[NamedValue; 2]>,
}

#[repr(C)]
pub struct MemoryUse {
    /// Code, arguments, results, aliased arguments and temporaries.
    device: [usize; 5],
    host: [usize; 5],
    peak: usize,
}

structs! {
    struct Program { code: *mut u8, size: usize, format: Text }
    struct Compile { client: Ref<Client>, program: Ref<Program>, options: List<u8>, executable: Out<Owned<Executable>> }
    struct Deserialize { client: Ref<Client>, source: List<u8>, executable: Out<Owned<Executable>> }
    struct GetProgram { executable: Ref<Executable>, program: *mut Program }
}

const FORMAT: &str = "mlir";

pub fn compile(args: &mut Compile) -> Result {
    let program = args.program.get()?;
    if program.format.items() != FORMAT.as_bytes() {
        let format = program.format.to_text();
        return Err(Error::unimplemented(format!("xlift compiles programs in the format `{FORMAT}`, not `{format}`")));
    }
    options::check(args.options.items())?;
    args.executable.set(load(args.client, List::new(Ref::to(program.code), program.size).items())?);
    Ok(())
}

fn load(client: Ref<Client>, source: &[u8]) -> Result<Owned<Executable>> {
    let program = xlift::Program::from_bytes(source, "<program>")?;
    let (module, kinds) = (program.module()?, program.memory_kinds());
    let entry = &module.entry;
    Ok(Owned::new(Arc::new(Compiled {
        code: client.get()?.xlift.compile(&module)?,
        client,
        parameters: Signature::of(entry.parameters().iter().map(|&id| &entry[id].shape), &kinds.arguments)?,
        results: Signature::of(entry.result_shape().parts(), &kinds.results)?,
        is_brief: client.get()?.is_on_host() && !has_loop(entry, &mut HashSet::new()),
        is_deleted: AtomicBool::new(false),
        name: module.name.clone(),
        source: source.to_vec(),
        costs: OnceLock::new(),
    })))
}

fn has_loop(computation: &Computation, seen: &mut HashSet<*const Computation>) -> bool {
    let mut ops = computation.instructions().iter().map(|instruction| &instruction.op);
    seen.insert(computation)
        && ops.any(|op| matches!(op, Op::While { .. }) || op.callees().into_iter().any(|callee| has_loop(callee, seen)))
}

/// A serialized executable is its source, which any machine can compile again.
pub fn serialize(args: &mut Query<Executable, Loan<u8>>) -> Result {
    args.reply(|executable| executable.source.clone().into())
}

pub fn deserialize(args: &mut Deserialize) -> Result {
    args.executable.set(load(args.client, args.source.items())?);
    Ok(())
}

/// Gives the source back. With no room for it, this only tells its size.
pub fn program(args: &mut GetProgram) -> Result {
    let source = &args.executable.get()?.source;
    // SAFETY: it is null, or points to a struct that the caller leaves to us during the call.
    let program = unsafe { args.program.as_mut() }.ok_or_else(|| Error::invalid("the program to fill is null"))?;
    if !program.code.is_null() {
        if program.size < source.len() {
            return Err(Error::invalid(format!("the program takes {} bytes, not {}", source.len(), program.size)));
        }
        // SAFETY: the caller's memory holds `size` bytes, which is enough, and is not ours.
        unsafe { program.code.copy_from_nonoverlapping(source.as_ptr(), source.len()) };
    }
    (program.size, program.format) = (source.len(), Text::text(FORMAT));
    Ok(())
}

pub fn share(args: &mut Query<Executable, Owned<Executable>>) -> Result {
    args.reply(|executable| Owned::new(executable.clone()))
}

/// The code stays until the executable is destroyed, since another thread may be running it.
pub fn delete(args: &mut Action<Executable>) -> Result {
    args.subject.get()?.is_deleted.store(true, Ordering::Relaxed);
    Ok(())
}

pub fn is_deleted(args: &mut Query<Executable, bool>) -> Result {
    args.reply(|executable| executable.is_deleted.load(Ordering::Relaxed))
}

pub fn name(args: &mut Query<Executable, Text>) -> Result {
    args.reply(|executable| Text::text(&executable.name))
}

/// The number of replicas, or of partitions.
pub fn device_count(args: &mut Query<Executable, usize>) -> Result {
    args.reply(|_| 1)
}

pub fn devices(args: &mut Query<Executable, List<Ref<Device>>>) -> Result {
    args.try_reply(|executable| Ok(executable.client.get()?.devices()))
}

/// The replica and the partition of the only device.
pub fn logical_ids(args: &mut Query<Executable, List<[c_int; 2]>>) -> Result {
    args.reply(|_| List::of(&[[0, 0]]))
}

/// A `DeviceAssignmentProto` for one replica of one computation, on device 0.
pub fn device_assignment(args: &mut Query<Executable, Loan<u8>>) -> Result {
    args.reply(|_| vec![0x08, 1, 0x10, 1, 0x1A, 3, 0x0A, 1, 0].into())
}

pub fn memory_use(args: &mut Query<Executable, MemoryUse>) -> Result {
    args.try_reply(|executable| {
        let code = &executable.code;
        let is_apart = !executable.client.get()?.is_on_host();
        let sizes = |space, temporary| {
            let is_in =
                |shape: &&ArrayShape| (is_apart && shape.memory == MemorySpace::Host) == (space == MemorySpace::Host);
            let [arguments, results] =
                [code.parameters(), code.results()].map(|it| total_bytes(it.iter().filter(is_in)));
            let aliased = code.aliases().iter().map(|alias| &code.parameters()[alias.parameter]);
            [0, arguments, results, total_bytes(aliased.filter(is_in)), temporary]
        };
        let device @ [_, arguments, results, aliased, temporary] = sizes(MemorySpace::Device, code.temporary_bytes());
        let host = sizes(MemorySpace::Host, code.host_temporary_bytes());
        Ok(MemoryUse { device, host, peak: (arguments + results + temporary).saturating_sub(aliased) })
    })
}

pub fn costs(args: &mut Query<Executable, Counted<NamedValue>>) -> Result {
    args.reply(|executable| {
        let code = &executable.code;
        let costs = [("kernels", code.kernel_count()), ("temporary bytes", code.temporary_bytes())];
        Counted::of(executable.costs.get_or_init(|| costs.map(|(name, cost)| NamedValue::float(name, cost as f32))))
    })
}

fn total_bytes<'s>(shapes: impl IntoIterator<Item = &'s ArrayShape>) -> usize {
    shapes.into_iter().map(ArrayShape::device_bytes).sum()
}
