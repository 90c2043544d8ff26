//! Host arrays in any layout.

use xlift::{ArrayShape, ElementType, HostArray, Literal};

use crate::on_every_backend;

#[test]
fn any_strides_give_the_elements_that_they_point_at() {
    on_every_backend(|client| {
        let mut random = fastrand::Rng::with_seed(3);
        for &element in ElementType::ALL.iter().cycle().take(300) {
            let dims: Vec<_> = (0..random.usize(..4)).map(|_| [0, 1, 2, 3, 5, 33, 40][random.usize(..7)]).collect();
            let (shape, width) = (ArrayShape::new(element, &dims), element.host_bytes());
            // Dense in a random order of the dimensions, and then perhaps reversed, repeated or spread.
            let (mut order, mut strides, mut step) = (Vec::from_iter(0..dims.len()), vec![0; dims.len()], width);
            random.shuffle(&mut order);
            for dim in order {
                step += [0, 0, 0, 1, step][random.usize(..5)];
                strides[dim] = step as isize * [1, 1, 1, -1, 0][random.usize(..5)];
                step *= dims[dim].max(1);
            }
            let mut bytes = vec![0; 2 * step];
            random.fill(&mut bytes);
            let row_major = shape.strides();
            let expected = (0..shape.elements()).flat_map(|position| {
                let offset = (0..dims.len()).map(|dim| (position / row_major[dim] % dims[dim]) as isize * strides[dim]);
                &bytes[step.strict_add_signed(offset.sum())..][..width]
            });
            let expected = Literal::from_bytes(shape.clone(), &expected.copied().collect::<Vec<_>>()).unwrap();
            let buffer = client.upload(&HostArray::strided(&shape, &bytes, step, &strides).unwrap()).unwrap();
            let clean = client.to_device(&expected).unwrap();
            assert!(*buffer.device_bytes().unwrap() == *clean.device_bytes().unwrap(), "{shape} {strides:?}");
        }
    });
}

#[test]
fn a_transposed_matrix_may_span_several_tiles() {
    on_every_backend(|client| {
        for element in [ElementType::U8, ElementType::U16, ElementType::U32, ElementType::U64, ElementType::C128] {
            let (shape, width) = (ArrayShape::new(element, &[131, 85]), element.host_bytes());
            let mut bytes = vec![0; shape.device_bytes()];
            fastrand::Rng::with_seed(4).fill(&mut bytes);
            let strides = [width as isize, 131 * width as isize];
            let buffer = client.upload(&HostArray::strided(&shape, &bytes, 0, &strides).unwrap()).unwrap();
            let expected = (0..shape.elements()).flat_map(|at| &bytes[(at % 85 * 131 + at / 85) * width..][..width]);
            assert!(buffer.device_bytes().unwrap().iter().eq(expected), "{shape}");
        }
    });
}

#[test]
fn strides_must_stay_within_the_bytes() {
    let shape = ArrayShape::new(ElementType::U16, &[3]);
    let outcome = |origin, strides: &[isize]| match HostArray::strided(&shape, &[0; 6], origin, strides) {
        Ok(array) => format!("{}", array.is_device_form()),
        Err(error) => error.to_string(),
    };
    assert_eq!((outcome(0, &[2]), outcome(4, &[-2])), ("true".into(), "false".into()));
    assert_eq!(outcome(1, &[2]), "u16[3] with strides [2] from byte 1 does not lie within 6 bytes");
    assert_eq!(outcome(3, &[-2]), "u16[3] with strides [-2] from byte 3 does not lie within 6 bytes");
    assert_eq!(outcome(0, &[]), "u16[3] cannot have the strides []");
    assert_eq!(outcome(0, &[isize::MIN]), format!("u16[3] cannot have the strides [{}]", isize::MIN));
}
