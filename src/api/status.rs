//! The TrainJob's status.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    carry,
    record::{Record, State},
    training::Progress,
};

pub const SUSPENDED: &str = "Suspended";
pub const COMPLETE: &str = "Complete";
pub const FAILED: &str = "Failed";

/// What has become of the job.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrainJobStatus {
    #[serde(flatten)]
    pub reconciled: Status,
    /// The training code's latest progress report.
    pub trainer_status: Option<TrainerStatus>,
}

// The part of the status that the reconciler owns.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// Suspended, Complete or Failed. A running job has none, as the Kubeflow SDK expects.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), extend("x-key" = "type"))]
    pub conditions: Vec<Condition>,
    /// Counts of Jobs, not pods, for each replicated job.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), extend("x-key" = "name"))]
    pub jobs_status: Vec<JobCounts>,
    /// The ID of the job's trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<String>,
    /// What Kubernetes would forget about the job's life.
    #[serde(skip_serializing_if = "Option::is_none", rename = "traintrace", with = "carry")]
    // As one value it is one entry in managedFields, which the API server rewrites on every write.
    #[schemars(with = "Option<Record>", extend("x-kubernetes-map-type" = "atomic"))]
    pub record: Option<Record>,
}

impl Status {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == kind && condition.status == "True")
    }

    /// Where the job stands, by its record if it has one and else by its conditions.
    pub fn state(&self, record: Option<&Record>) -> State {
        let conditions = [(COMPLETE, State::Complete), (FAILED, State::Failed), (SUSPENDED, State::Suspended)];
        let by_condition =
            conditions.into_iter().find(|(kind, _)| self.condition(kind).is_some()).map(|(_, state)| state);
        let by_counts =
            || if self.jobs_status.iter().any(|counts| counts.ready > 0) { State::Running } else { State::Pending };
        record.map(|record| record.state).or(by_condition).unwrap_or_else(by_counts)
    }

    /// Whether the two differ in nothing but other controllers' conditions.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        [SUSPENDED, COMPLETE, FAILED].iter().all(|kind| self.condition(kind) == other.condition(kind))
            && (&self.jobs_status, &self.trace_id, &self.record) == (&other.jobs_status, &other.trace_id, &other.record)
    }

    /// The Complete or Failed condition.
    pub fn outcome(&self) -> Option<&Condition> {
        self.condition(COMPLETE).or_else(|| self.condition(FAILED))
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct JobCounts {
    /// The replicated job.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Unfinished Jobs whose pods are all ready or done.
    #[schemars(range(min = 0))]
    pub ready: i32,
    /// Jobs that succeeded.
    #[schemars(range(min = 0))]
    pub succeeded: i32,
    /// Jobs that failed.
    #[schemars(range(min = 0))]
    pub failed: i32,
    /// Unfinished Jobs with a pending or running pod.
    #[schemars(range(min = 0))]
    pub active: i32,
    /// Unfinished Jobs that are suspended.
    #[schemars(range(min = 0))]
    pub suspended: i32,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TrainerStatus {
    /// How far training has come.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 100))]
    pub progress_percentage: Option<i32>,
    /// How long it expects to go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub estimated_remaining_seconds: Option<i32>,
    /// Its latest measurements.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256))]
    pub metrics: Option<Vec<Metric>>,
    /// When it sent this report.
    pub last_updated_time: Timestamp,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Metric {
    /// What was measured.
    #[schemars(length(min = 1, max = 64))]
    pub name: String,
    /// The measurement.
    #[schemars(length(min = 1, max = 64))]
    pub value: String,
}

impl From<&Progress> for TrainerStatus {
    fn from(progress: &Progress) -> Self {
        let metric = |name: &str, value: String| Metric { name: name.into(), value };
        let metrics = [
            Some(metric("step", progress.step.to_string())),
            progress.total_steps.map(|total| metric("total_steps", total.to_string())),
            progress.loss.map(|loss| metric("loss", format!("{:?}", loss as f32))),
        ];
        Self {
            progress_percentage: progress.percentage().map(|percentage| percentage as i32),
            estimated_remaining_seconds: progress.remaining_seconds().map(|seconds| seconds.ceil() as i32),
            metrics: Some(metrics.into_iter().flatten().collect()),
            last_updated_time: progress.time,
        }
    }
}
