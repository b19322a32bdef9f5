//! Lays a job out against time: its attempts, what happened in them, and a lane for each node.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{
    api::{
        finding::{Class, Kind},
        record::{RunPeriod, State},
        wording::capitalised,
    },
    cli::plugin::{explanation::Explanation, told::ToldFinding},
    trace::span::{Span, attributes, names},
};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Phase {
    /// It had a pod then, which no longer exists.
    Gone,
    /// From its launch until its end, whatever its pods did.
    Attempt,
    Waiting,
    Starting,
    Running,
    /// A hang or a symptom, while it lasted.
    Troubled,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Sign {
    Checkpoint,
    Restart,
    Trouble,
    Failure,
}

#[derive(Clone, Debug)]
pub struct Bar {
    pub phase: Phase,
    pub from: Timestamp,
    pub until: Timestamp,
    pub label: String,
}

#[derive(Clone, Debug)]
pub struct Mark {
    pub sign: Sign,
    pub time: Timestamp,
    pub label: String,
}

#[derive(Debug, Default)]
pub struct Lane {
    pub name: String,
    pub bars: Vec<Bar>,
    pub marks: Vec<Mark>,
}

const UNPLACED: &str = "No node yet";

pub fn end(job: &Explanation) -> Timestamp {
    job.since.filter(|_| job.state.is_final()).unwrap_or(job.as_of)
}

/// The lanes of the job as a whole. One with nothing in it is left out.
pub fn overview(job: &Explanation) -> Vec<Lane> {
    let mut findings = Lane { name: "Findings".into(), ..Lane::default() };
    job.findings.iter().filter(|finding| !finding.consequence).for_each(|finding| findings.add(finding, job));
    let saved = job.checkpoints.iter().map(|saved| Mark {
        sign: Sign::Checkpoint,
        time: saved.time,
        label: format!("Checkpoint at step {}", saved.step),
    });
    let lanes = [
        Lane { name: "Attempts".into(), bars: attempts(job), marks: restarts(job).collect() },
        findings,
        Lane { name: "Checkpoints".into(), bars: Vec::new(), marks: saved.collect() },
    ];
    lanes.into_iter().filter(|lane| !lane.bars.is_empty() || !lane.marks.is_empty()).collect()
}

fn attempts(job: &Explanation) -> Vec<Bar> {
    let queued = job.spans.iter().filter(|span| span.name == names::QUEUED);
    let queued =
        queued.map(|span| Bar { phase: Phase::Waiting, from: span.start, until: span.end, label: "Queued".into() });
    let periods = job.periods.iter().map(|period| {
        let (phase, label) = match period.until {
            None if job.state == State::Blocked => (Phase::Waiting, "Blocked".into()),
            _ => (Phase::Attempt, format!("Attempt {}", period.attempt)),
        };
        Bar { phase, from: period.from, until: period.until.unwrap_or(end(job)), label }
    });
    queued.chain(periods).collect()
}

fn restarts(job: &Explanation) -> impl Iterator<Item = Mark> {
    let restarts = job.recoveries.iter().filter(|recovery| recovery.is_restart());
    restarts.map(|recovery| Mark { sign: Sign::Restart, time: recovery.time, label: recovery.message.clone() })
}

/// In the order of their node ranks.
pub fn nodes(job: &Explanation) -> Vec<Lane> {
    let mut lanes: BTreeMap<String, (i64, Lane)> = BTreeMap::new();
    for (span, bar) in job.pod_spans.iter().filter_map(|span| Some((span, bar(span)?))) {
        let node = span.attribute(attributes::NODE).map_or(UNPLACED.into(), ToString::to_string);
        let rank = span.attribute(attributes::NODE_RANK).and_then(|rank| rank.as_str().parse().ok());
        lanes.entry(node).or_insert((rank.unwrap_or(0), Lane::default())).1.bars.push(bar);
    }
    // Of a pod that has gone, we know the node only from the setup or from a finding.
    let placed = job.setup.as_ref().and_then(|setup| job.periods.iter().find(|period| period.index == setup.period));
    for (node, period) in job.setup.iter().flat_map(|setup| &setup.nodes).zip(placed.into_iter().cycle()) {
        lanes.entry(node.clone()).or_insert((i64::MAX, Lane::default())).1.fill(period);
    }
    for finding in job.findings.iter().filter(|finding| !finding.consequence) {
        let Some(node) = &finding.node else { continue };
        let (_, lane) = lanes.entry(node.clone()).or_default();
        period_of(finding, job).into_iter().for_each(|period| lane.fill(period));
        lane.add(finding, job);
    }
    let mut lanes: Vec<_> = lanes.into_iter().map(|(name, (rank, lane))| (rank, Lane { name, ..lane })).collect();
    lanes.sort_by_key(|(rank, lane)| (lane.name == UNPLACED, *rank));
    lanes.into_iter().map(|(_, lane)| lane).collect()
}

fn bar(span: &Span) -> Option<Bar> {
    let (phase, doing) = match &*span.name {
        names::SCHEDULE => (Phase::Waiting, "waiting for a node"),
        names::IMAGE_PULL => (Phase::Starting, "pulling its image"),
        names::INIT => (Phase::Starting, "initializing"),
        names::RUN => (Phase::Running, "running"),
        _ => return None,
    };
    let pod = span.attribute(attributes::POD).map(ToString::to_string).unwrap_or_default();
    let ending = span.error.as_ref().map(|fault| format!(" ({})", fault.message)).unwrap_or_default();
    Some(Bar { phase, from: span.start, until: span.end, label: format!("{pod}: {doing}{ending}") })
}

pub fn sign(finding: &ToldFinding) -> Sign {
    match Kind::named(&finding.kind).class() {
        Class::Process | Class::Pod => Sign::Failure,
        Class::Hang | Class::Symptom => Sign::Trouble,
    }
}

fn period_of<'a>(finding: &ToldFinding, job: &'a Explanation) -> Option<&'a RunPeriod> {
    let mut periods = job.periods.iter().filter(|period| period.attempt == finding.attempt);
    periods.rfind(|period| period.from.as_second() <= finding.since.as_second())
}

impl Lane {
    fn has_pod_in(&self, period: &RunPeriod) -> bool {
        self.bars.iter().any(|bar| bar.from >= period.from && period.until.is_none_or(|until| bar.from < until))
    }

    /// Outlines a period that has ended, if no pod of it is left on this node.
    fn fill(&mut self, period: &RunPeriod) {
        if let Some(until) = period.until.filter(|_| !self.has_pod_in(period)) {
            let label = format!("A pod of attempt {}, which no longer exists", period.attempt);
            self.bars.push(Bar { phase: Phase::Gone, from: period.from, until, label });
        }
    }

    fn add(&mut self, finding: &ToldFinding, job: &Explanation) {
        let (sign, label) = (sign(finding), capitalised(&finding.message));
        if sign == Sign::Trouble {
            // Nothing lasts beyond its run period.
            let until = finding.until.or(period_of(finding, job).and_then(|period| period.until)).unwrap_or(end(job));
            self.bars.push(Bar { phase: Phase::Troubled, from: finding.since, until, label: label.clone() });
        }
        self.marks.push(Mark { sign, time: finding.since, label });
    }
}

/// The lanes to show at once, which are those with a finding and then the first, and the rest.
pub fn choose(lanes: &[Lane], most: usize) -> (Vec<&Lane>, Vec<&Lane>) {
    let is_notable = |lane: &Lane| !lane.marks.is_empty() || lane.name == UNPLACED;
    let mut places = most.saturating_sub(lanes.iter().filter(|lane| is_notable(lane)).count());
    lanes.iter().partition(|lane| {
        let has_place = !is_notable(lane) && places > 0;
        places -= usize::from(has_place);
        has_place || is_notable(lane)
    })
}

#[cfg(test)]
mod tests;
