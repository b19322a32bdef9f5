//! Draws the ranks' stacks.

use super::text::{BOLD, DIM, inert};
use crate::api::stack::{Frame, Stack};

const MAX_STACKS: usize = 4;
const INNERMOST: usize = 2;
const MAX_OWN: usize = 3;

/// The first few stacks, each with its innermost frames and the user's own; and whether that is all there is.
pub(super) fn abridged(stacks: &[Stack]) -> (Vec<Stack>, bool) {
    let telling = |frames: &[Frame]| {
        let own = frames.iter().skip(INNERMOST).filter(|frame| frame.own).take(MAX_OWN);
        frames.iter().take(INNERMOST).chain(own).cloned().collect()
    };
    let short = |stack: &Stack| Stack {
        frames: telling(&stack.frames),
        loader_frames: telling(&stack.loader_frames),
        ..stack.clone()
    };
    let abridged = Vec::from_iter(stacks.iter().take(MAX_STACKS).map(short));
    let is_whole = abridged == stacks;
    (abridged, is_whole)
}

/// Each stack under its ranks, the innermost frame first. The user's own frames are marked, in a pipe too.
pub(super) fn draw(stacks: &[Stack]) -> Vec<String> {
    let drawn = stacks.iter().map(|stack| {
        let doing = if stack.doing.is_empty() { String::new() } else { format!(": {}", inert(&stack.doing)) };
        let mut lines = vec![format!("{BOLD}{}{BOLD:#}{doing}", who(stack))];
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

pub(super) fn who(stack: &Stack) -> String {
    match stack.count {
        1 => format!("Rank {}", inert(&stack.ranks)),
        count => format!("Ranks {} ({count})", inert(&stack.ranks)),
    }
}

fn frame(frame: &Frame) -> String {
    let (mark, style) = if frame.own { ('>', BOLD) } else { (' ', DIM) };
    format!("  {mark} {style}{}  {}{style:#}", inert(&frame.function), inert(&frame.location()))
}
