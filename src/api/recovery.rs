//! What the record keeps of each recovery: why, what was decided, and what came of it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::unset;

/// The trigger of a restart that a person asked for.
pub const REQUESTED: &str = "Requested";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Recovery {
    pub index: u32,
    /// The attempt that follows it.
    pub attempt: u32,
    pub time: Timestamp,
    /// The kind of the finding that led to it, or JobFailed, Requested or StubFailed.
    pub trigger: String,
    /// The same in a sentence.
    pub cause: String,
    /// The node that the finding blames.
    #[serde(skip_serializing_if = "unset")]
    pub node: Option<String>,
    /// Recreate, RecreateJob, InPlace, GiveUp or Fail; or Launcher or Kubernetes, if it was they who restarted the ranks.
    pub decision: String,
    /// For RecreateJob.
    #[serde(skip_serializing_if = "unset")]
    pub job: String,
    /// It used up one of maxRestarts.
    #[serde(skip_serializing_if = "unset")]
    pub counted: bool,
    /// When the next step ended, or else when we stopped waiting for one.
    #[serde(skip_serializing_if = "unset")]
    pub until: Option<Timestamp>,
    /// Present if a next step was seen.
    #[serde(skip_serializing_if = "unset")]
    pub steps_lost: Option<u64>,
}

#[derive(Clone, Copy, Debug, Display, EnumString, PartialEq)]
pub enum Decision {
    Recreate,
    RecreateJob,
    InPlace,
    /// The pods of a lost node were removed, with nothing to restart.
    GiveUp,
    Fail,
    Launcher,
    Kubernetes,
}

impl Decision {
    pub fn is_our_restart(self) -> bool {
        matches!(self, Self::Recreate | Self::RecreateJob | Self::InPlace)
    }

    pub fn is_restart(self) -> bool {
        !matches!(self, Self::GiveUp | Self::Fail)
    }
}

impl Recovery {
    pub fn decision(&self) -> Option<Decision> {
        self.decision.parse().ok()
    }
}

/// The latest restart in place of this run period.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct InPlace {
    /// From 1.
    pub round: u32,
    pub since: Timestamp,
    /// When every process of the earlier round had gone, and the new ones were let start.
    #[serde(skip_serializing_if = "unset")]
    pub started: Option<Timestamp>,
}

/// How soon after the last restart the next may be launched.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct BackOff {
    /// Restarts in quick succession.
    pub streak: u32,
    pub until: Timestamp,
}
