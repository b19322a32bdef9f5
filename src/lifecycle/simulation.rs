//! Runs the planner against a model cluster, under random interleavings of everything that can go wrong.
//!
//! The model keeps the API server's guarantees that the controller relies on: names are unique, status writes and
//! deletions are conditional, and an action is confirmed against the live TrainJob.

use std::{collections::HashSet, sync::Arc};

use proptest::prelude::*;
use serde_json::json;

use super::{
    actions::Action,
    inputs::Readiness,
    scenario::Scenario,
    shape::{GroupShape, Shape},
};
use crate::{
    api::{
        jobset::{Slot, job_name},
        record::Record,
        seen_train_job::SeenTrainJob,
    },
    observed::{
        family::Family,
        job::{JobEnding, SeenJob},
    },
    testing::{at, from, seeded, train_job},
};

#[derive(Clone, Debug)]
enum Step {
    /// A pass that reads caches this many changes old, and dies after that many writes.
    Reconcile {
        job_lag: usize,
        children_lag: usize,
        writes: usize,
    },
    /// What the Job controller or the garbage collector would do next for one Job.
    Progress(usize),
    Fail(usize),
    DeleteByHand(usize),
    Suspend(bool),
    Wait(i64),
}

struct World {
    shape: Shape,
    max_restarts: u32,
    seconds: i64,
    /// Every state so far; the last is the live one.
    train_jobs: Vec<SeenTrainJob>,
    children: Vec<Vec<SeenJob>>,
    /// By name and attempt.
    successes_on_record: HashSet<(String, u32)>,
}

impl World {
    fn new(max_restarts: u32, any: bool, deadline: Option<i64>) -> Self {
        let job = train_job(json!({"runtimeRef": {"name": "r"}, "activeDeadlineSeconds": deadline}));
        let group = |name: &str, replicas, needs| GroupShape {
            name: name.into(),
            replicas,
            depends_on: from(needs),
            ..Default::default()
        };
        let needs = json!([{"name": "fetch", "status": "Complete"}, {"name": "side", "status": "Ready"}]);
        let shape = Shape {
            groups: vec![group("fetch", 1, json!([])), group("side", 2, json!([])), group("node", 1, needs)],
            failure: from(json!({"maxRestarts": max_restarts})),
            success: from(
                json!({"operator": if any { "Any" } else { "All" }, "targetReplicatedJobs": ["node", "side"]}),
            ),
            ..Shape::default()
        };
        Self {
            shape,
            max_restarts,
            seconds: 0,
            train_jobs: vec![job],
            children: vec![Vec::new()],
            successes_on_record: HashSet::new(),
        }
    }

    fn live(&self) -> &SeenTrainJob {
        self.train_jobs.last().unwrap()
    }

    fn jobs(&self) -> &[SeenJob] {
        self.children.last().unwrap()
    }

    fn record(&self) -> Record {
        self.live().status.record.clone().unwrap_or_default()
    }

    fn edit_train_job(&mut self, edit: impl FnOnce(&mut SeenTrainJob)) {
        let mut job = self.live().clone();
        job.version += 1;
        edit(&mut job);
        self.train_jobs.push(job);
    }

    fn edit_job(&mut self, uid: &str, edit: impl Fn(&mut SeenJob)) {
        let mut jobs = self.jobs().to_vec();
        jobs.iter_mut().filter(|job| job.uid == uid).for_each(edit);
        jobs.retain(|job| !job.gone);
        self.children.push(jobs);
    }

    fn take(&mut self, step: &Step) {
        let pick = |index: usize| {
            self.jobs().get(index % self.jobs().len().max(1)).map(|job| job.uid.clone()).unwrap_or_default()
        };
        let ending = |succeeded| {
            Some(JobEnding { succeeded, time: at(self.seconds), reason: String::new(), message: String::new() })
        };
        let (success, failure) = (ending(true), ending(false));
        match *step {
            Step::Reconcile { job_lag, children_lag, writes } => drop(self.reconcile(job_lag, children_lag, writes)),
            Step::Progress(index) => self.edit_job(&pick(index), |job| match job {
                SeenJob { deleting: true, .. } => job.gone = true,
                SeenJob { ending: Some(_), .. } | SeenJob { suspended: true, .. } => {
                    (job.active, job.ready) = (false, false)
                }
                SeenJob { ready: false, .. } => (job.active, job.ready) = (true, true),
                _ => (job.active, job.ending) = (false, success.clone()),
            }),
            Step::Fail(index) => self.edit_job(&pick(index), |job| {
                if job.active && job.ending.is_none() {
                    (job.active, job.ending) = (false, failure.clone());
                }
            }),
            Step::DeleteByHand(index) => self.edit_job(&pick(index), |job| job.deleting = true),
            Step::Suspend(suspend) => self.edit_train_job(|job| job.suspend = suspend),
            Step::Wait(seconds) => self.seconds += seconds,
        }
        self.check();
    }

    /// Returns whether there was anything to do.
    fn reconcile(&mut self, job_lag: usize, children_lag: usize, writes: usize) -> bool {
        let seen = self.train_jobs[self.train_jobs.len().saturating_sub(job_lag + 1)].clone();
        let jobs =
            self.children[self.children.len().saturating_sub(children_lag + 1)].iter().cloned().map(Arc::new).collect();
        let is_current = seen.version == self.live().version;
        let family = Family { train_job: Arc::new(seen), jobs, ..Family::default() };
        let stored = family.train_job.status.clone();
        let scenario = Scenario {
            family,
            readiness: Readiness::Ready(self.shape.clone()),
            seconds: self.seconds,
            ..Scenario::new()
        };
        let plan = scenario.plan();
        let changed = plan.status != stored;
        // Nothing is written or done from a TrainJob that is out of date. A change that is not urgent may go unwritten.
        if is_current && writes > 0 {
            let commits = changed && (plan.is_urgent || writes > plan.actions.len());
            if commits {
                self.edit_train_job(|job| job.status = plan.status);
                let record = self.record();
                self.successes_on_record.extend(record.succeeded.into_iter().map(|name| (name, record.attempt)));
            }
            for action in plan.actions.iter().take(writes - usize::from(commits)) {
                match action {
                    Action::CreateJob(slot) => self.create(slot),
                    Action::ResumeJob(job) => self.edit_job(&job.uid, |job| job.suspended = false),
                    Action::SuspendJob(job) => self.edit_job(&job.uid, |job| job.suspended = true),
                    Action::DeleteJob(job) => self.edit_job(&job.uid, |job| job.deleting = true),
                    Action::CreateService
                    | Action::DeletePod { .. }
                    | Action::DeletePodGroup(_)
                    | Action::Release(_) => {}
                }
            }
        }
        changed || plan.actions.iter().any(|action| !matches!(action, Action::Release(_)))
    }

    fn create(&mut self, &Slot { group, replica, attempt, suspended }: &Slot) {
        let replicated_job = self.shape.groups[group].name.clone();
        let name = job_name(&self.live().key.name, &replicated_job, replica);
        assert!(self.live().status.outcome().is_none(), "a finished job was given {name}");
        assert!(!self.successes_on_record.contains(&(name.clone(), attempt)), "{name} ran again after succeeding");
        let earlier_attempt_lingers = attempt > 0 && self.jobs().iter().any(|job| job.attempt != attempt);
        if !earlier_attempt_lingers && self.jobs().iter().all(|job| job.name != name) {
            let (uid, launched) = (self.children.len().to_string(), Some(at(self.seconds)).filter(|_| !suspended));
            let job = SeenJob { uid, name, replicated_job, attempt, suspended, launched, ..SeenJob::default() };
            self.children.push([self.jobs(), &[job]].concat());
        }
    }

    fn check(&self) {
        let attempts: HashSet<_> = self.jobs().iter().map(|job| job.attempt).collect();
        assert!(attempts.len() <= 1, "two attempts are alive");
        assert!(self.record().attempt <= self.max_restarts, "more restarts than allowed");
        let mut outcomes = self.train_jobs.iter().map(|job| job.status.outcome()).skip_while(Option::is_none);
        assert!(outcomes.all(|outcome| outcome == self.live().status.outcome()), "the outcome changed");
    }

    /// With no more faults, the job must finish, stop all of its pods, and then cost nothing.
    fn settle(&mut self) {
        self.take(&Step::Suspend(false));
        for _ in 0..100 {
            let busy = self.reconcile(0, 0, usize::MAX);
            if !busy && self.jobs().iter().all(|job| job.ending.is_some() && !job.deleting) {
                return assert!(self.live().status.outcome().is_some(), "it is idle but unfinished");
            }
            (0..self.jobs().len()).rev().for_each(|index| self.take(&Step::Progress(index)));
        }
        panic!("it never settles");
    }
}

fn step() -> impl Strategy<Value = Step> {
    let lag = || prop_oneof![3 => Just(0), 1 => 1..6usize];
    prop_oneof![
        10 => (lag(), lag(), 0..6usize).prop_map(|(job_lag, children_lag, writes)| Step::Reconcile { job_lag, children_lag, writes }),
        8 => (0..4usize).prop_map(Step::Progress),
        3 => (0..4usize).prop_map(Step::Fail),
        1 => (0..4usize).prop_map(Step::DeleteByHand),
        1 => prop::bool::weighted(0.3).prop_map(Step::Suspend),
        1 => (1..20i64).prop_map(Step::Wait),
    ]
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn no_interleaving_breaks_the_lifecycle(max_restarts in 0..3u32, any: bool, deadline in prop::option::of(5..60i64), steps in prop::collection::vec(step(), 0..150)) {
        let mut world = World::new(max_restarts, any, deadline);
        steps.iter().for_each(|step| world.take(step));
        world.settle();
    }
}
