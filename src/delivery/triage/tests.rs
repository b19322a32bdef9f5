use proptest::prelude::*;

use super::{
    Fate::{Orphaned, Refused, Taken, Waiting},
    *,
};
use crate::testing::seeded;

const OK: Verdict = Verdict::Accepted { rejected: 0 };
const DOWN: Verdict = Verdict::Transient { after: None };

/// A job whose spans 1, 2, … have the given parents. The caller's span is 0.
fn job(parents: &[u64]) -> Share {
    let spans = (1..).zip(parents).map(|(id, parent): (u64, _)| (id.into(), (*parent).into())).collect();
    Share { spans, dropped: HashSet::new() }
}

/// The collector is given the places of a request's spans, and none for a test span.
fn run(mut triage: Triage, mut collector: impl FnMut(&[usize]) -> Verdict) -> (Vec<Vec<usize>>, bool, Vec<Fate>) {
    let mut requests = Vec::new();
    while let Some(request) = triage.next_request() {
        let part = if let Request::Spans(part) = request { part } else { Vec::new() };
        triage.record(collector(&part));
        requests.push(part);
    }
    (requests, triage.in_doubt, triage.fates())
}

#[test]
fn each_run_of_answers_decides_a_parent_and_its_child() {
    use Verdict::{Accepted, BadData, SetUp, TooLarge, Unclear};
    let table: [(&[Verdict], [Fate; 2]); 13] = [
        (&[OK], [Taken, Taken]),
        (&[DOWN], [Waiting, Waiting]),
        (&[SetUp], [Waiting, Waiting]),
        (&[Accepted { rejected: 1 }], [Taken, Taken]),
        (&[Accepted { rejected: 2 }], [Refused, Refused]),
        (&[TooLarge, OK, OK], [Taken, Taken]),
        (&[TooLarge, OK, DOWN], [Taken, Waiting]),
        (&[TooLarge, OK, TooLarge, OK], [Taken, Refused]),
        (&[Unclear, Unclear, OK], [Taken, Taken]),
        (&[BadData, OK, BadData, OK], [Refused, Orphaned]),
        // The collector refuses everything: from the start, from half-way, and until half-way.
        (&[BadData, BadData], [Waiting, Waiting]),
        (&[BadData, OK, BadData, BadData], [Waiting, Waiting]),
        (&[TooLarge, TooLarge, OK, OK, OK], [Taken, Taken]),
    ];
    for (answers, expected) in table {
        let mut left = answers.iter();
        let (_, _, fates) = run(Triage::new(vec![job(&[0, 1])], false), |_| *left.next().unwrap());
        assert_eq!((&fates[..], left.len()), (&expected[..], 0), "{answers:?}");
    }
}

#[test]
fn a_collector_that_refused_a_test_span_gets_only_test_spans() {
    let (_, in_doubt, _) = run(Triage::new(vec![job(&[0])], false), |_| Verdict::BadData);
    let (requests, still, fates) = run(Triage::new(vec![job(&[0])], in_doubt), |_| Verdict::BadData);
    assert_eq!((requests, still, fates), (vec![vec![]], true, vec![Waiting]));
    assert_eq!(run(Triage::new(vec![job(&[0])], true), |_| OK), (vec![vec![], vec![0]], false, vec![Taken]));
}

#[test]
fn other_jobs_go_before_the_search_within_one() {
    let triage = Triage::new(vec![job(&[0, 0]), job(&[0, 1])], false);
    let (requests, ..) = run(triage, |part| if part.contains(&0) { Verdict::TooLarge } else { OK });
    assert_eq!(requests, [vec![0, 1, 2, 3], vec![0, 1], vec![2, 3], vec![0], vec![1]]);
}

#[test]
fn descendants_of_a_span_dropped_earlier_are_not_sent() {
    let bereft = Share { dropped: HashSet::from([9.into()]), ..job(&[9, 1, 0]) };
    let (requests, _, fates) = run(Triage::new(vec![bereft, job(&[9])], false), |_| OK);
    assert_eq!((requests, fates), (vec![vec![2, 3]], vec![Orphaned, Orphaned, Taken, Taken]));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn only_bad_spans_and_their_descendants_are_lost(
        jobs in prop::collection::vec(prop::collection::vec((any::<u64>(), prop::bool::weighted(0.15)), 0..12), 1..6),
        refusal in prop::sample::select(vec![Verdict::BadData, Verdict::TooLarge, Verdict::Unclear]),
        limit in 1..40_usize,
        outage in prop::option::of((0..30_usize, prop::sample::select(vec![DOWN, Verdict::BadData]))),
    ) {
        let (mut shares, mut parents, mut bad, mut expected) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for spans in jobs {
            let ids: Vec<u64> = (1..).zip(&spans).map(|(id, (choice, _))| choice % id).collect();
            let first = parents.len();
            for (parent, (_, is_bad)) in ids.iter().zip(spans) {
                let parent = (*parent as usize).checked_sub(1).map(|at| first + at);
                let is_orphan = parent.is_some_and(|parent| expected[parent] != Taken);
                expected.push(if is_orphan { Orphaned } else if is_bad { Refused } else { Taken });
                parents.push(parent);
                bad.push(is_bad);
            }
            shares.push(job(&ids));
        }
        let (mut received, mut asked) = (HashSet::new(), 0);
        let (_, _, fates) = run(Triage::new(shares, false), |part| {
            asked += 1;
            match outage {
                Some((from, verdict)) if asked > from => verdict,
                _ if part.len() > limit => Verdict::TooLarge,
                _ if part.iter().any(|at| bad[*at]) => refusal,
                _ => {
                    assert!(part.iter().all(|at| received.insert(*at)), "a span was sent twice");
                    assert!(part.iter().filter_map(|at| parents[*at]).all(|at| received.contains(&at)), "an orphan");
                    OK
                }
            }
        });
        for (at, fate) in fates.into_iter().enumerate() {
            prop_assert!(fate == expected[at] || outage.is_some() && fate == Waiting, "{} is {:?}", at, fate);
            prop_assert_eq!(fate == Taken, received.contains(&at));
        }
    }
}
