//! `trainjob.reconcile` spans. They are made with `tracing`, then held back so that each leaves with its children.

use std::{collections::HashMap, sync::Arc, time::Duration};

use opentelemetry::{
    Context, SpanId,
    trace::{TraceContextExt, TracerProvider},
};
use opentelemetry_sdk::{
    error::OTelSdkResult,
    trace::{Sampler, SdkTracer, SdkTracerProvider, SpanData, SpanProcessor},
};
use parking_lot::Mutex;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::span_data;
use crate::{
    api::{record::Origin, seen_train_job::SeenTrainJob},
    cluster::client,
    trace::span::{Fault, common_attributes},
};

/// The only `tracing` target that becomes OpenTelemetry spans.
pub const TARGET: &str = client::SPAN_TARGET;
const NAME: &str = "trainjob.reconcile";

/// Ended spans, by the ID of their pass.
#[derive(Clone, Debug, Default)]
pub struct Passes(Arc<Mutex<HashMap<SpanId, Vec<SpanData>>>>);

impl Passes {
    pub fn tracer(&self) -> SdkTracer {
        // Sampling was decided for the whole job.
        let provider =
            SdkTracerProvider::builder().with_sampler(Sampler::AlwaysOn).with_span_processor(self.clone()).build();
        provider.tracer_with_scope(span_data::scope())
    }

    pub fn begin(origin: &Origin) -> Option<Span> {
        let parent = span_data::span_context(origin.parent()?, &origin.tracestate, !origin.root);
        let span = tracing::info_span!(target: TARGET, parent: None, NAME);
        span.set_parent(Context::new().with_remote_span_context(parent)).ok()?;
        // Starts it, and so fixes its ID.
        span.context();
        Some(span)
    }

    /// Returns the pass's span, then its children.
    pub fn end(&self, span: Span, job: &SeenTrainJob, origin: &Origin, fault: Option<Fault>) -> Vec<SpanData> {
        let id = span.context().span().span_context().span_id();
        drop(span);
        let mut spans = self.0.lock().remove(&id).unwrap_or_default();
        spans.sort_by_key(|span| span.name != NAME);
        if let (Some(pass), Some(fault)) = (spans.first_mut(), fault) {
            span_data::mark_failed(pass, fault.kind, fault.message);
        }
        let common = common_attributes(job, origin);
        spans.iter_mut().for_each(|span| span.attributes.extend(common.iter().cloned()));
        spans
    }
}

impl SpanProcessor for Passes {
    fn on_start(&self, _: &mut opentelemetry_sdk::trace::Span, _: &Context) {}

    fn on_end(&self, span: SpanData) {
        let pass = if span.name == NAME { span.span_context.span_id() } else { span.parent_span_id };
        self.0.lock().entry(pass).or_default().push(span);
    }

    fn force_flush(&self) -> OTelSdkResult {
        Ok(())
    }

    fn shutdown_with_timeout(&self, _: Duration) -> OTelSdkResult {
        Ok(())
    }
}
