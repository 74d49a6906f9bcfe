//! What crosses lanes, blocks and functions, and the shape of the code that comes out.

use smallvec::smallvec;

use super::{configurations, integer_like, low_bits};
use crate::codegen::testing::{Setup, compiled, module, setups};
use crate::codegen::{Isa, Machine, assembly_listing, cranelift_listing};
use crate::kernel::Builder;
use crate::kernel::ir::Type::{F32, F64, Flag, I32, I64, Index, Mask};
use crate::kernel::ir::{Access, Address, Binary, Callee, Condition, Conversion, Function, FunctionId};
use crate::kernel::ir::{Inst, Memory, Unary, Unit, Value, Width};

fn scalar(isa: Isa) -> Setup {
    Setup { machine: Machine::host(isa).unwrap(), unit: Unit::Scalar }
}

fn element(base: Value, index: Value, width: Width) -> Memory {
    Memory {
        address: Address { base, index: Some((index, width.bytes() as u8)), offset: 0 },
        width,
        access: Access::Uniform,
    }
}

#[test]
fn shuffles_pick_any_lanes() {
    let mut random = fastrand::Rng::with_seed(1);
    for ty in [I32, F32, I64, F64] {
        for (setup, data_bits) in configurations(ty.bits()) {
            let lanes = setup.unit.lanes(data_bits);
            let regular: [&dyn Fn(usize) -> usize; 7] = [
                &|lane| lane / 2 + lane % 2 * lanes,
                &|lane| lanes / 2 + lane / 2 + lane % 2 * lanes,
                &|lane| 2 * lane,
                &|lane| (lane ^ 1) % lanes,
                &|lane| lane ^ (lanes / 2),
                &|lane| 2 * lanes - 1 - lane,
                &|_| lanes - 1,
            ];
            let mut patterns: Vec<Vec<usize>> = regular.map(|source| (0..lanes).map(source).collect()).into();
            patterns.extend((0..40).map(|i| (0..lanes).map(|_| random.usize(..lanes << (i % 2))).collect()));
            let both: Vec<u64> = (0..2 * lanes).map(|_| low_bits(random.u64(..), ty.bits())).collect();
            let results = setup.map(data_bits, &[(ty, &both[..lanes]), (ty, &both[lanes..])], |b, x| {
                let constants = [0, lanes].map(|first| b.lane_constants(ty, |lane| both[first + lane]));
                let all = [x, &constants].into_iter().flat_map(|x| patterns.iter().map(move |pattern| (x, pattern)));
                all.map(|(x, pattern)| b.shuffle(x[0], x[1], |lane| pattern[lane])).collect()
            });
            for (pattern, result) in patterns.iter().cycle().zip(results) {
                assert!(pattern.iter().map(|&lane| both[lane]).eq(result), "{pattern:?} of {ty:?} on {setup:?}");
            }
        }
    }
}

#[test]
fn lanes_and_masks_pass_through_indices_and_flags() {
    for ty in [I32, I64] {
        for (setup, data_bits) in configurations(ty.bits()) {
            let lanes = setup.unit.lanes(data_bits);
            // The first vector has no negative lane.
            let number = |i: usize| if i >= lanes && i % 3 == 1 { -(i as i64) } else { i as i64 };
            let column: Vec<u64> = (0..4 * lanes).map(|i| low_bits(number(i) as u64, ty.bits())).collect();
            let results = setup.map(data_bits, &[(ty, &column)], |b, x| {
                let (zeros, zero) = (b.constant(ty, 0), b.index(0));
                let negative = b.lt(x[0], zeros);
                let (any, bits) =
                    (b.convert(Conversion::Any, negative, Flag), b.convert(Conversion::MaskBits, negative, Index));
                let (none, last) = (b.unary(Unary::Not, any), b.pure(Inst::Extract(x[0], lanes as u8 - 1), Index));
                let last_is_negative = b.lt(last, zero);
                let counting = b.lane_constants(ty, |lane| 100 + lane as u64);
                let odd = b.lane_constants(Mask, |lane| lane as u64 % 2);
                vec![
                    b.convert(Conversion::Splat, none, Mask),
                    b.convert(Conversion::Splat, bits, ty),
                    b.convert(Conversion::Splat, last_is_negative, Mask),
                    b.pure(Inst::Insert(counting, lanes as u8 / 2, last), ty),
                    b.select(odd, x[0], counting),
                ]
            });
            for i in 0..column.len() {
                let (lane, first) = (i % lanes, i - i % lanes);
                let bits: u64 = (0..lanes).map(|lane| u64::from(number(first + lane) < 0) << lane).sum();
                let (last, counting) = (first + lanes - 1, 100 + lane as u64);
                let inserted = if lane == lanes / 2 { column[last] } else { counting };
                let expected =
                    [(bits == 0).into(), bits, (number(last) < 0).into(), inserted, [counting, column[i]][lane % 2]];
                assert_eq!(results.iter().map(|result| result[i]).collect::<Vec<_>>(), expected, "{ty:?} on {setup:?}");
            }
        }
    }
}

#[test]
fn loops_and_branches_carry_every_type() {
    for ty in [F32, F64] {
        for (setup, data_bits) in configurations(ty.bits()) {
            let (integer, column) = (integer_like(ty), (1..=40).collect::<Vec<u64>>());
            let results = setup.map(data_bits, &[(integer, &column)], |b, x| {
                let (start, end, float) = (b.index(0), b.index(7), b.convert(Conversion::SignedToFloat, x[0], ty));
                let (one, twenty) = (b.float(ty, 1.0), b.float(ty, 20.0));
                let initial = [float, one, x[0], b.lt(float, twenty), b.constant(Flag, 1)];
                let last = b.repeat(start, end, 1, &initial, |b, _, carried| {
                    let &[first, second, count, mask, flag] = carried else { unreachable!() };
                    let count =
                        b.branch(flag, |b, set| smallvec![b.binary_with(Binary::Add, count, if set { 10 } else { 1 })]);
                    let sum = b.add(first, second);
                    smallvec![
                        second,
                        b.select(mask, sum, first),
                        count[0],
                        b.unary(Unary::Not, mask),
                        b.unary(Unary::Not, flag)
                    ]
                });
                vec![b.convert(Conversion::FloatToSigned, last[1], integer), last[2], last[3]]
            });
            for (i, &x) in column.iter().enumerate() {
                let step = |(first, second, mask), _| (second, if mask { first + second } else { first }, !mask);
                let (_, second, mask) = (0..7).fold((x, 1, x < 20), step);
                assert_eq!([results[0][i], results[1][i], results[2][i]], [second, x + 43, mask.into()], "{setup:?}");
            }
        }
    }
}

#[test]
fn functions_reach_each_other_their_tables_and_large_frames() {
    static SQUARES: [u32; 5] = [0, 1, 4, 9, 16];
    static CUBES: [u32; 4] = [0, 1, 8, 27];
    extern "C" fn double(x: usize) -> usize {
        2 * x
    }
    for setup in setups() {
        let leaf = setup.function(32, 6, |b, x| {
            let [square, cube] = [&SQUARES[..], &CUBES].map(|table| {
                let table = b.pure(Inst::Table(table), Index);
                b.pure(Inst::Load(element(table, x[0], Width::Bits32)), Index)
            });
            let [small, large] = [8, 100_000].map(|bytes| b.ordered(Inst::Stack(bytes), Index));
            let places = [
                element(small, x[1], Width::Bits64),
                element(large, x[1], Width::Bits64),
                element(large, x[5], Width::Bits64),
            ];
            places.into_iter().zip([square, cube, x[4]]).for_each(|(place, value)| b.store(place, value));
            let misalignment = b.binary_with(Binary::And, large, 15);
            places.into_iter().fold(misalignment, |sum, place| {
                let value = b.ordered(Inst::Load(place), Index);
                b.add(sum, value)
            })
        });
        let entry = Setup { unit: Unit::Scalar, ..setup.clone() }.function(64, 2, |b, x| {
            let (id, zero) = (FunctionId::from_u32(0), b.index(0));
            let early = b.compare(Condition::Eq, x[0], zero);
            b.return_if(early, zero);
            let [position, hundred, far] = [2, 100, 12_000].map(|value| b.index(value));
            let direct = b.call(Callee::Function(id), &[position, zero, zero, zero, hundred, far]);
            let address = b.pure(Inst::FunctionAddress(id), Index);
            let indirect = b.call(Callee::Pointer(address), &[x[0], zero, zero, zero, direct, far]);
            b.call(Callee::Pointer(x[1]), &[indirect])
        });
        let callable = setup.link([leaf, entry]);
        // SAFETY: the positions are inside the tables, and the pointer is to a function of one index.
        let results = [0, 3].map(|position| unsafe { callable.call(&[position, double as *const () as usize]) });
        assert_eq!(results, [0, 2 * (9 + 27 + 4 + 8 + 100)], "{setup:?}");
    }
}

#[test]
fn a_constant_index_may_reach_past_32_bits() {
    for setup in setups() {
        let callable = setup.link([setup.function(32, 1, |b, x| {
            let far = b.index(1 << 33);
            b.pure(Inst::Load(element(x[0], far, Width::Bits64)), Index)
        })]);
        let word = 7usize;
        // SAFETY: the base and the index add up to the address of `word`.
        assert_eq!(unsafe { callable.call(&[(&raw const word as usize).wrapping_sub(8 << 33)]) }, 7, "{setup:?}");
    }
}

#[test]
fn a_module_compiles_to_the_same_code_on_several_threads() {
    let setup = scalar(Isa::Native);
    let chain = |length: i64| {
        setup.function(64, 1, |b, x| (0..length).fold(x[0], |sum, term| b.binary_with(Binary::Xor, sum, term)))
    };
    let lengths: [i64; 150] = std::array::from_fn(|number| 20 + number as i64 * 37 % 400);
    let together = compiled(lengths.map(chain), &setup.machine);
    for ((_, code), length) in together.functions.iter().zip(lengths) {
        assert_eq!(*code, compiled([chain(length)], &setup.machine).functions[0].1);
    }
}

/// A loop over a state of floats, with each thing that Cranelift would branch on or move to a general register.
fn scalar_loop(setup: &Setup) -> Function {
    setup.function(64, 2, |b, x| {
        let (zero, initial) = (b.index(0), b.float(F32, 1.5));
        let last = b.repeat(zero, x[1], 1, &[initial], |b: &mut Builder, position, state| {
            let input = b.pure(Inst::Load(element(x[0], position, Width::Bits32)), F32);
            let (half, bits) = (b.float(F32, 0.5), b.convert(Conversion::Bitcast, input, I32));
            let doubled = b.binary_with(Binary::Add, bits, 1 << 23);
            let (doubled, halved) = (b.convert(Conversion::Bitcast, doubled, F32), b.mul(half, state[0]));
            let (below, negated) = (b.lt(input, halved), b.unary(Unary::Negate, doubled));
            let chosen = b.select(below, negated, halved);
            smallvec![b.binary(Binary::Max, chosen, input)]
        });
        b.store(element(x[0], zero, Width::Bits32), last[0]);
        zero
    })
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_scalar_loop_has_one_branch_and_keeps_floats_in_their_registers() {
    for setup in setups().into_iter().filter(|setup| setup.unit == Unit::Scalar) {
        let listing = assembly_listing(&module([scalar_loop(&setup)]), &setup.machine).unwrap();
        let mnemonics: Vec<_> = listing.lines().skip(1).flat_map(|line| line.split_whitespace().nth(1)).collect();
        assert_eq!(mnemonics.iter().filter(|name| name.starts_with('j')).collect::<Vec<_>>(), [&"jl"], "{listing}");
        assert!(!mnemonics.iter().any(|name| name.ends_with("movd") || name.starts_with("set")), "{listing}");
        assert_eq!(mnemonics.last(), Some(&"ret"), "constants are not instructions: {listing}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn only_the_native_instruction_set_uses_avx512() {
    for isa in [Isa::Native, Isa::Avx2, Isa::Portable] {
        let Ok(machine) = Machine::host(isa) else { continue };
        let setup = Setup { machine, unit: Unit::Vector128 };
        let function = setup.function(64, 1, |b, x| {
            let lanes = b.convert(Conversion::Splat, x[0], I64);
            let square = b.mul(lanes, lanes);
            b.pure(Inst::Extract(square, 1), Index)
        });
        let listing = assembly_listing(&module([function]), &setup.machine).unwrap();
        assert_eq!(listing.contains("vpmullq"), setup.machine.target().vector == Unit::Avx512, "{isa:?}: {listing}");
    }
}

#[test]
fn listings_show_each_stage() {
    let setup = scalar(Isa::Portable);
    let module = module([scalar_loop(&setup)]);
    let kernel = module.to_string();
    for line in ["function0 test (entry): scalar x1", "jump block1(0, 1.5)", "f32 = load bits32 [v0 + v4 * 4] uniform"]
    {
        assert!(kernel.contains(line), "{kernel}");
    }
    assert!(cranelift_listing(&module, &setup.machine).unwrap().contains("fmul"));
}
