//! Why a job cannot be launched for now.

use super::{FieldError, reason::Obstacle, redact};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// The obstacle's name.
    pub reason: &'static str,
    pub message: String,
}

impl Problem {
    pub(crate) fn of(obstacle: Obstacle, message: impl AsRef<str>) -> Self {
        Self { reason: obstacle.into(), message: redact::message(message.as_ref()) }
    }

    pub fn invalid(message: impl AsRef<str>) -> Self {
        Self::of(Obstacle::InvalidSpec, message)
    }

    pub(crate) fn obstacle(&self) -> Obstacle {
        self.reason.parse().unwrap_or(Obstacle::ChildRefused)
    }
}

impl From<FieldError> for Problem {
    fn from(error: FieldError) -> Self {
        Self::invalid(error.to_string())
    }
}

/// Refuses the job, with a message that names the field and the fix, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::api::problem::Problem::invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
