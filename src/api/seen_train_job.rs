//! A TrainJob as the cache holds it.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use super::{
    FieldError, Labels, keys,
    object::{Key, Meta},
    seen_workload::SeenWorkload,
    status::{Status, TrainerStatus},
    trainjob::{RuntimeRef, TrainJobSpec},
};
use crate::api;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Wire")]
pub struct SeenTrainJob {
    pub key: Key,
    pub uid: String,
    pub version: u64,
    pub generation: i64,
    pub created: Timestamp,
    pub deleting: bool,
    pub labels: Labels,
    /// Only those that concern tracing.
    pub annotations: Labels,
    pub runtime: RuntimeRef,
    pub suspend: bool,
    pub deadline_seconds: Option<i64>,
    /// Another controller, such as MultiKueue's, is in charge.
    pub managed_elsewhere: bool,
    /// Kueue's webhook has seen it, whether or not it names a queue.
    pub(crate) seen_by_kueue: bool,
    /// The LocalQueue that its label names.
    pub(crate) queue: Option<Box<str>>,
    /// Kueue has admitted it, and has not yet taken the quota back.
    pub(crate) holds_quota: bool,
    /// Kueue's Workload for it, where that has been looked up.
    pub(crate) workload: Option<Arc<SeenWorkload>>,
    pub status: Status,
    /// When `status.trainerStatus` was last written, by us or by the program.
    pub(crate) progress_time: Option<Timestamp>,
    /// Why the status could not be read. Such a job may have finished, so it must be left alone.
    pub unreadable: Option<String>,
    /// JSON, which is many times smaller than the parsed form.
    spec: Box<str>,
}

impl SeenTrainJob {
    pub(crate) fn read_spec(&self) -> Result<TrainJobSpec, FieldError> {
        api::from_json(&self.spec).map_err(|error| FieldError { path: format!("spec.{}", error.path), ..error })
    }

    pub(crate) fn spec_fields(&self) -> Map<String, Value> {
        serde_json::from_str(&self.spec).unwrap_or_default()
    }

    /// 0 once the spec has been dropped.
    pub(crate) fn spec_bytes(&self) -> usize {
        self.spec.len()
    }

    pub(crate) fn drop_spec(&mut self) {
        self.spec = Box::default();
    }

    /// Drops what a finished job no longer needs.
    pub fn shed(&mut self) {
        self.drop_spec();
        self.labels = Labels::new();
        self.annotations = Labels::new();
        self.runtime = RuntimeRef::default();
        self.workload = None;
    }
}

#[derive(Deserialize)]
struct Wire {
    metadata: Meta,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Controls {
    runtime_ref: RuntimeRef,
    suspend: bool,
    active_deadline_seconds: Option<i64>,
    managed_by: Option<String>,
    runtime_patches: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reported {
    trainer_status: TrainerStatus,
}

impl From<Wire> for SeenTrainJob {
    fn from(Wire { mut metadata, spec, status }: Wire) -> Self {
        let reported = status.as_ref().filter(|status| status.get().contains("\"trainerStatus\""));
        let reported = reported.and_then(|status| serde_json::from_str::<Reported>(status.get()).ok());
        let spec: Box<str> = spec.map_or_else(|| "{}".into(), Into::into);
        // A spec that fails here also fails `read_spec()`, which reports it.
        let controls: Controls = serde_json::from_str(&spec).unwrap_or_default();
        let status = status.map_or_else(|| Ok(Status::default()), |status| api::from_json(status.get()));
        metadata.annotations.retain(|key, _| key.contains("opentelemetry.io/") || key.starts_with(keys::OUR_PREFIX));
        let kueue = controls.runtime_patches.iter().find(|patch| patch["manager"] == keys::KUEUE_MANAGER);
        Self {
            seen_by_kueue: kueue.is_some(),
            holds_quota: kueue
                .is_some_and(|patch| patch.pointer("/trainingRuntimeSpec/template/spec/replicatedJobs/0").is_some()),
            queue: metadata.labels.get(keys::KUEUE_QUEUE).map(|queue| queue.as_str().into()),
            workload: None,
            key: Key::new(&metadata.namespace, &metadata.name),
            version: metadata.version(),
            uid: metadata.uid,
            generation: metadata.generation,
            created: metadata.creation_timestamp,
            deleting: metadata.deletion_timestamp.is_some(),
            labels: metadata.labels,
            annotations: metadata.annotations,
            runtime: controls.runtime_ref,
            suspend: controls.suspend,
            deadline_seconds: controls.active_deadline_seconds,
            managed_elsewhere: controls.managed_by.is_some_and(|manager| manager != keys::CONTROLLER),
            unreadable: status.as_ref().err().map(|error| format!("status.{error}")),
            status: status.unwrap_or_default(),
            progress_time: reported.map(|reported| reported.trainer_status.last_updated_time),
            spec,
        }
    }
}
