//! Fits a heartbeat's detail into its share of the leader's memory. What names a culprit is the last to go.

use crate::api::{
    heartbeat::{Group, Heartbeat, RankReport},
    stack::Frame,
};

/// `room` is in bytes, for stacks, groups and the traceback.
pub fn abridge(heartbeat: &mut Heartbeat, room: usize) {
    let steps: [fn(&mut Heartbeat); 3] = [keep_locations, drop_stacks_that_wait, drop_detail];
    for step in steps {
        if detail_bytes(heartbeat) > room {
            step(heartbeat);
        }
    }
}

/// The innermost frame, and the innermost of the user's own.
fn keep_locations(heartbeat: &mut Heartbeat) {
    for stack in heartbeat.ranks.iter_mut().flat_map(|rank| [&mut rank.stack, &mut rank.loader_stack]) {
        let own = stack.iter().position(|frame| frame.own).filter(|at| *at > 0);
        *stack = stack.first().into_iter().chain(own.map(|at| &stack[at])).cloned().collect();
    }
}

fn drop_stacks_that_wait(heartbeat: &mut Heartbeat) {
    for rank in heartbeat.ranks.iter_mut().filter(|rank| rank.groups.iter().any(|group| group.pending.is_some())) {
        (rank.stack, rank.loader_stack) = Default::default();
    }
}

fn drop_detail(heartbeat: &mut Heartbeat) {
    (heartbeat.detailed, heartbeat.traceback) = Default::default();
    for rank in &mut heartbeat.ranks {
        (rank.stack, rank.loader_stack, rank.groups) = Default::default();
    }
}

fn detail_bytes(heartbeat: &Heartbeat) -> usize {
    let frame = |frame: &Frame| size_of::<Frame>() + frame.file.len() + frame.function.len();
    let group = |group: &Group| {
        let pending = group.pending.as_ref().map_or(0, |it| it.operation.len() + it.arguments.len());
        size_of::<Group>() + group.name.len() + pending
    };
    let rank = |rank: &RankReport| -> usize {
        rank.stack.iter().chain(&rank.loader_stack).map(frame).chain(rank.groups.iter().map(group)).sum()
    };
    heartbeat.traceback.len() + heartbeat.ranks.iter().map(rank).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::from;

    #[test]
    fn the_line_of_the_rank_that_others_wait_for_is_the_last_to_go() {
        let stack = Vec::from_iter((1..=5).map(|line| json!({"line": line, "own": line >= 3})));
        let ranks = json!([{"stack": stack, "groups": [{"pending": {}}]}, {"stack": stack, "groups": [{}]}]);
        let mut heartbeat: Heartbeat = from(json!({"detailed": true, "ranks": ranks}));
        let mut fit = |spare: isize| {
            let room = detail_bytes(&heartbeat).saturating_add_signed(spare);
            abridge(&mut heartbeat, room);
            let lines = |rank: &RankReport| Vec::from_iter(rank.stack.iter().map(|frame| frame.line));
            (heartbeat.detailed, lines(&heartbeat.ranks[0]), lines(&heartbeat.ranks[1]))
        };
        assert_eq!(fit(0), (true, vec![1, 2, 3, 4, 5], vec![1, 2, 3, 4, 5]));
        assert_eq!(fit(-1), (true, vec![1, 3], vec![1, 3]));
        assert_eq!(fit(-1), (true, vec![], vec![1, 3]));
        assert_eq!(fit(-1), (false, vec![], vec![]));
    }
}
