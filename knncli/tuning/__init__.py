"""How good a model is, and the settings that make it better.

scores, validation, sweep     errors on rows that a model has not seen, for many k at once
choose_k, choose_weights, evaluation, leaks     what the commands of those names do
learning      the optimization of the feature weights
api           the same from Python
"""
