//! Starts the watches, and feeds what they see into the cache.

use std::{collections::HashSet, sync::Arc};

use futures::future::join_all;
use kube::runtime::{
    reflector::{self, Store},
    watcher::Event,
};

use super::{
    cache::{
        index::Cached,
        settings::{ClusterRuntime, Namespace, Policy, Runtime},
        shared::Shared,
    },
    config::Mode,
    identity::TrainJob,
    operator::{DECIDING, Operator},
};
use crate::{
    api::{keys, kind, seen_train_job::SeenTrainJob},
    cluster::watch::{Lean, Pulse, Source},
    observed::{event::SeenEvent, job::SeenJob, pod::SeenPod, service::SeenService},
    render::observed_record::{RECORD_LABEL, RecordMap},
};

impl<V: Cached> Lean for V {
    fn resource_version(&self) -> u64 {
        self.version()
    }
}

/// Returns once everything has been listed, with the TrainJobs' reflector.
///
/// It goes in stages, so that what belongs to a finished job, or to no job of ours, is dropped as it is listed.
pub async fn start(operator: &Arc<Operator>) -> Store<TrainJob> {
    let config = &operator.config;
    let listed = async |stage: &[Pulse]| drop(join_all(stage.iter().map(Pulse::listed)).await);
    tokio::spawn(operator.watches.clone().detect_restores());

    let (store, mut writer) = reflector::store();
    let mut feed_train_jobs = feed::<SeenTrainJob>(operator.clone());
    let train_jobs = spawn(operator, Source::all(kind::TRAIN_JOB), move |event| {
        writer.apply_watcher_event(&identity(&event));
        feed_train_jobs(event);
    });
    let mut stage = vec![train_jobs, cache::<Shared<Policy>>(operator, Source::all(kind::POLICY))];
    if config.watch_namespace.is_empty() {
        stage.push(cache::<Shared<Namespace>>(operator, Source::all(kind::NAMESPACE)));
    }
    match config.mode {
        Mode::Standalone => {
            stage.push(cache::<Shared<Runtime>>(operator, Source::all(kind::RUNTIME)));
            stage.push(cache::<SeenService>(operator, Source::labelled(kind::SERVICE, keys::JOBSET_NAME)));
            let cluster_runtimes = || cache::<Shared<ClusterRuntime>>(operator, Source::all(kind::CLUSTER_RUNTIME));
            stage.extend(config.cluster_runtimes.then(cluster_runtimes));
        }
        Mode::Observe => stage.push(cache::<RecordMap>(operator, Source::labelled(kind::CONFIG_MAP, RECORD_LABEL))),
    }
    listed(&stage).await;

    let jobs = cache::<SeenJob>(operator, Source::labelled(kind::JOB, keys::JOBSET_NAME));
    listed(&[jobs, cache::<SeenPod>(operator, Source::labelled(kind::POD, keys::JOBSET_NAME))]).await;

    let events = |fields| cache::<SeenEvent>(operator, Source::with_fields(kind::EVENT, fields));
    listed(&SeenEvent::SELECTORS.map(events)).await;
    store
}

/// Takes one watch's events into the cache.
pub(super) fn feed<V: Cached>(operator: Arc<Operator>) -> impl FnMut(Event<V>) {
    let mut listed = HashSet::new();
    move |event| {
        operator.update(|cache| match event {
            Event::Init => {
                listed.clear();
                cache.begin_list::<V>();
            }
            Event::InitApply(view) => {
                listed.insert(view.uid().to_owned());
                cache.observe_listed(view);
            }
            Event::InitDone => cache.keep_only::<V>(&std::mem::take(&mut listed)),
            Event::Apply(view) => cache.observe(view),
            Event::Delete(view) => cache.observe_deletion(view),
        })
    }
}

fn cache<V: Cached>(operator: &Arc<Operator>, source: Source) -> Pulse {
    spawn(operator, source, feed::<V>(operator.clone()))
}

fn spawn<V: Lean>(operator: &Arc<Operator>, source: Source, mut feed: impl FnMut(Event<V>) + Send + 'static) -> Pulse {
    let pulse = Pulse::default();
    operator.standing.lock().pulses.push((source.kind, pulse.clone()));
    let (watches, operator, decides) = (operator.watches.clone(), operator.clone(), DECIDING.contains(&source.kind));
    tokio::spawn(watches.watch(source, pulse.clone(), move |event| {
        let was_holding_passes = decides && matches!(event, Event::InitDone);
        feed(event);
        if was_holding_passes {
            operator.update(|cache| cache.touch_all());
        }
    }));
    pulse
}

fn identity(event: &Event<SeenTrainJob>) -> Event<TrainJob> {
    match event {
        Event::Init => Event::Init,
        Event::InitDone => Event::InitDone,
        Event::InitApply(job) => Event::InitApply(TrainJob::new(&job.key)),
        Event::Apply(job) => Event::Apply(TrainJob::new(&job.key)),
        Event::Delete(job) => Event::Delete(TrainJob::new(&job.key)),
    }
}
