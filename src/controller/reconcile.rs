//! Standalone mode's pass: prepare, plan, store any turn, act, report.

use std::time::Duration;

use serde_json::json;

use super::{
    client::{Patch, merge_patch},
    now,
    pass::{Error, Pass},
};
use crate::{
    api::{kind, seen::SeenTrainJob, status::Status},
    plan::{
        haste::Haste,
        lifecycle::{self, Plan, Readiness, Situation},
        shape::Shape,
    },
};

/// A restart and a suspension can fall into one pass. More turns than that wait for the next.
const MAX_TURNS: usize = 3;

impl Pass<'_> {
    pub async fn reconcile(&mut self) -> Result<(), Error> {
        let status = &self.family.train_job.status;
        let finished =
            status.outcome().is_some() || status.record.as_ref().is_some_and(|record| record.state.is_final());
        // Cleaning up needs neither the spec nor the runtime.
        let readiness = if finished { Readiness::Ready(Shape::default()) } else { self.prepare().await? };

        let mut plan = self.take_turns(&readiness).await?;
        let actions = std::mem::take(&mut plan.actions);
        let (acted, outcome) = (!actions.is_empty(), self.execute(actions).await);
        let was_refused = match &outcome {
            Ok(()) => self.session.refusal.take().is_some(),
            Err(Error::Blocked(problem)) => self.session.refusal.replace(problem.clone()).is_some(),
            Err(_) => return outcome,
        };
        if acted || was_refused {
            plan = self.plan(&readiness)?;
        }
        if let Some(record) = plan.status.record.as_mut().filter(|_| !plan.urgent) {
            self.release_gang(record).await?;
            record.pod_group.take_if(|_| record.state.is_final());
        }
        self.wake_at(plan.wake);
        self.recorded = !plan.urgent;
        let job = self.job();
        if plan.urgent {
            self.store_turn(plan.status).await?;
            self.wake_in(Duration::ZERO);
        } else if self.is_due(plan.status != job.status, Haste::of(&plan.status, &self.family)) {
            self.store(plan.status).await?;
        }
        match readiness {
            Readiness::Blocked(problem) if !plan.urgent => outcome.and(Err(problem.into())),
            _ => outcome,
        }
    }

    async fn take_turns(&mut self, readiness: &Readiness) -> Result<Plan, Error> {
        for _ in 0..MAX_TURNS {
            let plan = self.plan(readiness)?;
            if !plan.urgent {
                return Ok(plan);
            }
            self.store_turn(plan.status).await?;
        }
        Err(Error::Unsettled)
    }

    fn plan(&mut self, readiness: &Readiness) -> Result<Plan, Error> {
        self.refresh()?;
        let key = &self.family.train_job.key;
        let (owns_service, acknowledged) = self
            .operator
            .read(|cache| cache.entry(key).map(|entry| (entry.service().is_some(), entry.is_acknowledged())))
            .unwrap_or_default();
        Ok(lifecycle::plan(&Situation {
            family: &self.family,
            has_service: owns_service || self.session.borrowed_service,
            readiness,
            refusal: self.session.refusal.as_ref(),
            origin: self.session.origin.as_ref(),
            warnings: &self.session.warnings,
            acknowledged,
            now: now(),
        }))
    }

    async fn store_turn(&mut self, status: Status) -> Result<(), Error> {
        let is_marker = is_marker(&status);
        self.store(status).await?;
        if !is_marker {
            self.go_first();
        }
        Ok(())
    }

    /// Writes the status, provided that the TrainJob is still as we saw it.
    async fn store(&mut self, mut status: Status) -> Result<(), Error> {
        let job = self.job();
        if self.session.written.as_ref().is_some_and(|written| *written != job.status) {
            self.correct("its status")?;
        }
        status.record.iter_mut().for_each(|record| self.add_tallies(record));
        let mut patch = json!({"metadata": {"resourceVersion": job.version.to_string()}});
        patch["status"] = merge_patch(json!(job.status), json!(status));
        // The marker says that all spans are sent, so it cannot have one of its own.
        let cluster = if is_marker(&status) { self.operator.cluster.clone() } else { self.traced() };
        match cluster.patch_status::<SeenTrainJob>(&job.key.namespace, &job.key.name, Patch::Merge, &patch).await {
            Ok(stored) => {
                self.session.written = Some(stored.status.clone());
                self.operator.update(|cache| cache.write_through(stored))
            }
            Err(error) if matches!(error.code(), Some(404 | 409)) => {
                return self.confirm().await.and(Err(Error::Unsettled));
            }
            Err(error) => return Err(error.into()),
        }
        if let Some(record) = &status.record {
            self.announce(job.status.record.as_ref(), record).await;
        }
        Ok(())
    }

    /// Checks our copy of the TrainJob against the API server's, and catches the cache up if it is behind.
    pub async fn confirm(&mut self) -> Result<(), Error> {
        let job = self.job();
        let live: Option<SeenTrainJob> =
            self.operator.cluster.get(kind::TRAIN_JOB, &job.key.namespace, &job.key.name).await?;
        // Progress reports change the version, but nothing that we go by.
        let is_current = live
            .as_ref()
            .is_some_and(|live| (&live.uid, live.generation, &live.status) == (&job.uid, job.generation, &job.status));
        self.operator.update(|cache| live.into_iter().for_each(|live| cache.write_through(live)));
        if is_current { Ok(()) } else { Err(Error::Unsettled) }
    }
}

fn is_marker(status: &Status) -> bool {
    status.record.as_ref().is_some_and(|record| record.delivered)
}
