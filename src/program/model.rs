//! A program together with its weights.

use std::fmt;

use super::binding::mention_all;
use crate::recent::Recent;
use crate::{ArrayShape, Binding, Buffer, Client, Error, Executable, Port, Program, Result, Signature, StoredArray};

/// A program with its weights on the device, which any number of threads may run. See [`Client::model`].
pub struct Model {
    client: Client,
    signature: Signature,
    /// For each parameter, its weight if it is not an input.
    weights: Vec<Option<Buffer>>,
    inputs: Vec<usize>,
    code: Code,
}

enum Code {
    /// The program is not kept, since it holds another copy of the constants.
    Static(Executable),
    /// With an executable for each list of input shapes.
    Polymorphic(Program, Recent<(Vec<ArrayShape>, Executable)>),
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
        let signature = program.signature().clone();
        let code = match program.is_polymorphic() {
            true => Code::Polymorphic(program, Recent::new()),
            false => Code::Static(self.compile(&program.module()?)?),
        };
        let load = |array: &Option<StoredArray>| array.as_ref().map(|array| array.load(self)).transpose();
        let weights = binding.parameters.iter().map(load).collect::<Result<_>>()?;
        Ok(Model { client: self.clone(), signature, weights, inputs: binding.unbound().collect(), code })
    }
}

impl Model {
    /// That of the whole program, weights included.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The parameters that have no weight, in order.
    pub fn inputs(&self) -> impl Iterator<Item = &Port> {
        self.inputs.iter().map(|&number| &self.signature().parameters[number])
    }

    /// Runs the program on a buffer for each of its [`inputs`](Self::inputs), and changes neither those nor the weights.
    ///
    /// A polymorphic program is compiled when it meets new shapes, and keeps its last 64 compiled forms.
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
        let mut given = inputs.iter().copied();
        let arguments = self.weights.iter().filter_map(move |weight| weight.as_ref().or_else(|| given.next()));
        let (program, recent) = match &self.code {
            Code::Static(executable) => return executable.run(arguments),
            Code::Polymorphic(program, recent) => (program, recent),
        };
        let sizes = || inputs.iter().map(|input| input.shape());
        let compile = || -> Result<_> {
            let shapes: Vec<_> = arguments.clone().map(|argument| argument.shape().clone()).collect();
            Ok(recent.keep((sizes().cloned().collect(), self.client.compile(&program.specialize(&shapes)?)?)))
        };
        recent.find(|(known, _)| sizes().eq(known)).map_or_else(compile, Ok)?.1.run(arguments)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (inputs, backend) = (self.inputs.len(), self.client.backend_name());
        write!(f, "a model of {} weights and {inputs} inputs on {backend}", self.weights.len() - inputs)
    }
}
