//! Errors from other crates, as text.

use std::error::Error;

/// An error with all of its causes.
pub fn chain(error: &(dyn Error + 'static)) -> String {
    let mut causes: Vec<String> =
        std::iter::successors(Some(error), |error| (*error).source()).map(ToString::to_string).collect();
    causes.dedup_by(|cause, outer| outer.contains(cause.as_str()));
    causes.join(": ")
}
