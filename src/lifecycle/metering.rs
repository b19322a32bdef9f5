//! Moves a job's meter on, by the times at which its pods were placed, started and ended.
//!
//! It only ever adds what has happened since its last reading. So a pod may be deleted, and an operator may be replaced,
//! without anything being forgotten or counted again.

use jiff::Timestamp;

use crate::{
    api::{
        meter::{Holding, Loss, Meter, Phase},
        record::{Record, State},
    },
    observed::{family::Family, pod::SeenPod},
};

/// What changes at an instant.
enum Edge {
    Held { pods: i64, gpus: i64 },
    HeldUp(Phase, i64),
}

impl Record {
    /// The meter at `until`, by the pods of the open run period. `None` until one has had a node.
    fn meter_until(&self, family: &Family, until: Timestamp) -> Option<Meter> {
        let is_open = |pod: &&SeenPod| self.period_of(pod).is_some_and(|period| period.until.is_none());
        let pods = family.pods.iter().map(AsRef::as_ref).filter(is_open);
        let first =
            || Some(Meter { at: pods.clone().filter_map(|pod| pod.scheduled).min()?.min(until), ..Meter::default() });
        let meter = self.meter.as_deref().cloned().or_else(first)?;
        Some(if self.open_period().is_some() { advanced(meter, pods, family.trains(), until) } else { meter })
    }

    /// It leaves out the current second, since a pod that is placed or ends later in it will be stamped with its start.
    pub(super) fn read_meter(&self, family: &Family, now: Timestamp) -> Option<Meter> {
        self.meter_until(family, Timestamp::from_second(now.as_second()).unwrap_or(now))
    }

    pub(super) fn note_usage(&mut self, family: &Family, now: Timestamp) {
        self.meter = self.read_meter(family, now).map(Box::new);
        self.note_loss();
    }

    /// Call it before the run period is closed.
    pub(super) fn stop_meter(&mut self, family: &Family, until: Timestamp) {
        self.meter = self.meter_until(family, until).map(|meter| Meter { holding: Holding::default(), ..meter }.into());
    }

    /// Steps are lost once the next run has shown that it does not build on them, or the job has failed. Until then a pod
    /// that is being stopped may still save them.
    fn note_loss(&mut self) {
        let Some(training) = self.training.as_deref() else { return };
        let (lost, reason) = if self.state == State::Failed {
            (training.all_runs().in_steps() - self.totals.good_millis as f64 / 1e3, self.cause())
        } else {
            let undecided = training.previous.as_ref().map_or(0.0, |run| run.seconds.in_steps());
            (training.earlier.in_steps() - undecided - training.kept.in_steps(), self.last_interruption())
        };
        let reason = reason.unwrap_or_default().to_owned();
        let Some(meter) = &mut self.meter else { return };
        let known = meter.lost.iter().map(|loss| loss.millis).fold(0, i64::saturating_add);
        // Less than a second is rounding.
        let millis @ 1000.. = ((lost * 1e3) as i64).saturating_sub(known) else { return };
        match meter.lost.iter_mut().find(|loss| loss.reason == reason) {
            Some(loss) => loss.millis = loss.millis.saturating_add(millis),
            None => meter.lost.push(Loss { reason, millis }),
        }
    }

    fn last_interruption(&self) -> Option<&str> {
        let recovery = self.recoveries.last().map(|recovery| (recovery.time, recovery.trigger.as_str()));
        let suspension = self.spells.last().map(|suspension| (suspension.from, State::Suspended.name()));
        recovery.max(suspension).map(|(_, reason)| reason)
    }
}

fn advanced<'a>(
    mut meter: Meter,
    pods: impl Iterator<Item = &'a SeenPod>,
    trains: impl Fn(&SeenPod) -> bool,
    until: Timestamp,
) -> Meter {
    let (from, until) = (meter.at, until.max(meter.at));
    let mut edges = Vec::new();
    pods.for_each(|pod| add_edges(pod, trains(pod), from, &mut edges));
    edges.sort_unstable_by_key(|(time, _)| *time);

    let (mut pods, mut gpus, mut holding_up) = (0, 0i64, [0; 3]);
    let phase = |holding_up: [i64; 3]| {
        let phases = [Phase::Scheduling, Phase::Initializing, Phase::Restarting];
        phases.into_iter().find(|phase| holding_up[*phase as usize] > 0).unwrap_or(Phase::Running)
    };
    for (time, edge) in edges {
        meter.run(phase(holding_up), pods, gpus, time.min(until));
        match edge {
            Edge::Held { pods: more, gpus: theirs } => (pods, gpus) = (pods + more, gpus.saturating_add(theirs)),
            Edge::HeldUp(phase, step) => holding_up[phase as usize] += step,
        }
    }
    let (changed, phase) = (meter.at, phase(holding_up));
    meter.run(phase, pods, gpus, until);
    let holding = Holding { pods, gpus, phase: phase.to_string(), since: meter.holding.since };
    if holding != meter.holding {
        meter.holding = Holding { since: Some(changed), ..holding };
    }
    meter
}

/// Those of what lasts beyond `from`. What has not ended has no closing edge.
fn add_edges(pod: &SeenPod, trains: bool, from: Timestamp, edges: &mut Vec<(Timestamp, Edge)>) {
    let released = released(pod);
    let mut add = |start: Timestamp, end: Option<Timestamp>, edge: &dyn Fn(i64) -> Edge| {
        let (start, end) = (start.max(from), end.into_iter().chain(released).min());
        if end.is_none_or(|end| start < end) {
            edges.push((start, edge(1)));
            edges.extend(end.map(|end| (end, edge(-1))));
        }
    };
    let held_up = |phase| move |step| Edge::HeldUp(phase, step);
    add(pod.created, pod.scheduled, &held_up(Phase::Scheduling));
    let Some(scheduled) = pod.scheduled else { return };
    add(scheduled, None, &|step| Edge::Held { pods: step, gpus: pod.gpus.saturating_mul(step) });

    let runs = pod.main_container().map_or(&[][..], |container| &container.runs);
    if runs.first().is_none_or(|run| run.restart == 0) {
        let started = pod.started().filter(|_| trains);
        add(scheduled, started, &held_up(Phase::Initializing));
    }
    for (index, run) in runs.iter().enumerate() {
        if let Some(crashed) = run.finished.filter(|_| run.has_failed()) {
            add(crashed, runs.get(index + 1).and_then(|next| next.started), &held_up(Phase::Restarting));
        }
    }
}

/// When the pod ended or was told to. One on a lost node would otherwise count for ever.
fn released(pod: &SeenPod) -> Option<Timestamp> {
    let ended = pod.terminal.then(|| {
        let finished = pod.all_containers().flat_map(|container| &container.runs).filter_map(|run| run.finished).max();
        // The kubelet can lose an evicted container's times. An init container's, or an earlier run's, then say too little.
        let is_lost = pod.containers.iter().any(|it| it.runs.last().is_none_or(|run| run.finished.is_none()));
        let disrupted = pod.disruption.as_ref().and_then(|it| it.time).filter(|_| is_lost);
        finished.max(disrupted).unwrap_or(pod.created)
    });
    [ended, pod.deletion_requested, pod.gone].into_iter().flatten().min()
}

#[cfg(test)]
mod tests;
