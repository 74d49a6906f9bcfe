//! What each command does and replies. A command that is refused changes nothing.

use std::collections::HashMap;
use std::fmt::Write;
use std::num::IntErrorKind;
use std::path::PathBuf;
use std::rc::Rc;

use tensorlift::{Client, CompileOptions, RunOptions};

use super::Fallible;
use super::model::Model;
use super::spec::{Spec, check_name};
use crate::options::Target;

pub struct Session<'a> {
    client: &'a Client,
    options: CompileOptions,
    run_options: RunOptions,
    root: PathBuf,
    models: HashMap<String, Rc<Model>>,
    active: Option<Active>,
    is_closed: bool,
}

struct Active {
    model: Rc<Model>,
    features: Vec<f32>,
    /// Those of the last run, if it succeeded.
    outputs: Option<Vec<i64>>,
}

impl<'a> Session<'a> {
    pub fn new(client: &'a Client, target: &Target, root: PathBuf) -> Self {
        let (options, run_options) = (target.options(), target.run_options());
        Self { client, options, run_options, root, models: HashMap::new(), active: None, is_closed: false }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Carries out a command, and appends its reply without the line end.
    pub fn answer(&mut self, command: &str, arguments: &str, reply: &mut String) -> Fallible<()> {
        let mut words = arguments.split_ascii_whitespace();
        match command {
            // All of the line is the path, since a client cannot quote a space.
            "LoadModel" => self.load(arguments.trim_ascii(), reply)?,
            "InitializeFeatures" => {
                self.initialize(words.next().ok_or("expected a model's name")?, words)?;
                *reply += "Features initialized";
            }
            "SetCustomFeature" => {
                self.active()?.set(exactly::<2>(words, "an index and a value")?.into_iter())?;
                *reply += "Feature set";
            }
            "SetCustomFeatures" => {
                self.active()?.set(words)?;
                *reply += "Features set";
            }
            "RunModel" => {
                let [] = exactly(words, "no arguments")?;
                let active = self.active.as_mut().ok_or(NONE_ACTIVE)?;
                active.outputs = None;
                active.outputs = Some(active.model.run(&active.features, &self.run_options)?);
                *reply += "Completed";
            }
            "GetModelOutput" => {
                let [name] = exactly(words, "an output's name")?;
                write!(reply, "{name},int64_t,{}", self.active()?.output(name)?)?;
            }
            "GetStatus" => {
                let [] = exactly(words, "no arguments")?;
                *reply += "Active";
            }
            // Releasing twice is no error, because a client with assertions ends at any.
            "ReleaseModel" => {
                let [name] = exactly(words, "a model's name")?;
                self.models.remove(check_name(name)?);
                self.active.take_if(|active| active.model.spec.name == name);
                write!(reply, "{name},model released")?;
            }
            "CloseMLInterface" => {
                let [] = exactly(words, "no arguments")?;
                self.is_closed = true;
                *reply += "Closing";
            }
            _ => return Err("there is no such command".into()),
        }
        Ok(())
    }

    fn load(&mut self, path: &str, reply: &mut String) -> Fallible<()> {
        if path.is_empty() {
            return Err("expected a spec file's path".into());
        }
        let spec = Spec::read(&self.root.join(path))?;
        if self.models.contains_key(&spec.name) {
            return Ok(write!(reply, "Model loaded,already in dict,{}", spec.name)?);
        }
        let model = Model::load(spec, &self.root, self.client, &self.options)?;
        let Spec { name, features, outputs, signature, .. } = &model.spec;
        write!(reply, "Model loaded,{name},{}", features.len())?;
        features.iter().try_for_each(|feature| write!(reply, ",{}", feature.name))?;
        write!(reply, ",{}", outputs.len())?;
        outputs.iter().try_for_each(|output| write!(reply, ",{} {}", output.name, output.type_name))?;
        write!(reply, ",{signature}")?;
        self.models.insert(name.clone(), Rc::new(model));
        Ok(())
    }

    fn initialize<'w>(&mut self, name: &str, words: impl Iterator<Item = &'w str>) -> Fallible<()> {
        let model = self.models.get(name).ok_or_else(|| format!("no model named {name} is loaded"))?.clone();
        let mut features = vec![0.0; model.spec.features.len()];
        read_features(words, |index, value| features[index] = value, model.spec.features.len())?;
        let outputs = self.active.take().filter(|last| Rc::ptr_eq(&last.model, &model)).and_then(|last| last.outputs);
        self.active = Some(Active { model, features, outputs });
        Ok(())
    }

    fn active(&mut self) -> Fallible<&mut Active> {
        Ok(self.active.as_mut().ok_or(NONE_ACTIVE)?)
    }
}

const NONE_ACTIVE: &str = "no model is active: send InitializeFeatures first";

impl Active {
    fn set<'w>(&mut self, words: impl Iterator<Item = &'w str>) -> Fallible<()> {
        let mut changes = Vec::new();
        read_features(words, |index, value| changes.push((index, value)), self.features.len())?;
        changes.into_iter().for_each(|(index, value)| self.features[index] = value);
        Ok(())
    }

    fn output(&self, name: &str) -> Fallible<i64> {
        let Spec { name: model, outputs, .. } = &self.model.spec;
        let position = outputs.iter().position(|output| output.name == name);
        let position = position.ok_or_else(|| format!("{model} has no output named {name}"))?;
        Ok(self.outputs.as_ref().ok_or_else(|| format!("{model} has no results: send RunModel first"))?[position])
    }
}

/// Reads pairs of an index below `count` and a value.
fn read_features<'w>(
    mut words: impl Iterator<Item = &'w str>,
    mut set: impl FnMut(usize, f32),
    count: usize,
) -> Fallible<()> {
    while let Some(word) = words.next() {
        let index = match word.parse::<i64>().map(usize::try_from) {
            Ok(Ok(index)) if index < count => index,
            Err(error) if *error.kind() == IntErrorKind::InvalidDigit => {
                return Err(format!("{word} is not an index").into());
            }
            _ => return Err("Invalid index".into()),
        };
        let value = words.next().ok_or_else(|| format!("feature {index} has no value"))?;
        // Through `f64`, as the features were read in Python when the model was trained.
        let value: f64 =
            value.parse().map_err(|_| format!("the value of feature {index} is {value}, which is not a number"))?;
        set(index, value as f32);
    }
    Ok(())
}

fn exactly<'w, const N: usize>(words: impl Iterator<Item = &'w str>, what: &str) -> Fallible<[&'w str; N]> {
    Ok(Vec::from_iter(words.take(N + 1)).try_into().map_err(|_| format!("expected {what}"))?)
}
