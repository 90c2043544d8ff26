//! Programs with their inputs and expected results.

use xlift::{Alias, ArrayShape, Buffer, Client, ElementKind, ElementType, Executable, Literal, Module, Result};

use crate::arrays::{Tolerance, array};
use crate::on_every_backend;

/// Checks a case on every backend, as it is and with every possible parameter updated in place.
///
/// A case is the body of a StableHLO function, with more kinds of line: `in %x ARRAY` is a parameter with its argument,
/// and `out %y ARRAY` is a result with its value. So are `near` for a math function, and `about` for an algorithm.
/// Other functions may follow `---`.
#[track_caller]
pub fn check(text: &str) {
    let mut case = Case::parse(text);
    let in_place = possible_aliases(&case.module);
    on_every_backend(|client| {
        for aliases in [&[][..], &in_place] {
            case.module.aliases = aliases.to_vec();
            if let Err(fault) = case.run(&client) {
                panic!("{fault}\nwith {aliases:?} in {text}");
            }
        }
    });
}

/// Parses the instructions of an entry computation in HLO text, after the computations that it calls.
pub fn module(callees: &str, entry: &str) -> Module {
    let text = format!("HloModule test\n{callees}\nENTRY main {{\n{entry}\n}}");
    xlift::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn compile(client: &Client, text: &str) -> Executable {
    client.compile(&xlift::parse(text).unwrap()).unwrap()
}

/// Pairs each parameter with the first free result of its shape.
pub fn possible_aliases(module: &Module) -> Vec<Alias> {
    let mut free: Vec<_> = module.results().into_iter().map(Some).collect();
    let pair = |(parameter, shape)| {
        let result = free.iter().position(|&result| result == Some(shape))?;
        free[result] = None;
        Some(Alias { parameter, result })
    };
    module.parameters().into_iter().enumerate().filter_map(pair).collect()
}

/// Compiles and runs a module, donating the arguments that have an alias, and checks that the others are unchanged.
pub fn run(client: &Client, module: &Module, inputs: &[Literal]) -> Result<Vec<Literal>> {
    let mut buffers = inputs.iter().map(|input| client.to_device(input)).collect::<Result<Vec<_>>>()?;
    let arguments = buffers.iter_mut().enumerate().map(|(number, buffer)| {
        if module.aliases.iter().any(|alias| alias.parameter == number) { buffer.donate() } else { buffer.lend() }
    });
    let results = client.compile(module)?.run_donating(arguments)?;
    for (buffer, input) in buffers.iter().zip(inputs).filter(|(buffer, _)| !buffer.is_donated()) {
        assert_eq!(&buffer.to_literal()?, input, "the run changed an argument that was only lent");
    }
    results.iter().map(Buffer::to_literal).collect()
}

pub struct Case {
    pub module: Module,
    pub inputs: Vec<Literal>,
    pub expected: Vec<(Literal, Tolerance)>,
}

impl Case {
    /// A module that must give the bits that `reference` does, with every possible parameter updated in place.
    pub fn like(reference: &Client, mut module: Module, input: impl FnMut(&ArrayShape) -> Literal) -> Self {
        let inputs = Vec::from_iter(module.parameters().into_iter().map(input));
        let expected = run(reference, &module, &inputs).unwrap().into_iter().map(|it| (it, Tolerance::Exact)).collect();
        module.aliases = possible_aliases(&module);
        Self { module, inputs, expected }
    }

    fn parse(text: &str) -> Self {
        let (mut inputs, mut expected) = (Vec::new(), Vec::new());
        let (mut parameters, mut body, mut results, mut types) = (Vec::new(), String::new(), Vec::new(), Vec::new());
        let (main, others) = text.split_once("---").unwrap_or((text, ""));
        for line in main.lines() {
            match line.trim().splitn(3, ' ').collect::<Vec<_>>()[..] {
                ["in", name, value] => {
                    let value = array(value);
                    parameters.push(format!("{name}: {}", tensor_type(value.shape())));
                    inputs.push(value);
                }
                [kind @ ("out" | "near" | "about"), name, value] => {
                    let value = array(value);
                    results.push(name);
                    types.push(tensor_type(value.shape()));
                    let tolerance = match kind {
                        "out" => Tolerance::Exact,
                        "near" => Tolerance::MathFunction,
                        _ => Tolerance::Algorithm,
                    };
                    expected.push((value, tolerance));
                }
                _ => body += line,
            }
            body.push('\n');
        }
        let (parameters, results, types) = (parameters.join(", "), results.join(", "), types.join(", "));
        let source =
            format!("func.func @main({parameters}) -> ({types}) {{ {body} return {results} : {types} }} {others}");
        Self { module: xlift::parse(&source).unwrap_or_else(|error| panic!("{error}\n{source}")), inputs, expected }
    }

    /// Describes the first thing that goes wrong on a backend.
    pub fn run(&self, client: &Client) -> Result<(), String> {
        let results = run(client, &self.module, &self.inputs).map_err(|error| error.to_string())?;
        assert_eq!(results.len(), self.expected.len());
        results.iter().zip(&self.expected).enumerate().try_for_each(|(number, (result, (expected, tolerance)))| {
            tolerance.compare(result, expected).map_err(|fault| format!("result {number}: {fault}"))
        })
    }
}

/// The StableHLO name of an element type.
pub fn element_name(element: ElementType) -> String {
    match element.kind() {
        ElementKind::Pred => "i1".to_owned(),
        ElementKind::Signed => format!("i{}", element.bits()),
        ElementKind::Unsigned => format!("ui{}", element.bits()),
        ElementKind::Float if element.bits() < 16 => format!("f{}", element.name()[1..].to_uppercase()),
        ElementKind::Float => element.to_string(),
        ElementKind::Complex => format!("complex<{}>", element.real()),
    }
}

/// The StableHLO type of a shape.
pub fn tensor_type(shape: &ArrayShape) -> String {
    let dims: String = shape.dims.iter().map(|dim| format!("{dim}x")).collect();
    format!("tensor<{dims}{}>", element_name(shape.element))
}

/// Checks one op in generic form, such as `stablehlo.add`, with its regions and attributes as `settings`.
#[track_caller]
pub fn check_op(op: &str, settings: &str, inputs: &[&str], outputs: &[&str]) {
    check(&op_case(op, settings, inputs, "out", outputs));
}

/// Checks one math function.
#[track_caller]
pub fn check_function(op: &str, inputs: &[&str], output: &str) {
    check(&op_case(op, "", inputs, "near", &[output]));
}

/// Checks one op whose errors are in proportion to its largest result.
#[track_caller]
pub fn check_algorithm(op: &str, settings: &str, inputs: &[&str], outputs: &[&str]) {
    check(&op_case(op, settings, inputs, "about", outputs));
}

fn op_case(op: &str, settings: &str, inputs: &[&str], kind: &str, outputs: &[&str]) -> String {
    let side = |kind: &str, prefix: &str, arrays: &[&str]| {
        let names: Vec<_> = (0..arrays.len()).map(|number| format!("%{prefix}{number}")).collect();
        let lines: String = names.iter().zip(arrays).map(|(name, text)| format!("{kind} {name} {text}\n")).collect();
        let types: Vec<_> = arrays.iter().map(|text| tensor_type(array(text).shape())).collect();
        (lines, names.join(", "), types.join(", "))
    };
    let (ins, operands, operand_types) = side("in", "x", inputs);
    let (outs, results, result_types) = side(kind, "y", outputs);
    format!("\n{ins}{results} = \"{op}\"({operands}) {settings} : ({operand_types}) -> ({result_types})\n{outs}")
}

/// A region that applies a binary op to two scalars of a StableHLO element type.
pub fn combiner(op: &str, element: &str) -> String {
    let scalar = format!("tensor<{element}>");
    format!(
        "{{ ^bb0(%a: {scalar}, %b: {scalar}): %c = stablehlo.{op} %a, %b : {scalar} stablehlo.return %c : {scalar} }}"
    )
}
