//! Holds a launcher that runs ranks back until its own name is in DNS.
//!
//! Open MPI 4 finds itself in the hostfile by resolving each name. A pod's record appears only after its first container
//! has started, so without a wait mpirun takes its own pod for a remote one, and fails. Listing the launcher under
//! its bare host name would avoid that too, but scripts read the hostfile for an address that the workers can reach.

use k8s_openapi::api::core::v1::{Container, PodSpec};

use crate::{
    api::{env, keys},
    render::workload::Workload,
};

const CONTAINER: &str = "wait-for-dns";
/// `$0` is the name.
const SCRIPT: [&str; 4] = [
    // Open MPI 5 has no orted, and needs no DNS for this.
    "command -v orted >/dev/null || exit 0",
    // A DNS server may remember a miss for longer than the record takes to appear.
    "sleep 2",
    // ssh is the one resolver that every launcher has. Once the name resolves, the closed port ends it at once.
    r#"is_missing() { ssh -F /dev/null -o BatchMode=yes -p 1 "$0" 2>&1 | grep -q "not resolve"; }"#,
    "tries=x; while is_missing && [ ${#tries} -lt 60 ]; do tries=x$tries; sleep 1; done",
];

pub(super) fn wait_for_own_name(workload: &Workload, launcher: &mut PodSpec) {
    let host = workload.hostname(keys::LAUNCHER, 0, 0);
    let is_listed = workload.hostfile.iter().flat_map(|text| text.split_whitespace()).any(|word| word == host);
    let is_published = workload.has_service() && workload.set.network.publish_not_ready_addresses != Some(false);
    let command = Some(vec!["/bin/sh".into(), "-c".into(), SCRIPT.join("; "), env::escape(&host)]);
    if !is_listed || !is_published || env::containers(launcher).any(|container| container.command == command) {
        return;
    }
    let Some(main) = launcher.containers.iter().find(|container| container.name == keys::NODE) else { return };
    // With the same resources and security context, the pod costs the same and passes the same admission checks.
    let waiting = Container {
        name: env::free_name(CONTAINER, '-', |name| env::containers(launcher).any(|other| other.name == name)),
        command,
        image: main.image.clone(),
        image_pull_policy: main.image_pull_policy.clone(),
        resources: main.resources.clone(),
        security_context: main.security_context.clone(),
        ..Container::default()
    };
    launcher.init_containers.get_or_insert_default().push(waiting);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        render::policy::examples::{group, merge, trainer},
        testing::from,
    };

    #[test]
    fn only_a_launcher_whose_name_is_listed_and_will_appear_waits() {
        let cases: [(bool, bool, &[&str]); 3] = [
            (true, true, &["wait-for-dns", "wait-for-dns-2"]),
            (false, true, &["wait-for-dns"]),
            (true, false, &["wait-for-dns"]),
        ];
        for (as_node, published, expected) in cases {
            let groups = [trainer("launcher", json!({})), group("node", json!({}))];
            let mut workload = merge(json!({"mpi": {"runLauncherAsNode": as_node}}), &groups, json!({})).unwrap();
            workload.set.network.publish_not_ready_addresses = Some(published);
            let mut pod = from(json!({"initContainers": [{"name": CONTAINER}], "containers": [{"name": "node"}]}));
            wait_for_own_name(&workload, &mut pod);
            let names: Vec<_> = pod.init_containers.iter().flatten().map(|container| &container.name).collect();
            assert_eq!(names, expected);
        }
    }
}
