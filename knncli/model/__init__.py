"""From a table to answers.

settings, roles    what the user asked for, and what that makes of each column
sheet, training    a table as it came in, and as numbers
scaling, model     the distance fitted to those numbers, and the search
vote, adjustment   from neighbors to a prediction
results, explanation, knn    what users get back
"""
