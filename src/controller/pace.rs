//! When a routine status change is written. Turns in a job's life never come here: they are written at once.
//!
//! A status write costs the API server more than a whole launch does. So a change waits for others to join it, then for
//! its share of a steady rate. While a namespace's launches and turns come faster than that, they have all of it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::plan::haste::Haste;

const DEBOUNCE: Duration = Duration::from_millis(500);
/// A line that would take longer than this moves faster.
const MAX_WAIT: Duration = Duration::from_secs(30);
/// Even in a flood that never ends, Kueue must see that pods are ready before it gives up on them.
const MAX_GIVING_WAY: Duration = Duration::from_secs(120);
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
    haste: Haste,
    since: Instant,
    due: Instant,
}

impl Pace {
    pub fn note_urgent(&mut self, namespace: &Arc<str>, now: Instant) {
        let until = &mut self.lane(namespace, now).urgent_until;
        *until = Some((until.map_or(now, |until| until.max(now)) + SPACING).min(now + CREDIT + LULL));
    }

    /// How long until it is worth asking again. Zero if the change is due. `pending` is the job's to keep between calls.
    pub fn wait(&mut self, namespace: &Arc<str>, pending: &mut Option<Change>, haste: Haste, now: Instant) -> Duration {
        pending.take_if(|change| haste == Haste::Prompt && change.haste != haste);
        let change = pending.get_or_insert_with(|| {
            let due = match haste {
                Haste::Prompt => now + DEBOUNCE,
                Haste::Routine => self.book(namespace, now),
                Haste::Fleeting => now + MAX_WAIT,
            };
            Change { haste, since: now, due }
        });
        let gives_way = change.haste == Haste::Routine && now - change.since < MAX_GIVING_WAY;
        // A slot that falls into a flood is lost, not saved up.
        if change.due <= now && gives_way && self.is_flooded(namespace, now) {
            change.due = self.book(namespace, now);
        }
        change.due.duration_since(now)
    }

    fn is_flooded(&self, namespace: &str, now: Instant) -> bool {
        self.0.get(namespace).and_then(|lane| lane.urgent_until).is_some_and(|until| until > now + CREDIT)
    }

    /// Takes the namespace's next free slot.
    fn book(&mut self, namespace: &Arc<str>, now: Instant) -> Instant {
        let lane = self.lane(namespace, now);
        let earliest = (now + DEBOUNCE).checked_sub(CREDIT).unwrap_or(now);
        let slot = lane.last_slot.map_or(earliest, |last| (last + SPACING).clamp(earliest, now + MAX_WAIT));
        lane.last_slot = Some(slot);
        slot.max(now + DEBOUNCE)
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
        (0..changes).map(|_| pace.wait(&namespace.into(), &mut None, Haste::Routine, now)).collect()
    }

    /// How many seconds a change in namespace `a` waits, if it comes two seconds into a run of launches.
    fn wait_among_launches(haste: Haste, launching_in: &str, rate: u32, seconds: u32) -> f64 {
        let (mut pace, start, mut change) = (Pace::default(), Instant::now(), None);
        let is_written = |&tick: &u32| {
            let now = start + Duration::from_secs(1) * tick / rate;
            if tick < seconds * rate {
                pace.note_urgent(&launching_in.into(), now);
            }
            tick >= 2 * rate && pace.wait(&"a".into(), &mut change, haste, now).is_zero()
        };
        f64::from((0..).find(is_written).unwrap()) / f64::from(rate) - 2.0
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
    fn a_change_waits_out_a_flood_but_not_for_ever() {
        assert_eq!(wait_among_launches(Haste::Routine, "a", 200, 100), 98.5);
        assert_eq!(wait_among_launches(Haste::Routine, "a", 200, 1000), 120.0);
    }

    #[test]
    fn steady_launches_and_floods_elsewhere_hold_nothing_up() {
        assert_eq!(wait_among_launches(Haste::Routine, "a", 40, 100), 0.5);
        assert_eq!(wait_among_launches(Haste::Routine, "b", 200, 100), 0.5);
    }

    #[test]
    fn only_routine_changes_give_way() {
        assert_eq!(wait_among_launches(Haste::Prompt, "a", 200, 100), 0.5);
        assert_eq!(wait_among_launches(Haste::Fleeting, "a", 200, 100), 30.0);
    }

    #[test]
    fn a_change_that_becomes_prompt_leaves_the_line() {
        let (mut pace, now, mut change) = (Pace::default(), Instant::now(), None);
        waits(&mut pace, "a", 10_000, now);
        let waits = [Haste::Routine, Haste::Prompt].map(|haste| pace.wait(&"a".into(), &mut change, haste, now));
        assert_eq!(waits, [MAX_WAIT, DEBOUNCE]);
    }

    #[test]
    fn idle_namespaces_are_forgotten() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        (0..1000).for_each(|n| pace.note_urgent(&n.to_string().into(), start + CREDIT * n));
        assert!(pace.0.len() < 10, "{}", pace.0.len());
    }
}
