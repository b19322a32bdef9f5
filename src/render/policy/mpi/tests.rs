use serde_json::{Value, json};

use crate::render::policy::examples::{asking, group, merge, trainer, value, warns};

fn layout(launcher: Value, workers: Value) -> [Value; 2] {
    [trainer("launcher", launcher), group("node", workers)]
}

#[test]
fn slots_follow_the_devices() {
    let none = || json!({});
    let cases = [
        (none(), asking("nvidia.com/gpu", 4), 1, None, 4),
        (asking("nvidia.com/gpu", 4), none(), 1, None, 4),
        (asking("nvidia.com/gpu", 1), asking("habana.ai/gaudi", 8), 1, None, 8),
        (none(), asking("nvidia.com/gpumem", 3000), 1, None, 1),
        (none(), asking("nvidia.com/gpu", 4), 2, None, 2),
        (none(), asking("claim", 0), 1, Some(3), 3),
        (none(), asking("claim", 0), 1, None, 1),
    ];
    for (launcher, workers, in_runtime, in_job, slots) in cases {
        let policy = json!({"mpi": {"numProcPerNode": in_runtime}});
        let workload = merge(policy, &layout(launcher, workers.clone()), json!({"numProcPerNode": in_job})).unwrap();
        assert_eq!(workload.hostfile, Some(format!("train-node-0-0.train slots={slots}\n")), "{workers}");
        let is_unknown = workers == asking("claim", 0) && in_job.is_none();
        assert_eq!(warns(&workload, "set spec.trainer.numProcPerNode"), is_unknown, "{workers}");
    }
}

#[test]
fn a_runtime_with_no_trainer_lists_every_pod_of_every_worker_job() {
    let mut workers = group("node", asking("nvidia.com/gpu", 2));
    (workers["replicas"], workers["template"]["spec"]["parallelism"]) = (2.into(), 2.into());
    let workload = merge(json!({"mpi": {}}), &[group("launcher", json!({})), workers], json!(null)).unwrap();
    let expected = ["0-0", "0-1", "1-0", "1-1"].map(|pod| format!("train-node-{pod}.train slots=2\n")).concat();
    assert_eq!(workload.hostfile, Some(expected));
    assert_eq!(value(&workload, "launcher", "OMPI_MCA_orte_default_hostfile").unwrap(), "/etc/mpi/hostfile");
}

#[test]
fn the_jobs_env_reaches_the_workers_and_its_image_does_not() {
    for (as_node, image, warned) in [(true, "mine", true), (false, "mine", true), (false, "stock", false)] {
        let (groups, policy) =
            (layout(json!({}), json!({"image": "stock"})), json!({"mpi": {"runLauncherAsNode": as_node}}));
        let workload = merge(policy, &groups, json!({"image": image, "env": [{"name": "A", "value": "1"}]})).unwrap();
        assert_eq!(["launcher", "node"].map(|group| value(&workload, group, "A").unwrap()), ["1", "1"]);
        assert_eq!(workload.groups[1].pod.containers[0].image.as_deref(), Some("stock"));
        assert_eq!(warns(&workload, "spec.trainer.image does not reach"), warned, "{image}");
    }
}

#[test]
fn a_launchers_own_mounts_stay_and_what_that_costs_is_said() {
    let cases = [
        ("theirs", "/root", "/etc/mpi/hostfile", None),
        ("theirs", "/root/.ssh/", "/etc/mpi/hostfile", Some("does not get the job's SSH keys")),
        ("theirs", "/etc/mpi", "/mpi-hostfile/hostfile", Some("hostfile is /mpi-hostfile/hostfile")),
        ("mpi-hostfile", "/hosts", "/etc/mpi/hostfile", None),
    ];
    for (volume, path, hostfile, warning) in cases {
        let groups = layout(json!({"volumeMounts": [{"name": volume, "mountPath": path}]}), json!({}));
        let workload = merge(json!({"mpi": {}}), &groups, json!({})).unwrap();
        assert_eq!(value(&workload, "launcher", "OMPI_MCA_orte_default_hostfile").unwrap(), hostfile);
        assert!(warning.map_or(workload.without_effect.is_empty(), |words| warns(&workload, words)), "{path}");
        let volumes: Vec<_> = workload.groups[0].pod.volumes.iter().flatten().map(|volume| &volume.name).collect();
        assert_eq!(volumes, ["mpi-ssh-auth", "mpi-hostfile"]);
    }
}
