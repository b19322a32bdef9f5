//! Searches, filters, sorts and pages the list. All that a user chose is in the URL's query.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::{api::unset, cli::plugin::row::Row};

pub const PAGE_ROWS: usize = 100;
/// Stands beside the states, in their filter.
pub const NEEDS_ATTENTION: &str = "attention";

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Choice {
    /// Words that must all be in the row.
    #[serde(skip_serializing_if = "unset")]
    pub q: String,
    #[serde(skip_serializing_if = "unset")]
    pub namespace: String,
    #[serde(skip_serializing_if = "unset")]
    pub queue: String,
    #[serde(skip_serializing_if = "unset")]
    pub state: String,
    #[serde(skip_serializing_if = "unset")]
    pub sort: Order,
    #[serde(skip_serializing_if = "unset")]
    pub reverse: bool,
    /// From 1.
    #[serde(skip_serializing_if = "unset")]
    pub page: usize,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Order {
    /// Those that need a person, then those that have not finished, and the newest first within each.
    #[default]
    Attention,
    Name,
    Namespace,
    Queue,
    State,
    Since,
}

pub struct Page<'a> {
    pub rows: Vec<&'a Row>,
    /// How many match, on all pages.
    pub matching: usize,
    pub number: usize,
    pub last: usize,
}

impl Choice {
    pub fn link(&self) -> String {
        let query = serde_urlencoded::to_string(self).unwrap_or_default();
        if query.is_empty() { "/".into() } else { format!("/?{query}") }
    }

    /// To sort by that. Choosing it again turns it round.
    pub fn sorted_by(&self, sort: Order) -> Self {
        Self { sort, reverse: self.sort == sort && !self.reverse, page: 0, ..self.clone() }
    }

    /// A page past the end is the last, since jobs go while it is open.
    pub fn apply<'a>(&self, rows: &'a [Row]) -> Page<'a> {
        let words = self.q.to_lowercase();
        let mut rows: Vec<_> = rows.iter().filter(|row| self.admits(row) && has_words(row, &words)).collect();
        match self.sort {
            Order::Attention => {
                rows.sort_by_key(|row| (!row.needs_attention, row.state.is_final(), Reverse(row.since)))
            }
            Order::Name => rows.sort_by_key(|row| &row.name),
            Order::Namespace => rows.sort_by_key(|row| &row.namespace),
            Order::Queue => rows.sort_by_key(|row| (row.queue.is_none(), &row.queue)),
            Order::State => rows.sort_by_key(|row| row.state.name()),
            Order::Since => rows.sort_by_key(|row| Reverse(row.since)),
        }
        if self.reverse {
            rows.reverse();
        }
        let (matching, last) = (rows.len(), rows.len().div_ceil(PAGE_ROWS).max(1));
        let number = self.page.clamp(1, last);
        Page { rows: rows.into_iter().skip((number - 1) * PAGE_ROWS).take(PAGE_ROWS).collect(), matching, number, last }
    }

    fn admits(&self, row: &Row) -> bool {
        let is = |chosen: &str, own: &str| chosen.is_empty() || chosen == own;
        is(&self.namespace, &row.namespace)
            && is(&self.queue, row.queue.as_deref().unwrap_or_default())
            && (is(&self.state, row.state.name()) || self.state == NEEDS_ATTENTION && row.needs_attention)
    }
}

fn has_words(row: &Row, words: &str) -> bool {
    words.trim().is_empty() || {
        let [queue, cause, trace] = [&row.queue, &row.cause, &row.trace_id].map(|it| it.as_deref().unwrap_or_default());
        let text = format!("{}/{} {queue} {} {cause} {trace}", row.namespace, row.name, row.state).to_lowercase();
        words.split_whitespace().all(|word| text.contains(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{api::record::State, testing::at};

    fn row(namespace: &str, name: &str, state: State, since: i64) -> Row {
        Row { namespace: namespace.into(), name: name.into(), state, since: at(since), ..Row::default() }
    }

    fn choice(query: &str) -> Choice {
        serde_urlencoded::from_str(query).unwrap()
    }

    #[test]
    fn the_query_chooses_the_rows_and_their_order() {
        let rows = [
            row("nlp", "done", State::Complete, 9),
            Row {
                needs_attention: true,
                cause: Some("ValueError: bad label".into()),
                ..row("nlp", "crashed", State::Failed, 1)
            },
            Row { queue: Some("gpus".into()), ..row("vision", "queued", State::Suspended, 5) },
            row("vision", "busy", State::Running, 7),
        ];
        let cases = [
            ("", "crashed busy queued done"),
            ("reverse=true", "done queued busy crashed"),
            ("sort=name", "busy crashed done queued"),
            ("sort=since", "done busy queued crashed"),
            ("sort=queue", "queued done crashed busy"),
            ("q=LABEL+valueerror", "crashed"),
            ("q=vision%2Fb", "busy"),
            ("q=label+vision", ""),
            ("namespace=vision", "busy queued"),
            ("namespace=vision&queue=gpus", "queued"),
            ("state=Complete", "done"),
            ("state=attention", "crashed"),
        ];
        for (query, expected) in cases {
            let names = Vec::from_iter(choice(query).apply(&rows).rows.iter().map(|row| &*row.name)).join(" ");
            assert_eq!((names.as_str(), choice(query).link().trim_start_matches(['/', '?'])), (expected, query));
        }
    }

    #[test]
    fn every_page_number_gives_a_page() {
        let rows = vec![Row::default(); 250];
        for (page, expected) in [(0, (1, 100)), (2, (2, 100)), (3, (3, 50)), (usize::MAX, (3, 50))] {
            let page = Choice { page, ..Choice::default() }.apply(&rows);
            assert_eq!((page.number, page.rows.len()), expected);
        }
    }
}
