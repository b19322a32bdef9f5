//! `traintrace render`: the objects that TrainJobs would give, with no cluster.

use anyhow::bail;
use serde_json::Value;

use super::{
    manifests::{Files, Manifest},
    settings::{self, Tracing},
};
use crate::{
    api::{
        self, crd, jobset::Slot, keys, kind, object::Key, runtime::RuntimeSpec, seen_train_job::SeenTrainJob,
        trainjob::TrainJobSpec,
    },
    inject::job::JobTracing,
    render::{
        admission,
        child::Child,
        children::Renderer,
        snapshot::{Decisions, Snapshot},
        supporting::{self, Credentials},
    },
};

/// Only the API server can give a real one.
const NO_UID: &str = "00000000-0000-0000-0000-000000000000";

/// It stands for the five random characters that the API server adds to `generateName`, after at most 58 of that.
const GENERATED: &str = "xxxxx";

/// Every job is checked before any is rendered, so that a refusal leaves no partial output.
pub fn render(
    manifests: &[Manifest],
    files: &Files,
    tracing: &Tracing,
) -> anyhow::Result<impl Iterator<Item = Value> + use<>> {
    let jobs: Vec<_> = manifests.iter().filter(|manifest| manifest.kind() == kind::TRAIN_JOB.name).collect();
    if jobs.is_empty() {
        bail!(files.lack("TrainJob to render", manifests));
    }
    let children: anyhow::Result<Vec<_>> = jobs.into_iter().map(|job| children(job, manifests, tracing)).collect();
    Ok(children?.into_iter().flatten().map(|child| child.body))
}

fn children(
    manifest: &Manifest,
    manifests: &[Manifest],
    tracing: &Tracing,
) -> anyhow::Result<impl Iterator<Item = Child> + use<>> {
    let (job, spec) = read_job(manifest)?;
    let is_its_runtime = |other: &&Manifest| {
        other.kind() == job.runtime.kind && other.name() == job.runtime.name && other.is_in(manifest.namespace())
    };
    let Some(runtime) = manifests.iter().rfind(is_its_runtime) else {
        return Err(manifest.error(format!(
            "spec.runtimeRef names {} {}, which is not among the files; add it with -f",
            job.runtime.kind, job.runtime.name
        )));
    };
    let runtime_spec: RuntimeSpec = runtime.strict("spec", &crd::runtime(runtime.kind()))?;
    let workload = admission::admit(&job, &spec, runtime_spec).map_err(|problem| manifest.error(problem))?;

    let mut tracing = JobTracing::decide(&job, Some(&spec), &tracing.offline(manifests, manifest.namespace())?);
    tracing.inherited = settings::inherited(manifests, manifest.namespace());
    let snapshot = Snapshot {
        runtime: runtime.object["spec"].to_string().into(),
        decisions: Decisions { tracing, ..Decisions::default() },
    };
    let decisions = &snapshot.decisions;
    let renderer = Renderer { job: &job, workload: &workload, decisions };
    let warnings = decisions.tracing.warnings.iter().map(|warning| warning.message.clone());
    for warning in warnings.chain(renderer.warnings()).chain(workload.without_effect.iter().cloned()) {
        eprintln!("warning: {}", manifest.says(warning));
    }

    let placeholder = || "generated at launch".to_owned();
    let credentials =
        Credentials { ssh_private_key: placeholder(), ssh_public_key: placeholder(), ..Credentials::default() };
    let mut children = vec![snapshot.to_child(&job)];
    children.extend(supporting::service(&job, &workload));
    children.extend(supporting::prerequisites(&job, &workload, decisions, &credentials));
    children.retain(|child| !(job.suspend && child.kind.is_pod_group()));
    let replicas = workload.groups.iter().map(|group| 0..group.replicas).enumerate();
    let slot = |group, replica| Slot { group, replica, attempt: 0, suspended: job.suspend };
    let slots: Vec<_> =
        replicas.flat_map(|(group, replicas)| replicas.map(move |replica| slot(group, replica))).collect();
    let render =
        move |slot| Renderer { job: &job, workload: &workload, decisions: &snapshot.decisions }.render(&slot, None);
    Ok(children.into_iter().chain(slots.into_iter().map(render)))
}

/// Makes the checks that the API server would, and fills in what it would.
fn read_job(manifest: &Manifest) -> anyhow::Result<(SeenTrainJob, TrainJobSpec)> {
    if manifest.object["apiVersion"] != keys::TRAINER_API_VERSION {
        return Err(manifest.error(format!("apiVersion must be {}", keys::TRAINER_API_VERSION)));
    }
    let generated = manifest.generate_name().map(|prefix| format!("{prefix:.58}{GENERATED}"));
    let name = generated.as_deref().unwrap_or(manifest.name());
    if !keys::is_dns_subdomain(name) || name.contains('.') || !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        return Err(
            manifest.error("metadata.name must start with a lowercase letter, and hold only those, digits and dashes")
        );
    }
    let spec: TrainJobSpec = manifest.strict("spec", &crd::train_job())?;
    if !spec.runtime_ref.is_supported() {
        return Err(manifest
            .error("spec.runtimeRef.kind must be TrainingRuntime or ClusterTrainingRuntime, of trainer.kubeflow.org"));
    }
    let mut job: SeenTrainJob = api::from_json(&manifest.object.to_string()).map_err(|why| manifest.error(why))?;
    job.key = Key::new(manifest.namespace().unwrap_or("default"), name);
    if job.uid.is_empty() {
        job.uid = NO_UID.into();
    }
    Ok((job, spec))
}
