//! Keeps what changes all the time from costing a write each time. It rides along with the next one.

use jiff::Timestamp;

use crate::api::{finding::Finding, record::Record};

/// Progress is stored each time that its run has grown older by this share, within these bounds in seconds.
const AGE_PER_WRITE: i32 = 12;
const WRITE_INTERVALS: (i64, i64) = (5, 60);

impl Record {
    /// Goes back to `stored`, if nothing that differs from it is worth a write of its own.
    pub(crate) fn hold_back(&mut self, stored: &Self, now: Timestamp) {
        if self == stored || self.is_progress_due(stored, now) {
            return;
        }
        let mut quiet = Self { training: stored.training.clone(), watching: stored.watching.clone(), ..self.clone() };
        // In a wide job the peers fail one after another. Only that all ranks have changes who is blamed.
        let is_alike =
            |(new, old): &(&mut Finding, &Finding)| new.consequence || new.is_on_all_ranks() == old.is_on_all_ranks();
        quiet.findings.iter_mut().zip(&stored.findings).filter(is_alike).for_each(|(new, old)| new.others = old.others);
        if quiet == *stored {
            *self = quiet;
        }
    }

    fn is_progress_due(&self, stored: &Self, now: Timestamp) -> bool {
        let Some(training) = &self.training else { return false };
        let (from, known) = (training.run.from, stored.training.as_ref().map(|it| it.progress).unwrap_or_default());
        let interval = (now.duration_since(from) / AGE_PER_WRITE).as_secs().clamp(WRITE_INTERVALS.0, WRITE_INTERVALS.1);
        training.progress.step != known.step && now.duration_since(known.time.max(from)).as_secs() >= interval
    }
}
