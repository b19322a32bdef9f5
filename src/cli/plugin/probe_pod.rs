//! Sends a test span from a short-lived pod that has the settings a job's pod would get.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::sleep;

use super::{
    finding::{Finding, Grade},
    lookup::Lookup,
};
use crate::{
    api::kind,
    inject::{self, Subject, settings::Settings},
    observed::{cause, pod::SeenPod},
};

const CONTAINER: &str = "probe";
/// Enough to pull the image.
const PATIENCE: Duration = Duration::from_secs(60);

pub async fn run(lookup: &Lookup, settings: &Settings, image: &str) -> anyhow::Result<Finding> {
    let Some(endpoint) = settings.endpoint.as_ref().filter(|_| settings.enabled) else {
        return Ok(Finding::new(Grade::Skipped, "pods here have no endpoint"));
    };
    let (cluster, namespace) = (&lookup.cluster, &lookup.namespace);
    let pod: SeenPod = cluster.create(kind::POD, namespace, &json!(manifest(settings, image, namespace)?)).await?;
    let finding = tokio::select! {
        finding = outcome(lookup, &pod.name, endpoint) => finding,
        () = sleep(PATIENCE) => Ok(not_run("did not finish within a minute")),
        _ = tokio::signal::ctrl_c() => Err(anyhow::anyhow!("interrupted")),
    };
    cluster.delete::<IgnoredAny>(kind::POD, namespace, &pod.name, &pod.uid).await?;
    finding
}

async fn outcome(lookup: &Lookup, name: &str, endpoint: &str) -> anyhow::Result<Finding> {
    loop {
        let Some(pod) = lookup.cluster.get::<SeenPod>(kind::POD, &lookup.namespace, name).await? else {
            return Ok(not_run("was deleted"));
        };
        if let Some(stall) = cause::stall(&pod) {
            return Ok(not_run(&format!("is stuck on {}: {}", stall.reason, stall.message)));
        }
        if pod.terminal {
            let log = lookup.log(name, CONTAINER, false, 5).await.unwrap_or_default();
            let reported = log.lines().find_map(|line| serde_json::from_str(line).ok());
            return Ok(reported.map_or_else(
                || not_run(&format!("gave no result: {}", log.trim())),
                |outcome| Finding::of_probe(outcome, endpoint),
            ));
        }
        sleep(Duration::from_millis(250)).await;
    }
}

fn not_run(why: &str) -> Finding {
    Finding::new(Grade::Fail, format!("the test pod {why}"))
        .because("pod", "Give --image an image of traintrace that this namespace can pull, or use --no-pod.")
}

/// Fit for the restricted Pod Security level, and for a namespace with a quota.
fn manifest(settings: &Settings, image: &str, namespace: &str) -> serde_json::Result<Pod> {
    let resources = json!({"cpu": "100m", "memory": "64Mi"});
    let mut pod: Pod = serde_json::from_value(json!({
        "metadata": {"generateName": "traintrace-doctor-", "labels": {"app.kubernetes.io/name": "traintrace-doctor"}},
        "spec": {
            "restartPolicy": "Never",
            "activeDeadlineSeconds": 120,
            "automountServiceAccountToken": false,
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [{
                "name": CONTAINER,
                "image": image,
                "imagePullPolicy": "IfNotPresent",
                "args": ["probe"],
                "resources": {"requests": resources, "limits": resources},
                "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
            }],
        },
    }))?;
    inject::pod(
        &mut pod.metadata,
        pod.spec.get_or_insert_default(),
        settings,
        &Subject { namespace: Some(namespace), ..Subject::default() },
    );
    Ok(pod)
}
