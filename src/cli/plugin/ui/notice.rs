//! What a view says when it cannot show all that it should.

use kube::core::Status;
use maud::{Markup, Render, html};

use crate::{
    api::{kind::Kind, wording::capitalised},
    cli::plugin::text::inert,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub heading: String,
    detail: String,
    /// What is shown may be wrong, and not only incomplete.
    pub is_grave: bool,
}

impl Notice {
    pub fn grave(heading: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { heading: heading.into(), detail: detail.into(), is_grave: true }
    }

    pub fn mild(heading: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { is_grave: false, ..Self::grave(heading, detail) }
    }

    pub fn of_error(heading: &str, error: &anyhow::Error) -> Self {
        Self::grave(heading, capitalised(&format!("{error:#}")))
    }

    /// For a watch that does not work. The page can do without one that is not `is_needed`.
    pub fn of_watch(kind: Kind, is_needed: bool, refusal: Option<&Status>, error: &str) -> Option<Self> {
        let (plural, message) = (kind.plural, refusal.map_or(error, |status| &status.message));
        Some(match (refusal.map(|status| status.code), is_needed) {
            // 410 only says that the watch must begin again from a list.
            (Some(404), false) | (Some(410), _) => return None,
            (Some(404), true) => Self::grave(format!("This cluster has no {plural}"), "Is traintrace installed on it?"),
            (Some(403), false) => Self::mild(format!("You may not watch {plural}"), "So some causes may not be shown."),
            (Some(403), true) => Self::grave(format!("You need the right to list and watch {plural}"), message),
            (Some(401), _) => Self::grave(
                "The cluster does not accept your credentials",
                "Sign in again, and then start kubectl traintrace ui anew.",
            ),
            (Some(_), false) => Self::mild(format!("The {plural} cannot be read"), message),
            (Some(_), true) => {
                Self::grave(format!("The {plural} cannot be read"), format!("Trying again. ({message})"))
            }
            (None, _) => Self::grave(
                "The cluster cannot be reached",
                format!("Trying again. Anything shown is as it was last seen. ({message})"),
            ),
        })
    }

    /// The gravest alone, since the rest follow from it, or else each once.
    pub fn select(mut notices: Vec<Self>) -> Vec<Self> {
        notices.dedup();
        notices.iter().find(|notice| notice.is_grave).map(|grave| vec![grave.clone()]).unwrap_or(notices)
    }
}

impl Render for Notice {
    fn render(&self) -> Markup {
        html! {
            p .notice .bad[self.is_grave] .idle[!self.is_grave] {
                strong { (inert(&self.heading)) "." } " " (inert(&self.detail))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::kind;

    #[test]
    fn a_watch_that_fails_is_told_by_its_cause() {
        let cases = [
            (None, false, Some(("The cluster cannot be reached", true))),
            (Some(500), true, Some(("The pods cannot be read", true))),
            (Some(500), false, Some(("The pods cannot be read", false))),
            (Some(410), true, None),
            (Some(401), false, Some(("The cluster does not accept your credentials", true))),
            (Some(403), true, Some(("You need the right to list and watch pods", true))),
            (Some(403), false, Some(("You may not watch pods", false))),
            (Some(404), true, Some(("This cluster has no pods", true))),
            (Some(404), false, None),
        ];
        for (code, is_needed, expected) in cases {
            let status = code.map(|code| Status { code, ..Status::default() });
            let notice = Notice::of_watch(kind::POD, is_needed, status.as_ref(), "refused");
            assert_eq!(notice.as_ref().map(|it| (&*it.heading, it.is_grave)), expected, "{code:?}");
        }
    }
}
