//! Runs `assess` on a model job whose reports come late, twice or never, from nodes whose clocks disagree.
//!
//! The job trains until second 20, and then one rank hangs or slows down, or none does.

use std::sync::Arc;

use jiff::SignedDuration;
use proptest::{
    prelude::*,
    test_runner::{RngAlgorithm, TestRng},
};

use super::{assess::assess, examples::*};
use crate::{
    api::heartbeat::{Group, Pace, ProcessState, RankReport},
    observed::{family::Family, heartbeat::Heard, pod::SeenPod},
    testing::{at, seeded},
};

const RANKS_A_POD: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    Hang(ProcessState),
    Slow,
}

#[derive(Clone, Copy, Debug)]
struct Job {
    pods: u32,
    fault: Fault,
    planted: u32,
    /// Of a hundred reports, how many are lost.
    loss: u32,
    seed: [u8; 32],
}

impl Job {
    /// Each pod's ranks form a group, and so do all ranks. The planted rank's own group is the first to wait.
    fn report(&self, rank: u32, seconds: i64, noise: f32) -> RankReport {
        let (size, pod) = (self.pods * RANKS_A_POD, rank / RANKS_A_POD);
        let (own, is_planted) = (format!("pod-{pod}"), rank == self.planted);
        let behind = |name: &str| Group { name: name.into(), size, issued: 6, pending: None };
        let report = match self.fault {
            Fault::Hang(state) if seconds > 20 && is_planted => {
                RankReport { state, groups: vec![behind(&own), behind("all")], ..stuck(rank, size, seconds) }
            }
            Fault::Hang(_) if seconds > 20 && pod == self.planted / RANKS_A_POD => {
                RankReport { groups: vec![inside(&own, "all_gather"), behind("all")], ..waiting(rank, size, seconds) }
            }
            Fault::Hang(_) if seconds > 20 => waiting(rank, size, seconds),
            _ => moving(rank, size, seconds),
        };
        // The window of steps fills with slow ones over 20 s.
        let excess =
            if self.fault == Fault::Slow { 0.02 * ((seconds - 20) as f32 / 20.0).clamp(0.0, 1.0) } else { 0.0 };
        let collectives = 0.005 + noise + if is_planted { 0.0 } else { excess };
        let pace = Pace { steps: 200, seconds: 0.105 + excess, collectives, spread: 0.01, ..Pace::default() };
        RankReport { pace: Some(pace), ..report }
    }

    /// The ranks that were named at any time, and whether a finding names one at the end, when the network has healed.
    fn run(&self) -> (Vec<Option<u32>>, bool) {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &self.seed);
        let (mut record, mut named, template) = (open_record(), Vec::new(), live(0));
        let pod = |index: u32| {
            let (uid, skew) = (format!("pod-{index}"), SignedDuration::from_secs(random.random_range(-600..600)));
            let mut pod = SeenPod { uid, rank: index, ..template.clone() };
            pod.containers[0].runs[0].started = Some(at(3) + skew);
            Arc::new(pod)
        };
        let pods = (0..self.pods).map(pod).collect();
        let mut family = Family { pods, heartbeats: vec![Arc::default(); self.pods as usize], ..Family::default() };
        for seconds in (12..=60).step_by(4) {
            let is_healed = seconds >= 56;
            for (pod, held) in (0..).zip(&mut family.heartbeats) {
                let fate = if is_healed { 100 } else { random.random_range(0..100) };
                let made = seconds - if is_healed { 0 } else { random.random_range(0..=3) };
                if fate < self.loss {
                    continue;
                }
                let ranks = (0..RANKS_A_POD)
                    .map(|local| self.report(pod * RANKS_A_POD + local, made, random.random_range(-0.002..0.002)));
                let fresh = heard(pod, ranks.collect(), seconds);
                // A proxy that repeats a report makes the old one seem new.
                *held = Arc::new(if fate == 99 { Heard { heartbeat: held.heartbeat.clone(), ..fresh } } else { fresh });
            }
            record.findings = assess(&record, &family, at(seconds)).findings;
            named.extend(record.findings.iter().map(|finding| finding.rank));
        }
        (named, record.findings.iter().any(|finding| finding.rank.is_some() && finding.until.is_none()))
    }

    fn check(&self) {
        let (named, ends_named) = self.run();
        match self.fault {
            Fault::None => assert_eq!(named, [], "{self:?}"),
            _ => {
                assert!(ends_named && named.iter().flatten().all(|rank| *rank == self.planted), "{named:?} in {self:?}")
            }
        }
    }
}

const FAULTS: [Fault; 5] = [
    Fault::None,
    Fault::Slow,
    Fault::Hang(ProcessState::Running),
    Fault::Hang(ProcessState::HoldsGil),
    Fault::Hang(ProcessState::Stopped),
];

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn the_planted_rank_is_named_and_never_another(pods in 1..12u32, fault in prop::sample::select(&FAULTS[..]), planted: u32, loss in 0..40u32, seed: [u8; 32]) {
        Job { pods, fault, planted: planted % (pods * RANKS_A_POD), loss, seed }.check();
    }
}

#[test]
fn the_same_holds_among_16_000_ranks() {
    for fault in &FAULTS[..3] {
        Job { pods: 2000, fault: *fault, planted: 12_345, loss: 1, seed: [7; 32] }.check();
    }
}
