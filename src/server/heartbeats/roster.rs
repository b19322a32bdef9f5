//! The pods that report to this replica: their reviewed tokens, how often each may report, and the load of them all.
//!
//! A token that has been reviewed is let in whatever anyone else sends. A review that succeeds is charged to its pod, and one
//! that fails to the address that it came from, so nobody can use up another's allowance.

use std::{
    collections::HashMap,
    net::IpAddr,
    time::{Duration, Instant},
};

use super::allowance::{Allowance, Rate};
use crate::controller::cache::reporters::Intervals;

/// A pod sends a few in a row when it has news.
const REPORTS: Rate = Rate { every: Duration::from_millis(200), burst: 20 };
/// A report counts once more for each of these.
const BYTES_A_REPORT: usize = 64 << 10;
const NEW_TOKENS: Rate = Rate { every: Duration::from_secs(10), burst: TOKENS_A_POD as u32 };
const FAILED_REVIEWS: Rate = Rate { every: Duration::from_secs(1), burst: 10 };
const TOKENS_A_POD: usize = 4;

const SHORTEST_INTERVAL: f32 = 2.0;
const LONGEST_INTERVAL: f32 = 60.0;
/// What the intervals aim at. Among 2,000 pods that is 5 s, which still shows a standstill before it becomes a finding.
const REPORTS_A_SECOND: f32 = 400.0;
/// On top of those, from the pods that are asked for detail.
const DETAILED_REPORTS_A_SECOND: f32 = 800.0;

/// A token's SHA-256.
pub type Digest = [u8; 32];

#[derive(Default)]
pub struct Roster {
    /// By UID.
    pods: HashMap<String, Pod>,
    /// How many of them were last asked for detail.
    detailed: usize,
    failures: HashMap<IpAddr, Allowance>,
}

#[derive(Default)]
struct Pod {
    /// The newest first.
    tokens: Vec<Digest>,
    new_tokens: Allowance,
    reports: Allowance,
    is_detailed: bool,
}

impl Roster {
    pub fn knows(&self, pod: &str, token: &Digest) -> bool {
        self.pods.get(pod).is_some_and(|pod| pod.tokens.contains(token))
    }

    pub fn may_review(&self, pod: &str, from: IpAddr, now: Instant) -> bool {
        self.failures.get(&from).is_none_or(|failures| failures.has_some(FAILED_REVIEWS, now))
            && self.pods.get(pod).is_none_or(|pod| pod.new_tokens.has_some(NEW_TOKENS, now))
    }

    pub fn note_valid(&mut self, pod: &str, token: Digest, now: Instant) {
        let pod = self.pods.entry(pod.into()).or_default();
        pod.new_tokens.spend(1, NEW_TOKENS, now);
        pod.tokens.truncate(TOKENS_A_POD - 1);
        pod.tokens.insert(0, token);
    }

    pub fn note_failure(&mut self, from: IpAddr, now: Instant) {
        self.failures.entry(from).or_default().spend(1, FAILED_REVIEWS, now);
    }

    /// Whether the pod may send a report of that size now. If so, it is counted.
    pub fn take_report(&mut self, pod: &str, bytes: usize, now: Instant) -> bool {
        let pod = self.pods.get_mut(pod).filter(|pod| pod.reports.has_some(REPORTS, now));
        pod.map(|pod| pod.reports.spend(1 + (bytes / BYTES_A_REPORT) as u32, REPORTS, now)).is_some()
    }

    pub fn note_detail(&mut self, pod: &str, is_detailed: bool) {
        if let Some(pod) = self.pods.get_mut(pod) {
            self.detailed = self.detailed + usize::from(is_detailed) - usize::from(pod.is_detailed);
            pod.is_detailed = is_detailed;
        }
    }

    pub fn intervals(&self) -> Intervals {
        let interval = |pods: usize, rate: f32| (pods as f32 / rate).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
        Intervals {
            routine: interval(self.pods.len(), REPORTS_A_SECOND),
            detailed: interval(self.detailed, DETAILED_REPORTS_A_SECOND),
        }
    }

    pub fn sweep(&mut self, is_live: impl Fn(&str) -> bool, now: Instant) {
        self.pods.retain(|uid, _| is_live(uid));
        self.detailed = self.pods.values().filter(|pod| pod.is_detailed).count();
        self.failures.retain(|_, failures| !failures.is_whole(now));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roster(pods: usize, now: Instant) -> Roster {
        let mut roster = Roster::default();
        (0..pods).for_each(|pod| roster.note_valid(&pod.to_string(), [0; 32], now));
        roster
    }

    #[test]
    fn intervals_grow_with_the_load_and_stay_short_for_a_few_suspects() {
        for (pods, suspects, routine, detailed) in
            [(1, 1, 2.0, 2.0), (2000, 0, 5.0, 2.0), (20_000, 500, 50.0, 2.0), (20_000, 20_000, 50.0, 25.0)]
        {
            let mut roster = roster(pods, Instant::now());
            (0..suspects).chain(0..suspects).for_each(|pod| roster.note_detail(&pod.to_string(), true));
            assert_eq!(roster.intervals(), Intervals { routine, detailed });
            roster.sweep(|pod| pod == "0", Instant::now());
            assert_eq!(roster.intervals(), Intervals { routine: 2.0, detailed: 2.0 });
        }
    }

    #[test]
    fn a_pod_may_report_in_bursts_and_twice_a_second_but_not_flood() {
        let start = Instant::now();
        for (millis, bytes, taken) in [(500, 4000, 100), (2000, 256 << 10, 100), (0, 4000, 20), (0, 256 << 10, 4)] {
            let mut roster = roster(1, start);
            let times = (0..100).map(|n| start + Duration::from_millis(n * millis));
            assert_eq!(times.filter(|now| roster.take_report("0", bytes, *now)).count(), taken, "{millis} {bytes}");
        }
    }

    #[test]
    fn bad_tokens_hold_back_only_their_address_and_good_ones_only_their_pod() {
        let (now, [flooder, other]) = (Instant::now(), [1, 2].map(|host| IpAddr::from([10, 0, 0, host])));
        let mut roster = roster(2, now);
        (0..10).for_each(|_| roster.note_failure(flooder, now));
        (1..=4).for_each(|token| roster.note_valid("1", [token; 32], now));
        let asked = [("0", flooder), ("0", other), ("1", other)];
        assert_eq!(asked.map(|(pod, from)| roster.may_review(pod, from, now)), [false, true, false]);
        assert!(roster.may_review("0", flooder, now + FAILED_REVIEWS.every));
        assert_eq!([0, 1, 4].map(|token| roster.knows("1", &[token; 32])), [false, true, true]);
    }
}
