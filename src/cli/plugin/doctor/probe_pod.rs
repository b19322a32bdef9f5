//! Sends a test span, and tries the heartbeat endpoint, from a short-lived pod that has the settings a job's pod would get.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::sleep;

use super::check::{Check, Grade};
use crate::{
    api::{env, kind, to_json},
    cli::{
        plugin::lookup::Lookup,
        probe::{self, Reach},
    },
    inject::{self, Subject, settings::Settings, watch::HeartbeatEndpoint},
    observed::{cause, pod::SeenPod},
};

const CONTAINER: &str = "probe";
/// Enough to pull the image.
const PATIENCE: Duration = Duration::from_secs(60);

/// What the test pod found. Each is absent if it was not tried.
#[derive(Default)]
pub struct Probed {
    pub span: Option<Check>,
    pub heartbeats: Option<Reach>,
}

/// The pod's log, or why there is none.
enum Ended {
    Ran(String),
    NotRun(Check),
}

pub async fn run(
    lookup: &Lookup,
    settings: &Settings,
    image: &str,
    heartbeats: Option<&HeartbeatEndpoint>,
) -> anyhow::Result<Probed> {
    let endpoint = settings.endpoint.as_ref().filter(|_| settings.enabled);
    if endpoint.is_none() && heartbeats.is_none() {
        return Ok(Probed::default());
    }
    let (cluster, namespace) = (&lookup.cluster, &lookup.namespace);
    let manifest = json!(manifest(settings, image, namespace, heartbeats)?);
    let pod: SeenPod = cluster.create(kind::POD, namespace, &manifest).await?;
    let ended = tokio::select! {
        ended = end_of(lookup, &pod.name) => ended,
        () = sleep(PATIENCE) => Ok(Ended::NotRun(not_run("did not finish within a minute"))),
        _ = tokio::signal::ctrl_c() => Err(anyhow::anyhow!("interrupted")),
    };
    cluster.delete::<IgnoredAny>(kind::POD, namespace, &pod.name, &pod.uid).await?;
    Ok(match ended? {
        Ended::Ran(log) => read(&log, endpoint),
        Ended::NotRun(why) => Probed { span: Some(why), heartbeats: None },
    })
}

async fn end_of(lookup: &Lookup, name: &str) -> anyhow::Result<Ended> {
    loop {
        let Some(pod) = lookup.cluster.get::<SeenPod>(kind::POD, &lookup.namespace, name).await? else {
            return Ok(Ended::NotRun(not_run("was deleted")));
        };
        if let Some(stall) = cause::stall(&pod) {
            return Ok(Ended::NotRun(not_run(&format!("is stuck on {}: {}", stall.reason, stall.message))));
        }
        if pod.terminal {
            return Ok(Ended::Ran(lookup.log(name, CONTAINER, false, 5).await.unwrap_or_default()));
        }
        sleep(Duration::from_millis(250)).await;
    }
}

fn read(log: &str, endpoint: Option<&String>) -> Probed {
    let heartbeats = log.lines().find_map(|line| serde_json::from_str(line).ok());
    let span = match (endpoint, log.lines().find_map(|line| serde_json::from_str(line).ok())) {
        (Some(endpoint), Some(outcome)) => Some(Check::of_probe(outcome, endpoint)),
        (None, _) if heartbeats.is_some() => None,
        _ => Some(not_run(&format!("gave no result: {}", log.trim()))),
    };
    Probed { span, heartbeats }
}

fn not_run(why: &str) -> Check {
    Check::new(Grade::Fail, format!("the test pod {why}"))
        .because("pod", "Give --image an image of traintrace that this namespace can pull, or use --no-pod.")
}

/// Fit for the restricted Pod Security level, and for a namespace with a quota.
fn manifest(
    settings: &Settings,
    image: &str,
    namespace: &str,
    heartbeats: Option<&HeartbeatEndpoint>,
) -> serde_json::Result<Pod> {
    let variables = Vec::from_iter(heartbeats.map(|endpoint| env::literal(probe::HEARTBEATS, to_json(endpoint))));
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
                "env": variables,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_of_the_log_answers_its_own_check() {
        let (sent, reached, endpoint) = (r#"{"Ok":"4bf9"}"#, to_json(&Reach::Reached), "http://otel".to_owned());
        for (log, endpoint, span, has_tried) in [
            (format!("{sent}\n{reached}\n"), Some(&endpoint), Some(Grade::Ok), true),
            (sent.into(), Some(&endpoint), Some(Grade::Ok), false),
            (reached.clone(), None, None, true),
            ("exec format error".into(), None, Some(Grade::Fail), false),
        ] {
            let probed = read(&log, endpoint);
            assert_eq!((probed.span.map(|it| it.status), probed.heartbeats.is_some()), (span, has_tried), "{log}");
        }
    }
}
