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
    // The kubelet's back-off before the next try.
    let crashed = pod.main_container().and_then(|container| container.runs.last()).filter(|run| run.has_failed());
    if let Some(crashed) = crashed.and_then(|run| run.finished).filter(|_| !pod.terminal) {
        phases.push((Phase::Lost, crashed, end));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        observed::pod::{Run, SeenContainer, Waiting},
        testing::at,
    };

    /// Each run is its restart count and its start. The pod has two GPUs, and is created at second 1.
    fn pod(rank: u32, scheduled: i64, runs: &[(u32, i64)]) -> SeenPod {
        let run = |&(restart, started): &(u32, i64)| Run { restart, started: Some(at(started)), ..Run::default() };
        SeenPod {
            name: rank.to_string(),
            replicated_job: keys::NODE.into(),
            rank,
            gpus: 2,
            created: at(1),
            scheduled: Some(at(scheduled)),
            containers: vec![SeenContainer { runs: runs.iter().map(run).collect(), ..SeenContainer::default() }],
            ..SeenPod::default()
        }
    }

    fn ended(mut pod: SeenPod, seconds: i64) -> SeenPod {
        pod.containers[0].runs[0].finished = Some(at(seconds));
        SeenPod { terminal: true, ..pod }
    }

    fn created(pod: SeenPod, seconds: i64) -> SeenPod {
        SeenPod { created: at(seconds), ..pod }
    }

    fn initializer(pod: SeenPod) -> SeenPod {
        SeenPod { replicated_job: "dataset-initializer".into(), ..pod }
    }

    #[test]
    fn each_second_goes_to_the_phase_that_held_the_job_up() {
        let (plain, mut unpullable) = (|| pod(0, 10, &[(0, 20)]), pod(0, 10, &[]));
        unpullable.containers[0].waiting = Some(Waiting { reason: "ImagePullBackOff".into(), ..Waiting::default() });
        let mut two_containers = plain();
        two_containers.containers.extend(pod(0, 10, &[(0, 30)]).containers);
        // Scheduling, pulling, initializing, running and lost.
        let cases = [
            ("no pod", vec![], None, [100, 0, 0, 0, 0]),
            ("pods that are gone", vec![], Some(30), [30, 0, 0, 70, 0]),
            ("one pod", vec![plain()], None, [10, 0, 10, 80, 0]),
            ("a gap after the run", vec![ended(plain(), 60)], None, [10, 0, 10, 80, 0]),
            ("a late rank", vec![plain(), pod(1, 30, &[(0, 40)])], None, [30, 0, 10, 60, 0]),
            ("one that never ran", vec![SeenPod { gone: Some(at(50)), ..pod(0, 10, &[]) }], None, [60, 0, 40, 0, 0]),
            ("a late container", vec![two_containers], None, [10, 0, 20, 70, 0]),
            ("a pull that fails", vec![unpullable], None, [10, 90, 0, 0, 0]),
            ("a restart", vec![pod(0, 10, &[(0, 20), (1, 50)])], None, [10, 0, 10, 50, 30]),
            ("two restarts", vec![pod(0, 10, &[(1, 30), (2, 50)])], None, [10, 0, 0, 50, 40]),
            ("a replacement", vec![created(pod(0, 46, &[(0, 60)]), 45), ended(plain(), 40)], None, [10, 0, 10, 40, 40]),
            (
                "an initializer, and a gap before the run",
                vec![initializer(ended(plain(), 50)), created(pod(0, 60, &[(0, 70)]), 55)],
                None,
                [20, 0, 50, 30, 0],
            ),
        ];
        for (case, pods, running_since, expected) in cases {
            let mut totals = Totals::default();
            add(&mut totals, &Vec::from_iter(&pods), at(0), at(100), running_since.map(at));
            let [_queued, seconds @ ..] = totals.phases().map(|(_, seconds)| seconds as i64);
            assert_eq!(seconds, expected, "{case}");
        }
    }

    #[test]
    fn gpus_are_idle_until_the_last_rank_first_comes_up() {
        let plain = || pod(0, 10, &[(0, 20)]);
        let cases = [
            ("a late rank", vec![plain(), pod(1, 30, &[(0, 40)])], "1", 80),
            ("one that never starts", vec![pod(0, 10, &[])], "0", 180),
            ("a restarted container", vec![plain(), pod(1, 12, &[(1, 50)])], "0", 36),
            ("a replacement", vec![plain(), created(pod(0, 46, &[(0, 60)]), 45)], "0", 20),
            ("an initializer", vec![plain(), initializer(pod(1, 30, &[(0, 40)]))], "0", 20),
        ];
        for (case, pods, last, idle) in cases {
            let mut totals = Totals::default();
            add_startup(&mut totals, &Vec::from_iter(&pods), at(100));
            assert_eq!((totals.last_pod.as_deref(), totals.idle_gpu_millis), (Some(last), idle * 1000), "{case}");
        }
    }
}
