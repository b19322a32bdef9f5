//! A pod as the cache holds it.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::Deserialize;

use super::event::SeenEvent;
use crate::api::{
    devices,
    finding::{PodSlot, UNORDERED},
    keys,
    last_words::{LastWords, TerminationMessage},
    object::{Key, Meta, WireCondition, condition},
    watching::Watching,
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Wire")]
pub struct SeenPod {
    pub train_job: Key,
    pub name: String,
    pub uid: String,
    pub version: u64,
    /// The UID in its labels: the TrainJob's if we launched it, else the JobSet's.
    pub set_uid: String,
    pub job_uid: String,
    pub replicated_job: String,
    pub attempt: u32,
    /// How often its Job had been restarted by itself.
    pub job_restarts: u32,
    pub job_index: u32,
    /// The node rank: its completion index.
    pub rank: u32,
    /// It is an MPI worker, which the Kubeflow SDK numbers after the launcher.
    pub mpi_worker: bool,
    pub gpus: i64,
    pub node: Option<String>,
    pub created: Timestamp,
    pub scheduled: Option<Timestamp>,
    /// Why the scheduler has not placed it.
    pub unschedulable: Option<String>,
    /// The same in a word, such as Unschedulable or SchedulingGated.
    pub unschedulable_reason: String,
    pub init_containers: Vec<SeenContainer>,
    pub containers: Vec<SeenContainer>,
    /// Init containers that run for as long as the pod does.
    pub sidecars: Vec<SeenContainer>,
    pub watching: Option<Watching>,
    pub grace_seconds: i64,
    /// When the node controller gave up hearing from its node.
    pub node_lost: Option<Timestamp>,
    /// When the grace period of its deletion ends.
    pub deletion_due: Option<Timestamp>,
    /// It is being deleted with no grace period, so only a finalizer keeps it.
    pub forced: bool,
    /// Its version when we first saw it fail or be deleted. Versions order what timestamps of whole seconds cannot.
    pub troubled_at: Option<u64>,
    /// Its phase is Succeeded or Failed.
    pub terminal: bool,
    pub disruption: Option<Disruption>,
    pub deletion_requested: Option<Timestamp>,
    /// When the watch saw it disappear.
    pub gone: Option<Timestamp>,
    pub events: Vec<SeenEvent>,
}

#[derive(Clone, Debug, Default)]
pub struct SeenContainer {
    pub name: String,
    pub image: String,
    pub waiting: Option<Waiting>,
    /// The previous run and the current one, as far as they exist.
    pub runs: Vec<Run>,
    pub memory_limit: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Waiting {
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Debug, Default)]
pub struct Run {
    pub restart: u32,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    pub exit_code: Option<i32>,
    pub reason: String,
    /// Its termination message.
    pub message: Option<Arc<TerminationMessage>>,
}

/// Something outside the pod's containers ended it.
#[derive(Clone, Debug)]
pub struct Disruption {
    pub reason: String,
    pub time: Option<Timestamp>,
    pub message: String,
}

impl Run {
    pub(crate) fn last_words(&self) -> Option<&LastWords> {
        self.message.as_ref()?.last_words.as_ref()
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.exit_code.is_some_and(|code| code != 0)
    }
}

impl SeenPod {
    /// When its last container first started, once all have.
    pub fn started(&self) -> Option<Timestamp> {
        let starts = self.containers.iter().map(|container| container.runs.iter().find_map(|run| run.started));
        starts.collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// As a list shows it. Its version there is that of its latest change, and not of its trouble.
    pub(crate) fn out_of_order(self) -> Self {
        Self { troubled_at: self.troubled_at.map(|_| UNORDERED), ..self }
    }

    /// Keeps what only an earlier state of this pod shows.
    pub(crate) fn remember(&mut self, earlier: &Self) {
        self.events.clone_from(&earlier.events);
        // The kubelet's closing delete moves the deletion's timestamp on to that moment.
        self.deletion_requested = earlier.deletion_requested.or(self.deletion_requested);
        self.deletion_due = earlier.deletion_due.or(self.deletion_due);
        if self.restarts() == earlier.restarts() {
            self.troubled_at = earlier.troubled_at.or(self.troubled_at);
        }
    }

    pub fn has_ended(&self) -> bool {
        self.terminal || self.gone.is_some()
    }

    pub fn all_containers(&self) -> impl Iterator<Item = &SeenContainer> {
        self.init_containers.iter().chain(&self.containers).chain(&self.sidecars)
    }

    /// The container that does the pod's work.
    pub(crate) fn main_container(&self) -> Option<&SeenContainer> {
        let is_main =
            |container: &&SeenContainer| container.name == keys::NODE || container.name == self.replicated_job;
        self.containers.iter().find(is_main).or(self.containers.first().filter(|_| self.containers.len() == 1))
    }

    /// It has not ended, and nobody has asked it to.
    pub(crate) fn is_live(&self) -> bool {
        !self.has_ended() && self.deletion_requested.is_none()
    }

    pub(crate) fn slot(&self) -> PodSlot {
        PodSlot { replicated_job: self.replicated_job.clone(), job_index: self.job_index, node_rank: self.rank }
    }

    fn restarts(&self) -> Option<u32> {
        self.all_containers().filter_map(|container| Some(container.runs.last()?.restart)).max()
    }

    /// The name that the Kubeflow SDK gives this pod's step.
    pub fn step(&self) -> String {
        match self.replicated_job.as_str() {
            keys::NODE | keys::LAUNCHER if self.job_index == 0 => {
                format!("node-{}", self.rank.saturating_add(self.mpi_worker.into()))
            }
            initializer if keys::is_initializer(initializer) && self.rank == 0 => initializer.into(),
            other => format!("{other}-{}-{}", self.job_index, self.rank),
        }
    }
}

#[derive(Deserialize)]
struct Wire {
    metadata: Meta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Option<String>,
    init_containers: Vec<Container>,
    containers: Vec<Container>,
    volumes: Vec<Volume>,
    termination_grace_period_seconds: i64,
}

#[derive(Deserialize)]
struct Volume {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: String,
    image: String,
    restart_policy: String,
    resources: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    limits: BTreeMap<String, Quantity>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    reason: String,
    message: String,
    conditions: Vec<WireCondition>,
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: String,
    restart_count: u32,
    state: ContainerState,
    last_state: ContainerState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerState {
    waiting: Option<Waiting>,
    running: Option<WireRun>,
    terminated: Option<WireRun>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireRun {
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    exit_code: Option<i32>,
    reason: String,
    message: String,
}

impl From<Wire> for SeenPod {
    fn from(Wire { metadata: meta, spec, status }: Wire) -> Self {
        let grace = SignedDuration::from_secs(meta.deletion_grace_period_seconds);
        let placed =
            condition(&status.conditions, "PodScheduled", "True").and_then(|placed| placed.last_transition_time);
        let unplaced = condition(&status.conditions, "PodScheduled", "False");
        let (sidecars, init_containers): (Vec<_>, _) =
            spec.init_containers.into_iter().partition(|container| container.restart_policy == "Always");
        let replicated_job = meta.label(keys::REPLICATED_JOB).to_owned();
        let mut pod = Self {
            train_job: meta.train_job(),
            version: meta.version(),
            set_uid: meta.label(keys::JOBSET_UID).into(),
            job_uid: meta.controller_uid(),
            attempt: meta.number(keys::RESTART_ATTEMPT),
            job_restarts: meta.number(keys::JOB_RESTART_ATTEMPT),
            job_index: meta.number(keys::JOB_INDEX),
            rank: meta.number(keys::COMPLETION_INDEX),
            mpi_worker: replicated_job == keys::NODE && spec.volumes.iter().any(|volume| volume.name == "mpi-ssh-auth"),
            replicated_job,
            gpus: spec
                .containers
                .iter()
                .map(|container| devices::gpus(&container.resources.limits))
                .fold(0, i64::saturating_add),
            created: meta.creation_timestamp,
            scheduled: spec.node_name.as_ref().map(|_| placed.unwrap_or(meta.creation_timestamp)),
            node: spec.node_name,
            unschedulable: unplaced.map(|why| why.message.clone()),
            terminal: matches!(status.phase.as_str(), "Succeeded" | "Failed"),
            disruption: disruption(&status),
            deletion_requested: meta.deletion_timestamp.and_then(|due| due.checked_sub(grace).ok()),
            unschedulable_reason: unplaced.map(|why| why.reason.clone()).unwrap_or_default(),
            deletion_due: meta.deletion_timestamp,
            forced: meta.deletion_timestamp.is_some() && grace.is_zero(),
            node_lost: node_lost(&status),
            watching: meta.annotations.get(keys::WATCHING).and_then(|word| word.parse().ok()),
            grace_seconds: spec.termination_grace_period_seconds,
            init_containers: containers(init_containers, &status.init_container_statuses),
            containers: containers(spec.containers, &status.container_statuses),
            sidecars: containers(sidecars, &status.init_container_statuses),
            troubled_at: None,
            gone: None,
            events: Vec::new(),
            name: meta.name,
            uid: meta.uid,
        };
        let has_failed = pod.all_containers().flat_map(|container| &container.runs).any(Run::has_failed);
        pod.troubled_at = (has_failed || !pod.is_live() || pod.disruption.is_some()).then_some(pod.version);
        pod
    }
}

/// The node controller marks the pods of a silent node unready, and gives no reason. A kubelet always gives one.
fn node_lost(status: &Status) -> Option<Timestamp> {
    condition(&status.conditions, "ContainersReady", "True").filter(|_| status.phase == "Running")?;
    condition(&status.conditions, "Ready", "False").filter(|unready| unready.reason.is_empty())?.last_transition_time
}

fn disruption(status: &Status) -> Option<Disruption> {
    let target = condition(&status.conditions, "DisruptionTarget", "True");
    let reason = match target.map(|target| target.reason.as_str()) {
        _ if status.phase == "Failed" && !status.reason.is_empty() => status.reason.as_str(),
        Some("PreemptionByScheduler") => "Preempted",
        Some("DeletionByPodGC") => "NodeLost",
        Some(_) => "Evicted",
        None => return None,
    };
    let reason = if reason == "Preempting" { "Preempted" } else { reason };
    let message = target.filter(|_| status.message.is_empty()).map_or(&status.message, |target| &target.message);
    Some(Disruption {
        reason: reason.into(),
        time: target.and_then(|target| target.last_transition_time),
        message: message.clone(),
    })
}

fn containers(specs: Vec<Container>, statuses: &[ContainerStatus]) -> Vec<SeenContainer> {
    let seen = |spec: Container| {
        let status = statuses.iter().find(|status| status.name == spec.name);
        SeenContainer {
            waiting: status.and_then(|status| status.state.waiting.clone()),
            runs: status.map(runs).unwrap_or_default(),
            memory_limit: spec.resources.limits.get("memory").map(|limit| limit.0.clone()),
            name: spec.name,
            image: spec.image,
        }
    };
    specs.into_iter().map(seen).collect()
}

fn runs(status: &ContainerStatus) -> Vec<Run> {
    let current = status.state.running.as_ref().or(status.state.terminated.as_ref());
    // The count goes up when the next run starts, not when the last one ends.
    let previous_restart = status.restart_count.checked_sub(current.is_some().into());
    let previous = previous_restart.zip(status.last_state.terminated.as_ref());
    // A container that never started is stamped with the epoch.
    let real = |time: Option<Timestamp>| time.filter(|time| *time > Timestamp::UNIX_EPOCH);
    let run = |(restart, run): (u32, &WireRun)| Run {
        restart,
        started: real(run.started_at),
        finished: real(run.finished_at),
        exit_code: run.exit_code,
        reason: run.reason.clone(),
        message: (!run.message.is_empty()).then(|| Arc::new(TerminationMessage::read(&run.message))),
    };
    previous.into_iter().chain(current.map(|run| (status.restart_count, run))).map(run).collect()
}
