//! Why a value is stored and not computed by its readers, as the code that decides says it, and in words for users.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::role::{Role, Roles};
use crate::op::Notes;
use crate::{Computation, Id, Op};

/// The most reasons in one note.
const CLAUSES: usize = 3;

/// Why a value is a stage. A number of times is how often each element would be computed otherwise.
#[derive(Clone, Copy, Debug)]
pub(super) enum Cause {
    Role(Role),
    /// This instruction needs it in memory.
    Loaded(Id),
    /// It is a small read of an array that this instruction overwrites.
    Early(Id),
    LongChain,
    Reshapes,
    Copies(u32),
    EdgesInReduction,
    Pieces,
    Costly(f64),
    RepeatedChain(f64),
    RepeatedLoads(f64),
}

/// Why two groups are not one kernel.
#[derive(Clone, Copy, Debug)]
pub(super) enum Refusal {
    /// One of them is not made of loops that can run beside others.
    Closed,
    TooLarge,
    /// Together they would have only this many independent rows.
    FewRows(usize),
    Cache {
        row_bytes: usize,
        limit: usize,
    },
    /// This stage must run between them.
    Between(Id),
    /// The search for such a stage ran out.
    Far,
}

/// A stage that loads an array from another kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Apart {
    pub array: Id,
    pub reader: Id,
    pub refusal: Refusal,
}

/// The decisions on one computation.
pub(super) struct Reasons<'a> {
    computation: &'a Computation,
    roles: &'a Roles,
    causes: FxHashMap<Id, Cause>,
    readers: FxHashMap<Id, Vec<Apart>>,
    as_result: &'static str,
}

impl<'a> Reasons<'a> {
    pub fn new(
        computation: &'a Computation,
        roles: &'a Roles,
        causes: &[(Id, Cause)],
        mut apart: Vec<Apart>,
        as_result: &'static str,
    ) -> Self {
        apart.sort_by_key(|it| (it.array, it.reader));
        apart.dedup_by_key(|it| (it.array, it.reader));
        let readers = apart.chunk_by(|a, b| a.array == b.array).map(|run| (run[0].array, run.to_vec())).collect();
        Self { computation, roles, causes: causes.iter().copied().collect(), readers, as_result }
    }

    /// The notes of a fusion that stores these arrays.
    pub fn notes(&self, arrays: &[Id]) -> Notes {
        Notes(arrays.iter().map(|&array| self.note(array)).collect())
    }

    fn note(&self, array: Id) -> String {
        let is_part = matches!(self.computation[array].op, Op::GetTupleElement(_));
        let maker = if is_part { self.computation[array].operands[0] } else { array };
        let cause = self.causes.get(&maker).or(self.causes.get(&array)).copied();
        let clauses = cause.map(|cause| self.cause(cause));
        // No reader could have joined a step that is not made of loops.
        let is_closed = matches!(cause, Some(Cause::Role(role)) if role != Role::Fold);
        let readers = self.readers.get(&array).into_iter().flatten().filter(|_| !is_closed);
        // Readers on one line would each say the same.
        let all: IndexSet<_> = clauses.into_iter().chain(readers.map(|it| self.refusal(it))).collect();
        let mut clauses: Vec<_> = all.iter().take(CLAUSES).cloned().collect();
        clauses.extend((all.len() > CLAUSES).then(|| "and it has other readers".to_owned()));
        format!("{} is stored: {}", self.mention(maker), clauses.join("; "))
    }

    /// A product goes by its own name, and not that of the transpose that it writes through.
    fn mention(&self, mut id: Id) -> String {
        while let (Role::Product, &[source]) = (self.roles.of(self.roles.owner(id)), &self.computation[id].operands[..])
        {
            id = source;
        }
        self.computation[id].mention()
    }

    fn cause(&self, cause: Cause) -> String {
        let times =
            |times: f64| format!("its readers would compute each element {} times", (times * 10.).round() / 10.);
        match cause {
            Cause::Role(Role::Fold) => "a reduction needs a loop of its own".into(),
            Cause::Role(Role::InPlace) => "it updates an array in place".into(),
            Cause::Role(_) => "a library routine computes it, and writes to memory".into(),
            Cause::Loaded(reader) => self.needs_memory(reader),
            Cause::Early(writer) => format!(
                "it reads an array that {} overwrites, and reading it first saves a copy of that array",
                self.mention(writer)
            ),
            Cause::LongChain => "the chain of ops that would compute it is too long for one loop".into(),
            Cause::Reshapes => "its readers reach it through too many reshapes to index it cheaply".into(),
            Cause::Copies(copies) => format!("its readers would need {copies} or more copies of its code"),
            Cause::EdgesInReduction => "a reduction reads it, whose loop cannot be cut where its pieces meet".into(),
            Cause::Pieces => "its readers would have to select among too many pieces".into(),
            Cause::Costly(count) => format!("it is costly, and {}", times(count)),
            Cause::RepeatedChain(count) => format!("{}, with a long chain of other ops", times(count)),
            Cause::RepeatedLoads(count) => format!("{}, and load several arrays for it", times(count)),
        }
    }

    fn needs_memory(&self, reader: Id) -> String {
        let (name, is_root) = (self.mention(reader), reader == self.computation.root());
        match (self.roles.of(self.roles.owner(reader)), &self.computation[reader].op) {
            (role, op) if is_root && (role != Role::Opaque || *op == Op::Tuple) => self.as_result.into(),
            (Role::InPlace, _) => format!("{name} updates it in place"),
            (_, Op::While { .. }) => format!("{name} takes it into a loop"),
            (_, Op::Conditional(_)) => format!("{name} takes it into a branch"),
            (_, Op::CustomCall(_) | Op::Communicate(_)) => format!("{name} passes it to the host"),
            (_, Op::Bitcast(_)) => format!("{name} reads its memory as complex numbers"),
            _ => format!("{name} is a library routine, which reads from memory"),
        }
    }

    /// Whether `reader` is the update in place that needs the array in memory.
    fn is_updated_by(&self, array: Id, reader: Id) -> bool {
        matches!(self.causes.get(&array), Some(&Cause::Loaded(id)) if self.roles.owner(id) == reader)
    }

    fn refusal(&self, &Apart { array, reader, refusal }: &Apart) -> String {
        let why = match refusal {
            Refusal::Closed if self.roles.of(reader) == Role::InPlace && !self.is_updated_by(array, reader) => {
                "it updates an array in place".into()
            }
            Refusal::Closed => return self.needs_memory(reader),
            Refusal::TooLarge => "one kernel for both would be too large".into(),
            Refusal::FewRows(1) => {
                "the two cannot be cut into the same rows, so one kernel would have one thread".into()
            }
            Refusal::FewRows(rows) => format!("one kernel for both would have only {rows} rows to share among threads"),
            Refusal::Cache { row_bytes, limit } => {
                format!("one kernel for both would keep {row_bytes} bytes for each row, and only {limit} stay in cache")
            }
            Refusal::Between(other) => format!("{} must run between them", self.mention(other)),
            Refusal::Far => "too many steps might have to run between them".into(),
        };
        format!("{} reads it in another kernel, since {why}", self.mention(reader))
    }
}
