use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::testing::{json_like, seeded};

const SAMPLE: &str = include_str!("../../../tests/fuzz/seeds/heartbeat");

/// The seed's first byte picks the fuzzer's parser.
fn sample() -> Value {
    serde_json::from_str(&SAMPLE[1..]).unwrap()
}

fn with(pointer: &str, value: Value) -> Result<Heartbeat, Error> {
    let mut report = sample();
    *report.pointer_mut(pointer).unwrap() = value;
    parse(report.to_string().as_bytes())
}

#[test]
fn an_ordinary_report_is_read_as_it_was_sent() {
    assert_eq!(with("/version", json!(1)).unwrap(), serde_json::from_value(sample()).unwrap());
}

#[test]
fn what_cannot_be_true_is_refused_by_name() {
    for (pointer, value, words) in [
        ("", json!({"version": 2, "ranks": "of a new shape"}), "of version 2"),
        ("/version", json!(2), "of version 2"),
        ("/version", json!(0), "its version"),
        ("", json!("text"), "not a heartbeat"),
        ("/ranks", json!(vec![json!({}); 65]), "at most 64 ranks"),
        ("/deaths", json!(vec![json!({}); 20_000]), "at most 256 KiB"),
        ("/traceback", json!("x".repeat(MAX_BYTES)), "at most 256 KiB"),
        ("/rendezvousSeconds", json!(-1), "its rendezvousSeconds"),
        ("/restarts", json!(u32::MAX), "its restarts"),
        ("/program/round", json!(u32::MAX), "its program"),
        ("/ranks/0/rank", json!(-1), "not a heartbeat"),
        ("/ranks/0/rank", json!(1 << 20), "its rank"),
        ("/ranks/0/worldSize", json!(u32::MAX), "its worldSize"),
        ("/ranks/0/step", json!(u64::MAX), "its step"),
        ("/ranks/0/totalSteps", json!(u64::MAX), "its totalSteps"),
        ("/ranks/0/checkpoint/ageSeconds", json!(1e10), "its ageSeconds"),
        ("/ranks/0/idleSeconds", json!(1e30), "its idleSeconds"),
        ("/ranks/0/pace/spread", json!(-2), "its pace"),
        ("/ranks/0/seconds/other", json!(-2), "its seconds"),
        ("/ranks/0/stack/0/line", json!(u32::MAX), "its line"),
        ("/ranks/0/groups/0/size", json!(u32::MAX), "its group size"),
        ("/ranks/0/groups/0/pending/number", json!(u64::MAX), "its collective number"),
        ("/deaths/0/others", json!(u32::MAX), "its rank"),
    ] {
        let refusal = with(pointer, value).unwrap_err().to_string();
        assert!(refusal.contains(words), "{pointer}: {refusal}");
    }
}

#[test]
fn what_is_only_untidy_is_mended() {
    let rank = |pointer: &str, value| with(&format!("/ranks/0/{pointer}"), value).unwrap().ranks.remove(0);
    let death = |pointer: &str, value| with(&format!("/deaths/0/{pointer}"), value).unwrap().deaths.remove(0);
    assert_eq!(rank("seconds/other", json!(-1e-9)).seconds.other, 0.0);
    assert_eq!(rank("span", json!("not a span's ID!")).span, None);
    assert_eq!(rank("stack", json!(vec![json!({}); 99])).stack.len(), MAX_FRAMES);
    assert_eq!(rank("groups", json!(vec![json!({}); 99])).groups.len(), MAX_GROUPS);
    assert_eq!(rank("stack/0/file", json!("€".repeat(99))).stack[0].file, "€".repeat(85));
    assert_eq!(death("message", json!("a\u{1b}[2J\r\nb\u{202e}\u{9b}")).message, "a[2J b");
    assert_eq!(death("time", json!("9000-01-01T00:00:00Z")).time, None);
    assert_eq!(with("/traceback", json!("a\0\n\tb")).unwrap().traceback, "a\n b");
    assert_eq!(with("/deaths", json!(vec![json!({}); 99])).unwrap().deaths.len(), MAX_DEATHS);
}

fn spoil(value: &mut Value, suffix: &str) {
    const NOT_TEXT: [&str; 3] = ["state", "phase", "time"];
    match value {
        Value::String(text) => text.push_str(suffix),
        Value::Array(items) => items.iter_mut().for_each(|item| spoil(item, suffix)),
        Value::Object(fields) => {
            fields.iter_mut().filter(|(key, _)| !NOT_TEXT.contains(&key.as_str())).for_each(|(_, it)| spoil(it, suffix))
        }
        _ => {}
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_report_is_refused_or_within_bounds(mut report in json_like(sample()), suffix in "[\x1b\n\r\"\\\\a€]{0,300}") {
        spoil(&mut report, &suffix);
        check(report.to_string().as_bytes());
    }
}
