//! One container under `--follow`: what to ask for next, as it runs, ends and is restarted.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    feed::{Feed, LogError, Query},
    lines::Line,
    pod::LogContainer,
    printer::Printer,
};

pub const ASK_EVERY: Duration = Duration::from_secs(1);

pub struct Followed {
    pub feed: Feed,
    /// As its pod's status last showed it.
    pub container: LogContainer,
    /// The one that is under way.
    pub request: Option<Request>,
    pub due: Instant,
    pub is_gone: bool,
    has_warned: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub query: Query,
    /// The run had ended before we asked, so the response has all of it.
    pub is_last: bool,
    has_bytes: bool,
}

/// Of a response.
pub enum Piece {
    Bytes(Vec<u8>),
    Failed(LogError),
    End,
}

impl Followed {
    pub fn new(feed: Feed) -> Self {
        let container = LogContainer::default();
        Self { feed, container, request: None, due: Instant::now(), is_gone: false, has_warned: false }
    }

    /// The rest of a run that has been replaced comes before the new run.
    pub fn next_request(&self, may_follow: bool) -> Option<Request> {
        let restarts = self.container.restarts - self.feed.restarts;
        let previous = restarts > i32::from(self.feed.is_drained);
        let is_last = previous || !self.container.is_running;
        let query = Query { previous, follow: may_follow && !is_last, since: self.feed.reader.since(), tail: None };
        (!self.is_gone && (restarts > 0 || !self.feed.is_drained)).then_some(Request {
            query,
            is_last,
            has_bytes: false,
        })
    }

    /// Turns to the container's latest run.
    pub fn move_on(&mut self) {
        if self.feed.restarts < self.container.restarts {
            (self.feed.restarts, self.feed.is_drained) = (self.container.restarts, false);
        }
    }

    pub fn start(&mut self, request: Request) {
        self.move_on();
        self.request = Some(request);
    }

    pub fn receive(&mut self, piece: Piece, printer: &mut Printer) -> anyhow::Result<Vec<Line>> {
        let Some(request) = &mut self.request else { return Ok(Vec::new()) };
        let mut lines = Vec::new();
        let trouble = match piece {
            Piece::Bytes(bytes) => {
                if !std::mem::replace(&mut request.has_bytes, true) {
                    self.feed.reader.reopen();
                }
                return Ok(self.feed.reader.feed(&bytes));
            }
            Piece::Failed(error @ LogError::Forbidden(_)) => return Err(error.into()),
            Piece::Failed(LogError::Absent) => None,
            Piece::Failed(error) => {
                request.is_last = false;
                matches!(error, LogError::Failed(_)).then(|| error.to_string())
            }
            Piece::End => {
                lines.extend(request.is_last.then(|| self.feed.reader.finish()).flatten());
                self.feed.is_drained = request.is_last && !request.query.previous;
                self.due = Instant::now() + if request.query.previous { Duration::ZERO } else { ASK_EVERY };
                self.request = None;
                self.feed.reader.complaint.take()
            }
        };
        if let Some(why) = trouble.filter(|_| !std::mem::replace(&mut self.has_warned, true)) {
            printer.note(&format!("Cannot read the log of {} for now: {why}", self.feed.source()))?;
        }
        Ok(lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::plugin::logs::pod::LogPod;

    #[test]
    fn the_next_request_follows_from_the_container_and_what_was_read() {
        // Whether run 0 is drained; the container's restarts, and whether it runs; room to follow; then previous, follow.
        let cases = [
            (false, 0, true, true, Some((false, true))),
            (false, 0, true, false, Some((false, false))),
            (false, 0, false, true, Some((false, false))),
            (true, 0, false, true, None),
            (false, 1, true, true, Some((true, false))),
            (true, 1, true, true, Some((false, true))),
            (true, 1, false, true, Some((false, false))),
            (true, 2, true, true, Some((true, false))),
        ];
        for (is_drained, restarts, is_running, may_follow, expected) in cases {
            let mut followed = Followed::new(Feed::new(&LogPod::default(), &LogContainer::default()));
            followed.feed.is_drained = is_drained;
            followed.container = LogContainer { restarts, is_running, ..LogContainer::default() };
            let asked = followed.next_request(may_follow).map(|it| (it.query.previous, it.query.follow));
            assert_eq!(asked, expected, "{is_drained} {restarts} {is_running}");
        }
    }
}
