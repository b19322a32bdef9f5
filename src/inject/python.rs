//! Lets an unedited Python program join the trace.
//!
//! The bootstrap is a standard-library package in an optional ConfigMap: no image to pull, nothing to wait for.

use k8s_openapi::api::core::v1::{ConfigMapVolumeSource, Container, KeyToPath, PodSpec, Volume};

use super::{attachment::Attachment, inherited::Inherited, role};
use crate::api::{Labels, env};

const VOLUME: &str = "traintrace-python";
const DIRECTORY: &str = "/opt/traintrace/python";
const PATH: &str = "PYTHONPATH";

/// Each file's path under `python/bootstrap`, and its source.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/python_files.rs"));

/// A job's ConfigMap is never rewritten, so after an upgrade its pods still need the files of the earlier release.
const FORMER_FILES: &[&str] = &["_traintrace_auto.py", "_traintrace_otlp.py"];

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

pub fn add(spec: &mut PodSpec, train_job: &str, inherited: Option<&Inherited>, is_target: impl Fn(&str) -> bool) {
    let config_map = Some(ConfigMapVolumeSource {
        name: config_map_name(train_job),
        items: Some(items()),
        optional: Some(true),
        ..Default::default()
    });
    let volume = Attachment::new(spec, Volume { name: VOLUME.into(), config_map, ..Volume::default() });
    for container in spec.containers.iter_mut().filter(|container| is_target(&container.name)) {
        if !volume.is_mounted_in(container) {
            let directory = volume.mount(container, DIRECTORY, true);
            extend_path(container, &directory, inherited);
        }
    }
    volume.declare(spec);
}

fn extend_path(container: &mut Container, directory: &str, inherited: Option<&Inherited>) {
    let inherits_path = Inherited::provides(inherited, container, PATH) == Some(true);
    let alias = env::free_name(&format!("{PATH}_USER"), '_', |name| Inherited::is_set(inherited, container, name));
    let shell = container.command.iter().flatten().next().filter(|program| role::is_shell(program)).cloned();
    let variables = container.env.get_or_insert_default();
    match (variables.iter().rposition(|variable| variable.name == PATH), shell) {
        (Some(at), _) if variables[at].value_from.is_some() => {
            variables.insert(at + 1, env::literal(PATH, format!("{directory}:$({alias})")));
            variables[at].name = alias;
        }
        (Some(at), _) => {
            let theirs = variables[at].value.take().filter(|path| !path.is_empty());
            variables[at].value = Some(theirs.map_or(directory.into(), |theirs| format!("{directory}:{theirs}")));
        }
        // An env entry would mask the image's own PYTHONPATH. Only a shell inside the container can add to that.
        (None, Some(shell)) => {
            let script = format!(r#"export {PATH}="{directory}${{{PATH}:+:${PATH}}}"; exec "$@""#);
            container.command.get_or_insert_default().splice(0..0, [shell, "-c".into(), script, "traintrace".into()]);
        }
        (None, None) if inherits_path => variables.push(env::literal(PATH, format!("{directory}:$({PATH})"))),
        (None, None) => variables.push(env::literal(PATH, directory)),
    }
}
