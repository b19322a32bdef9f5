//! The JSON that Jaeger's UI downloads.

use std::collections::HashMap;

use opentelemetry::{KeyValue, SpanId, TraceId};
use serde::Deserialize;
use serde_json::Value;

use super::sent::{self, Fields, Job, Sent};

#[derive(Deserialize)]
pub struct Trace {
    spans: Vec<Span>,
    processes: Option<HashMap<String, Process>>,
}

#[derive(Deserialize)]
struct Process {
    tags: Option<Vec<Tag>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Span {
    #[serde(rename = "traceID")]
    trace_id: String,
    #[serde(rename = "spanID")]
    span_id: String,
    #[serde(rename = "processID", default)]
    process_id: String,
    operation_name: String,
    references: Option<Vec<Reference>>,
    /// Microseconds, both.
    start_time: f64,
    duration: f64,
    tags: Option<Vec<Tag>>,
}

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "refType")]
    kind: String,
    #[serde(rename = "spanID")]
    span_id: String,
}

#[derive(Deserialize)]
struct Tag {
    key: String,
    #[serde(rename = "type", default)]
    kind: String,
    #[serde(default)]
    value: Value,
}

impl Trace {
    /// `None` for each span that cannot be read.
    pub fn spans(self) -> impl Iterator<Item = Option<Sent>> {
        let job = |(id, process): (String, Process)| Some((id, Job::named_in(&attributes(process.tags))?));
        let jobs: HashMap<_, _> = self.processes.into_iter().flatten().filter_map(job).collect();
        self.spans.into_iter().map(move |span| {
            let job = jobs.get(&span.process_id);
            Sent::new(span.into(), job)
        })
    }
}

impl From<Span> for Fields {
    fn from(span: Span) -> Self {
        let (attributes, nanos) = (attributes(span.tags), |micros: f64| (micros as u64).checked_mul(1000));
        let parent = span.references.into_iter().flatten().find(|reference| reference.kind == "CHILD_OF");
        let text = |key| sent::find(&attributes, key).map(ToString::to_string).unwrap_or_default();
        Self {
            trace: TraceId::from_hex(&span.trace_id).ok(),
            id: SpanId::from_hex(&span.span_id).ok(),
            parent: parent.and_then(|parent| SpanId::from_hex(&parent.span_id).ok()),
            name: span.operation_name,
            start: nanos(span.start_time),
            end: nanos(span.start_time + span.duration),
            error: (text("error") == "true").then(|| text("otel.status_description")),
            attributes,
        }
    }
}

fn attributes(tags: Option<Vec<Tag>>) -> Vec<KeyValue> {
    let plain = |Tag { key, kind, value }| {
        let value: opentelemetry::Value = match value {
            Value::String(text) => text.into(),
            Value::Bool(flag) => flag.into(),
            number if kind == "int64" => number.as_i64()?.into(),
            number => number.as_f64()?.into(),
        };
        Some(KeyValue::new(key, value))
    };
    tags.into_iter().flatten().filter_map(plain).collect()
}
