//! Reading `safetensors` files.

use std::fs;

use tensorlift::half::{bf16, f16};
use tensorlift::num_complex::Complex32;
use tensorlift::{
    Client, ClientOptions, CompileOptions, Computation, ComputationBuilder, DiskCache, ErrorKind, Shape, Tensor,
    Weights,
};

use super::{Stored, floats, interpreted, numbers};

#[test]
fn weights_of_each_type_are_read_at_any_alignment() {
    let entries = [
        ("bytes", "U8", &numbers(&[3], |number| number as u8)),
        ("single", "F32", &floats(&[5, 7])),
        ("half", "F16", &numbers(&[9], f16::from_f32)),
        ("double", "F64", &numbers(&[2, 3], f64::from)),
        ("brain", "BF16", &numbers(&[1, 5], bf16::from_f32)),
        ("flags", "BOOL", &numbers(&[6], |number| number > 0.0)),
        ("counts", "I64", &numbers(&[4], |number| number as i64)),
        ("complex", "C64", &numbers(&[4], |number| Complex32::new(number, 1.0))),
        ("scalar", "F32", &Tensor::scalar(2.5_f32)),
        ("empty", "F32", &floats(&[0, 3])),
    ];
    for skew in 0..8 {
        let weights = Stored::new(&entries, skew).open();
        assert_eq!(weights.names().len(), entries.len());
        for (name, _, expected) in entries {
            let (tensor, b) = (weights.tensor(name).unwrap(), ComputationBuilder::new(name));
            assert!(tensor.bytes().as_ptr().addr().is_multiple_of(tensor.shape().element.bytes().min(4)));
            let (argument, constant) = (b.parameter("x", tensor.shape().clone()), b.constant(tensor.clone()));
            let both = b.build((argument, constant)).unwrap().compile().unwrap();
            assert_eq!(both.run(&[tensor]).unwrap(), [expected.clone(), expected.clone()], "{name}, {skew}");
        }
    }
}

#[test]
fn any_byte_but_zero_is_a_true_boolean() {
    let weights = Stored::new(&[("flags", "BOOL", &Tensor::new([3], &[0_u8, 1, 200]).unwrap())], 0).open();
    assert_eq!(weights.tensor("flags").unwrap().as_slice::<bool>().unwrap(), [false, true, true]);
}

#[test]
fn a_missing_or_misshapen_weight_is_an_error_that_names_it() {
    let file = Stored::new(
        &[("model.dense.weight", "F32", &floats(&[4, 3])), ("tiny", "F8_E4M3", &numbers(&[2], |_| 0_u8))],
        0,
    );
    let (weights, path) = (file.open(), file.path.display());
    let error = |add: &dyn Fn(&ComputationBuilder) -> tensorlift::Value<'_>| {
        let b = ComputationBuilder::new("wrong");
        let error = b.build(add(&b)).unwrap_err();
        assert_eq!(error.origin().unwrap().file.as_deref(), Some(file!()));
        (error.kind(), error.message().to_owned())
    };
    let hint = "the most similar name is \"model.dense.weight\"";
    assert_eq!(
        error(&|b| b.weight::<f32>(&weights, "dense.weight", [4, 3])),
        (ErrorKind::NotFound, format!("no weight is named \"dense.weight\" in {path}; {hint}"))
    );
    assert_eq!(
        error(&|b| b.weight::<f32>(&weights, "model.dense.weight", [3, 4])).1,
        format!("the weight \"model.dense.weight\" in {path} is f32[4,3], but f32[3,4] is expected")
    );
    assert!(error(&|b| b.weight::<i32>(&weights, "model.dense.weight", [4, 3])).1.ends_with("s32[4,3] is expected"));
    assert_eq!(
        error(&|b| b.weight::<f32>(&weights, "tiny", [2])),
        (ErrorKind::Unsupported, format!("the weight \"tiny\" in {path}: the type F8_E4M3 is not supported"))
    );
}

#[test]
fn a_file_that_is_cut_short_or_is_none_is_an_error_that_names_it() {
    let file = Stored::new(&[("w", "F32", &floats(&[4]))], 0);
    let whole = fs::read(&file.path).unwrap();
    let names_it = |path: &std::path::Path| Weights::open(path).unwrap_err().message().contains(path.to_str().unwrap());
    for length in 0..whole.len() {
        fs::write(&file.path, &whole[..length]).unwrap();
        assert!(names_it(&file.path), "{length}");
    }
    assert!(names_it(file.path.parent().unwrap()) && names_it(&file.path.with_extension("absent")));
}

#[test]
fn shards_are_one_model_unless_a_name_is_in_two() {
    let files = ["a", "b"].map(|name| Stored::new(&[(name, "F32", &floats(&[4]))], 0));
    let weights = Weights::open_shards([&files[0].path, &files[1].path]).unwrap();
    assert_eq!(weights.names().collect::<Vec<_>>(), ["a", "b"]);
    let error = Weights::open_shards([&files[0].path, &files[0].path]).unwrap_err();
    assert!(error.message().starts_with("the weight \"a\" is in "), "{error}");
}

#[test]
fn a_donated_weight_is_not_overwritten() {
    let file = Stored::new(&[("w", "F32", &floats(&[100]))], 0);
    let b = ComputationBuilder::new("donated");
    let negate = b.build(-b.parameter("w", Shape::array::<f32>([100]))).unwrap().donating([0]).unwrap();
    let only_owner = file.open().tensor("w").unwrap();
    assert_eq!(negate.compile().unwrap().execute(only_owner).unwrap(), interpreted(&negate, &[floats(&[100])]));
    assert_eq!(file.open().tensor("w").unwrap(), floats(&[100]));
}

/// Uses weights in the ways that tempt a compiler to look at a constant.
fn tempting(weights: &Weights) -> Computation {
    let b = ComputationBuilder::new("tempting");
    let x = b.parameter("x", Shape::array::<f32>([8, 200]));
    let (matrix, half) = (b.weight::<f32>(weights, "matrix", [130, 200]), b.weight::<f32>(weights, "half", [130, 70]));
    let (same, few) = (b.weight::<f32>(weights, "same", [70]), b.weight::<f32>(weights, "few", [3]));
    let (counts, complex) = (b.weight::<i32>(weights, "counts", [5]), b.weight::<Complex32>(weights, "complex", [4]));
    let layers = x.dot(matrix.t()).dot(half) + same.broadcast([8]);
    b.build((layers, few * few + 1.0, few.reshape([3, 1]).t(), counts.lt(100), complex * complex)).unwrap()
}

fn tempting_file(skew: usize) -> Stored {
    let entries = [
        ("matrix", "F32", &floats(&[130, 200])),
        ("half", "F16", &numbers(&[130, 70], f16::from_f32)),
        ("same", "F32", &numbers(&[70], |_| 1.0_f32)),
        ("few", "F32", &floats(&[3])),
        ("counts", "I32", &numbers(&[5], |number| number as i32)),
        ("complex", "C64", &numbers(&[4], |number| Complex32::new(number, 2.0))),
    ];
    Stored::new(&entries, skew)
}

/// Reading a mapped byte past the end of its file kills the process.
#[cfg(unix)]
#[test]
fn compiling_reads_no_byte_of_any_weight() {
    let cache = tempfile::tempdir().unwrap();
    for (skew, disk_cache) in [(0, None), (3, None), (0, Some(DiskCache::new(cache.path())))] {
        let file = tempting_file(skew);
        let (weights, whole) = (file.open(), fs::read(&file.path).unwrap());
        fs::write(&file.path, []).unwrap();
        let client = Client::with_options(&ClientOptions { disk_cache, ..ClientOptions::default() }).unwrap();
        let computation = tempting(&weights);
        let executable = client.compile(&computation, &CompileOptions::default()).unwrap();
        assert!(executable.memory_bytes() > 130 * 200 * 4);

        fs::write(&file.path, whole).unwrap();
        let x = [floats(&[8, 200])];
        assert_eq!(executable.execute(&x).unwrap(), interpreted(&computation, &x));
    }
}
