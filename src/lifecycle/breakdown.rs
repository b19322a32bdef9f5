//! Where a run period's time went. Each instant goes to the phase that was holding the job up.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::{
    api::{keys, reason::Cause, record::Totals},
    observed::{cause, event::SeenEvent, pod::SeenPod},
};

/// In order of precedence.
#[derive(Clone, Copy)]
enum Phase {
    Lost,
    Scheduling,
    Pulling,
    Initializing,
    Running,
}

/// Adds the time from `from` to `until` to the totals. `running_since` stands in for pods that no longer exist.
pub fn add(
    totals: &mut Totals,
    pods: &[&SeenPod],
    from: Timestamp,
    until: Timestamp,
    running_since: Option<Timestamp>,
) {
    let intervals = pods.iter().flat_map(|pod| phases(pod, until)).chain(replacements(pods, until));
    let mut edges = Vec::new();
    for (phase, start, end) in intervals.chain(running_since.map(|since| (Phase::Running, since, until))) {
        let (start, end) = (start.max(from), end.min(until));
        if start < end {
            edges.extend([(start, phase as usize, 1), (end, phase as usize, -1)]);
        }
    }
    edges.push((until.max(from), Phase::Lost as usize, 0));
    edges.sort_unstable();

    let (mut depth, mut millis) = ([0; 5], [0; 5]);
    // A gap, as between one Job and the next, is spent waiting for pods until something has run.
    let (mut cursor, mut gap) = (from, Phase::Scheduling as usize);
    for (time, phase, step) in edges {
        let current = depth.iter().position(|depth| *depth > 0).unwrap_or(gap);
        millis[current] += time.as_millisecond() - cursor.as_millisecond();
        if phase == Phase::Running as usize {
            gap = phase;
        }
        (cursor, depth[phase]) = (time, depth[phase] + step);
    }
    let [lost, scheduling, pulling, initializing, running] = millis;
    totals.lost_millis += lost;
    totals.scheduling_millis += scheduling;
    totals.pulling_millis += pulling;
    totals.initializing_millis += initializing;
    totals.running_millis += running;
}

/// Notes the last rank to come up, and the GPU time that the others held while waiting for it.
pub fn add_startup(totals: &mut Totals, pods: &[&SeenPod], until: Timestamp) {
    // A restarted container no longer shows when it first came up, and a replacement is not part of start-up.
    let firsts = by_rank(pods).into_values().filter_map(|pods| pods.first().copied());
    let ranks: Vec<_> = firsts.filter(|pod| !keys::is_initializer(&pod.replicated_job)).collect();
    let up = |pod: &SeenPod| match pod
        .containers
        .iter()
        .filter_map(|container| container.runs.first())
        .any(|run| run.restart > 0)
    {
        true => pod.scheduled.unwrap_or(until),
        false => pod.started().unwrap_or(until),
    };
    let Some(last) = ranks.iter().max_by_key(|pod| (up(pod), pod.rank)) else { return };
    let held = |pod: &&SeenPod| {
        let waited = pod.scheduled.map_or(0, |scheduled| up(last).as_millisecond() - scheduled.as_millisecond());
        pod.gpus.saturating_mul(waited.max(0))
    };
    totals.idle_gpu_millis = ranks.iter().map(held).fold(totals.idle_gpu_millis, i64::saturating_add);
    totals.last_pod = Some(last.name.clone());
}

fn phases(pod: &SeenPod, until: Timestamp) -> Vec<(Phase, Timestamp, Timestamp)> {
    let runs = || pod.containers.iter().flat_map(|container| &container.runs);
    let finished = pod.all_containers().flat_map(|container| &container.runs).filter_map(|run| run.finished).max();
    let end = if pod.terminal { finished.or(pod.scheduled) } else { pod.gone }.unwrap_or(until);
    let mut phases = vec![(Phase::Scheduling, pod.created, pod.scheduled.unwrap_or(end))];
    let Some(scheduled) = pod.scheduled else { return phases };
    let started = pod.started().unwrap_or(end);
    let work = if keys::is_initializer(&pod.replicated_job) { Phase::Initializing } else { Phase::Running };
    phases.extend([(Phase::Initializing, scheduled, started), (work, started, end)]);
    phases.extend(pod.events.iter().filter_map(SeenEvent::pull).map(|(start, end)| (Phase::Pulling, start, end)));
    if cause::stall(pod).is_some_and(|stall| stall.cause() == Cause::ErrImagePull) {
        phases.push((Phase::Pulling, scheduled, end));
    }
    if let Some(restarted) = runs().filter(|run| run.restart > 0).filter_map(|run| run.started).max() {
        let first_start = runs().filter(|run| run.restart == 0).find_map(|run| run.started);
        phases.push((Phase::Lost, first_start.unwrap_or(scheduled), restarted));
    }
    phases
}

/// From a rank's first start until its last replacement was up.
fn replacements(pods: &[&SeenPod], until: Timestamp) -> impl Iterator<Item = (Phase, Timestamp, Timestamp)> {
    let lost = |pods: Vec<&SeenPod>| match pods[..] {
        [first, .., last] => Some((Phase::Lost, first.started()?, last.started().unwrap_or(until))),
        _ => None,
    };
    by_rank(pods).into_values().filter_map(lost).collect::<Vec<_>>().into_iter()
}

fn by_rank<'a>(pods: &[&'a SeenPod]) -> HashMap<(&'a str, u32, u32), Vec<&'a SeenPod>> {
    let mut ranks: HashMap<_, Vec<&SeenPod>> = HashMap::new();
    for pod in pods {
        ranks.entry((pod.replicated_job.as_str(), pod.job_index, pod.rank)).or_default().push(pod);
    }
    ranks.values_mut().for_each(|pods| pods.sort_by_key(|pod| pod.created));
    ranks
}
