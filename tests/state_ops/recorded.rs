//! Replays results recorded from TensorFlow's kernels: `cases.jsonl`, or the file that `XLIFT_STATE_CASES` names.

use serde_json::Value;
use xlift::{ArrayShape, Buffer, Client, ElementType, Error, Graph, Literal, Result, StateFault, Tensor, Variable};

use crate::on_every_backend;

#[test]
fn state_ops_agree_with_tensorflow() {
    let path = std::env::var_os("XLIFT_STATE_CASES").unwrap_or("tests/state_ops/cases.jsonl".into());
    let text = std::fs::read_to_string(path).unwrap();
    let cases: Vec<Value> =
        text.lines().filter(|line| !line.trim().is_empty()).map(|line| line.parse().unwrap()).collect();
    assert!(!cases.is_empty());
    on_every_backend(|client| {
        let faults =
            cases.iter().filter_map(|case| Some(format!("{}: {}", case["name"], replay(&client, case).err()?)));
        assert_eq!(faults.collect::<Vec<_>>().join("\n"), "");
    });
}

fn shape(value: &Value) -> ArrayShape {
    let element = ElementType::ALL.iter().find(|element| value["dtype"] == element.name()).unwrap();
    ArrayShape::new(
        *element,
        &value["shape"].as_array().unwrap().iter().map(|dim| dim.as_u64().unwrap() as usize).collect::<Vec<_>>(),
    )
}

fn literal(value: &Value) -> Literal {
    let shape = shape(value);
    let part = shape.element.real();
    let bits = |number: &Value| match number {
        Value::Bool(truth) => u64::from(*truth),
        Value::String(name) => part.encode(name.parse().unwrap()),
        _ if part.is_float() => part.encode(number.as_f64().unwrap()),
        _ => number.as_u64().unwrap_or_else(|| number.as_i64().unwrap() as u64),
    };
    let parts = value["data"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |pair| pair));
    let bytes: Vec<_> =
        parts.flat_map(|number| bits(number).to_le_bytes().into_iter().take(part.host_bytes())).collect();
    Literal::from_bytes(shape, &bytes).unwrap()
}

/// Equal in every bit, but for the payloads of NaNs and the last bits of complex products and quotients.
fn agree(op: &str, ours: &Literal, theirs: &Literal) -> bool {
    let element = ours.shape().element;
    let slack = if op.ends_with("Mul") || op.ends_with("Div") { 1e-6 } else { 0.0 };
    let same = |at| match element {
        _ if ours.wide_bits(at) == theirs.wide_bits(at) => true,
        _ if element.is_complex() => {
            (ours.complex(at) - theirs.complex(at)).norm() <= slack * theirs.complex(at).norm()
        }
        _ => ours.number(at).is_nan() && theirs.number(at).is_nan(),
    };
    ours.shape() == theirs.shape() && (0..ours.shape().elements()).all(same)
}

/// What a case must give, with the five differences from TensorFlow.
fn expected(case: &Value) -> Result<(Vec<Literal>, Option<Literal>), &str> {
    let op = case["op"].as_str().unwrap();
    let input = |name: &str| literal(&case["inputs"][name]);
    if op.contains("ScatterNd") && input("indices").shape().rank() == 1 && !case["variable"].is_null() {
        return Err("InvalidArgumentError");
    }
    match case["error"].as_str() {
        Some("ProcessCrash") => quotients(&literal(&case["variable"]), &input("indices"), &input("updates"))
            .map(|wrapped| (vec![wrapped.clone()], Some(wrapped)))
            .ok_or("InvalidArgumentError"),
        Some("NotFoundError") if op != "DestroyTemporaryVariable" => Err("FailedPreconditionError"),
        Some("ValueError" | "NotFoundError") => Err("InvalidArgumentError"),
        Some(error) => Err(error),
        None => {
            let outputs = case["outputs"].as_array().unwrap().iter().map(literal).collect();
            Ok((outputs, Some(&case["variable_after"]).filter(|after| !after.is_null()).map(literal)))
        }
    }
}

/// An integer `ScatterDiv` that wraps, unless a divisor is zero.
fn quotients(old: &Literal, indices: &Literal, updates: &Literal) -> Option<Literal> {
    let (shape, row) = (old.shape(), old.shape().strides()[0]);
    let mut values: Vec<_> = (0..shape.elements()).map(|at| old.integer(at)).collect();
    for at in 0..indices.shape().elements() * row {
        let value = values.get_mut(usize::try_from(indices.integer(at / row)).ok()? * row + at % row)?;
        *value = value.checked_div(updates.integer(if updates.shape().rank() == 0 { 0 } else { at }))?;
    }
    let bytes: Vec<_> =
        values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(shape.element.host_bytes())).collect();
    Literal::from_bytes(shape.clone(), &bytes).ok()
}

/// TensorFlow flushes subnormal `f32`s, in operands and in results. Where that shows, this is the sum without it.
fn unflushed(case: &Value) -> Option<Literal> {
    let sign = [("AssignAdd", 1f32), ("AssignSub", -1.0)].into_iter().find(|(op, _)| case["op"] == *op)?.1;
    let [old, value] = [&case["variable"], &case["inputs"]["value"]].map(literal);
    let pairs = old.as_slice::<f32>().ok()?.iter().zip(value.as_slice::<f32>().ok()?);
    let sums: Vec<_> = pairs.clone().map(|(a, b)| a + sign * b).collect();
    let is_flushed = pairs.flat_map(|(a, b)| [a, b]).chain(&sums).any(|x| x.is_subnormal());
    is_flushed.then(|| Literal::new(&old.shape().dims, &sums).unwrap())
}

fn class(error: &Error) -> &str {
    match error {
        Error::State { fault: StateFault::Uninitialized, .. } => "FailedPreconditionError",
        Error::State { fault: StateFault::LimitReached { .. }, .. } => "OutOfRangeError",
        Error::State { .. } | Error::InvalidOp { .. } | Error::InvalidArgument(_) => "InvalidArgumentError",
        _ => "another error",
    }
}

fn replay(client: &Client, case: &Value) -> Result<(), String> {
    let op = case["op"].as_str().unwrap();
    let before = Some(&case["variable"]).filter(|before| !before.is_null()).map(literal);
    let declared = before.as_ref().map(|before| before.shape().clone()).or_else(|| case.get("declared").map(shape));
    let open = |names: &Value| {
        let ([container, name], shape) =
            (["container", "shared_name"].map(|key| names[key].as_str().unwrap_or("")), declared.as_ref()?);
        Some(
            client
                .container(&format!("{} {container}", case["name"]))
                .variable(name, shape.element, &shape.dims)
                .unwrap(),
        )
    };
    let variable = open(&case["attrs"]);
    if let Some(before) = &before {
        let writer = case.get("assigned_through").map_or(variable.clone(), open);
        writer.unwrap().assign(client.to_device(before).unwrap()).unwrap();
    }
    let held = || variable.as_ref().and_then(|variable| variable.read().ok()).map(|value| value.to_literal().unwrap());
    let (start, outcome) = (held(), run(client, case, variable.as_ref()));

    match (outcome, expected(case)) {
        (Err(error), Err(wanted)) if class(&error) == wanted && held() == start => Ok(()),
        (Ok(ours), Ok((mut outputs, mut after))) => {
            if let Some(sums) = unflushed(case) {
                (outputs, after) = (vec![sums.clone()], Some(sums));
            }
            let ours = if op.starts_with("ResourceScatter") { &[] } else { &ours[..] };
            let outputs_agree = ours.len() == outputs.len() && ours.iter().zip(&outputs).all(|(a, b)| agree(op, a, b));
            let is_kept = op.contains("Temporary")
                || after.as_ref().is_none_or(|after| held().is_some_and(|now| agree(op, &now, after)));
            if outputs_agree && is_kept {
                Ok(())
            } else {
                Err(format!("{ours:?} and {:?}, not {outputs:?} and {after:?}", held()))
            }
        }
        (ours, theirs) => Err(format!("{ours:?} and {:?}, not {theirs:?}", held())),
    }
}

fn run(client: &Client, case: &Value, variable: Option<&Variable>) -> Result<Vec<Literal>> {
    let inputs = case["inputs"].as_object().unwrap();
    // The builder takes one axis and no count of sizes, so these mistakes cannot be written with it.
    let sizes = inputs.get("size_splits").map(shape);
    if inputs.get("axis").is_some_and(|axis| shape(axis).elements() != 1 || (sizes.is_none() && shape(axis).rank() > 0))
        || sizes.is_some_and(|sizes| case["attrs"]["num_split"] != sizes.elements())
    {
        return Err(Error::InvalidArgument("it cannot be written".into()));
    }
    let arguments = inputs.values().map(|input| client.to_device(&literal(input))).collect::<Result<Vec<_>>>()?;
    let function = client.variadic_function("case", |graph, arguments| {
        write(graph, case, variable, &|name| arguments[inputs.keys().position(|key| key == name).unwrap()])
    });
    function.call(&arguments.iter().collect::<Vec<_>>())?.iter().map(Buffer::to_literal).collect()
}

fn write<'g>(
    graph: &'g Graph,
    case: &Value,
    variable: Option<&Variable>,
    input: &dyn Fn(&str) -> Tensor<'g>,
) -> Vec<Tensor<'g>> {
    let (op, attrs) = (case["op"].as_str().unwrap().trim_start_matches("Resource"), &case["attrs"]);
    let integers = |name: &str| {
        case["inputs"][name]["data"].as_array().unwrap().iter().map(|it| it.as_i64().unwrap()).collect::<Vec<_>>()
    };
    let through_temporary = |name: &str, shape: ArrayShape, value| {
        graph.temporary(name, shape.element, &shape.dims).assign(value);
        vec![graph.destroy_temporary(attrs["var_name"].as_str().unwrap_or(""))]
    };
    let state = || graph.variable(variable.unwrap());
    match op {
        "Split" => {
            return input("value").split(integers("axis")[0] as isize, attrs["num_split"].as_u64().unwrap() as usize);
        }
        "SplitV" => return input("value").split_sizes(integers("axis")[0] as isize, &integers("size_splits")),
        "TemporaryVariable" => {
            return through_temporary(attrs["var_name"].as_str().unwrap(), shape(attrs), input("value"));
        }
        "DestroyTemporaryVariable" => return through_temporary("tmp", variable.unwrap().shape(), state().read()),
        "IsVariableInitialized" => return vec![state().is_initialized()],
        "CountUpTo" => return vec![state().count_up_to(attrs["limit"].as_i64().unwrap())],
        "Variable" | "VariableV2" => {}
        "Assign" if attrs["validate_shape"] == false => state().assign_reshaping(input("value")),
        "Assign" => state().assign(input("value")),
        "AssignAdd" => state().assign_add(input("value")),
        "AssignSub" => state().assign_sub(input("value")),
        "ScatterUpdate" => state().scatter_update(input("indices"), input("updates")),
        "ScatterAdd" => state().scatter_add(input("indices"), input("updates")),
        "ScatterSub" => state().scatter_sub(input("indices"), input("updates")),
        "ScatterMul" => state().scatter_mul(input("indices"), input("updates")),
        "ScatterDiv" => state().scatter_div(input("indices"), input("updates")),
        "ScatterMin" => state().scatter_min(input("indices"), input("updates")),
        "ScatterMax" => state().scatter_max(input("indices"), input("updates")),
        "ScatterNdUpdate" => state().scatter_nd_update(input("indices"), input("updates")),
        "ScatterNdAdd" => state().scatter_nd_add(input("indices"), input("updates")),
        "ScatterNdSub" => state().scatter_nd_sub(input("indices"), input("updates")),
        _ => panic!("there is no op {op}"),
    }
    vec![state().read()]
}
