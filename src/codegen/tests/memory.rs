//! Every load and store, on memory between two pages that fault when touched.

use memmap2::MmapMut;

use super::{configurations, low_bits, signed};
use crate::codegen::testing::{Callable, Setup, little_endian, width_of};
use crate::kernel::Builder;
use crate::kernel::ir::{Access, Address, Condition, Inst, Memory, Type, Value, Width};

/// A multiple of any system's page.
const PAGE: usize = 1 << 16;

/// The address's own index and offset, which the base makes up for.
const INDEX: usize = 5;
const OFFSET: i32 = -24;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Uniform,
    Contiguous,
    Indexed(Type),
}

#[derive(Clone, Copy, Debug)]
struct Case {
    ty: Type,
    width: Width,
    kind: Kind,
    /// The active lanes, if they are a constant.
    mask: Option<u32>,
}

/// What a test function reads its operands from, and writes a loaded value to.
#[derive(Default)]
#[repr(C)]
struct Operands {
    data: [u64; 8],
    offsets: [u64; 8],
    mask: [u32; 16],
}

#[test]
fn loads_and_stores_touch_only_their_active_lanes() {
    let (mut pages, mut random) = (guarded_page(), fastrand::Rng::with_seed(1));
    let page = &mut pages[PAGE..2 * PAGE];
    random.fill(page);
    for (setup, data_bits) in configurations(32) {
        let lanes = setup.unit.lanes(data_bits);
        for case in cases(lanes, data_bits) {
            let functions = [false, true].map(|store| function(&setup, data_bits, case, store));
            for round in 0..if case.mask.is_some() { 2 } else { 12 } {
                let all = (1 << lanes) - 1;
                let mask = case.mask.unwrap_or([0, all].get(round / 2).copied().unwrap_or(random.u32(..=all)));
                let passed = check(case, lanes, mask, round % 2 == 0, &functions, page, &mut random);
                assert_eq!(passed, [true; 2], "load and store of {case:?} with mask {mask:b} of {lanes} on {setup:?}");
            }
        }
    }
}

fn cases(lanes: usize, data_bits: u32) -> Vec<Case> {
    let all = (1u32 << lanes) - 1;
    let mut masks = [0, 1, 3, all >> 1, all, all - 1, 0x5a5a].map(|mask| Some(mask & all)).to_vec();
    masks.push(None);
    masks.sort();
    masks.dedup();
    let narrow = [Width::I8, Width::U8, Width::I16, Width::U16, Width::Bits32];
    let data = narrow.map(|width| (Type::I32, width)).into_iter();
    let data = data.chain([Type::F32, Type::I64, Type::F64].map(|ty| (ty, width_of(ty))));
    let mut cases = Vec::new();
    for width in narrow.into_iter().chain([Width::Bits64]) {
        cases.push(Case { ty: Type::Index, width, kind: Kind::Uniform, mask: Some(1) });
    }
    for (ty, width) in data.filter(|(ty, _)| ty.bits() <= data_bits) {
        cases.push(Case { ty, width, kind: Kind::Uniform, mask: Some(1) });
        cases.extend(masks.iter().map(|&mask| Case { ty, width, kind: Kind::Contiguous, mask }));
        for offsets in [Type::I32, Type::I64].into_iter().filter(|ty| ty.bits() <= data_bits) {
            cases.extend([None, Some(all), Some(all >> 1)].map(|mask| Case {
                ty,
                width,
                kind: Kind::Indexed(offsets),
                mask,
            }));
        }
    }
    cases
}

/// A function of a base, an index and the [`Operands`].
fn function(setup: &Setup, data_bits: u32, case: Case, store: bool) -> Callable {
    setup.link([setup.function(data_bits, 3, |b, parameters| {
        let whole = Access::Contiguous { mask: b.first_lanes(b.lanes()) };
        let operand = |offset, ty| {
            let access = if ty == Type::Index { Access::Uniform } else { whole };
            Memory { address: Address::new(parameters[2], offset), width: width_of(ty), access }
        };
        let read = |b: &mut Builder, offset, ty| -> Value { b.pure(Inst::Load(operand(offset, ty)), ty) };
        let (mask, zero) = (read(b, 128, Type::I32), b.constant(Type::I32, 0));
        let mask = match case.mask {
            Some(active) => b.lane_constants(Type::Mask, |lane| (active >> lane).into()),
            None => b.compare(Condition::Ne, mask, zero),
        };
        let access = match case.kind {
            Kind::Uniform => Access::Uniform,
            Kind::Contiguous => Access::Contiguous { mask },
            Kind::Indexed(ty) => Access::Indexed { offsets: read(b, 64, ty), scale: case.width.bytes() as u8, mask },
        };
        let address = Address { base: parameters[0], index: Some((parameters[1], 8)), offset: OFFSET };
        let memory = Memory { address, width: case.width, access };
        let (from, to) = if store { (operand(0, case.ty), memory) } else { (memory, operand(0, case.ty)) };
        let value = b.ordered(Inst::Load(from), case.ty);
        b.store(to, value);
        b.index(0)
    })])
}

/// Whether the load and the store were right, with the active lanes against one end of the page.
fn check(
    case: Case,
    lanes: usize,
    mask: u32,
    at_start: bool,
    [load, store]: &[Callable; 2],
    page: &mut [u8],
    random: &mut fastrand::Rng,
) -> [bool; 2] {
    let (size, register) = (case.width.bytes(), width_of(case.ty).bytes());
    let is_active = |lane: usize| mask >> lane & 1 == 1;
    // Indexed lanes collide often, which shows the order of stores.
    let offset = |lane| match case.kind {
        Kind::Uniform | Kind::Contiguous => lane as i64,
        Kind::Indexed(_) if is_active(lane) => random.i64(-3..=3),
        Kind::Indexed(_) => [100, -100][usize::from(at_start)],
    };
    let offsets: Vec<i64> = (0..lanes).map(offset).collect();
    let active = (0..lanes).filter(|&lane| is_active(lane)).map(|lane| offsets[lane]);
    let origin =
        if at_start { -active.min().unwrap_or(99) } else { (PAGE / size) as i64 - 1 - active.max().unwrap_or(-1) };
    let place = |lane: usize| (origin + offsets[lane]) as usize * size;

    let mut operands = Operands { data: std::array::from_fn(|_| random.u64(..)), ..Operands::default() };
    operands.mask = std::array::from_fn(|lane| is_active(lane).into());
    if let Kind::Indexed(ty) = case.kind {
        let slots = bytemuck::cast_slice_mut::<_, u8>(&mut operands.offsets).chunks_mut(width_of(ty).bytes());
        slots.zip(&offsets).for_each(|(slot, offset)| slot.copy_from_slice(&offset.to_le_bytes()[..slot.len()]));
    }
    let run = |function: &Callable, page: &mut [u8], operands: &mut Operands| {
        let base = page.as_mut_ptr() as i64 + origin * size as i64 - 8 * INDEX as i64 - i64::from(OFFSET);
        // SAFETY: every active lane is inside `page`, and `operands` has room for a vector in each field.
        unsafe { function.call(&[base as usize, INDEX, std::ptr::from_mut(operands) as usize]) };
        bytemuck::cast_slice::<_, u8>(&operands.data).chunks(register).map(little_endian).collect::<Vec<_>>()
    };

    let mut expected_page = page.to_vec();
    let stored = run(store, page, &mut operands);
    for lane in (0..lanes).filter(|&lane| is_active(lane)) {
        expected_page[place(lane)..][..size].copy_from_slice(&stored[lane].to_le_bytes()[..size]);
    }
    let loaded = run(load, page, &mut operands);
    let expected_lane = |lane: usize| {
        let lane = if case.kind == Kind::Uniform { 0 } else { lane };
        let bits = if is_active(lane) { little_endian(&page[place(lane)..][..size]) } else { 0 };
        let is_signed = matches!(case.width, Width::I8 | Width::I16);
        low_bits(if is_signed { signed(bits, 8 * size as u32) as u64 } else { bits }, case.ty.bits())
    };
    let loaded_lanes = if case.ty == Type::Index { 1 } else { lanes };
    [(0..loaded_lanes).all(|lane| loaded[lane] == expected_lane(lane)), *page == *expected_page]
}

/// Three pages, of which only the middle one may be touched.
fn guarded_page() -> MmapMut {
    unsafe extern "C" {
        fn mprotect(address: *mut u8, length: usize, protection: i32) -> i32;
    }
    let mut pages = MmapMut::map_anon(3 * PAGE).unwrap();
    for start in [0, 2 * PAGE] {
        // SAFETY: the range is whole pages of a mapping that this function owns.
        assert_eq!(unsafe { mprotect(pages.as_mut_ptr().add(start), PAGE, 0) }, 0);
    }
    pages
}
