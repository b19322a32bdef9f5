//! What the watches have seen, grouped by TrainJob so that no event needs a scan.

mod feed;
mod outbox;
mod settings;
mod workloads;

use std::{
    any::TypeId,
    collections::{HashMap, HashSet},
    fmt::Debug,
    sync::Arc,
    time::Duration,
};

pub use feed::{RecordMap, Service};
pub use outbox::{Batch, Delivery, Outbox};
use serde::de::DeserializeOwned;
pub use settings::{ClusterRuntime, Namespace, Policy, Runtime, Settings, Shared};

use super::{Mode, pass::Session};
use crate::{
    api::{
        record::Record,
        seen::{Family, Key, SeenJob, SeenPod, SeenTrainJob, SeenWorkload},
    },
    plan::observe::Notebook,
};

/// A kind of object that the cache holds.
pub trait Cached: Clone + Debug + DeserializeOwned + Send + 'static {
    fn uid(&self) -> &str;
    fn version(&self) -> u64;
    /// Stores it, unless a later state is there already.
    fn store(self, cache: &mut Cache);
    fn remove(self, cache: &mut Cache);
    /// Those held whose UID is not among `listed`.
    fn unlisted(cache: &mut Cache, listed: &HashSet<String>) -> Vec<Self>;
}

#[derive(Default)]
pub struct Cache {
    mode: Mode,
    entries: HashMap<Key, Entry>,
    /// Pods and Jobs by UID, for routing Events and checking tokens.
    subjects: HashMap<String, Key>,
    /// How far each kind's watch has got.
    positions: HashMap<TypeId, u64>,
    pub settings: Settings,
    pub outbox: Outbox,
    /// Jobs to reconcile, and how soon. The caller drains it.
    pub(super) touched: Vec<(Key, Duration)>,
}

#[derive(Default)]
pub struct Entry {
    pub train_job: Option<Arc<SeenTrainJob>>,
    jobs: Vec<Arc<SeenJob>>,
    pods: HashMap<String, Arc<SeenPod>>,
    /// How many of `pods` are deleted, and kept for their spans and totals.
    tombstones: usize,
    services: Vec<Service>,
    record_map: Option<Box<RecordMap>>,
    /// Kueue's. The TrainJob shares it, once that has arrived too.
    workload: Option<Arc<SeenWorkload>>,
    /// Absent while a pass has it, and once the job is settled.
    pub(super) session: Option<Box<Session>>,
    delivery: Option<Box<Delivery>>,
}

impl Cache {
    pub fn new(mode: Mode, span_budget: u32) -> Self {
        Self { mode, outbox: Outbox::new(span_budget), ..Self::default() }
    }

    pub fn observe<V: Cached>(&mut self, view: V) {
        self.advance(&view);
        view.store(self);
    }

    pub fn observe_deletion<V: Cached>(&mut self, view: V) {
        self.advance(&view);
        view.remove(self);
    }

    /// Catches up on deletions that happened between two lists.
    pub fn keep_only<V: Cached>(&mut self, listed: &HashSet<String>) {
        V::unlisted(self, listed).into_iter().for_each(|view| view.remove(self));
    }

    /// Stores the reply to a call of ours, so that the next plan sees it. The watch's echo then causes no pass.
    pub fn write_through<V: Cached>(&mut self, view: V) {
        // If the watch is past it, the object may have been deleted since.
        if view.version() > self.positions.get(&TypeId::of::<V>()).copied().unwrap_or(0) {
            let touched = self.touched.len();
            view.store(self);
            self.touched.truncate(touched);
        }
    }

    pub fn entry(&self, key: &Key) -> Option<&Entry> {
        self.entries.get(key)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values()
    }

    pub fn family(&self, key: &Key) -> Option<Family> {
        self.entries.get(key)?.family(self.mode)
    }

    pub fn record<'a>(&self, entry: &'a Entry) -> Option<&'a Record> {
        entry.record(self.mode)
    }

    /// Whether the pod was made by one of this TrainJob's own Jobs. Its labels alone would prove nothing.
    pub fn is_pod_of(&self, pod_uid: &str, key: &Key) -> bool {
        let Some(entry) = self.entries.get(key) else { return false };
        let (Some(train_job), Some(pod)) = (&entry.train_job, entry.pods.get(pod_uid)) else { return false };
        entry.jobs.iter().any(|job| job.uid == pod.job_uid && job.owner == train_job.uid)
    }

    /// Finished, with no Job left to stop.
    pub fn is_over(&self, key: &Key) -> bool {
        self.entries.get(key).is_some_and(|entry| {
            entry.record(self.mode).is_some_and(|record| record.state.is_final())
                && entry.jobs.iter().all(|job| job.is_over())
        })
    }

    pub fn touch_all(&mut self) {
        let keys: Vec<_> = self.entries.keys().cloned().collect();
        keys.into_iter().for_each(|key| self.changed(key, Duration::ZERO));
    }

    pub(super) fn check_out(&mut self, key: &Key) -> Option<(Family, Box<Session>)> {
        let entry = self.entries.get_mut(key)?;
        let family = entry
            .family(self.mode)
            .filter(|family| !family.train_job.deleting && !family.train_job.managed_elsewhere)?;
        Some((family, entry.session.take().unwrap_or_default()))
    }

    /// `recorded` is what the pass saw, if its stored status takes account of it all.
    pub(super) fn check_in(&mut self, job: &SeenTrainJob, session: Box<Session>, recorded: Option<&Family>) {
        let (mode, exporting) = (self.mode, self.outbox.is_exporting());
        let Some(entry) = self.entries.get_mut(&job.key).filter(|entry| entry.uid() == Some(&job.uid)) else { return };
        let known_gone = |job: &SeenJob| {
            recorded.is_some_and(|family| family.jobs.iter().any(|seen| seen.gone && seen.uid == job.uid))
        };
        entry.jobs.retain(|job| !job.gone || !known_gone(job));
        if !entry.is_traced(mode, exporting) {
            entry.drop_spent_tombstones(mode);
        }
        if !entry.is_settled(mode, exporting) || session.is_retrying() {
            entry.session = Some(session);
        }
    }

    fn advance<V: Cached>(&mut self, view: &V) {
        let position = self.positions.entry(TypeId::of::<V>()).or_default();
        *position = view.version().max(*position);
    }

    /// Schedules a pass and an export, and frees what the entry no longer needs.
    fn changed(&mut self, key: Key, delay: Duration) {
        let (mode, exporting) = (self.mode, self.outbox.is_exporting());
        let Some(entry) = self.entries.get_mut(&key) else { return };
        if entry.is_settled(mode, exporting) {
            std::mem::take(&mut entry.pods).keys().for_each(|uid| drop(self.subjects.remove(uid)));
            entry.jobs.iter().for_each(|job| drop(self.subjects.remove(&job.uid)));
            self.outbox.forget(entry.delivery.take());
            entry.workload = None;
            entry.train_job.iter_mut().for_each(|job| Arc::make_mut(job).shed());
        } else if entry.is_traced(mode, exporting) {
            self.outbox.mark(&key, entry.delivery.get_or_insert_default());
        }
        if entry.train_job.is_some() {
            self.touched.push((key, delay));
        } else if entry.jobs.is_empty()
            && entry.pods.is_empty()
            && entry.services.is_empty()
            && entry.record_map.is_none()
            && entry.workload.is_none()
        {
            self.entries.remove(&key);
        }
    }
}

impl Entry {
    /// The Service that this TrainJob owns.
    pub fn service(&self) -> Option<&Service> {
        self.services.iter().find(|service| Some(&service.owner) == self.uid())
    }

    /// Observe mode's ConfigMap, if it is this TrainJob's own.
    pub fn record_map(&self) -> Option<&RecordMap> {
        self.record_map.as_deref().filter(|map| Some(&map.owner) == self.uid())
    }

    pub fn notebook(&self) -> Option<&Notebook> {
        self.record_map()?.notebook.as_deref()
    }

    pub fn is_acknowledged(&self) -> bool {
        self.delivery.as_ref().is_some_and(|delivery| delivery.acknowledged)
    }

    fn uid(&self) -> Option<&String> {
        self.train_job.as_ref().map(|job| &job.uid)
    }

    fn record(&self, mode: Mode) -> Option<&Record> {
        match mode {
            Mode::Standalone => self.train_job.as_ref()?.status.record.as_ref(),
            Mode::Observe => self.notebook().map(|notebook| &notebook.record),
        }
    }

    fn family(&self, mode: Mode) -> Option<Family> {
        let (jobs, pods) = (self.jobs.iter().cloned(), self.pods.values().cloned());
        Some(Family::gather(self.train_job.clone()?, jobs, pods, mode == Mode::Standalone))
    }

    fn is_traced(&self, mode: Mode, exporting: bool) -> bool {
        let origin = self.record(mode).and_then(|record| record.origin.as_ref());
        exporting
            && origin
                .or(self.delivery.as_ref().and_then(|delivery| delivery.origin.as_ref()))
                .is_some_and(|origin| origin.is_exported())
    }

    /// Finished, with nothing left to export.
    fn is_settled(&self, mode: Mode, exporting: bool) -> bool {
        match self.record(mode) {
            Some(record) => record.state.is_final() && (record.delivered || !self.is_traced(mode, exporting)),
            None => self.train_job.as_ref().is_some_and(|job| job.status.outcome().is_some()),
        }
    }

    /// Deleted pods are needed until their stint's totals are on record.
    fn drop_spent_tombstones(&mut self, mode: Mode) {
        if self.tombstones > 0 {
            let mut pods = std::mem::take(&mut self.pods);
            if let Some(record) = self.record(mode) {
                pods.retain(|_, pod| {
                    pod.gone.is_none() || record.stint_of(pod).is_some_and(|stint| stint.until.is_none())
                });
            }
            self.tombstones = pods.values().filter(|pod| pod.gone.is_some()).count();
            self.pods = pods;
        }
    }
}
