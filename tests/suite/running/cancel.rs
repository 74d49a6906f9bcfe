//! Tokens and time-outs reach an endless loop.

use std::thread;
use std::time::{Duration, Instant};

use tensorlift::{CancelToken, Literal, RunOptions};

use super::*;

#[test]
fn a_token_stops_an_endless_loop_and_the_executable_goes_on_working() {
    for backend in BACKENDS {
        let client = Client::new();
        let (executable, token) = (compile(&client, &countdown(), backend), CancelToken::new());
        let options = RunOptions { cancel: Some(token.child()), timeout: Some(Duration::MAX) };
        thread::scope(|scope| {
            let runs = [(); 2].map(|()| scope.spawn(|| executable.execute_with(ENDLESS, &options)));
            thread::sleep(Duration::from_millis(10));
            token.cancel();
            runs.into_iter().for_each(|run| assert_fails(run.join().unwrap(), ErrorKind::Cancelled, "cancelled"));
        });
        assert_fails(executable.execute_with(0, &options), ErrorKind::Cancelled, "cancelled");
        assert_eq!(executable.execute(8), Ok(Literal::from(4)));
        assert_eq!(client.counters().get("runs_cancelled"), Some(3));
    }
}

#[test]
fn a_time_out_ends_only_its_own_run_and_not_before_its_time() {
    for backend in BACKENDS {
        let (executable, token) = (compile(&Client::new(), &countdown(), backend), CancelToken::new());
        let within = |timeout| RunOptions { cancel: Some(token.clone()), timeout: Some(timeout) };
        assert_eq!(executable.execute_with(8, &within(Duration::from_secs(3600))), Ok(Literal::from(4)));
        for timeout in [20, 0, 5].map(Duration::from_millis) {
            let start = Instant::now();
            assert_fails(executable.execute_with(ENDLESS, &within(timeout)), ErrorKind::TimedOut, "timed out after");
            assert!(start.elapsed() >= timeout);
        }
        assert!(!token.is_cancelled());
    }
}

#[test]
fn an_endless_loop_that_changes_nothing_is_not_optimised_away() {
    let b = tensorlift::ComputationBuilder::new("idle");
    let [flag, x] = [b.constant(true), b.constant(7)];
    let idle = b.build(b.while_loop([flag, x], |[flag, _]| flag, |carries| carries)[1]).unwrap();
    for backend in BACKENDS {
        let options = RunOptions { cancel: None, timeout: Some(Duration::from_millis(5)) };
        assert_fails(
            compile(&Client::new(), &idle, backend).execute_with((), &options),
            ErrorKind::TimedOut,
            "timed out",
        );
    }
}

#[test]
fn cancelling_goes_from_parent_to_child_only() {
    let parent = CancelToken::new();
    let (first, grandchild) = (parent.child(), parent.child().child());
    first.cancel();
    assert!(!parent.is_cancelled() && !grandchild.is_cancelled());
    parent.cancel();
    assert!(grandchild.is_cancelled() && parent.child().is_cancelled());
}
