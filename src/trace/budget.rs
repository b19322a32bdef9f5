//! Keeps a job's spans within its budget, by fixed quotas.

#[doc(hidden)]
pub use crate::released::budget::*;

pub const DEFAULT: u32 = 2000;
pub const MINIMUM: u32 = 200;
/// How many suspensions, run periods and attempts are recorded and traced one by one.
pub const EARLY: u32 = 20;
/// An instant, four phases and a restart.
const SPANS_PER_POD: u32 = 6;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Quota {
    /// The root and the closing `trainjob` span, which are always sent.
    Essential,
    /// Launches and suspensions.
    Frame,
    Reconcile,
    /// The lowest ranks of a run period, traced as they go.
    Live(u32),
    /// The failed and slowest pods of a run period that has ended.
    Notable(u32),
    /// The same for the job's last run period.
    Final,
}

impl Quota {
    // A released enum cannot gain variants, and no run period has these numbers.
    pub(crate) const FINDINGS: Self = Self::Notable(u32::MAX);
    pub(crate) const RECOVERIES: Self = Self::Notable(u32::MAX - 1);

    pub fn spans(self, budget: u32) -> u32 {
        let per_mille: u64 = match self {
            Self::Essential | Self::Frame => 1000,
            Self::Reconcile => 50,
            Self::FINDINGS => 30,
            Self::RECOVERIES => 20,
            Self::Live(0) => 300,
            Self::Live(1) => 100,
            Self::Live(period) if period < EARLY => 13,
            Self::Notable(period) if period < EARLY => 6,
            Self::Live(_) | Self::Notable(_) => 0,
            Self::Final => 90,
        };
        (u64::from(budget) * per_mille / 1000) as u32
    }

    pub fn pods(self, budget: u32) -> u32 {
        self.spans(budget) / SPANS_PER_POD
    }
}

/// The last attempt to get a launch span of its own.
pub fn last_launch(budget: u32) -> u32 {
    (budget / 100).min(EARLY - 1)
}
