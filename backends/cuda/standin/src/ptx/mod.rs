//! Reads PTX text into instructions that are ready to run.

mod decode;
mod lexer;
mod modifiers;
mod operands;
mod parser;
mod program;
mod scope;
mod types;

pub use modifiers::Modifiers;
pub use parser::parse;
pub use program::*;
pub use types::Type;
