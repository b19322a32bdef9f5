//! When a routine status change is written. Turns in a job's life never come here: they are written at once.
//!
//! A status write costs the API server more than a whole launch does. So a change waits for others to join it, then for
//! its share of a steady rate. While a namespace's launches and turns come faster than that, they have all of it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::time::Instant;

const DEBOUNCE: Duration = Duration::from_millis(500);
/// A line that would take longer than this moves faster.
const MAX_WAIT: Duration = Duration::from_secs(30);
/// 50 a second for each namespace, which is what Kubeflow Trainer allows itself in all.
const SPACING: Duration = Duration::from_millis(20);
/// A namespace that has been quiet for this long has saved up that much of its rate.
const CREDIT: Duration = Duration::from_secs(1);
/// A flood is over this long after the last of it.
const LULL: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Pace(HashMap<Arc<str>, Lane>);

#[derive(Default)]
struct Lane {
    /// When the launches and turns so far would be done, had they kept to the rate.
    urgent_until: Option<Instant>,
    last_slot: Option<Instant>,
}

/// One job's unwritten change.
#[derive(Clone, Copy)]
pub struct Change {
    due: Instant,
    paced: bool,
}

impl Change {
    /// One that waits for the debounce alone, and takes nobody's slot.
    pub fn unpaced(now: Instant) -> Self {
        Self { due: now + DEBOUNCE, paced: false }
    }
}

impl Pace {
    pub fn note_urgent(&mut self, namespace: &Arc<str>, now: Instant) {
        let until = &mut self.lane(namespace, now).urgent_until;
        *until = Some((until.map_or(now, |until| until.max(now)) + SPACING).min(now + CREDIT + LULL));
    }

    /// Gives a change the namespace's next free slot.
    pub fn book(&mut self, namespace: &Arc<str>, now: Instant) -> Change {
        let lane = self.lane(namespace, now);
        let earliest = (now + DEBOUNCE).checked_sub(CREDIT).unwrap_or(now);
        let slot = lane.last_slot.map_or(earliest, |last| (last + SPACING).clamp(earliest, now + MAX_WAIT));
        lane.last_slot = Some(slot);
        Change { due: slot.max(now + DEBOUNCE), paced: true }
    }

    /// How long until it is worth asking again. Zero if the change is due.
    pub fn wait(&mut self, namespace: &Arc<str>, change: &mut Change, now: Instant) -> Duration {
        let urgent_until = self.0.get(namespace).and_then(|lane| lane.urgent_until);
        // A slot that falls into a flood is lost, not saved up.
        if change.paced && change.due <= now && urgent_until.is_some_and(|until| until > now + CREDIT) {
            *change = self.book(namespace, now);
        }
        change.due.duration_since(now)
    }

    fn lane(&mut self, namespace: &Arc<str>, now: Instant) -> &mut Lane {
        // Namespaces come and go, so idle ones are forgotten before the map would grow.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, lane| lane.last_slot.max(lane.urgent_until).is_some_and(|last| now - last < CREDIT));
        }
        self.0.entry(namespace.clone()).or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(pace: &mut Pace, namespace: &str, changes: usize, now: Instant) -> Vec<Duration> {
        let mut wait = |_| {
            let mut change = pace.book(&namespace.into(), now);
            pace.wait(&namespace.into(), &mut change, now)
        };
        (0..changes).map(&mut wait).collect()
    }

    /// How long a change waits that comes two seconds into a run of launches in `launching`.
    fn wait_among_launches(book: fn(&mut Pace, Instant) -> Change, launching: &str, rate: u32, seconds: u32) -> f64 {
        let (mut pace, start, mut change) = (Pace::default(), Instant::now(), None);
        let at = |tick: u32| start + Duration::from_secs(1) * tick / rate;
        let is_written = |tick: &u32| {
            if *tick < seconds * rate {
                pace.note_urgent(&launching.into(), at(*tick));
            }
            *tick >= 2 * rate && {
                let change = change.get_or_insert_with(|| book(&mut pace, at(*tick)));
                pace.wait(&"a".into(), change, at(*tick)).is_zero()
            }
        };
        f64::from((0..).find(is_written).unwrap()) / f64::from(rate) - 2.0
    }

    fn paced(pace: &mut Pace, now: Instant) -> Change {
        pace.book(&"a".into(), now)
    }

    #[test]
    fn a_handful_of_changes_wait_only_for_the_debounce() {
        assert_eq!(waits(&mut Pace::default(), "a", 50, Instant::now()), [DEBOUNCE; 50]);
    }

    #[test]
    fn many_changes_are_spread_out_up_to_a_limit_and_delay_no_other_namespace() {
        let (mut pace, now) = (Pace::default(), Instant::now());
        let many = waits(&mut pace, "busy", 10_000, now);
        assert_eq!((many[150] - many[100], many[9_999]), (Duration::from_secs(1), MAX_WAIT));
        assert_eq!(waits(&mut pace, "quiet", 1, now), [DEBOUNCE]);
        assert_eq!(waits(&mut pace, "busy", 1, now + MAX_WAIT), [DEBOUNCE]);
    }

    #[test]
    fn a_change_waits_out_a_flood_of_launches_however_long() {
        assert_eq!(wait_among_launches(paced, "a", 200, 100), 98.5);
    }

    #[test]
    fn steady_launches_and_floods_elsewhere_hold_nothing_up() {
        assert_eq!(wait_among_launches(paced, "a", 40, 100), 0.5);
        assert_eq!(wait_among_launches(paced, "b", 200, 100), 0.5);
    }

    #[test]
    fn an_unpaced_change_does_not_wait_for_a_flood() {
        assert_eq!(wait_among_launches(|_, now| Change::unpaced(now), "a", 200, 100), 0.5);
    }

    #[test]
    fn idle_namespaces_are_forgotten() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        (0..1000).for_each(|n| pace.note_urgent(&n.to_string().into(), start + CREDIT * n));
        assert!(pace.0.len() < 10, "{}", pace.0.len());
    }
}
