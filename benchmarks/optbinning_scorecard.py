"""optbinning's scorecard, in a process of its own: it needs other versions of our libraries.

It takes a CSV file's name, and the splits as JSON on standard input. For each split it prints the
test rows' AUC and the scorecard's length.
"""

import json
import sys

import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

X = pd.read_csv(sys.argv[1])
y = X.pop("class")
text = list(X.select_dtypes(exclude="number"))
X = X.astype(dict.fromkeys(text, object))
results = []
for train, test in json.load(sys.stdin):
    binning = BinningProcess(list(X.columns), categorical_variables=text)
    card = Scorecard(binning, LogisticRegression(max_iter=1000))
    # By default a gap would get no points, whatever it tells.
    card.fit(X.iloc[train], y.iloc[train], metric_missing="empirical")
    auc = roc_auc_score(y.iloc[test], card.predict_proba(X.iloc[test])[:, 1])
    results.append([auc, len(card.table())])
print(json.dumps(results))
