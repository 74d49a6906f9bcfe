//! Spec files as people write them, and those that do not fit their programs.

use std::fs;

use super::{LOADED, PROGRAM, SPEC, connect, folder};

#[test]
fn a_spec_loads_the_same_however_it_was_saved() {
    let folder = folder();
    let mut connection = connect(&folder);
    for spec in [
        format!("\u{feff}{}", SPEC.replace('\n', "\r\n")),
        SPEC.replace('\n', "\r"),
        SPEC.replace('=', " =\t").replace('\n', " \n\n  ").replace(',', " , ").replace('{', "{ ").replace('}', " }"),
        SPEC.replace("Model", "MODEL").replace("Features", "features").replace(", ", ","),
        format!("# a = b\n  # c\n{}", SPEC.replace("=sig", "=sig  # d")),
        Vec::from_iter(SPEC.lines().rev()).join("\n"),
        format!("{SPEC}OutputKey=output_0\nModelInference=FIInference\nLoadModelType=torch\n"),
        SPEC.replace("=models", &format!("={}/models/", folder.path().display())),
    ] {
        fs::write(folder.path().join("m.acpo"), &spec).unwrap();
        assert_eq!(connection.ask("LoadModel m.acpo"), LOADED, "{spec}");
        connection.follow("ReleaseModel m => m,model released");
    }
    assert!(connection.end().success());
}

#[test]
fn a_wrong_spec_is_refused_with_its_line() {
    let folder = folder();
    fs::write(folder.path().join("models/float.mlir"), PROGRAM.replace("xi8", "xf16")).unwrap();
    fs::write(folder.path().join("models/broken.mlir"), PROGRAM.replace("subtract", "subtrakt")).unwrap();
    let mut connection = connect(&folder);
    for (old, new, fault) in [
        ("Signature=sig\n", "", "m.acpo: there is no Signature"),
        ("=sig", "=", "m.acpo:4: Signature: it is empty"),
        ("=sig", "=a,b", "m.acpo:4: Signature: \"a,b\" is not one word without commas"),
        ("=sig", " sig", "m.acpo:4: expected Key=Value"),
        ("Signature", "Signatur", "m.acpo:4: Signatur is not one of ModelName"),
        ("Signature", "modelname", "m.acpo:4: ModelName was given on line 1 already"),
        ("=m\n", "=my model\n", "m.acpo:1: ModelName: \"my model\" is not one word"),
        ("{a, float32}", "{a, float32", "m.acpo:2: Features: expected {name, type} at {a, float32,{b"),
        ("{b, float32}", "b", "m.acpo:2: Features: expected {name, type} at b"),
        ("{b,", "{a,", "m.acpo:2: Features: a is listed twice"),
        (",{b, float32}", "", "models/m.mlir takes (f32[1,2]), but the spec's features are f32[1,1]"),
        (",{sum, int64}", "", "models/m.mlir gives (s8[1,1], u64[1,1]), but the number of the spec's outputs is 1"),
        ("m.mlir", "float.mlir", "models/float.mlir gives f16[1,1] for less, which must be one integer"),
        ("m.mlir", "broken.mlir", "models/broken.mlir:4:"),
        ("m.mlir", "absent.mlir", "cannot read models/absent.mlir"),
    ] {
        fs::write(folder.path().join("m.acpo"), SPEC.replace(old, new)).unwrap();
        let reply = connection.ask("LoadModel m.acpo");
        assert!(reply.starts_with(&format!("ERROR in LoadModel: {fault}")), "{reply}");
    }
    assert!(connection.end().success());
}
