//! The devices of every built-in backend, and clients for them.

use std::env::consts::ARCH;

use xlift_gpu::{DeviceSummary, no_such_device};

use crate::{Client, CpuOptions, Error, GpuOptions, InterpBackend, Result};

/// A device, or a backend that finds none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    /// The name of its backend.
    pub backend: &'static str,
    /// Its number in that backend, which [`Client::on_device`] takes. `None` if the backend finds no device.
    pub number: Option<usize>,
    /// What it is, for people.
    pub description: String,
    /// Why it cannot be used.
    pub unavailable: Option<String>,
}

struct BuiltIn {
    name: &'static str,
    /// Its devices, or why it has none.
    list: fn() -> Result<Vec<DeviceSummary>, String>,
    /// A client for the device of a number, or else for the default one, with the settings of the environment.
    open: fn(Option<usize>) -> Result<Client>,
}

const BACKENDS: &[BuiltIn] = &[
    BuiltIn { name: "cpu", list: processor, open: |number| check_sole("cpu", number).and_then(|()| Client::cpu()) },
    BuiltIn {
        name: "interp",
        list: || Ok(sole("the reference evaluator".to_owned())),
        open: |number| check_sole("interp", number).map(|()| Client::new(InterpBackend)),
    },
    BuiltIn { name: "cuda", list: xlift_cuda::devices, open: |number| Client::cuda(gpu_options(number)?) },
    BuiltIn { name: "opencl", list: xlift_opencl::devices, open: |number| Client::opencl(gpu_options(number)?) },
];

fn sole(description: String) -> Vec<DeviceSummary> {
    vec![DeviceSummary { description, fault: None }]
}

fn check_sole(backend: &str, number: Option<usize>) -> Result<()> {
    number.filter(|&number| number > 0).map_or(Ok(()), |number| Err(no_such_device(backend, number, 1)))
}

fn processor() -> Result<Vec<DeviceSummary>, String> {
    let CpuOptions { isa, threads, .. } = CpuOptions::from_env().map_err(|error| error.to_string())?;
    let (isa, plural) = (isa.name(), if threads == 1 { "" } else { "s" });
    Ok(sole(format!("{ARCH}, {isa}, {threads} thread{plural}")))
}

fn gpu_options(number: Option<usize>) -> Result<GpuOptions> {
    GpuOptions::from_env().map(|options| GpuOptions { device: number.or(options.device), ..options })
}

pub(crate) fn not_a_gpu(name: &str) -> Error {
    Error::InvalidArgument(format!("the {name} backend computes in host memory, and takes no option for GPUs"))
}

fn find(name: &str) -> Result<&'static BuiltIn> {
    BACKENDS.iter().find(|backend| backend.name == name).ok_or_else(|| {
        let known = Client::backend_names().collect::<Vec<_>>().join(", ");
        Error::InvalidArgument(format!("there is no backend `{name}`: choose one of {known}"))
    })
}

/// The devices of all backends. This loads each driver that is installed, but opens no device.
///
/// ```
/// let usable = xlift::devices().into_iter().find(|device| device.unavailable.is_none()).unwrap();
/// let client = xlift::Client::on_device(usable.backend, usable.number.unwrap())?;
/// assert_eq!(client.backend_name(), "cpu");
/// # Ok::<(), xlift::Error>(())
/// ```
pub fn devices() -> Vec<DeviceInfo> {
    let rows = |&BuiltIn { name: backend, list, .. }| {
        let row = |number, description, unavailable| DeviceInfo { backend, number, description, unavailable };
        match list() {
            Ok(devices) => (0..).zip(devices).map(|(number, it)| row(Some(number), it.description, it.fault)).collect(),
            Err(reason) => vec![row(None, String::new(), Some(reason))],
        }
    };
    BACKENDS.iter().flat_map(rows).collect()
}

impl Client {
    /// A client for one of NVIDIA's GPUs. With no driver or no such GPU, the error says so.
    pub fn cuda(options: GpuOptions) -> Result<Self> {
        xlift_cuda::open(options).map(Self::new)
    }

    /// A client for an OpenCL device. With no library, no platform or no such device, the error says so.
    pub fn opencl(options: GpuOptions) -> Result<Self> {
        xlift_opencl::open(options).map(Self::new)
    }

    /// A client for the GPU backend of this name.
    pub fn gpu(name: &str, options: GpuOptions) -> Result<Self> {
        match find(name)?.name {
            "cuda" => Self::cuda(options),
            "opencl" => Self::opencl(options),
            _ => Err(not_a_gpu(name)),
        }
    }

    /// A client for one of the [`backend_names`](Self::backend_names), with the settings of the environment.
    pub fn named(name: &str) -> Result<Self> {
        (find(name)?.open)(None)
    }

    /// The same, for one of that backend's [`devices`].
    pub fn on_device(name: &str, number: usize) -> Result<Self> {
        (find(name)?.open)(Some(number))
    }

    /// The names of the built-in backends. The first is the default.
    pub fn backend_names() -> impl Iterator<Item = &'static str> {
        BACKENDS.iter().map(|backend| backend.name)
    }
}
