//! The per-job snapshot: the runtime and the tracing decisions that every later pass renders from.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::{child::Child, kueue::Kept, workload::Workload};
use crate::{
    api::{
        self, Labels, kind, object::SeenObject, problem::Problem, reason::Obstacle, runtime::RuntimeSpec,
        seen_train_job::SeenTrainJob, to_json, trainjob::TrainJobSpec,
    },
    inject::job::JobTracing,
};

/// Kubeflow Trainer's key, in its format, so that either controller can read the other's snapshot.
const RUNTIME_KEY: &str = "runtime";
const DECISIONS_KEY: &str = "traintrace";

#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The runtime's spec, in JSON.
    pub runtime: Box<str>,
    pub decisions: Decisions,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Decisions {
    pub tracing: JobTracing,
    pub progress_url: Option<String>,
    /// Present if Kueue may come to manage the job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kueue: Option<Kept>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct StoredRuntime<Spec> {
    #[serde(default)]
    api_version: String,
    #[serde(default)]
    kind: String,
    metadata: Name,
    spec: Spec,
}

#[derive(Deserialize, Serialize)]
struct Name {
    name: String,
}

pub fn name(train_job: &str) -> String {
    format!("{train_job}-runtime-snapshot")
}

/// Merges a job onto a runtime's spec, which is given in JSON.
pub fn merge(job: &SeenTrainJob, spec: &TrainJobSpec, runtime: &str) -> Result<Workload, Problem> {
    Workload::new(&job.key.name, spec, parse_runtime(job, runtime)?)
}

pub(crate) fn parse_runtime(job: &SeenTrainJob, runtime: &str) -> Result<RuntimeSpec, Problem> {
    api::from_json(runtime)
        .map_err(|error| Problem::invalid(format!("{} {}: spec.{error}", job.runtime.kind, job.runtime.name)))
}

impl Snapshot {
    /// The job's spec, with what Kueue has dropped from it.
    pub(crate) fn spec(&self, job: &SeenTrainJob) -> Result<TrainJobSpec, Problem> {
        let mut spec = job.read_spec()?;
        self.decisions.kueue.iter().for_each(|kept| kept.restore(&mut spec));
        Ok(spec)
    }

    pub fn to_child(&self, job: &SeenTrainJob) -> Child {
        let runtime = StoredRuntime {
            api_version: api::keys::TRAINER_API_VERSION.into(),
            kind: job.runtime.kind.clone(),
            metadata: Name { name: job.runtime.name.clone() },
            spec: serde_json::from_str::<&RawValue>(&self.runtime).ok(),
        };
        // JSON is YAML too, and much quicker to write.
        let data = json!({RUNTIME_KEY: to_json(&runtime), DECISIONS_KEY: to_json(&self.decisions)});
        Child::new(job, kind::CONFIG_MAP, name(&job.key.name), json!({"data": data}))
    }

    /// Whether we wrote this snapshot, rather than Kubeflow Trainer.
    pub fn is_ours(stored: &SeenObject) -> bool {
        stored.data.contains_key(DECISIONS_KEY)
    }

    /// `decide` supplies the decisions that a snapshot of Kubeflow Trainer's lacks.
    pub fn read(data: &Labels, job: &SeenTrainJob, decide: impl FnOnce() -> Decisions) -> Result<Self, Problem> {
        let damaged = |why: &str| {
            Problem::of(
                Obstacle::SnapshotDamaged,
                format!("ConfigMap {} {why}; delete it to take a new snapshot", name(&job.key.name)),
            )
        };
        let text = data.get(RUNTIME_KEY).ok_or_else(|| damaged("holds no runtime"))?;
        let stored: Option<StoredRuntime<Value>> =
            serde_json::from_str(text).ok().or_else(|| serde_saphyr::from_str(text).ok());
        let stored = stored.ok_or_else(|| damaged("holds an unreadable runtime"))?;
        if stored.metadata.name != job.runtime.name || !stored.kind.is_empty() && stored.kind != job.runtime.kind {
            return Err(damaged("holds another runtime than spec.runtimeRef names"));
        }
        let decisions = match data.get(DECISIONS_KEY) {
            Some(text) => serde_json::from_str(text).map_err(|_| damaged("holds unreadable tracing settings"))?,
            None => decide(),
        };
        Ok(Self { runtime: stored.spec.to_string().into(), decisions })
    }
}
