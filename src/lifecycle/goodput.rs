//! Corrects what the pods say of a job's time with what its ranks say: which work was kept, and what it went into.

use jiff::Timestamp;

use crate::api::{
    finding::Class,
    record::{Record, State},
    training::{Run, Split, Training},
};

/// Progress is stored once a minute, and not within a step. A record that is no older than this and a step says nothing of a pause.
const STORED_WITHIN: f64 = 90.0;

impl Record {
    /// Completes the totals, once the last run period has been added to them. `state` is how the job stands or ends.
    pub(super) fn settle_totals(&mut self, state: State, at: Timestamp) {
        let Some(training) = self.training.as_deref() else { return };
        let hang = self.culprit().filter(|finding| finding.class() == Class::Hang && !training.run.stopped);
        let is_alive =
            !training.run.stopped && hang.is_none() && self.culprit().is_none_or(|it| it.since < training.run.from);
        let run = &if is_alive && state == State::Running { carried_on(training, at) } else { training.run.clone() };
        let totals = &self.totals;
        // Until a run shows that it has not resumed, the last checkpoint is taken to be of use.
        let earlier = training.previous.iter().map(checkpointed).fold(training.kept, Split::plus);
        let mut split = earlier.plus(if run.stopped { checkpointed(run) } else { whole(run) });
        let good = if state == State::Failed { earlier.plus(checkpointed(run)) } else { split };

        split.stalled +=
            hang.map_or(0.0, |hang| hang.until.unwrap_or(at).duration_since(hang.since).as_secs_f64().max(0.0));
        let held = totals.running_millis + totals.lost_millis;
        let running = if training.interrupted {
            let unaccounted = at.duration_since(run.from).as_secs_f64() - run.seconds.total();
            let goes_on = is_alive && run.first_step.is_some();
            millis(split.total() + if goes_on { unaccounted.max(0.0) } else { 0.0 }).min(held)
        } else {
            totals.running_millis
        };
        let split = fitted(split, running as f64 / 1e3);
        (self.totals.running_millis, self.totals.lost_millis) = (running, held - running);
        self.totals.good_millis = millis(good.in_steps().min(split.in_steps()));
        self.totals.training = Some(Box::new(split.rounded()));
    }
}

/// With more of the same steps, for the time since its progress was stored.
fn carried_on(Training { run, progress, .. }: &Training, now: Timestamp) -> Run {
    let Split { data, compute, collectives, .. } = run.seconds;
    let steps = Split { data, compute, collectives, ..Split::default() };
    let since = now.duration_since(run.from).as_secs_f64() - run.seconds.total();
    let usual = 0.0..STORED_WITHIN + progress.step_seconds.unwrap_or_default();
    let share = if steps.total() > 0.0 && usual.contains(&since) { since / steps.total() } else { 0.0 };
    Run { seconds: run.seconds.plus(steps.times(share)), ..run.clone() }
}

/// All of a run's time, but that starting up again is time lost.
pub(super) fn whole(run: &Run) -> Split {
    let startup = if run.is_restart { 0.0 } else { run.launch_seconds + run.seconds.startup };
    Split { startup, ..run.seconds }
}

/// The part of that which its last checkpoint has kept.
pub(super) fn checkpointed(run: &Run) -> Split {
    let Some(checkpoint) = run.checkpoint else { return Split::default() };
    let steps = |step: u64| step.saturating_sub(run.from_step) as f64;
    let (all, share) = (whole(run), (steps(checkpoint.step) / steps(run.step).max(1.0)).min(1.0));
    Split { startup: all.startup, compile: all.compile, checkpoint: all.checkpoint, ..all.times(share) }
}

/// From one run's last sign of progress until the next one's process began, as far as a container ran.
pub(super) fn between(ended: &Run, next: &Run, was_cut_short: bool) -> Split {
    let idle = (ended.until.duration_since(ended.from).as_secs_f64() - ended.seconds.total()).max(0.0);
    let startup = next.from.duration_since(ended.until).as_secs_f64().min(next.launch_seconds).max(0.0);
    let (stalled, other) = if was_cut_short { (idle, 0.0) } else { (0.0, idle) };
    Split { startup, stalled, other, ..Split::default() }
}

/// Makes the parts add up to the running time. An early rank starts up while the job still waits for a late pod.
fn fitted(mut split: Split, seconds: f64) -> Split {
    let excess = split.total() - seconds;
    if excess <= 0.0 {
        return Split { other: split.other - excess, ..split };
    }
    split.startup = (split.startup - excess).max(0.0);
    if split.total() > seconds { split.times(seconds / split.total()) } else { split }
}

fn millis(seconds: f64) -> i64 {
    (seconds * 1e3).round() as i64
}
