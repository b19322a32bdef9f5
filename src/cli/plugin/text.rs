//! Colours, durations and others' text, made fit for a terminal.

use anstyle::{AnsiColor, Style};

use crate::api::redact::is_control;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARY: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

pub fn duration(seconds: f64) -> String {
    let whole = seconds.max(0.0) as u64;
    match whole {
        0 if seconds < 0.05 => "<1s".into(),
        0..10 => format!("{seconds:.1}s"),
        10..120 => format!("{whole}s"),
        120..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        3600..172_800 => format!("{}h{:02}m", whole / 3600, whole % 3600 / 60),
        _ => format!("{}d{:02}h", whole / 86_400, whole % 86_400 / 3600),
    }
}

/// Others' text, such as a pod's log, must not be able to drive the terminal.
pub fn inert(text: &str) -> String {
    inert_with_tabs(text).replace('\t', " ")
}

/// The same for a line of its own, where a tab upsets no column.
pub fn inert_with_tabs(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string().replace(|c: char| c != '\t' && is_control(c), " ")
}
