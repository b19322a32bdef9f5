//! Arithmetic and lists that stay within bounds, whatever a job asks for.

use jiff::{SignedDuration, Timestamp};

use crate::trace::budget::EARLY;

/// `None` if that is past the end of time.
pub fn after(start: Timestamp, seconds: i64) -> Option<Timestamp> {
    start.checked_add(SignedDuration::from_secs(seconds)).ok()
}

/// Keeps the early entries and the latest.
pub fn push_bounded<T>(entries: &mut Vec<T>, entry: T) {
    entries.truncate(EARLY as usize);
    entries.push(entry);
}
