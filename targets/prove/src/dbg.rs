use std::cell::RefCell;
use crate::smt::{Answer, Question};
thread_local! { pub(crate) static S: RefCell<(u32, f64, String)> = RefCell::default(); }
pub(crate) fn asked(t: std::time::Duration, q: &Question, a: &Answer) {
    S.with_borrow_mut(|s| { s.0 += 1; s.1 += t.as_secs_f64();
      let limit: f64 = std::env::var("SLOW").ok().and_then(|s| s.parse().ok()).unwrap_or(1e9);
      if t.as_secs_f64() > limit {
        let f = format!("/tmp/prove-scratch/q/{}-{}.smt2", s.2, s.0);
        _ = std::fs::write(&f, q.text());
        println!("    slow {:.1}s {} {f} {}", t.as_secs_f64(), match a { Answer::No => "unsat", Answer::Yes(_) => "sat", _ => "OUT" }, q.text().lines().last().unwrap());
      } });
}
