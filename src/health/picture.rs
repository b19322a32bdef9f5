//! Puts a job's heartbeats together: which ranks there are, where, and whether all of them have been heard lately.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::failures::span_id;
use crate::{
    api::{
        finding::{Finding, Kind},
        heartbeat::RankReport,
        record::Record,
    },
    observed::{family::Family, heartbeat::Heard, pod::SeenPod},
};

/// One rank's latest report.
#[derive(Clone, Copy)]
pub struct Rank<'a> {
    pub report: &'a RankReport,
    pub pod: &'a SeenPod,
    /// When it was made, by our clock or else by its node's.
    pub at: Timestamp,
    pub detailed: bool,
}

/// Ranks that train together. Nearly every job is one of these.
#[derive(Default)]
pub struct World<'a> {
    /// By rank.
    pub ranks: Vec<Rank<'a>>,
    /// Pods that have been heard, and have no rank yet.
    pub rankless: Vec<(&'a SeenPod, &'a Heard)>,
    /// Pods that have not been heard lately. Whether that is their fault or ours, we cannot tell.
    pub silent: Vec<&'a SeenPod>,
}

impl Rank<'_> {
    /// A finding that names it.
    pub fn finding(&self, kind: &Kind, detail: String) -> Finding {
        Finding {
            kind: kind.to_string(),
            detail,
            rank: Some(self.report.rank),
            world_size: Some(self.report.world_size),
            span: self.report.span.as_deref().and_then(span_id),
            pod: Some(self.pod.name.clone()),
            node: self.pod.node.clone(),
            slot: self.pod.slot(),
            ..Finding::default()
        }
    }

    /// The moment at which the process was that old.
    pub fn at_age(&self, seconds: f64) -> Timestamp {
        before(self.at, self.report.age_seconds - seconds)
    }

    pub fn idle_since(&self) -> Timestamp {
        before(self.at, self.report.idle_seconds.into())
    }
}

impl<'a> World<'a> {
    pub fn size(&self) -> usize {
        self.ranks.iter().map(|rank| rank.report.world_size as usize).max().unwrap_or(0)
    }

    /// Every rank has been heard lately.
    pub fn is_whole(&self) -> bool {
        // A pod that has completed speaks for its lowest rank only.
        let has_completed = self.ranks.iter().any(|rank| rank.pod.has_ended());
        let is_rest_heard = has_completed && self.silent.is_empty() && self.rankless.is_empty();
        !self.ranks.is_empty() && self.ranks.len() == self.size() || is_rest_heard
    }

    pub fn alive(&self) -> impl Iterator<Item = &Rank<'a>> + Clone {
        self.ranks.iter().filter(|rank| rank.report.is_alive())
    }

    fn of(pods: &[&'a SeenPod], heard: &HashMap<&str, Vec<&'a Heard>>) -> Self {
        let mut world = Self::default();
        for pod in pods {
            if pod.has_ended() {
                world.ranks.extend(final_report(pod));
                continue;
            }
            let heard = heard.get(pod.uid.as_str()).map_or(&[][..], Vec::as_slice);
            world.ranks.extend(heard.iter().flat_map(|heard| ranks_of(pod, heard)));
            match heard
                .iter()
                .max_by_key(|heard| (heard.heartbeat.ranks.len(), heard.heartbeat.rendezvous_seconds.is_some()))
            {
                None => world.silent.push(pod),
                Some(heard) if heard.heartbeat.ranks.is_empty() => world.rankless.push((pod, heard)),
                Some(_) => {}
            }
        }
        // A program may run one process after another as the same rank.
        world.ranks.sort_by_key(|rank| (rank.report.rank, &rank.pod.uid, !rank.report.is_alive()));
        world.ranks.dedup_by(|later, first| {
            !later.report.is_alive() && (later.report.rank, &later.pod.uid) == (first.report.rank, &first.pod.uid)
        });
        world
    }

    fn is_consistent(&self) -> bool {
        self.ranks.windows(2).all(|pair| pair[0].report.rank != pair[1].report.rank)
    }
}

/// The worlds of the open run period. Where rank numbers repeat, each Job trains by itself, or else each pod.
pub fn worlds<'a>(record: &Record, family: &'a Family, now: Timestamp) -> Vec<World<'a>> {
    let mut heard: HashMap<&str, Vec<&Heard>> = HashMap::new();
    for fresh in family.heartbeats.iter().filter(|heard| now < heard.expires) {
        heard.entry(&fresh.heartbeat.pod).or_default().push(fresh);
    }
    if heard.is_empty() {
        return Vec::new();
    }
    let mut pods = record.current_trainers(family);
    pods.retain(|pod| pod.is_live() || final_report(pod).is_some());
    pods.sort_by_key(|pod| &pod.job_uid);
    let splits: [fn(&&SeenPod, &&SeenPod) -> bool; 3] = [|_, _| true, |a, b| a.job_uid == b.job_uid, |_, _| false];
    let split = |together| pods.chunk_by(together).map(|pods| World::of(pods, &heard)).collect::<Vec<_>>();
    splits.into_iter().map(split).find(|worlds| worlds.iter().all(World::is_consistent)).unwrap_or_default()
}

/// Every report that we have of the job's ranks, however old: heartbeats, and the final ones in last words.
pub fn all_reports(family: &Family) -> Vec<Rank<'_>> {
    let trains = family.trains();
    let trainers = || family.pods.iter().map(AsRef::as_ref).filter(|pod| trains(pod));
    let pods: HashMap<_, _> = trainers().map(|pod| (pod.uid.as_str(), pod)).collect();
    let heard =
        family.heartbeats.iter().filter_map(|heard| Some(ranks_of(pods.get(heard.heartbeat.pod.as_str())?, heard)));
    let last = trainers().flat_map(|pod| {
        pod.containers.iter().flat_map(|container| &container.runs).filter_map(|run| {
            let report = run.last_words()?.report.as_ref().filter(|report| report.is_plausible())?;
            Some(Rank { report, pod, at: run.finished?, detailed: false })
        })
    });
    heard.flatten().chain(last).collect()
}

/// The final report of a pod that has completed. Its peers may be waiting for it.
fn final_report(pod: &SeenPod) -> Option<Rank<'_>> {
    let run = pod
        .main_container()?
        .runs
        .last()
        .filter(|run| pod.terminal && pod.disruption.is_none() && run.exit_code == Some(0))?;
    let report = run.last_words()?.report.as_ref().filter(|report| !report.is_alive() && report.is_plausible())?;
    Some(Rank { report, pod, at: run.finished?, detailed: false })
}

fn ranks_of<'a>(pod: &'a SeenPod, heard: &'a Heard) -> impl Iterator<Item = Rank<'a>> + use<'a> {
    heard.heartbeat.ranks.iter().map(move |report| Rank {
        report,
        pod,
        at: heard.at,
        detailed: heard.heartbeat.detailed && !report.unanswered,
    })
}

/// To the millisecond.
pub fn before(time: Timestamp, seconds: f64) -> Timestamp {
    let earlier = time.checked_sub(SignedDuration::from_millis((seconds * 1e3) as i64)).unwrap_or(time);
    Timestamp::from_millisecond(earlier.as_millisecond()).unwrap_or(time)
}
