//! The state machine: a job's record, what was observed and the time in; the next record and the actions out.
//!
//! This is the only code that changes a record. Start at [`plan::plan`].
//!
//! Two rules keep it right when the operator dies between any two writes. A transition (a restart, a suspension, the end)
//! is stored before anything is done about it. And every action follows from the stored record, so doing it twice is
//! harmless.

pub mod actions;
pub mod breakdown;
mod conditions;
mod counts;
pub mod history;
pub mod inputs;
pub mod notices;
pub mod observe;
pub mod plan;
pub mod recovery;
pub mod shape;
mod success;
pub mod transition;

#[cfg(test)]
mod scenario;
#[cfg(test)]
mod simulation;
