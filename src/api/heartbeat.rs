//! What a pod's reporter posts to the operator, and the reply.
//!
//! Every duration is in seconds, by the pod's own monotonic clock. So no two nodes' clocks are ever compared.

use serde::{Deserialize, Serialize};

use super::{death::Death, stack::Frame, training::Split, unset};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Heartbeat {
    pub version: u32,
    /// The pod's UID.
    pub pod: String,
    pub container: String,
    /// When the reporter started, in milliseconds by its node's clock. With `sequence`, it puts one pod's reports in order.
    pub started: u64,
    pub sequence: u64,
    /// The ranks were asked for their stacks and pending collectives. Those that could answer have.
    pub detailed: bool,
    /// The value of `Reply::request` that this answers.
    pub request: Option<String>,
    /// The processes of the launcher's latest try, those that have ended among them.
    pub ranks: Vec<RankReport>,
    /// How long the launcher has waited for its peers, with no rank started.
    pub rendezvous_seconds: Option<f32>,
    /// How often the launcher has started its ranks again by itself, as torchrun's `--max-restarts` does.
    pub restarts: u32,
    /// What caused the latest of those restarts, or what `program` failed of.
    pub deaths: Vec<Death>,
    /// Their traceback, as in `LastWords`.
    pub traceback: String,
    /// Present if the pod can be restarted in place.
    pub program: Option<Program>,
}

/// Where a pod that restarts in place has got to.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub struct Program {
    /// The latest `Order::round` that it has obeyed. Absent until it has had one.
    pub round: Option<u32>,
    pub state: ProgramState,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum ProgramState {
    /// None of its processes is left, and it waits for `Order::start`.
    Waiting,
    Running,
    /// It has exited with an error, and the reporter holds the container open for an order.
    Failed,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct RankReport {
    /// The global rank. A lone process that trains is rank 0 of 1.
    pub rank: u32,
    pub world_size: u32,
    /// A random number for this process, below 2^32.
    pub run: u32,
    /// The ID of its `rank N` span, once the collector has taken that.
    pub span: Option<String>,
    pub state: ProcessState,
    pub phase: Phase,
    pub age_seconds: f64,
    /// Since it last ended a step, got a batch, issued or completed a collective, or left a phase other than `Training`.
    pub idle_seconds: f32,
    /// Steps ended. With Hugging Face, Lightning or DeepSpeed it is their global step; otherwise it counts from 0.
    pub step: u64,
    /// Its age when it ended its first step.
    pub first_step_age_seconds: Option<f64>,
    /// Only if a framework states it.
    pub total_steps: Option<u64>,
    /// Only a finite one, from a framework.
    pub loss: Option<f64>,
    /// The first step of an unbroken run of NaN or infinite losses that no scaler accounts for.
    pub non_finite_step: Option<u64>,
    /// The 95th percentile of its recent steps.
    pub slow_step_seconds: f32,
    pub pace: Option<Pace>,
    /// Where its time has gone, up to its latest step or the latest phase that it left.
    pub seconds: Split,
    /// The latest save that has ended, after at least one step.
    pub checkpoint: Option<Saved>,
    /// It loaded a checkpoint before its first step.
    pub resumed: bool,
    /// From here on, only in a detailed report. It has not answered in time, so the rest says nothing of it.
    pub unanswered: bool,
    /// Each process group that it is a member of.
    pub groups: Vec<Group>,
    /// It is inside a call of `torch.distributed`. `send` and `recv` show in no other way.
    pub communicating: bool,
    /// The training thread's, innermost first.
    pub stack: Vec<Frame>,
    /// That of the DataLoader worker which it waits for.
    pub loader_stack: Vec<Frame>,
}

impl RankReport {
    pub fn is_alive(&self) -> bool {
        self.state != ProcessState::Exited
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum ProcessState {
    #[default]
    Running,
    /// Something holds the GIL, so it gives its stack and no groups.
    HoldsGil,
    /// By SIGSTOP or a debugger.
    Stopped,
    /// The program has ended, and its interpreter is shutting down or has gone. It has no stack.
    Exiting,
    Exited,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    /// Before `init_process_group`.
    #[default]
    Starting,
    /// Inside it.
    Joining,
    /// After it, or after a first step, and in none of the phases below.
    Training,
    /// Waiting for a batch.
    Data,
    Saving,
    Loading,
    Compiling,
}

/// The mean of a rank's ordinary steps in the last 20 s, or of its last 16 if that is more.
///
/// Steps that took over twice the median are left out, and so are those with a checkpoint or a compile in them.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Pace {
    /// How many steps the means are of.
    pub steps: u32,
    pub seconds: f32,
    /// Parts of `seconds`.
    pub data: f32,
    pub collectives: f32,
    pub garbage_collection: f32,
    /// The container's CPU throttling.
    pub throttled: f32,
    /// The standard deviation of a step's `seconds - collectives`.
    pub spread: f32,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Saved {
    pub step: u64,
    /// The process's age when the save ended.
    pub age_seconds: f64,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Group {
    /// The same on all of its members, and on no other group of the job.
    pub name: String,
    pub size: u32,
    /// The number of the last collective that this rank has issued in it. Sends and receives do not count.
    pub issued: u64,
    /// The oldest that has not completed.
    pub pending: Option<Collective>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Collective {
    pub number: u64,
    /// Such as `all_reduce`.
    pub operation: String,
    /// Dtypes and sizes, such as `float32[1024]`, for the operations in which all members' must agree. Otherwise empty.
    pub arguments: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    /// When to report next. A reporter whose `program` changes, or who is first asked for detail, reports at once.
    pub interval_seconds: f32,
    /// The next report is to be detailed.
    #[serde(skip_serializing_if = "unset")]
    pub detail: bool,
    /// Names a user's request for stacks.
    #[serde(skip_serializing_if = "unset")]
    pub request: Option<String>,
    /// For a pod that restarts in place.
    #[serde(skip_serializing_if = "unset")]
    pub order: Option<Order>,
}

/// A reporter whose program is of an earlier round stops it, and reports `Waiting` in this one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Order {
    pub round: u32,
    /// No process of an earlier round is left in any pod, so the program may start.
    pub start: bool,
}
