//! What calls for a recovery. All but a failed Job and our own stub need a setting, a strategy or a request of the user's.

use jiff::{SignedDuration, Timestamp};

use super::{bounds::after, by_cause, counts, diagnosis, inputs::Inputs, lost_node, shape::Shape};
use crate::{
    api::{
        finding::{Class, Finding, Kind},
        heartbeat::ProgramState,
        record::Record,
        watching::Watching,
    },
    health::assess::assess,
    observed::{
        family::Family,
        job::{JobEnding, SeenJob},
        pod::{SeenContainer, SeenPod},
    },
};

/// How long a restart in place waits to hear from the rank that failed, when only its victims have been heard.
const CULPRIT_PATIENCE: SignedDuration = SignedDuration::from_secs(3);
const STACK_PATIENCE: SignedDuration = SignedDuration::from_secs(20);

#[derive(Clone, Debug)]
pub enum Trigger<'a> {
    /// The interpreter through which we watch the ranks could not be started.
    StubFailed,
    /// The earliest first.
    JobsFailed(Vec<(&'a SeenJob, &'a JobEnding)>),
    /// These have outlasted `lost-node-timeout`.
    NodeLost(Vec<&'a SeenPod>),
    /// It has outlasted `no-progress-timeout`.
    Hang(&'a Finding),
    /// Recovery by cause knows what to do about it, and need not wait for its Job to run out of retries.
    Cause(&'a Finding),
    /// A program that is restarted in place has failed, which does not fail its Job.
    ProgramFailed,
    Requested,
}

/// What has ended the attempt already.
pub fn failure<'a>(record: &Record, family: &'a Family) -> Option<Trigger<'a>> {
    let is_stubbed = record.watching() != Some(Watching::StubFailed) && record.open_period().is_some();
    if is_stubbed && record.current_pods(family).into_iter().any(has_failed_stub) {
        return Some(Trigger::StubFailed);
    }
    let mut failed: Vec<_> = counts::current(family, record).filter_map(|job| Some((job, job.failure()?))).collect();
    failed.sort_by_key(|(job, ending)| (ending.time, &job.name));
    (!failed.is_empty()).then_some(Trigger::JobsFailed(failed))
}

/// What the user has asked us to act on, in a job that would otherwise go on as it is.
pub fn trouble<'a>(record: &'a Record, shape: &Shape, inputs: &Inputs<'a>) -> Option<Trigger<'a>> {
    let Inputs { family, now, .. } = *inputs;
    let lost = lost_node::overdue(record, family, now);
    if !lost.is_empty() {
        return Some(Trigger::NodeLost(lost));
    }
    record.open_period()?;
    if diagnosis::restart_request(family).is_some_and(|request| record.restart_request != Some(request)) {
        return Some(Trigger::Requested);
    }
    // A pod on a node that does not answer may be running still.
    let is_unreachable = |finding: &Finding| {
        let is_there = |pod: &&SeenPod| finding.pod.as_ref() == Some(&pod.name) && !pod.has_ended();
        finding.kind() == Kind::NodeLost && record.current_pods(family).iter().any(is_there)
    };
    if record.culprit().is_some_and(is_unreachable) {
        return None;
    }
    let cause = record
        .culprit()
        .filter(|culprit| by_cause::is_decisive(record, culprit) && !shape.has_rule_for(&culprit.slot.replicated_job));
    // Only a world that is heard to stand still now is acted on. Silence may be our own fault.
    let is_ripe = |(due, hang): &(Timestamp, &Finding)| {
        *due <= now && has_evidence(hang, inputs) && assess(record, family, now).is_hung
    };
    let hang = || hang_due(record).filter(is_ripe);
    let program =
        || (shape.restarts_in_place() && has_failed_program(record, family, now)).then_some(Trigger::ProgramFailed);
    cause.map(Trigger::Cause).or_else(|| Some(Trigger::Hang(hang()?.1))).or_else(program)
}

/// When time alone will make a trigger of something.
pub fn next_due(record: &Record, family: &Family, now: Timestamp) -> Option<Timestamp> {
    let timers =
        [hang_due(record).map(|(due, _)| due), lost_node::next_due(record, family, now), culprit_awaited(record, now)];
    timers.into_iter().flatten().filter(|due| *due > now).min()
}

fn hang_due(record: &Record) -> Option<(Timestamp, &Finding)> {
    let hang = record.findings.iter().find(|finding| finding.class() == Class::Hang && finding.until.is_none())?;
    Some((after(hang.since, record.watchdog.no_progress_timeout_seconds?.into())?, hang))
}

/// An operator that has only just taken over has yet to ask the ranks for their stacks.
fn has_evidence(hang: &Finding, inputs: &Inputs) -> bool {
    !hang.stacks.is_empty()
        || inputs.hearing_since.is_none_or(|since| inputs.now.duration_since(since) >= STACK_PATIENCE)
}

fn has_failed_program(record: &Record, family: &Family, now: Timestamp) -> bool {
    if record.in_place.is_some_and(|restart| restart.started.is_none()) || culprit_awaited(record, now).is_some() {
        return false;
    }
    // A death with no exit code has not ended its program: the launcher may yet restart its ranks by itself.
    let has_ended = |finding: &Finding| {
        finding.class() == Class::Pod && finding.kind() != Kind::NodeLost || finding.exit_code.is_some()
    };
    let round = record.in_place.map_or(0, |restart| restart.round);
    let mut failed = family.heartbeats.iter().filter(|heard| {
        let program = heard.heartbeat.program.filter(|program| program.state == ProgramState::Failed);
        now < heard.expires && program.is_some_and(|program| program.round.unwrap_or(0) == round)
    });
    record.findings.iter().any(|finding| !finding.survived && !finding.sidecar && has_ended(finding))
        || failed
            .any(|heard| record.current_pods(family).iter().any(|pod| pod.uid == heard.heartbeat.pod && pod.is_live()))
}

fn culprit_awaited(record: &Record, now: Timestamp) -> Option<Timestamp> {
    let victim = record.findings.first().filter(|finding| finding.lost_peer && !finding.survived)?;
    victim.since.checked_add(CULPRIT_PATIENCE).ok().filter(|due| victim.since <= now && now < *due)
}

/// Each container runtime has its own reason for a command that is not there.
fn has_failed_stub(pod: &SeenPod) -> bool {
    let cannot_start = |reason: &str, message: &str| {
        matches!(reason, "StartError" | "ContainerCannotRun" | "RunContainerError" | "CreateContainerError")
            && ["python", "/bin/sh"].iter().any(|stub| message.contains(stub))
    };
    let has_failed = |container: &SeenContainer| {
        container.waiting.iter().any(|waiting| cannot_start(&waiting.reason, &waiting.message))
            || container
                .runs
                .iter()
                .any(|run| run.farewell.iter().any(|farewell| cannot_start(&run.reason, &farewell.text)))
    };
    pod.watching == Some(Watching::Stub) && pod.containers.iter().any(has_failed)
}
