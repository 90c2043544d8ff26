//! Arrays to, from and within a device, and the memory that they share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use xlift::ElementType::*;
use xlift::{Alias, ArrayShape, Buffer, Client, ElementType, Executable, HostArray, HostBytes, InterpBackend, Literal};

use crate::{compile, module, on_every_backend, random};

/// Quantized arrays are among these, as their storage integers.
#[test]
fn every_type_survives_each_way_there_and_back() {
    let other = Client::new(InterpBackend);
    on_every_backend(|client| {
        for &element in ElementType::ALL {
            for dims in [&[][..], &[0], &[1], &[3, 5], &[1027]] {
                let literal = random(ArrayShape::new(element, dims), 1);
                let (shape, first) = (literal.shape(), client.to_device(&literal).unwrap());
                let bytes = first.device_bytes().unwrap();
                let others = [
                    first.copy(),
                    first.copy_to(&other).and_then(|there| there.copy_to(&client)),
                    client.upload(&HostArray::new(shape, literal.bytes()).unwrap()),
                    client.upload(&HostArray::packed(shape, &bytes).unwrap()),
                    client.adopt(shape, HostBytes::from_owner(bytes.to_vec())),
                ];
                for buffer in others.into_iter().map(Result::unwrap).chain([first]) {
                    let mut read = vec![0xff; literal.bytes().len()];
                    buffer.read_bytes(&mut read).unwrap();
                    assert_eq!((buffer.to_literal().unwrap(), &*read), (literal.clone(), literal.bytes()));
                    assert_eq!(buffer.size_in_bytes(), (shape.elements() * element.bits()).div_ceil(8));
                    assert!(buffer.wait().is_ok() && buffer.is_ready());
                }
            }
        }
    });
}

#[test]
fn a_tuple_is_its_arrays_depth_first() {
    let tuple =
        [(S4, &[3][..]), (F32, &[0]), (C64, &[2])].map(|(element, dims)| random(ArrayShape::new(element, dims), 2));
    on_every_backend(|client| {
        let identity = compile(&client, "x = ((s4[3], f32[0]), (), c64[2]) parameter(0)");
        let results = identity.run(&client.to_device_all(&tuple).unwrap()).unwrap();
        assert_eq!(Buffer::to_literals(&results).unwrap(), tuple);
    });
}

#[test]
fn wrong_bytes_types_and_lengths_are_refused() {
    on_every_backend(|client| {
        let (x, shape) = (client.buffer(&[3], &[1, 2, 3]).unwrap(), |element| ArrayShape::new(element, &[2]));
        let mut read = [0; 3];
        x.read_into(&mut read).unwrap();
        assert_eq!(read, [1, 2, 3]);
        let errors = [
            x.read_into(&mut [0; 2]),
            x.read_into(&mut [0f32; 3]),
            x.read_bytes(&mut [0; 3]),
            client.buffer_from_vec(&[3], vec![1, 2]).map(drop),
            client.adopt(&shape(S4), HostBytes::from_owner([0; 2])).map(drop),
            client.adopt(&shape(Pred), HostBytes::from_owner([0, 2])).map(drop),
            client.adopt(&shape(F6E2M3FN), HostBytes::from_owner([0, 64])).map(drop),
        ];
        let errors = errors.map(|outcome| outcome.unwrap_err().to_string().replace(client.backend_name(), "it"));
        let expected = [
            "cannot read the 3 elements of s32[3] on it into 2",
            "cannot read s32[3] as f32 elements",
            "cannot read the 12 bytes of s32[3] on it into 3",
            "s32[3] has 3 elements, not 2",
            "2 bytes do not make an array s4[2]",
            "each byte of pred[2] must be 0 or 1",
            "each byte of f6e2m3fn[2] must be under 64",
        ];
        assert_eq!(errors, expected);
    });
}

fn negate_in_place(client: &Client) -> Executable {
    let mut module = module("x = s32[3] parameter(0) y = s32[3] negate(x)").unwrap();
    module.aliases.push(Alias { parameter: 0, result: 0 });
    client.compile(&module).unwrap()
}

fn address(buffer: &Buffer) -> *const i32 {
    buffer.with_slice(<[i32]>::as_ptr).unwrap()
}

/// Whether the backend computes in host memory, where nothing needs a copy.
fn shares_memory(client: &Client) -> bool {
    matches!(client.backend_name(), "cpu" | "interp")
}

#[test]
fn borrowed_memory_is_never_written_and_is_released_last() {
    static VALUES: [i32; 3] = [1, 2, 3];
    on_every_backend(|client| {
        let is_released = Arc::new(AtomicBool::new(false));
        let flag = is_released.clone();
        // SAFETY: the values are static and immutable.
        let bytes =
            unsafe { HostBytes::from_raw(VALUES.as_ptr().cast(), 12, move || flag.store(true, Ordering::SeqCst)) };
        let mut x = client.adopt(&ArrayShape::new(S32, &[3]), bytes).unwrap();
        assert_eq!(address(&x) == VALUES.as_ptr(), shares_memory(&client));
        assert_eq!(is_released.load(Ordering::SeqCst), !shares_memory(&client));
        let y = negate_in_place(&client).run_donating([x.donate()]).unwrap().remove(0);
        assert_eq!(y.to_vec::<i32>().unwrap(), [-1, -2, -3]);
        assert!(is_released.load(Ordering::SeqCst));
    });
}

#[test]
fn misaligned_memory_is_copied() {
    on_every_backend(|client| {
        let words = [0u32, 0x0700, 0];
        // SAFETY: the words outlive the buffer.
        let bytes = unsafe { HostBytes::from_raw(words.as_ptr().cast::<u8>().add(5), 4, || ()) };
        assert_eq!(client.adopt(&ArrayShape::scalar(S32), bytes).unwrap().to_vec::<i32>().unwrap(), [7]);
    });
}

#[test]
fn a_vector_is_updated_in_place_unless_its_bytes_are_held() {
    on_every_backend(|client| {
        let (negate, values) = (negate_in_place(&client), vec![1, 2, 3]);
        let start = values.as_ptr();
        let mut x = client.buffer_from_vec(&[3], values).unwrap();
        let mut y = negate.run_donating([x.donate()]).unwrap().remove(0);
        assert_eq!(address(&y) == start, shares_memory(&client));
        let held = y.device_bytes().unwrap();
        let z = negate.run_donating([y.donate()]).unwrap().remove(0);
        assert_eq!(*held, *[-1, -2, -3].map(i32::to_le_bytes).as_flattened());
        assert_eq!(z.to_vec::<i32>().unwrap(), [1, 2, 3]);
    });
}

#[test]
fn a_literal_is_shared_and_keeps_its_value() {
    on_every_backend(|client| {
        let literal = Literal::new(&[3], &[1, 2, 3]).unwrap();
        let mut x = client.to_device(&literal).unwrap();
        assert_eq!(address(&x) == literal.as_slice().unwrap().as_ptr(), shares_memory(&client));
        negate_in_place(&client).run_donating([x.donate()]).unwrap();
        assert_eq!(literal.as_slice::<i32>().unwrap(), [1, 2, 3]);
    });
}
