use k8s_openapi::api::core::v1::{Container, PodSpec};
use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use crate::{
    api::{env, keys},
    inject::{self, settings::Defaults, subject::Subject},
    testing::{from, seeded},
};

const VLLM: &str = "inference-server";
const SCHEDULER: &str = "inference-scheduler";
const OURS: &str = "http://collector:4317";
const BOTH: [&str; 4] = ["--otlp-traces-endpoint", OURS, "--collect-detailed-traces", "all"];

/// The arguments that were appended, the container, and the warnings.
fn traced_with(defaults: &Defaults, role: &str, mut container: Value) -> (Vec<String>, Container, String) {
    container["name"] = "server".into();
    let given = container["args"].as_array().map_or(0, Vec::len);
    let mut spec: PodSpec = from(json!({"containers": [container]}));
    let inject = |spec: &mut PodSpec| {
        let mut meta = from(json!({"annotations": {keys::ROLE: role}}));
        inject::pod(&mut meta, spec, &defaults.resolve().settings, &Subject::default())
    };
    let warnings = inject(&mut spec).join(" ");
    let once = spec.containers[0].clone();
    inject(&mut spec);
    assert_eq!(spec.containers[0], once, "injecting twice");
    (once.args.iter().flatten().skip(given).cloned().collect(), once, warnings)
}

fn at(endpoint: &str) -> Defaults {
    let policy = from(json!({"exporterEndpoint": endpoint, "headersSecretRef": {"name": "otlp"}}));
    Defaults { policy, ..Defaults::default() }
}

fn value<'a>(container: &'a Container, setting: &str) -> Option<&'a str> {
    env::find(container, &format!("OTEL_EXPORTER_OTLP_{setting}")).map(|found| found.value.as_deref().unwrap_or("…"))
}

fn literal(name: &str, value: &str) -> Value {
    json!([{"name": name, "value": value}])
}

fn secret(name: &str) -> Value {
    json!([{"name": name, "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}])
}

fn script(text: &str) -> Value {
    json!(["bash", "-c", text, "--"])
}

#[test]
fn what_cannot_hold_a_flag_does_not_withhold_ours() {
    let env_from = json!([{"secretRef": {"name": "hf-token"}}]);
    let table = [
        json!({"args": ["m", "--api-key", "$(KEY)"], "env": secret("KEY")}),
        json!({"args": ["m", "--api-key=$(KEY)"], "env": secret("KEY")}),
        json!({"args": ["$(MODEL_ID)"], "env": secret("MODEL_ID")}),
        json!({"command": ["vllm", "serve", "$(NAME)", "--port", "$(PORT)"], "envFrom": env_from}),
        json!({"args": ["m", "--config-format", "hf", "--served-model-name=my--otlp"]}),
        json!({"args": ["m"], "env": literal("NOTES", "--otlp-traces-endpoint")}),
        json!({"command": script("# --otlp-traces-endpoint is added\nvllm serve m \"$@\"")}),
        json!({"command": script("hf auth login $TOKEN\nvllm serve m \"$@\""), "env": secret("TOKEN")}),
        json!({"command": script("LOG_ARGS=--quiet\necho LOG_ARGS=$LOG_ARGS\nvllm serve m $LOG_ARGS \"$@\""), "envFrom": env_from}),
        json!({"command": script("vllm serve m $VLLM_ADDITIONAL_ARGS $@"), "env": literal("VLLM_ADDITIONAL_ARGS", ""), "envFrom": env_from}),
    ];
    for container in table {
        let (added, _, warnings) = traced_with(&at(OURS), VLLM, container.clone());
        assert_eq!((added, &*warnings), (BOTH.map(String::from).to_vec(), ""), "{container}");
    }
}

#[test]
fn a_config_file_may_hold_the_flags() {
    let (added, _, warnings) = traced_with(&at(OURS), VLLM, json!({"args": ["--config", "/etc/vllm.yaml"]}));
    assert!(added.is_empty() && warnings.contains(&BOTH.join(" ")) && warnings.contains("--config"), "{warnings}");
}

#[test]
fn vllm_is_given_the_whole_url() {
    let exact = Defaults { per_signal: true, ..at("http://c/spans/") };
    let own = json!([
        {"name": "OTEL_EXPORTER_OTLP_ENDPOINT", "value": "http://mine:4318"},
        {"name": "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "value": "http/protobuf"},
    ]);
    let table = [
        (at("http://c:4318/"), json!([]), "http://c:4318/v1/traces", Some("http://c:4318")),
        (at("http://c/otlp/v1/traces"), json!([]), "http://c/otlp/v1/traces", Some("http://c/otlp")),
        (exact, json!([]), "http://c/spans/", None),
        (at(OURS), own, "$(OTEL_EXPORTER_OTLP_ENDPOINT)/v1/traces", Some("http://mine:4318")),
    ];
    for (defaults, variables, url, base) in table {
        let (added, container, _) = traced_with(&defaults, VLLM, json!({"args": ["m"], "env": variables}));
        assert_eq!((&*added[1], value(&container, "ENDPOINT")), (url, base));
    }
}

#[test]
fn vllms_own_endpoint_gets_neither_our_protocol_nor_our_token() {
    let table = [
        ("grpc://mine:4317", false),
        ("$(MINE)", false),
        ("http://c:4318/v1/traces", true),
        ("$(OTEL_EXPORTER_OTLP_ENDPOINT)/v1/traces", true),
    ];
    for (endpoint, is_ours) in table {
        let given = json!({"args": ["m", "--otlp-traces-endpoint", endpoint]});
        let (_, container, _) = traced_with(&at("http://c:4318"), VLLM, given);
        let has = ["TRACES_PROTOCOL", "HEADERS"].map(|setting| value(&container, setting).is_some());
        assert_eq!(has, [is_ours; 2], "{endpoint}");
    }
}

#[test]
fn the_scheduler_gets_a_grpc_endpoint_or_a_warning() {
    let table = [
        ("http://c:4317", "http://c:4317", "grpc"),
        ("https://c:4318/v1/traces", "https://c:4317", "grpc"),
        ("http://[::1]:4318/", "http://[::1]:4317", "grpc"),
        ("http://$(HOST_IP):4318", "http://$(TRAINTRACE_HOST_IP):4317", "grpc"),
        ("http://c:4318/tenant", "http://c:4318/tenant", "http/protobuf"),
        ("https://otlp.example.com", "https://otlp.example.com", "http/protobuf"),
    ];
    for (ours, endpoint, protocol) in table {
        let (_, container, warnings) = traced_with(&at(ours), SCHEDULER, json!({"args": ["--pool-name=p"]}));
        assert_eq!((value(&container, "ENDPOINT"), value(&container, "PROTOCOL")), (Some(endpoint), Some(protocol)));
        assert_eq!(warnings.contains("traintrace.dev/exporter-endpoint"), protocol != "grpc", "{ours}: {warnings}");
    }
    let own = json!({"args": ["--pool-name=p"], "env": literal("OTEL_EXPORTER_OTLP_ENDPOINT", "http://mine:4318")});
    let (_, container, warnings) = traced_with(&at(OURS), SCHEDULER, own);
    assert!(value(&container, "ENDPOINT") == Some("http://mine:4318") && warnings.contains("4317"), "{warnings}");
}

/// A role, a flag of ours, and a way for the user to spell it.
fn spellings() -> impl Strategy<Value = (&'static str, &'static str, String)> {
    let vllm = (select(vec![BOTH[0], BOTH[2]]), 5..30_usize, any::<bool>(), select(vec!["=", " "])).prop_map(
        |(flag, length, underscores, separator)| {
            let name = flag[2..length.min(flag.len())].replace('-', if underscores { "_" } else { "-" });
            (VLLM, flag, format!("--{name}{separator}mine"))
        },
    );
    let scheduler = select(vec!["--tracing=false", "-tracing=false", "--tracing", "-tracing"]);
    prop_oneof![3 => vllm, 1 => scheduler.prop_map(|spelling| (SCHEDULER, "--tracing=true", spelling.to_owned()))]
}

/// A container that passes the flag by way of a variable, or else directly.
fn passing(flag: &str, variable: Option<&str>, form: usize) -> Value {
    let (kubelet, shell) =
        variable.map_or((flag.into(), flag.into()), |name| (format!("$({name})"), format!("${{{name}}}")));
    let words: Vec<_> = ["m", "--enforce-eager"].into_iter().chain(kubelet.split(' ')).collect();
    match form {
        0 => json!({"args": words}),
        1 => json!({"command": words, "args": ["--port=1"]}),
        2 => json!({"command": script("exec serve \"$@\""), "args": words}),
        3 => json!({"command": script(&format!("serve m {kubelet} \"$@\""))}),
        4 => json!({"command": script(&format!("eval \"exec serve m \\\n  {shell} \\\n  $@\""))}),
        5 => json!({"command": script(&format!("more=\"{shell}\"\nserve m $more \"$@\""))}),
        6 => json!({"command": script(&format!("more=({shell})\nserve m \"${{more[@]}}\" \"$@\""))}),
        _ => json!({"command": script(&format!("serve m {} \"$@\"", shell.replace(['{', '}'], "")))}),
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn the_user_wins_at_every_flag_wherever_they_set_it(
        (role, ours, theirs) in spellings(),
        name in select(vec!["VLLM_ADDITIONAL_ARGS", "extra_flags", "MINE"]),
        source in select(vec!["inline", "value", "nested", "valueFrom", "nested valueFrom", "envFrom"]),
        form in 0..8_usize,
    ) {
        let mut container = passing(&theirs, (source != "inline").then_some(name), form);
        let outer = literal(name, "--port=1 $(INNER)")[0].clone();
        match source {
            "value" => container["env"] = literal(name, &theirs),
            "nested" => container["env"] = json!([literal("INNER", &theirs)[0], outer]),
            "valueFrom" => container["env"] = secret(name),
            "nested valueFrom" => container["env"] = json!([secret("INNER")[0], outer]),
            "envFrom" => container["envFrom"] = json!([{"configMapRef": {"name": "c"}}]),
            _ => {}
        }
        let (added, _, warnings) = traced_with(&at(OURS), role, container.clone());
        let others: Vec<_> = BOTH.chunks(2).filter(|flag| role == VLLM && flag[0] != ours).flatten().copied().collect();
        if source.ends_with("From") {
            prop_assert!(added.is_empty() && warnings.contains(ours), "{}: {:?} {}", container, added, warnings);
        } else {
            prop_assert!(added == others && warnings.is_empty(), "{}: {:?} {}", container, added, warnings);
        }
    }

    #[test]
    fn any_command_line_can_be_read(text in r#"(--otlp|--|[-+=:$(){}"'\\#é \nAB@]){0,24}"#) {
        let container = json!({"command": script(&text), "args": [text], "env": literal("A", &text)});
        let (added, ..) = traced_with(&at(OURS), VLLM, container);
        prop_assert!(BOTH.map(String::from).ends_with(&added));
    }
}

#[test]
fn additional_arguments_win_even_where_only_an_entrypoint_could_read_them() {
    let added = |variables| traced_with(&at(OURS), VLLM, json!({"args": ["m"], "env": variables})).0;
    assert_eq!(added(literal("VLLM_ADDITIONAL_ARGS", "--collect-detailed-traces model")), BOTH[..2]);
    assert_eq!(added(literal("VLLM_ADDITIONAL_ARGS", "--otlp-traces-endpoint mine")), BOTH[..0]);
    assert_eq!(added(secret("VLLM_ADDITIONAL_ARGS")), BOTH[..0]);
}
