//! What the record keeps of the ranks' reports: progress, a short series, and where each run's time went.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::unset;

/// Seconds.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Split {
    /// Until the first step begins, less any compiling or loading of a checkpoint.
    pub startup: f64,
    pub compile: f64,
    /// Waiting for a batch.
    pub data: f64,
    pub compute: f64,
    /// Waiting for a collective.
    pub collectives: f64,
    /// Saving and loading.
    pub checkpoint: f64,
    /// Gaps with no step, batch or collective for 10 s, or for ten slow steps if that is longer.
    pub stalled: f64,
    /// Evaluation, and whatever else is no part of a step.
    pub other: f64,
}
