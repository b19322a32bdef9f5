//! Everything about one TrainJob's tracing that is fixed at first sight.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::{api::core::v1::PodSpec, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde::{Deserialize, Serialize};

use super::{
    attributes,
    inherited::Inherited,
    injector,
    settings::{Defaults, Policies, Settings},
    subject::{self, Subject},
    watch::{HeartbeatEndpoint, Watch, Watcher},
};
use crate::{
    api::{
        record::{Origin, Warning},
        redact,
        seen_train_job::SeenTrainJob,
        trainjob::TrainJobSpec,
        watching::Watching,
    },
    trace::{
        origin::{self, Carrier, Wishes},
        sampler::Sampler,
        span::attributes::RUNTIME,
    },
};

#[doc(hidden)]
pub use crate::released::job::*;

pub const INVALID_SETTINGS: &str = "InvalidTracingSettings";

/// The settings in force around a job.
#[derive(Default)]
pub struct Surroundings {
    pub defaults: Arc<Defaults>,
    pub policies: Policies,
    pub instrumented_namespace: bool,
    /// 0 if the operator does not export.
    pub span_budget: u32,
    /// Absent if the operator takes no heartbeats.
    pub heartbeats: Option<HeartbeatEndpoint>,
    /// Another controller launches the job, so we cannot launch it again.
    pub observing: bool,
    /// Absent where a job is only rendered.
    pub now: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobTracing {
    /// Absent if tracing is disabled.
    pub origin: Option<Origin>,
    pub baggage: String,
    pub settings: Settings,
    pub inherited: Inherited,
    pub instrumented_namespace: bool,
    pub warnings: Vec<Warning>,
    /// Absent if 0.1.0 saw the job first. Its pods then stay as they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watch: Option<Watch>,
}

/// Which of a job's pods is being traced.
pub struct Place<'a> {
    pub replicated_job: &'a str,
    pub attempt: u32,
    pub job_name: Option<&'a str>,
    /// The runtime's restart strategy is InPlaceRestart.
    pub in_place: bool,
}

impl JobTracing {
    pub fn decide(job: &SeenTrainJob, spec: Option<&TrainJobSpec>, around: &Surroundings) -> Self {
        let resolved = around.defaults.resolve_with(&around.policies, &job.annotations);
        let watch =
            Watch { asked: resolved.python(), observing: around.observing, heartbeats: around.heartbeats.clone() };
        let mut tracing = Self {
            watch: Some(watch),
            settings: resolved.settings,
            instrumented_namespace: around.instrumented_namespace,
            ..Self::default()
        };
        tracing.warn(INVALID_SETTINGS, &resolved.faults);
        let settings = &tracing.settings;
        if !settings.enabled {
            return tracing;
        }
        let variables = spec.and_then(|spec| spec.trainer.as_ref()).into_iter().flat_map(|trainer| &trainer.env);
        let variables = variables.filter(|variable| variable.name.starts_with("TRACE"));
        let env = variables.filter_map(|variable| Some((variable.name.clone(), variable.value.clone()?))).collect();
        let labelled =
            attributes::from_labels(&settings.label_keys, &job.labels).map(|(key, value)| (key, value.clone()));
        let wishes = Wishes {
            sampler: settings.sampler.unwrap_or(Sampler::TRAINING),
            always: settings.always,
            budget: around.span_budget,
            attributes: labelled.chain([(RUNTIME.into(), job.runtime.name.clone())]).collect(),
        };
        let decision = origin::decide(&job.uid, &Carrier { annotations: &job.annotations, env: &env }, wishes);
        tracing.warn("InvalidTraceContext", &decision.faults);
        tracing.baggage = decision.baggage;
        let origin = decision.origin.first_seen(job.created, around.now);
        // A job that was blocked has had its place on record since then.
        tracing.origin = job.status.record.as_ref().and_then(|record| record.origin.clone()).or(Some(origin));
        tracing
    }

    /// Faults of one reason make one warning, and so one Event.
    pub fn warn(&mut self, reason: &str, faults: &[String]) {
        for fault in faults {
            match self.warnings.iter_mut().find(|warning| warning.reason == reason) {
                Some(warning) if warning.message.contains(fault) => {}
                Some(warning) => warning.message = redact::message(&format!("{} {fault}", warning.message)),
                None => self.warnings.push(Warning { reason: reason.into(), message: redact::message(fault) }),
            }
        }
    }

    pub fn inject(&self, job: &SeenTrainJob, place: &Place, meta: &mut ObjectMeta, spec: &mut PodSpec) -> Vec<String> {
        let Some(origin) = &self.origin else { return Vec::new() };
        let training = subject::Training {
            name: &job.key.name,
            uid: &job.uid,
            replicated_job: place.replicated_job,
            job_name: place.job_name,
            context: origin.for_pods(&job.uid, place.replicated_job, place.attempt),
            tracestate: &origin.tracestate,
            baggage: &self.baggage,
            attributes: &origin.attributes,
        };
        let subject = Subject {
            namespace: Some(&job.key.namespace),
            training: Some(training),
            trained_by: None,
            inherited: Some(&self.inherited),
            instrumented_namespace: self.instrumented_namespace,
        };
        let stub_failed = job.status.record.as_ref().and_then(|record| record.watching()) == Some(Watching::StubFailed);
        let watcher = self.watch.as_ref().map(|watch| Watcher {
            watch,
            inherited: &self.inherited,
            stub_failed,
            in_place: place.in_place,
        });
        injector::watched_pod(meta, spec, &self.settings, &subject, watcher)
    }

    /// Gives stored decisions the endpoint that takes heartbeats now.
    pub(crate) fn report_to(&mut self, heartbeats: Option<HeartbeatEndpoint>) {
        if let Some(watch) = &mut self.watch {
            watch.heartbeats = heartbeats;
        }
    }

    /// Whether its pods get the namespace's mounted code, if their commands let us in.
    pub(crate) fn may_be_watched(&self) -> bool {
        self.is_on() && self.watch.as_ref().is_some_and(|watch| watch.asked != Some(false))
    }

    pub fn is_on(&self) -> bool {
        self.origin.is_some() && self.settings.enabled
    }

    /// Whether it has a ConfigMap of mounted code to itself, as the jobs of 0.1.0 do.
    pub fn needs_python_bootstrap(&self) -> bool {
        self.is_on() && self.settings.python && self.watch.is_none()
    }
}
