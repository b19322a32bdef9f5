//! Sends one request's spans and says what the collector made of them. Retrying is the caller's business.

use opentelemetry::{
    InstrumentationScope, KeyValue,
    trace::{Link, SpanContext, SpanKind, Status, TraceFlags, TraceState},
};
use opentelemetry_proto::{
    tonic::collector::trace::v1::ExportTraceServiceRequest,
    transform::{common::tonic::ResourceAttributesWithSchema, trace::tonic::group_spans_by_resource_and_scope},
};
use opentelemetry_sdk::trace::{SpanData, SpanEvents, SpanLinks};

use super::{
    answer::{Answer, Verdict},
    client::Client,
    config::ExportConfig,
    diagnosis::{Cause, ExportError},
    transport::Credentials,
};
use crate::{
    api::{record::Origin, seen::SeenTrainJob},
    trace::{
        context::TraceContext,
        span::{self, Span, attributes, names},
    },
};

pub struct Exporter {
    config: ExportConfig,
    client: Option<Client>,
}

pub(crate) struct Outcome {
    pub verdict: Verdict,
    /// What went wrong, or a warning from a collector that took every span.
    pub complaint: Option<ExportError>,
}

impl Exporter {
    pub fn new(config: ExportConfig) -> Self {
        Self { config, client: None }
    }

    pub fn config(&self) -> &ExportConfig {
        &self.config
    }

    /// Reads the credential files, and connects anew if they have changed.
    pub fn prepare(&mut self) -> Result<(), ExportError> {
        self.client = Some(self.take_client()?);
        Ok(())
    }

    /// Succeeds if the collector took every span.
    pub async fn send(&mut self, spans: Vec<SpanData>) -> Result<(), ExportError> {
        let Outcome { verdict, complaint } = self.export(spans).await;
        complaint.filter(|_| verdict != Verdict::Accepted { rejected: 0 }).map_or(Ok(()), Err)
    }

    pub(crate) async fn export(&mut self, spans: Vec<SpanData>) -> Outcome {
        let client = match self.take_client() {
            Ok(client) => client,
            Err(error) => return Outcome { verdict: Verdict::SetUp, complaint: Some(error) },
        };
        let timeout = self.config.timeout;
        let answer = tokio::time::timeout(timeout, client.export(&self.config, self.request(spans))).await;
        let answer = answer.unwrap_or_else(|_| Answer::missing(format!("timed out after {timeout:?}")));
        // After any other answer, the connection may have died silently, or lead to a broken replica.
        if matches!(answer.verdict, Verdict::Accepted { .. } | Verdict::BadData | Verdict::TooLarge) {
            self.client = Some(client);
        }
        Outcome { verdict: answer.verdict, complaint: ExportError::from_answer(&answer, &self.config) }
    }

    fn take_client(&mut self) -> Result<Client, ExportError> {
        let credentials =
            Credentials::read(&self.config).map_err(|message| ExportError { cause: Cause::Config, message })?;
        match self.client.take() {
            Some(client) if client.credentials == credentials => Ok(client),
            _ => Client::new(&self.config, credentials),
        }
    }

    fn request(&self, spans: Vec<SpanData>) -> ExportTraceServiceRequest {
        // In a fixed order, with nothing about this process: a span resent by another replica must be the same bytes.
        let attributes = self.config.resource.iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
        let resource = ResourceAttributesWithSchema { attributes: attributes.into(), schema_url: None };
        ExportTraceServiceRequest { resource_spans: group_spans_by_resource_and_scope(spans, &resource) }
    }
}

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
        if let Some(caller) =
            origin.link.as_ref().filter(|_| data.name == names::SUBMIT).and_then(|link| link.parse().ok())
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
