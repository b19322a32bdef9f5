//! The heartbeat endpoint: a pod's reporter says how its ranks are, and learns when to report next.
//!
//! Every replica checks the token and the rate. The leader then takes the report into its cache, and a standby passes it on.

mod allowance;
pub(crate) mod client;
mod forward;
mod gate;
mod refusal;
mod roster;

use std::sync::Arc;

use axum::{
    Extension, Router,
    body::{Body, HttpBody},
    extract::State,
    response::{IntoResponse, Response},
    routing::post,
};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use tokio::sync::Semaphore;

use self::{forward::Forwarder, gate::Gate, refusal::Refusal};
use super::{
    body::{discard, read_body},
    tls::{self, Peer},
};
use crate::{
    api::to_json,
    cluster::time::now,
    controller::{
        config::{HEARTBEAT_ROUTE, HttpsConfig},
        operator::Operator,
    },
    observed::report,
    telemetry::metrics::HeartbeatOutcome,
};

/// Only so many bodies over this size are read at once. A routine report is smaller, and never waits for them.
const LARGE_BODY: usize = 32 << 10;
const LARGE_BODIES: usize = 64;

struct Endpoint {
    operator: Arc<Operator>,
    gate: Arc<Gate>,
    forwarder: Forwarder,
    large_bodies: Semaphore,
    kept_by_reporters: Arc<Semaphore>,
    kept_by_standbys: Arc<Semaphore>,
}

/// A GET does nothing, and lets `doctor` see that a pod can get here.
pub fn router(operator: Arc<Operator>, config: &HttpsConfig, kept_by_reporters: usize) -> Router {
    let endpoint = Endpoint {
        gate: Gate::start(operator.clone()),
        forwarder: Forwarder::new(config.names.first().cloned().unwrap_or_default()),
        operator,
        large_bodies: Semaphore::new(LARGE_BODIES),
        kept_by_reporters: Arc::new(Semaphore::new(kept_by_reporters)),
        kept_by_standbys: Arc::new(Semaphore::new(tls::KEPT_BY_STANDBYS)),
    };
    Router::new().route(HEARTBEAT_ROUTE, post(handle).get(StatusCode::NO_CONTENT)).with_state(Arc::new(endpoint))
}

async fn handle(
    State(endpoint): State<Arc<Endpoint>>,
    Extension(peer): Extension<Arc<Peer>>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let mut unread = Some(body);
    let answer = endpoint.answer(&peer, &headers, &mut unread).await;
    let (outcome, mut response) = answer.unwrap_or_else(|refusal| (refusal.outcome(), refusal.into_response()));
    endpoint.operator.metrics.heard(outcome);
    if let Some(body) = unread {
        discard(body).await;
    }
    if response.status().is_success() {
        let is_standby = headers.contains_key(forward::FORWARDED);
        peer.keep(if is_standby { &endpoint.kept_by_standbys } else { &endpoint.kept_by_reporters });
    }
    if !peer.is_kept() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

impl Endpoint {
    /// The body is read only once its sender is known.
    async fn answer(
        &self,
        peer: &Peer,
        headers: &HeaderMap,
        body: &mut Option<Body>,
    ) -> Result<(HeartbeatOutcome, Response), Refusal> {
        let declared = body.as_ref().and_then(|body| body.size_hint().exact());
        let size = declared.map_or(report::MAX_BYTES, |size| size.try_into().unwrap_or(usize::MAX));
        if size > report::MAX_BYTES {
            return Err(report::Error::TooLarge.into());
        }
        let pod = self.gate.admit(headers, peer.address, size).await?;
        let _room = (size > LARGE_BODY).then(|| self.large_bodies.try_acquire()).transpose().or(Err(Refusal::Busy))?;
        let body = read_body(body.take().unwrap_or_default(), size).await.ok_or(report::Error::TooLarge)?;

        if !self.operator.is_leading() {
            return Ok((HeartbeatOutcome::Forwarded, self.forwarder.pass_on(&self.operator, headers, body).await?));
        }
        let heartbeat = report::parse(&body)?;
        if heartbeat.pod != pod {
            return Err(Refusal::AnotherPod);
        }
        let load = self.gate.roster.lock().intervals();
        let reply = self.operator.update(|cache| cache.hear(heartbeat, load, now()))?;
        self.gate.roster.lock().note_detail(&pod, reply.detail);
        let response = ([(header::CONTENT_TYPE, "application/json")], to_json(&reply)).into_response();
        Ok((HeartbeatOutcome::Accepted, response))
    }
}
