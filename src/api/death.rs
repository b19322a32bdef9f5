//! How one process ended, as both heartbeats and last words tell it.

use jiff::Timestamp;
use serde::Deserialize;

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
