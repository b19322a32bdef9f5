//! `traintrace inject`: what the webhook would do, done to manifests.

use serde_json::Value;

use super::{
    manifests::{Files, Manifest},
    settings::{self, Tracing},
};
use crate::{
    inject::{self, Subject},
    server::patch,
};

/// Returns every object, with its pod template traced if it has one.
pub fn inject(manifests: &[Manifest], files: &Files, tracing: &Tracing) -> anyhow::Result<Vec<Value>> {
    if manifests.iter().all(|manifest| pod_pointer(manifest).is_none()) {
        eprintln!("warning: {}", files.lack("Pod, Deployment, StatefulSet or Job to trace", manifests));
    }
    manifests.iter().map(|manifest| traced(manifest, manifests, tracing)).collect()
}

fn traced(manifest: &Manifest, manifests: &[Manifest], tracing: &Tracing) -> anyhow::Result<Value> {
    let mut object = manifest.object.clone();
    let Some(pointer) = pod_pointer(manifest) else { return Ok(object) };
    let field = pointer.trim_start_matches('/').replace('/', ".");
    let pod = object.pointer_mut(pointer).ok_or_else(|| manifest.error(format!("{field} is missing")))?;
    let (namespace, around) = (manifest.namespace(), tracing.offline(manifests, manifest.namespace())?);
    let inherited = settings::inherited(manifests, namespace);
    let change = patch::make(pod, |meta, spec| {
        let subject = Subject { namespace, inherited: Some(&inherited), ..Subject::default() };
        inject::lone_pod(meta, spec, &around, subject, |_| Err("needs the cluster, so only the webhook can follow it"))
    });
    let change = change.map_err(|why| manifest.error(format!("{field}.{why}").trim_start_matches('.')))?;
    change.warnings.iter().for_each(|warning| eprintln!("warning: {}", manifest.says(warning)));
    patch::apply_to(pod, change.operations).map_err(|why| manifest.error(why))?;
    Ok(object)
}

fn pod_pointer(manifest: &Manifest) -> Option<&'static str> {
    match (manifest.object["apiVersion"].as_str()?, manifest.kind()) {
        ("v1", "Pod") => Some(""),
        ("apps/v1", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") | ("batch/v1", "Job") => {
            Some("/spec/template")
        }
        ("batch/v1", "CronJob") => Some("/spec/jobTemplate/spec/template"),
        _ => None,
    }
}
