use super::*;
use std::cell::RefCell;
use std::sync::Barrier;

fn is_helper() -> bool {
    thread::current().name() == Some("helper")
}

#[test]
fn callers_on_several_threads_get_each_piece_done_once() {
    let workers = Workers::new("helper", 3);
    let call = || {
        for pieces in 0..200 {
            let (next, sum) = (AtomicUsize::new(1), AtomicUsize::new(0));
            workers.run(pieces % 5, &|| {
                while let piece = next.fetch_add(1, Ordering::Relaxed)
                    && piece <= pieces
                {
                    thread::yield_now();
                    sum.fetch_add(piece, Ordering::Relaxed);
                }
            });
            assert_eq!(sum.into_inner(), pieces * (pieces + 1) / 2);
        }
    };
    thread::scope(|scope| {
        scope.spawn(call);
        scope.spawn(call);
    });
    assert_eq!(workers.shared.lock().threads.len(), 3);
}

#[test]
fn every_sleeping_helper_is_woken_when_all_are_wanted() {
    let (workers, everyone) = (Workers::new("helper", 8), Barrier::new(9));
    for _ in 0..5 {
        workers.run(usize::MAX, &|| _ = everyone.wait());
        thread::sleep(100 * SPIN);
    }
}

#[test]
fn a_job_gets_all_its_helpers_when_only_some_are_awake() {
    let workers = Workers::new("helper", 6).staying_awake(4 * SPIN);
    for round in 0..300 {
        let wanted = 1 + round * round % 6;
        let everyone = Barrier::new(wanted + 1);
        workers.run(wanted, &|| _ = everyone.wait());
        thread::sleep(SPIN * (round % 7) as u32);
    }
}

#[test]
fn a_job_ends_while_every_helper_is_blocked_in_another() {
    let (workers, both) = (Workers::new("helper", 1), Barrier::new(2));
    let block = || {
        both.wait();
        both.wait();
    };
    let calls = AtomicUsize::new(0);
    workers.run_beside(1, &block, || {
        both.wait();
        workers.run(1, &|| _ = calls.fetch_add(1, Ordering::Relaxed));
        both.wait();
    });
    assert_eq!(calls.into_inner(), 1);
}

#[test]
fn a_caller_that_panics_waits_for_its_helper() {
    let (workers, both) = (Workers::new("helper", 1), Barrier::new(2));
    let finished = AtomicUsize::new(0);
    let help = || {
        both.wait();
        thread::sleep(Duration::from_millis(20));
        finished.fetch_add(1, Ordering::Relaxed);
    };
    let own = || {
        both.wait();
        panic::resume_unwind(Box::new(()))
    };
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| workers.run_beside(1, &help, own)));
    assert!(outcome.is_err());
    assert_eq!(finished.into_inner(), 1);
}

#[test]
fn a_helper_that_panics_serves_the_next_job() {
    let (workers, both) = (Workers::new("helper", 1), Barrier::new(2));
    for _ in 0..2 {
        workers.run(1, &|| {
            both.wait();
            if is_helper() {
                panic::resume_unwind(Box::new(()));
            }
        });
    }
}

#[test]
fn the_helpers_have_ended_once_it_is_dropped() {
    thread_local!(static HELD: RefCell<Option<Arc<()>>> = const { RefCell::new(None) });
    let (workers, everyone, token) = (Workers::new("helper", 3), Barrier::new(4), Arc::new(()));
    workers.run(3, &|| {
        HELD.set(is_helper().then(|| Arc::clone(&token)));
        everyone.wait();
    });
    assert_eq!(Arc::strong_count(&token), 4);
    drop(workers);
    assert_eq!(Arc::strong_count(&token), 1);
}
