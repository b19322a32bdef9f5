//! Carries out a plan's actions: stops first, then what the pods need, then starts.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, future::try_join_all, stream};

use super::{
    children::Children,
    now,
    pass::{Error, Pass},
    ssh_key,
};
use crate::{
    api::{
        keys, kind,
        seen::{SeenJob, SeenTrainJob},
    },
    plan::{
        children::{Renderer, Slot},
        lifecycle::Action,
        supporting::{self, Child, Credentials},
    },
};

const CONCURRENT_JOB_CALLS: usize = 8;
/// After this many failed passes, even a fault that should pass is shown in the job's status.
const PATIENCE: u32 = 8;

impl<'a> Pass<'a> {
    pub async fn execute(&mut self, actions: Vec<Action>) -> Result<(), Error> {
        if actions.is_empty() {
            return Ok(());
        }
        let starts = actions.iter().any(Action::starts_something);
        if starts && self.session.snapshot.is_none() {
            // The next pass reads it back, as one after a restart would.
            self.session.readiness = None;
            self.wake_in(Duration::ZERO);
            return Err(Error::Unsettled);
        }
        let (job, operator) = (self.job(), self.operator);
        let children = self.children(&job);
        let (mut stops, mut resumes, mut slots, mut service) = (Vec::new(), Vec::new(), Vec::new(), false);
        let mut released = Ok(());
        for action in actions {
            match action {
                Action::Release(claims) => released = children.release(&claims).await,
                Action::SuspendJob(child) => stops.push((child, false)),
                Action::DeleteJob(child) => stops.push((child, true)),
                Action::CreateService => service = true,
                Action::ResumeJob(child) => resumes.push(child),
                Action::CreateJob(slot) => slots.push(slot),
            }
        }
        let stop = async |(child, delete): (Arc<SeenJob>, bool)| {
            if delete { children.delete(&child).await } else { children.suspend(&child, true).await }
        };
        // A claim that cannot be deleted must not keep pods running.
        all(stops.into_iter().map(stop).collect()).await.and(released)?;
        if !starts {
            return Ok(());
        }

        self.confirm_start(&slots).await?;
        let (snapshot, workload) = self.workload()?;
        if service && let Some(child) = supporting::service(&job, &workload) {
            self.session.borrowed_service = children.service(child).await?;
        }
        if self.session.provisioned != Some(job.generation) {
            let mut credentials = Credentials { progress_ca: operator.authority.bundle(), ..Credentials::default() };
            if workload.hostfile.is_some() {
                (credentials.ssh_private_key, credentials.ssh_public_key) =
                    ssh_key::generate().ok_or(Error::Unsettled)?;
            }
            let prerequisites = supporting::prerequisites(&job, &workload, &snapshot.decisions, &credentials);
            try_join_all(prerequisites.into_iter().map(|child| children.provide(child))).await?;
            if snapshot.decisions.tracing.needs_python_bootstrap()
                && let Err(error) = children.provide(Child::python_bootstrap(&job)).await
            {
                self.log(&format!("Python will not be traced automatically: {error}"));
            }
            self.session.provisioned = Some(job.generation);
        }
        all(resumes.iter().map(|child| children.suspend(child, false)).collect()).await?;
        let renderer = Renderer { job: &job, workload: &workload, decisions: &snapshot.decisions };
        let time = now();
        all(slots.iter().map(|slot| children.launch(&renderer, slot, time)).collect()).await?;
        if !slots.is_empty() {
            self.go_first();
            // Most jobs never need it again.
            self.session.snapshot = None;
            self.log(&format!("created {} Job(s)", slots.len()));
        }
        Ok(())
    }

    pub fn children<'j>(&mut self, job: &'j SeenTrainJob) -> Children<'j>
    where
        'a: 'j,
    {
        Children {
            operator: self.operator,
            cluster: self.traced(),
            job,
            patience_spent: self.session.failures >= PATIENCE,
        }
    }

    /// Starting pods from a stale cache could run a finished job again, or two attempts at once.
    async fn confirm_start(&mut self, slots: &[Slot]) -> Result<(), Error> {
        if !self.confirmed {
            self.confirm().await?;
        }
        if let Some(attempt) = slots.first().map(|slot| slot.attempt).filter(|attempt| *attempt > 0) {
            let job = self.job();
            let selector = format!("{}={},{}!={attempt}", keys::JOBSET_UID, job.uid, keys::RESTART_ATTEMPT);
            let others: Vec<SeenJob> =
                self.operator.cluster.list(kind::JOB, &job.key.namespace, &[("labelSelector", &selector)]).await?;
            if others.iter().any(|other| other.owner == job.uid) {
                return Err(Error::Unsettled);
            }
        }
        Ok(())
    }
}

/// Runs every call, a few at a time, and returns the first failure.
async fn all(calls: Vec<impl Future<Output = Result<(), Error>>>) -> Result<(), Error> {
    let results: Vec<_> = stream::iter(calls).buffer_unordered(CONCURRENT_JOB_CALLS).collect().await;
    results.into_iter().collect()
}
