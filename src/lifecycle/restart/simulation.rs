//! Runs every trigger and scope against a model of two pods, their reporters and their nodes.
//!
//! Faults, heartbeats, the Job controller's work and our own passes come in any order, and a pass can die after any write.

use std::{collections::HashSet, sync::Arc};

use proptest::prelude::*;
use serde_json::json;

use crate::{
    api::{
        heartbeat::{Program, ProgramState, RankReport},
        record::Record,
        recovery::Decision,
    },
    health::{examples::*, reply},
    lifecycle::{
        actions::Action,
        scenario::{Scenario, failed, running},
    },
    observed::{job::SeenJob, pod::SeenPod},
    testing::{at, seeded},
};

#[derive(Clone, Copy, Debug)]
struct Settings {
    strategy: &'static str,
    action: Option<&'static str>,
    max_restarts: u32,
    no_progress_timeout: bool,
    lost_node_timeout: bool,
    by_cause: bool,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// A pass that dies after that many writes.
    Reconcile(usize),
    /// What the Job controller, the kubelets and the garbage collector would do next.
    Cluster,
    Report(u32),
    Crash(u32),
    Preempt(u32),
    LoseNode(u32),
    Hang,
    Request,
    /// Whether heartbeats fail to reach us.
    Outage(bool),
    Failover,
    Wait(i64),
}

struct Pod {
    seen: SeenPod,
    program: Program,
    /// When its program last started, and since when that has hung.
    started: i64,
    hung: Option<i64>,
}

struct World {
    settings: Settings,
    scenario: Scenario,
    job: Option<SeenJob>,
    pods: Vec<Pod>,
    is_cut_off: bool,
    /// How many things have happened that the user has asked us to act on.
    faults: usize,
}

impl World {
    fn new(settings: Settings) -> Self {
        let rules = Vec::from_iter(settings.action.map(|action| json!({"name": "r", "action": action})));
        let policy =
            json!({"maxRestarts": settings.max_restarts, "restartStrategy": settings.strategy, "rules": rules});
        let value = |is_set, value| if is_set { value } else { "off" };
        let scenario = Scenario::new()
            .failure_policy(policy)
            .set("no-progress-timeout", value(settings.no_progress_timeout, "20s"))
            .set("lost-node-timeout", value(settings.lost_node_timeout, "20s"))
            .set("recovery", value(settings.by_cause, "by-cause"))
            .stored();
        let mut world = Self { settings, scenario, job: None, pods: Vec::new(), is_cut_off: false, faults: 0 };
        world.round();
        world
    }

    fn in_place(&self) -> bool {
        self.settings.strategy == "InPlaceRestart"
    }

    fn record(&self) -> &Record {
        self.scenario.family.train_job.status.record.as_ref().unwrap()
    }

    /// The rank's pod, if it is well and within reach.
    fn pod(&mut self, rank: u32) -> Option<&mut Pod> {
        self.pods.iter_mut().find(|pod| pod.seen.rank == rank && pod.seen.is_live() && pod.seen.node_lost.is_none())
    }

    fn take(&mut self, step: Step) {
        let (now, in_place) = (self.scenario.seconds, self.in_place());
        match step {
            Step::Reconcile(writes) => self.reconcile(writes),
            Step::Cluster => self.cluster(),
            Step::Report(rank) => self.report(rank),
            Step::Crash(rank) => {
                if let Some(pod) = self.pod(rank).filter(|pod| pod.program.state == ProgramState::Running) {
                    pod.program.state = ProgramState::Failed;
                    if !in_place {
                        (pod.seen.containers, pod.seen.terminal) =
                            (died(rank, raised(rank, now, "bad", 30)).containers, true);
                    }
                    self.faults += 1;
                }
            }
            Step::Preempt(rank) => {
                if let Some(pod) = self.pod(rank) {
                    pod.seen = struck(pod.seen.clone(), now, "Preempted", "");
                    pod.delete(now);
                    self.faults += 1;
                }
            }
            Step::LoseNode(rank) => {
                if let Some(pod) = self.pod(rank) {
                    pod.seen.node_lost = Some(at(now));
                    self.faults += usize::from(self.settings.lost_node_timeout);
                }
            }
            Step::Hang => {
                let running = self.pods.iter_mut().filter(|pod| pod.program.state == ProgramState::Running);
                running.for_each(|pod| pod.hung = pod.hung.or(Some(now)));
                self.faults += usize::from(self.settings.no_progress_timeout);
            }
            Step::Request => {
                self.faults += 1;
                self.scenario.train_job().annotations.insert("traintrace.dev/restart".into(), self.faults.to_string());
            }
            Step::Outage(is_cut_off) => self.is_cut_off = is_cut_off,
            Step::Failover => (self.scenario.family.heartbeats, self.scenario.hearing_since) = (Vec::new(), Some(now)),
            Step::Wait(seconds) => {
                // A kubelet that left a pod for that long would be a lost node.
                (0..2).for_each(|_| self.cluster());
                self.scenario.seconds += seconds;
            }
        }
        self.scenario.seconds += 1;
        self.check();
    }

    fn reconcile(&mut self, writes: usize) {
        let family = &mut self.scenario.family;
        family.jobs = self.job.iter().cloned().map(Arc::new).collect();
        family.pods = self.pods.iter().map(|pod| Arc::new(pod.seen.clone())).collect();
        family
            .heartbeats
            .retain(|heard| family.pods.iter().any(|pod| pod.uid == heard.heartbeat.pod && !pod.has_ended()));
        let (plan, now) = (self.scenario.plan(), self.scenario.seconds);
        let outcome = self.scenario.family.train_job.status.outcome();
        assert!(outcome.is_none() || outcome == plan.status.outcome(), "the outcome changed");
        if writes == 0 {
            return;
        }
        self.scenario.train_job().status = plan.status;
        for action in plan.actions.iter().take(writes - 1) {
            match action {
                Action::CreateJob(slot) => {
                    assert!(self.job.is_none() && !self.record().state.is_final(), "a Job was created out of turn");
                    let restarts = self.record().job_restarts.values().sum();
                    self.job =
                        Some(SeenJob { uid: now.to_string(), attempt: slot.attempt, restarts, ..running("node") });
                }
                Action::DeleteJob(_) => self.job.iter_mut().for_each(|job| job.deleting = true),
                Action::DeletePod { pod, force } => {
                    assert!(self.settings.lost_node_timeout || !force, "a pod was deleted by force, unasked");
                    let own = self.pods.iter_mut().find(|own| own.seen.uid == pod.uid).unwrap();
                    own.delete(now);
                    own.seen.gone = force.then_some(at(now));
                }
                other => panic!("{other:?}"),
            }
        }
    }

    /// In place, the Job's backoffLimit is endless. Otherwise it is 0.
    fn cluster(&mut self) {
        let (now, in_place) = (self.scenario.seconds, self.in_place());
        let Some(job) = &mut self.job else { return };
        let mut own: Vec<_> = self.pods.iter_mut().filter(|pod| pod.seen.job_uid == job.uid).collect();
        let dying = own.iter_mut().filter(|pod| pod.seen.deletion_due.is_some() && pod.seen.node_lost.is_none());
        dying.for_each(|pod| pod.seen.gone = pod.seen.gone.or(Some(at(now))));
        if job.deleting || !in_place && own.iter().any(|pod| !pod.seen.is_live()) {
            own.iter_mut().filter(|pod| !pod.seen.has_ended()).for_each(|pod| pod.delete(now));
            if own.iter().all(|pod| pod.seen.has_ended()) {
                job.ending = job.ending.take().or(failed("node", now).ending);
                self.job.take_if(|job| job.deleting);
            }
            return;
        }
        let vacant =
            Vec::from_iter((0..2).filter(|rank| own.iter().all(|pod| pod.seen.rank != *rank || pod.seen.has_ended())));
        for rank in vacant {
            let (name, fresh) =
                (format!("{rank}-{now}"), with_status(rank, json!({"state": {"running": {"startedAt": at(now)}}})));
            let (job_uid, attempt, job_restarts) = (job.uid.clone(), job.attempt, job.restarts);
            let seen = SeenPod { uid: name.clone(), name, job_uid, attempt, job_restarts, created: at(now), ..fresh };
            let state = if in_place { ProgramState::Waiting } else { ProgramState::Running };
            self.pods.push(Pod { seen, program: Program { round: None, state }, started: now, hung: None });
        }
    }

    /// The reporter says how things stand, and obeys the reply.
    fn report(&mut self, rank: u32) {
        let (now, in_place, is_cut_off) = (self.scenario.seconds, self.in_place(), self.is_cut_off);
        let (job, record) = (self.scenario.family.train_job.clone(), self.record().clone());
        let Some(pod) = self.pod(rank).filter(|_| !is_cut_off) else { return };
        let ranks = Vec::from_iter((pod.program.state == ProgramState::Running).then(|| pod.report(now)));
        let mut heard = heard(rank, ranks, now);
        (heard.heartbeat.pod, heard.heartbeat.program) = (pod.seen.uid.clone(), in_place.then_some(pod.program));
        if let Some(order) = reply::to(&heard.heartbeat, &pod.seen, &job, Some(&record), 2.0).order {
            if pod.program.round != Some(order.round) {
                pod.program = Program { round: Some(order.round), state: ProgramState::Waiting };
            }
            if order.start && pod.program.state == ProgramState::Waiting {
                (pod.program.state, pod.started, pod.hung) = (ProgramState::Running, now, None);
            }
        }
        let heartbeats = &mut self.scenario.family.heartbeats;
        heartbeats.retain(|known| known.heartbeat.pod != heard.heartbeat.pod);
        heartbeats.push(Arc::new(heard));
    }

    /// The attempt, the Job's restart and the round of each program that runs. One deleted by force is the user's risk.
    fn running(&self) -> Vec<(u32, u32, Option<u32>)> {
        let running =
            self.pods.iter().filter(|pod| !pod.seen.has_ended() && pod.program.state == ProgramState::Running);
        running.map(|pod| (pod.seen.attempt, pod.seen.job_restarts, pod.program.round)).collect()
    }

    fn check(&self) {
        let (record, running) = (self.record(), self.running());
        assert!(
            running.len() <= 2 && HashSet::<_>::from_iter(&running).len() <= 1,
            "two attempts are alive: {running:?}"
        );
        assert!(record.restarts <= self.settings.max_restarts, "more restarts than allowed");
        let ours = record.recoveries.iter().filter(|it| it.decision().is_some_and(Decision::is_our_restart));
        assert!(ours.count() <= self.faults, "more restarts than faults: {:#?}", record.recoveries);
        assert!(self.faults > 0 || !record.state.is_final(), "it was ended for no fault");
    }

    fn round(&mut self) {
        [Step::Reconcile(9), Step::Cluster, Step::Report(0), Step::Report(1)]
            .into_iter()
            .for_each(|step| self.take(step));
    }

    /// Once the nodes and the network are back, the job must run whole or have ended with no program left.
    fn settle(&mut self) {
        self.is_cut_off = false;
        self.pods.iter_mut().for_each(|pod| pod.seen.node_lost = None);
        for _ in 0..3 {
            (0..15).for_each(|_| self.round());
            self.take(Step::Wait(300));
        }
        assert_eq!(self.running().len(), if self.record().state.is_final() { 0 } else { 2 });
        let is_hung = self.pods.iter().filter(|pod| pod.seen.is_live() && pod.hung.is_some()).count() == 2;
        assert!(!is_hung || !self.settings.no_progress_timeout, "it still hangs");
    }
}

impl Pod {
    fn delete(&mut self, now: i64) {
        self.seen.deletion_requested = self.seen.deletion_requested.or(Some(at(now)));
        self.seen.deletion_due = self.seen.deletion_due.or(Some(at(now + 30)));
    }

    fn report(&self, now: i64) -> RankReport {
        let base = match (self.hung, self.seen.rank) {
            (None, rank) => moving(rank, 2, now),
            (Some(_), 0) => waiting(0, 2, now),
            (Some(_), rank) => stuck(rank, 2, now),
        };
        let idle_seconds = self.hung.map_or(0, |since| now - since) as f32;
        RankReport { run: self.started as u32, age_seconds: (now - self.started) as f64, idle_seconds, ..base }
    }
}

fn settings() -> impl Strategy<Value = Settings> {
    let actions = ["FailJobSet", "RestartJob", "RestartJobAndIgnoreMaxRestarts", "RestartJobSetAndIgnoreMaxRestarts"];
    let (strategy, action) = (
        prop::sample::select(vec!["Recreate", "InPlaceRestart"]),
        prop::option::of(prop::sample::select(actions.to_vec())),
    );
    (strategy, action, 0..5u32, any::<[bool; 3]>()).prop_map(
        |(strategy, action, max_restarts, [no_progress_timeout, lost_node_timeout, by_cause])| Settings {
            strategy,
            action,
            max_restarts,
            no_progress_timeout,
            lost_node_timeout,
            by_cause,
        },
    )
}

fn step() -> impl Strategy<Value = Step> {
    let fault = (0..2u32, 0..5usize).prop_map(|(rank, kind)| {
        [Step::Crash(rank), Step::Preempt(rank), Step::LoseNode(rank), Step::Hang, Step::Request][kind]
    });
    prop_oneof![
        12 => (0..4usize).prop_map(Step::Reconcile),
        6 => Just(Step::Cluster),
        14 => (0..2u32).prop_map(Step::Report),
        2 => fault,
        1 => prop::bool::weighted(0.3).prop_map(Step::Outage),
        1 => Just(Step::Failover),
        1 => (1..60i64).prop_map(Step::Wait),
    ]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_interleaving_breaks_a_recovery(settings in settings(), steps in prop::collection::vec(step(), 0..120)) {
        let mut world = World::new(settings);
        steps.into_iter().for_each(|step| world.take(step));
        world.settle();
    }
}
