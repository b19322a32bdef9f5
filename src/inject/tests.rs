use k8s_openapi::{
    api::core::v1::{Container, PodSpec},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{
    job::{JobTracing, Place, Surroundings},
    settings::{Defaults, Policies},
    values::read_pairs,
};
use crate::{
    api::{Labels, env, keys, kind},
    testing::{CALLER, from, seeded, train_job},
};

fn defaults() -> Defaults {
    let policy = from(json!({"exporterEndpoint": "http://collector:4317", "headersSecretRef": {"name": "otlp"}}));
    Defaults { policy, ca_bundle: Some("PEM".into()), ..Defaults::default() }
}

fn tracing(annotations: Value) -> JobTracing {
    let mut job = train_job(json!({"runtimeRef": {"name": "torch"}}));
    job.annotations = from(annotations);
    JobTracing::decide(
        &job,
        None,
        &Surroundings { defaults: defaults().into(), span_budget: 2000, ..Surroundings::default() },
    )
}

fn inject(tracing: &JobTracing, spec: &mut PodSpec) -> Vec<String> {
    let place = Place { replicated_job: "node", attempt: 0, job_name: Some("mnist-node-0"), in_place: false };
    tracing.inject(&train_job(json!({})), &place, &mut ObjectMeta::default(), spec)
}

fn traced(tracing: &JobTracing, container: Value) -> Container {
    let mut spec = from(json!({"containers": [container]}));
    inject(tracing, &mut spec);
    spec.containers.remove(0)
}

/// The environment as the kubelet would build it, on top of what `envFrom` gave.
fn expanded(container: &Container, inherited: &[(&str, &str)]) -> Labels {
    let reference = regex_lite::Regex::new(r"\$\$|\$\(([^)]*)\)").unwrap();
    let mut known: Labels = inherited.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
    for variable in container.env.iter().flatten() {
        let lookup = |found: &regex_lite::Captures| {
            found.get(1).map_or("$".into(), |name| known.get(name.as_str()).cloned().unwrap_or(found[0].into()))
        };
        let value = match (&variable.value, variable.value_from.as_ref().and_then(|source| source.field_ref.as_ref())) {
            (Some(text), _) => reference.replace_all(text, lookup).into(),
            (None, Some(field)) => format!("<{}>", field.field_path),
            (None, None) => "from=source".into(),
        };
        known.insert(variable.name.clone(), value);
    }
    known
}

fn attributes(container: &Container, inherited: &[(&str, &str)]) -> Labels {
    read_pairs(&expanded(container, inherited)["OTEL_RESOURCE_ATTRIBUTES"]).unwrap()
}

#[test]
fn a_users_endpoint_gets_none_of_our_credentials() {
    let container = traced(
        &tracing(json!({})),
        json!({"name": "node", "env": [{"name": "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "value": "http://mine"}]}),
    );
    let exporter: Vec<_> =
        expanded(&container, &[]).into_keys().filter(|name| name.starts_with("OTEL_EXPORTER")).collect();
    assert_eq!(exporter, ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]);
    assert_eq!(container.volume_mounts, None);
}

#[test]
fn attributes_merge_however_the_user_supplies_theirs() {
    let mut tracing = tracing(json!({}));
    let variable = |field: &str, value: Value| json!({"name": "node", "env": [{"name": "OTEL_RESOURCE_ATTRIBUTES", field: value}]});
    let literal = attributes(&traced(&tracing, variable("value", json!("k8s.node.name=mine"))), &[]);
    assert_eq!((&*literal["k8s.node.name"], &*literal["k8s.pod.name"]), ("mine", "<metadata.name>"));

    let referenced = attributes(
        &traced(&tracing, variable("valueFrom", json!({"configMapKeyRef": {"name": "c", "key": "k"}}))),
        &[],
    );
    assert_eq!((&*referenced["from"], &*referenced["kubeflow.trainjob.name"]), ("source", "mnist"));

    let inherited = [("OTEL_RESOURCE_ATTRIBUTES", "team=vision"), ("OTEL_SERVICE_NAME", "mine")];
    tracing.inherited.learn(kind::CONFIG_MAP, "c", &inherited.map(|(name, _)| name.to_owned()));
    let container = traced(&tracing, json!({"name": "node", "envFrom": [{"configMapRef": {"name": "c"}}]}));
    assert_eq!(attributes(&container, &inherited)["team"], "vision");
    assert_eq!(expanded(&container, &inherited)["OTEL_SERVICE_NAME"], "mine");
}

#[test]
fn a_python_path_that_comes_by_env_from_is_kept() {
    let mut tracing = tracing(json!({"traintrace.dev/python-auto-instrumentation": "true"}));
    tracing.inherited.learn(kind::CONFIG_MAP, "c", &["PYTHONPATH".to_owned()]);
    let container = traced(&tracing, json!({"name": "node", "envFrom": [{"configMapRef": {"name": "c"}}]}));
    assert_eq!(expanded(&container, &[("PYTHONPATH", "/app")])["PYTHONPATH"], "/opt/traintrace/python:/app");
}

#[test]
fn a_bad_setting_gives_way_to_the_layer_beneath() {
    let policies = Policies::from([("team".into(), Ok(from(json!({"sampler": "traceidratio", "samplerArg": "0.5"}))))]);
    let resolved = defaults().resolve_with(
        &policies,
        &from(json!({"traintrace.dev/sampler-arg": "7", "traintrace.dev/tracing": "sometimes"})),
    );
    assert_eq!(resolved.settings.sampler.unwrap().argument().as_deref(), Some("0.5"));
    assert_eq!(
        (resolved.settings.enabled, &*resolved.sources["sampler"], resolved.faults.len()),
        (true, "TracingPolicy team", 2)
    );
}

#[test]
fn flags_are_appended_only_where_they_reach_the_program() {
    let cases = [
        (json!(["--model", "m"]), true),
        (json!(["bash", "-ec", "exec serve \"$@\"", "--"]), true),
        (json!(["sh", "-c", "exec serve \"$@\""]), false),
        (json!(["sh", "-c", "serve"]), false),
        (json!([]), false),
    ];
    for (args, reaches) in cases {
        let mut meta = from(json!({"annotations": {keys::ROLE: "inference-scheduler"}}));
        let mut spec: PodSpec = from(json!({"containers": [{"name": "main", "args": args}]}));
        let warnings = super::pod(&mut meta, &mut spec, &defaults().resolve().settings, &super::Subject::default());
        let appended = spec.containers[0].args.iter().flatten().last().is_some_and(|last| last == "--tracing=true");
        assert_eq!((appended, warnings.is_empty()), (reaches, reaches), "{args}");
    }
}

fn user_variables() -> impl Strategy<Value = Vec<Value>> {
    let names = [
        "TRACEPARENT",
        "BAGGAGE",
        "PYTHONPATH",
        "OTEL_SERVICE_NAME",
        "OTEL_TRACES_SAMPLER_ARG",
        "OTEL_EXPORTER_OTLP_ENDPOINT",
        "OTEL_EXPORTER_OTLP_HEADERS",
        "OTEL_RESOURCE_ATTRIBUTES",
        "OTEL_RESOURCE_ATTRIBUTES_POD_NAME",
    ];
    let variable = |(name, value): (&str, Option<String>)| match value {
        Some(value) => json!({"name": name, "value": value}),
        None => json!({"name": name, "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}),
    };
    prop::collection::btree_map(prop::sample::select(names.to_vec()), prop::option::of("[a-c,=% ]{1,8}[a-c]"), 0..6)
        .prop_map(move |chosen| chosen.into_iter().map(variable).collect())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_user_wins_and_injecting_twice_changes_nothing(variables in user_variables(), shell: bool) {
        let tracing = tracing(json!({keys::TRACEPARENT: CALLER, keys::BAGGAGE: "a=b", "traintrace.dev/python-auto-instrumentation": "true"}));
        let mut spec: PodSpec = from(json!({"containers": [{"name": "node", "command": [if shell { "bash" } else { "python" }], "env": variables}]}));
        let before = expanded(&spec.containers[0], &[]);
        inject(&tracing, &mut spec);
        let (once, after) = (spec.clone(), expanded(&spec.containers[0], &[]));
        for (name, value) in before {
            let is_list = matches!(name.as_str(), "OTEL_RESOURCE_ATTRIBUTES" | "PYTHONPATH");
            prop_assert!(if is_list { after[&name].ends_with(&value) } else { after[&name] == value }, "{}", name);
        }
        prop_assert!(!after["OTEL_RESOURCE_ATTRIBUTES"].contains("$("));
        inject(&tracing, &mut spec);
        prop_assert_eq!(spec, once);
    }

    #[test]
    fn foreign_text_stays_text(text in r"x(\$\(HF_TOKEN\)|[$()%+é,= ]){0,8}x") {
        let member = text.replace([',', '=', 'é'], "");
        let mut tracing = tracing(json!({keys::TRACEPARENT: CALLER, keys::TRACESTATE: format!("k={member}"), keys::BAGGAGE: text}));
        tracing.settings.attributes.insert("note".into(), text.clone());
        let (container, secret) = (traced(&tracing, json!({"name": "node"})), [("HF_TOKEN", "s3cret")]);
        prop_assert_eq!(&attributes(&container, &secret)["note"], &text);
        prop_assert_eq!(&expanded(&container, &secret)["BAGGAGE"], &text);
        prop_assert_eq!(&expanded(&container, &secret)["TRACESTATE"], &format!("k={member}"));
    }

    #[test]
    fn any_annotation_leaves_a_traceable_pod(name in "(sampler|sampler-arg|exporter|exporter-endpoint|protocol|resource-attributes|x)", value in "(http://)?[a-c0-9%$(),=:@é. ]{0,20}") {
        let container = traced(&tracing(json!({format!("traintrace.dev/{name}"): value})), json!({"name": "node"}));
        prop_assert!(container.env.iter().flatten().all(|variable| variable.value.as_deref() != Some("")));
        prop_assert!(env::find(&container, "TRACEPARENT").is_some());
        prop_assert_eq!(&attributes(&container, &[])["kubeflow.trainjob.name"], "mnist");
    }
}
