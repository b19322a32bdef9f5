//! Prints what many containers have logged so far, in time order.
//!
//! The first line can be in any log, so all are fetched before one is printed. They wait in a temporary file, and memory holds
//! one chunk of each.

use std::{
    cell::RefCell,
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    pin::pin,
};

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};

use super::{
    feed::{self, CHUNK_BYTES, Feed, LogError, MAX_FETCHES, Query},
    lines::{Line, Reader},
    printer::Printer,
};
use crate::cli::plugin::lookup::Lookup;

/// One log to print.
pub struct Wanted<'a> {
    pub feed: &'a mut Feed,
    pub previous: bool,
    /// It will not be read again, so a last line with no newline is printed as it is.
    pub is_last: bool,
}

/// Returns how many of the logs could not be read whole. Each of those gets a note.
pub async fn print(lookup: &Lookup, mut wanted: Vec<Wanted<'_>>, printer: &mut Printer) -> anyhow::Result<usize> {
    let advice = "cannot keep the logs in a temporary file; set TMPDIR to a directory with room";
    let spool = RefCell::new(Spool(tempfile::tempfile().context(advice)?));
    let fetches = wanted.iter().enumerate().map(async |(index, Wanted { feed, previous, .. })| {
        let query = Query { previous: *previous, since: feed.reader.since(), ..Query::default() };
        let (mut chunks, mut log) = (pin!(feed::fetch(lookup, &feed.pod, &feed.container, query)), Spooled::default());
        while let Some(chunk) = chunks.next().await {
            match chunk {
                Ok(bytes) => spool.borrow_mut().append(&mut log, &bytes).context(advice)?,
                Err(error @ LogError::Forbidden(_)) => return Err(error.into()),
                Err(error) => log.error = Some(error),
            }
        }
        anyhow::Ok((index, log))
    });
    let mut logs: Vec<_> = stream::iter(fetches).buffer_unordered(MAX_FETCHES).try_collect().await?;
    logs.sort_by_key(|(index, _)| *index);

    let sources: Vec<_> = wanted.iter().map(|wanted| wanted.feed.source()).collect();
    let readers = wanted.iter_mut().zip(&mut logs).map(|(wanted, (_, log))| {
        wanted.feed.reader.reopen();
        log.is_last = wanted.is_last && log.error.is_none();
        (log, &mut wanted.feed.reader)
    });
    spool.into_inner().merge(readers.collect(), |index, line| printer.line(&sources[index], &line))?;
    printer.flush()?;

    let mut unread = 0;
    for (Wanted { feed, .. }, (_, log)) in wanted.into_iter().zip(logs) {
        feed.is_drained = log.is_last;
        let error = log.error.filter(|error| !matches!(error, LogError::Absent)).map(|error| error.to_string());
        if let Some(why) = error.or(feed.reader.complaint.take()) {
            printer.note(&format!("Cannot read the log of {}: {why}", feed.source()))?;
            unread += 1;
        }
    }
    Ok(unread)
}

struct Spool(File);

/// Where one log lies in the spool.
#[derive(Default)]
struct Spooled {
    /// Offsets and lengths.
    chunks: VecDeque<(u64, usize)>,
    /// Those of the chunk that was read last.
    lines: VecDeque<Line>,
    is_last: bool,
    error: Option<LogError>,
}

impl Spool {
    fn append(&mut self, log: &mut Spooled, bytes: &[u8]) -> io::Result<()> {
        let offset = self.0.seek(SeekFrom::End(0))?;
        match log.chunks.back_mut() {
            Some((start, length)) if *start + *length as u64 == offset => *length += bytes.len(),
            _ => log.chunks.push_back((offset, bytes.len())),
        }
        self.0.write_all(bytes)
    }

    /// Makes the log's next line the first of its `lines`, if it has one.
    fn advance(&mut self, log: &mut Spooled, reader: &mut Reader) -> io::Result<()> {
        while log.lines.is_empty() {
            let Some((offset, length)) = log.chunks.pop_front() else {
                log.lines.extend(log.is_last.then(|| reader.finish()).flatten());
                break;
            };
            if length > CHUNK_BYTES {
                log.chunks.push_front((offset + CHUNK_BYTES as u64, length - CHUNK_BYTES));
            }
            let mut bytes = vec![0; length.min(CHUNK_BYTES)];
            self.0.seek(SeekFrom::Start(offset))?;
            self.0.read_exact(&mut bytes)?;
            log.lines = reader.feed(&bytes).into();
        }
        Ok(())
    }

    fn merge(
        mut self,
        mut logs: Vec<(&mut Spooled, &mut Reader)>,
        mut emit: impl FnMut(usize, Line) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut earliest = BinaryHeap::new();
        for (index, (log, reader)) in logs.iter_mut().enumerate() {
            self.advance(log, reader)?;
            earliest.extend(log.lines.front().map(|line| Reverse((line.time, index))));
        }
        while let Some(Reverse((_, index))) = earliest.pop() {
            let (log, reader) = &mut logs[index];
            log.lines.pop_front().map(|line| emit(index, line)).transpose()?;
            self.advance(log, reader)?;
            earliest.extend(log.lines.front().map(|line| Reverse((line.time, index))));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    #[test]
    fn logs_that_arrived_in_turns_come_out_in_time_order() {
        const LOGS: usize = 7;
        let text = |log| (log..7000).step_by(LOGS).map(|n| format!("{} {n}\n", at(n as i64))).collect::<String>();
        let mut spool = Spool(tempfile::tempfile().unwrap());
        let mut logs = Vec::from_iter((0..LOGS).map(|_| (Spooled::default(), Reader::default())));
        for half in 0..2 {
            for (index, (log, _)) in logs.iter_mut().enumerate().rev() {
                let text = text(index);
                let halves: [&str; 2] = text.trim_end().split_at(10_001).into();
                spool.append(log, halves[half].as_bytes()).unwrap();
                log.is_last = true;
            }
        }
        let mut merged = Vec::new();
        let emit = |index, line: Line| {
            merged.push((index, line.text));
            Ok(())
        };
        spool.merge(logs.iter_mut().map(|(log, reader)| (log, reader)).collect(), emit).unwrap();
        assert!(merged == Vec::from_iter((0..7000).map(|n| (n % LOGS, n.to_string()))));
    }
}
