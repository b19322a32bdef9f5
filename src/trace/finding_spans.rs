//! The spans of a job's findings and recoveries, by which the trace alone tells what went wrong.

use jiff::Timestamp;
use opentelemetry::SpanId;

use super::{
    budget::Quota,
    ids,
    span::{Span, attributes, names},
};
use crate::api::{
    finding::{Class, Finding},
    keys,
    record::{Launch, Origin, Record},
    recovery::Recovery,
    wording::capitalised,
};

pub struct FindingSpans<'a> {
    pub job_uid: &'a str,
    pub origin: &'a Origin,
    pub record: &'a Record,
    /// The span that the job's spans hang from.
    pub parent: SpanId,
}

impl FindingSpans<'_> {
    /// With `now`, a recovery in progress is included too.
    pub fn build(&self, now: Option<Timestamp>) -> impl Iterator<Item = Span> {
        let findings = self.record.findings.iter().filter(|finding| !finding.consequence);
        let recoveries = self.record.recoveries.iter().filter_map(move |recovery| self.recovery(recovery, now));
        findings.filter_map(|finding| self.finding(finding)).chain(recoveries)
    }

    /// It ends when it is announced, so that it is sent while the job still runs.
    fn finding(&self, finding: &Finding) -> Option<Span> {
        let id = ids::span_id(self.job_uid, names::FINDING, format_args!("{}/{}", finding.id, finding.since));
        let name = format!("{} {}", names::FINDING, finding.kind);
        let launch = self.launch_of(finding);
        // A container's exit has whole seconds, and a launch has not.
        let start = self.origin.not_before_caller(launch.map_or(finding.since, |it| it.time.max(finding.since)));
        let span = Span { quota: Quota::FINDINGS, ..Span::instant(name, id, self.parent_of(finding, launch), start) }
            .until(finding.announced?)
            .with(attributes::ATTEMPT, i64::from(finding.attempt))
            .with("traintrace.finding.kind", finding.kind.clone())
            .with_some("traintrace.finding.rank", finding.rank.map(i64::from))
            .with_some("traintrace.finding.location", finding.location.clone())
            .with_some("traintrace.finding.step", finding.step.and_then(|step| i64::try_from(step).ok()))
            .with_some("traintrace.finding.fix", finding.fix.clone())
            .with_some("traintrace.finding.sidecar", finding.sidecar.then_some(true))
            .with_some(attributes::POD, finding.pod.clone())
            .with_some(attributes::CONTAINER, finding.container.clone())
            .with_some(attributes::NODE, finding.node.clone());
        let message = capitalised(&finding.announcement());
        let span = span.with("traintrace.finding.message", message.clone());
        Some(if finding.class() == Class::Symptom { span } else { span.failed(&finding.kind, message) })
    }

    fn launch_of(&self, finding: &Finding) -> Option<&Launch> {
        let replicated_job = if finding.pod.is_some() { &finding.slot.replicated_job } else { keys::NODE };
        self.record.launch(replicated_job, self.origin.launch_attempt(finding.attempt))
    }

    /// The span of the rank that it names, or else the launch of its pod.
    fn parent_of(&self, finding: &Finding, launch: Option<&Launch>) -> SpanId {
        let launch = launch.map(|launch| self.origin.launch_id(self.job_uid, &launch.replicated_job, launch.attempt));
        finding.span.as_deref().and_then(|rank| SpanId::from_hex(rank).ok()).or(launch).unwrap_or(self.parent)
    }

    fn recovery(&self, recovery: &Recovery, now: Option<Timestamp>) -> Option<Span> {
        let id = ids::span_id(self.job_uid, names::RECOVERY, recovery.index);
        let start = self.origin.not_before_caller(recovery.time);
        let span = Span::instant(names::RECOVERY, id, self.parent, start).until(recovery.until.or(now)?);
        let span = Span { quota: Quota::RECOVERIES, open: recovery.until.is_none(), ..span }
            .with(attributes::ATTEMPT, i64::from(recovery.attempt))
            .with("traintrace.recovery.trigger", recovery.trigger.clone())
            .with("traintrace.recovery.cause", recovery.cause.clone())
            .with("traintrace.recovery.decision", recovery.decision.clone())
            .with_some("traintrace.recovery.job", Some(recovery.job.clone()).filter(|job| !job.is_empty()))
            .with("traintrace.recovery.counted", recovery.counted)
            .with_some(
                "traintrace.recovery.steps_lost",
                recovery.steps_lost.and_then(|steps| i64::try_from(steps).ok()),
            )
            .with_some(attributes::NODE, recovery.node.clone());
        Some(span)
    }
}
