//! Makes the table of docs/ops.md by trying each op at each element type. `TENSORLIFT_BLESS=1` rewrites the page.

use std::fmt::Write;
use std::fs;

use tensorlift::{BinaryOp, CompileOptions, Computation, ErrorKind, UnaryOp};

use super::{expand, interpreter, read};

const SAMPLES: &str = include_str!("ops.txt");

const PROGRAM: &str = r#"
func.func @main(%x: [4xT], %y: [4xT], %s: [T], %m: [4x4xT], %c: [1x4x4xT], %p: [4xi1], %i: [i32], %k: [4x1xi32],
                %t: tuple<[4xT], [T]>, %state: [2xui64]) -> (RESULTS) {
  %one = stablehlo.constant dense<1> : [1xi64]
  %four = stablehlo.constant dense<[4]> : [1xi64]
  %pair = stablehlo.constant dense<1> : [1x2xi64]
  %no = stablehlo.constant dense<false> : [i1]
  %empty = stablehlo.constant dense<> : [0xT]
  %token = stablehlo.after_all : !stablehlo.token
  BODY
}
func.func private @second(%a: [T], %b: [T]) -> [T] {
  return %b : [T]
}
func.func private @less(%a: [T], %b: [T]) -> [i1] {
  %r = stablehlo.compare LT, %a, %b : ([T], [T]) -> [i1]
  return %r : [i1]
}"#;

const SUM: &str = "{ ^bb0(%a: [T], %b: [T]): %z = stablehlo.add %a, %b : [T] stablehlo.return %z : [T] }";
const LESS: &str = "{ ^bb0(%a: [T], %b: [T]): %z = func.call @less(%a, %b) : ([T], [T]) -> [i1] \
                    stablehlo.return %z : [i1] }";

/// The columns of the table.
const FAMILIES: [(&str, &[&str]); 6] = [
    ("`i1`", &["i1"]),
    ("`i8`-`i64`", &["i8", "i16", "i32", "i64"]),
    ("`ui8`-`ui64`", &["ui8", "ui16", "ui32", "ui64"]),
    ("`f16`, `bf16`", &["f16", "bf16"]),
    ("`f32`, `f64`", &["f32", "f64"]),
    ("complex", &["complex<f32>", "complex<f64>"]),
];

/// The declared type of one of [`PROGRAM`]'s values.
fn type_of(name: &str) -> &'static str {
    let declaration = PROGRAM.split_once(&format!("%{name}: ")).or(PROGRAM.split_once(&format!("%{name} = ")));
    let rest = declaration.unwrap().1;
    match rest.strip_prefix("stablehlo") {
        Some(definition) => definition.lines().next().unwrap().rsplit(" : ").next().unwrap(),
        None => &rest[..=rest.find(if rest.starts_with("tuple") { '>' } else { ']' }).unwrap()],
    }
}

fn columns(sample: &str) -> Option<[&str; 3]> {
    sample.split('|').map(str::trim).collect::<Vec<_>>().try_into().ok()
}

/// A program for each line of samples.
pub fn programs() -> impl Iterator<Item = String> {
    let samples = SAMPLES.lines().filter(|line| !line.starts_with("//")).filter_map(columns);
    samples.map(|[names, op, results]| {
        expand(&program(&op.replace("NAME", names.split(' ').next().unwrap()), results, "f32"))
    })
}

fn program(op: &str, results: &str, element: &str) -> String {
    let before_regions = op.split("({").next().unwrap();
    let operands = before_regions.split('%').skip(1).map(|rest| rest.split(|c: char| !c.is_alphabetic()).next());
    let operands = operands.map(|name| type_of(name.unwrap())).collect::<Vec<_>>().join(", ");
    let names = (0..results.split_terminator(", ").count()).map(|number| format!("%r{number}"));
    let names = names.collect::<Vec<_>>().join(", ");
    let body = match names.is_empty() {
        true => format!("{op} : ({operands}) -> ()\nreturn"),
        false => format!("{names} = {op} : ({operands}) -> ({results})\nreturn {names} : {results}"),
    };
    let text = PROGRAM.replace("BODY", &body).replace("RESULTS", results).replace("SUM", SUM).replace("LESS", LESS);
    let real = element.trim_start_matches("complex<").trim_end_matches('>');
    let complex = if real == "f64" { "complex<f64>" } else { "complex<f32>" };
    text.replace("T]", &format!("{element}]")).replace("R]", &format!("{real}]")).replace("C]", &format!("{complex}]"))
}

/// A cell of the table. A program that the reader takes must print, and must compile for the interpreter.
fn support(name: &str, text: &str, must_be_refused: bool) -> &'static str {
    if let Err(error) = Computation::from_stablehlo(&expand(text)) {
        let is_refused_by_name = error.kind() == ErrorKind::Unsupported && error.message().contains(name);
        assert!(is_refused_by_name || !must_be_refused, "{name}: {error}");
        return "";
    }
    let computation = read(text);
    let compile = |mut options: CompileOptions| {
        options.host_functions.register("copy", |operands| Ok(operands.to_vec()));
        computation.compile_with(&options)
    };
    match compile(interpreter()).map(|_| compile(CompileOptions::default())) {
        Ok(Ok(_)) => "yes",
        Ok(Err(error)) if error.kind() == ErrorKind::Unsupported => "interpreter only",
        Ok(Err(error)) | Err(error) => panic!("{error}\n{text}"),
    }
}

/// Adds the families that an op takes to those known from its other uses.
fn try_families(name: &str, op: &str, results: &str, must_be_refused: bool, cells: &mut [&str; 6]) {
    for ((_, elements), cell) in FAMILIES.iter().zip(cells).filter(|(_, cell)| cell.is_empty()) {
        let mut tried = elements.iter().map(|element| support(name, &program(op, results, element), must_be_refused));
        *cell = tried.next().unwrap();
        assert!(tried.all(|other| other == *cell), "{name} takes only some of {elements:?}");
    }
}

fn table() -> String {
    let mut table = format!("| kind | ops | {} |\n", FAMILIES.map(|(heading, _)| heading).join(" | "));
    table += "|---|---|:-:|:-:|:-:|:-:|:-:|:-:|\n";
    for section in SAMPLES.split("\n# ").skip(1) {
        let (mut kind, samples) = section.split_once('\n').unwrap();
        let mut ops: Vec<(&str, [&str; 6])> = Vec::new();
        for sample in samples.lines() {
            let [names, op, results] = columns(sample).unwrap();
            for name in names.split(' ') {
                if ops.last().is_none_or(|last| last.0 != name) {
                    ops.push((name, [""; 6]));
                }
                try_families(
                    name,
                    &op.replace("NAME", name),
                    results,
                    kind == "Refused",
                    &mut ops.last_mut().unwrap().1,
                );
            }
        }
        while let Some(&(name, takes)) = ops.first() {
            assert_eq!(takes != [""; 6], kind != "Refused", "{name}");
            let names: Vec<_> = ops.extract_if(.., |op| op.1 == takes).map(|op| format!("`{}`", op.0)).collect();
            let cells = takes.join(" | ");
            writeln!(table, "| {} | {} | {cells} |", std::mem::take(&mut kind), names.join(" ")).unwrap();
        }
    }
    table
}

#[test]
fn the_documented_table_is_what_compiles() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/ops.md");
    let page = fs::read_to_string(path).unwrap();
    let (before, rest) = page.split_at(page.find("| kind |").unwrap());
    let expected = format!("{before}{}{}", table(), &rest[rest.find("\n\n").unwrap() + 1..]);
    if std::env::var_os("TENSORLIFT_BLESS").is_some() {
        return fs::write(path, expected).unwrap();
    }
    assert!(page == expected, "docs/ops.md is out of date; TENSORLIFT_BLESS=1 rewrites it as:\n{expected}");
}

#[test]
fn the_table_has_every_op_that_the_reader_names() {
    let sampled: Vec<_> = SAMPLES.lines().flat_map(|line| line.split('|').next().unwrap().split(' ')).collect();
    let arms = include_str!("../../../src/stablehlo/import/mod.rs").lines().filter_map(|line| line.split_once(" => "));
    let named = arms.flat_map(|(patterns, _)| patterns.split('"').skip(1).step_by(2));
    let named = named
        .filter(|name| !["func", "stablehlo", "sdy", "check", "chlo", "mhlo", "vhlo", "interpreter"].contains(name));
    let elementwise = UnaryOp::ALL.iter().map(|op| op.name()).chain(BinaryOp::ALL.iter().map(|op| op.name()));
    for name in named.chain(elementwise) {
        assert!(sampled.iter().any(|sample| sample.rsplit('.').next() == Some(name)), "ops.txt lacks {name}");
    }
}
