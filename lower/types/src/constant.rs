/// An exact constant. A typed one is already rounded to its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant(());

impl Constant {
    pub fn as_bool(&self) -> Option<bool> {
        todo!()
    }
    pub fn as_bytes(&self) -> Option<&[u8]> {
        todo!()
    }
    /// The value, if it is an integer in range.
    pub fn to_i64(&self) -> Option<i64> {
        todo!()
    }
    /// The low 64 bits of an integer in two's complement; 0 or 1 for a boolean.
    pub fn to_bits(&self) -> u64 {
        todo!()
    }
    /// The real part, rounded once.
    pub fn to_f64(&self) -> f64 {
        todo!()
    }
    /// The real part, rounded once.
    pub fn to_f32(&self) -> f32 {
        todo!()
    }
    pub fn real(&self) -> Constant {
        todo!()
    }
    pub fn imag(&self) -> Constant {
        todo!()
    }
}
