//! What every replica serves: the pod webhook and the progress endpoint over HTTPS, and the probes and metrics.

pub mod admin;
pub mod admission;
pub mod authority;
pub mod patch;
mod progress;
mod tls;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use axum::{
    Router,
    body::{Body, Bytes, HttpBody},
    routing::post,
};
use tokio::net::TcpListener;

use crate::controller::{config::HttpsConfig, operator::Operator};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);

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
    tokio::spawn(tls::serve(listener, tls::acceptor(operator.authority.clone())?, router.with_state(operator)));
    Ok(())
}

/// `None` if the body is over the limit. One whose length says that it is over 1 MiB as well is not read at all.
async fn read_body(body: Body, limit: usize) -> Option<Bytes> {
    // A client that is cut off while it writes never sees our answer.
    let most = limit.max(1 << 20);
    if body.size_hint().lower() > most as u64 {
        return None;
    }
    tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, most))
        .await
        .ok()?
        .ok()
        .filter(|body| body.len() <= limit)
}
