//! What every replica serves: the pod webhook, progress and heartbeats over HTTPS, and the probes and metrics.

pub mod admin;
pub mod admission;
pub mod authority;
mod body;
pub(crate) mod heartbeats;
pub mod patch;
mod progress;
mod tls;
mod token;

use std::sync::Arc;

use anyhow::Context;
use axum::{Router, routing::post};
use tokio::net::TcpListener;

use crate::controller::{config::HttpsConfig, operator::Operator};

/// Returns once we have a certificate and are listening.
pub async fn start(operator: Arc<Operator>, config: &HttpsConfig) -> anyhow::Result<()> {
    let listener = TcpListener::bind(config.address)
        .await
        .with_context(|| format!("cannot listen on --https-addr {}", config.address))?;
    authority::start(operator.clone(), config.clone()).await;
    let mut router = Router::new();
    if config.webhook_configuration.is_some() {
        router = router.route("/mutate", post(admission::handle));
    }
    if config.progress_url.is_some() {
        router = router.route(progress::ROUTE, post(progress::handle));
    }
    let mut router = router.with_state(operator.clone());
    let kept_by_reporters = tls::make_room_for_reporters();
    if config.heartbeat_url.is_some() {
        router = router.merge(heartbeats::router(operator.clone(), config, kept_by_reporters));
    }
    tokio::spawn(tls::serve(listener, tls::acceptor(operator.authority.clone())?, router, kept_by_reporters));
    Ok(())
}
