//! Why a heartbeat was not taken: as its sender is told, and as it is counted.

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use serde_json::json;

use crate::{controller::cache::reporters::Unheard, observed::report, telemetry::metrics::HeartbeatOutcome};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("a token that is bound to the pod is required, with the audience traintrace.dev/heartbeats")]
    BadToken,
    #[error("a heartbeat speaks only for the pod that its token is bound to")]
    AnotherPod,
    #[error("too many heartbeats or tokens; keep to the interval in the last reply")]
    TooFrequent,
    #[error("the operator is busy")]
    Busy,
    #[error("the operator cannot review tokens now")]
    CannotReview,
    #[error("the leading replica cannot be reached now")]
    NoLeader,
    #[error(transparent)]
    Unreadable(#[from] report::Error),
    #[error(transparent)]
    Unheard(#[from] Unheard),
}

impl Refusal {
    pub fn outcome(&self) -> HeartbeatOutcome {
        self.class().0
    }

    fn class(&self) -> (HeartbeatOutcome, StatusCode) {
        use HeartbeatOutcome::*;
        match self {
            Self::BadToken => (Unauthenticated, StatusCode::UNAUTHORIZED),
            Self::AnotherPod | Self::Unheard(Unheard::NotReporting | Unheard::NoSuchContainer) => {
                (Forbidden, StatusCode::FORBIDDEN)
            }
            Self::Unheard(Unheard::OutOfOrder) => (OutOfOrder, StatusCode::CONFLICT),
            Self::TooFrequent => (TooFrequent, StatusCode::TOO_MANY_REQUESTS),
            Self::Busy | Self::CannotReview | Self::NoLeader => (Unavailable, StatusCode::SERVICE_UNAVAILABLE),
            Self::Unreadable(report::Error::TooLarge) => (Oversized, StatusCode::PAYLOAD_TOO_LARGE),
            Self::Unreadable(report::Error::NewerVersion(_)) => (NewerVersion, StatusCode::UNPROCESSABLE_ENTITY),
            Self::Unreadable(report::Error::Malformed(_) | report::Error::OutOfRange(_)) => {
                (Malformed, StatusCode::BAD_REQUEST)
            }
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (outcome, status) = self.class();
        let may_pass = matches!(outcome, HeartbeatOutcome::TooFrequent | HeartbeatOutcome::Unavailable);
        let body = json!({"outcome": <&str>::from(outcome), "message": self.to_string()}).to_string();
        let retry = may_pass.then_some([(header::RETRY_AFTER, "2")]);
        (status, retry, [(header::CONTENT_TYPE, "application/json")], body).into_response()
    }
}
