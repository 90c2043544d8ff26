//! A program together with its inputs.

use std::collections::HashMap;

use xlift::{
    ArrayShape, Binding, Buffer, Client, ElementKind, Error, HostArray, Literal, Module, Result, Signature, StoredArray,
};

use crate::arguments;
use crate::files::{self, ArraysInOrder};
use crate::source::SourceFile;
use crate::streams::warn;

/// Random integers are below this, since they are often indices or trip counts.
const INTEGER_LIMIT: u64 = 100;

pub struct Job {
    pub module: Module,
    /// Whether a parameter that has no array gets a random one, from a fixed seed.
    pub makes_up_inputs: bool,
    inputs: Inputs,
}

/// The arrays that were given, which may be too few. None has been read.
struct Inputs {
    signature: Signature,
    /// One for each parameter.
    arrays: Vec<Option<StoredArray>>,
    has_weights: bool,
}

impl Job {
    /// A polymorphic program takes its sizes from the inputs.
    pub fn load(file: &SourceFile, options: &arguments::Program) -> Result<Self> {
        let program = file.program()?;
        let inputs = Inputs::open(program.signature(), options)?;
        let module = if program.is_polymorphic() { program.specialize(&inputs.shapes()?) } else { program.module() }?;
        Ok(Self { module, makes_up_inputs: false, inputs })
    }

    /// Reads an array for each parameter onto the device.
    pub fn arguments(&self, client: &Client) -> Result<Vec<Buffer>> {
        let Inputs { arrays, .. } = &self.inputs;
        if let Some(number) = arrays.iter().position(Option::is_none).filter(|_| !self.makes_up_inputs) {
            return Err(self.inputs.missing(number));
        }
        let mut random = fastrand::Rng::with_seed(0);
        let argument = |(array, shape): (&Option<StoredArray>, &ArrayShape)| match array {
            Some(array) => array.load(client),
            // A copy, since a run cannot update memory in place that a literal shares.
            None => client.upload(&HostArray::from(&random_array(shape, &mut random)?).within(shape)?),
        };
        arrays.iter().zip(self.module.parameters()).map(argument).collect()
    }
}

impl Inputs {
    /// Binds the weights by name, and then the inputs in order.
    fn open(signature: &Signature, options: &arguments::Program) -> Result<Self> {
        let weights = options.weights.iter().map(|path| files::open(path)).collect::<Result<Vec<_>>>()?;
        let binding = Binding::new(signature, weights.iter().flatten())?;
        if !options.ignore_unused {
            let advise = |error| Error::InvalidArgument(format!("{error}. --ignore-unused skips such arrays"));
            binding.check_all_used(signature).map_err(advise)?;
        }
        let ports = &signature.parameters;
        let mut free = Vec::from_iter(binding.unbound()).into_iter();
        let (mut arrays, mut in_order) = (binding.parameters, Vec::new());
        for array in ArraysInOrder::new(&options.inputs) {
            let array = array?;
            let Some(number) = free.next() else {
                let reason = match weights.is_empty() {
                    true => format!("the program has no parameter {}", ports.len()),
                    false => format!("the weights leave {} parameters for --input", in_order.len()),
                };
                return Err(Error::InvalidArgument(format!("{array}: too many arrays: {reason}")));
            };
            arrays[number] = Some(array.fitted(&ports[number], &ports[number].mention(number))?);
            in_order.push((number, array));
        }
        warn_of_crossed_names(signature, &in_order);
        Ok(Self { signature: signature.clone(), arrays, has_weights: !weights.is_empty() })
    }

    /// The shape of each argument. Only one with an open size needs its array for that.
    fn shapes(&self) -> Result<Vec<ArrayShape>> {
        let shape = |(number, array): (usize, &Option<StoredArray>)| match array {
            Some(array) => array.shape(),
            None => self.signature.parameters[number].shape().ok_or_else(|| {
                Error::InvalidArgument(format!("the program takes its sizes from its inputs: {}", self.missing(number)))
            }),
        };
        self.arrays.iter().enumerate().map(shape).collect()
    }

    fn missing(&self, number: usize) -> Error {
        let ports = &self.signature.parameters;
        let (given, needed) = (self.arrays.iter().flatten().count(), ports.len());
        let hint = match ports.iter().filter(|port| port.name.as_deref() == Some("jax.const")).count() {
            0 => String::new(),
            count => format!(
                ". The first {count} are arrays that the function captured (`jax.const`), which JAX leaves out of the text"
            ),
        };
        let (options, files) = if self.has_weights { ("--weights or --input", "files") } else { ("--input", "inputs") };
        let (role, port) = (ports[number].mention(number), &ports[number]);
        Error::InvalidArgument(format!(
            "no {options} for {role}, {port}: the {files} hold {given} of {needed} arrays{hint}"
        ))
    }
}

/// Order decides for `--input`, but an array that has the name of another parameter is likely a mistake.
fn warn_of_crossed_names(signature: &Signature, in_order: &[(usize, StoredArray)]) {
    let Ok(by_name) = Binding::new(signature, in_order.iter().map(|(_, array)| array)) else { return };
    let named = by_name.parameters.iter().enumerate().filter_map(|(at, array)| Some((array.as_ref()?.name(), at)));
    let named: HashMap<_, _> = named.collect();
    let mention = |number: usize| signature.parameters[number].mention(number);
    let crossed = in_order.iter().find_map(|(taker, array)| {
        named.get(array.name()).filter(|&namesake| namesake != taker).map(|&namesake| (array, *taker, namesake))
    });
    if let Some((array, taker, namesake)) = crossed {
        let (taker, namesake) = (mention(taker), mention(namesake));
        warn(&format!("{array} feeds {taker}, not {namesake}: --input counts in order, and --weights binds by name"));
    }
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
