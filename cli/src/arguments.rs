//! The command line.

use std::path::PathBuf;

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use xlift::inspect::{Passes, pass_names};
use xlift::{Client, GpuOptions, Result, Stage};

use crate::files::Output;

/// The backend that has no passes and no kernels.
pub const EVALUATOR: &str = "interp";

/// Compiles, runs and explains StableHLO and HLO programs.
#[derive(Parser)]
#[command(
    name = "xlift",
    version,
    after_help = "Examples:
  xlift run step.mlir --input args.npz     Run a program
  xlift bench step.mlir --profile          Find its slowest source lines
  xlift dump step.mlir --html step.html    See what the compiler made of it, and why

`xlift COMMAND --help` has more."
)]
pub enum Command {
    /// Run a program once
    #[command(after_help = "Examples:
  xlift run step.mlir --input args.npz --output results.npz
  xlift run model.exported --weights model.safetensors --input tokens.npz
  xlift run step.mlir --input args.npz --check-nans
  xlift run step.mlir --random-inputs --compare interp")]
    Run(Run),
    /// Time how long a program takes to compile and to run, on random inputs if none are given
    #[command(after_help = "Examples:
  xlift bench step.mlir --json
  xlift bench step.mlir --input args.npz --profile
  xlift bench step.mlir --trace trace.json --html step.html")]
    Bench(Bench),
    /// Run self-checking StableHLO programs, and list those that fail
    #[command(after_help = "Examples:
  xlift check tests/
  xlift check --backend interp add.mlir dot.mlir")]
    Check {
        /// Files, or folders to search for .mlir files; `-` is standard input
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        backend: Backend,
    },
    /// Show what the compiler makes of a program, and why
    #[command(after_help = "Examples:
  xlift dump step.mlir --html step.html
  xlift dump step.mlir --stage buffers
  xlift dump step.mlir --stage asm --kernel kernel2
  xlift dump step.mlir --diff --after simplify
  xlift dump step.mlir --graphviz - | dot -Tsvg >step.svg")]
    Dump(Dump),
    /// List the names, types and sizes of the arrays that a program takes and returns
    #[command(after_help = "Examples:
  xlift signature model.exported")]
    Signature {
        /// A program in any format that `run` takes; `-` is standard input
        #[arg(value_name = "PROGRAM")]
        path: PathBuf,
    },
    /// List the devices of every backend, and say why any cannot be used
    #[command(after_help = "Examples:
  xlift devices
  xlift run step.mlir --input args.npz --backend opencl --device 1")]
    Devices,
    /// Print a script that makes a shell complete xlift's options
    #[command(after_help = "Examples:
  source <(xlift completions bash)
  xlift completions fish >~/.config/fish/completions/xlift.fish")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub program: Program,
    /// Make up the inputs that --weights does not give, as `bench` does
    #[arg(long, conflicts_with = "inputs")]
    pub random_inputs: bool,
    /// Save the results in an .npz or .safetensors file, or a single one in an .npy file, instead of printing a summary
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(Output::new))]
    pub output: Option<Output>,
    #[command(flatten)]
    pub infeed: InfeedFiles,
    /// Save the arrays that the program writes to its outfeed in an .npz file, instead of printing a summary
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(Output::archive))]
    pub outfeed: Option<Output>,
    /// Stop at the first NaN that is stored, and name the op that made it
    #[arg(long)]
    pub check_nans: bool,
    /// Run each kernel on this backend too, and name the first on which the two differ
    #[arg(long, value_name = "BACKEND", value_parser = PossibleValuesParser::new(Client::backend_names()))]
    pub compare: Option<String>,
    /// How far floats may then differ, as a part of the largest in their array [default: by the ops and their types]
    #[arg(long, value_name = "PART", requires = "compare", value_parser = tolerance)]
    pub tolerance: Option<f64>,
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub program: Program,
    #[command(flatten)]
    pub infeed: InfeedFiles,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// Also time each kernel, and list the slowest with their source lines
    #[arg(long)]
    pub profile: bool,
    /// List all of them, not only the slowest
    #[arg(long, requires = "profile")]
    pub all: bool,
    /// Profile, and save one run as a trace for Perfetto
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Profile, and save the page of `dump --html` with the time of each kernel
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

#[derive(Args)]
pub struct Dump {
    #[command(flatten)]
    pub program: Program,
    /// What to print; `hlo` is the program as it was read [default: optimized]
    #[arg(long, value_parser = stage_names())]
    pub stage: Option<String>,
    /// Print only the code of this kernel, as `--stage buffers` or a profile names it
    #[arg(long, value_name = "NAME", requires = "stage")]
    pub kernel: Option<String>,
    /// Save one self-contained page with the graph, the memory and every stage; `-` is standard output
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Save the graph for Graphviz; `-` is standard output
    #[arg(long, visible_alias = "dot", value_name = "FILE")]
    pub graphviz: Option<PathBuf>,
    /// Print what each pass changed, and how long it took
    #[arg(long, conflicts_with = "stage", help_heading = "Passes")]
    pub diff: bool,
    /// Stop after this pass
    #[arg(long, value_name = "PASS", value_parser = PossibleValuesParser::new(pass_names()), help_heading = "Passes")]
    pub after: Option<String>,
    /// Run only these passes, in their usual order
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', help_heading = "Passes")]
    #[arg(value_parser = PossibleValuesParser::new(pass_names()), hide_possible_values = true)]
    pub passes: Option<Vec<String>>,
    /// Leave out these passes
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', help_heading = "Passes")]
    #[arg(value_parser = PossibleValuesParser::new(pass_names()), hide_possible_values = true)]
    pub skip: Vec<String>,
}

#[derive(Args)]
pub struct Program {
    /// A file of StableHLO text or bytecode, a `jax.export` file, or HLO text; `-` is standard input
    #[arg(value_name = "PROGRAM")]
    pub path: PathBuf,
    /// An .npy or .npz file. Arrays feed the parameters that have no weight in order, and an .npz counts in stored order
    #[arg(long = "input", value_name = "FILE")]
    pub inputs: Vec<PathBuf>,
    /// A safetensors, .npz or .npy file. Each array feeds the parameter of its name, as `xlift signature` lists them
    #[arg(long, value_name = "FILE")]
    pub weights: Vec<PathBuf>,
    /// Let the --weights files hold arrays that no parameter takes
    #[arg(long, requires = "weights")]
    pub ignore_unused: bool,
    #[command(flatten)]
    pub backend: Backend,
    /// Do not open the source files that the program names, to quote their lines
    #[arg(long)]
    pub no_source: bool,
}

#[derive(Args)]
pub struct InfeedFiles {
    /// An .npz or .npy file. Each infeed op takes the next arrays, in stored order
    #[arg(long = "infeed", value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Backend {
    /// What to compile for
    #[arg(long = "backend", value_name = "BACKEND", value_parser = PossibleValuesParser::new(Client::backend_names()))]
    #[arg(default_value = Client::backend_names().next(), required = false)]
    pub name: String,
    /// Which of its devices to run on, as `xlift devices` numbers them [default: the first that is usable]
    #[arg(long, value_name = "NUMBER")]
    pub device: Option<usize>,
    /// The most memory to use on a GPU, such as 512MiB. A larger program swaps arrays to the host [default: all that is free]
    #[arg(long, value_name = "SIZE", value_parser = GpuOptions::parse_bytes)]
    pub memory_limit: Option<usize>,
}

impl Dump {
    /// There is none for `--stage hlo`, which is not a stage of compiling.
    pub fn compiled_stage(&self) -> Option<Stage> {
        Stage::ALL.iter().copied().find(|stage| Some(stage.name()) == self.stage.as_deref())
    }

    pub fn chosen_passes(&self) -> Passes {
        Passes { only: self.passes.clone(), skip: self.skip.clone(), last: self.after.clone() }
    }
}

impl Backend {
    pub fn client(&self) -> Result<Client> {
        match (self.limited()?, self.device) {
            (Some(options), _) => Client::gpu(&self.name, options),
            (None, Some(number)) => Client::on_device(&self.name, number),
            (None, None) => Client::named(&self.name),
        }
    }

    /// The options of a GPU, if it has a memory limit.
    pub fn limited(&self) -> Result<Option<GpuOptions>> {
        let Self { device, memory_limit, .. } = *self;
        let limit = |options: GpuOptions| GpuOptions { device: device.or(options.device), memory_limit, ..options };
        memory_limit.map(|_| GpuOptions::from_env().map(limit)).transpose()
    }
}

fn stage_names() -> PossibleValuesParser {
    PossibleValuesParser::new(["hlo"].into_iter().chain(Stage::ALL.iter().map(|stage| stage.name())))
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|part: &f64| part.is_finite() && *part >= 0.0).ok_or("it must be a number, 0 or more")
}
