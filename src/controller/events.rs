//! core/v1 Events, which unlike the newer kind reach the Kubeflow SDK. A failure to write one fails nothing else.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::operator::Operator;
use crate::{
    api::{kind, seen_train_job::SeenTrainJob},
    cluster::{client::Cluster, time::now},
    lifecycle::notices::Notice,
};

const TRIES: usize = 3;

pub async fn about_job(cluster: &Cluster, job: &SeenTrainJob, notice: &Notice) {
    let subject = json!({
        "apiVersion": kind::TRAIN_JOB.api_version,
        "kind": kind::TRAIN_JOB.name,
        "namespace": job.key.namespace,
        "name": job.key.name,
        "uid": job.uid,
    });
    write(cluster, subject, notice).await;
}

/// Logs a warning, and puts it on our own pod in the background.
pub fn about_operator(operator: &Operator, reason: &'static str, message: String) {
    tracing::warn!(reason, "{message}");
    let (config, cluster) = (&operator.config, operator.cluster.unfenced());
    let subject = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "namespace": config.namespace,
        "name": config.identity,
        "uid": std::env::var("POD_UID").ok(),
    });
    tokio::spawn(async move { write(&cluster, subject, &Notice::warning(reason, message)).await });
}

async fn write(cluster: &Cluster, subject: Value, notice: &Notice) {
    let (time, text) = (now(), |field: &str| subject[field].as_str().unwrap_or_default());
    let event = json!({
        "metadata": {"name": format!("{}.{:x}", text("name"), jiff::Timestamp::now().as_nanosecond())},
        "involvedObject": subject,
        "type": if notice.warning { "Warning" } else { "Normal" },
        "reason": notice.reason,
        "message": notice.message,
        "firstTimestamp": Time(time),
        "lastTimestamp": Time(time),
        "count": 1,
        "source": {"component": "traintrace"},
    });
    for tries_left in (0..TRIES).rev() {
        match cluster.create::<IgnoredAny>(kind::EVENT, text("namespace"), &event).await {
            Err(error) if error.is_already_exists() => return,
            Err(error) if tries_left == 0 => tracing::warn!(%error, reason = notice.reason, "could not write an Event"),
            Err(_) => {}
            Ok(_) => return,
        }
    }
}
