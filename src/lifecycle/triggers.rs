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

const SETTLING: SignedDuration = SignedDuration::from_secs(3);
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
    let is_stubbed = record.watching() != Some(Watching::StubFailed) && record.training.is_none();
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
        finding.kind() == Kind::NodeLost && finding.until.is_none() && record.current_pods(family).iter().any(is_there)
    };
    if record.culprit().is_some_and(is_unreachable) {
        return None;
    }
    let cause = record
        .culprit()
        .filter(|culprit| by_cause::is_decisive(record, culprit) && !shape.has_rule_for(&culprit.slot.replicated_job));
    // Only a world that is heard to stand still now is acted on. Silence may be our own fault.
    // The finding can be older than this standstill, if the rank that it names has been still throughout.
    let is_overdue = |since| timeout_from(record, since).is_some_and(|due| due <= now);
    let is_ripe = |hang: &&Finding| {
        is_overdue(hang.since)
            && has_evidence(hang, inputs)
            && assess(record, family, now).hung_since.is_some_and(is_overdue)
    };
    let program =
        || (shape.restarts_in_place() && has_failed_program(record, shape, inputs)).then_some(Trigger::ProgramFailed);
    cause.map(Trigger::Cause).or_else(|| open_hang(record).filter(is_ripe).map(Trigger::Hang)).or_else(program)
}

/// When time alone will make a trigger of something.
pub fn next_due(record: &Record, family: &Family, now: Timestamp) -> Option<Timestamp> {
    let hang = open_hang(record).and_then(|hang| timeout_from(record, hang.since));
    let timers = [hang, lost_node::next_due(record, family, now), settling(record, now)];
    timers.into_iter().flatten().filter(|due| *due > now).min()
}

fn open_hang(record: &Record) -> Option<&Finding> {
    record.findings.iter().find(|finding| finding.class() == Class::Hang && finding.until.is_none())
}

fn timeout_from(record: &Record, since: Timestamp) -> Option<Timestamp> {
    after(since, record.watchdog.no_progress_timeout_seconds?.into())
}

/// An operator that has only just taken over has yet to ask the ranks for their stacks.
fn has_evidence(hang: &Finding, inputs: &Inputs) -> bool {
    !hang.stacks.is_empty()
        || inputs.hearing_since.is_none_or(|since| inputs.now.duration_since(since) >= STACK_PATIENCE)
}

fn has_failed_program(record: &Record, shape: &Shape, inputs: &Inputs) -> bool {
    let Inputs { family, now, .. } = *inputs;
    // The culprit may yet be heard from, and the Job controller may yet fail the Job in a way that a rule is for.
    let is_unclear = record.culprit().is_none() || shape.rules().any(|rule| !rule.on_job_failure_reasons.is_empty());
    if record.in_place.is_some_and(|restart| restart.started.is_none())
        || is_unclear && settling(record, now).is_some()
        || counts::current(family, record).any(|job| job.failing)
    {
        return false;
    }
    let trainers = record.current_trainers(family);
    // A death with no exit code has not ended its program: the launcher may yet restart its ranks by itself.
    let has_ended = |finding: &Finding| {
        let Some(pod) = trainers.iter().find(|pod| finding.pod.as_ref() == Some(&pod.name)) else { return false };
        match &finding.container {
            Some(name) => finding.exit_code.is_some() && pod.main_container().is_none_or(|main| main.name == *name),
            None => finding.class() == Class::Pod && (finding.kind() != Kind::NodeLost || pod.has_ended()),
        }
    };
    let round = record.in_place.map_or(0, |restart| restart.round);
    let mut failed = family.heartbeats.iter().filter(|heard| {
        let program = heard.heartbeat.program.filter(|program| program.state == ProgramState::Failed);
        now < heard.expires && program.is_some_and(|program| program.round.unwrap_or(0) == round)
    });
    record.findings.iter().any(|finding| !finding.survived && has_ended(finding))
        || failed.any(|heard| trainers.iter().any(|pod| pod.uid == heard.heartbeat.pod && pod.is_live()))
}

/// Until when the first failure is too recent to be the whole story.
fn settling(record: &Record, now: Timestamp) -> Option<Timestamp> {
    let first = record.findings.first().filter(|finding| finding.is_failure() && !finding.survived)?;
    first.since.checked_add(SETTLING).ok().filter(|due| first.since <= now && now < *due)
}

/// Each container runtime has its own reason for a command that is not there.
fn has_failed_stub(pod: &SeenPod) -> bool {
    let cannot_start = |reason: &str, message: &str| {
        matches!(reason, "StartError" | "ContainerCannotRun" | "RunContainerError" | "CreateContainerError")
            && ["python", "/bin/sh"].iter().any(|stub| message.contains(stub))
            && ["not found", "no such file"].iter().any(|words| message.to_lowercase().contains(words))
    };
    let has_failed = |container: &SeenContainer| {
        container.waiting.iter().any(|waiting| cannot_start(&waiting.reason, &waiting.message))
            || container
                .runs
                .iter()
                .any(|run| run.message.iter().any(|message| cannot_start(&run.reason, &message.text)))
    };
    pod.watching == Some(Watching::Stub)
        && pod.main_container().map_or(pod.containers.iter().any(has_failed), has_failed)
}
