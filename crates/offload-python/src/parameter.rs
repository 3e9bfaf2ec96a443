//! Checking one argument against the parameter that takes it.

use crate::array::Array;
use crate::device_state::DeviceState;
use crate::element::Element;
use crate::error::exception;
use crate::foreign::Foreign;
use crate::uses::Uses;
use crate::value::{self, Bits, expected};
use offload_engine::Argument;
use offload_image::{DataType, NumberKind, Param, ParamKind, Passing, Scalar, TypedParam};
use offload_support::text::escaped;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

/// What a kernel takes at one place.
pub struct Parameter {
    /// What errors call it.
    pub label: String,
    pub bytes: usize,
    takes: Takes,
}

enum Takes {
    Value(DataType),
    Pointer(Pointee),
    /// The image records no declaration, and states at most this much.
    Unstated(ParamKind, Option<NumberKind>),
}

/// The arrays that a pointer takes.
struct Pointee {
    /// It is empty if any will do.
    elements: Vec<Element>,
    alignment: usize,
    is_const: bool,
}

/// Each type of number in `data`, once. `None` stands for bytes that are not described.
fn list_scalars(data: &DataType, found: &mut Vec<Option<Scalar>>) {
    let scalar = match data {
        DataType::Scalar(scalar) => Some(*scalar),
        DataType::Array(element, _) => return list_scalars(element, found),
        DataType::Struct(layout) => {
            return (layout.fields.iter()).for_each(|field| list_scalars(&field.data, found));
        }
        _ => None,
    };
    if !found.contains(&scalar) {
        found.push(scalar);
    }
}

/// The type of a value. A vector of 3 may be recorded as one of 4, and then only its name shows that.
fn without_padding(param: &TypedParam) -> DataType {
    match &param.data {
        DataType::Array(element, 4) if param.spelling.ends_with('3') => {
            DataType::Array(element.clone(), 3)
        }
        data => data.clone(),
    }
}

impl Pointee {
    /// A pointer of which nothing is known counts as one that writes.
    const ANY: Self = Self {
        elements: Vec::new(),
        alignment: 1,
        is_const: false,
    };

    fn of(param: &TypedParam) -> Self {
        let (data, size) = (&param.data, param.data.size());
        let mut scalars = Vec::new();
        list_scalars(data, &mut scalars);
        let mut elements: Vec<Element> = Vec::new();
        if let [Some(only)] = scalars[..] {
            let element = Element::of_scalar(only);
            elements.push(element);
            elements.extend(element.complex().filter(|it| u64::from(it.bytes) == size));
            // NumPy has no bfloat16, so its arrays hold the bits.
            elements.extend((only == Scalar::Bf16).then(|| Element::of_scalar(Scalar::U16)));
        }
        if !matches!(data, DataType::Scalar(_)) {
            elements.extend(u32::try_from(size).map(Element::opaque));
        }
        if matches!(data, DataType::Struct(_)) || scalars.len() > 1 {
            elements.push(Element::BYTE);
        }
        if scalars == [None] || *data == DataType::Scalar(Scalar::Byte) {
            elements.clear();
        }
        // A vector is aligned to its size. An array of C, whose pointer is spelt so, is not.
        let is_vector = matches!(data, DataType::Array(..)) && !param.spelling.contains("(*)");
        let widest = scalars.iter().flatten().map(|it| it.size().into()).max();
        let wanted = if is_vector { 16 } else { widest.unwrap_or(1) };
        Self {
            elements,
            // Only a packed struct has a size that its widest field does not divide.
            alignment: 1 << (size | wanted).trailing_zeros(),
            is_const: param.passing == Passing::ConstPointer,
        }
    }

    #[inline]
    fn check(&self, element: Element, address: usize, bytes: usize) -> PyResult<()> {
        if !self.elements.is_empty() && !self.elements.contains(&element) {
            let names: Vec<String> = self.elements.iter().map(Element::to_string).collect();
            return Err(exception!(
                PyTypeError,
                "expected an array of {}, found one of {element}; convert it first",
                names.join(" or ")
            ));
        }
        if address & (self.alignment - 1) != 0 && bytes > 0 {
            return Err(exception!(
                PyValueError,
                "the array starts at {address:#x}, which is not aligned to {} bytes; pass a copy",
                self.alignment
            ));
        }
        Ok(())
    }
}

impl Parameter {
    /// The parameter at `index`, with its declaration if the image has one.
    pub fn new(index: usize, param: &Param, declared: Option<&TypedParam>) -> Self {
        let (label, takes) = match declared {
            Some(declared) => (
                format!(
                    "argument {index}, `{}`",
                    escaped(&declared.to_string(), &[])
                ),
                match declared.passing {
                    Passing::Value => Takes::Value(without_padding(declared)),
                    _ => Takes::Pointer(Pointee::of(declared)),
                },
            ),
            None => (
                format!("argument {index}"),
                Takes::Unstated(param.kind, param.number),
            ),
        };
        let bytes = param.size as usize;
        Self {
            label,
            bytes,
            takes,
        }
    }

    /// Checks `value` as its argument on `device`. The bytes of a value go to `out`, which is zeroed
    /// and of the parameter's size, and an array goes to `uses`.
    #[inline]
    pub fn read<'a>(
        &self,
        value: Borrowed<'a, '_, PyAny>,
        device: &DeviceState,
        out: &'a mut [u8],
        uses: &mut Uses<'a>,
    ) -> PyResult<Argument<'a>> {
        match self.takes {
            Takes::Value(ref data) => value::write(&value, data, out)?,
            Takes::Pointer(ref pointee) => {
                let array = read_array(value, Some(pointee), device, uses)?;
                return array.ok_or_else(|| expected("an array or None", &value));
            }
            Takes::Unstated(kind, number) => {
                let may_point = kind != ParamKind::Value && number != Some(NumberKind::Float);
                if may_point && let Some(array) = read_array(value, None, device, uses)? {
                    return Ok(array);
                }
                if kind == ParamKind::Pointer {
                    return Err(expected("an array or None", &value));
                }
                write_unstated(&value, number, out)?;
            }
        }
        Ok(Argument::Value(out))
    }
}

/// It is `None` if `value` is neither an array nor Python's `None`.
#[inline]
fn read_array<'a>(
    value: Borrowed<'a, '_, PyAny>,
    declared: Option<&Pointee>,
    device: &DeviceState,
    uses: &mut Uses<'a>,
) -> PyResult<Option<Argument<'a>>> {
    let pointee = declared.unwrap_or(const { &Pointee::ANY });
    if let Ok(array) = value.cast_exact::<Array>() {
        let array: &'a Array = array.get();
        array.check_reached_by(device)?;
        pointee.check(array.dtype.element, array.address(), array.bytes)?;
        uses.own.push(&array.storage);
        return Ok(Some(match pointee.is_const {
            true => Argument::Read(array.region()?),
            false => Argument::Write(array.region()?),
        }));
    }
    if value.is_none() {
        return Ok(Some(Argument::Pointer(0)));
    }
    let Some(array) = Foreign::of(&value)? else {
        return Ok(None);
    };
    pointee.check(array.dtype.element, array.address, array.bytes)?;
    let (address, is_read_only) = (array.address, array.is_read_only);
    uses.others.add(device, array)?;
    if is_read_only && declared.is_some_and(|it| !it.is_const) {
        return Err(PyValueError::new_err(
            "the array is read-only, but the kernel may write it; pass a copy from \
             `device.upload(array)`, or declare the pointer `const`",
        ));
    }
    Ok(Some(Argument::Pointer(address)))
}

/// Writes a value of which the image states only the size, and perhaps the kind of `number`.
fn write_unstated(
    value: &Bound<'_, PyAny>,
    number: Option<NumberKind>,
    out: &mut [u8],
) -> PyResult<()> {
    let (bytes, bits) = (out.len(), 8 * out.len());
    if let Some(given) = Bits::of(value)? {
        let is_float = number == Some(NumberKind::Float);
        if let Some(found) = given.element.filter(|_| number.is_some())
            && found.is_float() != is_float
        {
            let what = if is_float { "float" } else { "integer" };
            return Err(exception!(
                PyTypeError,
                "expected a {bits}-bit {what}, found a {found}"
            ));
        }
        return given.write(out);
    }
    match (number, bytes) {
        (Some(NumberKind::Integer), 1..=8) => {
            value::write_integer(value, value::either_sign(bytes), out)
        }
        (Some(NumberKind::Float), 2) => value::write_scalar(value, Scalar::F16, out),
        (Some(NumberKind::Float), 4) => value::write_scalar(value, Scalar::F32, out),
        (Some(NumberKind::Float), 8) => value::write_scalar(value, Scalar::F64, out),
        (_, 2 | 4 | 8) => Err(expected(
            &format!(
                "a NumPy scalar such as numpy.int{bits}(1) or numpy.float{bits}(1), since the image \
                 does not state the type"
            ),
            value,
        )),
        _ => Err(expected(
            &format!(
                "a NumPy scalar or `bytes` of size {bytes}, since the image does not state the type"
            ),
            value,
        )),
    }
}
