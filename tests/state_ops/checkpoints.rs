//! Saving and loading containers.

use std::fs;

use xlift::{ArrayShape, Client, ElementType, Literal, Result};

use crate::{on_every_backend, values, variable};

fn sample(element: ElementType) -> Literal {
    let fill = |bytes: &mut [u8]| -> Result<()> {
        bytes.iter_mut().zip(1u8..).for_each(|(byte, number)| *byte = number.wrapping_mul(37));
        Ok(())
    };
    Literal::fill(ArrayShape::new(element, &[1, 3]), fill).unwrap()
}

#[test]
fn every_type_comes_back() {
    on_every_backend(|client| {
        let (folder, saved) = (tempfile::tempdir().unwrap(), client.container("saved"));
        for &element in ElementType::ALL {
            let variable = saved.variable(element.name(), element, &[1, 3]).unwrap();
            variable.assign(client.to_device(&sample(element)).unwrap()).unwrap();
        }
        saved.variable("unset", ElementType::F32, &[2]).unwrap();
        saved.save(folder.path().join("all")).unwrap();
        // What a released version wrote stays readable.
        for path in [folder.path().join("all"), "tests/state_ops/every_type.safetensors".into()] {
            let loaded = client.container(path.to_str().unwrap());
            loaded.load(path).unwrap();
            assert!(loaded.get("unset").is_none() && loaded.variables().len() >= 30);
            for variable in loaded.variables() {
                assert_eq!(variable.read().unwrap().to_literal().unwrap(), sample(variable.shape().element));
            }
        }
    });
}

#[test]
fn a_failure_changes_neither_the_file_nor_the_variables() {
    let (client, folder) = (Client::cpu().unwrap(), tempfile::tempdir().unwrap());
    let path = folder.path().join("state.safetensors");
    variable(&client, "a", &[1], &[1]);
    variable(&client, "b", &[1], &[2]);
    client.container("").save(&path).unwrap();
    let whole = fs::read(&path).unwrap();
    variable(&client, "__metadata__", &[1], &[3]);
    assert!(client.container("").save(&path).is_err());
    assert_eq!((fs::read(&path).unwrap(), fs::read_dir(folder.path()).unwrap().count()), (whole.clone(), 1));

    let other = Client::cpu().unwrap();
    let a = variable(&other, "a", &[1], &[5]);
    variable(&other, "b", &[1], &[6f32]);
    assert!(
        other.container("").load(&path).unwrap_err().to_string().ends_with("`b` is f32[1], but the file holds s32[1]")
    );
    for length in 0..whole.len() {
        fs::write(&path, &whole[..length]).unwrap();
        assert!(other.container("").load(&path).is_err());
    }
    assert_eq!(values::<i32>(&a), [5]);
}
