//! API calls: each with a timeout, a span when it is part of a pass, and respect for 429 and for the lease.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Method, Request, header};
use http_body_util::BodyExt;
use kube::core::Status;
use parking_lot::Mutex;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json, value::RawValue};
use tokio::time::{Instant, sleep_until, timeout_at};
use tracing::{Span, field::Empty};

use super::{errors::chain, fence::Fence, paging::PageSize};
use crate::api::{
    kind::{self, Kind},
    object::{Meta, OnlyMeta},
};

/// How many values go into one label selector, which travels in the URL.
pub(crate) const SELECTOR_VALUES: usize = 100;
/// The `tracing` target of the spans that are exported.
pub(crate) const SPAN_TARGET: &str = "traintrace::spans";
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_THROTTLED_TRIES: u32 = 4;
const MAX_RETRY_AFTER: u64 = 60;
const JSON: &str = "application/json";
const APPLY: &str = "application/apply-patch+yaml";
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{}", .0.message)]
    Status(Box<Status>),
    #[error("cannot reach the API server: {0}")]
    Unreachable(String),
    #[error("this replica does not hold the lease")]
    NotLeading,
}

impl ApiError {
    pub fn code(&self) -> Option<u16> {
        if let Self::Status(status) = self { Some(status.code) } else { None }
    }

    pub fn is_already_exists(&self) -> bool {
        matches!(self, Self::Status(status) if status.reason == "AlreadyExists")
    }
}

pub type Result<T> = std::result::Result<T, ApiError>;

/// Turns the given status codes into `None`.
pub fn unless<T>(codes: &[u16], result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code().is_some_and(|code| codes.contains(&code)) => Ok(None),
        other => other.map(Some),
    }
}

#[derive(Clone, Copy)]
pub enum Patch {
    Merge,
    Strategic,
    /// A forced server-side apply, as this field manager.
    Apply(&'static str),
}

#[derive(Clone)]
pub struct Cluster {
    pub client: kube::Client,
    fence: Option<Arc<Fence>>,
    /// A 429 holds back every call in its namespace, and no other: a tenant's webhook can answer with one.
    quiet_until: Arc<Mutex<HashMap<String, Instant>>>,
    pass: Option<Span>,
}

struct Call<'a> {
    verb: &'static str,
    kind: Kind,
    method: Method,
    path: String,
    accept: &'static str,
    body: Option<(&'static str, &'a Value)>,
    /// For a list, which sizes its next page by this one.
    page: Option<&'a Mutex<PageSize>>,
}

impl<'a> Call<'a> {
    fn new(verb: &'static str, kind: Kind, method: Method, path: String) -> Self {
        Self { verb, kind, method, path, accept: JSON, body: None, page: None }
    }

    fn with(self, content_type: &'static str, body: &'a Value) -> Self {
        Self { body: Some((content_type, body)), ..self }
    }

    fn namespace(&self) -> &str {
        self.path.split('/').skip_while(|segment| *segment != "namespaces").nth(1).unwrap_or_default()
    }
}

impl Cluster {
    pub fn new(client: kube::Client) -> Self {
        Self { client, fence: None, quiet_until: Arc::default(), pass: None }
    }

    pub fn fenced(self, fence: Arc<Fence>) -> Self {
        Self { fence: Some(fence), ..self }
    }

    /// For what every replica does, leader or not.
    pub fn unfenced(&self) -> Self {
        Self { fence: None, ..self.clone() }
    }

    /// The latest time at which this replica is known to have led, if it leads still.
    pub(crate) fn leads_as_of(&self) -> Option<jiff::Timestamp> {
        self.fence.as_ref().map_or(Some(super::time::now()), |fence| fence.renewed())
    }

    pub fn within(&self, pass: Option<Span>) -> Self {
        Self { pass, ..self.clone() }
    }

    pub async fn get<T: DeserializeOwned>(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<T>> {
        unless(&[404], self.call(Call::new("get", kind, Method::GET, kind.object(namespace, name))).await)
    }

    /// Asks discovery, which every user may.
    pub(crate) async fn serves(&self, kind: Kind) -> Result<bool> {
        let call = Call::new("get", kind, Method::GET, format!("/apis/{}", kind.api_version));
        Ok(unless(&[404], self.call::<IgnoredAny>(call).await)?.is_some())
    }

    pub async fn metadata(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Meta>> {
        let call = Call { accept: METADATA_ONLY, ..Call::new("get", kind, Method::GET, kind.object(namespace, name)) };
        Ok(unless(&[404], self.call::<OnlyMeta>(call).await)?.map(|object| object.metadata))
    }

    /// `selectors` are query parameters, such as `labelSelector`. An item that cannot be read is left out.
    pub async fn list<T: DeserializeOwned>(
        &self,
        kind: Kind,
        namespace: &str,
        selectors: &[(&str, &str)],
    ) -> Result<Vec<T>> {
        #[derive(Deserialize)]
        struct Page {
            items: Option<Vec<Box<RawValue>>>,
            metadata: Next,
        }
        #[derive(Deserialize)]
        struct Next {
            r#continue: Option<String>,
        }
        let query: String = selectors.iter().map(|(name, value)| format!("&{name}={}", kind::segment(value))).collect();
        let (mut items, mut next, size) = (Vec::new(), String::new(), Mutex::new(PageSize::default()));
        loop {
            let path = format!("{}?limit={}{query}{next}", kind.collection(namespace), size.lock().0);
            let call = Call { page: Some(&size), ..Call::new("list", kind, Method::GET, path) };
            let Some(page) = self.call::<Option<Page>>(call).await? else { continue };
            items.extend(page.items.iter().flatten().filter_map(|item| serde_json::from_str(item.get()).ok()));
            match page.metadata.r#continue.filter(|token| !token.is_empty()) {
                Some(token) => next = format!("&continue={}", kind::segment(&token)),
                None => return Ok(items),
            }
        }
    }

    /// The revision of the cluster's store, which only a restore takes back.
    pub(crate) async fn revision(&self, kind: Kind, namespace: &str) -> Result<u64> {
        let path = format!("{}?limit=1", kind.collection(namespace));
        let list: OnlyMeta = self.call(Call::new("list", kind, Method::GET, path)).await?;
        Ok(list.metadata.version())
    }

    pub async fn create<T: DeserializeOwned>(&self, kind: Kind, namespace: &str, body: &Value) -> Result<T> {
        self.post(kind, namespace, body, "").await
    }

    /// Whether the API server would create it.
    pub(crate) async fn dry_run(&self, kind: Kind, namespace: &str, body: &Value) -> Result<IgnoredAny> {
        self.post(kind, namespace, body, "&dryRun=All").await
    }

    /// A server-side apply of a cluster-scoped object, which fails if another manager has set its fields otherwise.
    pub(crate) async fn apply_unforced<T: DeserializeOwned>(&self, kind: Kind, name: &str, body: &Value) -> Result<T> {
        let path = format!("{}?fieldManager=traintrace", kind.object("", name));
        self.call(Call::new("patch", kind, Method::PATCH, path).with(APPLY, body)).await
    }

    async fn post<T: DeserializeOwned>(&self, kind: Kind, namespace: &str, body: &Value, query: &str) -> Result<T> {
        // A cluster older than our types must refuse a template's field, not drop it. Elsewhere checking only costs time.
        let validation = if [kind::JOB, kind::CLAIM, kind::TRAIN_JOB].contains(&kind) { "Strict" } else { "Ignore" };
        let path = format!("{}?fieldValidation={validation}{query}", kind.collection(namespace));
        self.call(Call::new("create", kind, Method::POST, path).with(JSON, body)).await
    }

    pub async fn replace<T: DeserializeOwned>(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
        body: &Value,
    ) -> Result<T> {
        self.call(Call::new("update", kind, Method::PUT, kind.object(namespace, name)).with(JSON, body)).await
    }

    pub async fn patch<T: DeserializeOwned>(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
        how: Patch,
        body: &Value,
    ) -> Result<T> {
        self.patch_at(kind, kind.object(namespace, name), how, body).await
    }

    pub async fn patch_status<T: DeserializeOwned>(
        &self,
        namespace: &str,
        name: &str,
        how: Patch,
        body: &Value,
    ) -> Result<T> {
        let kind = Kind { name: "TrainJob/status", ..kind::TRAIN_JOB };
        self.patch_at(kind, format!("{}/status", kind.object(namespace, name)), how, body).await
    }

    /// Deletes the object with that UID, and its dependents first. `None` if it is gone already.
    ///
    /// A conflict is an error like any other. If the object was replaced, the watch will end the retries.
    pub async fn delete<T: DeserializeOwned>(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
        uid: &str,
    ) -> Result<Option<T>> {
        self.delete_within(kind, namespace, name, uid, None).await
    }

    /// The same, with a grace period other than the object's own.
    pub(crate) async fn delete_within<T: DeserializeOwned>(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
        uid: &str,
        grace_seconds: Option<u32>,
    ) -> Result<Option<T>> {
        let propagation = if kind == kind::JOB { "Foreground" } else { "Background" };
        let options = json!({"propagationPolicy": propagation, "preconditions": {"uid": uid}, "gracePeriodSeconds": grace_seconds});
        unless(
            &[404],
            self.call(Call::new("delete", kind, Method::DELETE, kind.object(namespace, name)).with(JSON, &options))
                .await,
        )
    }

    async fn patch_at<T: DeserializeOwned>(&self, kind: Kind, path: String, how: Patch, body: &Value) -> Result<T> {
        let (content_type, query) = match how {
            Patch::Merge => ("application/merge-patch+json", "fieldValidation=Ignore".into()),
            Patch::Strategic => ("application/strategic-merge-patch+json", "fieldValidation=Ignore".into()),
            Patch::Apply(manager) => (APPLY, format!("force=true&fieldManager={manager}")),
        };
        self.call(Call::new("patch", kind, Method::PATCH, format!("{path}?{query}")).with(content_type, body)).await
    }

    async fn call<T: DeserializeOwned>(&self, call: Call<'_>) -> Result<T> {
        let span = self.pass.as_ref().map_or_else(Span::none, |pass| {
            tracing::info_span!(
                target: SPAN_TARGET, parent: pass, "call",
                otel.name = format!("{} {}", call.verb, call.kind.name), otel.kind = "client", otel.status_code = Empty,
                http.request.method = call.method.as_str(), url.path = call.path.split('?').next(),
                http.response.status_code = Empty, "error.type" = Empty,
            )
        });
        let result = self.throttled(&call).await;
        span.record(
            "http.response.status_code",
            result.as_ref().map_or_else(ApiError::code, |(code, _)| Some(*code)).map(i64::from),
        );
        // Looking for what is not there is routine, and so is losing a race with Kueue for the TrainJob.
        if let Err(error) = &result
            && !matches!((&call.method, error.code()), (&Method::GET, Some(404)) | (&Method::PATCH, Some(409)))
        {
            span.record("otel.status_code", "error")
                .record("error.type", error.code().map_or("unreachable".into(), |code| code.to_string()));
        }
        serde_json::from_slice(&result?.1)
            .map_err(|error| ApiError::Unreachable(format!("unreadable reply: {:?} error", error.classify())))
    }

    async fn throttled(&self, call: &Call<'_>) -> Result<(u16, Bytes)> {
        let mut tries = 0;
        loop {
            let quiet_until = self.quiet_until.lock().get(call.namespace()).copied();
            if let Some(quiet_until) = quiet_until.filter(|until| *until > Instant::now()) {
                sleep_until(quiet_until).await;
            }
            let mut deadline = Instant::now() + TIMEOUT;
            if let Some(fence) = self.fence.as_ref().filter(|_| call.method != Method::GET) {
                deadline = fence.write_deadline(deadline).ok_or(ApiError::NotLeading)?;
            }
            let result = timeout_at(deadline, self.exchange(call))
                .await
                .unwrap_or_else(|_| Err(ApiError::Unreachable("timed out".into())));
            tries += 1;
            if tries == MAX_THROTTLED_TRIES || result.as_ref().err().and_then(ApiError::code) != Some(429) {
                return result;
            }
        }
    }

    async fn exchange(&self, call: &Call<'_>) -> Result<(u16, Bytes)> {
        let unreachable = |error: &(dyn std::error::Error + 'static)| ApiError::Unreachable(chain(error));
        let mut request = Request::builder().method(&call.method).uri(&call.path).header(header::ACCEPT, call.accept);
        if let Some((content_type, _)) = call.body {
            request = request.header(header::CONTENT_TYPE, content_type);
        }
        let body = call.body.map(|(_, body)| body.to_string().into_bytes()).unwrap_or_default();
        let request = request.body(body.into()).map_err(|error| unreachable(&error))?;
        let (head, body) = self.client.send(request).await.map_err(|error| unreachable(&error))?.into_parts();
        let code = head.status.as_u16();
        if let Some(shared) = call.page.filter(|_| head.status.is_success()) {
            let mut size = *shared.lock();
            let page = size.read(body).await.map_err(|error| unreachable(&*error))?;
            *shared.lock() = size;
            // A page that was too large to read is given as JSON's null.
            return Ok((code, page.unwrap_or(Bytes::from_static(b"null"))));
        }
        let body = body.collect().await.map_err(|error| unreachable(&error))?.to_bytes();
        if head.status.is_success() {
            return Ok((code, body));
        }
        let retry_after = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        if let Some(seconds) = retry_after.or(Some(1)).filter(|_| code == 429) {
            let (mut quiet_until, now) = (self.quiet_until.lock(), Instant::now());
            quiet_until.retain(|_, until| *until > now);
            quiet_until.insert(call.namespace().into(), now + Duration::from_secs(MAX_RETRY_AFTER.min(seconds)));
        }
        let mut status: Status = serde_json::from_slice(&body).unwrap_or_default();
        if status.message.is_empty() {
            status.message = format!("{} {} got {}", call.verb, call.kind.name, head.status);
        }
        Err(ApiError::Status(Box::new(Status { code, ..status })))
    }
}

/// The merge patch that turns `from` into `to`.
pub fn merge_patch(from: Value, mut to: Value) -> Value {
    if let (Value::Object(from), Value::Object(fields)) = (from, &mut to) {
        for (key, old) in from {
            match fields.get_mut(&key) {
                None => drop(fields.insert(key, Value::Null)),
                Some(new) if *new == old => drop(fields.remove(&key)),
                Some(new) => *new = merge_patch(old, new.take()),
            }
        }
    }
    to
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_patch_holds_only_what_changed() {
        let from = json!({"same": 1, "gone": 2, "list": [1], "inner": {"same": 1, "gone": 2}});
        let to = json!({"same": 1, "new": {"a": 3}, "list": [1, 2], "inner": {"same": 1}});
        let patch = json!({"gone": null, "new": {"a": 3}, "list": [1, 2], "inner": {"gone": null}});
        assert_eq!(merge_patch(from, to), patch);
    }
}
