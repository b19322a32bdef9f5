//! Reads what a launch depends on and the cache does not hold.

use std::sync::Arc;

use super::{error::Error, operator::Operator};
use crate::{
    api::{
        env, kind,
        object::{Key, SeenObject},
        problem::Problem,
        reason::Obstacle,
        seen_train_job::SeenTrainJob,
        seen_workload::SeenWorkload,
    },
    cluster::client::unless,
    inject::inherited::{self, Inherited},
    render::{kueue::PodSets, workload::Workload},
};

const MAX_ENV_SOURCES: usize = 32;

/// The same job with its spec, which the cache drops if it is large.
pub async fn with_spec(operator: &Operator, job: Arc<SeenTrainJob>) -> Result<Arc<SeenTrainJob>, Error> {
    if job.spec_bytes() > 0 {
        return Ok(job);
    }
    let live = operator.cluster.get::<Arc<SeenTrainJob>>(kind::TRAIN_JOB, &job.key.namespace, &job.key.name).await?;
    live.filter(|live| (&live.uid, live.generation) == (&job.uid, job.generation)).ok_or(Error::Unsettled)
}

pub async fn runtime(operator: &Operator, job: &SeenTrainJob) -> Result<Arc<SeenObject>, Error> {
    let (kind, namespace) = match job.runtime.is_cluster_scoped() {
        false => (kind::RUNTIME, &*job.key.namespace),
        true if operator.config.cluster_runtimes => (kind::CLUSTER_RUNTIME, ""),
        true => {
            let why = "this operator cannot read ClusterTrainingRuntimes; set spec.runtimeRef.kind to TrainingRuntime";
            return Err(Problem::invalid(why).into());
        }
    };
    let name = &job.runtime.name;
    if let Some(cached) = operator.read(|cache| cache.settings.runtime(&Key::new(namespace, name))) {
        return Ok(cached);
    }
    // It may be too large to cache, or have been applied together with its job.
    let named = format!("metadata.name={name}");
    let live = operator.cluster.list::<Arc<SeenObject>>(kind, namespace, &[("fieldSelector", &named)]).await;
    let live = unless(&[400], live)?.into_iter().flatten().find(|live| live.metadata.name == *name);
    let missing = format!("{} {name} does not exist; create it, or fix spec.runtimeRef", kind.name);
    live.ok_or_else(|| Problem::of(Obstacle::RuntimeNotFound, missing).into())
}

/// The pods that Kueue charges the job for, if we may read that.
pub async fn charge(operator: &Operator, job: &SeenTrainJob) -> Result<Option<PodSets>, Error> {
    let selector = SeenWorkload::selector([job.uid.as_str()]);
    let listed = operator.cluster.list(kind::WORKLOAD, &job.key.namespace, &[("labelSelector", &selector)]).await;
    let listed: Vec<PodSets> = unless(&[403, 404], listed)?.unwrap_or_default();
    let own = listed.into_iter().filter(|workload| workload.metadata.is_controlled_by(&job.uid));
    Ok(own.max_by_key(|workload| workload.metadata.creation_timestamp))
}

pub async fn check_priority_classes(operator: &Operator, workload: &Workload) -> Result<(), Error> {
    for class in workload.gang.iter().flat_map(|gang| &gang.priority_classes) {
        if let Some(None) = unless(&[403], operator.cluster.metadata(kind::PRIORITY_CLASS, "", class).await)? {
            let why = format!("priorityClassName {class} does not exist; create that PriorityClass");
            return Err(Problem::of(Obstacle::ChildRefused, why).into());
        }
    }
    Ok(())
}

/// Looks at the keys of each `envFrom` source. One that cannot be read stays unknown: tracing must not hold a job up.
pub async fn inherited_variables(operator: &Operator, job: &SeenTrainJob, workload: &Workload) -> Inherited {
    let containers = workload.groups.iter().flat_map(|group| env::containers(&group.pod));
    let sources = containers.flat_map(|container| container.env_from.iter().flatten()).filter_map(inherited::source);
    let sources: Vec<_> = sources.take(MAX_ENV_SOURCES).collect();
    let mut known = Inherited::default();
    for (kind, name) in sources {
        if let Ok(Some(source)) = operator.cluster.get::<SeenObject>(kind, &job.key.namespace, name).await {
            known.learn(kind, name, source.data.keys());
        }
    }
    known
}
