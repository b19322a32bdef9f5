//! The mutating pod webhook. It answers from the caches, and always admits.

use std::sync::Arc;

use axum::{body::Body, extract::State, response::IntoResponse};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{StatusCode, header};
use k8s_openapi::{api::core::v1::PodSpec, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde_json::{Value, json};

use super::{
    body::read_body,
    patch::{self, Change},
};
use crate::{
    api::{keys, object::Key, to_json},
    controller::{config::Mode, operator::Operator},
    inject::{
        self, Subject,
        job::{JobTracing, Place},
    },
    trace::context::TraceContext,
};

/// The API server's own limit on a request.
const MAX_BODY: usize = 3 << 20;

pub async fn handle(State(operator): State<Arc<Operator>>, body: Body) -> impl IntoResponse {
    let Some(body) = read_body(body, MAX_BODY).await else {
        operator.metrics.admitted("refused");
        return Err((StatusCode::PAYLOAD_TOO_LARGE, "an AdmissionReview may be at most 3 MiB\n"));
    };
    let review = review(&body, |namespace, meta, spec| mutate(&operator, namespace, meta, spec));
    operator.metrics.admitted(if review["response"].get("patch").is_some() { "injected" } else { "unchanged" });
    Ok(([(header::CONTENT_TYPE, "application/json")], review.to_string()))
}

/// The answer to any bytes at all. `inject` is given the pod's namespace.
pub fn review(body: &[u8], inject: impl FnOnce(&str, &mut ObjectMeta, &mut PodSpec) -> Vec<String>) -> Value {
    let review: Value = serde_json::from_slice(body).unwrap_or_default();
    let request = &review["request"];
    let is_new_pod = request["operation"].as_str().is_none_or(|operation| operation == "CREATE")
        && request["kind"]["kind"].as_str().is_none_or(|kind| kind == "Pod");
    let namespace = request["namespace"].as_str().unwrap_or_default();
    let change = match patch::make(&request["object"], |meta, spec| inject(namespace, meta, spec)) {
        Ok(change) if is_new_pod => change,
        _ => Change {
            warnings: vec!["Tracing was not added: the request does not hold a new pod.".into()],
            ..Change::default()
        },
    };
    let mut response = json!({"uid": request["uid"].as_str().unwrap_or_default(), "allowed": true});
    if !change.operations.is_empty() {
        response["patchType"] = "JSONPatch".into();
        response["patch"] = BASE64_STANDARD.encode(to_json(&change.operations)).into();
    }
    if !change.warnings.is_empty() {
        response["warnings"] = change.warnings.iter().map(|warning| format!("traintrace: {warning}")).collect();
    }
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}

fn mutate(operator: &Operator, namespace: &str, meta: &mut ObjectMeta, spec: &mut PodSpec) -> Vec<String> {
    let labels = meta.labels.clone().unwrap_or_default();
    let label = |key| labels.get(key).map(String::as_str);
    if let Some(set) = label(keys::JOBSET_NAME) {
        let cached = operator.read(|cache| {
            let entry = cache.entry(&Key::new(namespace, set))?;
            Some((entry.train_job.clone()?, entry.observed_record().map(|observed| observed.tracing.clone())))
        });
        match cached {
            // We traced our own pods when we rendered them.
            Some(_) if operator.config.mode == Mode::Standalone => return Vec::new(),
            Some((job, stored)) => {
                let around = operator.surroundings(namespace);
                let mut tracing =
                    stored.unwrap_or_else(|| JobTracing::decide(&job, job.read_spec().ok().as_ref(), &around));
                tracing.report_to(around.heartbeats);
                let attempt = label(keys::RESTART_ATTEMPT).and_then(|attempt| attempt.parse().ok()).unwrap_or(0);
                let place = Place {
                    replicated_job: label(keys::REPLICATED_JOB).unwrap_or_default(),
                    attempt,
                    job_name: None,
                    in_place: false,
                };
                return tracing.inject(&job, &place, meta, spec);
            }
            None if label(keys::INJECT) != Some("true") => return Vec::new(),
            None => {}
        }
    }
    let subject =
        Subject { namespace: Some(namespace).filter(|namespace| !namespace.is_empty()), ..Subject::default() };
    inject::lone_pod(meta, spec, &operator.surroundings(namespace), subject, |name| {
        training_trace(operator, &Key::new(namespace, name)).ok_or("names no traced TrainJob in this namespace")
    })
}

fn training_trace(operator: &Operator, job: &Key) -> Option<TraceContext> {
    operator.read(|cache| cache.record(cache.entry(job)?)?.origin.as_ref()?.parent())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        inject::settings::Defaults,
        testing::{json_like, seeded},
    };

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn any_review_is_admitted_with_a_patch_that_applies(mut pod in json_like(json!({
            "metadata": {"labels": {"app": "x"}, "annotations": {"traintrace.dev/role": "inference-scheduler"}},
            "spec": {"future": 1, "containers": [{"name": "main", "args": ["-c", "x"], "env": [
                {"name": "OTEL_RESOURCE_ATTRIBUTES", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}, "future": 2},
            ]}]},
        }))) {
            let body = json!({"request": {"uid": "u", "object": pod}}).to_string();
            let settings = Defaults::default().resolve().settings;
            let answer = review(body.as_bytes(), |_, meta, spec| inject::pod(meta, spec, &settings, &Subject::default()));
            prop_assert_eq!(&answer["response"]["allowed"], true);
            if let Some(encoded) = answer["response"]["patch"].as_str() {
                let unknown_fields = pod.to_string().matches("future").count();
                patch::apply_to(&mut pod, serde_json::from_slice(&BASE64_STANDARD.decode(encoded)?)?)?;
                prop_assert_eq!(pod.to_string().matches("future").count(), unknown_fields);
            }
        }
    }
}
