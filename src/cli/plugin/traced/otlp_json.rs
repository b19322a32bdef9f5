//! OTLP's JSON encoding, as far as we read it.
//!
//! Its IDs are hex, and its enums numbers. Tools that go through plain protobuf write base64 and names, so both are taken.

use std::str::FromStr;

use base64::{Engine, prelude::BASE64_STANDARD};
use opentelemetry::{KeyValue, SpanId, TraceId};
use serde::Deserialize;
use serde_json::Value;

use super::sent::{Fields, Job, Sent};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceSpans {
    resource: Option<Resource>,
    #[serde(alias = "instrumentationLibrarySpans")]
    scope_spans: Option<Vec<ScopeSpans>>,
}

#[derive(Deserialize)]
struct Resource {
    attributes: Option<Vec<Attribute>>,
}

#[derive(Deserialize)]
struct ScopeSpans {
    spans: Option<Vec<Span>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Span {
    trace_id: String,
    span_id: String,
    parent_span_id: Option<String>,
    name: Option<String>,
    start_time_unix_nano: Option<Value>,
    end_time_unix_nano: Option<Value>,
    attributes: Option<Vec<Attribute>>,
    status: Option<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: Value,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Attribute {
    key: String,
    value: Option<AnyValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AnyValue {
    string_value: Option<String>,
    bool_value: Option<bool>,
    int_value: Option<Value>,
    double_value: Option<Value>,
}

impl ResourceSpans {
    /// `None` for each span that cannot be read.
    pub fn spans(self) -> impl Iterator<Item = Option<Sent>> {
        let job = Job::named_in(&attributes(self.resource.and_then(|resource| resource.attributes)));
        let spans = self.scope_spans.into_iter().flatten().flat_map(|scope| scope.spans).flatten();
        spans.map(move |span| Sent::new(span.into(), job.as_ref()))
    }
}

impl From<Span> for Fields {
    fn from(span: Span) -> Self {
        let span_id = |text: &str| SpanId::from_hex(text).ok().or_else(|| from_base64(text).map(SpanId::from_bytes));
        let trace = TraceId::from_hex(&span.trace_id).ok();
        // A tool that holds every number as a float rewrites a time as 1.8e18.
        let nanos = |time: &Value| number(time).or_else(|| time.as_f64().map(|nanos| nanos as u64));
        let error =
            span.status.filter(|status| number(&status.code) == Some(2.0) || status.code == "STATUS_CODE_ERROR");
        Self {
            trace: trace.or_else(|| from_base64(&span.trace_id).map(TraceId::from_bytes)),
            id: span_id(&span.span_id),
            parent: span.parent_span_id.as_deref().and_then(span_id),
            name: span.name.unwrap_or_default(),
            start: span.start_time_unix_nano.as_ref().and_then(nanos),
            end: span.end_time_unix_nano.as_ref().and_then(nanos),
            attributes: attributes(span.attributes),
            error: error.map(|status| status.message.unwrap_or_default()),
        }
    }
}

fn attributes(attributes: Option<Vec<Attribute>>) -> Vec<KeyValue> {
    let plain = |Attribute { key, value }| {
        let AnyValue { string_value, bool_value, int_value, double_value } = value?;
        let value: opentelemetry::Value = (string_value.map(Into::into))
            .or(bool_value.map(Into::into))
            .or(int_value.as_ref().and_then(number::<i64>).map(Into::into))
            .or(double_value.as_ref().and_then(number::<f64>).map(Into::into))?;
        Some(KeyValue::new(key, value))
    };
    attributes.into_iter().flatten().filter_map(plain).collect()
}

/// Protobuf's JSON may quote any number.
fn number<T: FromStr>(value: &Value) -> Option<T> {
    value.as_str().map_or_else(|| value.to_string().parse(), str::parse).ok()
}

fn from_base64<const BYTES: usize>(text: &str) -> Option<[u8; BYTES]> {
    BASE64_STANDARD.decode(text).ok()?.try_into().ok()
}
