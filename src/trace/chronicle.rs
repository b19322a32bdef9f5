//! Keeps the record: what happened to a job, written down before Kubernetes forgets it.

use jiff::Timestamp;

use super::{breakdown, budget::EARLY, cause, redact, timeline};
use crate::api::{
    record::{Launch, Origin, Record, Spell, Stall, State, Stint, Totals, Wait},
    seen::{Family, SeenPod},
};

pub const SUSPENDED: &str = "Suspended";
pub const RESTARTED: &str = "Restarted";
const MAX_STALLS: usize = 8;

impl Record {
    /// The record of a job at first sight.
    pub fn open(family: &Family, origin: Option<Origin>) -> Self {
        let job = &family.train_job;
        let attempt = family.jobs.iter().map(|job| job.attempt).max().unwrap_or(0);
        let mut record = Self { origin, attempt, since: Some(job.created), ..Self::default() };
        if job.suspend && family.jobs.iter().all(|job| job.launched.is_none()) {
            record.state = State::Suspended;
            record.spells.push(Spell { index: 0, from: job.created, until: None });
        } else {
            record.begin_stint(job.created);
        }
        record
    }

    /// Writes down new launches, failures and stalls.
    pub fn note(&mut self, family: &Family) {
        self.note_launches(family);
        let Some(stint) = self.open_stint() else { return };
        let pods = self.pods_of(stint, family);
        // Kueue suspends an evicted job's Jobs itself, and can do so before the TrainJob shows it.
        let is_suspended = |pod: &SeenPod| family.jobs.iter().any(|job| job.suspended && job.uid == pod.job_uid);
        let failure =
            |pod: &&SeenPod| cause::failure(pod).filter(|it| it.reason != cause::DELETED || !is_suspended(pod));
        let failures = self.first_failure().cloned().into_iter().chain(pods.iter().filter_map(failure));
        if let Some(first) = cause::first(failures) {
            self.failures.retain(|failure| failure.attempt != first.attempt);
            push_bounded(&mut self.failures, first);
        }
        for stall in self.current_stalls(family) {
            if self.stalls.len() < MAX_STALLS && self.recorded(&stall).is_none() {
                self.stalls.push(stall);
            }
        }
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

    pub fn launch(&self, replicated_job: &str, attempt: u32) -> Option<&Launch> {
        self.launches.iter().find(|launch| launch.replicated_job == replicated_job && launch.attempt == attempt)
    }

    /// Sets the state of a job that is neither blocked nor finished.
    pub fn assess(&mut self, family: &Family, now: Timestamp) {
        let stall = self.current_stalls(family).next();
        let stall = stall.as_ref().map(|stall| self.recorded(stall).unwrap_or(stall).clone());
        let up = family
            .jobs
            .iter()
            .any(|job| job.attempt == self.attempt && !job.suspended && (job.ready || job.succeeded()));
        let state = match stall {
            _ if self.is_suspended() => State::Suspended,
            None if up || self.state == State::Running => State::Running,
            _ => State::Pending,
        };
        self.enter(state, stall.map(|stall| (stall.reason, stall.message)), now);
    }

    pub fn enter(&mut self, state: State, why: Option<(String, String)>, now: Timestamp) {
        if self.state != state {
            (self.state, self.since) = (state, Some(now));
        }
        (self.reason, self.message) = why.unzip();
    }

    /// Begins or ends a spell, if `spec.suspend` has changed.
    pub fn follow_suspension(&mut self, family: &Family, now: Timestamp) {
        match (family.train_job.suspend, self.is_suspended()) {
            (true, false) => self.suspend(family, now),
            (false, true) => self.resume(family, now),
            _ => {}
        }
    }

    /// Whether the change from `stored` must be written at once. The rest can wait for a quiet moment.
    pub fn is_turn_from(&self, stored: &Self) -> bool {
        let blocked = |record: &Self| (record.state == State::Blocked).then(|| record.reason.clone());
        let failed_attempt = |record: &Self| record.failures.last().map(|failure| failure.attempt);
        (self.attempt, &self.stints, &self.spells, &self.succeeded)
            != (stored.attempt, &stored.stints, &stored.spells, &stored.succeeded)
            || (self.state.is_final(), self.delivered, self.stalls.len())
                != (stored.state.is_final(), stored.delivered, stored.stalls.len())
            || failed_attempt(self) != failed_attempt(stored)
            || blocked(self).is_some() && blocked(self) != blocked(stored)
    }

    fn suspend(&mut self, family: &Family, now: Timestamp) {
        let from = self.end_stint(family, SUSPENDED, now);
        let index = self.spells.last().map_or(0, |spell| spell.index.saturating_add(1));
        push_bounded(&mut self.spells, Spell { index, from, until: None });
        self.enter(State::Suspended, None, now);
    }

    fn resume(&mut self, family: &Family, now: Timestamp) {
        let from = self.end_spell(family, now);
        self.begin_stint(from);
        self.enter(State::Pending, None, now);
    }

    pub fn restart(&mut self, family: &Family, attempt: u32, now: Timestamp) {
        let from = self.end_stint(family, RESTARTED, now);
        self.attempt = attempt;
        self.succeeded.clear();
        if !self.is_suspended() {
            self.begin_stint(from);
            self.enter(State::Pending, None, now);
        }
    }

    /// Closes the record. The message gains the first failure, or what the pods were stuck on.
    pub fn finish(&mut self, family: &Family, state: State, reason: &str, message: &str, at: Timestamp) {
        let mut message = message.to_owned();
        if state == State::Failed {
            let failure = self.first_failure().map(|failure| format!("First failure: {failure}"));
            let stall = self
                .current_stalls(family)
                .next()
                .map(|stall| format!("It was stuck on {}: {}", stall.reason, stall.message));
            for cause in failure.into_iter().chain(stall) {
                message = format!("{}. {cause}", message.trim_end_matches('.'));
            }
        }
        // Kubernetes' times are whole seconds, and ours are not.
        let at = self.launches.iter().map(|launch| launch.time).fold(at, Timestamp::max);
        let at = self.end_spell(family, at);
        let at = self.end_stint(family, reason, at);
        self.enter(state, (state == State::Failed).then(|| (reason.into(), message)), at);
    }

    /// Closes the open spell or stint in passing, so that the totals reach up to `now`.
    pub fn totals_until(&self, family: &Family, now: Timestamp) -> Totals {
        let mut record = self.clone();
        record.end_spell(family, now);
        record.end_stint(family, "", now);
        record.totals
    }

    /// The stint that a pod was created in.
    pub fn stint_of(&self, pod: &SeenPod) -> Option<&Stint> {
        let mut stints = self.stints.iter().filter(|stint| stint.attempt == pod.attempt);
        let first = stints.next()?;
        Some(stints.rfind(|stint| stint.from.as_second() <= pod.created.as_second()).unwrap_or(first))
    }

    pub fn pods_of<'a>(&self, stint: &Stint, family: &'a Family) -> Vec<&'a SeenPod> {
        let mut pods: Vec<_> = family.pods.iter().map(AsRef::as_ref).collect();
        pods.retain(|pod| self.stint_of(pod).is_some_and(|own| own.index == stint.index));
        pods.sort_by_key(|pod| (pod.job_index, pod.rank, pod.created, &pod.name));
        pods
    }

    /// What the pods and Jobs of the open stint are stuck on now.
    pub fn current_stalls<'a>(&self, family: &'a Family) -> impl Iterator<Item = Stall> + use<'a> {
        let pods = self.open_stint().map(|stint| self.pods_of(stint, family)).unwrap_or_default();
        let waiting = pods.into_iter().filter(|pod| !pod.has_ended() && pod.deletion_requested.is_none());
        let attempt = self.open_stint().map(|stint| stint.attempt);
        let jobs = family.jobs.iter().filter(move |job| Some(job.attempt) == attempt);
        waiting
            .filter_map(cause::stall)
            .chain(jobs.filter_map(|job| cause::job_stall(job).or_else(|| cause::held(job, &family.train_job))))
    }

    /// The first sighting of a stall like this one. Its message is used from then on, so that spans stay the same.
    pub fn recorded(&self, stall: &Stall) -> Option<&Stall> {
        self.stalls.iter().find(|known| known.replicated_job == stall.replicated_job && known.reason == stall.reason)
    }

    fn begin_stint(&mut self, from: Timestamp) {
        let index = self.stints.last().map_or(0, |stint| stint.index.saturating_add(1));
        push_bounded(&mut self.stints, Stint { index, attempt: self.attempt, from, until: None, end: None });
        self.stalls.clear();
    }

    /// Returns when it ended, which is never before it began.
    fn end_stint(&mut self, family: &Family, end: &str, at: Timestamp) -> Timestamp {
        let Some(open) = self.open_stint() else { return at };
        let until = at.max(open.from);
        let stint = Stint { until: Some(until), end: Some(end.into()), ..open.clone() };
        let pods = self.pods_of(&stint, family);
        if end == RESTARTED {
            self.totals.lost_millis += until.as_millisecond() - stint.from.as_millisecond();
        } else {
            let running_since = self.since.filter(|_| self.state == State::Running);
            breakdown::add(&mut self.totals, &pods, stint.from, until, running_since);
        }
        breakdown::add_startup(&mut self.totals, &pods, until);
        let traced = timeline::traced_pods(self, &stint, &pods).len();
        self.totals.pods = self.totals.pods.saturating_add(pods.len() as u32);
        self.totals.pods_summarised = self.totals.pods_summarised.saturating_add((pods.len() - traced) as u32);
        self.stints.pop();
        self.stints.push(stint);
        until
    }

    /// Why Kueue holds the job now.
    pub(crate) fn current_wait(&self, family: &Family) -> Option<Wait> {
        let spell = self.spells.last().filter(|spell| spell.until.is_none())?;
        let wait = family.train_job.workload.as_ref()?.wait_since(spell.from)?;
        Some(Wait { spell: spell.index, message: redact::message(&wait.message), ..wait.clone() })
    }

    /// Kueue's reason changes with every neighbour that comes and goes, so it is stored only here, at no extra write.
    fn end_spell(&mut self, family: &Family, at: Timestamp) -> Timestamp {
        if let Some(wait) = self.current_wait(family) {
            push_bounded(&mut self.waits, wait);
        }
        let Some(spell) = self.spells.last_mut().filter(|spell| spell.until.is_none()) else { return at };
        let until = *spell.until.insert(at.max(spell.from));
        self.totals.queued_millis += until.as_millisecond() - spell.from.as_millisecond();
        until
    }
}

/// Keeps the early entries and the latest.
fn push_bounded<T>(entries: &mut Vec<T>, entry: T) {
    entries.truncate(EARLY as usize);
    entries.push(entry);
}
