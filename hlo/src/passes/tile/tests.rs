//! Random programs give the same bits in tiles as they do whole.

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::cuts::{Axis, Cuts};
use super::frame::{blank, for_each_tile};
use super::pieces::{Piece, Pieces, Supply};
use crate::passes::rewrite::{Ids, Renaming};
use crate::passes::tests::random::program;
use crate::passes::tests::{TARGET, canonicalize, check_same, special_values};
use crate::passes::{Target, canonical};
use crate::testing::{applying, dot};
use crate::{Builder, ElementType, Module, Op};

/// The module with one result computed in random tiles, and how many ops work on pieces.
fn in_tiles(module: &Module, rng: &mut Rng) -> Option<(Module, usize)> {
    let entry = &*module.entry;
    let result = *rng.choice(entry.results())?;
    let array = entry[result].array();
    let dims: Vec<_> = (0..array.rank()).filter(|&dim| array.dims[dim] > 1 && rng.u8(..4) > 0).collect();
    let axes: Vec<_> =
        dims.iter().map(|&dim| Axis { count: array.dims[dim], take: rng.usize(1..=array.dims[dim]) }).collect();
    let (piece, mut pieces): (Piece, _) = ((result, Cuts(dims.into_iter().map(Some).collect())), Pieces::new(entry));
    pieces.add(piece.clone(), &axes, |_| false, |(_, cuts)| !cuts.is_whole());
    (!axes.is_empty() && pieces.are_arrays()).then_some(())?;

    let (mut builder, mut renaming) = (Builder::new("tiled"), Renaming::new(entry));
    entry.iter().for_each(|(id, instruction)| renaming.set(id, builder.push(renaming.copy(instruction))));
    let inputs: Ids = pieces.given().map(|(id, _)| renaming[*id]).collect();
    let output = blank(&mut builder, array).unwrap();
    let tiled = for_each_tile(&mut builder, &axes, &[output], &inputs, |builder, tile, outputs, inputs| {
        let mut known: FxHashMap<_, _> = pieces.given().cloned().zip(inputs.iter().copied()).collect();
        pieces.emit(builder, tile, &mut known)?;
        Ok(Ids::from_slice(&[tile.write(builder, &piece.1, outputs[0], known[&piece])?]))
    });
    renaming.set(result, tiled.unwrap()[0]);
    let root = builder.add(Op::Tuple, &renaming.all(entry.results())).unwrap();
    let computed = pieces.needed.values().filter(|supply| matches!(supply, Supply::Computed(_))).count();
    Some((Module::new(builder.finish(root).unwrap()), computed))
}

#[test]
fn pieces_of_every_op_make_the_whole() {
    let (mut rng, mut computed) = (Rng::with_seed(1), 0);
    for _ in 0..1500 {
        let module = canonicalize(&program(&mut rng)).unwrap();
        for (tiled, count) in (0..3).filter_map(|_| in_tiles(&module, &mut rng)) {
            check_same(&module, &tiled, special_values);
            computed += count;
        }
    }
    assert!(computed > 1000, "only {computed} ops were cut");
}

#[test]
fn loops_in_tiles_keep_their_results() {
    let (mut rng, mut tiled_count) = (Rng::with_seed(2), 0);
    for _ in 0..3000 {
        let module = canonicalize(&program(&mut rng)).unwrap();
        let entry = super::tile(&module.entry, &Target { tile_bytes: Some(64), ..TARGET }).unwrap();
        if entry != module.entry {
            canonical::check(&entry).unwrap();
            check_same(&module, &Module::new(entry), special_values);
            tiled_count += 1;
        }
    }
    assert!(tiled_count > 10, "only {tiled_count} programs were tiled");
}

#[test]
fn a_product_may_have_very_long_rows() {
    let dot = dot([&[], &[]], [&[1], &[0]], ElementType::F32);
    let entry = applying(dot, "f32[64,32] f32[32,1073741824]");
    let target = Target { tile_bytes: Some(1 << 18), ..TARGET };
    assert_eq!(super::tile(&entry, &target).unwrap(), entry);
}
