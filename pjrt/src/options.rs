//! The little that matters in a serialized `CompileOptionsProto`.

use quick_protobuf::BytesReader;

use crate::error::{Error, Result};

/// Tags: the number of a field, and then three bits for how it is encoded.
const BUILD_OPTIONS: u32 = 3 << 3 | 2;
const REPLICAS: u32 = 4 << 3;
const PARTITIONS: u32 = 5 << 3;

/// Refuses the options of a program for several devices.
pub fn check(options: &[u8]) -> Result {
    let (replicas, partitions) =
        device_counts(options).map_err(|error| Error::invalid(format!("the compile options are damaged: {error}")))?;
    check_one_device(replicas, partitions)
}

pub fn check_one_device(replicas: i64, partitions: i64) -> Result {
    if replicas > 1 || partitions > 1 {
        return Err(Error::unimplemented(format!(
            "the program is for several devices (replicas: {replicas}, partitions: {partitions}), and xlift has one"
        )));
    }
    Ok(())
}

fn device_counts(options: &[u8]) -> quick_protobuf::Result<(i64, i64)> {
    let build = field(options, BUILD_OPTIONS, BytesReader::read_bytes)?.unwrap_or_default();
    let count = |tag| field(build, tag, BytesReader::read_int64).map(|count| count.unwrap_or(1));
    Ok((count(REPLICAS)?, count(PARTITIONS)?))
}

fn field<'m, T>(
    message: &'m [u8],
    wanted: u32,
    read: impl FnOnce(&mut BytesReader, &'m [u8]) -> quick_protobuf::Result<T>,
) -> quick_protobuf::Result<Option<T>> {
    let mut reader = BytesReader::from_bytes(message);
    while !reader.is_eof() {
        match reader.next_tag(message)? {
            tag if tag == wanted => return read(&mut reader, message).map(Some),
            tag => reader.read_unknown(message, tag)?,
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_options_for_one_device_pass() {
        let message = |options: &[u8]| check(options).err().map(|error| error.message);
        assert_eq!(message(&[]), None);
        assert_eq!(message(&[0x10, 1, 0x1A, 4, 0x20, 1, 0x28, 1]), None);
        assert_eq!(
            message(&[0x1A, 6, 0x08, 7, 0x20, 1, 0x28, 2]).unwrap(),
            "the program is for several devices (replicas: 1, partitions: 2), and xlift has one"
        );
        assert!(message(&[0x1A, 9, 0x20]).unwrap().starts_with("the compile options are damaged"));
    }
}
