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

use std::fs;
use std::io::Write;
use std::path::Path;

pub use checks::Checks;
pub use compare::{difference, element};
pub use inspection::Inspection;
pub use profiler::Profiler;
pub use sources::Sources;
pub use xlift_hlo::passes::{Choice as Passes, pass_names};
pub use xlift_report::{
    Buffer, Change, Event, Frame, Listing, Op, Place, Profile, Report, Section, Step, Timing, one_line,
};

use crate::{Error, Result, draft};

/// Saves a page, a graph or a trace. A plain file is replaced in one step, so that a failure leaves what was there.
pub fn save(path: impl AsRef<Path>, text: &str) -> Result<()> {
    let path = path.as_ref();
    match fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        true => fs::write(path, text).map_err(|error| Error::file(path, error)),
        false => draft::replace(path, |file| Ok(file.write_all(text.as_bytes())?)),
    }
}
