//! Decides, once, where a job hangs in a trace and whether it is sampled.

use jiff::{SignedDuration, Timestamp};

use super::{
    budget,
    context::{self, TraceContext},
    ids,
    sampler::Sampler,
    span::names,
};
use crate::api::{Labels, keys, record::Origin};

const MAX_ATTRIBUTES: usize = 64;
const MAX_ATTRIBUTE_BYTES: usize = 512;

/// What a job brings with it.
pub struct Carrier<'a> {
    pub annotations: &'a Labels,
    /// The literal variables of `spec.trainer.env`.
    pub env: &'a Labels,
}

/// What the settings ask for.
pub struct Wishes {
    pub sampler: Sampler,
    /// Trace the job even if its caller, or the sampler, would not.
    pub always: bool,
    /// 0 if the operator does not export.
    pub budget: u32,
    pub attributes: Labels,
}

#[derive(Debug, Default)]
pub struct Decision {
    pub origin: Origin,
    pub baggage: String,
    pub faults: Vec<String>,
}

impl Decision {
    fn read<T>(&mut self, from: &Labels, key: &str, parse: impl Fn(&str) -> Result<T, context::Error>) -> Option<T> {
        parse(from.get(key)?).map_err(|why| self.faults.push(format!("Ignored {key}: {why}."))).ok()
    }
}

pub fn decide(job_uid: &str, carrier: &Carrier, wishes: Wishes) -> Decision {
    let mut decision = Decision::default();
    let sources =
        [(carrier.annotations, keys::TRACEPARENT, keys::TRACESTATE), (carrier.env, "TRACEPARENT", "TRACESTATE")];
    let caller = sources.into_iter().find_map(|(from, parent, state)| {
        let parent = decision.read(from, parent, TraceContext::from_traceparent)?;
        Some((parent, decision.read(from, state, context::clean_tracestate).unwrap_or_default()))
    });
    if caller.is_none() && !decision.faults.is_empty() {
        decision.faults.push("The job runs in a new trace.".into());
    }
    decision.baggage = decision.read(carrier.annotations, keys::BAGGAGE, context::clean_baggage).unwrap_or_default();

    let origin = &mut decision.origin;
    let parent = match caller {
        Some((parent, tracestate)) if parent.is_sampled() || !wishes.always => {
            origin.tracestate = tracestate;
            parent
        }
        unsampled => {
            origin.root = true;
            origin.link = unsampled.map(|(caller, _)| caller.to_string());
            let trace_id = ids::trace_id(job_uid);
            let sampled = wishes.always || wishes.sampler.samples(trace_id);
            TraceContext::new(trace_id, ids::span_id(job_uid, names::SUBMIT, ""), sampled)
        }
    };
    origin.traceparent = parent.to_string();
    origin.budget = if parent.is_sampled() { wishes.budget } else { 0 };
    origin.attributes = wishes.attributes.into();
    decision
}

impl Origin {
    pub fn parent(&self) -> Option<TraceContext> {
        TraceContext::from_traceparent(&self.traceparent).ok()
    }

    pub fn trace_id(&self) -> Option<String> {
        self.parent().map(|parent| parent.trace_id.to_string())
    }

    /// A creation time has whole seconds, so it can lie before the call that made the job. First sight cannot, and nor can
    /// the end of that second. A root of our own has no caller, and must be the same span whichever replica sees it first.
    pub(crate) fn first_seen(self, created: Timestamp, now: Option<Timestamp>) -> Self {
        let latest = created.checked_add(SignedDuration::from_secs(1)).unwrap_or(created);
        Self { began: now.filter(|_| !self.root && self.is_exported()).map(|now| now.clamp(created, latest)), ..self }
    }

    pub(crate) fn not_before_caller(&self, time: Timestamp) -> Timestamp {
        self.began.map_or(time, |began| began.max(time))
    }

    /// Holds a stored origin to what we would have decided, since tenants can edit the ConfigMaps that store it.
    pub fn bounded(mut self, span_budget: u32) -> Self {
        // Below the default, a smaller budget would also change which launch span the pods hang from.
        self.budget = self.budget.min(span_budget.max(budget::DEFAULT));
        self.tracestate = context::clean_tracestate(&self.tracestate).unwrap_or_default();
        let fits = |(key, value): &&(String, String)| key.len() + value.len() <= MAX_ATTRIBUTE_BYTES;
        let plausible = || self.attributes.iter().filter(fits).take(MAX_ATTRIBUTES);
        if plausible().count() < self.attributes.iter().count() {
            self.attributes = plausible().cloned().collect::<Labels>().into();
        }
        self
    }

    pub fn is_exported(&self) -> bool {
        self.budget > 0
    }

    /// The pods' `TRACEPARENT`: the launch span, or the parent itself when we send no spans.
    pub fn for_pods(&self, job_uid: &str, replicated_job: &str, attempt: u32) -> Option<TraceContext> {
        let parent = self.parent()?;
        Some(if self.is_exported() {
            parent.with_span(self.launch_id(job_uid, replicated_job, attempt))
        } else {
            parent
        })
    }

    pub fn launch_id(&self, job_uid: &str, replicated_job: &str, attempt: u32) -> opentelemetry::SpanId {
        ids::span_id(job_uid, names::LAUNCH, format_args!("{replicated_job}/{}", self.launch_attempt(attempt)))
    }

    /// Late attempts share one launch span, so that endless restarts stay within the budget.
    pub fn launch_attempt(&self, attempt: u32) -> u32 {
        attempt.min(budget::last_launch(self.budget))
    }
}
