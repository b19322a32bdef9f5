//! The frame around one reconcile pass: its memory, its span, its logs and its retry.

use std::{collections::HashSet, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::time::Instant;
use tracing::Span;

use super::{
    Mode, Operator, backoff,
    client::{ApiError, Cluster},
    damper::Damper,
    events,
    execute::Deed,
    now,
    pace::Change,
};
use crate::{
    api::{
        record::{Origin, Record, State, Warning},
        seen::{Family, Key, SeenObject, SeenTrainJob},
        status::Status,
    },
    plan::{
        Problem,
        haste::Haste,
        lifecycle::Readiness,
        notices::{self, Notice},
        snapshot::Snapshot,
        workload::{Resources, Workload},
    },
    telemetry::passes::Passes,
    trace::{budget::Quota, redact, span::Fault},
};

const FIRST_RETRY: Duration = Duration::from_millis(50);
const MAX_RETRY: Duration = Duration::from_secs(10);
const MAX_SLEEP: Duration = Duration::from_secs(3600);

/// What we remember about a job between passes. All of it can be rebuilt, so none of it needs to survive a crash.
#[derive(Default)]
pub struct Session {
    /// Held only until Jobs have been created from it.
    pub snapshot: Option<Arc<Snapshot>>,
    /// With the generation that it was worked out for.
    pub readiness: Option<(i64, Readiness)>,
    pub origin: Option<Origin>,
    pub warnings: Vec<Warning>,
    /// The generation whose prerequisites are known to exist.
    pub provisioned: Option<i64>,
    /// Someone else made a suitable Service.
    pub borrowed_service: bool,
    pub refusal: Option<Problem>,
    /// The runtime to use in place of the snapshot's, and the rules, that give the pods that Kueue charges for.
    pub(super) reading: Option<(Option<Arc<SeenObject>>, Resources)>,
    /// The PodGroup is known not to exist.
    pub(super) gang_released: bool,
    pub(super) damper: Damper,
    /// What we have done to the children, for the generation and attempt that it was done for.
    pub(super) done: ((i64, u32), HashSet<Deed>),
    /// The status that we last wrote.
    pub(super) written: Option<Status>,
    pub failures: u32,
    /// The ended Jobs whose pods have been looked into, by UID.
    pub inquests: HashSet<String>,
    /// Failures that have had their span.
    reported: Vec<&'static str>,
    unsaved_errors: u32,
    unsaved_spans: u32,
    change: Option<Change>,
}

impl Session {
    pub fn is_retrying(&self) -> bool {
        self.failures > 0 || self.change.is_some()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Blocked(#[from] Problem),
    /// The cache is behind, or a namesake's children are still being collected.
    #[error("waiting for the cluster to settle")]
    Unsettled,
}

pub struct Pass<'a> {
    pub operator: &'a Operator,
    pub family: Family,
    pub session: Box<Session>,
    /// Built at most once a pass, and not kept: it is many times the size of its source.
    pub workload: Option<Arc<Workload>>,
    /// A write in this pass has proved that our copy of the TrainJob is current.
    pub confirmed: bool,
    /// The stored record takes account of everything in `family`.
    pub recorded: bool,
    wake: Option<Duration>,
    span: Option<Span>,
}

/// Reconciles one job, and says when to do so again.
pub async fn run(operator: &Operator, key: &Key) -> Option<Duration> {
    let (family, session) = operator.update(|cache| cache.check_out(key))?;
    if family.train_job.unreadable.is_some() {
        return None;
    }
    let began = Instant::now();
    let was_blocked = family
        .train_job
        .status
        .record
        .as_ref()
        .filter(|record| record.state == State::Blocked)
        .and_then(|record| record.reason.clone());
    let mut pass =
        Pass { operator, family, session, workload: None, confirmed: false, recorded: false, wake: None, span: None };
    if pass.session.origin.is_none() {
        pass.set_origin(pass.stored(|record| record.origin.clone()).flatten());
    }
    let finished_elsewhere = pass.family.train_job.status.outcome().is_some();
    if !pass.stored(|record| record.state.is_final()).unwrap_or(finished_elsewhere) {
        pass.catch_up_on_pods().await;
    }
    let result = match operator.config.mode {
        Mode::Standalone => pass.reconcile().await,
        Mode::Observe => pass.observe().await,
    };
    let fault = pass.take_stock(result, was_blocked.as_deref());
    let trace_id = pass.span.as_ref().and(pass.trace_id());
    operator.metrics.reconciled(began.elapsed().as_secs_f64(), trace_id);
    pass.close(fault)
}

impl Pass<'_> {
    pub fn job(&self) -> Arc<SeenTrainJob> {
        self.family.train_job.clone()
    }

    pub fn set_origin(&mut self, origin: Option<Origin>) {
        self.session.origin = origin.map(|origin| origin.bounded(self.operator.config.span_budget));
    }

    /// The client for calls that change something. Asking for it opens the pass's span.
    pub fn traced(&mut self) -> Cluster {
        if self.span.is_none() && self.spans_left() > 0 {
            self.span = self.session.origin.as_ref().and_then(Passes::begin);
        }
        self.operator.cluster.within(self.span.clone())
    }

    /// Picks up what the cache has learnt. A changed spec calls for a new pass.
    pub fn refresh(&mut self) -> Result<(), Error> {
        let job = self.job();
        let family = self.operator.read(|cache| cache.family(&job.key));
        let is_same = |next: &Family| (&next.train_job.uid, next.train_job.generation) == (&job.uid, job.generation);
        self.family = family.filter(is_same).ok_or(Error::Unsettled)?;
        Ok(())
    }

    pub fn wake_at(&mut self, time: Option<Timestamp>) {
        if let Some(time) = time {
            self.wake_in(now().duration_until(time).try_into().unwrap_or_default());
        }
    }

    pub fn wake_in(&mut self, delay: Duration) {
        self.wake = Some(self.wake.unwrap_or(MAX_SLEEP).min(delay));
    }

    /// Call before a write that undoes someone else's. It fails while we are backing away from a fight.
    pub fn correct(&mut self, what: &str) -> Result<(), Error> {
        let pause = self.session.damper.pause(Instant::now());
        if !pause.is_zero() {
            self.wake_in(pause);
            return Err(Error::Unsettled);
        }
        if self.session.damper.note(Instant::now()) {
            tracing::warn!(trainjob = %self.family.train_job.key, "something keeps undoing our changes to {what}; slowing down");
        }
        Ok(())
    }

    /// Counts a launch or a turn against its namespace's rate. Neither waits, but routine changes give way to them.
    pub fn go_first(&self) {
        self.operator.pace.lock().note_urgent(&self.family.train_job.key.namespace, Instant::now());
    }

    /// Whether it is time to store a routine change. If not, the pass is repeated when it may be.
    pub fn is_due(&mut self, changed: bool, haste: Haste) -> bool {
        if !changed {
            self.session.change = None;
            return false;
        }
        let namespace = &self.family.train_job.key.namespace;
        let wait = self.operator.pace.lock().wait(namespace, &mut self.session.change, haste, Instant::now());
        if !wait.is_zero() {
            self.wake_in(wait);
        }
        wait.is_zero()
    }

    /// Adds the tallies that ride along with a write but never cause one.
    pub fn add_tallies(&self, record: &mut Record) {
        if self.stored(|stored| stored.state.is_final()) != Some(true) {
            record.errors = record.errors.saturating_add(self.session.unsaved_errors);
            record.reconcile_spans = record.reconcile_spans.saturating_add(self.session.unsaved_spans);
        }
    }

    /// Follows a write of the record: Events, logs and metrics come only after what they describe is stored.
    pub async fn announce(&mut self, before: Option<&Record>, after: &Record) {
        (self.session.change, self.confirmed) = (None, true);
        if !after.state.is_final() {
            (self.session.unsaved_errors, self.session.unsaved_spans) = (0, 0);
        } else if before.is_none_or(|before| !before.state.is_final()) {
            self.operator.metrics.job_finished(after);
            self.log(&format!("the job is {}", after.state));
        }
        let job = self.job();
        // In observe mode Kubeflow Trainer announces the job's life itself.
        let is_ours = |notice: &Notice| {
            self.operator.config.mode == Mode::Standalone
                || notice.reason == notices::STUCK
                || after.warnings.iter().any(|warning| warning.reason == notice.reason)
        };
        for notice in notices::between(before, after).into_iter().filter(is_ours).collect::<Vec<_>>() {
            tracing::info!(trainjob = %job.key, trace_id = self.trace_id(), reason = notice.reason, "{}", notice.message);
            events::about_job(&self.traced(), &job, &notice).await;
        }
    }

    pub fn log(&self, message: &str) {
        tracing::info!(trainjob = %self.family.train_job.key, trace_id = self.trace_id(), "{message}");
    }

    fn trace_id(&self) -> Option<String> {
        self.session.origin.as_ref()?.trace_id()
    }

    fn stored<T>(&self, look: impl FnOnce(&Record) -> T) -> Option<T> {
        self.operator.read(|cache| cache.record(cache.entry(&self.family.train_job.key)?).map(look))
    }

    fn spans_left(&self) -> u32 {
        let budget = self
            .session
            .origin
            .as_ref()
            .filter(|_| self.operator.config.export.is_some())
            .map_or(0, |origin| origin.budget);
        let used = self.stored(|record| if record.delivered { u32::MAX } else { record.reconcile_spans }).unwrap_or(0);
        Quota::Reconcile.spans(budget).saturating_sub(used).saturating_sub(self.session.unsaved_spans)
    }

    /// Schedules the retry, and returns the failure if it is one that has had no span yet.
    fn take_stock(&mut self, result: Result<(), Error>, was_blocked: Option<&str>) -> Option<Fault> {
        let Err(error) = result else {
            self.session.failures = 0;
            return None;
        };
        self.session.failures = self.session.failures.saturating_add(1);
        let retry = backoff(FIRST_RETRY, self.session.failures, MAX_RETRY);
        let reason = match &error {
            // Only an edit can mend these, and that arrives as an event.
            Error::Blocked(problem) if matches!(problem.reason, Problem::INVALID | Problem::NO_RUNTIME) => {
                problem.reason
            }
            Error::Blocked(problem) => {
                self.wake_in(retry);
                problem.reason
            }
            Error::Api(error) if error.code() != Some(409) => {
                self.wake_in(retry);
                "ApiError"
            }
            Error::Api(_) | Error::Unsettled => {
                self.wake_in(retry);
                return None;
            }
        };
        self.operator.metrics.reconcile_failed(reason);
        self.session.unsaved_errors = self.session.unsaved_errors.saturating_add(1);
        let message = redact::message(&error.to_string());
        if self.session.failures == 1 {
            tracing::warn!(trainjob = %self.family.train_job.key, trace_id = self.trace_id(), reason, error = message, "reconcile failed");
        }
        if was_blocked == Some(reason) || self.session.reported.contains(&reason) {
            if let Some((span, origin)) = self.span.take().zip(self.session.origin.as_ref()) {
                self.operator.passes.end(span, &self.family.train_job, origin, None);
            }
            return None;
        }
        self.session.reported.push(reason);
        self.traced();
        Some(Fault { kind: reason.into(), message })
    }

    fn close(mut self, fault: Option<Fault>) -> Option<Duration> {
        let (operator, job, room) = (self.operator, self.job(), self.spans_left() as usize);
        if let Some(origin) =
            self.session.origin.as_ref().filter(|origin| origin.is_exported() && operator.config.export.is_some())
        {
            let mut spans = self.span.map(|span| operator.passes.end(span, &job, origin, fault)).unwrap_or_default();
            operator.metrics.dropped("budget", spans.len().saturating_sub(room));
            spans.truncate(room);
            self.session.unsaved_spans += spans.len() as u32;
            operator.update(|cache| cache.post(&job, origin, spans));
        }
        operator.update(|cache| cache.check_in(&job, self.session, self.recorded.then_some(&self.family)));
        self.wake
    }
}
