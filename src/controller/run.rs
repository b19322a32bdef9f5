//! The operator's life: start, lead, work, and stop in good order.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use anyhow::{Context, bail};
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};

use super::{
    Config, Mode, Operator, admin,
    cache::{Cache, ClusterRuntime, Namespace, Policy, RecordMap, Runtime, Service, Shared},
    client::Cluster,
    delivery::Courier,
    events,
    kueue::Neighbour,
    leader::{Election, Fence},
    now, pass, public,
    rival::Lookout,
    watch::Source,
};
use crate::{
    api::{
        keys, kind,
        seen::{Key, SeenEvent, SeenJob, SeenPod, SeenTrainJob},
    },
    inject::job::INVALID_SETTINGS,
    plan::observe::RECORD_LABEL,
    telemetry::{exporter::Exporter, passes::Passes},
    webhook,
};

const DRAIN_PASSES: Duration = Duration::from_secs(1);
const FLUSH_SPANS: Duration = Duration::from_secs(3);

/// Runs until SIGTERM or SIGINT. `faults` are problems with the tracing settings, which stop nothing.
pub async fn run(client: kube::Client, config: Config, passes: Passes, faults: Vec<String>) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut stop_signal = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };

    let election = config.leader_elect.then(|| Election {
        cluster: Cluster::new(client.clone()),
        namespace: config.namespace.clone(),
        identity: config.identity.clone(),
        fence: Arc::new(Fence::default()),
    });
    let cluster = Cluster::new(client);
    let cluster = election.iter().fold(cluster, |cluster, election| cluster.fenced(election.fence.clone()));
    let operator = Arc::new(Operator::new(config, cluster, passes));
    if let Some(address) = operator.config.admin_addr {
        let listener =
            TcpListener::bind(address).await.with_context(|| format!("cannot listen on --admin-addr {address}"))?;
        tokio::spawn(axum::serve(listener, admin::router(operator.clone())).into_future());
    }
    if !faults.is_empty() {
        events::about_operator(&operator, INVALID_SETTINGS, faults.join(" "));
    }

    let mut workers = JoinSet::new();
    let mut courier =
        operator.config.export.clone().map(|export| Courier::new(operator.clone(), Exporter::new(export)));
    let lost_lease = tokio::select! {
        ended = serve(&operator, election.as_ref(), &mut workers, courier.as_mut()) => ended.map(|()| true)?,
        () = stop_signal() => false,
    };
    if lost_lease {
        bail!("lost the lease; exiting so as to start again as a standby");
    }

    tracing::info!("stopping");
    operator.started.store(false, Ordering::Relaxed);
    let wind_down = async {
        timeout(DRAIN_PASSES, async { while workers.join_next().await.is_some() {} }).await.ok();
        workers.shutdown().await;
        // The next leader can start while we flush: a span that both of us send is the same span.
        if let Some(election) = &election {
            election.release().await;
        }
        if let Some(courier) = &mut courier {
            timeout(FLUSH_SPANS, courier.flush()).await.ok();
        }
    };
    tokio::select! { () = wind_down => {}, () = stop_signal() => {} }
    Ok(())
}

/// Returns only if the lease is lost.
async fn serve(
    operator: &Arc<Operator>,
    election: Option<&Election>,
    workers: &mut JoinSet<()>,
    courier: Option<&mut Courier>,
) -> anyhow::Result<()> {
    let config = &operator.config;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), mode = ?config.mode, endpoint = config.export.as_ref().map(|export| export.endpoint()), "starting");
    tokio::spawn(Neighbour::follow(operator.clone()));
    fill_cache(operator).await;
    if config.mode == Mode::Standalone {
        Lookout::start(operator.clone()).await;
    }
    if let Some(https) = &config.https {
        webhook::start(operator.clone(), https).await?;
    }
    operator.started.store(true, Ordering::Relaxed);
    if let Some(election) = election {
        election.win().await;
    }
    tracing::info!("reconciling");
    *operator.leading_since.lock() = Some(now());
    operator.metrics.leader.set(1);
    operator.update(|cache| {
        cache.outbox.leading = true;
        cache.touch_all();
    });
    let hold = async {
        match election {
            Some(election) => election.hold().await,
            None => std::future::pending().await,
        }
    };
    let deliver = async {
        if let Some(courier) = courier {
            courier.run().await;
        }
    };
    tokio::select! {
        () = hold => {}
        _ = async { tokio::join!(dispatch(operator, workers), deliver, public::keep_current(operator.clone())) } => {}
    }
    Ok(())
}

/// In stages, so that what belongs to a finished job, or to no job of ours, is dropped as it is listed.
async fn fill_cache(operator: &Arc<Operator>) {
    let config = &operator.config;
    let labelled = |kind, label| Source { labels: Some(label), ..Source::all(kind) };
    let mut stage = vec![
        Source::all(kind::TRAIN_JOB).spawn::<SeenTrainJob>(operator),
        Source::all(kind::POLICY).spawn::<Shared<Policy>>(operator),
    ];
    if config.watch_namespace.is_empty() {
        stage.push(Source::all(kind::NAMESPACE).spawn::<Shared<Namespace>>(operator));
    }
    if config.mode == Mode::Standalone {
        stage.push(Source::all(kind::RUNTIME).spawn::<Shared<Runtime>>(operator));
        stage.push(labelled(kind::SERVICE, keys::JOBSET_NAME).spawn::<Service>(operator));
        stage.extend(
            config
                .cluster_runtimes
                .then(|| Source::all(kind::CLUSTER_RUNTIME).spawn::<Shared<ClusterRuntime>>(operator)),
        );
    } else {
        let records = labelled(kind::CONFIG_MAP, RECORD_LABEL).spawn::<RecordMap>(operator);
        records.synced().await;
    }
    futures::future::join_all(stage.iter().map(|pulse| pulse.synced())).await;

    let stage = [
        labelled(kind::JOB, keys::JOBSET_NAME).spawn::<SeenJob>(operator),
        labelled(kind::POD, keys::JOBSET_NAME).spawn::<SeenPod>(operator),
    ];
    futures::future::join_all(stage.iter().map(|pulse| pulse.synced())).await;

    let events = |fields| Source { fields: Some(fields), ..Source::all(kind::EVENT) }.spawn::<SeenEvent>(operator);
    futures::future::join_all(SeenEvent::SELECTORS.map(events).iter().map(|pulse| pulse.synced())).await;
}

async fn dispatch(operator: &Arc<Operator>, workers: &mut JoinSet<()>) {
    loop {
        let may_start = |running: usize| running < operator.config.concurrency && operator.rival.lock().is_none();
        while may_start(workers.len())
            && let Some(key) = next_job(operator, workers.len())
        {
            let operator = operator.clone();
            workers.spawn(async move {
                let requeue = AssertUnwindSafe(pass::run(&operator, &key)).catch_unwind().await.unwrap_or_else(|_| {
                    tracing::error!(trainjob = %key, "a reconcile pass panicked; other jobs go on");
                    Some(Duration::from_secs(60))
                });
                operator.queue.lock().done(key, requeue);
            });
        }
        let timer = operator.queue.lock().next_timer().filter(|_| may_start(workers.len()));
        tokio::select! {
            () = operator.queue_changed.notified() => {}
            Some(_) = workers.join_next() => {}
            () = sleep_until(timer.unwrap_or_else(Instant::now)), if timer.is_some() => {}
        }
    }
}

/// Finished jobs get half of the workers at most, so that a launch finds one free.
fn next_job(operator: &Operator, running: usize) -> Option<Key> {
    operator.read(|cache| {
        let mut queue = operator.queue.lock();
        let has_room = running < operator.config.concurrency.div_ceil(2);
        queue.take(Instant::now(), |key| cache.is_over(key)).or_else(|| has_room.then(|| queue.take_chore())?)
    })
}

impl Operator {
    fn new(config: Config, cluster: Cluster, passes: Passes) -> Self {
        Self {
            cache: Mutex::new(Cache::new(config.mode, config.span_budget)),
            config,
            cluster,
            passes,
            metrics: Default::default(),
            authority: Default::default(),
            queue: Default::default(),
            queue_changed: Default::default(),
            spans_waiting: Default::default(),
            pulses: Default::default(),
            started: Default::default(),
            rival: Default::default(),
            export_error: Default::default(),
            rejections: Default::default(),
            leading_since: Default::default(),
            pace: Default::default(),
        }
    }
}
