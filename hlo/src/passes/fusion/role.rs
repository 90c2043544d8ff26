//! What each instruction can be in a fusion.

use smallvec::SmallVec;

use crate::op::BinaryOp;
use crate::passes::{Reduction, Target, UNROLLED_TERMS};
use crate::{Computation, ElementType, FloatFormat, Id, Instruction, Op, View};

/// An update of an array this small selects each element, and needs no memory of its own.
const SELECTED_ELEMENTS: usize = 8;
/// The most scatters that share one pass over their updates.
const CHAINED_SCATTERS: usize = 16;
/// The most views that fold into one side of a library product.
const FOLDED_VIEWS: usize = 8;
/// The elements that fill a common vector.
const VECTOR_LANES: usize = 8;
/// With fewer terms than this, storing a product costs more than the library saves.
const SHORTEST_DEPTH: usize = 10;
/// Up to this order, a product is too narrow to repay a slow copy, or a call for a single vector.
const SMALL_ORDER: usize = 64;

/// What an instruction can be in a fusion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Stays outside, with its operands and results in memory.
    Opaque,
    /// Costs only index arithmetic, so every reader repeats it.
    Free,
    /// Computes any one element by itself.
    Map,
    /// Needs a loop of its own.
    Fold,
    /// Overwrites its leading operands.
    InPlace,
    /// The last instruction of a library product.
    Product,
    /// Part of this later `InPlace` or `Product` instruction.
    Within(Id),
}

/// The role of each instruction, and who reads it.
pub(super) struct Roles {
    roles: Vec<Role>,
    users: Vec<SmallVec<[Id; 2]>>,
    product_reads: fn(ElementType, ElementType) -> bool,
}

impl Roles {
    pub fn new(computation: &Computation, target: &Target) -> Self {
        let users = computation.users();
        let mut this = Self { roles: Vec::with_capacity(users.len()), users, product_reads: target.product_reads };
        for (id, _) in computation.iter() {
            let role = this.classify(computation, id, target);
            this.roles.push(role);
        }
        for (id, instruction) in computation.iter().rev() {
            match (this.of(id), &instruction.op) {
                (Role::Product, _) => this.absorb_transposes(computation, id),
                (Role::InPlace, Op::Scatter { .. }) => this.absorb_scatters(computation, id),
                _ => {}
            }
        }
        this
    }

    pub fn of(&self, id: Id) -> Role {
        self.roles[id.index()]
    }

    /// The instructions that read `id`, in order, once for each time.
    pub fn users(&self, id: Id) -> &[Id] {
        &self.users[id.index()]
    }

    /// The instruction that `id` is part of, or else itself.
    pub fn owner(&self, id: Id) -> Id {
        if let Role::Within(owner) = self.of(id) { owner } else { id }
    }

    fn classify(&self, computation: &Computation, id: Id, target: &Target) -> Role {
        let instruction = &computation[id];
        let operand = |number: usize| &computation[instruction.operands[number]];
        if let Some(reduction) = Reduction::of(computation, id) {
            return match reduction {
                Reduction::Terms(terms) if self.suits_library(computation, instruction, terms, target) => Role::Product,
                Reduction::Terms(terms) if terms <= UNROLLED_TERMS => Role::Map,
                _ => Role::Fold,
            };
        }
        match &instruction.op {
            Op::Constant(literal) if literal.shape().elements() == 1 => Role::Free,
            Op::Iota { .. } | Op::Broadcast { .. } | Op::Reshape(_) => Role::Free,
            Op::Transpose(_) | Op::Reverse(_) | Op::Slice(_) => Role::Free,
            Op::GetTupleElement(_) if self.of(instruction.operands[0]) == Role::Map => Role::Free,
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Clamp | Op::Convert(_) => Role::Map,
            Op::Bitcast(to) if to.is_complex() || operand(0).array().element.is_complex() => Role::Opaque,
            Op::Fma | Op::Bitcast(_) | Op::Concatenate(_) | Op::Pad(_) | Op::DynamicSlice(_) | Op::Gather { .. } => {
                Role::Map
            }
            Op::DynamicUpdateSlice => {
                // A stencil reads around what it writes, so in place it would need a copy as well.
                let is_fixed =
                    (2..instruction.operands.len()).all(|start| matches!(operand(start).op, Op::Constant(_)));
                let (whole, part) = (operand(0).array().elements(), operand(1).array().elements());
                if whole <= SELECTED_ELEMENTS || (is_fixed && 2 * part >= whole) { Role::Map } else { Role::InPlace }
            }
            Op::Scatter { .. } => Role::InPlace,
            _ => Role::Opaque,
        }
    }

    /// Lets a product write its result already transposed.
    fn absorb_transposes(&mut self, computation: &Computation, product: Id) {
        let mut chain = vec![product];
        while let &[user] = self.users(chain[chain.len() - 1])
            && matches!(computation[user].op, Op::Transpose(_) | Op::Reshape(_))
            && chain.len() <= FOLDED_VIEWS
        {
            chain.push(user);
        }
        let fits = |&last: &usize| {
            let undo = |view: View, pair: &[Id]| view.before(&computation[pair[1]].op, &computation[pair[0]]);
            matches!(computation[chain[last]].op, Op::Transpose(_))
                && chain[..=last]
                    .windows(2)
                    .rev()
                    .try_fold(View::whole(computation[chain[last]].array()), undo)
                    .is_some()
        };
        if let Some(last) = (1..chain.len()).rev().find(fits) {
            self.roles[chain[last].index()] = Role::Product;
            chain[..last].iter().for_each(|id| self.roles[id.index()] = Role::Within(chain[last]));
        }
    }

    /// Joins scatter-adds into one array, whose order does not matter.
    fn absorb_scatters(&mut self, computation: &Computation, last: Id) {
        let outer = &computation[last];
        let adds = matches!(&outer.op, Op::Scatter { combiner, dimensions }
            if !dimensions.in_order && combiner.as_binary_op() == Some(BinaryOp::Add));
        let shapes = |scatter: &Instruction| [1, 2].map(|operand| &computation[scatter.operands[operand]].shape);
        let mut inner = outer.operands[0];
        for _ in 1..CHAINED_SCATTERS {
            let scatter = &computation[inner];
            if !adds || scatter.op != outer.op || self.users(inner).len() != 1 || shapes(scatter) != shapes(outer) {
                break;
            }
            self.roles[inner.index()] = Role::Within(last);
            inner = scatter.operands[0];
        }
    }

    /// The array that a library product reads for `operand`, and the views and exact conversions between them, nearest
    /// the product first.
    pub fn viewed(&self, computation: &Computation, operand: Id) -> (Id, SmallVec<[Id; 4]>) {
        let mut views = SmallVec::<[Id; 4]>::new();
        let (mut next, multiplied) = (operand, computation[operand].array().element);
        while views.len() < FOLDED_VIEWS {
            let &[source] = computation[next].operands.as_slice() else { break };
            let Some(array) = computation[source].shape.as_array() else { break };
            let folds = match computation[next].op {
                Op::Convert(to) => is_exact(array.element, to) && (self.product_reads)(array.element, multiplied),
                _ => self.of(next) == Role::Free,
            };
            let apply = |view: View, id: &Id| view.after(&computation[*id].op);
            if !folds || views.iter().chain([&next]).rev().try_fold(View::whole(array), apply).is_none() {
                break;
            }
            views.push(next);
            next = source;
        }
        (next, views)
    }

    /// Whether a dot or convolution is faster in the library than as a reduction that fuses with its neighbours.
    fn suits_library(&self, computation: &Computation, product: &Instruction, depth: usize, target: &Target) -> bool {
        let side = |number: usize| computation[product.operands[number]].array();
        let (batches, columns, dot) = match &product.op {
            Op::Dot(dot) => {
                let batches: usize = dot.batch[1].iter().map(|&dim| side(1).dims[dim]).product();
                (batches, side(1).elements() / batches / depth, Some(dot))
            }
            Op::Convolution(convolution) => {
                let groups = convolution.feature_groups * convolution.batch_groups;
                (groups, side(1).dims[convolution.kernel.batch] / groups, None)
            }
            _ => return false,
        };
        let rows = product.array().elements() / batches / columns;
        let (work, narrowest) = ((rows * columns).saturating_mul(depth), rows.min(columns));
        // A reduction has vectors along such a batch, where packing would pick each element by itself.
        let ends_in_batch = |number: usize| {
            let last = dot.and_then(|dot| dot.batch[number].iter().find(|&&dim| dim + 1 == side(number).rank()));
            last.is_some_and(|&dim| side(number).dims[dim] >= VECTOR_LANES)
        };
        if !(target.product_reads)(side(1).element, side(1).element)
            || (ends_in_batch(0) && ends_in_batch(1) && narrowest <= SMALL_ORDER)
        {
            return false;
        }
        if depth <= UNROLLED_TERMS {
            let is_full = depth >= SHORTEST_DEPTH && narrowest >= 2 * VECTOR_LANES;
            return dot.is_some() && is_full && work >= target.short_product_limit;
        }
        if narrowest > 1 {
            return work >= target.fused_product_limit;
        }
        // Nothing of the matrix is used twice, unless a loop keeps it. Packing a narrow one would only make it larger.
        let matrix = self.viewed(computation, product.operands[usize::from(columns > 1)]).0;
        matches!(computation[matrix].op, Op::Parameter { number, .. } if computation.results().get(number) == Some(&matrix))
            && dot.is_some()
            && computation[matrix].array().element.bits() >= 32
            && depth.min(rows * columns) > SMALL_ORDER
            && [work, work.saturating_mul(batches)].iter().all(|elements| target.steady_matrices.contains(elements))
    }
}

/// Whether a conversion keeps every value.
fn is_exact(from: ElementType, to: ElementType) -> bool {
    let holds_integers = |format: FloatFormat| from.is_integer() && from.bits() <= format.mantissa_bits as usize + 1;
    to.holds_every(from) || (to.bits() >= 16 && to.float_format().is_some_and(holds_integers))
}

/// The operands that an `InPlace` instruction overwrites.
pub(super) fn destinations(instruction: &Instruction) -> &[Id] {
    &instruction.operands[..instruction.shape.parts().len()]
}
