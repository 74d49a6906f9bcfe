//! Replicas, collectives and feeds within one process.

mod feeds;
mod scenarios;
mod text;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::thread;

use tensorlift::{
    Backend, Client, ClientOptions, CompileOptions, ComputationBuilder, PreparedCall, ReplicaGroups, RunOptions, Shape,
    Tensor,
};

use self::scenarios::{Four, with_scenarios};

const BACKENDS: [Backend; 2] = [Backend::Jit, Backend::Interpreter];

fn client(replicas: usize) -> Client {
    Client::with_options(&ClientOptions { replicas, ..ClientOptions::default() }).unwrap()
}

fn on(backend: Backend) -> CompileOptions {
    CompileOptions { backend, ..CompileOptions::default() }
}

macro_rules! tests {
    ($($scenario:ident),*) => {$(
        #[test]
        fn $scenario() {
            BACKENDS.into_iter().for_each(|backend| scenarios::$scenario(&Four { client: client(4), backend }));
        }
    )*};
}
with_scenarios!(tests);

#[test]
fn the_replica_count_has_limits() {
    for replicas in [0, 4097] {
        let error = Client::with_options(&ClientOptions { replicas, ..ClientOptions::default() }).unwrap_err();
        assert_eq!(error.message(), format!("the number of replicas must be from 1 to 4096, but is {replicas}"));
    }
    assert_eq!(client(2).infeed(2).unwrap_err().message(), "there is no replica 2 here: this client runs 0..2");
}

#[test]
fn every_kind_of_call_runs_all_replicas() {
    let b = ComputationBuilder::new("sum");
    let computation = b.build(b.parameter("x", Shape::array::<i32>([2])).cross_replica_sum()).unwrap();
    for replicas in [1, 3, 40] {
        let executable = client(replicas).compile(&computation, &CompileOptions::default()).unwrap();
        let array = |scale: usize| Tensor::new([2], &[scale as i32, 2 * scale as i32]).unwrap();
        assert_eq!(executable.run(&[array(1)]).unwrap(), [array(replicas)]);
        let mut output = array(0);
        executable.execute_into(array(1), &mut output).unwrap();
        assert_eq!(output, array(replicas));
        let error = executable.execute_replicas([array(1), array(1)], &RunOptions::default()).unwrap_err();
        assert_eq!(error.message(), format!("sum runs {replicas} replicas here, but has arguments for 2"));
        assert_eq!(*PreparedCall::new(executable).unwrap().execute(array(1)).unwrap(), array(replicas).into());
    }
}

#[test]
fn the_first_replica_can_run_alone() {
    let (b, client, scalar) = (ComputationBuilder::new("alone"), client(3), Shape::scalar::<i32>());
    let computation = b.build(b.infeed(scalar).cross_replica_sum()).unwrap();
    let executable = client.compile(&computation, &CompileOptions::default()).unwrap().first_replica_only();
    (0..3).for_each(|replica| client.infeed(replica).unwrap().push(5).unwrap());
    assert_eq!(executable.execute(()).unwrap(), 5.into());
    assert_eq!([0, 1, 2].map(|replica| client.infeed(replica).unwrap().len()), [0, 1, 1]);
}

#[test]
fn replicas_keep_their_threads_and_overlapping_runs_do_not_mix() {
    let b = ComputationBuilder::new("sum");
    b.call_host("note", [], Shape::tuple([]));
    let computation = b.build(b.parameter("x", Shape::scalar::<i32>()).cross_replica_sum()).unwrap();
    let (threads, mut options) = (Arc::new(Mutex::new(HashSet::new())), CompileOptions::default());
    let seen = threads.clone();
    options.host_functions.register("note", move |_| {
        seen.lock().unwrap().insert(thread::current().id());
        Ok(Vec::new())
    });
    let executable = client(3).compile(&computation, &options).unwrap();
    let repeat = |x: i32| (0..30).for_each(|_| assert_eq!(i32::try_from(executable.execute(x).unwrap()), Ok(3 * x)));
    repeat(1);
    assert_eq!(threads.lock().unwrap().len(), 3);
    thread::scope(|scope| (0..4).for_each(|x| _ = scope.spawn(move || repeat(x))));
}

#[test]
fn the_builder_refuses_groups_that_do_not_fit() {
    let refusal = |groups: &[&[usize]], axis| {
        let (b, groups) =
            (ComputationBuilder::new("bad"), ReplicaGroups::new(groups.iter().map(|group| group.to_vec())));
        let x = b.parameter("x", Shape::array::<f32>([4, 3]));
        b.build(x.all_to_all(&groups, axis, 0)).unwrap_err().message().to_owned()
    };
    assert_eq!(refusal(&[&[0, 1]], 1), "all_to_all: axis 1 of f32[4,3] does not split into 2 equal parts");
    assert_eq!(refusal(&[&[0, 1]], 2), "all_to_all: f32[4,3] has no axis 2");
    assert_eq!(refusal(&[&[0, 1], &[1, 2]], 0), "all_to_all: 1 appears twice among the groups");
    assert_eq!(refusal(&[&[0, 1], &[2]], 0), "all_to_all: the shapes need groups of 2, not [2]");
}
