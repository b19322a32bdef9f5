//! A restart in place: every reporter stops its program, and none starts it again until all of the old ones have gone.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{inputs::Inputs, transition::after};
use crate::{
    api::{
        heartbeat::{Program, ProgramState},
        record::Record,
        recovery::InPlace,
        watching::Watching,
    },
    observed::{family::Family, pod::SeenPod},
};

/// How long a reporter has to answer, beyond the grace period that it gives its program.
const PATIENCE_SECONDS: i64 = 15;

/// A pod that has finished would not run again, and its peers would wait for it for ever.
pub fn is_possible(record: &Record, family: &Family, now: Timestamp) -> bool {
    let (pods, programs) = (record.current_pods(family), programs(family, now));
    let has_finished = |pod: &&SeenPod| {
        let last_run = pod.main_container().and_then(|container| container.runs.last());
        last_run.is_some_and(|run| run.exit_code == Some(0))
            && pod.deletion_requested.is_none()
            && family.job_of(pod).is_some_and(|job| !job.initializer)
    };
    !pods.iter().any(has_finished) && pods.iter().any(|pod| pod.is_live() && programs.contains_key(pod.uid.as_str()))
}

/// Gives up the pods that will not stop by themselves, and lets the round start once none holds it up.
///
/// Returns when time alone will call for another look.
pub fn advance(record: &mut Record, inputs: &Inputs) -> Option<Timestamp> {
    let Inputs { family, now, .. } = *inputs;
    let restart = record.in_place.filter(|restart| restart.started.is_none())?;
    let programs = programs(family, now);
    let mut pods = record.current_pods(family);
    pods.retain(|pod| !pod.has_ended() && may_run_old_round(pod, restart, programs.get(pod.uid.as_str())));
    // After a failover the reporters have to find us first.
    let asked = inputs.hearing_since.map_or(restart.since, |since| since.max(restart.since));
    let due = |pod: &SeenPod| {
        if is_watched(pod) { after(asked, pod.grace_seconds.saturating_add(PATIENCE_SECONDS)) } else { Some(now) }
    };
    let awaited = pods.iter().filter(|pod| pod.is_live() && !record.given_up.contains(&pod.uid));
    let (overdue, awaited): (Vec<&SeenPod>, Vec<_>) = awaited.partition(|pod| due(pod).is_some_and(|due| due <= now));
    record.given_up.extend(overdue.iter().map(|pod| pod.uid.clone()));
    if pods.is_empty() && !record.is_backing_off(now) {
        record.in_place = Some(InPlace { started: Some(now), ..restart });
    }
    awaited.into_iter().filter_map(due).min()
}

fn may_run_old_round(pod: &SeenPod, restart: InPlace, programs: Option<&Vec<Program>>) -> bool {
    let runs = || pod.main_container().into_iter().flat_map(|container| container.runs.last());
    let is_running = pod.main_container().is_none() || runs().any(|run| run.exit_code.is_none());
    match programs {
        _ if !is_running => false,
        Some(programs) => programs
            .iter()
            .any(|it| it.state != ProgramState::Waiting || it.round.is_some_and(|round| round != restart.round)),
        // One that we do not watch starts without asking, so only its age says that it is of the new round.
        None => is_watched(pod) || pod.created.as_second() < restart.since.as_second(),
    }
}

fn is_watched(pod: &SeenPod) -> bool {
    matches!(pod.watching, Some(Watching::On | Watching::Stub))
}

/// What each pod's reporters have said lately, by its UID.
fn programs(family: &Family, now: Timestamp) -> HashMap<&str, Vec<Program>> {
    let mut programs: HashMap<_, Vec<_>> = HashMap::new();
    for heard in family.heartbeats.iter().filter(|heard| now < heard.expires) {
        heard
            .heartbeat
            .program
            .into_iter()
            .for_each(|it| programs.entry(heard.heartbeat.pod.as_str()).or_default().push(it));
    }
    programs
}
