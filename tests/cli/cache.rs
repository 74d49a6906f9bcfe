//! The disk cache, as processes share it.

use std::fs;
use std::process::{Command, Stdio};

use super::Folder;

#[test]
fn the_cache_is_where_the_flag_or_else_the_environment_says() {
    let folder = Folder::new();
    assert_eq!(folder.run("cache info").status, 2);
    assert!(folder.succeed("cache info --cache-dir cache").contains("entries  0"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_tensorlift"));
    command.args(["run", "scale.mlir", "--inputs", "in.npz"]).env("TENSORLIFT_CACHE_DIR", "cache");
    assert!(command.current_dir(folder.path("")).output().unwrap().status.success());
    assert!(command.args(["--cache-dir", "other", "--isa", "portable"]).output().unwrap().status.success());
    assert!(folder.succeed("cache info --cache-dir cache").contains("entries  1"));
    assert!(folder.succeed("bench scale.mlir --seconds 0 --json --cache-dir cache").contains("\"cached\":true"));
    assert!(folder.succeed("cache clear --cache-dir cache").starts_with("deleted 1 "));
    assert!(folder.succeed("bench scale.mlir --seconds 0 --json --cache-dir cache").contains("\"cached\":false"));
}

#[test]
fn eight_processes_fill_one_cache_while_some_are_killed() {
    const CASES: usize = 24;
    let folder = Folder::new();
    for case in 0..CASES {
        // A large constant makes writing the entry a good part of the work.
        let table = format!("{case:02x}").repeat(100_000) + "ff";
        folder.write(
            &format!("cases/{case}.mlir"),
            format!(
                "func.func @main() {{
                   %table = stablehlo.constant dense<\"0x{table}\"> : tensor<100001xui8>
                   %ends = stablehlo.slice %table [0:100001:100000] : (tensor<100001xui8>) -> tensor<2xui8>
                   check.expect_eq_const %ends, dense<[{case}, 255]> : tensor<2xui8>
                   return
                 }}"
            ),
        );
    }
    let (passed, mut random) = (format!("{CASES} passed, 0 failed\n"), fastrand::Rng::with_seed(1));
    // In the first rounds only a third of the entries fit, so the processes also evict each other's.
    for limit in [CASES / 3, CASES / 3, 2 * CASES].map(|entries| (entries * 101_000).to_string()) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tensorlift"));
        command.args(["check", "cases", "--cache-dir", "cache", "--cache-limit", &limit]).current_dir(folder.path(""));
        let mut children: Vec<_> =
            (0..8).map(|_| command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()).collect();
        for mut victim in children.drain(..4) {
            // It dies as soon as some process is seen writing, or else a little later.
            let is_partial = |entry: fs::DirEntry| entry.file_name().to_string_lossy().ends_with("partial");
            let is_writing = || fs::read_dir(folder.path("cache")).into_iter().flatten().flatten().any(is_partial);
            _ = (0..random.u32(500..2000)).any(|_| is_writing());
            victim.kill().and_then(|()| victim.wait()).unwrap();
        }
        for survivor in children {
            assert_eq!(String::from_utf8(survivor.wait_with_output().unwrap().stdout).unwrap(), passed);
        }
    }
    assert_eq!(folder.succeed("check cases --cache-dir cache"), passed);
    assert!(folder.succeed("cache info --cache-dir cache").contains(&format!("entries  {CASES} ")));
    folder.succeed("cache clear --cache-dir cache");
    assert_eq!(fs::read_dir(folder.path("cache")).unwrap().count(), 0);
}
