//! The model server, as another process on real named pipes.

mod client;
mod inliner;
mod pipes;
mod specs;

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use tensorlift::{Client, CompileOptions, Computation};

use self::client::{Connection, EXAMPLE, SERVER};

/// Gives the first feature less the second, as an `i8`, and their sum, as a `u64`.
const PROGRAM: &str = "func.func @main(%x: tensor<1x2xf32>) -> (tensor<1x1xi8>, tensor<1x1xui64>) {
  %a = stablehlo.slice %x [0:1, 0:1] : (tensor<1x2xf32>) -> tensor<1x1xf32>
  %b = stablehlo.slice %x [0:1, 1:2] : (tensor<1x2xf32>) -> tensor<1x1xf32>
  %difference = stablehlo.subtract %a, %b : tensor<1x1xf32>
  %sum = stablehlo.add %a, %b : tensor<1x1xf32>
  %0 = stablehlo.convert %difference : (tensor<1x1xf32>) -> tensor<1x1xi8>
  %1 = stablehlo.convert %sum : (tensor<1x1xf32>) -> tensor<1x1xui64>
  return %0, %1 : tensor<1x1xi8>, tensor<1x1xui64>
}";

const SPEC: &str = "ModelName=m
Features={a, float32},{b, float32}
Outputs={less, int64},{sum, int64}
Signature=sig
ModelDirectory=models
ModelFileName=m.mlir
";

const LOADED: &str = "Model loaded,m,2,a,b,2,less int64,sum int64,sig";

/// A folder that holds `m.acpo` and its program.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("models")).unwrap();
    fs::write(folder.path().join("models/m.mlir"), PROGRAM).unwrap();
    fs::write(folder.path().join("m.acpo"), SPEC).unwrap();
    folder
}

fn server(folder: &TempDir) -> Command {
    let mut command = Command::new(SERVER);
    command.arg("serve").current_dir(folder.path());
    command
}

fn connect(folder: &TempDir) -> Connection {
    Connection::start(&mut server(folder), folder.path())
}

fn has_pipes(folder: &TempDir) -> [bool; 2] {
    ["commands", "replies"].map(|name| folder.path().join(name).exists())
}

impl Connection {
    fn ask(&mut self, command: &str) -> &str {
        self.send(format!("{command}\n").as_bytes())
    }

    /// Each line of the script is `COMMAND => REPLY`.
    #[track_caller]
    fn follow(&mut self, script: &str) {
        for (command, reply) in script.lines().map(|line| line.trim().split_once(" => ").unwrap()) {
            assert_eq!(self.ask(command), reply, "{command}");
        }
    }
}

#[test]
fn ten_thousand_answers_through_the_launcher_are_right() {
    let folder = tempfile::tempdir().unwrap();
    let questions = inliner::write(folder.path(), 10_000);
    let inlined = questions.iter().filter(|question| question.answer.ends_with('1')).count();
    assert!(questions.len() == 10_000 && (4000..6000).contains(&inlined), "{inlined} of {}", questions.len());

    let mut connection = Connection::launch(folder.path());
    assert!(connection.ask("LoadModel inliner.acpo").starts_with("Model loaded,inliner,100,f0,f1,"));
    for question in &questions {
        assert_eq!(connection.send(question.features.as_bytes()), "Features initialized");
        assert_eq!(connection.ask("RunModel"), "Completed");
        assert_eq!(connection.ask("GetModelOutput inline"), question.answer);
    }
    connection.follow("CloseMLInterface => Closing");
    assert!(connection.end().success());
    assert_eq!(has_pipes(&folder), [false; 2]);
}

#[test]
fn the_example_inlines_a_small_callee_and_not_a_large_one() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["inline.acpo", "inline.mlir"] {
        fs::copy(Path::new(EXAMPLE).join(name), folder.path().join(name)).unwrap();
    }
    let mut connection = Connection::launch(folder.path());
    assert!(connection.ask("LoadModel inline.acpo").starts_with("Model loaded,inline,4,"));
    connection.follow(
        "InitializeFeatures inline 0 30 1 2 2 1 => Features initialized
         RunModel => Completed
         GetModelOutput should_inline => should_inline,int64_t,1
         SetCustomFeature 0 350 => Feature set
         RunModel => Completed
         GetModelOutput should_inline => should_inline,int64_t,0",
    );
    assert!(connection.end().success());
}

#[test]
fn every_command_has_its_reply() {
    let folder = folder();
    let saved = Client::new().save(&Computation::from_stablehlo(PROGRAM).unwrap(), &CompileOptions::default());
    saved.unwrap().write(folder.path().join("models/n.saved")).unwrap();
    fs::write(folder.path().join("with space.acpo"), SPEC.replace("=m\n", "=n\n").replace("m.mlir", "n.saved"))
        .unwrap();
    let mut connection = connect(&folder);
    assert_eq!(connection.ask("LoadModel m.acpo"), LOADED);
    assert_eq!(connection.ask(" \tGetStatus \r"), "Active");
    connection.follow(
        "LoadModel m.acpo => Model loaded,already in dict,m
         LoadModel with space.acpo => Model loaded,n,2,a,b,2,less int64,sum int64,sig
         InitializeFeatures m 1 7.000000 0 2 => Features initialized
         RunModel => Completed
         GetModelOutput less => less,int64_t,-5
         GetModelOutput sum => sum,int64_t,9
         SetCustomFeature 0 1e2 => Feature set
         RunModel => Completed
         GetModelOutput less => less,int64_t,93
         SetCustomFeatures 0 4294967296 1 -0.000000 => Features set
         RunModel => Completed
         GetModelOutput sum => sum,int64_t,4294967296
         InitializeFeatures n 1 3 => Features initialized
         GetModelOutput sum => ERROR in GetModelOutput: n has no results: send RunModel first
         ReleaseModel m => m,model released
         RunModel => Completed
         GetModelOutput less => less,int64_t,-3
         ReleaseModel n => n,model released
         ReleaseModel n => n,model released
         RunModel => ERROR in RunModel: no model is active: send InitializeFeatures first
         InitializeFeatures m => ERROR in InitializeFeatures: no model named m is loaded",
    );
    assert_eq!(connection.ask("LoadModel m.acpo"), LOADED);
    connection.follow("CloseMLInterface => Closing");
    assert!(connection.server.wait().unwrap().success());
}

#[test]
fn a_malformed_command_is_answered_and_changes_nothing() {
    let folder = folder();
    let mut connection = connect(&folder);
    assert_eq!(connection.ask("LoadModel m.acpo"), LOADED);
    connection.follow(
        "SetCustomFeature 0 1 => ERROR in SetCustomFeature: no model is active: send InitializeFeatures first
         InitializeFeatures m 0 5 1 2 => Features initialized
         InitializeFeatures => ERROR in InitializeFeatures: expected a model's name
         InitializeFeatures m 0 9 2 9 => ERROR in InitializeFeatures: Invalid index
         SetCustomFeature -1 9 => ERROR in SetCustomFeature: Invalid index
         SetCustomFeatures 0 9 99999999999999999999999 9 => ERROR in SetCustomFeatures: Invalid index
         SetCustomFeatures 0 9 1 => ERROR in SetCustomFeatures: feature 1 has no value
         SetCustomFeatures a 9 => ERROR in SetCustomFeatures: a is not an index
         SetCustomFeature 0 1,5 => ERROR in SetCustomFeature: the value of feature 0 is 1,5, which is not a number
         SetCustomFeature 0 9 1 9 => ERROR in SetCustomFeature: expected an index and a value
         GetModelOutput => ERROR in GetModelOutput: expected an output's name
         GetModelOutput y => ERROR in GetModelOutput: m has no output named y
         RunModel now => ERROR in RunModel: expected no arguments
         ReleaseModel m,n => ERROR in ReleaseModel: \"m,n\" is not one word without commas
         LoadModel => ERROR in LoadModel: expected a spec file's path
         LoadModel commands => ERROR in LoadModel: cannot read commands: it is not a regular file
         Dance => ERROR in Dance: there is no such command",
    );
    assert_eq!(connection.send(b"\xff\0\x1b\xe2\x80\xa8.\n"), "ERROR in \u{fffd}   .: there is no such command");
    let endless = format!("GetStatus {}", "9".repeat(65 << 20));
    assert_eq!(connection.ask(&endless), "ERROR in GetStatus: the line is longer than 67108864 bytes");
    connection.follow(
        "RunModel => Completed
         GetModelOutput less => less,int64_t,3
         SetCustomFeatures 0 9223372036854775808 1 0 => Features set
         RunModel => ERROR in RunModel: sum is 9223372036854775808, which does not fit in int64_t
         GetModelOutput less => ERROR in GetModelOutput: m has no results: send RunModel first",
    );
    assert!(connection.end().success());
}
