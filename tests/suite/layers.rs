//! Imports between the library's parts run one way, as docs/architecture.md says.

use std::fs;
use std::path::{Path, PathBuf};

/// Each may use those before it.
const LAYERS: &str = "text origin error status limits files threads logger tensor ir computation interpreter passes \
                      derivatives builder stablehlo plan kernel codegen cache runtime facade compare explain";

/// Parts that must not name an earlier one.
const STRANGERS: &[(&str, &str)] = &[
    ("builder", "passes"),
    ("stablehlo", "passes"),
    ("plan", "passes"),
    ("kernel", "passes"),
    ("codegen", "tensor"),
    ("codegen", "plan"),
    ("cache", "plan"),
    ("runtime", "passes"),
    ("compare", "plan"),
];

/// The files of a module, without those of its unit tests, which may use anything.
fn sources(module: &Path) -> Vec<PathBuf> {
    if module.ends_with("tests") || module.ends_with("testing") {
        return Vec::new();
    }
    match fs::read_dir(module) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path().with_extension(""))).collect(),
        Err(_) => vec![module.with_extension("rs")],
    }
}

#[test]
fn no_layer_uses_a_later_one() {
    let layers: Vec<_> = LAYERS.split(' ').collect();
    let mut faults = Vec::new();
    for (height, layer) in layers.iter().enumerate() {
        for path in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer)) {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.lines().take_while(|&line| line != "mod tests {");
            for line in code.filter(|line| !line.trim_start().starts_with("//")) {
                let paths = line.split("crate::").skip(1).filter_map(|rest| rest.split([':', ';', ')']).next());
                let mut used = paths.flat_map(|path| path.trim_matches(['{', '}']).split(", "));
                if used.any(|module| !layers[..=height].contains(&module) || STRANGERS.contains(&(layer, module))) {
                    faults.push(format!("{}: {line}", path.display()));
                }
            }
        }
    }
    assert!(
        faults.is_empty(),
        "these name a layer that they must not, or go through the crate's root:\n{}",
        faults.join("\n")
    );
}
