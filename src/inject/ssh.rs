//! Carries an MPI worker's environment into the SSH sessions that start its ranks.
//!
//! sshd gives a session a fresh environment. mpirun could forward only the launcher's, with the wrong pod's
//! attributes, and refuses a user's `-x` beside a list of ours. So the worker saves its own to a volume in memory as
//! it starts, and the key's forced command loads it. Both scripts hold names only, never a value.

use k8s_openapi::{
    api::core::v1::{Container, EmptyDirVolumeSource, ExecAction, LifecycleHandler, PodSpec, Volume},
    apimachinery::pkg::api::resource::Quantity,
};

use super::{attachment::Attachment, role};
use crate::api::keys;

const VOLUME: &str = "traintrace-env";
const DIRECTORY: &str = "/var/run/traintrace/env";
/// The whole environment, as `export -p` writes it.
const ALL: &str = ".all";
/// bash exits rather than set one of these.
const READ_ONLY: [&str; 5] = ["UID", "EUID", "PPID", "SHELLOPTS", "BASHOPTS"];
/// Expands to the names of the tracing variables, which are injected later, or come by `envFrom`.
const TRACING_NAMES: &str =
    r"TRACEPARENT TRACESTATE BAGGAGE PYTHONPATH `printenv | sed -n 's/^\(OTEL_[A-Z_]*\)=.*/\1/p'`";

/// Has the worker save its environment. Returns a warning if there is no way to.
///
/// Call it before tracing is injected: that may wrap the command to extend `PYTHONPATH`, which must happen first.
pub fn save_variables(worker: &mut PodSpec) -> Option<String> {
    let size_limit = Some(Quantity("16Mi".into()));
    let empty_dir = Some(EmptyDirVolumeSource { medium: Some("Memory".into()), size_limit, ..Default::default() });
    let volume = Attachment::new(worker, Volume { name: VOLUME.into(), empty_dir, ..Volume::default() });
    let container = worker.containers.iter_mut().find(|container| container.name == keys::NODE)?;
    if volume.is_mounted_in(container) {
        return None;
    }
    let mut saving = container.clone();
    let script = save_script(container, &volume.mount(&mut saving, DIRECTORY, false));
    if !run_at_start(&mut saving, &script) {
        return Some(
            "MPI ranks started over SSH get neither the job's env nor its trace context, because the workers have \
             their own postStart hook and no command; set their command in the runtime."
                .into(),
        );
    }
    *container = saving;
    volume.declare(worker);
    None
}

/// Beside the whole environment, it saves a file for each variable that is to beat the session's own.
///
/// Those files hold the values too, because the immutable key of a job that 0.1.0 started loads only them.
fn save_script(container: &Container, directory: &str) -> String {
    let is_shell_name = |name: &&str| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let declared = container.env.iter().flatten().map(|variable| variable.name.as_str());
    let declared = declared.filter(|name| is_shell_name(name) && !READ_ONLY.contains(name));
    let names = declared.chain([TRACING_NAMES]).collect::<Vec<_>>().join(" ");
    let each = format!(r#"printenv "$tt_name" >"{directory}/$tt_name" || rm "{directory}/$tt_name""#);
    let dump = format!("env -u {} /bin/sh -c 'export -p'", READ_ONLY.join(" -u "));
    format!("for tt_name in {names}; do {each}; done; {dump} >{directory}/.new; mv {directory}/.new {directory}/{ALL}")
}

/// A hook leaves the user's spec as it is, so it comes first. But it would miss what is exported around a shell.
fn run_at_start(container: &mut Container, script: &str) -> bool {
    let then = |script: String| ["/bin/sh".into(), "-c".into(), format!(r#"{script}; exec "$@""#), "traintrace".into()];
    let has_hook = container.lifecycle.as_ref().is_some_and(|lifecycle| lifecycle.post_start.is_some());
    let command = container.command.as_mut().filter(|command| !command.is_empty());
    if let Some(command) = command.filter(|command| has_hook || role::is_shell(&command[0])) {
        command.splice(0..0, then(script.into()));
        return true;
    }
    match &mut container.lifecycle.get_or_insert_default().post_start {
        Some(LifecycleHandler { exec: Some(ExecAction { command: Some(theirs) }), .. }) => {
            theirs.splice(0..0, then(script.into()));
        }
        Some(_) => return false,
        hook @ None => {
            let command = Some(vec!["/bin/sh".into(), "-c".into(), format!("{script}; exit 0")]);
            *hook = Some(LifecycleHandler { exec: Some(ExecAction { command }), ..LifecycleHandler::default() });
        }
    }
    true
}

/// Whether it is a worker whose ranks get their environment from its postStart hook.
pub(super) fn saves_by_hook(container: &Container) -> bool {
    let hook = container.lifecycle.as_ref().and_then(|lifecycle| lifecycle.post_start.as_ref()?.exec.as_ref());
    hook.and_then(|hook| hook.command.as_ref()?.get(2)).is_some_and(|script| script.contains(TRACING_NAMES))
}

pub(super) fn hook_mut(container: &mut Container) -> Option<&mut Vec<String>> {
    container.lifecycle.as_mut()?.post_start.as_mut()?.exec.as_mut()?.command.as_mut()
}

/// The `authorized_keys` line that loads the worker's environment, then runs whatever the client asked for.
pub fn authorized_key(public_key: &str) -> String {
    let script = load_script(&format!("{DIRECTORY} /{VOLUME}*"));
    format!("command=\"exec /bin/sh -c '{}'\" {public_key}", script.replace('"', "\\\""))
}

/// What the pod's spec declares beats what the session has, which beats the rest: the image's `ENV`, say.
///
/// The container's `PATH` goes after the session's.
fn load_script(directories: &str) -> String {
    // A hook runs beside sshd, so a session can begin before it has finished.
    let find = format!(
        r#"for tt_try in 1 2 3 4 5; do tt_wait=; for tt_dir in {directories}; do [ -r "$tt_dir/{ALL}" ] && break 2; [ -d "$tt_dir" ] && tt_wait=1; done; [ "$tt_wait" ] && sleep 1; done"#
    );
    let load = [
        r#"for tt_file in "$tt_dir"/*; do [ -f "$tt_file" ] && unset "${tt_file##*/}"; done"#,
        r#"tt_session=$(export -p) tt_path=${PATH:+$PATH:}"#,
        &format!(r#". "$tt_dir/{ALL}""#),
        r#"tt_path=$tt_path$PATH"#,
        r#"eval "$tt_session""#,
        r#"export PATH="$tt_path""#,
    ];
    let run = r#"exec "$tt_shell" -c "${SSH_ORIGINAL_COMMAND:-exec $tt_shell -l}""#;
    format!(r#"tt_shell=$SHELL; {find}; if [ -r "$tt_dir/{ALL}" ]; then {}; fi; {run}"#, load.join("; "))
}

#[cfg(test)]
mod tests;
