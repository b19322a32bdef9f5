//! The calls on one TrainJob's children. Nothing that we do not own is ever adopted, changed or deleted.

use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::{cache::index::Cached, error::Error, operator::Operator, pass::Pass};
use crate::{
    api::{
        self,
        jobset::Slot,
        keys,
        kind::{self, Kind},
        object::Meta,
        problem::Problem,
        reason::Obstacle,
        redact,
        seen_train_job::SeenTrainJob,
    },
    cluster::{
        client::{ApiError, Cluster, Patch, unless},
        time::now,
    },
    observed::{job::SeenJob, pod::SeenPod, service::SeenService},
    render::{child::Child, children::Renderer},
};

/// After this many failed passes, even a fault that should pass is shown in the job's status.
const PATIENCE: u32 = 8;

pub struct Children<'a> {
    operator: &'a Operator,
    cluster: Cluster,
    job: &'a SeenTrainJob,
    patience_spent: bool,
}

impl<'a> Children<'a> {
    pub fn of<'p: 'a>(pass: &mut Pass<'p>, job: &'a SeenTrainJob) -> Self {
        Self { operator: pass.operator, cluster: pass.traced(), job, patience_spent: pass.session.failures >= PATIENCE }
    }

    /// `None` if it exists already and is ours.
    pub async fn create<T: DeserializeOwned>(&self, child: Child) -> Result<Option<T>, Error> {
        let Some(created) = self.try_create(&child).await? else {
            return self.check_taken(&child).await.map(|()| None);
        };
        Ok(Some(created))
    }

    /// Returns whether someone else's Service is being used, which is so if it is headless and selects our pods.
    pub async fn service(&self, child: Child) -> Result<bool, Error> {
        let own = match self.try_create::<SeenService>(&child).await? {
            Some(created) => created,
            None => {
                let existing: Value =
                    self.cluster.get(child.kind, self.namespace(), &child.name).await?.ok_or(Error::Unsettled)?;
                let meta: Option<Meta> = serde_json::from_value(existing["metadata"].clone()).ok();
                let suits =
                    ["clusterIP", "selector"].iter().all(|field| existing["spec"][field] == child.body["spec"][field]);
                // One that has lost our label is never seen by the watch, so it counts as borrowed too.
                let unwatched = |meta: &Meta| {
                    meta.controller().is_none()
                        || meta.is_controlled_by(&self.job.uid) && meta.train_job() != self.job.key
                };
                if suits && meta.as_ref().is_some_and(unwatched) {
                    return Ok(true);
                }
                self.check_owner(&child, meta)?;
                serde_json::from_value(existing).map_err(|_| Error::Unsettled)?
            }
        };
        self.remember(own);
        Ok(false)
    }

    pub async fn provide(&self, child: Child) -> Result<(), Error> {
        let (kind, name, spec) = (child.kind, child.name.clone(), child.body["spec"].clone());
        if child.is_owned() {
            if self.create::<IgnoredAny>(child).await?.is_none() && kind.is_pod_group() {
                self.cluster
                    .patch::<IgnoredAny>(kind, self.namespace(), &name, Patch::Merge, &json!({"spec": spec}))
                    .await?;
            }
        } else if self.try_create::<IgnoredAny>(&child).await?.is_none() {
            // A retained claim is there to be used again, by a job that asks for the same thing.
            let existing: Value = self.cluster.get(kind, self.namespace(), &name).await?.ok_or(Error::Unsettled)?;
            if !api::contains(&existing["spec"], &spec) {
                return Err(Problem::of(
                    Obstacle::NameTaken,
                    format!("{} {name} exists with another spec than its template in volumeClaimPolicies", kind.name),
                )
                .into());
            }
        }
        Ok(())
    }

    pub async fn launch(&self, renderer: &Renderer<'_>, slot: &Slot, time: Timestamp) -> Result<(), Error> {
        let mut child = renderer.render(slot, Some(time));
        if !slot.suspended {
            child.body["metadata"]["annotations"][keys::STARTED_FOR] = self.job.generation.to_string().into();
        }
        let name = child.name.clone();
        if let Some(created) = self.create::<SeenJob>(child).await? {
            self.remember(created);
            return Ok(());
        }
        // An earlier try succeeded without our hearing of it.
        self.catch_up(&name).await
    }

    pub async fn suspend(&self, child: &SeenJob, suspend: bool) -> Result<(), Error> {
        // The UID is immutable, so the patch fails on a Job that has been replaced.
        let mut patch = json!({"metadata": {"uid": child.uid}, "spec": {"suspend": suspend}});
        if !suspend {
            let started_for = self.job.generation.to_string();
            patch["metadata"]["annotations"] = json!({keys::LAUNCHED_AT: now(), keys::STARTED_FOR: started_for});
            // Resuming it twice would move the time of its launch, which may have been exported.
            patch["metadata"]["resourceVersion"] = child.version.to_string().into();
        }
        let patched =
            self.cluster.patch::<SeenJob>(kind::JOB, self.namespace(), &child.name, Patch::Merge, &patch).await;
        if patched.as_ref().is_err_and(|error| error.code() == Some(409)) {
            return self.catch_up(&child.name).await;
        }
        unless(&[404], patched)?.into_iter().for_each(|patched| self.remember(patched));
        Ok(())
    }

    pub async fn delete(&self, child: &SeenJob) -> Result<(), Error> {
        let reply: Option<Value> = self.cluster.delete(kind::JOB, self.namespace(), &child.name, &child.uid).await?;
        let terminating = reply
            .filter(|reply| reply["kind"] == kind::JOB.name)
            .and_then(|job| serde_json::from_value::<SeenJob>(job).ok());
        terminating.into_iter().for_each(|job| self.remember(job));
        Ok(())
    }

    pub async fn delete_pod(&self, pod: &SeenPod, force: bool) -> Result<(), Error> {
        let grace_seconds = force.then_some(0);
        self.cluster
            .delete_within::<IgnoredAny>(kind::POD, self.namespace(), &pod.name, &pod.uid, grace_seconds)
            .await?;
        Ok(())
    }

    pub async fn release(&self, claims: &[String]) -> Result<(), Error> {
        for name in claims {
            self.delete_own(kind::CLAIM, name).await?;
        }
        if let Some(service) = self.operator.read(|cache| cache.entry(&self.job.key)?.service().cloned()) {
            self.cluster.delete::<IgnoredAny>(kind::SERVICE, self.namespace(), &service.name, &service.uid).await?;
            self.operator.update(|cache| service.remove(cache));
        }
        Ok(())
    }

    pub async fn delete_own(&self, kind: Kind, name: &str) -> Result<(), Error> {
        let existing = self.cluster.metadata(kind, self.namespace(), name).await?;
        if let Some(own) = existing.filter(|existing| existing.is_controlled_by(&self.job.uid)) {
            self.cluster.delete::<IgnoredAny>(kind, self.namespace(), name, &own.uid).await?;
        }
        Ok(())
    }

    /// Fails as creating the child would, and creates nothing.
    pub async fn rehearse(&self, child: Child) -> Result<(), Error> {
        match self.cluster.dry_run(child.kind, self.namespace(), &child.body).await {
            Ok(_) => Ok(()),
            Err(error) if error.is_already_exists() => self.check_taken(&child).await,
            Err(error) => Err(self.refusal(&child, error)),
        }
    }

    /// Reads a Job that the cache is behind on, and calls for another pass.
    async fn catch_up(&self, name: &str) -> Result<(), Error> {
        let live = self.cluster.get::<SeenJob>(kind::JOB, self.namespace(), name).await?;
        live.into_iter().for_each(|live| self.remember(live));
        Err(Error::Unsettled)
    }

    /// `None` if the name is taken.
    async fn try_create<T: DeserializeOwned>(&self, child: &Child) -> Result<Option<T>, Error> {
        match self.cluster.create(child.kind, self.namespace(), &child.body).await {
            Ok(created) => Ok(Some(created)),
            Err(error) if error.is_already_exists() => Ok(None),
            Err(error) => Err(self.refusal(child, error)),
        }
    }

    fn refusal(&self, child: &Child, error: ApiError) -> Error {
        let ApiError::Status(mut status) = error else { return error.into() };
        // A policy can change its mind, but what the API server itself finds malformed stays so.
        let is_malformed = matches!(status.code, 400 | 413 | 422) && redact::denial(&status.message) == status.message;
        let reason = if is_malformed && self.job.holds_quota { Obstacle::InvalidSpec } else { Obstacle::ChildRefused };
        status.message = redact::quotations(&status.message, &child.body);
        let why = match status.code {
            _ if self.patience_spent && status.code != 404 => status.message,
            // Kueue's webhook looks the TrainJob up in a cache, which we can be ahead of.
            _ if status.message.contains("workload owner not found") => return Error::Unsettled,
            404 if child.kind.is_pod_group() => format!("the {} API is not installed", child.kind.api_version),
            400 | 403 | 404 | 413 | 422 => status.message,
            _ => return ApiError::Status(status).into(),
        };
        Problem::of(reason, format!("cannot create {} {}: {why}", child.kind.name, child.name)).into()
    }

    async fn check_taken(&self, child: &Child) -> Result<(), Error> {
        self.check_owner(child, self.cluster.metadata(child.kind, self.namespace(), &child.name).await?)
    }

    fn check_owner(&self, child: &Child, existing: Option<Meta>) -> Result<(), Error> {
        let existing = existing.ok_or(Error::Unsettled)?;
        let owner = existing.controller();
        let is_namesake =
            owner.is_some_and(|owner| owner.kind == kind::TRAIN_JOB.name && *owner.name == *self.job.key.name);
        if existing.is_controlled_by(&self.job.uid) {
            Ok(())
        } else if is_namesake && !self.patience_spent {
            Err(Error::Unsettled) // The garbage collector is on its way.
        } else {
            let whose =
                owner.map_or("has no owner".into(), |owner| format!("belongs to {} {}", owner.kind, owner.name));
            let message = format!(
                "{} {} exists and {whose}; remove it, or give TrainJob {} another name",
                child.kind.name, child.name, self.job.key.name
            );
            Err(Problem::of(Obstacle::NameTaken, message).into())
        }
    }

    fn remember(&self, view: impl Cached) {
        self.operator.update(|cache| cache.write_through(view));
    }

    fn namespace(&self) -> &str {
        &self.job.key.namespace
    }
}
