//! Contexts: cancelling, closing and the event log.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use tensorlift::{Context, ErrorKind, Result, Status};

use super::{ENDLESS, assert_fails, countdown};

fn names_in(path: &std::path::Path) -> Vec<String> {
    let trace: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    events.map(|event| event["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_context_stops_its_runs_by_time_and_by_cancelling() {
    let (context, countdown) = (Context::new(), countdown().compile().unwrap());
    context.set_timeout(Some(Duration::from_millis(5)));
    let timed_out = context.run("endless", |options| countdown.execute_with(ENDLESS, options));
    assert_eq!(timed_out.unwrap_err().status(), Status::DeadlineExceeded);
    context.set_timeout(None);
    let cancelled = thread::scope(|scope| {
        context.run("endless", |options| {
            scope.spawn(|| context.cancel());
            countdown.execute_with(ENDLESS, options)
        })
    });
    assert_eq!(cancelled.unwrap_err().status(), Status::Cancelled);
    assert_fails(context.run("later", |_| Ok(())), ErrorKind::Cancelled, "cancelled");
}

#[test]
fn closing_waits_for_the_work_and_then_writes_the_log() {
    let (context, folder, has_ended) = (Context::new(), tempfile::tempdir().unwrap(), AtomicBool::new(false));
    let (first, second) = (folder.path().join("first.json"), folder.path().join("second.json"));
    context.set_event_log(Some(&first)).unwrap();
    assert_fails(context.set_event_log(Some(folder.path())), ErrorKind::InvalidArgument, "cannot write");
    assert_fails(context.run("a \"quoted\" name", |_| context.close()), ErrorKind::InvalidArgument, "its own work");
    context.set_event_log(Some(&second)).unwrap();
    assert_eq!(names_in(&first), ["a \"quoted\" name"]);

    assert_fails(context.run("bug", |_| -> Result<()> { panic!("on purpose") }), ErrorKind::Internal, "on purpose");
    let (started, has_started) = mpsc::channel();
    let slow = |_: &_| {
        started.send(()).unwrap();
        thread::sleep(Duration::from_millis(50));
        has_ended.store(true, Ordering::Relaxed);
        Ok(())
    };
    thread::scope(|scope| {
        scope.spawn(|| context.run("slow", slow));
        has_started.recv().unwrap();
        context.close().unwrap();
        assert!(has_ended.load(Ordering::Relaxed));
    });
    assert_eq!(names_in(&second), ["bug", "slow"]);
    assert_fails(context.run("late", |_| Ok(())), ErrorKind::Closed, "the context is closed");
}
