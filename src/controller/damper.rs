//! Slows us down when another controller keeps undoing what we write.

use std::{collections::HashSet, time::Duration};

use tokio::time::Instant;

use crate::{api::seen_train_job::SeenTrainJob, cluster::time::backoff, lifecycle::actions::Action};

/// Corrections that are made at once. A person who deletes a Job by hand should not notice any delay.
const FREE: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// A fight that has been quiet for this long is over.
const PEACE: Duration = Duration::from_secs(600);

/// One job's corrections: writes that we had made before.
#[derive(Default)]
pub struct Damper {
    corrections: u32,
    last: Option<Instant>,
}

impl Damper {
    /// How long the next correction must wait.
    pub fn pause(&self, now: Instant) -> Duration {
        let excess = (self.corrections + 1).saturating_sub(FREE);
        let due = self.last.filter(|_| excess > 0).map(|last| last + backoff(FIRST_PAUSE, excess, LONGEST_PAUSE));
        due.map_or(Duration::ZERO, |due| due.duration_since(now))
    }

    /// Counts a correction, and returns whether it is the first that others must wait after.
    pub fn note(&mut self, now: Instant) -> bool {
        let is_same_fight = self.last.replace(now).is_some_and(|last| now - last < PEACE);
        self.corrections = if is_same_fight { self.corrections.saturating_add(1).min(1000) } else { 1 };
        self.corrections == FREE
    }
}

/// The actions that need doing only once for one generation and restart, unless someone undoes them.
#[derive(Default)]
pub struct Done {
    epoch: (i64, u32, u32),
    actions: HashSet<Once>,
}

#[derive(Eq, Hash, PartialEq)]
enum Once {
    CreateService,
    CreateJob(usize, i32),
    SuspendJob(String),
}

impl Done {
    pub fn has_any(&self, job: &SeenTrainJob, actions: &[Action]) -> bool {
        self.epoch == epoch(job) && actions.iter().filter_map(Once::of).any(|action| self.actions.contains(&action))
    }

    pub fn add(&mut self, job: &SeenTrainJob, actions: &[Action]) {
        if self.epoch != epoch(job) {
            *self = Self { epoch: epoch(job), actions: HashSet::new() };
        }
        self.actions.extend(actions.iter().filter_map(Once::of));
    }
}

impl Once {
    fn of(action: &Action) -> Option<Self> {
        match action {
            Action::CreateService => Some(Self::CreateService),
            Action::CreateJob(slot) => Some(Self::CreateJob(slot.group, slot.replica)),
            Action::SuspendJob(job) => Some(Self::SuspendJob(job.name.clone())),
            Action::ResumeJob(_)
            | Action::DeleteJob(_)
            | Action::DeletePod { .. }
            | Action::DeletePodGroup(_)
            | Action::Release(_) => None,
        }
    }
}

fn epoch(job: &SeenTrainJob) -> (i64, u32, u32) {
    let record = job.status.record.as_ref();
    let job_restarts =
        record.iter().flat_map(|record| record.job_restarts.values()).fold(0, |sum, count| count.wrapping_add(sum));
    (job.generation, record.map_or(0, |record| record.attempt), job_restarts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corrections_slow_to_one_in_five_minutes_and_start_afresh_after_a_peace() {
        let (mut damper, mut now) = (Damper::default(), Instant::now());
        let mut correct = |delay| {
            now += delay;
            let pause = damper.pause(now);
            now += pause;
            damper.note(now);
            pause.as_secs()
        };
        let fight = [Duration::ZERO; 16].map(&mut correct);
        assert_eq!(fight, [0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
        assert_eq!([PEACE, Duration::ZERO].map(&mut correct), [0, 0]);
    }
}
