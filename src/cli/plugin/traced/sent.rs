//! A span as it comes back from a backend, whichever format it was in.

use std::sync::Arc;

use jiff::Timestamp;
use opentelemetry::{KeyValue, SpanId, TraceId, Value};

use crate::trace::span::{Fault, Span, attributes, names};

pub struct Sent {
    pub trace: TraceId,
    /// Absent on the caller's spans, and on other products'.
    pub job: Option<Arc<Job>>,
    pub span: Span,
}

#[derive(Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub struct Job {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

/// A span's fields, as far as they could be read.
pub struct Fields {
    pub trace: Option<TraceId>,
    pub id: Option<SpanId>,
    pub parent: Option<SpanId>,
    pub name: String,
    /// Nanoseconds since the epoch.
    pub start: Option<u64>,
    pub end: Option<u64>,
    pub attributes: Vec<KeyValue>,
    /// The message of a status that is an error.
    pub error: Option<String>,
}

impl Job {
    /// The operator names the job on each span, and a pod on its resource.
    pub fn named_in(attributes: &[KeyValue]) -> Option<Arc<Self>> {
        let text = |key| find(attributes, key).map(Value::to_string);
        let (namespace, name) = (text(attributes::NAMESPACE).unwrap_or_default(), text(attributes::JOB_NAME)?);
        Some(Arc::new(Self { namespace, name, uid: text(attributes::JOB_UID)? }))
    }
}

impl Sent {
    /// `None` if it has no IDs or no times.
    pub fn new(fields: Fields, resource: Option<&Arc<Job>>) -> Option<Self> {
        // To the microsecond, which is all that some formats keep.
        let time = |nanos: Option<u64>| Timestamp::from_microsecond((nanos.filter(|it| *it > 0)? / 1000) as i64).ok();
        let (parent, start) = (fields.parent.unwrap_or(SpanId::INVALID), time(fields.start)?);
        let mut span = Span::instant(fields.name, fields.id?, parent, start).until(time(fields.end)?);
        let job = Job::named_in(&fields.attributes).or(resource.cloned());
        let kind = find(&fields.attributes, attributes::ERROR_TYPE).map_or("Error".into(), Value::to_string);
        span.error = fields.error.map(|message| Fault { kind, message });
        if is_of_timeline(&span) {
            span.attributes = fields.attributes.into_iter().filter(|it| is_its_own(it.key.as_str())).collect();
        }
        Some(Self { trace: fields.trace?, job, span })
    }
}

/// Whether it is one that `explain` would derive from a live job.
pub fn is_of_timeline(span: &Span) -> bool {
    use names::*;
    let known = [SUBMIT, QUEUED, LAUNCH, LIFE, FINDING, RECOVERY, POD, SCHEDULE, IMAGE_PULL, INIT, RUN, STUCK];
    known.contains(&kind(span))
}

/// A span's name, less the step, reason or rank that follows it.
pub fn kind(span: &Span) -> &str {
    span.name.split(' ').next().unwrap_or_default()
}

/// Not one that the exporter adds to every span of a job, or that a backend adds.
fn is_its_own(key: &str) -> bool {
    let common = [attributes::JOB_NAME, attributes::JOB_UID, attributes::NAMESPACE, attributes::RUNTIME];
    ["traintrace.", "kubeflow.", "k8s.", "process."].iter().any(|prefix| key.starts_with(prefix))
        && !common.contains(&key)
        && !key.starts_with("k8s.label.")
}

pub fn find<'a>(attributes: &'a [KeyValue], key: &str) -> Option<&'a Value> {
    attributes.iter().find(|attribute| attribute.key.as_str() == key).map(|attribute| &attribute.value)
}
