//! Runs both back ends op by op. The interpreter judges each of the JIT's values, and then goes on from that value,
//! so that an allowed difference never grows.

use std::panic::resume_unwind;
use std::sync::mpsc;
use std::thread;

use super::Trial;
use super::allowance::allowance;
use super::difference::{differing, distance, mismatch};
use super::probe::{PROBE, Probed, Run, Step};
use crate::error::{Error, ErrorKind, Result};
use crate::interpreter::Scalar;
use crate::ir::{Op, Program};
use crate::tensor::Tensor;

/// How many ops the JIT may be ahead by. It bounds the memory that a long loop takes.
const LEAD: usize = 16;

/// The results that both back ends then agree on, or the first op that differs.
pub fn run(trial: &Trial<'_>, program: &Program, probed: &Probed) -> Result<Vec<Tensor>> {
    let (sender, receiver) = mpsc::sync_channel::<Vec<Tensor>>(LEAD);
    let mut options = trial.options.clone();
    options.host_functions.register(PROBE, move |arguments| {
        sender.send(arguments.to_vec())?;
        Ok(arguments[1..].to_vec())
    });
    let (run, inputs) = (Run::new(trial.options, u64::MAX), trial.inputs);
    thread::scope(|scope| {
        let interpreter = crate::threads::spawn_in(scope, "tensorlift-compare".into(), move || {
            let mut jit_stopped = false;
            let outcome = run.reviewed(probed, inputs, |step| match receiver.recv() {
                Ok(sent) if sent[0] == *step.number => judge(&step, &sent[1..]).map(|()| sent[1..].to_vec()),
                other => {
                    jit_stopped = other.is_err();
                    let message =
                        format!("{}: the interpreter runs this op next, but the JIT does not", step.node.op.name());
                    Err(Error::new(ErrorKind::Mismatch, message))
                }
            });
            (outcome, jit_stopped)
        })?;
        let actual = (trial.jit)(&Program { graph: probed.for_jit.clone(), ..program.clone() }, &options, inputs);
        // With the last sender gone, an interpreter that is still waiting stops.
        drop(options);
        let (expected, jit_stopped) = interpreter.join().unwrap_or_else(|panic| resume_unwind(panic));
        match (actual, expected) {
            (Err(error), _) if jit_stopped => Err(error),
            (actual, expected) => expected.and_then(|expected| actual.map(|_| expected)),
        }
    })
}

fn judge(step: &Step<'_>, actual: &[Tensor]) -> Result<()> {
    let mut suspects = differing(actual, step.results).peekable();
    if suspects.peek().is_none() {
        return Ok(());
    }
    let radii = allowance(&step.node.op, step.operands, step.results)?;
    for (result, position) in suspects {
        let (actual, expected) = (&actual[result], &step.results[result]);
        let radius = radii.as_ref().map_or(0.0, |radii| radii[result][position]);
        if radius == 0.0 || distance(Scalar::at(actual, position), Scalar::at(expected, position)) > radius {
            let mut note = if radius == 0.0 { "the op is exact".into() } else { format!("{radius:.1e} is allowed") };
            if matches!(step.node.op, Op::Elementwise(_)) {
                let operands = step.operands.iter().map(|operand| Scalar::at(operand, position).to_string());
                note += &format!("; the operands are {}", operands.collect::<Vec<_>>().join(" and "));
            }
            return Err(mismatch(step.node, actual, expected, position).with_note(note));
        }
    }
    Ok(())
}
