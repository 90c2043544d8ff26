//! The pieces of a computation's values that one tile needs, and how it gets each.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::cuts::{Axis, Cuts};
use super::frame::Tile;
use crate::op::BinaryOp;
use crate::passes::rewrite::Ids;
use crate::{Builder, Computation, Dims, ElementType, Id, Op, Result};

/// A value, and how it is cut.
pub(super) type Piece = (Id, Cuts);

/// How a tile gets a piece.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Supply {
    /// It is handed in.
    Given,
    /// It is sliced from the whole value.
    Sliced,
    /// It is computed from these pieces of the operands.
    Computed(Vec<Cuts>),
    /// It is a `dynamic-slice`, which reads its piece straight from the whole operand.
    Narrowed,
}

/// What a tile needs.
#[derive(Clone)]
pub(super) struct Pieces<'a> {
    pub computation: &'a Computation,
    /// Each after its operands, and a whole value before its pieces.
    pub needed: BTreeMap<Piece, Supply>,
}

impl<'a> Pieces<'a> {
    pub fn new(computation: &'a Computation) -> Self {
        Self { computation, needed: BTreeMap::new() }
    }

    /// Adds a piece with all that it needs, and returns those newly given. A piece is given if `is_given`, and else
    /// computed if it can be and `is_computed`.
    pub fn add(
        &mut self,
        piece: Piece,
        axes: &[Axis],
        is_given: impl Fn(&Piece) -> bool,
        is_computed: impl Fn(&Piece) -> bool,
    ) -> Vec<Piece> {
        let (computation, mut waiting, mut given) = (self.computation, vec![piece], Vec::new());
        let sources = |piece: &Piece| is_computed(piece).then(|| piece.1.of_operands(computation, piece.0, axes))?;
        while let Some(piece) = waiting.pop() {
            if self.needed.contains_key(&piece) {
                continue;
            }
            let (instruction, whole) = (&computation[piece.0], Cuts::whole(axes));
            let is_sliced = |piece: &Piece| !is_given(piece) && !piece.1.is_whole() && sources(piece).is_none();
            let supply = match sources(&piece).filter(|_| !is_given(&piece)) {
                Some(cuts)
                    if matches!(instruction.op, Op::DynamicSlice(_))
                        && is_sliced(&(instruction.operands[0], cuts[0].clone()))
                        && starts_fit(computation, &instruction.operands[1..]) =>
                {
                    waiting.extend(instruction.operands.iter().map(|&operand| (operand, whole.clone())));
                    Supply::Narrowed
                }
                Some(cuts) => {
                    waiting.extend(instruction.operands.iter().copied().zip(cuts.iter().cloned()));
                    Supply::Computed(cuts)
                }
                None if is_sliced(&piece) => {
                    waiting.push((piece.0, whole));
                    Supply::Sliced
                }
                None => {
                    given.push(piece.clone());
                    Supply::Given
                }
            };
            self.needed.insert(piece, supply);
        }
        given
    }

    /// The pieces that are handed in.
    pub fn given(&self) -> impl Iterator<Item = &Piece> {
        self.needed.iter().filter(|(_, supply)| **supply == Supply::Given).map(|(piece, _)| piece)
    }

    /// Whether every piece that is sliced is of an array that a tile can slice and take as a parameter.
    pub fn are_arrays(&self) -> bool {
        let is_real = |id: Id| self.computation[id].shape.as_array().is_some_and(|array| !array.element.is_complex());
        self.needed.iter().all(|((id, _), supply)| matches!(supply, Supply::Computed(_)) || is_real(*id))
    }

    /// Adds the pieces of one tile to those that are `known`, which are the given ones.
    pub fn emit(&self, builder: &mut Builder, tile: &Tile, known: &mut FxHashMap<Piece, Id>) -> Result<()> {
        let (computation, whole) = (self.computation, Cuts::whole(tile.axes));
        let outer = builder.location.clone();
        for (piece @ (id, cuts), supply) in &self.needed {
            let instruction = &computation[*id];
            // A parameter has a name, but no line.
            builder.location =
                if instruction.location.position().is_some() { &instruction.location } else { &outer }.clone();
            let whole = |id: &Id| known[&(*id, whole.clone())];
            let new = match supply {
                Supply::Given => continue,
                Supply::Sliced => tile.read(builder, cuts, whole(id))?,
                Supply::Narrowed => {
                    let operands: Ids = instruction.operands.iter().map(whole).collect();
                    let operands = tile.window(builder, cuts, &operands[..1], &operands[1..])?;
                    builder.add(cuts.op(computation, *id, tile.axes), &operands)?
                }
                Supply::Computed(sources) => {
                    let sources = instruction.operands.iter().copied().zip(sources.iter().cloned());
                    let operands: Ids = sources.map(|source| known[&source]).collect();
                    match cuts.op(computation, *id, tile.axes) {
                        Op::Iota { shape, dimension } if cuts.0.contains(&Some(dimension)) => {
                            let axis = cuts.0.iter().position(|&dim| dim == Some(dimension)).expect("it is cut");
                            let start = tile.start(builder, axis, instruction.dims()[dimension])?;
                            let sizes = shape.dims.clone();
                            let start = builder.add(Op::Broadcast { sizes, dimensions: Dims::new() }, &[start])?;
                            let steps = Op::Iota { shape: shape.with_element(ElementType::S32), dimension };
                            let steps = builder.add(steps, &[])?;
                            let counted = builder.add(Op::Binary(BinaryOp::Add), &[steps, start])?;
                            builder.add(Op::Convert(shape.element), &[counted])?
                        }
                        op => builder.add(op, &operands)?,
                    }
                }
            };
            known.insert(piece.clone(), new);
        }
        Ok(())
    }
}

/// Whether [`Tile::window`] keeps the values of these starts.
pub(super) fn starts_fit(computation: &Computation, starts: &[Id]) -> bool {
    starts.iter().all(|&start| computation[start].array().element != ElementType::U64)
}
