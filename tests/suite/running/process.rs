//! What the library takes from the process around it: code pages, memory, mappings, threads and processor time.
#![allow(unsafe_code)]

use std::process::Command;
use std::sync::Barrier;
use std::time::Duration;
use std::{env, fs, mem, ptr, thread};

use ndarray::{Array1, Array2};
use tensorlift::{ClientOptions, Context, Device, DiskCache, PreparedCall, RunOptions, Stop};

use super::*;

/// Runs the calling test again in a process of its own, where no other test can disturb what it measures.
fn alone(test: impl FnOnce()) {
    const IS_ALONE: &str = "TENSORLIFT_TEST_IS_ALONE";
    if env::var_os(IS_ALONE).is_some() {
        return test();
    }
    let mut again = Command::new(env::current_exe().unwrap());
    let output = again.args(["--exact", "--nocapture", thread::current().name().unwrap()]).env(IS_ALONE, "1").output();
    let output = output.unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{report}");
    assert!(output.status.success() && report.contains("1 passed"));
}

/// A number in `/proc/self/status`.
fn status(name: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

/// Several kernels, each with work for several threads.
fn run_parallel_program(client: &Client) {
    let b = ComputationBuilder::new("parallel");
    let x = b.parameter("x", Shape::array::<f32>([200, 200]));
    let executable = compile(client, &b.build(x.dot(x).tanh().t().dot(x).sin()).unwrap(), Backend::Jit);
    executable.execute(Array2::<f32>::ones([200, 200])).unwrap();
}

#[test]
fn no_page_is_ever_writable_and_executable() {
    const BOTH: u32 = (libc::PROT_WRITE | libc::PROT_EXEC) as u32;
    let step = |code: u32, k: u32, jt, jf| libc::sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0, 0);
    let skip_by_equality = |value, if_equal, if_not| step(libc::BPF_JMP | libc::BPF_JEQ, value, if_equal, if_not);
    // The protection is the third argument of each of these calls.
    let mut steps = [
        load(mem::offset_of!(libc::seccomp_data, nr)),
        skip_by_equality(libc::SYS_mmap as u32, 2, 0),
        skip_by_equality(libc::SYS_mprotect as u32, 1, 0),
        skip_by_equality(libc::SYS_pkey_mprotect as u32, 0, 4),
        load(mem::offset_of!(libc::seccomp_data, args) + 2 * 8),
        step(libc::BPF_ALU | libc::BPF_AND, BOTH, 0, 0),
        skip_by_equality(BOTH, 0, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    alone(|| {
        let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
        // SAFETY: the filter outlives the call that copies it, and the mapping, if there were one, would be new.
        unsafe {
            assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize), 0);
            assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &raw const filter), 0);
            let private = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            assert_eq!(libc::mmap(ptr::null_mut(), 1, BOTH as i32, private, -1, 0), libc::MAP_FAILED);
        }
        let (client, options) = (Client::new(), CompileOptions::default());
        run_parallel_program(&client);
        let loaded = client.load(client.save(&countdown(), &options).unwrap().bytes(), &options).unwrap();
        assert_eq!(loaded.execute(6), Ok(3.into()));
    });
}

/// `TENSORLIFT_CYCLES=100000` makes it the long form.
#[test]
fn compiling_running_and_dropping_leaves_nothing_behind() {
    let cycles: usize = env::var("TENSORLIFT_CYCLES").map_or(2000, |text| text.parse().unwrap());
    let timed = RunOptions { timeout: Some(Duration::from_secs(60)), cancel: None };
    // Every program is new to the caches, and they take turns at each thing that owns memory or threads.
    let cycle = |client: &Client, number: usize| {
        let length = if number.is_multiple_of(50) { 300_000 } else { 1 + number % 47 * 100 };
        let b = ComputationBuilder::new(format!("cycle {number}"));
        let x = b.parameter("x", Shape::array::<i32>([length])) + number as i32;
        let computation = b.build(if number % 10 == 1 { x.sort() } else { x }).unwrap();
        let own = ClientOptions { replicas: 2, threads: Some(2), ..ClientOptions::default() };
        let client = if number.is_multiple_of(100) { &Client::with_options(&own).unwrap() } else { client };
        let executable = match number % 3 {
            0 => client.compile_stablehlo(computation.to_stablehlo(), &CompileOptions::default()).unwrap(),
            _ => compile(client, &computation, Backend::Jit),
        };
        let ones = Array1::<i32>::ones(length);
        let result = match number % 20 {
            2 => PreparedCall::new(executable).unwrap().execute(&ones).cloned(),
            3 => Device::new(client).and_then(|device| {
                device.add("f", executable)?;
                (0..8).try_for_each(|_| device.submit("f", &ones, &timed)?.wait().map(drop))?;
                device.submit("f", &ones, &timed)?.wait()
            }),
            _ => executable.execute_with(&ones, &timed),
        };
        assert_eq!(Vec::<i32>::try_from(result.unwrap()).unwrap()[length - 1], 1 + number as i32);
    };
    let count = |folder| fs::read_dir(folder).unwrap().count();
    alone(|| {
        let client = Client::new();
        let readings = [0, 1, 2, 3].map(|quarter| {
            (quarter * cycles / 4..(quarter + 1) * cycles / 4).for_each(|number| cycle(&client, number));
            // The threads of a device or a timer that was dropped end by themselves.
            thread::sleep(Duration::from_millis(100));
            let mappings = fs::read_to_string("/proc/self/maps").unwrap().lines().count();
            [status("RssAnon:"), mappings, count("/proc/self/task"), count("/proc/self/fd")]
        });
        println!("resident KiB, mappings, threads and files after each quarter of {cycles} cycles: {readings:?}");
        // The C library keeps the heaps and the stacks of threads that have ended, up to a limit.
        let allowed = [2048, 40, 0, 0];
        assert!((0..4).all(|kind| readings[3][kind] <= readings[0][kind] + allowed[kind]));
    });
}

#[test]
fn idle_threads_never_run() {
    // For each other thread, its time on a processor and how often it has been put on one.
    let activity = || {
        let this = fs::canonicalize("/proc/thread-self").unwrap();
        let tasks = fs::read_dir(this.parent().unwrap()).unwrap().map(|task| task.unwrap().path());
        Vec::from_iter(
            tasks.filter(|task| *task != this).map(|task| fs::read_to_string(task.join("schedstat")).unwrap()),
        )
    };
    alone(|| {
        let threads_before = status("Threads:");
        let client = Client::with_options(&ClientOptions { threads: Some(3), replicas: 2, ..Default::default() });
        let (client, timed) = (client.unwrap(), RunOptions { timeout: Some(Duration::from_secs(600)), cancel: None });
        run_parallel_program(&client);
        let device = Device::new(&client).unwrap();
        device.add("f", compile(&client, &countdown(), Backend::Jit)).unwrap();
        device.submit("f", 2, &timed).unwrap().wait().unwrap();
        // Two of the pool, one replica, three of the device, and the timer.
        assert_eq!(status("Threads:"), threads_before + 7);
        let is_still = |_| {
            let before = activity();
            thread::sleep(Duration::from_millis(500));
            activity() == before
        };
        assert!((0..10).any(is_still), "{:?}", activity());
    });
}

#[test]
fn a_process_that_may_use_one_processor_starts_no_thread() {
    alone(|| {
        // SAFETY: a set of processors is plain bits, and the call is told its size.
        unsafe {
            let mut processors = mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut processors);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&processors), &processors), 0);
        }
        let (threads_before, client) = (status("Threads:"), Client::new());
        run_parallel_program(&client);
        assert_eq!((client.threads(), status("Threads:")), (1, threads_before));
    });
}

/// Kernels that differ, and that are large enough to be compiled on several threads.
fn many_kernels() -> Computation {
    let b = ComputationBuilder::new("kernels");
    let results = (0..40).map(|number| b.parameter(format!("x{number}"), Shape::array::<f32>([100 + number])).sin());
    b.build(b.tuple(Vec::from_iter(results))).unwrap()
}

#[test]
fn a_client_of_one_thread_compiles_on_one() {
    // The time of the process includes that of its threads which have ended.
    let others_time = || {
        let [process, own] = [libc::CLOCK_PROCESS_CPUTIME_ID, libc::CLOCK_THREAD_CPUTIME_ID].map(|clock| {
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: the call only writes the time.
            assert_eq!(unsafe { libc::clock_gettime(clock, &raw mut time) }, 0);
            time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
        });
        process - own
    };
    let starts_threads = |threads| {
        let before = others_time();
        compile(&Client::with_threads(threads).unwrap(), &many_kernels(), Backend::Jit);
        others_time() - before > 300e-6
    };
    alone(|| assert_eq!([1, 4].map(|threads| (0..5).any(|_| starts_threads(threads))), [false, true]));
}

#[test]
fn a_thread_with_a_small_stack_calls_code_with_a_large_frame() {
    let computation = crate::limits::large_frame();
    alone(|| {
        let [expected, actual] = BACKENDS.map(|backend| compile(&Client::new(), &computation, backend));
        let x = Array1::from(vec![2_i64, 3, 5]);
        let small = thread::Builder::new().stack_size(64 << 10);
        let actual = thread::scope(|scope| small.spawn_scoped(scope, || actual.execute(&x)).unwrap().join().unwrap());
        assert_eq!(actual, expected.execute(&x));
    });
}

#[test]
fn a_process_that_can_have_no_more_threads_or_files_still_compiles_and_runs() {
    alone(|| {
        let disk_cache = Some(DiskCache::new("/proc/cache"));
        let options = ClientOptions { threads: Some(4), disk_cache, ..ClientOptions::default() };
        // SAFETY: the calls only read their arguments.
        unsafe {
            // The limit on threads does not bind root. For anybody else this fails.
            libc::setuid(65534);
            for resource in [libc::RLIMIT_NPROC, libc::RLIMIT_NOFILE] {
                assert_eq!(libc::setrlimit(resource, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }), 0);
            }
        }
        let client = Client::with_options(&options).unwrap();
        compile(&client, &many_kernels(), Backend::Jit);
        run_parallel_program(&client);
        run_parallel_program(&Client::new());

        let timed = RunOptions { timeout: Some(Duration::from_secs(60)), cancel: None };
        let replicated = Client::with_options(&ClientOptions { replicas: 2, ..options }).unwrap();
        let refusals = [
            compile(&client, &countdown(), Backend::Jit).execute_with(2, &timed).map(drop),
            compile(&replicated, &countdown(), Backend::Jit).execute(2).map(drop),
            Device::new(&client).map(drop),
        ];
        refusals.into_iter().for_each(|refusal| assert_fails(refusal, ErrorKind::ResourceExhausted, "start a thread"));
    });
}

#[test]
fn a_forked_child_waits_for_nothing_of_its_parents() {
    alone(|| {
        let (client, context, folder) = (Client::new(), Context::new(), tempfile::tempdir().unwrap());
        let (executable, log) = (compile(&client, &countdown(), Backend::Jit), folder.path().join("log.json"));
        let call = |start| context.run("call", |options| executable.execute_with(start, options));
        context.set_timeout(Some(Duration::from_millis(20)));
        context.set_event_log(Some(&log)).unwrap();
        client.start_trace();
        let device = Device::new(&client).unwrap();
        device.add("f", compile(&client, &countdown(), Backend::Jit)).unwrap();
        let run = device.submit("f", ENDLESS, &RunOptions::default()).unwrap();
        let (started, mut owned) = (Barrier::new(2), Some((run, device)));

        let mut child = || {
            let (run, device) = owned.take().unwrap();
            assert_fails(call(ENDLESS), ErrorKind::TimedOut, "timed out");
            assert_fails(run.wait(), ErrorKind::Unavailable, "parent process");
            assert_fails(device.submit("f", 2, &RunOptions::default()), ErrorKind::Unavailable, "stopped");
            device.stop(Stop::Drain);
            assert_eq!(compile(&client, &countdown(), Backend::Jit).execute(6), Ok(3.into()));
            context.close()
        };
        let keep_calling = |_: &_| {
            _ = call(2);
            // A thread that is starting holds locks of the standard library.
            thread::sleep(Duration::from_millis(200));
            started.wait();
            while !context.is_cancelled() {
                _ = call(2);
            }
            Ok(())
        };
        let statuses = thread::scope(|scope| {
            scope.spawn(|| context.run("calls", keep_calling));
            started.wait();
            // SAFETY: the child leaves without returning to the test harness.
            let statuses = [(); 10].map(|()| unsafe {
                if libc::fork() == 0 {
                    libc::alarm(20);
                    libc::_exit(tensorlift::catch_panic(&mut child).is_err().into());
                }
                let mut status = -1;
                libc::wait(&raw mut status);
                status
            });
            context.cancel();
            statuses
        });
        assert_eq!(statuses, [0; 10]);
        assert!(!fs::read_to_string(&log).unwrap().contains("call"));
    });
}

#[test]
fn a_logger_that_panics_stops_nothing() {
    alone(|| {
        tensorlift::set_logger(Some(std::sync::Arc::new(|_, _| panic!("the logger's own fault")))).unwrap();
        tensorlift::set_verbosity(2);
        assert_fails(tensorlift::catch_panic::<()>(|| panic!("on purpose")), ErrorKind::Internal, "on purpose");
        run_parallel_program(&Client::new());
    });
}

#[test]
fn an_entry_past_the_limit_on_file_sizes_is_not_written() {
    alone(|| {
        let folder = tempfile::tempdir().unwrap();
        let options = ClientOptions { disk_cache: Some(DiskCache::new(folder.path())), ..ClientOptions::default() };
        // SAFETY: the call only reads the limit.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 100, rlim_max: 100 }) }, 0);
        compile(&Client::with_options(&options).unwrap(), &countdown(), Backend::Jit);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    });
}
