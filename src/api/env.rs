//! Building blocks for a container's environment and mounts.

use k8s_openapi::api::core::v1::{Container, EnvVar, EnvVarSource, ObjectFieldSelector, PodSpec, VolumeMount};

pub const COMPLETION_INDEX_PATH: &str = "metadata.annotations['batch.kubernetes.io/job-completion-index']";

pub fn literal(name: &str, value: impl ToString) -> EnvVar {
    EnvVar { name: name.into(), value: Some(value.to_string()), value_from: None }
}

pub fn from_source(name: &str, source: EnvVarSource) -> EnvVar {
    EnvVar { name: name.into(), value: None, value_from: Some(source) }
}

pub fn from_field(name: &str, path: &str) -> EnvVar {
    from_source(name, EnvVarSource { field_ref: Some(field(path)), ..EnvVarSource::default() })
}

pub fn field(path: &str) -> ObjectFieldSelector {
    ObjectFieldSelector { field_path: path.into(), api_version: None }
}

/// Makes text safe from the kubelet's `$(VAR)` expansion.
pub fn escape(text: &str) -> String {
    text.replace('$', "$$")
}

/// The entry that takes effect: of two with one name, the later.
pub fn find<'a>(container: &'a Container, name: &str) -> Option<&'a EnvVar> {
    container.env.iter().flatten().rfind(|variable| variable.name == name)
}

/// Replaces the entry that takes effect, or else appends. This is for the user's own overrides.
pub fn set(container: &mut Container, variables: impl IntoIterator<Item = EnvVar>) {
    for variable in variables {
        let entries = container.env.get_or_insert_default();
        match entries.iter_mut().rfind(|entry| entry.name == variable.name) {
            Some(entry) => *entry = variable,
            None => entries.push(variable),
        }
    }
}

/// `usual` if it is free, or else the first that is of `usual-2`, `usual-3` and so on, with that separator.
pub(crate) fn free_name(usual: &str, separator: char, is_taken: impl Fn(&str) -> bool) -> String {
    let (mut name, mut number) = (usual.to_owned(), 1);
    while is_taken(&name) {
        number += 1;
        name = format!("{usual}{separator}{number}");
    }
    name
}

/// A mount that is at that path already stays.
pub fn mount(container: &mut Container, volume: &str, path: &str, read_only: bool) {
    let mounts = container.volume_mounts.get_or_insert_default();
    if !mounts.iter().any(|mount| is_same_path(&mount.mount_path, path)) {
        let read_only = read_only.then_some(true);
        mounts.push(VolumeMount { name: volume.into(), mount_path: path.into(), read_only, ..VolumeMount::default() });
    }
}

/// The kubelet takes a relative mount path from the root, and the container runtime cleans it.
pub(crate) fn path_parts(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect()
}

pub(crate) fn is_same_path(one: &str, other: &str) -> bool {
    path_parts(one) == path_parts(other)
}

pub fn mounts(container: &Container, volume: &str) -> bool {
    container.volume_mounts.iter().flatten().any(|mount| mount.name == volume)
}

pub fn containers(pod: &PodSpec) -> impl Iterator<Item = &Container> {
    pod.init_containers.iter().flatten().chain(&pod.containers)
}

pub fn containers_mut(pod: &mut PodSpec) -> impl Iterator<Item = &mut Container> {
    pod.init_containers.iter_mut().flatten().chain(&mut pod.containers)
}
