//! What is particular to leaves: crowded registers, the choice of shuffles, and the quality of inner loops.

#![allow(unsafe_code)]

use fastrand::Rng;
use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use crate::codegen::listing::reachable_instructions;
use crate::codegen::testing::{Setup, setups, width_of};
use crate::kernel::ir::{
    Access, Address, Binary, Condition, Conversion, Function, Inst, Memory, Type, Unary, Value, Width,
};
use crate::kernel::{Builder, Values};

const SEEDS: u64 = 40;

fn wide_setups() -> impl Iterator<Item = Setup> {
    setups().into_iter().filter(|setup| setup.unit.is_wide())
}

/// Random code in which each lane depends on no other, so that every unit must give the same bits.
struct Generator {
    random: Rng,
    integer: Type,
    float: Type,
    /// A vector of memory that is read and written.
    cell: Memory,
    /// The values in scope.
    values: Vec<Value>,
}

impl Generator {
    fn pick(&mut self, b: &mut Builder, ty: Type) -> Value {
        if self.random.u8(..8) == 0 {
            let small = self.random.i64(-2..6);
            return if ty.is_float() {
                b.float(ty, small as f64 * [1.0, -1.0][self.random.usize(..2)])
            } else {
                b.constant(ty, small as u64)
            };
        }
        let candidates: Vec<Value> = self.values.iter().copied().filter(|&value| b.type_of(value) == ty).collect();
        let reach = if self.random.bool() { candidates.len() } else { candidates.len().min(3) };
        candidates[candidates.len() - 1 - self.random.usize(..reach)]
    }

    fn any_type(&mut self) -> Type {
        [self.integer, self.integer, self.float, self.float, Type::Index, Type::Index, Type::Mask]
            [self.random.usize(..7)]
    }

    fn statements(&mut self, b: &mut Builder, depth: u32) {
        for _ in 0..self.random.usize(..30) {
            match self.random.u8(..20) {
                0 | 1 if depth < 3 => self.structure(b, depth),
                2 => {
                    let value = self.pick(b, self.integer);
                    b.store(self.cell, value);
                }
                3 | 4 => self.values.push(b.ordered(Inst::Load(self.cell), self.integer)),
                _ => {
                    let value = self.expression(b);
                    self.values.push(value);
                }
            }
        }
    }

    fn structure(&mut self, b: &mut Builder, depth: u32) {
        let most = if self.random.u8(..4) == 0 { 60 } else { 6 };
        let types: Vec<Type> = (0..self.random.usize(..most)).map(|_| self.any_type()).collect();
        let picks = |this: &mut Self, b: &mut Builder| types.iter().map(|&ty| this.pick(b, ty)).collect::<Values>();
        let body = |this: &mut Self, b: &mut Builder, given: &[Value]| {
            let outer = this.values.len();
            this.values.extend(given);
            this.statements(b, depth + 1);
            let results = picks(this, b);
            this.values.truncate(outer);
            results
        };
        let (initial, zero, end) = (picks(self, b), b.index(0), b.index(self.random.i64(1..4)));
        let [x, y] = [(); 2].map(|()| self.pick(b, Type::Index));
        let flag = b.lt(x, y);
        let results = match self.random.u8(..5) {
            0 => b.branch(flag, |b, _| body(self, b, &[])),
            1 => b.branch_rarely(flag, |b, rare| if rare { body(self, b, &[]) } else { initial.clone() }),
            2 => b.repeat_until_break(&[&[zero], &initial[..]].concat(), |b, carried| {
                let (again, kept) = (b.lt(carried[0], end), body(self, b, carried));
                let exit = b.break_unless(again, &kept);
                let mut next = body(self, b, &kept);
                next.insert(0, b.binary_with(Binary::Add, carried[0], 1));
                (exit, next)
            }),
            _ => b.repeat(zero, end, 1, &initial, |b, counter, carried| body(self, b, &[&[counter], carried].concat())),
        };
        self.values.extend(results);
    }

    fn expression(&mut self, b: &mut Builder) -> Value {
        use Binary::*;
        let ty = self.any_type();
        let [x, y, z] = [(); 3].map(|()| self.pick(b, ty));
        let mut one_of = |ops: &[Binary]| ops[self.random.usize(..ops.len())];
        let logic = one_of(&[And, Or, Xor]);
        let arithmetic = one_of(&[Add, Subtract, Multiply, Min, Max]);
        let integral = one_of(&[MultiplyHighUnsigned, MinUnsigned, MaxUnsigned]);
        let condition = [Condition::Eq, Condition::Ne, Condition::Lt, Condition::Le][self.random.usize(..4)];
        match (ty, self.random.u8(..10)) {
            (Type::Index, 0) => {
                let flag = b.compare(condition, x, z);
                b.select(flag, y, z)
            }
            (_, 0) => {
                let mask = self.pick(b, Type::Mask);
                b.select(mask, x, y)
            }
            (Type::Mask, 1) => b.unary(Unary::Not, x),
            (Type::Mask, 2..5) => b.binary(logic, x, y),
            (Type::Mask, kind) => {
                let [x, y] = [(); 2].map(|()| self.pick(b, if kind == 5 { self.integer } else { self.float }));
                b.compare(condition, x, y)
            }
            (_, 1) => b.unary(Unary::Negate, x),
            (_, 2 | 3) => b.binary(arithmetic, x, y),
            (Type::F32 | Type::F64, 4) => {
                let integer = self.pick(b, self.integer);
                let small = b.binary_with(And, integer, 0xff);
                b.convert(Conversion::SignedToFloat, small, ty)
            }
            (Type::F32, 8) => {
                let address = Address::new(b.ordered(Inst::Stack(32), Type::Index), 0);
                let memory = Memory { address, width: Width::U16, ..self.cell };
                let halves = b.convert(Conversion::ToHalf, x, Type::I32);
                b.store(memory, halves);
                let halves = b.ordered(Inst::Load(memory), Type::I32);
                b.convert(Conversion::FromHalf, halves, ty)
            }
            (Type::F32 | Type::F64, _) => b.mul_add(x, y, z),
            (_, 4 | 5) => b.binary(logic, x, y),
            (_, 6) => b.binary(integral, x, y),
            (_, 8) => b.binary_with(ShiftLeft, x, self.random.i64(1..5)),
            (_, 9) => b.binary_with(ShiftRightLogical, x, i64::from(ty.bits() / 2) + self.random.i64(-1..2)),
            (Type::Index, _) => {
                let divisor = b.binary_with(Or, y, 1);
                b.binary(DivideUnsigned, x, divisor)
            }
            _ => {
                let index = self.pick(b, Type::Index);
                b.convert(Conversion::Splat, index, ty)
            }
        }
    }
}

#[test]
fn crowded_loops_and_branches_agree_with_scalar_code() {
    let (scalar, wide) = (setups().remove(0), wide_setups().collect::<Vec<_>>());
    for seed in 0..SEEDS {
        let (integer, float) = if seed % 3 == 0 { (Type::I64, Type::F64) } else { (Type::I32, Type::F32) };
        let column: Vec<u64> = (0..32).map(|lane| Rng::with_seed(lane).u32(..).into()).collect();
        let run = |setup: &Setup| {
            setup.map(if seed % 3 == 1 { 32 } else { 64 }, &[(integer, &column)], |b, inputs| {
                let [zero, seven] = [0, 7].map(|value| b.index(value));
                let index = b.repeat(zero, seven, 1, &[seven], |b, step, sum| [b.add(sum[0], step)][..].into())[0];
                let (small, half) = (b.binary_with(Binary::And, inputs[0], 15), b.constant(integer, 8));
                let values =
                    vec![inputs[0], index, b.convert(Conversion::SignedToFloat, small, float), b.lt(small, half)];
                let (address, mask) =
                    (Address::new(b.ordered(Inst::Stack(64), Type::Index), 0), b.first_lanes(b.lanes()));
                let cell = Memory { address, width: width_of(integer), access: Access::Contiguous { mask } };
                b.store(cell, small);
                let mut generator = Generator { random: Rng::with_seed(seed), integer, float, cell, values };
                (0..3).for_each(|_| generator.statements(b, 0));
                let shown = generator.values.iter().rev().step_by(1 + seed as usize % 4);
                let shown = shown.map(|&value| match b.type_of(value) {
                    Type::Index => b.convert(Conversion::Splat, value, integer),
                    // The payload of a NaN is free.
                    ty if ty.is_float() => {
                        let (is_nan, marker) = (b.compare(Condition::Ne, value, value), b.float(ty, 0.123));
                        b.select(is_nan, marker, value)
                    }
                    _ => value,
                });
                shown.collect()
            })
        };
        let expected = run(&scalar);
        wide.iter().for_each(|setup| assert!(run(setup) == expected, "seed {seed} on {setup:?}"));
    }
}

/// Shuffles of `lanes` lanes that have instructions of their own, those with one lane changed, and random ones.
fn patterns(lanes: usize, random: &mut Rng) -> Vec<Vec<usize>> {
    let mut patterns: Vec<Vec<usize>> = Vec::new();
    let mut add =
        |source: &dyn Fn(usize) -> usize| patterns.push((0..lanes).map(|i| source(i) % (2 * lanes)).collect());
    for k in 0..2 * lanes {
        add(&|_| k);
        add(&|i| i ^ k);
        add(&|i| i + k);
        add(&|i| (i + k) % lanes);
        add(&|i| 2 * i + k);
        add(&|i| i / 2 + k + i % 2 * lanes);
        add(&|i| i + (k >> (i % 4) & 1) * lanes);
    }
    for size in [1, 2, 4].into_iter().cycle().take(600) {
        let choices: Vec<usize> = (0..lanes).map(|_| random.usize(..2 * lanes)).collect();
        let operands = random.usize(1..3);
        add(&|i| choices[i / size] % (operands * lanes) / size * size + i % size);
        add(&|i| choices[i / size] % lanes / size * size + i % size + 2 * i / lanes * lanes);
        add(&|i| i / size * size + choices[i % size] % size + i % size * 2 / size * (operands - 1) * lanes);
        add(&|i| i / size * size + (i % size + choices[0]) % size + (i % size + choices[0] % size) / size * lanes);
        add(&|i| i / size * size + i % size / 2 + choices[0] % 2 * size / 2 + i % 2 * lanes);
    }
    patterns.sort();
    patterns.dedup();
    let mut near_misses = patterns.clone();
    near_misses.iter_mut().for_each(|pattern| pattern[random.usize(..lanes)] = random.usize(..2 * lanes));
    [patterns, near_misses].concat()
}

#[test]
fn every_kind_of_shuffle_moves_the_right_lanes() {
    for setup in wide_setups() {
        for (data_bits, ty) in [(32, Type::I32), (64, Type::I32), (64, Type::I64)] {
            let lanes = setup.unit.lanes(data_bits);
            let patterns = patterns(lanes, &mut Rng::with_seed(1));
            let bits = |lane: usize| (lane as u64 * 0x100_0000_0001 + (77 << 32)) & ty.all_ones();
            let column: Vec<u64> = (0..2 * lanes).map(bits).collect();
            let results = setup.map(data_bits, &[(ty, &column[..lanes]), (ty, &column[lanes..])], |b, inputs| {
                patterns.iter().map(|pattern| b.shuffle(inputs[0], inputs[1], |lane| pattern[lane])).collect()
            });
            for (pattern, result) in patterns.iter().zip(results) {
                let expected: Vec<u64> = pattern.iter().map(|&lane| bits(lane)).collect();
                assert_eq!(result, expected, "{pattern:?} of {ty:?} on {setup:?}");
            }
        }
    }
}

fn floats(b: &mut Builder, base: Value, index: Value, offset: usize) -> Memory {
    let address = Address { base, index: Some((index, 4)), offset: 4 * offset as i32 };
    Memory { address, width: width_of(Type::F32), access: Access::Contiguous { mask: b.first_lanes(b.lanes()) } }
}

/// Tiles of six rows of a product, with vectors that are needed only before and after each tile's loop.
fn product(setup: &Setup, columns: usize) -> Function {
    setup.function(32, 4, |b, parameters| {
        let &[left, right, out, size] = parameters else { unreachable!() };
        let (zero, lanes) = (b.index(0), b.lanes());
        let biases: Values = (0..8)
            .map(|bias| {
                let memory = floats(b, out, zero, bias * lanes);
                b.ordered(Inst::Load(memory), Type::F32)
            })
            .collect();
        b.repeat(zero, size, 6, &[], |b, row, _| {
            let start = b.mul(row, size);
            let zeros = vec![b.float(Type::F32, 0.0); 6 * columns];
            let sums = b.repeat(zero, size, 1, &zeros, |b, step, sums| {
                let (along, across) =
                    (b.add(start, step), b.binary_with(Binary::Multiply, step, (columns * lanes) as i64));
                let load = |b: &mut Builder, memory| b.pure(Inst::Load(memory), Type::F32);
                let tiles = sums.iter().enumerate().map(|(position, &sum)| {
                    let y = floats(b, right, across, position % columns * lanes);
                    let x = Memory { access: Access::Uniform, ..floats(b, left, along, position / columns * 256) };
                    let (y, x) = (load(b, y), load(b, x));
                    b.mul_add(x, y, sum)
                });
                tiles.collect()
            });
            for (position, sum) in sums.into_iter().enumerate() {
                let (biased, memory) = (b.add(sum, biases[position % 8]), floats(b, out, start, position * lanes));
                let activated = b.binary(Binary::Max, biased, zeros[0]);
                b.store(memory, activated);
            }
            Values::new()
        });
        zero
    })
}

/// The sum of a polynomial of `terms` terms over an array.
fn polynomial(setup: &Setup, terms: usize) -> Function {
    setup.function(32, 2, |b, parameters| {
        let (zero, start) = (b.index(0), b.float(Type::F32, 0.0));
        let sum = b.repeat(zero, parameters[1], b.lanes() as i64, &[start], |b, position, sum| {
            let memory = floats(b, parameters[0], position, 0);
            let (x, highest) = (b.pure(Inst::Load(memory), Type::F32), b.float(Type::F32, 0.5));
            let value = (1..terms).fold(highest, |value, term| {
                let coefficient = b.float(Type::F32, term as f64);
                b.mul_add(value, x, coefficient)
            });
            [b.add(sum[0], value)][..].into()
        });
        let memory = floats(b, parameters[0], zero, 0);
        b.store(memory, sum[0]);
        zero
    })
}

/// Sums of products that some turns of the loop skip, as those of a convolution do at its border.
fn guarded_sums(setup: &Setup, count: usize) -> Function {
    setup.function(32, 3, |b, parameters| {
        let (zero, zeros) = (b.index(0), vec![b.float(Type::F32, 0.0); count]);
        let sums = b.repeat(zero, parameters[1], 1, &zeros, |b, step, sums| {
            let inside = b.lt(parameters[2], step);
            b.branch(inside, |b, inside| {
                let add_square = |(position, &sum)| {
                    let memory = floats(b, parameters[0], step, position);
                    let x = b.pure(Inst::Load(memory), Type::F32);
                    b.mul_add(x, x, sum)
                };
                if inside { sums.iter().enumerate().map(add_square).collect() } else { sums.into() }
            })
        });
        let memory = floats(b, parameters[0], zero, 0);
        sums.into_iter().for_each(|sum| b.store(memory, sum));
        zero
    })
}

/// The instructions of the first loop to end.
fn inner_loop(function: &Function) -> Vec<Instruction> {
    let code = reachable_instructions(&super::compile(function).unwrap().bytes);
    let goes_back = |jump: &&Instruction| jump.op0_kind() == OpKind::NearBranch64 && jump.near_branch64() < jump.ip();
    let latch = code.iter().find(goes_back).unwrap();
    assert_ne!(latch.mnemonic(), Mnemonic::Jmp);
    assert_eq!(latch.near_branch64() % 16, 0);
    code.iter()
        .copied()
        .filter(|instruction| (latch.near_branch64()..=latch.ip()).contains(&instruction.ip()))
        .collect()
}

fn count(code: &[Instruction], mnemonic: Mnemonic) -> usize {
    code.iter().filter(|instruction| instruction.mnemonic() == mnemonic).count()
}

#[test]
fn a_product_tile_has_no_moves_or_spills_in_its_loop() {
    for setup in wide_setups() {
        let columns = setup.unit.registers() / 8;
        let code = inner_loop(&product(&setup, columns));
        let counts = [Mnemonic::Vfmadd231ps, Mnemonic::Vbroadcastss, Mnemonic::Vmovups].map(|kind| count(&code, kind));
        assert_eq!(counts, [6 * columns, 6, columns], "{setup:?}");
        assert!(code.iter().all(|instruction| instruction.memory_base() != Register::RSP), "{setup:?}");
        assert!(code.len() <= 7 * columns + 6 + 6, "{setup:?}");
    }
}

#[test]
fn sums_keep_their_registers_through_a_branch() {
    for setup in wide_setups() {
        let sums = setup.unit.registers() - 2;
        let code = inner_loop(&guarded_sums(&setup, sums));
        assert_eq!([Mnemonic::Vfmadd231ps, Mnemonic::Vmovups].map(|kind| count(&code, kind)), [sums; 2], "{setup:?}");
    }
}

#[test]
fn constants_take_the_spare_registers_and_no_more() {
    for setup in wide_setups() {
        for terms in [8, 50] {
            let code = inner_loop(&polynomial(&setup, terms));
            assert!(code.len() <= terms + 5, "{terms} terms on {setup:?}");
            let from_pool = code.iter().filter(|instruction| instruction.memory_base() == Register::RIP).count();
            assert!(from_pool <= (terms + 5).saturating_sub(setup.unit.registers()), "{terms} terms on {setup:?}");
        }
    }
}

#[test]
fn a_frame_of_many_pages_is_usable_at_both_ends() {
    for setup in wide_setups() {
        let function = setup.function(64, 2, |b, parameters| {
            let frame = b.ordered(Inst::Stack(100_000), Type::Index);
            let ends = [0, 99_992].map(|offset| Memory {
                address: Address::new(frame, offset),
                width: width_of(Type::Index),
                access: Access::Uniform,
            });
            ends.iter().zip(parameters).for_each(|(&end, &value)| b.store(end, value));
            let [low, high] = ends.map(|end| b.ordered(Inst::Load(end), Type::Index));
            b.sub(high, low)
        });
        // SAFETY: the function touches only its frame.
        assert_eq!(unsafe { setup.link([function]).call(&[5, 47]) }, 42);
    }
}
