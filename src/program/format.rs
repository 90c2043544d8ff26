//! Telling formats apart by content.

use xlift_hlo::stablehlo::is_bytecode;
use xlift_hlo::text::is_hlo;

use crate::{ArrayFormat, Error, Position, Result};

pub enum Format<'s> {
    /// Bare, or exported by JAX.
    Bytecode,
    StableHloText(&'s str),
    HloText(&'s str),
}

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

impl<'s> Format<'s> {
    /// The format of a program, or else an error that says what the bytes are.
    pub fn of(bytes: &'s [u8], name: &str) -> Result<Self> {
        if is_bytecode(bytes) {
            return Ok(Self::Bytecode);
        }
        let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
        if let Some(advice) = advice_on_other_file(bytes) {
            return Err(Error::file(name, advice));
        }
        let text = str::from_utf8(bytes).map_err(|error| not_utf8(&bytes[..error.valid_up_to()], name))?;
        Ok(if is_hlo(text) { Self::HloText(text) } else { Self::StableHloText(text) })
    }
}

/// What to say about bytes that are plainly not the text of a program.
fn advice_on_other_file(bytes: &[u8]) -> Option<&'static str> {
    const INSPECTED: usize = 256;
    let is_binary = bytes.iter().take(INSPECTED).any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    Some(match bytes {
        _ if bytes.trim_ascii_start().is_empty() => "this file is empty, where a program was expected",
        _ if !is_binary => return None,
        _ if let Ok(arrays) = ArrayFormat::of_content(bytes) => match arrays {
            ArrayFormat::Npy => "this is a NumPy array, not a program; give it as an input",
            ArrayFormat::Npz => {
                "this is a zip archive, not a program; give an .npz as an input, or unpack the program from it"
            }
            ArrayFormat::Safetensors => "this is a safetensors file, not a program; give it as weights",
        },
        [0x1F, 0x8B, ..] => "this file is compressed with gzip; decompress it first",
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => "this text is in UTF-16; save it as UTF-8",
        // The first field of an `HloModuleProto` or an `HloProto`.
        [0x0A, ..] => "this looks like an HLO proto; save the module as HLO text, as `as_text(\"hlo\")` does in JAX",
        _ => "this is not a program that xlift reads: StableHLO text or portable bytecode, a JAX export, or HLO text",
    })
}

fn not_utf8(before: &[u8], name: &str) -> Error {
    let mut lines = before.split(|&byte| byte == b'\n');
    let (line, column) = (lines.clone().count() as u32, lines.next_back().map_or(0, <[u8]>::len) as u32 + 1);
    Error::Syntax { position: Position { file: name.into(), line, column }, reason: "the text is not UTF-8".into() }
}
