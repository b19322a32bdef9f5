//! The state machine: a job's record, what was observed and the time in; the next record and the actions out.
//!
//! This is the only code that changes a record. Start at [`plan::plan`].
//!
//! Two rules keep it right when the operator dies between any two writes. A transition (a restart, a suspension, the end)
//! is stored before anything is done about it. And every action follows from the stored record, so doing it twice is
//! harmless.

pub mod actions;
mod bounds;
pub mod breakdown;
mod by_cause;
mod conditions;
mod counts;
mod diagnosis;
mod goodput;
pub mod history;
mod hold_back;
mod in_place;
pub mod inputs;
mod lost_node;
mod metering;
pub mod notices;
pub mod observe;
pub mod plan;
mod progress;
pub mod recovery;
mod restart;
mod setup;
pub mod shape;
mod success;
pub mod transition;
mod triggers;
pub(crate) mod usage;

#[cfg(test)]
pub mod scenario;
#[cfg(test)]
mod simulation;
