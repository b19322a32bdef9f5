//! The last step of a pass: carries out its actions. Stops come first, then what the pods need, then starts.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, future::try_join_all, stream};

use super::{
    children::Children,
    commit::Committed,
    error::Error,
    load::{self, Loaded},
    pass::Pass,
    snapshot::Blueprint,
    ssh_key,
};
use crate::{
    api::{jobset::Slot, keys, kind},
    cluster::time::now,
    lifecycle::{actions::Action, inputs::Readiness},
    observed::job::SeenJob,
    render::{
        child::Child,
        policy::hostfile_name,
        supporting::{self, Credentials},
    },
};

const CONCURRENT_JOB_CALLS: usize = 8;

/// Fails for as long as the job is blocked, so that it is retried.
pub async fn act(pass: &mut Pass<'_>, loaded: Loaded, committed: Committed) -> Result<(), Error> {
    let actions = committed.into_actions();
    let outcome = carry_out(pass, loaded.blueprint, &actions).await;
    let refusal = match &outcome {
        Ok(()) => None,
        Err(Error::Blocked(problem)) => Some(problem.clone()),
        Err(Error::Api(_) | Error::Unsettled) => return outcome,
    };
    // The next plan puts what has come of the actions into the status.
    let earlier = std::mem::replace(&mut pass.session.refusal, refusal.clone()).map(|problem| problem.reason);
    match refusal {
        Some(problem) if earlier != Some(problem.reason) => pass.wake_in(Duration::ZERO),
        None if earlier.is_some() || !actions.is_empty() => pass.follow_up(),
        Some(_) | None => {}
    }
    match loaded.readiness {
        Readiness::Blocked(problem) => outcome.and(Err(problem.into())),
        Readiness::Ready(_) | Readiness::Over(_) | Readiness::Irrelevant => outcome,
    }
}

async fn carry_out(pass: &mut Pass<'_>, blueprint: Option<Blueprint>, actions: &[Action]) -> Result<(), Error> {
    if actions.is_empty() {
        return Ok(());
    }
    let job = pass.job();
    if pass.session.done.has_any(&job, actions) {
        pass.correct("its Jobs or its Service")?;
    }
    let (starts, stops): (Vec<_>, Vec<_>) = actions.iter().partition(|action| action.starts_something());
    if !stops.is_empty() {
        stop(pass, &stops).await?;
    }
    if !starts.is_empty() {
        let mut blueprint = match blueprint {
            Some(blueprint) => blueprint,
            None => load::reload(pass).await?,
        };
        // What this pass has stored has a say in the pods: nodes to avoid, and whether to watch.
        Arc::make_mut(&mut blueprint.job).status = job.status.clone();
        start(pass, &blueprint, &starts).await?;
    }
    pass.session.done.add(&job, actions);
    Ok(())
}

async fn stop(pass: &mut Pass<'_>, actions: &[&Action]) -> Result<(), Error> {
    let job = pass.job();
    let children = Children::of(pass, &job);
    let (mut jobs, mut pods, mut others) = (Vec::new(), Vec::new(), Ok(()));
    for action in actions {
        match action {
            Action::SuspendJob(child) => jobs.push((child, false)),
            Action::DeleteJob(child) => jobs.push((child, true)),
            Action::DeletePod { pod, force } => pods.push(children.delete_pod(pod, *force)),
            Action::Release(claims) => {
                let released = children.release(claims).await;
                pass.session.borrowed_service &= released.is_err();
                others = others.and(released);
            }
            Action::DeletePodGroup(kind) => {
                let deleted = children.delete_own(*kind, &job.key.name).await;
                pass.session.gang_released = deleted.is_ok();
                // A suspended job's Jobs need no PodGroup, and resuming it begins a new generation.
                pass.session.provisioned.take_if(|_| !job.suspend);
                others = others.and(deleted);
            }
            Action::CreateService | Action::CreateJob(_) | Action::ResumeJob(_) => {}
        }
    }
    let stop = async |child: &SeenJob, for_good: bool| {
        if for_good { children.delete(child).await } else { children.suspend(child, true).await }
    };
    // A claim that cannot be deleted must not keep pods running.
    let jobs = all(jobs.into_iter().map(|(child, for_good)| stop(child, for_good)).collect()).await;
    // A Job that is still there would replace its pods.
    let pods = if jobs.is_ok() { all(pods).await } else { Ok(()) };
    jobs.and(pods).and(others)
}

async fn start(pass: &mut Pass<'_>, blueprint: &Blueprint, actions: &[&Action]) -> Result<(), Error> {
    let (children, renderer) = (Children::of(pass, &blueprint.job), blueprint.renderer());
    let (mut service, mut resumes, mut slots) = (None, Vec::new(), Vec::new());
    for action in actions {
        match action {
            Action::CreateService => service = supporting::service(&blueprint.job, &blueprint.workload),
            Action::ResumeJob(child) => resumes.push(child),
            Action::CreateJob(slot) => slots.push(slot),
            Action::SuspendJob(_)
            | Action::DeleteJob(_)
            | Action::DeletePod { .. }
            | Action::DeletePodGroup(_)
            | Action::Release(_) => {}
        }
    }
    if let Some(slot) = slots.first() {
        confirm_no_other_attempt(pass, slot.attempt).await?;
    }
    if let Some(service) = service {
        pass.session.borrowed_service = children.service(service).await?;
    }
    if pass.session.provisioned != Some(blueprint.job.generation) {
        provision(pass, &children, blueprint, slots.first().copied()).await?;
    }
    all(resumes.iter().map(|child| children.suspend(child, false)).collect()).await?;
    let time = now();
    all(slots.iter().map(|slot| children.launch(&renderer, slot, time)).collect()).await?;
    if !slots.is_empty() {
        pass.log(&format!("created {} Job(s)", slots.len()));
    }
    Ok(())
}

/// Creates what the pods mount, and their PodGroup.
async fn provision(
    pass: &mut Pass<'_>,
    children: &Children<'_>,
    blueprint: &Blueprint,
    first: Option<&Slot>,
) -> Result<(), Error> {
    let Blueprint { job, workload, snapshot, .. } = blueprint;
    // A suspended job has no pods, and admission may yet change what they need, such as the slots in a hostfile.
    let is_needed =
        |child: &Child| !job.suspend || !child.kind.is_pod_group() && child.name != hostfile_name(&job.key.name);
    let mut credentials = Credentials { progress_ca: pass.operator.authority.bundle(), ..Credentials::default() };
    if workload.hostfile.is_some() {
        (credentials.ssh_private_key, credentials.ssh_public_key) = ssh_key::generate().ok_or(Error::Unsettled)?;
    }
    let prerequisites = supporting::prerequisites(job, workload, &snapshot.decisions, &credentials);
    let (pod_group, others): (Vec<_>, Vec<_>) =
        prerequisites.into_iter().filter(is_needed).partition(|it| it.kind.is_pod_group());
    try_join_all(others.into_iter().map(|child| children.provide(child))).await?;
    if snapshot.decisions.tracing.needs_python_bootstrap()
        && let Err(error) = children.provide(Child::python_bootstrap(job)).await
    {
        pass.log(&format!("Python will not be traced automatically: {error}"));
    }
    let (code, namespace) = (&pass.operator.mounted_code, &job.key.namespace);
    if !code.is_in(namespace)
        && blueprint.renderer().mounts_code()
        && let Err(error) = code.provide(&pass.traced(), namespace).await
    {
        pass.log(&format!("the ranks will not be watched: {error}"));
    }
    if let Some(pod_group) = pod_group.into_iter().next() {
        // Without this, each retry of a refused Job would make its PodGroup and delete it again.
        if let Some(slot) = first.filter(|_| pass.session.refusal.is_some()) {
            children.rehearse(blueprint.renderer().render(slot, None)).await?;
        }
        pass.session.gang_released = false;
        children.provide(pod_group).await?;
    }
    pass.session.provisioned = Some(job.generation);
    Ok(())
}

/// The cache may not know yet of an earlier attempt's Job, and two attempts must never run at once.
async fn confirm_no_other_attempt(pass: &Pass<'_>, attempt: u32) -> Result<(), Error> {
    if attempt == 0 {
        return Ok(());
    }
    let job = pass.job();
    let selector = format!("{}={},{}!={attempt}", keys::JOBSET_UID, job.uid, keys::RESTART_ATTEMPT);
    let others: Vec<SeenJob> =
        pass.operator.cluster.list(kind::JOB, &job.key.namespace, &[("labelSelector", &selector)]).await?;
    if others.iter().any(|other| other.owner == job.uid) { Err(Error::Unsettled) } else { Ok(()) }
}

/// Runs every call, a few at a time, and returns the first failure.
async fn all(calls: Vec<impl Future<Output = Result<(), Error>>>) -> Result<(), Error> {
    let results: Vec<_> = stream::iter(calls).buffer_unordered(CONCURRENT_JOB_CALLS).collect().await;
    results.into_iter().collect()
}
