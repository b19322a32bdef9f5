//! The leader's rounds, in which it restores and deletes the ConfigMaps of mounted code.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde::de::IgnoredAny;
use tokio::time::{sleep, timeout};

use super::{
    MountedCode,
    changes::{self, Change, Need},
    store,
};
use crate::{
    api::{kind, object::Key, watching::Watching},
    cluster::{
        time::now,
        watch::{Pulse, Source},
    },
    controller::{cache::index::Cache, operator::Operator},
    inject::python::{SHARED_LABEL, shared_name},
};

/// Rounds are at least this far apart, however fast someone deletes.
const PAUSE: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_secs(60);
const CONCURRENT_CALLS: usize = 8;

/// For the leader. It never returns.
pub(crate) async fn keep(operator: &Operator) {
    let (code, pulse, mut listed) = (&operator.mounted_code, Pulse::default(), HashMap::new());
    let source = Source::labelled(kind::CONFIG_MAP, SHARED_LABEL);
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

impl MountedCode {
    async fn tidy(&self, operator: &Operator) {
        let Some(leading_since) = operator.standing.lock().leading_since else { return };
        let mut needs = operator.read(|cache| needs(cache, leading_since));
        self.wanted.lock().retain(|namespace, _| needs.contains_key(namespace));
        for (namespace, need) in &mut needs {
            need.is_watched |= self.wanted.lock().contains_key(namespace);
        }
        let changes = changes::list(&self.held.lock(), &needs, shared_name(), now());
        let carry_out = async |change: Change| {
            let done = match &change {
                Change::Store(namespace) => store(&operator.cluster, namespace).await,
                Change::Delete(Key { namespace, name }, uid) => {
                    operator.cluster.delete::<IgnoredAny>(kind::CONFIG_MAP, namespace, name, uid).await.map(drop)
                }
            };
            done.unwrap_or_else(|error| tracing::warn!("cannot {change}: {error}"));
        };
        stream::iter(changes).for_each_concurrent(CONCURRENT_CALLS, carry_out).await;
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
        need.is_watched |= record.and_then(|record| record.watching()).is_some_and(Watching::is_on)
            || entry.observed_record().is_some_and(|observed| observed.tracing.may_be_watched());
    }
    needs
}
