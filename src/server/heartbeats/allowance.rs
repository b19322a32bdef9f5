//! A rate limit that allows bursts, and takes one time to remember.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Rate {
    /// How long it takes to earn one more.
    pub every: Duration,
    pub burst: u32,
}

/// When all that has been spent will have been earned back.
#[derive(Clone, Copy, Default)]
pub struct Allowance(Option<Instant>);

impl Allowance {
    pub fn has_some(self, rate: Rate, now: Instant) -> bool {
        self.debt(now) <= rate.every * (rate.burst - 1)
    }

    pub fn is_whole(self, now: Instant) -> bool {
        self.debt(now).is_zero()
    }

    pub fn spend(&mut self, amount: u32, rate: Rate, now: Instant) {
        self.0 = Some(now + self.debt(now) + rate.every * amount);
    }

    fn debt(self, now: Instant) -> Duration {
        self.0.map_or(Duration::ZERO, |until| until.saturating_duration_since(now))
    }
}
