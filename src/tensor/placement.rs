//! Where a GPU keeps a tensor.

use super::Tensor;
use crate::{MemorySpace, Op};

impl Tensor<'_> {
    /// The same values in pinned host memory, so that a GPU has room for others. The copy overlaps with the work that
    /// follows. On the CPU it costs nothing.
    ///
    /// ```
    /// let client = xlift::Client::cpu()?;
    /// let offload = client.function("offload", |_, [x]| {
    ///     let kept = (x * 2.0).copy_to_host();
    ///     [kept, kept.copy_to_device() + x]
    /// });
    /// let [kept, sum] = offload.call([&client.buffer(&[2], &[1f32, 2.0])?])?;
    /// assert_eq!(kept.shape().memory, xlift::MemorySpace::Host);
    /// assert_eq!(sum.to_vec::<f32>()?, [3.0, 6.0]);
    /// # Ok::<(), xlift::Error>(())
    /// ```
    #[track_caller]
    pub fn copy_to_host(self) -> Self {
        self.build("copy_to_host", &[], || Ok(self.apply(Op::CopyTo(MemorySpace::Host), &[])))
    }

    /// The same values in the device's memory. They arrive in time for their first use.
    #[track_caller]
    pub fn copy_to_device(self) -> Self {
        self.build("copy_to_device", &[], || Ok(self.apply(Op::CopyTo(MemorySpace::Device), &[])))
    }
}
