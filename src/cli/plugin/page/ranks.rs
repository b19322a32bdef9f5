//! How each rank stands, from the record's summary, the findings and a hang's stacks.

use crate::{api::stack::Stack, cli::plugin::told::ToldFinding};

/// The record's summary has no more.
pub const MAX_RANKS: usize = 4096;

/// One tenth can be rounding.
const CLEARLY: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// A finding names it.
    Named,
    Stopped,
    /// In a hang, it waits for another rank.
    Waiting,
    /// In a hang, it does not.
    Elsewhere,
    /// It works for this many tenths of a step, and waits for the others in the rest.
    Working(u32),
    /// The same, and clearly more than most do.
    Busier(u32),
    Unknown,
}

/// The findings that name a rank, and are still so or are the verdict.
pub fn named(findings: &[ToldFinding]) -> impl Iterator<Item = (u32, &ToldFinding)> {
    let current = findings.iter().filter(|it| !it.consequence && (it.is_in_verdict || !it.survived));
    current.filter_map(|finding| Some((finding.rank?, finding)))
}

/// In a hang, the summary tells of the last step before it, so the stacks take its place.
pub fn standings(size: u32, summary: &str, findings: &[ToldFinding], stacks: &[Stack]) -> Vec<Standing> {
    let mut standings = vec![Standing::Unknown; MAX_RANKS.min(size as usize)];
    let mut tenths: Vec<_> = summary.chars().filter_map(|mark| mark.to_digit(10)).collect();
    tenths.sort_unstable();
    let median = tenths.get(tenths.len().saturating_sub(1) / 2).copied().unwrap_or(0);
    for (standing, mark) in standings.iter_mut().zip(summary.chars()).filter(|_| stacks.is_empty()) {
        *standing = match mark.to_digit(10) {
            Some(tenths) if tenths >= median + CLEARLY => Standing::Busier(tenths),
            Some(tenths) => Standing::Working(tenths),
            None if mark == 'x' => Standing::Stopped,
            None => Standing::Unknown,
        };
    }
    for stack in stacks {
        let standing = match &stack.doing {
            doing if doing.starts_with("waits in") => Standing::Waiting,
            doing if doing == "is stopped" => Standing::Stopped,
            _ => Standing::Elsewhere,
        };
        for (first, last) in stack.ranks.split(',').filter_map(range) {
            standings.iter_mut().take(last.saturating_add(1)).skip(first).for_each(|it| *it = standing);
        }
    }
    for (rank, _) in named(findings) {
        standings.get_mut(rank as usize).into_iter().for_each(|it| *it = Standing::Named);
    }
    standings
}

/// Reads `4` or `0-6`.
fn range(text: &str) -> Option<(usize, usize)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    first.parse().ok().zip(last.parse().ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Standing::*, *};
    use crate::{
        api::record::Record,
        testing::{at, from},
    };

    #[test]
    fn a_rank_is_marked_by_the_newest_evidence_and_a_victim_never() {
        let hang = json!([{"ranks": "0,2-3,…", "doing": "waits in all_reduce 7"}, {"ranks": "1"}]);
        let (slow, peer) = (json!({"kind": "Straggler", "rank": 2}), json!({"rank": 0, "consequence": true}));
        let cases = [
            ("4x9-", json!([]), json!([]), [Working(4), Stopped, Busier(9), Unknown]),
            ("0445", json!([]), json!([]), [Working(0), Working(4), Working(4), Working(5)]),
            ("44", json!([slow, peer]), json!([]), [Working(4), Working(4), Named, Unknown]),
            ("4444", json!([{"rank": 1, "survived": true}, {"rank": 99}]), json!([]), [Working(4); 4]),
            ("4444", json!([]), hang.clone(), [Waiting, Elsewhere, Waiting, Waiting]),
            ("4444", json!([{"rank": 1}]), hang, [Waiting, Named, Waiting, Waiting]),
            (
                "4444",
                json!([]),
                json!([{"ranks": "3-4000000000", "doing": "is stopped"}]),
                [Unknown, Unknown, Unknown, Stopped],
            ),
        ];
        for (summary, findings, stacks, expected) in cases {
            let record: Record = from(json!({"findings": findings}));
            let told = ToldFinding::all(&record, None, at(0));
            assert_eq!(standings(4, summary, &told, &from::<Vec<Stack>>(stacks)), expected, "{summary} {findings}");
        }
        assert_eq!(standings(u32::MAX, "", &[], &[]).len(), MAX_RANKS);
    }
}
