//! NumPy's `.npy` files: a magic, a version, a Python dictionary and the elements.

use super::element::Element;
use anyhow::{Context, Result, bail, ensure};
use std::fmt;

const MAGIC: &[u8] = b"\x93NUMPY";
const HEADER_ALIGNMENT: usize = 64;
/// NumPy's own limit.
const MOST_AXES: usize = 64;

/// The type and shape of an array in C order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    element: Element,
    shape: Vec<usize>,
    pub elements: usize,
}

impl Layout {
    pub fn new(element: Element, shape: Vec<usize>) -> Result<Self> {
        ensure!(
            shape.len() <= MOST_AXES,
            "an array has at most {MOST_AXES} axes"
        );
        let bytes = (shape.iter()).try_fold(element.bytes, |bytes, &axis| bytes.checked_mul(axis));
        let elements = bytes.context("the shape is larger than an address space")? / element.bytes;
        Ok(Self {
            element,
            shape,
            elements,
        })
    }

    pub fn bytes(&self) -> usize {
        self.elements * self.element.bytes
    }

    /// The layout and the elements of a file.
    pub fn read(file: &[u8]) -> Result<(Self, &[u8])> {
        let (length, rest): (usize, &[u8]) = match file.strip_prefix(MAGIC) {
            Some([1, _, a, b, rest @ ..]) => (u16::from_le_bytes([*a, *b]).into(), rest),
            Some([2 | 3, _, a, b, c, d, rest @ ..]) => {
                (u32::from_le_bytes([*a, *b, *c, *d]) as usize, rest)
            }
            _ => bail!("it is no .npy file of version 1 to 3; write one with numpy.save"),
        };
        let (header, data) = rest
            .split_at_checked(length)
            .context("its header is cut off")?;
        let layout = Self::parse(&String::from_utf8_lossy(header))?;
        let (expected, found) = (layout.bytes(), data.len());
        ensure!(
            expected == found,
            "{layout} takes {expected} bytes, but {found} follow the header"
        );
        Ok((layout, data))
    }

    fn parse(header: &str) -> Result<Self> {
        let header = header.replace('"', "'").replace(char::is_whitespace, "");
        let field = |key: &str, open: &str, close: &[char]| -> Option<&str> {
            let (_, value) = header.split_once(&format!("'{key}':{open}"))?;
            value.split(close).next()
        };
        let descr = field("descr", "'", &['\'']).unwrap_or("a record");
        let mut letters = descr.chars();
        let (order, kind) = (letters.next(), letters.next().unwrap_or_default());
        let element = (letters.as_str().parse().ok()).and_then(|bytes| Element::new(kind, bytes));
        let element = element.with_context(|| {
            format!(
                "its elements ({}) are not plain numbers; save its bytes with a.view(numpy.uint8)",
                descr.escape_debug()
            )
        })?;
        ensure!(
            order != Some('>') || element.bytes == 1,
            "it is big-endian; save a.astype(a.dtype.newbyteorder('<'))"
        );
        let axes = field("shape", "(", &[')']).context("its header has no shape")?;
        let shape: Result<Vec<usize>, _> = axes.split_terminator(',').map(str::parse).collect();
        let shape = shape.context("its shape is damaged")?;
        let is_fortran = field("fortran_order", "", &[',', '}']) == Some("True");
        ensure!(
            !is_fortran || shape.iter().filter(|&&axis| axis > 1).count() < 2,
            "it is in Fortran order; save numpy.ascontiguousarray(a), or a.T for a column-major kernel"
        );
        Self::new(element, shape)
    }

    /// All that comes before the elements.
    pub fn header(&self) -> Vec<u8> {
        let Element { kind, bytes } = self.element;
        let order = if bytes == 1 { '|' } else { '<' };
        let axes: Vec<String> = self.shape.iter().map(usize::to_string).collect();
        let shape = axes.join(", ") + if axes.len() == 1 { "," } else { "" };
        let text = format!(
            "{{'descr': '{order}{kind}{bytes}', 'fortran_order': False, 'shape': ({shape}), }}"
        );
        let prefix = MAGIC.len() + 4;
        let length = (prefix + text.len() + 1).next_multiple_of(HEADER_ALIGNMENT) - prefix;
        let text = format!("{text:<0$}\n", length - 1);
        [
            MAGIC,
            &[1, 0],
            &(length as u16).to_le_bytes(),
            text.as_bytes(),
        ]
        .concat()
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.element, self.shape)
    }
}
