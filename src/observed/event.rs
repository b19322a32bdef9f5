//! An Event about a pod or a Job, as the cache holds it.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::api::object::Meta;

/// Anyone who may create Events can make one of any size.
const MAX_MESSAGE: usize = 2048;
const MAX_NAME: usize = 128;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "WireEvent")]
pub struct SeenEvent {
    pub uid: String,
    pub version: u64,
    /// The UID of the pod or Job.
    pub subject: String,
    pub container: String,
    pub reason: String,
    pub message: String,
    pub time: Timestamp,
}

impl SeenEvent {
    /// Field selectors that between them cover the Events that we read. `Pulling` shows that an obstacle has passed.
    pub const SELECTORS: [&str; 3] = ["reason=Pulling", "reason=Pulled", "type=Warning"];

    /// A missing volume, device or network shows nowhere but in these Events.
    pub fn is_obstacle(&self) -> bool {
        match self.reason.as_str() {
            // The pod's status has the first three, and the last holds nothing up by itself.
            "Failed" | "FailedCreate" | "FailedScheduling" | "FailedToRetrieveImagePullSecret" => false,
            reason => reason.starts_with("Failed") || reason == "NetworkNotReady",
        }
    }

    /// When the pull that a `Pulled` Event reports began and ended.
    pub(crate) fn pull(&self) -> Option<(Timestamp, Timestamp)> {
        // It reads `Successfully pulled image "x" in 2s (1m3.5s including waiting)`.
        let (_, report) = self.message.strip_prefix("Successfully pulled image")?.rsplit_once("\" in ")?;
        let with_waiting =
            report.split_once('(').and_then(|(_, rest)| rest.split_once(" including")).map(|(time, _)| time);
        let took: SignedDuration = with_waiting.or(report.split(' ').next())?.trim_end_matches('.').parse().ok()?;
        Some((self.time.checked_sub(took).ok()?, self.time))
    }

    /// Whether it says why a Job could not create a pod.
    pub fn is_refusal(&self) -> bool {
        self.reason == "FailedCreate"
    }

    /// Whether it says something about a pod that the pod's status does not.
    pub fn is_telling(&self) -> bool {
        self.is_obstacle() || matches!(self.reason.as_str(), "Pulling" | "Pulled")
    }

    /// Whether to keep it while its subject is unknown. It may be anyone's, so it has to be small.
    pub(crate) fn is_worth_holding(&self) -> bool {
        let is_small = [&self.subject, &self.container, &self.reason].iter().all(|name| name.len() <= MAX_NAME);
        is_small && (self.is_telling() || self.is_refusal())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireEvent {
    metadata: Meta,
    #[serde(default)]
    involved_object: Involved,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    message: String,
    first_timestamp: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Involved {
    uid: String,
    field_path: String,
}

impl From<WireEvent> for SeenEvent {
    fn from(event: WireEvent) -> Self {
        Self {
            version: event.metadata.version(),
            uid: event.metadata.uid,
            subject: event.involved_object.uid,
            container: event.involved_object.field_path.split(['{', '}']).nth(1).unwrap_or_default().into(),
            reason: event.reason,
            message: event.message[..event.message.floor_char_boundary(MAX_MESSAGE)].into(),
            time: event.first_timestamp.unwrap_or(event.metadata.creation_timestamp),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_about_an_unknown_subject_is_held_only_if_it_is_small_and_of_use() {
        let long = "Failed".repeat(100);
        for (subject, reason, expected) in [
            ("uid", "FailedMount", true),
            ("uid", "FailedCreate", true),
            ("uid", "Unhealthy", false),
            ("uid", &long, false),
            (&long, "FailedMount", false),
        ] {
            let event = SeenEvent { subject: subject.into(), reason: reason.into(), ..SeenEvent::default() };
            assert_eq!(event.is_worth_holding(), expected, "{subject}: {reason}");
        }
    }
}
