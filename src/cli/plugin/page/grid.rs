//! Draws a cell for each rank. They come in blocks that wrap, so that the grid fits any window.

use maud::{Markup, html};

use super::{
    parts::section,
    ranks::{self, MAX_RANKS, Standing},
};
use crate::{
    api::wording::{capitalised, counted},
    cli::plugin::{explanation::Explanation, text::inert},
};

/// A node has eight GPUs more often than not, so a row is a node.
const COLUMNS: usize = 8;
/// Up to this many, each cell is large and has its number.
const FEW: usize = 64;
const CELL: usize = 20;
const PITCH: usize = 23;

pub fn draw(job: &Explanation) -> Markup {
    let Some(size) = job.world_size else { return html! {} };
    let standings = ranks::standings(size, &job.ranks, &job.findings, job.stacks());
    if standings.iter().all(|standing| *standing == Standing::Unknown) {
        return html! {};
    }
    let is_few = standings.len() <= FEW;
    let per_block = if is_few { COLUMNS } else { COLUMNS * COLUMNS };
    let body = html! {
        @for (rank, finding) in ranks::named(&job.findings) {
            p .named-rank {
                (swatch(Standing::Named))
                span {
                    strong { "Rank " (rank) } ": " (inert(&finding.kind))
                    @if let Some(location) = &finding.location { " at " code { (inert(location)) } }
                    @if let Some(node) = &finding.node { ", on node " (inert(node)) }
                }
            }
        }
        .grid .few[is_few] {
            @for (index, standings) in standings.chunks(per_block).enumerate() {
                (block(index * per_block, standings, is_few))
            }
        }
        (legend(&standings))
        @if size as usize > MAX_RANKS { p .note { "The first " (MAX_RANKS) " are shown." } }
    };
    section("ranks", &capitalised(&counted(size, "rank")), body)
}

fn block(first: usize, standings: &[Standing], is_numbered: bool) -> Markup {
    let ranks = || (first..).zip(standings.iter().copied());
    let range = format!("{first}–{}", first + standings.len() - 1);
    let is_odd = |standing| matches!(standing, Standing::Named | Standing::Stopped | Standing::Busier(_));
    let notable = ranks().filter(|(_, standing)| is_numbered || is_odd(*standing));
    let said = Vec::from_iter([format!("Ranks {range}")].into_iter().chain(notable.map(described))).join(". ");
    // A small cell is easily missed, so its block is framed and takes its number.
    let odd = Vec::from_iter(ranks().filter(|(_, standing)| !is_numbered && is_odd(*standing)));
    let named = odd.iter().find(|(_, standing)| *standing == Standing::Named);
    let framed = named.or(odd.first().filter(|_| odd.len() == 1));
    let height = if is_numbered { PITCH + 8 } else { standings.len().div_ceil(COLUMNS) * PITCH };
    html! {
        .block .framed[framed.is_some()] .bad[named.is_some()] {
            @if let Some((rank, _)) = framed { span { "rank " (rank) } } @else if !is_numbered { span { (range) } }
            svg viewBox={ "0 0 " (COLUMNS * PITCH) " " (height) } role="img" aria-label=(said) {
                @for (rank, standing) in ranks() {
                    @let (x, y) = (rank % COLUMNS * PITCH, (rank - first) / COLUMNS * PITCH);
                    (cell(standing, x, y, &described((rank, standing))))
                    @if is_numbered { text x=(x + CELL / 2) y=(CELL + 8) { (rank) } }
                }
            }
        }
    }
}

/// Each standing has its own shape, as well as its own colour.
fn cell(standing: Standing, x: usize, y: usize, title: &str) -> Markup {
    let class = if standing == Standing::Named { "named" } else { "cell" };
    html! {
        rect .(class) x=(x) y=(y) width=(CELL) height=(CELL) rx="2" { title { (title) } }
        @match standing {
            Standing::Named => path .ink d={ "M" (x + 10) " " (y + 5) "v6m0 4v.2" } {},
            Standing::Stopped => path .stopped d={ "M" (x + 5) " " (y + 5) "l10 10m0-10-10 10" } {},
            Standing::Waiting => path .paused d={ "M" (x + 7) " " (y + 6) "v8m6-8v8" } {},
            Standing::Elsewhere => circle .elsewhere cx=(x + 10) cy=(y + 10) r="6" {},
            Standing::Working(tenths) | Standing::Busier(tenths) => {
                @let height = CELL * (tenths as usize + 1) / 10;
                rect .level .busier[matches!(standing, Standing::Busier(_))] x=(x) y=(y + CELL - height) width=(CELL) height=(height) rx="2" {}
            }
            Standing::Unknown => {}
        }
    }
}

fn described((rank, standing): (usize, Standing)) -> String {
    match standing {
        Standing::Working(tenths) | Standing::Busier(tenths) => {
            format!("Rank {rank}: works for {} to {}% of a step", tenths * 10, tenths * 10 + 10)
        }
        other => format!("Rank {rank}: {}", meaning(other)),
    }
}

fn meaning(standing: Standing) -> &'static str {
    match standing {
        Standing::Named => "named by a finding",
        Standing::Stopped => "stopped",
        Standing::Waiting => "waits for another rank",
        Standing::Elsewhere => "waits for no other rank",
        Standing::Working(_) => "works for this share of a step, and waits for the others in the rest",
        Standing::Busier(_) => "works longer than most",
        Standing::Unknown => "not known",
    }
}

fn swatch(standing: Standing) -> Markup {
    html! { svg .icon viewBox={ "0 0 " (CELL) " " (CELL) } aria-hidden="true" { (cell(standing, 0, 0, "")) } }
}

fn legend(standings: &[Standing]) -> Markup {
    use Standing::*;
    let is_used = |kind: &Standing| standings.iter().any(|standing| meaning(*standing) == meaning(*kind));
    html! {
        ul .legend {
            @for kind in [Named, Stopped, Elsewhere, Waiting, Busier(9), Working(5), Unknown].into_iter().filter(is_used) {
                li { (swatch(kind)) (meaning(kind)) }
            }
        }
    }
}
