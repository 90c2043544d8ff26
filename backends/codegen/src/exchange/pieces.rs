//! Cutting arrays into equal pieces and joining them, by runs of bytes.

use xlift_hlo::{ArrayShape, Error, Literal, Result};

/// The piece at `place` when `x` is cut into `count` along a dimension.
pub(super) fn piece(x: &Literal, dimension: usize, place: usize, count: usize) -> Result<Literal> {
    let mut shape = ArrayShape::new(x.shape().element, &x.shape().dims);
    if !shape.dims[dimension].is_multiple_of(count) {
        return Err(Error::InvalidArgument(format!(
            "dimension {dimension} of {shape} does not split into {count} pieces"
        )));
    }
    shape.dims[dimension] /= count;
    let run = run_bytes(&shape, dimension);
    Literal::fill(shape, |bytes| {
        let sources = x.bytes().chunks_exact(run).skip(place).step_by(count);
        bytes.chunks_exact_mut(run).zip(sources).for_each(|(to, from)| to.copy_from_slice(from));
        Ok(())
    })
}

/// Pieces of one shape, of which there is at least one, joined along a dimension.
pub(super) fn join(pieces: &[&Literal], dimension: usize) -> Result<Literal> {
    let mut shape = ArrayShape::new(pieces[0].shape().element, &pieces[0].shape().dims);
    let run = run_bytes(&shape, dimension);
    shape.dims[dimension] *= pieces.len();
    Literal::fill(shape, |bytes| {
        for (place, piece) in pieces.iter().enumerate() {
            let targets = bytes.chunks_exact_mut(run).skip(place).step_by(pieces.len());
            targets.zip(piece.bytes().chunks_exact(run)).for_each(|(to, from)| to.copy_from_slice(from));
        }
        Ok(())
    })
}

/// The bytes of a piece that stay together. An empty array has no run, so any length serves.
fn run_bytes(piece: &ArrayShape, dimension: usize) -> usize {
    (piece.dims[dimension..].iter().product::<usize>() * piece.element.host_bytes()).max(1)
}
