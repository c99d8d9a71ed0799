//! Facts of arithmetic about a product with a rounded-up reciprocal. With them the solver needs no product of unknowns.
//!
//! Let `m` be `P / c` rounded up, so that `m * c = P + d` with `0 <= d < c`, and let `q` be `a / c` rounded down. Then
//! `a * m = P * (a + a * d / P) / c`. If `a * d < P`, that lies in `q * P .. (q + 1) * P`.

use super::Question;
use super::integers::power;

const WIDTHS: [u32; 4] = [8, 16, 32, 64];

/// The names of a question's results, each after those of its operands.
#[derive(Default)]
pub(super) struct Arithmetic {
    pub quotients: Vec<[String; 3]>,
    pub products: Vec<[String; 3]>,
    pub reciprocals: Vec<(u32, [String; 2])>,
}

/// Implies `a * c <= 2^exponent`, for numbers that are not negative.
fn fits(a: &str, c: &str, exponent: u32) -> String {
    let splits = WIDTHS
        .into_iter()
        .flat_map(|width| [width - 1, width])
        .filter(|&bits| (bits..=2 * bits + 1).contains(&exponent));
    let ways = splits.map(|bits| format!(" (and (<= {a} {}) (<= {c} {}))", power(bits), power(exponent - bits)));
    format!("(or false{})", ways.collect::<String>())
}

/// The likely lengths of a reciprocal, each with what that leaves of the exponent for the divisor.
fn sizes(exponent: u32) -> impl Iterator<Item = (u32, u32)> {
    let lengths = WIDTHS.into_iter().flat_map(|width| [width - 1, width, width + 1]);
    lengths.filter_map(move |length| Some((length, exponent.checked_sub(length).filter(|&size| size <= length)?)))
}

impl Arithmetic {
    pub(super) fn describe(&self, question: &mut Question) {
        for [x, y, product] in &self.products {
            for bound in [32, 64].map(power) {
                let premise = format!("(<= 0 {x}) (<= 0 {y}) (<= {y} {bound})");
                question.imply(&premise, &format!("(<= 0 {product}) (<= {product} (* {bound} {x}))"));
            }
        }
        for &(exponent, [ref c, ref m]) in &self.reciprocals {
            for (_, [divisor, half]) in self.reciprocals.iter().filter(|other| other.0 + 1 == exponent) {
                question.imply(&format!("(< 0 {c}) (= {c} {divisor})"), &format!("(= {half} (div (+ {m} 1) 2))"));
            }
            for (length, size) in sizes(exponent) {
                let (limit, bound) = (power(size), power(length));
                question.imply(&format!("(< 0 {c}) (< {c} {limit})"), &format!("(> {m} {bound})"));
                if length > size {
                    question.imply(&format!("(> {c} {limit})"), &format!("(< 0 {m}) (< {m} {bound})"));
                }
                for [a, divisor, q] in &self.quotients {
                    question.imply(&format!("(> {divisor} {limit})"), &format!("(<= (* (+ {limit} 1) {q}) {a})"));
                }
            }
            for quotient in self.quotients.iter().filter(|_| exponent > 1) {
                self.describe_products(question, quotient, c, m, exponent, exponent);
                // Half of it, rounded up, is the reciprocal of half the power. If it is even, `d` is halved too.
                let half = question.bind(&format!("(div (+ {m} 1) 2)"));
                self.describe_products(question, quotient, c, &half, exponent - 1, exponent - 1);
                let even = question.bind(&format!("(ite (= {m} (* 2 {half})) {c} 0)"));
                self.describe_products(question, quotient, &even, &half, exponent - 1, exponent);
            }
        }
    }

    /// Where `c` is not 0, `P` is `2^exponent`, and `a * c <= 2^room` implies `a * d < P`.
    fn describe_products(
        &self,
        question: &mut Question,
        quotient: &[String; 3],
        c: &str,
        m: &str,
        exponent: u32,
        room: u32,
    ) {
        let ([a, divisor, q], word) = (quotient, power(64));
        let applies = question.bind(&format!("(and (< 0 {c}) (= {c} {divisor}))"));
        let [is_exact, is_exact_for_half] = [room, room + 1].map(|room| question.bind(&fits(a, c, room)));
        let within = |product: &str, scale: String| {
            format!("(<= (* {scale} {q}) {product}) (< {product} (* {scale} (+ {q} 1)))")
        };
        // Only a power of two divides `P`.
        let between = sizes(exponent).map(|(_, size)| format!(" (< {} {c} {})", power(size), power(size + 1)));
        let is_above = question.bind(&format!("(and (< 0 {a}) (or false{}))", between.collect::<String>()));
        for [x, y, product] in self.products.iter().flat_map(|[x, y, product]| [[x, y, product], [y, x, product]]) {
            // A factor may have lost its sign or its top bit to the width of a register.
            for lost in ["0".into(), power(32), word.clone()] {
                let forms = [
                    (a.clone(), product.clone()),
                    (format!("(- {a})"), format!("(- {product})")),
                    (format!("(- {word} {a})"), format!("(- (* {word} {y}) {product})")),
                ];
                for (factor, a_times_y) in forms {
                    let whole = question.bind(&format!("(+ {a_times_y} (* {lost} {a}))"));
                    let strictly = format!("(=> {is_above} (< (* {} {q}) {whole}))", power(exponent));
                    let premise = format!("{applies} {is_exact} (= {x} {factor}) (= (+ {y} {lost}) {m})");
                    question.imply(&premise, &format!("{} {strictly}", within(&whole, power(exponent))));
                }
            }
            let premise = format!("{applies} {is_exact_for_half} (= (mod {c} 2) 0) (= {x} (div {a} 2)) (= {y} {m})");
            question.imply(&premise, &within(product, power(exponent - 1)));
        }
    }
}
