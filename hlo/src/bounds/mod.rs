//! What inference, the evaluator, the passes and the runtime agree on about bounded dimensions.
//!
//! An op works on the true sizes. Where it needs dimensions of its operands to be equal, the bounded ones must have
//! the same size when it runs, and the static ones are cut to that size, as in XLA.

mod axes;

pub(crate) use axes::{Axis, axes, passes_through};

use crate::{ArrayShape, ElementType, Error, Location, Op};

/// The custom call that fails a compiled run with a [`size_error`]. Its settings are the op's name.
pub const SIZE_ERROR_CALL: &str = "xlift.size_error";
/// The custom call that stands for an `infeed` of bounded arrays, and returns their [carriers](carrier).
pub const INFEED_CALL: &str = "xlift.bounded_infeed";
/// The custom call that stands for an `outfeed` of bounded arrays, and takes their [carriers](carrier).
pub const OUTFEED_CALL: &str = "xlift.bounded_outfeed";

/// The error of a `set-dimension-size` with a size and its bound, or of another op with two sizes that differ.
pub fn size_error(op: &str, [first, second]: [i128; 2], location: &Location) -> Error {
    let reason = match op == Op::SetDimensionSize(0).name() {
        true => format!("the size {first} is not in 0..={second}"),
        false => format!("bounded dimensions that must be equal have sizes {first} and {second}"),
    };
    Error::InvalidArgument(format!("{op} at {location} failed: {reason}"))
}

/// The static array with the same bytes on a device, which is what a backend sees of a bounded one.
pub fn carrier(shape: &ArrayShape) -> ArrayShape {
    if shape.bounded == 0 {
        return shape.clone();
    }
    let unit = match shape.element.bits() {
        ..=8 => ElementType::U8,
        16 => ElementType::U16,
        _ => ElementType::U32,
    };
    ArrayShape { memory: shape.memory, ..ArrayShape::new(unit, &[shape.device_bytes() / unit.host_bytes()]) }
}

/// The settings of a feed's call, which say what its carriers stand for.
pub(crate) fn feed_settings(shapes: &[&ArrayShape]) -> Vec<u8> {
    let words = shapes.iter().flat_map(|shape| {
        let head = [shape.element as u64, shape.bounded, shape.rank() as u64];
        head.into_iter().chain(shape.dims.iter().map(|&dim| dim as u64))
    });
    words.flat_map(u64::to_le_bytes).collect()
}

/// The shapes in the settings of an [`INFEED_CALL`] or an [`OUTFEED_CALL`].
pub fn feed_shapes(settings: &[u8]) -> Option<Vec<ArrayShape>> {
    let mut words = settings.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
    let mut shapes = Vec::new();
    while let Some(element) = words.next() {
        let (element, bounded, rank) = (*ElementType::ALL.get(element as usize)?, words.next()?, words.next()?);
        let dims = words.by_ref().take(rank as usize).map(|dim| dim as usize).collect();
        shapes.push(
            Some(ArrayShape { dims, bounded, ..ArrayShape::scalar(element) }).filter(ArrayShape::is_within_limits)?,
        );
    }
    Some(shapes)
}
