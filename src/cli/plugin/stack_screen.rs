//! Draws the ranks' stacks.

use super::{
    screen::{BOLD, DIM},
    text::inert,
};
use crate::api::stack::{Frame, Stack};

/// Each stack under its ranks, the innermost frame first. The user's own frames are marked, in a pipe too.
pub(super) fn draw(stacks: &[Stack]) -> Vec<String> {
    let drawn = stacks.iter().map(|stack| {
        let who = match stack.count {
            1 => format!("Rank {}", inert(&stack.ranks)),
            count => format!("Ranks {} ({count})", inert(&stack.ranks)),
        };
        let doing = if stack.doing.is_empty() { String::new() } else { format!(": {}", inert(&stack.doing)) };
        let mut lines = vec![format!("{BOLD}{who}{BOLD:#}{doing}")];
        lines.extend(stack.frames.iter().map(frame));
        if stack.frames.is_empty() {
            lines.push(format!("    {DIM}no stack could be taken{DIM:#}"));
        }
        if !stack.loader_frames.is_empty() {
            lines.push("  waiting for a DataLoader worker, which is in".into());
            lines.extend(stack.loader_frames.iter().map(frame));
        }
        lines
    });
    Vec::from_iter(drawn).join(&String::new())
}

fn frame(frame: &Frame) -> String {
    let (mark, style) = if frame.own { ('>', BOLD) } else { (' ', DIM) };
    format!("  {mark} {style}{}  {}{style:#}", inert(&frame.function), inert(&frame.location()))
}
