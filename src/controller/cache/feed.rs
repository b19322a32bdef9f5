//! How TrainJobs, their children and Events enter and leave the cache.

use std::{collections::HashSet, sync::Arc};

use super::{
    entry::Entry,
    index::{Cache, Cached, Promptness},
};
use crate::{
    api::{object::Key, seen_train_job::SeenTrainJob},
    cluster::time::now,
    observed::{event::SeenEvent, job::SeenJob, pod::SeenPod, service::SeenService},
    render::observed_record::RecordMap,
};

const MAX_TOMBSTONES: usize = 4096;
const MAX_EVENTS_PER_POD: usize = 16;
const MAX_EARLY_EVENTS: usize = 256;

/// Fills in `uid` and `version` for a view that has such fields.
macro_rules! identity {
    () => {
        fn uid(&self) -> &str {
            &self.uid
        }

        fn version(&self) -> u64 {
            self.version
        }
    };
}

impl Cached for SeenTrainJob {
    identity!();

    fn held_version(&self, cache: &Cache) -> Option<u64> {
        Some(cache.entry(&self.key)?.train_job.as_ref()?.version)
    }

    fn store(mut self, cache: &mut Cache) {
        if cache.entry(&self.key).and_then(Entry::uid).is_some_and(|namesake| *namesake != self.uid) {
            cache.retire(&self.key);
        }
        if let Some(why) = &self.unreadable {
            tracing::error!(trainjob = %self.key, error = why, "leaving a TrainJob alone: its status cannot be read");
        }
        // Parsing leaves spare capacity in every list, and a copy has none.
        self.status = self.status.clone();
        let key = self.key.clone();
        let entry = cache.entries.entry(key.clone()).or_default();
        // After a restore, what we remember having done may have been undone.
        entry.session.take_if(|_| entry.train_job.as_ref().is_some_and(|known| known.version > self.version));
        entry.train_job = Some(Arc::new(self));
        entry.share_workload();
        cache.changed(key, Promptness::AtOnce);
    }

    fn remove(self, cache: &mut Cache) {
        if cache.entries.get(&self.key).is_some_and(|entry| entry.uid() == Some(&self.uid)) {
            cache.retire(&self.key);
            cache.changed(self.key, Promptness::AtOnce);
        }
    }

    fn unlisted(cache: &mut Cache, listed: &HashSet<String>) -> Vec<Self> {
        cache
            .entries()
            .filter_map(|entry| entry.train_job.as_deref())
            .filter(|job| !listed.contains(&job.uid))
            .cloned()
            .collect()
    }
}

impl Cache {
    /// Forgets a deleted TrainJob, once its last spans are queued.
    fn retire(&mut self, key: &Key) {
        self.outbox.forget(key, self.view(key));
        let Some(entry) = self.entries.get_mut(key) else { return };
        self.last_readings.extend(entry.read_meter(self.mode, now()));
        (entry.counted, entry.is_counted_up) = (None, false);
        (entry.train_job, entry.session, entry.tombstones) = (None, None, 0);
        (entry.has_posted, entry.acknowledged, entry.heartbeats) = (false, false, None);
        entry.jobs.retain(|job| !job.gone);
        entry.pods.retain(|_, pod| pod.gone.is_none());
    }
}

impl Cached for SeenJob {
    identity!();

    fn held_version(&self, cache: &Cache) -> Option<u64> {
        let jobs = &cache.entry(&self.train_job)?.jobs;
        jobs.iter().find(|known| known.name == self.name && !known.gone).map(|known| known.version)
    }

    fn store(mut self, cache: &mut Cache) {
        let (key, uid) = (self.train_job.clone(), self.uid.clone());
        let jobs = &mut cache.entries.entry(key.clone()).or_default().jobs;
        // A restore can bring back what was deleted.
        jobs.retain(|known| !known.gone || known.uid != self.uid);
        if let Some(at) = jobs.iter().position(|known| known.name == self.name && !known.gone) {
            let known = jobs.swap_remove(at);
            cache.subjects.remove(&known.uid);
            self.refusal =
                known.refusal.clone().filter(|_| known.uid == self.uid && self.short_of_pods && !self.suspended);
        }
        cache.subjects.insert(self.uid.clone(), key.clone());
        jobs.reserve_exact(1);
        jobs.push(Arc::new(self));
        store_early_events(cache, &uid);
        cache.changed(key, Promptness::AtOnce);
    }

    fn remove(self, cache: &mut Cache) {
        cache.subjects.remove(&self.uid);
        let key = self.train_job.clone();
        let Some(entry) = cache.entries.get_mut(&key) else { return };
        entry.jobs.retain(|job| job.uid != self.uid);
        // Its ending may not be on record yet.
        if self.ending.is_some() && entry.uid() == Some(&self.owner) {
            entry.jobs.push(Arc::new(Self { gone: true, ..self }));
        }
        cache.changed(key, Promptness::AtOnce);
    }

    fn unlisted(cache: &mut Cache, listed: &HashSet<String>) -> Vec<Self> {
        let jobs = cache.entries().flat_map(|entry| &entry.jobs);
        jobs.filter(|job| !job.gone && !listed.contains(&job.uid)).map(|job| Self::clone(job)).collect()
    }
}

impl Cached for SeenPod {
    identity!();

    fn held_version(&self, cache: &Cache) -> Option<u64> {
        Some(cache.entry(&self.train_job)?.pods.get(&self.uid)?.version)
    }

    fn listed(self) -> Self {
        self.out_of_order()
    }

    fn store(mut self, cache: &mut Cache) {
        let key = self.train_job.clone();
        let entry = cache.entries.entry(key.clone()).or_default();
        if entry.is_settled(cache.mode, cache.outbox.is_exporting()) {
            return;
        }
        match entry.pods.get(&self.uid) {
            Some(known) if known.gone.is_none() => self.remember(known),
            known => {
                entry.tombstones -= usize::from(known.is_some());
                cache.subjects.insert(self.uid.clone(), key.clone());
            }
        }
        if self.has_ended() {
            entry.forget_heartbeats(&self.uid);
        }
        let uid = self.uid.clone();
        if entry.pods.insert(uid.clone(), Arc::new(self)).is_none() {
            store_early_events(cache, &uid);
        }
        cache.changed(key, Promptness::WithOtherPods);
    }

    fn remove(mut self, cache: &mut Cache) {
        cache.subjects.remove(&self.uid);
        let key = self.train_job.clone();
        let Some(entry) = cache.entries.get_mut(&key) else { return };
        let Some(known) = entry.pods.remove(&self.uid) else { return };
        entry.forget_heartbeats(&self.uid);
        if entry.train_job.is_some() && entry.tombstones < MAX_TOMBSTONES {
            self.gone = Some(now());
            self.remember(&known);
            entry.tombstones += 1;
            entry.pods.insert(self.uid.clone(), Arc::new(self));
        } else {
            entry.heartbeats.iter_mut().for_each(|held| held.forget(&self.uid));
        }
        cache.changed(key, Promptness::WithOtherPods);
    }

    fn unlisted(cache: &mut Cache, listed: &HashSet<String>) -> Vec<Self> {
        let pods = cache.entries().flat_map(|entry| entry.pods.values());
        pods.filter(|pod| pod.gone.is_none() && !listed.contains(&pod.uid)).map(|pod| Self::clone(pod)).collect()
    }
}

/// Events carry no labels, so we are sent everyone's and keep only those about our own pods and Jobs.
impl Cached for SeenEvent {
    identity!();

    fn store(self, cache: &mut Cache) {
        let Some(key) = cache.subjects.get(&self.subject).cloned() else {
            if self.is_worth_holding() {
                cache.early_events.truncate(MAX_EARLY_EVENTS - 1);
                cache.early_events.push_front(self);
            }
            return;
        };
        let Some(entry) = cache.entries.get_mut(&key) else { return };
        if let Some(pod) = entry.pods.get_mut(&self.subject) {
            if !self.is_telling()
                || pod.events.len() >= MAX_EVENTS_PER_POD
                || pod.events.iter().any(|known| known.uid == self.uid)
            {
                return;
            }
            Arc::make_mut(pod).events.push(self);
        } else if let Some(job) = entry.jobs.iter_mut().find(|job| job.uid == self.subject && self.is_refusal()) {
            Arc::make_mut(job).refusal = Some(self.message);
        }
        cache.changed(key, Promptness::WithOtherPods);
    }

    fn remove(self, _: &mut Cache) {}

    fn unlisted(_: &mut Cache, _: &HashSet<String>) -> Vec<Self> {
        Vec::new()
    }
}

fn store_early_events(cache: &mut Cache, subject: &str) {
    let early: Vec<_> = cache.early_events.iter().rev().filter(|event| event.subject == subject).cloned().collect();
    cache.early_events.retain(|event| event.subject != subject);
    early.into_iter().for_each(|event| event.store(cache));
}

impl Cached for SeenService {
    identity!();

    fn store(self, cache: &mut Cache) {
        let services = &mut cache.entries.entry(self.train_job.clone()).or_default().services;
        services.retain(|known| known.uid != self.uid);
        services.reserve_exact(1);
        services.push(self);
    }

    fn remove(self, cache: &mut Cache) {
        if let Some(entry) = cache.entries.get_mut(&self.train_job) {
            entry.services.retain(|known| known.uid != self.uid);
            cache.changed(self.train_job, Promptness::AtOnce);
        }
    }

    fn unlisted(cache: &mut Cache, listed: &HashSet<String>) -> Vec<Self> {
        cache
            .entries()
            .flat_map(|entry| &entry.services)
            .filter(|service| !listed.contains(&service.uid))
            .cloned()
            .collect()
    }
}

impl Cached for RecordMap {
    identity!();

    fn held_version(&self, cache: &Cache) -> Option<u64> {
        Some(cache.entry(&self.train_job)?.record_map.as_ref()?.version)
    }

    fn store(self, cache: &mut Cache) {
        let key = self.train_job.clone();
        cache.entries.entry(key.clone()).or_default().record_map = Some(Box::new(self));
        cache.changed(key, Promptness::AtOnce);
    }

    fn remove(self, cache: &mut Cache) {
        if let Some(entry) = cache.entries.get_mut(&self.train_job) {
            entry.record_map.take_if(|known| known.uid == self.uid);
            cache.changed(self.train_job, Promptness::AtOnce);
        }
    }

    fn unlisted(cache: &mut Cache, listed: &HashSet<String>) -> Vec<Self> {
        cache
            .entries()
            .filter_map(|entry| entry.record_map.as_deref())
            .filter(|map| !listed.contains(&map.uid))
            .cloned()
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(subject: &str, message: &str) -> SeenEvent {
        let (subject, message) = (subject.into(), message.into());
        SeenEvent { subject, message, reason: "FailedCreate".into(), ..SeenEvent::default() }
    }

    #[test]
    fn a_job_gets_the_latest_refusal_that_overtook_it_unless_too_many_others_came_since() {
        for (others, expected) in
            [(0, Some("latest")), (MAX_EARLY_EVENTS - 1, Some("latest")), (MAX_EARLY_EVENTS, None)]
        {
            let mut cache = Cache::default();
            cache.observe(refusal("ours", "first"));
            cache.observe(refusal("ours", "latest"));
            (0..others).for_each(|_| cache.observe(refusal("theirs", "not about our Job")));
            let job = SeenJob { uid: "ours".into(), ..SeenJob::default() };
            cache.observe(job.clone());
            assert_eq!(cache.entries[&job.train_job].jobs[0].refusal.as_deref(), expected, "{others} others");
        }
    }
}
