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

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Training {
    pub progress: Progress,
    /// The latest life of the ranks' processes.
    pub run: Run,
    /// The one before, until this one takes a step and shows whether it has resumed.
    #[serde(skip_serializing_if = "unset")]
    pub previous: Option<Run>,
    /// The time of earlier runs whose work has been kept.
    #[serde(skip_serializing_if = "unset")]
    pub kept: Split,
    /// The time of all earlier runs, kept or not.
    #[serde(skip_serializing_if = "unset")]
    pub earlier: Split,
    /// When a run that had resumed from a checkpoint last saved one.
    #[serde(skip_serializing_if = "unset")]
    pub advanced: Option<Timestamp>,
    /// Heartbeats have arrived, and not only last words.
    #[serde(skip_serializing_if = "unset")]
    pub heard: bool,
    /// Some run was cut short.
    #[serde(skip_serializing_if = "unset")]
    pub interrupted: bool,
    /// Progress over the whole job, thinned out as it grows.
    #[serde(skip_serializing_if = "unset")]
    pub series: Vec<Progress>,
    /// Checkpoints over the whole job, thinned out likewise. The latest is always among them.
    #[serde(skip_serializing_if = "unset")]
    pub checkpoints: Vec<Checkpoint>,
    /// A character for each of the first 4,096 ranks: the tenths of a step in which it works and does not wait for others,
    /// from 0 to 9; x if it is stopped; or - if that is not known.
    #[serde(skip_serializing_if = "unset")]
    pub ranks: String,
    /// How many ranks there are, if that is more.
    #[serde(skip_serializing_if = "unset")]
    pub world_size: Option<u32>,
    /// Places at which the job has stood still, and then gone on.
    #[serde(skip_serializing_if = "unset")]
    pub pauses: Vec<Pause>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    pub time: Timestamp,
    pub step: u64,
    #[serde(skip_serializing_if = "unset")]
    pub total_steps: Option<u64>,
    #[serde(skip_serializing_if = "unset")]
    pub step_seconds: Option<f64>,
    #[serde(skip_serializing_if = "unset")]
    pub loss: Option<f64>,
}

/// One life of the ranks' processes, as rank 0 saw it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Run {
    pub id: u32,
    pub from: Timestamp,
    /// When it was last heard of.
    pub until: Timestamp,
    #[serde(skip_serializing_if = "unset")]
    pub step: u64,
    /// The step that it resumed at, where a framework counts on from there.
    #[serde(skip_serializing_if = "unset")]
    pub from_step: u64,
    /// How long its container had run before rank 0 did.
    #[serde(skip_serializing_if = "unset")]
    pub launch_seconds: f64,
    #[serde(skip_serializing_if = "unset")]
    pub first_step: Option<Timestamp>,
    #[serde(skip_serializing_if = "unset")]
    pub checkpoint: Option<Checkpoint>,
    /// It began by loading one.
    #[serde(skip_serializing_if = "unset")]
    pub resumed: bool,
    /// The steps of the run before it that it has had to take again.
    #[serde(skip_serializing_if = "unset")]
    pub steps_lost: u64,
    /// It takes the place of a run that was cut short, so its start-up is time lost.
    #[serde(skip_serializing_if = "unset")]
    pub is_restart: bool,
    /// We cut it short: by a restart, or a suspension.
    #[serde(skip_serializing_if = "unset")]
    pub stopped: bool,
    /// The whole job's, and not rank 0's.
    pub seconds: Split,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Checkpoint {
    pub step: u64,
    pub time: Timestamp,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Pause {
    pub location: String,
    /// The longest.
    pub seconds: u32,
}

impl Training {
    /// The time of every run so far, up to the latest one's last sign of progress.
    pub fn all_runs(&self) -> Split {
        // A later run's container may be as old as the first's.
        let launch = if self.earlier == Split::default() { self.run.launch_seconds } else { 0.0 };
        self.earlier.plus(self.run.seconds).plus(Split { startup: launch, ..Split::default() })
    }
}

impl Split {
    pub fn parts(&self) -> [(&'static str, f64); 8] {
        let Self { startup, compile, data, compute, collectives, checkpoint, stalled, other } = *self;
        [
            ("startup", startup),
            ("compile", compile),
            ("data", data),
            ("compute", compute),
            ("collectives", collectives),
            ("checkpoint", checkpoint),
            ("stalled", stalled),
            ("other", other),
        ]
    }

    pub fn total(&self) -> f64 {
        self.parts().iter().map(|(_, seconds)| seconds).sum()
    }

    /// The time that went into steps.
    pub fn in_steps(&self) -> f64 {
        self.data + self.compute + self.collectives
    }

    pub fn combine(self, other: Self, each: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            startup: each(self.startup, other.startup),
            compile: each(self.compile, other.compile),
            data: each(self.data, other.data),
            compute: each(self.compute, other.compute),
            collectives: each(self.collectives, other.collectives),
            checkpoint: each(self.checkpoint, other.checkpoint),
            stalled: each(self.stalled, other.stalled),
            other: each(self.other, other.other),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, |ours, theirs| ours + theirs)
    }

    pub fn times(self, factor: f64) -> Self {
        self.combine(self, |seconds, _| seconds * factor)
    }

    /// To the millisecond.
    pub fn rounded(self) -> Self {
        self.combine(self, |seconds, _| rounded(seconds))
    }
}

impl Progress {
    pub fn percentage(&self) -> Option<u64> {
        Some(self.step.saturating_mul(100).checked_div(self.total_steps?)?.min(100))
    }

    pub fn remaining_seconds(&self) -> Option<f64> {
        Some(self.total_steps?.saturating_sub(self.step) as f64 * self.step_seconds?)
    }
}

/// To three decimals, which JSON gives back exactly.
pub fn rounded(value: f64) -> f64 {
    (value * 1e3).round() / 1e3
}
