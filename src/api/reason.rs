//! The reasons that the record stores. Each is stored as its name, so that one from a newer release is kept as it is.

use strum::{Display, EnumString, IntoStaticStr};

/// Why a job is blocked.
#[derive(Clone, Copy, Debug, Display, EnumString, IntoStaticStr, PartialEq)]
pub enum Obstacle {
    InvalidSpec,
    RuntimeNotFound,
    ChildRefused,
    SnapshotDamaged,
    NameTaken,
    /// Kubeflow Trainer started it.
    ManagedByJobSet,
}

/// Why a run period ended. All but the first two end the job as well.
#[derive(Clone, Debug, Display, EnumString, PartialEq)]
pub enum Ending {
    Suspended,
    Restarted,
    AllJobsCompleted,
    FailedJobs,
    ReachedMaxRestarts,
    FailJobSetFailurePolicyAction,
    DeadlineExceeded,
    InvalidSpec,
    TrainingRuntimeNotSupported,
    Deleted,
    /// These four are decisions of ours that the user asked for.
    NoProgress,
    CollectiveMismatch,
    NodeLost,
    RepeatedException,
    /// Another controller's reason, or a newer release's.
    #[strum(default)]
    Other(String),
}

/// Why a pod failed or is stuck.
#[derive(Clone, Debug, Display, EnumString, PartialEq)]
pub enum Cause {
    Unschedulable,
    ErrImagePull,
    FailedCreate,
    JobSuspended,
    SchedulingGated,
    /// A pod is still there after its grace period.
    Terminating,
    /// The trainer has finished, and another container keeps its pod open.
    SidecarRunning,
    Deleted,
    /// A plain exit with a code other than 0.
    Error,
    /// Kubernetes' own word, such as OOMKilled or Evicted.
    #[strum(default)]
    Other(String),
}

impl Ending {
    pub fn named(name: &str) -> Self {
        name.parse().unwrap_or_else(|_| Self::Other(name.into()))
    }
}

impl Cause {
    pub fn named(name: &str) -> Self {
        name.parse().unwrap_or_else(|_| Self::Other(name.into()))
    }
}
