//! Looking inside: what the compiler makes of a program and why, where a run spends its time, and where it goes wrong.
//!
//! | To see | Use |
//! | --- | --- |
//! | A stage as text, what each pass changed, the page, or a graph | [`Inspection`], and its [`Report`] |
//! | The time of each kernel and source line | [`Profiler`] |
//! | The first op that makes a NaN, or the first kernel on which two backends differ | [`Checks`] |

mod checks;
mod compare;
pub(crate) mod folder;
mod inspection;
mod nans;
mod profiler;
mod report;
mod sources;

pub use checks::Checks;
pub use compare::difference;
pub use inspection::Inspection;
pub use profiler::Profiler;
pub use sources::Sources;
pub use xlift_hlo::passes::{Choice as Passes, pass_names};
pub use xlift_report::{
    Buffer, Change, Event, Frame, Listing, Op, Place, Profile, Report, Section, Step, Timing, one_line,
};
