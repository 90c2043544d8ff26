//! Dots and convolutions of small integers, whose sums are exact in any order.

use fastrand::Rng;
use xlift::{Capabilities, GpuOptions, Module, Stage};

use super::{BARE, NARROW, NVIDIA, check, module, small_numbers};
use crate::backends::cuda;

const DEVICES: &[Capabilities] = &[NVIDIA, NARROW, BARE];

fn check_product(kernel: &str, module: &Module, devices: &[Capabilities]) {
    let rng = &mut Rng::with_seed(1);
    check(kernel, module, devices, |shape| small_numbers(shape, 3, rng));
}

/// A matrix product. Each bit of `layout` transposes one of its three arrays.
fn dot([operands, result]: [&str; 2], [rows, columns, depth]: [usize; 3], layout: usize) -> Module {
    let sizes = |bit: usize, a, b| if layout >> bit & 1 == 0 { format!("{a},{b}") } else { format!("{b},{a}") };
    let entry = format!(
        "a = {operands}[{}] parameter(0)
         b = {operands}[{}] parameter(1)
         c = {result}[{rows},{columns}] dot(a, b), lhs_contracting_dims={{{}}}, rhs_contracting_dims={{{}}}
         d = {result}[{}] transpose(c), dimensions={{{}}}",
        sizes(0, rows, depth),
        sizes(1, depth, columns),
        1 - layout % 2,
        layout >> 1 & 1,
        sizes(2, rows, columns),
        sizes(2, 0, 1),
    );
    module("", &entry)
}

#[test]
fn every_layout_with_whole_and_ragged_tiles() {
    for element in ["f32", "bf16"] {
        for layout in 0..8 {
            let sizes = [[64, 64, 64], [72, 56, 72], [65, 63, 67], [66, 62, 70]];
            check_product("contraction", &dot([element; 2], sizes[layout % 4], layout), &[NVIDIA, NARROW]);
            check_product("contraction", &dot([element; 2], sizes[layout / 4], layout), &[NARROW, BARE]);
        }
    }
}

#[test]
fn the_largest_tiles() {
    for (layout, sizes) in [[128, 128, 48], [124, 252, 40], [127, 255, 33], [256, 64, 64]].into_iter().enumerate() {
        for types in [["f32", "f32"], ["f16", "f32"]] {
            check_product("contraction", &dot(types, sizes, layout), &[NARROW]);
        }
    }
}

#[test]
fn every_kind_of_element() {
    let types =
        [["f64", "f64"], ["f16", "f16"], ["bf16", "f32"], ["f8e4m3fn", "f32"], ["f8e5m2", "bf16"], ["f4e2m1fn", "f32"]];
    for (layout, types) in types.into_iter().enumerate() {
        for sizes in [[64, 72, 64], [67, 65, 61]] {
            check_product("contraction", &dot(types, sizes, layout), DEVICES);
        }
    }
}

#[test]
fn skinny_and_shallow_products() {
    for (layout, sizes) in
        [[2, 515, 257], [700, 3, 128], [16, 130, 129], [130, 120, 17], [100, 104, 27]].into_iter().enumerate()
    {
        for element in ["f32", "bf16"] {
            check_product("contraction", &dot([element; 2], sizes, layout), &[NVIDIA, BARE]);
        }
    }
}

#[test]
fn a_long_depth_is_shared_among_blocks() {
    for (layout, element) in ["f32", "f64", "bf16", "f32"].into_iter().enumerate() {
        let product = dot([element; 2], [6, 7, 16_000 + layout], layout);
        check_product("contraction_join", &product, &[NVIDIA, BARE]);
    }
}

#[test]
fn halves_use_the_matrix_instruction_where_there_is_one() {
    let product = dot(["bf16"; 2], [64; 3], 0);
    let uses_it = |device| {
        cuda(GpuOptions { capabilities: Some(device), ..GpuOptions::default() })
            .dump(&product, Stage::Ptx)
            .unwrap()
            .contains("mma.sync")
    };
    assert_eq!([uses_it(NVIDIA), uses_it(BARE)], [true, false]);
}

#[test]
fn padding_is_never_multiplied_by_an_infinity() {
    for element in ["f32", "f16"] {
        let rng = &mut Rng::with_seed(2);
        check("contraction", &dot([element; 2], [65, 66, 67], 0), DEVICES, |shape| {
            let (width, numbers) = (shape.element.host_bytes(), small_numbers(shape, 3, rng));
            let infinity = if width == 2 { 0x7c00 } else { f32::INFINITY.to_bits() }.to_le_bytes();
            // The last column of the left and the last row of the right meet, and the sums are infinite but not NaN.
            let is_last = |index: usize| if shape.dims[0] == 65 { index % 67 == 66 } else { index / 66 == 66 };
            let elements = numbers.bytes().chunks(width).enumerate();
            let bytes = elements.flat_map(|(index, bytes)| if is_last(index) { &infinity[..width] } else { bytes });
            xlift::Literal::from_bytes(shape.clone(), &Vec::from_iter(bytes.copied())).unwrap()
        });
    }
}

#[test]
fn batches_and_views() {
    let attention = "a = T[2,66,2,64] parameter(0)
        b = T[2,64,2,64] parameter(1)
        c = T[2,2,66,64] dot(a, b), lhs_batch_dims={0,2}, rhs_batch_dims={0,2}, lhs_contracting_dims={3}, rhs_contracting_dims={3}";
    let views = "a = T[9,8,80] parameter(0)
        b = T[140,70] parameter(1)
        shifted = T[9,8,68] slice(a), slice={[0:9], [0:8], [2:70]}
        strided = T[68,70] slice(b), slice={[1:137:2], [0:70]}
        reversed = T[68,70] reverse(strided), dimensions={0,1}
        c = T[9,8,70] dot(shifted, reversed), lhs_contracting_dims={2}, rhs_contracting_dims={0}";
    for entry in [attention, views] {
        for element in ["f32", "bf16"] {
            check_product("contraction", &module("", &entry.replace('T', element)), DEVICES);
        }
    }
}

#[test]
fn convolutions_and_their_gradients() {
    let cases = [
        ["2,12,12,8", "3,3,8,16", "2,12,12,16", "window={size=3x3 pad=1_1x1_1}, dim_labels=b01f_01io->b01f"],
        ["3,3,21,23", "37,3,3,3", "3,37,10,11", "window={size=3x3 stride=2x2}, dim_labels=bf01_oi01->bf01"],
        ["4,26,26,3", "4,24,24,8", "3,3,3,8", "window={size=24x24}, dim_labels=f01b_i01o->01bf"],
        [
            "2,150,24",
            "4,12,40",
            "2,144,40",
            "window={size=4 rhs_dilate=2 rhs_reversal=1}, dim_labels=b0f_0io->b0f, feature_group_count=2",
        ],
    ];
    for [input, kernel, result, attributes] in cases {
        for element in ["f32", "bf16"] {
            let entry = format!(
                "x = {element}[{input}] parameter(0)
                 w = {element}[{kernel}] parameter(1)
                 y = {element}[{result}] convolution(x, w), {attributes}"
            );
            check_product("contraction", &module("", &entry), DEVICES);
        }
    }
}
