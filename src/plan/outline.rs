//! Moves runs of steps into functions of their own where one function would grow too large: register allocation
//! takes more than linear time, and separate functions compile in parallel.

use super::Options;
use super::steps::{Step, Work};

/// Returns roughly how many instructions are left in the function that runs `steps`.
pub fn outline(steps: &mut Vec<Step>, options: &Options) -> f32 {
    let sizes: Vec<_> = steps.iter_mut().map(|step| size(step, options)).collect();
    let total: f32 = sizes.iter().sum();
    if total <= 2.0 * options.part_instructions() {
        return total;
    }
    let (mut parts, mut room) = (Vec::<Vec<Step>>::new(), 0.0);
    for (step, size) in steps.drain(..).zip(sizes) {
        if room <= 0.0 {
            parts.push(Vec::new());
            room = options.part_instructions();
        }
        room -= size;
        parts.last_mut().expect("a part is open").push(step);
    }
    let part = |steps| Step { work: Work::Part(steps), reads: Vec::new(), writes: Vec::new(), takeovers: Vec::new() };
    steps.extend(parts.into_iter().map(part));
    CALL_INSTRUCTIONS * steps.len() as f32
}

const CALL_INSTRUCTIONS: f32 = 8.0;

fn size(step: &mut Step, options: &Options) -> f32 {
    let own = CALL_INSTRUCTIONS + 2.0 * (step.reads.len() + step.writes.len()) as f32;
    match &mut step.work {
        Work::Unrolled(nest) => nest.unrolled_size(),
        Work::Kernel(_) | Work::Routine { .. } | Work::Effect { .. } | Work::Part(_) => own,
        Work::Loop(repeat) => {
            let bodies = [&mut repeat.condition, &mut repeat.body, &mut repeat.exit];
            own + bodies.into_iter().map(|steps| outline(steps, options)).sum::<f32>()
        }
        Work::Case(case) => own + case.branches.iter_mut().map(|(steps, _)| outline(steps, options)).sum::<f32>(),
    }
}
