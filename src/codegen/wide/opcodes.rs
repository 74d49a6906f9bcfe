//! The instructions that leaves use, each with its encoding as the processor's manual gives it.

/// An opcode and the ways in which it can be encoded. With neither `VEX` nor `EVEX` it has the legacy encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Opcode {
    /// The mandatory prefix as VEX numbers it: none, `66`, `f3`, `f2`.
    pub prefix: u8,
    /// The escape as VEX numbers it: none, `0f`, `0f 38`, `0f 3a`.
    pub map: u8,
    pub byte: u8,
    /// What stands in the register field of the ModRM byte, if no register does.
    pub digit: Option<u8>,
    /// The bytes of the memory operand with the shortest vectors.
    accessed: u8,
    flags: u32,
}

pub const VEX: u32 = 1;
pub const EVEX: u32 = 1 << 1;
const BOTH: u32 = VEX | EVEX;
/// The width bit is set in every encoding, or only with EVEX.
pub const W: u32 = 1 << 2;
pub const EVEX_W: u32 = 1 << 3;
/// The length field is always 0, or always 1.
pub const L0: u32 = 1 << 4;
pub const L1: u32 = 1 << 5;
/// The immediate: a byte, four bytes, or the number of the mask's vector register.
pub const IB: u32 = 1 << 6;
pub const ID: u32 = 1 << 7;
pub const IS4: u32 = 1 << 8;
/// The test is added to the opcode.
pub const CONDITIONAL: u32 = 1 << 9;
/// An operand is a byte of a general register.
pub const BYTE: u32 = 1 << 10;
/// The last operand may come from memory in place of a register.
pub const MEMORY: u32 = 1 << 11;
/// The operand that may be in memory is the one that is written.
pub const REVERSED: u32 = 1 << 12;
/// The instruction works on, and can broadcast, lanes of this many bits.
const B32: u32 = 1 << 13;
const B64: u32 = 1 << 14;
/// The mask picks between operands, so it zeroes nothing.
pub const BLENDS: u32 = 1 << 15;
/// The memory operand does not grow with the vectors.
const FIXED_SIZE: u32 = 1 << 16;

impl Opcode {
    /// Whether any of the flags is set.
    pub fn has(self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    /// The size of an element that can be broadcast from memory, or zero.
    pub fn broadcast_bytes(self) -> usize {
        4 * usize::from(self.has(B32)) + 8 * usize::from(self.has(B64))
    }

    /// The size of the memory operand, which is also the unit of EVEX's short displacements.
    pub fn memory_bytes(self, vector_bytes: usize) -> usize {
        usize::from(self.accessed) * if self.has(FIXED_SIZE) { 1 } else { vector_bytes / 16 }
    }

    const fn digit(self, digit: u8) -> Self {
        Self { digit: Some(digit), ..self }
    }

    const fn accessing(self, bytes: u8) -> Self {
        Self { accessed: bytes, flags: self.flags | FIXED_SIZE, ..self }
    }

    /// The memory operand is one in so many parts of a vector.
    const fn accessing_part(self, parts: u8) -> Self {
        Self { accessed: 16 / parts, ..self }
    }
}

/// `bytes` are the prefix, the escape and the opcode, in order.
const fn opcode(bytes: u32, flags: u32) -> Opcode {
    let (map, prefix) = match bytes.to_be_bytes() {
        [prefix, 0x0f, 0x38, _] => (2, prefix),
        [prefix, 0x0f, 0x3a, _] => (3, prefix),
        [_, prefix, 0x0f, _] => (1, prefix),
        [_, _, prefix, _] => (0, prefix),
    };
    let prefix = match prefix {
        0x66 => 1,
        0xf3 => 2,
        0xf2 => 3,
        _ => 0,
    };
    Opcode { prefix, map, byte: bytes as u8, digit: None, accessed: 16, flags }
}

/// A fused multiply-add in the forms 132, 213 and 231.
pub fn fused(double: bool, negate_product: bool, negate_addend: bool) -> [Opcode; 3] {
    let variant = 4 * u32::from(negate_product) + 2 * u32::from(negate_addend);
    let flags = BOTH | MEMORY | if double { W | B64 } else { B32 };
    [0x660f3898, 0x660f38a8, 0x660f38b8].map(|form| opcode(form + variant, flags))
}

// General registers.
pub const MOV: Opcode = opcode(0x8b, W | MEMORY);
pub const MOV32: Opcode = opcode(0x8b, MEMORY);
pub const MOV_IMMEDIATE: Opcode = opcode(0xc7, W | MEMORY | ID).digit(0);
pub const MOV32_IMMEDIATE: Opcode = opcode(0xc7, MEMORY | ID).digit(0);
pub const MOV_STORE: Opcode = opcode(0x89, W | REVERSED);
pub const MOV32_STORE: Opcode = opcode(0x89, REVERSED);
pub const MOV16_STORE: Opcode = opcode(0x6689, REVERSED);
pub const MOV8_STORE: Opcode = opcode(0x88, BYTE | REVERSED);
pub const MOVSX8: Opcode = opcode(0x0fbe, W | BYTE | MEMORY);
pub const MOVZX8: Opcode = opcode(0x0fb6, BYTE | MEMORY);
pub const MOVSX16: Opcode = opcode(0x0fbf, W | MEMORY);
pub const MOVZX16: Opcode = opcode(0x0fb7, MEMORY);
pub const MOVSXD: Opcode = opcode(0x63, W | MEMORY);
pub const XCHG: Opcode = opcode(0x87, W);
pub const LEA: Opcode = opcode(0x8d, W);
pub const PREFETCHT0: Opcode = opcode(0x0f18, 0).digit(1);
pub const SUB: Opcode = opcode(0x2b, W | MEMORY);
pub const SUB_IMMEDIATE: Opcode = opcode(0x81, W | MEMORY | ID).digit(5);
pub const NEG: Opcode = opcode(0xf7, W | MEMORY).digit(3);
pub const IMUL: Opcode = opcode(0x0faf, W | MEMORY);
pub const IMUL_IMMEDIATE: Opcode = opcode(0x69, W | MEMORY | ID);
pub const MULX: Opcode = opcode(0xf20f38f6, VEX | W | L0);
pub const DIV: Opcode = opcode(0xf7, W).digit(6);
pub const IDIV: Opcode = opcode(0xf7, W).digit(7);
pub const NOT: Opcode = opcode(0xf7, W | MEMORY).digit(2);
pub const AND: Opcode = opcode(0x23, W | MEMORY);
pub const AND_IMMEDIATE: Opcode = opcode(0x81, W | MEMORY | ID).digit(4);
pub const OR: Opcode = opcode(0x0b, W | MEMORY);
pub const OR_IMMEDIATE: Opcode = opcode(0x81, W | MEMORY | ID).digit(1);
pub const XOR: Opcode = opcode(0x33, W | MEMORY);
pub const XOR_IMMEDIATE: Opcode = opcode(0x81, W | MEMORY | ID).digit(6);
pub const SHL: Opcode = opcode(0xc1, W | MEMORY | IB).digit(4);
pub const SHR: Opcode = opcode(0xc1, W | MEMORY | IB).digit(5);
pub const SAR: Opcode = opcode(0xc1, W | MEMORY | IB).digit(7);
pub const SHLX: Opcode = opcode(0x660f38f7, VEX | W | L0 | MEMORY);
pub const SHRX: Opcode = opcode(0xf20f38f7, VEX | W | L0 | MEMORY);
pub const SARX: Opcode = opcode(0xf30f38f7, VEX | W | L0 | MEMORY);
pub const RORX: Opcode = opcode(0xf20f3af0, VEX | W | L0 | MEMORY | IB);
pub const POPCNT: Opcode = opcode(0xf30fb8, W | MEMORY);
pub const LZCNT: Opcode = opcode(0xf30fbd, W | MEMORY);
pub const CMP: Opcode = opcode(0x3b, W | MEMORY);
pub const CMP_IMMEDIATE: Opcode = opcode(0x81, W | MEMORY | ID).digit(7);
pub const TEST: Opcode = opcode(0x85, W | MEMORY);
pub const SETCC: Opcode = opcode(0x0f90, BYTE | MEMORY | CONDITIONAL);
pub const CMOVCC: Opcode = opcode(0x0f40, W | MEMORY | CONDITIONAL);

// Mask registers.
pub const KMOVW: Opcode = opcode(0x0f90, VEX | L0 | MEMORY);
pub const KMOVW_STORE: Opcode = opcode(0x0f91, VEX | L0 | REVERSED);
pub const KMOVW_TO_GENERAL: Opcode = opcode(0x0f93, VEX | L0);
pub const KMOVW_FROM_GENERAL: Opcode = opcode(0x0f92, VEX | L0);
pub const KMOVB_FROM_GENERAL: Opcode = opcode(0x660f92, VEX | L0);
pub const KNOTB: Opcode = opcode(0x660f44, VEX | L0);
pub const KNOTW: Opcode = opcode(0x0f44, VEX | L0);
pub const KANDW: Opcode = opcode(0x0f41, VEX | L1);
pub const KANDNW: Opcode = opcode(0x0f42, VEX | L1);
pub const KORW: Opcode = opcode(0x0f45, VEX | L1);
pub const KXORW: Opcode = opcode(0x0f47, VEX | L1);
pub const KXNORW: Opcode = opcode(0x0f46, VEX | L1);
pub const KORTESTW: Opcode = opcode(0x0f98, VEX | L0);

// Loads and stores.
pub const VMOVUPS: Opcode = opcode(0x0f10, BOTH | MEMORY);
pub const VMOVUPD: Opcode = opcode(0x660f10, BOTH | EVEX_W | MEMORY);
pub const VMOVUPS_STORE: Opcode = opcode(0x0f11, BOTH | REVERSED);
pub const VMOVUPD_STORE: Opcode = opcode(0x660f11, BOTH | EVEX_W | REVERSED);
pub const VMOVSS: Opcode = opcode(0xf30f10, BOTH | L0).accessing(4);
pub const VMOVSD: Opcode = opcode(0xf20f10, BOTH | EVEX_W | L0).accessing(8);
pub const VMOVSS_STORE: Opcode = opcode(0xf30f11, BOTH | L0 | REVERSED).accessing(4);
pub const VMOVSD_STORE: Opcode = opcode(0xf20f11, BOTH | EVEX_W | L0 | REVERSED).accessing(8);
pub const VMASKMOVPS: Opcode = opcode(0x660f382c, VEX);
pub const VMASKMOVPD: Opcode = opcode(0x660f382d, VEX);
pub const VMASKMOVPS_STORE: Opcode = opcode(0x660f382e, VEX | REVERSED);
pub const VMASKMOVPD_STORE: Opcode = opcode(0x660f382f, VEX | REVERSED);
pub const VGATHERDPS: Opcode = opcode(0x660f3892, BOTH).accessing(4);
pub const VGATHERDPD: Opcode = opcode(0x660f3892, BOTH | W).accessing(8);
pub const VGATHERQPS: Opcode = opcode(0x660f3893, BOTH).accessing(4);
pub const VGATHERQPD: Opcode = opcode(0x660f3893, BOTH | W).accessing(8);
pub const VSCATTERDPS: Opcode = opcode(0x660f38a2, EVEX | REVERSED).accessing(4);
pub const VSCATTERDPD: Opcode = opcode(0x660f38a2, EVEX | W | REVERSED).accessing(8);
pub const VSCATTERQPS: Opcode = opcode(0x660f38a3, EVEX | REVERSED).accessing(4);
pub const VSCATTERQPD: Opcode = opcode(0x660f38a3, EVEX | W | REVERSED).accessing(8);

// Floats.
pub const VADDPS: Opcode = opcode(0x0f58, BOTH | MEMORY | B32);
pub const VADDPD: Opcode = opcode(0x660f58, BOTH | EVEX_W | MEMORY | B64);
pub const VSUBPS: Opcode = opcode(0x0f5c, BOTH | MEMORY | B32);
pub const VSUBPD: Opcode = opcode(0x660f5c, BOTH | EVEX_W | MEMORY | B64);
pub const VMULPS: Opcode = opcode(0x0f59, BOTH | MEMORY | B32);
pub const VMULPD: Opcode = opcode(0x660f59, BOTH | EVEX_W | MEMORY | B64);
pub const VDIVPS: Opcode = opcode(0x0f5e, BOTH | MEMORY | B32);
pub const VDIVPD: Opcode = opcode(0x660f5e, BOTH | EVEX_W | MEMORY | B64);
pub const VSQRTPS: Opcode = opcode(0x0f51, BOTH | MEMORY | B32);
pub const VSQRTPD: Opcode = opcode(0x660f51, BOTH | EVEX_W | MEMORY | B64);
pub const VMINPS: Opcode = opcode(0x0f5d, BOTH | MEMORY | B32);
pub const VMINPD: Opcode = opcode(0x660f5d, BOTH | EVEX_W | MEMORY | B64);
pub const VMAXPS: Opcode = opcode(0x0f5f, BOTH | MEMORY | B32);
pub const VMAXPD: Opcode = opcode(0x660f5f, BOTH | EVEX_W | MEMORY | B64);
pub const VRANGEPS: Opcode = opcode(0x660f3a50, EVEX | MEMORY | B32 | IB);
pub const VRANGEPD: Opcode = opcode(0x660f3a50, EVEX | W | MEMORY | B64 | IB);
pub const VROUNDPS: Opcode = opcode(0x660f3a08, BOTH | MEMORY | B32 | IB);
pub const VROUNDPD: Opcode = opcode(0x660f3a09, BOTH | EVEX_W | MEMORY | B64 | IB);
pub const VSCALEFPS: Opcode = opcode(0x660f382c, EVEX | MEMORY | B32);
pub const VSCALEFPD: Opcode = opcode(0x660f382c, EVEX | W | MEMORY | B64);
pub const VGETEXPPS: Opcode = opcode(0x660f3842, EVEX | MEMORY | B32);
pub const VGETEXPPD: Opcode = opcode(0x660f3842, EVEX | W | MEMORY | B64);
pub const VGETMANTPS: Opcode = opcode(0x660f3a26, EVEX | MEMORY | B32 | IB);
pub const VGETMANTPD: Opcode = opcode(0x660f3a26, EVEX | W | MEMORY | B64 | IB);
pub const VRSQRT14PS: Opcode = opcode(0x660f384e, EVEX | MEMORY | B32);
pub const VRSQRT14PD: Opcode = opcode(0x660f384e, EVEX | W | MEMORY | B64);

// Integers.
pub const VPADDD: Opcode = opcode(0x660ffe, BOTH | MEMORY | B32);
pub const VPADDQ: Opcode = opcode(0x660fd4, BOTH | EVEX_W | MEMORY | B64);
pub const VPSUBD: Opcode = opcode(0x660ffa, BOTH | MEMORY | B32);
pub const VPSUBQ: Opcode = opcode(0x660ffb, BOTH | EVEX_W | MEMORY | B64);
pub const VPMULLD: Opcode = opcode(0x660f3840, BOTH | MEMORY | B32);
pub const VPMULLQ: Opcode = opcode(0x660f3840, EVEX | W | MEMORY | B64);
pub const VPMULUDQ: Opcode = opcode(0x660ff4, BOTH | EVEX_W | MEMORY | B64);
pub const VPABSD: Opcode = opcode(0x660f381e, BOTH | MEMORY | B32);
pub const VPABSQ: Opcode = opcode(0x660f381f, EVEX | W | MEMORY | B64);
pub const VPMINSD: Opcode = opcode(0x660f3839, BOTH | MEMORY | B32);
pub const VPMINSQ: Opcode = opcode(0x660f3839, EVEX | W | MEMORY | B64);
pub const VPMAXSD: Opcode = opcode(0x660f383d, BOTH | MEMORY | B32);
pub const VPMAXSQ: Opcode = opcode(0x660f383d, EVEX | W | MEMORY | B64);
pub const VPMINUD: Opcode = opcode(0x660f383b, BOTH | MEMORY | B32);
pub const VPMINUQ: Opcode = opcode(0x660f383b, EVEX | W | MEMORY | B64);
pub const VPMAXUD: Opcode = opcode(0x660f383f, BOTH | MEMORY | B32);
pub const VPMAXUQ: Opcode = opcode(0x660f383f, EVEX | W | MEMORY | B64);
pub const VPOPCNTD: Opcode = opcode(0x660f3855, EVEX | MEMORY | B32);
pub const VPOPCNTQ: Opcode = opcode(0x660f3855, EVEX | W | MEMORY | B64);
pub const VPLZCNTD: Opcode = opcode(0x660f3844, EVEX | MEMORY | B32);
pub const VPLZCNTQ: Opcode = opcode(0x660f3844, EVEX | W | MEMORY | B64);

// Parts of 32-bit lanes.
pub const VPADDB: Opcode = opcode(0x660ffc, BOTH | MEMORY);
pub const VPADDW: Opcode = opcode(0x660ffd, BOTH | MEMORY);
pub const VPSUBB: Opcode = opcode(0x660ff8, BOTH | MEMORY);
pub const VPSUBW: Opcode = opcode(0x660ff9, BOTH | MEMORY);
pub const VPMULLW: Opcode = opcode(0x660fd5, BOTH | MEMORY);
pub const VPMINSB: Opcode = opcode(0x660f3838, BOTH | MEMORY);
pub const VPMINSW: Opcode = opcode(0x660fea, BOTH | MEMORY);
pub const VPMAXSB: Opcode = opcode(0x660f383c, BOTH | MEMORY);
pub const VPMAXSW: Opcode = opcode(0x660fee, BOTH | MEMORY);
pub const VPMINUB: Opcode = opcode(0x660fda, BOTH | MEMORY);
pub const VPMINUW: Opcode = opcode(0x660f383a, BOTH | MEMORY);
pub const VPMAXUB: Opcode = opcode(0x660fde, BOTH | MEMORY);
pub const VPMAXUW: Opcode = opcode(0x660f383e, BOTH | MEMORY);

// Bits.
pub const VANDPS: Opcode = opcode(0x0f54, BOTH | MEMORY | B32);
pub const VANDPD: Opcode = opcode(0x660f54, BOTH | EVEX_W | MEMORY | B64);
pub const VANDNPS: Opcode = opcode(0x0f55, BOTH | MEMORY | B32);
pub const VANDNPD: Opcode = opcode(0x660f55, BOTH | EVEX_W | MEMORY | B64);
pub const VORPS: Opcode = opcode(0x0f56, BOTH | MEMORY | B32);
pub const VORPD: Opcode = opcode(0x660f56, BOTH | EVEX_W | MEMORY | B64);
pub const VXORPS: Opcode = opcode(0x0f57, BOTH | MEMORY | B32);
pub const VXORPD: Opcode = opcode(0x660f57, BOTH | EVEX_W | MEMORY | B64);
pub const VPTERNLOGD: Opcode = opcode(0x660f3a25, EVEX | MEMORY | B32 | IB);
pub const VPTERNLOGQ: Opcode = opcode(0x660f3a25, EVEX | W | MEMORY | B64 | IB);
pub const VPSLLD: Opcode = opcode(0x660f72, BOTH | B32 | IB).digit(6);
pub const VPSLLQ: Opcode = opcode(0x660f73, BOTH | EVEX_W | B64 | IB).digit(6);
pub const VPSRLD: Opcode = opcode(0x660f72, BOTH | B32 | IB).digit(2);
pub const VPSRLQ: Opcode = opcode(0x660f73, BOTH | EVEX_W | B64 | IB).digit(2);
pub const VPSRAD: Opcode = opcode(0x660f72, BOTH | B32 | IB).digit(4);
pub const VPSRAQ: Opcode = opcode(0x660f72, EVEX | W | MEMORY | B64 | IB).digit(4);
pub const VPROLD: Opcode = opcode(0x660f72, EVEX | MEMORY | B32 | IB).digit(1);
pub const VPROLQ: Opcode = opcode(0x660f72, EVEX | W | MEMORY | B64 | IB).digit(1);
pub const VPSLLVD: Opcode = opcode(0x660f3847, BOTH | MEMORY | B32);
pub const VPSLLVQ: Opcode = opcode(0x660f3847, BOTH | W | MEMORY | B64);
pub const VPSRLVD: Opcode = opcode(0x660f3845, BOTH | MEMORY | B32);
pub const VPSRLVQ: Opcode = opcode(0x660f3845, BOTH | W | MEMORY | B64);
pub const VPSRAVD: Opcode = opcode(0x660f3846, BOTH | MEMORY | B32);
pub const VPSRAVQ: Opcode = opcode(0x660f3846, EVEX | W | MEMORY | B64);
pub const VPROLVD: Opcode = opcode(0x660f3815, EVEX | MEMORY | B32);
pub const VPROLVQ: Opcode = opcode(0x660f3815, EVEX | W | MEMORY | B64);

// Comparisons and blends.
pub const VCMPPS: Opcode = opcode(0x0fc2, BOTH | MEMORY | B32 | IB);
pub const VCMPPD: Opcode = opcode(0x660fc2, BOTH | EVEX_W | MEMORY | B64 | IB);
pub const VPCMPD: Opcode = opcode(0x660f3a1f, EVEX | MEMORY | B32 | IB);
pub const VPCMPQ: Opcode = opcode(0x660f3a1f, EVEX | W | MEMORY | B64 | IB);
pub const VPCMPUD: Opcode = opcode(0x660f3a1e, EVEX | MEMORY | B32 | IB);
pub const VPCMPUQ: Opcode = opcode(0x660f3a1e, EVEX | W | MEMORY | B64 | IB);
pub const VPCMPEQD: Opcode = opcode(0x660f76, VEX | MEMORY);
pub const VPCMPEQQ: Opcode = opcode(0x660f3829, VEX | MEMORY);
pub const VPCMPGTD: Opcode = opcode(0x660f66, VEX | MEMORY);
pub const VPCMPGTQ: Opcode = opcode(0x660f3837, VEX | MEMORY);
pub const VTESTPS: Opcode = opcode(0x660f380e, VEX | MEMORY);
pub const VMOVMSKPS: Opcode = opcode(0x0f50, VEX);
pub const VMOVMSKPD: Opcode = opcode(0x660f50, VEX);
pub const VBLENDPS: Opcode = opcode(0x660f3a0c, VEX | MEMORY | IB);
pub const VBLENDVPS: Opcode = opcode(0x660f3a4a, VEX | MEMORY | IS4);
pub const VBLENDMPS: Opcode = opcode(0x660f3865, EVEX | MEMORY | B32 | BLENDS);
pub const VBLENDMPD: Opcode = opcode(0x660f3865, EVEX | W | MEMORY | B64 | BLENDS);

// Conversions.
pub const VPMOVSXBD: Opcode = opcode(0x660f3821, BOTH | MEMORY).accessing_part(4);
pub const VPMOVZXBD: Opcode = opcode(0x660f3831, BOTH | MEMORY).accessing_part(4);
pub const VPMOVSXWD: Opcode = opcode(0x660f3823, BOTH | MEMORY).accessing_part(2);
pub const VPMOVZXWD: Opcode = opcode(0x660f3833, BOTH | MEMORY).accessing_part(2);
pub const VPMOVSXDQ: Opcode = opcode(0x660f3825, BOTH | MEMORY).accessing_part(2);
pub const VPMOVZXDQ: Opcode = opcode(0x660f3835, BOTH | MEMORY).accessing_part(2);
pub const VPMOVDB: Opcode = opcode(0xf30f3831, EVEX | REVERSED).accessing_part(4);
pub const VPMOVDW: Opcode = opcode(0xf30f3833, EVEX | REVERSED).accessing_part(2);
pub const VPMOVQD: Opcode = opcode(0xf30f3835, EVEX | REVERSED).accessing_part(2);
pub const VCVTPS2PD: Opcode = opcode(0x0f5a, BOTH | MEMORY | B32).accessing_part(2);
pub const VCVTPD2PS: Opcode = opcode(0x660f5a, BOTH | EVEX_W | MEMORY | B64);
pub const VCVTPH2PS: Opcode = opcode(0x660f3813, BOTH | MEMORY).accessing_part(2);
pub const VCVTPS2PH: Opcode = opcode(0x660f3a1d, BOTH | REVERSED | IB).accessing_part(2);
pub const VCVTDQ2PS: Opcode = opcode(0x0f5b, BOTH | MEMORY | B32);
pub const VCVTDQ2PD: Opcode = opcode(0xf30fe6, BOTH | MEMORY | B32).accessing_part(2);
pub const VCVTQQ2PS: Opcode = opcode(0x0f5b, EVEX | W | MEMORY | B64);
pub const VCVTQQ2PD: Opcode = opcode(0xf30fe6, EVEX | W | MEMORY | B64);
pub const VCVTUDQ2PS: Opcode = opcode(0xf20f7a, EVEX | MEMORY | B32);
pub const VCVTUDQ2PD: Opcode = opcode(0xf30f7a, EVEX | MEMORY | B32).accessing_part(2);
pub const VCVTUQQ2PS: Opcode = opcode(0xf20f7a, EVEX | W | MEMORY | B64);
pub const VCVTUQQ2PD: Opcode = opcode(0xf30f7a, EVEX | W | MEMORY | B64);
pub const VCVTTPS2DQ: Opcode = opcode(0xf30f5b, BOTH | MEMORY | B32);
pub const VCVTTPS2QQ: Opcode = opcode(0x660f7a, EVEX | MEMORY | B32).accessing_part(2);
pub const VCVTTPD2DQ: Opcode = opcode(0x660fe6, BOTH | EVEX_W | MEMORY | B64);
pub const VCVTTPD2QQ: Opcode = opcode(0x660f7a, EVEX | W | MEMORY | B64);

// Moves of lanes.
pub const VMOVQ: Opcode = opcode(0x660f6e, VEX | W | MEMORY);
pub const VPBROADCASTD: Opcode = opcode(0x660f387c, EVEX);
pub const VPBROADCASTQ: Opcode = opcode(0x660f387c, EVEX | W);
pub const VBROADCASTSS: Opcode = opcode(0x660f3818, BOTH | MEMORY).accessing(4);
pub const VBROADCASTSD: Opcode = opcode(0x660f3819, BOTH | EVEX_W | MEMORY).accessing(8);
pub const VPEXTRB: Opcode = opcode(0x660f3a14, BOTH | REVERSED | IB).accessing(1);
pub const VPEXTRW: Opcode = opcode(0x660f3a15, BOTH | REVERSED | IB).accessing(2);
pub const VPEXTRD: Opcode = opcode(0x660f3a16, BOTH | REVERSED | IB).accessing(4);
pub const VPEXTRQ: Opcode = opcode(0x660f3a16, BOTH | W | REVERSED | IB).accessing(8);
pub const VPINSRB: Opcode = opcode(0x660f3a20, VEX | MEMORY | IB);
pub const VPINSRW: Opcode = opcode(0x660fc4, VEX | MEMORY | IB);
pub const VPINSRD: Opcode = opcode(0x660f3a22, VEX | MEMORY | IB);
pub const VEXTRACTF128: Opcode = opcode(0x660f3a19, BOTH | REVERSED | IB).accessing(16);
pub const VUNPCKLPS: Opcode = opcode(0x0f14, BOTH | MEMORY | B32);
pub const VUNPCKHPS: Opcode = opcode(0x0f15, BOTH | MEMORY | B32);
pub const VUNPCKLPD: Opcode = opcode(0x660f14, BOTH | EVEX_W | MEMORY | B64);
pub const VSHUFPS: Opcode = opcode(0x0fc6, BOTH | MEMORY | B32 | IB);
pub const VPSHUFB: Opcode = opcode(0x660f3800, BOTH | MEMORY);
pub const VPALIGNR: Opcode = opcode(0x660f3a0f, BOTH | MEMORY | IB);
pub const VALIGND: Opcode = opcode(0x660f3a03, EVEX | MEMORY | B32 | IB);
pub const VPERMILPS: Opcode = opcode(0x660f3a04, BOTH | MEMORY | B32 | IB);
pub const VPERMILPS_BY_LANE: Opcode = opcode(0x660f380c, BOTH | MEMORY | B32);
pub const VPERM2F128: Opcode = opcode(0x660f3a06, VEX | MEMORY | IB);
pub const VSHUFF32X4: Opcode = opcode(0x660f3a23, EVEX | MEMORY | B32 | IB);
pub const VPERMPD: Opcode = opcode(0x660f3a01, BOTH | W | MEMORY | B64 | IB);
pub const VPERMPS: Opcode = opcode(0x660f3816, BOTH | MEMORY | B32);
pub const VPERMT2PS: Opcode = opcode(0x660f387f, EVEX | MEMORY | B32);
pub const VPERMT2PD: Opcode = opcode(0x660f387f, EVEX | W | MEMORY | B64);
