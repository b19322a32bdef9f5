use std::sync::Arc;

use opentelemetry::KeyValue;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{choice::choose, document, retell::retell};
use crate::{
    api::record::Record,
    cli::plugin::{compare::Comparison, explanation::Explanation, output, page, screen},
    observed::{family::Family, pod::SeenPod},
    telemetry::span_data::job_spans,
    testing::{CALLER, at, from, json_like, pod, seeded, train_job},
    trace::{span::attributes, timeline},
};

fn crash() -> Value {
    json!({
        "id": "crash", "kind": "Exception", "detail": "raised ValueError: bad label 7", "rank": 1, "worldSize": 2,
        "location": "train.py:42", "step": 30, "pod": "mnist-node-0-1-x", "node": "gpu-1", "fix": "Mend it",
        "slot": {"replicatedJob": "node"}, "since": at(20), "announced": at(20), "log": "Traceback\nValueError",
    })
}

fn hang() -> Value {
    let stacks = json!([{"ranks": "0", "count": 1, "frames": [{"file": "data.py", "line": 88}]}]);
    let detail = "rank 0 is in load: slowly";
    json!({"id": "hang", "kind": "NoProgress", "detail": detail, "since": at(10), "announced": at(30), "stacks": stacks})
}

/// A job of two pods that runs, with these fields in its record.
fn job(fields: Value) -> (Family, Record) {
    let mut record = json!({
        "state": "Running", "since": at(3), "origin": {"traceparent": CALLER, "budget": 2000},
        "launches": [{"replicatedJob": "node", "attempt": 0, "time": at(0)}],
        "stints": [{"index": 0, "attempt": 0, "from": at(0)}],
    });
    json_patch::merge(&mut record, &fields);
    let running = |rank| Arc::new(pod(rank, Some(2), json!({"state": {"running": {"startedAt": at(3)}}})));
    let family =
        Family { train_job: Arc::new(train_job(json!({}))), pods: vec![running(0), running(1)], ..Family::default() };
    (family, from(record))
}

fn failed() -> (Family, Record) {
    let point =
        |second| json!({"time": at(second), "step": second, "stepSeconds": 0.5, "loss": 0.25, "totalSteps": 99});
    job(json!({
        "state": "Failed", "since": at(25), "reason": "FailedJobs", "cause": "Exception", "message": "It raised",
        "stints": [{"index": 0, "attempt": 0, "from": at(0), "until": at(25), "end": "FailedJobs"}],
        "findings": [crash(), hang()],
        "failures": [{"attempt": 0, "time": at(20), "pod": "mnist-node-0-1-x", "rank": 1, "reason": "Error"}],
        "recoveries": [{"index": 0, "time": at(4), "until": at(6), "decision": "InPlace", "stepsLost": 1}],
        "totals": {"schedulingMillis": 3000, "runningMillis": 22000, "goodMillis": 11000, "pods": 2, "training": {"compute": 22}},
        "training": {
            "progress": point(20), "series": [point(5), point(20)], "ranks": "97", "run": {"step": 20},
            "checkpoints": [{"step": 9, "time": at(9)}],
        },
        "setup": {"image": "trainer", "pods": 2, "nodes": ["gpu-0"]},
    }))
}

/// The job's spans as the exporter gets them, in OTLP's JSON.
fn sent((family, record): &(Family, Record)) -> Vec<Value> {
    let attribute = |KeyValue { key, value, .. }: &KeyValue| {
        let value = match value {
            opentelemetry::Value::Bool(flag) => json!({"boolValue": flag}),
            opentelemetry::Value::I64(number) => json!({"intValue": number.to_string()}),
            opentelemetry::Value::F64(number) => json!({"doubleValue": number}),
            text => json!({"stringValue": text.as_str()}),
        };
        json!({"key": key.as_str(), "value": value})
    };
    let nanos = |time| jiff::Timestamp::try_from(time).unwrap().as_nanosecond().to_string();
    let spans = job_spans(&family.train_job, record.origin.as_ref().unwrap(), timeline::spans(family, record, None));
    let encode = |span: &opentelemetry_sdk::trace::SpanData| {
        let status = match &span.status {
            opentelemetry::trace::Status::Error { description } => json!({"code": 2, "message": description}),
            _ => json!({}),
        };
        json!({
            "traceId": span.span_context.trace_id().to_string(), "spanId": span.span_context.span_id().to_string(),
            "parentSpanId": span.parent_span_id.to_string(), "name": span.name, "status": status,
            "startTimeUnixNano": nanos(span.start_time), "endTimeUnixNano": nanos(span.end_time),
            "attributes": Vec::from_iter(span.attributes.iter().map(attribute)),
        })
    };
    spans.iter().map(encode).collect()
}

fn otlp(spans: &[Value]) -> Value {
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
}

fn read(bytes: &[u8], wanted: Option<&str>) -> anyhow::Result<Explanation> {
    Ok(retell(&choose(document::read(bytes)?, wanted, "t.json")?))
}

fn explained(spans: &[Value]) -> Explanation {
    read(otlp(spans).to_string().as_bytes(), None).unwrap()
}

/// The text of the closing span's record.
fn carried(spans: &mut [Value]) -> &mut Value {
    let attributes = spans.last_mut().unwrap()["attributes"].as_array_mut().unwrap();
    &mut attributes.iter_mut().find(|it| it["key"] == attributes::RECORD).unwrap()["value"]["stringValue"]
}

#[test]
fn a_finding_that_was_sent_gives_a_running_jobs_own_verdict() {
    let sent_at_once = |mut finding: Value| {
        json_patch::merge(
            &mut finding,
            &json!({"since": at(20), "announced": at(20), "slot": {"replicatedJob": "node"}}),
        );
        finding
    };
    let findings = [
        crash(),
        hang(),
        sent_at_once(
            json!({"kind": "OOMKilled", "detail": "was OOMKilled", "pod": "p", "container": "node", "node": "n"}),
        ),
        sent_at_once(json!({"kind": "NodeLost", "detail": "stopped answering", "pod": "p", "node": "n"})),
        sent_at_once(json!({"kind": "CollectiveMismatch", "detail": "ranks 0 and 1 disagree"})),
        sent_at_once(json!({"kind": "Exit", "detail": "exited", "pod": "p", "container": "proxy", "sidecar": true})),
        sent_at_once(json!({"kind": "Straggler", "detail": "rank 1 is slow", "rank": 1})),
    ];
    for finding in findings {
        let job = job(json!({"since": at(2), "findings": [finding]}));
        let traced = explained(&sent(&job));
        let live = Explanation::new(&job.0, Some(job.1), traced.as_of);
        assert_eq!(
            (traced.verdict, traced.sequel, &traced.findings[0].fix),
            (live.verdict, live.sequel, &live.findings[0].fix)
        );
    }
}

#[test]
fn a_trace_that_has_not_ended_says_only_what_was_last_heard() {
    let restart = json!([{"time": at(31), "until": at(40), "decision": "InPlace"}]);
    let stall = json!([{"replicatedJob": "node", "reason": "Unschedulable", "message": "0/3 nodes fit", "pod": "p"}]);
    let (mut unplaced, record) = job(json!({"stalls": stall}));
    unplaced.pods = vec![Arc::new(SeenPod { name: "p".into(), ..pod(0, None, json!({})) })];
    let stuck = sent(&(unplaced, record));
    let mut placed = sent(&job(json!({})));
    placed.extend(stuck.iter().filter(|span| span["name"] == "pod.stuck Unschedulable").cloned());
    let placed = json!(placed).to_string().replace("mnist-node-0-0-x", "p");
    let cases = [
        (sent(&job(json!({}))), "Running", "after 2.0s, the job had not ended."),
        (
            sent(&job(json!({"findings": [hang()], "recoveries": restart}))),
            "Running",
            "after 40s, the job had not ended.",
        ),
        (stuck, "Pending", "after 1.0s, the job was stuck on Unschedulable (pod p): 0/3 nodes fit."),
        (serde_json::from_str(&placed).unwrap(), "Running", "after 2.0s, the job had not ended."),
    ];
    for (spans, state, expected) in cases {
        let job = explained(&spans);
        assert_eq!((job.state.name(), job.verdict), (state, format!("When its last span was sent, {expected}")));
        assert!(job.time.is_empty() && job.lacks[0].starts_with("The closing span"));
    }
}

#[test]
fn a_record_that_is_cut_or_absurd_gives_way_to_the_spans() {
    let whole = explained(&sent(&failed()));
    let damages: [fn(&str) -> String; 3] = [
        |record| record[..200].into(),
        |record| record.replace("22000", &i64::MAX.to_string()),
        |record| record.replace("2027-", "9999-"),
    ];
    for damage in damages {
        let mut spans = sent(&failed());
        spans.retain(|span| span["name"] != "trainjob.finding NoProgress");
        *carried(&mut spans) = damage(carried(&mut spans).as_str().unwrap()).into();
        let job = explained(&spans);
        assert!(job.lacks[0].contains("cut short or damaged"), "{:?}", job.lacks);
        assert_eq!(
            (&job.verdict, &job.reason, &job.time, job.training, job.goodput),
            (&whole.verdict, &whole.reason, &whole.time, whole.training, whole.goodput)
        );
    }
}

#[test]
fn the_spans_that_a_sampler_dropped_are_counted() {
    let mut spans = sent(&failed());
    spans.retain(|span| span["name"] != "pod node-1");
    let lacks = explained(&spans).lacks;
    assert!(
        lacks[1].starts_with("The spans of 1 of 2 pods") && lacks[2].starts_with("The parents of 1 span"),
        "{lacks:?}"
    );

    let identity = spans[0]["attributes"].take();
    spans[0]["name"] = "rank 0".into();
    let resource = json!({"resource": {"attributes": identity}, "scopeSpans": [{"spans": [spans[0]]}]});
    let job = read(json!({"resourceSpans": [resource]}).to_string().as_bytes(), None).unwrap();
    assert!(job.name == "mnist" && job.lacks[0].starts_with("The operator's spans"), "{:?}", job.lacks);
}

#[test]
fn however_it_was_saved_a_trace_reads_the_same() {
    let spans = sent(&failed());
    let (compact, pretty) = (otlp(&spans).to_string(), format!("{:#}", otlp(&spans)));
    let lines = String::from_iter(spans.chunks(1).rev().map(|span| format!("{}\r\n", otlp(span))));
    let forms: [Vec<u8>; 7] = [
        format!("\u{feff}{}", pretty.replace('\n', "\r\n")).into(),
        format!("\u{feff}{compact}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("{{\"resourceMetrics\": []}}\n{lines}{lines}").into(),
        compact.replace("resourceSpans", "batches").replace("\"code\":2", "\"code\":\"STATUS_CODE_ERROR\"").into(),
        compact.replace("\"code\":2", "\"code\":\"2\"").into(),
        compact.replace("4bf92f3577b34da6a3ce929d0e0e4736", "S/kvNXezTaajzpKdDg5HNg==").into(),
        format!("{{\"result\": {compact}}}").into(),
    ];
    for form in forms {
        assert_eq!(json!(read(&form, None).unwrap()), json!(explained(&spans)));
    }
}

#[test]
fn what_is_no_trace_of_one_job_is_refused_with_the_reason() {
    let ours = otlp(&sent(&failed())).to_string();
    let namesake = ours.replace("5c1f6a52", "00000000").replace("4bf92f35", "11111111");
    let two = format!("{ours}\n{namesake}");
    let cases = [
        (&two[..two.len() - 9], None, "cut short at line 2"),
        ("", None, "holds no spans"),
        ("<html>\x1b[2J", None, "is not JSON"),
        (r#"{"kind": "TrainJob"}"#, None, "holds no spans"),
        (r#"[{"traceId": "zipkin"}]"#, None, "JSON of another kind"),
        (
            r#"{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "", "spanId": ""}]}]}]}"#,
            None,
            "has valid IDs and times",
        ),
        (&ours.replace("kubeflow.", "shop."), None, "none of a TrainJob"),
        (&ours, Some("other"), "no such job; give one of these in its place:\n  mnist@t.json  (team/mnist, from 2027-"),
        (
            &two,
            Some("mnist"),
            "has 2 jobs; give one of these in its place:\n  00000000-0d0b-4c57-9a55-3f1f5d1f0a01@t.json",
        ),
    ];
    for (text, wanted, expected) in cases {
        let error = read(text.as_bytes(), wanted).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let chosen = "1111111177b34da6a3ce929d0e0e4736".to_owned();
    assert_eq!(read(two.as_bytes(), Some(&chosen)).unwrap().trace_id, Some(chosen));
}

/// Whatever can be read can be drawn.
fn draw(document: &Value) {
    let explain = || read(document.to_string().as_bytes(), None).ok();
    let Some((job, again)) = explain().zip(explain()) else { return };
    assert!(output::json(&job).is_ok() && page::file(&job).len() < 1 << 20 && !screen::explanation(&job).is_empty());
    assert!(output::json(&Comparison::new(again.into(), explained(&sent(&failed())).into())).is_ok());
}

fn without_record() -> Value {
    let mut spans = sent(&failed());
    *carried(&mut spans) = "".into();
    otlp(&spans)
}

fn record() -> Value {
    serde_json::from_str(carried(&mut sent(&failed())).as_str().unwrap()).unwrap()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn no_span_makes_it_panic(document in json_like(without_record())) {
        draw(&document);
    }

    #[test]
    fn no_record_makes_it_panic(record in json_like(record())) {
        let mut spans = sent(&failed());
        *carried(&mut spans) = record.to_string().into();
        draw(&otlp(&spans));
    }
}
