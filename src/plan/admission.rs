//! The rules that a job must pass before it gets a snapshot.
//!
//! Unlike those in `validate`, they are not checked again. So adding one never blocks a job that is running.

use super::{Problem, require, workload::Workload};
use crate::api::{
    jobset::{JobSetSpec, ReplicatedJob},
    keys,
    runtime::RuntimeSpec,
    seen::SeenTrainJob,
    trainjob::TrainJobSpec,
};

/// Merges a new job onto its runtime.
pub(crate) fn admit(job: &SeenTrainJob, spec: &TrainJobSpec, runtime: RuntimeSpec) -> Result<Workload, Problem> {
    replicas(&runtime.template.spec)?;
    let workload = Workload::new(&job.key.name, spec, runtime)?;
    queue(job, &workload)?;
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{from, replicated_job, runtime, train_job};

    fn refusal(job: &SeenTrainJob, runtime: Value) -> String {
        admit(job, &job.spec().unwrap(), from(runtime)).err().map(|problem| problem.message).unwrap_or_default()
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
