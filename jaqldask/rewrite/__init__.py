"""Pure passes from tree to tree."""
