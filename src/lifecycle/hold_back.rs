//! Keeps what changes all the time from costing a write each time. It rides along with the next one.

use jiff::Timestamp;

use super::bounds::after;
use crate::api::{finding::Finding, record::Record};

/// Progress is stored each time that its run has grown older by this share, within these bounds in seconds.
const AGE_PER_WRITE: i32 = 12;
const WRITE_INTERVALS: (i64, i64) = (5, 60);
/// What a job holds changes with every pod that is placed, and a write for its state nearly always follows within this.
const HOLDING_SECONDS: i64 = 30;

impl Record {
    /// Goes back to `stored`, if nothing that differs from it is worth a write of its own. Returns when it will be.
    pub(crate) fn hold_back(&mut self, stored: &Self, now: Timestamp) -> Option<Timestamp> {
        let due = self.holding_due(stored);
        if self == stored || self.is_progress_due(stored, now) || due.is_some_and(|due| due <= now) {
            return None;
        }
        let Self { training, watching, meter, .. } = stored;
        let mut quiet =
            Self { training: training.clone(), watching: watching.clone(), meter: meter.clone(), ..self.clone() };
        // In a wide job the peers fail one after another. Only that all ranks have changes who is blamed.
        let is_alike =
            |(new, old): &(&mut Finding, &Finding)| new.consequence || new.is_on_all_ranks() == old.is_on_all_ranks();
        quiet.findings.iter_mut().zip(&stored.findings).filter(is_alike).for_each(|(new, old)| new.others = old.others);
        if quiet == *stored {
            *self = quiet;
        }
        due
    }

    /// When a change in what the job holds has lasted long enough to be stored, since readers of the record go by it.
    fn holding_due(&self, stored: &Self) -> Option<Timestamp> {
        let holding = &self.meter.as_ref()?.holding;
        let is_stored = stored.meter.as_ref().is_some_and(|meter| meter.holding == *holding);
        after(holding.since.filter(|_| !is_stored)?, HOLDING_SECONDS)
    }

    fn is_progress_due(&self, stored: &Self, now: Timestamp) -> bool {
        let Some(training) = &self.training else { return false };
        let (from, known) = (training.run.from, stored.training.as_ref().map(|it| it.progress).unwrap_or_default());
        let interval = (now.duration_since(from) / AGE_PER_WRITE).as_secs().clamp(WRITE_INTERVALS.0, WRITE_INTERVALS.1);
        training.progress.step != known.step && now.duration_since(known.time.max(from)).as_secs() >= interval
    }
}
