//! MPI: a hostfile for the launcher, and SSH keys for every pod.

mod own_name;

use k8s_openapi::{
    api::core::v1::{ConfigMapVolumeSource, KeyToPath, PodSpec, SecretVolumeSource, Volume},
    apimachinery::pkg::util::intstr::IntOrString,
};

use super::{
    nodes::{resources, uncounted},
    open_mpi,
    variables::{Winner, reserve, set_variables},
};
use crate::{
    api::{
        devices::Devices,
        env, keys,
        problem::{Problem, require},
        runtime::MpiPolicy,
        trainjob::Trainer,
    },
    inject::{attachment::Attachment, inherited::Inherited},
    render::workload::{Group, Workload},
};

const HOSTFILE_DIRECTORY: &str = "/etc/mpi";

pub fn ssh_secret_name(train_job: &str) -> String {
    format!("{train_job}-mpi-ssh-auth")
}

pub fn hostfile_name(train_job: &str) -> String {
    format!("{train_job}-mpi-hostfile")
}

pub(super) fn apply(workload: &mut Workload, policy: &MpiPolicy, trainer: &Trainer) -> Result<(), Problem> {
    if policy.run_launcher_as_node && trainer.num_nodes.is_some_and(|nodes| nodes > 1) {
        let complete = workload.group(keys::LAUNCHER).is_some() && workload.group(keys::NODE).is_some();
        require!(
            complete,
            "with runLauncherAsNode and numNodes over 1, the runtime needs replicated jobs named launcher and node"
        );
    }
    let slots = slots(workload, policy, trainer)?;
    workload.hostfile = Some(hostfile(workload, policy, slots));
    for name in [keys::LAUNCHER, keys::NODE] {
        attach_keys(workload, name, &policy.ssh_auth_mount_path);
    }
    let hostfile = format!("{}/hostfile", attach_hostfile(workload).as_deref().unwrap_or(HOSTFILE_DIRECTORY));
    let launcher = workload.group(keys::LAUNCHER).and_then(|launcher| launcher.container(keys::NODE));
    let (hosts, ssh) = (open_mpi::hosts(&hostfile, slots), [open_mpi::ssh_arguments(launcher.as_deref())]);
    reserve(trainer, &hosts)?;
    reserve(trainer, &ssh)?;
    set_variables(workload, (keys::LAUNCHER, keys::NODE), &hosts, Winner::Policy);
    if let Some(launcher) = workload.group(keys::LAUNCHER).and_then(|launcher| launcher.container(keys::NODE)) {
        env::set(launcher, ssh);
    }
    share_overrides(workload, policy, trainer);
    Ok(())
}

/// What a launcher needs that depends on its final image and env, and so is added as its pod is rendered.
pub(crate) fn finish_launcher(workload: &Workload, launcher: &mut PodSpec, inherited: &Inherited) {
    open_mpi::translate(launcher, inherited);
    own_name::wait_for_own_name(workload, launcher);
}

fn runs_ranks(group: &Group, policy: &MpiPolicy) -> bool {
    group.name == keys::NODE || group.name == keys::LAUNCHER && policy.run_launcher_as_node
}

fn slots(workload: &mut Workload, policy: &MpiPolicy, trainer: &Trainer) -> Result<i64, Problem> {
    // `resourcesPerNode` may have reached only the launcher, and Kubeflow Trainer counts those devices too.
    let devices = [keys::NODE, keys::LAUNCHER]
        .into_iter()
        .filter_map(|name| workload.groups.iter().find(|group| group.name == name))
        .map(|group| Devices::of(&resources(group)))
        .find(|devices| *devices != Devices::None);
    Ok(match (&trainer.num_proc_per_node, policy.num_proc_per_node, devices) {
        (Some(IntOrString::Int(slots)), ..) => i64::from(*slots),
        (Some(IntOrString::String(_)), ..) => {
            return Err(Problem::invalid("spec.trainer.numProcPerNode must be an integer under MPI"));
        }
        (None, 1, Some(Devices::Uncounted)) => {
            workload.without_effect.push(uncounted("each pod has one MPI slot"));
            1
        }
        (None, 1, devices) => devices.and_then(Devices::count).unwrap_or(1),
        (None, slots, _) => slots.into(),
    })
}

fn hostfile(workload: &Workload, policy: &MpiPolicy, slots: i64) -> String {
    let mut lines = String::new();
    for group in workload.groups.iter().filter(|group| runs_ranks(group, policy)) {
        for (replica, index) in
            (0..group.replicas).flat_map(|replica| (0..group.pods).map(move |index| (replica, index)))
        {
            lines += &format!("{} slots={slots}\n", workload.hostname(&group.name, replica, index));
        }
    }
    lines
}

/// Every rank gets the job's env. The image goes only to the trainer, as in Kubeflow: it may have no sshd.
fn share_overrides(workload: &mut Workload, policy: &MpiPolicy, trainer: &Trainer) {
    let image = trainer.image.as_ref().filter(|_| workload.trainer().is_some());
    for group in workload.groups.iter_mut().filter(|group| runs_ranks(group, policy) && !group.is_trainer()) {
        let Some(container) = group.container(keys::NODE) else { continue };
        env::set(container, trainer.env.iter().cloned());
        if image.is_some_and(|image| container.image.as_ref() != Some(image)) {
            workload.without_effect.push(format!(
                "spec.trainer.image does not reach the ranks of replicated job {}, as in Kubeflow Trainer: they run \
                 the runtime's image. Use a runtime that has your image.",
                group.name
            ));
        }
    }
}

fn attach_keys(workload: &mut Workload, name: &str, path: &str) {
    let (claims, volume) = (claim_volumes(workload), ssh_volume(&workload.name));
    let Some(group) = workload.group(name) else { return };
    let attachment = Attachment::avoiding(&claims, &group.pod, volume);
    let gave_way = group.container(keys::NODE).is_some_and(|container| !attachment.mount_exactly(container, path));
    attachment.declare(&mut group.pod);
    if gave_way {
        workload.without_effect.push(format!(
            "Replicated job {name} has its own mount at {path}, so it does not get the job's SSH keys, which carry the \
             env and the trace context to the ranks. Remove the mount, or change mlPolicy.mpi.sshAuthMountPath."
        ));
    }
}

/// Returns the hostfile's directory, if there is a launcher.
fn attach_hostfile(workload: &mut Workload) -> Option<String> {
    let (claims, volume) = (claim_volumes(workload), hostfile_volume(&workload.name));
    let launcher = workload.group(keys::LAUNCHER)?;
    let attachment = Attachment::avoiding(&claims, &launcher.pod, volume);
    let directory = launcher.container(keys::NODE).map(|container| {
        if attachment.mount_exactly(container, HOSTFILE_DIRECTORY) {
            HOSTFILE_DIRECTORY.into()
        } else {
            attachment.mount(container, HOSTFILE_DIRECTORY, false)
        }
    });
    attachment.declare(&mut launcher.pod);
    if let Some(moved) = directory.as_ref().filter(|directory| *directory != HOSTFILE_DIRECTORY) {
        workload.without_effect.push(format!(
            "The launcher has its own mount at {HOSTFILE_DIRECTORY}, so the job's hostfile is {moved}/hostfile. \
             mpirun reads that unless it is given --hostfile."
        ));
    }
    directory
}

/// The volumes of claim templates are added later, under the templates' names.
fn claim_volumes(workload: &Workload) -> Vec<String> {
    let templates = workload.set.volume_claim_policies.iter().flat_map(|policy| &policy.templates);
    templates.filter_map(|template| template.metadata.name.clone()).collect()
}

fn ssh_volume(train_job: &str) -> Volume {
    let items = [
        ("ssh-privatekey", "id_rsa", 0o640),
        ("ssh-publickey", "id_rsa.pub", 0o644),
        ("authorized_keys", "authorized_keys", 0o644),
    ];
    let secret = SecretVolumeSource {
        secret_name: Some(ssh_secret_name(train_job)),
        default_mode: Some(0o400),
        items: Some(items.map(item).into()),
        ..SecretVolumeSource::default()
    };
    Volume { name: "mpi-ssh-auth".into(), secret: Some(secret), ..Volume::default() }
}

fn hostfile_volume(train_job: &str) -> Volume {
    let items = Some(vec![item(("hostfile", "hostfile", 0o444))]);
    let config_map =
        ConfigMapVolumeSource { name: hostfile_name(train_job), items, ..ConfigMapVolumeSource::default() };
    Volume { name: "mpi-hostfile".into(), config_map: Some(config_map), ..Volume::default() }
}

fn item((key, path, mode): (&str, &str, i32)) -> KeyToPath {
    KeyToPath { key: key.into(), path: path.into(), mode: Some(mode), ..KeyToPath::default() }
}

#[cfg(test)]
mod tests;
