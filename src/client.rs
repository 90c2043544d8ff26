//! One backend, with the host functions that its programs may call.

use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fmt};

use xlift_codegen::{Contacts, HostFunctions, RunContext};
use xlift_transfer::Feeds;

use crate::inspect::{Inspection, Passes, folder};
use crate::op::CustomCall;
use crate::state::Registry;
use crate::{Backend, CpuBackend, CpuOptions, Executable, Feed, HostResult, Literal, Module, Result, Stage};

/// Compiles programs for one backend, and moves data to it. Clones share the backend, the feeds and the variables.
#[derive(Clone)]
pub struct Client {
    pub(crate) backend: Arc<dyn Backend>,
    functions: HostFunctions,
    pub(crate) feeds: Feeds,
    pub(crate) variables: Registry,
    pub(crate) dump_folder: Option<PathBuf>,
}

impl Client {
    /// A client for a backend that the caller has set up.
    pub fn new(backend: impl Backend + 'static) -> Self {
        let dump_folder = env::var_os("XLIFT_DUMP_TO").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let feeds = backend.transfer_manager().open_feeds();
        Self {
            backend: Arc::new(backend),
            functions: HostFunctions::default(),
            feeds,
            variables: Registry::default(),
            dump_folder,
        }
    }

    /// A client for this machine's processor, with the settings of the environment.
    pub fn cpu() -> Result<Self> {
        Ok(Self::new(CpuBackend::new(CpuOptions::from_env()?)?))
    }

    /// The name of this client's backend.
    pub fn backend_name(&self) -> &'static str {
        self.backend.name()
    }

    /// Answers the custom calls to `target` in the programs that this client compiles from now on.
    ///
    /// The function is given the call and the arrays among its operands, and returns the arrays of its result. If it
    /// returns an error or other shapes, or panics, the run stops with [`Error::HostCall`].
    ///
    /// ```
    /// use xlift::{Client, Literal};
    ///
    /// let mut client = Client::cpu()?;
    /// client.register("count", |_, arguments| Ok(vec![Literal::scalar(arguments[0].shape().elements() as i32)]));
    /// let count = client.compile(&xlift::parse(
    ///     "func.func @main(%x: tensor<2xf32>) -> tensor<i32> {
    ///        %n = stablehlo.custom_call @count(%x) : (tensor<2xf32>) -> tensor<i32>
    ///        return %n : tensor<i32>
    ///      }",
    /// )?)?;
    /// assert_eq!(count.run([&client.buffer(&[2], &[0f32; 2])?])?[0].to_vec::<i32>()?, [2]);
    /// # Ok::<(), xlift::Error>(())
    /// ```
    pub fn register(
        &mut self,
        target: impl Into<String>,
        function: impl Fn(&CustomCall, &[Literal]) -> HostResult + Send + Sync + 'static,
    ) {
        self.functions.register(target, function);
    }

    /// Turns a module into runnable code.
    pub fn compile(&self, module: &Module) -> Result<Executable> {
        xlift_hlo::verify(module)?;
        self.check_calls(module)?;
        if let Some(parent) = &self.dump_folder {
            folder::write(self, module, parent)?;
        }
        Ok(self.executable(module, self.backend.compile(module)?))
    }

    pub(crate) fn check_calls(&self, module: &Module) -> Result<()> {
        self.functions.check_calls(module)
    }

    pub(crate) fn executable(&self, module: &Module, code: Box<dyn xlift_codegen::Executable>) -> Executable {
        let context = RunContext::new(Contacts::of(module), self.functions.clone(), self.feeds.clone());
        Executable::new(module, code, self.backend.clone(), context)
    }

    /// The same client, for programs that are not the user's.
    pub(crate) fn without_dumps(self) -> Self {
        Self { dump_folder: None, ..self }
    }

    /// The text of a module at one stage of compiling. The module as it was read is its own `to_string`.
    pub fn dump(&self, module: &Module, stage: Stage) -> Result<String> {
        self.inspect(module, &Passes::default())?.text(stage)
    }

    /// As [`dump`](Self::dump) on the backend of this name, but with no need of its device. [`Stage::Ptx`] is that of
    /// `cuda`, whichever is named.
    pub fn dump_for(backend: &str, module: &Module, stage: Stage) -> Result<String> {
        Inspection::new(Inspection::backend_for(stage).unwrap_or(backend), module, &Passes::default())?.text(stage)
    }

    /// The queue that the `infeed` ops of this client's programs read.
    ///
    /// ```
    /// use xlift::{Client, FeedArray};
    ///
    /// let client = Client::cpu()?;
    /// let negate = client.compile(&xlift::parse(
    ///     r#"func.func @main(%start: !stablehlo.token) -> !stablehlo.token {
    ///          %x, %read = "stablehlo.infeed"(%start) : (!stablehlo.token) -> (tensor<2xi32>, !stablehlo.token)
    ///          %y = stablehlo.negate %x : tensor<2xi32>
    ///          %end = "stablehlo.outfeed"(%y, %read) : (tensor<2xi32>, !stablehlo.token) -> !stablehlo.token
    ///          return %end : !stablehlo.token
    ///        }"#,
    /// )?)?;
    /// let run = std::thread::spawn(move || negate.run([]));
    /// client.infeed().push(&[FeedArray::new(&[2], &[3, -4])?])?;
    /// assert_eq!(client.outfeed().pop()?[0].as_slice::<i32>()?, [-3, 4]);
    /// run.join().unwrap()?;
    /// # Ok::<(), xlift::Error>(())
    /// ```
    pub fn infeed(&self) -> &Feed {
        &self.feeds.infeed
    }

    /// The queue that the `outfeed` ops of this client's programs write.
    pub fn outfeed(&self) -> &Feed {
        &self.feeds.outfeed
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.backend_name()).finish()
    }
}
