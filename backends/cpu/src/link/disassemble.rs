//! Machine code as text.

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Mnemonic};

use super::Code;

impl Code {
    /// One instruction a line, after its offset: in Intel syntax on x86-64, and as 32-bit words elsewhere.
    pub fn disassemble(&self) -> String {
        if cfg!(target_arch = "x86_64") { x86(self) } else { words(&self.bytes) }
    }
}

pub(super) fn x86(code: &Code) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_uppercase_hex(false);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");

    let (mut text, mut furthest_target) = (String::new(), 0);
    for instruction in Decoder::with_ip(64, &code.bytes[code.entry..], code.entry as u64, DecoderOptions::NONE) {
        text += &format!("{:4x}  ", instruction.ip());
        formatter.format(&instruction, &mut text);
        text.push('\n');
        furthest_target = furthest_target.max(instruction.near_branch_target());
        // What neither follows an instruction nor is jumped to is constants.
        let stops = matches!(instruction.mnemonic(), Mnemonic::Ret | Mnemonic::Jmp | Mnemonic::Ud2);
        if stops && furthest_target < instruction.next_ip() {
            break;
        }
    }
    text
}

fn words(code: &[u8]) -> String {
    let words = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    words.enumerate().map(|(number, word)| format!("{:4x}  .inst {word:#010x}\n", 4 * number)).collect()
}
