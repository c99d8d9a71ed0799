//! Draws jumps as arrows in a margin.

use std::collections::BTreeMap;

/// A jump that finds no free lane is told by its label alone.
const MOST_LANES: usize = 5;

/// The margin of each of so many rows. A jump is its row and the one that it goes to.
pub(super) fn draw(rows: usize, jumps: Vec<(usize, usize)>) -> Vec<String> {
    // Those that go the same way to one row share an arrow.
    let mut shared: BTreeMap<(usize, bool), Vec<usize>> = BTreeMap::new();
    jumps.into_iter().for_each(|(from, to)| shared.entry((to, from < to)).or_insert_with(|| vec![to]).push(from));
    let ends = |own: &[usize]| own.iter().fold((usize::MAX, 0), |(top, bottom), &row| (top.min(row), bottom.max(row)));
    let mut arrows: Vec<Vec<usize>> = shared.into_values().collect();
    arrows.sort_by_key(|own| ends(own).1 - ends(own).0);

    // Lane 0 is next to the instructions. Each has the last rows of its arrows, by their first.
    let (mut lanes, mut placed) = (Vec::<BTreeMap<usize, usize>>::new(), Vec::new());
    for own in &arrows {
        let (top, bottom) = ends(own);
        let is_free = |lane: &BTreeMap<usize, usize>| lane.range(..=bottom).next_back().is_none_or(|it| *it.1 < top);
        let lane = lanes.iter().position(is_free).unwrap_or(lanes.len());
        if lane < MOST_LANES {
            lanes.resize(lanes.len().max(lane + 1), BTreeMap::new());
            lanes[lane].insert(top, bottom);
            placed.push((lane, own));
        }
    }
    let width = if lanes.is_empty() { 0 } else { lanes.len() + 1 };
    let mut grid = vec![vec![' '; width]; rows];
    for &(lane, own) in &placed {
        let ((top, bottom), column) = (ends(own), width - 2 - lane);
        grid[top..=bottom].iter_mut().for_each(|row| row[column] = '│');
        for &row in own {
            grid[row][column] = match (row == top, row == bottom) {
                (true, true) => '╶',
                (true, false) => '╭',
                (false, true) => '╰',
                (false, false) => '├',
            };
        }
    }
    for &(lane, own) in &placed {
        for &row in own {
            for cell in &mut grid[row][width - 1 - lane..] {
                *cell = match *cell {
                    ' ' => '─',
                    '╭' => '┬',
                    '╰' => '┴',
                    other => other,
                };
            }
        }
        grid[own[0]][width - 1] = '>';
    }
    grid.into_iter().map(String::from_iter).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn short_jumps_get_the_inner_lanes() {
        assert_eq!(super::draw(5, vec![(4, 0), (1, 3), (2, 3)]), ["╭─>", "│╭─", "│├─", "│╰>", "╰──"]);
    }
}
