//! The Python that is mounted in training pods.
//!
//! It is a standard-library package in an optional ConfigMap: no image to pull, nothing to wait for. The jobs of a
//! namespace share one for each version. A job that was first seen by 0.1.0 has its own.

use std::sync::LazyLock;

use k8s_openapi::api::core::v1::{ConfigMapVolumeSource, KeyToPath, PodSpec, Volume};
use ring::digest::{SHA256, digest};

use super::{attachment::Attachment, inherited::Inherited, python_path::Way, role};
use crate::api::{Labels, env, to_json};

const VOLUME: &str = "traintrace-python";
pub(super) const DIRECTORY: &str = "/opt/traintrace/python";
/// Marks the shared ConfigMaps, so that only those are watched.
pub(crate) const SHARED_LABEL: &str = "traintrace.dev/python";
pub(crate) const SHARED_PREFIX: &str = "traintrace-python-";

/// Each file's path under `python/bootstrap`, and its source.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/python_files.rs"));

/// A job's own ConfigMap is never rewritten, so after an upgrade its pods still need the files of the earlier release.
const FORMER_FILES: &[&str] = &["_traintrace_auto.py", "_traintrace_otlp.py"];

/// The shared ConfigMap is named for what it holds, so it never has to change.
pub(crate) fn shared_name() -> &'static str {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        let digest = digest(&SHA256, to_json(&FILES).as_bytes());
        digest.as_ref().iter().take(5).fold(SHARED_PREFIX.into(), |name, byte| format!("{name}{byte:02x}"))
    });
    &NAME
}

/// It has no `items`, which would add a line for each file to every pod. `sitecustomize` puts the files in their places.
pub(super) fn shared_volume(spec: &PodSpec) -> Attachment {
    volume(spec, shared_name().into(), None)
}

/// The name of a job's own ConfigMap.
pub fn config_map_name(train_job: &str) -> String {
    format!("{train_job}-python-bootstrap")
}

pub fn files() -> Labels {
    FILES.iter().map(|(path, source)| (key(path), (*source).into())).collect()
}

/// A ConfigMap's keys are flat.
fn key(path: &str) -> String {
    path.replace('/', ".")
}

/// Puts each key back at its path. The volume is optional, so the kubelet skips those that a job's ConfigMap lacks.
fn items() -> Vec<KeyToPath> {
    let paths = FILES.iter().map(|(path, _)| path).chain(FORMER_FILES);
    paths.map(|&path| KeyToPath { key: key(path), path: path.into(), ..KeyToPath::default() }).collect()
}

fn volume(spec: &PodSpec, name: String, items: Option<Vec<KeyToPath>>) -> Attachment {
    let config_map = Some(ConfigMapVolumeSource { name, items, optional: Some(true), ..Default::default() });
    Attachment::new(spec, Volume { name: VOLUME.into(), config_map, ..Volume::default() })
}

/// Mounts a job's own ConfigMap.
pub fn add(spec: &mut PodSpec, train_job: &str, inherited: Option<&Inherited>, is_target: impl Fn(&str) -> bool) {
    let volume = volume(spec, config_map_name(train_job), Some(items()));
    for container in spec.containers.iter_mut().filter(|container| is_target(&container.name)) {
        if !volume.is_mounted_in(container) {
            let directory = volume.mount(container, DIRECTORY, true);
            let program = container.command.iter().flatten().next();
            let shell = program.filter(|it| role::is_shell(it) && env::find(container, "PYTHONPATH").is_none());
            shell.cloned().map_or(Way::Variable, Way::Shell).extend(container, &directory, inherited);
        }
    }
    volume.declare(spec);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_files_fit_a_config_map_with_room_to_spare() {
        assert!(to_json(&files()).len() < 1 << 19);
    }

    #[test]
    fn each_key_gives_its_path_back() {
        for (path, _) in FILES {
            assert!(path.strip_suffix(".py").is_some_and(|module| !module.contains('.')), "{path}");
        }
    }
}
