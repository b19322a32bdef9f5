//! The report's figures, which each of its formats shows.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    api::{
        record::{Record, State},
        wording::counted,
    },
    cli::plugin::lookup::Story,
    lifecycle::usage::{Activity, Unit, Usage},
};

const COVERS: &str = "This covers only TrainJobs that still exist.";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary<'a> {
    pub covers: &'static str,
    pub since: Option<Timestamp>,
    pub until: Timestamp,
    /// Jobs that have run and have no meter. They add no hours.
    pub unmetered_jobs: usize,
    pub total: Figures<'a>,
    /// The largest first.
    pub groups: Vec<Group<'a>>,
}

#[derive(Serialize)]
pub struct Group<'a> {
    pub namespace: &'a str,
    pub queue: Option<&'a str>,
    #[serde(flatten)]
    pub figures: Figures<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures<'a> {
    pub jobs: usize,
    pub failed_jobs: usize,
    pub gpu_hours: f64,
    pub pod_hours: f64,
    /// What the rest is measured in: GPUs, or pods if these jobs held no GPU.
    pub unit: Unit,
    pub goodput: Option<f64>,
    /// By activity. They add up to the whole.
    pub hours: BTreeMap<&'static str, f64>,
    /// The largest first.
    pub waste: Vec<Waste>,
    /// The most blamed first.
    pub nodes: Vec<BlamedNode<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Waste {
    /// An activity, or what ended the run whose steps were lost.
    pub cause: String,
    pub is_lost_work: bool,
    pub hours: f64,
    /// Of all that was held.
    pub share: f64,
}

#[derive(Serialize)]
pub struct BlamedNode<'a> {
    pub node: &'a str,
    pub times: usize,
    pub jobs: usize,
    pub kinds: BTreeMap<&'a str, usize>,
}

/// What one job adds.
struct Share<'a> {
    has_failed: bool,
    gpus: Usage,
    pods: Usage,
    /// Nodes, each with the kind of a finding.
    blames: Vec<(&'a str, &'a str)>,
}

impl<'a> Summary<'a> {
    pub fn of(stories: &'a [Story], since: Option<Timestamp>, now: Timestamp) -> Self {
        let from = since.unwrap_or(Timestamp::MIN);
        let stories = Vec::from_iter(stories.iter().filter(|story| ended(story).is_none_or(|ended| ended >= from)));
        let mut shares: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for story in &stories {
            let group = (&*story.job.key.namespace, story.job.queue.as_deref());
            shares.entry(group).or_default().push(Share::of(story, from, now));
        }
        let group =
            |(&(namespace, queue), shares): (_, &Vec<_>)| Group { namespace, queue, figures: Figures::of(shares) };
        let mut groups = Vec::from_iter(shares.iter().map(group));
        groups.sort_by(|Group { figures: a, .. }, Group { figures: b, .. }| {
            b.gpu_hours.total_cmp(&a.gpu_hours).then(b.pod_hours.total_cmp(&a.pod_hours))
        });
        let unmetered_jobs = stories.iter().filter(|story| is_unmetered(story)).count();
        Self {
            covers: COVERS,
            since,
            until: now,
            unmetered_jobs,
            total: Figures::of(shares.values().flatten()),
            groups,
        }
    }

    /// What the figures leave out.
    pub fn caveats(&self) -> impl Iterator<Item = String> {
        let unmetered = (self.unmetered_jobs > 0).then(|| {
            format!(
                "No hours are known for {} that an earlier release or another controller ran. \
                 In observe mode, the hours also need the right to list ConfigMaps.",
                counted(self.unmetered_jobs as u64, "job")
            )
        });
        unmetered.into_iter().chain([self.covers.into()])
    }
}

impl<'a> Share<'a> {
    fn of(story: &'a Story, from: Timestamp, now: Timestamp) -> Self {
        // In observe mode a job can end while its record is not kept up.
        let (record, end) = (story.record.as_ref(), ended(story).unwrap_or(now));
        let usage = |unit| record.map(|it| it.usage(unit, end).times(part_since(it, from, end))).unwrap_or_default();
        let blames = record.into_iter().flat_map(Record::blamed_nodes).filter(|(.., time)| *time >= from);
        Self {
            has_failed: [story.state(), story.job.status.state(None)].contains(&State::Failed),
            gpus: usage(Unit::Gpu),
            pods: usage(Unit::Pod),
            blames: blames.map(|(node, kind, _)| (node, kind)).collect(),
        }
    }
}

impl<'a> Figures<'a> {
    fn of<'s>(shares: impl IntoIterator<Item = &'s Share<'a>>) -> Self
    where
        'a: 's,
    {
        let shares = Vec::from_iter(shares);
        let (mut gpus, mut pods) = (Usage::default(), Usage::default());
        for share in &shares {
            gpus += &share.gpus;
            pods += &share.pods;
        }
        let (unit, usage) = if gpus.total() > 0.0 { (Unit::Gpu, &gpus) } else { (Unit::Pod, &pods) };
        Self {
            jobs: shares.len(),
            failed_jobs: shares.iter().filter(|share| share.has_failed).count(),
            gpu_hours: hours(gpus.total()),
            pod_hours: hours(pods.total()),
            unit,
            goodput: usage.goodput().map(share),
            hours: usage.parts().map(|(activity, seconds)| (activity.into(), hours(seconds))).collect(),
            waste: waste(usage),
            nodes: blamed_nodes(&shares),
        }
    }
}

/// Evaluation is no waste, and of a program that was not watched nothing is known.
fn waste(usage: &Usage) -> Vec<Waste> {
    let idle = usage.parts().filter(|(it, _)| !it.is_step() && !matches!(it, Activity::Other | Activity::Unknown));
    let idle = idle.map(|(activity, seconds)| (<&str>::from(activity), false, seconds));
    let lost = usage.lost.iter().map(|(cause, seconds)| (cause.as_str(), true, *seconds));
    let mut causes = Vec::from_iter(idle.chain(lost).filter(|(.., seconds)| *seconds > 0.0));
    causes.sort_by(|a, b| b.2.total_cmp(&a.2));
    let told = |(cause, is_lost_work, seconds): (&str, bool, f64)| Waste {
        cause: cause.into(),
        is_lost_work,
        hours: hours(seconds),
        share: share(seconds / usage.total()),
    };
    causes.into_iter().map(told).collect()
}

fn blamed_nodes<'a>(shares: &[&Share<'a>]) -> Vec<BlamedNode<'a>> {
    let mut blames: BTreeMap<_, (BTreeSet<_>, BTreeMap<_, usize>)> = BTreeMap::new();
    for (job, share) in shares.iter().enumerate() {
        for (node, kind) in &share.blames {
            let (jobs, kinds) = blames.entry(*node).or_default();
            jobs.insert(job);
            *kinds.entry(*kind).or_default() += 1;
        }
    }
    let nodes = blames.into_iter();
    let mut nodes = Vec::from_iter(nodes.map(|(node, (jobs, kinds))| BlamedNode {
        node,
        times: kinds.values().sum(),
        jobs: jobs.len(),
        kinds,
    }));
    // One job that fails again and again on a node says less about it than several jobs do.
    nodes.sort_by_key(|node| Reverse((node.jobs, node.times)));
    nodes
}

/// The share of the time in which the job held pods that lies after `from`. The record keeps totals and no history, so the
/// job is taken to have held them from then on, but for its suspensions.
fn part_since(record: &Record, from: Timestamp, now: Timestamp) -> f64 {
    let Some(meter) = record.meter.as_ref().map(|meter| meter.projected(now)) else { return 0.0 };
    if record.stints.first().is_some_and(|first| from <= first.from) {
        return 1.0;
    }
    let end = meter.holding.since.filter(|_| meter.holding.pods == 0).unwrap_or(meter.at);
    let seconds = |start: Timestamp, until: Timestamp| until.min(end).duration_since(start.max(from)).as_secs_f64();
    let suspended: f64 = record.spells.iter().map(|it| seconds(it.from, it.until.unwrap_or(now)).max(0.0)).sum();
    let phases = [meter.scheduling, meter.initializing, meter.restarting, meter.running];
    let held: f64 = phases.iter().map(|phase| phase.millis as f64 / 1e3).sum();
    ((seconds(from, end) - suspended) / held.max(f64::EPSILON)).clamp(0.0, 1.0)
}

fn ended(story: &Story) -> Option<Timestamp> {
    let recorded = story.record.as_ref().filter(|record| record.state.is_final()).and_then(|record| record.since);
    recorded.or(story.job.status.outcome().map(|outcome| outcome.last_transition_time.0))
}

fn is_unmetered(story: &Story) -> bool {
    let has_run = match &story.record {
        Some(record) => record.totals.running_millis > 0 || record.totals.lost_millis > 0,
        None => story.state() == State::Failed,
    };
    (has_run || matches!(story.state(), State::Running | State::Complete))
        && story.record.as_ref().is_none_or(|record| record.meter.is_none())
}

/// To a few milliseconds.
fn hours(seconds: f64) -> f64 {
    (seconds / 3600.0 * 1e6).round() / 1e6
}

fn share(share: f64) -> f64 {
    (share * 1e4).round() / 1e4
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::testing::{at, from};

    #[test]
    fn a_job_that_began_before_the_window_counts_by_the_share_of_its_active_life_within_it() {
        let record = from(json!({
            "spells": [{"index": 0, "from": at(0), "until": at(100)}, {"index": 1, "from": at(200), "until": at(700)}],
            "stints": [
                {"index": 0, "attempt": 0, "from": at(100), "until": at(200)},
                {"index": 1, "attempt": 0, "from": at(700)},
            ],
            "meter": {"at": at(700), "holding": {"pods": 1}, "running": {"millis": 100_000}},
        }));
        let parts = [0, 100, 150, 400, 900, 1000].map(|second| part_since(&record, at(second), at(1000)));
        assert_eq!(parts, [1.0, 1.0, 0.875, 0.75, 0.25, 0.0]);
    }

    #[test]
    fn time_in_which_a_job_held_nothing_gets_no_share() {
        let running = json!({"millis": 100_000});
        let cases = [
            ("it waited for nodes until 900", json!({"at": at(900), "holding": {"pods": 1}}), [1.0, 1.0, 0.5]),
            (
                "it has since 100",
                json!({"at": at(990), "holding": {"since": at(100)}, "running": running}),
                [0.5, 0.0, 0.0],
            ),
        ];
        for (case, meter, expected) in cases {
            let record = from(json!({"stints": [{"index": 0, "attempt": 0, "from": at(0)}], "meter": meter}));
            assert_eq!([50, 900, 950].map(|second| part_since(&record, at(second), at(1000))), expected, "{case}");
        }
    }

    #[test]
    fn a_job_that_has_ended_adds_no_more_though_its_record_still_runs() {
        let failed =
            json!({"type": "Failed", "status": "True", "reason": "", "message": "", "lastTransitionTime": at(3600)});
        let record = json!({
            "state": "Running", "stints": [{"index": 0, "attempt": 0, "from": at(0)}],
            "meter": {"at": at(0), "holding": {"pods": 1, "gpus": 8}},
        });
        let job =
            from(json!({"metadata": {"name": "train"}, "status": {"conditions": [failed], "traintrace": record}}));
        let stories = [Story::new(Arc::new(job), None)];
        let total = Summary::of(&stories, None, at(90_000)).total;
        assert_eq!((total.gpu_hours, total.failed_jobs), (8.0, 1));
    }
}
