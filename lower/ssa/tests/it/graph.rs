//! Dominators, loops and edge edits on random graphs, against their definitions.

use ingot_ssa::{BlockId, Dominators, Function, Loops, OpTable, compact, parse, remove_dead_code, verify};

fn random_graph(random: &mut fastrand::Rng) -> Function {
    let count = random.usize(2..14);
    let mut text = String::from("func \"f\" (I64) ()\nb0:\nm = EntryMemory <Mem>\nx = Arg <I64> [0]\nJump -> b1\n");
    for block in 1..count {
        let succs: String = (0..random.usize(..4)).map(|_| format!(" b{}", random.usize(1..count))).collect();
        let end = if succs.is_empty() { "Return m".into() } else { format!("JumpTable x ->{succs}") };
        text += &format!("b{block}:\n{end}\n");
    }
    parse(&text, OpTable::GENERIC).unwrap()
}

/// The blocks that `start` reaches without passing `avoided`.
fn reached(func: &Function, start: BlockId, avoided: Option<BlockId>) -> Vec<BlockId> {
    let (mut seen, mut work) = (Vec::new(), vec![start]);
    while let Some(block) = work.pop() {
        if Some(block) != avoided && !seen.contains(&block) {
            seen.push(block);
            work.extend(&func[block].succs);
        }
    }
    seen
}

#[test]
fn dominators_and_loops_match_their_definitions() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..3000 {
        let func = random_graph(&mut random);
        let dominators = Dominators::new(&func);
        let loops = Loops::new(&func, &dominators);
        let live = reached(&func, BlockId::ENTRY, None);
        for &above in &live {
            let around = reached(&func, BlockId::ENTRY, Some(above));
            let is_latch = |pred: &&BlockId| live.contains(pred) && !around.contains(pred);
            let latches: Vec<_> = func[above].preds.iter().filter(is_latch).collect();
            for &below in &live {
                assert_eq!(dominators.dominates(above, below), !around.contains(&below));
                let onward = reached(&func, below, Some(above));
                let is_inside = latches.iter().any(|latch| below == above || onward.contains(latch));
                assert_eq!(loops.contains(above, below), is_inside);
            }
        }
    }
}

#[test]
fn edits_keep_a_graph_well_formed() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..1000 {
        let mut func = random_graph(&mut random);
        func.split_critical_edges();
        verify(&func, OpTable::GENERIC).unwrap();
        let mut forks = func.blocks.iter().filter(|block| block.succs.len() > 1);
        assert!(forks.all(|block| block.succs.iter().all(|&succ| func[succ].preds.len() == 1)));
        remove_dead_code(&mut func, OpTable::GENERIC);
        compact(&mut func);
        verify(&func, OpTable::GENERIC).unwrap();
        assert_eq!(func.reverse_postorder(), func.block_ids().collect::<Vec<_>>());
    }
}
