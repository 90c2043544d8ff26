//! Signatures, files of arrays, and binding one to the other.

use std::fs;

use insta::assert_snapshot;
use xlift::{ArrayFile, ArrayFormat, ArrayShape, Binding, Client, ElementType, Literal, Port, Program, Result};

use crate::file;

const FORMATS: [ArrayFormat; 2] = [ArrayFormat::Npz, ArrayFormat::Safetensors];

fn program(name: &str) -> Program {
    Program::from_bytes(&file(name), name).unwrap()
}

fn bytes_of(format: ArrayFormat, arrays: &[(&str, Literal)]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let named = arrays.iter().map(|(name, array)| Ok((name.to_string(), array.clone())));
    format.save(folder.path().join("w"), named).unwrap();
    fs::read(folder.path().join("w")).unwrap()
}

fn saved(format: ArrayFormat, arrays: &[(&str, Literal)]) -> ArrayFile {
    ArrayFile::from_bytes(bytes_of(format, arrays), "w").unwrap()
}

fn floats(dims: &[usize], values: &[f32]) -> Literal {
    Literal::new(dims, values).unwrap()
}

#[test]
fn an_export_names_every_array() {
    let names = ["layer.exported", "polymorphic_layer.exported", "dropped.exported"];
    assert_snapshot!(names.map(|name| program(name).signature().to_string()).join("\n"), @"
    parameter 0    f32[2]    params['biases'][0]
    parameter 1    f32[2]    params['biases'][1]
    parameter 2    f32[2,2]  params['dense']['kernel']
    parameter 3    f32[2,2]  x
    parameter 4    f32[]     scale
    result 0       f32[2,2]  result['y']

    parameter 0    f32[2]          params['biases'][0]
    parameter 1    f32[2]          params['biases'][1]
    parameter 2    f32[2,2]        params['dense']['kernel']
    parameter 3    f32[2*batch,2]  x
    parameter 4    f32[]           scale
    result 0       f32[2*batch,2]  result['y']

    parameter 0    bf16[3,1]  args[0]
    parameter 1    f32[2]     x
    parameter 2    u32[2]     args[2]
    parameter 3    f32[2]     y (donated)
    result 0       f32[2]     result
    ");
}

#[test]
fn text_names_arrays_in_locations_and_attributes() {
    let texts = [
        r#"func.func @main(%t: !stablehlo.token loc("t"), %a: tensor<*xf32> {jax.arg_info = "a[0]", jax.buffer_donor = true},
             %b: tuple<tensor<i1>, tensor<?xi8, #stablehlo.bounds<4>>> loc("b")) { return }"#,
        r#"HloModule m ENTRY main { ROOT w = f32[2] parameter(0), metadata={op_name="p[\'w\']"} }"#,
    ];
    let signature = |text: &str| Program::from_bytes(text.as_bytes(), "p").unwrap().signature().to_string();
    assert_snapshot!(texts.map(signature).join("\n"), @"
    parameter 0    f32[*]   a[0] (donated)
    parameter 1    pred[]
    parameter 2    s8[<=4]

    parameter 0    f32[2]  p['w']
    result 0       f32[2]
    ");
}

#[test]
fn a_model_runs_at_each_size_that_its_program_allows() {
    let weights = [
        ("dense.kernel", floats(&[2, 2], &[1.0, 2.0, 3.0, 4.0])),
        ("params/biases/1", floats(&[2], &[10.0, 20.0])),
        ("['biases'][0]", floats(&[2], &[0.0; 2])),
    ];
    let client = Client::cpu().unwrap();
    let scale = client.buffer(&[], &[2f32]).unwrap();
    for (format, (name, allowed)) in FORMATS.into_iter().zip([("layer", &[2][..]), ("polymorphic_layer", &[2, 4])]) {
        let model = client.model(program(&format!("{name}.exported")), &saved(format, &weights)).unwrap();
        assert!(model.inputs().map(|port| port.name.as_deref().unwrap()).eq(["x", "scale"]));
        for rows in [2, 4, 3, 2, 4] {
            let x = client.buffer(&[rows, 2], &vec![1f32; rows * 2]).unwrap();
            let found = model.run([&x, &scale]).ok().map(|results| results[0].to_vec::<f32>().unwrap());
            assert_eq!(found, allowed.contains(&rows).then(|| [28.0, 52.0].repeat(rows)));
        }
        assert_eq!(
            model.run([&scale]).unwrap_err().to_string(),
            "the model was given 1 inputs, but needs 2: the parameters without a weight are `x`, `scale`"
        );
    }
}

/// The key that each parameter takes, or the error.
fn bind(names: &[&str], keys: &[&str]) -> String {
    let arguments: Vec<_> =
        names.iter().enumerate().map(|(at, name)| format!("%{at}: tensor<f32> loc({name:?})")).collect();
    let program = Program::from_bytes(format!("func.func @main({}) {{ return }}", arguments.join(",")).as_bytes(), "p");
    let file = saved(ArrayFormat::Safetensors, &Vec::from_iter(keys.iter().map(|&key| (key, Literal::scalar(0f32)))));
    match Binding::new(program.unwrap().signature(), &file) {
        Ok(it) => Vec::from_iter(it.parameters.iter().map(|it| it.as_ref().map_or("-", |it| it.name()))).join(" "),
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_name_binds_one_parameter_or_none() {
    let outcomes = [
        bind(&["p['a.0'].w", "args[0]['b']", "kwargs['k']['c']"], &["a/0/w", "b", "k.c"]),
        bind(&["p['layer']['bias']", "p['bias2']"], &["bias", "p"]),
        bind(&["p['w']", "q['w']"], &["w"]),
        bind(&["p['w']", "q['w']"], &["q.w", "w"]),
        bind(&["p['x']", "x"], &["x"]),
        bind(&["p['x']", "x"], &["x", "p.x"]),
        bind(&["p['a.b']", "p['a']['b']"], &["p.a.b"]),
        bind(&["p['a.b']", "p['a']['b']"], &["p['a']['b']", "p['a.b']"]),
        bind(&["p['a']['b']"], &["a.b", "a/b"]),
    ];
    assert_snapshot!(outcomes.join("\n"), @"
    a/0/w b k.c
    - -
    w: w: the name fits each of parameter 0 (`p['w']`), parameter 1 (`q['w']`): use their full names as keys
    w q.w
    w: x: the name fits each of parameter 0 (`p['x']`), parameter 1 (`x`): use their full names as keys
    p.x x
    w: p.a.b: the name fits each of parameter 0 (`p['a.b']`), parameter 1 (`p['a']['b']`): use their full names as keys
    p['a.b'] p['a']['b']
    w: a/b: parameter 0 (`p['a']['b']`) already has an array, from w: a.b
    ");
}

#[test]
fn every_type_comes_back_from_every_format() {
    let client = Client::named("interp").unwrap();
    for (format, &element) in FORMATS.into_iter().flat_map(|it| ElementType::ALL.iter().map(move |ty| (it, ty))) {
        for dims in [&[3, 1][..], &[], &[0, 2]] {
            let shape = ArrayShape::new(element, dims);
            let bytes: Vec<_> = (1..=shape.elements() * element.host_bytes()).map(|it| it as u8).collect();
            let array = Literal::from_bytes(shape.clone(), &bytes).unwrap();
            let stored =
                saved(format, &[("x", array.clone())]).get("x").unwrap().fitted(&Port::from(&shape), "x").unwrap();
            assert_eq!(stored.to_literal().unwrap(), array);
            assert_eq!(stored.load(&client).unwrap().to_literal().unwrap(), array);
        }
    }
}

#[test]
fn a_damaged_file_is_an_error() {
    let read = |bytes: Vec<u8>| -> Result<Vec<Literal>> {
        ArrayFile::from_bytes(bytes, "w")?.iter().map(|array| array.to_literal()).collect()
    };
    for format in FORMATS {
        let whole = bytes_of(format, &[("a", floats(&[2], &[1.0, 2.0])), ("b", Literal::scalar(7u8))]);
        assert_eq!(read(whole.clone()).unwrap().len(), 2);
        for at in 0..whole.len() {
            assert!(read(whole[..at].to_vec()).is_err());
            let mut changed = whole.clone();
            changed[at] ^= 0x41;
            assert!(read(changed).map_or(true, |arrays| arrays.len() <= 2));
        }
    }
}

#[test]
fn a_loaded_array_is_the_buffers_own() {
    let (folder, client) = (tempfile::tempdir().unwrap(), Client::cpu().unwrap());
    let path = folder.path().join("w");
    fs::write(&path, bytes_of(ArrayFormat::Safetensors, &[("a", floats(&[2], &[1.0, 2.0]))])).unwrap();
    let file = ArrayFile::open(&path).unwrap();
    let mut loaded = file.get("a").unwrap().load(&client).unwrap();
    fs::write(&path, []).unwrap();
    assert!(file.get("a").unwrap().load(&client).unwrap_err().to_string().ends_with("a: the data ends too early"));
    assert!(file.get("b").unwrap_err().to_string().ends_with("there is no array `b`: the file has `a`"));

    let negate = "func.func @main(%x: tensor<2xf32> {tf.aliasing_output = 0 : i32}) -> tensor<2xf32> {
          %y = stablehlo.negate %x : tensor<2xf32>
          return %y : tensor<2xf32>
        }";
    let address = loaded.device_bytes().unwrap().as_ptr();
    let results = client.compile(&xlift::parse(negate).unwrap()).unwrap().run_donating([loaded.donate()]).unwrap();
    assert_eq!(
        (results[0].device_bytes().unwrap().as_ptr(), results[0].to_vec().unwrap()),
        (address, vec![-1f32, -2.0])
    );
}
