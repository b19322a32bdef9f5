//! `status.traintrace`: the bounded record of what Kubernetes forgets about a job.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::{
    Labels,
    finding::{Class, Finding},
    meter::Meter,
    reason::{Cause, Ending, Obstacle},
    recovery::{BackOff, InPlace, Recovery},
    setup::Setup,
    stack::StackDump,
    training::{Split, Training},
    unset,
    watchdog::Watchdog,
    watching::Watching,
};
#[doc(hidden)]
pub use crate::released::record::*;

/// Raised whenever the record's format grows. The first release wrote none.
pub(crate) const VERSION: u32 = 3;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// The newest format in which anything here was written.
    #[serde(skip_serializing_if = "unset")]
    pub version: u32,
    /// Where the job stands: Pending, Running, Suspended, Blocked, Complete or Failed.
    #[schemars(with = "String", extend("default" = null))]
    pub state: State,
    /// When it entered that state.
    #[serde(skip_serializing_if = "unset")]
    pub since: Option<Timestamp>,
    /// Why it is blocked, stuck or failed, in a word.
    #[serde(skip_serializing_if = "unset")]
    pub reason: Option<String>,
    /// The kind of the finding that ended a failed job.
    #[serde(skip_serializing_if = "unset")]
    pub cause: Option<String>,
    /// The same in a sentence.
    #[serde(skip_serializing_if = "unset")]
    pub message: Option<String>,
    /// The job's place in its trace, fixed at first sight.
    #[serde(skip_serializing_if = "unset")]
    pub origin: Option<Origin>,
    /// The current attempt, from 0.
    #[serde(skip_serializing_if = "unset")]
    pub attempt: u32,
    /// Restarts counted against maxRestarts.
    #[serde(skip_serializing_if = "unset")]
    pub restarts: u32,
    /// Jobs of this attempt that succeeded, so that deleting one does not run it again.
    #[serde(skip_serializing_if = "unset")]
    pub succeeded: Vec<String>,
    /// When each replicated job was launched.
    #[serde(skip_serializing_if = "unset")]
    pub launches: Vec<Launch>,
    /// The early suspensions, and the latest.
    #[serde(skip_serializing_if = "unset")]
    pub spells: Vec<Suspension>,
    /// Why Kueue held the job during those that have ended.
    #[serde(skip_serializing_if = "unset")]
    pub waits: Vec<Wait>,
    /// The early run periods, and the latest. One lasts until a suspension, a restart or the end.
    #[serde(skip_serializing_if = "unset")]
    pub stints: Vec<RunPeriod>,
    /// The failure that was to blame in the early attempts, and in the latest.
    #[serde(skip_serializing_if = "unset")]
    pub failures: Vec<Failure>,
    /// What is or was wrong, the likeliest root cause first.
    #[serde(skip_serializing_if = "unset")]
    pub findings: Vec<Finding>,
    /// Whether the trainer's ranks are watched, or why not.
    #[serde(skip_serializing_if = "unset")]
    pub watching: Option<String>,
    /// The stacks that a user last asked for.
    #[serde(skip_serializing_if = "unset")]
    pub stacks: Option<Box<StackDump>>,
    /// What the ranks have reported of their training.
    #[serde(skip_serializing_if = "unset")]
    pub training: Option<Box<Training>>,
    /// What the job ran with and where, in the last run period that has ended.
    #[serde(skip_serializing_if = "unset")]
    pub setup: Option<Box<Setup>>,
    /// The settings for hangs and recovery that are in force.
    #[serde(skip_serializing_if = "unset")]
    pub watchdog: Watchdog,
    /// The early recoveries, and the latest few.
    #[serde(skip_serializing_if = "unset")]
    pub recoveries: Vec<Recovery>,
    /// Restarts for a fault of the cluster, which did not count against maxRestarts.
    #[serde(skip_serializing_if = "unset")]
    pub free_restarts: u32,
    /// How often each Job has been restarted by itself.
    #[serde(skip_serializing_if = "unset")]
    pub job_restarts: BTreeMap<String, u32>,
    /// The latest restart in place of this run period.
    #[serde(skip_serializing_if = "unset")]
    pub in_place: Option<InPlace>,
    /// When the latest restart may be launched.
    #[serde(skip_serializing_if = "unset")]
    pub back_off: Option<BackOff>,
    /// The UIDs of pods that we have decided to delete.
    #[serde(skip_serializing_if = "unset")]
    pub given_up: Vec<String>,
    /// Nodes that new pods keep off, unless nothing else fits.
    #[serde(skip_serializing_if = "unset")]
    pub avoided_nodes: Vec<String>,
    /// When the job stopped being blocked, if that kept this run period from beginning.
    #[serde(skip_serializing_if = "unset")]
    pub unblocked: Option<Timestamp>,
    /// The last value of the annotation traintrace.dev/restart that has been dealt with.
    #[serde(skip_serializing_if = "unset")]
    pub restart_request: Option<String>,
    /// The first sighting of each way in which pods were stuck.
    #[serde(skip_serializing_if = "unset")]
    pub stalls: Vec<Stall>,
    /// Where the time of past suspensions and run periods went.
    #[serde(skip_serializing_if = "unset")]
    pub totals: Totals,
    /// The GPUs and pods that the job has held.
    #[serde(skip_serializing_if = "unset")]
    pub meter: Option<Box<Meter>>,
    /// Problems with the job's tracing input. Training goes on regardless.
    #[serde(skip_serializing_if = "unset")]
    pub warnings: Vec<Warning>,
    /// How many reconcile passes failed.
    #[serde(skip_serializing_if = "unset")]
    pub errors: u32,
    /// How much of the span budget reconcile passes have used.
    #[serde(skip_serializing_if = "unset")]
    pub reconcile_spans: u32,
    /// When the Jobs, the Service and the claims below are deleted.
    #[serde(skip_serializing_if = "unset")]
    pub expires_at: Option<Timestamp>,
    /// PersistentVolumeClaims to delete then.
    #[serde(skip_serializing_if = "unset")]
    pub claims: Vec<String>,
    /// The API version of the job's PodGroup, until that has been deleted for good.
    #[serde(skip_serializing_if = "unset")]
    pub pod_group: Option<String>,
    /// Whether the collector has acknowledged all of the job's spans.
    #[serde(skip_serializing_if = "unset")]
    pub delivered: bool,
    /// What a newer release wrote, which `carry` puts back.
    #[serde(skip)]
    pub carried: Option<Box<Value>>,
}

impl Record {
    pub(crate) fn open_period(&self) -> Option<&RunPeriod> {
        self.stints.last().filter(|period| period.until.is_none())
    }

    pub fn is_suspended(&self) -> bool {
        self.spells.last().is_some_and(|suspension| suspension.until.is_none())
    }

    pub(crate) fn obstacle(&self) -> Option<Obstacle> {
        self.reason.as_ref().filter(|_| self.state == State::Blocked)?.parse().ok()
    }

    /// Why the job failed, if it has.
    pub(crate) fn failed_with(&self) -> Option<Ending> {
        self.reason.as_deref().filter(|_| self.state == State::Failed).map(Ending::named)
    }

    pub(crate) fn watching(&self) -> Option<Watching> {
        self.watching.as_ref()?.parse().ok()
    }

    /// What ended the job, or else what is most wrong with it now.
    pub(crate) fn root_cause(&self) -> Option<&Finding> {
        self.findings.first().filter(|finding| finding.is_cause())
    }

    /// The root cause, if it is of a kind that can end an attempt.
    pub(crate) fn culprit(&self) -> Option<&Finding> {
        self.root_cause().filter(|finding| finding.class() != Class::Symptom)
    }

    /// A deadline or a deletion ends a job whatever else was wrong with it.
    fn failed_from_within(&self) -> bool {
        !matches!(self.failed_with(), None | Some(Ending::DeadlineExceeded | Ending::Deleted))
    }

    /// The finding that a failed job failed of.
    pub(crate) fn fatal_finding(&self) -> Option<&Finding> {
        self.culprit().filter(|_| self.failed_from_within())
    }

    /// The root cause in a word: the finding that failed the job if there is one, else the recorded reason.
    pub fn cause(&self) -> Option<&str> {
        // The first release recorded a failure, and no findings.
        let failure = self.first_failure().filter(|_| self.failed_from_within() && self.findings.is_empty());
        self.cause.as_deref().or(failure.map(|failure| failure.reason.as_str())).or(self.reason.as_deref())
    }

    pub fn launch(&self, replicated_job: &str, attempt: u32) -> Option<&Launch> {
        self.launches.iter().find(|launch| launch.replicated_job == replicated_job && launch.attempt == attempt)
    }

    /// The first sighting of a stall like this one. Its message is used from then on, so that spans stay the same.
    pub fn recorded(&self, stall: &Stall) -> Option<&Stall> {
        self.stalls.iter().find(|known| known.replicated_job == stall.replicated_job && known.reason == stall.reason)
    }

    /// The first failure of the current attempt.
    pub fn first_failure(&self) -> Option<&Failure> {
        self.failures.last().filter(|failure| failure.attempt == self.attempt)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, JsonSchema, PartialEq, Serialize)]
pub enum State {
    #[default]
    Pending,
    Running,
    Suspended,
    Blocked,
    Complete,
    Failed,
}

impl State {
    pub const ALL: [Self; 6] =
        [Self::Pending, Self::Running, Self::Suspended, Self::Blocked, Self::Complete, Self::Failed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Running => "Running",
            Self::Suspended => "Suspended",
            Self::Blocked => "Blocked",
            Self::Complete => "Complete",
            Self::Failed => "Failed",
        }
    }

    pub fn is_final(self) -> bool {
        matches!(self, Self::Complete | Self::Failed)
    }
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Origin {
    /// The span that the job's spans hang from.
    #[serde(skip_serializing_if = "unset")]
    pub traceparent: String,
    /// The caller's tracestate.
    #[serde(skip_serializing_if = "unset")]
    pub tracestate: String,
    /// Whether that span is the operator's own trainjob.submit.
    #[serde(skip_serializing_if = "unset")]
    pub root: bool,
    /// The unsampled caller that this trace links to.
    #[serde(skip_serializing_if = "unset")]
    pub link: Option<String>,
    /// When the operator first saw a job that has a caller. None of its spans starts earlier.
    #[serde(skip_serializing_if = "unset")]
    pub began: Option<Timestamp>,
    /// The most spans that the operator sends for this job; absent if it sends none.
    #[serde(skip_serializing_if = "unset")]
    pub budget: u32,
    /// Attributes of every such span.
    #[serde(skip_serializing_if = "unset")]
    #[schemars(with = "Labels")]
    pub attributes: Attributes,
}

/// A small map that every job holds. A `BTreeMap` takes half a kilobyte for its first entry.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(from = "Labels")]
pub struct Attributes(Arc<[(String, String)]>);

impl Attributes {
    pub fn iter(&self) -> impl Iterator<Item = &(String, String)> {
        self.0.iter()
    }
}

impl From<Labels> for Attributes {
    fn from(labels: Labels) -> Self {
        Self(labels.into_iter().collect())
    }
}

impl Serialize for Attributes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| (key, value)))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    pub replicated_job: String,
    pub attempt: u32,
    pub time: Timestamp,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Suspension {
    pub index: u32,
    pub from: Timestamp,
    #[serde(skip_serializing_if = "unset")]
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Wait {
    /// The index of the suspension.
    pub spell: u32,
    /// The LocalQueue.
    pub queue: String,
    /// Kueue's last reason for not admitting the job, in a word.
    pub reason: String,
    /// The same in Kueue's own words.
    pub message: String,
    /// Why Kueue had evicted the job, if it had.
    #[serde(skip_serializing_if = "unset")]
    pub eviction: Option<String>,
    /// The job that took its quota.
    #[serde(skip_serializing_if = "unset")]
    pub preempted_by: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct RunPeriod {
    pub index: u32,
    pub attempt: u32,
    pub from: Timestamp,
    #[serde(skip_serializing_if = "unset")]
    pub until: Option<Timestamp>,
    /// What ended it: Suspended, Restarted, or the reason that the job finished.
    #[serde(skip_serializing_if = "unset")]
    pub end: Option<String>,
}

impl RunPeriod {
    pub(crate) fn ending(&self) -> Option<Ending> {
        self.end.as_deref().map(Ending::named)
    }
}

impl Failure {
    pub(crate) fn cause(&self) -> Cause {
        Cause::named(&self.reason)
    }
}

impl Stall {
    pub(crate) fn cause(&self) -> Cause {
        Cause::named(&self.reason)
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub attempt: u32,
    pub time: Timestamp,
    pub pod: String,
    /// The node rank: the pod's completion index.
    pub rank: u32,
    pub reason: String,
    #[serde(skip_serializing_if = "unset")]
    pub node: Option<String>,
    #[serde(skip_serializing_if = "unset")]
    pub container: Option<String>,
    #[serde(skip_serializing_if = "unset")]
    pub exit_code: Option<i32>,
    /// Some of the other pods that failed within the same second.
    #[serde(default, skip_serializing_if = "unset")]
    pub tied_with: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stall {
    pub replicated_job: String,
    pub reason: String,
    pub message: String,
    /// Absent if the Job could not create its pods.
    #[serde(skip_serializing_if = "unset")]
    pub pod: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Totals {
    #[serde(skip_serializing_if = "unset")]
    pub queued_millis: i64,
    #[serde(skip_serializing_if = "unset")]
    pub scheduling_millis: i64,
    #[serde(skip_serializing_if = "unset")]
    pub pulling_millis: i64,
    #[serde(skip_serializing_if = "unset")]
    pub initializing_millis: i64,
    #[serde(skip_serializing_if = "unset")]
    pub running_millis: i64,
    #[serde(skip_serializing_if = "unset")]
    pub lost_millis: i64,
    /// Time in which the job could not be launched.
    #[serde(skip_serializing_if = "unset")]
    pub blocked_millis: i64,
    /// GPU time held by scheduled pods before the last one was up.
    #[serde(skip_serializing_if = "unset")]
    pub idle_gpu_millis: i64,
    /// The last pod to start, in the latest run period.
    #[serde(skip_serializing_if = "unset")]
    pub last_pod: Option<String>,
    /// What the running time went into, once the job has finished. Only for one whose ranks were watched.
    #[serde(skip_serializing_if = "unset")]
    pub training: Option<Box<Split>>,
    /// The time that went into steps which were kept.
    #[serde(skip_serializing_if = "unset")]
    pub good_millis: i64,
    #[serde(skip_serializing_if = "unset")]
    pub pods: u32,
    /// Pods left out of the trace to keep it within its budget.
    #[serde(skip_serializing_if = "unset")]
    pub pods_summarised: u32,
}

impl Totals {
    /// The job's wall-clock time, split into phases that do not overlap, in seconds.
    pub fn phases(&self) -> [(&'static str, f64); 6] {
        [
            ("queued", self.queued_millis),
            ("scheduling", self.scheduling_millis),
            ("pulling", self.pulling_millis),
            ("initializing", self.initializing_millis),
            ("running", self.running_millis),
            ("lost", self.lost_millis),
        ]
        .map(|(phase, millis)| (phase, millis as f64 / 1e3))
    }

    /// Those, and the time for which it was blocked.
    pub(crate) fn all_phases(&self) -> impl Iterator<Item = (&'static str, f64)> {
        [("blocked", self.blocked_millis as f64 / 1e3)].into_iter().chain(self.phases())
    }

    /// The share of the time for which the job held its nodes that went into steps which were kept.
    pub(crate) fn goodput(&self) -> Option<f64> {
        let held = self.pulling_millis + self.initializing_millis + self.running_millis + self.lost_millis;
        self.training
            .as_ref()
            .filter(|_| held > 0)
            .map(|_| (self.good_millis * 1000 / held).clamp(0, 1000) as f64 / 1e3)
    }

    pub fn idle_gpu_seconds(&self) -> f64 {
        self.idle_gpu_millis as f64 / 1e3
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Warning {
    pub reason: String,
    pub message: String,
}
