//! A finding: one thing that is or was wrong with a job, with its evidence.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{stack::Stack, unset};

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

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Finding {
    /// Tells it from the job's other findings, for as long as it is kept.
    pub id: String,
    pub kind: String,
    pub attempt: u32,
    /// What happened, without who, where and when.
    pub detail: String,
    /// The process's global rank, if the evidence names one.
    #[serde(skip_serializing_if = "unset")]
    pub rank: Option<u32>,
    #[serde(skip_serializing_if = "unset")]
    pub pod: Option<String>,
    #[serde(skip_serializing_if = "unset")]
    pub container: Option<String>,
    #[serde(skip_serializing_if = "unset")]
    pub node: Option<String>,
    /// FILE:LINE of the innermost frame of the user's own code.
    #[serde(skip_serializing_if = "unset")]
    pub location: Option<String>,
    #[serde(skip_serializing_if = "unset")]
    pub fix: Option<String>,
    pub since: Timestamp,
    /// When it ended. For a failure, that is when its container ran again.
    #[serde(skip_serializing_if = "unset")]
    pub until: Option<Timestamp>,
    /// It follows from another finding, and is never the one to blame.
    #[serde(skip_serializing_if = "unset")]
    pub consequence: bool,
    /// The job got past it.
    #[serde(skip_serializing_if = "unset")]
    pub survived: bool,
    /// The traceback, or the end of the container's log.
    #[serde(skip_serializing_if = "unset")]
    pub log: String,
    /// Each distinct stack of a job that makes no progress.
    #[serde(skip_serializing_if = "unset")]
    pub stacks: Vec<Stack>,
}

impl Finding {
    pub fn kind(&self) -> Kind {
        self.kind.parse().unwrap_or_else(|_| Kind::Other(self.kind.clone()))
    }
}
