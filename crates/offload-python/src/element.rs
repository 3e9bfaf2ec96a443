//! The types of arrays' elements.

use crate::dlpack;
use offload_image::Scalar;
use std::fmt;

/// The type of an array's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Element {
    /// DLPack's number for the kind of type.
    code: u8,
    pub bytes: u32,
}

const INT: u8 = 0;
const UINT: u8 = 1;
const FLOAT: u8 = 2;
const OPAQUE: u8 = 3;
const BFLOAT: u8 = 4;
const COMPLEX: u8 = 5;
const BOOL: u8 = 6;

/// Each type with a name, and NumPy's short spelling where it has one.
const NAMED: [(Element, &str, Option<&str>); 17] = [
    (Element::new(BOOL, 1), "bool", Some("b1")),
    (Element::new(INT, 1), "int8", Some("i1")),
    (Element::new(INT, 2), "int16", Some("i2")),
    (Element::new(INT, 4), "int32", Some("i4")),
    (Element::new(INT, 8), "int64", Some("i8")),
    (Element::BYTE, "uint8", Some("u1")),
    (Element::new(UINT, 2), "uint16", Some("u2")),
    (Element::new(UINT, 4), "uint32", Some("u4")),
    (Element::new(UINT, 8), "uint64", Some("u8")),
    (Element::new(FLOAT, 2), "float16", Some("f2")),
    (Element::FLOAT32, "float32", Some("f4")),
    (Element::new(FLOAT, 8), "float64", Some("f8")),
    (Element::new(COMPLEX, 8), "complex64", Some("c8")),
    (Element::new(COMPLEX, 16), "complex128", Some("c16")),
    (Element::new(BFLOAT, 2), "bfloat16", None),
    (Element::new(10, 1), "float8_e4m3fn", None),
    (Element::new(12, 1), "float8_e5m2", None),
];

/// The element that holds each type of a kernel's numbers. Of several for one element, the first is its own.
const SCALARS: [(Scalar, Element); 17] = [
    (Scalar::Bool, Element::new(BOOL, 1)),
    (Scalar::I8, Element::new(INT, 1)),
    (Scalar::I16, Element::new(INT, 2)),
    (Scalar::I32, Element::new(INT, 4)),
    (Scalar::I64, Element::new(INT, 8)),
    (Scalar::U8, Element::BYTE),
    (Scalar::U16, Element::new(UINT, 2)),
    (Scalar::U32, Element::new(UINT, 4)),
    (Scalar::U64, Element::new(UINT, 8)),
    (Scalar::F16, Element::new(FLOAT, 2)),
    (Scalar::Bf16, Element::new(BFLOAT, 2)),
    (Scalar::F32, Element::FLOAT32),
    (Scalar::F64, Element::new(FLOAT, 8)),
    (Scalar::Byte, Element::BYTE),
    (Scalar::Isize, Element::new(INT, 8)),
    (Scalar::Usize, Element::new(UINT, 8)),
    (Scalar::Address, Element::new(UINT, 8)),
];

impl Element {
    pub const BYTE: Self = Self::new(UINT, 1);
    pub const FLOAT32: Self = Self::new(FLOAT, 4);

    const fn new(code: u8, bytes: u32) -> Self {
        Self { code, bytes }
    }

    /// A type of which only the size is known, such as a struct.
    pub fn opaque(bytes: u32) -> Self {
        Self::new(OPAQUE, bytes)
    }

    /// The type that `name` spells, as `float32`, `f4` and `<f4` do.
    pub fn named(name: &str) -> Option<Self> {
        let short = Some(name.strip_prefix(['<', '=', '|']).unwrap_or(name));
        let found = NAMED.iter().find(|it| it.1 == name || it.2 == short);
        found.map(|it| it.0)
    }

    /// It is `None` for elements that are smaller than a byte.
    #[inline]
    pub fn from_dlpack(dtype: dlpack::DataType) -> Option<Self> {
        let bits = u32::from(dtype.bits) * u32::from(dtype.lanes);
        let code = if dtype.lanes == 1 { dtype.code } else { OPAQUE };
        (bits > 0 && bits.is_multiple_of(8)).then_some(Self::new(code, bits / 8))
    }

    /// It is `None` for an opaque type, which DLPack cannot describe.
    pub fn to_dlpack(self) -> Option<dlpack::DataType> {
        Some(dlpack::DataType {
            code: Some(self.code).filter(|code| *code != OPAQUE)?,
            bits: u8::try_from(self.bytes * 8).ok()?,
            lanes: 1,
        })
    }

    pub fn of_scalar(scalar: Scalar) -> Self {
        let found = SCALARS.iter().find(|it| it.0 == scalar);
        found.map_or(Self::opaque(scalar.size()), |it| it.1)
    }

    pub fn to_scalar(self) -> Option<Scalar> {
        SCALARS.iter().find(|it| it.1 == self).map(|it| it.0)
    }

    /// The complex type whose two parts are of this type.
    pub fn complex(self) -> Option<Self> {
        let complex = Self::new(COMPLEX, 2 * self.bytes);
        (self.code == FLOAT && self.bytes >= 4).then_some(complex)
    }

    pub fn is_complex(self) -> bool {
        self.code == COMPLEX
    }

    pub fn is_float(self) -> bool {
        matches!(self.code, FLOAT | BFLOAT)
    }

    /// Its spelling in an array interface, such as `<f4`.
    pub fn type_string(self) -> String {
        match NAMED.iter().find(|it| it.0 == self).and_then(|it| it.2) {
            Some(short) if self.bytes == 1 => format!("|{short}"),
            Some(short) => format!("<{short}"),
            None => format!("|V{}", self.bytes),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMED.iter().find(|it| it.0 == *self) {
            Some((_, name, _)) => f.write_str(name),
            None => write!(f, "void{}", u64::from(self.bytes) * 8),
        }
    }
}
