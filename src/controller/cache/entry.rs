//! All that the cache holds for one TrainJob.

use std::{collections::HashMap, sync::Arc};

use super::heartbeats::Heartbeats;
use crate::{
    api::{record::Record, seen_train_job::SeenTrainJob, seen_workload::SeenWorkload},
    controller::{config::Mode, session::Session},
    lifecycle::usage::Usage,
    observed::{family::Family, job::SeenJob, pod::SeenPod, service::SeenService},
    render::observed_record::{ObservedRecord, RecordMap},
};

#[derive(Default)]
pub struct Entry {
    pub train_job: Option<Arc<SeenTrainJob>>,
    pub(super) jobs: Vec<Arc<SeenJob>>,
    pub(super) pods: HashMap<String, Arc<SeenPod>>,
    /// How many of `pods` are deleted, and kept for their spans and totals.
    pub(super) tombstones: usize,
    /// Of pods that have not ended, and of rank 0's for as long as that is held.
    pub(super) heartbeats: Option<Box<Heartbeats>>,
    pub(super) services: Vec<SeenService>,
    pub(super) record_map: Option<Box<RecordMap>>,
    /// Kueue's. The TrainJob shares it, once that has arrived too.
    pub(super) workload: Option<Arc<SeenWorkload>>,
    /// Absent while a pass has it, and once the job is settled.
    pub(super) session: Option<Box<Session>>,
    /// A pass has handed spans to the outbox, which can be before the record is stored.
    pub(super) has_posted: bool,
    /// The job has finished, and the collector has all of its spans.
    pub(super) acknowledged: bool,
    /// The GPU time that this leader, or those before it, have counted.
    pub(super) counted: Option<Box<Usage>>,
    /// The job has finished, and all of it has been counted.
    pub(super) is_counted_up: bool,
}

impl Entry {
    /// The Service that this TrainJob owns.
    pub fn service(&self) -> Option<&SeenService> {
        self.services.iter().find(|service| Some(&service.owner) == self.uid())
    }

    /// Observe mode's ConfigMap, if it is this TrainJob's own.
    pub fn record_map(&self) -> Option<&RecordMap> {
        self.record_map.as_deref().filter(|map| Some(&map.owner) == self.uid())
    }

    pub fn observed_record(&self) -> Option<&ObservedRecord> {
        self.record_map()?.notebook.as_deref()
    }

    pub fn is_acknowledged(&self) -> bool {
        self.acknowledged
    }

    pub(super) fn uid(&self) -> Option<&String> {
        self.train_job.as_ref().map(|job| &job.uid)
    }

    pub(super) fn record(&self, mode: Mode) -> Option<&Record> {
        match mode {
            Mode::Standalone => self.train_job.as_ref()?.status.record.as_ref(),
            Mode::Observe => self.observed_record().map(|observed| &observed.record),
        }
    }

    pub(super) fn family(&self, mode: Mode) -> Option<Family> {
        let (jobs, pods) = (self.jobs.iter().cloned(), self.pods.values().cloned());
        let family = Family::gather(self.train_job.clone()?, jobs, pods, mode == Mode::Standalone);
        Some(Family { heartbeats: self.heartbeats.iter().flat_map(|held| held.all()).cloned().collect(), ..family })
    }

    pub(super) fn forget_heartbeats(&mut self, pod: &str) {
        self.heartbeats.iter_mut().for_each(|held| held.forget_unless_first(pod));
    }

    pub(super) fn is_traced(&self, mode: Mode, exporting: bool) -> bool {
        let origin = self.record(mode).and_then(|record| record.origin.as_ref());
        exporting && origin.map_or(self.has_posted, |origin| origin.is_exported())
    }

    /// Finished, with nothing left to export, and no pod left to delete.
    pub(super) fn is_settled(&self, mode: Mode, exporting: bool) -> bool {
        match self.record(mode) {
            Some(record) if !record.given_up.is_empty() => false,
            Some(record) => record.state.is_final() && (record.delivered || !self.is_traced(mode, exporting)),
            None => self.train_job.as_ref().is_some_and(|job| job.status.outcome().is_some()),
        }
    }

    /// Deleted pods are needed until their period's totals are on record.
    pub(super) fn drop_spent_tombstones(&mut self, mode: Mode) {
        if self.tombstones > 0 {
            let mut pods = std::mem::take(&mut self.pods);
            if let Some(record) = self.record(mode) {
                let is_spent = |pod: &SeenPod| {
                    pod.gone.is_some() && record.period_of(pod).is_none_or(|period| period.until.is_some())
                };
                for (uid, _) in Vec::from_iter(pods.extract_if(|_, pod| is_spent(pod))) {
                    self.heartbeats.iter_mut().for_each(|held| held.forget(&uid));
                }
            }
            self.tombstones = pods.values().filter(|pod| pod.gone.is_some()).count();
            self.pods = pods;
        }
    }
}
