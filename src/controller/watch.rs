//! Feeds the cache from kube-runtime watchers, and keeps track of whether each is alive.

use std::{borrow::Cow, collections::HashSet, fmt::Debug, pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use kube::{
    Api, Client, Resource,
    api::{ApiResource, ObjectMeta},
    core::DynamicResourceScope,
    runtime::watcher::{self, Event},
};
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;
use tokio::{sync::Notify, task::JoinHandle, time::Instant};

use super::{Operator, backoff, cache::Cached};
use crate::{
    api::kind::{self, Kind},
    telemetry::transport,
};

/// How late the API server may be in ending a watch before we doubt that it is there.
const LATENESS: Duration = Duration::from_secs(2);

pub struct Source {
    pub kind: Kind,
    pub labels: Option<&'static str>,
    pub fields: Option<&'static str>,
}

/// The health of one watch.
pub struct Pulse {
    name: &'static str,
    state: Mutex<PulseState>,
    synced: Notify,
}

#[derive(Default)]
struct PulseState {
    synced: bool,
    /// The API server ends every watch on time, so one that is not reopened by then has died silently.
    alive_until: Option<Instant>,
    error: Option<String>,
}

impl Pulse {
    pub fn trouble(&self) -> Option<String> {
        let state = self.state.lock();
        let why = match &state.error {
            Some(error) => error,
            None if !state.synced => "not listed yet",
            None if state.alive_until.is_none_or(|until| until < Instant::now()) => "the watch has gone silent",
            None => return None,
        };
        Some(format!("{}: {why}", self.name))
    }

    pub async fn synced(&self) {
        while !self.state.lock().synced {
            self.synced.notified().await;
        }
    }
}

impl Source {
    pub fn all(kind: Kind) -> Self {
        Self { kind, labels: None, fields: None }
    }

    pub fn spawn<V: Cached>(self, operator: &Arc<Operator>) -> Arc<Pulse> {
        let pulse = self.pulse();
        operator.pulses.lock().push(pulse.clone());
        tokio::spawn(self.feed::<V>(operator.clone(), pulse.clone()));
        pulse
    }

    /// A watch that we can do without, and that readiness therefore does not look at.
    pub fn spawn_optional<V: Cached>(self, operator: &Arc<Operator>) -> JoinHandle<()> {
        let pulse = self.pulse();
        tokio::spawn(self.feed::<V>(operator.clone(), pulse))
    }

    fn pulse(&self) -> Arc<Pulse> {
        Arc::new(Pulse { name: self.kind.plural, state: Mutex::default(), synced: Notify::new() })
    }

    async fn feed<V: Cached>(self, operator: Arc<Operator>, pulse: Arc<Pulse>) {
        let config = watcher::Config {
            label_selector: self.labels.map(Into::into),
            field_selector: self.fields.map(Into::into),
            timeout: Some(operator.config.watch_timeout.as_secs() as u32),
            ..watcher::Config::default()
        };
        let mut events = pin!(watcher::watcher(self.api::<V>(&operator, &pulse), config));
        let (mut listed, mut failures, mut last_failure) = (HashSet::new(), 0, Instant::now());
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(Watched { view: Some(view), .. })) => {
                    listed.insert(view.uid().to_owned());
                    operator.update(|cache| cache.observe(view));
                }
                Ok(Event::InitDone) => {
                    operator.update(|cache| cache.keep_only::<V>(&std::mem::take(&mut listed)));
                    pulse.state.lock().synced = true;
                    pulse.synced.notify_one();
                }
                Ok(Event::Apply(Watched { view: Some(view), .. })) => operator.update(|cache| cache.observe(view)),
                Ok(Event::Delete(Watched { view: Some(view), .. })) => {
                    operator.update(|cache| cache.observe_deletion(view))
                }
                Ok(Event::InitApply(Watched { meta, .. }) | Event::Apply(Watched { meta, .. })) => {
                    tracing::warn!(
                        watch = self.kind.plural,
                        namespace = meta.namespace,
                        name = meta.name,
                        "passing over an object that cannot be read"
                    );
                }
                Ok(Event::Delete(_)) => {}
                Err(error) => {
                    let error = transport::chain(&error);
                    if pulse.state.lock().error.replace(error.clone()).is_none() {
                        tracing::warn!(watch = self.kind.plural, error, "watch failed; retrying");
                    }
                    failures = if last_failure.elapsed() < Duration::from_secs(10) { failures + 1 } else { 1 };
                    tokio::time::sleep(backoff(Duration::from_millis(100), failures, Duration::from_secs(3))).await;
                    last_failure = Instant::now();
                }
            }
        }
    }

    /// The watcher reconnects without telling us, so the pulse is taken from its requests.
    fn api<V>(&self, operator: &Operator, pulse: &Arc<Pulse>) -> Api<Watched<V>> {
        let (client, pulse, lifetime) =
            (operator.cluster.client.clone(), pulse.clone(), operator.config.watch_timeout + LATENESS);
        let service = tower::service_fn(move |request| {
            let (client, pulse) = (client.clone(), pulse.clone());
            async move {
                let response = client.send(request).await?;
                if response.status().is_success() {
                    let mut state = pulse.state.lock();
                    (state.alive_until, state.error) = (Some(Instant::now() + lifetime), None);
                }
                Ok::<_, kube::Error>(response)
            }
        });
        let (client, kind) = (Client::new(service, ""), self.kind);
        let (group, version) = kind.api_version.split_once('/').unwrap_or(("", kind.api_version));
        let resource = ApiResource {
            group: group.into(),
            version: version.into(),
            api_version: kind.api_version.into(),
            kind: kind.name.into(),
            plural: kind.plural.into(),
        };
        match operator.config.watch_namespace.as_str() {
            namespace if namespace.is_empty() || kind == kind::CLUSTER_RUNTIME => Api::all_with(client, &resource),
            namespace => Api::namespaced_with(client, namespace, &resource),
        }
    }
}

/// A lean view, dressed as the `Resource` that the watcher wants.
#[derive(Clone, Debug)]
struct Watched<V> {
    meta: ObjectMeta,
    /// `None` if the API server accepts what our types do not. One such object must not stop the watch.
    view: Option<V>,
}

impl<'de, V: Cached> Deserialize<'de> for Watched<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Named {
            metadata: Names,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Names {
            name: Option<String>,
            namespace: Option<String>,
            resource_version: Option<String>,
        }
        let json = <&RawValue>::deserialize(deserializer)?.get();
        let view: Option<V> = serde_json::from_str(json).ok();
        let Names { name, namespace, resource_version } = match &view {
            Some(view) => Names { name: None, namespace: None, resource_version: Some(view.version().to_string()) },
            None => serde_json::from_str::<Named>(json).map_err(de::Error::custom)?.metadata,
        };
        Ok(Self { meta: ObjectMeta { name, namespace, resource_version, ..ObjectMeta::default() }, view })
    }
}

impl<V> Resource for Watched<V> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.kind).into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.group).into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.version).into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.plural).into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
