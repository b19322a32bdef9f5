//! `/healthz`, `/readyz` and `/metrics`.
//!
//! They are served on the lease's thread, and the probes take no lock that a pass holds, so busy passes cannot fail them.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{Router, extract::State, response::IntoResponse, routing::get};
use http::{StatusCode, header};
use parking_lot::Mutex;
use tokio::{runtime::Handle, time::Instant};

use crate::{api::record, cluster::time::now, controller::operator::Operator, telemetry::fleet::Concern};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// A replica whose passes have stopped would hold the lease for ever, so it asks to be restarted.
const STALLED_AFTER: Duration = Duration::from_secs(120);

struct Admin {
    operator: Arc<Operator>,
    /// The runtime that the passes run on.
    work: Handle,
    work_seen_alive: Mutex<Instant>,
}

/// Call it on the runtime that the passes run on.
pub fn router(operator: Arc<Operator>) -> Router {
    let admin = Arc::new(Admin { operator, work: Handle::current(), work_seen_alive: Mutex::new(Instant::now()) });
    let state = admin.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(STALLED_AFTER / 8).await;
            *admin.work_seen_alive.lock() = Instant::now();
        }
    });
    Router::new()
        .route("/healthz", get(alive))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(state)
}

async fn alive(State(admin): State<Arc<Admin>>) -> impl IntoResponse {
    let has_stalled = admin.work_seen_alive.lock().elapsed() > STALLED_AFTER;
    if has_stalled { (StatusCode::SERVICE_UNAVAILABLE, "reconciling has stalled\n") } else { (StatusCode::OK, "ok\n") }
}

async fn ready(State(admin): State<Arc<Admin>>) -> impl IntoResponse {
    match admin.operator.troubles() {
        none if none.is_empty() => (StatusCode::OK, "ok\n".into()),
        troubles => (StatusCode::SERVICE_UNAVAILABLE, troubles.join("\n") + "\n"),
    }
}

async fn metrics(State(admin): State<Arc<Admin>>) -> impl IntoResponse {
    let operator = admin.operator.clone();
    let text = admin.work.spawn(async move {
        operator.count_gpu_time();
        set_gauges(&operator);
        operator.metrics.encode().ok()
    });
    let text = text.await.ok().flatten().ok_or(StatusCode::INTERNAL_SERVER_ERROR);
    text.map(|text| ([(header::CONTENT_TYPE, OPEN_METRICS)], text))
}

fn set_gauges(operator: &Operator) {
    let (metrics, mut counts, mut stuck) = (&operator.metrics, HashMap::new(), 0);
    let (mut concerns, now) = (Vec::new(), now());
    operator.read(|cache| {
        for (entry, job) in cache.entries().filter_map(|entry| Some((entry, entry.train_job.as_ref()?))) {
            let record = cache.record(entry);
            let state = job.status.state(record);
            *counts.entry(state).or_insert(0) += 1;
            stuck += i64::from(record.is_some_and(|it| it.state == record::State::Pending && it.reason.is_some()));
            let concern =
                |cause: &str| Concern { job: job.key.clone(), state, cause: cause.into(), created: job.created };
            concerns.extend(record.and_then(|record| record.concern(now)).map(concern));
        }
    });
    record::State::ALL.into_iter().for_each(|state| metrics.set_jobs(state, counts.get(&state).copied().unwrap_or(0)));
    metrics.stuck.set(stuck);
    metrics.fleet.set_concerns(concerns);
    metrics.ready.set(operator.troubles().is_empty().into());
    metrics.spans_pending.set(operator.outbox.pending_spans() as i64);
}
