//! Just enough JSON to stream a capture with no heap.

use core::fmt::{self, Display, Write};

/// Displays as a JSON string.
pub(crate) struct Text<T>(pub(crate) T);

impl<T: Display> Display for Text<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        write!(Escaping(f), "{}", self.0)?;
        f.write_char('"')
    }
}

/// Writes only printable ASCII, which any serial link carries unharmed.
struct Escaping<'a, 'f>(&'a mut fmt::Formatter<'f>);

impl Write for Escaping<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|character| match character {
            '"' | '\\' => write!(self.0, "\\{character}"),
            '\n' => self.0.write_str("\\n"),
            ' '..='~' => self.0.write_char(character),
            _ => (character.encode_utf16(&mut [0; 2]).iter())
                .try_for_each(|unit| write!(self.0, "\\u{unit:04x}")),
        })
    }
}

/// Displays as its value, or `null`.
pub(crate) struct OrNull<T>(pub(crate) Option<T>);

impl<T: Display> Display for OrNull<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(value) => value.fmt(f),
            None => f.write_str("null"),
        }
    }
}

/// An object or array that is being written.
pub struct Members<'a> {
    out: &'a mut dyn Write,
    is_empty: bool,
    /// Whether a field with no value is `null`, and not left out.
    has_nulls: bool,
}

pub(crate) fn object(
    out: &mut dyn Write,
    fill: impl FnOnce(&mut Members<'_>) -> fmt::Result,
) -> fmt::Result {
    enclose(out, ['{', '}'], fill)
}

pub(crate) fn array(
    out: &mut dyn Write,
    fill: impl FnOnce(&mut Members<'_>) -> fmt::Result,
) -> fmt::Result {
    enclose(out, ['[', ']'], fill)
}

pub(crate) fn numbers(
    out: &mut dyn Write,
    numbers: impl IntoIterator<Item: Display>,
) -> fmt::Result {
    array(out, |items| {
        numbers
            .into_iter()
            .try_for_each(|number| write!(items.item()?, "{number}"))
    })
}

fn enclose(
    out: &mut dyn Write,
    [open, close]: [char; 2],
    fill: impl FnOnce(&mut Members<'_>) -> fmt::Result,
) -> fmt::Result {
    out.write_char(open)?;
    fill(&mut Members {
        out,
        is_empty: true,
        has_nulls: false,
    })?;
    out.write_char(close)
}

impl Members<'_> {
    /// Where to write an array's next item.
    pub(crate) fn item(&mut self) -> Result<&mut dyn Write, fmt::Error> {
        if !core::mem::take(&mut self.is_empty) {
            self.out.write_char(',')?;
        }
        Ok(self.out)
    }

    /// Like `item`, on a line of its own.
    pub(crate) fn line(&mut self) -> Result<&mut dyn Write, fmt::Error> {
        let out = self.item()?;
        out.write_char('\n')?;
        Ok(out)
    }

    /// Where to write the value of an object's next field.
    pub(crate) fn key(&mut self, name: &str) -> Result<&mut dyn Write, fmt::Error> {
        let out = self.item()?;
        write!(out, "\"{name}\":")?;
        Ok(out)
    }

    /// `value` must display as JSON.
    pub(crate) fn field(&mut self, name: &str, value: impl Display) -> fmt::Result {
        write!(self.key(name)?, "{value}")
    }

    pub(crate) fn with_nulls(&mut self, has_nulls: bool) -> &mut Self {
        self.has_nulls = has_nulls;
        self
    }

    pub(crate) fn optional(&mut self, name: &str, value: Option<impl Display>) -> fmt::Result {
        self.optional_with(name, value, |out, value| write!(out, "{value}"))
    }

    pub(crate) fn optional_object<T>(
        &mut self,
        name: &str,
        value: Option<T>,
        fill: impl FnOnce(&mut Members<'_>, T) -> fmt::Result,
    ) -> fmt::Result {
        self.optional_with(name, value, |out, it| {
            object(out, |fields| fill(fields, it))
        })
    }

    pub(crate) fn optional_with<T>(
        &mut self,
        name: &str,
        value: Option<T>,
        write: impl FnOnce(&mut dyn Write, T) -> fmt::Result,
    ) -> fmt::Result {
        match value {
            Some(value) => write(self.key(name)?, value),
            None if self.has_nulls => self.field(name, "null"),
            None => Ok(()),
        }
    }
}
