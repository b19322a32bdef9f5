//! What the steps of one pass share: the job as the cache has it, its session, its span, and when to come back.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::time::Instant;
use tracing::Span;

use super::{error::Error, operator::Operator, session::Session};
use crate::{
    api::{
        object::Key,
        reason::Obstacle,
        record::{Origin, Record},
        redact,
        seen_train_job::SeenTrainJob,
    },
    cluster::{client::Cluster, time::now},
    observed::family::Family,
    telemetry::passes::Passes,
    trace::{budget::Quota, span::Fault},
};

const MAX_SLEEP: Duration = Duration::from_secs(3600);

pub struct Pass<'a> {
    pub operator: &'a Operator,
    pub family: Family,
    pub session: Box<Session>,
    began: Instant,
    /// What blocked the job before this pass, which has therefore had its span.
    obstacle: Option<Obstacle>,
    wake: Option<Duration>,
    span: Option<Span>,
}

#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct Failed {
    pub error: Error,
    pub backoff: Duration,
    /// When the pass wanted to be repeated in any case.
    pub wake: Option<Duration>,
}

impl<'a> Pass<'a> {
    /// `None` if the job is not ours to reconcile now.
    pub fn begin(operator: &'a Operator, key: &Key) -> Option<Self> {
        let (family, session) = operator.may_reconcile().then(|| operator.update(|cache| cache.check_out(key)))??;
        let obstacle = family.train_job.status.record.as_ref().and_then(Record::obstacle);
        let mut pass = Self { operator, family, session, began: Instant::now(), obstacle, wake: None, span: None };
        if pass.session.origin.is_none() {
            pass.set_origin(pass.stored(|record| record.origin.clone()).flatten());
        }
        Some(pass)
    }

    pub fn job(&self) -> Arc<SeenTrainJob> {
        self.family.train_job.clone()
    }

    /// Looks at the stored record, wherever the mode keeps it.
    pub fn stored<T>(&self, look: impl FnOnce(&Record) -> T) -> Option<T> {
        self.operator.read(|cache| cache.record(cache.entry(&self.family.train_job.key)?).map(look))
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

    pub fn wake_at(&mut self, time: Option<Timestamp>) {
        if let Some(time) = time {
            self.wake_in(now().duration_until(time).try_into().unwrap_or_default());
        }
    }

    pub fn wake_in(&mut self, delay: Duration) {
        self.wake = Some(self.wake.unwrap_or(MAX_SLEEP).min(delay));
    }

    /// Asks for one more pass, which stores whatever has come of this one.
    pub fn follow_up(&mut self) {
        let wait = self.session.debounce.wait(Instant::now());
        self.wake_in(wait);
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

    pub fn log(&self, message: &str) {
        tracing::info!(trainjob = %self.family.train_job.key, trace_id = self.trace_id(), "{message}");
    }

    pub fn trace_id(&self) -> Option<String> {
        self.session.origin.as_ref()?.trace_id()
    }

    /// Reports on the pass, hands its spans to the outbox and its session to the cache, and says when to come back.
    pub fn end(mut self, result: Result<(), Error>) -> Result<Option<Duration>, Failed> {
        let fault = result.as_ref().err().and_then(|error| self.report(error));
        self.session.failures = match result {
            Err(_) => self.session.failures.saturating_add(1),
            // A write that has failed is still owed.
            Ok(()) if self.session.debounce.is_failing() => self.session.failures,
            Ok(()) => 0,
        };
        let (operator, job) = (self.operator, self.job());
        operator.metrics.reconciled(self.began.elapsed().as_secs_f64(), self.span.as_ref().and(self.trace_id()));
        self.post_spans(fault);
        let (backoff, wake) = (self.session.retry_delay(), self.wake);
        operator.update(|cache| cache.check_in(&job, self.session));
        result.map(|()| wake).map_err(|error| Failed { error, backoff, wake })
    }

    /// Counts and logs a failure. Returns it as a span's fault, unless one like it has had its span.
    fn report(&mut self, error: &Error) -> Option<Fault> {
        let reason = error.reason()?;
        self.operator.metrics.reconcile_failed(reason);
        self.session.unsaved_errors = self.session.unsaved_errors.saturating_add(1);
        let message = redact::message(&error.to_string());
        if self.session.failures == 0 {
            tracing::warn!(trainjob = %self.family.train_job.key, trace_id = self.trace_id(), reason, error = message, "reconcile failed");
        }
        if self.obstacle.map(Into::into) == Some(reason) || self.session.reported.contains(&reason) {
            if let Some((span, origin)) = self.span.take().zip(self.session.origin.as_ref()) {
                self.operator.passes.end(span, &self.family.train_job, origin, None);
            }
            return None;
        }
        self.session.reported.push(reason);
        self.traced();
        Some(Fault { kind: reason.into(), message })
    }

    fn post_spans(&mut self, fault: Option<Fault>) {
        let (operator, job, room) = (self.operator, self.job(), self.spans_left() as usize);
        let origin =
            self.session.origin.as_ref().filter(|origin| origin.is_exported() && operator.config.export.is_some());
        let Some(origin) = origin else { return };
        let mut spans = self.span.take().map(|span| operator.passes.end(span, &job, origin, fault)).unwrap_or_default();
        operator.metrics.dropped("budget", spans.len().saturating_sub(room));
        spans.truncate(room);
        self.session.unsaved_spans += spans.len() as u32;
        operator.update(|cache| cache.post(&job, origin, spans));
    }

    fn spans_left(&self) -> u32 {
        let origin = self.session.origin.as_ref().filter(|_| self.operator.config.export.is_some());
        let used = self.stored(|record| if record.delivered { u32::MAX } else { record.reconcile_spans }).unwrap_or(0);
        let quota = Quota::Reconcile.spans(origin.map_or(0, |origin| origin.budget));
        quota.saturating_sub(used).saturating_sub(self.session.unsaved_spans)
    }
}
