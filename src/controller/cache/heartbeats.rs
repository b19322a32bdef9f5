//! The latest heartbeat of each reporter. Taking one in marks nothing for export, and does not look at the job's other pods.

use std::{collections::HashMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::heartbeat::Heartbeat,
    health::reply,
    observed::{abridge::abridge, heartbeat::Heard},
};

const ROUTINE_PASS: SignedDuration = SignedDuration::from_secs(5);
const PASSES_UNTIL_OVERDUE: i32 = 6;
/// A pass looks at every pod, so in a job of at least this many, news shares one.
const LARGE_JOB: usize = 256;
/// How long after a pass that job's news waits, for each pod.
const PAUSE_FOR_EACH_POD: SignedDuration = SignedDuration::from_micros(500);

#[derive(Default)]
pub(super) struct Heartbeats {
    /// By the pod's UID, one for each container that reports.
    latest: HashMap<String, Vec<Arc<Heard>>>,
    /// When a heartbeat last called for a pass.
    woken: Timestamp,
    has_news: bool,
}

impl Heartbeats {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Heard>> {
        self.latest.values().flatten()
    }

    pub fn forget(&mut self, pod: &str) {
        self.latest.remove(pod);
    }

    /// Rank 0 may be killed with no last words, and its last heartbeat is then all that we know of the steps since our last write.
    pub fn forget_unless_first(&mut self, pod: &str) {
        let ranks = self.latest.get(pod).into_iter().flatten().flat_map(|heard| &heard.heartbeat.ranks);
        if !ranks.into_iter().any(|report| report.rank == 0 && report.step > 0) {
            self.forget(pod);
        }
    }

    /// A node's clock can be set back, so a report that is overdue holds back no other.
    pub fn has_later(&self, heartbeat: &Heartbeat, now: Timestamp) -> bool {
        let place = |it: &Heartbeat| (it.started, it.sequence);
        self.previous(heartbeat).is_some_and(|held| now < held.expires && place(&held.heartbeat) >= place(heartbeat))
    }

    /// Returns whether the job is due for a pass. `room` is the bytes that the pod's detail may take.
    pub fn hold(&mut self, mut heard: Heard, room: usize) -> bool {
        self.has_news |= reply::is_news(&heard.heartbeat, self.previous(&heard.heartbeat).map(|it| &it.heartbeat));
        // Where reports are far apart, passes that came no less often would go over the same ones again and again.
        let routine = ROUTINE_PASS.max(heard.expires.duration_since(heard.at) / PASSES_UNTIL_OVERDUE);
        let (now, of_pod) = (heard.at, self.latest.entry(heard.heartbeat.pod.clone()).or_default());
        of_pod.retain(|held| held.heartbeat.container != heard.heartbeat.container);
        abridge(&mut heard.heartbeat, room / (of_pod.len() + 1));
        of_pod.reserve_exact(1);
        of_pod.push(Arc::new(heard));

        let pause = match self.latest.len() {
            ..LARGE_JOB if self.has_news => SignedDuration::ZERO,
            pods if self.has_news => ROUTINE_PASS.min(PAUSE_FOR_EACH_POD * pods as i32),
            _ => routine,
        };
        let is_due = now.duration_since(self.woken).abs() >= pause;
        if is_due {
            (self.woken, self.has_news) = (now, false);
        }
        is_due
    }

    fn previous(&self, heartbeat: &Heartbeat) -> Option<&Arc<Heard>> {
        self.latest.get(&heartbeat.pod)?.iter().find(|held| held.heartbeat.container == heartbeat.container)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    fn heard(pod: usize, second: i64, restarts: u32) -> Heard {
        let heartbeat = Heartbeat { pod: pod.to_string(), started: 5, sequence: 5, restarts, ..Heartbeat::default() };
        Heard { heartbeat, at: at(second), expires: at(second + 6) }
    }

    #[test]
    fn news_calls_for_a_pass_at_once_and_the_rest_every_five_seconds() {
        let mut held = Heartbeats::default();
        let reports = [(0, 0), (2, 0), (4, 0), (6, 0), (6, 1), (8, 1)];
        let due = reports.map(|(second, restarts)| held.hold(heard(0, second, restarts), 0));
        assert_eq!(due, [true, false, false, true, true, false]);
        assert_eq!(held.all().count(), 1);
    }

    #[test]
    fn routine_passes_grow_apart_as_the_reports_do() {
        let mut held = Heartbeats::default();
        let due =
            [0, 10, 24, 25].map(|second| held.hold(Heard { expires: at(second + 150), ..heard(0, second, 0) }, 0));
        assert_eq!(due, [true, false, false, true]);
    }

    #[test]
    fn a_large_jobs_news_shares_a_pass_and_is_not_forgotten() {
        let mut held = Heartbeats::default();
        assert_eq!((0..2000).filter(|pod| held.hold(heard(*pod, 0, 0), 0)).count(), LARGE_JOB - 1);
        assert_eq!([1, 2].map(|second| held.hold(heard(0, second, 0), 0)), [true, false]);
    }

    #[test]
    fn an_earlier_report_is_known_as_such_until_the_one_held_is_overdue() {
        let mut held = Heartbeats::default();
        held.hold(heard(0, 0, 0), 0);
        for (started, sequence, second, is_late) in
            [(5, 6, 1, false), (6, 0, 1, false), (5, 5, 1, true), (4, 9, 1, true), (4, 9, 6, false)]
        {
            let next = Heartbeat { started, sequence, ..heard(0, 0, 0).heartbeat };
            assert_eq!(held.has_later(&next, at(second)), is_late, "{started} {sequence} at {second}");
        }
    }
}
