//! Arrays whose elements share bytes on the device.

use xlift::ElementType::*;
use xlift::{ArrayShape, HostArray, Literal};

use crate::{compile, on_every_backend, random, run};

#[test]
fn the_first_element_is_in_the_lowest_bits() {
    on_every_backend(|client| {
        for (element, dims, host, device) in [
            (U4, &[3][..], &[1, 2, 3][..], &[0x21, 0x03][..]),
            (S4, &[3, 1], &[0xff, 0xf8, 7], &[0x8f, 0x07]),
            (U2, &[5], &[1, 2, 3, 0, 1], &[0x39, 0x01]),
            (F4E2M1FN, &[2], &[9, 7], &[0x79]),
        ] {
            let shape = ArrayShape::new(element, dims);
            let uploaded = client.upload(&HostArray::new(&shape, host).unwrap()).unwrap();
            assert_eq!(*uploaded.device_bytes().unwrap(), *device);
            let handed_over = client.upload(&HostArray::packed(&shape, device).unwrap()).unwrap();
            assert_eq!(handed_over.to_literal().unwrap(), Literal::from_bytes(shape, host).unwrap());
        }
    });
}

fn tabulate(shape: &ArrayShape, element: impl Fn(usize) -> u64) -> Literal {
    Literal::from_bytes(shape.clone(), &Vec::from_iter((0..shape.elements()).map(|at| element(at) as u8))).unwrap()
}

/// Rows of an odd length, and enough of them for threads, whose shares then meet within a byte.
const DIMS: [usize; 2] = [20_001, 7];

#[test]
fn threaded_kernels_keep_their_neighbours_bits() {
    on_every_backend(|client| {
        for element in [S4, U2] {
            let (shape, turned) = (ArrayShape::new(element, &DIMS), ArrayShape::new(element, &[DIMS[1], DIMS[0]]));
            let program = compile(
                &client,
                &format!(
                    "x = {shape} parameter(0)  y = {shape} parameter(1)  sum = {shape} add(x, y)
                     turned = {turned} transpose(x), dimensions={{1,0}}  both = ({shape}, {turned}) tuple(sum, turned)"
                ),
            );
            let [x, y] = [4, 5].map(|seed| random(shape.clone(), seed));
            let sum = tabulate(&shape, |at| x.bits(at) + y.bits(at));
            let turned = tabulate(&turned, |at| x.bits(at % DIMS[0] * DIMS[1] + at / DIMS[0]));
            assert!(run(&client, &program, &[x, y]).unwrap() == [sum, turned], "{element}");
        }
    });
}

#[test]
fn scattered_rows_that_share_a_byte_all_arrive() {
    let mut indices = fastrand::Rng::with_seed(6);
    let rows: Vec<_> = (0..DIMS[0]).map(|_| indices.i32(0..DIMS[0] as i32)).collect();
    on_every_backend(|client| {
        for element in [U4, S2] {
            let shape = ArrayShape::new(element, &DIMS);
            let program = compile(
                &client,
                &format!(
                    "add {{ a = {element}[] parameter(0)  b = {element}[] parameter(1)  c = {element}[] add(a, b) }} ---
                     x = {shape} parameter(0)  rows = s32[{}] parameter(1)  updates = {shape} parameter(2)
                     y = {shape} scatter(x, rows, updates), update_window_dims={{1}}, inserted_window_dims={{0}},
                       scatter_dims_to_operand_dims={{0}}, index_vector_dim=1, to_apply=add",
                    rows.len()
                ),
            );
            let [x, updates] = [7, 8].map(|seed| random(shape.clone(), seed));
            let mut sums: Vec<_> = (0..shape.elements()).map(|at| x.bits(at)).collect();
            (0..sums.len())
                .for_each(|at| sums[rows[at / DIMS[1]] as usize * DIMS[1] + at % DIMS[1]] += updates.bits(at));
            let inputs = [x, Literal::new(&[rows.len()], &rows).unwrap(), updates];
            assert!(run(&client, &program, &inputs).unwrap() == [tabulate(&shape, |at| sums[at])], "{element}");
        }
    });
}
