//! A finding: one thing that is or was wrong with a job, with its evidence.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{stack::Stack, unset};

/// The `order` of a failure that we did not see happen.
pub const UNORDERED: u64 = 0;

#[derive(Clone, Debug, Display, EnumString, PartialEq)]
pub enum Kind {
    Exception,
    Signal,
    Exit,
    OOMKilled,
    CrashLoop,
    NodeLost,
    Evicted,
    Preempted,
    Deleted,
    NoProgress,
    CollectiveMismatch,
    Straggler,
    SlowData,
    NonFiniteLoss,
    /// The kubelet's own word, such as StartError, or a newer release's.
    #[strum(default)]
    Other(String),
}

/// What a kind of finding is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// A process ended.
    Process,
    /// Something outside a pod ended it.
    Pod,
    /// The ranks are alive, and do not move.
    Hang,
    /// They move, but not as they should. That ends no job.
    Symptom,
}

impl Kind {
    pub fn named(name: &str) -> Self {
        name.parse().unwrap_or_else(|_| Self::Other(name.into()))
    }

    pub fn class(&self) -> Class {
        match self {
            Self::Exception | Self::Signal | Self::Exit | Self::OOMKilled | Self::CrashLoop => Class::Process,
            Self::NodeLost | Self::Evicted | Self::Preempted | Self::Deleted | Self::Other(_) => Class::Pod,
            Self::NoProgress | Self::CollectiveMismatch => Class::Hang,
            Self::Straggler | Self::SlowData | Self::NonFiniteLoss => Class::Symptom,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Finding {
    /// The same failure in the same place has the same ID, however often it happens in one run period.
    pub id: String,
    pub kind: String,
    pub attempt: u32,
    /// The index of the run period.
    #[serde(skip_serializing_if = "unset")]
    pub period: u32,
    /// What happened. That of a failure leaves out who and where.
    pub detail: String,
    /// The exception's type, the signal or the exit code.
    #[serde(skip_serializing_if = "unset")]
    pub error: String,
    #[serde(skip_serializing_if = "unset")]
    pub fix: Option<String>,

    /// The process's global rank, if the evidence names one.
    #[serde(skip_serializing_if = "unset")]
    pub rank: Option<u32>,
    #[serde(skip_serializing_if = "unset")]
    pub world_size: Option<u32>,
    /// The ID of that rank's span.
    #[serde(skip_serializing_if = "unset")]
    pub span: Option<String>,
    #[serde(skip_serializing_if = "unset")]
    pub pod: Option<String>,
    #[serde(skip_serializing_if = "unset")]
    pub node: Option<String>,
    /// The place that the pod fills, and that its replacement will.
    #[serde(skip_serializing_if = "unset")]
    pub slot: PodSlot,
    #[serde(skip_serializing_if = "unset")]
    pub container: Option<String>,
    /// The container is not the one that trains.
    #[serde(skip_serializing_if = "unset")]
    pub sidecar: bool,
    /// How often the container had been restarted by then.
    #[serde(skip_serializing_if = "unset")]
    pub restarts: u32,
    /// It fails soon after each restart.
    #[serde(skip_serializing_if = "unset")]
    pub looping: bool,
    /// The container's exit code, which under a launcher is not the rank's.
    #[serde(skip_serializing_if = "unset")]
    pub exit_code: Option<i32>,
    /// FILE:LINE of the innermost frame of the user's own code.
    #[serde(skip_serializing_if = "unset")]
    pub location: Option<String>,
    #[serde(skip_serializing_if = "unset")]
    pub step: Option<u64>,

    /// When it began. For a failure that has recurred, this is the latest time.
    pub since: Timestamp,
    /// When it ended. For a failure, that is when its container ran again.
    #[serde(skip_serializing_if = "unset")]
    pub until: Option<Timestamp>,
    /// When a failure that keeps recurring first happened.
    #[serde(skip_serializing_if = "unset")]
    pub first: Option<Timestamp>,
    /// The time before this one.
    #[serde(skip_serializing_if = "unset")]
    pub previous: Option<Occurrence>,
    /// When it got its Event and its span. Until then it is a plain fact, and is forgotten if it passes.
    #[serde(skip_serializing_if = "unset")]
    pub announced: Option<Timestamp>,
    /// The pod's resourceVersion when we first saw it in trouble, which orders what happens within one second.
    #[serde(skip_serializing_if = "unset")]
    #[schemars(with = "i64")]
    pub order: u64,

    /// Its error says only that a peer has gone, or did not answer.
    #[serde(skip_serializing_if = "unset")]
    pub lost_peer: bool,
    /// It follows from another finding, and is never the one to blame.
    #[serde(skip_serializing_if = "unset")]
    pub consequence: bool,
    /// It went away by itself, with nothing restarted.
    #[serde(skip_serializing_if = "unset")]
    pub passed: bool,
    /// The processes that it was about have been stopped, or have finished.
    #[serde(skip_serializing_if = "unset")]
    pub restarted: bool,
    /// The job got past it.
    #[serde(skip_serializing_if = "unset")]
    pub survived: bool,
    /// How many other ranks, or else pods, the same happened to.
    #[serde(skip_serializing_if = "unset")]
    pub others: u32,
    /// How many of those were in the same container.
    #[serde(skip_serializing_if = "unset")]
    pub beside: u32,
    /// Some other pods that failed within the same second, and as likely came first.
    #[serde(skip_serializing_if = "unset")]
    pub tied_with: Vec<String>,
    /// The share of the time that a slow rank or loader costs.
    #[serde(skip_serializing_if = "unset")]
    pub percent: u32,

    /// The traceback, or the end of the container's log.
    #[serde(skip_serializing_if = "unset")]
    pub log: String,
    /// Each distinct stack of a job that makes no progress.
    #[serde(skip_serializing_if = "unset")]
    pub stacks: Vec<Stack>,
}

#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSlot {
    pub replicated_job: String,
    #[serde(skip_serializing_if = "unset")]
    pub job_index: u32,
    pub node_rank: u32,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Occurrence {
    pub time: Timestamp,
    #[serde(skip_serializing_if = "unset")]
    pub step: Option<u64>,
}

impl Finding {
    pub fn kind(&self) -> Kind {
        Kind::named(&self.kind)
    }

    pub fn class(&self) -> Class {
        self.kind().class()
    }

    /// A process or a pod ended.
    pub fn is_failure(&self) -> bool {
        matches!(self.class(), Class::Process | Class::Pod)
    }

    /// It is neither a consequence nor something that the job got past.
    pub fn is_cause(&self) -> bool {
        !self.consequence && !self.survived
    }

    pub fn first_time(&self) -> Timestamp {
        self.first.unwrap_or(self.since)
    }

    /// No one rank is at fault, because the same happened to all of them.
    pub fn is_on_all_ranks(&self) -> bool {
        self.class() == Class::Process && self.world_size.is_some_and(|size| size > 1 && self.others >= size - 1)
    }

    /// The rank that it is to be said of.
    pub fn named_rank(&self) -> Option<u32> {
        self.rank.filter(|_| !self.is_on_all_ranks() && self.tied_with.is_empty())
    }
}
