//! A job's record, from its spans.
//!
//! The closing span carries the record. Where it does not, or is not there, the record is pieced together from what the
//! other spans and attributes say.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::choice::JobTrace;
use crate::{
    api::{
        finding::{Class, Finding, Kind},
        reason::Ending,
        record::{Failure, Record, RunPeriod, State, Totals},
        recovery::{Decision, Recovery},
        training::Split,
        wording::capitalised,
    },
    trace::{
        span::{Span, attributes, names},
        summary::{self, Summary},
    },
};

/// No true figure of a record is larger, and sums of these do not overflow.
const LARGEST: f64 = 1e15;
/// 2100, in seconds.
const LATEST: i64 = 4_102_444_800;

/// What the record was made from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    Carried,
    /// The first release's closing span carries none.
    NotCarried,
    Damaged,
    /// There is no closing span.
    Open,
}

pub fn rebuild(trace: &JobTrace) -> (Summary, Basis) {
    let life = trace.named(names::LIFE).next();
    let basis = match life.map(|life| life.text(attributes::RECORD).map(|json| carried(&json))) {
        Some(Some(Some(summary))) => return (summary, Basis::Carried),
        Some(Some(None)) => Basis::Damaged,
        Some(None) => Basis::NotCarried,
        None => Basis::Open,
    };
    let created = life.or(trace.all().min_by_key(|span| span.start)).map(|span| span.start).unwrap_or_default();
    let mut record = life.map_or_else(|| open(trace, created), |life| closed(trace, life));
    record.recoveries = (0..).zip(trace.named(names::RECOVERY)).map(recovery).collect();
    record.findings = findings(trace, &record);
    let fatal = record.fatal_finding().map(|finding| finding.kind.clone());
    record.cause = fatal.filter(|kind| life.and_then(|life| life.error.as_ref()).is_some_and(|it| it.kind == *kind));
    // Nothing says who ran it, or with which settings, so none are advised.
    (Summary { created, observed: true, abridged: false, record }, basis)
}

fn carried(json: &str) -> Option<Summary> {
    let json = Some(json).filter(|json| json.len() <= summary::MAX_BYTES)?;
    let value = serde_json::from_str(json).ok().filter(could_be_true)?;
    serde_json::from_value::<Summary>(value).ok().filter(|summary| summary.record.state.is_final())
}

fn could_be_true(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_f64().is_some_and(|number| number.abs() <= LARGEST),
        Value::String(text) => text.parse().ok().is_none_or(|time: Timestamp| (0..LATEST).contains(&time.as_second())),
        Value::Array(items) => items.iter().all(could_be_true),
        Value::Object(fields) => fields.values().all(could_be_true),
        Value::Null | Value::Bool(_) => true,
    }
}

/// A running container has no span yet, so a job is taken to run once its ranks have started or its pods have nodes.
fn open(trace: &JobTrace, created: Timestamp) -> Record {
    let attempt = trace.timeline.iter().filter_map(attempt_of).max().unwrap_or(0);
    let current = |kind| trace.named(kind).filter(move |span| attempt_of(span) == Some(attempt));
    let launched = current(names::LAUNCH).next().map_or(created, |launch| launch.start);
    let placed = current(names::SCHEDULE).map(|span| span.end).max();
    let placed = placed.filter(|_| current(names::SCHEDULE).count() >= current(names::POD).count());
    let running = trace.ranks().map(|rank| rank.start).filter(|start| *start >= launched).min().or(placed);
    let state = if running.is_some() { State::Running } else { State::Pending };
    Record { state, since: Some(running.unwrap_or(launched)), attempt, ..Record::default() }
}

fn closed(trace: &JobTrace, life: &Span) -> Record {
    let is_complete = life.text("kubeflow.trainjob.outcome").is_some_and(|outcome| outcome == State::Complete.name());
    Record {
        state: if is_complete { State::Complete } else { State::Failed },
        since: Some(life.end),
        reason: life.text("kubeflow.trainjob.reason"),
        message: life.error.as_ref().map(|fault| fault.message.clone()),
        attempt: attempt_of(life).unwrap_or(0),
        failures: Vec::from_iter(first_failure(trace, life)),
        totals: totals(life),
        ..Record::default()
    }
}

fn totals(life: &Span) -> Totals {
    let seconds = |key: &str| life.number(key).filter(|seconds| (0.0..LARGEST / 1e3).contains(seconds));
    let millis = |key: &str| (seconds(key).unwrap_or(0.0) * 1e3).round() as i64;
    let phase = |name: &str| millis(&format!("traintrace.time.{name}_seconds"));
    let part = |(name, _)| Some((name, seconds(&format!("traintrace.training.{name}_seconds"))?));
    let parts: Option<BTreeMap<_, _>> = Split::default().parts().into_iter().map(part).collect();
    let held = phase("pulling") + phase("initializing") + phase("running") + phase("lost");
    Totals {
        queued_millis: phase("queued"),
        scheduling_millis: phase("scheduling"),
        pulling_millis: phase("pulling"),
        initializing_millis: phase("initializing"),
        running_millis: phase("running"),
        lost_millis: phase("lost"),
        blocked_millis: phase("blocked"),
        idle_gpu_millis: millis("traintrace.idle_gpu_seconds"),
        last_pod: life.text("traintrace.last_pod"),
        training: parts.and_then(|parts| serde_json::from_value(serde_json::json!(parts)).ok()),
        good_millis: (seconds("traintrace.goodput").unwrap_or(0.0).min(1.0) * held as f64).ceil() as i64,
        pods: life.count("traintrace.pods.total").unwrap_or(0),
        pods_summarised: life.count("traintrace.pods.summarised").unwrap_or(0),
    }
}

fn first_failure(trace: &JobTrace, life: &Span) -> Option<Failure> {
    let key = |field: &str| format!("traintrace.first_failure.{field}");
    let (pod, attempt) = (life.text(&key("pod"))?, life.count(&key("attempt")).unwrap_or(0));
    let runs = trace.named(names::INIT).chain(trace.named(names::RUN));
    let failed = runs.filter(|run| run.error.is_some() && attempt_of(run) == Some(attempt));
    let own = failed.clone().find(|run| run.text(attributes::POD).as_ref() == Some(&pod));
    let time = own.map_or(life.end, |run| run.end);
    let tied = failed.filter(|run| life.is(&key("ambiguous")) && run.end.as_second() == time.as_second());
    Some(Failure {
        attempt,
        time,
        rank: life.count(&key("rank")).unwrap_or(0),
        reason: life.text(&key("reason"))?,
        node: life.text(&key("node")),
        container: own.and_then(|run| run.text(attributes::CONTAINER)),
        exit_code: life.number(&key("exit_code")).map(|code| code as i32),
        tied_with: tied.filter_map(|run| run.text(attributes::POD)).filter(|other| *other != pod).take(4).collect(),
        pod,
    })
}

fn recovery((index, span): (u32, &Span)) -> Recovery {
    let text = |field: &str| span.text(&format!("traintrace.recovery.{field}")).unwrap_or_default();
    Recovery {
        index,
        attempt: attempt_of(span).unwrap_or(0),
        time: span.start,
        trigger: text("trigger"),
        cause: text("cause"),
        node: span.text(attributes::NODE),
        decision: text("decision"),
        job: text("job"),
        counted: span.is("traintrace.recovery.counted"),
        until: Some(span.end),
        steps_lost: span.count("traintrace.recovery.steps_lost").map(Into::into),
    }
}

/// The likeliest root cause first: the earliest that the job did not get past, and a failure before a symptom.
fn findings(trace: &JobTrace, record: &Record) -> Vec<Finding> {
    let restarts = record.recoveries.iter().filter(|recovery| recovery.decision().is_some_and(Decision::is_restart));
    let resumptions = trace.named(names::QUEUED).map(|span| span.start);
    let launches = trace.named(names::LAUNCH).filter(|it| attempt_of(it) > Some(0)).map(|launch| launch.start);
    let mut stops = Vec::from_iter(restarts.map(|it| it.time).chain(resumptions).chain(launches));
    stops.extend(record.since.filter(|_| record.state == State::Complete));
    stops.sort();
    let last_steps = trace.others.iter().filter(|span| span.name == "rank.steps").map(|span| span.start).max();
    let settled = |span: &Span| {
        let mut finding = finding(span);
        let stop = stops.get(stops.partition_point(|stop| *stop <= span.start)).copied();
        // A window of steps is sent by the step that ends it, so one that began after a hang shows that it is over.
        let resumed = last_steps.filter(|start| finding.class() == Class::Hang && *start > span.end);
        let is_lasting = finding.class() == Class::Symptom && finding.attempt == record.attempt;
        finding.until = stop.or(resumed).filter(|_| !is_lasting);
        finding.survived = finding.until.is_some();
        finding
    };
    let mut findings = Vec::from_iter(trace.named(names::FINDING).map(settled));
    findings.sort_by_key(|finding| (finding.survived, finding.class() == Class::Symptom));
    findings
}

fn finding(span: &Span) -> Finding {
    let key = |field: &str| format!("traintrace.finding.{field}");
    let finding = Finding {
        id: span.id.to_string(),
        kind: span.text(&key("kind")).unwrap_or_default(),
        attempt: attempt_of(span).unwrap_or(0),
        fix: span.text(&key("fix")),
        rank: span.count(&key("rank")),
        pod: span.text(attributes::POD),
        node: span.text(attributes::NODE),
        container: span.text(attributes::CONTAINER),
        sidecar: span.is(&key("sidecar")),
        location: span.text(&key("location")),
        step: span.count(&key("step")).map(Into::into),
        since: span.start,
        announced: Some(span.end),
        ..Finding::default()
    };
    Finding { detail: detail(&finding, &span.text(&key("message")).unwrap_or_default()), ..finding }
}

/// The message, less the words that the rest of the finding puts around its detail.
fn detail(finding: &Finding, message: &str) -> String {
    let frame = capitalised(&Finding { detail: "\0".into(), ..finding.clone() }.announcement());
    match frame.split_once('\0') {
        // How long it had lasted need not be the span's length, which is cut to its launch.
        _ if finding.kind() == Kind::NoProgress => message.split_once(": ").map_or(message, |(_, rest)| rest).into(),
        Some(("", _)) => message.chars().take(1).flat_map(char::to_lowercase).chain(message.chars().skip(1)).collect(),
        Some((before, after)) => {
            message.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).unwrap_or(message).into()
        }
        // A crash loop is announced without its detail.
        None => "keeps restarting".into(),
    }
}

/// One for each attempt, for a record that has none.
pub fn periods(trace: &JobTrace, record: &Record) -> Vec<RunPeriod> {
    let launches = trace.named(names::LAUNCH).rev().filter_map(|launch| Some((attempt_of(launch)?, launch.start)));
    let starts = BTreeMap::from_iter(launches);
    let restarts = starts.values().skip(1).map(|next| (Some(*next), Some(Ending::Restarted.to_string())));
    let last = (record.since.filter(|_| record.state.is_final()), record.reason.clone());
    let period = |(index, ((&attempt, &from), (until, end)))| RunPeriod { index, attempt, from, until, end };
    (0..).zip(starts.iter().zip(restarts.chain([last]))).map(period).collect()
}

pub fn attempt_of(span: &Span) -> Option<u32> {
    span.count(attributes::ATTEMPT)
}
