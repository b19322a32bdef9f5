//! Moves batches from the outbox to the collector. It reports an outage once, and counts what the collector refuses.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::Timestamp;
use opentelemetry_sdk::trace::SpanData;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

use super::{
    answer::{self, Verdict},
    diagnosis::ExportError,
    exporter::{Exporter, Outcome},
    outbox::{Batch, CaughtUp, Outbox, View},
    probe::test_span,
    triage::{Fate, Request, Triage},
};
use crate::{
    api::object::Key,
    cluster::time::{backoff, now},
    telemetry::metrics::Metrics,
    trace::span::attributes,
};

/// Lets changes that come together leave together.
const LINGER: Duration = Duration::from_millis(100);
const RECHECK_FILES: Duration = Duration::from_secs(1);
const MAX_BATCH: usize = 512;
/// Batches shrink to this after failures, since a collector may be failing because of their size.
const MIN_BATCH: usize = 16;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(5);
/// A connection that merely went stale is not an outage.
const FAILURES_IN_AN_OUTAGE: u32 = 2;
const TEST_SPAN: &str = "traintrace.probe";

/// What the courier needs of the operator that it works for.
pub trait Host {
    fn outbox(&self) -> &Outbox;
    fn health(&self) -> &ExportHealth;
    fn metrics(&self) -> &Metrics;
    fn view(&self, job: &Key) -> Option<View>;
    /// Puts every traced job in line.
    fn mark_all(&self);
    fn note_caught_up(&self, jobs: Vec<CaughtUp>);
    fn announce_outage(&self, error: &ExportError);
}

#[derive(Default)]
pub struct ExportHealth {
    /// Why nothing is being exported.
    pub error: watch::Sender<Option<ExportError>>,
    pub rejections: Mutex<Option<Rejections>>,
}

/// Spans that the collector refused for good, since this replica began to lead.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Rejections {
    pub spans: usize,
    pub latest: Timestamp,
    pub message: String,
}

pub struct Courier<H> {
    host: Arc<H>,
    exporter: Exporter,
    failures: u32,
    limit: usize,
    in_doubt: bool,
    /// The end of the pause that the collector asked for, which holds for the last flush too.
    throttled_until: Option<Instant>,
    /// What the collector last said as it took every span, so that it is logged once.
    warning: Option<ExportError>,
}

/// What came of one batch.
#[derive(Default)]
struct Tally {
    fates: Vec<Fate>,
    /// How many of the spans taken were rejected by a partial success.
    rejected: usize,
    /// Why spans were last refused or rejected.
    refusal: Option<ExportError>,
    failed_requests: u64,
    last: Option<Outcome>,
}

impl<H: Host> Courier<H> {
    pub fn new(host: Arc<H>, exporter: Exporter) -> Self {
        Self { host, exporter, failures: 0, limit: MAX_BATCH, in_doubt: false, throttled_until: None, warning: None }
    }

    /// May be cancelled at any point; `flush` then starts over from the cache.
    pub async fn run(&mut self) {
        // A credential file may appear later, and an idle operator should not go on reporting that it is missing.
        while let Err(error) = self.exporter.prepare() {
            self.host.metrics().export_failures.inc();
            self.report(Some(error));
            sleep(RECHECK_FILES).await;
        }
        self.report(None);
        loop {
            self.host.outbox().filled.notified().await;
            sleep(LINGER).await;
            self.drain().await;
        }
    }

    pub async fn flush(&mut self) {
        if let Some(end) = self.throttled_until {
            sleep_until(end).await;
        }
        self.host.mark_all();
        self.drain().await;
    }

    async fn drain(&mut self) {
        while self.host.outbox().has_work() {
            let mut batch = self.host.outbox().next_batch(self.limit, |job| self.host.view(job));
            let tally = self.send(&mut batch).await;
            self.count(&std::mem::take(&mut batch.spans), &tally);
            self.host.note_caught_up(self.host.outbox().settle(batch, tally.fates.iter().copied()));
            let Some(last) = tally.last else {
                tokio::task::yield_now().await;
                continue;
            };
            self.limit = if tally.failed_requests == 0 { self.limit * 2 } else { self.limit / 2 };
            self.limit = self.limit.clamp(MIN_BATCH, MAX_BATCH);
            if self.in_doubt || tally.fates.contains(&Fate::Waiting) {
                self.back_off(last).await;
            } else {
                self.failures = 0;
                self.report(None);
            }
        }
    }

    async fn send(&mut self, batch: &mut Batch) -> Tally {
        let mut triage = Triage::new(std::mem::take(&mut batch.shares), self.in_doubt);
        let mut tally = Tally::default();
        while let Some(request) = triage.next_request() {
            let spans = match &request {
                Request::Spans(part) => part.iter().map(|at| batch.spans[*at].clone()).collect(),
                Request::TestSpan => vec![test_span(TEST_SPAN)],
            };
            let outcome = self.exporter.export(spans).await;
            triage.record(outcome.verdict);
            match (outcome.verdict, request) {
                (Verdict::Accepted { rejected: 0 }, _) => self.pass_on(&outcome.complaint),
                (Verdict::Accepted { rejected }, Request::Spans(part)) => {
                    // If it rejected them all, their fates say so.
                    tally.rejected += if rejected < part.len() { rejected } else { 0 };
                    tally.refusal.clone_from(&outcome.complaint);
                }
                (Verdict::BadData | Verdict::TooLarge | Verdict::Unclear, Request::Spans(_)) => {
                    tally.failed_requests += 1;
                    tally.refusal.clone_from(&outcome.complaint);
                }
                (Verdict::Transient { .. } | Verdict::SetUp, _) | (_, Request::TestSpan) => tally.failed_requests += 1,
            }
            tally.last = Some(outcome);
        }
        self.in_doubt = triage.in_doubt;
        Tally { fates: triage.fates(), ..tally }
    }

    fn count(&self, spans: &[SpanData], tally: &Tally) {
        let count = |fate| tally.fates.iter().filter(|each| **each == fate).count();
        let (metrics, rejected) = (self.host.metrics(), tally.rejected + count(Fate::Refused));
        metrics.export_failures.inc_by(tally.failed_requests);
        metrics.spans_exported.inc_by((count(Fate::Taken) - tally.rejected) as u64);
        metrics.dropped("rejected", rejected);
        metrics.dropped("orphaned", count(Fate::Orphaned));
        let Some(refusal) = tally.refusal.as_ref().filter(|_| rejected > 0) else { return };
        let refused = spans.iter().zip(&tally.fates).filter(|(_, fate)| **fate == Fate::Refused);
        let jobs: Vec<_> = refused.map(|(span, _)| job_of(span)).collect::<BTreeSet<_>>().into_iter().collect();
        let trainjobs = (!jobs.is_empty()).then(|| jobs.join(","));
        tracing::warn!(spans = rejected, trainjobs, "dropped spans that the collector rejected: {}", refusal.message);
        let mut rejections = self.host.health().rejections.lock();
        let spans = rejections.as_ref().map_or(0, |earlier| earlier.spans) + rejected;
        *rejections = Some(Rejections { spans, latest: now(), message: refusal.message.clone() });
    }

    async fn back_off(&mut self, failure: Outcome) {
        self.failures = self.failures.saturating_add(1);
        if self.failures >= FAILURES_IN_AN_OUTAGE {
            self.report(failure.complaint);
        }
        let asked = if let Verdict::Transient { after } = failure.verdict { after } else { None };
        let backoff = backoff(FIRST_BACKOFF, self.failures, MAX_BACKOFF);
        let end = Instant::now() + answer::pause(asked, backoff, fastrand::f64());
        self.throttled_until = asked.map(|_| end);
        sleep_until(end).await;
    }

    fn pass_on(&mut self, warning: &Option<ExportError>) {
        if let Some(new) = warning.as_ref().filter(|_| *warning != self.warning) {
            tracing::warn!("{}", new.message);
            self.warning.clone_from(warning);
        }
    }

    fn report(&self, error: Option<ExportError>) {
        let before = self.host.health().error.borrow().as_ref().map(|error| error.cause);
        if before == error.as_ref().map(|error| error.cause) {
            return;
        }
        match &error {
            Some(error) if before.is_none() => self.host.announce_outage(error),
            Some(error) => tracing::warn!("{error}"),
            None => tracing::info!("spans are being exported again"),
        }
        self.host.health().error.send_replace(error);
    }
}

/// `namespace/name`.
fn job_of(span: &SpanData) -> String {
    let value = |key| span.attributes.iter().find(|pair| pair.key.as_str() == key).map(|pair| pair.value.as_str());
    [attributes::NAMESPACE, attributes::JOB_NAME].map(|key| value(key).unwrap_or_default()).join("/")
}
