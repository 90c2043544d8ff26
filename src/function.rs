//! Closures that compile when they meet new shapes, and that may use variables.

use std::fmt;
use std::sync::Arc;

use xlift_codegen::{ATTENDED_PREFIX, Contacts};

use crate::recent::Recent;
use crate::state::{Contract, Lease, Ledger, Session};
use crate::{
    Argument, ArrayShape, Buffer, Client, Error, Executable, Graph, Instruction, Module, Op, Result, RunOptions, Tensor,
};

type Body<'f> = dyn for<'g> Fn(&'g Graph, &[Tensor<'g>]) -> Vec<Tensor<'g>> + Send + Sync + 'f;

/// A [`VariadicFunction`] of `N` arrays that gives `M`.
#[derive(Debug)]
pub struct Function<'f, const N: usize, const M: usize>(VariadicFunction<'f>);

/// A closure that writes a program. It is compiled once for each set of shapes that its arguments and variables have,
/// and any number of threads may call it at once.
pub struct VariadicFunction<'f> {
    client: Client,
    name: String,
    body: Box<Body<'f>>,
    compiled: Recent<Compiled>,
}

struct Compiled {
    arguments: Vec<ArrayShape>,
    can_be_cancelled: bool,
    executable: Executable,
    contract: Contract,
    /// Whether the run can stop halfway, so that it must work on copies of the variables.
    may_abort: bool,
}

impl Client {
    /// A function of `N` tensors that gives `M`. The closure runs when the function is compiled, not when it is called.
    ///
    /// ```
    /// let client = xlift::Client::cpu()?;
    /// let layer = client.function("layer", |_, [x, weights, bias]| [(x.matmul(weights) + bias).relu()]);
    /// let x = client.buffer(&[1, 2], &[1f32, 2.0])?;
    /// let weights = client.buffer(&[2, 2], &[1f32, -1.0, 1.0, -1.0])?;
    /// let [y] = layer.call([&x, &weights, &client.buffer(&[2], &[0.5f32, 0.5])?])?;
    /// assert_eq!(y.to_vec::<f32>()?, [3.5, 0.0]);
    /// # Ok::<(), xlift::Error>(())
    /// ```
    pub fn function<'f, const N: usize, const M: usize>(
        &self,
        name: &str,
        body: impl for<'g> Fn(&'g Graph, [Tensor<'g>; N]) -> [Tensor<'g>; M] + Send + Sync + 'f,
    ) -> Function<'f, N, M> {
        Function(self.variadic_function(name, move |graph, arguments| {
            body(graph, std::array::from_fn(|n| arguments[n])).to_vec()
        }))
    }

    /// A function of any number of tensors.
    pub fn variadic_function<'f>(
        &self,
        name: &str,
        body: impl for<'g> Fn(&'g Graph, &[Tensor<'g>]) -> Vec<Tensor<'g>> + Send + Sync + 'f,
    ) -> VariadicFunction<'f> {
        let mut client = self.clone();
        Session::register(&mut client);
        VariadicFunction { client, name: name.to_owned(), body: Box::new(body), compiled: Recent::new() }
    }
}

impl<const N: usize, const M: usize> Function<'_, N, M> {
    /// See [`VariadicFunction::call`].
    pub fn call(&self, arguments: [&Buffer; N]) -> Result<[Buffer; M]> {
        self.0.call(&arguments).map(exactly)
    }

    /// See [`VariadicFunction::call_with`].
    pub fn call_with(&self, arguments: [&Buffer; N], options: &RunOptions) -> Result<[Buffer; M]> {
        self.0.call_with(&arguments, options).map(exactly)
    }

    /// See [`VariadicFunction::module`].
    pub fn module(&self, arguments: [ArrayShape; N]) -> Result<Module> {
        self.0.module(&arguments)
    }
}

fn exactly<const M: usize>(results: Vec<Buffer>) -> [Buffer; M] {
    results.try_into().expect("the closure gives this many results")
}

impl VariadicFunction<'_> {
    /// Runs it to its end, compiling it first if need be.
    pub fn call(&self, arguments: &[&Buffer]) -> Result<Vec<Buffer>> {
        self.run(arguments, None)
    }

    /// Runs it with a cancel handle or a timeout for feeds. A cancelled call keeps the updates that it has made,
    /// unless it has a host call, a collective or a bounded shape, and so works on copies.
    pub fn call_with(&self, arguments: &[&Buffer], options: &RunOptions) -> Result<Vec<Buffer>> {
        self.run(arguments, Some(options))
    }

    /// The program for arguments of these shapes and the variables as they are now, to print or dump. The variables
    /// follow the function's own parameters and results.
    pub fn module(&self, arguments: &[ArrayShape]) -> Result<Module> {
        self.write(arguments, false).map(|(module, _)| module)
    }

    fn write(&self, arguments: &[ArrayShape], can_be_cancelled: bool) -> Result<(Module, Contract)> {
        let mut graph = Graph::new(&self.name, Ledger::new(self.client.backend.clone()));
        let (mut known, mut is_final) = (Vec::new(), false);
        loop {
            let parameters: Vec<_> = arguments.iter().map(|shape| graph.parameter(shape)).collect();
            known.iter().for_each(|variable| _ = graph.variable(variable));
            let results = (self.body)(&graph, &parameters);
            // A feed op lends out every variable, so it is written again once they are all known.
            let ledger = graph.ledger.borrow();
            let is_settled = graph.has_failed() || (is_final && ledger.variables().count() == known.len());
            let Some(guarded) = ledger.guarded(can_be_cancelled).filter(|_| !is_settled) else {
                drop(ledger);
                return graph.finish_function(arguments.len(), &results);
            };
            if is_final {
                return Err(Error::InvalidArgument(format!(
                    "`{}` uses other variables each time that it is written",
                    self.name
                )));
            }
            (known, is_final) = (ledger.variables().cloned().collect(), true);
            drop(ledger);
            graph = Graph::new(&self.name, guarded);
        }
    }

    fn compiled(&self, arguments: &[&Buffer], can_be_cancelled: bool) -> Result<Arc<Compiled>> {
        let shapes = || arguments.iter().map(|argument| argument.shape());
        let fits = |it: &Compiled| {
            it.can_be_cancelled == can_be_cancelled && shapes().eq(&it.arguments) && it.contract.may_fit()
        };
        if let Some(known) = self.compiled.find(fits) {
            return Ok(known);
        }
        let arguments: Vec<_> = shapes().cloned().collect();
        let (module, contract) = self.write(&arguments, can_be_cancelled)?;
        let can_fail = |Instruction { op, shape, .. }: &Instruction| {
            matches!(op, Op::CustomCall(call) if !call.target.starts_with(ATTENDED_PREFIX))
                || shape.arrays().iter().any(|array| array.bounded != 0)
        };
        let may_abort = !Contacts::of(&module).is_empty() || xlift_codegen::all_instructions(&module).any(can_fail);
        let executable = self.client.compile(&module)?;
        Ok(self.compiled.keep(Compiled { arguments, can_be_cancelled, executable, contract, may_abort }))
    }

    fn run(&self, arguments: &[&Buffer], options: Option<&RunOptions>) -> Result<Vec<Buffer>> {
        // Another thread may reshape a variable between compiling and taking it.
        loop {
            let compiled = self.compiled(arguments, options.is_some())?;
            let contract = &compiled.contract;
            if !contract.needs_session {
                let mut lease = Lease::take(&contract.variables, None)?;
                if contract.prepare(&mut lease) {
                    let all = compiled.all_arguments(arguments, &mut lease.values);
                    let results = match options {
                        Some(options) => compiled.executable.launch_with(all, options)?.wait()?,
                        None => compiled.executable.run_donating(all)?,
                    };
                    return contract
                        .settle(results, &mut lease.values)?
                        .map_err(|error| error.expect("there is no host"));
                }
            } else if let Some(outcome) =
                self.run_in_session(&compiled, arguments, &options.cloned().unwrap_or_default()).transpose()
            {
                if let (Err(error), true) = (&outcome, contract.guards_feeds) {
                    self.client.feeds.fail_run(error);
                }
                return outcome;
            }
        }
    }

    /// Gives nothing if a variable no longer fits.
    fn run_in_session(
        &self,
        compiled: &Compiled,
        arguments: &[&Buffer],
        options: &RunOptions,
    ) -> Result<Option<Vec<Buffer>>> {
        let contract = &compiled.contract;
        if options.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let mut session = Session::new(&self.client, &contract.variables, options)?;
        let Some(lease) = session.lease.as_mut().and_then(|lease| contract.prepare(lease).then_some(lease)) else {
            return Ok(None);
        };
        if contract.guards_feeds {
            self.client.feeds.start_run();
        }
        let mut values = std::mem::take(&mut lease.values);
        // A run on the variables themselves must reach its end, so only the session sees its cancellation.
        let cancel = if compiled.may_abort { options.cancel.clone() } else { Default::default() };
        let options = RunOptions { cancel, ..options.clone() };
        let (mut session, results) = session.attend(|attendant| {
            compiled.executable.run_attended(compiled.all_arguments(arguments, &mut values), &options, attendant)
        });
        let settled = results.and_then(|results| contract.settle(results, &mut values));
        // After an abort, values that were taken back at a feed are newer than those from the start.
        if let Some(lease) = session.lease.as_mut().filter(|lease| settled.is_ok() || lease.values.is_empty()) {
            lease.values = values;
        }
        settled?.map(Some).map_err(|error| error.or(session.error).expect("the host has failed"))
    }
}

impl Compiled {
    fn all_arguments<'a>(
        &self,
        arguments: &[&'a Buffer],
        variables: &'a mut [Option<Buffer>],
    ) -> impl Iterator<Item = Argument<'a>> {
        let variables =
            variables.iter_mut().flatten().map(|value| if self.may_abort { value.lend() } else { value.donate() });
        arguments.iter().map(|argument| argument.lend()).chain(variables)
    }
}

impl fmt::Debug for VariadicFunction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` on {}", self.name, self.client.backend_name())
    }
}
