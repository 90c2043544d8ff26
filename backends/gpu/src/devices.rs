//! Describing the devices of a backend, and choosing among them.

use xlift_hlo::{Error, Result};

use crate::Capabilities;

/// The error of a backend that cannot start.
pub fn unavailable(backend: &str, reason: &str) -> Error {
    Error::InvalidArgument(format!("the {backend} backend is unavailable: {reason}"))
}

/// What users are told of a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceSummary {
    /// Its name, its memory, and what is slow on it.
    pub description: String,
    /// Why it cannot be used.
    pub fault: Option<String>,
}

impl DeviceSummary {
    /// For a device with this much memory.
    pub fn new(name: &str, bytes: usize, capabilities: &Capabilities, fault: Option<String>) -> Self {
        let Capabilities { f64, subnormals, exact_division, fma, .. } = *capabilities;
        let features =
            [(f64, "f64"), (subnormals, "f32"), (exact_division || f64, "f32 division"), (fma, "f32 multiply-add")];
        let emulated = features.iter().filter(|(has, _)| !has).map(|(_, feature)| format!(", emulates {feature}"));
        Self { description: format!("{name}, {} MiB{}", bytes >> 20, String::from_iter(emulated)), fault }
    }

    /// The `wanted` number if that device is usable, or with none wanted, that of the first that is.
    pub fn choose<'a>(
        backend: &str,
        devices: impl IntoIterator<Item = &'a Self>,
        wanted: Option<usize>,
    ) -> Result<usize> {
        let devices = Vec::from_iter(devices);
        let number = wanted.or_else(|| devices.iter().position(|device| device.fault.is_none())).unwrap_or(0);
        match devices.get(number) {
            Some(Self { fault: None, .. }) => Ok(number),
            Some(Self { description, fault: Some(fault) }) => {
                Err(unavailable(backend, &format!("device {number} is {description}, and {fault}")))
            }
            None => Err(no_such_device(backend, number, devices.len())),
        }
    }
}

/// The error of asking a backend with `count` devices for one of this number.
pub fn no_such_device(backend: &str, number: usize, count: usize) -> Error {
    Error::InvalidArgument(format!("the {backend} backend has no device {number}: it has {count}, numbered from 0"))
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;

    #[test]
    fn the_first_usable_device_is_the_default() {
        let old = DeviceSummary::new("Old", 1 << 30, &Capabilities::NVIDIA, Some("it has no compiler".to_owned()));
        let devices =
            [old, DeviceSummary::new("New", 8 << 30, &Capabilities { f64: false, ..Capabilities::NVIDIA }, None)];
        let refusal = |count, wanted| DeviceSummary::choose("gpu", &devices[..count], wanted).unwrap_err().to_string();
        assert_eq!(devices[1].description, "New, 8192 MiB, emulates f64");
        assert_eq!([None, Some(1)].map(|wanted| DeviceSummary::choose("gpu", &devices, wanted).unwrap()), [1, 1]);
        assert_snapshot!(refusal(2, Some(0)), @"the gpu backend is unavailable: device 0 is Old, 1024 MiB, and it has no compiler");
        assert_eq!(refusal(1, None), refusal(2, Some(0)));
        assert_snapshot!(refusal(2, Some(2)), @"the gpu backend has no device 2: it has 2, numbered from 0");
    }
}
