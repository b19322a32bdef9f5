//! Reads a request's body, within a limit and a deadline.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::{BodyExt, Limited};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// A client that is cut off while it writes never sees our answer, so this much is read even to refuse it.
const ALWAYS_READ: usize = 1 << 20;

/// `None` if the body is over the limit. One whose length says that it is over 1 MiB as well is not read at all.
pub async fn read_body(body: Body, limit: usize) -> Option<Bytes> {
    let most = limit.max(ALWAYS_READ);
    if body.size_hint().lower() > most as u64 {
        return None;
    }
    tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, most))
        .await
        .ok()?
        .ok()
        .filter(|body| body.len() <= limit)
}

/// Reads the body of a request that is refused, and holds none of it.
pub async fn discard(body: Body) {
    if body.size_hint().lower() <= ALWAYS_READ as u64 {
        let mut body = Limited::new(body, ALWAYS_READ);
        tokio::time::timeout(BODY_TIMEOUT, async { while let Some(Ok(_)) = body.frame().await {} }).await.ok();
    }
}
