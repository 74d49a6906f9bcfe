//! Functions that compile themselves for each shape.

use std::sync::atomic::{AtomicUsize, Ordering};

use tensorlift::{Literal, Shape, SpecializeOptions, Specialized, Tensor};

use super::floats;

fn counting_negation(builds: &AtomicUsize) -> Specialized<'_> {
    Specialized::new("negate", |_, [x]| {
        builds.fetch_add(1, Ordering::Relaxed);
        Ok(-x)
    })
}

fn negate(function: &Specialized, length: usize) {
    let result: Vec<i32> =
        function.execute(Tensor::new([length], &vec![7; length]).unwrap()).unwrap().try_into().unwrap();
    assert_eq!(result, vec![-7; length]);
}

#[test]
fn each_shape_is_compiled_once_however_many_threads_meet_it() {
    let builds = AtomicUsize::new(0);
    let function = counting_negation(&builds);
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let function = &function;
            scope.spawn(move || (0..20).for_each(|call| negate(function, 20 + (thread + call) % 5)));
        }
    });
    assert_eq!((builds.load(Ordering::Relaxed), function.executable_count()), (5, 5));
}

#[test]
fn the_shape_that_was_used_longest_ago_makes_room() {
    let builds = AtomicUsize::new(0);
    let function = counting_negation(&builds).with_options(SpecializeOptions { capacity: 2, ..Default::default() });
    for (length, expected) in [(1, 1), (2, 2), (1, 2), (3, 3), (1, 3), (2, 4)] {
        negate(&function, length);
        assert_eq!(builds.load(Ordering::Relaxed), expected, "{length}");
        assert!(function.executable_count() <= 2);
    }
}

#[test]
fn a_call_after_warming_up_compiles_nothing() {
    let builds = AtomicUsize::new(0);
    let function = counting_negation(&builds);
    function.warm_up([Shape::array::<i32>([9])]).unwrap();
    assert_eq!(builds.load(Ordering::Relaxed), 1);
    negate(&function, 9);
    assert_eq!(builds.load(Ordering::Relaxed), 1);
}

#[test]
fn wrong_arguments_are_errors_and_leave_it_usable() {
    let function = Specialized::new("product", |_, [a, b]| Ok(a.dot(b)));
    assert_eq!(function.execute(1.0).unwrap_err().message(), "product takes 2 arguments, but was given 1");
    let error = function.execute((floats(&[2, 3]), floats(&[4, 5]))).unwrap_err();
    assert!(error.to_string().starts_with(file!()) && error.message().contains("f32[4,5]"), "{error}");
    assert_eq!(function.executable_count(), 0);
    assert!(function.execute((floats(&[2, 4]), floats(&[4, 5]))).is_ok());
}

#[test]
fn a_donated_argument_is_updated_in_place() {
    let function = Specialized::new("increment", |_, [x]| Ok(x + 1.0)).donating([0]);
    let state = floats(&[10_000]);
    let address = state.bytes().as_ptr();
    let Literal::Tensor(next) = function.execute(state).unwrap() else { panic!("the result is an array") };
    assert_eq!(next.bytes().as_ptr(), address);
}

/// Runs in a process of its own, whose memory no other test disturbs.
#[cfg(target_os = "linux")]
#[test]
fn many_shapes_take_little_more_memory_than_the_largest() {
    const ALONE: &str = "TENSORLIFT_TEST_ALONE";
    if std::env::var_os(ALONE).is_none() {
        let name = std::thread::current().name().unwrap().to_owned();
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child.args(["--exact", &name]).env(ALONE, "1").output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    let resident_pages = || -> usize {
        std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse().unwrap()
    };
    let weight = floats(&[2048, 2048]);
    let function = Specialized::new("layer", |b, [x]| {
        let hidden = x.dot(b.constant(weight.clone()).t());
        // The barrier makes it need working memory, as the result needs memory of its own.
        Ok(hidden.broadcast([40]).barrier() + 1.0)
    });
    let run = |rows| drop(function.execute(floats(&[rows, 2048])).unwrap());
    run(30);
    let largest = resident_pages();
    (18..=30).for_each(run);
    let all = resident_pages();
    assert!(all * 10 < largest * 13, "{all} pages, against {largest}");
}
