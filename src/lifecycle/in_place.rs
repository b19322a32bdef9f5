//! A restart in place: every reporter stops its program, and none starts it again until all of the old ones have gone.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{bounds::after, inputs::Inputs};
use crate::{
    api::{
        heartbeat::{Program, ProgramState},
        record::Record,
        recovery::InPlace,
        watching::Watching,
    },
    observed::{
        family::Family,
        pod::{Run, SeenPod},
    },
};

/// How long a reporter has to answer, beyond the grace period that it gives its program.
const PATIENCE_SECONDS: i64 = 15;

/// A pod that has finished would not run again, and its peers would wait for it for ever.
pub fn is_possible(record: &Record, family: &Family, now: Timestamp) -> bool {
    let (pods, programs) = (record.current_trainers(family), programs(family, now));
    let has_finished = |pod: &&SeenPod| {
        let last_run = pod.main_container().and_then(|container| container.runs.last());
        last_run.is_some_and(|run| run.exit_code == Some(0)) && pod.deletion_requested.is_none()
    };
    !pods.iter().any(has_finished)
        && pods.iter().any(|pod| pod.is_live() && programs.get(pod.uid.as_str()).is_some_and(|heard| !heard.is_empty()))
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
        if pod.watching.is_some_and(Watching::is_on)
            && programs.get(pod.uid.as_str()).is_none_or(|heard| !heard.is_empty())
        {
            after(asked, pod.grace_seconds.saturating_add(PATIENCE_SECONDS))
        } else {
            Some(now)
        }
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
    let since = restart.since.as_second();
    let is_old = |run: &Run| run.exit_code.is_none() && run.started.is_none_or(|started| started.as_second() <= since);
    let has_old_container = pod.main_container().is_none_or(|container| container.runs.last().is_some_and(is_old));
    let has_stopped = |it: &Program| it.state == ProgramState::Waiting && it.round == Some(restart.round);
    let has_answered = programs.is_some_and(|programs| !programs.is_empty() && programs.iter().all(has_stopped));
    pod.created.as_second() <= since && has_old_container && !has_answered
}

/// What each pod's reporters have said lately, by its UID. One that cannot run its command again says nothing of it.
fn programs(family: &Family, now: Timestamp) -> HashMap<&str, Vec<Program>> {
    let mut programs: HashMap<_, Vec<_>> = HashMap::new();
    for heard in family.heartbeats.iter().filter(|heard| now < heard.expires) {
        programs.entry(heard.heartbeat.pod.as_str()).or_default().extend(heard.heartbeat.program);
    }
    programs
}
