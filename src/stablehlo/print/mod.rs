//! Prints a program as StableHLO that reads back as the same graph.
//!
//! What the graph lacks is put back: the signature's tuples and tokens, and captures in place of the operands that
//! regions only read. An op that StableHLO lacks is a custom call to `@tensorlift.*`.

mod distributed;
mod ops;
mod spelling;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use self::spelling::{MOST_LISTED, array_type, quoted, symbol, value_type};
use super::Attachments;
use crate::error::Result;
use crate::ir::{Donation, Graph, Op, Program, Region, ValueId};
use crate::limits;
use crate::origin::Origin;
use crate::tensor::{Shape, Tensor};
use crate::text::joined;

pub fn print(program: &Program) -> String {
    print_into(Printer::default(), program).text
}

/// Fails unless there is memory for what [`print`] makes, or [`print_with_attachments`] if there are `attachments`.
pub fn check_printable(program: &Program, attachments: bool) -> Result<()> {
    // A line, its origin and the name of its result. A byte is two digits, in the text and on their way there.
    const BYTES_PER_OP: usize = 384;
    const BYTES_PER_BYTE: usize = 12;
    let bytes = |op: &Op| match op {
        Op::Constant(constant) if !attachments => BYTES_PER_OP + BYTES_PER_BYTE * constant.0.shape().bytes(),
        _ => BYTES_PER_OP,
    };
    let nodes = program.graph.with_nested().into_iter().flat_map(Graph::nodes);
    let shapes =
        program.signature.parameters.iter().map(|parameter| &parameter.shape).chain([&program.signature.result]);
    let tuples = shapes.map(|shape| BYTES_PER_OP * spelt_elements(shape));
    limits::check_memory(nodes.map(|(_, node)| bytes(&node.op)).chain(tuples).sum(), "print the program")
}

/// The elements of a tuple, each counted for every tuple around it, whose type spells it out again.
fn spelt_elements(shape: &Shape) -> usize {
    let Shape::Tuple(elements) = shape else { return 0 };
    shape.tuple_elements() + elements.iter().map(spelt_elements).sum::<usize>()
}

/// Keeps each op's origin, and leaves large constants as they are.
pub fn print_with_attachments(program: &Program) -> (String, Attachments) {
    let printer = print_into(Printer { attachments: Some(Attachments::default()), ..Printer::default() }, program);
    (printer.text, printer.attachments.unwrap_or_default())
}

fn print_into(mut printer: Printer, program: &Program) -> Printer {
    program.signature.parameters.iter().for_each(|parameter| printer.declare_aliases(&parameter.shape));
    printer.line(&format!("module {} {{", symbol(&program.name)));
    printer.indented(|printer| {
        printer.entry(program);
        let mut printed = 0;
        while let Some(function) = printer.functions.get(printed).cloned() {
            printer.function(printed, &function);
            printed += 1;
        }
    });
    printer.line("}");
    printer
}

#[derive(Default)]
struct Printer {
    text: String,
    depth: usize,
    /// How many results and parameters of the current function have names.
    results: usize,
    arguments: usize,
    /// The last token of the block that is being printed.
    token: Option<String>,
    /// The regions that are printed as functions, and the number of each.
    functions: Vec<Region>,
    function_numbers: FxHashMap<(Region, Option<*const Graph>), usize>,
    /// The short names of wide tuples.
    aliases: FxHashMap<Shape, String>,
    attachments: Option<Attachments>,
    /// Where the op that is being printed came from.
    origin: Origin,
}

impl Printer {
    fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([line, "\n"]));
        if let Some(attachments) = &mut self.attachments {
            attachments.origins.push(self.origin.clone());
        }
    }

    /// Gives a large constant a number, if the text has attachments.
    fn attach(&mut self, tensor: &Tensor) -> Option<usize> {
        let attachments = self.attachments.as_mut().filter(|_| tensor.shape().element_count() > MOST_LISTED)?;
        attachments.constants.push(tensor.clone());
        Some(attachments.constants.len() - 1)
    }

    fn indented(&mut self, print: impl FnOnce(&mut Self)) {
        self.depth += 1;
        print(self);
        self.depth -= 1;
    }

    fn result_name(&mut self) -> String {
        self.results += 1;
        format!("%{}", self.results - 1)
    }

    fn argument_names(&mut self, count: usize) -> Vec<String> {
        self.arguments += count;
        (self.arguments - count..self.arguments).map(|number| format!("%arg{number}")).collect()
    }

    /// Prints an op with one result, and gives the result's name.
    fn define(&mut self, op: &str) -> String {
        let name = self.result_name();
        self.line(&format!("{name} = {op}"));
        name
    }

    fn function_name(&mut self, function: &Region) -> String {
        // Equal functions may have come from different lines.
        let identity = self.attachments.is_some().then_some(std::ptr::from_ref(&**function));
        let number = self.function_numbers.entry((function.clone(), identity)).or_insert_with(|| {
            self.functions.push(function.clone());
            self.functions.len() - 1
        });
        format!("@function{number}")
    }

    fn entry(&mut self, Program { signature, graph, .. }: &Program) {
        let names = self.argument_names(signature.parameters.len());
        let parameters = names.iter().zip(&signature.parameters).map(|(name, parameter)| {
            let is_named = parameter.name != name[1..];
            let location = if is_named { format!(" loc({})", quoted(&parameter.name)) } else { String::new() };
            let donation = match parameter.donation {
                None => String::new(),
                Some(Donation::AnyResult) => " {jax.buffer_donor = true}".to_owned(),
                Some(Donation::Result(position)) => format!(" {{tf.aliasing_output = {position} : i32}}"),
            };
            format!("{name}: {}{donation}{location}", value_type(&parameter.shape))
        });
        let results = signature.results();
        let types = joined(results.iter().map(value_type));
        self.line(&format!("func.func public @main({}) -> ({types}) {{", joined(parameters)));
        self.indented(|printer| {
            let mut leaves = Vec::new();
            for (name, parameter) in names.into_iter().zip(&signature.parameters) {
                printer.unpack(name, &parameter.shape, &mut leaves);
            }
            let mut leaves = printer.nodes(graph, leaves).into_iter();
            let results: Vec<_> = results.iter().map(|shape| printer.pack(shape, &mut leaves)).collect();
            printer.terminator("return", &results, &types);
        });
        self.line("}");
    }

    /// Taking a tuple apart repeats its type for each element, so wide ones get names, as they do in MLIR.
    fn declare_aliases(&mut self, shape: &Shape) {
        const MOST_SPELT_OUT: usize = 16;
        let Shape::Tuple(elements) = shape else { return };
        elements.iter().for_each(|element| self.declare_aliases(element));
        if shape.tuple_elements() > MOST_SPELT_OUT && !self.aliases.contains_key(shape) {
            let alias = format!("!tuple{}", self.aliases.len());
            self.line(&format!("{alias} = {}", value_type(shape)));
            self.aliases.insert(shape.clone(), alias);
        }
    }

    fn unpack(&mut self, name: String, shape: &Shape, leaves: &mut Vec<String>) {
        match shape {
            Shape::Array(_) => leaves.push(name),
            Shape::Token => {}
            Shape::Tuple(elements) => {
                let from = self.aliases.get(shape).cloned().unwrap_or_else(|| value_type(shape));
                for (index, element) in elements.iter().enumerate() {
                    let to = value_type(element);
                    let part = self.define(&format!("stablehlo.get_tuple_element {name}[{index}] : ({from}) -> {to}"));
                    self.unpack(part, element, leaves);
                }
            }
        }
    }

    fn pack(&mut self, shape: &Shape, leaves: &mut impl Iterator<Item = String>) -> String {
        match shape {
            Shape::Array(_) => leaves.next().expect("a graph gives each leaf of its signature"),
            Shape::Token => self.define("stablehlo.after_all : !stablehlo.token"),
            Shape::Tuple(elements) => {
                let parts = joined(elements.iter().map(|element| self.pack(element, leaves)));
                self.define(&format!("stablehlo.tuple {parts} : {}", value_type(shape)))
            }
        }
    }

    fn function(&mut self, number: usize, function: &Graph) {
        (self.results, self.arguments) = (0, 0);
        let names = self.argument_names(function.parameters.len());
        let (parameters, results) = (declarations(function, &names), types(function, &function.results));
        self.line(&format!("func.func private @function{number}({parameters}) -> ({results}) {{"));
        self.body(function, names, "return");
        self.line("}");
    }

    /// A graph's nodes and its return, one level in.
    fn body(&mut self, graph: &Graph, parameters: Vec<String>, terminator: &str) {
        self.indented(|printer| {
            let results = printer.nodes(graph, parameters);
            printer.terminator(terminator, &results, &types(graph, &graph.results));
        });
    }

    fn terminator(&mut self, name: &str, results: &[String], types: &str) {
        self.line(&if results.is_empty() { name.to_owned() } else { format!("{name} {} : {types}", joined(results)) });
    }

    /// Prints a graph's nodes, given its parameters' names, and gives its results' names.
    fn nodes(&mut self, graph: &Graph, parameters: Vec<String>) -> Vec<String> {
        let (mut names, outer_token) = (SecondaryMap::<ValueId, String>::new(), self.token.take());
        graph.parameters.iter().zip(parameters).for_each(|(&value, name)| names[value] = name);
        for (_, node) in graph.nodes().filter(|(_, node)| !matches!(node.op, Op::Parameter(_))) {
            let operands: Vec<_> = node.operands.iter().map(|&operand| names[operand].clone()).collect();
            let assignment = match node.results[..] {
                [] => String::new(),
                [result] => {
                    names[result] = self.result_name();
                    format!("{} = ", names[result])
                }
                _ => {
                    let name = self.result_name();
                    node.results
                        .iter()
                        .enumerate()
                        .for_each(|(number, &result)| names[result] = format!("{name}#{number}"));
                    format!("{name}:{} = ", node.results.len())
                }
            };
            self.origin.clone_from(&node.origin);
            ops::Statement { printer: self, graph, node, assignment, operands }.print();
        }
        self.token = outer_token;
        graph.results.iter().map(|&result| names[result].clone()).collect()
    }
}

fn types(graph: &Graph, values: &[ValueId]) -> String {
    joined(graph.shapes(values).map(array_type))
}

/// `%a: A, %b: B`, for as many of a graph's parameters as there are names.
fn declarations(graph: &Graph, names: &[String]) -> String {
    joined(
        names.iter().zip(graph.shapes(&graph.parameters)).map(|(name, shape)| format!("{name}: {}", array_type(shape))),
    )
}
