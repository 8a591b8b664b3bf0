"""From a table to answers.

settings, settings_file, roles            what the user asked for, and each column's part in it
sheet, frames                             a table as it came in
columns, target, training, rows, queries  the same as numbers
scaling, model                            the distance fitted to those numbers, and the search
electorate, vote, adjustment, interval    from neighbors to a prediction
results, explainer, knn                   what users get back
"""
