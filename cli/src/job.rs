//! A program together with its inputs.

use std::path::PathBuf;

use xlift::{ArrayShape, Buffer, Client, ElementKind, Error, HostArray, Literal, Module, Program, Result};

use crate::files::read_arrays;
use crate::npy::Wanted;
use crate::source::SourceFile;

/// Random integers are below this, since they are often indices or trip counts.
const INTEGER_LIMIT: u64 = 100;

#[derive(Clone)]
pub struct Job {
    pub module: Module,
    /// The arrays that were given, which may be too few.
    pub inputs: Vec<Literal>,
}

impl Job {
    /// A polymorphic program takes its sizes from the inputs.
    pub fn load(file: &SourceFile, inputs: &[PathBuf]) -> Result<Self> {
        let program = Program::from_bytes(&file.bytes, &file.name)?;
        if !program.is_polymorphic() {
            let module = program.module()?;
            let inputs = read_arrays(inputs, &module.parameters().into_iter().map(Wanted::Shape).collect::<Vec<_>>())?;
            return Ok(Self { module, inputs });
        }
        let wanted: Vec<_> = program.parameter_elements().into_iter().map(Wanted::Elements).collect();
        let inputs = read_arrays(inputs, &wanted)?;
        if inputs.len() < wanted.len() {
            return Err(Error::InvalidArgument(format!(
                "the program takes its sizes from its inputs, which hold {} of {} arrays: add --input",
                inputs.len(),
                wanted.len()
            )));
        }
        Ok(Self { module: program.specialize(&shapes(&inputs))?, inputs })
    }

    /// Gives every parameter a random input, from a fixed seed.
    pub fn make_up_inputs(&mut self) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(0);
        let arrays = self.module.parameters().into_iter().map(|shape| random_array(shape, &mut random));
        self.inputs = arrays.collect::<Result<_>>()?;
        Ok(())
    }

    /// Moves an input for each parameter to the device.
    pub fn into_arguments(self, client: &Client) -> Result<Vec<Buffer>> {
        let Self { module: Module { entry, .. }, inputs } = self;
        let parameters = entry.parameters().iter().map(|&id| &entry[id]);
        let parameters: Vec<_> =
            parameters.flat_map(|it| it.shape.arrays().into_iter().map(move |array| (array, it))).collect();
        let (given, needed) = (inputs.len(), parameters.len());
        let Some((shape, _)) = parameters.get(given) else {
            return inputs
                .into_iter()
                .zip(parameters)
                .map(|(input, (shape, _))| argument(client, &input, shape))
                .collect();
        };
        let constants = parameters.iter().filter(|(_, it)| it.location.name.as_deref() == Some("jax.const")).count();
        let hint = match constants {
            0 => String::new(),
            _ => format!(
                ". The first {constants} are arrays that the function captured (`jax.const`), which JAX leaves out of the text"
            ),
        };
        Err(Error::InvalidArgument(format!(
            "no --input for parameter {given}, {shape}: the inputs hold {given} of {needed} arrays{hint}"
        )))
    }
}

/// A buffer for a parameter, which may be bounded.
fn argument(client: &Client, array: &Literal, parameter: &ArrayShape) -> Result<Buffer> {
    // A copy, since a run cannot update memory in place that a literal shares.
    client.upload(&HostArray::from(array).within(parameter)?)
}

/// Floats are in (0, 1], where roots and logarithms are finite.
fn random_array(shape: &ArrayShape, random: &mut fastrand::Rng) -> Result<Literal> {
    let element = shape.element.real();
    Literal::fill(shape.clone(), |bytes| {
        for target in bytes.chunks_exact_mut(element.host_bytes()) {
            let bits = match element.kind() {
                ElementKind::Float => element.encode(1.0 - random.f64()),
                ElementKind::Pred => random.bool().into(),
                _ => random.u64(..INTEGER_LIMIT),
            };
            target.copy_from_slice(&bits.to_le_bytes()[..element.host_bytes()]);
        }
        Ok(())
    })
}

pub fn shapes(arrays: &[Literal]) -> Vec<ArrayShape> {
    arrays.iter().map(|array| array.shape().clone()).collect()
}
