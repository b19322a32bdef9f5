//! Keeps the record: what happened to a job, written down before Kubernetes forgets it.

use jiff::Timestamp;

use super::{bounds::push_bounded, breakdown, counts, diagnosis, inputs::Finish};
use crate::{
    api::{
        finding::Class,
        reason::{Cause, Ending},
        record::{self, Launch, Origin, Record, RunPeriod, Stall, State, Suspension, Totals, Warning},
        recovery::{Decision, Recovery},
        redact,
        watchdog::{self, Resolved},
        wording::capitalised,
    },
    health::stalls,
    observed::family::Family,
    trace::timeline,
};

impl Record {
    /// The record of a job at first sight.
    pub fn open(family: &Family, origin: Option<Origin>) -> Self {
        let job = &family.train_job;
        let attempt = family.jobs.iter().map(|job| job.attempt).max().unwrap_or(0);
        let mut record =
            Self { version: record::VERSION, origin, attempt, since: Some(job.created), ..Self::default() };
        // A manifest that was copied from a job which had been restarted asks for nothing.
        record.restart_request = diagnosis::restart_request(family);
        if job.suspend && family.jobs.iter().all(|job| job.launched.is_none()) {
            record.state = State::Suspended;
            record.spells.push(Suspension { index: 0, from: job.created, until: None });
        } else {
            record.begin_period(job.created);
        }
        record
    }

    pub(crate) fn adopt(&mut self, settings: &Resolved) {
        self.watchdog = settings.watchdog;
        self.warnings.retain(|warning| warning.reason != watchdog::INVALID);
        self.warnings.extend(settings.faults().map(|message| Warning { reason: watchdog::INVALID.into(), message }));
    }

    pub fn note_launches(&mut self, family: &Family) {
        let Some(origin) = self.origin.as_ref().filter(|origin| origin.is_exported()) else { return };
        let mut launched: Vec<_> = family.jobs.iter().filter_map(|job| Some((job.launched?, job))).collect();
        launched.sort_by_key(|(time, _)| *time);
        for (time, job) in launched {
            let attempt = origin.launch_attempt(job.attempt);
            if self.launch(&job.replicated_job, attempt).is_none() {
                self.launches.push(Launch { replicated_job: job.replicated_job.clone(), attempt, time });
            }
        }
    }

    /// A Job whose success is on record is not run again if it is deleted.
    pub(crate) fn note_successes(&mut self, family: &Family) {
        for job in counts::current(family, self).filter(|job| job.succeeded()) {
            if !self.succeeded.contains(&job.name) {
                self.succeeded.push(job.name.clone());
            }
        }
    }

    /// Sets the state of a job that is neither blocked nor finished.
    pub fn assess(&mut self, family: &Family, now: Timestamp) {
        let stall = self.worst_stall(family, now);
        let is_held_up =
            stall.as_ref().is_some_and(|stall| !matches!(stall.cause(), Cause::SidecarRunning | Cause::Terminating));
        let mut trainers = counts::current(family, self).filter(|job| !job.initializer && !job.suspended);
        let state = if self.is_suspended() {
            State::Suspended
        } else if !is_held_up && (trainers.any(|job| job.ready || job.succeeded()) || self.state == State::Running) {
            State::Running
        } else {
            State::Pending
        };
        if self.state == State::Blocked && self.open_period().is_some() {
            self.unblocked =
                Some(counts::current(family, self).filter_map(|job| job.launched).fold(now, Timestamp::min));
        }
        let finding = self
            .root_cause()
            .map(|finding| (finding.kind.clone(), redact::message(&capitalised(&finding.sentence(None)))));
        self.enter(state, stall.map(|stall| (stall.reason, stall.message)).or(finding), now);
    }

    /// A pod that will not go says less than the finding that it is going for.
    fn worst_stall(&self, family: &Family, now: Timestamp) -> Option<Stall> {
        let mut stalls = stalls::current(self, family, now).into_iter();
        let stall = stalls.find(|stall| stall.cause() != Cause::Terminating || self.culprit().is_none())?;
        // These two are worded anew at each retry, which would cost a write and tell nothing.
        let first =
            self.recorded(&stall).filter(|_| matches!(stall.cause(), Cause::ErrImagePull | Cause::FailedCreate));
        Some(first.cloned().unwrap_or(stall))
    }

    /// `why` is a reason and a message.
    pub fn enter(&mut self, state: State, why: Option<(String, String)>, now: Timestamp) {
        if self.state != state {
            (self.state, self.since) = (state, Some(now));
        }
        (self.reason, self.message) = why.unzip();
    }

    /// Whether the change from `stored` must be written at once: actions depend on it, or someone should hear of it.
    pub(crate) fn is_urgent_change_from(&self, stored: &Self) -> bool {
        let blocked = |record: &Self| (record.state == State::Blocked).then(|| record.reason.clone());
        let failed_attempt = |record: &Self| record.failures.last().map(|failure| failure.attempt);
        let root_cause = |record: &Self| record.root_cause().is_some();
        // What a pod says can change at every heartbeat, so only our own decisions skip the wait.
        let recovery = |record: &Self| {
            let is_ours =
                |recovery: &&Recovery| !matches!(recovery.decision(), Some(Decision::Launcher | Decision::Kubernetes));
            (record.recoveries.iter().rfind(is_ours).map(|recovery| recovery.index), record.in_place)
        };
        (self.attempt, &self.stints, &self.spells, &self.succeeded)
            != (stored.attempt, &stored.stints, &stored.spells, &stored.succeeded)
            || (self.state.is_final(), self.delivered, self.stalls.len())
                != (stored.state.is_final(), stored.delivered, stored.stalls.len())
            || (failed_attempt(self), root_cause(self)) != (failed_attempt(stored), root_cause(stored))
            || (recovery(self), &self.restart_request) != (recovery(stored), &stored.restart_request)
            || self.given_up.iter().any(|pod| !stored.given_up.contains(pod))
            || blocked(self).is_some() && blocked(self) != blocked(stored)
    }

    /// Whether the job has trained on since `stored`, and nothing has happened to it.
    pub(crate) fn has_only_progressed_from(&self, stored: &Self) -> bool {
        self.training != stored.training
            && (self.state, &self.findings, &self.recoveries) == (stored.state, &stored.findings, &stored.recoveries)
            && !self.is_urgent_change_from(stored)
    }

    pub(super) fn suspend(&mut self, family: &Family, now: Timestamp) {
        let from = self.end_period(family, &Ending::Suspended, now);
        self.end_recoveries(now);
        self.leave_run(now);
        let index = self.spells.last().map_or(0, |suspension| suspension.index.saturating_add(1));
        push_bounded(&mut self.spells, Suspension { index, from, until: None });
        self.enter(State::Suspended, None, now);
    }

    pub(super) fn resume(&mut self, family: &Family, now: Timestamp) {
        let from = self.end_suspension(family, now);
        self.begin_period(from);
        self.enter(State::Pending, None, now);
    }

    pub fn restart(&mut self, family: &Family, attempt: u32, now: Timestamp) {
        let from = self.end_period(family, &Ending::Restarted, now);
        self.leave_run(now);
        self.attempt = attempt;
        self.job_restarts.clear();
        self.succeeded.clear();
        if !self.is_suspended() {
            self.begin_period(from);
            self.enter(State::Pending, None, now);
        }
    }

    /// Ends the record. A failed job's message gains its cause, or what the pods were stuck on.
    pub(crate) fn close(&mut self, family: &Family, finish: &Finish) {
        let stall = self.worst_stall(family, finish.time);
        // Kubernetes' times are whole seconds, and ours are not.
        let at = self.launches.iter().map(|launch| launch.time).fold(finish.time, Timestamp::max);
        let at = self.end_suspension(family, at);
        let at = self.end_period(family, &finish.ending, at);
        self.end_recoveries(at);
        self.settle_findings(finish.state, at);
        self.settle_totals(finish.state, at);
        self.enter(
            finish.state,
            (finish.state == State::Failed).then(|| (finish.ending.to_string(), String::new())),
            at,
        );
        if finish.state == State::Failed {
            self.cause = self.fatal_finding().map(|finding| finding.kind.clone());
            self.message = Some(self.epitaph(&finish.message, stall, at));
        }
    }

    /// What a job failed of comes first, and how Kubernetes came to end it second.
    fn epitaph(&self, message: &str, stall: Option<Stall>, at: Timestamp) -> String {
        let known = self.findings.first().filter(|finding| !finding.survived && finding.class() != Class::Symptom);
        let known = known.map(|finding| capitalised(&finding.sentence(Some(at))));
        // The first release recorded a failure, and no findings.
        let failure =
            self.first_failure().filter(|_| self.findings.is_empty()).map(|it| format!("First failure: {it}"));
        let stall = stall.map(|stall| format!("It was stuck on {}: {}", stall.reason, stall.message));
        let (cause, aside) = if self.cause.is_some() { (known, None) } else { (None, known) };
        let sentences = [cause, Some(message.into()), aside, failure, stall].into_iter().flatten();
        sentences.reduce(|text, next| format!("{}. {next}", text.trim_end_matches('.'))).unwrap_or_default()
    }

    /// Adds what the controller has counted. It rides along with a write, and never causes one.
    pub(crate) fn add_tallies(&mut self, errors: u32, reconcile_spans: u32) {
        self.errors = self.errors.saturating_add(errors);
        self.reconcile_spans = self.reconcile_spans.saturating_add(reconcile_spans);
    }

    /// The totals as they would be if the job were suspended at `now`.
    pub fn totals_until(&self, family: &Family, now: Timestamp) -> Totals {
        let mut record = self.clone();
        record.end_suspension(family, now);
        record.end_period(family, &Ending::Suspended, now);
        if !record.state.is_final() {
            record.settle_totals(record.state, now);
        }
        record.totals
    }

    /// The pods are about to be stopped, and the job is to go on without them.
    fn leave_run(&mut self, now: Timestamp) {
        self.survive(|_| true, now);
        self.stop_run();
    }

    fn begin_period(&mut self, from: Timestamp) {
        let index = self.stints.last().map_or(0, |period| period.index.saturating_add(1));
        push_bounded(&mut self.stints, RunPeriod { index, attempt: self.attempt, from, until: None, end: None });
        self.stalls.clear();
    }

    /// Returns when it ended, which is never before it began.
    fn end_period(&mut self, family: &Family, ending: &Ending, at: Timestamp) -> Timestamp {
        let Some(open) = self.open_period() else { return at };
        let until = at.max(open.from);
        let period = RunPeriod { until: Some(until), end: Some(ending.to_string()), ..open.clone() };
        self.stop_meter(family, until);
        let pods = self.pods_of(&period, family);
        let unblocked = if self.state == State::Blocked && pods.is_empty() { Some(until) } else { self.unblocked };
        let from = unblocked.map_or(period.from, |unblocked| unblocked.clamp(period.from, until));
        self.totals.blocked_millis += from.as_millisecond() - period.from.as_millisecond();
        (self.unblocked, self.in_place) = (None, None);
        if *ending == Ending::Restarted {
            self.totals.lost_millis += until.as_millisecond() - from.as_millisecond();
        } else {
            let running_since = self.since.filter(|_| self.state == State::Running);
            breakdown::add(&mut self.totals, &pods, from, until, running_since);
        }
        breakdown::add_startup(&mut self.totals, &pods, until);
        let traced = timeline::traced_pods(self, &period, &pods).len();
        self.totals.pods = self.totals.pods.saturating_add(pods.len() as u32);
        self.totals.pods_summarised = self.totals.pods_summarised.saturating_add((pods.len() - traced) as u32);
        self.stints.pop();
        self.stints.push(period);
        self.note_setup(family);
        until
    }

    /// Kueue's reason changes with every neighbour that comes and goes, so it is stored only here, at no extra write.
    fn end_suspension(&mut self, family: &Family, at: Timestamp) -> Timestamp {
        if let Some(wait) = self.current_wait(family) {
            push_bounded(&mut self.waits, wait);
        }
        let Some(open) = self.spells.last_mut().filter(|suspension| suspension.until.is_none()) else { return at };
        let until = *open.until.insert(at.max(open.from));
        self.totals.queued_millis += until.as_millisecond() - open.from.as_millisecond();
        until
    }
}

#[cfg(test)]
mod tests;
