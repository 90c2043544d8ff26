//! A program together with its weights.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;

use super::binding::mention_all;
use crate::{ArrayShape, Binding, Buffer, Client, Error, Executable, Port, Program, Result, Signature, StoredArray};

/// How many of a polymorphic program's executables are kept.
const MOST_EXECUTABLES: usize = 64;

type Executables = IndexMap<Vec<ArrayShape>, Arc<Executable>>;

/// A program with its weights on the device, which any number of threads may run. See [`Client::model`].
pub struct Model {
    client: Client,
    program: Program,
    /// For each parameter, its weight if it is not an input.
    weights: Vec<Option<Buffer>>,
    inputs: Vec<usize>,
    /// By the shapes of the inputs, with the most recently used last. A static program has one, under no shapes.
    executables: Mutex<Executables>,
}

impl Client {
    /// Loads weights, each for the parameter that it [names](Binding). An array that names none is an error. A static
    /// program is compiled at once.
    ///
    /// ```
    /// use xlift::{ArrayFile, ArrayFormat, Client, Literal, Program};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("weights.npz");
    /// # ArrayFormat::Npz.save(&path, [Ok(("bias".to_owned(), Literal::new(&[2], &[1f32, 2.0])?))])?;
    /// let text = r#"func.func @main(%b: tensor<2xf32> loc("params['bias']"), %x: tensor<2xf32>) -> tensor<2xf32> {
    ///                 %y = stablehlo.add %x, %b : tensor<2xf32>
    ///                 return %y : tensor<2xf32>
    ///               }"#;
    /// let client = Client::cpu()?;
    /// let model = client.model(Program::from_bytes(text.as_bytes(), "shift.mlir")?, &ArrayFile::open(&path)?)?;
    /// let results = model.run([&client.buffer(&[2], &[10f32, 20.0])?])?;
    /// assert_eq!(results[0].to_vec::<f32>()?, [11.0, 22.0]);
    /// # Ok::<(), xlift::Error>(())
    /// ```
    pub fn model(&self, program: Program, weights: impl IntoIterator<Item: AsRef<StoredArray>>) -> Result<Model> {
        let binding = Binding::new(program.signature(), weights)?;
        binding.check_all_used(program.signature())?;
        let load = |array: &Option<StoredArray>| array.as_ref().map(|array| array.load(self)).transpose();
        let weights = binding.parameters.iter().map(load).collect::<Result<_>>()?;
        let inputs = binding.unbound().collect();
        let model = Model { client: self.clone(), program, weights, inputs, executables: Mutex::default() };
        if !model.program.is_polymorphic() {
            model.executable(&[])?;
        }
        Ok(model)
    }
}

impl Model {
    /// That of the whole program, weights included.
    pub fn signature(&self) -> &Signature {
        self.program.signature()
    }

    /// The parameters that have no weight, in order.
    pub fn inputs(&self) -> impl Iterator<Item = &Port> {
        self.inputs.iter().map(|&number| &self.signature().parameters[number])
    }

    /// Runs the program on a buffer for each of its [`inputs`](Self::inputs), and changes neither those nor the weights.
    ///
    /// A polymorphic program is compiled when it meets new shapes, and the 64 that were used last are kept.
    pub fn run<'a>(&'a self, inputs: impl IntoIterator<Item = &'a Buffer>) -> Result<Vec<Buffer>> {
        let inputs = Vec::from_iter(inputs);
        if inputs.len() != self.inputs.len() {
            return Err(Error::InvalidArgument(format!(
                "the model was given {} inputs, but needs {}: the parameters without a weight are {}",
                inputs.len(),
                self.inputs.len(),
                mention_all(self.signature(), self.inputs.iter().copied()),
            )));
        }
        self.executable(&inputs)?.run(self.arguments(&inputs))
    }

    fn arguments<'a>(&'a self, inputs: &[&'a Buffer]) -> impl Iterator<Item = &'a Buffer> {
        let mut inputs = inputs.iter().copied();
        self.weights.iter().filter_map(move |weight| weight.as_ref().or_else(|| inputs.next()))
    }

    fn executable(&self, inputs: &[&Buffer]) -> Result<Arc<Executable>> {
        let deciding = if self.program.is_polymorphic() { inputs } else { &[] };
        let key: Vec<_> = deciding.iter().map(|input| input.shape().clone()).collect();
        let mut executables = self.executables();
        if let Some((at, _, found)) = executables.get_full(&key) {
            let (found, last) = (found.clone(), executables.len() - 1);
            executables.move_index(at, last);
            return Ok(found);
        }
        // Other threads keep running the shapes that are compiled.
        drop(executables);
        let shapes: Vec<_> = self.arguments(inputs).map(|argument| argument.shape().clone()).collect();
        let compiled = Arc::new(self.client.compile(&self.program.specialize(&shapes)?)?);
        let mut executables = self.executables();
        executables.insert(key, compiled.clone());
        if executables.len() > MOST_EXECUTABLES {
            executables.shift_remove_index(0);
        }
        Ok(compiled)
    }

    fn executables(&self) -> MutexGuard<'_, Executables> {
        self.executables.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (inputs, backend) = (self.inputs.len(), self.client.backend_name());
        write!(f, "a model of {} weights and {inputs} inputs on {backend}", self.weights.len() - inputs)
    }
}
