//! What the verdict rests on: a hang's stacks, and the culprit's last lines.

use maud::{Markup, html};

use super::parts::section;
use crate::{
    api::stack::{Frame, Stack},
    cli::plugin::{
        explanation::Explanation,
        stack_screen,
        text::{inert, inert_with_tabs},
    },
};

pub fn stacks(job: &Explanation) -> Markup {
    let body = html! {
        @for it in job.stacks() { (stack(it)) }
        p .note { "The innermost frame comes first. Your own code is in bold." }
    };
    if job.stacks().is_empty() {
        html! {}
    } else {
        section("stacks", "Where the ranks are", body)
    }
}

fn stack(stack: &Stack) -> Markup {
    html! {
        .stack {
            h3 { (stack_screen::who(stack)) @if !stack.doing.is_empty() { span { ": " (inert(&stack.doing)) } } }
            @if stack.frames.is_empty() { p .note { "No stack could be taken." } } @else { (frames(&stack.frames)) }
            @if !stack.loader_frames.is_empty() {
                p .note { "Waiting for a DataLoader worker, which is in" }
                (frames(&stack.loader_frames))
            }
        }
    }
}

fn frames(frames: &[Frame]) -> Markup {
    html! {
        ol .frames {
            @for frame in frames {
                li .own[frame.own] { span { (inert(&frame.function)) } " " span { (inert(&frame.location())) } }
            }
        }
    }
}

pub fn last_lines(job: &Explanation) -> Markup {
    let Some(who) = job.culprit_name() else { return html! {} };
    let body = html! {
        @if job.logs.is_empty() {
            p .note { "No log could be read: the pod is gone or printed nothing, or you may not get pods/log." }
        } @else {
            pre { @for line in &job.logs { (inert_with_tabs(line)) "\n" } }
        }
    };
    section("lines", &format!("Last lines of {}", inert(&who)), body)
}
