//! The planner: a TrainJob, its runtime, its children and the time in; what to create, delete and report out.

pub(crate) mod admission;
pub mod children;
mod counts;
mod gang;
pub mod haste;
pub(crate) mod kueue;
pub mod lifecycle;
pub mod limits;
pub mod notices;
pub mod observe;
mod outcome;
mod patches;
mod policy;
pub mod progress;
pub mod shape;
pub mod snapshot;
pub mod supporting;
mod validate;
pub mod workload;

#[cfg(test)]
mod simulation;

use crate::trace::redact;

/// Why a job cannot be launched for now.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub reason: &'static str,
    pub message: String,
}

impl Problem {
    pub const INVALID: &str = "InvalidSpec";
    pub const NO_RUNTIME: &str = "RuntimeNotFound";
    pub const REFUSED: &str = "ChildRefused";
    pub const DAMAGED: &str = "SnapshotDamaged";
    pub const NAME_TAKEN: &str = "NameTaken";
    pub const UNDER_JOBSET: &str = "ManagedByJobSet";

    pub fn new(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { reason, message: redact::message(message.as_ref()) }
    }

    pub fn invalid(message: impl AsRef<str>) -> Self {
        Self::new(Self::INVALID, message)
    }
}

/// Refuses the job, with a message that names the field and the fix, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::plan::Problem::invalid(format!($($message)+)));
        }
    };
}
use require;
