//! All that is shown of one compiled program. Its parts name each other by their positions in its lists.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Timing;

/// What a backend made of a program.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// The program's name.
    pub name: String,
    /// The backend's.
    pub backend: String,
    /// The schedule. The steps of a loop or a branch follow it.
    pub steps: Vec<Step>,
    /// The memory.
    pub buffers: Vec<Buffer>,
    /// The size of the arena, which holds the temporary buffers.
    pub arena_bytes: usize,
    /// The first step at which the most of it is in use, and how much that is.
    pub peak: (usize, usize),
    /// The code of the kernels, at each stage.
    pub listings: Vec<Listing>,
    /// The whole program, at each stage before there is code.
    pub texts: Vec<Section>,
    /// What each pass did.
    pub changes: Vec<Change>,
    /// Where ops came from.
    pub places: Vec<Place>,
    /// The lines at and near those places, by file and number, as far as they could be read.
    pub sources: BTreeMap<String, BTreeMap<u32, String>>,
    /// The time of each step, if a run was profiled.
    pub timings: Vec<Timing>,
}

/// One thing that a run does.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Step {
    /// What it calls.
    pub name: String,
    /// Such as `kernel`, `library`, `copy`, `host`, `loop`, `test` or `branch`.
    pub kind: String,
    /// The step that it is inside, and the case if that is a branch.
    pub within: Option<(usize, usize)>,
    /// The buffers that it reads.
    pub inputs: Vec<usize>,
    /// The buffers that it writes.
    pub outputs: Vec<usize>,
    /// The shapes that it leaves in those.
    pub shapes: Vec<String>,
    /// The place of its costliest op.
    pub place: Option<usize>,
    /// Sentences on why it is a step of its own.
    pub notes: Vec<String>,
    /// The ops of a kernel or a library call, each after its operands.
    pub ops: Vec<Op>,
    /// Those as HLO text.
    pub hlo: String,
    /// About how many bytes it moves.
    pub bytes: f64,
    /// About how many floating-point operations it performs.
    pub flops: f64,
}

/// An instruction of a step.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Op {
    /// Its opcode. In the step's HLO, its name is that, a full stop, and its position.
    pub opcode: String,
    /// The shape of its result.
    pub shape: String,
    /// The ops that it reads.
    pub operands: Vec<usize>,
    /// The buffer that it stands for, if it is a parameter.
    pub reads: Option<usize>,
    /// The buffers that it is stored in.
    pub writes: Vec<usize>,
    /// Where it came from, unless it is only a parameter, a constant or a tuple.
    pub place: Option<usize>,
}

/// Memory that holds one array after another.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Buffer {
    /// The shape of the first.
    pub shape: String,
    /// The size of each.
    pub bytes: usize,
    /// A short name, if it is a parameter or a constant.
    pub name: String,
    /// Whose memory it is, in words.
    pub home: String,
    /// Where it is in the arena, if it is there.
    pub offset: Option<usize>,
    /// The first and last step that need it.
    pub live: Option<(usize, usize)>,
    /// The result that it holds in the end, if any.
    pub result: Option<usize>,
}

/// The code of a program at one stage.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Listing {
    /// The stage.
    pub name: String,
    /// Each piece of code.
    pub sections: Vec<Section>,
}

/// A text with a name.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Section {
    /// The name.
    pub name: String,
    /// The text.
    pub text: String,
    /// The steps that run it, if it is code.
    pub steps: Vec<usize>,
}

/// What one pass did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Change {
    /// The pass.
    pub pass: String,
    /// How long it took. A page leaves this out, so that it is the same on every run.
    #[serde(skip)]
    pub seconds: f64,
    /// The number of instructions before and after it.
    pub instructions: (usize, usize),
    /// A [diff](crate::diff) of the program's text, which is empty if nothing changed, unless the program is too long.
    pub diff: Option<String>,
}

/// The origin of an op.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Place {
    /// The framework's name for the op.
    pub name: Option<String>,
    /// The call stack, innermost frame first.
    pub frames: Vec<Frame>,
}

/// A place in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Frame {
    /// The file's name.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl Frame {
    /// The file's name without its folder, and the line.
    pub fn brief(&self) -> String {
        format!("{}:{}", self.file.rsplit(['/', '\\']).next().unwrap_or_default(), self.line)
    }
}

impl Report {
    /// A short name for what a buffer holds when a block starts: its number, and whose it is if it came from outside.
    pub(crate) fn input_name(&self, number: usize) -> String {
        format!("%{number} {}", self.buffers[number].name).trim_end().to_owned()
    }

    /// The innermost frame of a place, in brief.
    pub(crate) fn line_of(&self, place: Option<usize>) -> Option<String> {
        self.places[place?].frames.first().map(Frame::brief)
    }
}
