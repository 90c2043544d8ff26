//! Placing the nodes of a directed acyclic graph in rows, from the top down.
//!
//! `rust-sugiyama` orders each row and spaces it. It gives no routes, so an edge gets a thin node in each row
//! that it crosses. A training step has as many long edges as rows, which would make that quadratic: they get no route.

use rust_sugiyama::configure::Config;

/// The most rows that an edge with a route descends, or in a small graph, that times its nodes.
const ROUTED_ROWS: usize = 5;
const ROUTED_AREA: usize = 300;
/// A graph with more nodes, the thin ones included, is one column.
const ARRANGED_NODES: usize = 1500;
const GAP: f64 = 18.0;
const ROW_GAP: f64 = 34.0;

pub type Point = (f64, f64);

#[derive(Debug, Default, PartialEq)]
pub struct Layout {
    pub size: Point,
    /// The top left corner of each node.
    pub corners: Vec<Point>,
    /// The points at which each edge enters and leaves the rows that it crosses, if it has a route.
    pub routes: Vec<Option<Vec<Point>>>,
}

/// Places nodes of these widths and heights. Each edge leads to a later node.
pub fn layout(sizes: &[Point], edges: &[(usize, usize)]) -> Layout {
    arranged(sizes, edges).unwrap_or_else(|| column(sizes, edges))
}

/// Each node is just below the last that it reads. But one that reads nothing, or is a link in a chain from such a
/// node, is just above its first reader.
fn rows(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let (mut sources, mut readers) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for &(from, to) in edges {
        sources[to].push(from);
        readers[from].push(to);
    }
    let (mut rows, mut sinks) = (Vec::new(), Vec::new());
    for own in &sources {
        rows.push(own.iter().map(|&from| rows[from] + 1).max().unwrap_or(0));
        sinks.push(own.len() <= 1 && own.iter().all(|&from| sinks[from] && readers[from].len() == 1));
    }
    for node in (0..count).rev().filter(|&node| sinks[node]) {
        rows[node] = readers[node].iter().map(|&to| rows[to] - 1).min().unwrap_or(rows[node]);
    }
    rows
}

fn arranged(sizes: &[Point], edges: &[(usize, usize)]) -> Option<Layout> {
    let (mut rows, mut all, mut links) = (rows(sizes.len(), edges), sizes.to_vec(), Vec::new());
    let mut route = |&(from, to): &(usize, usize)| {
        let crossed = rows[from] + 1..rows[to];
        let thin = (crossed.len() < ROUTED_ROWS.max(ROUTED_AREA / sizes.len()))
            .then(|| all.len()..all.len() + crossed.len())?;
        all.resize(thin.end, (0.0, 0.0));
        rows.extend(crossed);
        let path: Vec<_> = [from].into_iter().chain(thin.clone()).chain([to]).collect();
        links.extend(path.windows(2).map(|pair| (pair[0] as u32, pair[1] as u32)));
        Some(thin)
    };
    let paths: Vec<_> = edges.iter().map(&mut route).collect();
    if all.len() > ARRANGED_NODES {
        return None;
    }
    links.sort_unstable();
    links.dedup();
    let (centres, width) = centres(&all, &links);

    let mut heights = vec![0f64; rows.iter().max().map_or(0, |last| last + 1)];
    rows.iter().zip(&all).for_each(|(&row, size)| heights[row] = heights[row].max(size.1));
    let mut tops = vec![0.0];
    heights.iter().for_each(|height| tops.push(tops[tops.len() - 1] + height + ROW_GAP));
    let corner = |(node, size): (usize, &Point)| {
        (centres[node] - size.0 / 2.0, tops[rows[node]] + (heights[rows[node]] - size.1) / 2.0)
    };
    let crossing = |node: usize| [0.0, heights[rows[node]]].map(|depth| (centres[node], tops[rows[node]] + depth));
    Some(Layout {
        size: (width, (tops[heights.len()] - ROW_GAP).max(0.0)),
        corners: sizes.iter().enumerate().map(corner).collect(),
        routes: paths.into_iter().map(|thin| Some(thin?.flat_map(crossing).collect())).collect(),
    })
}

/// The middle of each node, and the width of all. Parts that no link joins stand side by side.
fn centres(sizes: &[Point], links: &[(u32, u32)]) -> (Vec<f64>, f64) {
    let config = Config { vertex_spacing: GAP, transpose: false, ..Config::default() };
    let mut parts =
        rust_sugiyama::from_vertices_and_edges(&Vec::from_iter((0..).zip(sizes.iter().copied())), links, &config);
    parts.sort_by_key(|(nodes, ..)| nodes.iter().map(|&(node, _)| node).min());
    let (mut centres, mut start) = (vec![0.0; sizes.len()], 0f64);
    for (nodes, ..) in parts {
        let left = nodes.iter().map(|&(node, (x, _))| x - sizes[node].0 / 2.0).fold(f64::INFINITY, f64::min);
        nodes.iter().for_each(|&(node, (x, _))| centres[node] = (start + x - left).round());
        start = nodes.iter().map(|&(node, _)| centres[node] + sizes[node].0 / 2.0).fold(start, f64::max) + GAP;
    }
    (centres, (start - GAP).max(0.0))
}

fn column(sizes: &[Point], edges: &[(usize, usize)]) -> Layout {
    let (width, mut top) = (sizes.iter().map(|size| size.0).fold(0.0, f64::max), 0.0);
    let corner = |size: &Point| {
        top += size.1 + ROW_GAP;
        ((width - size.0) / 2.0, top - size.1 - ROW_GAP)
    };
    let corners = sizes.iter().map(corner).collect();
    let routes = edges.iter().map(|&(from, to)| (to == from + 1).then(Vec::new)).collect();
    Layout { size: (width, top - ROW_GAP), corners, routes }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_chain_that_is_arranged_fits_a_small_stack() {
        let edges: Vec<_> = (1..ARRANGED_NODES).map(|to| (to - 1, to)).collect();
        let placed = arranged(&[(10.0, 10.0); ARRANGED_NODES], &edges).unwrap();
        assert!(placed.corners.iter().all(|corner| corner.0 == 0.0));
    }

    #[test]
    fn nodes_never_overlap_edges_lead_down_and_every_run_agrees() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in (0..60).chain([ARRANGED_NODES + 1]) {
            let sizes: Vec<_> = (0..count).map(|_| (random.u8(20..).into(), random.u8(20..).into())).collect();
            let ends: Vec<_> = (1..count).flat_map(|to| vec![to; random.usize(..4)]).collect();
            let edges: Vec<_> = ends.into_iter().map(|to| (random.usize(to.saturating_sub(12)..to), to)).collect();
            let placed = layout(&sizes, &edges);
            assert_eq!(placed, layout(&sizes, &edges), "{count} nodes");
            let is_left = |a: usize, b: usize| placed.corners[a].0 + sizes[a].0 <= placed.corners[b].0;
            let is_above = |a: usize, b: usize| placed.corners[a].1 + sizes[a].1 <= placed.corners[b].1;
            assert!(edges.iter().all(|&(from, to)| is_above(from, to)), "{count} nodes");
            for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
                assert!(is_left(a, b) || is_left(b, a) || is_above(a, b) || is_above(b, a), "{a}, {b} of {count}");
            }
        }
    }
}
