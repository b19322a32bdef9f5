//! How Kueue's Workloads enter and leave the cache.

use std::{collections::HashSet, sync::Arc};

use super::{
    entry::Entry,
    index::{Cache, Cached, Promptness},
};
use crate::api::{kind, seen_workload::SeenWorkload};

impl Cached for SeenWorkload {
    fn uid(&self) -> &str {
        &self.uid
    }

    fn version(&self) -> u64 {
        self.version
    }

    /// It causes no pass: the record reads it when a suspension ends.
    fn store(mut self, cache: &mut Cache) {
        let Some(key) = self.train_job() else { return };
        if let Some(uid) = &self.preemptor_uid {
            // What we name is shown in this job's trace, so another namespace's jobs stay unnamed.
            let mut neighbours = cache.entries.iter().filter(|(other, _)| other.namespace == key.namespace);
            if let Some((preemptor, _)) = neighbours.find(|(_, entry)| entry.uid() == Some(uid)) {
                self.name_preemptor(kind::TRAIN_JOB.name, preemptor);
            }
        }
        let entry = cache.entries.entry(key).or_default();
        if entry.is_settled(cache.mode, cache.outbox.is_exporting()) {
            return;
        }
        if let Some(known) = entry.workload.as_ref().filter(|known| known.uid == self.uid) {
            match (&mut self.wait, &known.wait) {
                (None, _) => self.wait.clone_from(&known.wait),
                // The preemptor may have been deleted since we learnt its name.
                (Some(wait), Some(earlier)) if self.preemptor_uid == known.preemptor_uid => {
                    wait.preempted_by.clone_from(&earlier.preempted_by)
                }
                _ => {}
            }
        }
        entry.workload = Some(Arc::new(self));
        entry.share_workload();
    }

    fn remove(self, cache: &mut Cache) {
        let Some(key) = self.train_job() else { return };
        if let Some(entry) = cache.entries.get_mut(&key) {
            entry.workload.take_if(|known| known.uid == self.uid);
            entry.share_workload();
            cache.changed(key, Promptness::AtOnce);
        }
    }

    fn unlisted(cache: &mut Cache, listed: &HashSet<String>) -> Vec<Self> {
        let held = cache.entries().filter_map(|entry| entry.workload.as_deref());
        held.filter(|workload| !listed.contains(&workload.uid)).cloned().collect()
    }
}

impl Entry {
    pub(super) fn share_workload(&mut self) {
        if let Some(job) = &mut self.train_job {
            let own = self.workload.clone().filter(|workload| workload.owner_uid == job.uid);
            Arc::make_mut(job).workload = own;
        }
    }
}
