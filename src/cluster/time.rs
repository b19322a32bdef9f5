//! The clock, and how long to wait after a failure.

use std::time::Duration;

use jiff::Timestamp;

/// To the microsecond, which is what trace backends keep.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
}

/// Doubles with each failure, up to `cap`.
pub fn backoff(first: Duration, failures: u32, cap: Duration) -> Duration {
    first.saturating_mul(1 << failures.saturating_sub(1).min(20)).min(cap)
}
