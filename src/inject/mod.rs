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
pub mod job;
pub mod protocol;
pub mod python;
mod role;
pub mod settings;
pub mod ssh;
mod target;
pub(crate) mod values;

#[cfg(test)]
mod tests;

use std::{collections::HashSet, fmt::Display};

use k8s_openapi::{api::core::v1::PodSpec, apimachinery::pkg::apis::meta::v1::ObjectMeta};

use self::{
    container::Injection,
    files::Files,
    inherited::Inherited,
    job::{Surroundings, Training},
    role::Role,
    settings::{Resolved, Settings},
};
use crate::{
    api::{Labels, env, keys},
    trace::context::TraceContext,
};

/// What is known about a pod beyond its own manifest.
#[derive(Default)]
pub struct Subject<'a> {
    pub namespace: Option<&'a str>,
    /// The TrainJob that it belongs to.
    pub training: Option<Training<'a>>,
    /// The trace of the job that trained the model that it serves.
    pub trained_by: Option<TraceContext>,
    pub inherited: Option<&'a Inherited>,
    /// Its namespace asks for the OpenTelemetry Operator's instrumentation.
    pub instrumented_namespace: bool,
}

/// Traces a pod, and returns warnings for its owner.
pub fn pod(meta: &mut ObjectMeta, spec: &mut PodSpec, settings: &Settings, subject: &Subject) -> Vec<String> {
    let none = Labels::new();
    let (labels, annotations) = (meta.labels.as_ref().unwrap_or(&none), meta.annotations.as_ref().unwrap_or(&none));
    if !settings.enabled {
        return Vec::new();
    }
    let untraced = |why: &dyn Display| vec![format!("Tracing was not added: {why}.")];
    let role = match Role::of(labels, annotations, subject.training.is_some()) {
        Ok(role) if role.is_vllm() && settings.endpoint.is_none() => return Vec::new(),
        Ok(role) => role,
        Err(why) => return why.map(|why| untraced(&why)).unwrap_or_default(),
    };
    let targets: HashSet<_> = match target::containers(&role, spec, annotations) {
        Ok(targets) => targets.into_iter().collect(),
        Err(why) => return untraced(&why),
    };
    let over_grpc = matches!(role, Role::Scheduler).then(|| settings.over_grpc()).flatten();
    let settings = over_grpc.as_ref().unwrap_or(settings);
    let own_skips =
        annotations.get(keys::SKIP_CONTAINERS).into_iter().flat_map(|names| names.split(',')).map(str::trim);
    let skipped: Vec<&str> = own_skips.chain(settings.skip_containers.iter().map(String::as_str)).collect();
    let shares_with_operator = subject.instrumented_namespace || asks_for_instrumentation(annotations);
    let files = Files::new(spec, settings);
    let injection = Injection { settings, files: &files, subject, role: &role, labels, shares_with_operator };

    let mut warnings = Vec::new();
    let is_target = |name: &str| targets.contains(name) && !skipped.contains(&name);
    for container in env::containers_mut(spec).filter(|container| is_target(&container.name)) {
        warnings.extend(injection.apply(container));
    }
    if let Some(training) = subject.training.as_ref().filter(|_| settings.python && !role.is_serving()) {
        python::add(spec, training.name, subject.inherited, is_target);
    }
    warnings.extend(files.add_volume(meta, spec));
    warnings
}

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

/// Whether a pod's or a namespace's annotations call on the OpenTelemetry Operator.
pub fn asks_for_instrumentation(annotations: &Labels) -> bool {
    annotations
        .iter()
        .any(|(key, value)| key.starts_with("instrumentation.opentelemetry.io/inject-") && value != "false")
}
