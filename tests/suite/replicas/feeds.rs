//! The queues between the host and a run.

use std::thread;
use std::time::Duration;

use tensorlift::{
    Backend, Client, ClientOptions, CompileOptions, ComputationBuilder, ErrorKind, Executable, Inputs, RunOptions,
    Shape,
};

use super::{BACKENDS, client, on};

const SOON: Duration = Duration::from_millis(10);

fn scalar() -> Shape {
    Shape::scalar::<i32>()
}

/// Its feeds hold one value each.
fn cramped() -> Client {
    Client::with_options(&ClientOptions { feed_bytes: 0, ..ClientOptions::default() }).unwrap()
}

/// Outfeeds the double of each of as many values as its argument says.
fn doubler(client: &Client, backend: Backend) -> Executable {
    let b = ComputationBuilder::new("doubler");
    let step = |left| {
        b.outfeed(b.infeed(scalar()) * 2);
        left - 1
    };
    let left = b.while_loop(b.parameter("count", scalar()), |left| left.gt(0), step);
    client.compile(&b.build(left).unwrap(), &on(backend)).unwrap()
}

#[test]
fn feeds_are_neither_merged_nor_dropped_and_take_tuples() {
    let pair =
        Shape::tuple([Shape::array::<f32>([2]), Shape::tuple([Shape::scalar::<bool>(), Shape::array::<u8>([0])])]);
    let b = ComputationBuilder::new("feeds");
    let [_unused, first, second] = [(); 3].map(|()| b.infeed(scalar()));
    b.outfeed(b.infeed(pair.clone()));
    let computation = b.build(first - second).unwrap();
    for backend in BACKENDS {
        let client = client(1);
        let (infeed, value) = (client.infeed(0).unwrap(), (vec![1.0_f32, 2.0], (true, Vec::<u8>::new())));
        [100, 10, 1].into_iter().for_each(|value| infeed.push(value).unwrap());
        infeed.push(value.clone()).unwrap();
        assert_eq!(client.compile(&computation, &on(backend)).unwrap().execute(()).unwrap().try_into(), Ok(9));
        assert_eq!(client.outfeed(0).unwrap().pop(&pair).unwrap().try_into(), Ok(value));
    }
}

#[test]
fn other_threads_feed_and_drain_a_run_under_back_pressure() {
    for backend in BACKENDS {
        let client = cramped();
        let executable = doubler(&client, backend);
        thread::scope(|scope| {
            scope.spawn(|| (0..200).for_each(|value| client.infeed(0).unwrap().push(value).unwrap()));
            scope.spawn(|| executable.execute(200).unwrap());
            for value in 0..200 {
                assert!(client.outfeed(0).unwrap().len() <= 1);
                assert_eq!(client.outfeed(0).unwrap().pop(&scalar()).unwrap().try_into(), Ok(2 * value));
            }
        });
    }
}

#[test]
fn timed_and_immediate_calls_give_up() {
    let client = cramped();
    let feed = client.infeed(0).unwrap();
    assert_eq!(feed.try_pop(&scalar()), Ok(None));
    assert_eq!(
        feed.pop_timeout(&scalar(), SOON).unwrap_err().message(),
        "the infeed of replica 0 was still empty after 10ms"
    );
    assert_eq!((feed.try_push(1), feed.try_push(2)), (Ok(true), Ok(false)));
    assert_eq!(feed.push_timeout(3, SOON).unwrap_err().kind(), ErrorKind::TimedOut);
    assert_eq!((feed.len(), feed.pop(&scalar()).unwrap().try_into()), (1, Ok(1)));
}

#[test]
fn a_time_out_reaches_a_run_whose_outfeed_is_full() {
    for backend in BACKENDS {
        let (client, b) = (cramped(), ComputationBuilder::new("two"));
        [1, 2].into_iter().for_each(|value| b.outfeed(b.constant(value)));
        let executable = client.compile(&b.build(b.constant(0)).unwrap(), &on(backend)).unwrap();
        client.outfeed(0).unwrap().push(0).unwrap();
        let error = executable.execute_with((), &RunOptions { timeout: Some(SOON), cancel: None }).unwrap_err();
        assert_eq!((error.kind(), client.outfeed(0).unwrap().len()), (ErrorKind::TimedOut, 1));
    }
}

#[test]
fn a_wrong_shape_loses_no_value() {
    for backend in BACKENDS {
        let client = client(1);
        let (infeed, outfeed) = (client.infeed(0).unwrap(), client.outfeed(0).unwrap());
        let executable = doubler(&client, backend);
        infeed.push(vec![1.5_f32]).and(infeed.push(4)).unwrap();
        let error = executable.execute(1).unwrap_err();
        assert_eq!(error.message(), "infeed: the next value of the infeed of replica 0 is f32[1], not s32[]");
        assert!(error.origin().unwrap().to_string().contains("feeds.rs"));
        assert_eq!(infeed.pop(&infeed.next_shape().unwrap()).unwrap().try_into(), Ok(vec![1.5_f32]));
        executable.execute(1).unwrap();
        let error = outfeed.pop(&Shape::scalar::<u32>()).unwrap_err();
        assert_eq!(error.message(), "the next value of the outfeed of replica 0 is s32[], not u32[]");
        assert_eq!(outfeed.pop(&scalar()).unwrap().try_into(), Ok(8));
    }
}

#[test]
fn closing_ends_the_stream_after_its_last_value() {
    for backend in BACKENDS {
        let client = client(1);
        let (infeed, outfeed) = (client.infeed(0).unwrap(), client.outfeed(0).unwrap());
        let executable = doubler(&client, backend);
        thread::scope(|scope| {
            let run = scope.spawn(|| executable.execute(i32::MAX).unwrap_err());
            infeed.push(1).and(outfeed.pop(&scalar())).and(infeed.push(2)).unwrap();
            infeed.close();
            assert_eq!(run.join().unwrap().message(), "infeed: the infeed of replica 0 is closed");
        });
        outfeed.close();
        assert_eq!(outfeed.pop(&scalar()).unwrap().try_into(), Ok(4));
        assert_eq!(
            [outfeed.pop(&scalar()).unwrap_err().kind(), infeed.push(1).unwrap_err().kind()],
            [ErrorKind::Closed; 2]
        );
        [infeed, outfeed].into_iter().for_each(|feed| feed.reset());
        infeed.push(3).and(executable.execute(1)).unwrap();
    }
}

#[test]
fn a_comparison_refuses_feeds_instead_of_waiting() {
    let b = ComputationBuilder::new("fed");
    let computation = b.build(b.infeed(scalar())).unwrap();
    for inputs in [Inputs::Given(&[]), Inputs::Random { seed: 0 }] {
        let error = client(2).compare(&computation, inputs, &CompileOptions::default()).unwrap_err();
        assert!(error.message().starts_with("infeed: "), "{error}");
    }
}

#[test]
fn values_keep_their_order_and_count_across_batches() {
    let client = Client::with_options(&ClientOptions { feed_bytes: 1 << 20, ..ClientOptions::default() }).unwrap();
    let feed = client.infeed(0).unwrap();
    let length = |number: i32| number as usize % 20;
    (0..100).for_each(|number| feed.push(vec![number; length(number)]).unwrap());
    for number in 0..99 {
        let shape = Shape::array::<i32>([length(number)]);
        assert_eq!(feed.try_pop(&scalar()).unwrap_err().kind(), ErrorKind::InvalidArgument);
        assert_eq!((feed.len(), feed.next_shape()), (100 - number as usize, Some(shape.clone())));
        assert_eq!(Vec::<i32>::try_from(feed.pop(&shape).unwrap()).unwrap(), vec![number; length(number)]);
    }
    feed.reset();
    assert!(feed.is_empty() && feed.try_pop(&scalar()).unwrap().is_none());
}
