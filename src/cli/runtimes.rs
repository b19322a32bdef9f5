//! `traintrace apply-runtimes`: installs the chart's runtimes, which Helm cannot do in the release that brings their CRD.

use std::time::Duration;

use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep};

use super::manifests::Manifest;
use crate::{
    api::kind,
    cluster::client::{Cluster, Patch},
};

const PART_OF: &str = "app.kubernetes.io/part-of";
const PATIENCE: Duration = Duration::from_secs(90);

pub async fn apply(cluster: &Cluster, manifests: &[Manifest]) -> anyhow::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    for manifest in manifests {
        let kind = [kind::CLUSTER_RUNTIME, kind::RUNTIME]
            .into_iter()
            .find(|kind| manifest.is(*kind))
            .ok_or_else(|| manifest.error("it is not a runtime"))?;
        let namespace =
            if kind == kind::RUNTIME { manifest.namespace().unwrap_or(cluster.client.default_namespace()) } else { "" };
        let (name, apply) = (manifest.required_name()?, Patch::Apply("traintrace"));
        let outcome = loop {
            let attempt = match cluster.metadata(kind, namespace, name).await {
                Ok(Some(existing)) if existing.label(PART_OF) != "traintrace" => {
                    Ok("left alone, as it is someone else's")
                }
                Ok(_) => {
                    cluster.patch::<IgnoredAny>(kind, namespace, name, apply, &manifest.object).await.map(|_| "applied")
                }
                Err(error) => Err(error),
            };
            match attempt {
                // The CRD, or our role, may not be served yet.
                Err(error) if !matches!(error.code(), Some(400 | 405 | 413 | 422)) && Instant::now() < deadline => {
                    sleep(Duration::from_millis(250)).await
                }
                attempt => break attempt.map_err(|error| manifest.error(error))?,
            }
        };
        super::print(&format!("{} {name}: {outcome}\n", kind.name))?;
    }
    Ok(())
}
