//! Our spans, as OpenTelemetry's SDK represents them.

use opentelemetry::{
    InstrumentationScope, KeyValue,
    trace::{Link, SpanContext, SpanKind, Status, TraceFlags, TraceState},
};
use opentelemetry_sdk::trace::{SpanData, SpanEvents, SpanLinks};

use crate::{
    api::{record::Origin, seen_train_job::SeenTrainJob},
    trace::{
        context::TraceContext,
        span::{self, Span, attributes, names},
    },
};

pub fn scope() -> InstrumentationScope {
    InstrumentationScope::builder("traintrace").build()
}

pub fn span_context(context: TraceContext, tracestate: &str, remote: bool) -> SpanContext {
    let state = tracestate.parse().unwrap_or(TraceState::NONE);
    SpanContext::new(context.trace_id, context.span_id, TraceFlags::new(context.flags), remote, state)
}

/// A job's derived spans, as the exporter takes them.
pub fn job_spans(job: &SeenTrainJob, origin: &Origin, spans: Vec<Span>) -> Vec<SpanData> {
    let Some(parent) = origin.parent() else { return Vec::new() };
    let common = span::common_attributes(job, origin);
    let convert = |span: Span| {
        let mut data = span_data(span, parent, &origin.tracestate);
        data.attributes.extend(common.iter().cloned());
        data.parent_span_is_remote = !origin.root && data.parent_span_id == parent.span_id;
        if let Some(caller) = origin
            .link
            .as_ref()
            .filter(|_| data.name == names::SUBMIT)
            .and_then(|link| TraceContext::from_traceparent(link).ok())
        {
            data.links.links.push(Link::with_context(span_context(caller, "", true)));
        }
        data
    };
    spans.into_iter().map(convert).collect()
}

pub fn span_data(span: Span, trace: TraceContext, tracestate: &str) -> SpanData {
    let mut data = SpanData {
        span_context: span_context(trace.with_span(span.id), tracestate, false),
        parent_span_id: span.parent,
        parent_span_is_remote: false,
        span_kind: SpanKind::Internal,
        name: span.name,
        start_time: span.start.into(),
        end_time: span.end.into(),
        attributes: span.attributes,
        dropped_attributes_count: 0,
        events: SpanEvents::default(),
        links: SpanLinks::default(),
        status: Status::Unset,
        instrumentation_scope: scope(),
    };
    if let Some(fault) = span.error {
        mark_failed(&mut data, fault.kind, fault.message);
    }
    data
}

pub fn mark_failed(span: &mut SpanData, kind: String, message: String) {
    span.attributes.push(KeyValue::new(attributes::ERROR_TYPE, kind));
    span.status = Status::error(message);
}
