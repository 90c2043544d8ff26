//! Memory, handles, and the order of work on streams.

use std::collections::BTreeSet;

use cudarc::driver::sys::*;
use cudarc::driver::{DriverError, result};
use xlift_cuda_standin::{Live, install, isolated};

use crate::device::{Kernel, allocate, fill, follow, read, stream};

const POISON: u32 = u32::MAX;

#[test]
fn what_is_not_released_is_counted() {
    isolated(|standin| {
        let (stream, address) = (stream(), allocate(3));
        assert_eq!(standin.live(), Live { allocations: 1, device_bytes: 12, streams: 1, ..Live::default() });
        // SAFETY: the stand-in checks the address and the handle.
        unsafe { result::free_sync(address).and(result::stream::destroy(stream)) }.unwrap();
        assert_eq!((standin.live(), standin.faults()), (Live::default(), vec![]));
    });
}

#[test]
fn the_directory_holds_the_library_under_the_drivers_name() {
    assert!(install().directory().join("libcuda.so").is_file());
}

#[test]
fn a_read_that_does_not_wait_sees_poison() {
    isolated(|_| {
        let (writer, reader, address) = (stream(), stream(), allocate(1));
        fill(writer, address, 0, 1);
        assert_eq!(read(reader, address, 1).unwrap(), [POISON]);
        follow(reader, writer);
        assert_eq!(read(reader, address, 1).unwrap(), [0]);
    });
}

#[test]
fn a_write_that_does_not_wait_overtakes_a_read() {
    isolated(|_| {
        let (reader, writer, from, to) = (stream(), stream(), allocate(1), allocate(1));
        let outcomes = |waits: bool| -> BTreeSet<u32> {
            let outcome = |_| {
                fill(writer, from, 0, 1);
                read(writer, from, 1).unwrap();
                // SAFETY: the stand-in checks the addresses.
                unsafe { result::memcpy_dtod_async(to, from, 4, reader) }.unwrap();
                if waits {
                    follow(writer, reader);
                }
                fill(writer, from, 1, 1);
                read(reader, to, 1).unwrap()[0]
            };
            (0..20).map(outcome).collect()
        };
        assert_eq!((outcomes(false), outcomes(true)), ([0, 0x0101_0101].into(), [0].into()));
    });
}

#[test]
fn pinned_memory_is_touched_only_when_the_copy_runs() {
    isolated(|_| {
        let (stream, address) = (stream(), allocate(1));
        // SAFETY: the two words are used only by this thread.
        unsafe {
            let host = result::malloc_host(8, 0).unwrap().cast::<u32>();
            host.write(1);
            cuMemcpyHtoDAsync_v2(address, host.cast(), 4, stream).result().unwrap();
            cuMemcpyDtoHAsync_v2(host.add(1).cast(), address, 4, stream).result().unwrap();
            host.write(2);
            assert_eq!(host.add(1).read(), POISON);
            result::stream::synchronize(stream).unwrap();
            assert_eq!(host.add(1).read(), 2);
        }
    });
}

#[test]
fn a_failure_sticks_to_its_stream_and_to_those_that_follow() {
    let (failing, following, apart, address) = (stream(), stream(), stream(), allocate(1));
    Kernel::new("trap;").launch(failing, 1, 1, address);
    follow(following, failing);
    for stream in [following, failing, failing] {
        let error = read(stream, address, 1).unwrap_err();
        assert_eq!(error.error_name().unwrap(), c"CUDA_ERROR_LAUNCH_FAILED");
    }
    assert_eq!(read(apart, address, 1).unwrap(), [POISON]);
}

#[test]
fn memory_runs_out_and_recovers() {
    isolated(|standin| {
        standin.set_memory_limit(1000);
        let (_, first) = (stream(), allocate(200));
        // SAFETY: only the stand-in follows the addresses.
        unsafe {
            assert_eq!(result::malloc_sync(201), Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)));
            result::free_sync(first).unwrap();
            result::malloc_sync(1000).unwrap();
        }
    });
}

#[test]
fn misuse_of_memory_and_handles_is_reported() {
    isolated(|standin| {
        let reported = |expected: &str| assert!(standin.faults().last().unwrap().contains(expected), "{expected}");
        let (first, second, address) = (stream(), stream(), allocate(1));
        // SAFETY: the stand-in checks the addresses and the handles.
        unsafe {
            result::free_sync(address).unwrap();
            result::free_sync(address).unwrap_err();
            reported("double free");
            Kernel::new("st.global.u32 [%out], 1;").launch(first, 1, 1, address);
            result::stream::synchronize(first).unwrap_err();
            reported("use after free");
            result::stream::destroy(second).unwrap();
            result::stream::synchronize(second).unwrap_err();
            reported("use of the stream");
        }
    });
}
