//! Damaged binary files give an error or a valid module, and never a panic.

use std::{env, fs, panic};

use fastrand::Rng;
use xlift::{ArrayShape, ElementType};
use xlift_hlo::stablehlo::{Options, Source};

use crate::folder;

fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let (at, other) = (rng.usize(..bytes.len()), rng.usize(..bytes.len()));
    // Most changes keep the length, since few others get past the sizes of the sections.
    match rng.u8(..16) {
        0 => bytes.truncate(at + 1),
        1 => bytes.insert(at, rng.u8(..)),
        2..4 => bytes[at..].iter_mut().take(rng.usize(1..10)).for_each(|byte| *byte = [0, 0xFF][other % 2]),
        4..6 => bytes.swap(at, other),
        6..8 => bytes[at] ^= 1 << rng.u8(..8),
        8..12 => bytes[at] = 2 * rng.u8(..44) + 1,
        _ => bytes[at] = bytes[at].wrapping_add([2, 254][other % 2]),
    }
}

/// The number of functions that can still be imported.
fn survivors(bytes: &[u8]) -> usize {
    let Ok(source) = Source::bytecode(bytes, "p") else { return 0 };
    drop(source.signature());
    let shapes = [&[3, 2][..], &[3]].map(|dims| ArrayShape::new(ElementType::F32, dims));
    let arguments = source.is_polymorphic().then_some(&shapes[..]);
    let import = |name: &String| source.import(&Options { entry: Some(name), arguments }).ok();
    source.function_names().iter().filter_map(import).inspect(|module| xlift_hlo::verify(module).unwrap()).count()
}

/// `XLIFT_FUZZ_ROUNDS` sets the number of damaged copies of each file.
#[test]
fn damaged_files_never_panic() {
    let rounds = env::var("XLIFT_FUZZ_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let paths = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let mut imported = 0;
    for path in paths.filter(|path| path.extension().unwrap() != "mlir") {
        let whole = fs::read(&path).unwrap();
        for seed in 0..rounds {
            let (mut bytes, mut rng) = (whole.clone(), Rng::with_seed(seed));
            (0..rng.u8(1..4)).for_each(|_| damage(&mut bytes, &mut rng));
            let outcome = panic::catch_unwind(|| survivors(&bytes));
            imported += outcome.unwrap_or_else(|_| panic!("{} with seed {seed}", path.display()));
        }
    }
    assert!(imported as u64 > rounds, "too few damaged files reach the importer");
}
