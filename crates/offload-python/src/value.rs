//! Python's numbers, tuples and dicts as the bytes of a kernel's values.

use crate::element::Element;
use crate::error::{about, exception, type_name};
use crate::library::Library;
use half::{bf16, f16};
use offload_image::{DataType, Scalar};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyTuple};
use std::ops::RangeInclusive;

/// A NumPy scalar, or `bytes`.
pub struct Bits<'py> {
    pub bytes: Bound<'py, PyBytes>,
    /// It is `None` for `bytes` and for a structured scalar.
    pub element: Option<Element>,
}

impl<'py> Bits<'py> {
    pub fn of(value: &Bound<'py, PyAny>) -> PyResult<Option<Self>> {
        let py = value.py();
        if let Ok(bytes) = value.cast::<PyBytes>() {
            let (bytes, element) = (bytes.clone(), None);
            return Ok(Some(Self { bytes, element }));
        }
        let Some(dtype) = scalar_dtype(value)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            bytes: value.call_method0(intern!(py, "tobytes"))?.cast_into()?,
            element: Element::named(dtype.getattr(intern!(py, "str"))?.extract()?),
        }))
    }

    /// Copies them to `out`, which must be of their size.
    pub fn write(&self, out: &mut [u8]) -> PyResult<()> {
        let bytes = self.bytes.as_bytes();
        if bytes.len() != out.len() {
            let (expected, found) = (out.len(), bytes.len());
            return Err(exception!(
                PyTypeError,
                "expected a value of {expected} bytes, found one of {found}"
            ));
        }
        out.copy_from_slice(bytes);
        Ok(())
    }
}

/// The dtype of `value`, if that is a NumPy scalar.
fn scalar_dtype<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = value.py();
    if !value.hasattr(intern!(py, "tobytes"))? || is_array(value)? {
        return Ok(None);
    }
    value.getattr_opt(intern!(py, "dtype"))
}

fn is_array(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(Library::of(&value.get_type())?.is_some())
}

#[cold]
pub fn expected(what: &str, value: &Bound<'_, PyAny>) -> PyErr {
    exception!(PyTypeError, "expected {what}, found {}", type_name(value))
}

/// Writes `value` as a `data` to `out`, which is zeroed and of that size.
#[inline]
pub fn write(value: &Bound<'_, PyAny>, data: &DataType, out: &mut [u8]) -> PyResult<()> {
    match data {
        DataType::Scalar(scalar) => write_scalar(value, *scalar, out),
        _ => write_parts(value, data, out),
    }
}

#[inline]
pub fn write_scalar(value: &Bound<'_, PyAny>, scalar: Scalar, out: &mut [u8]) -> PyResult<()> {
    let bits = 8 * out.len();
    let range = match scalar {
        Scalar::F16 | Scalar::Bf16 | Scalar::F32 | Scalar::F64 => {
            return write_float(value, scalar, out);
        }
        Scalar::Bool => 0..=1,
        // `char` has a sign on some targets and none on others.
        Scalar::Byte => either_sign(out.len()),
        Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::Isize => {
            -(1 << (bits - 1))..=(1 << (bits - 1)) - 1
        }
        _ => 0..=(1 << bits) - 1,
    };
    write_integer(value, range, out)
}

/// The numbers that an integer of at most 8 `bytes` holds, if it may be signed or unsigned.
pub fn either_sign(bytes: usize) -> RangeInclusive<i128> {
    -(1 << (8 * bytes - 1))..=(1 << (8 * bytes)) - 1
}

/// A NumPy scalar as a Python number. Arrays are refused, although small ones convert themselves.
#[cold]
fn plain_number<'py>(value: &Bound<'py, PyAny>, what: &str) -> PyResult<Bound<'py, PyAny>> {
    if is_array(value)? {
        return Err(expected(what, value));
    }
    match scalar_dtype(value)? {
        Some(_) => value.call_method0(intern!(value.py(), "item")),
        None => Ok(value.clone()),
    }
}

#[inline]
pub fn write_integer(
    value: &Bound<'_, PyAny>,
    range: RangeInclusive<i128>,
    out: &mut [u8],
) -> PyResult<()> {
    let extract = |number: &Bound<'_, PyAny>| {
        let signed = number.extract::<i64>().map(i128::from);
        signed.or_else(|_| number.extract::<u64>().map(i128::from))
    };
    let number = match value.is_exact_instance_of::<PyInt>() {
        true => extract(value),
        false => extract(&plain_number(value, "an integer")?),
    };
    match number {
        Ok(number) if range.contains(&number) => {
            out.copy_from_slice(&number.to_le_bytes()[..out.len()]);
            Ok(())
        }
        Err(error) if !error.is_instance_of::<PyOverflowError>(value.py()) => {
            Err(expected("an integer", value))
        }
        _ => Err(exception!(
            PyOverflowError,
            "expected an integer from {} to {}, found {}",
            range.start(),
            range.end(),
            number.map_or("one of more than 64 bits".into(), |it| it.to_string())
        )),
    }
}

#[inline]
fn write_float(value: &Bound<'_, PyAny>, scalar: Scalar, out: &mut [u8]) -> PyResult<()> {
    let number: PyResult<f64> = match value.is_instance_of::<PyFloat>() {
        true => value.extract(),
        false => plain_number(value, "a real number")?.extract(),
    };
    let number = number.map_err(
        |error| match error.is_instance_of::<PyTypeError>(value.py()) {
            true => expected("a real number", value),
            false => error,
        },
    )?;
    let (bits, is_infinite): (u64, bool) = match scalar {
        Scalar::F64 => (number.to_bits(), false),
        Scalar::F32 => (
            (number as f32).to_bits().into(),
            (number as f32).is_infinite(),
        ),
        Scalar::F16 => {
            let rounded = f16::from_f32(round_to_odd(number));
            (rounded.to_bits().into(), rounded.is_infinite())
        }
        _ => {
            let rounded = bf16::from_f32(round_to_odd(number));
            (rounded.to_bits().into(), rounded.is_infinite())
        }
    };
    if is_infinite && number.is_finite() {
        let element = Element::of_scalar(scalar);
        return Err(exception!(
            PyOverflowError,
            "{number:e} is too large for {element}"
        ));
    }
    out.copy_from_slice(&bits.to_le_bytes()[..out.len()]);
    Ok(())
}

/// An `f32` that rounds to the same float of 2 bytes as `number` does. The nearest one does not, if
/// it lies halfway between two of those, and only one with even bits can.
fn round_to_odd(number: f64) -> f32 {
    let near = number as f32;
    if !near.is_finite() || f64::from(near) == number || near.to_bits() % 2 == 1 {
        return near;
    }
    match f64::from(near) < number {
        true => near.next_up(),
        false => near.next_down(),
    }
}

/// Writes a vector or a struct.
fn write_parts(value: &Bound<'_, PyAny>, data: &DataType, out: &mut [u8]) -> PyResult<()> {
    let py = value.py();
    if let Some(bits) = Bits::of(value)?.filter(|it| it.element.is_none()) {
        return bits.write(out);
    }
    let parts: Vec<(String, u64, &DataType)> = match data {
        DataType::Array(element, length) => (0..u64::from(*length))
            .map(|index| (index.to_string(), index * element.size(), &**element))
            .collect(),
        DataType::Struct(layout) => (layout.fields.iter())
            .map(|field| (field.name.clone(), field.offset.into(), &field.data))
            .collect(),
        _ => return Err(expected(&format!("{} `bytes`", out.len()), value)),
    };
    let given = given_parts(value, parts.iter().map(|part| &*part.0))?;
    if given.len() != parts.len() {
        return Err(exception!(
            PyTypeError,
            "expected {} values, found {}",
            parts.len(),
            given.len()
        ));
    }
    for (value, (name, offset, data)) in given.iter().zip(&parts) {
        let place = &mut out[*offset as usize..][..data.size() as usize];
        write(value, data, place)
            .map_err(|error| about(py, error, format_args!("at `{}`", name.escape_debug())))?;
    }
    Ok(())
}

/// The values for the parts that have `names`.
fn given_parts<'py, 'a>(
    value: &Bound<'py, PyAny>,
    names: impl ExactSizeIterator<Item = &'a str> + Clone,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    if value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyList>() {
        return value.try_iter()?.collect();
    }
    if let Ok(fields) = value.cast::<PyDict>() {
        let found = names.clone().map(|name| fields.get_item(name));
        let found: Option<Vec<_>> = found.collect::<PyResult<_>>()?;
        return found.filter(|it| it.len() == fields.len()).ok_or_else(|| {
            let (names, keys) = (Vec::from_iter(names), fields.keys());
            exception!(PyTypeError, "expected the fields {names:?}, found {keys}")
        });
    }
    let what = format!("a tuple of {} values", names.len());
    let number = plain_number(value, &what)?;
    match number.is_instance_of::<PyComplex>() {
        true => Ok(vec![number.getattr("real")?, number.getattr("imag")?]),
        false => Err(expected(&what, value)),
    }
}

/// The bytes of `value` as one element of an array.
pub fn element_bytes(value: &Bound<'_, PyAny>, element: Element) -> PyResult<Vec<u8>> {
    let mut out = vec![0; element.bytes as usize];
    if let Some(scalar) = element.to_scalar() {
        write_scalar(value, scalar, &mut out)?;
    } else if element.is_complex() {
        let number = plain_number(value, "a number")?;
        let part = [Scalar::F32, Scalar::F64][usize::from(element.bytes > 8)];
        for (name, out) in ["real", "imag"]
            .into_iter()
            .zip(out.chunks_mut(part.size() as usize))
        {
            let given = number.getattr_opt(name)?;
            write_scalar(
                &given.ok_or_else(|| expected("a number", value))?,
                part,
                out,
            )?;
        }
    } else {
        let bits = Bits::of(value)?.filter(|it| it.element.is_none());
        let what = "a NumPy scalar of the array's dtype, or `bytes`";
        bits.ok_or_else(|| expected(what, value))?.write(&mut out)?;
    }
    Ok(out)
}
