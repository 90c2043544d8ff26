//! From fusions to kernel IR and library calls.

mod arg_extremum;
mod domain;
mod elements;
mod in_place;
mod movement;
mod product;
mod reduction;
mod scalar;
mod stages;

pub(crate) use product::contraction;
pub(crate) use scalar::comparator;
use xlift_hlo::ArrayShape;
use xlift_hlo::op::{Fusion, FusionKind};

use self::elements::{Source, Sources};
use crate::kernel::{Buffer, Kernel};

/// The most nests that one set of loops is cut into, besides one for each piece of a long concatenation.
const PIECES: usize = 32;

/// The kernel of a loop or in-place fusion.
pub(crate) fn kernel(fusion: &Fusion) -> Kernel {
    let body = &fusion.body;
    let mut sources = Sources::new(body);
    for (number, &parameter) in body.parameters().iter().enumerate() {
        sources[parameter] = Source::Loaded(smallvec::smallvec![number]);
    }
    let (inputs, outputs) =
        (body.parameters().iter().map(|&parameter| body[parameter].array()), body.result_shape().arrays());
    let buffers = inputs.chain(outputs.iter().copied()).map(buffer).collect();
    let mut kernel =
        Kernel { buffers, inputs: body.parameters().len(), outputs: outputs.len(), rows: None, nests: Vec::new() };
    if fusion.kind == FusionKind::InPlace {
        kernel.nests = in_place::nests(body, &sources, kernel.inputs);
    } else {
        stages::add_nests(&mut kernel, fusion, sources);
    }
    kernel
}

fn buffer(array: &ArrayShape) -> Buffer {
    Buffer { element: array.element, elements: array.elements() }
}
