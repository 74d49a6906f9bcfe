//! Random graphs, on which the JIT must agree with the interpreter. `docs/testing.md` says how to run more of them.

mod control;
mod elementwise;
mod generator;
mod indexing;
mod movement;
mod products;
mod reductions;

use std::io::{Seek, Write};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use tensorlift::{
    Client, CompileOptions, Computation, Distribution, Edge, ErrorKind, Inputs, Isa, Stage, random_inputs,
};

use self::generator::{Recipe, mix};

const QUICK_COUNT: u64 = 150;
const MOST_FAILURES: usize = 20;
const ISAS: [Isa; 3] = [Isa::Native, Isa::Avx2, Isa::Portable];

/// Clients with one, two and three threads.
static CLIENTS: LazyLock<[Client; 3]> = LazyLock::new(|| [1, 2, 3].map(|count| Client::with_threads(count).unwrap()));

#[test]
fn random_graphs_agree_with_the_interpreter() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("random");
    fs::create_dir_all(&folder).unwrap();
    let mut running = fs::File::create(folder.join("running")).unwrap();
    let failures = seeds().filter_map(|seed| {
        // A trap ends the process, and leaves only this behind.
        running.rewind().and_then(|()| running.write_all(seed.to_string().as_bytes())).unwrap();
        let recipe = Recipe::new(seed);
        let (setup, reason) = first_failure(&recipe)?;
        let (path, text) = (folder.join(format!("{seed}.mlir")), test_file(recipe, setup, &reason));
        fs::write(&path, &text).unwrap();
        println!("{}:\n{text}", path.display());
        Some(seed)
    });
    let failures: Vec<_> = failures.take(MOST_FAILURES).collect();
    assert!(failures.is_empty(), "the graphs from seeds {failures:?} fail");
}

/// The rules' values are tested in `gradients`. Here they meet every type, and each other in every order.
#[test]
fn the_derivatives_of_random_graphs_are_well_formed_or_refused() {
    let (mut formed, options) = (0, CompileOptions { verify: true, ..CompileOptions::default() });
    for seed in seeds() {
        let computation = Recipe::new(seed).generate().unwrap().computation;
        let parameters = &computation.signature().parameters;
        let is_real = |&number: &usize| parameters[number].shape.leaves().iter().all(|array| array.element.is_float());
        let inputs: Vec<_> = (0..parameters.len()).filter(is_real).collect();
        for derivative in [computation.jvp(inputs.clone()), computation.vjp(inputs)] {
            match derivative.and_then(|derivative| derivative.explain(Stage::Optimized, &options)) {
                Ok(_) => formed += 1,
                Err(error) => assert_eq!(error.kind(), ErrorKind::Unsupported, "seed {seed}: {error}"),
            }
        }
    }
    assert!(formed >= seeds().count(), "more than half were refused");
}

fn seeds() -> Range<u64> {
    let setting = |name: &str, default| env::var(name).map_or(default, |text| text.parse().expect(name));
    let first = setting("TENSORLIFT_FIRST_SEED", 0);
    first..first + setting("TENSORLIFT_GRAPHS", QUICK_COUNT)
}

/// Each file is a graph that once failed, shrunk.
#[test]
fn past_failures_stay_fixed() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/random/regressions")).unwrap() {
        let path = entry.unwrap().path();
        let computation = Computation::from_file(&path).unwrap();
        let text = fs::read_to_string(&path).unwrap();
        let seed = text.lines().find_map(|line| line.strip_prefix("// seed: ")).map_or(0, |seed| seed.parse().unwrap());
        for setup in Setup::all(seed) {
            setup.check(&computation).unwrap_or_else(|reason| panic!("{}: {reason}\n{setup:?}", path.display()));
        }
    }
}

/// One way to compile and run a graph.
#[derive(Clone, Copy, Debug)]
struct Setup {
    isa: Isa,
    threads: usize,
    cramped: bool,
    fold_constants: bool,
    distribution: Distribution,
    seed: u64,
}

impl Setup {
    /// One for each instruction set. Between them they have each thread count and each distribution.
    fn all(seed: u64) -> [Self; 3] {
        let mut random = fastrand::Rng::with_seed(mix(seed, 1));
        let (mut threads, mut distributions) = ([1, 2, 3], Distribution::ALL);
        random.shuffle(&mut threads);
        random.shuffle(&mut distributions);
        std::array::from_fn(|index| {
            let (isa, threads, distribution) = (ISAS[index], threads[index], distributions[index]);
            let (cramped, fold_constants) = (random.u8(..3) == 0, random.u8(..4) != 0);
            Self { isa, threads, cramped, fold_constants, distribution, seed }
        })
    }

    fn check(self, computation: &Computation) -> Result<(), String> {
        let Self { isa, cramped, fold_constants, .. } = self;
        let mut options = CompileOptions { isa, cramped, fold_constants, verify: true, ..CompileOptions::default() };
        options.host_functions.register(control::ECHO, |arguments| Ok(arguments.to_vec()));
        catching(|| {
            let (client, inputs) =
                (&CLIENTS[self.threads - 1], random_inputs(computation, self.distribution, self.seed)?);
            client.compare(computation, Inputs::Given(&inputs), &options)?;
            let results = client.compile(computation, &options)?.run(&inputs)?;
            for edge in [Edge::Start, Edge::End] {
                let guarded = computation.run_guarded(&inputs, &options, edge)?;
                assert!(guarded == results, "the thread count, or where the arrays are, changes the results");
            }
            Ok(())
        })
    }
}

/// A panic is a failure like any other. The reason starts with its kind.
fn catching<T>(work: impl FnOnce() -> tensorlift::Result<T>) -> Result<T, String> {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome.map_err(|error| format!("{:?}: {error}", error.kind())),
        Err(payload) => {
            let message = payload.downcast_ref::<String>().map(String::as_str);
            Err(format!("Panic: {}", message.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default()))
        }
    }
}

fn first_failure(recipe: &Recipe) -> Option<(Setup, String)> {
    let generated = catching(|| recipe.generate()).unwrap_or_else(|reason| panic!("seed {}: {reason}", recipe.seed));
    Setup::all(recipe.seed).into_iter().find_map(|setup| Some((setup, setup.check(&generated.computation).err()?)))
}

/// Shrinks a failure for as long as it stays of the same kind, and prints it as a file for `regressions`.
fn test_file(mut recipe: Recipe, setup: Setup, reason: &str) -> String {
    let still_fails = |recipe: &Recipe| {
        let outcome = catching(|| recipe.generate()).map(|generated| setup.check(&generated.computation));
        matches!(outcome, Ok(Err(other)) if other.split(':').next() == reason.split(':').next())
    };
    loop {
        let before = (recipe.skipped.len(), recipe.size_limit);
        for part in recipe.generate().unwrap().parts.into_iter().rev() {
            recipe.skipped.insert(part);
            if !still_fails(&recipe) {
                recipe.skipped.remove(&part);
            }
        }
        let limits = [1, 2, 3, 5, 9, 17, 33, 65, 257].into_iter().filter(|&limit| limit < recipe.size_limit);
        let smaller = limits.map(|size_limit| Recipe { size_limit, ..recipe.clone() }).find(still_fails);
        recipe = smaller.unwrap_or(recipe);
        if before == (recipe.skipped.len(), recipe.size_limit) {
            break;
        }
    }
    // The comments go last, so that the lines which the reason names are the file's own.
    let text = recipe.generate().unwrap().computation.to_stablehlo();
    let reread = catching(|| Computation::from_stablehlo(&text)).and_then(|computation| setup.check(&computation));
    let reason = reread.err().unwrap_or_else(|| format!("before it was printed: {reason}")).replace('\n', "\n// ");
    format!("{text}// seed: {}\n// {setup:?}\n// {reason}\n", recipe.seed)
}

/// A failure is only useful if its file is the same program. A saved executable depends on that too.
#[test]
fn printed_graphs_read_back_as_the_same_program() {
    let mut options = CompileOptions { backend: tensorlift::Backend::Interpreter, ..CompileOptions::default() };
    options.host_functions.register(control::ECHO, |arguments| Ok(arguments.to_vec()));
    let count = env::var("TENSORLIFT_GRAPHS").map_or(QUICK_COUNT, |text| text.parse().unwrap());
    for seed in 0..count {
        let built = catching(|| Recipe::new(seed).generate()).unwrap_or_else(|reason| panic!("seed {seed}: {reason}"));
        if built.is_large {
            continue;
        }
        let (built, text) = (&built.computation, built.computation.to_stablehlo());
        let inputs = random_inputs(built, Distribution::Whole, seed).unwrap();
        let run = |computation: &Computation| computation.compile_with(&options)?.run(&inputs);
        let reread = catching(|| run(&Computation::from_stablehlo(&text)?));
        assert!(reread == Ok(run(built).unwrap()), "seed {seed}: {reread:?}\n{text}");
        let loaded = catching(|| CLIENTS[0].load(CLIENTS[0].save(built, &options)?.bytes(), &options)?.run(&inputs));
        assert!(loaded == reread, "seed {seed}, saved: {loaded:?}\n{text}");
    }
}

/// Cranelift's targets lack different instructions, and it says so only when it meets one.
#[test]
fn random_graphs_compile_for_other_processors() {
    let count = env::var("TENSORLIFT_GRAPHS").map_or(QUICK_COUNT, |text| text.parse().unwrap());
    for (seed, target) in (0..count).zip(["aarch64-unknown-linux-gnu", "x86_64-unknown-linux-gnu"].iter().cycle()) {
        let options = CompileOptions { fold_constants: false, ..CompileOptions::default() };
        catching(|| CLIENTS[0].save_for(&Recipe::new(seed).generate()?.computation, &options, Some(target)))
            .unwrap_or_else(|reason| panic!("seed {seed} for {target}: {reason}"));
    }
}
