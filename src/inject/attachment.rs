//! A volume of ours in a user's pod. It takes a name and a path that they have left free.

use k8s_openapi::api::core::v1::{Container, PodSpec, Volume};
use serde_json::json;

use crate::api::{self, env};

pub(crate) struct Attachment(Volume);

impl Attachment {
    /// Renames the volume if the pod has another of that name. One with the same source is ours, from an earlier pass.
    ///
    /// A mount of a name that no volume has is the user asking for ours, so it does not make the name taken.
    pub(crate) fn new(pod: &PodSpec, volume: Volume) -> Self {
        Self::avoiding(&[], pod, volume)
    }

    /// `reserved` names the volumes that the pod is yet to get.
    pub(crate) fn avoiding(reserved: &[String], pod: &PodSpec, volume: Volume) -> Self {
        let source = |volume: &Volume| json!(Volume { name: String::new(), ..volume.clone() });
        let is_taken = |name: &str| {
            let mut namesakes = pod.volumes.iter().flatten().filter(|other| other.name == name);
            reserved.iter().any(|other| other == name)
                || namesakes.any(|other| !api::contains(&source(other), &source(&volume)))
        };
        Self(Volume { name: env::free_name(&volume.name, '-', is_taken), ..volume })
    }

    pub(crate) fn is_mounted_in(&self, container: &Container) -> bool {
        env::mounts(container, &self.0.name)
    }

    /// Mounts the volume at `usual`, or else at `/NAME`, and returns where.
    ///
    /// It keeps clear of mounts above the path, whose files it would hide, and of those beneath it, which would hide
    /// its own. Either kind stops the container from starting if the outer one is read-only.
    pub(crate) fn mount(&self, container: &mut Container, usual: &str, read_only: bool) -> String {
        let is_taken =
            |path: &str| self.others(container).any(|other| is_within(path, other) || is_within(other, path));
        let path =
            if is_taken(usual) { env::free_name(&format!("/{}", self.0.name), '-', is_taken) } else { usual.into() };
        env::mount(container, &self.0.name, &path, read_only);
        path
    }

    /// For a path that programs expect, and that may lie within a home directory. False if the user has that very path.
    pub(crate) fn mount_exactly(&self, container: &mut Container, path: &str) -> bool {
        let is_free = !self.others(container).any(|other| env::is_same_path(other, path));
        if is_free {
            env::mount(container, &self.0.name, path, false);
        }
        is_free
    }

    pub(crate) fn is_used_in(&self, pod: &PodSpec) -> bool {
        env::containers(pod).any(|container| self.is_mounted_in(container))
    }

    pub(crate) fn declare(self, pod: &mut PodSpec) {
        let volumes = pod.volumes.get_or_insert_default();
        if volumes.iter().all(|volume| volume.name != self.0.name) {
            volumes.push(self.0);
        }
    }

    /// The paths at which the container has anything else.
    fn others<'a>(&'a self, container: &'a Container) -> impl Iterator<Item = &'a str> {
        let mounts = container.volume_mounts.iter().flatten().filter(|mount| mount.name != self.0.name);
        let devices = container.volume_devices.iter().flatten().map(|device| device.device_path.as_str());
        mounts.map(|mount| mount.mount_path.as_str()).chain(devices)
    }
}

/// Whether `path` is `directory`, or beneath it. The root does not count, since no path is clear of it.
fn is_within(path: &str, directory: &str) -> bool {
    let directory = env::path_parts(directory);
    !directory.is_empty() && env::path_parts(path).starts_with(&directory)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::from;

    fn ours(pod: &PodSpec) -> Attachment {
        Attachment::new(pod, from(json!({"name": "ours", "configMap": {"name": "files"}})))
    }

    #[test]
    fn it_moves_only_when_a_mount_is_in_the_way() {
        let cases: [(&[&str], &str); 7] = [
            (&["/opt/ours-too", "/op", "/"], "/opt/ours"),
            (&["/opt/ours"], "/ours"),
            (&["/opt//ours/"], "/ours"),
            (&["opt/./ours"], "/ours"),
            (&["/opt"], "/ours"),
            (&["/opt/ours/file"], "/ours"),
            (&["/opt", "/ours"], "/ours-2"),
        ];
        for (theirs, expected) in cases {
            let mounts: Vec<_> = theirs.iter().map(|path| json!({"name": "theirs", "mountPath": path})).collect();
            let mut container = from(json!({"name": "node", "volumeMounts": mounts}));
            assert_eq!(ours(&PodSpec::default()).mount(&mut container, "/opt/ours", true), expected, "{theirs:?}");
        }
    }

    #[test]
    fn it_knows_itself_after_the_api_server_has_added_defaults() {
        for (source, expected) in [("files", "ours"), ("theirs", "ours-2")] {
            let volume = json!({"name": "ours", "configMap": {"name": source, "defaultMode": 420}});
            assert_eq!(ours(&from(json!({"containers": [], "volumes": [volume]}))).0.name, expected);
        }
    }
}
