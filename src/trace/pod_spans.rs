//! One pod's spans: an instant for the pod, and each phase as it ends.
//!
//! A span's times come only from facts that are settled by the time it ends, so it is the same whenever it is built.

use std::fmt::Display;

use jiff::Timestamp;
use opentelemetry::SpanId;

use super::{
    budget::Quota,
    ids,
    span::{Span, attributes, names},
};
use crate::{
    api::{
        finding::Finding,
        reason::{Cause, Ending},
        record::{Origin, Record, RunPeriod},
    },
    observed::{
        cause,
        event::SeenEvent,
        pod::{Run, SeenContainer, SeenPod},
    },
};

/// A crash loop says nothing new after this many runs of one container.
const MAX_RUNS: u32 = 8;

pub struct PodSpans<'a> {
    pub job_uid: &'a str,
    pub origin: &'a Origin,
    pub record: &'a Record,
    pub period: &'a RunPeriod,
    pub pod: &'a SeenPod,
    pub now: Option<Timestamp>,
}

impl PodSpans<'_> {
    pub fn build(&self, quota: Quota) -> Vec<Span> {
        let pod = self.pod;
        let Some(launch) = self.record.launch(&pod.replicated_job, self.origin.launch_attempt(pod.attempt)) else {
            return Vec::new();
        };
        let created = self.origin.not_before_caller(pod.created.max(launch.time).max(self.period.from));
        let launch_id = self.origin.launch_id(self.job_uid, &pod.replicated_job, pod.attempt);
        let instant =
            Span::instant(format!("{} {}", names::POD, pod.step()), self.id(names::POD, ""), launch_id, created);

        // Backends sort by start, so what follows scheduling must not start at the same instant.
        let scheduled = pod.scheduled.map(|scheduled| scheduled.max(instant.end));

        let mut spans = vec![self.identified(instant).with(attributes::REPLICATED_JOB, pod.replicated_job.clone())];
        spans.extend(self.schedule(created, scheduled));
        spans.extend(self.stuck(scheduled.unwrap_or(created)));
        if let Some(scheduled) = scheduled {
            spans.extend(self.pulls(scheduled));
            spans.extend(self.runs(names::INIT, &pod.init_containers, scheduled));
            let last_runs = pod.init_containers.iter().filter_map(|container| container.runs.last());
            let initialized = last_runs.filter_map(|run| run.finished).fold(scheduled, Timestamp::max);
            spans.extend(self.runs(names::RUN, &pod.containers, initialized));
            spans.extend(self.never_started(initialized));
        }
        spans.iter_mut().for_each(|span| span.quota = quota);
        spans
    }

    fn schedule(&self, created: Timestamp, scheduled: Option<Timestamp>) -> Option<Span> {
        let span = self.phase(names::SCHEDULE, "", created);
        match scheduled {
            Some(scheduled) => Some(self.placed(span.until(scheduled))),
            None => self.cut_short(span),
        }
    }

    fn stuck(&self, since: Timestamp) -> Option<Span> {
        let stall = self.record.recorded(&cause::stall(self.pod)?)?;
        let mut span =
            self.placed(self.phase(names::STUCK, &stall.reason, since)).failed(&stall.reason, &stall.message);
        span.name = format!("{} {}", names::STUCK, stall.reason).into();
        Some(span)
    }

    fn pulls(&self, scheduled: Timestamp) -> impl Iterator<Item = Span> {
        self.pod.all_containers().filter_map(move |container| {
            let events = self.pod.events.iter().filter(|event| event.container == container.name);
            let (start, end) = events.filter_map(SeenEvent::pull).min()?;
            let span = self.phase(names::IMAGE_PULL, &container.name, start.max(scheduled)).until(end);
            Some(
                self.in_container(span, container)
                    .with("traintrace.pull_seconds", end.duration_since(start).as_secs_f64()),
            )
        })
    }

    fn runs(&self, name: &'static str, containers: &[SeenContainer], earliest: Timestamp) -> Vec<Span> {
        let runs = containers.iter().flat_map(|container| container.runs.iter().map(move |run| (container, run)));
        let span = |(container, run): (&SeenContainer, &Run)| {
            let start = run.started.or(run.finished).unwrap_or(earliest).max(earliest);
            let span = self.phase(name, format_args!("{}/{}", container.name, run.restart), start);
            let span = self.in_container(span, container).with("k8s.container.restart_count", i64::from(run.restart));
            match run.exit_code {
                Some(exit_code) => Some(self.exited(span.until(run.finished.unwrap_or(start)), run, exit_code)),
                None => self.cut_short(span),
            }
        };
        runs.filter(|(_, run)| run.restart < MAX_RUNS).filter_map(span).collect()
    }

    fn exited(&self, span: Span, run: &Run, exit_code: i32) -> Span {
        let span = span.with("process.exit.code", i64::from(exit_code));
        // The time of a pod's deletion can move past its exit, so the exit is compared with the job's own record.
        let outlived = |until: Timestamp| run.finished.is_none_or(|end| until.as_second() <= end.as_second());
        match (cause::of_run(self.pod, run), self.stopped_by().filter(|end| !self.called_for(end, run))) {
            (None, _) => span,
            (Some(_), Some(end)) if self.period.until.is_some_and(outlived) => stopped(span, end),
            (Some(Cause::Deleted), _) if self.was_cleaned_up() => span.with("traintrace.stopped_by", "PeerFailed"),
            (Some(cause), _) => span.failed(&cause.to_string(), format!("{cause}, exit code {exit_code}")),
        }
    }

    /// The phase that a scheduled pod is in, or ended in, with none of its containers started.
    fn never_started(&self, since: Timestamp) -> Option<Span> {
        let pod = self.pod;
        let init_explains_it = pod
            .init_containers
            .iter()
            .filter_map(|container| container.runs.last())
            .any(|run| run.exit_code != Some(0));
        if init_explains_it || pod.containers.iter().any(|container| !container.runs.is_empty()) {
            return None;
        }
        let pulling = cause::stall(pod).is_some_and(|stall| stall.cause() == Cause::ErrImagePull);
        self.cut_short(self.placed(self.phase(if pulling { names::IMAGE_PULL } else { names::INIT }, "", since)))
    }

    /// Closes a phase that did not end by itself: from the pod's last state, or provisionally at `now`.
    fn cut_short(&self, span: Span) -> Option<Span> {
        let pod = self.pod;
        if !pod.has_ended() {
            return self.now.map(|now| Span { open: true, ..span.until(now) });
        }
        let struck = pod.disruption.as_ref().and_then(|disruption| disruption.time);
        let end = pod.gone.filter(|_| !pod.terminal).or(pod.deletion_requested).or(struck).unwrap_or(span.start);
        let span = span.until(end);
        Some(match (cause::stall(pod), &pod.disruption, self.stopped_by()) {
            (Some(stall), ..) => span.failed(&stall.reason, &stall.message),
            (_, Some(disruption), _) => span.failed(&disruption.reason, &disruption.reason),
            (_, _, Some(end)) => stopped(span, end),
            _ => span.failed(&Cause::Deleted.to_string(), "the pod was deleted"),
        })
    }

    /// Why the pod was stopped, if that was for a reason of the whole job's rather than a pod's failure.
    fn stopped_by(&self) -> Option<Ending> {
        let (asked, until) = (self.pod.deletion_requested.or(self.pod.gone)?, self.period.until?);
        let ending = self.period.ending().filter(|_| until.as_second() <= asked.as_second())?;
        (ending != Ending::Deleted).then_some(ending)
    }

    /// Whether this run's failure brought the ending about. Both can fall in one second, so their times do not tell.
    fn called_for(&self, ending: &Ending, run: &Run) -> bool {
        if matches!(ending, Ending::Suspended | Ending::AllJobsCompleted | Ending::DeadlineExceeded) {
            return false;
        }
        self.record.failures.iter().any(|failure| {
            if failure.pod == self.pod.name {
                failure.exit_code == run.exit_code && run.started <= Some(failure.time)
            } else {
                failure.tied_with.contains(&self.pod.name) && run.finished == Some(failure.time)
            }
        })
    }

    /// The Job controller deletes the peers of a pod that has failed for good, and that is no fault of theirs.
    fn was_cleaned_up(&self) -> bool {
        let mut causes = self
            .record
            .findings
            .iter()
            .filter(|it| it.period == self.period.index && it.is_failure() && !it.consequence);
        let is_own = |finding: &Finding| finding.pod.as_ref() == Some(&self.pod.name);
        causes.clone().any(|cause| cause.until.is_none_or(|until| self.pod.deletion_requested <= Some(until)))
            && !causes.any(is_own)
    }

    fn id(&self, name: &str, key: impl Display) -> SpanId {
        ids::span_id(self.job_uid, name, format_args!("{}/{key}", self.pod.uid))
    }

    fn phase(&self, name: &'static str, key: impl Display, start: Timestamp) -> Span {
        self.identified(Span::instant(name, self.id(name, key), self.id(names::POD, ""), start))
    }

    fn identified(&self, span: Span) -> Span {
        span.with(attributes::POD, self.pod.name.clone())
            .with(attributes::POD_UID, self.pod.uid.clone())
            .with(attributes::NODE_RANK, i64::from(self.pod.rank))
            .with(attributes::ATTEMPT, i64::from(self.pod.attempt))
    }

    fn placed(&self, span: Span) -> Span {
        span.with_some(attributes::NODE, self.pod.node.clone())
    }

    fn in_container(&self, span: Span, container: &SeenContainer) -> Span {
        self.placed(span).with(attributes::CONTAINER, container.name.clone())
    }
}

/// Being suspended, or no longer needed, is not an error.
fn stopped(span: Span, ending: Ending) -> Span {
    let (span, name) = (span.with("traintrace.stopped_by", ending.to_string()), ending.to_string());
    if ending == Ending::DeadlineExceeded { span.failed(&name, "the job ran past its deadline") } else { span }
}
