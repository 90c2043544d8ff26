//! Pages, graphs, diffs and traces that show what xlift did to a program. It knows only the plain data of a [`Report`]
//! and a [`Profile`], and nothing of the compiler.

#![forbid(unsafe_code)]

mod data;
mod diff;
mod drawing;
mod flow;
mod graphviz;
mod layout;
mod page;
mod profile;

pub use data::{Buffer, Change, Frame, Listing, Op, Place, Report, Section, Step};
pub use diff::{diff, shorten};
pub use profile::{Event, Profile, Timing};

/// Text from a program, with nothing in it that could end a line or steer a terminal.
pub fn one_line(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}
