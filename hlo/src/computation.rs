//! Instructions, and the functions that they make up.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::{fmt, ops, ptr};

use rustc_hash::{FxHashSet, FxHasher};
use smallvec::SmallVec;

use crate::op::BinaryOp;
use crate::{ArrayShape, Dims, Location, Op, Shape};

/// Names an instruction, and its result, within one computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(u32);

impl Id {
    pub(crate) fn new(index: usize) -> Self {
        Self(u32::try_from(index).expect("2^32 instructions do not fit in memory"))
    }

    /// The instruction's position in its computation, for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An op applied to earlier results.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// What it does.
    pub op: Op,
    /// What it reads.
    pub operands: SmallVec<[Id; 4]>,
    /// The shape of its result.
    pub shape: Shape,
    /// Where it came from. Equality ignores this.
    pub location: Location,
}

impl Instruction {
    /// The shape of a result that inference has shown to be an array.
    ///
    /// # Panics
    /// If it is a tuple or a token.
    pub fn array(&self) -> &ArrayShape {
        self.shape.as_array().expect("the result is an array")
    }

    /// Whether each element of the result depends only on the operands' elements at the same row-major position.
    pub fn is_pointwise(&self) -> bool {
        use Op::*;
        matches!(
            self.op,
            Unary(_)
                | Binary(_)
                | Compare(_)
                | Select
                | Clamp
                | Fma
                | Convert(_)
                | Bitcast(_)
                | Reshape(_)
                | GetTupleElement(_)
        )
    }

    /// The dimensions of the result, or of the first array if it is a tuple.
    pub fn dims(&self) -> &Dims {
        &self.shape.parts()[0].as_array().expect("the result is made of arrays").dims
    }

    /// The number of elements in [`dims`](Self::dims).
    pub fn elements(&self) -> usize {
        self.dims().iter().product()
    }
}

impl PartialEq for Instruction {
    fn eq(&self, other: &Self) -> bool {
        self.operands == other.operands && self.op == other.op
    }
}

impl Eq for Instruction {}

impl Hash for Instruction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.op, &self.operands).hash(state);
    }
}

/// An immutable function. Each instruction comes after its operands, and effects happen in the order listed, whether
/// or not the root uses them. Two computations are equal when they differ only in names and locations.
#[derive(Debug)]
pub struct Computation {
    name: String,
    instructions: Vec<Instruction>,
    parameters: Vec<Id>,
    root: Id,
    // Summaries, so that nothing walks a callee once per call.
    fingerprint: u64,
    has_effects: bool,
    depth: usize,
}

impl Computation {
    /// How deeply computations may call each other. Code may recurse on this depth, and on no other.
    pub const MAX_DEPTH: usize = 128;

    pub(crate) fn new(name: String, instructions: Vec<Instruction>, parameters: Vec<Id>, root: Id) -> Self {
        let mut hasher = FxHasher::default();
        (&instructions, root).hash(&mut hasher);
        let has_effects = instructions.iter().any(|instruction| instruction.op.has_effects());
        let callees = instructions.iter().flat_map(|instruction| instruction.op.callees());
        let depth = 1 + callees.map(|callee| callee.depth).max().unwrap_or(0);
        Self { name, instructions, parameters, root, fingerprint: hasher.finish(), has_effects, depth }
    }

    /// The name, for people. It need not be unique.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The instructions, indexed by [`Id::index`].
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The instructions in order, with their ids.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Id, &Instruction)> + ExactSizeIterator {
        self.instructions.iter().enumerate().map(|(index, instruction)| (Id::new(index), instruction))
    }

    /// The parameter instructions, by number.
    pub fn parameters(&self) -> &[Id] {
        &self.parameters
    }

    /// The instruction whose result is returned.
    pub fn root(&self) -> Id {
        self.root
    }

    /// The operands of the root when it is a `tuple`, or else the root alone.
    pub fn results(&self) -> &[Id] {
        match &self[self.root] {
            Instruction { op: Op::Tuple, operands, .. } => operands,
            _ => std::slice::from_ref(&self.root),
        }
    }

    /// For each instruction, by [`Id::index`], those that read it: in order, and once for each time.
    pub fn users(&self) -> Vec<SmallVec<[Id; 2]>> {
        let mut users = vec![SmallVec::new(); self.instructions.len()];
        for (id, instruction) in self.iter() {
            instruction.operands.iter().for_each(|operand| users[operand.index()].push(id));
        }
        users
    }

    /// The shape that is returned.
    pub fn result_shape(&self) -> &Shape {
        &self[self.root].shape
    }

    /// The op, when the computation is exactly `op(p0, p1)`, or `op(p1, p0)` for a commutative op.
    pub fn as_binary_op(&self) -> Option<BinaryOp> {
        let (&[first, second], root) = (&self.parameters[..], &self[self.root]) else { return None };
        let Op::Binary(op) = root.op else { return None };
        let is_applied =
            root.operands[..] == [first, second] || (op.is_commutative() && root.operands[..] == [second, first]);
        (is_applied && !self.has_effects).then_some(op)
    }

    /// Whether running it can have an effect.
    pub fn has_effects(&self) -> bool {
        self.has_effects
    }

    /// The longest chain of calls that starts here, counting this computation.
    pub fn depth(&self) -> usize {
        self.depth
    }
}

impl ops::Index<Id> for Computation {
    type Output = Instruction;

    fn index(&self, id: Id) -> &Instruction {
        &self.instructions[id.index()]
    }
}

thread_local! {
    /// The pairs that the comparison under way has met. Ops compare their callees through `==`, so it cannot be passed.
    static COMPARED: RefCell<FxHashSet<[*const Computation; 2]>> = RefCell::default();
}

/// Each pair of callees is compared once, however many paths of calls lead to it.
impl PartialEq for Computation {
    fn eq(&self, other: &Self) -> bool {
        if self.fingerprint != other.fingerprint || self.root != other.root {
            return false;
        }
        let pair = [self, other].map(ptr::from_ref);
        let (is_outermost, is_new) = COMPARED.with_borrow_mut(|pairs| (pairs.is_empty(), pairs.insert(pair)));
        // Calls have no cycles, and the first difference ends the comparison: so a pair that was met is equal.
        let is_equal = !is_new || self.instructions == other.instructions;
        if is_outermost {
            COMPARED.take();
        }
        is_equal
    }
}

impl Eq for Computation {}

impl Hash for Computation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fingerprint.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::doubling_calls;

    #[test]
    fn a_shared_callee_is_compared_once() {
        let depth = Computation::MAX_DEPTH;
        assert!(doubling_calls(depth) == doubling_calls(depth));
        assert!(doubling_calls(depth) != doubling_calls(depth - 1));
    }
}
