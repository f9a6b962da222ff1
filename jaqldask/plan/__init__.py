"""Which parts of a tree run in parallel, and the stages that they become."""
