//! Strongly connected components, without recursion.

/// For each vertex, the vertex that stands for its component.
pub(super) fn components(edges: &[Vec<usize>]) -> Vec<usize> {
    const UNSET: usize = usize::MAX;
    let mut component = vec![UNSET; edges.len()];
    // A vertex's place in `open`, and the least such place that it is known to reach.
    let (mut place, mut lowest) = (vec![UNSET; edges.len()], vec![UNSET; edges.len()]);
    let (mut open, mut path) = (Vec::new(), Vec::new());
    for root in 0..edges.len() {
        if place[root] == UNSET {
            path.push((root, 0));
        }
        while let Some((vertex, edge)) = path.pop() {
            if place[vertex] == UNSET {
                (place[vertex], lowest[vertex]) = (open.len(), open.len());
                open.push(vertex);
            }
            match edges[vertex].get(edge) {
                Some(&target) if place[target] == UNSET => path.extend([(vertex, edge), (target, 0)]),
                Some(&target) => {
                    if component[target] == UNSET {
                        lowest[vertex] = lowest[vertex].min(lowest[target]);
                    }
                    path.push((vertex, edge + 1));
                }
                None if lowest[vertex] == place[vertex] => {
                    open.drain(place[vertex]..).for_each(|member| component[member] = vertex)
                }
                None => {}
            }
        }
    }
    component
}
