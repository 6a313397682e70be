"""The most rows of each set that a step reads. Past these, more rows cost time and change little.

The limits differ because the steps measure different things. A quantile or a ranking of candidates
settles within a few thousand rows, but the share of a rare class needs many more.
"""

#: Finding each column's centre, spread and ranks.
QUANTILE_ROWS = 1500
#: Ranking candidates that differ widely: feature spaces by their risk, or columns by their drift.
RANKING_ROWS = 2000
#: The model of novelty, which needs to see only the larger new kinds.
NOVELTY_ROWS = 3000
#: Estimating the priors and looking for drift, which rest on the tails of the scores.
SURVEY_ROWS = 16_000
#: The nodes of the neighbours' graph, from all the sets together. Each row is compared with all.
GRAPH_ROWS = 20_000
#: Weighing and calibrating the blend's members, which reads only their scores.
STACKING_ROWS = 100_000
