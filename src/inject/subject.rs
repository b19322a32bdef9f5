//! What is known about a pod beyond its own manifest.

use super::inherited::Inherited;
use crate::{api::record::Attributes, trace::context::TraceContext};

/// What is known about a pod beyond its own manifest.
#[derive(Default)]
pub struct Subject<'a> {
    pub namespace: Option<&'a str>,
    /// The TrainJob that it belongs to.
    pub training: Option<Training<'a>>,
    /// The trace of the job that trained the model that it serves.
    pub trained_by: Option<TraceContext>,
    pub inherited: Option<&'a Inherited>,
    /// Its namespace asks for the OpenTelemetry Operator's instrumentation.
    pub instrumented_namespace: bool,
}

/// A pod's part in a TrainJob.
pub struct Training<'a> {
    pub name: &'a str,
    pub uid: &'a str,
    pub replicated_job: &'a str,
    pub job_name: Option<&'a str>,
    pub context: Option<TraceContext>,
    pub tracestate: &'a str,
    pub baggage: &'a str,
    pub attributes: &'a Attributes,
}
