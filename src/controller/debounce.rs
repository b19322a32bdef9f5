//! Lets a routine change of status wait a moment, so that those which follow it share its write.

use std::time::Duration;

use tokio::time::Instant;

use crate::cluster::time::backoff;

const DELAY: Duration = Duration::from_millis(500);
const MAX_DELAY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Debounce {
    since: Option<Instant>,
    /// Writes that have failed in a row.
    failures: u32,
}

impl Debounce {
    /// Notes a change, and returns how much longer it must wait. Later changes do not put the write off.
    pub fn wait(&mut self, now: Instant) -> Duration {
        (*self.since.get_or_insert(now) + backoff(DELAY, self.failures, MAX_DELAY)).duration_since(now)
    }

    /// The passes that come before the next try go on without the write, so it holds up no action.
    pub fn note_failure(&mut self, now: Instant) {
        (self.since, self.failures) = (Some(now), self.failures.saturating_add(1));
    }

    pub fn is_waiting(&self) -> bool {
        self.since.is_some()
    }

    pub fn is_failing(&self) -> bool {
        self.failures > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_is_due_half_a_second_after_the_first_change_and_backs_off_while_it_fails() {
        let (mut debounce, start) = (Debounce::default(), Instant::now());
        let waits = [0, 400, 500, 900].map(|millis| debounce.wait(start + Duration::from_millis(millis)).as_millis());
        assert_eq!(waits, [500, 100, 0, 0]);
        let retries = [(); 7].map(|()| {
            debounce.note_failure(start);
            debounce.wait(start).as_millis()
        });
        assert_eq!(retries, [500, 1000, 2000, 4000, 8000, 10_000, 10_000]);
    }
}
