//! What a container's reporter leaves in its termination message.
//!
//! After whatever the program wrote there comes one line, `traintrace/1 {JSON}`, and then a traceback in plain text. The
//! kubelet cuts a long message at its end, which therefore costs only the traceback.

use jiff::Timestamp;
use serde::Deserialize;

use super::heartbeat::RankReport;

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct LastWords {
    /// The likeliest cause first. A rank that its launcher stopped because another had failed is not among them.
    pub deaths: Vec<Death>,
    /// As in `Heartbeat`.
    pub restarts: u32,
    /// The final report of the container's lowest rank, with no detail.
    pub report: Option<RankReport>,
    /// That of the first death, with no source lines.
    #[serde(skip)]
    pub traceback: String,
}

/// How one process ended.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Death {
    /// The global rank. Absent if the process had none, as a launcher has not.
    pub rank: Option<u32>,
    pub world_size: Option<u32>,
    /// How many other ranks of this container ended in the same way at the same line.
    pub others: u32,
    /// By the node's clock.
    pub time: Option<Timestamp>,
    /// The type of an uncaught exception, with its `message`.
    pub exception: Option<String>,
    pub message: String,
    /// The exception says only that a peer has gone, or did not answer in time.
    pub lost_peer: bool,
    /// Otherwise the signal that killed it, such as `SIGSEGV`.
    pub signal: Option<String>,
    /// It was the kernel's OOM killer that sent it.
    pub out_of_memory: bool,
    /// Otherwise its own exit code.
    pub code: Option<i32>,
    /// It was one of the rank's DataLoader workers that raised, or was killed.
    pub in_loader: bool,
    /// `FILE:LINE` of the innermost frame of the user's own code.
    pub location: Option<String>,
    /// Steps ended, as in `RankReport`. Absent before the first.
    pub step: Option<u64>,
    /// As in `RankReport`.
    pub span: Option<String>,
}
