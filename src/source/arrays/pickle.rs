//! Python's pickles, protocols 2 to 5, parsed as data. A call is recorded, and never made.

use std::borrow::Cow;
use std::collections::HashMap;

use bstr::ByteSlice;

/// An array takes about a hundred instructions, and CIFAR-100 about 200,000.
/// This bounds the memory that parsing takes.
const MAX_INSTRUCTIONS: usize = 1 << 20;

/// Names an object. Objects are shared by id, so no input can nest or multiply them in memory.
#[derive(Clone, Copy)]
pub(in crate::source) struct Id(usize);

pub(in crate::source) enum Object<'a> {
    /// Booleans too.
    Integer(i64),
    /// UTF-8, or any bytes in a string of Python 2.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Tuple(Vec<Id>),
    List(Vec<Id>),
    /// Keys and values, in turn.
    Dict(Vec<Id>),
    /// A class or function's name, without its module.
    Global(&'a [u8]),
    Call {
        callee: Id,
        arguments: Id,
        state: Option<Id>,
    },
    /// A reference to something stored outside the pickle.
    Persistent(Id),
    Float(f64),
    None,
    /// A set or a huge integer.
    Other,
}

pub(in crate::source) struct Pickle<'a> {
    objects: Vec<Object<'a>>,
    pub root: Id,
}

impl<'a> Pickle<'a> {
    /// Fails on damage, on an unknown instruction and on too many instructions.
    pub fn parse(input: &'a [u8]) -> Option<Self> {
        let mut parser = Parser {
            input,
            ..Parser::default()
        };
        for _ in 0..MAX_INSTRUCTIONS {
            match parser.take(1)?[0] {
                b'.' => {
                    return Some(Self {
                        root: parser.stack.pop()?,
                        objects: parser.objects,
                    });
                }
                code => parser.step(code)?,
            }
        }
        None
    }

    pub fn get(&self, id: Id) -> &Object<'a> {
        &self.objects[id.0]
    }

    pub fn size(&self, id: Id) -> Option<usize> {
        match *self.get(id) {
            Object::Integer(integer) => integer.try_into().ok(),
            _ => None,
        }
    }

    pub fn sizes(&self, id: Id) -> Option<Vec<usize>> {
        self.tuple(id)?.iter().map(|&id| self.size(id)).collect()
    }

    pub fn text(&self, id: Id) -> Option<&'a str> {
        match self.get(id) {
            Object::Text(text) => str::from_utf8(text).ok(),
            _ => None,
        }
    }

    /// Protocol 2 has no bytes: Python 2 wrote a string, and Python 3 writes a call on Latin-1 text.
    pub fn bytes(&self, id: Id) -> Option<Cow<'a, [u8]>> {
        match (self.get(id), self.call(id)) {
            (&(Object::Bytes(bytes) | Object::Text(bytes)), _) => Some(bytes.into()),
            (_, Some(("bytes", []))) => Some(Cow::default()),
            (_, Some(("encode", &[text, encoding]))) if self.text(encoding)? == "latin1" => {
                let characters = self.text(text)?.chars();
                characters
                    .map(|character| u8::try_from(character).ok())
                    .collect()
            }
            _ => None,
        }
    }

    /// The items of a list or a tuple.
    pub fn items(&self, id: Id) -> Option<&[Id]> {
        match self.get(id) {
            Object::List(items) | Object::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// What the root, a dictionary, has under a key that is text or bytes.
    pub fn value(&self, key: &str) -> Option<Id> {
        let Object::Dict(items) = self.get(self.root) else {
            return None;
        };
        // One long key may be referred to many times, so keys are compared without decoding them.
        let is_key = |id| {
            let spelled = self
                .call(id)
                .and_then(|(_, arguments)| arguments.first().copied());
            matches!(self.get(spelled.unwrap_or(id)), Object::Text(bytes) | Object::Bytes(bytes) if *bytes == key.as_bytes())
        };
        let mut pairs = items.as_chunks().0.iter();
        pairs
            .rfind(|&&[own, _]| is_key(own))
            .map(|&[_, value]| value)
    }

    pub fn tuple(&self, id: Id) -> Option<&[Id]> {
        match self.get(id) {
            Object::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// A class or function's name, without its module.
    pub fn name(&self, id: Id) -> Option<&'a str> {
        match self.get(id) {
            Object::Global(name) => str::from_utf8(name).ok(),
            _ => None,
        }
    }

    /// What was to be called, and with which arguments.
    pub fn call(&self, id: Id) -> Option<(&'a str, &[Id])> {
        match *self.get(id) {
            Object::Call {
                callee, arguments, ..
            } => Some((self.name(callee)?, self.tuple(arguments)?)),
            _ => None,
        }
    }

    /// The tuple that the result of a call was to be filled from.
    pub fn state(&self, id: Id) -> Option<&[Id]> {
        match *self.get(id) {
            Object::Call { state, .. } => self.tuple(state?),
            _ => None,
        }
    }
}

#[derive(Default)]
struct Parser<'a> {
    input: &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

impl<'a> Parser<'a> {
    /// Follows one instruction. The names in the comments are those of `pickletools`.
    fn step(&mut self, code: u8) -> Option<()> {
        match code {
            0x80 => _ = self.take(1)?,                 // PROTO
            0x95 => _ = self.take(8)?,                 // FRAME
            b'(' => self.marks.push(self.stack.len()), // MARK
            b'0' => _ = self.pop(1)?,                  // POP
            b'1' => _ = self.pop_marked()?,            // POP_MARK
            b'a' | b's' | b'e' | b'u' | 0x90 => {
                let added = match code {
                    b'a' => self.pop(1)?,    // APPEND
                    b's' => self.pop(2)?,    // SETITEM
                    _ => self.pop_marked()?, // APPENDS, SETITEMS, ADDITEMS
                };
                if let Object::List(items) | Object::Dict(items) =
                    &mut self.objects[self.stack.last()?.0]
                {
                    items.extend(added);
                }
            }
            b'q' | b'r' | 0x94 => {
                let key = match code {
                    b'q' => self.unsigned(1)?, // BINPUT
                    b'r' => self.unsigned(4)?, // LONG_BINPUT
                    _ => self.memo.len(),      // MEMOIZE
                };
                self.memo.insert(key, *self.stack.last()?);
            }
            b'h' | b'j' => {
                let key = self.unsigned(if code == b'h' { 1 } else { 4 })?; // (LONG_)BINGET
                self.stack.push(*self.memo.get(&key)?);
            }
            b'b' => {
                let built = self.stack.pop()?; // BUILD
                if let Object::Call { state, .. } = &mut self.objects[self.stack.last()?.0] {
                    *state = Some(built);
                }
            }
            _ => {
                let object = self.object(code)?;
                self.stack.push(Id(self.objects.len()));
                self.objects.push(object);
            }
        }
        Some(())
    }

    /// Follows an instruction that makes an object.
    fn object(&mut self, code: u8) -> Option<Object<'a>> {
        Some(match code {
            b'N' => Object::None, // NONE
            b'G' => Object::Float(f64::from_be_bytes(*self.take(8)?.first_chunk()?)), // BINFLOAT
            0x8f => Object::Other, // EMPTY_SET
            0x88 => Object::Integer(1), // NEWTRUE
            0x89 => Object::Integer(0), // NEWFALSE
            b'K' => Object::Integer(self.unsigned(1)? as i64), // BININT1
            b'M' => Object::Integer(self.unsigned(2)? as i64), // BININT2
            b'J' => signed(self.take(4)?), // BININT
            0x8a => signed(self.counted(1)?), // LONG1
            0x8c | b'U' => Object::Text(self.counted(1)?), // SHORT_BINUNICODE, SHORT_BINSTRING
            b'X' | b'T' => Object::Text(self.counted(4)?), // BINUNICODE, BINSTRING
            0x8d => Object::Text(self.counted(8)?), // BINUNICODE8
            b'C' => Object::Bytes(self.counted(1)?), // SHORT_BINBYTES
            b'B' => Object::Bytes(self.counted(4)?), // BINBYTES
            0x8e | 0x96 => Object::Bytes(self.counted(8)?), // BINBYTES8, BYTEARRAY8
            b')' => Object::Tuple(Vec::new()), // EMPTY_TUPLE
            0x85..=0x87 => Object::Tuple(self.pop(usize::from(code - 0x84))?), // TUPLE1 to 3
            b't' => Object::Tuple(self.pop_marked()?), // TUPLE
            b']' => Object::List(Vec::new()), // EMPTY_LIST
            b'}' => Object::Dict(Vec::new()), // EMPTY_DICT
            b'Q' => Object::Persistent(self.stack.pop()?), // BINPERSID
            // GLOBAL
            b'c' => self.line().and(self.line()).map(Object::Global)?,
            // STACK_GLOBAL
            0x93 => {
                let name = self.pop(2)?[1];
                match self.objects[name.0] {
                    Object::Text(name) => Object::Global(name),
                    _ => return None,
                }
            }
            // REDUCE, NEWOBJ
            b'R' | 0x81 => {
                let (arguments, callee) = (self.stack.pop()?, self.stack.pop()?);
                match self.objects[callee.0] {
                    // Their items follow, as those of a plain one do.
                    Object::Global(b"OrderedDict" | b"defaultdict") => Object::Dict(Vec::new()),
                    _ => Object::Call {
                        callee,
                        arguments,
                        state: None,
                    },
                }
            }
            _ => return None,
        })
    }

    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.input.split_off(..len)
    }

    fn unsigned(&mut self, width: usize) -> Option<usize> {
        let mut bytes = [0; 8];
        bytes[..width].copy_from_slice(self.take(width)?);
        u64::from_le_bytes(bytes).try_into().ok()
    }

    /// Bytes that follow their count, which is `width` bytes wide.
    fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        let len = self.unsigned(width)?;
        self.take(len)
    }

    fn line(&mut self) -> Option<&'a [u8]> {
        let (line, rest) = self.input.split_once_str("\n")?;
        self.input = rest;
        Some(line)
    }

    fn pop(&mut self, count: usize) -> Option<Vec<Id>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn pop_marked(&mut self) -> Option<Vec<Id>> {
        let mark = self.marks.pop()?;
        self.pop(self.stack.len().checked_sub(mark)?)
    }
}

/// A little-endian integer in two's complement.
fn signed(bytes: &[u8]) -> Object<'static> {
    if bytes.len() > 8 {
        return Object::Other;
    }
    let is_negative = bytes.last().is_some_and(|&byte| byte >= 0x80);
    let mut extended = [if is_negative { 0xff } else { 0 }; 8];
    extended[..bytes.len()].copy_from_slice(bytes);
    Object::Integer(i64::from_le_bytes(extended))
}
