//! Stops a replica's writes before another replica can take its lease over.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;

/// How much longer than the fence is open a write may take.
const GRACE: Duration = Duration::from_secs(4);

/// Until when this replica may begin a write.
#[derive(Default)]
pub struct Fence(Mutex<Option<Opening>>);

#[derive(Clone, Copy)]
struct Opening {
    until: Instant,
    /// As the Lease has it.
    renewed: Timestamp,
}

impl Fence {
    /// `None` if a write may not begin now.
    pub fn write_deadline(&self, wanted: Instant) -> Option<Instant> {
        self.opening().map(|opening| wanted.min(opening.until + GRACE))
    }

    pub(super) fn is_open(&self) -> bool {
        self.opening().is_some()
    }

    /// `None` unless it is open.
    pub(super) fn renewed(&self) -> Option<Timestamp> {
        self.opening().map(|opening| opening.renewed)
    }

    pub(super) fn open_until(&self, until: Instant, renewed: Timestamp) {
        *self.0.lock() = Some(Opening { until, renewed });
    }

    pub(super) fn close(&self) {
        *self.0.lock() = None;
    }

    fn opening(&self) -> Option<Opening> {
        self.0.lock().filter(|opening| Instant::now() < opening.until)
    }
}
