//! Renders child Jobs, with the names and labels that JobSet would give them.

use std::collections::BTreeSet;

use jiff::Timestamp;
use k8s_openapi::{
    api::{
        batch::v1::JobSpec,
        core::v1::{PersistentVolumeClaimVolumeSource, PodSpec, PodTemplateSpec, Volume},
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::json;

use super::{
    child::Child,
    digest,
    patches::{extend, merge_metadata},
    placement, policy, progress,
    snapshot::Decisions,
    supporting,
    workload::{Group, Workload},
};
use crate::{
    api::{
        Labels, env,
        jobset::{RestartStrategy, Slot, job_name},
        keys, kind,
        seen_train_job::SeenTrainJob,
    },
    inject::{job::Place, python, ssh},
};

/// Annotations of a Job that the lifecycle reads back, so that no template can be allowed to set them.
const BOOKKEEPING: [&str; 3] = [keys::LAUNCHED_AT, keys::JOB_TTL, keys::TEMPLATE_DIGEST];

pub struct Renderer<'a> {
    pub job: &'a SeenTrainJob,
    pub workload: &'a Workload,
    pub decisions: &'a Decisions,
}

impl Renderer<'_> {
    /// `now` is stamped on the Job as its launch time, unless it starts out suspended.
    pub fn render(&self, slot: &Slot, now: Option<Timestamp>) -> Child {
        let group = &self.workload.groups[slot.group];
        let name = job_name(&self.workload.name, &group.name, slot.replica);
        let (mut pod_meta, pod, _) = self.pod(group, slot.attempt, &name);

        let mut meta = ObjectMeta { finalizers: group.job_meta.finalizers.clone(), ..ObjectMeta::default() };
        merge_metadata(&mut meta, &self.workload.metadata);
        merge_metadata(&mut meta, &group.job_meta);
        let identity = self.identity(slot, &name);
        for map in [&mut meta.labels, &mut meta.annotations, &mut pod_meta.labels, &mut pod_meta.annotations] {
            extend(map, &identity);
        }
        let annotations = meta.annotations.get_or_insert_default();
        annotations.retain(|key, _| !BOOKKEEPING.contains(&key.as_str()));
        annotations.insert(keys::TEMPLATE_DIGEST.into(), digest::of_template(self.workload, group));
        annotations.extend(now.filter(|_| !slot.suspended).map(|now| (keys::LAUNCHED_AT.into(), now.to_string())));
        annotations.extend(group.job.ttl_seconds_after_finished.map(|ttl| (keys::JOB_TTL.into(), ttl.to_string())));

        let spec = JobSpec {
            parallelism: Some(group.pods),
            completions: Some(group.pods),
            completion_mode: group.job.completion_mode.clone().or(Some("Indexed".into())),
            suspend: Some(slot.suspended),
            // Left on the Job, a TTL could remove it before we had seen it succeed, and it would run again.
            ttl_seconds_after_finished: None,
            template: PodTemplateSpec { metadata: Some(pod_meta), spec: Some(pod) },
            ..group.job.clone()
        };
        Child::new(self.job, kind::JOB, name, json!({"metadata": meta, "spec": spec}))
    }

    /// What the owner should know about how this job's pods are rendered.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (index, group) in self.workload.groups.iter().enumerate() {
            warnings.extend(self.pod(group, 0, "").2);
            warnings.extend(policy::masked_variables(&group.pod, &self.decisions.tracing.inherited));
            warnings.extend(self.overruled(index));
        }
        warnings
    }

    /// Whether any of the job's pods mounts the namespace's ConfigMap of Python.
    pub(crate) fn mounts_code(&self) -> bool {
        let mut volumes = self.workload.groups.iter().flat_map(|group| self.pod(group, 0, "").1.volumes).flatten();
        volumes.any(|volume| volume.config_map.is_some_and(|source| source.name == python::shared_name()))
    }

    /// Names what a template sets in vain, because the Service and the lifecycle find a job's pods by it.
    fn overruled(&self, index: usize) -> Option<String> {
        let (workload, group) = (self.workload, &self.workload.groups[index]);
        let slot = Slot { group: index, replica: 0, attempt: 0, suspended: false };
        let identity = self.identity(&slot, &job_name(&workload.name, &group.name, 0));
        let on_jobs = [&workload.metadata, &group.job_meta];
        let entries = on_jobs.into_iter().chain([&group.pod_meta]).flat_map(|meta| [&meta.labels, &meta.annotations]);
        let entries = entries.flatten().flatten();
        let differing = entries.filter(|(key, theirs)| identity.get(*key).is_some_and(|ours| ours != *theirs));
        let mut names: BTreeSet<&str> = differing.map(|(key, _)| key.as_str()).collect();
        let annotations = || on_jobs.into_iter().flat_map(|meta| &meta.annotations);
        names.extend(BOOKKEEPING.into_iter().filter(|key| annotations().any(|all| all.contains_key(*key))));
        if workload.has_service() && group.pod.subdomain.as_ref().is_some_and(|theirs| theirs != workload.subdomain()) {
            names.insert("subdomain");
        }
        let names = Vec::from_iter(names).join(", ");
        (!names.is_empty())
            .then(|| format!("The operator sets {names} for replicated job {}, in place of the template.", group.name))
    }

    fn pod(&self, group: &Group, attempt: u32, job_name: &str) -> (ObjectMeta, PodSpec, Vec<String>) {
        let (mut meta, mut pod) = (group.pod_meta.clone(), group.pod.clone());
        pod.restart_policy.get_or_insert_with(|| "OnFailure".into());
        if self.workload.has_service() {
            pod.subdomain = Some(self.workload.subdomain().into());
        }
        self.attach_claims(&mut pod);
        placement::place((self.workload, group), (&self.job.key.namespace, job_name), &mut meta, &mut pod);
        placement::avoid(&mut pod, self.job.status.record.as_ref().map_or(&[], |record| &record.avoided_nodes));
        let tracing = &self.decisions.tracing;
        if let Some(url) = self.decisions.progress_url.as_ref().filter(|_| group.is_trainer()) {
            progress::wire(&mut pod, &self.job.key, url, &tracing.inherited);
        }
        let mut warnings = Vec::new();
        match (&self.workload.hostfile, group.name.as_str()) {
            (Some(_), keys::LAUNCHER) => policy::finish_launcher(self.workload, &mut pod, &tracing.inherited),
            (Some(_), keys::NODE) => warnings.extend(ssh::save_variables(&mut pod)),
            _ => {}
        }
        let strategy = self.workload.set.failure_policy.as_ref().map(|policy| policy.restart_strategy);
        // A podFailurePolicy needs to see the container exit, which a reporter that waits for our order would keep from it.
        let in_place = strategy == Some(RestartStrategy::InPlaceRestart) && group.job.pod_failure_policy.is_none();
        let place = Place { replicated_job: &group.name, attempt, job_name: Some(job_name), in_place };
        warnings.extend(tracing.inject(self.job, &place, &mut meta, &mut pod));
        (meta, pod, warnings)
    }

    fn attach_claims(&self, pod: &mut PodSpec) {
        let templates = self.workload.set.volume_claim_policies.iter().flat_map(|policy| &policy.templates);
        for name in templates.filter_map(|template| template.metadata.name.as_deref()) {
            if env::containers(pod).any(|container| env::mounts(container, name)) {
                let claim = PersistentVolumeClaimVolumeSource {
                    claim_name: supporting::claim_name(name, &self.workload.name),
                    read_only: None,
                };
                pod.volumes.get_or_insert_default().push(Volume {
                    name: name.into(),
                    persistent_volume_claim: Some(claim),
                    ..Volume::default()
                });
            }
        }
    }

    fn identity(&self, slot: &Slot, job_name: &str) -> Labels {
        let groups = &self.workload.groups;
        let (group, earlier) = (&groups[slot.group], &groups[..slot.group]);
        let jobs = |groups: &[Group]| groups.iter().map(|other| other.replicas).sum::<i32>();
        let peers = |groups: &[Group]| {
            groups.iter().filter(|other| other.group_name == group.group_name).map(|other| other.replicas).sum::<i32>()
        };
        let entries = [
            ("jobset-name", self.workload.name.clone()),
            ("jobset-uid", self.job.uid.clone()),
            ("replicatedjob-name", group.name.clone()),
            ("replicatedjob-replicas", group.replicas.to_string()),
            ("restart-attempt", slot.attempt.to_string()),
            ("job-index", slot.replica.to_string()),
            ("job-global-index", (jobs(earlier) + slot.replica).to_string()),
            ("global-replicas", jobs(groups).to_string()),
            ("group-name", group.group_name.clone()),
            ("job-group-index", (peers(earlier) + slot.replica).to_string()),
            ("group-replicas", peers(groups).to_string()),
            ("job-key", placement::job_key(&self.job.key.namespace, job_name)),
        ];
        let coordinator = self.workload.coordinator().map(|address| ("coordinator", address));
        let restarts = self.job.status.record.as_ref().and_then(|record| record.job_restarts.get(job_name));
        entries
            .into_iter()
            .chain(coordinator)
            .chain(restarts.map(|restarts| ("job-restart-attempt", restarts.to_string())))
            .map(|(key, value)| (format!("jobset.sigs.k8s.io/{key}"), value))
            .collect()
    }
}

#[cfg(test)]
mod tests;
