//! TensorFlow's `Split` and `SplitV`. A piece is a slice, so it folds into whatever reads it.

use super::{Checked, Tensor};
use crate::Shape;

impl Tensor<'_> {
    /// `count` equal pieces along an axis.
    ///
    /// ```
    /// let client = xlift::Client::cpu()?;
    /// let gate = client.function("gate", |_, [x]| {
    ///     let halves = x.split(-1, 2);
    ///     [halves[0] * halves[1]]
    /// });
    /// let [y] = gate.call([&client.buffer(&[4], &[1, 2, 3, 4])?])?;
    /// assert_eq!(y.to_vec::<i32>()?, [3, 8]);
    /// # Ok::<(), xlift::Error>(())
    /// ```
    #[track_caller]
    pub fn split(self, axis: isize, count: usize) -> Vec<Self> {
        self.pieces("split", axis, count, |size| match size.checked_rem(count) {
            Some(0) => Ok(vec![size / count; count]),
            _ => Err(format!("{size} positions do not make {count} equal pieces")),
        })
    }

    /// Pieces of these sizes along an axis. One of several may be -1, for what the others leave.
    #[track_caller]
    pub fn split_sizes(self, axis: isize, sizes: &[i64]) -> Vec<Self> {
        self.pieces("split_sizes", axis, sizes.len(), |size| {
            let known = || sizes.iter().filter_map(|&size| usize::try_from(size).ok());
            let rest = known().try_fold(size, usize::checked_sub);
            let inferred = sizes.iter().filter(|&&size| size == -1).count();
            match (sizes.len() - known().count(), inferred, rest) {
                (0, _, Some(rest @ 0)) | (1, 1, Some(rest)) if sizes.len() > inferred => {
                    Ok(sizes.iter().map(|&size| usize::try_from(size).unwrap_or(rest)).collect())
                }
                _ => Err(format!("the sizes {sizes:?} do not add up to {size}, with at most one of several as -1")),
            }
        })
    }

    #[track_caller]
    fn pieces(
        self,
        op: &'static str,
        axis: isize,
        count: usize,
        sizes: impl FnOnce(usize) -> Checked<Vec<usize>>,
    ) -> Vec<Self> {
        let pieces = self.graph.check(op, &[self], || {
            if count > Shape::MAX_PARTS {
                return Err(format!("it makes at most {} pieces, not {count}", Shape::MAX_PARTS));
            }
            let mut end = 0;
            let piece = |size| {
                end += size;
                self.slice(axis, end - size..end)
            };
            Ok(sizes(self.dims()[self.axis(axis)?])?.into_iter().map(piece).collect())
        });
        pieces.unwrap_or_else(|| vec![self; count.min(Shape::MAX_PARTS)])
    }
}
