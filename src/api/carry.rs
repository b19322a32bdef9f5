//! Reads and writes a record without losing what a newer release put in it.
//!
//! During a rolling upgrade or after a rollback, an older operator works on a newer one's records. It reads the fields that
//! it knows, and puts the others back wherever they were.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::{Map, Value, json};

use super::record::{Record, State};

/// The first of these that a list's item has tells it from its neighbours.
const IDENTITIES: [&str; 6] = ["id", "index", "spell", "pod", "replicatedJob", "reason"];

/// Under this key, what is carried for a list holds the unknown fields of its items. No field can have such a name.
const ITEMS: &str = "[]";

pub fn read(mut stored: Value) -> serde_json::Result<Record> {
    // An unknown state is read as the default. The conditions still say whether the job is over.
    let state = stored.get("state").filter(|state| state.is_string() && State::deserialize(*state).is_err()).cloned();
    if state.is_some() {
        stored["state"] = json!(State::default());
    }
    let mut record = Record::deserialize(&stored)?;
    let mut unknown = difference(&stored, &json!(record));
    if let Some(state) = state {
        unknown.get_or_insert_default()["state"] = state;
    }
    record.carried = unknown.map(Box::new);
    Ok(record)
}

pub fn write(record: &Record) -> Value {
    let mut written = json!(record);
    if let Some(carried) = &record.carried {
        if let Some(state) = carried.get("state").filter(|_| record.state == State::default()) {
            written["state"] = state.clone();
        }
        graft(&mut written, carried);
    }
    written
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Record>, D::Error> {
    Option::deserialize(deserializer)?.map(read).transpose().map_err(D::Error::custom)
}

pub(super) fn serialize<S: Serializer>(record: &Option<Record>, serializer: S) -> Result<S::Ok, S::Error> {
    record.as_ref().map(write).serialize(serializer)
}

/// What `stored` has and `known` lacks. An item of a list keeps its identity, and its attempt if it has one.
fn difference(stored: &Value, known: &Value) -> Option<Value> {
    match (stored, known) {
        (Value::Object(stored), Value::Object(known)) => {
            let extra = |(key, value): (&String, &Value)| {
                Some((key.clone(), known.get(key).map_or(Some(value.clone()), |known| difference(value, known))?))
            };
            Some(Map::from_iter(stored.iter().filter_map(extra))).filter(|extra| !extra.is_empty()).map(Value::Object)
        }
        (Value::Array(stored), Value::Array(known)) => {
            let extra = |(item, known)| Some(json!({"of": identity(known), "extra": difference(item, known)?}));
            let items = Vec::from_iter(stored.iter().zip(known).filter_map(extra));
            (!items.is_empty()).then(|| json!({ITEMS: items}))
        }
        _ => None,
    }
}

fn graft(known: &mut Value, carried: &Value) {
    match (known, carried) {
        (Value::Object(known), Value::Object(carried)) => {
            for (key, value) in carried {
                match known.get_mut(key) {
                    Some(known) => graft(known, value),
                    // We have emptied that list since.
                    None if value.get(ITEMS).is_some() => {}
                    None => drop(known.insert(key.clone(), value.clone())),
                }
            }
        }
        (Value::Array(items), carried) => {
            let carried = carried[ITEMS].as_array().map_or(&[][..], Vec::as_slice);
            for item in items {
                let own = identity(item);
                carried.iter().filter(|entry| entry["of"] == own).for_each(|entry| graft(item, &entry["extra"]));
            }
        }
        _ => {}
    }
}

fn identity(item: &Value) -> Value {
    json!([IDENTITIES.iter().find_map(|key| item.get(key)), item.get("attempt")])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    fn newer() -> Value {
        json!({
            "version": 9,
            "state": "Hibernating",
            "forecasts": [{"kind": "Rain"}],
            "totals": {"queuedMillis": 1, "stalledMillis": 2},
            "stints": [{"index": 0, "attempt": 0, "from": at(0), "step": 7}, {"index": 1, "attempt": 1, "from": at(5), "step": 8}],
        })
    }

    #[test]
    fn a_newer_record_is_written_back_as_it_was() {
        assert_eq!(write(&read(newer()).unwrap()), newer());
    }

    #[test]
    fn what_is_carried_follows_its_item_through_our_own_changes() {
        let mut record = read(newer()).unwrap();
        record.stints.remove(0);
        (record.state, record.totals.queued_millis) = (State::Running, 3);
        let mut expected = newer();
        expected["stints"].as_array_mut().unwrap().remove(0);
        (expected["state"], expected["totals"]["queuedMillis"]) = (json!("Running"), json!(3));
        assert_eq!(write(&record), expected);

        record.stints.clear();
        assert_eq!(write(&record).get("stints"), None);
    }

    #[test]
    fn a_record_of_our_own_carries_nothing_and_a_malformed_one_is_an_error() {
        assert_eq!(read(json!({"state": "Running", "attempt": 1})).unwrap().carried, None);
        assert!(read(json!({"attempt": "one"})).is_err() && read(json!("text")).is_err());
    }
}
