//! Picks the error out of the end of a log, for a program that left no last words.

use std::sync::LazyLock;

use regex_lite::Regex;

static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)error\b|exception\b|\bfatal\b|\bpanic|\bfailed\b|segmentation fault|not found|no such|denied")
        .unwrap()
});

/// What a launcher prints after any failure, which says nothing about this one.
const FOOTERS: [&str; 9] = [
    "ChildFailedError",
    "CalledProcessError",
    "torch/distributed/elastic/",
    "error_file:",
    "traceback : To enable",
    " FAILED",
    "Root Cause (first observed failure)",
    "exiting improperly",
    "exited with non-zero status",
];

const LOST_PEER: [&str; 7] = [
    "connection closed by peer",
    "gloo/transport/",
    "timed out waiting",
    "watchdog caught collective operation timeout",
    "remote process exited",
    "ncclremoteerror",
    "distnetworkerror",
];

/// The last line that reads like an error.
pub fn last_error(log: &str) -> Option<&str> {
    let is_noise = |line: &str| {
        // A shell's trace of a command, and a traceback's source lines, are the program and not its error.
        line.starts_with(['+', ' ', '\t']) || FOOTERS.iter().any(|footer| line.contains(footer))
    };
    let unprefixed =
        log.lines().map(|line| line.strip_prefix("[rank").and_then(|it| it.split_once("]: ")).map_or(line, |it| it.1));
    unprefixed.rev().find(|line| !is_noise(line) && ERROR.is_match(line))
}

/// Whether the error says only that a peer has gone, or did not answer.
pub fn is_lost_peer(error: &str) -> bool {
    let error = error.to_lowercase();
    LOST_PEER.iter().any(|words| error.contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_programs_error_is_found_above_the_launchers_footer() {
        let footer = "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n====\ntrain.py FAILED\n  error_file: <N/A>";
        let cases = [
            (format!("[rank1]:     raise ValueError(x)\n[rank1]: ValueError: bad\n{footer}"), Some("ValueError: bad")),
            (footer.into(), None),
            (
                "loading\nthread 'main' panicked at a.rs:1\nnote: run with".into(),
                Some("thread 'main' panicked at a.rs:1"),
            ),
            ("sh: trian: not found".into(), Some("sh: trian: not found")),
            ("+ python train.py --on-error stop\nepoch 1".into(), None),
        ];
        for (log, error) in cases {
            assert_eq!(last_error(&log), error, "{log}");
        }
    }
}
