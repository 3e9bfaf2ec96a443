//! Declarations of variables and parameters.

use super::tokens::{Tokens, integer};
use crate::error::Result;
use crate::{InitialValue, NumberKind};

/// What the directives before a name say.
#[derive(Clone, Copy, Default)]
pub(super) struct Type {
    scalar_bytes: u64,
    lanes: u64,
    stated_align: Option<u64>,
    /// The type's first letter, such as the `f` of `.f32`.
    letter: u8,
    pub is_pointer: bool,
}

pub(super) struct Variable<'a> {
    pub name: &'a [u8],
    pub size: u64,
    pub initial: InitialValue,
}

fn scalar_bytes(directive: &[u8]) -> Option<u64> {
    match directive {
        b".f16x2" | b".bf16x2" => Some(4),
        b".bf16" => Some(2),
        b".texref" | b".samplerref" | b".surfref" => Some(8),
        [b'.', b'b' | b's' | b'u' | b'f', bits @ ..] => integer(bits)
            .filter(|bits| matches!(bits, 8 | 16 | 32 | 64 | 128))
            .map(|bits| bits / 8),
        _ => None,
    }
}

impl Type {
    pub(super) fn read(tokens: &mut Tokens) -> Result<Self> {
        let mut found = Self {
            lanes: 1,
            ..Self::default()
        };
        while tokens.peek().starts_with(b".") {
            match tokens.take("a type")? {
                // After `.ptr`, the alignment is that of the memory pointed to.
                b".align" if found.is_pointer => _ = tokens.number()?,
                b".align" => found.stated_align = Some(tokens.number()?),
                b".ptr" => found.is_pointer = true,
                b".attribute" => super::skip_parentheses(tokens)?,
                [b'.', b'v', lanes @ (b'2' | b'4' | b'8')] => found.lanes = u64::from(lanes - b'0'),
                other => {
                    if let Some(bytes) = scalar_bytes(other) {
                        (found.scalar_bytes, found.letter) = (bytes, other[1]);
                    }
                }
            }
        }
        if found.scalar_bytes == 0 {
            let token = tokens.take("a type")?;
            return Err(tokens.unexpected("a type such as .u32", token));
        }
        Ok(found)
    }

    pub(super) fn is_float(&self) -> bool {
        self.letter == b'f'
    }

    /// What a variable of this type and `size` holds, if that is one number. `.b32` says nothing.
    pub(super) fn number(&self, size: u64) -> Option<NumberKind> {
        match self.letter {
            _ if self.is_pointer || size != self.scalar_bytes => None,
            b'f' => Some(NumberKind::Float),
            b's' | b'u' => Some(NumberKind::Integer),
            _ => None,
        }
    }

    pub(super) fn align(&self) -> u64 {
        self.stated_align
            .unwrap_or(1)
            .max(self.scalar_bytes * self.lanes)
    }

    /// Reads a name with its dimensions and first value.
    pub(super) fn variable<'a>(&self, tokens: &mut Tokens<'a>) -> Result<Variable<'a>> {
        let name = tokens.take("a name")?;
        let (mut size, mut is_open) = (self.scalar_bytes * self.lanes, false);
        while tokens.accept("[") {
            if tokens.peek() == b"]" {
                is_open = true;
            } else {
                size = size.saturating_mul(tokens.number()?);
            }
            tokens.take("`]`")?;
        }
        let (bytes, is_exact) = if tokens.accept("=") {
            self.initial_value(tokens)?
        } else {
            (Vec::new(), true)
        };
        if is_open {
            size = (bytes.len() as u64)
                .checked_next_multiple_of(size)
                .unwrap_or(0);
        }
        let initial = if is_exact {
            InitialValue::Bytes(bytes)
        } else {
            InitialValue::Unknown
        };
        Ok(Variable {
            name,
            size,
            initial,
        })
    }

    /// The elements in order, and whether they are laid out just so. An address reads as zero.
    fn initial_value(&self, tokens: &mut Tokens) -> Result<(Vec<u8>, bool)> {
        let (mut bytes, mut element) = (Vec::new(), Vec::<u8>::new());
        let (mut depth, mut is_exact, mut is_address) = (0usize, true, false);
        while depth > 0 || !matches!(tokens.peek(), b"," | b";") {
            let token = tokens.take("the end of the initial value")?;
            match token {
                b"{" => depth += 1,
                b"}" => depth = depth.saturating_sub(1),
                b"," => {}
                _ => {
                    is_address |=
                        token[0].is_ascii_alphabetic() || matches!(token[0], b'_' | b'$' | b'%');
                    element.extend(token);
                }
            }
            // Rows of a nested list may be short, which a flat copy would get wrong.
            is_exact &= depth < 2;
            let is_complete =
                matches!(token, b"," | b"}") || depth == 0 && matches!(tokens.peek(), b"," | b";");
            if is_complete && !element.is_empty() {
                let bits = self.bits(&element);
                is_exact &= bits.is_some() || is_address;
                bytes.extend(&bits.unwrap_or(0).to_le_bytes()[..self.scalar_bytes as usize]);
                element.clear();
                is_address = false;
            }
        }
        Ok((bytes, is_exact))
    }

    fn bits(&self, literal: &[u8]) -> Option<u128> {
        let text = str::from_utf8(literal).ok()?;
        let raw = || u64::from_str_radix(&text[2..], 16).ok();
        let float: f64 = match literal {
            [b'0', b'f' | b'F', ..] if self.scalar_bytes == 8 && self.is_float() => {
                f32::from_bits(raw()? as u32).into()
            }
            [b'0', b'd' | b'D', ..] if self.scalar_bytes == 4 && self.is_float() => {
                f64::from_bits(raw()?)
            }
            [b'0', b'f' | b'F' | b'd' | b'D', ..] => return raw().map(u128::from),
            _ if self.is_float() => text.parse().ok()?,
            [b'-', digits @ ..] => return Some(u128::from(integer(digits)?).wrapping_neg()),
            _ => return integer(literal).map(u128::from),
        };
        match self.scalar_bytes {
            4 => Some((float as f32).to_bits().into()),
            8 => Some(float.to_bits().into()),
            _ => None,
        }
    }
}
