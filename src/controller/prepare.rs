//! Gets a job ready to plan: finds or takes its snapshot, and checks its spec against it.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    client::unless,
    now,
    pass::{Error, Pass},
};
use crate::{
    api::{
        env, kind,
        record::State,
        seen::{Key, Meta, SeenObject, SeenTrainJob, SeenWorkload},
        status::Status,
        trainjob::TrainJobSpec,
    },
    inject::{
        inherited::{self, Inherited},
        job::{INVALID_SETTINGS, JobTracing},
    },
    plan::{
        Problem, admission,
        children::Renderer,
        kueue::{CHARGED_DIFFERENTLY, Kept, PodSets, Reading, UNEXPLAINED_CHARGE},
        lifecycle::{Finish, Readiness},
        shape::Shape,
        snapshot::{self, Decisions, Snapshot},
        supporting,
        workload::{Resources, Workload},
    },
};

const MAX_ENV_SOURCES: usize = 32;

impl Pass<'_> {
    pub async fn prepare(&mut self) -> Result<Readiness, Error> {
        let job = self.job();
        if let Some((_, readiness)) =
            self.session.readiness.as_ref().filter(|(generation, _)| *generation == job.generation)
        {
            return Ok(readiness.clone());
        }
        let readiness = match self.assess(&job).await {
            Err(Error::Blocked(problem)) => Readiness::Blocked(problem),
            other => other?,
        };
        // Until there is a snapshot, the answer depends on the live runtime.
        if self.session.snapshot.is_some() {
            self.session.readiness = Some((job.generation, readiness.clone()));
        }
        Ok(readiness)
    }

    /// The merged templates, for creating children.
    pub fn workload(&mut self) -> Result<(Arc<Snapshot>, Arc<Workload>), Error> {
        let (job, snapshot) = (self.job(), self.session.snapshot.clone().ok_or(Error::Unsettled)?);
        let workload = match self.workload.take() {
            Some(workload) => workload,
            None => {
                let (live, resources) = self.session.reading.clone().unwrap_or((None, Resources::Merged));
                let runtime =
                    snapshot::parse_runtime(&job, live.as_ref().map_or(&snapshot.runtime, |live| live.spec()))?;
                Arc::new(Workload::read(&job.key.name, &snapshot.spec(&job)?, runtime, resources)?)
            }
        };
        Ok((snapshot, self.workload.insert(workload).clone()))
    }

    async fn assess(&mut self, job: &SeenTrainJob) -> Result<Readiness, Error> {
        if self.session.snapshot.is_none() {
            // A job that appeared on our watch has no past to look into, and its launch is the path that must be quick.
            let leading_since = self.operator.leading_since.lock().map_or(i64::MAX, |since| since.as_second());
            let is_new = job.status == Status::default()
                && job.created.as_second() > leading_since
                && self.session.failures == 0
                && self.session.provisioned.is_none();
            if !is_new && let Some(readiness) = self.recover(job).await? {
                return Ok(readiness);
            }
        }
        if self.session.snapshot.is_none()
            && let Some(readiness) = self.take_snapshot(job).await?
        {
            return Ok(readiness);
        }
        self.follow_kueue(job).await?;
        let (_, workload) = self.workload()?;
        Ok(Readiness::Ready(Shape::of(job, &workload)))
    }

    /// Reads an admitted job as Kueue did, where that differs from our own reading.
    async fn follow_kueue(&mut self, job: &SeenTrainJob) -> Result<(), Error> {
        self.session.reading = None;
        let snapshot = self.session.snapshot.clone().filter(|snapshot| snapshot.decisions.kueue.is_some());
        let Some(snapshot) = snapshot.filter(|_| job.holds_quota) else { return Ok(()) };
        let selector = SeenWorkload::selector([job.uid.as_str()]);
        let listed =
            self.operator.cluster.list(kind::WORKLOAD, &job.key.namespace, &[("labelSelector", &selector)]).await;
        let listed: Vec<PodSets> = unless(&[403, 404], listed)?.unwrap_or_default();
        let own = listed.iter().filter(|workload| workload.metadata.is_controlled_by(&job.uid));
        let Some(charged) = own.max_by_key(|workload| workload.metadata.creation_timestamp) else { return Ok(()) };

        let (spec, live) = (snapshot.spec(job)?, self.runtime(job).await.ok());
        let runtime = |reading: Reading| {
            if reading.live_runtime { Some(live.as_ref()?.spec()) } else { Some(&*snapshot.runtime) }
        };
        let read = |reading: Reading| {
            let runtime = snapshot::parse_runtime(job, runtime(reading)?).ok()?;
            Workload::read(&job.key.name, &spec, runtime, reading.resources).ok()
        };
        let mut tracing = snapshot.decisions.tracing.clone();
        match Reading::charged(&charged.into(), read) {
            Some((reading, workload)) => {
                tracing.warn(CHARGED_DIFFERENTLY, &reading.warnings());
                self.session.reading = Some((live.filter(|_| reading.live_runtime), reading.resources));
                self.workload = Some(Arc::new(workload));
            }
            None => tracing.warn(CHARGED_DIFFERENTLY, &[UNEXPLAINED_CHARGE.into()]),
        }
        self.adopt(&tracing);
        Ok(())
    }

    /// Loads the snapshot if there is one. Returns early if the job is another controller's.
    async fn recover(&mut self, job: &SeenTrainJob) -> Result<Option<Readiness>, Error> {
        let stored: Option<SeenObject> =
            self.operator.cluster.get(kind::CONFIG_MAP, &job.key.namespace, &snapshot::name(&job.key.name)).await?;
        let stored = stored.filter(|stored| stored.metadata.is_controlled_by(&job.uid));
        if !stored.as_ref().is_some_and(Snapshot::is_ours)
            && let Some(readiness) = self.under_job_set(job).await?
        {
            return Ok(Some(readiness));
        }
        if let Some(stored) = stored {
            let snapshot = Snapshot::read(&stored.data, job, || self.decide(job, job.spec().ok().as_ref()))?;
            self.adopt(&snapshot.decisions.tracing);
            self.session.snapshot = Some(Arc::new(snapshot));
        }
        Ok(None)
    }

    /// A job that Kubeflow Trainer started is never launched again. If its JobSet finishes, so does the job.
    async fn under_job_set(&self, job: &SeenTrainJob) -> Result<Option<Readiness>, Error> {
        #[derive(Deserialize)]
        struct JobSet {
            metadata: Meta,
            #[serde(default)]
            status: JobSetStatus,
        }
        #[derive(Default, Deserialize)]
        struct JobSetStatus {
            #[serde(default)]
            conditions: Vec<Condition>,
        }
        let set: Option<JobSet> = self.operator.cluster.get(kind::JOB_SET, &job.key.namespace, &job.key.name).await?;
        let has_run = match &job.status.record {
            Some(record) if record.reason.as_deref() != Some(Problem::UNDER_JOBSET) => false,
            _ => {
                job.status
                    .jobs_status
                    .iter()
                    .any(|counts| counts.active + counts.ready + counts.succeeded + counts.failed > 0)
                    || !job.suspend && job.status.record.is_some()
            }
        };
        let message = match set.filter(|set| set.metadata.is_controlled_by(&job.uid)) {
            Some(set) => {
                let ended = |condition: &&Condition| {
                    condition.status == "True" && matches!(condition.type_.as_str(), "Completed" | "Failed")
                };
                if let Some(condition) = set.status.conditions.iter().find(ended) {
                    let state = if condition.type_ == "Failed" { State::Failed } else { State::Complete };
                    return Ok(Some(Readiness::Over(Finish { state, ..condition.into() })));
                }
                "Kubeflow Trainer started this job, so it is left to its JobSet. Keep the JobSet controller running until it finishes."
            }
            None if has_run && self.family.jobs.is_empty() => {
                "Kubeflow Trainer started this job and its JobSet is gone. To run it again, create a new TrainJob."
            }
            None => return Ok(None),
        };
        Ok(Some(Readiness::Blocked(Problem::new(Problem::UNDER_JOBSET, message))))
    }

    async fn take_snapshot(&mut self, job: &SeenTrainJob) -> Result<Option<Readiness>, Error> {
        let spec = job.spec();
        let mut decisions = self.decide(job, spec.as_ref().ok());
        self.adopt(&decisions.tracing);
        let spec = spec.map_err(Problem::invalid)?;
        if !job.runtime.is_supported() {
            let message =
                "spec.runtimeRef must name a TrainingRuntime or a ClusterTrainingRuntime of trainer.kubeflow.org"
                    .into();
            return Ok(Some(Readiness::Over(Finish {
                state: State::Failed,
                reason: "TrainingRuntimeNotSupported".into(),
                message,
                time: now(),
            })));
        }
        let runtime: Box<str> = self.runtime(job).await?.spec().into();
        let workload = admission::admit(job, &spec, snapshot::parse_runtime(job, &runtime)?)?;
        self.check_priority_classes(&workload).await?;
        decisions.tracing.inherited = self.inherited_variables(job, &workload).await;
        let advice = Renderer { job, workload: &workload, decisions: &decisions }.warnings();
        decisions.tracing.warn(INVALID_SETTINGS, &advice);
        decisions.tracing.warn("FieldWithoutEffect", &workload.without_effect);
        self.adopt(&decisions.tracing);

        let snapshot = Snapshot { runtime, decisions };
        let children = self.children(job);
        // If the Service fails here, the plan asks for it again and reports why.
        let service = async { children.service(supporting::service(job, &workload)?).await.ok() };
        let (created, borrowed) = tokio::join!(children.create::<IgnoredAny>(snapshot.to_child(job)), service);
        self.session.borrowed_service = borrowed == Some(true);
        if created?.is_none() {
            return self.recover(job).await; // An earlier try, or another controller, got there first.
        }
        self.confirmed = job.status == Status::default();
        (self.session.snapshot, self.workload) = (Some(Arc::new(snapshot)), Some(Arc::new(workload)));
        Ok(None)
    }

    fn decide(&self, job: &SeenTrainJob, spec: Option<&TrainJobSpec>) -> Decisions {
        let tracing = JobTracing::decide(job, spec, &self.operator.surroundings(&job.key.namespace));
        Decisions {
            tracing,
            kueue: spec.filter(|_| job.seen_by_kueue).map(|spec| Kept::of(job, spec)),
            progress_url: self.operator.config.https.as_ref().and_then(|https| https.progress_url.clone()),
        }
    }

    fn adopt(&mut self, tracing: &JobTracing) {
        self.set_origin(tracing.origin.clone());
        self.session.warnings = tracing.warnings.clone();
    }

    async fn runtime(&self, job: &SeenTrainJob) -> Result<Arc<SeenObject>, Error> {
        let (kind, namespace) = if job.runtime.is_cluster_scoped() {
            (kind::CLUSTER_RUNTIME, "")
        } else {
            (kind::RUNTIME, &*job.key.namespace)
        };
        if job.runtime.is_cluster_scoped() && !self.operator.config.cluster_runtimes {
            return Err(Problem::invalid(
                "this operator cannot read ClusterTrainingRuntimes; set spec.runtimeRef.kind to TrainingRuntime",
            )
            .into());
        }
        let name = &job.runtime.name;
        if let Some(cached) = self.operator.read(|cache| cache.settings.runtime(&Key::new(namespace, name))) {
            return Ok(cached);
        }
        // A runtime applied together with its job may not have reached the cache yet.
        let live = unless(
            &[400],
            self.operator.cluster.list(kind, namespace, &[("fieldSelector", &format!("metadata.name={name}"))]).await,
        )?;
        let missing = || {
            Problem::new(
                Problem::NO_RUNTIME,
                format!("{} {name} does not exist; create it, or fix spec.runtimeRef", kind.name),
            )
        };
        Ok(live.into_iter().flatten().find(|live: &Arc<SeenObject>| live.metadata.name == *name).ok_or_else(missing)?)
    }

    async fn check_priority_classes(&self, workload: &Workload) -> Result<(), Error> {
        for class in workload.gang.iter().flat_map(|gang| &gang.priority_classes) {
            if let Some(None) = unless(&[403], self.operator.cluster.metadata(kind::PRIORITY_CLASS, "", class).await)? {
                return Err(Problem::new(
                    Problem::REFUSED,
                    format!("priorityClassName {class} does not exist; create that PriorityClass"),
                )
                .into());
            }
        }
        Ok(())
    }

    /// Looks at the keys of each `envFrom` source. One that cannot be read stays unknown: tracing must not hold a job up.
    async fn inherited_variables(&self, job: &SeenTrainJob, workload: &Workload) -> Inherited {
        let containers = workload.groups.iter().flat_map(|group| env::containers(&group.pod));
        let sources =
            containers.flat_map(|container| container.env_from.iter().flatten()).filter_map(inherited::source);
        let sources: Vec<_> = sources.take(MAX_ENV_SOURCES).collect();
        let mut known = Inherited::default();
        for (kind, name) in sources {
            if let Ok(Some(source)) = self.operator.cluster.get::<SeenObject>(kind, &job.key.namespace, name).await {
                known.learn(kind, name, source.data.keys());
            }
        }
        known
    }
}
