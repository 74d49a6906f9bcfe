//! Programs and inputs in the forms that people have them in.

use safetensors::tensor::{Dtype, TensorView};
use tensorlift::{Tensor, npz};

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
}

#[test]
fn other_forms_of_a_program_are_told_how_to_become_stablehlo_text() {
    let folder = Folder::new();
    for (contents, form) in [
        (&b"ML\xefR\x0dStableHLO_v1"[..], "MLIR bytecode"),
        (b"HloModule jit_f, entry_computation_layout={()->f32[]}", "HLO text"),
        (b"\x0a\x05jit_f\x12\x06main.3\x1a\xb7\x01", "binary data"),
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
