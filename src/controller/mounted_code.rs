//! Keeps the mounted Python in each namespace that needs it: one immutable ConfigMap for each version.
//!
//! It has no owner, since adding each job as one would cost a write a job. So we restore it, and delete it, ourselves.

use std::{collections::HashMap, sync::Arc, time::Duration};

use kube::runtime::watcher::Event;
use parking_lot::Mutex;
use serde::{Deserialize, de::IgnoredAny};
use tokio::{sync::Notify, time::Instant};

use self::changes::Held;
use crate::{
    api::{
        kind,
        object::{Key, Meta},
    },
    cluster::{
        client::{ApiError, Cluster},
        watch::Lean,
    },
    inject::python::{SHARED_PREFIX, shared_name},
    render::child::Child,
};

mod changes;
pub(crate) mod rounds;

/// How long the watch may take to show what we have created.
const ECHO: Duration = Duration::from_secs(2);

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
}

async fn store(cluster: &Cluster, namespace: &str) -> Result<(), ApiError> {
    match cluster.create::<IgnoredAny>(kind::CONFIG_MAP, namespace, &Child::mounted_code(namespace).body).await {
        Err(error) if !error.is_already_exists() => Err(error),
        _ => Ok(()),
    }
}
