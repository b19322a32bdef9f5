//! The I/O around the planner: watch, carry out a plan, write status, then Events.

mod admin;
pub mod cache;
mod children;
pub mod client;
mod config;
mod damper;
mod delivery;
mod events;
mod execute;
mod inquest;
mod kueue;
pub mod leader;
mod observe;
mod pace;
mod pass;
mod prepare;
pub mod public;
mod queue;
mod reconcile;
mod rival;
mod run;
mod ssh_key;
mod watch;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

pub use config::{Config, Mode, PodDefaults};
use jiff::Timestamp;
use parking_lot::Mutex;
pub use run::run;
use tokio::sync::Notify;

use self::{cache::Cache, client::Cluster, pace::Pace, queue::Queue, watch::Pulse};
use crate::{
    inject::job::Surroundings,
    telemetry::{diagnosis::ExportError, metrics::Metrics, passes::Passes},
    webhook,
};

/// What the operator's tasks share.
pub struct Operator {
    pub config: Config,
    /// Its writes stop when this replica's lease runs out.
    pub cluster: Cluster,
    pub metrics: Metrics,
    pub authority: webhook::authority::Current,
    cache: Mutex<Cache>,
    queue: Mutex<Queue>,
    queue_changed: Notify,
    spans_waiting: Notify,
    passes: Passes,
    pulses: Mutex<Vec<Arc<Pulse>>>,
    started: AtomicBool,
    /// Why we are leaving TrainJobs to another controller.
    rival: Mutex<Option<String>>,
    export_error: tokio::sync::watch::Sender<Option<ExportError>>,
    rejections: Mutex<Option<public::Rejections>>,
    leading_since: Mutex<Option<Timestamp>>,
    pace: Mutex<Pace>,
}

impl Operator {
    pub fn read<T>(&self, look: impl FnOnce(&Cache) -> T) -> T {
        look(&self.cache.lock())
    }

    /// Changes the cache, then wakes whatever the change concerns.
    fn update<T>(&self, change: impl FnOnce(&mut Cache) -> T) -> T {
        let mut cache = self.cache.lock();
        let result = change(&mut cache);
        if !cache.touched.is_empty() {
            let mut queue = self.queue.lock();
            cache.touched.drain(..).for_each(|(key, delay)| queue.add(key, delay));
            self.queue_changed.notify_one();
        }
        if cache.outbox.has_work() {
            self.spans_waiting.notify_one();
        }
        result
    }

    pub fn surroundings(&self, namespace: &str) -> Surroundings {
        let (policies, instrumented_namespace) = self.read(|cache| cache.settings.of(namespace));
        let span_budget = self.config.span_budget;
        Surroundings { defaults: self.config.pods.current(), policies, instrumented_namespace, span_budget }
    }
}

/// To the microsecond, which is what trace backends keep.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
}

/// Doubles with each failure, up to `cap`.
fn backoff(first: Duration, failures: u32, cap: Duration) -> Duration {
    first.saturating_mul(1 << failures.saturating_sub(1).min(20)).min(cap)
}
