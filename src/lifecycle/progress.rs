//! Follows the ranks' reports from one run of their processes to the next: progress, checkpoints and the time split.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::goodput;
use crate::{
    api::{
        heartbeat::{ProcessState, RankReport},
        record::Record,
        training::{Checkpoint, Pause, Progress, Run, Split, Training, rounded},
    },
    health::picture::{self, Rank, before},
    observed::family::Family,
};

/// The jitter of a report's arrival, and Kubernetes' whole seconds.
const SLACK: SignedDuration = SignedDuration::from_secs(2);
const MAX_SERIES: usize = 32;
const MAX_CHECKPOINTS: usize = 16;
const MAX_PAUSES: usize = 8;
const MAX_SUMMARISED_RANKS: usize = 4096;

impl Record {
    /// `failed` is the time of the latest failure or recovery.
    pub(super) fn note_training(
        &mut self,
        family: &Family,
        pause: Option<Pause>,
        failed: Option<Timestamp>,
        now: Timestamp,
    ) {
        let reports = picture::all_reports(family);
        let leads: Vec<_> = reports.iter().filter(|rank| rank.report.rank == 0).collect();
        if self.training.is_none() {
            let first = leads.iter().min_by_key(|lead| lead.at_age(0.0));
            self.training = first.map(|lead| Box::new(Training { run: begin(lead), ..Training::default() }));
        }
        let Some(training) = self.training.as_deref_mut() else { return };
        training.heard |= !family.heartbeats.is_empty();
        // Each turn moves on to a run that began later, and few can be seen at once.
        for _ in 0..3 {
            let own = leads.iter().filter(|lead| lead.report.run == training.run.id);
            if let Some(lead) = own.max_by(|a, b| a.report.age_seconds.total_cmp(&b.report.age_seconds)) {
                training.follow(lead, &peers(&training.run, lead, &reports), now);
            }
            let later = leads.iter().filter(|lead| succeeds(lead, &training.run));
            let Some(next) = later.min_by_key(|lead| lead.at_age(0.0)) else { break };
            training.replace_run(begin(next), failed);
        }
        pause.into_iter().for_each(|pause| training.remember(pause));
    }

    /// We have stopped the ranks.
    pub(super) fn stop_run(&mut self) {
        if let Some(training) = &mut self.training {
            (training.run.stopped, training.interrupted) = (true, true);
        }
    }
}

impl Training {
    fn follow(&mut self, lead: &Rank, peers: &[&RankReport], now: Timestamp) {
        let (run, report) = (&mut self.run, lead.report);
        let from = run.from;
        let at_age = |seconds: f64| before(from, -seconds);
        // After a failover, what is stored can be newer than the last words that we still see.
        if at_age(report.age_seconds) < run.until {
            return;
        }
        (run.until, run.step) = (at_age(report.age_seconds), report.step);
        run.resumed |= peers.iter().any(|peer| peer.resumed);
        run.seconds = split(report, peers).rounded();
        let saved = peers.iter().filter_map(|peer| peer.checkpoint).max_by_key(|saved| saved.step);
        if let Some(saved) = saved.filter(|saved| run.checkpoint.is_none_or(|known| known.step < saved.step)) {
            let checkpoint = *run.checkpoint.insert(Checkpoint { step: saved.step, time: at_age(saved.age_seconds) });
            add_checkpoint(&mut self.checkpoints, checkpoint);
        }
        self.advanced = self.advanced.max(run.checkpoint.filter(|_| run.resumed).map(|checkpoint| checkpoint.time));
        let Some(age) = report.first_step_age_seconds else { return };
        if run.first_step.is_none() {
            run.first_step = Some(at_age(age));
            self.carry_over(report.total_steps.is_some());
        }
        if self.progress.step != report.step {
            self.advance(report, now);
            self.ranks = summary(report.world_size, peers, &self.ranks);
            self.world_size = Some(report.world_size).filter(|size| *size as usize > MAX_SUMMARISED_RANKS);
        }
    }

    /// The first step of a run shows whether it has resumed, and so what is kept of the runs before it.
    fn carry_over(&mut self, counts_on: bool) {
        let Some(previous) = self.previous.take() else { return };
        let kept_step = previous.checkpoint.map_or(previous.from_step, |checkpoint| checkpoint.step);
        if self.run.resumed {
            self.kept = self.kept.plus(goodput::checkpointed(&previous)).rounded();
            self.run.from_step = if counts_on { kept_step } else { 0 };
            self.run.steps_lost = previous.step.saturating_sub(kept_step);
        } else {
            (self.kept, self.run.steps_lost) = (Split::default(), previous.step);
        }
    }

    fn replace_run(&mut self, next: Run, failed: Option<Timestamp>) {
        let was_cut_short = self.run.stopped || failed.is_some_and(|time| time >= self.run.from);
        self.earlier = self.all_runs().plus(goodput::between(&self.run, &next, was_cut_short)).rounded();
        let ended = std::mem::replace(&mut self.run, next);
        if was_cut_short {
            (self.run.is_restart, self.interrupted) = (true, true);
            self.previous = Some(ended).filter(|ended| ended.first_step.is_some()).or(self.previous.take());
        } else {
            // One script has followed another.
            self.kept = self.kept.plus(goodput::whole(&ended)).rounded();
        }
    }

    fn advance(&mut self, report: &RankReport, now: Timestamp) {
        let mean = || {
            Some(
                report.seconds.in_steps()
                    / report.step.checked_sub(self.run.from_step).filter(|steps| *steps > 0)? as f64,
            )
        };
        let pace = report.pace.map(|pace| f64::from(pace.seconds));
        self.progress = Progress {
            time: Timestamp::from_second(now.as_second()).unwrap_or(now),
            step: report.step,
            total_steps: report.total_steps.filter(|total| *total > 0),
            step_seconds: pace.or_else(mean).filter(|seconds| *seconds > 0.0).and_then(shortened),
            loss: report.loss.and_then(shortened),
        };
        // The points grow further apart as the job grows older, so that they stay spread over all of it.
        let gap = self
            .series
            .first()
            .map_or(SignedDuration::ZERO, |first| now.duration_since(first.time) / MAX_SERIES as i32);
        if self.series.last().is_none_or(|last| now.duration_since(last.time) >= gap) {
            if self.series.len() >= MAX_SERIES {
                self.series = self.series.iter().copied().step_by(2).collect();
            }
            self.series.push(Progress { total_steps: None, ..self.progress });
        }
    }

    fn remember(&mut self, pause: Pause) {
        let longest =
            self.pauses.iter().filter(|known| known.location == pause.location).map(|known| known.seconds).max();
        self.pauses.retain(|known| known.location != pause.location);
        self.pauses.insert(0, Pause { seconds: pause.seconds.max(longest.unwrap_or(0)), ..pause });
        self.pauses.truncate(MAX_PAUSES);
    }
}

/// When there are too many, the one whose loss leaves the smallest gap goes.
fn add_checkpoint(checkpoints: &mut Vec<Checkpoint>, latest: Checkpoint) {
    checkpoints.push(latest);
    let gaps = checkpoints.windows(3).map(|around| around[2].time.duration_since(around[0].time));
    if let Some((_, index)) = gaps.zip(1..).min().filter(|_| checkpoints.len() > MAX_CHECKPOINTS) {
        checkpoints.remove(index);
    }
}

fn begin(lead: &Rank) -> Run {
    let from = lead.at_age(0.0);
    let launch = lead.pod.started().map_or(0.0, |started| from.duration_since(started).as_secs_f64());
    Run { id: lead.report.run, from, until: from, launch_seconds: rounded(launch.max(0.0)), ..Run::default() }
}

/// Where pods train each by itself, another's rank 0 lives beside the one that we follow, and does not succeed it.
fn succeeds(lead: &Rank, run: &Run) -> bool {
    let start = lead.at_age(0.0);
    lead.report.run != run.id && start > run.from && run.until.duration_since(start) <= SLACK
}

/// The latest report of each rank that has lived beside `lead`, which is among them.
fn peers<'a>(run: &Run, lead: &Rank<'a>, reports: &[Rank<'a>]) -> Vec<&'a RankReport> {
    let has_stepped = |rank: &Rank| rank.report.first_step_age_seconds.is_some();
    let mut latest = HashMap::new();
    for rank in reports.iter().filter(|rank| rank.report.rank != 0 && has_stepped(rank) == has_stepped(lead)) {
        // A peer of an earlier run can outlive the start of this one, but takes no step in it.
        if rank.idle_since().max(rank.at_age(0.0)) > run.from && rank.at_age(0.0) < lead.at {
            let known = latest.entry(rank.report.rank).or_insert(rank);
            *known = if rank.at > known.at { rank } else { known };
        }
    }
    let mut peers: Vec<_> = latest.into_values().chain([lead]).map(|rank| rank.report).collect();
    peers.sort_by_key(|report| report.rank);
    peers
}

/// The whole job's. While one rank saves, compiles or evaluates, the others' wait for it is part of that.
fn split(lead: &RankReport, peers: &[&RankReport]) -> Split {
    let since_start_up = |split: &Split| split.total() - split.startup;
    let length = since_start_up(&lead.seconds);
    // The reports are of different moments.
    let scaled = |peer: &&RankReport| {
        Some(since_start_up(&peer.seconds)).filter(|own| *own > 0.0).map(|own| peer.seconds.times(length / own))
    };
    let splits: Vec<_> = peers.iter().filter_map(scaled).collect();
    let across =
        |each: fn(f64, f64) -> f64| splits.iter().copied().reduce(|a, b| a.combine(b, each)).unwrap_or_default();
    let (mean, most, least) =
        (across(|a, b| a + b).times(1.0 / splits.len().max(1) as f64), across(f64::max), across(f64::min));
    let known = Split {
        data: mean.data,
        compute: mean.compute,
        stalled: least.stalled,
        startup: 0.0,
        collectives: 0.0,
        ..most
    };
    let known = known.times(if known.total() > length { length / known.total() } else { 1.0 });
    Split { startup: lead.seconds.startup, collectives: (length - known.total()).max(0.0), ..known }
}

/// A rank that is no longer heard, as when its pod has failed, keeps its mark from `earlier`.
fn summary(world_size: u32, peers: &[&RankReport], earlier: &str) -> String {
    let size = (world_size as usize).min(MAX_SUMMARISED_RANKS);
    let mut marks: Vec<_> = earlier.replace('x', "-").chars().chain(std::iter::repeat('-')).take(size).collect();
    for report in peers {
        let pace = report.pace.filter(|pace| pace.seconds > 0.0);
        let tenths = pace.map(|pace| (10.0 * (1.0 - pace.collectives / pace.seconds)).clamp(0.0, 9.0) as u32);
        let mark = match report.state {
            ProcessState::Stopped => Some('x'),
            ProcessState::Running | ProcessState::HoldsGil | ProcessState::Exiting | ProcessState::Exited => {
                tenths.and_then(|tenths| char::from_digit(tenths, 10))
            }
        };
        marks.get_mut(report.rank as usize).into_iter().zip(mark).for_each(|(place, mark)| *place = mark);
    }
    marks.into_iter().collect()
}

/// To six digits and within a range, so that the API server gives it back exactly.
fn shortened(value: f64) -> Option<f64> {
    let value = if value.abs() < 1e-15 { 0.0 } else { value.clamp(-1e15, 1e15) };
    format!("{value:.5e}").parse().ok().filter(|value: &f64| value.is_finite())
}

#[cfg(test)]
mod tests;
