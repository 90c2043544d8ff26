//! Pages, graphs and diffs that show what xlift did to a program.
