//! Python's pickles, protocols 2 to 5, parsed as data. A call is recorded, and never made.

use std::collections::HashMap;

use bstr::ByteSlice;

/// An array takes about a hundred instructions. This bounds the memory that parsing takes.
const MAX_INSTRUCTIONS: usize = 1 << 20;

/// Names an object. Objects are shared by id, so no input can nest or multiply them in memory.
#[derive(Clone, Copy)]
pub(super) struct Id(usize);

pub(super) enum Object<'a> {
    /// Booleans too.
    Integer(i64),
    /// UTF-8.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Tuple(Vec<Id>),
    /// The items of lists, sets and dictionaries are dropped.
    List,
    Dict,
    /// A class or function's name, without its module.
    Global(&'a [u8]),
    Call {
        callee: Id,
        arguments: Id,
        state: Option<Id>,
    },
    /// A reference to something stored outside the pickle.
    Persistent(Id),
    /// `None`, a float, a set or a huge integer.
    Other,
}

pub(super) struct Pickle<'a> {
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
            0x80 => _ = self.take(1)?,                           // PROTO
            0x95 => _ = self.take(8)?,                           // FRAME
            b'(' => self.marks.push(self.stack.len()),           // MARK
            b'0' | b'a' => _ = self.pop(1)?,                     // POP, APPEND
            b's' => _ = self.pop(2)?,                            // SETITEM
            b'1' | b'e' | b'u' | 0x90 => _ = self.pop_marked()?, // POP_MARK, or many items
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
            b'N' => Object::Other,                                             // NONE
            b'G' => self.take(8).map(|_| Object::Other)?,                      // BINFLOAT
            0x8f => Object::Other,                                             // EMPTY_SET
            0x88 => Object::Integer(1),                                        // NEWTRUE
            0x89 => Object::Integer(0),                                        // NEWFALSE
            b'K' => Object::Integer(self.unsigned(1)? as i64),                 // BININT1
            b'M' => Object::Integer(self.unsigned(2)? as i64),                 // BININT2
            b'J' => signed(self.take(4)?),                                     // BININT
            0x8a => signed(self.counted(1)?),                                  // LONG1
            0x8c | b'U' => Object::Text(self.counted(1)?), // SHORT_BINUNICODE, SHORT_BINSTRING
            b'X' | b'T' => Object::Text(self.counted(4)?), // BINUNICODE, BINSTRING
            0x8d => Object::Text(self.counted(8)?),        // BINUNICODE8
            b'C' => Object::Bytes(self.counted(1)?),       // SHORT_BINBYTES
            b'B' => Object::Bytes(self.counted(4)?),       // BINBYTES
            0x8e | 0x96 => Object::Bytes(self.counted(8)?), // BINBYTES8, BYTEARRAY8
            b')' => Object::Tuple(Vec::new()),             // EMPTY_TUPLE
            0x85..=0x87 => Object::Tuple(self.pop(usize::from(code - 0x84))?), // TUPLE1 to 3
            b't' => Object::Tuple(self.pop_marked()?),     // TUPLE
            b']' => Object::List,                          // EMPTY_LIST
            b'}' => Object::Dict,                          // EMPTY_DICT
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
            b'R' | 0x81 => Object::Call {
                arguments: self.stack.pop()?,
                callee: self.stack.pop()?,
                state: None,
            },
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
