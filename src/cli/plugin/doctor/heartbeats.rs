//! Whether pods' heartbeats get to the operator.

use super::check::{Check, Grade};
use crate::{cli::probe::Reach, controller::public::Report};

const OFF: &str = "heartbeats are off, so hangs, stragglers and progress go unseen. Crashes are still explained";
const SWITCH_ON: &str = "Upgrade the chart with --set heartbeats.enabled=true. That adds a ClusterRole: \
    an install with Roles alone cannot review pods' tokens.";
const GRANT: &str = "Give it a ClusterRole that may create tokenreviews.authentication.k8s.io, as the chart does.";
const LET_IN: &str = "Let pods in this namespace reach that port and DNS, in any NetworkPolicy. Jobs run regardless.";

/// `reach` is what the test pod found, if it ran.
pub fn check(report: Option<&Report>, reach: Option<&Reach>) -> Check {
    let Some(report) = report else { return Check::new(Grade::Skipped, "the operator has not reported") };
    let Some(url) = report.heartbeats.as_ref().map(|endpoint| &endpoint.url) else {
        return Check::new(Grade::Warn, OFF).because("off", SWITCH_ON);
    };
    match reach {
        _ if report.may_not_review_tokens => {
            Check::new(Grade::Fail, "the operator may not review tokens, so it refuses every heartbeat")
                .because("no-token-reviews", GRANT)
        }
        None => Check::new(Grade::Skipped, format!("the operator takes them at {url}, which no test pod has tried")),
        Some(Reach::Reached) => Check::new(Grade::Ok, format!("a pod here can reach {url}")),
        Some(Reach::Unreachable { why }) => {
            Check::new(Grade::Fail, format!("a pod here cannot reach {url}: {why}")).because("unreachable", LET_IN)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_that_cannot_reach_the_operator_fails_the_check_and_says_why() {
        let report = Report { heartbeats: Some(Default::default()), ..Report::default() };
        let blocked = check(Some(&report), Some(&Reach::Unreachable { why: "no answer".into() }));
        assert!(blocked.status == Grade::Fail && blocked.message.ends_with("no answer"));
        assert_eq!(check(Some(&report), Some(&Reach::Reached)).status, Grade::Ok);
    }
}
