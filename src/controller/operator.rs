//! What the operator's tasks share.

use std::{mem::take, net::SocketAddr, sync::Arc};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::{
    authority,
    cache::index::{Cache, Promptness},
    changes::Changes,
    config::{Config, HEARTBEAT_ROUTE, Mode},
    limiter::Limiter,
    mounted_code::MountedCode,
};
use crate::{
    api::{
        kind::{self, Kind},
        object::Key,
    },
    cluster::{
        client::Cluster,
        time::now,
        watch::{Pulse, Watches},
    },
    delivery::{courier::ExportHealth, outbox::Outbox},
    inject::{job::Surroundings, watch::HeartbeatEndpoint},
    telemetry::{metrics::Metrics, passes::Passes},
};

/// No pass begins while these are listed again, since the cache may hold one from before a restore and one from after it.
pub(super) const DECIDING: [Kind; 2] = [kind::TRAIN_JOB, kind::JOB];

pub struct Operator {
    pub config: Config,
    /// Its writes stop when this replica's lease runs out.
    pub cluster: Cluster,
    pub metrics: Metrics,
    pub authority: authority::Current,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) export: ExportHealth,
    pub(crate) standing: Mutex<Standing>,
    pub(super) watches: Watches,
    pub(super) changes: Changes,
    /// Pods change in floods, so these are gathered for a moment first.
    pub(super) pod_changes: Changes,
    pub(super) limiter: Limiter,
    pub(super) passes: Passes,
    pub(super) mounted_code: MountedCode,
    cache: Mutex<Cache>,
}

/// Where this replica stands. It has a lock of its own, so that the probes never wait for the cache.
#[derive(Default)]
pub(crate) struct Standing {
    /// It has started, and is not stopping.
    pub is_up: bool,
    pub leading_since: Option<Timestamp>,
    /// Where another replica, which holds the lease, takes heartbeats.
    pub leader: Option<SocketAddr>,
    /// The API server refused our latest TokenReview.
    pub may_not_review_tokens: bool,
    /// Why we are leaving TrainJobs to another controller.
    pub other_controller: Option<String>,
    /// The TrainJob CRD would drop part of what we write.
    pub crd_prunes: bool,
    pub pulses: Vec<(Kind, Pulse)>,
}

impl Operator {
    pub(crate) fn new(config: Config, cluster: Cluster, passes: Passes) -> Self {
        let (cache, changes) = (Cache::new(config.mode, config.span_budget), Changes::default());
        Self {
            outbox: cache.outbox.outbox.clone(),
            cache: Mutex::new(cache),
            watches: Watches::new(cluster.clone(), config.watch_namespace.clone(), config.watch_timeout),
            limiter: Limiter::new(config.concurrency, changes.clone()),
            changes,
            config,
            cluster,
            passes,
            metrics: Metrics::default(),
            authority: authority::Current::default(),
            export: ExportHealth::default(),
            standing: Mutex::default(),
            pod_changes: Changes::default(),
            mounted_code: MountedCode::default(),
        }
    }

    pub fn read<T>(&self, look: impl FnOnce(&Cache) -> T) -> T {
        look(&self.cache.lock())
    }

    /// Changes the cache, and then wakes whatever the change concerns.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut Cache) -> T) -> T {
        let (result, touched, dropped, readings) = {
            let cache = &mut *self.cache.lock();
            (change(cache), take(&mut cache.touched), take(&mut cache.outbox.dropped), take(&mut cache.last_readings))
        };
        if !readings.is_empty() && self.counts_until().is_some() {
            readings.iter().for_each(|(job, usage)| self.metrics.fleet.used(job, usage));
        }
        // A standby has no passes to run, and touches every job when it takes the lead.
        if self.standing.lock().leading_since.is_some() {
            touched.into_iter().for_each(|(key, promptness)| self.wake(key, promptness));
        }
        if let dropped @ 1.. = dropped + self.outbox.close_deleted() {
            self.metrics.dropped("backlog", dropped);
        }
        result
    }

    pub fn surroundings(&self, namespace: &str) -> Surroundings {
        let (policies, instrumented_namespace) = self.read(|cache| cache.settings.of(namespace));
        let span_budget = self.config.span_budget;
        let (defaults, observing) = (self.config.pods.current(), self.config.mode == Mode::Observe);
        Surroundings {
            defaults,
            policies,
            instrumented_namespace,
            span_budget,
            heartbeats: self.heartbeat_endpoint(),
            observing,
            now: Some(now()),
        }
    }

    pub(super) fn heartbeat_endpoint(&self) -> Option<HeartbeatEndpoint> {
        let base = self.config.https.as_ref()?.heartbeat_url.as_ref()?.trim_end_matches('/');
        Some(HeartbeatEndpoint { url: format!("{base}{HEARTBEAT_ROUTE}"), ca_bundle: self.authority.bundle() })
    }

    pub(crate) fn is_leading(&self) -> bool {
        let standing = self.standing.lock();
        standing.is_up && standing.leading_since.is_some()
    }

    /// The leader before this one held its lease until `handover`, and has counted GPU time that far.
    pub(crate) fn take_the_lead(&self, handover: Timestamp) {
        self.update(|cache| cache.read_meters(handover));
        self.standing.lock().leading_since = Some(now());
        self.metrics.leader.set(1);
        self.update(|cache| {
            cache.outbox.leading = true;
            cache.touch_all();
        });
    }

    /// Brings the counters of GPU time up to date.
    pub(crate) fn count_gpu_time(&self) {
        let Some(until) = self.counts_until() else { return };
        let readings = self.update(|cache| cache.read_meters(until));
        readings.iter().for_each(|(job, usage)| self.metrics.fleet.used(job, usage));
    }

    /// A leader counts up to its latest renewal of the lease, and the next begins there. So no second is counted twice, and
    /// the time between two leaders is counted by the second.
    fn counts_until(&self) -> Option<Timestamp> {
        self.cluster.leads_as_of().filter(|_| self.is_leading())
    }

    /// Whatever makes this true again also touches every job.
    pub(super) fn may_reconcile(&self) -> bool {
        let standing = self.standing.lock();
        let mut deciding = standing.pulses.iter().filter(|(kind, _)| DECIDING.contains(kind));
        standing.is_up && standing.other_controller.is_none() && deciding.all(|(_, pulse)| pulse.is_current())
    }

    /// Why this replica is not ready. A standby with live watches is.
    pub(crate) fn troubles(&self) -> Vec<String> {
        let standing = self.standing.lock();
        let of_watches =
            standing.pulses.iter().filter_map(|(kind, pulse)| Some(format!("{}: {}", kind.plural, pulse.trouble()?)));
        let others = [
            standing.other_controller.clone(),
            standing.crd_prunes.then(|| CRD_PRUNES.into()),
            (!standing.is_up).then(|| "starting or stopping".into()),
        ];
        of_watches.chain(others.into_iter().flatten()).collect()
    }

    fn wake(&self, key: Key, promptness: Promptness) {
        match promptness {
            Promptness::AtOnce => self.changes.add(key),
            Promptness::WithOtherPods => self.pod_changes.add(key),
        }
    }
}

pub(super) const CRD_PRUNES: &str = "the TrainJob CRD is older than this operator, and would prune part of status.traintrace. Apply ours (traintrace crds)";
