//! Axes whose size is known only when the program runs.

use super::Tensor;
use crate::Op;

impl Tensor<'_> {
    /// The first `size` elements along an axis, whose length becomes a bound. `size` is an `s32` scalar, and the run
    /// fails if it is negative or past the bound. Ops then see only those elements, or refuse to be built.
    ///
    /// ```
    /// let client = xlift::Client::cpu()?;
    /// let head = client.function("head", |_, [x, size]| {
    ///     let live = x.set_size(0, size);
    ///     [live * 2.0, live.mean(0), live.size(0)]
    /// });
    /// let [doubled, mean, size] = head.call([&client.buffer(&[3], &[1f32, 2.0, 9.0])?, &client.buffer(&[], &[2])?])?;
    /// assert_eq!(doubled.shape().to_string(), "f32[<=3]");
    /// assert_eq!(doubled.to_vec::<f32>()?, [2.0, 4.0]);
    /// assert_eq!((mean.to_vec::<f32>()?[0], size.to_vec::<i32>()?[0]), (1.5, 2));
    /// # Ok::<(), xlift::Error>(())
    /// ```
    #[track_caller]
    pub fn set_size(self, axis: isize, size: Self) -> Self {
        self.build("set_size", &[size], || Ok(self.apply(Op::SetDimensionSize(self.axis(axis)?), &[size])))
    }

    /// The true size of an axis, as an `s32` scalar. For a bounded axis, [`dim`](Self::dim) is only the bound.
    #[track_caller]
    pub fn size(self, axis: isize) -> Self {
        self.build("size", &[], || Ok(self.apply(Op::GetDimensionSize(self.axis(axis)?), &[])))
    }
}
