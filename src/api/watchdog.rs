//! How long a job may stand still before it is called stuck, and what we are then allowed to do about it.
//!
//! The settings come from TracingPolicies, the runtime's annotations and the job's, and the last wins. A malformed value is
//! reported and passed over.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Labels, keys, policy::TracingPolicySpec, redact, unset};

pub const STUCK_AFTER: &str = "stuck-after";
pub const STARTUP_ALLOWANCE: &str = "startup-allowance";
pub const NO_PROGRESS_TIMEOUT: &str = "no-progress-timeout";
pub const LOST_NODE_TIMEOUT: &str = "lost-node-timeout";
pub const RECOVERY: &str = "recovery";
pub(crate) const NAMES: [&str; 5] = [STUCK_AFTER, STARTUP_ALLOWANCE, NO_PROGRESS_TIMEOUT, LOST_NODE_TIMEOUT, RECOVERY];

/// Anything shorter would act on an ordinary pause.
const SHORTEST_TIMEOUT: u32 = 15;

/// The settings in force. Nothing is restarted or stopped for one that is absent.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Watchdog {
    #[serde(skip_serializing_if = "unset")]
    pub stuck_after_seconds: Option<u32>,
    #[serde(skip_serializing_if = "unset")]
    pub startup_allowance_seconds: Option<u32>,
    #[serde(skip_serializing_if = "unset")]
    pub no_progress_timeout_seconds: Option<u32>,
    #[serde(skip_serializing_if = "unset")]
    pub lost_node_timeout_seconds: Option<u32>,
    #[serde(skip_serializing_if = "unset")]
    pub by_cause: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Resolved {
    pub watchdog: Watchdog,
    faults: Vec<String>,
    /// For each of a policy's fields, the last good value and the policy that has it.
    of_policies: BTreeMap<&'static str, (String, String)>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("it must be a duration such as 90s or 10m, or off")]
    NotADuration,
    #[error("it must be at least {0}s")]
    TooShort(u32),
    #[error("it must be by-cause or off")]
    UnknownRecovery,
}

impl Watchdog {
    pub fn stuck_after(&self) -> u32 {
        self.stuck_after_seconds.unwrap_or(120)
    }

    pub fn startup_allowance(&self) -> u32 {
        self.startup_allowance_seconds.unwrap_or(300)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        match (name, value) {
            (STUCK_AFTER, _) => self.stuck_after_seconds = seconds(value, 1)?,
            (STARTUP_ALLOWANCE, _) => self.startup_allowance_seconds = seconds(value, SHORTEST_TIMEOUT)?,
            (NO_PROGRESS_TIMEOUT, _) => self.no_progress_timeout_seconds = seconds(value, SHORTEST_TIMEOUT)?,
            (LOST_NODE_TIMEOUT, _) => self.lost_node_timeout_seconds = seconds(value, SHORTEST_TIMEOUT)?,
            (_, "by-cause" | "off") => self.by_cause = value == "by-cause",
            _ => return Err(Error::UnknownRecovery),
        }
        Ok(())
    }
}

impl Resolved {
    pub fn overlay_policy(&mut self, name: &str, policy: &TracingPolicySpec) {
        let fields = [
            ("stuckAfter", &policy.stuck_after),
            ("startupAllowance", &policy.startup_allowance),
            ("noProgressTimeout", &policy.no_progress_timeout),
            ("lostNodeTimeout", &policy.lost_node_timeout),
            ("recovery", &policy.recovery),
        ];
        for (setting, (field, value)) in NAMES.into_iter().zip(fields) {
            let Some(value) = value.as_deref().map(str::trim) else { continue };
            match self.watchdog.set(setting, value) {
                Ok(()) => _ = self.of_policies.insert(field, (value.into(), format!("TracingPolicy {name}"))),
                Err(why) => self.faults.push(format!("Ignored {field} in TracingPolicy {name}: {why}.")),
            }
        }
    }

    /// `owner` is whose annotations they are.
    pub fn overlay_annotations(&mut self, owner: &str, annotations: &Labels) {
        for (key, value) in annotations {
            if let Some(Err(why)) = name_of(key).map(|name| self.watchdog.set(name, value.trim())) {
                self.faults.push(format!("Ignored {key} on {owner}: {why}."));
            }
        }
    }

    /// Each field that a policy sets, with its value and that policy.
    pub(crate) fn of_policies(self) -> impl Iterator<Item = (&'static str, String, String)> {
        self.of_policies.into_iter().map(|(field, (value, policy))| (field, value, policy))
    }

    /// What was ignored, and why.
    pub fn faults(&self) -> Option<String> {
        (!self.faults.is_empty()).then(|| redact::message(&self.faults.join(" ")))
    }
}

pub const INVALID: &str = "InvalidRecoverySettings";

/// The setting that an annotation holds, if it is one of these.
pub fn name_of(annotation: &str) -> Option<&str> {
    annotation.strip_prefix(keys::OUR_PREFIX).filter(|name| NAMES.contains(name))
}

fn seconds(text: &str, least: u32) -> Result<Option<u32>, Error> {
    if text == "off" {
        return Ok(None);
    }
    match text.parse::<SignedDuration>().map_err(|_| Error::NotADuration)?.as_secs() {
        seconds if seconds < least.into() => Err(Error::TooShort(least)),
        seconds => Ok(Some(seconds.try_into().unwrap_or(u32::MAX))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_overrules_its_policy_unless_its_value_is_malformed() {
        let cases = [
            ("1h30m", Some(5400), None),
            (" 15s\n", Some(15), None),
            ("off", None, None),
            ("14s", Some(600), Some("it must be at least 15s")),
            ("-1h", Some(600), Some("it must be at least 15s")),
            ("600", Some(600), Some("it must be a duration such as 90s or 10m, or off")),
            ("", Some(600), Some("it must be a duration such as 90s or 10m, or off")),
        ];
        for (value, seconds, fault) in cases {
            let mut resolved = Resolved::default();
            resolved.overlay_policy(
                "p",
                &TracingPolicySpec { no_progress_timeout: Some("10m".into()), ..Default::default() },
            );
            resolved
                .overlay_annotations("the job", &[("traintrace.dev/no-progress-timeout".into(), value.into())].into());
            let expected = fault.map(|why| format!("Ignored traintrace.dev/no-progress-timeout on the job: {why}."));
            assert_eq!(resolved.watchdog.no_progress_timeout_seconds, seconds, "{value}");
            assert_eq!(resolved.faults(), expected);
        }
    }
}
