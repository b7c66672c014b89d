"""The elementary manifolds of Cai, Li and Zheng."""
