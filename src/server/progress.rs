//! The progress endpoint: a training pod reports how far its own job has come.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::{Path, State},
    response::IntoResponse,
};
use http::{HeaderMap, StatusCode, header};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use super::{body::read_body, token};
use crate::{
    api::{self, kind, object::Key, status::TrainerStatus},
    cluster::client::{ApiError, Patch},
    controller::operator::Operator,
    render::progress,
};

pub const ROUTE: &str = "/apis/trainer.kubeflow.org/v1alpha1/namespaces/{namespace}/trainjobs/{name}/status";
const MAX_BODY: usize = 64 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    trainer_status: Option<TrainerStatus>,
}

struct Refusal(StatusCode, String);

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        let passed_on =
            error.code().filter(|code| matches!(code, 404 | 422)).and_then(|code| StatusCode::from_u16(code).ok());
        Self(passed_on.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), error.to_string())
    }
}

pub async fn handle(
    State(operator): State<Arc<Operator>>,
    Path((namespace, name)): Path<(String, String)>,
    headers: HeaderMap,
    body: Body,
) -> impl IntoResponse {
    let (code, body) = match accept(&operator, &Key::new(&namespace, &name), &headers, body).await {
        Ok(echo) => (StatusCode::OK, echo),
        Err(Refusal(code, message)) => {
            let reason = match code {
                StatusCode::UNPROCESSABLE_ENTITY => "Invalid".into(),
                StatusCode::PAYLOAD_TOO_LARGE => "RequestEntityTooLarge".into(),
                _ => code.canonical_reason().unwrap_or_default().replace(' ', ""),
            };
            let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code.as_u16(), "reason": reason, "message": message});
            (code, status.to_string())
        }
    };
    (code, [(header::CONTENT_TYPE, "application/json")], body)
}

async fn accept(operator: &Operator, job: &Key, headers: &HeaderMap, body: Body) -> Result<String, Refusal> {
    let body = read_body(body, MAX_BODY)
        .await
        .ok_or(Refusal(StatusCode::PAYLOAD_TOO_LARGE, "a report may be at most 64 KiB".into()))?;
    authorize(operator, job, headers).await?;
    let body = String::from_utf8_lossy(&body).into_owned();
    let report: Report =
        api::from_json(&body).map_err(|why| Refusal(StatusCode::UNPROCESSABLE_ENTITY, why.to_string()))?;
    if let Some(trainer_status) = report.trainer_status {
        let kind = kind::TRAIN_JOB;
        let patch = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": job.name}, "status": {"trainerStatus": trainer_status}});
        operator
            .cluster
            .unfenced()
            .patch_status::<IgnoredAny>(&job.namespace, &job.name, Patch::Apply("trainer-status"), &patch)
            .await?;
    }
    Ok(body)
}

/// Any pod can ask for a token with any audience, so the pod that it is bound to must be this job's.
async fn authorize(operator: &Operator, job: &Key, headers: &HeaderMap) -> Result<(), Refusal> {
    let forbidden = |why: &str| Refusal(StatusCode::FORBIDDEN, why.into());
    let token = token::bearer(headers).ok_or_else(|| forbidden("a bearer token is required"))?;
    let holder = token::review(&operator.cluster, token, &progress::audience(job)).await?;
    let holder = holder.ok_or_else(|| forbidden("the token is not valid for this TrainJob"))?;
    if holder.namespace.as_deref() != Some(&job.namespace) {
        return Err(forbidden("the token is from another namespace"));
    }
    operator.read(|cache| match cache.entry(job).and_then(|entry| entry.train_job.as_ref()) {
        None => Err(Refusal(StatusCode::NOT_FOUND, format!("TrainJob {job} does not exist"))),
        Some(_) if holder.pod.as_ref().is_some_and(|pod| cache.is_pod_of(pod, job)) => Ok(()),
        Some(_) => Err(forbidden("only a pod of this TrainJob may report its progress")),
    })
}
