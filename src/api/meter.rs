//! What the record keeps of the GPUs and pods that a job has held.
//!
//! A meter is a reading and a rate, so it stays true for as long as nothing happens, with no write.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::unset;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meter {
    /// The time up to which the rest has been counted.
    pub at: Timestamp,
    /// What the job held then.
    #[serde(skip_serializing_if = "unset")]
    pub holding: Holding,
    /// Held while some pod had no node.
    #[serde(skip_serializing_if = "unset")]
    pub scheduling: Held,
    /// Held while some pod pulled its image or ran an initializer.
    #[serde(skip_serializing_if = "unset")]
    pub initializing: Held,
    /// Held while some container waited to be started again.
    #[serde(skip_serializing_if = "unset")]
    pub restarting: Held,
    #[serde(skip_serializing_if = "unset")]
    pub running: Held,
    /// The time of steps that no checkpoint kept, by what ended their run.
    #[serde(skip_serializing_if = "unset")]
    pub lost: Vec<Loss>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Holding {
    #[serde(skip_serializing_if = "unset")]
    pub pods: i64,
    #[serde(skip_serializing_if = "unset")]
    pub gpus: i64,
    /// Scheduling, Initializing, Restarting or Running.
    #[serde(skip_serializing_if = "unset")]
    pub phase: String,
    #[serde(skip_serializing_if = "unset")]
    pub since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Held {
    /// By the clock.
    pub millis: i64,
    pub pod_millis: i64,
    #[serde(skip_serializing_if = "unset")]
    pub gpu_millis: i64,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Loss {
    pub reason: String,
    pub millis: i64,
}

/// In order of precedence: one pod that has no node holds up all the others.
#[derive(Clone, Copy, Debug, Display, EnumString, PartialEq)]
pub enum Phase {
    Scheduling,
    Initializing,
    Restarting,
    Running,
}

impl Meter {
    /// Counts up to `until` at that rate.
    pub fn run(&mut self, phase: Phase, pods: i64, gpus: i64, until: Timestamp) {
        let millis = if pods > 0 { (until.as_millisecond() - self.at.as_millisecond()).max(0) } else { 0 };
        let held = match phase {
            Phase::Scheduling => &mut self.scheduling,
            Phase::Initializing => &mut self.initializing,
            Phase::Restarting => &mut self.restarting,
            Phase::Running => &mut self.running,
        };
        for (total, rate) in [(&mut held.millis, 1), (&mut held.pod_millis, pods), (&mut held.gpu_millis, gpus)] {
            *total = total.saturating_add(millis.saturating_mul(rate));
        }
        self.at = self.at.max(until);
    }

    /// As it stands at `now`, if nothing has changed.
    pub fn projected(&self, now: Timestamp) -> Self {
        let (mut meter, Holding { pods, gpus, phase, .. }) = (self.clone(), &self.holding);
        if *pods > 0 {
            meter.run(phase.parse().unwrap_or(Phase::Running), *pods, *gpus, now);
        }
        meter
    }
}
