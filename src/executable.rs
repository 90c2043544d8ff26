//! Running compiled programs. Argument checks and donation are here, once for all backends.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use xlift_codegen::{Attendant, Launch, RunContext};

use crate::{Alias, Argument, ArrayShape, Backend, Buffer, CancelHandle, Error, Event, Module, Result, RunOptions};

/// A run with up to this many arguments keeps its lists of them on the stack.
const INLINE_ARGUMENTS: usize = 16;

/// A compiled program, which any number of threads may run at once. It keeps its backend alive.
pub struct Executable {
    name: String,
    parameters: Vec<ArrayShape>,
    results: Vec<ArrayShape>,
    aliases: Vec<Alias>,
    code: Box<dyn xlift_codegen::Executable>,
    backend: Arc<dyn Backend>,
    /// For the runs that have no options.
    context: RunContext,
}

/// A run that has started, and may or may not have ended.
#[derive(Debug)]
#[must_use = "a run reports its failure through `wait`"]
pub struct Run {
    /// The results. They can be given to other runs at once, and reading one waits for it.
    pub results: Vec<Buffer>,
    /// Ends with the run.
    pub done: Event,
}

impl Run {
    /// Blocks until the run has ended, and returns its results or its error.
    pub fn wait(self) -> Result<Vec<Buffer>> {
        self.done.wait().map(|()| self.results)
    }
}

impl Executable {
    pub(crate) fn new(
        module: &Module,
        code: Box<dyn xlift_codegen::Executable>,
        backend: Arc<dyn Backend>,
        context: RunContext,
    ) -> Self {
        Self {
            name: module.name.clone(),
            parameters: module.parameters().into_iter().cloned().collect(),
            results: module.results().into_iter().cloned().collect(),
            aliases: module.aliases.clone(),
            code,
            backend,
            context,
        }
    }

    /// Runs the program to its end, and leaves the arguments as they are.
    pub fn run<'a>(&self, arguments: impl IntoIterator<Item = &'a Buffer>) -> Result<Vec<Buffer>> {
        self.run_donating(arguments.into_iter().map(Buffer::lend))
    }

    /// Runs the program to its end, with some arguments [donated](Buffer::donate).
    ///
    /// A parameter with an [alias](Self::aliases) is updated in place if its argument is donated and has no clone, and
    /// is copied first otherwise.
    ///
    /// ```
    /// let client = xlift::Client::cpu()?;
    /// let accumulate = client.compile(&xlift::parse(
    ///     "func.func @main(%sum: tensor<i32> {tf.aliasing_output = 0 : i32}, %x: tensor<i32>) -> tensor<i32> {
    ///        %next = stablehlo.add %sum, %x : tensor<i32>
    ///        return %next : tensor<i32>
    ///      }",
    /// )?)?;
    /// let (mut sum, two) = (client.buffer(&[], &[0])?, client.buffer(&[], &[2])?);
    /// for _ in 0..3 {
    ///     sum = accumulate.run_donating([sum.donate(), two.lend()])?.remove(0);
    /// }
    /// assert_eq!(sum.to_vec::<i32>()?, [6]);
    /// # Ok::<(), xlift::Error>(())
    /// ```
    pub fn run_donating<'a>(&self, arguments: impl IntoIterator<Item = Argument<'a>>) -> Result<Vec<Buffer>> {
        if self.context.contacts().is_empty() {
            return self.to_run(self.start(arguments.into_iter().collect(), &self.context)?).wait();
        }
        self.launch_with(arguments, &RunOptions::default())?.wait()
    }

    /// Starts a run that `cancel` can stop. A backend that computes on the host ends the run before it returns.
    ///
    /// An error means that the run was refused, and has taken no donated argument. A failure after that is in the
    /// [`Run`].
    ///
    /// ```
    /// use xlift::{CancelHandle, Client, Error};
    ///
    /// let endless = Client::cpu()?.compile(&xlift::parse(
    ///     "func.func @main() -> tensor<i32> {
    ///        %true = stablehlo.constant dense<true> : tensor<i1>
    ///        %one = stablehlo.constant dense<1> : tensor<i32>
    ///        %end = stablehlo.while(%turns = %one) : tensor<i32> cond { stablehlo.return %true : tensor<i1> } do {
    ///          %next = stablehlo.add %turns, %one : tensor<i32>
    ///          stablehlo.return %next : tensor<i32>
    ///        }
    ///        return %end : tensor<i32>
    ///      }",
    /// )?)?;
    /// let handle = CancelHandle::new();
    /// let outcome = std::thread::scope(|scope| {
    ///     scope.spawn(|| handle.cancel());
    ///     endless.launch([], &handle)?.wait()
    /// });
    /// assert!(matches!(outcome, Err(Error::Cancelled)));
    /// # Ok::<(), xlift::Error>(())
    /// ```
    pub fn launch<'a>(&self, arguments: impl IntoIterator<Item = Argument<'a>>, cancel: &CancelHandle) -> Result<Run> {
        self.launch_with(arguments, &RunOptions { cancel: cancel.clone(), ..RunOptions::default() })
    }

    /// Starts a run as [`launch`](Self::launch) does, with a timeout, peers or host channels as well.
    ///
    /// A run that has peers or uses the feeds ends before this returns. If it fails or is refused, whoever is waiting
    /// for it gets an error too.
    pub fn launch_with<'a>(
        &self,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        options: &RunOptions,
    ) -> Result<Run> {
        let launch = self.context.attend(options, |context| self.start(arguments.into_iter().collect(), context))?;
        Ok(self.to_run(launch))
    }

    /// Runs the program to its end, with an attendant for its calls.
    pub(crate) fn run_attended<'a>(
        &self,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        options: &RunOptions,
        attendant: Arc<Attendant>,
    ) -> Result<Vec<Buffer>> {
        let start = |context: &RunContext| self.start(arguments.into_iter().collect(), context);
        self.to_run(self.context.with_attendant(attendant).attend(options, start)?).wait()
    }

    /// The shapes of the arrays that a run takes. An argument in the other memory space is copied for the run.
    pub fn parameters(&self) -> &[ArrayShape] {
        &self.parameters
    }

    /// The shapes of the arrays that a run returns.
    pub fn results(&self) -> &[ArrayShape] {
        &self.results
    }

    /// The parameters whose memory becomes a result's when they are donated.
    pub fn aliases(&self) -> &[Alias] {
        &self.aliases
    }

    /// The memory that is planned for each run besides its arguments and results. The evaluator plans none.
    pub fn temporary_bytes(&self) -> usize {
        self.code.temporary_bytes()
    }

    /// The pinned host memory that each run on a GPU needs besides, for what it swaps out or copies there.
    pub fn host_temporary_bytes(&self) -> usize {
        self.code.host_temporary_bytes()
    }

    /// The number of kernels and library calls that the program was compiled to. The evaluator has none.
    pub fn kernel_count(&self) -> usize {
        self.code.kernel_count()
    }

    fn start(&self, mut arguments: SmallVec<[Argument; INLINE_ARGUMENTS]>, context: &RunContext) -> Result<Launch> {
        self.check(&arguments)?;
        let (mut copies, mut moved) = (Vec::new(), Vec::new());
        for &Alias { parameter, .. } in &self.aliases {
            let argument = &mut arguments[parameter];
            if !argument.is_writable() {
                copies.push((parameter, self.backend.transfer_manager().copy(argument.buffer().device()?)?));
            }
        }
        let mut buffers = SmallVec::<[_; INLINE_ARGUMENTS]>::new();
        for argument in &arguments {
            buffers.push(argument.buffer().device()?);
        }
        for (parameter, copy) in &copies {
            buffers[*parameter] = copy;
        }
        for (number, (buffer, shape)) in buffers.iter().zip(&self.parameters).enumerate() {
            if buffer.shape().memory != shape.memory {
                moved.push((number, self.backend.transfer_manager().relocate(buffer, shape.memory)?));
            }
        }
        moved.iter().for_each(|(number, buffer)| buffers[*number] = buffer);
        // SAFETY: the backend compiled this code from a verified module. The buffers passed `check` against that module,
        // and are in the right memory spaces. Each aliased one is a new copy or a donated buffer with no clone, and both
        // kinds are dropped below.
        let launch = unsafe { self.code.run(&buffers, context) }?;
        drop(buffers);
        arguments.into_iter().for_each(Argument::consume);
        Ok(launch)
    }

    fn to_run(&self, Launch { results, done }: Launch) -> Run {
        Run { results: results.into_iter().map(|result| Buffer::new(result, self.backend.clone())).collect(), done }
    }

    fn check(&self, arguments: &[Argument]) -> Result<()> {
        if arguments.len() != self.parameters.len() {
            return Err(Error::InvalidArgument(format!(
                "`{}` takes {} arguments, but was given {}",
                self.name,
                self.parameters.len(),
                arguments.len()
            )));
        }
        let backend = self.backend.name();
        for (number, (argument, shape)) in arguments.iter().zip(&self.parameters).enumerate() {
            let buffer = argument.buffer();
            match buffer.device() {
                Ok(device) if device.shape().agrees_with(shape) && device.backend() == backend => {
                    if let Some(Err(failure)) = device.defined.poll() {
                        return Err(failure.clone());
                    }
                }
                _ => {
                    return Err(Error::InvalidArgument(format!(
                        "parameter {number} of `{}` is {shape} on {backend}, but its argument is {buffer:?}",
                        self.name
                    )));
                }
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` on {}", self.name, self.backend.name())
    }
}
