//! Applies `runtimePatches`, and the older fields that they replaced.

use std::path::Path;

use k8s_openapi::{DeepMerge, apimachinery::pkg::apis::meta::v1::ObjectMeta};

use super::workload::{Group, Workload, no_effect};
use crate::api::{
    Labels, env, keys,
    patch::{ContainerPatch, PodPatch},
    problem::Problem,
    trainjob::TrainJobSpec,
    upsert,
};

pub fn apply(workload: &mut Workload, spec: &TrainJobSpec) -> Result<(), Problem> {
    let mut ignored = Vec::new();
    let mut patch_metadata = |meta: &mut ObjectMeta, patch: &ObjectMeta, field: &str| {
        if patch.name.is_some() || patch.namespace.is_some() {
            ignored.push(no_effect(
                &format!("A name or namespace in the metadata of {field}"),
                "children name themselves",
            ));
        }
        merge_metadata(meta, patch);
        upsert(&mut meta.finalizers, patch.finalizers.iter().flatten().cloned(), |finalizer| finalizer);
    };
    extend(&mut workload.metadata.labels, &spec.labels);
    extend(&mut workload.metadata.annotations, &spec.annotations);
    for old in &spec.pod_spec_overrides {
        for target in &old.target_jobs {
            let field = "spec.podSpecOverrides";
            patch_pod(find(workload, &target.name, field)?, &old.spec, field)?;
        }
    }
    for old in &spec.pod_template_overrides {
        for target in &old.target_jobs {
            let field = "spec.podTemplateOverrides";
            let group = find(workload, &target.name, field)?;
            patch_metadata(&mut group.pod_meta, &old.template.metadata, field);
            patch_pod(group, &old.template.spec, field)?;
        }
    }
    for patch in &spec.runtime_patches {
        let (template, field) =
            (&patch.training_runtime_spec.template, &format!("spec.runtimePatches[{}]", patch.manager));
        patch_metadata(&mut workload.metadata, &template.metadata, field);
        for job in &template.spec.replicated_jobs {
            let (group, pod) = (find(workload, &job.name, field)?, &job.template.spec.template);
            patch_metadata(&mut group.job_meta, &job.template.metadata, field);
            patch_metadata(&mut group.pod_meta, &pod.metadata, field);
            // Kueue chose the flavor with the pod's own tolerations in mind, and gives only the flavor's.
            let own = group.pod.tolerations.clone().filter(|_| patch.manager == keys::KUEUE_MANAGER);
            patch_pod(group, &pod.spec, field)?;
            if let Some(mut own) = own {
                own.extend(Vec::from_iter(pod.spec.tolerations.iter().filter(|added| !own.contains(added)).cloned()));
                group.pod.tolerations = Some(own);
            }
        }
    }
    workload.without_effect.extend(ignored);
    Ok(())
}

fn find<'a>(workload: &'a mut Workload, name: &str, field: &str) -> Result<&'a mut Group, Problem> {
    let known = workload.groups.iter().map(|group| group.name.as_str()).collect::<Vec<_>>().join(", ");
    let missing =
        || Problem::invalid(format!("{field} names replicated job {name}, but the runtime has only: {known}"));
    workload.group(name).ok_or_else(missing)
}

fn patch_pod(group: &mut Group, patch: &PodPatch, field: &str) -> Result<(), Problem> {
    let PodPatch {
        service_account_name,
        security_context,
        termination_grace_period_seconds,
        volumes,
        image_pull_secrets,
        init_containers,
        containers,
        node_selector,
        affinity,
        tolerations,
        scheduling_gates,
    } = patch.clone();
    let pod = &mut group.pod;
    pod.service_account_name.merge_from(service_account_name);
    pod.security_context.merge_from(security_context);
    pod.termination_grace_period_seconds.merge_from(termination_grace_period_seconds);
    pod.affinity.merge_from(affinity);
    extend(&mut pod.node_selector, &node_selector);
    upsert(&mut pod.volumes, volumes, |volume| &volume.name);
    upsert(&mut pod.image_pull_secrets, image_pull_secrets, |secret| &secret.name);
    upsert(&mut pod.scheduling_gates, scheduling_gates, |gate| &gate.name);
    if !tolerations.is_empty() {
        pod.tolerations = Some(tolerations);
    }
    for ContainerPatch { name, env: variables, volume_mounts, security_context } in
        init_containers.into_iter().chain(containers)
    {
        let missing = Problem::invalid(format!(
            "{field} names container {name}, which replicated job {} does not have",
            group.name
        ));
        let container = group.container(&name).ok_or(missing)?;
        env::set(container, variables);
        // As paths, so that /dev/shm/ takes the place of /dev/shm.
        upsert(&mut container.volume_mounts, volume_mounts, |mount| Path::new(&mount.mount_path));
        container.security_context.merge_from(security_context);
    }
    Ok(())
}

/// Adds or replaces labels and annotations.
pub fn merge_metadata(meta: &mut ObjectMeta, from: &ObjectMeta) {
    from.labels.iter().for_each(|labels| extend(&mut meta.labels, labels));
    from.annotations.iter().for_each(|annotations| extend(&mut meta.annotations, annotations));
}

pub fn extend(map: &mut Option<Labels>, entries: &Labels) {
    if !entries.is_empty() {
        map.get_or_insert_default().extend(entries.clone());
    }
}
