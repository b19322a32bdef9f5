//! Puts a recovery on record, before anything is done about it, and notes what comes of it.

use jiff::{SignedDuration, Timestamp};

use super::{
    bounds::after,
    diagnosis,
    recovery::{Cost, Remedy, STUB_FAILED, Scope},
};
use crate::{
    api::{
        finding::{Class, Finding, Kind},
        reason::Ending,
        record::{Record, State},
        recovery::{BackOff, Decision, InPlace, REQUESTED, Recovery},
        redact,
        watching::Watching,
    },
    observed::family::Family,
};

/// The early recoveries that are kept, and how many in all.
const EARLY_RECOVERIES: usize = 4;
const MAX_RECOVERIES: usize = 16;
const MAX_CAUSE: usize = 600;
const MAX_AVOIDED_NODES: usize = 16;
/// Restarts in quick succession that are launched at once. Each further one waits twice as long as the last, from 1 s.
const PROMPT_RESTARTS: u32 = 3;
const LONGEST_BACK_OFF_SECONDS: i64 = 300;
/// A restart that lasts this long ends the succession.
const STEADY: SignedDuration = SignedDuration::from_mins(2);

impl Record {
    /// For `Scope::Fail`, the caller closes the record.
    pub(super) fn recover(&mut self, remedy: &Remedy, family: &Family, now: Timestamp) {
        self.announce_culprit(now);
        self.restarts += u32::from(remedy.cost == Cost::Counted);
        self.free_restarts += u32::from(remedy.cost == Cost::Excused);
        self.given_up.extend(remedy.lost.iter().map(|(pod, _)| pod.clone()));
        let is_lost = remedy.trigger == Kind::NodeLost.to_string() && self.watchdog.by_cause;
        let suspect = remedy.node.as_ref().filter(|node| is_lost || self.was_blamed(node));
        suspect.into_iter().chain(remedy.lost.iter().flat_map(|(_, node)| node)).for_each(|node| self.avoid(node));
        if remedy.trigger == STUB_FAILED {
            // The failure was ours, and not the job's.
            self.findings.retain(|finding| finding.attempt != self.attempt);
            self.failures.retain(|failure| failure.attempt != self.attempt);
            self.watching = Some(Watching::StubFailed.to_string());
        } else if remedy.trigger == REQUESTED {
            self.restart_request = diagnosis::restart_request(family);
        }
        let (decision, job) = match &remedy.scope {
            Scope::Fail(finish) if !is_our_decision(&finish.ending) => return,
            Scope::Fail(_) => (Decision::Fail, String::new()),
            Scope::GiveUp => (Decision::GiveUp, String::new()),
            Scope::RecreateAll => {
                self.back_off(now);
                self.restart(family, self.attempt.saturating_add(1), now);
                (Decision::Recreate, String::new())
            }
            Scope::RecreateJob(job) => {
                self.restart_job(job, family, now);
                (Decision::RecreateJob, job.clone())
            }
            Scope::InPlace => {
                self.back_off(now);
                self.survive(|_| true, now);
                self.stop_run();
                let round = self.in_place.map_or(1, |restart| restart.round.saturating_add(1));
                self.in_place = Some(InPlace { round, since: now, started: None });
                (Decision::InPlace, String::new())
            }
        };
        let (trigger, cause, node) = (remedy.trigger.clone(), remedy.cause.clone(), remedy.node.clone());
        let counted = remedy.cost == Cost::Counted;
        self.log(decision, Recovery { time: now, trigger, cause, node, job, counted, ..Recovery::default() });
    }

    /// Whether recovery by cause has held something against the node already.
    pub(super) fn was_blamed(&self, node: &str) -> bool {
        let ours = self.recoveries.iter().filter(|recovery| recovery.decision().is_some_and(Decision::is_our_restart));
        self.watchdog.by_cause && ours.filter_map(|recovery| recovery.node.as_deref()).any(|known| known == node)
    }

    pub(super) fn is_backing_off(&self, now: Timestamp) -> bool {
        self.back_off.is_some_and(|back_off| now < back_off.until)
    }

    /// The kubelet, the Job controller or the launcher has run the ranks again after a failure.
    pub(super) fn note_restart_by_others(&mut self) {
        let is_witness = |finding: &&Finding| {
            finding.is_failure() && !finding.survived && !finding.sidecar && finding.kind() != Kind::CrashLoop
        };
        let Some(failure) = self.findings.iter().find(is_witness) else { return };
        // A lost node that answers again has restarted nothing.
        let has_run_again =
            failure.until.is_some_and(|until| failure.kind() != Kind::NodeLost || until > failure.since);
        if has_run_again && self.recoveries.last().is_none_or(|last| last.time < failure.since) {
            let by_launcher = failure.class() == Class::Process && failure.exit_code.is_none();
            let cause = self.culprit().filter(|culprit| culprit.class() == Class::Hang).unwrap_or(failure);
            let recovery = Recovery {
                time: failure.since,
                trigger: cause.kind.clone(),
                cause: cause.sentence(None),
                ..Recovery::default()
            };
            self.log(if by_launcher { Decision::Launcher } else { Decision::Kubernetes }, recovery);
        }
    }

    /// In observe mode, JobSet has begun another attempt.
    pub(super) fn follow_restart(&mut self, family: &Family, attempt: u32, now: Timestamp) {
        let cause = self.culprit().map(|culprit| (culprit.kind.clone(), culprit.sentence(Some(now))));
        let (trigger, cause) = cause.unwrap_or(("JobFailed".into(), "a Job failed".into()));
        self.announce_culprit(now);
        self.restart(family, attempt, now);
        self.log(Decision::Kubernetes, Recovery { time: now, trigger, cause, ..Recovery::default() });
    }

    /// A recovery is over at the next step. Of a job that has never been seen to take one, that it runs is all we will know.
    pub(super) fn note_next_step(&mut self, now: Timestamp) {
        let is_running = self.state == State::Running && self.in_place.is_none_or(|restart| restart.started.is_some());
        let is_watched = self.watching().is_some_and(Watching::is_on) && self.training.is_some();
        let run = self.training.as_ref().map(|training| &training.run).filter(|run| !run.stopped);
        for recovery in self.recoveries.iter_mut().filter(|recovery| recovery.until.is_none()) {
            match run.and_then(|run| Some((run.first_step.filter(|step| *step > recovery.time)?, run.steps_lost))) {
                Some((step, lost)) => (recovery.until, recovery.steps_lost) = (Some(step), Some(lost)),
                None if is_running && !is_watched => recovery.until = Some(now.max(recovery.time)),
                None => {}
            }
        }
    }

    /// No step will come of the restarts so far.
    pub(super) fn end_recoveries(&mut self, at: Timestamp) {
        self.recoveries.iter_mut().for_each(|recovery| recovery.until = recovery.until.or(Some(at.max(recovery.time))));
    }

    fn restart_job(&mut self, job: &str, family: &Family, now: Timestamp) {
        let restarts = self.job_restarts.entry(job.into()).or_default();
        *restarts = restarts.saturating_add(1);
        // Many Jobs that fail together are not a loop.
        if *restarts > 1 && !self.is_backing_off(now) {
            self.back_off(now);
        }
        self.survive(|finding| finding.pod.is_none() || family.job_name(&finding.slot) == job, now);
    }

    fn back_off(&mut self, now: Timestamp) {
        let last = self.back_off.filter(|last| now.duration_since(last.until) < STEADY);
        let streak = last.map_or(1, |last| last.streak.saturating_add(1));
        let doublings = streak.checked_sub(PROMPT_RESTARTS + 1);
        let seconds = doublings.map_or(0, |doublings| 2_i64.saturating_pow(doublings).min(LONGEST_BACK_OFF_SECONDS));
        self.back_off = Some(BackOff { streak, until: after(now, seconds).unwrap_or(now) });
    }

    fn avoid(&mut self, node: &str) {
        self.avoided_nodes.retain(|known| known != node);
        self.avoided_nodes.insert(0, node.into());
        self.avoided_nodes.truncate(MAX_AVOIDED_NODES);
    }

    fn log(&mut self, decision: Decision, recovery: Recovery) {
        if decision.is_restart() {
            self.end_recoveries(recovery.time);
        }
        let index = self.recoveries.last().map_or(0, |last| last.index.saturating_add(1));
        if self.recoveries.len() >= MAX_RECOVERIES {
            self.recoveries.remove(EARLY_RECOVERIES);
        }
        self.recoveries.push(Recovery {
            index,
            attempt: self.attempt,
            decision: decision.to_string(),
            cause: redact::line(&recovery.cause, MAX_CAUSE),
            until: (!decision.is_restart()).then_some(recovery.time),
            ..recovery
        });
    }
}

/// A job that its failure policy ends has had no recovery.
fn is_our_decision(ending: &Ending) -> bool {
    matches!(ending, Ending::NoProgress | Ending::CollectiveMismatch | Ending::NodeLost | Ending::RepeatedException)
}

#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
