use std::{fs, process::Command};

use serde_json::{Value, json};

use super::*;
use crate::{api::Labels, testing::from};

const SECRET: &str = "it's \"$(not run)\" `nor this` \\ é\nA=b\n";

fn saving(mut container: Value) -> (Container, Option<String>) {
    container["name"] = keys::NODE.into();
    let mut worker: PodSpec = from(json!({"containers": [container]}));
    let warning = save_variables(&mut worker);
    (worker.containers.remove(0), warning)
}

#[test]
fn the_environment_is_saved_wherever_there_is_room() {
    let (exec, http) = (json!({"exec": {"command": ["theirs"]}}), json!({"httpGet": {"port": 80}}));
    let cases = [
        (json!(["sshd"]), json!(null), Some("/lifecycle/postStart/exec/command")),
        (json!(null), json!(null), Some("/lifecycle/postStart/exec/command")),
        (json!(["bash", "-c", "sshd"]), json!(null), Some("/command")),
        (json!(["sshd"]), exec.clone(), Some("/command")),
        (json!(["sshd"]), http.clone(), Some("/command")),
        (json!(null), exec, Some("/lifecycle/postStart/exec/command")),
        (json!([]), http, None),
    ];
    for (command, hook, place) in cases {
        let env = json!([{"name": "TOKEN", "value": "s3cret"}]);
        let before = json!({"command": command, "lifecycle": {"postStart": hook}, "env": env});
        let (container, warning) = saving(before.clone());
        assert_eq!((warning.is_none(), container.volume_mounts.is_some()), (place.is_some(), place.is_some()));
        let Some(place) = place else { continue };
        let argv = |container: &Value| from::<Option<Vec<String>>>(json!(container.pointer(place))).unwrap_or_default();
        let (theirs, ours) = (argv(&before), argv(&json!(container)));
        assert!(ours.ends_with(&theirs) && ours[2].contains(" TOKEN ") && !ours[2].contains("s3cret"), "{ours:?}");
        // The kubelet would expand these in a command.
        assert!(!ours[2].contains("$(") && !ours[2].contains("$$"), "{ours:?}");
    }
}

/// What a rank sees, once `shell` has saved a worker's environment and `load` has run in a new session.
fn session(shell: &[&str], case: &str, declared: &[&str], load: impl Fn(&str) -> String) -> Labels {
    let directory = std::env::temp_dir().join(format!("traintrace-ssh-{}-{case}", std::process::id()));
    let path = directory.to_str().unwrap();
    fs::create_dir(&directory).unwrap();
    let run = |script: String, variables: &[(&str, &str)]| {
        let mut command = Command::new(shell[0]);
        let output = command.args(&shell[1..]).args(["-c", &script]).env_clear().envs(variables.to_vec()).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let env: Vec<_> = declared.iter().map(|name| json!({"name": name})).collect();
    let worker = [
        ("PATH", "/image/bin:/usr/bin:/bin"),
        ("HOME", "/root"),
        ("LANG", "C.UTF-8"),
        ("UID", "1000"),
        ("TOKEN", SECRET),
        ("EMPTY", ""),
        ("BY_ENV_FROM", "yes"),
        ("TRACEPARENT", "00-a-b-01"),
        ("OTEL_SERVICE_NAME", "node"),
    ];
    run(save_script(&from(json!({"name": "node", "env": env})), path).replace("/bin/sh", &shell.join(" ")), &worker);
    let fresh = [("PATH", "/usr/bin:/bin"), ("HOME", "/home/mpiuser"), ("LANG", "C"), ("SHELL", "/bin/sh")];
    let listing = run(load(path), &[&fresh[..], &[("SSH_ORIGINAL_COMMAND", "env -0")]].concat());
    fs::remove_dir_all(&directory).unwrap();
    listing.split('\0').filter_map(|entry| entry.split_once('=')).map(|(k, v)| (k.into(), v.into())).collect()
}

#[test]
fn a_session_gets_the_workers_environment_to_the_byte() {
    for shell in [&["/bin/sh"][..], &["bash", "--posix"]] {
        let load = |directory: &str| load_script(&format!("/nowhere {directory}"));
        let seen = session(shell, "all", &["TOKEN", "EMPTY", "LANG", "UID", "not-a.name", "$(exit)"], load);
        let expected = [
            ("TOKEN", SECRET),
            ("EMPTY", ""),
            ("BY_ENV_FROM", "yes"),
            ("TRACEPARENT", "00-a-b-01"),
            ("LANG", "C.UTF-8"),
            ("HOME", "/home/mpiuser"),
            ("PATH", "/usr/bin:/bin:/image/bin:/usr/bin:/bin"),
        ];
        for (name, value) in expected {
            assert_eq!(seen.get(name).map(String::as_str), Some(value), "{name} under {shell:?}");
        }
        assert_eq!(session(shell, "all", &["PATH"], load)["PATH"], "/image/bin:/usr/bin:/bin", "{shell:?}");
    }
}

#[test]
fn the_key_of_a_job_that_the_first_release_started_still_loads_the_trace_context() {
    let released = |directory: &str| {
        format!(
            r#"for file in {directory}/*; do [ -s "$file" ] && export "${{file##*/}}=$(cat "$file")"; done; exec "$SHELL" -c "${{SSH_ORIGINAL_COMMAND:-exec $SHELL -l}}""#
        )
    };
    let seen = session(&["/bin/sh"], "released", &["TOKEN"], released);
    assert_eq!((&*seen["TRACEPARENT"], &*seen["OTEL_SERVICE_NAME"]), ("00-a-b-01", "node"));
    assert_eq!(seen["TOKEN"], SECRET.trim_end());
}
