//! The first step of a pass: gathers what the plan depends on.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::Deserialize;

use super::{
    error::Error,
    lookup,
    pass::Pass,
    snapshot::{self, Blueprint, Found},
};
use crate::{
    api::{
        keys, kind,
        object::Meta,
        problem::Problem,
        reason::{Ending, Obstacle},
        seen_train_job::SeenTrainJob,
        status::Status,
    },
    cluster::time::now,
    lifecycle::{
        inputs::{Finish, Inputs, Readiness},
        shape::{GroupShape, Shape},
    },
    observed::{cause, pod::SeenPod},
    render::{
        digest, supporting,
        workload::{Group, Workload},
    },
};

pub struct Loaded {
    pub readiness: Readiness,
    /// Present if working out `readiness` took it. It is many times the size of its source, so it lasts for one pass only.
    pub blueprint: Option<Blueprint>,
}

impl Loaded {
    pub fn inputs<'a>(&'a self, pass: &'a Pass) -> Inputs<'a> {
        let (owns_service, acknowledged) = pass.operator.read(|cache| {
            let entry = cache.entry(&pass.family.train_job.key);
            entry.map(|entry| (entry.service().is_some(), entry.is_acknowledged())).unwrap_or_default()
        });
        let hearing_since = pass.operator.standing.lock().leading_since;
        Inputs {
            family: &pass.family,
            readiness: &self.readiness,
            refusal: pass.session.refusal.as_ref(),
            origin: pass.session.origin.as_ref(),
            warnings: &pass.session.warnings,
            watchdog: pass.operator.read(|cache| cache.settings.watchdog(&pass.family.train_job)),
            hearing_since,
            has_service: owns_service || pass.session.borrowed_service,
            may_have_pod_group: !pass.session.gang_released,
            acknowledged,
            now: now(),
        }
    }

    /// Storing the snapshot of a job with no status has just shown that nothing was done about it before.
    pub fn is_first_launch(&self) -> bool {
        self.blueprint.as_ref().is_some_and(|blueprint| blueprint.is_new && blueprint.job.status == Status::default())
    }

    fn bare(readiness: Readiness) -> Self {
        Self { readiness, blueprint: None }
    }
}

pub async fn load(pass: &mut Pass<'_>) -> Result<Loaded, Error> {
    let job = pass.job();
    catch_up_on_pods(pass).await;
    let loaded = match &pass.session.shape {
        _ if job.status.outcome().is_some() || job.status.state(job.status.record.as_ref()).is_final() => {
            Loaded::bare(Readiness::Irrelevant)
        }
        Some((generation, shape)) if *generation == job.generation => Loaded::bare(Readiness::Ready(shape.clone())),
        _ => match assess(pass).await {
            Err(Error::Blocked(problem)) => Loaded::bare(Readiness::Blocked(problem)),
            assessed => assessed?,
        },
    };
    refresh(pass)?;
    Ok(loaded)
}

/// The blueprint for a plan that was made without one. It fails if that is not what the plan was made for.
pub async fn reload(pass: &mut Pass<'_>) -> Result<Blueprint, Error> {
    let planned = pass.session.shape.take().map(|(_, shape)| shape.groups);
    let Loaded { readiness: Readiness::Ready(shape), blueprint } = assess(pass).await? else {
        return Err(Error::Unsettled);
    };
    blueprint.filter(|_| planned == Some(shape.groups)).ok_or(Error::Unsettled)
}

/// A Job can end while the pod watch is behind. Its pods are then read directly, before the ending goes on record.
///
/// This is tried once for each Job, since tracing must not hold a job up.
pub async fn catch_up_on_pods(pass: &mut Pass<'_>) {
    let job = pass.job();
    if pass.stored(|record| record.state.is_final()).unwrap_or(job.status.outcome().is_some()) {
        return;
    }
    let ended = pass
        .family
        .jobs
        .iter()
        .filter(|child| child.ending.is_some() && pass.session.examined.insert(child.uid.clone()));
    if ended.filter(|child| !cause::is_accounted_for(child, &pass.family.pods)).count() == 0 {
        return;
    }
    let selector = format!("{}={}", keys::JOBSET_NAME, job.key.name);
    if let Ok(pods) =
        pass.operator.cluster.list::<SeenPod>(kind::POD, &job.key.namespace, &[("labelSelector", &selector)]).await
    {
        pass.operator.update(|cache| pods.into_iter().for_each(|pod| cache.write_through(pod.out_of_order())));
    }
}

/// Picks up what the cache has learnt during our calls. A changed spec calls for a new pass.
pub fn refresh(pass: &mut Pass) -> Result<(), Error> {
    let job = pass.job();
    let family = pass.operator.read(|cache| cache.family(&job.key)).filter(|_| pass.operator.may_reconcile());
    let is_same = |next: &SeenTrainJob| (&next.uid, next.generation) == (&job.uid, job.generation);
    pass.family = family.filter(|family| is_same(&family.train_job)).ok_or(Error::Unsettled)?;
    pass.session.unprune(&mut pass.family.train_job);
    Ok(())
}

/// Finds or takes the job's snapshot, and checks the spec against it.
async fn assess(pass: &mut Pass<'_>) -> Result<Loaded, Error> {
    let job = lookup::with_spec(pass.operator, pass.job()).await?;
    let stored = snapshot::find(pass, &job).await?;
    if matches!(stored, Found::Nothing | Found::Kubeflows(_))
        && let Some(readiness) = under_job_set(pass, &job).await?
    {
        return Ok(Loaded::bare(readiness));
    }
    let blueprint = match stored {
        Found::Ours(stored) | Found::Kubeflows(stored) => snapshot::open(pass, job, &stored)?,
        Found::Nothing | Found::NotLookedFor if !job.runtime.is_supported() && job.read_spec().is_ok() => {
            snapshot::decide(pass, &job);
            let message =
                "spec.runtimeRef must name a TrainingRuntime or a ClusterTrainingRuntime of trainer.kubeflow.org";
            return Ok(Loaded::bare(Readiness::Over(Finish::failed(
                Ending::TrainingRuntimeNotSupported,
                message,
                now(),
            ))));
        }
        Found::Nothing | Found::NotLookedFor => snapshot::take(pass, job).await?,
    };
    let blueprint = snapshot::follow_kueue(pass, blueprint).await?;
    let shape = Shape::of(&blueprint.job, &blueprint.workload);
    pass.session.shape = Some((blueprint.job.generation, shape.clone()));
    Ok(Loaded { readiness: Readiness::Ready(shape), blueprint: Some(blueprint) })
}

/// A job that Kubeflow Trainer started is never launched again. If its JobSet finishes, so does the job.
async fn under_job_set(pass: &Pass<'_>, job: &SeenTrainJob) -> Result<Option<Readiness>, Error> {
    #[derive(Deserialize)]
    struct JobSet {
        metadata: Meta,
        #[serde(default)]
        status: JobSetStatus,
    }
    #[derive(Default, Deserialize)]
    struct JobSetStatus {
        #[serde(default)]
        conditions: Vec<Condition>,
    }
    let set: Option<JobSet> = pass.operator.cluster.get(kind::JOB_SET, &job.key.namespace, &job.key.name).await?;
    let was_counted = job.status.jobs_status.iter().any(|it| it.active + it.ready + it.succeeded + it.failed > 0);
    let has_run = match &job.status.record {
        Some(record) => record.obstacle() == Some(Obstacle::ManagedByJobSet) && (was_counted || !job.suspend),
        None => was_counted,
    };
    let message = match set.filter(|set| set.metadata.is_controlled_by(&job.uid)) {
        Some(set) => {
            let is_end = |it: &&Condition| it.status == "True" && matches!(it.type_.as_str(), "Completed" | "Failed");
            if let Some(condition) = set.status.conditions.iter().find(is_end) {
                return Ok(Some(Readiness::Over(condition.into())));
            }
            "Kubeflow Trainer started this job, so it is left to its JobSet. Keep the JobSet controller running until it finishes."
        }
        None if has_run && pass.family.jobs.is_empty() => {
            "Kubeflow Trainer started this job and its JobSet is gone. To run it again, create a new TrainJob."
        }
        None => return Ok(None),
    };
    Ok(Some(Readiness::Blocked(Problem::of(Obstacle::ManagedByJobSet, message))))
}

impl Shape {
    pub fn of(job: &SeenTrainJob, workload: &Workload) -> Self {
        let group = |group: &Group| GroupShape {
            name: group.name.clone(),
            replicas: group.replicas,
            depends_on: group.depends_on.clone(),
            digest: digest::of_template(workload, group),
        };
        let claims = supporting::claims(job, workload).into_iter().filter(|claim| claim.is_owned());
        Self {
            groups: workload.groups.iter().map(group).collect(),
            success: workload.set.success_policy.clone(),
            failure: workload.set.failure_policy.clone(),
            ttl_seconds: workload.set.ttl_seconds_after_finished.map(Into::into),
            has_service: workload.has_service(),
            claims: claims.map(|claim| claim.name).collect(),
            pod_group: workload.gang.as_ref().map(|gang| gang.kind.api_version),
        }
    }
}
