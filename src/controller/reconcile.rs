//! The `Controller`, and the pass that it runs for one TrainJob.

use std::{future::ready, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt};
use kube::runtime::{
    Controller,
    controller::{self, Action},
    reflector::Store,
};

use super::{
    act::act,
    commit::commit,
    config::Mode,
    error::Error,
    identity::TrainJob,
    load::load,
    observe::observe,
    operator::Operator,
    pass::{Failed, Pass},
};
use crate::{api::object::Key, lifecycle::plan::plan};

/// One pass can take in all the pods that change within this long.
const POD_LINGER: Duration = Duration::from_millis(100);
const AFTER_A_PANIC: Duration = Duration::from_secs(60);

/// Reconciles until `stop`, and then until the passes under way have ended.
pub async fn run(
    operator: Arc<Operator>,
    store: Store<TrainJob>,
    stop: impl Future<Output = ()> + Send + Sync + 'static,
) {
    Controller::for_stream(operator.changes.stream(Duration::ZERO).map(|key| Ok(TrainJob::new(&key))), store)
        .reconcile_on(operator.pod_changes.stream(POD_LINGER).map(|key| TrainJob::reference(&key)))
        .graceful_shutdown_on(stop)
        .run(reconcile, error_policy, operator.clone())
        .for_each(|result| {
            if let Err(controller::Error::ObjectNotFound(job)) = result {
                operator.limiter.cancel(&Key::new(job.namespace.as_deref().unwrap_or_default(), &job.name));
            }
            ready(())
        })
        .await
}

async fn reconcile(job: Arc<TrainJob>, operator: Arc<Operator>) -> Result<Action, Failed> {
    let key = job.key();
    let Some(slot) = operator.limiter.admit(&key, operator.read(|cache| cache.is_over(&key))) else {
        return Ok(Action::await_change());
    };
    let pass = async {
        let Some(mut pass) = Pass::begin(&operator, &key) else { return Ok(None) };
        let result = match operator.config.mode {
            Mode::Standalone => steps(&mut pass).await,
            Mode::Observe => observe(&mut pass).await,
        };
        pass.end(result)
    };
    let wake = AssertUnwindSafe(slot.run(Box::pin(pass))).catch_unwind().await.unwrap_or_else(|_| {
        tracing::error!(trainjob = %key, "a reconcile pass panicked; other jobs go on");
        Ok(Some(AFTER_A_PANIC))
    })?;
    Ok(wake.map_or(Action::await_change(), Action::requeue))
}

async fn steps(pass: &mut Pass<'_>) -> Result<(), Error> {
    let loaded = load(pass).await?;
    let plan = plan(&loaded.inputs(pass));
    let committed = commit(pass, &loaded, plan).await?;
    act(pass, loaded, committed).await
}

/// Retries what may pass by itself, without missing a deadline that the pass was waiting for.
fn error_policy(_: Arc<TrainJob>, failed: &Failed, _: Arc<Operator>) -> Action {
    let retry = failed.error.may_pass().then_some(failed.backoff);
    retry.into_iter().chain(failed.wake).min().map_or(Action::await_change(), Action::requeue)
}
