//! Why an array is copied, as the planner says it, and in words for users.

use xlift_hlo::{Module, Op};

use super::Origin;

/// Why an array is copied.
#[derive(Clone, Debug)]
pub struct CopyReason {
    /// The step that is about to overwrite the array, or else the instruction that made it.
    pub origin: Origin,
    /// The part of that instruction's result.
    pub(super) part: usize,
    pub(super) goal: Goal,
    pub(super) obstacle: Obstacle,
}

/// What a copy is for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Goal {
    /// To be overwritten in place of the array.
    Update,
    /// To be the result of this number, of the program, an iteration, a loop's test or a branch.
    Result(Scope, usize),
}

/// What a computation is planned as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Entry,
    Body,
    Condition,
    Branch,
}

/// What keeps a buffer from being written, or an array from being made where it is wanted.
#[derive(Clone, Debug)]
pub(super) enum Obstacle {
    /// The buffer is the argument of this number, which is not donated.
    Lent(usize),
    Constant,
    /// The buffer belongs to an enclosing computation.
    Outer,
    /// What the buffer holds is a result of the computation.
    Returned(Scope),
    /// A later step reads the buffer as the operand of this number.
    ReadLater(Origin, usize),
    /// The step itself reads the buffer, as the operand of this number, in another order than it would write it.
    ReadNow(Origin, usize),
    /// Another result of the step has taken the buffer.
    Taken,
    /// The array is the computation's parameter of this number.
    Unchanged(usize),
    /// The array is several results.
    Repeated,
    /// The array is an update in place of one that lives elsewhere.
    Inherited,
    /// Results trade places.
    Cycle,
}

impl CopyReason {
    /// A sentence for users. `module` is the one that was planned.
    pub fn explain(&self, module: &Module) -> String {
        let subject = self.origin.maker_of(self.part).mention();
        let name = |number: usize| {
            let name = module.entry.parameters().get(number).and_then(|&id| module.entry[id].location.name.as_ref());
            format!("parameter {number}{}", name.map(|name| format!(" (`{name}`)")).unwrap_or_default())
        };
        let Goal::Result(scope, number) = self.goal else {
            let (deed, array) = match self.origin.op {
                Op::While { .. } => ("overwrites its state", "the array that it starts from"),
                _ => ("updates an array in place", "that array"),
            };
            return format!("{subject} {deed}, but {}", self.obstacle.explain(array, name));
        };
        let place = match scope {
            Scope::Entry => format!("result {number}"),
            Scope::Body => format!("part {number} of the loop's next state"),
            Scope::Condition => "the loop's test".to_owned(),
            Scope::Branch => format!("result {number} of the branch"),
        };
        let unchanged = |source: String| format!("{place} is {source} unchanged, and needs memory of its own");
        match (&self.obstacle, &self.origin.op) {
            (&Obstacle::Unchanged(number), _) if scope == Scope::Entry => unchanged(name(number)),
            (Obstacle::Unchanged(_), _) if scope == Scope::Branch => unchanged("an argument".into()),
            (Obstacle::Unchanged(number), _) => unchanged(format!("part {number} of the present state")),
            (Obstacle::Cycle, _) => format!("{place} trades places with another, so one of them is set aside first"),
            (obstacle, Op::Parameter { .. }) => {
                format!("{place} is an argument unchanged, but {}", obstacle.explain("that argument", name))
            }
            (_, Op::Constant(_)) => format!("{place} is {subject}, and needs memory of its own"),
            (obstacle, _) => {
                format!("{subject} could not write {place} directly: {}", obstacle.explain("what is there", name))
            }
        }
    }
}

impl Obstacle {
    /// A clause about `array`, the contents of the buffer.
    fn explain(&self, array: &str, parameter: impl Fn(usize) -> String) -> String {
        match self {
            Self::Lent(number) => format!("{array} is {}, which is not donated", parameter(*number)),
            Self::Constant => format!("{array} is a constant"),
            Self::Outer => format!("{array} belongs to the code around this loop or branch"),
            Self::Returned(Scope::Entry) => format!("{array} is also a result of the program"),
            Self::Returned(Scope::Body) => format!("{array} is also needed by the next iteration"),
            Self::Returned(_) => format!("{array} is also a result of the branch or test"),
            Self::ReadLater(step, operand) => {
                format!("{array} is read later by {}", step.reader_of(*operand).mention())
            }
            Self::ReadNow(step, operand) => {
                format!("{array} is read in the same step by {}", step.reader_of(*operand).mention())
            }
            Self::Taken => "another result of the same step is written there".into(),
            Self::Unchanged(_) => format!("{array} is not changed"),
            Self::Repeated => "the same array is another result too".into(),
            Self::Inherited => "it updates in place an array that lives elsewhere".into(),
            Self::Cycle => "results trade places".into(),
        }
    }
}
