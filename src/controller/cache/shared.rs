//! How runtimes, TracingPolicies and namespaces enter and leave the cache.

use std::{collections::HashSet, marker::PhantomData, sync::Arc};

use serde::Deserialize;

use super::{
    index::{Cache, Cached, Promptness},
    settings::Shelved,
};
use crate::api::{
    object::{Key, SeenObject},
    record::State,
};

#[derive(Clone, Debug, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Shared<K>(Arc<SeenObject>, #[serde(skip)] PhantomData<K>);

impl<K: Shelved> Shared<K> {
    fn key(&self) -> Key {
        Key::new(&self.0.metadata.namespace, &self.0.metadata.name)
    }
}

impl<K: Shelved> Cached for Shared<K> {
    fn uid(&self) -> &str {
        &self.0.metadata.uid
    }

    fn version(&self) -> u64 {
        self.0.metadata.version()
    }

    fn store(self, cache: &mut Cache) {
        let key = self.key();
        K::shelf(&mut cache.settings).insert(key.clone(), self.0);
        if K::UNBLOCKS {
            let jobs = cache.entries.values().filter_map(|entry| entry.train_job.as_ref());
            let in_reach = jobs.filter(|job| key.namespace.is_empty() || key.namespace == job.key.namespace);
            let users = in_reach.filter(|job| *job.runtime.name == *key.name);
            let waiting = users.filter(|job| job.status.record.as_ref().is_none_or(|it| it.state == State::Blocked));
            cache.touched.extend(waiting.map(|job| (job.key.clone(), Promptness::AtOnce)));
        }
    }

    fn remove(self, cache: &mut Cache) {
        K::shelf(&mut cache.settings).remove(&self.key());
    }

    fn unlisted(cache: &mut Cache, listed: &HashSet<String>) -> Vec<Self> {
        let missing = K::shelf(&mut cache.settings).objects().filter(|object| !listed.contains(&object.metadata.uid));
        missing.map(|object| Self(object.clone(), PhantomData)).collect()
    }
}
