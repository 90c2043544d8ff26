//! The reference evaluator as an xlift backend. It runs a module as it was imported, and knows no pass.

use xlift_codegen::{Backend, Executable, Launch, RunContext};
use xlift_hlo::{Error, Module, Result, evaluate};
use xlift_transfer::{DeviceBuffer, HostArray, HostTransferManager, TransferManager};

const NAME: &str = "interp";
const MEMORY: HostTransferManager = HostTransferManager::new(NAME);

/// The backend that defines what programs mean. It is slow, and exists to check the others.
#[derive(Clone, Copy, Debug, Default)]
pub struct InterpBackend;

// SAFETY: it keeps the module itself, and `MEMORY` allocates its results.
unsafe impl Backend for InterpBackend {
    fn name(&self) -> &'static str {
        NAME
    }

    fn transfer_manager(&self) -> &dyn TransferManager {
        &MEMORY
    }

    fn compile(&self, module: &Module) -> Result<Box<dyn Executable>> {
        Ok(Box::new(Interpreted(module.clone())))
    }
}

struct Interpreted(Module);

impl Executable for Interpreted {
    unsafe fn run(&self, arguments: &[&DeviceBuffer], context: &RunContext) -> Result<Launch> {
        let Self(module) = self;
        let shapes = module.results();
        let mut donated = vec![None; shapes.len()];
        for alias in &module.aliases {
            donated[alias.result] = Some(arguments[alias.parameter].reinterpret(shapes[alias.result]));
        }
        let results =
            donated.into_iter().zip(shapes).map(|(own, shape)| own.map_or_else(|| MEMORY.allocate(shape), Ok));
        let results = results.collect::<Result<Vec<_>>>()?;
        let literals = arguments.iter().map(|buffer| MEMORY.to_literal(buffer)).collect::<Result<Vec<_>>>()?;

        let values = evaluate(module, &literals, context);
        // The evaluator allocates as it goes, but has not written any argument yet.
        if let Err(refusal @ Error::OutOfMemory { .. }) = values {
            return Err(refusal);
        }
        let outcome = values.and_then(|values| {
            results.iter().zip(&values).try_for_each(|(result, value)| {
                let array = HostArray::from(value).within(result.shape())?;
                // SAFETY: a result is either new, or an aliased argument, which this run has to itself.
                unsafe { HostTransferManager::overwrite(result, &array) }
            })
        });
        Ok(Launch::new(results, outcome.into()))
    }

    fn temporary_bytes(&self) -> usize {
        0
    }

    fn kernel_count(&self) -> usize {
        0
    }
}
