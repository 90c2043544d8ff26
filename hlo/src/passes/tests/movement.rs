//! Rules for the ops that move data.

use insta::assert_snapshot;

use super::*;

#[test]
fn chains_collapse() {
    let body = "
        %0 = $transpose %x, dims = [1, 0] : (T<4x6xf32>) -> T<6x4xf32>
        %1 = $slice %0 [1:6:2, 0:4] : (T<6x4xf32>) -> T<3x4xf32>
        %2 = $slice %1 [1:2, 1:4] : (T<3x4xf32>) -> T<1x3xf32>
        %3 = $broadcast_in_dim %2, dims = [0, 1] : (T<1x3xf32>) -> T<5x3xf32>
        %4 = $transpose %3, dims = [1, 0] : (T<5x3xf32>) -> T<3x5xf32>
        return %4 : T<3x5xf32>";
    assert_snapshot!(check("%x: T<4x6xf32>", body), @"
    HloModule main

    ENTRY main.0 {
      parameter.0 = f32[4,6] parameter(0)
      slice.1 = f32[3,1] slice(parameter.0), slice={[1:4], [3:4]}
      reshape.2 = f32[3] reshape(slice.1)
      broadcast.3 = f32[3,5] broadcast(reshape.2), dimensions={0}
      ROOT tuple.4 = (f32[3,5]) tuple(broadcast.3)
    }
    ");
}

#[test]
fn a_slice_reads_only_its_pieces() {
    let body = "
        %0 = $concatenate %x, %y, dim = 0 : (T<2xf32>, T<3xf32>) -> T<5xf32>
        %1 = $concatenate %0, %x, dim = 0 : (T<5xf32>, T<2xf32>) -> T<7xf32>
        %c = $constant dense<3> : T<i32>
        %2 = $dynamic_slice %1, %c, sizes = [2] : (T<7xf32>, T<i32>) -> T<2xf32>
        return %1, %2 : T<7xf32>, T<2xf32>";
    assert_snapshot!(check("%x: T<2xf32>, %y: T<3xf32>", body), @"
    HloModule main

    ENTRY main.0 {
      parameter.0 = f32[2] parameter(0)
      parameter.1 = f32[3] parameter(1)
      concatenate.2 = f32[7] concatenate(parameter.0, parameter.1, parameter.0), dimensions={0}
      slice.3 = f32[2] slice(parameter.1), slice={[1:3]}
      ROOT tuple.4 = (f32[7], f32[2]) tuple(concatenate.2, slice.3)
    }
    ");
}

#[test]
fn a_gather_of_one_window_is_a_dynamic_slice() {
    let body = r#"
        %0 = "$gather"(%x, %i) <{dimension_numbers = #$gather<offset_dims = [0], collapsed_slice_dims = [0],
            start_index_map = [0], index_vector_dim = 0>, slice_sizes = array<i64: 1, 3>}>
            : (T<5x3xf32>, T<1xi32>) -> T<3xf32>
        return %0 : T<3xf32>"#;
    assert_snapshot!(check("%x: T<5x3xf32>, %i: T<1xi32>", body), @"
    HloModule main

    ENTRY main.0 {
      parameter.0 = f32[5,3] parameter(0)
      parameter.1 = s32[1] parameter(1)
      constant.2 = s32[] constant(0)
      reshape.3 = s32[] reshape(parameter.1)
      dynamic-slice.4 = f32[1,3] dynamic-slice(parameter.0, reshape.3, constant.2), dynamic_slice_sizes={1,3}
      reshape.5 = f32[3] reshape(dynamic-slice.4)
      ROOT tuple.6 = (f32[3]) tuple(reshape.5)
    }
    ");
}

#[test]
fn a_scatter_of_one_window_needs_constant_indices() {
    let check_at = |index: &str| {
        let body = format!(
            r#"%i = {index} : T<1xi32>
            %0 = "$scatter"(%x, %i, %u) <{{scatter_dimension_numbers = #$scatter<update_window_dims = [0],
                scatter_dims_to_operand_dims = [0]>}}> ({{
            ^bb0(%old: T<f32>, %new: T<f32>):
                $return %new : T<f32>
            }}) : (T<5xf32>, T<1xi32>, T<3xf32>) -> T<5xf32>
            return %0 : T<5xf32>"#
        );
        check("%x: T<5xf32>, %u: T<3xf32>, %j: T<1xi32>", &body)
    };
    assert_snapshot!(check_at("$constant dense<2>"), @"
    HloModule main

    ENTRY main.0 {
      parameter.0 = f32[5] parameter(0)
      parameter.1 = f32[3] parameter(1)
      parameter.2 = s32[1] parameter(2)
      constant.3 = s32[] constant(2)
      dynamic-update-slice.4 = f32[5] dynamic-update-slice(parameter.0, parameter.1, constant.3)
      ROOT tuple.5 = (f32[5]) tuple(dynamic-update-slice.4)
    }
    ");
    assert_snapshot!(check_at("$constant dense<3>"), @"
    HloModule main

    ENTRY main.0 {
      parameter.0 = f32[5] parameter(0)
      parameter.1 = f32[3] parameter(1)
      parameter.2 = s32[1] parameter(2)
      ROOT tuple.3 = (f32[5]) tuple(parameter.0)
    }
    ");
    assert!(check_at("$abs %j").contains("scatter("));
}

#[test]
fn a_scatter_of_one_element_to_each_row_is_a_select() {
    let body = r#"
        %zeros = $constant dense<0.0> : T<3x400xf32>
        %0 = "$scatter"(%zeros, %i, %u) <{scatter_dimension_numbers = #$scatter<inserted_window_dims = [1],
            input_batching_dims = [0], scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1],
            index_vector_dim = 2>}> ({
        ^bb0(%old: T<f32>, %new: T<f32>):
            %sum = $add %old, %new : T<f32>
            $return %sum : T<f32>
        }) : (T<3x400xf32>, T<3x1x1xi8>, T<3x1xf32>) -> T<3x400xf32>
        return %0 : T<3x400xf32>"#;
    assert_snapshot!(check("%i: T<3x1x1xi8>, %u: T<3x1xf32>", body), @"
    HloModule main

    ENTRY main.0 {
      parameter.0 = s8[3,1,1] parameter(0)
      parameter.1 = f32[3,1] parameter(1)
      constant.2 = f32[] constant(0.0)
      broadcast.3 = f32[3,400] broadcast(constant.2), dimensions={}
      reshape.4 = s8[3] reshape(parameter.0)
      convert.5 = s32[3] convert(reshape.4)
      broadcast.6 = s32[3,400] broadcast(convert.5), dimensions={0}
      iota.7 = s32[3,400] iota(), iota_dimension=1
      compare.8 = pred[3,400] compare(iota.7, broadcast.6), direction=EQ
      reshape.9 = f32[3] reshape(parameter.1)
      broadcast.10 = f32[3] broadcast(constant.2), dimensions={}
      add.11 = f32[3] add(reshape.9, broadcast.10)
      broadcast.12 = f32[3,400] broadcast(add.11), dimensions={0}
      select.13 = f32[3,400] select(compare.8, broadcast.12, broadcast.3)
      ROOT tuple.14 = (f32[3,400]) tuple(select.13)
    }
    ");
}
