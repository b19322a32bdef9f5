//! The third step of a pass: stores the planned status, and only then lets go of the planned actions.

use std::sync::Arc;

use serde_json::json;
use tokio::time::Instant;

use super::{config::Mode, debounce::Debounce, error::Error, events, load::Loaded, pass::Pass};
use crate::{
    api::{
        kind,
        record::Record,
        seen_train_job::SeenTrainJob,
        status::{Status, TrainerStatus},
    },
    cluster::client::{Cluster, Patch, merge_patch},
    lifecycle::{
        actions::Action,
        notices::{self, Notice},
        plan::Plan,
    },
};

/// Proof that what these actions depend on is stored, and that the API server has the TrainJob as we planned for it.
pub struct Committed(Vec<Action>);

impl Committed {
    pub fn into_actions(self) -> Vec<Action> {
        self.0
    }
}

pub async fn commit(pass: &mut Pass<'_>, loaded: &Loaded, plan: Plan) -> Result<Committed, Error> {
    let Plan { status, is_urgent, actions, wake } = plan;
    pass.wake_at(wake);
    let is_stored = if is_urgent || is_due(pass, status != pass.job().status) {
        match store(pass, status).await {
            // A routine write that has lost a race holds up no action.
            Err(Error::Unsettled) if !is_urgent && !actions.is_empty() => false,
            written => written.map(|()| true)?,
        }
    } else {
        false
    };
    // A write is conditional on the TrainJob's version, so it has confirmed our copy already.
    if !is_stored && !actions.is_empty() && !loaded.is_first_launch() {
        confirm(pass).await?;
    }
    if is_urgent {
        pass.follow_up();
    }
    pass.operator.update(|cache| cache.drop_deleted_jobs(&pass.family));
    Ok(Committed(actions))
}

/// Whether it is time to store a routine change. If it is too early, the pass is repeated in time.
pub fn is_due(pass: &mut Pass, has_changed: bool) -> bool {
    if !has_changed {
        pass.session.debounce = Debounce::default();
        return false;
    }
    let wait = pass.session.debounce.wait(Instant::now());
    if !wait.is_zero() {
        pass.wake_in(wait);
    }
    wait.is_zero()
}

/// Adds the tallies to a record that is about to be written, and returns the client to write it with.
pub fn prepare_write(pass: &mut Pass, record: &mut Record) -> Cluster {
    if pass.stored(|stored| stored.state.is_final()) != Some(true) {
        record.add_tallies(pass.session.unsaved_errors, pass.session.unsaved_spans);
    }
    // The write that says that all spans are sent cannot have a span of its own.
    // Those of progress would bury the trace, and leave no budget for the pass that handles a failure.
    let is_progress = pass.stored(|stored| record.has_only_progressed_from(stored)) == Some(true);
    if record.delivered || is_progress { pass.operator.cluster.clone() } else { pass.traced() }
}

/// Follows a write of the record: Events, logs and metrics come only after what they describe is stored.
pub async fn announce(pass: &mut Pass<'_>, before: Option<&Record>, after: &Record) {
    pass.session.debounce = Debounce::default();
    if !after.state.is_final() {
        (pass.session.unsaved_errors, pass.session.unsaved_spans) = (0, 0);
    } else if before.is_none_or(|before| !before.state.is_final()) {
        pass.operator.metrics.job_finished(after);
        pass.log(&format!("the job is {}", after.state));
    }
    let (job, mode) = (pass.job(), pass.operator.config.mode);
    for finding in notices::new_findings(before, after) {
        pass.operator.metrics.fleet.found(&job.key.namespace, &finding.kind());
    }
    // In observe mode Kubeflow Trainer announces the job's life itself.
    let is_ours = |notice: &Notice| {
        mode == Mode::Standalone
            || notice.reason == notices::STUCK
            || after.warnings.iter().any(|warning| warning.reason == notice.reason)
            || after.findings.iter().any(|finding| finding.kind == notice.reason)
    };
    for notice in notices::between(before, after).into_iter().filter(is_ours) {
        tracing::info!(trainjob = %job.key, trace_id = pass.trace_id(), reason = notice.reason, "{}", notice.message);
        events::about_job(&pass.traced(), &job, &notice).await;
    }
}

async fn store(pass: &mut Pass<'_>, mut status: Status) -> Result<(), Error> {
    let job = pass.job();
    // An edit of the spec, such as a preemption, is followed at once even in a fight.
    let written = pass.session.written.as_ref().filter(|(generation, _)| *generation == job.generation);
    if written.is_some_and(|(_, written)| !written.agrees_with(&job.status)) {
        pass.correct("its status")?;
    }
    let Some(record) = &mut status.record else { return Ok(()) };
    let (cluster, sent) = (prepare_write(pass, record), json!(status));
    let mut patch = json!({"metadata": {"resourceVersion": job.version.to_string()}});
    patch["status"] = merge_patch(json!(job.status), sent.clone());
    if let Some(progress) = status.record.as_ref().and_then(|record| trainer_status(&job, record)) {
        patch["status"]["trainerStatus"] = json!(progress);
    }
    let reply = cluster.patch_status::<SeenTrainJob>(&job.key.namespace, &job.key.name, Patch::Merge, &patch).await;
    let stored = match reply {
        Ok(stored) => stored,
        Err(error) if matches!(error.code(), Some(404 | 409)) => return confirm(pass).await.and(Err(Error::Unsettled)),
        Err(error) => {
            pass.session.debounce.note_failure(Instant::now());
            return Err(error.into());
        }
    };
    let sent = serde_json::from_value(sent).unwrap_or_else(|_| stored.status.clone());
    pass.session.pruned = (stored.status != sent).then(|| stored.status.clone().into());
    pass.session.written = Some((job.generation, sent));
    pass.family.train_job = stored.clone().into();
    pass.session.unprune(&mut pass.family.train_job);
    pass.operator.update(|cache| cache.write_through(stored));
    if let Some(record) = &status.record {
        announce(pass, job.status.record.as_ref(), record).await;
    }
    Ok(())
}

/// Progress for Kubeflow's clients. It needs a total, and a program that reports its own is left to it.
fn trainer_status(job: &SeenTrainJob, next: &Record) -> Option<TrainerStatus> {
    let progress = |record: &Record| record.training.as_ref().map(|training| training.progress);
    let (stored, next) = (job.status.record.as_ref().and_then(progress), progress(next)?);
    let is_ours = job.progress_time.is_none() || job.progress_time == stored.map(|stored| stored.time);
    (is_ours && next.total_steps.is_some() && Some(next) != stored).then(|| (&next).into())
}

/// Checks our copy of the TrainJob against the API server's. A stale one could run a finished job again, or stop a live one.
async fn confirm(pass: &Pass<'_>) -> Result<(), Error> {
    let (operator, job) = (pass.operator, pass.job());
    let live = operator.cluster.get::<SeenTrainJob>(kind::TRAIN_JOB, &job.key.namespace, &job.key.name).await?;
    let live = live.ok_or(Error::Unsettled)?;
    if live.version < job.version {
        operator.watches.relist();
        return Err(Error::Unsettled);
    }
    let mut seen = Arc::new(live.clone());
    pass.session.unprune(&mut seen);
    // Progress reports change the version, but nothing that we go by.
    let is_current = (&seen.uid, seen.generation, &seen.status) == (&job.uid, job.generation, &job.status);
    operator.update(|cache| cache.write_through(live));
    if is_current { Ok(()) } else { Err(Error::Unsettled) }
}
