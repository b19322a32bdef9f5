//! The injector: tracing settings and a pod in, the same pod out, traced.
//!
//! What the user set always stays, and injecting twice changes nothing.

pub(crate) mod attachment;
mod attributes;
mod command_line;
mod container;
mod files;
mod flags;
pub mod inherited;
mod injection;
mod injector;
pub mod job;
pub mod protocol;
pub mod python;
mod python_path;
mod role;
pub mod settings;
pub mod ssh;
pub(crate) mod subject;
mod target;
pub(crate) mod values;
pub(crate) mod watch;

#[cfg(test)]
mod tests;

use k8s_openapi::{api::core::v1::PodSpec, apimachinery::pkg::apis::meta::v1::ObjectMeta};

pub use self::{
    injector::{asks_for_instrumentation, pod},
    subject::Subject,
};
use self::{job::Surroundings, settings::Resolved};
use crate::{api::keys, trace::context::TraceContext};

/// Traces a pod that belongs to no TrainJob. `training_trace` looks up the job that its annotation names, or says why not.
pub fn lone_pod(
    meta: &mut ObjectMeta,
    spec: &mut PodSpec,
    around: &Surroundings,
    mut subject: Subject,
    training_trace: impl FnOnce(&str) -> Result<TraceContext, &'static str>,
) -> Vec<String> {
    let annotations = meta.annotations.clone().unwrap_or_default();
    let Resolved { settings, mut faults, .. } = around.defaults.resolve_with(&around.policies, &annotations);
    subject.instrumented_namespace = around.instrumented_namespace;
    subject.trained_by = annotations
        .get(keys::TRAINED_BY)
        .and_then(|name| training_trace(name).map_err(|why| faults.push(format!("{} {why}.", keys::TRAINED_BY))).ok());
    faults.extend(pod(meta, spec, &settings, &subject));
    faults
}
