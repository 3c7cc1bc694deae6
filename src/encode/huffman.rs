//! The lengths of a Huffman code that is fitted to some counts.

/// How many bits each symbol gets: at most `max_length`, and 0 if its count is 0. At least two
/// counts are above 0. The code is complete, so every string of bits begins with some symbol's code.
pub(super) fn code_lengths(counts: &[u64], max_length: u8) -> Vec<u8> {
    let mut leaves: Vec<(u64, usize)> =
        counts.iter().copied().zip(0..).filter(|&(count, _)| count > 0).collect();
    leaves.sort_unstable();
    let mut at_depth = leaves_by_depth(leaves.iter().map(|&(count, _)| count).collect());
    flatten(&mut at_depth, max_length.into());

    let deepest_first = at_depth.iter().enumerate().rev();
    let depths = deepest_first.flat_map(|(depth, &count)| std::iter::repeat_n(depth as u8, count));
    let mut lengths = vec![0; counts.len()];
    leaves.iter().zip(depths).for_each(|(&(_, symbol), depth)| lengths[symbol] = depth);
    lengths
}

/// How many leaves lie at each depth of Huffman's tree for some sorted weights.
fn leaves_by_depth(mut weights: Vec<u64>) -> Vec<usize> {
    let leaves = weights.len();
    let mut parents = vec![0; 2 * leaves - 1];
    // Branches are made in the order of their weights, so the lightest node heads one of two queues.
    let mut next_leaf = 0;
    let mut next_branch = leaves;
    for branch in leaves..parents.len() {
        let mut weight = 0;
        for _ in 0..2 {
            let takes_leaf = next_leaf < leaves
                && (next_branch == branch || weights[next_leaf] <= weights[next_branch]);
            let next = if takes_leaf { &mut next_leaf } else { &mut next_branch };
            weight += weights[*next];
            parents[*next] = branch;
            *next += 1;
        }
        weights.push(weight);
    }

    let mut depths = vec![0; parents.len()];
    (0..parents.len() - 1).rev().for_each(|node| depths[node] = depths[parents[node]] + 1);
    // The lightest leaf is the deepest.
    let mut at_depth = vec![0; depths[0] + 1];
    depths[..leaves].iter().for_each(|&depth| at_depth[depth] += 1);
    at_depth
}

/// Moves the leaves below `max_depth` up, a pair at a time. One takes its parent's place, and the
/// other joins the deepest leaf that can sink a level.
fn flatten(at_depth: &mut [usize], max_depth: usize) {
    for depth in (max_depth + 1..at_depth.len()).rev() {
        while at_depth[depth] > 0
            && let Some(sinking) = at_depth[..depth - 1].iter().rposition(|&count| count > 0)
        {
            at_depth[depth] -= 2;
            at_depth[depth - 1] += 1;
            at_depth[sinking] -= 1;
            at_depth[sinking + 1] += 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_symbols_get_short_codes() {
        assert_eq!(code_lengths(&[5, 0, 20, 4, 10], 15), [3, 0, 1, 3, 2]);
    }

    #[test]
    fn a_code_is_complete_within_any_limit_that_has_room() {
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let counts: Vec<u64> = (0..rng.usize(2..120)).map(|_| 1 << rng.u32(..40)).collect();
            let max_length = rng.u8(7..=16);
            let lengths = code_lengths(&counts, max_length);
            assert!(lengths.iter().all(|length| (1..=max_length).contains(length)), "seed {seed}");
            let room: u32 = lengths.iter().map(|length| 1 << (16 - length)).sum();
            assert_eq!(room, 1 << 16, "seed {seed}");
        }
    }
}
