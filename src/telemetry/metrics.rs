//! Prometheus metrics. Every label here takes its values from a fixed set, unlike those of `fleet`.

use prometheus_client::{
    encoding::text,
    metrics::{
        counter::Counter, exemplar::HistogramWithExemplars, family::Family, gauge::Gauge,
        histogram::exponential_buckets,
    },
    registry::{Metric, Registry},
};
use strum::IntoEnumIterator;

use super::fleet::FleetMetrics;
use crate::api::record::{Record, State, Totals};

type Label = [(&'static str, &'static str); 1];
type Histogram = HistogramWithExemplars<[(&'static str, String); 1]>;

#[derive(Clone, Copy, Debug, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum HeartbeatOutcome {
    Accepted,
    /// The leader answered, and has counted it too.
    Forwarded,
    Unauthenticated,
    Forbidden,
    Oversized,
    Malformed,
    NewerVersion,
    OutOfOrder,
    TooFrequent,
    Unavailable,
}

pub struct Metrics {
    registry: Registry,
    jobs: Family<Label, Gauge>,
    finished: Family<Label, Counter>,
    phase_seconds: Family<Label, Histogram, fn() -> Histogram>,
    reconcile_seconds: Histogram,
    reconcile_errors: Family<Label, Counter>,
    spans_dropped: Family<Label, Counter>,
    admissions: Family<Label, Counter>,
    heartbeats: Family<Label, Counter>,
    pub(crate) fleet: FleetMetrics,
    pub stuck: Gauge,
    pub spans_exported: Counter,
    pub spans_pending: Gauge,
    pub export_failures: Counter,
    pub leader: Gauge,
    pub ready: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("traintrace");
        let phase: fn() -> Histogram = || Histogram::new(exponential_buckets(1.0, 3.0, 14));
        let r = &mut registry;
        let metrics = Self {
            jobs: add(r, "jobs", "TrainJobs by state", Family::default()),
            stuck: add(r, "jobs_stuck", "TrainJobs with a pod that cannot start", Gauge::default()),
            finished: add(r, "jobs_finished", "TrainJobs that finished, by outcome", Family::default()),
            phase_seconds: add(
                r,
                "job_phase_duration_seconds",
                "Time that finished TrainJobs spent in each phase",
                Family::new_with_constructor(phase),
            ),
            reconcile_seconds: add(
                r,
                "reconcile_duration_seconds",
                "Time of one reconcile pass",
                Histogram::new(exponential_buckets(0.001, 3.0, 10)),
            ),
            reconcile_errors: add(r, "reconcile_errors", "Reconcile passes that failed, by reason", Family::default()),
            spans_exported: add(r, "spans_exported", "Spans that the collector acknowledged", Counter::default()),
            spans_pending: add(r, "spans_pending", "Spans known to be waiting for the collector", Gauge::default()),
            spans_dropped: add(r, "spans_dropped", "Spans given up, by reason", Family::default()),
            export_failures: add(r, "export_failures", "Export requests that failed", Counter::default()),
            admissions: add(r, "admissions", "Pods seen by the webhook, by result", Family::default()),
            heartbeats: add(r, "heartbeats", "Heartbeats from pods, by outcome", Family::default()),
            leader: add(r, "leader", "1 if this replica reconciles", Gauge::default()),
            ready: add(r, "ready", "1 if every watch is live", Gauge::default()),
            fleet: FleetMetrics::new(r),
            registry,
        };
        // A series that starts at zero lets a rate see its first increase.
        for (family, key, values) in [
            (&metrics.finished, "outcome", &["Complete", "Failed"][..]),
            (&metrics.spans_dropped, "reason", &["budget", "backlog", "rejected", "orphaned"]),
            (&metrics.reconcile_errors, "reason", &["ApiError"]),
            (&metrics.admissions, "result", &["injected", "unchanged", "refused"]),
        ] {
            values.iter().for_each(|value| drop(family.get_or_create(&[(key, value)])));
        }
        for outcome in HeartbeatOutcome::iter() {
            drop(metrics.heartbeats.get_or_create(&[("outcome", outcome.into())]));
        }
        for (phase, _) in Totals::default().phases() {
            drop(metrics.phase_seconds.get_or_create(&[("phase", phase)]));
        }
        metrics
    }
}

impl Metrics {
    pub fn set_jobs(&self, state: State, count: i64) {
        self.jobs.get_or_create(&[("state", state.name())]).set(count);
    }

    pub fn job_finished(&self, record: &Record) {
        self.finished.get_or_create(&[("outcome", record.state.name())]).inc();
        let trace_id =
            record.origin.as_ref().filter(|origin| origin.is_exported()).and_then(|origin| origin.trace_id());
        for (phase, seconds) in record.totals.phases() {
            self.phase_seconds.get_or_create(&[("phase", phase)]).observe(seconds, exemplar(trace_id.clone()), None);
        }
    }

    pub fn reconciled(&self, seconds: f64, trace_id: Option<String>) {
        self.reconcile_seconds.observe(seconds, exemplar(trace_id), None);
    }

    pub fn reconcile_failed(&self, reason: &'static str) {
        self.reconcile_errors.get_or_create(&[("reason", reason)]).inc();
    }

    pub fn dropped(&self, reason: &'static str, spans: usize) {
        self.spans_dropped.get_or_create(&[("reason", reason)]).inc_by(spans as u64);
    }

    pub fn admitted(&self, result: &'static str) {
        self.admissions.get_or_create(&[("result", result)]).inc();
    }

    pub(crate) fn heard(&self, outcome: HeartbeatOutcome) {
        self.heartbeats.get_or_create(&[("outcome", outcome.into())]).inc();
    }

    /// In the OpenMetrics format, which carries exemplars.
    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        let mut out = String::new();
        text::encode(&mut out, &self.registry).map(|()| out)
    }
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn exemplar(trace_id: Option<String>) -> Option<[(&'static str, String); 1]> {
    trace_id.map(|id| [("trace_id", id)])
}
