//! Stops a replica's writes before another replica can take its lease over.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// How much longer than the fence is open a write may take.
const GRACE: Duration = Duration::from_secs(4);

/// Until when this replica may begin a write.
#[derive(Default)]
pub struct Fence(Mutex<Option<Instant>>);

impl Fence {
    /// `None` if a write may not begin now.
    pub fn write_deadline(&self, wanted: Instant) -> Option<Instant> {
        self.0.lock().filter(|until| Instant::now() < *until).map(|until| wanted.min(until + GRACE))
    }

    pub(super) fn is_open(&self) -> bool {
        self.write_deadline(Instant::now()).is_some()
    }

    pub(super) fn open_until(&self, until: Instant) {
        *self.0.lock() = Some(until);
    }

    pub(super) fn close(&self) {
        *self.0.lock() = None;
    }
}
