//! Times the model server, started by its launcher, against a process that only echoes the same lines over named pipes.
//!
//! The model has the size of ACPO's inliner. `taskset -c 0` puts both ends on one core, where pipes are at their fastest.

#[path = "../tests/suite/serving/client.rs"]
mod client;
#[path = "../tests/suite/serving/inliner.rs"]
mod inliner;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::process::Command;
use std::time::Instant;

use client::Connection;

const DECISIONS: usize = 10_000;
/// The two take turns after this many decisions, so that both meet the same disturbances.
const TURN: usize = 100;

fn main() -> io::Result<()> {
    if let [_, mode, commands, replies] = &Vec::from_iter(std::env::args())[..]
        && mode == "--echo"
    {
        return echo(commands, replies);
    }
    let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
    let questions = inliner::write(folders[0].path(), DECISIONS);
    let mut server = Connection::launch(folders[0].path());
    let mut echo = Connection::start(Command::new(std::env::current_exe()?).arg("--echo"), folders[1].path());
    assert!(server.send(b"LoadModel inliner.acpo\n").starts_with("Model loaded"));

    // For the server and for the echo, the microseconds of each command of each decision.
    let mut times = [Vec::new(), Vec::new()];
    for turn in questions.chunks(TURN) {
        for (side, connection) in [&mut server, &mut echo].into_iter().enumerate() {
            for question in turn {
                let lines = [&question.features, "RunModel\n", "GetModelOutput inline\n"];
                let replies = [["Features initialized", "Completed", &question.answer], lines.map(str::trim_end)][side];
                times[side].push([0, 1, 2].map(|step| {
                    let start = Instant::now();
                    let reply = connection.send(lines[step].as_bytes());
                    let elapsed = start.elapsed();
                    assert_eq!(reply, replies[step]);
                    elapsed.as_secs_f64() * 1e6
                }));
            }
        }
    }
    assert!(server.end().success() && echo.end().success());

    println!("{:<20} {:>12} {:>12} {:>8}", "median", "server, us", "echo, us", "ratio");
    for (name, steps) in
        [("InitializeFeatures", 0..1), ("RunModel", 1..2), ("GetModelOutput", 2..3), ("a decision", 0..3)]
    {
        let [server, echo] = times.each_ref().map(|times| {
            let mut sums = Vec::from_iter(times.iter().map(|decision| decision[steps.clone()].iter().sum::<f64>()));
            *sums.select_nth_unstable_by(times.len() / 2, f64::total_cmp).1
        });
        println!("{name:<20} {server:>12.2} {echo:>12.2} {:>8.2}", server / echo);
    }
    Ok(())
}

fn echo(commands: &str, replies: &str) -> io::Result<()> {
    assert!(Command::new("mkfifo").args([replies, commands]).status()?.success());
    let (mut replies, mut commands) = (File::create(replies)?, BufReader::new(File::open(commands)?));
    let mut line = Vec::new();
    while commands.read_until(b'\n', &mut line)? > 0 {
        replies.write_all(&line)?;
        line.clear();
    }
    Ok(())
}
