//! Reads a request's body, within a limit and a deadline.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// `None` if the body is over the limit. One whose length says that it is over 1 MiB as well is not read at all.
pub async fn read_body(body: Body, limit: usize) -> Option<Bytes> {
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
