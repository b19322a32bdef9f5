//! A span derived from cluster state, and the names that spans and attributes go by.

use std::borrow::Cow;

use jiff::{SignedDuration, Timestamp};
use opentelemetry::{KeyValue, SpanId, Value};

use super::budget::Quota;
use crate::api::{record::Origin, redact, seen_train_job::SeenTrainJob};

pub mod names {
    pub const SUBMIT: &str = "trainjob.submit";
    pub const QUEUED: &str = "trainjob.queued";
    pub const LAUNCH: &str = "trainjob.launch";
    pub const LIFE: &str = "trainjob";
    pub(crate) const FINDING: &str = "trainjob.finding";
    pub(crate) const RECOVERY: &str = "trainjob.recovery";
    pub const POD: &str = "pod";
    pub const SCHEDULE: &str = "pod.schedule";
    pub const IMAGE_PULL: &str = "pod.image_pull";
    pub const INIT: &str = "pod.init";
    pub const RUN: &str = "pod.run";
    pub const STUCK: &str = "pod.stuck";
}

pub mod attributes {
    pub const JOB_NAME: &str = "kubeflow.trainjob.name";
    pub const JOB_UID: &str = "kubeflow.trainjob.uid";
    pub const RUNTIME: &str = "kubeflow.trainjob.runtime";
    pub const ATTEMPT: &str = "kubeflow.trainjob.attempt";
    pub const REPLICATED_JOB: &str = "kubeflow.trainjob.replicated_job";
    pub const NODE_RANK: &str = "kubeflow.trainjob.node_rank";
    pub const NAMESPACE: &str = "k8s.namespace.name";
    pub const POD: &str = "k8s.pod.name";
    pub const POD_UID: &str = "k8s.pod.uid";
    pub const NODE: &str = "k8s.node.name";
    pub const CONTAINER: &str = "k8s.container.name";
    pub const ERROR_TYPE: &str = "error.type";
    pub(crate) const RECORD: &str = "traintrace.record";
}

/// The shortest span. Jaeger warns about one of no length.
const INSTANT: SignedDuration = SignedDuration::from_micros(1);

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub id: SpanId,
    pub parent: SpanId,
    pub name: Cow<'static, str>,
    pub start: Timestamp,
    pub end: Timestamp,
    pub attributes: Vec<KeyValue>,
    pub error: Option<Fault>,
    pub quota: Quota,
    /// Still in progress: shown by `explain`, never exported.
    pub open: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// `error.type`.
    pub kind: String,
    pub message: String,
}

impl Span {
    /// A span of one microsecond.
    pub(crate) fn instant(name: impl Into<Cow<'static, str>>, id: SpanId, parent: SpanId, at: Timestamp) -> Self {
        let end = at.checked_add(INSTANT).unwrap_or(at);
        Self {
            id,
            parent,
            name: name.into(),
            start: at,
            end,
            attributes: Vec::new(),
            error: None,
            quota: Quota::Frame,
            open: false,
        }
    }

    /// Clocks disagree, so an end before the start leaves the span an instant.
    pub fn until(self, end: Timestamp) -> Self {
        Self { end: self.end.max(end), ..self }
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.attributes.push(KeyValue::new(key, value));
        self
    }

    pub fn with_some(self, key: &'static str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    pub fn failed(self, kind: &str, message: impl AsRef<str>) -> Self {
        Self { error: Some(Fault { kind: kind.into(), message: redact::message(message.as_ref()) }), ..self }
    }

    pub fn attribute(&self, key: &str) -> Option<&Value> {
        self.attributes.iter().find(|attribute| attribute.key.as_str() == key).map(|attribute| &attribute.value)
    }

    pub(crate) fn text(&self, key: &str) -> Option<String> {
        self.attribute(key).map(Value::to_string)
    }

    /// Some backends store every attribute as text.
    pub(crate) fn number(&self, key: &str) -> Option<f64> {
        self.attribute(key)?.as_str().parse().ok()
    }

    pub(crate) fn count(&self, key: &str) -> Option<u32> {
        self.attribute(key)?.as_str().parse::<i32>().ok()?.try_into().ok()
    }

    pub(crate) fn is(&self, key: &str) -> bool {
        self.attribute(key).is_some_and(|value| value.as_str() == "true")
    }
}

/// The attributes that every span of a job carries.
pub fn common_attributes(job: &SeenTrainJob, origin: &Origin) -> Vec<KeyValue> {
    let identity = [
        KeyValue::new(attributes::JOB_NAME, job.key.name.clone()),
        KeyValue::new(attributes::JOB_UID, job.uid.clone()),
        KeyValue::new(attributes::NAMESPACE, job.key.namespace.clone()),
    ];
    identity
        .into_iter()
        .chain(origin.attributes.iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone())))
        .collect()
}
