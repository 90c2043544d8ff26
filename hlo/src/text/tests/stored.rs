//! Printed text is a stored format. These files were printed by earlier releases, so they are never edited: when the
//! printer changes, add a file.

use std::collections::BTreeSet;

use super::*;
use crate::op::{BinaryOp, UnaryOp};
use crate::testing::applying;
use crate::text::spelling::{STAND_INS, stand_in_target};
use crate::{ArrayShape, ElementType, Literal, Op};

pub const EVERY_OP: &str = include_str!("every_op.hlo");

#[test]
fn stored_text_opens_whole() {
    assert_eq!(round_trip(&read(EVERY_OP, "every_op.hlo").unwrap()), EVERY_OP);
}

#[test]
fn stored_copies_between_memory_spaces_open_whole() {
    let text = include_str!("host_copies.hlo");
    let module = read(text, "host_copies.hlo").unwrap();
    assert_eq!(round_trip(&module), text);
    let names: Vec<_> = module.entry.instructions().iter().map(|each| each.op.name()).collect();
    assert_eq!(names, ["parameter", "copy-to-host", "copy-to-host", "copy-to-device", "copy-to-device", "tuple"]);
}

#[test]
fn a_stored_barrier_opens_whole() {
    let text = include_str!("barrier.hlo");
    assert_eq!(round_trip(&read(text, "barrier.hlo").unwrap()), text);
}

#[test]
fn stored_text_has_every_op_and_type() {
    let others = "parameter constant iota compare select clamp fma complex reduce-precision convert bitcast-convert \
                  broadcast reshape transpose reverse slice concatenate pad dynamic-slice dynamic-update-slice gather \
                  scatter reduce reduce-window select-and-scatter dot convolution sort topk fft cholesky \
                  triangular-solve rng-bit-generator tuple get-tuple-element call while conditional after-all \
                  custom-call fusion replica-id partition-id all-gather all-reduce reduce-scatter all-to-all \
                  collective-broadcast collective-reduce collective-permute contribute collect send recv infeed outfeed";
    let mut expected: BTreeSet<_> = others.split(' ').collect();
    expected.extend(UnaryOp::ALL.iter().map(|op| op.name()).chain(BinaryOp::ALL.iter().map(|op| op.name())));
    let module = read(EVERY_OP, "every_op.hlo").unwrap();
    assert_eq!(module.entry.instructions().iter().map(|each| each.op.name()).collect::<BTreeSet<_>>(), expected);
    for text in STAND_INS.map(stand_in_target).into_iter().chain(ElementType::ALL.iter().map(|ty| format!(" {ty}["))) {
        assert!(EVERY_OP.contains(&text), "{text}");
    }
}

#[test]
fn constants_keep_every_bit() {
    let mut rng = fastrand::Rng::with_seed(1);
    for &element in ElementType::ALL {
        // Every value of a narrow type, and a sample of a wide one.
        let (size, bits) = (element.host_bytes(), element.value_bits());
        let values: Vec<u128> =
            if bits <= 16 { (0..1 << bits).collect() } else { (0..4096).map(|_| rng.u128(..)).collect() };
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(size)).collect();
        let literal = Literal::from_bytes(ArrayShape::new(element, &[2, values.len() / 2]), &bytes).unwrap();
        round_trip(&Module::new(applying(Op::Constant(literal), "")));
    }
}
