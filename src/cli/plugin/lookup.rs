//! What the plugin reads from the cluster.

use std::{collections::HashMap, sync::Arc};

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};

use super::kueue;
use crate::{
    api::{
        Labels, keys, kind,
        object::{Key, SeenObject},
        record::{Origin, Record, State},
        seen_train_job::SeenTrainJob,
    },
    cluster::client::{Cluster, SELECTOR_VALUES, unless},
    controller::public::{self, Report},
    observed::{event::SeenEvent, family::Family, job::SeenJob, pod::SeenPod},
    render::{
        observed_record::{self, RecordMap},
        snapshot::{self, Decisions, Snapshot},
    },
    trace::context::TraceContext,
};

#[derive(Clone)]
pub struct Lookup {
    pub cluster: Cluster,
    pub namespace: String,
    pub operator_namespace: String,
    /// The public ConfigMap's data. Only `doctor` minds if it is missing.
    pub public: Labels,
}

/// A TrainJob with its record, wherever that is kept.
pub struct Story {
    pub job: Arc<SeenTrainJob>,
    pub record: Option<Record>,
    /// Where the job hangs: `None` until the operator has seen it, and `Some(None)` if it is not traced.
    pub origin: Option<Option<Origin>>,
}

impl Story {
    pub fn new(job: Arc<SeenTrainJob>, record_map: Option<&RecordMap>) -> Self {
        let record = record_of(&job, record_map).cloned();
        Self { origin: record.as_ref().map(|record| record.origin.clone()), record, job }
    }

    /// The snapshot is there from the launch, a moment before the first status.
    fn read_snapshot(&mut self, stored: &SeenObject) {
        if stored.metadata.is_controlled_by(&self.job.uid) && Snapshot::is_ours(stored) {
            let snapshot = Snapshot::read(&stored.data, &self.job, Decisions::default);
            self.origin = snapshot.ok().map(|snapshot| snapshot.decisions.tracing.origin);
        }
    }

    fn is_new(&self) -> bool {
        self.record.is_none() && self.job.status.outcome().is_none() && !self.job.managed_elsewhere
    }

    pub fn state(&self) -> State {
        self.job.status.state(self.record.as_ref())
    }

    pub fn parent(&self) -> Option<TraceContext> {
        self.origin.as_ref()?.as_ref()?.parent()
    }
}

impl Lookup {
    pub async fn new(cluster: Cluster, namespace: String, operator_namespace: Option<String>) -> Self {
        let noted = async || {
            cluster
                .metadata(kind::CRD, "", &kind::POLICY.crd_name())
                .await
                .ok()??
                .annotations
                .remove(keys::OPERATOR_NAMESPACE)
        };
        let operator_namespace = match operator_namespace {
            Some(given) => given,
            None => noted().await.unwrap_or_else(|| keys::KUBEFLOW_NAMESPACE.into()),
        };
        let public = cluster.get::<SeenObject>(kind::CONFIG_MAP, &operator_namespace, keys::PUBLIC_CONFIG_MAP).await;
        Self {
            public: public.ok().flatten().map(|map| map.data).unwrap_or_default(),
            cluster,
            namespace,
            operator_namespace,
        }
    }

    /// The same, for the jobs of another namespace.
    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    pub fn report(&self) -> Option<Report> {
        serde_json::from_str(self.public.get(public::KEY)?).ok()
    }

    pub fn link(&self, trace_id: &str) -> Option<String> {
        self.template().map(|template| template.replace("{traceId}", trace_id))
    }

    pub fn template(&self) -> Option<String> {
        let template = template_from_env().or_else(|| self.public.get("traceUrlTemplate").cloned());
        template.filter(|template| !template.is_empty())
    }

    pub async fn story(&self, name: &str) -> anyhow::Result<Story> {
        self.story_in(&self.namespace, name).await
    }

    pub async fn story_in(&self, namespace: &str, name: &str) -> anyhow::Result<Story> {
        let name = name.rsplit('/').next().unwrap_or(name);
        let job: Option<SeenTrainJob> = self.cluster.get(kind::TRAIN_JOB, namespace, name).await?;
        let job = job.with_context(|| format!("there is no TrainJob {name} in namespace {namespace}"))?;
        let record_map = match job.status.record {
            Some(_) => None,
            None => unless(
                &[403],
                self.cluster.get(kind::CONFIG_MAP, namespace, &observed_record::config_map_name(name)).await,
            )?
            .flatten(),
        };
        let mut story = Story::new(job.into(), record_map.as_ref());
        if story.is_new() {
            let stored = unless(&[403], self.cluster.get(kind::CONFIG_MAP, namespace, &snapshot::name(name)).await)?;
            stored.iter().flatten().for_each(|stored| story.read_snapshot(stored));
        }
        self.add_workloads(namespace, std::slice::from_mut(&mut story)).await?;
        Ok(story)
    }

    async fn add_workloads(&self, namespace: &str, stories: &mut [Story]) -> anyhow::Result<()> {
        let waiting = stories.iter().filter(|story| is_waiting(&story.job));
        let uids: Vec<_> = waiting.map(|story| story.job.uid.as_str()).collect();
        let mut workloads = kueue::workloads(&self.cluster, namespace, &uids).await?;
        for Story { job, .. } in stories {
            if let Some(workload) = workloads.remove(&job.uid) {
                Arc::make_mut(job).workload = Some(Arc::new(workload));
            }
        }
        Ok(())
    }

    async fn add_snapshots(&self, namespace: &str, stories: &mut [Story]) -> anyhow::Result<()> {
        let mut new: Vec<_> = stories.iter_mut().filter(|story| story.is_new()).collect();
        for stories in new.chunks_mut(SELECTOR_VALUES) {
            let names: Vec<_> = stories.iter().map(|story| &*story.job.key.name).collect();
            let selector = format!("{} in ({})", keys::JOBSET_NAME, names.join(","));
            let listed = self.cluster.list(kind::CONFIG_MAP, namespace, &[("labelSelector", &selector)]).await;
            for stored in unless(&[403], listed)?.into_iter().flatten() {
                stories.iter_mut().for_each(|story| story.read_snapshot(&stored));
            }
        }
        Ok(())
    }

    /// With paged lists, and no request per job.
    pub async fn stories(&self, namespace: &str, selector: Option<&str>) -> anyhow::Result<Vec<Story>> {
        let mut stories = self.recorded_stories(namespace, selector).await?;
        self.add_snapshots(namespace, &mut stories).await?;
        self.add_workloads(namespace, &mut stories).await?;
        Ok(stories)
    }

    /// The same with only the jobs and their records.
    pub async fn recorded_stories(&self, namespace: &str, selector: Option<&str>) -> anyhow::Result<Vec<Story>> {
        let selectors: Vec<_> = selector.map(|selector| ("labelSelector", selector)).into_iter().collect();
        let jobs: Vec<SeenTrainJob> = self.cluster.list(kind::TRAIN_JOB, namespace, &selectors).await?;
        let mut maps: HashMap<Key, RecordMap> = HashMap::new();
        if jobs.iter().any(|job| job.status.record.is_none()) {
            let listed = unless(
                &[403],
                self.cluster
                    .list(kind::CONFIG_MAP, namespace, &[("labelSelector", observed_record::RECORD_LABEL)])
                    .await,
            )?;
            maps.extend(listed.into_iter().flatten().map(|map: RecordMap| (map.train_job.clone(), map)));
        }
        Ok(jobs
            .into_iter()
            .map(|job| (maps.get(&job.key), job))
            .map(|(map, job)| Story::new(job.into(), map))
            .collect())
    }

    pub async fn family(&self, job: Arc<SeenTrainJob>) -> anyhow::Result<Family> {
        let (namespace, labelled) = (&*job.key.namespace, format!("{}={}", keys::JOBSET_NAME, job.key.name));
        let selector = [("labelSelector", labelled.as_str())];
        let (jobs, pods): (Vec<SeenJob>, Vec<SeenPod>) = tokio::try_join!(
            self.cluster.list(kind::JOB, namespace, &selector),
            self.cluster.list(kind::POD, namespace, &selector)
        )?;

        let list_events = async |fields| {
            unless(&[403], self.cluster.list::<SeenEvent>(kind::EVENT, namespace, &[("fieldSelector", fields)]).await)
        };
        let events: Vec<_> = stream::iter(SeenEvent::SELECTORS).then(list_events).try_collect().await?;
        Ok(gather(job.clone(), jobs, pods, events.iter().flatten().flatten()))
    }

    /// The end of a container's log, or of its previous run's.
    pub async fn log(&self, pod: &str, container: &str, previous: bool, lines: usize) -> Option<String> {
        let query =
            format!("container={}&previous={previous}&tailLines={lines}&limitBytes=16384", kind::segment(container));
        let request = http::Request::get(format!("{}/log?{query}", kind::POD.object(&self.namespace, pod)))
            .body(Vec::new())
            .ok()?;
        tokio::time::timeout(std::time::Duration::from_secs(5), self.cluster.client.request_text(request))
            .await
            .ok()?
            .ok()
    }
}

/// In its status, or in observe mode in a ConfigMap that it owns.
pub(super) fn record_of<'a>(job: &'a SeenTrainJob, record_map: Option<&'a RecordMap>) -> Option<&'a Record> {
    let observed = record_map.filter(|map| map.owner == job.uid).and_then(|map| map.notebook.as_ref());
    job.status.record.as_ref().or(observed.map(|observed| &observed.record))
}

/// Whether Kueue may be holding it.
pub(super) fn is_waiting(job: &SeenTrainJob) -> bool {
    job.suspend && job.status.outcome().is_none()
}

pub(super) fn template_from_env() -> Option<String> {
    std::env::var("TRAINTRACE_TRACE_URL_TEMPLATE").ok()
}

/// Gives each Job and pod its Events, and picks out the TrainJob's own.
pub(super) fn gather<'a>(
    job: Arc<SeenTrainJob>,
    mut jobs: Vec<SeenJob>,
    mut pods: Vec<SeenPod>,
    events: impl Iterator<Item = &'a SeenEvent>,
) -> Family {
    let mut by_subject: HashMap<&str, Vec<&SeenEvent>> = HashMap::new();
    events.for_each(|event| by_subject.entry(&event.subject).or_default().push(event));
    let about = |uid: &str| by_subject.get(uid).into_iter().flatten().copied();
    for pod in &mut pods {
        pod.events = about(&pod.uid).filter(|event| event.is_telling()).cloned().collect();
    }
    for job in &mut jobs {
        let latest = about(&job.uid).filter(|event| event.is_refusal()).max_by_key(|event| event.time);
        job.refusal = latest.map(|event| event.message.clone());
    }
    let launched_by_us = job.status.record.is_some();
    Family::gather(job, jobs.into_iter().map(Arc::new), pods.into_iter().map(Arc::new), launched_by_us)
}
