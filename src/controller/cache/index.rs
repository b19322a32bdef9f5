//! The cache itself: one entry for each TrainJob, with its children.

use std::{
    any::TypeId,
    collections::{HashMap, HashSet, VecDeque},
    fmt::Debug,
    sync::Arc,
};

use jiff::Timestamp;
use opentelemetry_sdk::trace::SpanData;
use serde::de::DeserializeOwned;

use super::{entry::Entry, meters::Reading, settings::Settings};
use crate::{
    api::{
        object::Key,
        record::{Origin, Record},
        seen_train_job::SeenTrainJob,
    },
    controller::{config::Mode, session::Session},
    delivery::outbox::{CaughtUp, Sender, View},
    observed::{event::SeenEvent, family::Family},
};

/// A larger spec is read afresh when it is needed.
const MAX_SPEC_BYTES: usize = 32 << 10;

/// A kind of object that the cache holds.
pub trait Cached: Clone + Debug + DeserializeOwned + Send + 'static {
    fn uid(&self) -> &str;
    fn version(&self) -> u64;
    /// The version of the object under this one's name, for the kinds that we write ourselves.
    fn held_version(&self, _: &Cache) -> Option<u64> {
        None
    }
    /// The same, when it comes from a list and not from a watch.
    fn listed(self) -> Self {
        self
    }
    fn store(self, cache: &mut Cache);
    fn remove(self, cache: &mut Cache);
    /// Those held whose UID is not among `listed`.
    fn unlisted(cache: &mut Cache, listed: &HashSet<String>) -> Vec<Self>;
}

#[derive(Default)]
pub struct Cache {
    pub(super) mode: Mode,
    pub(super) entries: HashMap<Key, Entry>,
    /// Pods and Jobs by UID, for routing Events and checking tokens.
    pub(super) subjects: HashMap<String, Key>,
    /// The latest Events about subjects that we do not know. One may have overtaken its subject, on another watch.
    pub(super) early_events: VecDeque<SeenEvent>,
    /// How far each kind's watch has got.
    positions: HashMap<TypeId, u64>,
    pub settings: Settings,
    pub outbox: Sender,
    /// Jobs to reconcile, and how soon. The caller drains it.
    pub(crate) touched: Vec<(Key, Promptness)>,
    /// The last GPU time of jobs that have been deleted. The caller drains it.
    pub(crate) last_readings: Vec<Reading>,
}

/// How soon a change calls for a pass.
#[derive(Clone, Copy)]
pub(crate) enum Promptness {
    AtOnce,
    WithOtherPods,
}

impl Cache {
    pub fn new(mode: Mode, span_budget: u32) -> Self {
        Self { mode, outbox: Sender::new(span_budget), ..Self::default() }
    }

    pub(crate) fn read_meters(&mut self, until: Timestamp) -> Vec<Reading> {
        self.entries.values_mut().filter_map(|entry| entry.read_meter(self.mode, until)).collect()
    }

    pub fn observe<V: Cached>(&mut self, view: V) {
        self.advance(&view);
        self.store_if_newer(view);
    }

    /// A list can be older than what we have seen, if etcd has been restored.
    pub(crate) fn begin_list<V: Cached>(&mut self) {
        self.positions.remove(&TypeId::of::<V>());
    }

    /// A list is the truth, whatever its versions.
    pub(crate) fn observe_listed<V: Cached>(&mut self, view: V) {
        self.advance(&view);
        view.listed().store(self);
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
            self.store_if_newer(view);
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
        keys.into_iter().for_each(|key| self.changed(key, Promptness::AtOnce));
    }

    /// `None` if the job is not ours to reconcile.
    pub(crate) fn check_out(&mut self, key: &Key) -> Option<(Family, Box<Session>)> {
        let entry = self.entries.get_mut(key)?;
        entry.train_job.as_ref().filter(|job| !job.deleting && !job.managed_elsewhere && job.unreadable.is_none())?;
        Some((entry.family(self.mode)?, entry.session.take().unwrap_or_default()))
    }

    pub(crate) fn check_in(&mut self, job: &SeenTrainJob, session: Box<Session>) {
        let (mode, exporting) = (self.mode, self.outbox.is_exporting());
        let Some(entry) = self.entry_of(job) else { return };
        if !entry.is_traced(mode, exporting) {
            entry.drop_spent_tombstones(mode);
        }
        if !entry.is_settled(mode, exporting) || session.is_needed() {
            entry.session = Some(session);
        }
    }

    /// A deleted Job is kept until a plan that knew of its ending has been committed.
    pub(crate) fn drop_deleted_jobs(&mut self, committed: &Family) {
        let is_on_record = |uid: &String| committed.jobs.iter().any(|seen| seen.gone && seen.uid == *uid);
        if let Some(entry) = self.entry_of(&committed.train_job) {
            entry.jobs.retain(|job| !job.gone || !is_on_record(&job.uid));
        }
    }

    /// Hands a pass's spans to the outbox.
    pub fn post(&mut self, job: &SeenTrainJob, origin: &Origin, spans: Vec<SpanData>) {
        let mode = self.mode;
        let Some(entry) = self.entry_of(job).filter(|entry| !entry.is_settled(mode, true)) else { return };
        if !std::mem::replace(&mut entry.has_posted, true) || !spans.is_empty() {
            entry.acknowledged = false;
            self.outbox.post(job, origin, spans);
            self.outbox.mark(job);
        }
    }

    /// What a job's spans are derived from.
    pub(crate) fn view(&self, key: &Key) -> Option<View> {
        let entry = self.entries.get(key)?;
        Some((entry.family(self.mode)?, entry.record(self.mode).cloned()))
    }

    pub(crate) fn note_caught_up(&mut self, CaughtUp { job, for_good }: CaughtUp) {
        // It may have changed again since the collector answered.
        let Some(entry) = self.entries.get_mut(&job).filter(|_| !self.outbox.is_marked(&job)) else { return };
        entry.drop_spent_tombstones(self.mode);
        entry.acknowledged = for_good;
        self.touched.extend(for_good.then_some((job, Promptness::AtOnce)));
    }

    fn entry_of(&mut self, job: &SeenTrainJob) -> Option<&mut Entry> {
        self.entries.get_mut(&job.key).filter(|entry| entry.uid() == Some(&job.uid))
    }

    /// The watch echoes our own writes, and can be behind them.
    fn store_if_newer<V: Cached>(&mut self, view: V) {
        if view.held_version(self).is_none_or(|held| held < view.version()) {
            view.store(self);
        }
    }

    fn advance<V: Cached>(&mut self, view: &V) {
        let position = self.positions.entry(TypeId::of::<V>()).or_default();
        *position = view.version().max(*position);
    }

    /// Schedules a pass and an export, and frees what the entry no longer needs.
    pub(super) fn changed(&mut self, key: Key, promptness: Promptness) {
        let (mode, exporting) = (self.mode, self.outbox.is_exporting());
        let Some(entry) = self.entries.get_mut(&key) else { return };
        if entry.is_settled(mode, exporting) {
            std::mem::take(&mut entry.pods).keys().for_each(|uid| drop(self.subjects.remove(uid)));
            entry.jobs.iter().for_each(|job| drop(self.subjects.remove(&job.uid)));
            self.outbox.forget(&key, None);
            (entry.workload, entry.heartbeats) = (None, None);
            entry.train_job.iter_mut().for_each(|job| Arc::make_mut(job).shed());
        } else if let Some(job) = entry.train_job.as_ref().filter(|_| entry.is_traced(mode, exporting)) {
            self.outbox.mark(job);
            entry.acknowledged = false;
        }
        // Observe mode's webhook reads the spec from here until there is a record.
        if mode == Mode::Standalone || entry.record(mode).is_some() {
            let large = entry.train_job.iter_mut().filter(|job| job.spec_bytes() > MAX_SPEC_BYTES);
            large.for_each(|job| Arc::make_mut(job).drop_spec());
        }
        if entry.train_job.is_some() {
            self.touched.push((key, promptness));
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
