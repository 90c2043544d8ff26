//! What a user may choose of a GPU backend, in code or in the environment.

use std::env;

use xlift_hlo::{Error, Result};

use crate::Capabilities;

/// How a GPU backend compiles and runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuOptions {
    /// The number of the device, as `xlift devices` lists it. By default, the first that is usable.
    pub device: Option<usize>,
    /// Whether scatters apply their updates in index order, so that every run gives the same bits.
    pub deterministic: bool,
    /// Whether plain matrix products go to the vendor's library, when it loads.
    pub vendor_products: bool,
    /// The most device memory that arrays and temporaries may take, if that is to be less than the device has free.
    pub memory_limit: Option<usize>,
    /// Whether a program that needs more swaps arrays to the host, and is refused if that is not enough. Otherwise it
    /// is compiled as it is, and its runs fail.
    pub swap: bool,
    /// What kernels may use, if that is to be less than the device has.
    pub capabilities: Option<Capabilities>,
}

impl Default for GpuOptions {
    fn default() -> Self {
        Self {
            device: None,
            deterministic: false,
            vendor_products: true,
            memory_limit: None,
            swap: true,
            capabilities: None,
        }
    }
}

impl GpuOptions {
    /// The defaults, unless `XLIFT_DEVICE`, `XLIFT_DETERMINISTIC`, `XLIFT_VENDOR_PRODUCTS`, `XLIFT_MEMORY_LIMIT` or
    /// `XLIFT_SWAP` says otherwise.
    pub fn from_env() -> Result<Self> {
        let setting = |name| env::var_os(name).filter(|it| !it.is_empty()).map(|it| it.to_string_lossy().into_owned());
        let switch = |name, default| match setting(name).as_deref() {
            None => Ok(default),
            Some("0") => Ok(false),
            Some("1") => Ok(true),
            Some(other) => Err(Error::InvalidArgument(format!("{name} is {other:?}, but must be 0 or 1"))),
        };
        let number = |text: String| {
            text.parse().map_err(|_| Error::InvalidArgument(format!("XLIFT_DEVICE is {text:?}, but must be a number")))
        };
        let bytes = |text: String| {
            Self::parse_bytes(&text)
                .map_err(|fault| Error::InvalidArgument(format!("XLIFT_MEMORY_LIMIT is wrong: {fault}")))
        };
        let defaults = Self::default();
        Ok(Self {
            device: setting("XLIFT_DEVICE").map(number).transpose()?,
            deterministic: switch("XLIFT_DETERMINISTIC", defaults.deterministic)?,
            vendor_products: switch("XLIFT_VENDOR_PRODUCTS", defaults.vendor_products)?,
            memory_limit: setting("XLIFT_MEMORY_LIMIT").map(bytes).transpose()?,
            swap: switch("XLIFT_SWAP", defaults.swap)?,
            ..defaults
        })
    }

    /// A number of bytes, such as `65536`, `512MiB` or `1.5GB`.
    pub fn parse_bytes(text: &str) -> Result<usize> {
        let bytes = parse_size::parse_size(text).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.ok_or_else(|| Error::InvalidArgument(format!("{text:?} is not a size, such as 65536, 512MiB or 1.5GB")))
    }
}
