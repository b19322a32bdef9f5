use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};

use super::*;
use crate::{
    api::record::Record,
    inject::{
        job::{JobTracing, Place, Surroundings},
        ssh,
    },
    testing::{from, train_job},
};

const SETTING: &str = "traintrace.dev/python-auto-instrumentation";

#[derive(Default)]
struct Case {
    annotations: Option<Value>,
    around: Surroundings,
    recorded: Option<Watching>,
    in_place: bool,
    from_0_1_0: bool,
}

impl Case {
    fn annotated(key: &str, value: &str) -> Self {
        Self { annotations: Some(json!({key: value})), ..Self::default() }
    }

    fn with_heartbeats() -> Self {
        let heartbeats = Some(HeartbeatEndpoint { url: "https://operator/beat".into(), ca_bundle: "PEM".into() });
        Self { around: Surroundings { heartbeats, ..Surroundings::default() }, ..Self::default() }
    }

    /// The pod's annotation and its spec, which a second injection must leave as they are.
    fn inject(&self, mut spec: PodSpec) -> (Option<String>, PodSpec) {
        let mut job = train_job(json!({}));
        job.annotations = self.annotations.clone().map(from).unwrap_or_default();
        let mut tracing = JobTracing::decide(&job, None, &self.around);
        tracing.watch.take_if(|_| self.from_0_1_0);
        job.status.record = Some(Record { watching: self.recorded.map(|it| it.to_string()), ..Record::default() });
        let place = Place { replicated_job: "node", attempt: 0, job_name: None, in_place: self.in_place };
        let mut meta = ObjectMeta::default();
        tracing.inject(&job, &place, &mut meta, &mut spec);
        let mut again = (meta.clone(), spec.clone());
        tracing.inject(&job, &place, &mut again.0, &mut again.1);
        assert_eq!((&again.0, &again.1), (&meta, &spec));
        (meta.annotations.unwrap_or_default().remove(keys::WATCHING), spec)
    }
}

fn running(command: &[&str]) -> PodSpec {
    from(json!({"containers": [{"name": "node", "command": command}]}))
}

fn value<'a>(container: &'a Container, name: &str) -> Option<&'a str> {
    env::find(container, name)?.value.as_deref()
}

#[test]
fn the_annotation_says_what_was_done() {
    let observing = Surroundings { observing: true, ..Surroundings::default() };
    let table: [(Case, &[&str], Option<&str>); 10] = [
        (Case::default(), &["bash", "-c", "train"], Some("On")),
        (Case::default(), &["torchrun"], Some("Stub")),
        (Case::default(), &[], Some("Entrypoint")),
        (Case::annotated(SETTING, "true"), &[], Some("On")),
        (Case::annotated(SETTING, "false"), &["python"], Some("SwitchedOff")),
        (Case::annotated(keys::SKIP_CONTAINERS, "node"), &["python"], Some("SwitchedOff")),
        (Case::annotated(keys::TRACING, "disabled"), &["python"], None),
        (Case { around: observing, ..Case::default() }, &["torchrun"], Some("ObserveMode")),
        (Case { recorded: Some(Watching::StubFailed), ..Case::default() }, &["torchrun"], Some("StubFailed")),
        (Case { from_0_1_0: true, ..Case::default() }, &["python"], None),
    ];
    for (case, command, expected) in table {
        let (watching, spec) = case.inject(running(command));
        assert_eq!(watching.as_deref(), expected, "{command:?}");
        let (node, is_on) = (&spec.containers[0], matches!(expected, Some("On" | "Stub")));
        assert_eq!((value(node, "TRAINTRACE_WATCH").is_some(), spec.volumes.is_some()), (is_on, is_on), "{expected:?}");
        let now: Vec<_> = node.command.iter().flatten().map(String::as_str).collect();
        assert!(if is_on { now.ends_with(command) } else { now == command }, "{now:?}");
        assert_eq!(node.termination_message_policy.is_some(), expected.is_some() && node.env.is_some());
    }
}

#[test]
fn a_job_of_0_1_0_that_asked_keeps_its_own_config_map() {
    let (_, spec) = Case { from_0_1_0: true, ..Case::annotated(SETTING, "true") }.inject(running(&["python"]));
    let sources: Vec<_> = spec.volumes.into_iter().flatten().map(|volume| volume.config_map.unwrap().name).collect();
    assert_eq!(sources, ["mnist-python-bootstrap"]);
    assert_eq!(value(&spec.containers[0], "PYTHONPATH"), Some(python::DIRECTORY));
}

#[test]
fn a_sidecar_is_never_watched_and_joins_the_trace_only_when_asked() {
    for (case, joins) in [(Case::default(), false), (Case::annotated(SETTING, "true"), true)] {
        let containers = ["logs", "node"].map(|name| json!({"name": name, "command": ["python"]}));
        let (_, spec) = case.inject(from(json!({"containers": containers})));
        let has = |name| spec.containers.iter().map(|it| value(it, name).is_some()).collect::<Vec<_>>();
        assert_eq!((has("TRAINTRACE_WATCH"), has("TRAINTRACE_WATCH_DIR")), (vec![false, true], vec![joins, true]));
    }
}

#[test]
fn a_restart_in_place_needs_heartbeats_and_the_strategy() {
    let table = [
        (Case::with_heartbeats(), true, true),
        (Case::with_heartbeats(), false, false),
        (Case::default(), true, false),
    ];
    for (case, in_place, expected) in table {
        let (_, spec) = Case { in_place, ..case }.inject(running(&["python"]));
        for name in ["TRAINTRACE_IN_PLACE", "TRAINTRACE_GRACE_SECONDS"] {
            assert_eq!(value(&spec.containers[0], name).is_some(), expected, "{name}");
        }
    }
}

#[test]
fn a_restart_in_place_gives_the_program_its_pods_grace_period() {
    for (stated, expected) in [(None, "30"), (Some(300), "300"), (Some(0), "0"), (Some(-1), "0")] {
        let pod = PodSpec { termination_grace_period_seconds: stated, ..running(&["python"]) };
        let (_, spec) = Case { in_place: true, ..Case::with_heartbeats() }.inject(pod);
        assert_eq!(value(&spec.containers[0], "TRAINTRACE_GRACE_SECONDS"), Some(expected));
    }
}

#[test]
fn the_users_termination_settings_stay() {
    let node = json!({
        "name": "node", "command": ["python"], "terminationMessagePolicy": "File", "terminationMessagePath": "/tmp/$(X)",
    });
    let (_, spec) = Case::default().inject(from(json!({"containers": [node], "initContainers": [{"name": "fetch"}]})));
    let policies: Vec<_> = env::containers(&spec).map(|it| it.termination_message_policy.as_deref()).collect();
    assert_eq!(policies, [Some("FallbackToLogsOnError"), Some("File")]);
    assert_eq!(value(&spec.containers[0], "TRAINTRACE_TERMINATION_LOG"), Some("/tmp/$$(X)"));
}

#[test]
fn an_mpi_worker_is_entered_by_its_hook() {
    let mut worker = running(&["/usr/sbin/sshd"]);
    ssh::save_variables(&mut worker);
    let (watching, mut spec) = Case::default().inject(worker);
    let node = &mut spec.containers[0];
    assert_eq!((watching.as_deref(), value(node, "PYTHONPATH")), (Some("On"), None));
    assert_eq!(node.command, Some(vec!["/usr/sbin/sshd".into()]));
    assert!(ssh::hook_mut(node).unwrap()[2].contains(python::DIRECTORY));
}
