//! Which pods may send heartbeats, and how one enters the cache.

use jiff::{SignedDuration, Timestamp};

use super::index::{Cache, Promptness};
use crate::{
    api::heartbeat::{Heartbeat, Reply},
    controller::config::Mode,
    health::reply,
    observed::{heartbeat::Heard, pod::SeenPod},
};

/// What all pods' stacks and collectives may take between them, in equal shares.
const DETAIL_BYTES: usize = 128 << 20;
const INTERVALS_UNTIL_OVERDUE: f32 = 3.0;

/// The seconds between a reporter's heartbeats that the load allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Intervals {
    pub routine: f32,
    pub detailed: f32,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unheard {
    #[error("only a pod of a TrainJob may report, and only until it ends")]
    NotReporting,
    #[error("the pod has no such container")]
    NoSuchContainer,
    #[error("a later heartbeat has arrived already")]
    OutOfOrder,
}

impl Cache {
    /// The pod, if it has not ended and one of a TrainJob's own Jobs made it.
    pub(crate) fn reporting_pod(&self, uid: &str) -> Option<&SeenPod> {
        let key = self.subjects.get(uid)?;
        let entry = self.entries.get(key)?;
        let (train_job, pod) = (entry.train_job.as_ref()?, entry.pods.get(uid)?);
        let is_own = match self.mode {
            Mode::Standalone => self.is_pod_of(uid, key),
            // JobSet owns the Jobs, which can only be told from a namesake's by their age.
            Mode::Observe => entry.jobs.iter().any(|job| job.uid == pod.job_uid && job.created >= train_job.created),
        };
        (is_own && !pod.has_ended()).then_some(pod)
    }

    pub(crate) fn holds_live_pod(&self, uid: &str) -> bool {
        let pod = self.subjects.get(uid).and_then(|key| self.entries.get(key)?.pods.get(uid));
        pod.is_some_and(|pod| !pod.has_ended())
    }

    /// The caller has made sure that the heartbeat comes from the pod that it names.
    pub(crate) fn hear(&mut self, heartbeat: Heartbeat, load: Intervals, now: Timestamp) -> Result<Reply, Unheard> {
        let pod = self.reporting_pod(&heartbeat.pod).ok_or(Unheard::NotReporting)?;
        if !pod.all_containers().any(|container| container.name == heartbeat.container) {
            return Err(Unheard::NoSuchContainer);
        }
        let key = pod.train_job.clone();
        let entry = self.entries.get_mut(&key).ok_or(Unheard::NotReporting)?;
        if entry.heartbeats.as_ref().is_some_and(|held| held.has_later(&heartbeat, now)) {
            return Err(Unheard::OutOfOrder);
        }
        let job = entry.train_job.as_ref().ok_or(Unheard::NotReporting)?;
        let pod = entry.pods.get(&heartbeat.pod).ok_or(Unheard::NotReporting)?;
        let mut reply = reply::to(&heartbeat, pod, job, entry.record(self.mode), load.routine);
        if reply.detail {
            reply.interval_seconds = reply.interval_seconds.min(load.detailed);
        }
        let patience = INTERVALS_UNTIL_OVERDUE * reply.interval_seconds.max(load.detailed);
        let heard = Heard { heartbeat, at: now, expires: now + SignedDuration::from_secs_f32(patience) };
        if entry.heartbeats.get_or_insert_default().hold(heard, DETAIL_BYTES / self.subjects.len().max(1)) {
            self.touched.push((key, Promptness::WithOtherPods));
        }
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        observed::job::SeenJob,
        testing::{UID, at, from, pod, train_job},
    };

    const LOAD: Intervals = Intervals { routine: 20.0, detailed: 2.0 };

    fn member() -> SeenPod {
        let train_job = train_job(json!({})).key;
        SeenPod { train_job, job_uid: "job".into(), set_uid: UID.into(), ..pod(0, Some(1), json!({})) }
    }

    fn cache(mode: Mode, owner: &str, created: i64) -> Cache {
        let mut cache = Cache::new(mode, 0);
        cache.observe(train_job(json!({})));
        let job = SeenJob { uid: "job".into(), owner: owner.into(), created: at(created), ..SeenJob::default() };
        cache.observe(SeenJob { train_job: member().train_job, ..job });
        cache.observe(member());
        cache
    }

    fn report(sequence: u64, idle: u32) -> Heartbeat {
        from(json!({"pod": "pod-0", "container": "node", "sequence": sequence, "ranks": [{"idleSeconds": idle}]}))
    }

    fn expiries(cache: &Cache) -> Vec<Timestamp> {
        cache.family(&member().train_job).unwrap().heartbeats.iter().map(|heard| heard.expires).collect()
    }

    #[test]
    fn only_a_pod_of_the_train_jobs_own_jobs_reports() {
        for (mode, owner, created, reports) in [
            (Mode::Standalone, UID, 1, true),
            (Mode::Standalone, "another", 1, false),
            (Mode::Observe, "a JobSet", 1, true),
            (Mode::Observe, "a namesake's JobSet", -1, false),
        ] {
            assert_eq!(cache(mode, owner, created).reporting_pod("pod-0").is_some(), reports, "{mode:?} {owner}");
        }
    }

    #[test]
    fn a_suspect_reports_sooner_and_is_overdue_sooner() {
        let mut cache = cache(Mode::Standalone, UID, 1);
        for (sequence, idle, interval) in [(1, 0, 20), (2, 600, 2)] {
            assert_eq!(cache.hear(report(sequence, idle), LOAD, at(0)).unwrap().interval_seconds, interval as f32);
            assert_eq!(expiries(&cache), [at(3 * interval)]);
        }
    }

    #[test]
    fn a_heartbeat_goes_with_its_pod_or_its_job() {
        let ends: [fn(&mut Cache); 3] = [
            |cache| cache.observe(SeenPod { terminal: true, version: 1, ..member() }),
            |cache| cache.observe_deletion(member()),
            |cache| {
                cache.observe_deletion(train_job(json!({})));
                cache.observe(train_job(json!({})));
            },
        ];
        for end in ends {
            let mut cache = cache(Mode::Standalone, UID, 1);
            cache.hear(report(1, 0), LOAD, at(0)).unwrap();
            end(&mut cache);
            assert_eq!(expiries(&cache), []);
        }
    }
}
