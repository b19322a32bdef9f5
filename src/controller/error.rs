//! Why a pass stopped short.

use crate::{
    api::{problem::Problem, reason::Obstacle},
    cluster::client::ApiError,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Blocked(#[from] Problem),
    /// The cache is behind, or a namesake's children are still being collected.
    #[error("waiting for the cluster to settle")]
    Unsettled,
}

impl Error {
    /// Its name in logs, metrics and spans. `None` for the races that any controller loses now and then.
    pub fn reason(&self) -> Option<&'static str> {
        match self {
            Self::Blocked(problem) => Some(problem.reason),
            Self::Api(error) => (error.code() != Some(409)).then_some("ApiError"),
            Self::Unsettled => None,
        }
    }

    /// Only an edit can mend the others, and that arrives as an event.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Api(_) | Self::Unsettled => true,
            Self::Blocked(problem) => match problem.obstacle() {
                Obstacle::InvalidSpec | Obstacle::RuntimeNotFound => false,
                Obstacle::ChildRefused
                | Obstacle::SnapshotDamaged
                | Obstacle::NameTaken
                | Obstacle::ManagedByJobSet => true,
            },
        }
    }
}
