//! kube-runtime's watcher on lean views, with what it leaves to its user: whether a watch is alive, and whether it can be trusted.
//!
//! A watch resumes from the last version that it saw. After etcd is restored from an older copy, that version lies in the
//! future, and the watch stays silent and wrong. So we list again whenever the API server has been away, and whenever the
//! cluster's revision is seen to go back.

use std::{borrow::Cow, fmt::Debug, pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use http::{Request, Response};
use kube::{
    Api, Client, Resource,
    api::{ApiResource, ObjectMeta},
    client::Body,
    core::{DynamicResourceScope, Status},
    runtime::watcher::{self, Event},
};
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use super::{client::Cluster, errors::chain, paging::PageSize, time::backoff};
use crate::api::kind::{self, Kind};

/// How late the API server may be in ending a watch before we doubt that it is there.
const LATENESS: Duration = Duration::from_secs(2);
const CHECK_REVISION_EVERY: Duration = Duration::from_secs(5);

/// A view that is parsed straight from an object's JSON.
pub trait Lean: Clone + Debug + de::DeserializeOwned + Send + 'static {
    fn resource_version(&self) -> u64;
}

/// What to watch.
#[derive(Clone)]
pub struct Source {
    pub kind: Kind,
    pub labels: Option<String>,
    pub fields: Option<String>,
}

/// What all watches share.
#[derive(Clone)]
pub struct Watches {
    cluster: Cluster,
    /// Empty for the whole cluster.
    namespace: String,
    timeout: Duration,
    relist: watch::Sender<()>,
}

/// The health of one watch.
#[derive(Clone, Default)]
pub struct Pulse(watch::Sender<PulseState>);

#[derive(Default)]
struct PulseState {
    has_listed: bool,
    is_current: bool,
    /// The API server ends every watch on time, so one that is not reopened by then has died silently.
    alive_until: Option<Instant>,
    error: Option<String>,
    /// The error, if it is the API server's own answer.
    refusal: Option<Box<Status>>,
}

impl PulseState {
    fn is_settled(&self) -> bool {
        self.is_current || self.error.is_some()
    }
}

impl Pulse {
    pub fn trouble(&self) -> Option<String> {
        let state = self.0.borrow();
        let is_silent = state.alive_until.is_none_or(|until| until < Instant::now());
        let why =
            if state.has_listed { is_silent.then_some("the watch has gone silent") } else { Some("not listed yet") };
        state.error.clone().or(why.map(Into::into))
    }

    /// False from the moment that a relist is called for until it is done.
    pub fn is_current(&self) -> bool {
        self.0.borrow().is_current
    }

    pub fn refusal(&self) -> Option<Box<Status>> {
        self.0.borrow().refusal.clone()
    }

    /// Waits until the API server next answers with one of these codes.
    pub async fn refused(&self, codes: &[u16]) {
        let mut state = self.0.subscribe();
        while state.changed().await.is_ok() && self.refusal().is_none_or(|status| !codes.contains(&status.code)) {}
    }

    pub fn has_listed(&self) -> bool {
        self.0.borrow().has_listed
    }

    /// Whether it has listed, or has failed to.
    pub fn is_settled(&self) -> bool {
        self.0.borrow().is_settled()
    }

    pub async fn settled(&self) {
        self.0.subscribe().wait_for(PulseState::is_settled).await.ok();
    }

    pub async fn listed(&self) {
        self.0.subscribe().wait_for(|state| state.has_listed).await.ok();
    }
}

impl Source {
    pub fn all(kind: Kind) -> Self {
        Self { kind, labels: None, fields: None }
    }

    pub fn labelled(kind: Kind, selector: impl Into<String>) -> Self {
        Self { labels: Some(selector.into()), ..Self::all(kind) }
    }

    pub fn with_fields(kind: Kind, selector: impl Into<String>) -> Self {
        Self { fields: Some(selector.into()), ..Self::all(kind) }
    }
}

impl Watches {
    pub fn new(cluster: Cluster, namespace: String, timeout: Duration) -> Self {
        Self { cluster, namespace, timeout, relist: watch::Sender::default() }
    }

    /// Has every watch start again from a list.
    pub fn relist(&self) {
        tracing::warn!("the cluster has gone back in time, as after a restore of etcd; listing everything again");
        self.relist.send_replace(());
    }

    /// Never returns. All kinds share one revision, so it asks about the smallest of ours.
    pub async fn detect_restores(self) {
        let mut latest = 0;
        loop {
            if let Ok(revision) = self.cluster.revision(kind::POLICY, &self.namespace).await
                && revision < std::mem::replace(&mut latest, revision)
            {
                self.relist();
            }
            sleep(CHECK_REVISION_EVERY).await;
        }
    }

    /// Never returns. Objects that cannot be read are passed over.
    pub async fn watch<V: Lean>(self, source: Source, pulse: Pulse, mut deliver: impl FnMut(Event<V>)) {
        let (name, api) = (source.kind.plural, self.api::<V>(source.kind, &pulse));
        let config = watcher::Config {
            label_selector: source.labels,
            field_selector: source.fields,
            timeout: Some(self.timeout.as_secs() as u32),
            // `Transport` adds it.
            page_size: None,
            ..watcher::Config::default()
        };
        let (mut relist, mut failures, mut last_failure) = (self.relist.subscribe(), 0, Instant::now());
        let mut events = pin!(watcher::watcher(api.clone(), config.clone()));
        loop {
            let event = tokio::select! { biased; _ = relist.changed() => None, event = events.next() => event };
            let error = match event {
                Some(Ok(event)) => {
                    if matches!(event, Event::InitDone) {
                        pulse.0.send_modify(|state| (state.has_listed, state.is_current) = (true, true));
                    }
                    readable(event, name).into_iter().for_each(&mut deliver);
                    continue;
                }
                Some(Err(error)) => Some(error),
                None => None,
            };
            if !error.as_ref().is_some_and(can_resume) {
                pulse.0.send_modify(|state| state.is_current = false);
                events.set(watcher::watcher(api.clone(), config.clone()));
            }
            if let Some((error, refusal)) =
                error.map(|error| (chain(&error), refusal(&error).map(|it| it.clone().into())))
            {
                if pulse.0.borrow().error.is_none() {
                    tracing::warn!(watch = name, error, "watch failed; retrying");
                }
                pulse.0.send_modify(|state| (state.error, state.refusal) = (Some(error), refusal));
                failures = if last_failure.elapsed() < Duration::from_secs(10) { failures + 1 } else { 1 };
                sleep(backoff(Duration::from_millis(100), failures, Duration::from_secs(3))).await;
                last_failure = Instant::now();
            }
        }
    }

    fn api<V>(&self, kind: Kind, pulse: &Pulse) -> Api<Watched<V>> {
        let (client, lifetime) = (self.cluster.client.clone(), self.timeout + LATENESS);
        let transport = Arc::new(Transport { client, pulse: pulse.clone(), lifetime, page_size: Mutex::default() });
        let client = Client::new(tower::service_fn(move |request| transport.clone().send(request)), "");
        let (group, version) = kind.api_version.split_once('/').unwrap_or(("", kind.api_version));
        let resource = ApiResource {
            group: group.into(),
            version: version.into(),
            api_version: kind.api_version.into(),
            kind: kind.name.into(),
            plural: kind.plural.into(),
        };
        if self.namespace.is_empty() || kind == kind::CLUSTER_RUNTIME {
            Api::all_with(client, &resource)
        } else {
            Api::namespaced_with(client, &self.namespace, &resource)
        }
    }
}

/// Sits under one watcher, which neither says when it reconnects nor limits the size of a page.
struct Transport {
    client: Client,
    pulse: Pulse,
    lifetime: Duration,
    page_size: Mutex<PageSize>,
}

impl Transport {
    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, tower::BoxError> {
        let is_watch = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
        let response = if is_watch { self.client.send(request).await? } else { self.page(request).await? };
        if response.status().is_success() {
            self.pulse.0.send_modify(|state| {
                (state.alive_until, state.error, state.refusal) = (Some(Instant::now() + self.lifetime), None, None)
            });
        }
        Ok(response)
    }

    async fn page(&self, request: Request<Body>) -> Result<Response<Body>, tower::BoxError> {
        let (head, _) = request.into_parts();
        loop {
            let (mut size, mut head) = (*self.page_size.lock(), head.clone());
            head.uri =
                format!("{}?{}&limit={}", head.uri.path(), head.uri.query().unwrap_or_default(), size.0).parse()?;
            let (reply, body) = self.client.send(Request::from_parts(head, Body::empty())).await?.into_parts();
            let page = size.read(body).await?;
            *self.page_size.lock() = size;
            if let Some(page) = page {
                return Ok(Response::from_parts(reply, page.into()));
            }
        }
    }
}

fn refusal(error: &watcher::Error) -> Option<&Status> {
    match error {
        watcher::Error::InitialListFailed(kube::Error::Api(status))
        | watcher::Error::WatchStartFailed(kube::Error::Api(status))
        | watcher::Error::WatchError(status) => Some(status),
        _ => None,
    }
}

/// Whether the connection merely broke, or the API server is there and has turned us away for now.
fn can_resume(error: &watcher::Error) -> bool {
    match error {
        watcher::Error::WatchStartFailed(kube::Error::Api(status)) | watcher::Error::WatchError(status) => {
            matches!(status.code, 403 | 429)
        }
        other => matches!(other, watcher::Error::WatchFailed(_)),
    }
}

fn readable<V>(event: Event<Watched<V>>, watch: &str) -> Option<Event<V>> {
    let view = |Watched { meta, view }: Watched<V>| {
        if view.is_none() {
            tracing::warn!(
                watch,
                namespace = meta.namespace,
                name = meta.name,
                "passing over an object that cannot be read"
            );
        }
        view
    };
    Some(match event {
        Event::Init => Event::Init,
        Event::InitDone => Event::InitDone,
        Event::InitApply(object) => Event::InitApply(view(object)?),
        Event::Apply(object) => Event::Apply(view(object)?),
        Event::Delete(object) => Event::Delete(object.view?),
    })
}

/// A lean view, dressed as the `Resource` that the watcher wants.
#[derive(Clone, Debug)]
struct Watched<V> {
    meta: ObjectMeta,
    /// `None` if the API server accepts what our types do not. One such object must not stop the watch.
    view: Option<V>,
}

impl<'de, V: Lean> Deserialize<'de> for Watched<V> {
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
            Some(view) => {
                Names { name: None, namespace: None, resource_version: Some(view.resource_version().to_string()) }
            }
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
