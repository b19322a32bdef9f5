//! Decides which ConfigMaps of mounted code to store, and which to delete.

use std::{collections::HashMap, fmt, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use crate::api::object::Key;

/// An unused ConfigMap of this version stays until it is this old, so that jobs run one after another share it too.
const MIN_AGE: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone)]
pub(super) struct Held {
    pub uid: String,
    pub created: Timestamp,
}

/// What a namespace's unfinished jobs ask for.
#[derive(Clone, Copy, Default)]
pub(super) struct Need {
    pub is_watched: bool,
    /// One is older than our lead, so another version of us may have launched it.
    pub has_earlier_job: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Change {
    /// This version, in a namespace.
    Store(Arc<str>),
    /// With its UID.
    Delete(Key, String),
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Store(namespace) => write!(f, "store the Python that watches ranks in namespace {namespace}"),
            Self::Delete(key, _) => write!(f, "delete the unused ConfigMap {key}"),
        }
    }
}

pub(super) fn list(
    held: &HashMap<Key, Held>,
    needs: &HashMap<Arc<str>, Need>,
    current: &str,
    now: Timestamp,
) -> Vec<Change> {
    let is_missing = |namespace: &str| !held.contains_key(&Key::new(namespace, current));
    let missing = needs.iter().filter(|(namespace, need)| need.is_watched && is_missing(namespace));
    let unused = held.iter().filter(|(key, held)| match needs.get(&key.namespace) {
        need if *key.name == *current => need.is_none() && now.duration_since(held.created) >= MIN_AGE,
        need => need.is_none_or(|need| !need.has_earlier_job),
    });
    let stores = missing.map(|(namespace, _)| Change::Store(namespace.clone()));
    stores.chain(unused.map(|(key, held)| Change::Delete(key.clone(), held.uid.clone()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_code_is_where_it_is_needed_and_nowhere_else() {
        let need = |is_watched, has_earlier_job| Some(Need { is_watched, has_earlier_job });
        let store = || Change::Store("team".into());
        let delete = |name| Change::Delete(Key::new("team", name), "uid".into());
        let table = [
            (None, need(true, false), vec![store()]),
            (None, need(false, true), vec![]),
            (Some(("new", 60)), need(false, false), vec![]),
            (Some(("new", 9)), None, vec![]),
            (Some(("new", 10)), None, vec![delete("new")]),
            (Some(("old", 60)), need(true, true), vec![store()]),
            (Some(("old", 60)), need(true, false), vec![store(), delete("old")]),
            (Some(("old", 0)), None, vec![delete("old")]),
        ];
        let now = Timestamp::UNIX_EPOCH;
        for (map, need, expected) in table {
            let aged = |minutes| Held { uid: "uid".into(), created: now - SignedDuration::from_mins(minutes) };
            let held = map.iter().map(|(name, minutes)| (Key::new("team", name), aged(*minutes))).collect();
            let needs = need.iter().map(|need| ("team".into(), *need)).collect();
            assert_eq!(list(&held, &needs, "new", now), expected, "{map:?}");
        }
    }
}
