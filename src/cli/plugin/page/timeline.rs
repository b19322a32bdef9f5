//! Draws the lanes, and lists what is marked on them.
//!
//! Lengths along a lane are percentages and there is no viewBox, so it fits any window and its text keeps its size.

use jiff::Timestamp;
use maud::{Markup, html};

use super::{
    lanes::{self, Bar, Lane, Phase, Sign},
    parts::{percent, section},
    scale::Scale,
};
use crate::{
    api::{
        setup::MAX_NAMES,
        wording::{capitalised, counted},
    },
    cli::plugin::{
        explanation::Explanation,
        text::{duration, inert},
    },
};

const LANES_SHOWN: usize = 8;
/// So that a moment in a long job can still be seen.
const MIN_WIDTH: f64 = 0.003;
/// The least width that has room for a label: in a wide window, and in any.
const LABEL_WIDTHS: [f64; 2] = [0.14, 0.4];

pub fn draw(job: &Explanation) -> Markup {
    let (scale, overview, nodes) = (Scale::new(job.created, lanes::end(job)), lanes::overview(job), lanes::nodes(job));
    let (shown, others) = lanes::choose(&nodes, LANES_SHOWN);
    let body = html! {
        .lanes {
            (axis(scale))
            @for it in &overview { (lane(it, scale, true)) }
            @for it in shown { (lane(it, scale, false)) }
        }
        @if !others.is_empty() {
            details {
                summary { (counted(others.len() as u64, "other node")) }
                .lanes { @for it in others { (lane(it, scale, false)) } }
            }
        }
        (legend(overview.iter().chain(&nodes)))
        @if has_lost_attempts(job) {
            p .note { "The pods of earlier attempts have gone. Of their nodes, only those with a finding are known." }
        }
        @if job.setup.as_ref().is_some_and(|setup| setup.nodes.len() >= MAX_NAMES && nodes.len() < setup.pods as usize) {
            p .note { "Of the nodes whose pods have gone, only " (MAX_NAMES) " are known." }
        }
        (events(job))
    };
    section("timeline", "Timeline", body)
}

fn has_lost_attempts(job: &Explanation) -> bool {
    let earlier = job.periods.first().filter(|_| job.periods.len() > 1).and_then(|period| period.until);
    earlier.is_some_and(|end| job.pod_spans.iter().all(|span| span.start >= end))
}

fn axis(scale: Scale) -> Markup {
    let anchor = |fraction| match fraction {
        ..0.02 => "start",
        0.94.. => "end",
        _ => "middle",
    };
    html! {
        span {}
        svg .axis aria-hidden="true" {
            @for (fraction, label) in scale.ticks() {
                text x=(percent(fraction)) y="12" text-anchor=(anchor(fraction)) { (label) }
            }
        }
    }
}

fn lane(lane: &Lane, scale: Scale, is_overview: bool) -> Markup {
    let mut bars: Vec<_> = lane.bars.iter().collect();
    bars.sort_by_key(|bar| bar.phase);
    let said = lane.bars.iter().map(described).chain(lane.marks.iter().map(|mark| inert(&mark.label)));
    html! {
        span .lane-name .whole[is_overview] title=(inert(&lane.name)) { (inert(&lane.name)) }
        svg .lane .whole[is_overview] role="img" aria-label=(Vec::from_iter(said).join("; ")) {
            @for (fraction, _) in scale.ticks() {
                line .rule x1=(percent(fraction)) x2=(percent(fraction)) y2="100%" {}
            }
            @for bar in bars {
                @let from = scale.fraction(bar.from).min(1.0 - MIN_WIDTH);
                @let width = (scale.fraction(bar.until) - from).max(MIN_WIDTH);
                (rectangle(bar.phase, from, width, &described(bar)))
                @if is_overview && bar.phase != Phase::Troubled && width >= LABEL_WIDTHS[0] {
                    text .label .tight[width < LABEL_WIDTHS[1]] x=(percent(from + width / 2.0)) y="50%" { (bar.label) }
                }
            }
            @for mark in &lane.marks {
                svg x=(percent(scale.fraction(mark.time))) y="50%" { title { (inert(&mark.label)) } (glyph(mark.sign)) }
            }
        }
    }
}

fn described(bar: &Bar) -> String {
    format!("{}, {}", inert(&bar.label), duration(bar.until.duration_since(bar.from).as_secs_f64()))
}

/// Each phase has its own height, as well as its own colour.
fn rectangle(phase: Phase, from: f64, width: f64, title: &str) -> Markup {
    let (class, height) = match phase {
        Phase::Gone => ("gone", 0.72),
        Phase::Attempt => ("attempt", 0.72),
        Phase::Waiting => ("waiting", 0.14),
        Phase::Starting => ("starting", 0.4),
        Phase::Running => ("running", 0.72),
        Phase::Troubled => ("troubled", 0.72),
    };
    html! {
        rect .(class) x=(percent(from)) width=(percent(width)) y=(percent((1.0 - height) / 2.0)) height=(percent(height)) rx="2" {
            title { (title) }
        }
    }
}

/// Drawn around the origin.
fn glyph(sign: Sign) -> Markup {
    html! {
        @match sign {
            Sign::Checkpoint => path .checkpoint d="M0-6 6 0 0 6-6 0z" {},
            Sign::Restart => {
                circle .restart r="9" {}
                path .ink d="M3.6-2.2A4.2 4.2 0 1 0 4 1.5M4-5v3H1" {}
            }
            Sign::Trouble => {
                path .trouble d="M0-9 10 8h-20z" {}
                path .ink d="M0-3v4.5M0 4.5v.5" {}
            }
            Sign::Failure => {
                circle .failure r="9" {}
                path .ink d="M-3.5-3.5l7 7m0-7-7 7" {}
            }
        }
    }
}

fn icon(sign: Sign) -> Markup {
    html! { svg .icon viewBox="-11 -11 22 22" aria-hidden="true" { (glyph(sign)) } }
}

/// Only what the lanes use.
fn legend<'a>(lanes: impl Iterator<Item = &'a Lane> + Clone) -> Markup {
    let phases = [
        (Phase::Waiting, "waiting"),
        (Phase::Starting, "starting"),
        (Phase::Running, "running"),
        (Phase::Gone, "a pod that has gone"),
    ];
    let signs = [
        (Sign::Failure, "failure"),
        (Sign::Trouble, "trouble"),
        (Sign::Restart, "restart"),
        (Sign::Checkpoint, "checkpoint"),
    ];
    html! {
        ul .legend {
            @for (phase, name) in phases {
                @if lanes.clone().any(|lane| lane.bars.iter().any(|bar| bar.phase == phase)) {
                    li { svg .swatch aria-hidden="true" { (rectangle(phase, 0.0, 1.0, name)) } (name) }
                }
            }
            @for (sign, name) in signs {
                @if lanes.clone().any(|lane| lane.marks.iter().any(|mark| mark.sign == sign)) {
                    li { (icon(sign)) (name) }
                }
            }
        }
    }
}

/// The findings and recoveries in words, in the order that they happened.
fn events(job: &Explanation) -> Markup {
    let findings = job.findings.iter().filter(|finding| !finding.consequence).map(|finding| {
        let told = html! {
            (inert(capitalised(&finding.message).trim_end_matches('.'))) "."
            @if finding.survived { " " span .tag { "survived" } }
        };
        (finding.since, Some(lanes::sign(finding)), told)
    });
    let recoveries = job.recoveries.iter();
    let recoveries =
        recoveries.map(|it| (it.time, it.is_restart().then_some(Sign::Restart), html! { (inert(&it.message)) }));
    let mut events: Vec<(Timestamp, _, _)> = findings.chain(recoveries).collect();
    events.sort_by_key(|(time, ..)| time.as_second());
    html! {
        @if !events.is_empty() {
            ol .events {
                @for (time, sign, told) in events {
                    li {
                        span .when { (duration(time.duration_since(job.created).as_secs_f64())) }
                        span { @if let Some(sign) = sign { (icon(sign)) } }
                        span { (told) }
                    }
                }
            }
        }
    }
}
