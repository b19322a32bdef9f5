//! How much of each job's GPU time the metrics have been given, so that they are given each second once.

use std::sync::Arc;

use jiff::Timestamp;

use super::entry::Entry;
use crate::{
    api::seen_train_job::SeenTrainJob,
    controller::config::Mode,
    lifecycle::usage::{Unit, Usage},
};

/// A job, and its GPU time since it was last read.
pub(crate) type Reading = (Arc<SeenTrainJob>, Usage);

impl Entry {
    pub(super) fn read_meter(&mut self, mode: Mode, until: Timestamp) -> Option<Reading> {
        let record = self.record(mode).filter(|_| !self.is_counted_up)?;
        let family = self.family(mode)?;
        let usage = record.usage_seen(&family, Unit::Gpu, until);
        self.is_counted_up = record.state.is_final();
        if usage.total() == 0.0 {
            return None;
        }
        let mut counted = self.counted.take().unwrap_or_default();
        let more = usage.beyond(&counted);
        *counted += &more;
        self.counted = (!self.is_counted_up).then_some(counted);
        Some((family.train_job, more))
    }
}
