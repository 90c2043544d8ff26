//! What xlift's backends share: their contract, the schedule, the buffer plan and kernel IR. It knows no one target.

pub mod library;
