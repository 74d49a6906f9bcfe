//! What four replicas must do, whether they are threads or MPI processes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tensorlift::half::bf16;
use tensorlift::num_complex::Complex32;
use tensorlift::{
    Backend, CancelToken, Client, CompileOptions, ComputationBuilder, ElementType, ErrorKind, Executable, IntoLiteral,
    Literal, ReplicaGroups, RunOptions, Shape, Tensor, Value,
};

/// Passes the name of each scenario to a macro.
macro_rules! with_scenarios {
    ($use:ident) => {
        $use!(
            sums_add_in_rank_order,
            each_plain_reducer_works_on_each_kind_of_element,
            any_other_reducer_folds_in_rank_order,
            arrays_are_cut_and_joined_along_any_axis,
            replicas_outside_a_broadcast_or_a_permute_get_zeros,
            sent_values_arrive_in_order,
            each_replica_has_its_own_arguments_and_feeds,
            each_replica_draws_its_own_random_numbers,
            one_failure_stops_replicas_that_loop_or_wait,
            different_collectives_are_named,
            a_replica_that_ends_early_is_named,
            a_circle_of_waits_is_named,
            groups_must_fit_the_replicas,
            time_outs_and_tokens_reach_waiting_replicas,
            wrong_arguments_for_one_replica_stop_all
        );
    };
}
pub(crate) use with_scenarios;

pub struct Four {
    pub client: Client,
    pub backend: Backend,
}

impl Four {
    /// `build` is given the replica's number as an `s32`.
    fn compile(&self, build: impl for<'b> FnOnce(&'b ComputationBuilder, Value<'b>) -> Value<'b>) -> Executable {
        let b = ComputationBuilder::new("scenario");
        let computation = b.build(build(&b, b.replica_id().convert(ElementType::I32))).unwrap();
        // Whatever is built must also survive being printed and read.
        let computation = tensorlift::Computation::from_stablehlo(&computation.to_stablehlo()).unwrap();
        self.client.compile(&computation, &CompileOptions { backend: self.backend, ..Default::default() }).unwrap()
    }

    fn run(&self, executable: &Executable) -> tensorlift::Result<Vec<Literal>> {
        let options = RunOptions { timeout: Some(Duration::from_secs(120)), ..RunOptions::default() };
        executable.execute_replicas(self.client.local_replicas().map(|_| ()), &options)
    }

    #[track_caller]
    fn expect<L: IntoLiteral>(
        &self,
        build: impl for<'b> FnOnce(&'b ComputationBuilder, Value<'b>) -> Value<'b>,
        expected: impl Fn(usize) -> L,
    ) {
        let results = self.run(&self.compile(build)).unwrap();
        assert_eq!(results.len(), self.client.local_replicas().len());
        for (replica, result) in self.client.local_replicas().zip(results) {
            let (result, expected) = (result.into_leaves(), expected(replica).into_literal().unwrap().into_leaves());
            let shown = |arrays: &[Tensor]| arrays.iter().map(Tensor::to_string).collect::<Vec<_>>();
            assert!(result == expected, "replica {replica}: {:?}, not {:?}", shown(&result), shown(&expected));
        }
    }

    /// The run must fail each time, and leave the client fit for others.
    #[track_caller]
    fn expect_failure(&self, executable: &Executable, kind: ErrorKind, phrases: &[&str]) {
        for _ in 0..3 {
            let error = self.run(executable).unwrap_err();
            assert_eq!(error.kind(), kind, "{error}");
            assert!(phrases.iter().all(|phrase| error.to_string().contains(phrase)), "{error}");
        }
        self.expect(|_, id| id.cross_replica_sum(), |_| 6);
    }
}

fn all() -> ReplicaGroups {
    ReplicaGroups::all(4)
}

/// The replica's own one of four values.
fn pick<'b, T: tensorlift::Element>(id: Value<'b>, values: [T; 4]) -> Value<'b> {
    let b = id.builder();
    b.case(id, 4, |replica| b.constant(Tensor::scalar(values[replica])))
}

pub fn sums_add_in_rank_order(four: &Four) {
    // Only ((a + b) + c) + d gives d. The sizes take one exchange, or two with unequal and empty shares.
    for size in [0, 1, 5, 8193, 100_003] {
        four.expect(
            |b, id| {
                let steps = b.iota(Shape::array::<f32>([size]), 0);
                let terms = pick(id, [1e30_f32, 1.0, -1e30, 3.0]) * (steps + 1.0);
                b.tuple([terms, id]).cross_replica_sum()
            },
            |_| (Vec::from_iter((1..=size).map(|step| 3.0 * step as f32)), 6),
        );
    }
    let reversed = ReplicaGroups::new([[3, 2, 1, 0]]);
    four.expect(|_, id| pick(id, [3.0_f32, 1e30, 1.0, -1e30]).all_reduce(&reversed, |a, b| a + b), |_| 3.0_f32);
}

pub fn each_plain_reducer_works_on_each_kind_of_element(four: &Four) {
    four.expect(
        |b, id| {
            let (integers, flags) = (pick(id, [100_i8, 100, -3, 6]), pick(id, [true, false, true, true]));
            b.tuple([
                integers.cross_replica_sum(),
                integers.all_reduce(&all(), |a, b| a * b),
                integers.all_reduce(&all(), |a, b| a.minimum(b)),
                integers.convert(ElementType::U8).all_reduce(&all(), |a, b| a.maximum(b)),
                integers.all_reduce(&all(), |a, b| a ^ b),
                flags.cross_replica_sum(),
                flags.all_reduce(&all(), |a, b| a & b),
            ])
        },
        |_| (-53_i8, -32_i8, -3_i8, 253_u8, -5_i8, true, false),
    );
    four.expect(
        |b, id| {
            let (zeros, with_nan) = (pick(id, [-0.0_f64, 0.0, -0.0, -0.0]), pick(id, [1.0, f32::NAN, 5.0, 0.0]));
            b.tuple([
                zeros.all_reduce(&all(), |a, b| a.maximum(b)),
                (-zeros).all_reduce(&all(), |a, b| a.minimum(b)),
                with_nan.all_reduce(&all(), |a, b| a.maximum(b)),
                with_nan.all_reduce(&all(), |a, b| a.minimum(b)),
                // Each step rounds, so the ones are lost.
                pick(id, [256.0, 1.0, 1.0, 1.0].map(bf16::from_f32)).cross_replica_sum(),
                pick(id, [Complex32::new(1.0, 2.0); 4]).cross_replica_sum(),
            ])
        },
        |_| (0.0_f64, -0.0_f64, f32::NAN, f32::NAN, bf16::from_f32(256.0), Complex32::new(4.0, 8.0)),
    );
}

pub fn any_other_reducer_folds_in_rank_order(four: &Four) {
    let ragged = ReplicaGroups::new([vec![2, 0, 1], vec![3]]);
    four.expect(|_, id| (id + 1).all_reduce(&ragged, |a, b| a * 10 + b), |replica| if replica == 3 { 4 } else { 312 });
    four.expect(
        |b, id| (b.iota(Shape::array::<i32>([1, 4]), 1) + id).reduce_scatter(&all(), 1, |a, b| a * 10 + b),
        |replica| Tensor::new([1, 1], &[123 + 1111 * replica as i32]).unwrap(),
    );
    four.expect(
        |_, id| pick(id, [Complex32::new(1.0, 1.0); 4]).all_reduce(&all(), |a, b| a * b),
        |_| Complex32::new(-4.0, 0.0),
    );
}

pub fn arrays_are_cut_and_joined_along_any_axis(four: &Four) {
    // Replica r has [[0, 1], [2, 3]] + 10 r, and the groups are out of order.
    let groups = ReplicaGroups::new([[2, 0], [1, 3]]);
    four.expect(
        |b, id| {
            let x = b.iota(Shape::array::<i32>([4]), 0).reshape([2, 2]) + id * 10;
            b.tuple([
                x.all_gather(&groups, 0),
                x.all_gather(&groups, 1),
                x.reduce_scatter(&groups, 0, |a, b| a + b),
                x.reduce_scatter(&groups, 1, |a, b| a + b),
                x.all_to_all(&groups, 0, 0),
                x.all_to_all(&groups, 1, 0),
                x.all_to_all(&groups, 0, 1),
            ])
        },
        |replica| {
            let ((p, q), r) = ([(20, 0), (10, 30)][replica % 2], [1, 0, 0, 1][replica]);
            let array = |dimensions: [usize; 2], elements: &[i32]| Tensor::new(dimensions, elements).unwrap();
            let rows = [p + 2 * r, p + 2 * r + 1, q + 2 * r, q + 2 * r + 1];
            (
                array([4, 2], &[p, p + 1, p + 2, p + 3, q, q + 1, q + 2, q + 3]),
                array([2, 4], &[p, p + 1, q, q + 1, p + 2, p + 3, q + 2, q + 3]),
                array([1, 2], &[p + q + 4 * r, p + q + 4 * r + 2]),
                array([2, 1], &[p + q + 2 * r, p + q + 2 * r + 4]),
                array([2, 2], &rows),
                array([4, 1], &[p + r, p + r + 2, q + r, q + r + 2]),
                array([1, 4], &rows),
            )
        },
    );
}

pub fn replicas_outside_a_broadcast_or_a_permute_get_zeros(four: &Four) {
    four.expect(|_, id| (id + 5).collective_broadcast(&ReplicaGroups::new([[2, 0]])), |replica| [7, 0, 7, 0][replica]);
    four.expect(|_, id| (id + 5).collective_permute(&[(0, 1), (1, 2), (3, 3)]), |replica| [0, 5, 6, 8][replica]);
}

pub fn sent_values_arrive_in_order(four: &Four) {
    let pairs = [(0, 1), (1, 0), (3, 3)];
    four.expect(
        |b, id| {
            b.send(id + 10, &pairs);
            b.send((id + 20, id), &pairs);
            let first = b.receive(Shape::scalar::<i32>(), &pairs);
            b.tuple([first, b.receive(Shape::tuple(vec![Shape::scalar::<i32>(); 2]), &pairs)])
        },
        |replica| [(11, 21, 1), (10, 20, 0), (0, 0, 0), (13, 23, 3)][replica],
    );
}

pub fn each_replica_has_its_own_arguments_and_feeds(four: &Four) {
    let (client, scalar) = (&four.client, Shape::scalar::<i32>());
    let executable = four.compile(|b, _| {
        let scale = b.parameter("scale", scalar.clone());
        let step = |count| {
            b.outfeed(b.infeed(Shape::scalar::<i32>()).cross_replica_sum() * scale);
            count + 1
        };
        b.while_loop(b.constant(0), |count| count.lt(50), step)
    });
    for replica in client.local_replicas() {
        (0..100).for_each(|step| client.infeed(replica).unwrap().push(step + replica as i32).unwrap());
    }
    executable.execute_replicas(client.local_replicas().map(|replica| replica as i32), &RunOptions::default()).unwrap();
    executable.execute(-1).unwrap();
    for replica in client.local_replicas() {
        let outfeed = client.outfeed(replica).unwrap();
        let taken = std::iter::from_fn(|| outfeed.try_pop(&scalar).unwrap()).map(|value| i32::try_from(value).unwrap());
        let expected = (0..100).map(|step| (4 * step + 6) * if step < 50 { replica as i32 } else { -1 });
        assert_eq!(Vec::from_iter(taken), Vec::from_iter(expected));
    }
}

pub fn each_replica_draws_its_own_random_numbers(four: &Four) {
    let twice = || {
        let executable =
            four.compile(|b, _| b.random_uniform(Shape::array::<f64>([2]), 0.0, 1.0).all_gather(&all(), 0));
        [(); 2].map(|()| Vec::<f64>::try_from(executable.execute(()).unwrap()).unwrap()).concat()
    };
    let mut draws = twice();
    assert_eq!(draws, twice());
    draws.sort_by(f64::total_cmp);
    draws.dedup();
    assert_eq!(draws.len(), 16);
}

pub fn one_failure_stops_replicas_that_loop_or_wait(four: &Four) {
    let executable = four.compile(|b, id| {
        b.case(id, 4, |replica| match replica {
            0 => b.while_loop(id, |id| id.ge(0), |id| id * 2),
            1 => b.infeed(Shape::scalar::<i32>()),
            2 => id.cross_replica_sum(),
            _ => {
                id.expect_eq(b.constant(0));
                id
            }
        })
    });
    four.expect_failure(&executable, ErrorKind::CheckFailed, &["check failed", "on replica 3"]);
}

pub fn different_collectives_are_named(four: &Four) {
    let phrases = ["different collectives", "replica 2 is at all_reduce of s32[] among [0, 1, 2, 3] with maximum"];
    let other_reducer = four
        .compile(|b, id| b.if_else(id.eq(2), || id.all_reduce(&all(), |a, b| a.maximum(b)), || id.cross_replica_sum()));
    four.expect_failure(&other_reducer, ErrorKind::Collective, &phrases);
    let other_shape = four.compile(|b, id| {
        b.if_else(id.eq(0), || id.broadcast([9]).cross_replica_sum().sum([0]), || id.cross_replica_sum())
    });
    four.expect_failure(&other_shape, ErrorKind::Collective, &["replica 0 is at all_reduce of s32[9]", "of s32[] "]);
}

pub fn a_replica_that_ends_early_is_named(four: &Four) {
    let executable = four.compile(|b, id| {
        let rounds = id.eq(1).select(b.constant(3), b.constant(4));
        b.while_loop(
            (b.constant(0), id),
            |(round, _)| round.lt(rounds),
            |(round, x)| (round + 1, x.cross_replica_sum()),
        )
        .1
    });
    four.expect_failure(&executable, ErrorKind::Collective, &["replica 1 ended while another waits", "all_reduce"]);
    let unsent = four.compile(|b, _| b.receive(Shape::scalar::<i32>(), &[(3, 0)]));
    four.expect_failure(&unsent, ErrorKind::Collective, &["replica 3 ended", "replica 0 is at recv"]);
}

pub fn a_circle_of_waits_is_named(four: &Four) {
    let executable = four.compile(|b, id| {
        b.case(id, 4, |replica| id.all_reduce(&ReplicaGroups::new([[replica, (replica + 1) % 4]]), |a, b| a + b))
    });
    four.expect_failure(&executable, ErrorKind::Collective, &["no replica can go on", "among [1, 2]", "among [3, 0]"]);
}

pub fn groups_must_fit_the_replicas(four: &Four) {
    for (count, phrase) in [(5, "there is no replica 4 in a run of 4"), (3, "replica 3 is in none of the groups")] {
        let executable = four.compile(|_, id| id.all_reduce(&ReplicaGroups::all(count), |a, b| a + b));
        four.expect_failure(&executable, ErrorKind::InvalidProgram, &["all_reduce", phrase]);
    }
}

pub fn time_outs_and_tokens_reach_waiting_replicas(four: &Four) {
    let (cancel, arrived) = (CancelToken::new(), Arc::new(AtomicUsize::new(0)));
    let b = ComputationBuilder::new("stuck");
    let (id, scalar) = (b.replica_id(), Shape::scalar::<u32>());
    b.call_host("arrive", [], Shape::tuple([]));
    let sum = b.if_else(id.eq(0), || b.infeed(scalar.clone()), || id).cross_replica_sum();
    let mut options = CompileOptions { backend: four.backend, ..CompileOptions::default() };
    let counter = arrived.clone();
    options.host_functions.register("arrive", move |_| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(Vec::new())
    });
    let executable = four.client.compile(&b.build(sum).unwrap(), &options).unwrap();

    std::thread::scope(|scope| {
        // On MPI only one process cancels, and the others must hear of it.
        if four.client.local_replicas().contains(&2) {
            scope.spawn(|| {
                while arrived.load(Ordering::Relaxed) < four.client.local_replicas().len() {
                    std::thread::yield_now();
                }
                std::thread::sleep(Duration::from_millis(30));
                cancel.cancel();
            });
        }
        let options = RunOptions { cancel: Some(cancel.clone()), timeout: None };
        assert_eq!(executable.execute_with((), &options).unwrap_err().kind(), ErrorKind::Cancelled);
    });
    let options = RunOptions { cancel: None, timeout: Some(Duration::from_millis(30)) };
    assert_eq!(executable.execute_with((), &options).unwrap_err().kind(), ErrorKind::TimedOut);

    four.client.infeed(0).into_iter().for_each(|infeed| infeed.push(10_u32).unwrap());
    assert_eq!(u32::try_from(executable.execute(()).unwrap()).unwrap(), 16);
}

pub fn wrong_arguments_for_one_replica_stop_all(four: &Four) {
    let executable = four.compile(|b, _| b.parameter("x", Shape::scalar::<i32>()).cross_replica_sum());
    let argument = |replica| if replica == 1 { Tensor::scalar(1.0_f32) } else { Tensor::scalar(1) };
    let error = executable.execute_replicas(four.client.local_replicas().map(argument), &RunOptions::default());
    assert!(error.unwrap_err().message().contains("takes s32[], but the argument is f32[]; for replica 1"));
    assert_eq!(i32::try_from(executable.execute(2).unwrap()).unwrap(), 8);
}
