//! Writes what `health` finds into the record, and settles it when a run period ends.

use jiff::Timestamp;

use super::bounds::push_bounded;
use crate::{
    api::{
        finding::{Class, Finding, Kind},
        keys,
        record::{Record, State},
        stack::StackDump,
        watching::Watching,
    },
    health::{assess::assess, blame, failures, picture, reply, stacks, stalls},
    observed::family::Family,
};

const MAX_STALLS: usize = 8;
const MAX_DUMPED_STACKS: usize = 16;

impl Record {
    /// Writes down new launches, findings, stalls and progress.
    pub(crate) fn diagnose(&mut self, family: &Family, now: Timestamp) {
        self.note_launches(family);
        self.note_watching(family);
        let assessment = assess(self, family, now);
        let mut fresh = failures::of(self, family);
        if let Some(restart) = self.in_place {
            let is_of_old_round = |finding: &&mut Finding| restart.started.is_none_or(|start| finding.since <= start);
            // A node that is lost stays lost, whatever we restart.
            let old = fresh.iter_mut().filter(|finding| finding.kind() != Kind::NodeLost).filter(is_of_old_round);
            old.for_each(|finding| put_behind(finding, restart.since));
        }
        let period = self.open_period().map(|period| period.index);
        let failures = fresh.iter().filter(|finding| !finding.sidecar).map(|finding| finding.since);
        let failed = failures.chain(self.recoveries.last().map(|recovery| recovery.time)).max();
        self.note_training(family, assessment.pause, failed, now);
        let heard = self.training.as_ref().filter(|training| training.heard && training.progress.step > 0);
        let last_step = heard.map(|training| training.progress.time);
        self.findings = blame::weigh(&assessment.findings, fresh, &self.current_pods(family), period, last_step, now);
        self.note_failure();
        self.note_stalls(family, now);
        self.note_stacks(family, now);
        self.note_restart_by_others();
        self.note_next_step(now);
    }

    pub(crate) fn note_stalls(&mut self, family: &Family, now: Timestamp) {
        for stall in stalls::current(self, family, now) {
            if self.stalls.len() < MAX_STALLS && self.recorded(&stall).is_none() {
                self.stalls.push(stall);
            }
        }
    }

    /// When time alone will change the diagnosis. What rests on heartbeats is looked at as they arrive.
    pub(crate) fn next_diagnosis(&self, family: &Family, now: Timestamp) -> Option<Timestamp> {
        self.open_period()?;
        blame::next_change(&self.findings, now).into_iter().chain(stalls::next_due(self, family, now)).min()
    }

    /// The job goes on without the processes that these findings are about.
    pub(super) fn survive(&mut self, is_ended: impl Fn(&Finding) -> bool, now: Timestamp) {
        self.findings.retain(|finding| finding.announced.is_some() || !is_ended(finding));
        self.findings.iter_mut().filter(|it| !it.survived && is_ended(it)).for_each(|it| put_behind(it, now));
        self.findings = blame::weigh(&self.findings, Vec::new(), &[], None, None, now);
    }

    /// A hang that ends an attempt is announced, however short `stuck-after` would think it.
    pub(super) fn announce_culprit(&mut self, now: Timestamp) {
        if self.culprit().is_some() {
            self.findings[0].announced.get_or_insert(now);
        }
    }

    /// Leaves a finished job with what is still worth saying of it.
    pub(super) fn settle_findings(&mut self, state: State, at: Timestamp) {
        let non_finite = self.findings.iter_mut().filter(|finding| finding.kind() == Kind::NonFiniteLoss);
        non_finite.for_each(|finding| finding.announced = finding.announced.or(Some(at)));
        self.findings.retain(|finding| finding.announced.is_some() || finding.class() != Class::Symptom);
        if state == State::Failed {
            self.announce_culprit(at);
        } else {
            self.survive(|finding| finding.class() != Class::Symptom, at);
        }
    }

    /// The pods may well have gone by the time that someone asks why nothing was seen.
    fn note_watching(&mut self, family: &Family) {
        let best = self.current_trainers(family).into_iter().filter_map(|pod| pod.watching).min();
        if let Some(best) = best.filter(|_| self.watching() != Some(Watching::StubFailed)) {
            self.watching = Some(best.to_string());
        }
    }

    /// With no culprit, the first victim is all that is known.
    fn note_failure(&mut self) {
        let blamed = self.findings.iter().filter(|it| it.attempt == self.attempt && !it.survived);
        let failure = blamed.take(1).find_map(blame::as_failure);
        if let Some(failure) = failure {
            self.failures.retain(|known| known.attempt != failure.attempt);
            push_bounded(&mut self.failures, failure);
        }
    }

    /// Answers a request for stacks, once every reporter that is heard has.
    fn note_stacks(&mut self, family: &Family, now: Timestamp) {
        let Some(request) = reply::stacks_request(&family.train_job, Some(self)) else { return };
        let mut heard = family.heartbeats.iter().filter(|heard| now < heard.expires).peekable();
        if heard.peek().is_none() || heard.any(|heard| heard.heartbeat.request.as_ref() != Some(request)) {
            return;
        }
        let worlds = picture::worlds(self, family, now);
        let ranks: Vec<_> = worlds.iter().flat_map(|world| world.ranks.iter().copied()).collect();
        let stacks = stacks::grouped(&ranks, MAX_DUMPED_STACKS);
        let expected: usize = worlds.iter().map(|world| world.size()).sum();
        let missing = (expected as u32).saturating_sub(stacks.iter().map(|stack| stack.count).sum());
        self.stacks = Some(Box::new(StackDump { request: request.clone(), time: now, stacks, missing }));
    }
}

fn put_behind(finding: &mut Finding, at: Timestamp) {
    finding.until.get_or_insert(at.max(finding.since));
    (finding.restarted, finding.survived) = (true, true);
}

/// The value of traintrace.dev/restart, as the record keeps it.
pub(super) fn restart_request(family: &Family) -> Option<String> {
    Some(family.train_job.annotations.get(keys::RESTART)?.chars().take(reply::MAX_REQUEST).collect())
}

#[cfg(test)]
mod tests;
