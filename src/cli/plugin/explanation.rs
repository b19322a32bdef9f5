//! What `explain` says about a job, worked out with the operator's own timeline.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    advice, excerpt,
    text::duration,
    told::{self, ToldFinding, ToldProgress, ToldRecovery},
    verdict::Verdict,
};
use crate::{
    api::{
        finding::{Class, Finding, Kind},
        record::{Failure, Origin, Record, RunPeriod, Stall, State, Totals, Wait, Warning},
        seen_train_job::SeenTrainJob,
        setup::Setup,
        status::Status,
        training::{Checkpoint, Progress, Split},
    },
    health::stalls,
    lifecycle::observe,
    observed::family::Family,
    trace::{
        budget::{self, Quota},
        context::TraceContext,
        ids,
        pod_spans::PodSpans,
        span::{Span, attributes},
        timeline,
    },
};

/// How many of the culprit's lines are shown.
pub(super) const LOG_LINES: usize = 12;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Explanation {
    pub name: String,
    pub namespace: String,
    pub state: State,
    pub since: Option<Timestamp>,
    pub verdict: String,
    /// The lines under the verdict: what followed from it.
    pub sequel: Vec<String>,
    pub reason: Option<String>,
    pub attempt: u32,
    /// Why Kueue holds it.
    pub queue: Option<Wait>,
    pub trace_id: Option<String>,
    pub sampled: bool,
    pub link: Option<String>,
    /// It was read from a trace, and the job may be gone.
    pub from_trace: bool,
    pub setup: Option<Setup>,
    pub first_failure: Option<Failure>,
    /// The likeliest root cause first.
    pub findings: Vec<ToldFinding>,
    pub recoveries: Vec<ToldRecovery>,
    pub progress: Option<ToldProgress>,
    /// Step time and loss over the whole job.
    pub series: Vec<Progress>,
    pub checkpoints: Vec<Checkpoint>,
    /// A character for each rank, as in the record's `training.ranks`.
    pub ranks: String,
    pub world_size: Option<u32>,
    /// Each lasts until a suspension, a restart or the end.
    pub periods: Vec<RunPeriod>,
    pub stuck: Vec<Stall>,
    /// What cannot be told, because the trace that this was read from does not have it.
    pub lacks: Vec<String>,
    /// What could be set, to see more or to lose less.
    pub advice: Vec<String>,
    pub warnings: Vec<Warning>,
    /// Seconds in each phase.
    pub time: Map<String, Value>,
    /// What the running time went into.
    pub training: Option<Split>,
    /// How many steps that time covers.
    pub steps: Option<u64>,
    pub goodput: Option<f64>,
    pub last_pod: Option<String>,
    pub idle_gpu_seconds: f64,
    pub pods_summarised: u32,
    #[serde(serialize_with = "serialize_spans")]
    pub spans: Vec<Span>,
    /// The culprit's traceback, or its last lines.
    pub logs: Vec<String>,
    /// The phases of every pod that is known, also of those that the span budget leaves out of `spans`.
    #[serde(skip)]
    pub pod_spans: Vec<Span>,
    /// The time that all of this is true of.
    pub as_of: Timestamp,
    #[serde(skip)]
    pub culprit: Option<Finding>,
    /// A hang has outlasted traintrace.dev/stuck-after.
    #[serde(skip)]
    pub is_hung_for_long: bool,
    #[serde(skip)]
    pub created: Timestamp,
    #[serde(skip)]
    pub totals: Totals,
}

impl Explanation {
    pub fn new(family: &Family, stored: Option<Record>, now: Timestamp) -> Self {
        let job = &family.train_job;
        let is_unseen = stored.is_none() && job.status == Status::default() && family.jobs.is_empty();
        let record = up_to_date(family, stored, now);
        let totals = record.totals_until(family, now);
        let stuck = stalls::current(&record, family, now);
        let queue = record.current_wait(family);
        let verdict = Verdict { record: &record, stuck: &stuck, totals: &totals, created: job.created, now };
        let (headline, sequel) = (verdict.headline(), verdict.sequel());
        let is_announced_hang = |finding: &Finding| finding.class() == Class::Hang && finding.announced.is_some();
        let line = match &queue {
            _ if is_unseen => unseen(job, now),
            Some(wait) if record.state == State::Suspended => {
                let waited = now.duration_since(record.since.unwrap_or(job.created));
                format!("Suspended for {}: {wait}.", duration(waited.as_secs_f64()))
            }
            _ => verdict.line(),
        };
        let training = record.training.as_deref().cloned().unwrap_or_default();
        let sizes = record.findings.iter().filter_map(|finding| finding.world_size).chain(training.world_size);
        Self {
            steps: totals.training.as_ref().and_then(|split| told::steps_in(split, &training)),
            from_trace: false,
            setup: record.setup.as_deref().cloned(),
            world_size: sizes.chain(u32::try_from(training.ranks.len())).max().filter(|size| *size > 0),
            series: training.series,
            checkpoints: training.checkpoints,
            ranks: training.ranks,
            periods: record.stints.clone(),
            lacks: Vec::new(),
            pod_spans: pod_spans(family, &record, now),
            as_of: now,
            name: job.key.name.to_string(),
            namespace: job.key.namespace.to_string(),
            state: record.state,
            since: record.since,
            verdict: line,
            sequel,
            findings: ToldFinding::all(&record, headline, now),
            recoveries: record.recoveries.iter().map(Into::into).collect(),
            progress: ToldProgress::of(&record),
            advice: advice(job, &record),
            training: totals.training.as_ref().map(|split| split.rounded()),
            goodput: totals.goodput(),
            culprit: culprit(&record, headline),
            is_hung_for_long: !record.state.is_final() && headline.is_some_and(is_announced_hang),
            created: job.created,
            reason: record.cause().map(Into::into),
            attempt: record.attempt,
            queue,
            trace_id: None,
            sampled: false,
            link: None,
            first_failure: record.failures.last().cloned(),
            stuck,
            warnings: record.warnings.clone(),
            time: totals.all_phases().map(|(phase, seconds)| (phase.into(), seconds.into())).collect(),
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
    if !record.state.is_final() || record.setup.is_none() {
        record.note_setup(family);
    }
    if !is_stored {
        return observe::follow(&record, family, false, now);
    }
    if !record.state.is_final() && record.state != State::Blocked {
        // The rest of the diagnosis depends on heartbeats, which only the operator hears.
        record.note_launches(family);
        record.note_stalls(family, now);
        record.assess(family, now);
    }
    record
}

fn pod_spans(family: &Family, record: &Record, now: Timestamp) -> Vec<Span> {
    let of_pod = |pod| {
        let (job_uid, origin, period) = (&family.train_job.uid, record.origin.as_ref()?, record.period_of(pod)?);
        Some(PodSpans { job_uid, origin, record, period, pod, now: Some(now) }.build(Quota::Final))
    };
    family.pods.iter().map(AsRef::as_ref).filter_map(of_pod).flatten().collect()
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

/// The failure whose last lines are evidence for the verdict. A node that is lost has no log to give.
fn culprit(record: &Record, headline: Option<&Finding>) -> Option<Finding> {
    let culprit = match headline {
        Some(finding) => Some(finding.clone()).filter(Finding::is_failure),
        None if record.findings.is_empty() || record.state == State::Failed => excerpt::culprit(record, None),
        None => None,
    };
    culprit.filter(|finding| finding.kind() != Kind::NodeLost && !finding.survived)
}

fn advice(job: &SeenTrainJob, record: &Record) -> Vec<String> {
    let unwatched = advice::why_unwatched(record)
        .map(|why| format!("Not watched, so no rank, error line, hang or progress is seen: {why}."));
    // Only a job that we run has its record in its status. We never act on another.
    let settings = job.status.record.as_ref().map(|_| advice::settings(record)).unwrap_or_default();
    unwatched.into_iter().chain(settings).collect()
}

fn serialize_spans<S: serde::Serializer>(spans: &[Span], serializer: S) -> Result<S::Ok, S::Error> {
    let plain = |value: &opentelemetry::Value| match value {
        opentelemetry::Value::Bool(flag) => Value::from(*flag),
        opentelemetry::Value::I64(number) => Value::from(*number),
        opentelemetry::Value::F64(number) => Value::from(*number),
        text => text.to_string().into(),
    };
    serializer.collect_seq(spans.iter().map(|span| {
        let own = span.attributes.iter().filter(|attribute| attribute.key.as_str() != attributes::RECORD);
        let attributes: Map<_, _> = own.map(|attribute| (attribute.key.to_string(), plain(&attribute.value))).collect();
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
