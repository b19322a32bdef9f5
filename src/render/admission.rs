//! The rules that a job must pass before it gets a snapshot.
//!
//! Unlike those in `validate`, they are not checked again. So adding one never blocks a job that is running.

use k8s_openapi::api::core::v1::Container;

use super::{limits, workload::Workload};
use crate::api::{
    env,
    jobset::{JobSetSpec, ReplicatedJob},
    keys,
    problem::{Problem, require},
    runtime::RuntimeSpec,
    seen_train_job::SeenTrainJob,
    trainjob::TrainJobSpec,
};

/// Merges a new job onto its runtime.
pub(crate) fn admit(job: &SeenTrainJob, spec: &TrainJobSpec, runtime: RuntimeSpec) -> Result<Workload, Problem> {
    replicas(&runtime.template.spec)?;
    expansion(job, spec, &runtime.template.spec)?;
    let workload = Workload::new(&job.key.name, spec, runtime)?;
    queue(job, &workload)?;
    no_restart_agent(&workload)?;
    Ok(workload)
}

fn replicas(set: &JobSetSpec) -> Result<(), Problem> {
    let targets = set.success_policy.as_ref().map_or(&[][..], |policy| &policy.target_replicated_jobs);
    for replicated @ ReplicatedJob { name, replicas, .. } in &set.replicated_jobs {
        if let Some(step) = replicated.step() {
            require!(
                *replicas == 1,
                "replicated job {name} is the {step} step and has replicas {replicas}, but Kubeflow Trainer and Kueue count it as one Job; set replicas to 1, and size it with numNodes"
            );
        }
        require!(
            *replicas > 0 || !targets.contains(name),
            "successPolicy names replicated job {name}, which has replicas 0 and so would run nothing; raise its replicas, or name another"
        );
    }
    require!(
        set.replicated_jobs.is_empty() || set.replicated_jobs.iter().any(|replicated| replicated.replicas > 0),
        "every replicated job has replicas 0, so nothing would run; raise one"
    );
    Ok(())
}

/// One spec can be copied into many templates, and all of those are in memory together.
fn expansion(job: &SeenTrainJob, spec: &TrainJobSpec, set: &JobSetSpec) -> Result<(), Problem> {
    let labelled = set.replicated_jobs.iter().filter(|replicated| replicated.step().is_some()).count();
    let older = spec
        .pod_spec_overrides
        .iter()
        .map(|it| &it.target_jobs)
        .chain(spec.pod_template_overrides.iter().map(|it| &it.target_jobs));
    let copies = older.map(Vec::len).fold(labelled, usize::max);
    require!(
        job.spec_bytes().saturating_mul(copies) <= limits::EXPANDED_SPEC_BYTES,
        "spec has {} KiB and is applied to {copies} replicated jobs, over the limit of 32 MiB in all; move the large values into a ConfigMap",
        job.spec_bytes() >> 10
    );
    Ok(())
}

/// Kueue would queue each labelled Job by itself, and could start half of a gang.
fn queue(job: &SeenTrainJob, workload: &Workload) -> Result<(), Problem> {
    let mut metadata = workload.groups.iter().map(|group| &group.job_meta).chain([&workload.metadata]);
    let on_jobs =
        metadata.any(|meta| meta.labels.as_ref().is_some_and(|labels| labels.contains_key(keys::KUEUE_QUEUE)));
    require!(
        !on_jobs || !job.seen_by_kueue || job.labels.contains_key(keys::KUEUE_QUEUE),
        "the label {} is on the Jobs' metadata, where Kueue would queue each Job apart from its TrainJob; create the TrainJob with it in metadata.labels",
        keys::KUEUE_QUEUE
    );
    Ok(())
}

/// JobSet's agent holds training back until a JobSet's status lets it start, and we make no JobSet.
fn no_restart_agent(workload: &Workload) -> Result<(), Problem> {
    let mut containers =
        workload.groups.iter().flat_map(|group| env::containers(&group.pod).map(move |it| (group, it)));
    let Some((group, agent)) = containers.find(|(_, container)| is_restart_agent(container)) else { return Ok(()) };
    let remedy = match env::find(agent, "WORKER_COMMAND") {
        Some(_) => "make WORKER_COMMAND the container's command, and remove that variable",
        None => "remove that container",
    };
    Err(Problem::invalid(format!(
        "container {} of replicated job {} is JobSet's in-place restart agent, which needs a JobSet to watch; {remedy}, and the pod's restartPolicyRules. restartStrategy InPlaceRestart needs no agent here",
        agent.name, group.name
    )))
}

/// The agent has no published image, so it is known by the two variables that it requires, and one more sign.
fn is_restart_agent(container: &Container) -> bool {
    let has = |name| env::find(container, name).is_some();
    let mut names = [&container.name].into_iter().chain(&container.image).chain(container.command.iter().flatten());
    let probed = container.startup_probe.as_ref().and_then(|probe| probe.http_get.as_ref()?.path.as_deref());
    has("JOBSET_NAME")
        && has("POD_NAME")
        && (names.any(|name| name.contains("in-place-restart-agent"))
            || probed == Some("/barrier-is-down")
            || ["STARTUP_PROBE_PATH", "IN_PLACE_RESTART_EXIT_CODE"].into_iter().any(has)
            || has("WORKER_COMMAND") && container.restart_policy_rules.is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{from, replicated_job, runtime, train_job};

    fn refusal(job: &SeenTrainJob, runtime: Value) -> String {
        admit(job, &job.read_spec().unwrap(), from(runtime)).err().map(|problem| problem.message).unwrap_or_default()
    }

    #[test]
    fn replicas_must_run_what_they_say() {
        let cases = [
            ((1, 0), json!([]), ""),
            ((1, 2), json!(["side"]), ""),
            ((2, 1), json!([]), "replicated job node is the trainer step and has replicas 2"),
            ((1, 0), json!(["side"]), "successPolicy names replicated job side, which has replicas 0"),
            ((1, 0), json!(["node", "side"]), "successPolicy names replicated job side, which has replicas 0"),
        ];
        let job = train_job(json!({"runtimeRef": {"name": "r"}}));
        for ((trainers, others), targets, expected) in cases {
            let mut jobs = [replicated_job("node", Some("trainer")), replicated_job("side", None)];
            (jobs[0]["replicas"], jobs[1]["replicas"]) = (json!(trainers), json!(others));
            let set =
                json!({"replicatedJobs": jobs, "successPolicy": {"operator": "All", "targetReplicatedJobs": targets}});
            let said = refusal(&job, runtime(Value::Null, set));
            assert!(said.starts_with(expected) && said.is_empty() == expected.is_empty(), "{said}");
        }
        let mut idle = replicated_job("side", None);
        idle["replicas"] = 0.into();
        assert!(refusal(&job, runtime(Value::Null, json!({"replicatedJobs": [idle]}))).contains("nothing would run"));
    }

    #[test]
    fn what_would_cost_too_much_is_refused_by_its_limit() {
        let with_patterns = |patterns: Vec<String>| {
            let rule = json!({"name": "r", "action": "FailJobSet", "onJobFailureMessagePatterns": patterns});
            json!({"replicatedJobs": [replicated_job("node", None)], "failurePolicy": {"rules": [rule]}})
        };
        let trainers = Vec::from_iter((0..40).map(|n| replicated_job(&format!("t{n}"), Some("trainer"))));
        let cases = [
            (with_patterns(vec![r"exit code (13[79]|143) .{0,100}\d+".into(); 128]), 0, ""),
            (with_patterns(vec!["x".into(); 129]), 0, "over the limit of 128"),
            (with_patterns(vec!["x".repeat(1025)]), 0, "over the limit of 1 KiB"),
            (with_patterns(vec!["(x{1000}){100}".into()]), 0, "size limit"),
            (json!({"replicatedJobs": trainers}), 800_000, ""),
            (json!({"replicatedJobs": trainers}), 900_000, "over the limit of 32 MiB"),
        ];
        for (set, bytes, expected) in cases {
            let job = train_job(json!({"runtimeRef": {"name": "r"}, "trainer": {"args": ["a".repeat(bytes)]}}));
            let said = refusal(&job, runtime(Value::Null, set));
            assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{said}");
        }
    }

    #[test]
    fn jobsets_restart_agent_is_refused_with_what_to_remove() {
        let rules = json!([{"action": "Restart", "exitCodes": {"operator": "NotIn", "values": [0]}}]);
        let cases = [
            (json!({"image": "me/in-place-restart-agent:1"}), "X", "remove that container"),
            (json!({"startupProbe": {"httpGet": {"path": "/barrier-is-down", "port": 8081}}}), "X", "that container"),
            (json!({"restartPolicyRules": rules}), "WORKER_COMMAND", "make WORKER_COMMAND the container's command"),
            (json!({"restartPolicyRules": rules}), "X", ""),
            (json!({}), "WORKER_COMMAND", ""),
        ];
        let job = train_job(json!({"runtimeRef": {"name": "r"}}));
        for (mut container, variable, expected) in cases {
            container["name"] = "side".into();
            container["env"] = ["JOBSET_NAME", "POD_NAME", variable].map(|name| json!({"name": name})).into();
            let mut node = replicated_job("node", None);
            node["template"]["spec"]["template"]["spec"]["initContainers"] = json!([container]);
            let set = json!({"replicatedJobs": [node], "failurePolicy": {"restartStrategy": "InPlaceRestart"}});
            let said = refusal(&job, runtime(Value::Null, set));
            assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{said}");
        }
    }

    #[test]
    fn a_queue_label_on_the_jobs_alone_is_refused_where_kueue_would_act_on_it() {
        let mut labelled = runtime(Value::Null, json!({"replicatedJobs": [replicated_job("node", None)]}));
        labelled["template"]["metadata"] = json!({"labels": {keys::KUEUE_QUEUE: "team"}});
        for (kueue_is_there, job_is_queued, is_refused) in
            [(true, false, true), (true, true, false), (false, false, false)]
        {
            let mut job = train_job(json!({"runtimeRef": {"name": "r"}}));
            job.seen_by_kueue = kueue_is_there;
            job.labels.extend(job_is_queued.then(|| (keys::KUEUE_QUEUE.into(), "team".into())));
            assert_eq!(refusal(&job, labelled.clone()).contains(keys::KUEUE_QUEUE), is_refused);
        }
    }
}
