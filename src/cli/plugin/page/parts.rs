//! The small parts that every view is built from.

use jiff::Timestamp;
use maud::{Markup, html};

use crate::api::record::State;

/// A word and a sign, so that its colour is never all there is.
pub fn badge(state: State, is_troubled: bool, label: &str) -> Markup {
    html! { span .badge .(tone(state, is_troubled)) { (label) } }
}

/// The class that gives something its colour and its sign.
pub fn tone(state: State, is_troubled: bool) -> &'static str {
    match state {
        State::Failed | State::Blocked => "bad",
        _ if is_troubled => "wary",
        State::Running => "moving",
        State::Complete => "good",
        State::Pending | State::Suspended => "idle",
    }
}

pub fn section(id: &str, heading: &str, body: Markup) -> Markup {
    html! {
        section #(id) .card aria-labelledby={ (id) "-heading" } {
            h2 #{ (id) "-heading" } { (heading) }
            (body)
        }
    }
}

pub fn time(time: Timestamp) -> Markup {
    html! { time datetime={ (format!("{time:.0}")) } { (time.strftime("%Y-%m-%d %H:%M:%S UTC")) } }
}

/// A fraction, as an SVG length.
pub fn percent(fraction: f64) -> String {
    format!("{:.2}%", 100.0 * fraction.clamp(0.0, 1.0))
}

/// A bar that is filled to that fraction. The figure beside it says the same in words.
pub fn meter(fraction: f64, class: &str) -> Markup {
    html! {
        svg .meter aria-hidden="true" {
            rect .track width="100%" height="100%" rx="3" {}
            rect .(class) width=(percent(fraction)) height="100%" rx="3" {}
        }
    }
}

/// The trace URL template is a setting that others write, and a link must not be able to run a script.
pub fn is_web_address(link: &str) -> bool {
    link.starts_with("https://") || link.starts_with("http://")
}
