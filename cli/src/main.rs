//! The xlift command.

fn main() {}
