//! Keeps the mounted Python in each namespace that needs it: one immutable ConfigMap for each version.
//!
//! It has no owner, since adding each job as one would cost a write a job. So we restore it, and delete it, ourselves.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use kube::runtime::watcher::Event;
use parking_lot::Mutex;
use serde::{Deserialize, de::IgnoredAny};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

use self::chores::{Chore, Held, Need};
use super::{cache::index::Cache, operator::Operator};
use crate::{
    api::{
        kind,
        object::{Key, Meta},
        watching::Watching,
    },
    cluster::{
        client::{ApiError, Cluster},
        time::now,
        watch::{Lean, Pulse, Source},
    },
    inject::python::{SHARED_LABEL, SHARED_PREFIX, shared_name},
    render::child::Child,
};

mod chores;

/// How long the watch may take to show what we have created.
const ECHO: Duration = Duration::from_secs(2);
/// Rounds are at least this far apart, however fast someone deletes.
const PAUSE: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_secs(60);
const CONCURRENT_CALLS: usize = 8;

/// When we last created a namespace's ConfigMap. Holding it lets a burst of jobs share one call.
type Creation = Arc<tokio::sync::Mutex<Option<Instant>>>;

#[derive(Default)]
pub(crate) struct MountedCode {
    held: Mutex<HashMap<Key, Held>>,
    /// The namespaces whose jobs have had the code, or have been meant to.
    wanted: Mutex<HashMap<Arc<str>, Creation>>,
    wake: Notify,
}

#[derive(Clone, Debug, Deserialize)]
struct Seen {
    metadata: Meta,
}

impl Lean for Seen {
    fn resource_version(&self) -> u64 {
        self.metadata.version()
    }
}

impl MountedCode {
    pub(super) fn is_in(&self, namespace: &str) -> bool {
        self.held.lock().contains_key(&Key::new(namespace, shared_name()))
    }

    /// Stores this version in the namespace unless it is there. A job runs without it rather than wait.
    pub(super) async fn provide(&self, cluster: &Cluster, namespace: &str) -> Result<(), ApiError> {
        let creation = self.want(namespace);
        let mut created = creation.lock().await;
        if self.is_in(namespace) || created.is_some_and(|time| time.elapsed() < ECHO) {
            return Ok(());
        }
        // A refusal counts too, or each job of the burst would wait for its own.
        let result = store(cluster, namespace).await.inspect_err(|_| self.wake.notify_one());
        *created = Some(Instant::now());
        result
    }

    fn want(&self, namespace: &str) -> Creation {
        self.wanted.lock().entry(namespace.into()).or_default().clone()
    }

    fn follow(&self, listed: &mut HashMap<Key, Held>, event: Event<Seen>) {
        let view = |Seen { metadata }| {
            let held = Held { uid: metadata.uid, created: metadata.creation_timestamp };
            metadata.name.starts_with(SHARED_PREFIX).then(|| (Key::new(&metadata.namespace, &metadata.name), held))
        };
        let gone: Vec<Key> = match event {
            Event::Init => return listed.clear(),
            Event::InitApply(seen) => return listed.extend(view(seen)),
            Event::Apply(seen) => return self.held.lock().extend(view(seen)),
            Event::InitDone => std::mem::replace(&mut *self.held.lock(), std::mem::take(listed)).into_keys().collect(),
            Event::Delete(seen) => {
                let Some((key, _)) = view(seen) else { return };
                self.held.lock().remove(&key);
                vec![key]
            }
        };
        for key in gone {
            self.wanted.lock().insert(key.namespace, Creation::default());
        }
        self.wake.notify_one();
    }

    async fn tidy(&self, operator: &Operator) {
        let Some(leading_since) = operator.standing.lock().leading_since else { return };
        let mut needs = operator.read(|cache| needs(cache, leading_since));
        self.wanted.lock().retain(|namespace, _| needs.contains_key(namespace));
        for (namespace, need) in &mut needs {
            need.is_watched |= self.wanted.lock().contains_key(namespace);
        }
        let chores = chores::list(&self.held.lock(), &needs, shared_name(), now());
        let carry_out = async |chore: Chore| {
            let done = match &chore {
                Chore::Store(namespace) => store(&operator.cluster, namespace).await,
                Chore::Delete(Key { namespace, name }, uid) => {
                    operator.cluster.delete::<IgnoredAny>(kind::CONFIG_MAP, namespace, name, uid).await.map(drop)
                }
            };
            done.unwrap_or_else(|error| tracing::warn!("cannot {chore}: {error}"));
        };
        stream::iter(chores).for_each_concurrent(CONCURRENT_CALLS, carry_out).await;
    }
}

/// For the leader. It never returns.
pub(crate) async fn keep(operator: &Operator) {
    let (code, pulse, mut listed) = (&operator.mounted_code, Pulse::default(), HashMap::new());
    let source = Source { labels: Some(SHARED_LABEL), ..Source::all(kind::CONFIG_MAP) };
    let watch = operator.watches.clone().watch(source, pulse.clone(), |event| code.follow(&mut listed, event));
    let rounds = async {
        loop {
            timeout(LOOK_EVERY, code.wake.notified()).await.ok();
            if pulse.is_current() && operator.may_reconcile() {
                code.tidy(operator).await;
            }
            sleep(PAUSE).await;
        }
    };
    tokio::join!(watch, rounds);
}

async fn store(cluster: &Cluster, namespace: &str) -> Result<(), ApiError> {
    match cluster.create::<IgnoredAny>(kind::CONFIG_MAP, namespace, &Child::mounted_code(namespace).body).await {
        Err(error) if !error.is_already_exists() => Err(error),
        _ => Ok(()),
    }
}

/// Of each namespace that has an unfinished job.
fn needs(cache: &Cache, leading_since: Timestamp) -> HashMap<Arc<str>, Need> {
    let mut needs = HashMap::<Arc<str>, Need>::new();
    for entry in cache.entries() {
        let (Some(job), record) = (&entry.train_job, cache.record(entry)) else { continue };
        if job.status.outcome().is_some() || record.is_some_and(|record| record.state.is_final()) {
            continue;
        }
        let need = needs.entry(job.key.namespace.clone()).or_default();
        need.has_earlier_job |= job.created <= leading_since;
        need.is_watched |= matches!(record.and_then(|record| record.watching()), Some(Watching::On | Watching::Stub))
            || entry.notebook().is_some_and(|notebook| notebook.tracing.may_be_watched());
    }
    needs
}
