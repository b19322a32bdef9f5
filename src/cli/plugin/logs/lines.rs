//! Turns the bytes of a container's log into lines that are safe to print, and passes over those that were read before.

use jiff::Timestamp;

use crate::cli::plugin::text::inert_with_tabs;

/// A progress bar never ends its line, so its latest state is shown whenever it has written this much.
const BAR_BYTES: usize = 16 << 10;
/// A longer line is continued on the next.
const LINE_BYTES: usize = 4 * BAR_BYTES;

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub time: Timestamp,
    pub text: String,
}

/// How far a log has been read: the latest time, and how many lines had it.
#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    time: Timestamp,
    lines: usize,
}

/// Reads one container's log, with the kubelet's timestamps, from any number of responses that overlap.
#[derive(Debug, Default)]
pub struct Reader {
    read: Option<Cursor>,
    /// What the current response may still repeat.
    repeated: Option<Cursor>,
    unfinished: Vec<u8>,
    /// The time of the line that `unfinished` continues, if its start has been given out.
    continued: Option<Timestamp>,
    /// The kubelet reports some errors in the body, where they have no timestamp.
    pub complaint: Option<String>,
}

impl Reader {
    /// Where the next response should start.
    pub fn since(&self) -> Option<Timestamp> {
        self.read.map(|cursor| cursor.time)
    }

    /// A new response begins. It repeats the line that the last one broke off in.
    pub fn reopen(&mut self) {
        *self = Self { read: self.read, repeated: self.read, ..Self::default() };
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Line> {
        let mut lines = Vec::new();
        // Where a line is cut must not depend on how its bytes arrived, or a repeat would not be recognised.
        for &byte in bytes {
            if byte == b'\n' {
                lines.extend(self.end_line());
                continue;
            }
            if !self.unfinished.is_empty()
                && self.unfinished.len().is_multiple_of(BAR_BYTES)
                && let Some(at) = self.place_to_cut(byte)
            {
                lines.extend(self.take(at));
            }
            self.unfinished.push(byte);
        }
        lines
    }

    /// Gives out a last line that has no newline.
    pub fn finish(&mut self) -> Option<Line> {
        if self.unfinished.is_empty() { None } else { self.end_line() }
    }

    fn end_line(&mut self) -> Option<Line> {
        let line = self.take(self.unfinished.len());
        self.continued = None;
        line
    }

    fn place_to_cut(&self, next: u8) -> Option<usize> {
        let (bytes, starts_character) = (&self.unfinished, |byte: u8| byte & 0xC0 != 0x80);
        bytes.iter().rposition(|byte| *byte == b'\r').filter(|at| *at > 0).or_else(|| {
            let mut near_end = (bytes.len() - 3..=bytes.len()).rev();
            let whole = near_end.find(|at| starts_character(bytes.get(*at).copied().unwrap_or(next)));
            (bytes.len() >= LINE_BYTES).then(|| whole.unwrap_or(bytes.len()))
        })
    }

    fn take(&mut self, length: usize) -> Option<Line> {
        let rest = self.unfinished.split_off(length);
        let bytes = std::mem::replace(&mut self.unfinished, rest);
        let raw = String::from_utf8_lossy(&bytes);
        let stamped = || raw.split_once(' ').and_then(|(stamp, text)| Some((stamp.parse().ok()?, text)));
        let Some((time, text)) = self.continued.map(|time| (time, &*raw)).or_else(stamped) else {
            self.complaint = Some(printable(&raw));
            return None;
        };
        self.continued = Some(time);
        self.is_new(time).then(|| Line { time, text: printable(text) })
    }

    fn is_new(&mut self, time: Timestamp) -> bool {
        match &mut self.repeated {
            Some(cursor) if time < cursor.time => return false,
            Some(cursor) if time == cursor.time && cursor.lines > 0 => {
                cursor.lines -= 1;
                return false;
            }
            _ => {}
        }
        match &mut self.read {
            // Standard output and standard error are stamped apart, so a time can be a little out of order.
            Some(cursor) if time <= cursor.time => cursor.lines += usize::from(time == cursor.time),
            _ => self.read = Some(Cursor { time, lines: 1 }),
        }
        true
    }
}

/// Of a line that redraws itself with carriage returns, what was drawn last.
pub fn printable(line: &str) -> String {
    line.rsplit('\r').map(inert_with_tabs).find(|drawn| !drawn.trim().is_empty()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{at, seeded};

    fn stamped(second: i64, text: &[u8]) -> Vec<u8> {
        [format!("{} ", at(second)).as_bytes(), text].concat()
    }

    fn texts(log: &[u8]) -> Vec<String> {
        let mut reader = Reader::default();
        let lines = reader.feed(log);
        lines.into_iter().chain(reader.finish()).map(|line| line.text).collect()
    }

    #[test]
    fn a_line_cannot_drive_the_terminal() {
        let cases: [(&[u8], &str); 9] = [
            (b"step\t1\n", "step\t1"),
            (b"\n", ""),
            (b"no newline", "no newline"),
            (b"\x1b[2J\x1b[31mred\x1b]0;title\x07\n", "red"),
            (b"dos\r\n", "dos"),
            (b"\r 10%\r 50%\r100%\r    \r\n", "100%"),
            (b"caf\xe9 au lait\n", "caf\u{fffd} au lait"),
            ("a\u{9b}2J\n".as_bytes(), "a 2J"),
            ("a\u{202e}b\n".as_bytes(), "a b"),
        ];
        for (text, expected) in cases {
            assert_eq!(texts(&stamped(1, text)), [expected]);
        }
    }

    #[test]
    fn a_huge_line_is_continued_and_a_bar_is_shown_as_it_goes() {
        let huge = "€".repeat(100_000);
        let pieces = texts(&stamped(1, huge.as_bytes()));
        assert!(pieces.len() == 5 && pieces.concat() == huge);

        let bar: String = (0..5000).map(|step| format!("\rstep {step:04}")).collect();
        assert_eq!(texts(&stamped(1, bar.as_bytes())), ["step 1635", "step 3273", "step 4911", "step 4999"]);
    }

    #[test]
    fn the_kubelets_own_words_are_no_line() {
        let mut reader = Reader::default();
        assert_eq!((reader.feed(b"unable to retrieve container logs"), reader.finish()), (Vec::new(), None));
        assert_eq!(reader.complaint.unwrap(), "unable to retrieve container logs");
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn wherever_responses_break_off_each_line_comes_once(
            gaps in prop::collection::vec(0..2_i64, 1..12),
            breaks in prop::collection::vec(0..400_usize, 0..4),
        ) {
            let seconds = gaps.iter().scan(0, |second, gap| { *second += gap; Some(*second) });
            let log: Vec<_> = seconds.map(|second| (at(second), stamped(second, b"same\n"))).collect();
            let (mut reader, mut shown) = (Reader::default(), Vec::new());
            for length in breaks.into_iter().chain([usize::MAX]) {
                let asked = log.iter().filter(|(time, _)| Some(*time) >= reader.since());
                let response: Vec<_> = asked.flat_map(|(_, line)| line.clone()).take(length).collect();
                reader.reopen();
                shown.extend(reader.feed(&response).into_iter().map(|line| line.time));
            }
            prop_assert_eq!(shown, Vec::from_iter(log.iter().map(|(time, _)| *time)));
        }
    }
}
