//! Traces one pod: finds its role and its containers, and edits each.

use std::{collections::HashSet, fmt::Display};

use k8s_openapi::{api::core::v1::PodSpec, apimachinery::pkg::apis::meta::v1::ObjectMeta};

use super::{
    files::Files,
    injection::Injection,
    python,
    role::Role,
    settings::Settings,
    subject::Subject,
    target,
    watch::{self, Watcher},
};
use crate::api::{Labels, env, keys};

/// Traces a pod, and returns warnings for its owner.
pub fn pod(meta: &mut ObjectMeta, spec: &mut PodSpec, settings: &Settings, subject: &Subject) -> Vec<String> {
    watched_pod(meta, spec, settings, subject, None)
}

pub(super) fn watched_pod(
    meta: &mut ObjectMeta,
    spec: &mut PodSpec,
    settings: &Settings,
    subject: &Subject,
    watcher: Option<Watcher>,
) -> Vec<String> {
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
    let training = subject.training.as_ref().filter(|_| !role.is_serving());
    match (training, watcher) {
        (Some(_), Some(watcher)) => {
            let main = watch::main_container(spec, |name| targets.contains(name)).unwrap_or_default();
            let watching = watcher.apply(spec, &main, is_target);
            meta.annotations.get_or_insert_default().entry(keys::WATCHING.into()).or_insert(watching.to_string());
        }
        (Some(training), None) if settings.python => python::add(spec, training.name, subject.inherited, is_target),
        _ => {}
    }
    warnings.extend(files.add_volume(meta, spec));
    warnings
}

/// Whether a pod's or a namespace's annotations call on the OpenTelemetry Operator.
pub fn asks_for_instrumentation(annotations: &Labels) -> bool {
    annotations
        .iter()
        .any(|(key, value)| key.starts_with("instrumentation.opentelemetry.io/inject-") && value != "false")
}
