//! The variables that tell `mpirun` its hosts and how to reach them, under the names of Open MPI 4 and of 5.

use k8s_openapi::api::core::v1::{Container, EnvVar, PodSpec};

use crate::{
    api::{env, keys},
    inject::inherited::Inherited,
};

const SSH_ARGS: &str = "OMPI_MCA_plm_rsh_args";
const RETRIES: &str = "-o ConnectionAttempts=10";
/// Open MPI 5 launches through PRRTE, which ignores the names on the left.
///
/// `keep_fqdn_hostnames` is not among them: PRRTE finds its own host in the hostfile by dropping the domain.
const RENAMED: [(&str, &str); 4] = [
    ("OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile"),
    ("OMPI_MCA_orte_set_default_slots", "PRTE_MCA_prte_set_default_slots"),
    (SSH_ARGS, "PRTE_MCA_plm_ssh_args"),
    ("OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent"),
];
/// PRRTE cuts a value at its first `=` as it hands it to a worker, which could then not run ssh in its turn.
const NO_TREE_SPAWN: &str = "PRTE_MCA_plm_ssh_no_tree_spawn";

/// What describes the job.
pub(super) fn hosts(hostfile: &str, slots: i64) -> [EnvVar; 3] {
    [
        env::literal("OMPI_MCA_orte_default_hostfile", hostfile),
        env::literal("OMPI_MCA_orte_keep_fqdn_hostnames", true),
        env::literal("OMPI_MCA_orte_set_default_slots", slots),
    ]
}

/// Has ssh wait for a worker to start. A launcher's own arguments stay, as they may be how its workers are reached.
pub(super) fn ssh_arguments(launcher: Option<&Container>) -> EnvVar {
    match launcher.and_then(|launcher| env::find(launcher, SSH_ARGS)) {
        Some(theirs) => match theirs.value.as_deref().filter(|text| !text.contains("ConnectionAttempts")) {
            Some(text) => env::literal(SSH_ARGS, format!("{text} {RETRIES}").trim_start()),
            None => theirs.clone(),
        },
        None => env::literal(SSH_ARGS, RETRIES),
    }
}

/// Repeats a launcher's settings, whoever made them, under each newer name that the user has not set.
pub(super) fn translate(launcher: &mut PodSpec, inherited: &Inherited) {
    let Some(container) = env::containers_mut(launcher).find(|container| container.name == keys::NODE) else { return };
    let is_inherited = |name: &str| Inherited::provides(Some(inherited), container, name) == Some(true);
    let repeated = RENAMED.into_iter().filter_map(|(old, new)| match env::find(container, old) {
        Some(variable) => Some(EnvVar { name: new.into(), ..variable.clone() }),
        None => is_inherited(old).then(|| env::literal(new, format!("$({old})"))),
    });
    let variables: Vec<_> = repeated.chain([env::literal(NO_TREE_SPAWN, true)]).collect();
    inherited.add_unless_set(container, variables);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{api::kind, testing::from};

    #[test]
    fn a_launchers_own_ssh_arguments_stay() {
        let cases = [
            ("-p 2222", "-p 2222 -o ConnectionAttempts=10"),
            ("", "-o ConnectionAttempts=10"),
            ("-o ConnectionAttempts=60", "-o ConnectionAttempts=60"),
        ];
        for (theirs, expected) in cases {
            let launcher = from(json!({"name": "node", "env": [{"name": SSH_ARGS, "value": theirs}]}));
            assert_eq!(ssh_arguments(Some(&launcher)).value.unwrap(), expected);
        }
    }

    #[test]
    fn open_mpi_5_gets_the_agent_unless_it_has_its_own() {
        let (old, new) = RENAMED[3];
        let set = |name| json!({"name": name, "value": name});
        let cases = [
            (json!([]), None, None),
            (json!([set(old)]), None, Some(old.to_owned())),
            (json!([set(new), set(old)]), None, Some(new.to_owned())),
            (json!([]), Some(old), Some(format!("$({old})"))),
            (json!([set(old)]), Some(new), None),
        ];
        for (env, by_env_from, expected) in cases {
            let mut inherited = Inherited::default();
            inherited.learn(kind::CONFIG_MAP, "c", &by_env_from.map(String::from));
            let container = json!({"name": "node", "env": env, "envFrom": [{"configMapRef": {"name": "c"}}]});
            let mut pod = from(json!({"containers": [container]}));
            translate(&mut pod, &inherited);
            assert_eq!(env::find(&pod.containers[0], new).and_then(|agent| agent.value.clone()), expected, "{env}");
        }
    }
}
