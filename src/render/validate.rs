//! The admission rules that need the runtime, or that would cost too much in CEL.

use std::collections::HashSet;

use super::{limits, placement, workload::Workload};
use crate::api::{
    env, jobset, keys,
    problem::{Problem, require},
    quantity,
};

/// A dash and five random characters, which the Job controller adds to a pod's hostname.
const POD_SUFFIX: usize = 6;

pub fn templates(workload: &Workload) -> Result<(), Problem> {
    require!(!workload.groups.is_empty(), "the runtime's template.spec.replicatedJobs is empty; add one");
    let mut earlier = HashSet::new();
    for group in &workload.groups {
        let name = &group.name;
        require!(
            keys::is_dns_subdomain(name) && !name.contains('.'),
            "replicated job {name} needs a name of lowercase letters, digits and dashes"
        );
        require!(!group.pod.containers.is_empty(), "replicated job {name} has no containers in its pod template");
        if let Some(step) = group.step {
            let container = if step == keys::TRAINER { keys::NODE } else { step };
            let present = env::containers(&group.pod).any(|candidate| candidate.name == container);
            require!(
                present,
                "replicated job {name} is labelled as the {step} step, so it needs a container named {container}"
            );
        }
        for needed in &group.depends_on {
            require!(
                earlier.contains(&needed.name),
                "dependsOn of replicated job {name} names {}, which is not an earlier one",
                needed.name
            );
        }
        if let Some(topology) = placement::exclusive_topology(workload, group) {
            require!(
                keys::is_label_key(topology),
                "{} is {topology:.64} for replicated job {name}; set it to the key of a node label, such as topology.kubernetes.io/zone",
                placement::EXCLUSIVE_TOPOLOGY
            );
        }
        require!(earlier.insert(name), "the runtime has two replicated jobs named {name}");
    }
    unimplemented(workload)?;
    policies(workload)?;
    claims(workload)
}

fn unimplemented(workload: &Workload) -> Result<(), Problem> {
    let manager =
        workload.set.managed_by.as_deref().filter(|manager| *manager != "jobset.sigs.k8s.io/jobset-controller");
    require!(
        manager.is_none(),
        "the runtime's template.spec.managedBy is not implemented, as there is no JobSet to hand over; remove it"
    );
    Ok(())
}

fn policies(workload: &Workload) -> Result<(), Problem> {
    let set = &workload.set;
    let rules = || set.failure_policy.iter().flat_map(|policy| &policy.rules);
    let successes =
        set.success_policy.iter().flat_map(|policy| &policy.target_replicated_jobs).map(|name| ("successPolicy", name));
    let failures = rules().flat_map(|rule| &rule.target_replicated_jobs).map(|name| ("failurePolicy", name));
    let coordinator = set.coordinator.iter().map(|coordinator| ("coordinator", &coordinator.replicated_job));
    for (field, name) in successes.chain(failures).chain(coordinator) {
        require!(
            workload.groups.iter().any(|group| group.name == *name),
            "{field} names replicated job {name}, which the runtime does not have"
        );
    }
    let patterns: usize = rules().map(|rule| rule.on_job_failure_message_patterns.len()).sum();
    require!(
        patterns <= limits::PATTERNS,
        "the failure rules have {patterns} onJobFailureMessagePatterns, over the limit of {}; join some with |",
        limits::PATTERNS
    );
    for rule in rules() {
        for pattern in &rule.on_job_failure_message_patterns {
            let field = format!("onJobFailureMessagePatterns of failure rule {}", rule.name);
            require!(pattern.len() <= limits::PATTERN_BYTES, "{field} has one over the limit of 1 KiB; shorten it");
            jobset::pattern(pattern)
                .map_err(|why| Problem::invalid(format!("{field} holds a pattern that cannot be used: {why}")))?;
        }
    }
    Ok(())
}

fn claims(workload: &Workload) -> Result<(), Problem> {
    let mut seen = HashSet::new();
    for claim in workload.set.volume_claim_policies.iter().flat_map(|policy| &policy.templates) {
        let name = claim.metadata.name.as_deref().unwrap_or_default();
        require!(
            keys::is_dns_subdomain(name) && seen.insert(name),
            "each template in volumeClaimPolicies needs a valid name of its own"
        );
        require!(claim.metadata.namespace.is_none(), "claim template {name} must not set a namespace");
        let pods = || workload.groups.iter().map(|group| &group.pod);
        require!(
            pods().flat_map(env::containers).any(|container| env::mounts(container, name)),
            "claim template {name} is mounted by no container; add a volumeMount"
        );
        require!(
            pods().flat_map(|pod| pod.volumes.iter().flatten()).all(|volume| volume.name != name),
            "claim template {name} clashes with a volume of that name; remove the volume"
        );
    }
    Ok(())
}

pub fn size(workload: &Workload) -> Result<(), Problem> {
    let jobs: i64 = workload.groups.iter().map(|group| i64::from(group.replicas)).sum();
    require!(jobs <= limits::JOBS, "replicas add up to {jobs} Jobs, over the limit of {}", limits::JOBS);
    let pods: i64 = workload.groups.iter().map(|group| i64::from(group.replicas) * i64::from(group.pods)).sum();
    require!(
        pods <= limits::PODS,
        "numNodes and parallelism add up to {pods} pods, over the limit of {}",
        limits::PODS
    );
    require!(workload.groups.iter().all(|group| group.pods >= 0), "spec.trainer.numNodes must not be negative");

    let name = &workload.name;
    let last = |count: i32| (count - 1).max(0);
    let pod_names = workload.groups.iter().map(|group| {
        let job = format!("-{}-{}", group.name, last(group.replicas)).len();
        // Only an Indexed Job's pods have host names that must hold all of it.
        if group.is_indexed() { job + format!("-{}", last(group.pods)).len() + POD_SUFFIX } else { job }
    });
    let claims = workload.set.volume_claim_policies.iter().flat_map(|policy| &policy.templates);
    let claim_names = claims.map(|claim| claim.metadata.name.as_ref().map_or(0, String::len) + 1);
    let mut longest = limits::NAME.saturating_sub(pod_names.chain(claim_names).max().unwrap_or(0));
    if let Some(coordinator) = workload.coordinator() {
        // The name appears once more as the default subdomain.
        let uses = 1 + usize::from(workload.subdomain() == name);
        longest = longest.min(limits::NAME.saturating_sub(coordinator.len() - uses * name.len()) / uses);
    }
    require!(
        name.len() <= longest,
        "metadata.name has {} characters, but the longest name that works on this runtime has {longest}; shorten it",
        name.len()
    );

    if let Some(coordinator) = &workload.set.coordinator
        && let Some(group) = workload.groups.iter().find(|group| group.name == coordinator.replicated_job)
    {
        let exists = (0..group.replicas).contains(&coordinator.job_index.unwrap_or(0))
            && (0..group.pods).contains(&coordinator.pod_index.unwrap_or(0));
        require!(
            exists && group.is_indexed(),
            "coordinator.jobIndex and podIndex must point to a pod of the Indexed replicated job {}",
            group.name
        );
    }
    Ok(())
}

/// The schema leaves quantities untyped, so that floats are accepted.
pub fn quantities(workload: &Workload) -> Result<(), Problem> {
    for container in workload.groups.iter().flat_map(|group| env::containers(&group.pod)) {
        let resources = container.resources.iter().flat_map(|resources| [&resources.requests, &resources.limits]);
        for (resource, amount) in resources.flatten().flatten() {
            let valid = quantity::millis(amount).is_some();
            require!(
                valid,
                "resources of container {} (resourcesPerNode): {resource} is {:.32}, not a quantity such as 2, 500m or 4Gi",
                container.name,
                amount.0
            );
        }
    }
    Ok(())
}
