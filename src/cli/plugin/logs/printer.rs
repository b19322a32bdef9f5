//! Writes lines to standard output, each with its source, and notes to standard error.

use std::{fmt::Write, io};

use anstyle::AnsiColor;

use super::{lines::Line, pod::LogPod, rank::RankLogs};
use crate::cli::{plugin::text::inert, print};

const COLOURS: [AnsiColor; 5] =
    [AnsiColor::Cyan, AnsiColor::Green, AnsiColor::Magenta, AnsiColor::Yellow, AnsiColor::Blue];
const BATCH_BYTES: usize = 32 << 10;

#[derive(Default)]
pub struct Printer {
    /// Narrows what is shown to one rank.
    pub rank: Option<RankLogs>,
    timestamps: bool,
    batch: String,
}

impl Printer {
    pub fn new(timestamps: bool) -> Self {
        Self { timestamps, ..Self::default() }
    }

    pub fn shows(&self, pod: &LogPod, container: &str) -> bool {
        self.rank.as_ref().is_none_or(|rank| rank.has_container(pod, container))
    }

    pub fn line(&mut self, source: &str, Line { time, text }: &Line) -> io::Result<()> {
        if self.rank.as_ref().is_none_or(|rank| rank.has_line(text)) {
            let colour = COLOURS[source.bytes().map(usize::from).sum::<usize>() % COLOURS.len()].on_default();
            let time = if self.timestamps { format!("{time:.9} ") } else { String::new() };
            writeln!(self.batch, "{colour}[{source}]{colour:#} {time}{text}").map_err(io::Error::other)?;
        }
        if self.batch.len() < BATCH_BYTES { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        print(&std::mem::take(&mut self.batch))
    }

    /// After the lines so far, where both go to one terminal.
    pub fn note(&mut self, text: &str) -> io::Result<()> {
        self.flush()?;
        io::Write::write_all(&mut io::stderr(), (inert(text) + "\n").as_bytes())
    }
}
