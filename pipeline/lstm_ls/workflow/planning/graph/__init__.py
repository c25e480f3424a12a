"""The graph: which steps lead to each result, and exactly which settings each depends on.

Read it as a clip passes through it: features, training, captioners, and then scores or collection. The rules
in workflow/rules/ say which files pass along each edge.
"""
