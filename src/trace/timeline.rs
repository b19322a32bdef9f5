//! The timeline: a pure function from a job's record, Jobs and pods to its spans.

use std::cmp::Reverse;

use jiff::Timestamp;
use opentelemetry::{KeyValue, SpanId};

use super::{
    budget::{self, Quota},
    finding_spans::FindingSpans,
    ids,
    pod_spans::PodSpans,
    span::{Span, attributes, names},
    summary::Summary,
};
use crate::{
    api::{
        reason::{Cause, Ending},
        record::{Origin, Record, RunPeriod, State, Wait},
    },
    observed::{cause, family::Family, pod::SeenPod},
};

/// Every span that has ended, ancestors first. With `now`, those in progress are included too.
pub fn spans(family: &Family, record: &Record, now: Option<Timestamp>) -> Vec<Span> {
    let Some((origin, parent)) = record.origin.as_ref().and_then(|origin| Some((origin, origin.parent()?.span_id)))
    else {
        return Vec::new();
    };
    let job = &family.train_job;
    let mut spans = Vec::new();
    if origin.root {
        spans.push(Span {
            quota: Quota::Essential,
            ..Span::instant(names::SUBMIT, parent, SpanId::INVALID, job.created)
        });
    }
    for suspension in record.spells.iter().filter(|suspension| suspension.index < budget::EARLY) {
        if let Some(end) = suspension.until.or(now) {
            let span = Span::instant(
                names::QUEUED,
                ids::span_id(&job.uid, names::QUEUED, suspension.index),
                parent,
                origin.not_before_caller(suspension.from),
            );
            let span = Span { open: suspension.until.is_none(), ..span.until(end) };
            let wait = match suspension.until {
                Some(_) => record.waits.iter().find(|wait| wait.spell == suspension.index).cloned(),
                None => record.current_wait(family),
            };
            spans.push(wait.into_iter().fold(span.with("traintrace.spell", i64::from(suspension.index)), with_wait));
        }
    }
    for launch in &record.launches {
        let id = origin.launch_id(&job.uid, &launch.replicated_job, launch.attempt);
        let span = Span::instant(names::LAUNCH, id, parent, origin.not_before_caller(launch.time));
        spans.push(
            span.with(attributes::REPLICATED_JOB, launch.replicated_job.clone())
                .with(attributes::ATTEMPT, i64::from(launch.attempt)),
        );
    }
    spans.extend(refusals(&job.uid, origin, record));
    spans.extend(FindingSpans { job_uid: &job.uid, origin, record, parent }.build(now));
    // The latest run period goes first, so that it is the early ones that give way if the budget runs out.
    for period in record.stints.iter().rev() {
        for (pod, quota) in traced_pods(record, period, &record.pods_of(period, family)) {
            spans.extend(PodSpans { job_uid: &job.uid, origin, record, period, pod, now }.build(quota));
        }
    }
    if record.state.is_final() {
        spans.push(life(family, record, origin, parent));
    }
    spans
}

fn with_wait(span: Span, wait: Wait) -> Span {
    span.with("traintrace.queue.name", wait.queue)
        .with("traintrace.queue.reason", wait.reason)
        .with("traintrace.queue.message", wait.message)
        .with_some("traintrace.queue.eviction", wait.eviction)
        .with_some("traintrace.queue.preempted_by", wait.preempted_by)
}

/// The pods of a run period that are traced in full, and the quota that pays for each.
pub fn traced_pods<'a>(record: &Record, period: &RunPeriod, pods: &[&'a SeenPod]) -> Vec<(&'a SeenPod, Quota)> {
    let budget = record.origin.as_ref().map_or(0, |origin| origin.budget);
    let live = Quota::Live(period.index);
    let goes_on = |ending| matches!(ending, Ending::Suspended | Ending::Restarted);
    let notable =
        period.ending().map(|ending| if goes_on(ending) { Quota::Notable(period.index) } else { Quota::Final });
    let is_named = |pod: &SeenPod| {
        record.failures.iter().any(|failure| failure.pod == pod.name)
            || record.stalls.iter().any(|stall| stall.pod.as_ref() == Some(&pod.name))
    };
    let (named, others): (Vec<&SeenPod>, Vec<_>) = pods.iter().partition(|pod| is_named(pod));
    let mut places = live.pods(budget);
    let (low, mut rest): (Vec<_>, Vec<_>) = others.into_iter().partition(|pod| {
        let is_low = pod.rank < live.pods(budget) && places > 0;
        places -= u32::from(is_low);
        is_low
    });

    let mut traced: Vec<_> =
        named.into_iter().map(|pod| (pod, notable.filter(|quota| *quota == Quota::Final).unwrap_or(live))).collect();
    traced.extend(low.into_iter().map(|pod| (pod, live)));
    if let Some(quota) = notable {
        let places = quota.pods(budget) as usize;
        let failed_at = |pod: &SeenPod| {
            cause::failure(pod).filter(|failure| failure.cause() != Cause::Deleted).map(|failure| failure.time)
        };
        rest.sort_by_cached_key(|pod| failed_at(pod).unwrap_or(Timestamp::MAX));
        let failed = rest.iter().take(places - places / 4).take_while(|pod| failed_at(pod).is_some()).count();
        rest[failed..].sort_by_key(|pod| Reverse(pod.started().unwrap_or(Timestamp::MAX)));
        traced.extend(rest.into_iter().take(places).map(|pod| (pod, quota)));
    }
    traced
}

/// An instant span for each replicated job whose pods the API server refused.
fn refusals<'a>(job_uid: &'a str, origin: &'a Origin, record: &'a Record) -> impl Iterator<Item = Span> {
    record.stalls.iter().filter(|stall| stall.pod.is_none()).filter_map(|stall| {
        let attempt = origin.launch_attempt(record.stints.last()?.attempt);
        let launch = record.launch(&stall.replicated_job, attempt)?;
        let id = ids::span_id(job_uid, names::STUCK, format_args!("{}/{attempt}", stall.replicated_job));
        let parent = origin.launch_id(job_uid, &stall.replicated_job, attempt);
        let start = origin.not_before_caller(launch.time);
        let span = Span::instant(format!("{} {}", names::STUCK, stall.reason), id, parent, start);
        Some(span.with(attributes::REPLICATED_JOB, stall.replicated_job.clone()).failed(&stall.reason, &stall.message))
    })
}

/// The closing span. It reads only the record, which no longer changes.
fn life(family: &Family, record: &Record, origin: &Origin, parent: SpanId) -> Span {
    let (job, totals) = (&family.train_job, &record.totals);
    let outcome = record.failed_with().filter(|ending| *ending == Ending::Deleted);
    let outcome = outcome.map_or(record.state.to_string(), |deleted| deleted.to_string());
    let start = origin.not_before_caller(job.created);
    let mut span = Span::instant(names::LIFE, ids::span_id(&job.uid, names::LIFE, ""), parent, start)
        .until(record.since.unwrap_or(job.created))
        .with("kubeflow.trainjob.outcome", outcome)
        .with_some("kubeflow.trainjob.reason", record.reason.clone())
        .with(attributes::ATTEMPT, i64::from(record.attempt))
        .with_some("traintrace.last_pod", totals.last_pod.clone())
        .with_some("traintrace.goodput", totals.goodput())
        .with("traintrace.idle_gpu_seconds", totals.idle_gpu_seconds())
        .with("traintrace.pods.total", i64::from(totals.pods))
        .with("traintrace.pods.summarised", i64::from(totals.pods_summarised))
        .with("traintrace.reconcile.errors", i64::from(record.errors));
    span.quota = Quota::Essential;
    span.attributes.extend(
        totals.all_phases().map(|(phase, seconds)| KeyValue::new(format!("traintrace.time.{phase}_seconds"), seconds)),
    );
    let parts = totals.training.iter().flat_map(|split| split.parts());
    span.attributes
        .extend(parts.map(|(part, seconds)| KeyValue::new(format!("traintrace.training.{part}_seconds"), seconds)));
    if let Some(failure) = record.failures.last() {
        span = span
            .with("traintrace.first_failure.pod", failure.pod.clone())
            .with_some("traintrace.first_failure.node", failure.node.clone())
            .with("traintrace.first_failure.rank", i64::from(failure.rank))
            .with("traintrace.first_failure.reason", failure.reason.clone())
            .with_some("traintrace.first_failure.exit_code", failure.exit_code.map(i64::from))
            .with("traintrace.first_failure.attempt", i64::from(failure.attempt))
            .with("traintrace.first_failure.ambiguous", !failure.tied_with.is_empty());
    }
    if record.state == State::Failed {
        span = span.failed(record.cause().unwrap_or("Failed"), record.message.clone().unwrap_or_default());
    }
    span.with_some(attributes::RECORD, Summary::of(job, record).into_json())
}
