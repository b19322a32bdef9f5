//! Finds a rank's traceback in a log that it shares with other ranks and with their launcher.

use super::logs::rank::split_prefix;

const HEADER: &str = "Traceback (most recent call last):";
/// How Python says that another traceback of the same chain follows.
const LINKS: [&str; 2] = ["During handling of the above exception", "The above exception was the direct cause"];
/// In the report that torchrun ends with, which says only that a rank failed.
const FOOTER: [&str; 2] = ["errors.ChildFailedError", "Root Cause (first observed failure)"];
/// A stored message is redacted and cut, so only its start is compared.
const COMPARED_CHARS: usize = 40;

/// The log's own copy of a stored traceback, which has the source lines too.
pub fn fuller(stored: &[String], log: &[String], rank: Option<u32>) -> Option<Vec<String>> {
    let places: Vec<_> = stored.iter().filter_map(|line| place(line)).collect();
    let after_frames = stored.iter().rposition(|line| place(line).is_some())?;
    let raised = stored[after_frames..].iter().find(|line| is_flush_left(line)).map(|line| exception(line))?;
    let is_same = |found: &Vec<String>| {
        let mut theirs = found.iter().filter_map(|line| place(line));
        places.iter().all(|place| theirs.any(|it| it == *place)) && found.iter().any(|line| exception(line) == raised)
    };
    let own = log.iter().filter_map(|line| split_prefix(line)).filter(|(of, _)| rank.is_none_or(|rank| rank == *of));
    let own: Vec<_> = own.map(|(_, text)| text).collect();
    // Before it has joined a process group, a rank's traceback has no prefix.
    let plain: Vec<_> = log.iter().map(String::as_str).filter(|line| split_prefix(line).is_none()).collect();
    [own, plain].iter().find_map(|lines| tracebacks(lines, stored).into_iter().rfind(is_same))
}

/// What comes before torchrun's account of the failure.
pub fn without_footer(lines: &[String]) -> &[String] {
    let Some(footer) = lines.iter().rposition(|line| FOOTER.iter().any(|words| line.contains(words))) else {
        return lines;
    };
    let before = &lines[..lines[..footer].iter().rposition(|line| line.ends_with(HEADER)).unwrap_or(0)];
    let is_launchers = |line: &String| line.replace('/', ".").contains("torch.distributed.elastic");
    &before[..before.iter().rposition(|line| !is_launchers(line)).map_or(0, |last| last + 1)]
}

/// Each chain of tracebacks. A message may have many lines, and `stored` tells those from whatever was printed next.
fn tracebacks(lines: &[&str], stored: &[String]) -> Vec<Vec<String>> {
    let (mut all, mut is_open, mut in_frames) = (Vec::<Vec<String>>::new(), false, false);
    for &line in lines {
        let is_link = |line: &str| LINKS.iter().any(|link| line.starts_with(link));
        let last = all.last().and_then(|lines| lines.iter().rfind(|line| !line.is_empty())).filter(|_| is_open);
        // A DataLoader quotes its worker's traceback within the message.
        let is_quoted = line.starts_with("Original Traceback");
        if line.ends_with(HEADER) && !is_quoted && !last.is_some_and(|last| is_link(last)) {
            all.push(vec![HEADER.into()]);
            (is_open, in_frames) = (true, true);
            continue;
        }
        let goes_on = in_frames || line.ends_with(HEADER) || is_link(line) || !is_flush_left(line);
        is_open &= goes_on || stored.iter().any(|known| known == line);
        in_frames = is_open && (line.ends_with(HEADER) || in_frames && !is_flush_left(line));
        if let Some(open) = all.last_mut().filter(|_| is_open) {
            open.push(line.into());
        }
    }
    for lines in &mut all {
        while lines.pop_if(|line| line.is_empty()).is_some() {}
    }
    all
}

fn is_flush_left(line: &str) -> bool {
    line.starts_with(|c: char| !c.is_whitespace())
}

/// The line number and function of a frame. The stored path may be shorter than the log's.
fn place(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix("File \"")?.rsplit_once("\", line ")?.1)
}

/// The start of an exception's line, without its type's module.
fn exception(line: &str) -> String {
    let kind = line.split(':').next().unwrap_or(line);
    line[kind.rfind('.').map_or(0, |dot| dot + 1)..].chars().take(COMPARED_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &str = "Traceback (most recent call last):\n  File \"train.py\", line 42, in step\nValueError: bad 7";
    const FULL: &str =
        "Traceback (most recent call last):\n  File \"/w/train.py\", line 42, in step\n    check(x)\nValueError: bad 7";
    const TORCHRUN: &str = "E1226 1 torch/distributed/elastic/multiprocessing/api.py:874] failed (exitcode: 1)
Traceback (most recent call last):\n  File \"/bin/torchrun\", line 8, in <module>\n    sys.exit(main())
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\n====\nRoot Cause (first observed failure):\n[0]:";

    fn lines(text: &str) -> Vec<String> {
        text.lines().map(Into::into).collect()
    }

    fn of_rank(rank: u32, text: &str) -> String {
        text.lines().map(|line| format!("[rank{rank}]: {line}\n")).collect()
    }

    #[test]
    fn the_log_has_the_same_traceback_or_none() {
        let other = FULL.replace("bad 7", "bad 8");
        let (ours, theirs) = (of_rank(1, FULL), of_rank(0, &other));
        let mixed: String = ours.lines().zip(theirs.lines()).map(|(a, b)| format!("{a}\nstep 3\n{b}\n")).collect();
        let chain = format!("{other}\n\nDuring handling of the above exception, another exception occurred:\n\n{FULL}");
        let loader = |text: &str| format!("{}\nOriginal {text}", text.replace("bad 7", "Caught in a worker."));
        let cases = [
            (STORED.into(), format!("step 30\n{FULL}\n{TORCHRUN}"), Some(FULL.to_owned())),
            (STORED.into(), format!("{mixed}{TORCHRUN}"), Some(FULL.into())),
            (STORED.into(), format!(" 30%|##  |{FULL}\n\nstep 31"), Some(FULL.into())),
            (STORED.into(), format!("{FULL}\n{other}"), Some(FULL.into())),
            (STORED.into(), of_rank(1, &chain), Some(chain.clone())),
            (format!("{STORED}\nand more"), format!("{FULL}\nand more\nstep 31"), Some(format!("{FULL}\nand more"))),
            (loader(STORED), format!("{}\n{TORCHRUN}", loader(FULL)), Some(loader(FULL))),
            (STORED.into(), of_rank(0, FULL), None),
            (STORED.into(), other.clone(), None),
            (STORED.into(), FULL.replace("42", "43"), None),
            (STORED.into(), TORCHRUN.into(), None),
            ("out of memory".into(), FULL.into(), None),
        ];
        for (stored, log, expected) in cases {
            assert_eq!(fuller(&lines(&stored), &lines(&log), Some(1)).map(|it| it.join("\n")), expected, "{log}");
        }
    }

    #[test]
    fn torchruns_footer_is_cut_off() {
        let cases = [
            (format!("{FULL}\n{TORCHRUN}"), FULL),
            (FULL.into(), FULL),
            (TORCHRUN.into(), ""),
            ("====\nRoot Cause (first observed failure):\n[0]:".into(), ""),
        ];
        for (log, expected) in cases {
            assert_eq!(without_footer(&lines(&log)).join("\n"), expected);
        }
    }
}
