//! Coverage-guided fuzzing of the parsers that we wrote: `make fuzz`. An input's first byte picks the parser.

#![no_main]

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde_json::Value;
use traintrace::{
    api::env,
    inject::{
        self, Subject,
        job::Surroundings,
        settings::{Defaults, Policies, Settings, parse_pairs},
    },
    trace::context::{self, TraceContext},
    webhook::{admission, patch},
};

const ATTRIBUTES: &str = "OTEL_RESOURCE_ATTRIBUTES";

libfuzzer_sys::fuzz_target!(|input: &[u8]| match input {
    [b'c', text @ ..] => trace_context(&String::from_utf8_lossy(text)),
    [b'a', text @ ..] => resource_attributes(&String::from_utf8_lossy(text)),
    [b'h', body @ ..] => traintrace::check_heartbeat(body),
    [b'{', ..] => admission_review(input),
    _ => {}
});

/// What is accepted is accepted again, unchanged.
fn trace_context(text: &str) {
    if let Ok(parent) = text.parse::<TraceContext>() {
        assert_eq!(parent.to_string().parse(), Ok(parent));
    }
    if let Ok(state) = context::tracestate(text) {
        assert!(state.len() <= 512);
        assert_eq!(context::tracestate(&state), Ok(state));
    }
    if let Ok(baggage) = context::baggage(text) {
        assert_eq!(context::baggage(&baggage), Ok(baggage));
    }
}

/// As an annotation, the text comes back out as it went in. As the container's own variable, it stays and has the last word.
fn resource_attributes(text: &str) {
    let annotations = [("traintrace.dev/resource-attributes".into(), text.into())].into();
    let settings = Defaults::default().resolve_with(&Policies::new(), &annotations).settings;
    let ours = parse_pairs(&attributes_after(&settings, None)).expect("a list of pairs");
    for (key, value) in settings.attributes.iter().filter(|(key, _)| !key.starts_with("k8s.")) {
        assert_eq!(ours.get(key), Some(value));
    }
    let merged = attributes_after(&settings, Some(text));
    assert!(text.trim().is_empty() || merged.ends_with(text));
}

fn attributes_after(settings: &Settings, own: Option<&str>) -> String {
    let container = Container { env: own.map(|own| vec![env::literal(ATTRIBUTES, own)]), ..Container::default() };
    let mut pod = PodSpec { containers: vec![container], ..PodSpec::default() };
    inject::pod(&mut Default::default(), &mut pod, settings, &Subject::default());
    let once = pod.clone();
    inject::pod(&mut Default::default(), &mut pod, settings, &Subject::default());
    assert_eq!(pod, once, "injecting twice changed the pod");
    env::find(&pod.containers[0], ATTRIBUTES).and_then(|variable| variable.value.clone()).expect("the variable")
}

/// Anything is admitted, the patch applies, and the patched pod needs no second one.
fn admission_review(body: &[u8]) {
    let Some(operations) = patch_for(body) else { return };
    let mut review: Value = serde_json::from_slice(body).expect("only JSON gets a patch");
    assert_eq!(patch::apply(&mut review["request"]["object"], operations), Ok(()));
    assert_eq!(patch_for(review.to_string().as_bytes()), None);
}

fn patch_for(body: &[u8]) -> Option<Vec<Value>> {
    let answer = admission::review(body, |_, meta, spec| {
        inject::lone_pod(meta, spec, &Surroundings::default(), Subject::default(), |_| Err("is unknown"))
    });
    assert_eq!(answer["response"]["allowed"], true);
    let patch = BASE64_STANDARD.decode(answer["response"]["patch"].as_str()?).expect("base64");
    Some(serde_json::from_slice(&patch).expect("a JSON patch"))
}
