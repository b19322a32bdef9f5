//! What `explain` says about a job, worked out with the operator's own timeline.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use super::text::duration;
use crate::{
    api::{
        record::{Failure, Origin, Record, Stall, State, Totals, Wait, Warning},
        seen_train_job::SeenTrainJob,
        status::Status,
    },
    health::stalls,
    lifecycle::observe,
    observed::family::Family,
    trace::{budget, context::TraceContext, ids, span::Span, timeline},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub name: String,
    pub namespace: String,
    pub state: State,
    pub since: Option<Timestamp>,
    pub verdict: String,
    pub reason: Option<String>,
    pub attempt: u32,
    /// Why Kueue holds it.
    pub queue: Option<Wait>,
    pub trace_id: Option<String>,
    pub sampled: bool,
    pub link: Option<String>,
    pub first_failure: Option<Failure>,
    pub stuck: Vec<Stall>,
    pub warnings: Vec<Warning>,
    /// Seconds in each phase.
    pub time: Map<String, Value>,
    pub last_pod: Option<String>,
    pub idle_gpu_seconds: f64,
    pub pods_summarised: u32,
    #[serde(serialize_with = "serialize_spans")]
    pub spans: Vec<Span>,
    /// The first failure's last lines.
    pub logs: Vec<String>,
    #[serde(skip)]
    pub totals: Totals,
}

impl Explanation {
    pub fn new(family: &Family, stored: Option<Record>, now: Timestamp) -> Self {
        let job = &family.train_job;
        let is_unseen = stored.is_none() && job.status == Status::default() && family.jobs.is_empty();
        let record = up_to_date(family, stored, now);
        let totals = record.totals_until(family, now);
        let stuck: Vec<_> = stalls::current(&record, family).collect();
        let queue = record.current_wait(family);
        let verdict = match &queue {
            _ if is_unseen => unseen(job, now),
            Some(wait) if record.state == State::Suspended => {
                let waited = now.duration_since(record.since.unwrap_or(job.created));
                format!("Suspended for {}: {wait}.", duration(waited.as_secs_f64()))
            }
            _ => verdict(&record, &stuck, &totals, job.created, now),
        };
        Self {
            name: job.key.name.to_string(),
            namespace: job.key.namespace.to_string(),
            state: record.state,
            since: record.since,
            verdict,
            reason: record.cause().map(Into::into),
            attempt: record.attempt,
            queue,
            trace_id: None,
            sampled: false,
            link: None,
            first_failure: record.failures.last().cloned(),
            stuck,
            warnings: record.warnings.clone(),
            time: totals.phases().into_iter().map(|(phase, seconds)| (phase.into(), seconds.into())).collect(),
            last_pod: totals.last_pod.clone(),
            idle_gpu_seconds: totals.idle_gpu_seconds(),
            pods_summarised: totals.pods_summarised,
            spans: timeline::spans(family, &record, Some(now)),
            logs: Vec::new(),
            totals,
        }
    }
}

/// The stored record lags a little, and a job that is not traced, or not ours, has a timeline all the same.
fn up_to_date(family: &Family, stored: Option<Record>, now: Timestamp) -> Record {
    let (uid, is_stored) = (&family.train_job.uid, stored.is_some());
    let mut record = stored.unwrap_or_else(|| Record::open(family, None));
    let stand_in = TraceContext::new(ids::trace_id(uid), ids::span_id(uid, "explain", ""), false);
    let origin = record.origin.get_or_insert_with(|| Origin { traceparent: stand_in.to_string(), ..Origin::default() });
    if !origin.is_exported() {
        origin.budget = budget::DEFAULT;
        record.note_launches(family);
    }
    if !is_stored {
        return observe::follow(&record, family, false, now);
    }
    if !record.state.is_final() && record.state != State::Blocked {
        record.note(family);
        record.assess(family, now);
    }
    record
}

fn unseen(job: &SeenTrainJob, now: Timestamp) -> String {
    let advice = if job.managed_elsewhere {
        "spec.managedBy gives it to another controller"
    } else {
        "run kubectl traintrace doctor"
    };
    format!(
        "No operator has picked this job up in {}: {advice}.",
        duration(now.duration_since(job.created).as_secs_f64())
    )
}

fn verdict(record: &Record, stuck: &[Stall], totals: &Totals, created: Timestamp, now: Timestamp) -> String {
    let since = record.since.unwrap_or(created);
    let (so_far, in_all) =
        (duration(now.duration_since(since).as_secs_f64()), duration(since.duration_since(created).as_secs_f64()));
    let message = record.message.as_deref().unwrap_or_default().trim_end_matches('.');
    let restarts = match (record.attempt, record.failures.last()) {
        (0, _) => String::new(),
        (count, failure) => {
            let cause = failure.map(|failure| format!("; the last was caused by {failure}")).unwrap_or_default();
            format!(", after {count} restart{}{cause}", if count == 1 { "" } else { "s" })
        }
    };
    match (record.state, stuck.first(), record.first_failure()) {
        (State::Complete, ..) => format!(
            "Complete in {in_all}, of which {} running{restarts}.",
            duration(totals.running_millis as f64 / 1e3)
        ),
        (State::Failed, _, Some(failure)) if record.cause() == Some(&failure.reason) => {
            format!("Failed after {in_all}. First failure: {failure}.")
        }
        (State::Failed, ..) => {
            format!("Failed after {in_all} ({}): {message}.", record.reason.as_deref().unwrap_or_default())
        }
        (State::Blocked, ..) => {
            format!("Blocked for {so_far} ({}): {message}.", record.reason.as_deref().unwrap_or_default())
        }
        (State::Suspended, ..) => {
            format!("Suspended for {so_far}: it waits for its queue to admit it, or for spec.suspend to be cleared.")
        }
        (_, Some(stall), _) => {
            let who = match (&stall.pod, stuck.len()) {
                (Some(pod), 1) => format!("pod {pod}"),
                (Some(pod), count) => format!("pod {pod} and {} more", count - 1),
                (None, _) => format!("replicated job {}", stall.replicated_job),
            };
            format!("Stuck for {so_far} on {} ({who}): {}.", stall.reason, stall.message.trim_end_matches('.'))
        }
        (state, None, Some(failure)) => format!("{state} for {so_far}, but this attempt has had a failure: {failure}."),
        (State::Running, ..) => format!("Running for {so_far}{restarts}."),
        (State::Pending, ..) => format!("Starting for {so_far}: not every pod is ready yet{restarts}."),
    }
}

fn serialize_spans<S: serde::Serializer>(spans: &[Span], serializer: S) -> Result<S::Ok, S::Error> {
    let plain = |value: &opentelemetry::Value| match value {
        opentelemetry::Value::Bool(flag) => Value::from(*flag),
        opentelemetry::Value::I64(number) => Value::from(*number),
        opentelemetry::Value::F64(number) => Value::from(*number),
        text => text.to_string().into(),
    };
    serializer.collect_seq(spans.iter().map(|span| {
        let attributes: Map<_, _> =
            span.attributes.iter().map(|attribute| (attribute.key.to_string(), plain(&attribute.value))).collect();
        serde_json::json!({
            "name": span.name,
            "spanId": span.id.to_string(),
            "parentSpanId": (span.parent != opentelemetry::SpanId::INVALID).then(|| span.parent.to_string()),
            "start": span.start,
            "end": span.end,
            "open": span.open,
            "error": span.error.as_ref().map(|fault| serde_json::json!({"type": fault.kind, "message": fault.message})),
            "attributes": attributes,
        })
    }))
}
