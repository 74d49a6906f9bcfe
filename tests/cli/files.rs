//! Programs and inputs in the forms that people have them in.

use std::fs;

use safetensors::tensor::{Dtype, TensorView};
use tensorlift::{ArrayShape, ElementType, Tensor, npz};

use super::{Folder, SCALE, matrix, npy};

#[test]
fn line_endings_marks_and_names_change_no_result() {
    let folder = Folder::new();
    let expected = folder.succeed("run scale.mlir --inputs in.npz");
    let windows = format!("\u{feff}// Größe\n{SCALE}\n").replace('\n', "\r\n");
    for contents in [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        SCALE.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.replace("\r\n", "\r").into_bytes(),
        SCALE.replace("@main", "@größe").replace("%x", "%α").into_bytes(),
        SCALE.replace("@main", r#"@"gr\C3\B6\C3\9Fe""#).into_bytes(),
    ] {
        folder.write("模型.mlir", contents);
        assert_eq!(folder.succeed("run 模型.mlir --inputs in.npz"), expected);
    }
    let located =
        windows.replace("%x, %1 : tensor<2x3xf32>", r#"%x, %0 : tensor<2x3xf32> loc("caf\C3\A9/模型.py":7:1)"#);
    folder.write("bad.mlir", located);
    folder.fail("run bad.mlir", 1, "bad.mlir:5:3 (café/模型.py:7): multiply");
    for (contents, message) in [
        (&b"\n// Gr\xf6\xdfe"[..], "line 2 is not valid UTF-8"),
        (b"", "bad.mlir: the text has no function"),
        (format!("{SCALE}\x1b").as_bytes(), r"but found `\u{1b}`"),
    ] {
        folder.write("bad.mlir", contents);
        folder.fail("run bad.mlir", 1, message);
    }
}

#[test]
fn other_forms_of_a_program_are_told_how_to_become_stablehlo_text() {
    let folder = Folder::new();
    for (contents, form) in [
        (&b"ML\xefR\x0dStableHLO_v1"[..], "MLIR bytecode"),
        (b"HloModule jit_f, entry_computation_layout={()->f32[]}", "HLO text"),
        (b"\x0a\x05jit_f\x12\x06main.3\x1a\xb7\x01", "binary data"),
        (b"\x0a\x01f\x12\x04main", "binary data"),
        (b"{ lambda ; a:f32[]. let  in (a,) }", "a jaxpr"),
        (&fs::read(folder.path("in.npz")).unwrap(), "a file of arrays"),
        (SCALE.replace("stablehlo.", "mhlo.").as_bytes(), "another dialect"),
    ] {
        folder.write("program", contents);
        folder.fail("run program", 1, &format!("this is {form}"));
        folder.fail("explain program", 1, "save `jax.jit(f).lower(*args).as_text()`");
    }
}

/// Gives its parameters back, which have these names.
fn echo(names: [&str; 3]) -> String {
    let [a, b, c] = names;
    format!(
        r#"func.func @main(%a: T loc("{a}"), %b: T loc("{b}"), %c: T loc("{c}")) -> (T, T, T) {{
             return %a, %b, %c : T, T, T }}"#
    )
    .replace('T', "tensor<i32>")
}

impl Folder {
    /// Writes named scalars, in the format that the file's name says.
    fn scalars(&self, file: &str, scalars: &[(&str, i32)]) {
        let scalars: Vec<_> = scalars.iter().map(|&(name, value)| (name, value.to_le_bytes())).collect();
        if file.ends_with(".safetensors") {
            let views = scalars.iter().map(|(name, bytes)| (name, TensorView::new(Dtype::I32, vec![], bytes).unwrap()));
            return self.write(file, safetensors::serialize(views.map(|(name, view)| (*name, view)), None).unwrap());
        }
        let names: Vec<_> = scalars.iter().map(|(name, _)| format!("{name}.npy")).collect();
        let arrays = scalars.iter().map(|(_, bytes)| npy("<i4", "False", "()", bytes));
        self.zip(file, &names.iter().map(String::as_str).zip(arrays).collect::<Vec<_>>());
    }
}

#[test]
fn arrays_find_their_parameters_by_name_and_then_in_order() {
    let folder = Folder::new();
    folder.write("echo.mlir", echo(["params['dense']['w']", r"\C3\A9", "xs[0]"]));
    npz::write(folder.path("two.npy"), &[Tensor::scalar(2)]).unwrap();
    npz::write(folder.path("three.npy"), &[Tensor::scalar(3)]).unwrap();
    for file in ["in.npz", "in.safetensors"] {
        for (scalars, more) in [
            (&[("xs.0", 3), ("é", 2), ("params['dense']['w']", 1)][..], ""),
            (&[("arr_2", 3), ("arr_0", 1), ("arr_1", 2)], ""),
            (&[("arr_0", 1), ("arr_1", 3), ("é", 2)], ""),
            (&[("dense.w", 9), ("params/dense/w", 1), ("xs[0]", 3)], "--inputs two.npy"),
            (&[("dense.w", 1), ("unused", 9)], "--inputs two.npy --inputs three.npy"),
        ] {
            folder.scalars(file, scalars);
            folder.succeed(&format!("run echo.mlir --inputs {file} {more} --output out.npz"));
            assert_eq!(npz::read(folder.path("out.npz")).unwrap(), [1, 2, 3].map(Tensor::scalar), "{scalars:?}");
        }
    }
}

#[test]
fn arrays_of_other_names_are_taken_only_where_shapes_leave_no_doubt() {
    let folder = Folder::new();
    let arrays = [
        ("a.npy", npy("<i4", "False", "()", &[2, 0, 0, 0])),
        ("b.npy", npy("<f4", "False", "(2, 3)", matrix(1.0).bytes())),
    ];
    folder.zip("named.npz", &arrays);
    assert_eq!(folder.succeed("run scale.mlir --inputs named.npz"), folder.succeed("run scale.mlir --inputs in.npz"));

    folder.write("echo.mlir", echo(["old.w", "new.w", "x"]));
    for (scalars, message) in [
        (
            &[("a", 1), ("b", 2), ("x", 3)][..],
            r#"no array is named for "old.w" (s32[]), "new.w" (s32[]); left over: "a""#,
        ),
        (&[("w", 1), ("arr_0", 2), ("x", 3)], r#"left over: "w""#),
        (&[("old.w", 1), ("new.w", 2), ("x", 3), ("arr_0", 4)], "there are unnamed arrays too"),
        (&[("old.w", 1), ("old/w", 2), ("x", 3)], "is given twice"),
    ] {
        folder.scalars("doubtful.npz", scalars);
        folder.fail("run echo.mlir --inputs doubtful.npz", 1, message);
    }
    folder.fail("run scale.mlir --inputs in.npz --output out.safetensors", 1, "written as .npz or .npy");
}

#[test]
fn a_failed_run_leaves_the_old_output_and_no_other_file() {
    let folder = Folder::new();
    folder.write("out.npy", "old");
    folder.fail("run scale.mlir --output out.npy", 1, "takes 2 arrays, but was given 0");
    folder.fail("run scale.mlir --inputs in.npz --output out.npy", 1, "an .npy file holds one array, not 2");
    assert_eq!(fs::read(folder.path("out.npy")).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3);
}

#[test]
fn arrays_of_every_type_and_size_survive_a_file() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(4));
    let dimensions: [&[usize]; 4] = [&[], &[3], &[2, 0], &[2, 1, 5]];
    let shapes = ElementType::ALL.map(|element| dimensions.map(|sizes| ArrayShape::new(element, sizes.to_vec())));
    let mut fill = |shape: ArrayShape| {
        let bytes: Vec<_> = (0..shape.bytes()).map(|_| random.u8(..)).collect();
        Tensor::from_bytes(shape, &bytes).unwrap()
    };
    let arrays: Vec<_> = shapes.into_iter().flatten().map(&mut fill).collect();
    npz::write(folder.path("all.npz"), &arrays).unwrap();
    assert_eq!(npz::read(folder.path("all.npz")).unwrap(), arrays);
}

#[test]
fn files_are_laid_out_as_numpy_lays_them_out() {
    let folder = Folder::new();
    let column_major = [1.0_f32, 4.0, 2.0, 5.0, 3.0, 6.0].map(f32::to_be_bytes).concat();
    folder.zip("odd.npz", &[("arr_0.npy", npy(">f4", "True", "(2, 3)", &column_major))]);
    assert_eq!(npz::read(folder.path("odd.npz")).unwrap(), [matrix(1.0)]);

    folder.write("complex.npy", npy(">c8", "False", "()", &column_major[..8]));
    assert_eq!(npz::read(folder.path("complex.npy")).unwrap(), [Tensor::scalar(num_complex::Complex32::new(1.0, 4.0))]);

    npz::write(folder.path("half.npy"), &[Tensor::new([1], &[half::bf16::ONE]).unwrap()]).unwrap();
    assert_eq!(fs::read(folder.path("half.npy")).unwrap(), npy("|V2", "False", "(1,)", &[0x80, 0x3f]));
}

#[test]
fn bad_files_are_failures_that_name_the_cause() {
    let folder = Folder::new();
    folder.write("bad.mlir", SCALE.replace("multiply %x, %1", "multiply %x, %0"));
    folder.write("short.npy", npy("<f4", "False", "(2, 3)", &[0; 23]));
    folder.write("huge.npy", npy("<f4", "True", "(99999999999, 99999999999)", &[0; 8]));
    folder.write("objects.npy", npy("|O", "False", "(1,)", &[0; 8]));
    folder.write("cut.npz", &fs::read(folder.path("in.npz")).unwrap()[..200]);
    folder.write("cut.npy", &npy("<f4", "False", "()", &[])[..40]);
    folder.write("twice.npy", npy("<i4", "False", "()", &[0; 4]).repeat(2));
    let mut altered = fs::read(folder.path("in.npz")).unwrap();
    let data = altered.windows(24).position(|bytes| bytes == matrix(1.0).bytes()).unwrap();
    altered[data] ^= 1;
    folder.write("altered.npz", altered);
    folder.write("weights.bin", b"\x02\0\0\0\0\0\0\0{}");
    folder.zip("named.npz", &[("x.npy", npy("<i4", "False", "()", &[0; 4]))]);
    npz::write(folder.path("swapped.npz"), &[Tensor::scalar(2), matrix(1.0)]).unwrap();
    for (arguments, message) in [
        ("missing.mlir", "cannot read missing.mlir"),
        ("in.npz", "cannot read in.npz"),
        ("bad.mlir", "bad.mlir:4:3: multiply: "),
        ("scale.mlir --inputs missing.npz", "cannot read missing.npz"),
        ("scale.mlir --inputs scale.mlir", "it is not an .npz or .npy file"),
        ("scale.mlir --inputs cut.npz", "cannot read cut.npz: it is cut short or damaged"),
        ("scale.mlir --inputs cut.npy", "cannot read cut.npy: it is cut short"),
        ("scale.mlir --inputs twice.npy", "s32[] takes 4 bytes, but the data has 136"),
        ("scale.mlir --inputs altered.npz", "cannot read altered.npz: arr_0: Invalid checksum"),
        ("scale.mlir --inputs weights.bin", "name must end in .safetensors"),
        ("scale.mlir --inputs short.npy", "f32[2,3] takes 24 bytes, but the data has 23"),
        ("scale.mlir --inputs huge.npy", "but the data has 8"),
        ("scale.mlir --inputs objects.npy", "not an array of numbers or booleans"),
        ("scale.mlir --inputs named.npz", r#"no array is named for "arg0" (f32[2,3]), "arg1" (s32[]); left over: "x""#),
        ("scale.mlir --inputs swapped.npz", "takes f32[2,3], but the argument is s32[]"),
    ] {
        for verb in ["run", "bench", "compare"] {
            folder.fail(&format!("{verb} {arguments}"), 1, message);
        }
    }
    folder.fail("run scale.mlir --inputs in.npz --output nowhere/out.npz", 1, "cannot write nowhere/out.npz");
}

#[cfg(unix)]
#[test]
fn programs_and_inputs_may_come_through_pipes() {
    let folder = Folder::new();
    let expected = folder.succeed("run scale.mlir --inputs in.npz");
    npz::write(folder.path("x.npy"), &[matrix(1.0)]).unwrap();
    npz::write(folder.path("k.npy"), &[Tensor::scalar(2)]).unwrap();
    for (file, arguments) in [
        ("scale.mlir", "/dev/stdin --inputs in.npz"),
        ("in.npz", "scale.mlir --inputs /dev/stdin"),
        ("x.npy", "scale.mlir --inputs /dev/stdin --inputs k.npy"),
    ] {
        assert_eq!(folder.shell(&format!("cat {file} | \"$0\" run {arguments}")).output, expected, "{file}");
    }
    let bench = "cat scale.mlir | \"$0\" bench /dev/stdin --seconds 0";
    assert_eq!(folder.shell(bench).status, 0);
    assert!(folder.shell(&format!("{bench} --kernels")).errors.contains("must be a regular file"));
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = Folder::new();
    folder.write("model.h", SCALE);
    let before = ["scale.mlir", "in.npz", "model.h"].map(|name| (name, fs::read(folder.path(name)).unwrap()));
    for arguments in [
        "run scale.mlir --inputs in.npz --output ./in.npz",
        "run scale.mlir --inputs in.npz --output scale.mlir",
        "explain scale.mlir --trace scale.mlir",
        "check . --trace scale.mlir",
        "compile scale.mlir --output scale.mlir",
        "compile model.h --emit object --output model.o",
    ] {
        folder.fail(arguments, 1, "the command reads that file");
    }
    folder.fail("run scale.mlir --inputs in.npz --output out --trace ./out", 1, "another of the command's outputs");
    assert!(before.iter().all(|(name, bytes)| fs::read(folder.path(name)).unwrap() == *bytes));
    // A missing folder is found first, so no run is wasted.
    folder.fail("run scale.mlir --output nowhere/out.npz", 1, "cannot write nowhere/out.npz");
}

#[cfg(target_os = "linux")]
#[test]
fn links_are_followed_and_what_cannot_be_written_is_named() {
    let folder = Folder::new();
    let run =
        |before: &str, after: &str| folder.shell(&format!("{before} \"$0\" run scale.mlir --inputs in.npz {after}"));
    assert_eq!(run("ln -s new.npz link.npz;", "--output link.npz").status, 0);
    assert!(folder.path("link.npz").is_symlink() && folder.path("new.npz").is_file());
    for (ended, message) in [
        (run("chmod a-w new.npz;", "--output new.npz"), "cannot write new.npz: it is read-only"),
        (run("ulimit -f 0;", "--output large.npz"), "cannot write large.npz: this process may not make a file of more"),
        (run("ulimit -f 0;", "--trace large.json"), "cannot write large.json: File too large"),
        (run("", "> /dev/full"), "cannot write to standard output: No space"),
    ] {
        assert!(ended.status == 1 && ended.errors.starts_with(&format!("error: {message}")), "{ended:?}");
    }
}
