//! Bounded arrays as parameters, results and items of feeds.

use xlift::ElementType::{self, *};
use xlift::{ArrayShape, Buffer, FeedItem, HostArray, HostBytes, Literal};

use crate::{compile, module, on_every_backend, random, run};

fn bounded(element: ElementType, dims: &[usize], bounded: u64) -> ArrayShape {
    ArrayShape { bounded, ..ArrayShape::new(element, dims) }
}

#[test]
fn live_elements_come_first_and_sizes_last() {
    on_every_backend(|client| {
        let shape = bounded(U8, &[2, 3], 0b10);
        let x =
            client.upload(&HostArray::from_slice(&[2, 2], &[1u8, 2, 3, 4]).unwrap().within(&shape).unwrap()).unwrap();
        let y = compile(&client, "x = u8[2,<=3] parameter(0)  y = u8[2,<=3] not(x)").run([&x]).unwrap();
        assert_eq!(*x.device_bytes().unwrap(), [1, 2, 3, 4, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0]);
        assert_eq!(*y[0].device_bytes().unwrap(), [254, 253, 252, 251, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0]);
        assert_eq!((y[0].shape(), y[0].size_in_bytes()), (&shape, 14));
        assert_eq!(Buffer::read_dynamic_shapes(&y).unwrap(), [ArrayShape::new(U8, &[2, 2])]);
        assert_eq!(y[0].copy().unwrap().to_vec::<u8>().unwrap(), [254, 253, 252, 251]);
        assert_eq!(y[0].to_ndarray::<u8, ndarray::Ix2>().unwrap(), ndarray::array![[254u8, 253], [252, 251]]);
    });
}

#[test]
fn every_width_of_element_passes_through_a_program() {
    on_every_backend(|client| {
        for element in [Pred, U2, S4, F8E5M2, BF16, F32, S64, C64, C128] {
            let (shape, turned) = (bounded(element, &[3, 5], 0b01), bounded(element, &[5, 3], 0b10));
            let text = format!("x = {shape} parameter(0)  y = {turned} transpose(x), dimensions={{1,0}}");
            let there = compile(&client, &text);
            let back =
                compile(&client, &format!("x = {turned} parameter(0)  y = {shape} transpose(x), dimensions={{1,0}}"));
            for rows in 0..=3 {
                let x = [random(ArrayShape::new(element, &[rows, 5]), 9)];
                let y = run(&client, &there, &x).unwrap();
                assert!((0..rows * 5).all(|at| y[0].wide_bits(at) == x[0].wide_bits(at % rows * 5 + at / rows)));
                assert_eq!(run(&client, &back, &y).unwrap(), x);
            }
        }
    });
}

#[test]
fn a_size_outside_its_bound_is_an_error() {
    on_every_backend(|client| {
        let program = compile(
            &client,
            "x = s32[<=3] parameter(0)  size = s32[] parameter(1)  y = s32[<=3] not(x)
             z = s32[<=3] set-dimension-size(y, size), dimensions={0}",
        );
        let resize = |size: i32| run(&client, &program, &[Literal::new(&[2], &[1, 2]).unwrap(), Literal::scalar(size)]);
        for (size, expected) in [(0, &[][..]), (1, &[-2]), (3, &[-2, -3, 0])] {
            assert_eq!(resize(size).unwrap()[0].as_slice::<i32>().unwrap(), expected);
        }
        for size in [-1, 4, i32::MAX] {
            let error = resize(size).unwrap_err().to_string();
            assert!(error.starts_with("set-dimension-size at ") && error.ends_with(&format!("{size} is not in 0..=3")));
        }
        let shape = bounded(U8, &[1], 1);
        let forged = client.adopt(&shape, HostBytes::from_owner([0, 2, 0, 0, 0])).unwrap_err();
        assert_eq!(forged.to_string(), "u8[<=1] cannot have the sizes [2]");
        let large = HostArray::from_slice(&[2], &[0u8; 2]).unwrap().within(&shape).unwrap_err();
        assert_eq!(large.to_string(), "u8[2] does not fit in u8[<=1]");
    });
}

#[test]
fn sizes_that_must_be_equal_are_compared() {
    on_every_backend(|client| {
        let add = compile(&client, "x = s32[<=3] parameter(0)  y = s32[<=3] parameter(1)  z = s32[<=3] add(x, y)");
        let error = run(&client, &add, &[1, 2].map(|size| random(ArrayShape::new(S32, &[size]), 0))).unwrap_err();
        assert!(
            error.to_string().starts_with("add at ") && error.to_string().ends_with("have sizes 1 and 2"),
            "{error}"
        );
    });
}

#[test]
fn an_op_that_cannot_mask_is_refused_by_name() {
    for (name, rest) in [
        ("reverse", "f32[<=4] reverse(x), dimensions={0}"),
        ("slice", "f32[2] slice(x), slice={[0:2]}"),
        ("reshape", "f32[2,2] reshape(x)"),
        ("topk", "(f32[1], s32[1]) topk(x), k=1"),
        ("custom-call", "f32[] custom-call(x), custom_call_target=\"f\""),
    ] {
        let error = module(&format!("x = f32[<=4] parameter(0)  y = {rest}")).unwrap_err().to_string();
        assert!(
            error.contains(name) && error.contains("cannot mask the padding in dimension 0 of f32[<=4]"),
            "{error}"
        );
    }
}

#[test]
fn feeds_carry_the_true_sizes() {
    on_every_backend(|client| {
        let echo = compile(
            &client,
            "start = token[] after-all()  read = ((s4[2,<=3], f64[1]), token[]) infeed(start)
             item = (s4[2,<=3], f64[1]) get-tuple-element(read), index=0  after = token[] get-tuple-element(read), index=1
             end = token[] outfeed(item, after), outfeed_shape=(s4[2,<=3], f64[1])",
        );
        for columns in 0..=4 {
            let item = [random(ArrayShape::new(S4, &[2, columns]), 10), Literal::new(&[1], &[0.5]).unwrap()];
            client.infeed().push(&FeedItem::from_literals(&item).unwrap()).unwrap();
            match echo.run([]) {
                Ok(_) => assert_eq!(client.outfeed().pop().unwrap().to_literals().unwrap(), item),
                Err(error) => {
                    assert!(error.to_string().ends_with("(s4[2,4], f64[1]), not (s4[2,<=3], f64[1])"), "{error}")
                }
            }
            assert_eq!(client.infeed().len(), usize::from(columns == 4));
        }
    });
}

#[test]
fn stablehlo_has_bounds_and_hlo_text_keeps_them() {
    let read = xlift::parse(
        "!b = tensor<?xf32, #stablehlo.bounds<4>>
         func.func @main(%x: tensor<4xf32>, %n: tensor<i32>) -> (!b, tensor<f32>, tensor<i32>) {
           %live = stablehlo.set_dimension_size %x, %n, dim = 0 : (tensor<4xf32>, tensor<i32>) -> !b
           %square = stablehlo.multiply %live, %live : !b
           %dot = stablehlo.dot_general %live, %square, contracting_dims = [0] x [0] : (!b, !b) -> tensor<f32>
           %size = stablehlo.get_dimension_size %square, dim = 0 : (!b) -> tensor<i32>
           return %square, %dot, %size : !b, tensor<f32>, tensor<i32>
         }",
    )
    .unwrap();
    assert_eq!(xlift::parse(&read.to_string()).unwrap(), read);
    on_every_backend(|client| {
        let inputs = [Literal::new(&[4], &[1f32, 2.0, f32::NAN, 4.0]).unwrap(), Literal::scalar(2)];
        let expected = [Literal::new(&[2], &[1f32, 4.0]).unwrap(), Literal::scalar(9f32), Literal::scalar(2)];
        assert_eq!(run(&client, &client.compile(&read).unwrap(), &inputs).unwrap(), expected);
    });
}
