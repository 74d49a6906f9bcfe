//! Prints one node: in its short form if it has one, as JAX does, and in the generic form otherwise.

use super::spelling::{array, array_type, dense, float, keyword, list, symbol};
use super::{Printer, declarations, types};
use crate::ir::{
    BinaryOp, Check, Convolution, Effect, Elementwise, GatherAxes, Graph, Linalg, Node, Op, Region, SliceAxis, UnaryOp,
    Window,
};
use crate::stablehlo::names;
use crate::tensor::{ArrayShape, ElementType};
use crate::text::joined;

pub struct Statement<'a> {
    pub printer: &'a mut Printer,
    pub graph: &'a Graph,
    pub node: &'a Node,
    /// `%0 = `, or nothing if there are no results.
    pub assignment: String,
    pub operands: Vec<String>,
}

impl Statement<'_> {
    pub fn print(mut self) {
        let (graph, node) = (self.graph, self.node);
        let operand = |number: usize| graph.shape(node.operands[number]);
        match &node.op {
            Op::Parameter(_) => {}
            Op::Constant(constant) => match self.printer.attach(&constant.0) {
                Some(number) => self.generic(&format!("value = dense_resource<{number}>"), &[], 0),
                None => self.plain(&format!("stablehlo.constant {}", dense(&constant.0))),
            },
            Op::Iota { axis, .. } => self.plain(&format!("stablehlo.iota dim = {axis}")),
            Op::Elementwise(op) => self.elementwise(*op),
            Op::Reinterpret(element) if element.is_complex() != operand(0).element.is_complex() => {
                self.custom_call("tensorlift.reinterpret", "");
            }
            Op::Reinterpret(_) => self.short(""),
            Op::Barrier => self.generic("", &[], 0),

            Op::Broadcast { axes, .. } | Op::Transpose(axes) | Op::Reverse(axes) => {
                self.short(&format!(", dims = {}", list(axes)))
            }
            Op::Reshape(_) | Op::DynamicUpdateSlice => self.short(""),
            Op::Slice(ranges) => self.short(&format!(" {}", list(ranges.iter().map(range)))),
            Op::DynamicSlice(sizes) => self.short(&format!(", sizes = {}", list(sizes))),
            Op::Concatenate { axis } => self.short(&format!(", dim = {axis}")),
            Op::Pad(axes) => self.short(&format!(
                ", low = {}, high = {}, interior = {}",
                list(axes.iter().map(|axis| axis.low)),
                list(axes.iter().map(|axis| axis.high)),
                list(axes.iter().map(|axis| axis.interior)),
            )),
            Op::Gather { axes, slice_sizes } => {
                let (numbers, sizes) = (gather_axes(axes, names::GATHER_AXES), array(slice_sizes));
                self.generic(
                    &format!("dimension_numbers = #stablehlo.gather<{numbers}>, slice_sizes = {sizes}"),
                    &[],
                    0,
                );
            }
            Op::Scatter { axes, update } => {
                let numbers = gather_axes(axes, names::SCATTER_AXES);
                self.generic(&format!("scatter_dimension_numbers = #stablehlo.scatter<{numbers}>"), &[update], 0);
            }

            Op::Reduce { axes, reducer } => self.reduce(axes, reducer),
            Op::ReduceWindow { window, reducer } => {
                let (base, own) = (array(&window.base_dilations), array(&window.window_dilations));
                let rest = reduction_window(window, operand(0));
                self.generic(&format!("base_dilations = {base}, window_dilations = {own}, {rest}"), &[reducer], 0);
            }
            Op::Scan { axis, reverse, reducer } => {
                let reducer = self.printer.function_name(reducer);
                let options = format!("mhlo.backend_config = {{dimension = {axis} : i64, reverse = {reverse}}}");
                self.custom_call("tensorlift.scan", &format!(" {{called_computations = [{reducer}], {options}}}"));
            }
            Op::SelectAndScatter { window, select, scatter } => {
                self.generic(&reduction_window(window, operand(0)), &[select, scatter], 0);
            }
            Op::Map { mapped, function } => {
                let axes: Vec<_> = (0..operand(0).rank()).collect();
                self.generic(&format!("dimensions = {}", array(&axes)), &[function], node.operands.len() - mapped);
            }
            Op::Sort { axis, comparator } => {
                self.generic(&format!("dimension = {axis} : i64, is_stable = true"), &[comparator], 0);
            }
            Op::ArgSort => self.custom_call("tensorlift.arg_sort", ""),
            Op::TopK { k } => self.chlo(&format!("({}, k = {k})", self.operands[0])),

            Op::Dot { axes, .. } => {
                let pair = |name, lhs: &[usize], rhs: &[usize]| format!(", {name} = {} x {}", list(lhs), list(rhs));
                let batching = pair("batching_dims", &axes.lhs_batching, &axes.rhs_batching);
                let contracting = pair("contracting_dims", &axes.lhs_contracting, &axes.rhs_contracting);
                self.short(&if axes.lhs_batching.is_empty() { contracting } else { batching + &contracting });
            }
            Op::Convolution(convolution) => self.generic(&convolution_attributes(convolution, operand(0)), &[], 0),
            Op::Fft { kind, lengths } => {
                self.short(&format!(", type = {}, length = {}", keyword(names::FFT_KINDS, *kind), list(lengths)));
            }
            Op::Linalg(op) => self.linalg(*op),
            Op::RandomBits { algorithm, .. } => {
                self.short(&format!(", algorithm = {}", keyword(names::RANDOM_ALGORITHMS, *algorithm)));
            }

            Op::While { condition, body } => self.while_loop(condition, body),
            Op::Case(branches) => self.generic("", &branches.iter().collect::<Vec<_>>(), node.operands.len() - 1),
            Op::Call(function) => {
                let function = self.printer.function_name(function);
                self.typed(&format!("func.call {function}({})", joined(&self.operands)));
            }
            Op::Effect(effect) => self.effect(effect),
        }
    }

    fn elementwise(&mut self, op: Elementwise) {
        match op {
            _ if is_chlo(op) => self.chlo(&format!(" {}", joined(&self.operands))),
            Elementwise::Compare { direction, total_order } => {
                let order = if total_order { ", TOTALORDER" } else { "" };
                self.typed(&format!("stablehlo.compare {}, {}{order}", direction.name(), joined(&self.operands)));
            }
            Elementwise::ReducePrecision { exponent_bits, mantissa_bits } => {
                let format = format!("format = e{exponent_bits}m{mantissa_bits}");
                self.plain(&format!("stablehlo.reduce_precision {}, {format}", self.operands[0]));
            }
            Elementwise::Unary(_) | Elementwise::Binary(_) | Elementwise::Clamp
                if self.graph.shape(self.node.operands[0]) == self.graph.shape(self.node.results[0]) =>
            {
                self.plain(&format!("stablehlo.{} {}", op.name(), joined(&self.operands)));
            }
            _ => self.short(""),
        }
    }

    fn linalg(&mut self, op: Linalg) {
        let options = match op {
            Linalg::TriangularSolve { left_side, lower, unit_diagonal, transpose } => {
                let transpose = keyword(names::TRANSPOSITIONS, transpose);
                let flags = format!("left_side = {left_side}, lower = {lower}, unit_diagonal = {unit_diagonal}");
                return self.generic(&format!("{flags}, transpose_a = #stablehlo<transpose {transpose}>"), &[], 0);
            }
            Linalg::Cholesky { lower } | Linalg::Tridiagonalize { lower } => format!("lower = {lower}"),
            Linalg::SymmetricEigen { lower, vectors } => format!("lower = {lower}, vectors = {vectors}"),
            Linalg::ApplyHouseholder { left_side, adjoint } => format!("left_side = {left_side}, adjoint = {adjoint}"),
            Linalg::Eigen { left, right } => format!("left = {left}, right = {right}"),
            Linalg::Svd { vectors, full } => format!("vectors = {vectors}, full = {full}"),
            Linalg::TridiagonalSolve
            | Linalg::Lu
            | Linalg::Qr
            | Linalg::PivotedQr
            | Linalg::HouseholderProduct
            | Linalg::Hessenberg
            | Linalg::Schur => String::new(),
        };
        self.custom_call(&format!("tensorlift.{}", op.name()), &format!(" {{mhlo.backend_config = {{{options}}}}}"));
    }

    fn effect(&mut self, effect: &Effect) {
        const KEEP: &str = " {has_side_effect = true}";
        match effect {
            Effect::HostCall { name, .. } if self.printer.attachments.is_some() => {
                self.custom_call(&format!("{}{name}", names::HOST_CALL), KEEP);
            }
            Effect::HostCall { name, .. } => self.custom_call(name, KEEP),
            Effect::RandomState => self.custom_call("tensorlift.random_state", KEEP),
            Effect::Distributed(effect) => self.distributed(effect),
            Effect::Check(check) => {
                let (operands, compared) =
                    (joined(&self.operands), array_type(self.graph.shape(self.node.operands[0])));
                self.printer.line(&match *check {
                    Check::Equal => format!("check.expect_eq {operands} : {compared}"),
                    Check::Absolute { tolerance_bits } => {
                        let tolerance = float(ElementType::F64, tolerance_bits);
                        format!("check.expect_almost_eq {operands}, tolerance = {tolerance} : {compared}")
                    }
                    Check::Ulps { min, max } => {
                        let bounds = format!("max_ulp_difference = {max}, min_ulp_difference = {min}");
                        format!("check.expect_close {operands}, {bounds} : {compared}, {compared}")
                    }
                });
            }
        }
    }

    fn reduce(&mut self, axes: &[usize], reducer: &Region) {
        use BinaryOp::{Add, And, Maximum, Minimum, Multiply, Or, Xor};
        let applied = reducer.producer(reducer.results[0]);
        let is_one_op = reducer.nodes().len() == 3 && applied.operands[..] == reducer.parameters;
        match applied.op {
            // MLIR takes the short form only for an op that commutes.
            Op::Elementwise(Elementwise::Binary(op @ (Add | Multiply | Minimum | Maximum | And | Or | Xor)))
                if is_one_op =>
            {
                let (array, initial, op, axes) = (&self.operands[0], &self.operands[1], op.name(), list(axes));
                self.typed(&format!(
                    "stablehlo.reduce({array} init: {initial}) applies stablehlo.{op} across dimensions = {axes}"
                ));
            }
            _ => self.generic(&format!("dimensions = {}", array(axes)), &[reducer], 0),
        }
    }

    fn while_loop(&mut self, condition: &Region, body: &Region) {
        let mut names = self.printer.argument_names(body.results.len());
        let carries = joined(names.iter().zip(&self.operands).map(|(name, initial)| format!("{name} = {initial}")));
        let types = if names.is_empty() { String::new() } else { format!(" : {}", types(body, &body.results)) };
        names.extend_from_slice(&self.operands[names.len()..]);
        self.printer.line(&format!("{}stablehlo.while({carries}){types} cond {{", self.assignment));
        self.printer.body(condition, names.clone(), "stablehlo.return");
        self.printer.line("} do {");
        self.printer.body(body, names, "stablehlo.return");
        self.printer.line("}");
    }

    fn result_types(&self) -> String {
        let results = types(self.graph, &self.node.results);
        if self.node.results.len() == 1 { results } else { format!("({results})") }
    }

    /// The types of the operands that are still listed.
    fn operand_types(&self) -> String {
        types(self.graph, &self.node.operands[..self.operands.len()])
    }

    /// `text : result`.
    pub(super) fn plain(&mut self, text: &str) {
        self.printer.line(&format!("{}{text} : {}", self.assignment, self.result_types()));
    }

    /// `text : (operands) -> results`.
    fn typed(&mut self, text: &str) {
        self.printer.line(&format!(
            "{}{text} : ({}) -> {}",
            self.assignment,
            self.operand_types(),
            self.result_types()
        ));
    }

    fn short(&mut self, attributes: &str) {
        self.typed(&format!("stablehlo.{} {}{attributes}", self.node.op.name(), joined(&self.operands)));
    }

    fn chlo(&mut self, arguments: &str) {
        let (name, from, to) = (self.node.op.name(), self.operand_types(), self.result_types());
        self.printer.line(&format!("{}chlo.{name}{arguments} : {from} -> {to}", self.assignment));
    }

    pub(super) fn custom_call(&mut self, target: &str, attributes: &str) {
        self.typed(&format!("stablehlo.custom_call {}({}){attributes}", symbol(target), joined(&self.operands)));
    }

    /// The generic form. The regions read the last `captured` operands by name.
    pub(super) fn generic(&mut self, properties: &str, regions: &[&Region], captured: usize) {
        let captures = self.operands.split_off(self.operands.len() - captured);
        let mut head = format!("\"stablehlo.{}\"({})", self.node.op.name(), joined(&self.operands));
        if !properties.is_empty() {
            head += &format!(" <{{{properties}}}>");
        }
        let mut opening = format!("{head} ({{");
        for region in regions {
            self.printer.line(&(std::mem::take(&mut self.assignment) + &opening));
            let mut names = self.printer.argument_names(region.parameters.len() - captured);
            if !names.is_empty() {
                self.printer.line(&format!("^bb0({}):", declarations(region, &names)));
            }
            names.extend_from_slice(&captures);
            self.printer.body(region, names, "stablehlo.return");
            opening = "}, {".to_owned();
        }
        self.typed(if regions.is_empty() { &head } else { "})" });
    }
}

fn is_chlo(op: Elementwise) -> bool {
    use UnaryOp::*;
    matches!(
        op,
        Elementwise::Unary(Asin | Acos | Atan | Sinh | Cosh | Asinh | Acosh | Atanh)
            | Elementwise::Unary(Erf | Erfc | ErfInv | Lgamma | Digamma | BesselI1e)
            | Elementwise::Binary(BinaryOp::NextAfter | BinaryOp::Polygamma | BinaryOp::Zeta)
    )
}

fn range(&SliceAxis { start, limit, stride }: &SliceAxis) -> String {
    if stride == 1 { format!("{start}:{limit}") } else { format!("{start}:{limit}:{stride}") }
}

fn gather_axes(axes: &GatherAxes, names: [&str; 5]) -> String {
    let lists = [&axes.window, &axes.collapsed, &axes.operand_batching, &axes.index_batching, &axes.index_map];
    let given = names.into_iter().zip(lists).filter(|(_, axes)| !axes.is_empty());
    let entries = given.map(|(name, axes)| format!("{name} = {}", list(axes)));
    joined(entries.chain([format!("index_vector_dim = {}", axes.index_vector)]))
}

/// The strides and the padding of a window over axes of these sizes.
fn steps(window: &Window, sizes: impl Iterator<Item = usize>) -> String {
    let amounts = sizes.enumerate().map(|(axis, size)| list(<[i64; 2]>::from(window.padding_amounts(axis, size))));
    let (strides, rank) = (array(&window.strides), window.sizes.len());
    let amounts = if rank == 0 { String::new() } else { list(amounts) };
    format!("window_strides = {strides}, padding = dense<{amounts}> : tensor<{rank}x2xi64>")
}

fn reduction_window(window: &Window, operand: &ArrayShape) -> String {
    format!("window_dimensions = {}, {}", array(&window.sizes), steps(window, operand.dimensions.iter().copied()))
}

fn convolution_attributes(convolution: &Convolution, input: &ArrayShape) -> String {
    let Convolution { axes, window, feature_groups, batch_groups, element: _ } = convolution;
    let layout = |named: [(usize, &str); 2], spatial: &[usize]| {
        let mut labels = vec![String::new(); spatial.len() + 2];
        named.into_iter().for_each(|(axis, label)| labels[axis] = label.to_owned());
        spatial.iter().enumerate().for_each(|(number, &axis)| labels[axis] = number.to_string());
        list(labels)
    };
    format!(
        "dimension_numbers = #stablehlo.conv<{}x{}->{}>, {}, lhs_dilation = {}, rhs_dilation = {}, \
         feature_group_count = {feature_groups} : i64, batch_group_count = {batch_groups} : i64",
        layout([(axes.input_batch, "b"), (axes.input_feature, "f")], &axes.input_spatial),
        layout([(axes.kernel_input_feature, "i"), (axes.kernel_output_feature, "o")], &axes.kernel_spatial),
        layout([(axes.output_batch, "b"), (axes.output_feature, "f")], &axes.output_spatial),
        steps(window, axes.input_spatial.iter().map(|&axis| input.dimensions[axis])),
        array(&window.base_dilations),
        array(&window.window_dilations),
    )
}
