//! The objects of one kind, kept current by a watch for as long as the mirror lives.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use kube::runtime::watcher::Event;
use parking_lot::{Mutex, MutexGuard};
use tokio::task::JoinSet;

use super::notice::Notice;
use crate::{
    api::kind::Kind,
    cluster::watch::{Lean, Pulse, Source, Watches},
};

const RETRY: Duration = Duration::from_secs(30);

/// What an object is found by, and its UID.
pub type Place = (String, String);

/// A watch, whatever its kind.
pub struct Feed {
    kind: Kind,
    is_needed: bool,
    pub pulse: Pulse,
    /// Dropping it ends the watch.
    _task: JoinSet<()>,
}

pub struct Mirror<V> {
    pub feed: Feed,
    held: Arc<Mutex<Held<V>>>,
}

/// Unlike kube's reflector, it shows the first objects of a long list before the last have come.
pub struct Held<V> {
    objects: BTreeMap<Place, V>,
    listed: HashSet<Place>,
}

impl<V: Lean> Mirror<V> {
    /// One that is not `is_needed` asks seldom while the user may not have it, and not again if the cluster lacks its kind.
    pub fn start(watches: &Watches, source: Source, is_needed: bool, place: fn(&mut V) -> Place) -> Self {
        let held = Arc::new(Mutex::new(Held { objects: BTreeMap::new(), listed: HashSet::new() }));
        let (kind, pulse, mut task, fed) = (source.kind, Pulse::default(), JoinSet::new(), held.clone());
        let (watches, health) = (watches.clone(), pulse.clone());
        task.spawn(async move {
            // A user who may list it and not watch it would else list it again and again.
            while !health.has_listed() && health.refusal().is_none_or(|status| status.code != 404) {
                let watch =
                    watches.clone().watch(source.clone(), health.clone(), |event| fed.lock().apply(event, place));
                tokio::select! { () = watch => {}, () = health.refused(&[403, 404]), if !is_needed => {} }
                tokio::time::sleep(RETRY).await;
            }
        });
        Self { feed: Feed { kind, is_needed, pulse, _task: task }, held }
    }

    pub fn read(&self) -> MutexGuard<'_, Held<V>> {
        self.held.lock()
    }
}

impl Feed {
    /// What the page can do without is good enough while it is listed again.
    pub fn has_answered(&self) -> bool {
        self.pulse.is_settled() || !self.is_needed && self.pulse.has_listed()
    }

    pub fn notice(&self) -> Option<Notice> {
        let error = self.pulse.trouble().filter(|_| self.pulse.is_settled())?;
        Notice::of_watch(self.kind, self.is_needed, self.pulse.refusal().as_deref(), &error)
    }
}

impl<V> Held<V> {
    pub fn all(&self) -> impl Iterator<Item = &V> {
        self.objects.values()
    }

    pub fn under<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a V> + use<'a, V> {
        self.objects
            .range((key.to_owned(), String::new())..(format!("{key}\0"), String::new()))
            .map(|(_, object)| object)
    }

    fn apply(&mut self, event: Event<V>, place: fn(&mut V) -> Place) {
        match event {
            Event::Init => self.listed.clear(),
            Event::InitApply(mut object) => {
                let place = place(&mut object);
                self.listed.insert(place.clone());
                self.objects.insert(place, object);
            }
            Event::InitDone => {
                let listed = std::mem::take(&mut self.listed);
                self.objects.retain(|place, _| listed.contains(place));
            }
            Event::Apply(mut object) => drop(self.objects.insert(place(&mut object), object)),
            Event::Delete(mut object) => drop(self.objects.remove(&place(&mut object))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_shows_as_it_comes_and_drops_what_went_while_we_were_away() {
        let mut held = Held { objects: BTreeMap::new(), listed: HashSet::new() };
        let steps = [
            (Event::Init, ""),
            (Event::InitApply("a/1"), "a/1"),
            (Event::InitDone, "a/1"),
            (Event::Apply("ab/2"), "a/1 ab/2"),
            (Event::Apply("a/3"), "a/1 a/3 ab/2"),
            (Event::Delete("a/1"), "a/3 ab/2"),
            (Event::Init, "a/3 ab/2"),
            (Event::InitApply("ab/2"), "a/3 ab/2"),
            (Event::InitDone, "ab/2"),
        ];
        for (event, expected) in steps {
            held.apply(event, |text| text.split_once('/').map(|(key, uid)| (key.into(), uid.into())).unwrap());
            assert_eq!(Vec::from_iter(held.all().copied()).join(" "), expected);
        }
        assert_eq!((held.under("a").count(), held.under("ab").count()), (0, 1));
    }
}
