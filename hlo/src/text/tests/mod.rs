mod errors;
mod fuzz;
mod meaning;
mod stored;
mod styles;

use std::ptr;

use rustc_hash::FxHashSet;

use super::read;
use crate::{Computation, Module};

/// The text of a module, which must read back as the same module, with the same names and locations.
pub fn round_trip(module: &Module) -> String {
    let text = module.to_string();
    let again = read(&text, "printed.hlo").unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(again.to_string(), text);
    assert!(again == *module, "{text}");
    assert_same_origins(&module.entry, &again.entry, &mut FxHashSet::default());
    text
}

fn assert_same_origins(ours: &Computation, theirs: &Computation, seen: &mut FxHashSet<*const Computation>) {
    if !seen.insert(ptr::from_ref(ours)) {
        return;
    }
    assert_eq!(ours.name(), theirs.name());
    for (ours, theirs) in ours.instructions().iter().zip(theirs.instructions()) {
        assert_eq!((&ours.location, &ours.shape), (&theirs.location, &theirs.shape));
        for (ours, theirs) in ours.op.callees().into_iter().zip(theirs.op.callees()) {
            assert_same_origins(ours, theirs, seen);
        }
    }
}

/// A module whose entry has these lines, which start on line 2, and may call `add` and the computations in `callees`.
fn with_entry(lines: &str, callees: &str) -> String {
    let add = "add { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] add(a, b) }";
    format!("HloModule m ENTRY main {{\n{lines}\n}}\n{callees}\n{add}")
}
