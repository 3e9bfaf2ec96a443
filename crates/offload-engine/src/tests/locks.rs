//! The check of the locks' order.

use crate::sync::{Mutex, Rank};

fn take_in_turn(ranks: [Rank; 2]) {
    shuttle::check_dfs(
        move || {
            let locks = ranks.map(|rank| Mutex::new(rank, ()));
            let _held = (locks[0].lock(), locks[1].lock());
        },
        None,
    );
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only debug builds check the order")]
fn only_locks_in_rising_order_may_be_held_together() {
    let is_allowed = |ranks| std::panic::catch_unwind(|| take_in_turn(ranks)).is_ok();
    assert!(is_allowed([Rank::Submission, Rank::Leaf]));
    assert!(is_allowed([Rank::Variable, Rank::Variable]));
    assert!(!is_allowed([Rank::Track, Rank::Submission]));
    assert!(!is_allowed([Rank::Leaf, Rank::Leaf]));
}
