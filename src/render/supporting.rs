//! The objects that a job's pods rely on: Service, claims, ConfigMaps, SSH keys and PodGroup.

use serde_json::{Value, json};

use super::{child::Child, policy, progress, snapshot::Decisions, workload::Workload};
use crate::{
    api::{Labels, jobset::Retention, keys, kind, seen_train_job::SeenTrainJob},
    inject::ssh,
};

/// What only the caller can supply.
#[derive(Default)]
pub struct Credentials {
    pub ssh_private_key: String,
    pub ssh_public_key: String,
    pub progress_ca: String,
}

pub fn service(job: &SeenTrainJob, workload: &Workload) -> Option<Child> {
    let spec = json!({
        "clusterIP": "None",
        "selector": {keys::JOBSET_NAME: workload.name},
        "publishNotReadyAddresses": workload.set.network.publish_not_ready_addresses.unwrap_or(true),
    });
    workload.has_service().then(|| Child::new(job, kind::SERVICE, workload.subdomain().into(), json!({"spec": spec})))
}

/// Everything but the Service. These must exist before a pod starts.
pub fn prerequisites(
    job: &SeenTrainJob,
    workload: &Workload,
    decisions: &Decisions,
    credentials: &Credentials,
) -> Vec<Child> {
    let name = &workload.name;
    let file = |key: &str, text: &str| Labels::from([(key.into(), text.into())]);
    let mut children = claims(job, workload);
    if let Some(hostfile) = &workload.hostfile {
        children.push(ssh_secret(job, credentials));
        children.push(Child::config_map(job, policy::hostfile_name(name), file("hostfile", hostfile)));
    }
    if decisions.progress_url.is_some() {
        children.push(Child::config_map(
            job,
            progress::ca_config_map_name(name),
            file("ca.crt", &credentials.progress_ca),
        ));
    }
    if let Some(gang) = &workload.gang {
        children.push(Child::new(job, gang.kind, name.clone(), json!({"spec": gang.spec})));
    }
    children
}

pub fn claim_name(template: &str, train_job: &str) -> String {
    format!("{template}-{train_job}")
}

pub fn claims(job: &SeenTrainJob, workload: &Workload) -> Vec<Child> {
    let mut claims = Vec::new();
    for policy in &workload.set.volume_claim_policies {
        for template in &policy.templates {
            let name = claim_name(template.metadata.name.as_deref().unwrap_or_default(), &workload.name);
            let mut claim =
                Child::new(job, kind::CLAIM, name, json!({"metadata": template.metadata, "spec": template.spec}));
            if let (Retention::Retain, Value::Object(metadata)) =
                (policy.retention_policy.when_deleted, &mut claim.body["metadata"])
            {
                metadata.remove("ownerReferences");
            }
            claims.push(claim);
        }
    }
    claims
}

fn ssh_secret(job: &SeenTrainJob, credentials: &Credentials) -> Child {
    let public_key = &credentials.ssh_public_key;
    let keys = json!({
        "ssh-privatekey": credentials.ssh_private_key,
        "ssh-publickey": public_key,
        "authorized_keys": ssh::authorized_key(public_key),
    });
    let body = json!({"type": "kubernetes.io/ssh-auth", "immutable": true, "stringData": keys});
    Child::new(job, kind::SECRET, policy::ssh_secret_name(&job.key.name), body)
}
